//! Cures the hazards of the table, across branches too.

mod matrix;
mod scalars;
mod shifts;
mod table;

use super::code::{Code, Link, Op, Span, instruction, program};
use super::flow::{self, Analysis};
use super::waits::Wait;
use crate::Target;
use gisel_amdgpu_isa::{
    Class, Encoding, Family, ImplicitReg, Instruction, Opcode, Traits, ValueType,
};
pub use shifts::guard_shifts;
pub use table::SA_SDST;
use table::{Cure, HAZARDS, Part, Roles, VA_VDST};

const EVERYTHING: Span = Span::new(0, Span::LIMIT as u16);
/// The operand of `s_waitcnt_depctr` that waits for nothing.
const NO_DEPENDENCY: u16 = 0xff9f;

/// What stands before an instruction, after its wait.
#[derive(Clone, Copy, Debug)]
pub struct Cures {
    /// The wait states of its `s_nop`s.
    pub slots: u8,
    vector_nop: bool,
    /// Its first source is moved onto itself.
    vector_move: bool,
    /// The fields of `s_waitcnt_depctr` that must be zero.
    counters: u16,
}

pub fn wait_for(counters: u16) -> Instruction {
    program(Opcode::SWaitcntDepctr, (NO_DEPENDENCY & !counters).into())
}

impl Cures {
    pub const NONE: Cures = Cures { slots: 0, vector_nop: false, vector_move: false, counters: 0 };

    #[inline]
    pub fn is_empty(self) -> bool {
        u16::from(self.slots | u8::from(self.vector_nop | self.vector_move)) | self.counters == 0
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
        const MOST_SLOTS: u8 = 8;
        for done in (0..self.slots).step_by(MOST_SLOTS.into()) {
            put(program(Opcode::SNop, i32::from((self.slots - done).min(MOST_SLOTS)) - 1))?;
        }
        if self.vector_nop {
            put(Instruction::new(Opcode::VNop, Encoding::Vop1))?;
        }
        if self.counters != 0 {
            put(wait_for(self.counters))?;
        }
        if self.vector_move {
            put(instruction(Opcode::VMovB32, Encoding::Vop1, &next.srcs[..1], &next.srcs[..1]))?;
        }
        Ok(())
    }
}

/// The first half of a hazard.
#[derive(Clone, Copy)]
struct Threat {
    row: u8,
    /// How many more instructions must pass, of those that its cure counts.
    left: u8,
    registers: Span,
    opcode: Opcode,
}

#[derive(Clone, Default)]
pub struct Entry {
    threats: Vec<Threat>,
    /// A bit for each pair of SGPRs that the vector ALU may have read as a lane mask.
    exposed: u64,
}

impl Entry {
    /// Tells whether the threat is new.
    fn add(&mut self, threat: Threat) -> bool {
        let mut known = self.threats.iter_mut();
        let key = |it: &Threat| (it.row, it.registers, it.opcode);
        match known.find(|it| key(it) == key(&threat)) {
            Some(known) if known.left >= threat.left => return false,
            Some(known) => known.left = threat.left,
            None => self.threats.push(threat),
        }
        true
    }
}

#[derive(Default)]
pub struct Hazards {
    /// The rows for the context's target, which never changes.
    target_rows: Option<Vec<u8>>,
    /// The rows whose second half occurs in the function.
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

impl Hazards {
    pub fn run(&mut self, target: &Target, is_kernel: bool, code: &mut Code) {
        self.rows.clone_from(self.target_rows.get_or_insert_with(|| {
            (0..).zip(HAZARDS).filter(|row| (row.1.applies)(target)).map(|row| row.0).collect()
        }));
        if !self.rows.is_empty() {
            let add = |roles, op: &Op| roles | Roles::of_operation(op.instruction.opcode);
            let present = code.ops.iter().fold(Roles::OF_OPERANDS, add);
            self.rows.retain(|&row| {
                let hazard = &HAZARDS[usize::from(row)];
                present.intersects(hazard.first.0) && present.intersects(hazard.second.0)
            });
        }
        if !self.rows.is_empty() {
            self.firsts = self.rows.iter().map(|&row| HAZARDS[usize::from(row)].first.0).collect();
            // Any vector instruction may expose a mask.
            let is_on_masks =
                |&row: &u8| matches!(HAZARDS[usize::from(row)].cure, Cure::Counter(_));
            self.firsts |=
                if self.rows.iter().any(is_on_masks) { Roles::VALU } else { Roles::empty() };
            let exposed = if is_kernel { 0 } else { u64::MAX };
            flow::solve(self, code, Entry { threats: Vec::new(), exposed });
        }
        if target.processor.family == Family::Gfx12 {
            scalars::cure(code, is_kernel);
        }
        matrix::cure(target.processor, code);
        if target.replays() {
            break_clauses(code);
        }
    }

    /// Cures `op`, and notes the threats that it starts.
    #[inline(never)]
    fn step_at_risk(&mut self, op: &mut Op, settles: bool) {
        let roles = Roles::of(&op.instruction);
        op.cures = self.cure(op, roles, settles);
        let now = &mut self.now;
        if settles {
            now.exposed = u64::MAX;
        }
        for &row in &self.rows {
            let hazard = &HAZARDS[usize::from(row)];
            let (left, needs_exposure) = match hazard.cure {
                Cure::Slots(count) | Cure::VectorResults(count) => (count, false),
                Cure::VectorNop | Cure::VectorMove => (1, false),
                Cure::Counter(_) => (1, true),
            };
            if needs_exposure && roles.contains(Roles::VALU) {
                now.exposed |= masks_read(&op.instruction);
            }
            if roles.intersects(hazard.first.0) {
                any(hazard.first.1, op, |registers| {
                    if !needs_exposure || now.exposed & sgpr_pairs(registers) != 0 {
                        now.add(Threat { row, left, registers, opcode: op.instruction.opcode });
                    }
                    false
                });
            }
        }
    }

    /// Finds what `op` needs before it, and retires the threats that this and `op` itself end.
    fn cure(&mut self, op: &Op, roles: Roles, settles: bool) -> Cures {
        let (mut cures, waited) = (Cures::NONE, u8::from(op.wait != Wait::NONE));
        let is_vector = roles.contains(Roles::VALU);
        let is_access = roles.intersects(Roles::VMEM | Roles::LDS);
        for threat in &self.now.threats {
            let hazard = &HAZARDS[usize::from(threat.row)];
            let (second, part) = hazard.second;
            let meets = |span: Span| span.overlaps(threat.registers);
            let is_alike =
                matches!(part, Part::TouchesUnlessAlike) && threat.opcode == op.instruction.opcode;
            if settles || roles.intersects(second) && !is_alike && any(part, op, meets) {
                match hazard.cure {
                    Cure::Slots(_) => cures.slots = cures.slots.max(threat.left - waited),
                    Cure::VectorNop => cures.vector_nop = true,
                    Cure::VectorMove if settles => {}
                    Cure::VectorMove => cures.vector_move = true,
                    Cure::VectorResults(_) if is_access => {}
                    Cure::VectorResults(_) => cures.counters |= VA_VDST,
                    Cure::Counter(field) => cures.counters |= field,
                }
            }
        }
        self.now.threats.retain_mut(|threat| {
            let passed = match HAZARDS[usize::from(threat.row)].cure {
                Cure::Slots(_) => waited + cures.slots + u8::from(op.link != Link::Next),
                Cure::VectorNop => u8::from(is_vector || cures.vector_nop),
                Cure::VectorMove => u8::from(is_vector && op.instruction.opcode != Opcode::VNop),
                Cure::VectorResults(_) if is_access || cures.counters & VA_VDST != 0 => u8::MAX,
                Cure::VectorResults(_) => is_vector.into(),
                Cure::Counter(field) => u8::from(cures.counters & field != 0),
            };
            threat.left = threat.left.saturating_sub(passed);
            threat.left != 0
        });
        cures
    }
}

impl Analysis for Hazards {
    type Entry = Entry;

    fn enter(&mut self, entry: &Entry) {
        self.now.threats.clone_from(&entry.threats);
        self.now.exposed = entry.exposed;
    }

    #[inline]
    fn step(&mut self, op: &mut Op, settles: bool) {
        let starts = Roles::of_operation(op.instruction.opcode) | Roles::OF_OPERANDS;
        if self.now.threats.is_empty() && !starts.intersects(self.firsts) && !settles {
            return op.cures = Cures::NONE;
        }
        self.step_at_risk(op, settles);
    }

    fn merge_into(&mut self, entry: &mut Entry) -> bool {
        let is_new = self.now.exposed & !entry.exposed != 0;
        entry.exposed |= self.now.exposed;
        self.now.threats.iter().fold(is_new, |is_new, &threat| entry.add(threat) | is_new)
    }
}

/// After a page fault, a whole run of scalar or of vector memory instructions is replayed. So none of
/// a run may overwrite what another reads, and no store may follow a load.
fn break_clauses(code: &mut Code) {
    type Set = [u64; Span::LIMIT / 64];
    fn insert(set: &mut Set, spans: &[Span]) {
        spans
            .iter()
            .flat_map(|span| span.numbers())
            .for_each(|number| set[number / 64] |= 1 << (number % 64));
    }
    let (mut unit, mut read, mut written) = (None, Set::default(), Set::default());
    for op in &mut code.ops {
        let own = match op.class() {
            Class::Smem => Some(Class::Smem),
            Class::Vmem | Class::Flat => Some(Class::Vmem),
            _ if op.link == Link::Next => continue,
            _ => None,
        };
        let continues = std::mem::replace(&mut unit, own) == own;
        if own.is_none() {
            continue;
        }
        let mut add = |is_first: bool| {
            if is_first {
                (read, written) = Default::default();
            }
            let follows_a_load = written != Set::default();
            insert(&mut read, op.reads());
            insert(&mut written, op.writes());
            let stores = op.instruction.opcode.info().traits.contains(Traits::STORES);
            follows_a_load && (stores || read.iter().zip(&written).any(|(a, b)| a & b != 0))
        };
        if add(!continues || op.wait != Wait::NONE || !op.cures.is_empty()) {
            add(true);
            op.cures.slots = 1;
        }
    }
}
