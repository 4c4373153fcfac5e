//! Generic operations on floats.

use super::Lane;
use super::generic::{Element, Operand};
use crate::logic::float::Float;
use crate::logic::{Function, Op, Rounding, Term};
use gisel::ir::{Flags, FloatPredicate, Type, op};
use gisel_amdgpu::target::opcodes::{G_AMDGPU_FDOT2_F32_BF16, G_AMDGPU_FDOT2C_F32_BF16};
use gisel_interp::Format;

pub fn compare(predicate: FloatPredicate, a: Float, b: Float) -> Term {
    use std::cmp::Ordering::*;
    let outcomes = [Some(Less), Some(Equal), Some(Greater), None].into_iter().zip(a.compare(b));
    Term::any(outcomes.filter(|it| predicate.holds(it.0)).map(|it| it.1))
}

/// What the hardware's minimum or maximum gives.
pub fn extremum(a: Float, b: Float, wants_lesser: bool, has_ieee_mode: bool) -> Float {
    a.extreme(b, wants_lesser, Term::truth(has_ieee_mode) & (a.is_signalling() | b.is_signalling()))
}

impl Element<'_> {
    pub fn float(&self, index: usize) -> Float {
        Float::new(self.types[index], self.arg(index))
    }

    fn floats(&self) -> impl Iterator<Item = Float> {
        let is_scalar_float =
            |&index: &usize| self.types[index].is_float() && !self.types[index].is_vector();
        (0..self.lanes.len()).filter(is_scalar_float).map(|index| self.float(index))
    }

    fn breaks_promise(&self, result: Option<Float>) -> Term {
        let (no_nan, no_infinity) = (self.has(Flags::NNAN), self.has(Flags::NINF));
        Term::any(
            self.floats()
                .chain(result)
                .map(|it| no_nan & it.is_nan() | no_infinity & it.is_infinite()),
        )
    }

    /// The result of arithmetic. A pattern allows any NaN, and a signalling one where `may_signal`
    /// and an operand is. What is built gives some quiet NaN.
    pub fn computed(&self, value: Float, may_signal: bool) -> Lane {
        let (format, number) = (Format::of(value.ty), |bits: u64| value.bits.number(bits.into()));
        let sign =
            (self.has(Flags::NSZ) & value.is_zero()).select(number(format.sign_bit()), number(0));
        let poison = self.breaks_promise(Some(value));
        if !self.reading.is_pattern {
            return Lane {
                bits: value.with_payload(Term::fresh(value.ty.bits())).bits,
                free: sign,
                poison,
            };
        }
        let signals = Term::truth(may_signal) & Term::any(self.floats().map(Float::is_signalling));
        let fixed = signals.select(number(format.infinity()), value.quiet_nan().bits);
        Lane { bits: value.bits, free: value.is_nan().select(!fixed, sign), poison }
    }

    /// The results of an opcode of which the solver knows nothing.
    pub fn opaque(&self) -> Vec<Lane> {
        let operation = self.operation;
        // These two differ only in how they are encoded.
        let opcode = if operation.opcode == G_AMDGPU_FDOT2C_F32_BF16 {
            G_AMDGPU_FDOT2_F32_BF16
        } else {
            operation.opcode
        };
        let kinds = operation.operands.iter().zip(&self.types);
        let operands: Vec<_> =
            kinds.map(|(it, &ty)| matches!(it, Operand::Value(_)).then_some(ty)).collect();
        let others = operation.results[1..].iter().map(|ty| ty.element());
        let results: Vec<Type> = [self.ty].into_iter().chain(others).collect();
        let args: Vec<Term> = self.lanes.iter().map(|it| it.bits).collect();
        let result = |(index, ty): (usize, &Type)| {
            let [bits, free] = [false, true].map(|is_undefined_bits| {
                let processor = self.reading.processor.name;
                let (results, operands) = (results.clone(), operands.clone());
                let function =
                    Function { opcode, processor, results, operands, index, is_undefined_bits };
                Term::new(Op::Apply(Box::new(function)), ty.bits(), &args)
            });
            match ty.is_float() && !ty.is_vector() {
                true => self.computed(Float::new(*ty, bits).canonical(), true),
                false => Lane { free, ..bits.into() },
            }
        };
        results.iter().enumerate().map(result).collect()
    }
}

pub fn results(element: &Element) -> Option<Vec<Lane>> {
    use op::*;
    let (opcode, ty, arg) = (element.operation.opcode, element.ty, |index| element.float(index));
    let signed = [G_SITOFP, G_FPTOSI, G_FPTOSI_SAT].contains(&opcode);
    let wants_lesser = [G_FMINNUM, G_FMINNUM_IEEE, G_FMINIMUM, G_FMINIMUMNUM].contains(&opcode);
    let quiet = |value| element.computed(value, false);
    let computed = |value| element.computed(value, true);
    let with_sign = |sign: Term, is_free: Term| {
        let (value, free) =
            (arg(0).with_sign(sign), element.lanes[0].free.low(ty.bits() - 1).under(is_free));
        Lane { bits: value.bits, free, poison: element.breaks_promise(None) }
    };
    Some(vec![match opcode {
        G_FNEG => with_sign(!element.arg(0).sign(), element.lanes[0].free.sign()),
        G_FABS => with_sign(Term::truth(false), Term::truth(false)),
        G_FCOPYSIGN => with_sign(element.arg(1).sign(), element.lanes[1].free.sign()),
        G_FADD => computed(arg(0).sum(arg(1))),
        G_FSUB => computed(arg(0).sum(arg(1).negated())),
        G_FMUL => computed(arg(0).product(arg(1))),
        G_FDIV => computed(arg(0).quotient(arg(1))),
        G_FMA => computed(arg(0).fma(arg(1), arg(2))),
        G_FSQRT => computed(arg(0).root()),
        G_FFLOOR => computed(arg(0).rounded(Rounding::Down)),
        G_FCEIL => computed(arg(0).rounded(Rounding::Up)),
        G_INTRINSIC_TRUNC => computed(arg(0).rounded(Rounding::ToZero)),
        G_INTRINSIC_ROUND => computed(arg(0).rounded(Rounding::Away)),
        G_INTRINSIC_ROUNDEVEN => computed(arg(0).rounded(Rounding::ToEven)),
        G_FLDEXP => computed(arg(0).scaled(element.arg(1))),
        G_FPEXT | G_FPTRUNC => computed(arg(0).converted(ty)),
        G_FCANONICALIZE => quiet(arg(0).canonical()),
        // LLVM leaves more open in `minnum`, but idioms count on what the lowerings give.
        G_FMINNUM | G_FMAXNUM | G_FMINIMUMNUM | G_FMAXIMUMNUM => {
            quiet(extremum(arg(0), arg(1), wants_lesser, false))
        }
        G_FMINNUM_IEEE | G_FMAXNUM_IEEE => {
            quiet(extremum(arg(0), arg(1), wants_lesser, element.reading.has_ieee_mode))
        }
        G_FMINIMUM | G_FMAXIMUM => {
            computed(arg(0).extreme(arg(1), wants_lesser, arg(0).is_nan() | arg(1).is_nan()))
        }
        G_FCMP if let Operand::FloatPredicate(predicate) = element.operation.operands[0] => {
            Lane::from(compare(predicate, arg(0), arg(1))).poisoned_if(element.breaks_promise(None))
        }
        G_IS_FPCLASS => (!(arg(0).class() & element.arg(1).low(10)).is(0)).into(),
        G_SITOFP | G_UITOFP => Float::from_int(ty, element.arg(0), signed).bits.into(),
        G_FPTOSI | G_FPTOUI => {
            let (bits, out_of_range) = arg(0).to_int(ty.bits(), signed);
            Lane::from(bits).poisoned_if(arg(0).is_nan() | Term::any(out_of_range))
        }
        G_FPTOSI_SAT | G_FPTOUI_SAT => arg(0).to_saturated(ty.bits(), signed).into(),
        G_FEXP | G_FEXP2 | G_FEXP10 | G_FLOG | G_FLOG2 | G_FLOG10 | G_FSIN | G_FCOS | G_FPOW
        | G_FPOWI | G_FFREXP => return Some(element.opaque()),
        _ => return None,
    }])
}
