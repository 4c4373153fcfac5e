//! Checks a call to an intrinsic against LLVM's signature for it.

use crate::ir::{Body, Inst, IntrinsicType, Operand, Type};

#[derive(Clone, Copy, Debug)]
pub(super) struct Signature {
    pub results: &'static [IntrinsicType],
    pub params: &'static [IntrinsicType],
}

/// Why a call does not fit.
pub(super) enum Mismatch {
    /// LLVM would refuse it too.
    Invalid(String),
    /// It has more values than the signature, as it does if it gives a struct for an overloaded type.
    Aggregate,
}

type Overloads = [Option<Type>; IntrinsicType::MAX_OVERLOADS];

impl Signature {
    fn types(self) -> impl Iterator<Item = &'static IntrinsicType> {
        self.results.iter().chain(self.params)
    }

    /// Only such an intrinsic has type suffixes.
    pub fn is_overloaded(self) -> bool {
        self.types().any(|ty| ty.overload().is_some())
    }

    pub fn check(self, body: &Body, call: Inst) -> Result<(), Mismatch> {
        let mut overloads = Overloads::default();
        check_all(body, "result", self.results, body.defs(call), &mut overloads)?;
        check_all(body, "argument", self.params, &body.uses(call)[1..], &mut overloads)
    }
}

#[inline]
fn check_all(
    body: &Body,
    role: &str,
    wanted: &[IntrinsicType],
    given: &[Operand],
    overloads: &mut Overloads,
) -> Result<(), Mismatch> {
    let fixed = wanted.strip_suffix(&[IntrinsicType::Rest]);
    if fixed.map_or(given.len() != wanted.len(), |fixed| given.len() < fixed.len()) {
        return Err(wrong_count(role, fixed.unwrap_or(wanted), given.len()));
    }
    for (index, (&wanted, operand)) in wanted.iter().zip(given).enumerate() {
        let ty = body.ty(operand.reg());
        let bound = wanted.overload().map(|number| *overloads[number].get_or_insert(ty));
        let fits = match wanted {
            IntrinsicType::Is(wanted) => ty == wanted,
            IntrinsicType::Imm(wanted) => ty == wanted && body.constant(operand.reg()).is_some(),
            IntrinsicType::Int(_) => ty.is_int(),
            IntrinsicType::Float(_) => ty.is_float(),
            IntrinsicType::Pointer(_) => ty.is_pointer() && !ty.is_vector(),
            IntrinsicType::Any(_) | IntrinsicType::Rest => true,
        };
        let other = bound.filter(|&bound| bound != ty);
        if !fits || other.is_some() {
            return Err(wrong_type(role, index, other.map_or(wanted, IntrinsicType::Is), ty));
        }
    }
    Ok(())
}

#[cold]
fn wrong_count(role: &str, wanted: &[IntrinsicType], given: usize) -> Mismatch {
    if given > wanted.len() && wanted.iter().any(|ty| matches!(ty, IntrinsicType::Any(_))) {
        return Mismatch::Aggregate;
    }
    let plural = if wanted.len() == 1 { "" } else { "s" };
    Mismatch::Invalid(format!("it needs {} {role}{plural}, not {given}", wanted.len()))
}

#[cold]
fn wrong_type(role: &str, index: usize, wanted: IntrinsicType, given: Type) -> Mismatch {
    let wanted = match wanted {
        IntrinsicType::Imm(ty) if ty == given => "a constant".into(),
        IntrinsicType::Imm(ty) => format!("a constant {ty}, not {given}"),
        IntrinsicType::Is(ty) => format!("{ty}, not {given}"),
        IntrinsicType::Int(_) => format!("an integer, not {given}"),
        IntrinsicType::Float(_) => format!("a float, not {given}"),
        _ => format!("a pointer, not {given}"),
    };
    Mismatch::Invalid(format!("{role} {} must be {wanted}", index + 1))
}
