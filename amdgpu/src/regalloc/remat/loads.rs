//! Repeats invariant scalar loads near their readers, where that saves spills.
//!
//! One pointer then stays live in place of all that is loaded from it, such as a table of
//! descriptors. A load is never put in a loop: there its latency would cost more than reading a
//! spilled word from its lane.

use crate::machine::instructions::pseudo_of;
use crate::machine::nesting::Nesting;
use crate::regalloc::code::{Code, File};
use crate::target::dialect::space;
use crate::target::registers::class_info;
use gisel::analysis::cfg::Cfg;
use gisel::ir::{Block, Body, Entity, Inst, MemFlags, Operand, PhysReg, Reg, SideTable, op};
use gisel_amdgpu_isa::{Class, PseudoFlags};
use smallvec::SmallVec;
use std::collections::BinaryHeap;

/// Readers of one block that are more instructions apart than this get a load each.
const LONGEST_GAP: u32 = 64;

/// A place in the function: a block, and how many instructions are before it in all blocks.
#[derive(Clone, Copy)]
struct Place {
    block: Block,
    position: u32,
}

impl Place {
    fn is_near(self, earlier: Place) -> bool {
        self.block == earlier.block && self.position - earlier.position <= LONGEST_GAP
    }
}

/// What is known of the result of a load that may be repeated.
#[derive(Clone, Copy)]
struct Load {
    home: Block,
    /// Its last reader so far, or the load itself.
    last: Place,
    /// How many loads its readers would need besides the first.
    repeats: u32,
    /// A reader is in a loop, or is of a kind before which nothing can be put.
    is_pinned: bool,
}

/// Lowers the pressure of the blocks of `code` that have more than `goal` SGPRs live. Leaves the
/// loads from `kernarg_pointer` to the spiller. Returns whether it has changed `body`.
pub fn repeat_loads(
    body: &mut Body,
    (code, cfg): (&Code, &Cfg),
    kernarg_pointer: Option<PhysReg>,
    goal: u32,
) -> bool {
    let (loads, order) = find_loads(body, cfg, kernarg_pointer);
    let chosen = choose(body, code, &loads, &order, goal);
    if !chosen.is_empty() {
        rewrite(body, &chosen);
    }
    !chosen.is_empty()
}

fn words(body: &Body, operand: Operand) -> u32 {
    match operand {
        Operand::Part(_, part) => part.words.into(),
        Operand::Reg(reg) => body.class(reg).map_or(0, |class| class_info(class).words.into()),
        _ => 0,
    }
}

fn is_repeatable(body: &Body, inst: Inst, kernarg_pointer: Option<PhysReg>) -> bool {
    let Some((pseudo, mem)) = pseudo_of(body, inst).zip(body.mem(inst)) else { return false };
    let (info, uses) = (pseudo.info(), body.uses(inst));
    let is_argument = || {
        let copied = uses[0].as_reg().and_then(|base| body.defined_by(base, op::COPY));
        kernarg_pointer
            .is_some_and(|pointer| copied.is_some_and(|it| it[0] == Operand::Phys(pointer)))
            && body.used_regs(inst).count() == 1
    };
    info.opcode.is_some_and(|it| it.info().class == Class::Smem)
        && !info.flags.intersects(PseudoFlags::MAY_STORE | PseudoFlags::SIDE_EFFECTS)
        && mem.is_simple()
        && (mem.flags.contains(MemFlags::INVARIANT) || mem.space == space::CONSTANT)
        && matches!(body.defs(inst), [Operand::Reg(_)])
        && !uses.iter().any(|it| matches!(it, Operand::Phys(_)))
        && !is_argument()
}

/// The results of the repeatable loads: by register, and in order.
fn find_loads(
    body: &Body,
    cfg: &Cfg,
    kernarg_pointer: Option<PhysReg>,
) -> (SideTable<Reg, Option<Load>>, Vec<Reg>) {
    let mut nesting = Nesting::default();
    nesting.compute(cfg);
    let mut loads = SideTable::<Reg, Option<Load>>::filled(body.reg_count(), None);
    let (mut order, mut position) = (Vec::new(), 0);
    for block in body.blocks() {
        let is_in_loop = nesting.is_in_loop(block);
        for &inst in body.insts(block) {
            position += 1;
            let here = Place { block, position };
            for reg in body.used_regs(inst) {
                let Some(load) = &mut loads[reg] else { continue };
                // A copy to a physical register must stay beside the instruction that reads it.
                let is_plain = body.opcode(inst) != op::PHI
                    && !body.opcode(inst).is_inline_asm()
                    && !body.terminators(block).contains(&inst)
                    && !body.defs(inst).iter().any(|it| matches!(it, Operand::Phys(_)));
                load.is_pinned |= is_in_loop || !is_plain;
                load.repeats += u32::from(!here.is_near(load.last));
                load.last = here;
            }
            if !is_in_loop && is_repeatable(body, inst, kernarg_pointer) {
                order.push(body.result(inst));
                loads[body.result(inst)] =
                    Some(Load { home: block, last: here, repeats: 0, is_pinned: false });
            }
        }
    }
    (loads, order)
}

/// Sweeps the blocks. In a crowded one, it takes the loads that are read furthest ahead.
fn choose(
    body: &Body,
    code: &Code,
    loads: &SideTable<Reg, Option<Load>>,
    order: &[Reg],
    goal: u32,
) -> Vec<Reg> {
    let candidates = || {
        let all = order.iter().filter_map(|&reg| Some((reg, loads[reg]?)));
        all.filter(|(_, load)| load.repeats != 0 && !load.is_pinned)
    };
    // A pointer is worth keeping if more words than its own come from it. An offset serves one load.
    let base = |reg| body.uses(body.def(reg))[0];
    let gain = |reg: Reg| {
        let offsets = body.uses(body.def(reg))[1..].iter().map(|&it| words(body, it));
        words(body, reg.into()).saturating_sub(offsets.sum())
    };
    let mut gains = SideTable::<Reg, u32>::filled(body.reg_count(), 0);
    for (reg, _) in candidates() {
        base(reg).as_reg().into_iter().for_each(|pointer| gains[pointer] += gain(reg));
    }
    let pays = |reg| {
        gain(reg) != 0 && base(reg).as_reg().is_some_and(|it| gains[it] > words(body, base(reg)))
    };
    let mut candidates = candidates().filter(|&(reg, _)| pays(reg)).peekable();

    let (mut chosen, mut open, mut freed) = (Vec::new(), BinaryHeap::new(), 0);
    let mut freed_until = SideTable::<Block, u32>::filled(body.block_count(), 0);
    let mut room = body.room(OPERANDS_OF_A_LOAD) / 2;
    for block in body.blocks() {
        while let Some((reg, load)) = candidates.next_if(|(_, load)| load.home == block) {
            open.push((load.last.position, reg, load.last.block, load.repeats as usize));
        }
        while code.blocks[block].min_pressure[File::Scalar] > goal + freed
            && let Some((_, reg, last, repeats)) = open.pop()
        {
            if last >= block && repeats <= room {
                tracing::debug!(%reg, %block, repeats, "a load is repeated");
                (freed, room) = (freed + gain(reg), room - repeats);
                freed_until[last] += gain(reg);
                chosen.push(reg);
            }
        }
        freed -= freed_until[block];
    }
    chosen
}

/// With its result and its memory operand.
const OPERANDS_OF_A_LOAD: usize = 6;

/// Gives each run of readers its own load, and drops the first load if it is left without any.
fn rewrite(body: &mut Body, chosen: &[Reg]) {
    // The register that holds each chosen value, and where that was last read.
    let mut latest = SideTable::<Reg, Option<(Reg, Place)>>::filled(body.reg_count(), None);
    let nowhere = Place { block: Block::NONE, position: 0 };
    chosen.iter().for_each(|&reg| latest[reg] = Some((reg, nowhere)));
    let (mut is_read, known) = (SideTable::filled(body.reg_count(), false), body.reg_count());
    let (mut list, mut position) = (Vec::new(), 0);
    for block in body.blocks() {
        let insts = std::mem::take(body.insts_mut(block));
        for &inst in &insts {
            position += 1;
            let here = Place { block, position };
            for index in 0..body.uses(inst).len() {
                let Some(reg) = body.uses(inst)[index].as_reg() else { continue };
                let Some((mut holder, last)) = latest[reg] else { continue };
                if !here.is_near(last) {
                    let load = repeat(body, reg);
                    holder = body.result(load);
                    list.push(load);
                }
                latest[reg] = Some((holder, here));
                if let Operand::Reg(it) | Operand::Part(it, _) = &mut body.uses_mut(inst)[index] {
                    *it = holder;
                }
            }
            for reg in body.defined_regs(inst) {
                latest[reg].iter_mut().for_each(|it| it.1 = here);
            }
            list.push(inst);
        }
        *body.insts_mut(block) = std::mem::take(&mut list);
    }
    let all = body.blocks().flat_map(|block| body.insts(block));
    for reg in all.flat_map(|&inst| body.used_regs(inst)).filter(|it| it.index() < known) {
        is_read[reg] = true;
    }
    for block in body.blocks() {
        body.retain(block, |body, inst| {
            let is_idle = |reg: Reg| reg.index() < known && latest[reg].is_some() && !is_read[reg];
            !body.defined_regs(inst).any(is_idle)
        });
    }
}

/// A copy of the load of `reg`, with a new result.
fn repeat(body: &mut Body, reg: Reg) -> Inst {
    let (load, result) = (body.def(reg), body.new_reg(body.ty(reg)));
    body.bank(reg).into_iter().for_each(|bank| body.set_bank(result, bank));
    body.class(reg).into_iter().for_each(|class| body.set_class(result, class));
    let uses = SmallVec::<[Operand; OPERANDS_OF_A_LOAD]>::from_slice(body.uses(load));
    body.new_inst(body.opcode(load), body.flags(load), &[result.into()], &uses, body.loc(load))
}
