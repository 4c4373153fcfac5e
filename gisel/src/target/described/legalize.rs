//! The Legalizer's view of a target that gives none of its own.

use crate::Type;
use crate::ir::{Align, Dialect, Function, Operand, ParamFlags, Reg, op};
use crate::legalize::{self, LegalizerInfo, Regs};
use crate::rewrite::{Emit, Op, Results};
use crate::target::{Lowering, Operation, Target};

/// Whether a value is passed as the float that it is, and not as the words that hold its bits.
fn is_float_register(dialect: &Dialect, ty: Type) -> bool {
    ty.is_float() && dialect.register_types.contains(&ty)
}

/// How many registers pass a value of this type.
pub(super) fn register_count(dialect: &Dialect, ty: Type) -> usize {
    if is_float_register(dialect, ty) {
        1
    } else {
        ty.bits().div_ceil(dialect.word.bits()) as usize
    }
}

/// The target, as one function sees it.
pub(in crate::target) struct DefaultInfo<'a, T> {
    target: &'a T,
    /// For each parameter.
    first_words: Vec<usize>,
    result_flags: ParamFlags,
}

impl<'a, T: Target> DefaultInfo<'a, T> {
    pub fn new(target: &'a T, function: &Function) -> Self {
        let words = function.params.iter().map(|param| register_count(T::dialect(), param.ty));
        let first_words = words.scan(0, |next, words| Some(std::mem::replace(next, *next + words)));
        let (first_words, result_flags) = (first_words.collect(), function.result_flags);
        DefaultInfo { target, first_words, result_flags }
    }

    fn argument(&self, b: &mut legalize::Lowering<'_>, op: &Op<'_>) -> Reg {
        let (first, dialect) = (self.first_words[op.uses[0].imm() as usize], T::dialect());
        let mut read =
            |ty, word: usize| b.op(op::G_ARGUMENT_WORD, ty, &[Operand::Imm(word as i64)]);
        if is_float_register(dialect, op.ty) {
            return read(op.ty, first);
        }
        let words = first..first + register_count(dialect, op.ty);
        let words: Regs = words.map(|word| read(dialect.word, word)).collect();
        b.value_from(op.ty, &words)
    }

    fn give_results(&self, b: &mut legalize::Lowering<'_>, op: &Op<'_>) -> Results {
        let extend = match self.result_flags {
            flags if flags.contains(ParamFlags::SIGN_EXT) => op::G_SEXT,
            flags if flags.contains(ParamFlags::ZERO_EXT) => op::G_ZEXT,
            _ => op::G_ANYEXT,
        };
        let mut words = Vec::new();
        for mut value in op.uses.iter().map(|operand| operand.reg()) {
            let ty = b.ty(value);
            if is_float_register(T::dialect(), ty) {
                words.push(value.into());
                continue;
            }
            if ty.is_int() && !ty.is_vector() {
                value =
                    b.resize(extend, Type::int(ty.bits().next_multiple_of(b.word_bits())), value);
            }
            words.extend(b.words(value).into_iter().map(Operand::Reg));
        }
        b.legal(&Op { uses: &words, ..*op })
    }
}

impl<T: Target> LegalizerInfo for DefaultInfo<'_, T> {
    fn custom(&self, b: &mut legalize::Lowering<'_>, op: &Op<'_>) -> Option<Results> {
        match op.opcode {
            op::G_ARGUMENT => Some(self.argument(b, op).into()),
            op::G_RETURN => Some(self.give_results(b, op)),
            opcode if T::dialect().info(opcode).defs.len() != 1 => None,
            _ => match self.target.lower(&mut Lowering(b), &Operation(op))? {
                value if b.ty(value) == op.ty => Some(value.into()),
                _ => Some(b.unsupported(op, "the target lowers it to a value of another type")),
            },
        }
    }

    fn widest_access(&self, _: u8, align: Align, bytes: u32) -> u32 {
        let word = u64::from(T::dialect().word.bytes());
        let widest = if self.target.allows_misalignment() { word } else { align.bytes().min(word) };
        1 << bytes.min(widest as u32).ilog2()
    }
}
