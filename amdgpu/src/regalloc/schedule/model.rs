//! The scheduler's view of the processor's rates and latencies.

use super::groups::Classes;
use crate::machine::instructions::pseudo_of;
use crate::regalloc::code::*;
use gisel::ir::Body;
use gisel_amdgpu_isa::{
    self as isa, Encoding, Features, Form, OperandKind, Processor, Pseudo, SchedClass, Traits,
    WaveSize,
};

/// Half cycles, since half of a VOPD pair takes half a cycle.
pub type Ticks = i32;

/// The wait states that GCN and CDNA want between a vector instruction and a reader of its mask, a
/// DPP instruction or an MFMA. Other instructions can fill them.
const WAIT_STATES: u16 = 2;
/// The SIMDs that queue for one path to memory.
const SHARING_SIMDS: u16 = 4;

/// What an operation occupies. Those that load come first, and index the queues of loads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd)]
pub enum Pipe {
    ScalarMemory,
    Lds,
    VectorMemory,
    #[default]
    Scalar,
    Vector,
    Transcendental,
    /// Only where the vector ALU goes on beside it.
    Matrix,
}

impl Pipe {
    pub const COUNT: usize = Pipe::Matrix as usize + 1;
    pub const MEMORIES: [Pipe; 3] = [Pipe::ScalarMemory, Pipe::Lds, Pipe::VectorMemory];

    #[inline]
    pub fn is_vector_alu(self) -> bool {
        self >= Pipe::Vector
    }
}

/// What one operation takes, in [`Ticks`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// Until its wave can go on.
    pub issue: u16,
    /// Until its pipe can take another.
    pub busy: u16,
    /// Until its results can be read.
    pub latency: u16,
    /// How much later it sees a result of the vector ALU than plain vector instructions do.
    pub read_delay: u8,
    pub pipe: Pipe,
    /// Whether it gets its results from a path to memory.
    pub is_load: bool,
    /// Whether it need not wait for a tied source or an accumulator that its own pipe makes.
    pub chains: bool,
    pub classes: Classes,
}

pub struct Model<'a> {
    processor: &'static Processor,
    wave: WaveSize,
    pub body: &'a Body,
    /// For each path to memory, how much earlier than its latency needs a load is issued where
    /// registers allow. The table's latencies are those of cache hits on idle paths.
    pub margins: [Ticks; 3],
}

/// The costs of the pseudos that have been met.
#[derive(Default)]
pub struct Costs {
    /// By pseudo, one more than the index of its cost, or zero.
    numbers: Vec<u16>,
    known: Vec<Cost>,
}

impl Costs {
    #[inline]
    pub fn of(&mut self, model: &Model, code: &Code, op: &Op) -> Cost {
        let pseudo = match op.kind {
            _ if op.has(Effects::DEAD) => None,
            Kind::Machine if op.has(Effects::ASSEMBLY) => Some(Pseudo::V_MOV_B32_e32),
            Kind::Machine => pseudo_of(model.body, op.inst),
            Kind::Copy | Kind::Remat if code.result(op).file.is_per_lane() => {
                Some(Pseudo::V_MOV_B32_e32)
            }
            Kind::Copy | Kind::Remat => Some(Pseudo::S_MOV_B32),
            _ => None,
        };
        let Some(pseudo) = pseudo else { return Cost::default() };
        let number = self.numbers.get(usize::from(pseudo.index())).copied().unwrap_or(0);
        let mut cost = match self.known.get(usize::from(number.wrapping_sub(1))) {
            Some(&cost) => cost,
            None => self.add(model, pseudo),
        };
        if op.has(Effects::PAIRS) && model.processor.has_vopd(model.wave) {
            (cost.issue, cost.busy) = (1, 1);
        }
        cost
    }

    #[cold]
    fn add(&mut self, model: &Model, pseudo: Pseudo) -> Cost {
        let cost = model.cost(pseudo);
        self.known.push(cost);
        self.numbers.resize(Pseudo::COUNT, 0);
        self.numbers[usize::from(pseudo.index())] = self.known.len() as u16;
        cost
    }
}

impl<'a> Model<'a> {
    pub fn new(processor: &'static Processor, wave: WaveSize, body: &'a Body) -> Self {
        let latency = |opcode| 2 * Ticks::from(processor.cost(opcode, wave).latency);
        let (lds, global) = (latency(isa::Opcode::DsLoadB32), latency(isa::Opcode::BufferLoadB32));
        // A wait for one scalar load is a wait for all, so they do best in few, large batches.
        // LDS is fast, so the time in its queue counts for more.
        let margins = [2 * global, 3 * lds, global];
        Model { processor, wave, body, margins }
    }

    /// How many waves' accesses go through `pipe` for each wave of one SIMD.
    pub fn sharing(pipe: Pipe) -> u64 {
        if matches!(pipe, Pipe::Lds | Pipe::VectorMemory) { SHARING_SIMDS.into() } else { 1 }
    }

    /// Whether it is a packed operation, whose result the next instruction cannot read.
    fn forwards_late(&self, opcode: isa::Opcode) -> bool {
        let info = opcode.info();
        self.processor.has(Features::VALU_FORWARDING_HAZARDS)
            && info.traits.contains(Traits::OP_SEL)
            && info.edition(self.processor).is_some_and(|it| it.encoding == Encoding::Vop3p)
    }

    fn cost(&self, pseudo: Pseudo) -> Cost {
        let (info, timing) = (pseudo.info(), self.processor.timing());
        let Some(opcode) = info.opcode else { return Cost::default() };
        let cost = match opcode.info().class {
            isa::Class::Matrix if let Some(product) = isa::Product::of_pseudo(pseudo) => {
                self.processor.product_cost(&product)
            }
            _ => self.processor.cost(opcode, self.wave),
        };
        let pipe = match cost.unit {
            _ if SchedClass::of(opcode) == SchedClass::Smem => Pipe::ScalarMemory,
            Some(isa::Unit::Lds) => Pipe::Lds,
            Some(isa::Unit::VectorMemory) => Pipe::VectorMemory,
            Some(isa::Unit::Scalar) | None => Pipe::Scalar,
            Some(isa::Unit::Transcendental) => Pipe::Transcendental,
            Some(isa::Unit::Matrix) if cost.vector_busy < cost.busy => Pipe::Matrix,
            Some(isa::Unit::Vector | isa::Unit::Matrix) => Pipe::Vector,
        };
        let results = &info.operands[..info.defs.into()];
        let wait_state = if timing.issue > 1 { timing.issue } else { 0 };
        let wait_states = match pipe {
            Pipe::Transcendental => 1,
            Pipe::Vector if results.iter().any(|it| it.kind == OperandKind::LaneMask) => {
                WAIT_STATES
            }
            Pipe::Vector if self.forwards_late(opcode) => 1,
            _ => 0,
        };
        let read_delay = match pipe {
            _ if !pipe.is_vector_alu() => timing.vector_writeback,
            Pipe::Matrix => WAIT_STATES * wait_state,
            _ if info.form == Form::Dpp => WAIT_STATES * wait_state,
            _ => 0,
        };
        let latency = if results.is_empty() { 0 } else { cost.latency + wait_states * wait_state };
        let classes = match (pipe, results.is_empty()) {
            _ if cost.unit == Some(isa::Unit::Matrix) => Classes::ALU | Classes::MATRIX,
            (Pipe::Transcendental, _) => Classes::ALU | Classes::TRANS,
            (Pipe::Vector | Pipe::Matrix, _) => Classes::ALU | Classes::VALU,
            (Pipe::Scalar, _) if cost.unit.is_some() => Classes::ALU | Classes::SALU,
            (Pipe::Scalar | Pipe::ScalarMemory, _) => Classes::empty(),
            (Pipe::Lds, false) => Classes::DS | Classes::DS_READ,
            (Pipe::Lds, true) => Classes::DS | Classes::DS_WRITE,
            (Pipe::VectorMemory, false) => Classes::VMEM | Classes::VMEM_READ,
            (Pipe::VectorMemory, true) => Classes::VMEM | Classes::VMEM_WRITE,
        };
        Cost {
            classes,
            issue: 2 * cost.issue.max(cost.vector_busy),
            busy: 2 * cost.busy,
            latency: 2 * latency,
            read_delay: 2 * read_delay as u8,
            pipe,
            is_load: pipe < Pipe::Scalar && !results.is_empty(),
            chains: match pipe {
                Pipe::Matrix => true,
                Pipe::VectorMemory => !self.processor.has(Features::UNORDERED_LOAD_WRITES),
                _ => false,
            },
        }
    }
}
