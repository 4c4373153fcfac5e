//! Runs bare instructions on one wave, for tests of single instructions and selection rules.

use crate::bits::Bits;
use crate::execute::Code;
use crate::execute::Machine;
use crate::float::Mode;
use crate::hazards::History;
pub use crate::hazards::{checked_on as hazards_checked_on, names as hazard_names};
use crate::loader::{Image, Segment};
use crate::registers::Allocation;
pub use crate::timing::issue_cycles;
use crate::wave::{State, Wave};
use crate::{Counts, Error, Simulator};
use gisel_amdgpu_isa::{Features, Processor, WaveSize};

/// One register of one lane. `value` is zero wherever `defined` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    pub value: u32,
    pub defined: u32,
}

impl From<u32> for Register {
    fn from(value: u32) -> Self {
        Register { value, defined: u32::MAX }
    }
}

impl From<Register> for Bits {
    fn from(Register { value, defined }: Register) -> Bits {
        Bits { value: (value & defined).into(), undefined: (!defined).into(), ..Bits::ZERO }
    }
}

impl From<Bits> for Register {
    fn from(bits: Bits) -> Register {
        Register { value: bits.value as u32, defined: !bits.undefined as u32 }
    }
}

/// A wave with every lane active, 256 VGPRs and 64 KiB of LDS, in a kernel's usual float mode.
/// Registers start undefined. Indices are those of the instruction set's operands.
pub struct Bench {
    processor: &'static Processor,
    wave: Wave,
    xnack: bool,
}

impl Bench {
    pub fn new(processor: &'static Processor, wave: WaveSize) -> Self {
        let agprs = if processor.has(Features::AGPRS) { 256 } else { 0 };
        let allocation = Allocation { wave, vgprs: 256, agprs, sgprs: None };
        let mut wave = Wave::new(allocation, Mode::DEFAULT, wave.lanes());
        wave.history = None;
        Bench { processor, wave, xnack: false }
    }

    /// Checks hazards from here on, with those of XNACK if `xnack` says so.
    pub fn check_hazards(&mut self, xnack: bool) {
        (self.wave.history, self.xnack) = (Some(History::default()), xnack);
    }

    /// Sets the MODE register: rounding in bits 0 to 3, denormals in 4 to 7, DX10_CLAMP and IEEE.
    pub fn set_mode(&mut self, mode: u32) {
        self.wave.mode = Mode(mode);
    }

    pub fn set_sgpr(&mut self, index: u8, value: impl Into<Register>) {
        self.wave.set_sgpr(index, value.into().into());
    }

    pub fn set_vgpr(&mut self, index: u8, lane: u32, value: impl Into<Register>) {
        self.wave.set_vgpr(index, lane, value.into().into());
    }

    pub fn set_agpr(&mut self, index: u8, lane: u32, value: impl Into<Register>) {
        self.wave.set_agpr(index, lane, value.into().into());
    }

    pub fn set_scc(&mut self, value: bool) {
        self.wave.scc = value.into();
    }

    pub fn sgpr(&self, index: u8) -> Register {
        self.wave.sgpr(index).into()
    }

    pub fn vgpr(&self, index: u8, lane: u32) -> Register {
        self.wave.vgpr(index, lane).into()
    }

    pub fn agpr(&self, index: u8, lane: u32) -> Register {
        self.wave.agpr(index, lane).into()
    }

    /// `None` if it is undefined.
    pub fn scc(&self) -> Option<bool> {
        self.wave.scc.get().map(|bit| bit != 0)
    }

    /// Runs `code` until it ends or reaches its last byte. Registers carry over to the next run.
    pub fn run(&mut self, code: &[u8]) -> Result<Counts, Error> {
        let segment = Segment { range: 0..code.len(), writable: false, executable: true };
        let image = Image {
            bytes: code.to_vec(),
            segments: vec![segment],
            xnack: self.xnack,
            sramecc: false,
        };
        let mut decoded = Code::new(self.processor, self.wave.allocation.wave);
        let mut machine = Machine::new(&mut decoded, &image, Simulator::DEFAULT_STEP_LIMIT);
        machine.allocate_lds(64 << 10);
        (self.wave.next, self.wave.state) = (0, State::Running);
        while self.wave.next != code.len() as u64 && self.wave.state != State::Ended {
            machine.step(&mut self.wave, &mut None)?;
        }
        Ok(machine.counts)
    }
}
