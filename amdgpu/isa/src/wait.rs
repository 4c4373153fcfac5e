//! The operand of `s_waitcnt`.

use crate::Generation;

/// How many operations of each kind may stay outstanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitCounts {
    pub vm: u8,
    pub exp: u8,
    pub lgkm: u8,
}

/// Where the counts are in the operand.
struct WaitcntFields {
    most: WaitCounts,
    /// The lowest bit of `vm`, `exp` and `lgkm`.
    shifts: [u8; 3],
    /// How many bits of `vm` are there. Any others are at the top.
    low_vm_bits: u8,
}

const HIGH_VM_SHIFT: u8 = 14;

impl WaitcntFields {
    #[inline]
    const fn of(generation: Generation) -> &'static WaitcntFields {
        const GFX6: WaitcntFields = WaitcntFields {
            most: WaitCounts { vm: 15, exp: 7, lgkm: 15 },
            shifts: [0, 4, 8],
            low_vm_bits: 4,
        };
        const GFX9: WaitcntFields =
            WaitcntFields { most: WaitCounts { vm: 63, ..GFX6.most }, ..GFX6 };
        const GFX10: WaitcntFields =
            WaitcntFields { most: WaitCounts { lgkm: 63, ..GFX9.most }, ..GFX9 };
        const GFX11: WaitcntFields = WaitcntFields { shifts: [10, 0, 4], low_vm_bits: 6, ..GFX10 };
        match generation {
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => &GFX6,
            Generation::Gfx9 => &GFX9,
            Generation::Gfx10 => &GFX10,
            Generation::Gfx11 | Generation::Gfx12 => &GFX11,
        }
    }
}

impl WaitCounts {
    /// The greatest counts, which wait for nothing.
    #[inline]
    pub fn none(generation: Generation) -> Self {
        WaitcntFields::of(generation).most
    }

    pub fn decode(generation: Generation, operand: u16) -> Self {
        let WaitcntFields { most, shifts, low_vm_bits } = *WaitcntFields::of(generation);
        let [low_vm, exp, lgkm] = shifts.map(|shift| (operand >> shift) as u8);
        let high_vm = (operand >> HIGH_VM_SHIFT) as u8;
        let vm = high_vm << low_vm_bits | low_vm & ((1 << low_vm_bits) - 1);
        Self { vm: vm & most.vm, exp: exp & most.exp, lgkm: lgkm & most.lgkm }
    }

    /// A count that is too great for its field waits for nothing.
    #[inline]
    pub fn encode(self, generation: Generation) -> u16 {
        let WaitcntFields { most, shifts, low_vm_bits } = *WaitcntFields::of(generation);
        let [vm, exp, lgkm] =
            [self.vm.min(most.vm), self.exp.min(most.exp), self.lgkm.min(most.lgkm)].map(u16::from);
        let (low_vm, high_vm) = (vm & ((1 << low_vm_bits) - 1), vm >> low_vm_bits);
        high_vm << HIGH_VM_SHIFT | low_vm << shifts[0] | exp << shifts[1] | lgkm << shifts[2]
    }
}
