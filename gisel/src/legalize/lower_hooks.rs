//! What the generic lowerings in `rules/generic` declare beside the common hooks.

use super::Lowering;
use crate::ir::{Reg, Type, op};
use crate::rewrite::Emit;
use crate::rewrite::hooks::count;

/// The integer of so many bits.
pub fn int_type(bits: i128) -> Type {
    Type::int(count(bits))
}

/// The narrowest integer of whole words that holds `ty`.
pub fn whole_words(b: &Lowering<'_>, ty: Type) -> Type {
    Type::int(ty.bits().next_multiple_of(b.word_bits()))
}

/// The lowest word of any value.
#[inline]
pub fn low_word(b: &mut Lowering<'_>, x: Reg) -> Reg {
    b.word(x)
}

/// The value whose bits a word starts with.
#[inline]
pub fn from_word(b: &mut Lowering<'_>, ty: Type, word: Reg) -> Reg {
    b.value_from(ty, &[word])
}

/// The value whose bits two words start with.
pub fn from_words(b: &mut Lowering<'_>, ty: Type, low: Reg, high: Reg) -> Reg {
    b.value_from(ty, &[low, high])
}

/// The value that starts at bit `first` of `x`.
pub fn extract(b: &mut Lowering<'_>, ty: Type, x: Reg, first: i128) -> Reg {
    let words = b.words(x);
    b.field(&words, count(first), ty)
}

/// The word that holds two values end to end.
pub fn concatenate(b: &mut Lowering<'_>, low: Reg, high: Reg) -> Reg {
    b.concatenate(&[low, high])[0]
}

/// A shift amount modulo its width: a word for a scalar, and its own type for a vector.
pub fn modulo_width(b: &mut Lowering<'_>, amount: Reg) -> Reg {
    let ty = b.ty(amount);
    let bits = u64::from(ty.element_bits());
    if bits.is_power_of_two() {
        let low = if ty.is_vector() { amount } else { b.word(amount) };
        return b.and_imm(low, bits - 1);
    }
    if ty.is_vector() {
        return b.binary_imm(op::G_UREM, amount, bits);
    }
    // Horner's rule on the words, with the word's size taken modulo the width too.
    let radix = ((1u128 << b.word_bits()) % u128::from(bits)) as u64;
    let whole = b.cast(op::G_ZEXT, whole_words(b, ty), amount);
    let mut remainder = b.constant(b.word_type(), 0);
    for word in b.words(whole).into_iter().rev() {
        let carried = b.binary_imm(op::G_MUL, remainder, radix);
        let digit = b.binary_imm(op::G_UREM, word, bits);
        let sum = b.add(carried, digit);
        remainder = if sum == digit { digit } else { b.binary_imm(op::G_UREM, sum, bits) };
    }
    remainder
}
