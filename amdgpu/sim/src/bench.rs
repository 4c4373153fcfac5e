//! Runs bare instructions on one wave, for tests of single instructions and selection rules.

use crate::bits::Bits;
use crate::dispatch::scratch_descriptor;
use crate::execute::{Code, GDS_BYTES, Machine};
use crate::float::Mode;
use crate::hazards::History;
pub use crate::hazards::{checked_on as hazards_checked_on, names as hazard_names};
use crate::loader::{Image, Segment};
use crate::memory::{FIRST_ALLOCATION, SCRATCH_BASE, SCRATCH_OFFSET, Storage};
use crate::registers::Allocation;
pub use crate::timing::issue_cycles;
use crate::waits::Scoreboard;
use crate::wave::{State, Wave};
use crate::{Counts, Error, Simulator};
use gisel_amdgpu_isa::{Features, Generation, Operand, Processor, WaveSize, sgpr};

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

/// One of a bench's memories.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Space {
    Global,
    Local,
    Region,
    /// The scratch of this lane.
    Private(u32),
}

/// Global memory, LDS and GDS.
type Memories = [Storage; 3];

fn undefined_memories() -> Memories {
    [Bench::GLOBAL_BYTES, Bench::LDS_BYTES, GDS_BYTES].map(Storage::uninitialised)
}

/// A wave with every lane active, 256 VGPRs and 64 KiB of LDS, in a kernel's usual float mode.
/// Registers start undefined. Indices are those of the instruction set's operands.
pub struct Bench {
    processor: &'static Processor,
    wave: Wave,
    xnack: bool,
    checks_waits: bool,
    /// What [`Bench::write`] has prepared for the next run, or what the last one left.
    memories: Option<Memories>,
}

impl Bench {
    /// Where global memory starts. It crosses a multiple of 4 GiB after 256 bytes.
    pub const GLOBAL: u64 = FIRST_ALLOCATION;
    pub const GLOBAL_BYTES: usize = 8 << 10;
    pub const LDS_BYTES: usize = 64 << 10;

    pub fn new(processor: &'static Processor, wave: WaveSize) -> Self {
        let agprs = if processor.has(Features::AGPRS) { 256 } else { 0 };
        let is_in_wgp = processor.has(Features::WAVE32);
        let allocation = Allocation { wave, vgprs: 256, agprs, sgprs: None, is_in_wgp };
        let mut wave = Wave::new(allocation, Mode::DEFAULT, wave.lanes());
        wave.history = None;
        Bench { processor, wave, xnack: false, checks_waits: true, memories: None }
    }

    /// Lets every access finish at once, for code that has no waits yet.
    pub fn ignore_waits(&mut self) {
        self.checks_waits = false;
    }

    /// Makes the SGPRs and the first 32 VGPRs undefined again.
    pub fn reset_registers(&mut self) {
        (0..sgpr::EXEC).for_each(|index| self.wave.set_sgpr(index, Bits::FRESH));
        for lane in 0..self.wave.lanes() {
            (0..32).for_each(|index| self.wave.set_vgpr(index, lane, Bits::FRESH));
        }
    }

    /// Makes all memory undefined, and gives each lane so much scratch. Sets FLAT_SCRATCH, and
    /// returns the buffer descriptor of the scratch.
    pub fn reset_memory(&mut self, scratch_bytes: u32) -> u128 {
        self.memories = Some(undefined_memories());
        self.wave.allocate_scratch(SCRATCH_BASE, scratch_bytes);
        self.wave.flat_scratch = Bits::of(SCRATCH_BASE);
        if self.processor.generation < Generation::Gfx10 {
            let counts_bytes = self.processor.generation == Generation::Gfx9;
            let by_offset = SCRATCH_OFFSET >> 8 << 32 | u64::from(scratch_bytes);
            let bits = Bits::of(if counts_bytes { SCRATCH_BASE } else { by_offset });
            let is_gfx7 = self.processor.generation == Generation::Gfx7;
            let index = if is_gfx7 { sgpr::GFX7_FLAT_SCRATCH } else { sgpr::FLAT_SCRATCH };
            self.wave.write(Operand::Sgpr { index, dwords: 2 }, 0, bits);
        }
        scratch_descriptor(self.processor, self.wave.lanes())
    }

    /// Sets bytes of memory, which must be in bounds. From then on, memory carries over between runs.
    pub fn write(&mut self, space: Space, address: u64, bytes: &[u8]) {
        let [global, lds, gds] = self.memories.get_or_insert_with(undefined_memories);
        let (storage, offset) = match space {
            Space::Global => (global, address - Bench::GLOBAL),
            Space::Local => (lds, address),
            Space::Region => (gds, address),
            Space::Private(lane) => {
                (&mut self.wave.scratch, u64::from(lane * self.wave.private_size) + address)
            }
        };
        storage.write_bytes(offset as usize, bytes);
    }

    /// Each byte of memory that is wholly defined, with its address, in order.
    pub fn defined_bytes(&self) -> Vec<(Space, u64, u8)> {
        let starts = [(Space::Global, Bench::GLOBAL), (Space::Local, 0), (Space::Region, 0)];
        let shared =
            self.memories.iter().flatten().zip(starts).flat_map(|(storage, (space, start))| {
                storage.defined_bytes().map(move |(at, byte)| (space, start + at as u64, byte))
            });
        let size = self.wave.private_size as usize;
        let private = self.wave.scratch.defined_bytes();
        let private = private
            .map(|(at, byte)| (Space::Private((at / size) as u32), (at % size) as u64, byte));
        shared.chain(private).collect()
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
        match self.memories.take() {
            Some([global, lds, gds]) => {
                machine.memory.allocate("global memory".into(), global, true);
                (machine.lds, machine.gds) = (lds, gds);
            }
            None => machine.allocate_lds(Bench::LDS_BYTES as u32),
        }
        (self.wave.next, self.wave.state) = (0, State::Running);
        while self.wave.next != code.len() as u64 && self.wave.state != State::Ended {
            machine.step(&mut self.wave, &mut None)?;
            if !self.checks_waits {
                self.wave.scoreboard = Scoreboard::default();
            }
        }
        let Machine { memory, lds, gds, counts, .. } = machine;
        self.memories = memory.into_allocations().next().map(|global| [global, lds, gds]);
        Ok(counts)
    }
}
