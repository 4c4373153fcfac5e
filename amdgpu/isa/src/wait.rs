//! The operand of `s_waitcnt`.

use crate::Generation;

/// How many operations of each kind may stay outstanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitCounts {
    pub vm: u8,
    pub exp: u8,
    pub lgkm: u8,
}

impl WaitCounts {
    /// The greatest counts, which wait for nothing.
    #[inline]
    pub fn none(generation: Generation) -> Self {
        let vm = if generation >= Generation::Gfx9 { 63 } else { 15 };
        Self { vm, exp: 7, lgkm: if generation >= Generation::Gfx10 { 63 } else { 15 } }
    }

    pub fn decode(generation: Generation, operand: u16) -> Self {
        let most = Self::none(generation);
        let [vm, exp, lgkm] = match generation {
            Generation::Gfx11 | Generation::Gfx12 => [operand >> 10, operand, operand >> 4],
            _ => [operand >> 14 << 4 | operand & 0xf, operand >> 4, operand >> 8],
        }
        .map(|bits| bits as u8);
        Self { vm: vm & most.vm, exp: exp & most.exp, lgkm: lgkm & most.lgkm }
    }

    /// A count that is too great for its field waits for nothing.
    #[inline]
    pub fn encode(self, generation: Generation) -> u16 {
        let most = Self::none(generation);
        let [vm, exp, lgkm] =
            [self.vm.min(most.vm), self.exp.min(most.exp), self.lgkm.min(most.lgkm)].map(u16::from);
        match generation {
            Generation::Gfx11 | Generation::Gfx12 => vm << 10 | lgkm << 4 | exp,
            _ => vm >> 4 << 14 | lgkm << 8 | exp << 4 | vm & 0xf,
        }
    }
}
