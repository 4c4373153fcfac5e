//! What the timing model needs to know of an instruction.

use crate::registers::{FIRST_AGPR, registers};
use crate::step::{DEALLOCATE_VGPRS, Step};
use gisel_amdgpu_isa::{
    Class, Cost, Encoding, Features, ImplicitReg, Opcode, Operand, Processor, Product, Traits,
    WaitCounts, WaveSize, sgpr,
};

/// SCC's number, after those of the scoreboard.
pub const SCC: usize = FIRST_AGPR + 256;

/// A count of operations in flight, which a wait can name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Counter {
    Loads,
    Stores,
    Lds,
    Scalar,
}

/// Results that an ALU has yet to write back.
#[derive(Clone, Copy)]
pub enum Writeback {
    Vector,
    /// The SGPRs that the vector ALU writes.
    VectorToScalar,
    Scalar,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    None,
    NoOp,
    /// Arrives at the barrier, waits for it, or both.
    Barrier {
        signals: bool,
        waits: bool,
    },
    FreeVgprs,
}

pub struct Op {
    pub mnemonic: &'static str,
    pub class: Class,
    pub cost: Cost,
    pub effect: Effect,
    pub reads: Vec<usize>,
    /// The sum of a matrix instruction, which is not among `reads`.
    pub sum: std::ops::Range<usize>,
    pub writes: Vec<usize>,
    /// The counters that count it.
    pub counters: Vec<Counter>,
    /// How many operations may still be in flight when it issues.
    pub waits: Vec<(Counter, u8)>,
    pub drains: Vec<Writeback>,
}

impl Op {
    pub fn new(step: &Step, jumped: bool, processor: &Processor, wave: WaveSize) -> Self {
        use Opcode::*;
        let (opcode, timing) = (step.instruction.opcode, processor.timing());
        let field = immediate(step);
        let mut cost = match Product::of_instruction(&step.instruction) {
            Some(product) => processor.product_cost(&product),
            None => processor.cost(opcode, wave),
        };
        cost.issue = match opcode {
            SNop => cost.issue * ((field & 15) + 1),
            SSleep => cost.issue.max(64 * (field & 127)),
            // These only hold the next instruction back.
            SDelayAlu | SWaitcntDepctr | SBarrierWait => 0,
            _ if step.class == Class::Branch => timing.branch[usize::from(jumped)],
            _ => cost.issue,
        };
        let effect = match opcode {
            SNop | VNop | SSleep => Effect::NoOp,
            SBarrier => Effect::Barrier { signals: true, waits: true },
            SBarrierSignal | SBarrierSignalIsfirst => {
                Effect::Barrier { signals: true, waits: false }
            }
            SBarrierWait => Effect::Barrier { signals: false, waits: true },
            SSendmsg if field == DEALLOCATE_VGPRS && processor.has(Features::VOPD) => {
                Effect::FreeVgprs
            }
            _ => Effect::None,
        };

        let info = opcode.info();
        let implicit = |register: &ImplicitReg| match register {
            ImplicitReg::Exec => Some(sgpr::EXEC.into()),
            ImplicitReg::Vcc => Some(sgpr::VCC.into()),
            ImplicitReg::Scc => Some(SCC),
            _ => None,
        };
        let is_matrix = step.class == Class::Matrix;
        let sum = if is_matrix { registers(step.instruction.srcs[2]) } else { 0..0 };
        let reads = step.reads.iter().copied().filter(|register| !sum.contains(register));
        let reads = reads.chain(info.implicit_uses.iter().filter_map(implicit)).collect();
        let counters = counters(step, processor);
        // A wait, and no interlock, guards what memory returns.
        let results = step.writes.iter().copied().filter(|_| counters.is_empty());
        let writes = results.chain(info.implicit_defs.iter().filter_map(implicit)).collect();

        let mut waits = waits(step, field, processor);
        let most = WaitCounts::none(processor.generation);
        waits.extend(counters.iter().map(|&counter| match counter {
            Counter::Loads | Counter::Stores => (counter, most.vm - 1),
            Counter::Lds | Counter::Scalar => (counter, most.lgkm - 1),
        }));
        let drains = drains(step, field, processor);
        let mnemonic = info.edition(processor).map_or(info.name, |it| it.mnemonic).as_str();
        let mnemonic =
            if step.instruction.encoding == Encoding::Vopd { "v_dual" } else { mnemonic };
        Op {
            mnemonic,
            class: step.class,
            cost,
            effect,
            reads,
            sum,
            writes,
            counters,
            waits,
            drains,
        }
    }
}

fn immediate(step: &Step) -> u16 {
    let field = |source: &Operand| match *source {
        Operand::Immediate(value) => Some(value as u16),
        _ => None,
    };
    step.instruction.srcs.iter().find_map(field).unwrap_or(0)
}

fn counters(step: &Step, processor: &Processor) -> Vec<Counter> {
    let to_lds = step.instruction.opcode.info().traits.contains(Traits::TO_LDS);
    let is_store = step.writes.is_empty() && !to_lds && processor.has(Features::STORE_COUNTER);
    let vector = if is_store { Counter::Stores } else { Counter::Loads };
    match step.class {
        Class::Smem if processor.has(Features::SPLIT_WAITS) => vec![Counter::Scalar],
        Class::Smem | Class::Lds => vec![Counter::Lds],
        Class::Vmem => vec![vector],
        Class::Flat => vec![vector, Counter::Lds],
        _ => Vec::new(),
    }
}

fn waits(step: &Step, field: u16, processor: &Processor) -> Vec<(Counter, u8)> {
    use {Counter::*, Opcode::*};
    let [low, high] = field.to_le_bytes().map(|count| count & 63);
    match step.instruction.opcode {
        SWaitcnt if !processor.has(Features::SPLIT_WAITS) => {
            let WaitCounts { vm, lgkm, .. } = WaitCounts::decode(processor.generation, field);
            vec![(Loads, vm), (Lds, lgkm)]
        }
        SWaitcnt | SWaitIdle => vec![(Loads, 0), (Stores, 0), (Lds, 0), (Scalar, 0)],
        SWaitcntVmcnt | SWaitLoadcnt => vec![(Loads, low)],
        SWaitcntVscnt | SWaitStorecnt => vec![(Stores, low)],
        SWaitcntLgkmcnt | SWaitDscnt => vec![(Lds, low)],
        SWaitKmcnt => vec![(Scalar, low)],
        SWaitLoadcntDscnt => vec![(Loads, high), (Lds, low)],
        SWaitStorecntDscnt => vec![(Stores, high), (Lds, low)],
        _ => Vec::new(),
    }
}

fn drains(step: &Step, field: u16, processor: &Processor) -> Vec<Writeback> {
    /// `va_vdst`, `va_sdst`, `va_vcc` and `sa_sdst`.
    const FIELDS: [(u16, Writeback); 4] = [
        (0xf000, Writeback::Vector),
        (0x0e00, Writeback::VectorToScalar),
        (0x0002, Writeback::VectorToScalar),
        (0x0001, Writeback::Scalar),
    ];
    match step.class {
        _ if step.instruction.opcode == Opcode::SWaitcntDepctr => {
            FIELDS.into_iter().filter(|(mask, _)| field & mask == 0).map(|it| it.1).collect()
        }
        _ if !processor.timing().memory_drains_alu => Vec::new(),
        Class::Lds | Class::Vmem | Class::Flat => vec![Writeback::Vector],
        Class::Smem => vec![Writeback::Scalar],
        _ => Vec::new(),
    }
}
