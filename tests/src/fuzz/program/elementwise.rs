//! Elementwise operations, made from the opcode table so that a new row is covered at once.

use super::types::FLOATS;
use super::{Accuracy, Generator, pointer};
use gisel::ir::{Flags, Opcode, OpcodeInfo, Operand, Props, Reg, Shape, op};
use gisel::{FloatPredicate, IntPredicate, Type};
use gisel_amdgpu::target::dialect::space;
use std::sync::LazyLock;

/// Operations that only the Legalizer makes.
const NOT_IN_INPUT: [Opcode; 2] = [op::G_FMINNUM_IEEE, op::G_FMAXNUM_IEEE];

/// Operations that real code is full of, and that come up more often for it.
const COMMON: [Opcode; 14] = {
    use op::*;
    [
        G_ADD, G_SUB, G_MUL, G_AND, G_OR, G_XOR, G_SHL, G_LSHR, G_ASHR, G_ICMP, G_SELECT, G_TRUNC,
        G_ZEXT, G_SEXT,
    ]
};

static OPCODES: LazyLock<Vec<Opcode>> = LazyLock::new(|| {
    let rows = (0..).map(Opcode).zip(op::TABLE);
    let all = rows.filter(|(_, info)| info.props.contains(Props::ELEMENTWISE)).map(|row| row.0);
    let all = all.filter(|opcode| !NOT_IN_INPUT.contains(opcode));
    COMMON.repeat(3).into_iter().chain(all).chain([op::G_FPOWI]).collect()
});

fn accuracy(opcode: Opcode, flags: Flags) -> Accuracy {
    use op::*;
    match opcode {
        G_FEXP | G_FEXP2 | G_FEXP10 | G_FLOG | G_FLOG2 | G_FLOG10 => Accuracy::Ulps(3),
        G_FSIN | G_FCOS | G_FPOW | G_FPOWI => Accuracy::Any,
        _ if flags.contains(Flags::ULP2_5) => Accuracy::Ulps(3),
        _ if flags.intersects(Flags::AFN | Flags::ARCP) => Accuracy::Any,
        _ => Accuracy::Exact,
    }
}

fn possible_flags(opcode: Opcode) -> &'static [Flags] {
    use op::*;
    match opcode {
        G_ADD | G_SUB | G_MUL | G_SHL | G_TRUNC => &[Flags::NUW, Flags::NSW],
        G_LSHR | G_ASHR | G_UDIV | G_SDIV => &[Flags::EXACT],
        G_OR => &[Flags::DISJOINT],
        G_ZEXT | G_UITOFP => &[Flags::NNEG],
        G_FDIV | G_FSQRT => const { &[Flags::ULP1.union(Flags::ULP2_5), Flags::AFN, Flags::NNAN] },
        G_FMINNUM | G_FMAXNUM | G_FMINIMUM | G_FMAXIMUM | G_FCMP => &[Flags::NNAN, Flags::NINF],
        _ => &[],
    }
}

impl Generator<'_, '_> {
    pub(super) fn elementwise(&mut self) {
        use op::*;
        let opcode = self.pick(&OPCODES);
        let info = &TABLE[usize::from(opcode.0)];
        let flags = match possible_flags(opcode) {
            some @ [_, ..] if self.one_in(6) => self.pick(some),
            _ => Flags::empty(),
        };
        let (first, other) = self.types(opcode, info, flags);
        let main = main_shape(info);
        let type_of = |shape: &Shape| match *shape {
            shape if shape == main => first,
            Shape::B => first.with_element(Type::I1),
            _ => other,
        };
        let mut uses: Vec<Operand> = Vec::new();
        for (index, shape) in info.uses.iter().enumerate() {
            uses.push(match (opcode, index, shape) {
                (_, _, Shape::IntCondition) => self.pick(&IntPredicate::ALL).into(),
                (_, _, Shape::FloatCondition) => self.pick(&FloatPredicate::ALL).into(),
                (G_SEXT_INREG, 1, _) => {
                    Operand::Imm((1 + self.below(first.element_bits() - 1)).into())
                }
                (_, _, Shape::Imm) => Operand::Imm(self.below(1024).into()),
                (G_SELECT, 0, _) if self.one_in(3) => self.operand(Type::I1).into(),
                (G_SHL | G_LSHR | G_ASHR | G_USHLSAT | G_SSHLSAT, 1, _) => {
                    self.bounded(type_of(shape), first.element_bits()).into()
                }
                (G_SDIV | G_SREM, 0, _) => self.defined_operand(first).into(),
                (G_UDIV | G_UREM | G_SDIV | G_SREM, 1, _) => {
                    self.divisor(opcode, uses[0].reg()).into()
                }
                _ => self.operand(type_of(shape)).into(),
            });
        }
        let types: Vec<Type> = info.defs.iter().map(type_of).collect();
        let mut results = self.instruction(opcode, flags, &types, &uses);
        if opcode == G_ADDRSPACE_CAST && first.element_bits() < other.element_bits() {
            // Where the apertures are is the device's affair.
            results[0] = self.emit(opcode, first, &[results[0].into()]);
        }
        let may_be_undefined = matches!(
            opcode,
            G_ANYEXT | G_CTLZ_ZERO_UNDEF | G_CTTZ_ZERO_UNDEF | G_FPTOSI | G_FPTOUI
        );
        let may_be_nan = first.is_float() && types[0].is_float();
        self.is_defined &= flags.is_empty() && !may_be_undefined && !may_be_nan;
        match accuracy(opcode, flags) {
            Accuracy::Exact => results.into_iter().for_each(|result| self.offer(result)),
            accuracy => self.store_result(results[0], accuracy),
        }
    }

    /// The type of the main operand, and of whatever else is not `i1`.
    fn types(&mut self, opcode: Opcode, info: &OpcodeInfo, flags: Flags) -> (Type, Type) {
        use op::*;
        let main = if opcode == G_FPOWI { Shape::F } else { main_shape(info) };
        let suits = |ty: Type| match opcode {
            G_BSWAP => ty.element_bits().is_multiple_of(16),
            // In an i1, the only divisor is -1 and overflows.
            G_TRUNC | G_SEXT_INREG | G_SDIV | G_SREM => ty.element_bits() > 1,
            G_ZEXT | G_SEXT | G_ANYEXT => ty.element_bits() < 1024,
            G_FPEXT => ty.element_bits() < 64,
            G_FPTRUNC => ty.element_bits() > 16,
            G_ICMP => !ty.is_float(),
            G_FDIV | G_FSQRT => true,
            // The hardware has nothing to build the f64 forms on.
            _ => accuracy(opcode, flags) == Accuracy::Exact || ty.element_bits() < 64,
        };
        let mut first = match main {
            Shape::I | Shape::J => self.choose_type(|ty| ty.is_int(), Self::int_element),
            Shape::F | Shape::G => self.choose_type(|ty| ty.is_float(), |this| this.pick(&FLOATS)),
            Shape::P | Shape::Q => self.choose_type(|ty| ty.is_pointer(), Self::pointer_element),
            _ => self.any_type(),
        };
        if !suits(first) {
            let plain = if matches!(main, Shape::F | Shape::G) { Type::F32 } else { Type::I16 };
            first = first.with_element(if opcode == G_BSWAP {
                Type::int(16 + 16 * self.below(6))
            } else {
                plain
            });
        }
        let (width, int) = (first.element_bits(), self.int_element());
        let int = if int.bits() * first.lanes() > 8192 { Type::I8 } else { int };
        let other = match opcode {
            G_TRUNC if int.bits() >= width => Type::int(1 + self.below(width - 1)),
            G_ZEXT | G_SEXT | G_ANYEXT if int.bits() <= width => {
                Type::int((width + 1 + self.below(40)).min(1024))
            }
            G_SHL | G_LSHR | G_ASHR | G_PTR_ADD | G_PTRMASK => first.as_int(),
            G_SCMP | G_UCMP if int == Type::I1 => Type::int(2),
            G_FPEXT if width == 32 || self.one_in(2) => Type::F64,
            G_FPEXT => Type::F32,
            G_FPTRUNC if width == 64 && self.one_in(3) => Type::F32,
            G_FPTRUNC => self.pick(&[Type::F16, Type::BF16]),
            G_SITOFP | G_UITOFP => self.pick(&FLOATS),
            G_FLDEXP => self.pick(&[Type::I32, Type::I32, Type::I16, Type::I64]),
            G_FFREXP => self.pick(&[Type::I32, Type::I16]),
            G_FPOWI => return (first, Type::I32),
            G_INTTOPTR => self.pointer_element(),
            G_ADDRSPACE_CAST if first.space() == space::FLAT => {
                pointer(self.pick(&super::WRITABLE))
            }
            G_ADDRSPACE_CAST => pointer(space::FLAT),
            _ => int,
        };
        (first, first.with_element(other))
    }

    /// A divisor that is never zero, nor -1 under the least number.
    fn divisor(&mut self, opcode: Opcode, dividend: Reg) -> Reg {
        let ty = self.ty(dividend);
        let (width, condition) = (ty.element_bits() as usize, ty.with_element(Type::I1));
        let equals = |this: &mut Self, value: Reg, words: &[u64]| {
            let constant = this.splat(ty, words);
            this.emit(
                op::G_ICMP,
                condition,
                &[IntPredicate::Eq.into(), value.into(), constant.into()],
            )
        };
        let divisor = self.defined_operand(ty);
        let mut is_bad = equals(self, divisor, &[0]);
        if matches!(opcode, op::G_SDIV | op::G_SREM) {
            let mut least = [0; 16];
            least[(width - 1) / 64] = 1 << ((width - 1) % 64);
            let (is_least, is_minus_one) =
                (equals(self, dividend, &least), equals(self, divisor, &[u64::MAX; 16]));
            let overflows = self.binary(op::G_AND, is_least, is_minus_one);
            is_bad = self.binary(op::G_OR, is_bad, overflows);
        }
        let one = self.splat(ty, &[1]);
        self.emit(op::G_SELECT, ty, &[is_bad.into(), one.into(), divisor.into()])
    }
}

/// The first operand that is a register, but for a condition.
fn main_shape(info: &OpcodeInfo) -> Shape {
    let is_main =
        |shape: &&Shape| !matches!(shape, Shape::B | Shape::IntCondition | Shape::FloatCondition);
    *info.uses.iter().find(is_main).expect("an elementwise operation has an operand")
}
