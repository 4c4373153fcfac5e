//! The hazard recognizer: wait states and ALU waits between instructions that have no interlock.
//!
//! This file applies the rows of `table`, across branches too. An instruction that can be the first
//! of a row is a producer, and is tracked until a mitigation or enough instructions have passed.

mod mfma;
mod sgpr_reads;
mod soft_clauses;
mod table;

use super::code::{Code, Link, Op, Span, instruction, program, sgprs, wait_or_hint};
use super::dataflow::{self, Analysis};
use super::waits::Wait;
use crate::Target;
use gisel_amdgpu_isa::{
    Class, Encoding, Features, ImplicitReg, Instruction, Opcode, Operand, ValueType, sgpr,
};
pub use table::SA_SDST;
use table::{HAZARDS, Mitigation, Part, Roles, VA_VDST, VM_VSRC};

const EVERYTHING: Span = Span::new(0, Span::LIMIT as u16);
/// The operand of `s_waitcnt_depctr` that waits for nothing.
const NO_DEPENDENCY: u16 = 0xff9f;
/// The count of a [`Mitigation::StoresAfterBranch`] once a branch has passed. It is 1 before that.
const PAST_BRANCH: u8 = 2;

bitflags::bitflags! {
    /// The instructions that a mitigation can be, other than `s_nop` and `s_waitcnt_depctr`.
    #[derive(Clone, Copy, Debug)]
    struct Fillers: u8 {
        const VECTOR_NOP = 1 << 0;
        /// The next instruction's first source is moved onto itself.
        const VECTOR_MOVE = 1 << 1;
        const SCALAR_MOVE = 1 << 2;
        const WAIT_FOR_STORES = 1 << 3;
    }
}

/// What stands before an instruction, after its wait.
#[derive(Clone, Copy, Debug)]
pub struct Mitigations {
    /// The wait states of its `s_nop`s.
    pub nops: u8,
    fillers: Fillers,
    /// The fields of `s_waitcnt_depctr` that must be zero.
    counters: u16,
}

pub fn wait_for(counters: u16) -> Instruction {
    program(Opcode::SWaitcntDepctr, (NO_DEPENDENCY & !counters).into())
}

impl Mitigations {
    pub const NONE: Mitigations = Mitigations { nops: 0, fillers: Fillers::empty(), counters: 0 };

    #[inline]
    pub fn is_empty(self) -> bool {
        u16::from(self.nops | self.fillers.bits()) | self.counters == 0
    }

    pub fn drains_vector_alu(self) -> bool {
        self.counters & VA_VDST != 0
    }

    /// Gives `put` the instructions that stand before `next`.
    pub fn write<E>(
        self,
        next: &Instruction,
        mut put: impl FnMut(Instruction) -> Result<(), E>,
    ) -> Result<(), E> {
        const LONGEST_NOP: u8 = 8;
        for done in (0..self.nops).step_by(LONGEST_NOP.into()) {
            put(program(Opcode::SNop, i32::from((self.nops - done).min(LONGEST_NOP)) - 1))?;
        }
        if self.fillers.contains(Fillers::WAIT_FOR_STORES) {
            put(wait_or_hint(Opcode::SWaitcntVscnt, 0))?;
        }
        if self.fillers.contains(Fillers::SCALAR_MOVE) {
            let null = sgprs(sgpr::NULL, 1);
            put(instruction(Opcode::SMovB32, Encoding::Sop1, &[null], &[Operand::Int(0)]))?;
        }
        if self.fillers.contains(Fillers::VECTOR_NOP) {
            put(Instruction::new(Opcode::VNop, Encoding::Vop1))?;
        }
        if self.counters != 0 {
            put(wait_for(self.counters))?;
        }
        if self.fillers.contains(Fillers::VECTOR_MOVE) {
            put(instruction(Opcode::VMovB32, Encoding::Vop1, &next.srcs[..1], &next.srcs[..1]))?;
        }
        Ok(())
    }
}

/// The first instruction of a hazard.
#[derive(Clone, Copy)]
struct Producer {
    row: u8,
    /// How many more instructions must pass, of those that its mitigation counts.
    left: u8,
    registers: Span,
    opcode: Opcode,
}

impl Producer {
    /// One that another function may have executed.
    fn unknown(row: u8) -> Producer {
        Producer { row, left: 1, registers: EVERYTHING, opcode: Opcode::SSwappcB64 }
    }
}

#[derive(Clone, Default)]
pub struct Entry {
    producers: Vec<Producer>,
    /// A bit for each pair of SGPRs that the vector ALU may have read as a lane mask.
    read_as_mask: u64,
}

impl Entry {
    /// Tells whether the producer is new.
    fn add(&mut self, producer: Producer) -> bool {
        let mut known = self.producers.iter_mut();
        let key = |it: &Producer| (it.row, it.registers, it.opcode);
        match known.find(|it| key(it) == key(&producer)) {
            Some(known) if known.left >= producer.left => return false,
            Some(known) => known.left = producer.left,
            None => self.producers.push(producer),
        }
        true
    }
}

#[derive(Default)]
pub struct Hazards {
    /// The rows for the context's processor and wave size, which never change.
    target_rows: Option<Vec<u8>>,
    /// The rows that the function can meet.
    rows: Vec<u8>,
    /// The roles that can start one of them.
    firsts: Roles,
    now: Entry,
}

/// Whether `visit` accepts any of the registers that take part.
fn any(part: Part, op: &Op, mut visit: impl FnMut(Span) -> bool) -> bool {
    let instruction = &op.instruction;
    match part {
        Part::Writes(among) => op.writes().iter().any(|&span| span.overlaps(among) && visit(span)),
        Part::Reads => op.reads().iter().copied().any(visit),
        Part::ReadsOf(among) => op.reads().iter().any(|&span| span.overlaps(among) && visit(span)),
        Part::Touches | Part::TouchesUnlessAlike => op.touches().iter().copied().any(visit),
        Part::Sources(bits) => {
            let sources = (0..).zip(instruction.srcs).filter(|(index, _)| bits >> index & 1 != 0);
            sources.filter_map(|(_, operand)| Span::of(operand)).any(visit)
        }
        Part::Always => visit(EVERYTHING),
    }
}

fn sgpr_pairs(span: Span) -> u64 {
    let numbers = span.start..span.end.min(Span::SGPRS.end);
    numbers.fold(0, |pairs, number| pairs | 1 << (number / 2))
}

/// The pairs of SGPRs that an instruction of the vector ALU reads as lane masks.
fn masks_read(instruction: &Instruction) -> u64 {
    let info = instruction.opcode.info();
    let named =
        info.srcs.iter().zip(instruction.srcs).filter(|(slot, _)| slot.ty == ValueType::Mask);
    let vcc = info.implicit_uses.contains(&ImplicitReg::Vcc).then_some(Span::VCC);
    let masks = named.filter_map(|(_, operand)| Span::of(operand)).chain(vcc);
    masks.fold(0, |pairs, mask| pairs | sgpr_pairs(mask))
}

/// The wait states that are sure to pass from a call or a return on, before `producer` can do harm.
fn after_jump(jump: &Op, producer: &Producer) -> u8 {
    let Producer { row, registers, .. } = *producer;
    // Nothing is passed in VCC.
    if Span::VCC.start <= registers.start && registers.end <= Span::VCC.end {
        return u8::MAX;
    }
    // A callee starts with a wait.
    if !jump.is_return() || HAZARDS[usize::from(row)].is_left_to_caller() { 2 } else { 1 }
}

impl Hazards {
    pub fn run(&mut self, target: &Target, code: &mut Code) {
        self.rows.clone_from(self.target_rows.get_or_insert_with(|| {
            (0..).zip(HAZARDS).filter(|row| row.1.applies_to(target)).map(|row| row.0).collect()
        }));
        if !self.rows.is_empty() {
            let add = |roles, op: &Op| roles | Roles::of_operation(op.instruction.opcode);
            let present = code.ops.iter().fold(Roles::OF_OPERANDS, add);
            self.rows.retain(|&row| {
                let hazard = &HAZARDS[usize::from(row)];
                // A callee may have either half.
                let halves = [hazard.first.0, hazard.second.0].map(|it| present.intersects(it));
                halves == [true; 2]
                    || !code.callees.is_empty() && halves != [false; 2]
                    || !code.is_kernel && halves[0] && hazard.outlasts_return()
            });
        }
        if !self.rows.is_empty() {
            self.firsts = self.rows.iter().map(|&row| HAZARDS[usize::from(row)].first.0).collect();
            // Any vector instruction may read a mask.
            let is_on_masks =
                |&row: &u8| matches!(HAZARDS[usize::from(row)].mitigation, Mitigation::Counter(_));
            self.firsts |=
                if self.rows.iter().any(is_on_masks) { Roles::VALU } else { Roles::empty() };
            let read_as_mask = if code.is_kernel && code.callees.is_empty() { 0 } else { u64::MAX };
            let is_open =
                |&row: &u8| !code.is_kernel && HAZARDS[usize::from(row)].is_assumed_open();
            let producers = self.rows.iter().copied().filter(is_open).map(Producer::unknown);
            dataflow::solve(self, code, Entry { producers: producers.collect(), read_as_mask });
        }
        if target.processor.has(Features::SGPR_READ_HAZARD) {
            sgpr_reads::fix(code);
        }
        mfma::fix(target.processor, code);
        if target.replays() {
            soft_clauses::fix(code);
        }
    }

    /// Mitigates `op`, and notes the hazards that it can produce.
    #[inline(never)]
    fn step_at_risk(&mut self, op: &mut Op, flushes: bool) {
        let roles = Roles::of(&op.instruction);
        op.mitigations = self.mitigate(op, roles, flushes);
        let now = &mut self.now;
        if flushes {
            now.read_as_mask = u64::MAX;
        }
        let opcode = op.instruction.opcode;
        for &row in &self.rows {
            let hazard = &HAZARDS[usize::from(row)];
            let (left, is_on_masks) = match hazard.mitigation {
                Mitigation::WaitStates(count) | Mitigation::VectorResults(count) => (count, false),
                Mitigation::Counter(_) => (1, true),
                _ => (1, false),
            };
            if is_on_masks && roles.contains(Roles::VALU) {
                now.read_as_mask |= masks_read(&op.instruction);
            }
            if roles.intersects(hazard.first.0) {
                any(hazard.first.1, op, |registers| {
                    if !is_on_masks || now.read_as_mask & sgpr_pairs(registers) != 0 {
                        now.add(Producer { row, left, registers, opcode });
                    }
                    false
                });
            }
            if opcode == Opcode::SSwappcB64 && hazard.is_left_to_caller() {
                now.add(Producer { row, left: left - 1, registers: Span::VGPRS, opcode });
            } else if opcode == Opcode::SSwappcB64 && hazard.is_assumed_open() {
                now.add(Producer::unknown(row));
            }
        }
    }

    /// Finds what `op` needs before it, and retires the producers that this and `op` itself end.
    fn mitigate(&mut self, op: &Op, roles: Roles, flushes: bool) -> Mitigations {
        let (mut mitigations, waited) = (Mitigations::NONE, u8::from(op.wait != Wait::NONE));
        let is_vector = roles.contains(Roles::VALU);
        let is_access = roles.intersects(Roles::VMEM | Roles::LDS);
        for producer in &self.now.producers {
            let hazard = &HAZARDS[usize::from(producer.row)];
            let (second, part) = hazard.second;
            let meets = |span: Span| span.overlaps(producer.registers);
            let is_alike = matches!(part, Part::TouchesUnlessAlike)
                && producer.opcode == op.instruction.opcode;
            // A caller and its callee do not know what the other did last.
            let escapes = op.leaves_function();
            let is_met = roles.intersects(second) && !is_alike && any(part, op, meets);
            if flushes || escapes || is_met {
                tracing::debug!(loc = ?op.loc, hazard = hazard.name, "mitigated");
                match hazard.mitigation {
                    Mitigation::WaitStates(_) => {
                        let later = if flushes || is_met { 0 } else { after_jump(op, producer) };
                        let needed = (producer.left - waited).saturating_sub(later);
                        mitigations.nops = mitigations.nops.max(needed)
                    }
                    Mitigation::VectorNop => mitigations.fillers |= Fillers::VECTOR_NOP,
                    Mitigation::VectorMove if !is_met => {}
                    Mitigation::VectorMove => mitigations.fillers |= Fillers::VECTOR_MOVE,
                    Mitigation::VectorResults(_) if is_access => {}
                    Mitigation::VectorResults(_) => mitigations.counters |= VA_VDST,
                    Mitigation::Counter(field) => mitigations.counters |= field,
                    Mitigation::MemorySources => mitigations.counters |= VM_VSRC,
                    Mitigation::ScalarMove if op.wait.drains_scalar_loads() => {}
                    Mitigation::ScalarMove => mitigations.fillers |= Fillers::SCALAR_MOVE,
                    Mitigation::ScalarResults if !is_met && !flushes => {}
                    Mitigation::ScalarResults => mitigations.counters |= SA_SDST,
                    Mitigation::StoresAfterBranch if op.wait.drains_stores() => {}
                    Mitigation::StoresAfterBranch if is_met && producer.left != PAST_BRANCH => {}
                    Mitigation::StoresAfterBranch => {
                        mitigations.fillers |= Fillers::WAIT_FOR_STORES
                    }
                }
            }
        }
        let has = |filler| mitigations.fillers.contains(filler);
        self.now.producers.retain_mut(|producer| {
            let passed = match HAZARDS[usize::from(producer.row)].mitigation {
                Mitigation::WaitStates(_) => waited + mitigations.nops + op.own_wait_states(),
                Mitigation::VectorNop => u8::from(is_vector || has(Fillers::VECTOR_NOP)),
                Mitigation::VectorMove => {
                    u8::from(is_vector && op.instruction.opcode != Opcode::VNop)
                }
                Mitigation::VectorResults(_)
                    if is_access || mitigations.counters & VA_VDST != 0 =>
                {
                    u8::MAX
                }
                Mitigation::VectorResults(_) => is_vector.into(),
                Mitigation::Counter(field) => u8::from(mitigations.counters & field != 0),
                Mitigation::MemorySources => {
                    u8::from(is_vector || mitigations.counters & VM_VSRC != 0)
                }
                Mitigation::ScalarMove => u8::from(
                    op.class() == Class::Salu
                        || op.wait.drains_scalar_loads()
                        || has(Fillers::SCALAR_MOVE),
                ),
                Mitigation::ScalarResults => {
                    let writes_mask = is_vector && op.instruction.opcode.info().masks[0].is_some();
                    u8::from(writes_mask || mitigations.counters & SA_SDST != 0)
                }
                Mitigation::StoresAfterBranch => {
                    if matches!(op.link, Link::Block(_)) {
                        producer.left = PAST_BRANCH;
                    }
                    // These two may reach either kind of memory, so they are not known to end it.
                    let is_mixed = op.class() == Class::Flat || roles.contains(Roles::TO_LDS);
                    let ends = is_access && !is_mixed
                        || op.wait.drains_stores()
                        || has(Fillers::WAIT_FOR_STORES);
                    if ends { u8::MAX } else { 0 }
                }
            };
            producer.left = producer.left.saturating_sub(passed);
            producer.left != 0
        });
        mitigations
    }
}

impl Analysis for Hazards {
    type Entry = Entry;

    fn enter(&mut self, entry: &Entry) {
        self.now.producers.clone_from(&entry.producers);
        self.now.read_as_mask = entry.read_as_mask;
    }

    #[inline]
    fn step(&mut self, op: &mut Op, flushes: bool) {
        let starts = Roles::of_operation(op.instruction.opcode) | Roles::OF_OPERANDS;
        if self.now.producers.is_empty() && !starts.intersects(self.firsts) && !flushes {
            return op.mitigations = Mitigations::NONE;
        }
        self.step_at_risk(op, flushes);
    }

    fn merge_into(&mut self, entry: &mut Entry) -> bool {
        let is_new = self.now.read_as_mask & !entry.read_as_mask != 0;
        entry.read_as_mask |= self.now.read_as_mask;
        self.now.producers.iter().fold(is_new, |is_new, &producer| entry.add(producer) | is_new)
    }
}
