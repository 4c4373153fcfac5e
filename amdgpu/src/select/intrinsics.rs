//! The tuples that the rules for buffers, images and matrices join and take apart.

use super::Amdgpu;
use super::source::{Source, is_vector, part_of, width};
use gisel::Result;
use gisel::ir::{Bank, Operand, Reg, Type, op};
use gisel::select::Selection;
use smallvec::SmallVec;

/// Whether each word of a tuple is zero or undefined.
pub fn is_zero(cx: &Selection, tuple: Reg) -> bool {
    let is_zero = |&word: &Operand| Source::of(cx, word).defined() == Source::Constant(0);
    cx.defined_by(tuple, op::G_MERGE_VALUES).unwrap_or(&[tuple.into()]).iter().all(is_zero)
}

/// The components that the root, an image load, must fetch: each one's bit of `dmask`, and its result.
/// There are none if its results are not all words in VGPRs, as they may not be in code read as text.
pub fn live_components<'a>(cx: &'a Selection, dmask: i64) -> impl Iterator<Item = (i64, Reg)> + 'a {
    let results = || cx.body.defined_regs(cx.root());
    let is_sound = results().all(|it| is_vector(cx, it) && cx.body.ty(it) == Type::I32)
        && results().count() == (dmask & 15).count_ones() as usize;
    let bits = (0..4).map(|index| 1 << index).filter(move |bit| is_sound && dmask & bit != 0);
    let is_volatile = cx.body.has_effects(cx.root());
    bits.zip(results()).filter(move |&(_, result)| is_volatile || cx.is_read(result))
}

impl Amdgpu<'_> {
    /// `value` in VGPRs. Uniform words go there one by one, since SGPRs might not hold them all.
    pub(super) fn vector_operand(&mut self, cx: &mut Selection, value: Operand) -> Result<Operand> {
        let (source, words) = (Source::of(cx, value).defined(), width(cx, value));
        let merged = value.as_reg().and_then(|reg| cx.defined_by(reg, op::G_MERGE_VALUES));
        match (source, merged) {
            (Source::Register(register), _) if source.is_vector(cx) => Ok(register),
            (_, Some(pieces)) if pieces.len() > 2 && pieces.len() == words.into() => {
                let pieces = SmallVec::<[Operand; 16]>::from_slice(pieces);
                let mut tuple = self.temporary(cx, Bank::Vector, words)?;
                self.emit_common(cx, op::REG_SEQUENCE, &mut tuple, &pieces).map(|()| tuple.into())
            }
            _ => self.moved(cx, source, Bank::Vector, words),
        }
    }

    /// Defines the root's live components as the words of `texel`.
    pub(super) fn copy_components(
        &mut self,
        cx: &mut Selection,
        texel: Operand,
        dmask: i64,
    ) -> Result<()> {
        let live: SmallVec<[_; 4]> = live_components(cx, dmask).collect();
        for (index, (_, mut component)) in (0..).zip(live) {
            self.emit_common(cx, op::COPY, &mut component, &[part_of(texel, index, 1)])?;
        }
        Ok(())
    }
}
