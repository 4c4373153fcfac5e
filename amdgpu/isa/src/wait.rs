//! The operand of `s_waitcnt`.

use crate::Generation;

/// How many operations of each kind may stay outstanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitCounts {
    pub vm: u8,
    pub exp: u8,
    pub lgkm: u8,
}

/// The bits of the operand that hold the VM, export and LGKM counts.
const fn masks(generation: Generation) -> [u16; 3] {
    match generation {
        Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => [0x000f, 0x0070, 0x0f00],
        Generation::Gfx9 => [0xc00f, 0x0070, 0x0f00],
        Generation::Gfx10 => [0xc00f, 0x0070, 0x3f00],
        Generation::Gfx11 | Generation::Gfx12 => [0xfc00, 0x0007, 0x03f0],
    }
}

/// The positions of the bits of `mask`, each with its rank among them.
fn positions(mask: u16) -> impl Iterator<Item = (usize, u32)> {
    (0..u16::BITS).filter(move |position| mask >> position & 1 != 0).enumerate()
}

impl WaitCounts {
    /// The greatest counts, which wait for nothing.
    pub fn none(generation: Generation) -> Self {
        Self::decode(generation, u16::MAX)
    }

    pub fn decode(generation: Generation, operand: u16) -> Self {
        let [vm, exp, lgkm] = masks(generation).map(|mask| {
            positions(mask).map(|(rank, position)| (operand >> position & 1) << rank).sum::<u16>()
                as u8
        });
        Self { vm, exp, lgkm }
    }

    /// A count that is too great for its field waits for nothing.
    pub fn encode(self, generation: Generation) -> u16 {
        let fields = masks(generation).into_iter().zip([self.vm, self.exp, self.lgkm]);
        let place = |(mask, count): (u16, u8)| {
            let count = u16::from(count).min((1 << mask.count_ones()) - 1);
            positions(mask).map(|(rank, position)| (count >> rank & 1) << position).sum::<u16>()
        };
        fields.map(place).sum()
    }
}
