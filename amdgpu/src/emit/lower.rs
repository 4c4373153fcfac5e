//! From allocated pseudos to machine instructions, with what the memory model adds.

use super::assembly::{self, Written};
use super::code::{Code, Link, Op, RETURN_ADDRESS, Span, Symbol, instruction, program, sgprs, vcc};
use super::memory_model::{CacheOp, MemoryModel, Sequence};
use super::shrink::shrink;
use super::waits::{Counters, LdsOrder};
use super::{errata, indexing};
use crate::Target;
use crate::machine::free_vgprs::DEALLOC_VGPRS;
use crate::target::dialect::space;
use crate::target::registers::{self, relocation};
use gisel::ir::{self, Bank, Body, Entity, FenceScope, Function, Inst, MemFlags, PhysReg};
use gisel::limits::MAX_SELECTED;
use gisel::{Error, Loc, Ordering, Result};
use gisel_amdgpu_isa::{
    Class, Encoding, Features, Instruction, LowerError, MirOperand, Opcode, Operand, OperandKind,
    OperandName, Pseudo, Special, Traits, cache_policy, sgpr,
};
use std::ops::Range;

/// The number that tells HSA's trap handler of `llvm.trap`.
const ABORT_TRAP: i32 = 2;
/// More machine instructions than any one pseudo becomes.
const LONGEST_EXPANSION: usize = 64;

pub fn lower(
    target: &Target,
    model: MemoryModel,
    function: &Function,
    code: &mut Code,
) -> Result<()> {
    code.ops.clear();
    code.blocks.clear();
    code.has_assembly = false;
    code.has_lds_loads = false;
    code.callees.clear();
    code.is_kernel = function.convention.is_entry;
    let (body, loc) = (&function.body, function.loc);
    let mut this = Lowering {
        target,
        model,
        body,
        code,
        loc,
        drains: Counters::empty(),
        trap: None,
        labels: Vec::new(),
    };
    if !function.convention.is_entry {
        this.wait_for_caller();
    }
    let mut room = 0;
    for block in body.blocks() {
        for &inst in body.insts(block) {
            this.loc = body.loc(inst);
            if this.code.ops.len() >= room {
                room = make_room(&mut this.code.ops, loc)?;
            }
            this.inst(inst)?;
        }
        this.end_block();
    }
    this.renumber_blocks();
    match this.trap {
        Some(Trap::AbortQueue) => this.abort_queue(),
        Some(Trap::EndWave) => {
            this.push(program(Opcode::SEndpgm, 0));
            this.end_block();
        }
        None => {}
    }
    for (next, block) in (1..).zip(&code.blocks) {
        let last = &mut code.ops[block.end - 1];
        if last.instruction.opcode == Opcode::SBranch && last.link == Link::Block(next) {
            last.link = Link::Next;
        }
    }
    Ok(())
}

/// Grows the list in bounded steps, since an `Op` is large and doubling would waste much memory.
/// Returns the length at which to call this again.
fn make_room(ops: &mut Vec<Op>, loc: Loc) -> Result<usize> {
    if ops.len() >= MAX_SELECTED {
        let limit = format!("the limit of {MAX_SELECTED} machine instructions");
        return Err(Error::limit(loc, format!("the function grows past {limit}")));
    }
    let step = ops.len().clamp(256, MAX_SELECTED / 16);
    ops.reserve_exact(step + LONGEST_EXPANSION);
    Ok(MAX_SELECTED.min(ops.len() + step))
}

/// What the block that traps branch to does. The later one stands in for both.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trap {
    EndWave,
    AbortQueue,
}

struct Lowering<'a> {
    target: &'a Target,
    model: MemoryModel,
    body: &'a Body,
    code: &'a mut Code,
    loc: Loc,
    /// What the next instruction must wait for.
    drains: Counters,
    trap: Option<Trap>,
    /// For each label of inline assembly, the number in the IR of the block that it splits.
    labels: Vec<u32>,
}

fn register(reg: PhysReg) -> Option<MirOperand> {
    Some(match (registers::numbers(reg), reg) {
        (Some((Bank::Vector, numbers)), _) => MirOperand::Vgpr(numbers.start.try_into().ok()?),
        (Some((_, numbers)), _) => MirOperand::Sgpr(numbers.start.try_into().ok()?),
        _ if let Some(numbers) = registers::agpr_numbers(reg) => {
            MirOperand::Agpr(numbers.start.try_into().ok()?)
        }
        (_, registers::EXEC | registers::EXEC_LO) => MirOperand::Sgpr(sgpr::EXEC),
        (_, registers::VCC | registers::VCC_LO) => MirOperand::Sgpr(sgpr::VCC),
        (_, registers::M0) => MirOperand::Sgpr(sgpr::M0),
        (_, registers::SCC) => MirOperand::Special(Special::Scc),
        (_, registers::SHARED_BASE) => MirOperand::Special(Special::SharedBase),
        (_, registers::PRIVATE_BASE) => MirOperand::Special(Special::PrivateBase),
        _ => return None,
    })
}

#[cold]
fn refusal(target: &Target, loc: Loc, what: &dyn std::fmt::Display) -> Error {
    let processor = target.processor.name;
    Error::unsupported(
        loc,
        format!("no code objects for {processor} with {what} yet; use --emit mir"),
    )
}

#[cold]
fn miscomputed(target: &Target, loc: Loc, pseudo: Pseudo, what: &str) -> Error {
    Error::invalid(loc, format!("{} executes {pseudo:?} wrongly {what}", target.processor.name))
}

#[cold]
fn invalid(loc: Loc, error: LowerError) -> Error {
    Error::invalid(loc, error.to_string())
}

#[cold]
fn wrong_operand(
    target: &Target,
    loc: Loc,
    pseudo: Pseudo,
    name: OperandName,
    operand: &ir::Operand,
) -> Error {
    let given = match *operand {
        ir::Operand::Imm(value) => MirOperand::Imm(value),
        ir::Operand::Phys(reg) if let Some(reg) = register(reg) => reg,
        _ => return refusal(target, loc, &format_args!("the operand {operand:?} of {pseudo:?}")),
    };
    invalid(loc, LowerError::Operand { pseudo, name, given })
}

impl Lowering<'_> {
    fn push(&mut self, instruction: Instruction) -> &mut Op {
        let op = self.code.ops.push_mut(Op::new(instruction, self.loc));
        op.drains = std::mem::take(&mut self.drains);
        op
    }

    fn push_marker(&mut self, order: LdsOrder) {
        self.code.has_lds_loads = true;
        self.push(program(Opcode::SNop, 0)).lds_order = order;
    }

    /// A caller may leave loads outstanding.
    fn wait_for_caller(&mut self) {
        use Opcode::*;
        let waits: &[_] = match self.target.processor.has(Features::SPLIT_WAITS) {
            true => &[SWaitLoadcntDscnt, SWaitExpcnt, SWaitSamplecnt, SWaitBvhcnt, SWaitKmcnt],
            false => &[SWaitcnt],
        };
        for &opcode in waits {
            self.push(program(opcode, 0));
        }
    }

    fn block_start(&self) -> usize {
        self.code.blocks.last().map_or(0, |block| block.end)
    }

    fn end_block(&mut self) {
        let start = self.block_start();
        let is_final = |op: &Op| op.instruction.opcode.info().traits.contains(Traits::BARRIER);
        // A block that ends in `unreachable` has no terminator.
        if !self.code.ops[start..].last().is_some_and(is_final) {
            self.push(program(Opcode::SEndpgm, 0));
        }
        self.code.blocks.push(start..self.code.ops.len());
    }

    fn refuse<T>(&self, what: impl std::fmt::Display) -> Result<T> {
        Err(refusal(self.target, self.loc, &what))
    }

    fn inst(&mut self, inst: Inst) -> Result<()> {
        let body = self.body;
        let Some(pseudo) = body.opcode(inst).machine_index().and_then(Pseudo::from_index) else {
            if body.opcode(inst).is_inline_asm() {
                return self.assembly(inst);
            }
            let name = body.info(inst).name;
            return Err(Error::internal(self.loc, format!("{name} is left after allocation")));
        };
        match pseudo.info().opcode {
            Some(opcode) => self.machine(inst, pseudo, opcode),
            None => self.expand(inst, pseudo),
        }
    }

    /// Adds a statement's instructions. Each that a branch leads to starts a block.
    #[cold]
    fn assembly(&mut self, inst: Inst) -> Result<()> {
        let written = assembly::instructions(self.target, self.body, inst)?;
        let mut targets: Vec<usize> = written.iter().filter_map(|it| it.target).collect();
        targets.sort_unstable();
        targets.dedup();
        self.code.has_assembly = true;
        let (first, end) = (self.code.blocks.len() + 1, Written { op: None, target: None });
        for (index, Written { op, target }) in written.into_iter().chain([end]).enumerate() {
            if targets.binary_search(&index).is_ok() {
                self.labels.push((self.code.blocks.len() - self.labels.len()) as u32);
                self.push(program(Opcode::SBranch, 0)).link = Link::Next;
                self.end_block();
            }
            let Some(mut op) = op else { continue };
            self.refresh_vccz(op.instruction.opcode);
            if let Some(target) = target {
                op.link = Link::Block((first + targets.partition_point(|&it| it < target)) as u32);
            }
            op.drains = std::mem::take(&mut self.drains);
            self.code.has_lds_loads |= op.lds_order != LdsOrder::None;
            self.code.ops.push(op);
        }
        Ok(())
    }

    /// Makes up for the blocks that labels have added.
    fn renumber_blocks(&mut self) {
        let count = if self.labels.is_empty() { 0 } else { self.code.ops.len() };
        for op in self.code.ops[..count].iter_mut().filter(|op| !op.is_verbatim) {
            if let Link::Block(target) = &mut op.link {
                *target += self.labels.partition_point(|split| split < target) as u32;
            }
        }
    }

    /// For a pseudo with no encoding.
    #[inline(never)]
    fn expand(&mut self, inst: Inst, pseudo: Pseudo) -> Result<()> {
        let body = self.body;
        match (pseudo, body.defs(inst), body.uses(inst)) {
            (Pseudo::ATOMIC_FENCE, _, &[ir::Operand::Imm(ordering), ir::Operand::Imm(scope)]) => {
                let ordering = Ordering::ATOMIC.into_iter().find(|&it| it as i64 == ordering);
                let unknown = || Error::invalid(self.loc, "the fence has no known ordering");
                let fence = self.model.fence(ordering.ok_or_else(unknown)?, FenceScope::of(scope));
                self.before(&fence)?;
                if fence.waits_for_lds_loads {
                    self.push_marker(LdsOrder::WaitForPlain);
                }
                self.after(&fence)?;
            }
            (Pseudo::SI_PC_ADD_REL_OFFSET, &[ir::Operand::Phys(result)], &[low, high]) => {
                self.address(result, [low, high])?;
            }
            (Pseudo::SI_INIT_M0, _, &[source, ..]) => {
                let source = match source {
                    ir::Operand::Imm(value) => Some(MirOperand::Imm(value)),
                    ir::Operand::Phys(reg) => register(reg),
                    _ => None,
                };
                let Some(source) = source else { return self.refuse("an address in M0") };
                let Target { processor, wave, .. } = *self.target;
                let operands = [MirOperand::Sgpr(sgpr::M0), source];
                let lowered = Pseudo::S_MOV_B32.instruction(processor, wave, &operands);
                self.push(lowered.map_err(|error| invalid(self.loc, error))?);
            }
            (Pseudo::ASYNCMARK, ..) => self.push_marker(LdsOrder::Mark),
            (Pseudo::WAIT_ASYNCMARK, _, &[ir::Operand::Imm(marks)]) => {
                self.push_marker(LdsOrder::WaitForMarks(marks.clamp(0, u8::MAX.into()) as u8));
            }
            (Pseudo::SI_INDIRECT_SRC_V16 | Pseudo::SI_INDIRECT_SRC_V32, ..)
            | (Pseudo::SI_INDIRECT_DST_V16 | Pseudo::SI_INDIRECT_DST_V32, ..) => {
                let Some(ops) =
                    indexing::expand(self.target.processor, body.operands(inst), self.loc)
                else {
                    return self.refuse("an index outside the SGPRs, or with a constant added");
                };
                let first = self.code.ops.len();
                self.code.ops.extend(ops);
                self.code.ops[first].drains = std::mem::take(&mut self.drains);
            }
            (
                Pseudo::SI_CALL | Pseudo::SI_TCRETURN,
                _,
                &[ir::Operand::Phys(address), callee, ..],
            ) if let Some(MirOperand::Sgpr(first)) = register(address) => {
                // The callee waits for all that is outstanding.
                let (opcode, defs) = match pseudo {
                    Pseudo::SI_CALL => (Opcode::SSwappcB64, &[RETURN_ADDRESS][..]),
                    _ => (Opcode::SSetpcB64, &[][..]),
                };
                self.push(instruction(opcode, Encoding::Sop1, defs, &[sgprs(first, 2)]));
                self.code.callees.push(if let ir::Operand::Function(id) = callee {
                    Some(id)
                } else {
                    None
                });
            }
            (Pseudo::SI_RETURN, ..) => {
                self.drains |= Counters::all() - Counters::STORE;
                self.push(instruction(Opcode::SSetpcB64, Encoding::Sop1, &[], &[RETURN_ADDRESS]));
            }
            (Pseudo::SIMULATED_TRAP | Pseudo::ENDPGM_TRAP, ..) => {
                let kind =
                    if pseudo == Pseudo::ENDPGM_TRAP { Trap::EndWave } else { Trap::AbortQueue };
                self.trap = self.trap.max(Some(kind));
                let trap = Link::Block(body.block_count() as u32);
                self.push(program(Opcode::SCbranchExecnz, 0)).link = trap;
            }
            (
                Pseudo::WAVE_BARRIER
                | Pseudo::SCHED_BARRIER
                | Pseudo::SCHED_GROUP_BARRIER
                | Pseudo::IGLP_OPT
                | Pseudo::SI_MASKED_UNREACHABLE,
                ..,
            ) => {}
            _ => return self.refuse(format_args!("{pseudo:?}")),
        }
        Ok(())
    }

    /// Adds the instruction that `inst` is.
    fn push_pseudo(&mut self, inst: Inst, pseudo: Pseudo) -> Result<&mut Op> {
        let (body, target, loc) = (self.body, self.target, self.loc);
        let Target { processor, wave, .. } = *target;
        let op = self.code.ops.push_mut(Op::BLANK);
        (op.loc, op.drains) = (loc, std::mem::take(&mut self.drains));
        let Some(mut filler) = pseudo.start(&mut op.instruction, processor, wave) else {
            return Err(invalid(loc, LowerError::NoEncoding(pseudo)));
        };
        let (slots, operands) = (pseudo.info().operands.as_slice(), body.operands(inst));
        if operands.len() < slots.len() {
            return Err(invalid(loc, LowerError::OperandCount { pseudo, given: operands.len() }));
        }
        for (slot, operand) in slots.iter().zip(operands) {
            let is_set = match *operand {
                ir::Operand::Imm(value) => filler.set_immediate(slot, value),
                ir::Operand::Phys(reg)
                    if let Some((bank, Range { start: first @ ..256, .. })) =
                        registers::numbers(reg) =>
                {
                    filler.set_register(slot, |dwords| match bank {
                        Bank::Vector => Operand::Vgpr { index: first as u8, dwords },
                        _ => sgprs(first as u8, dwords),
                    })
                }
                ir::Operand::Phys(reg) => register(reg).and_then(|reg| filler.set(slot, reg)),
                ir::Operand::Block(block) if slot.kind == OperandKind::Block => {
                    op.link = Link::Block(block.index() as u32);
                    filler.set_immediate(slot, 0)
                }
                _ => None,
            };
            if is_set.is_none() {
                return Err(wrong_operand(target, loc, pseudo, slot.name, operand));
            }
        }
        if let Err(what) = errata::check_operands(&mut op.instruction, processor) {
            return Err(miscomputed(target, loc, pseudo, what));
        }
        shrink(&mut op.instruction, processor, wave);
        op.update();
        Ok(op)
    }

    fn access(&mut self, inst: Inst, pseudo: Pseudo, class: Class) -> Result<()> {
        let (mut mem, info) = (self.body.mem(inst), pseudo.info());
        let to_lds = class == Class::Vmem
            && info.opcode.is_some_and(|it| it.info().traits.contains(Traits::TO_LDS));
        if to_lds {
            self.code.has_lds_loads = true;
            // To the caches it is a load, which is the first of its accesses.
            mem = self.body.uses(inst).iter().find_map(|operand| operand.as_mem());
        }
        let ordered = mem.filter(|_| class != Class::Smem);
        let sequence = ordered.and_then(|mem| self.model.access(&mem, info.defs != 0 || to_lds));
        if let Some(sequence) = &sequence {
            self.before(sequence)?;
        }
        let (processor, body) = (self.target.processor, self.body);
        let op = self.push_pseudo(inst, pseudo)?;
        if to_lds && let Some(policy) = info.position(OperandName::Cpol) {
            let is_async = body.uses(inst)[policy].imm() & cache_policy::ASYNC != 0;
            op.lds_order = if is_async { LdsOrder::Async } else { LdsOrder::Plain };
        }
        if let Some(sequence) = &sequence
            && info.position(OperandName::Cpol).is_some()
        {
            let refused = || Error::internal(op.loc, "the memory model's cache policy is refused");
            op.instruction.add_cache_policy(processor, sequence.policy).ok_or_else(refused)?;
        }
        if !mem.is_some_and(|mem| mem.is_atomic()) {
            op.drains |= errata::waits_before_store(&op.instruction, processor);
        }
        if let Some(mem) = mem {
            op.avoids_lds =
                class == Class::Flat && matches!(mem.space, space::GLOBAL | space::CONSTANT);
            op.may_alias_smem = match class {
                Class::Smem => {
                    mem.space == space::GLOBAL && !mem.flags.contains(MemFlags::INVARIANT)
                }
                Class::Lds => false,
                _ => mem.space != space::PRIVATE && mem.flags.contains(MemFlags::STORE),
            };
        }
        // The global data share reads its operands late, and answers out of order.
        if class == Class::Lds && op.instruction.memory().gds {
            let opcode = op.instruction.opcode;
            self.push(program(Opcode::SWaitcnt, 0));
            // After a wave sync or an ordered count, that wait must not be the wave's last act.
            if opcode.info().traits.contains(Traits::GDS_ONLY) {
                self.push(program(Opcode::SNop, 0));
            }
        }
        sequence.map_or(Ok(()), |sequence| self.after(&sequence))
    }

    /// Adds an instruction with what it needs before it, or refuses one with unknown hazards.
    fn machine(&mut self, inst: Inst, pseudo: Pseudo, opcode: Opcode) -> Result<()> {
        let (processor, info) = (self.target.processor, opcode.info());
        match (info.class, opcode) {
            (Class::Valu | Class::Salu, _) => {}
            (Class::Smem, _) if info.traits.contains(Traits::STORES) => {
                return self.refuse(info.name);
            }
            (Class::Smem | Class::Lds | Class::Vmem | Class::Flat, _) => {
                return self.access(inst, pseudo, info.class);
            }
            // It writes SCC late, and the waits do not track SCC.
            (_, Opcode::SBarrierSignalIsfirst) => {
                self.push_pseudo(inst, pseudo)?;
                self.push(program(Opcode::SWaitKmcnt, 0));
                return Ok(());
            }
            (_, Opcode::SSendmsg)
                if processor.has(Features::DEALLOC_VGPRS_HAZARD)
                    && self.body.uses(inst).first() == Some(&ir::Operand::Imm(DEALLOC_VGPRS)) =>
            {
                self.push(program(Opcode::SNop, 0));
            }
            (_, Opcode::STrap) => self.pass_queue(inst),
            (_, Opcode::SBarrier) if !processor.has(Features::BACK_OFF_BARRIER) => {
                self.drains |= Counters::all();
            }
            (Class::Branch, _) => self.refresh_vccz(opcode),
            (Class::Wait, _) if errata::is_harmful_hint(opcode, processor) => return Ok(()),
            _ => {}
        }
        self.push_pseudo(inst, pseudo).map(drop)
    }

    /// Before gfx9 the trap handler finds the queue in the first SGPRs, and does not return.
    fn pass_queue(&mut self, trap: Inst) {
        if let &[_, ir::Operand::Phys(queue), ..] = self.body.uses(trap)
            && let Some(MirOperand::Sgpr(first @ 1..)) = register(queue)
        {
            let (to, from) = ([sgprs(0, 2)], [sgprs(first, 2)]);
            self.push(instruction(Opcode::SMovB64, Encoding::Sop1, &to, &from));
        }
    }

    /// Rewrites VCC whole before a branch that reads VCCZ, unless that is known to be right.
    fn refresh_vccz(&mut self, next: Opcode) {
        let processor = self.target.processor;
        if !matches!(next, Opcode::SCbranchVccz | Opcode::SCbranchVccnz)
            || !processor.has(Features::PARTIAL_VCC_BUG)
        {
            return;
        }
        let whole = vcc(self.target.wave);
        let mut earlier = self.code.ops[self.block_start()..].iter().rev();
        let writer = earlier.find(|op| {
            op.link != Link::None || op.writes().iter().any(|span| span.overlaps(Span::VCC))
        });
        // A scalar load from any earlier block may still be outstanding.
        let follows_loads = processor.has(Features::SMEM_VCCZ_BUG);
        if follows_loads {
            self.drains |= Counters::SCALAR;
        }
        if follows_loads || !writer.is_some_and(|op| op.instruction.defs.contains(&whole)) {
            self.push(instruction(Opcode::SMovB64, Encoding::Sop1, &[whole], &[whole]));
        }
    }

    fn before(&mut self, sequence: &Sequence) -> Result<()> {
        sequence.write_back.iter().try_for_each(|&op| self.cache_op(op))?;
        self.drains |= sequence.wait_before;
        Ok(())
    }

    fn after(&mut self, sequence: &Sequence) -> Result<()> {
        self.drains |= sequence.wait_after;
        sequence.invalidate.iter().try_for_each(|&op| self.cache_op(op))
    }

    fn cache_op(&mut self, CacheOp { pseudo, policy, after }: CacheOp) -> Result<()> {
        self.drains |= after;
        let Target { processor, wave, .. } = *self.target;
        let operands = &[MirOperand::Imm(policy)][..pseudo.info().operands.len().min(1)];
        let lowered = pseudo.instruction(processor, wave, operands);
        self.push(lowered.map_err(|error| Error::internal(self.loc, error.to_string()))?);
        Ok(())
    }

    fn address(&mut self, result: PhysReg, halves: [ir::Operand; 2]) -> Result<()> {
        let Some(MirOperand::Sgpr(first @ ..=sgpr::VCC)) = register(result) else {
            return self.refuse("an address outside the SGPRs");
        };
        for instruction in program_counter(self.target, first) {
            self.push(instruction);
        }
        for (instruction, half) in add_literal(first, 0).into_iter().zip(halves) {
            let (target, offset, kind) = match half {
                ir::Operand::Relocated { global, offset, kind } => {
                    (ir::Symbol::Variable(global), offset, kind)
                }
                ir::Operand::RelocatedFunction { function, kind } => {
                    (ir::Symbol::Function(function), 0, kind)
                }
                _ => return self.refuse("a fixed distance from the program counter"),
            };
            use relocation::*;
            let is_indirect = matches!(kind, GOTPCREL32_LO | GOTPCREL32_HI);
            let is_high = matches!(kind, REL32_HI | GOTPCREL32_HI);
            self.push(instruction).link =
                Link::Symbol(Symbol { target, offset, is_indirect, is_high });
        }
        Ok(())
    }

    /// Where `s_trap` may do nothing, the wave interrupts the host as the trap handler would, and halts.
    fn abort_queue(&mut self) {
        const GET_DOORBELL: i32 = 128;
        const DOORBELL_BITS: Operand = Operand::Literal(0x3ff);
        const WAVE_ABORT: Operand = Operand::Literal(0x400);
        const INTERRUPT: i32 = 1;
        const FATAL_HALT: i32 = 5;
        let (id, m0) = (sgprs(0, 1), sgprs(sgpr::M0, 1));
        let request = [Operand::Immediate(GET_DOORBELL)];
        let halt = Link::Block(self.code.blocks.len() as u32 + 1);
        self.push(program(Opcode::STrap, ABORT_TRAP));
        self.push(instruction(Opcode::SSendmsgRtnB32, Encoding::Sop1, &[id], &request));
        self.push(instruction(Opcode::SAndB32, Encoding::Sop2, &[id], &[id, DOORBELL_BITS]));
        self.push(instruction(Opcode::SOrB32, Encoding::Sop2, &[m0], &[id, WAVE_ABORT]));
        self.push(program(Opcode::SSendmsg, INTERRUPT));
        self.push(program(Opcode::SBranch, 0)).link = halt;
        self.end_block();
        self.push(program(Opcode::SSethalt, FATAL_HALT));
        self.push(program(Opcode::SBranch, 0)).link = halt;
        self.end_block();
    }
}

/// Reads the address after the first of these instructions into a pair of SGPRs.
pub fn program_counter(target: &Target, first: u8) -> impl Iterator<Item = Instruction> + use<> {
    let high = [sgprs(first + 1, 1)];
    let read = instruction(Opcode::SGetpcB64, Encoding::Sop1, &[sgprs(first, 2)], &[]);
    let extend = (target.processor.has(Features::GETPC_ZERO_EXTENSION_BUG))
        .then(|| instruction(Opcode::SSextI32I16, Encoding::Sop1, &high, &high));
    std::iter::once(read).chain(extend)
}

/// Adds two literals to a pair of SGPRs.
pub fn add_literal(first: u8, value: i64) -> [Instruction; 2] {
    [(Opcode::SAddU32, first, value), (Opcode::SAddcU32, first + 1, value >> 32)].map(
        |(opcode, index, half)| {
            let half = [sgprs(index, 1), Operand::Literal(half as u32)];
            instruction(opcode, Encoding::Sop2, &half[..1], &half)
        },
    )
}
