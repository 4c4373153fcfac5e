//! Operations that treat each element by itself, and how poison passes through them.

use crate::float::Floats;
use crate::{Cause, Format, Operation, Scalar, integer};
use dashu_int::IBig;
use gisel::Type;
use gisel::ir::{Flags, Opcode, op};
use smallvec::SmallVec;

impl Operation<'_> {
    pub(crate) fn elementwise(&self, results: &mut Vec<Scalar>) -> Result<(), Cause> {
        let (body, opcode, ty) = (self.body(), self.opcode(), self.result_ty(0));
        let values: SmallVec<[&[Scalar]; 3]> = self.registers().collect();
        let ignored = if self.rules.tolerant { Flags::NUW | Flags::NSW } else { Flags::empty() };
        let flags = body.flags(self.inst) - ignored;
        let has_second = body.defs(self.inst).len() == 2;
        let mut seconds = SmallVec::<[Scalar; 1]>::new();
        for lane in 0..ty.lanes() as usize {
            // A scalar operand of a vector operation serves every lane.
            let args: SmallVec<[&Scalar; 3]> =
                values.iter().map(|value| value.get(lane).unwrap_or(&value[0])).collect();
            if has_second {
                let [first, second] = self.pair(&args)?;
                results.push(first);
                seconds.push(second);
            } else {
                results.push(self.element(opcode, flags, ty, &args)?);
            }
        }
        results.extend(seconds);
        Ok(())
    }

    /// Another elementwise operation, with no flags, whose result has the element type of `ty`. Its
    /// opcode must need neither an immediate nor the type of its operands.
    pub fn apply(&self, opcode: Opcode, ty: Type, args: &[&Scalar]) -> Result<Scalar, Cause> {
        self.element(opcode, Flags::empty(), ty, args)
    }

    /// Whether an operand spoils the whole result.
    fn spoils(&self, args: &[&Scalar]) -> bool {
        args.iter().any(|arg| arg.poison || self.rules.cautious && !arg.is_defined())
    }

    fn floats(&self, ty: Type, flags: Flags) -> Floats {
        Floats { format: self.format(ty), flags, cautious: self.rules.cautious }
    }

    fn pair(&self, args: &[&Scalar]) -> Result<[Scalar; 2], Cause> {
        let widths = [0, 1].map(|index| self.result_ty(index).element_bits());
        if self.spoils(args) {
            return Ok(widths.map(Scalar::poison));
        }
        if self.opcode() != op::G_FFREXP {
            return integer::with_overflow(self.opcode(), args).ok_or_else(|| self.unsupported());
        }
        Ok(match args[0].to_u64() {
            Some(bits) => self.floats(self.ty(0), Flags::empty()).split(bits, widths[1]),
            None => widths.map(Scalar::undefined),
        })
    }

    fn element(
        &self,
        opcode: Opcode,
        flags: Flags,
        ty: Type,
        args: &[&Scalar],
    ) -> Result<Scalar, Cause> {
        let (a, width) = (args[0], ty.element_bits());
        match opcode {
            op::G_FREEZE => return Ok(if self.rules.cautious { a.clone() } else { a.frozen() }),
            op::G_SELECT => {
                return Ok(match a.to_u64() {
                    Some(holds) => args[if holds == 1 { 1 } else { 2 }].clone(),
                    None if self.spoils(&[a]) => Scalar::poison(width),
                    None => args[1].either(args[2]),
                });
            }
            op::G_UDIV | op::G_SDIV | op::G_UREM | op::G_SREM => {
                integer::check_division(opcode, a, args[1])?;
            }
            _ => {}
        }
        if self.spoils(args) {
            return Ok(Scalar::poison(width));
        }
        let may_be_negative = || flags.contains(Flags::NNEG) && a.range(true).0 < IBig::ZERO;
        let result = match opcode {
            op::G_ZEXT | op::G_UITOFP if may_be_negative() => Scalar::poison(width),
            op::G_ZEXT | op::G_PTRTOINT | op::G_INTTOPTR => a.resize(width),
            op::G_TRUNC => integer::truncate(a, flags, width),
            op::G_SEXT => a.sign_extend(width),
            op::G_ANYEXT => a.any_extend(width),
            op::G_SEXT_INREG => a.resize(self.uses()[1].imm() as u32).sign_extend(width),
            op::G_ICMP => integer::compare(self.uses()[0].int_predicate(), a, args[1]),
            op::G_SCMP | op::G_UCMP => integer::three_way(a, args[1], opcode == op::G_SCMP, width),
            op::G_FCMP => {
                self.floats(self.ty(1), flags).compare(self.uses()[0].float_predicate(), a, args[1])
            }
            op::G_ADDRSPACE_CAST
            | op::G_FPEXT
            | op::G_FPTRUNC
            | op::G_FPTOSI
            | op::G_FPTOUI
            | op::G_FPTOSI_SAT
            | op::G_FPTOUI_SAT
            | op::G_SITOFP
            | op::G_UITOFP
            | op::G_FLDEXP
            | op::G_FPOWI
            | op::G_IS_FPCLASS => self.mixed(opcode, flags, ty, args)?,
            _ if ty.is_float() => {
                self.floats(ty, flags).arithmetic(opcode, args).ok_or_else(|| self.unsupported())?
            }
            _ => integer::arithmetic(opcode, flags, args).ok_or_else(|| self.unsupported())?,
        };
        Ok(result)
    }

    /// Operations on several types, in which every bit of the result depends on every operand bit.
    fn mixed(
        &self,
        opcode: Opcode,
        flags: Flags,
        ty: Type,
        args: &[&Scalar],
    ) -> Result<Scalar, Cause> {
        let (from, width) = (self.ty(0), ty.element_bits());
        if !args.iter().all(|arg| arg.is_defined()) {
            return Ok(Scalar::undefined(width));
        }
        if matches!(opcode, op::G_SITOFP | op::G_UITOFP) {
            return Ok(self
                .floats(ty, flags)
                .round_integer(args[0].range(opcode == op::G_SITOFP).0));
        }
        let bits = args[0].to_u64().ok_or_else(|| self.unsupported())?;
        Ok(match opcode {
            op::G_ADDRSPACE_CAST => {
                Scalar::new(width, self.host.cast(from.space(), ty.space(), bits)?)
            }
            op::G_FPEXT | op::G_FPTRUNC => self.floats(ty, flags).convert(self.format(from), bits),
            op::G_FLDEXP | op::G_FPOWI => {
                self.floats(ty, flags).with_exponent(opcode, bits, args[1])
            }
            op::G_IS_FPCLASS => {
                Scalar::truth(Format::of(from).class(bits) & self.uses()[1].imm() as u64 != 0)
            }
            _ => {
                let signed = matches!(opcode, op::G_FPTOSI | op::G_FPTOSI_SAT);
                let saturates =
                    self.rules.tolerant || matches!(opcode, op::G_FPTOSI_SAT | op::G_FPTOUI_SAT);
                self.floats(from, flags).to_integer(bits, width, signed, saturates)
            }
        })
    }
}
