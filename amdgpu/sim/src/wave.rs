//! The state of one wave.

use crate::bits::{Bits, Holder, Origin, low_bits};
use crate::float::Mode;
use crate::hazards::History;
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE, Storage};
use crate::registers::{Allocation, SGPR_SLOTS, dwords};
use crate::waits::Scoreboard;
use gisel_amdgpu_isa::{Operand, Special, ValueType, sgpr};

/// [`Bits`] for one register, in less space.
#[derive(Clone, Copy)]
struct Word {
    value: u32,
    undefined: u32,
    origin: Origin,
}

impl From<Bits> for Word {
    fn from(bits: Bits) -> Word {
        Word { value: bits.value as u32, undefined: bits.undefined as u32, origin: bits.origin }
    }
}

impl From<Word> for Bits {
    fn from(word: Word) -> Bits {
        Bits { value: word.value.into(), undefined: word.undefined.into(), origin: word.origin }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    AtBarrier,
    Ended,
}

/// How far a wave has come with its work-group's barrier.
#[derive(Clone, Copy, Default)]
pub struct Barrier {
    /// It has arrived, and others have not.
    pub signalled: bool,
    /// All have arrived, and it has not yet waited for that.
    pub complete: bool,
}

pub struct Wave {
    pub allocation: Allocation,
    pub group: [u32; 3],
    pub number: u32,
    pub state: State,
    pub barrier: Barrier,
    /// The address in the image of the instruction that is executing.
    pub current: u32,
    /// The address in the image of the one to follow.
    pub next: u64,
    pub mode: Mode,
    pub scc: Bits,
    pub scoreboard: Scoreboard,
    /// `None` if hazards are not checked.
    pub history: Option<History>,
    /// How many ordinary SGPRs, and how many special ones, the wave has needed so far.
    pub sgprs_used: [u32; 2],
    /// Each lane's `private_size` bytes, one lane after another.
    pub scratch: Storage,
    pub scratch_base: u64,
    pub private_size: u32,
    /// gfx10's FLAT_SCRATCH, which is a hardware register.
    pub flat_scratch: Bits,
    sgprs: [Word; SGPR_SLOTS],
    vgprs: Vec<Word>,
    agprs: Vec<Word>,
}

impl Wave {
    /// A wave with its first `active` lanes enabled and every other register undefined.
    pub fn new(allocation: Allocation, mode: Mode, active: u32) -> Self {
        let file = |count| vec![Bits::FRESH.into(); (count * allocation.wave.lanes()) as usize];
        let mut wave = Wave {
            allocation,
            group: [0; 3],
            number: 0,
            state: State::Running,
            barrier: Barrier::default(),
            current: 0,
            next: 0,
            mode,
            scc: Bits::FRESH.zext(1),
            scoreboard: Scoreboard::default(),
            history: Some(History::default()),
            sgprs_used: [0; 2],
            scratch: Storage::uninitialised(0),
            scratch_base: 0,
            private_size: 0,
            sgprs: [Bits::FRESH.into(); SGPR_SLOTS],
            vgprs: file(allocation.vgprs),
            agprs: file(allocation.agprs),
            flat_scratch: Bits::FRESH,
        };
        wave.write(Operand::Sgpr { index: sgpr::EXEC, dwords: 2 }, 0, Bits::of(low_bits(active)));
        wave
    }

    pub fn allocate_scratch(&mut self, base: u64, private_size: u32) {
        self.scratch = Storage::uninitialised((private_size * self.lanes()) as usize);
        (self.scratch_base, self.private_size) = (base, private_size);
    }

    pub fn lanes(&self) -> u32 {
        self.allocation.wave.lanes()
    }

    pub fn sgpr(&self, index: u8) -> Bits {
        Bits::from(self.sgprs[usize::from(index)]).read_as(Holder::Sgpr(index), self.current)
    }

    pub fn set_sgpr(&mut self, index: u8, bits: Bits) {
        self.sgprs[usize::from(index)] = bits.into();
    }

    fn slot(&self, index: u8, lane: u32) -> usize {
        (u32::from(index) * self.lanes() + lane) as usize
    }

    pub fn vgpr(&self, index: u8, lane: u32) -> Bits {
        Bits::from(self.vgprs[self.slot(index, lane)]).read_as(Holder::Vgpr(index), self.current)
    }

    pub fn set_vgpr(&mut self, index: u8, lane: u32, bits: Bits) {
        let slot = self.slot(index, lane);
        self.vgprs[slot] = bits.into();
    }

    /// Writes part of a VGPR. Keeping the rest does not count as reading it.
    pub fn set_vgpr_field(&mut self, index: u8, lane: u32, low: u32, width: u32, bits: Bits) {
        let old = Bits::from(self.vgprs[self.slot(index, lane)]);
        self.set_vgpr(index, lane, old.with_field(low, width, bits));
    }

    pub fn agpr(&self, index: u8, lane: u32) -> Bits {
        Bits::from(self.agprs[self.slot(index, lane)]).read_as(Holder::Agpr(index), self.current)
    }

    pub fn set_agpr(&mut self, index: u8, lane: u32, bits: Bits) {
        let slot = self.slot(index, lane);
        self.agprs[slot] = bits.into();
    }

    pub fn scc(&self) -> Bits {
        self.scc.read_as(Holder::Scc, self.current)
    }

    /// The lane mask that begins at SGPR `index`.
    pub fn mask_register(&self, index: u8) -> Operand {
        Operand::Sgpr { index, dwords: self.allocation.wave.mask_dwords() }
    }

    pub fn mask(&self, index: u8) -> Bits {
        self.read(self.mask_register(index), ValueType::Mask, 0)
    }

    /// One register of a tuple. Any other operand gives zero.
    pub fn dword(&self, operand: Operand, dword: u8, lane: u32) -> Bits {
        match operand {
            Operand::Vgpr { index, .. } => self.vgpr(index + dword, lane),
            Operand::Agpr { index, .. } => self.agpr(index + dword, lane),
            Operand::Sgpr { index, .. } if index != sgpr::NULL => self.sgpr(index + dword),
            _ => Bits::ZERO,
        }
    }

    pub fn set_dword(&mut self, operand: Operand, dword: u8, lane: u32, bits: Bits) {
        match operand {
            Operand::Vgpr { index, .. } => self.set_vgpr(index + dword, lane, bits),
            Operand::Agpr { index, .. } => self.set_agpr(index + dword, lane, bits),
            Operand::Sgpr { index, .. } if index != sgpr::NULL => {
                self.set_sgpr(index + dword, bits)
            }
            _ => {}
        }
    }

    /// An operand of one or two dwords. `ty` gives a constant its value.
    pub fn read(&self, operand: Operand, ty: ValueType, lane: u32) -> Bits {
        match operand {
            Operand::Vgpr { dwords: 1, .. }
            | Operand::Agpr { dwords: 1, .. }
            | Operand::Sgpr { dwords: 1, .. } => self.dword(operand, 0, lane),
            Operand::Vgpr { .. } | Operand::Agpr { .. } | Operand::Sgpr { .. } => {
                self.dword(operand, 0, lane) | self.dword(operand, 1, lane) << 32
            }
            Operand::Special(special) => self.special(special).zext(ty.bits().clamp(32, 64)),
            _ => Bits::of(operand.constant_bits(ty).unwrap_or(0)),
        }
    }

    pub fn write(&mut self, operand: Operand, lane: u32, bits: Bits) {
        self.set_dword(operand, 0, lane, bits);
        if dwords(operand) > 1 {
            self.set_dword(operand, 1, lane, bits >> 32);
        }
    }

    fn special(&self, special: Special) -> Bits {
        match special {
            Special::SharedBase => Bits::of(SHARED_APERTURE),
            Special::SharedLimit => Bits::of(SHARED_APERTURE | low_bits(32)),
            Special::PrivateBase => Bits::of(PRIVATE_APERTURE),
            Special::PrivateLimit => Bits::of(PRIVATE_APERTURE | low_bits(32)),
            Special::Vccz => self.mask(sgpr::VCC).nonzero().inverse(),
            Special::Execz => self.mask(sgpr::EXEC).nonzero().inverse(),
            Special::Scc => self.scc(),
        }
    }
}
