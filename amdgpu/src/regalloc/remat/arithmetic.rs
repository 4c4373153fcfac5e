//! Rematerialises cheap arithmetic in the block that reads it, where that saves spills.
//!
//! A kernel may unpack a few words into many values before a loop that reads them. If they do not
//! all fit, it is cheaper to unpack some again in each trip than to reload them.

use crate::machine::instructions::pseudo_of;
use crate::regalloc::code::{Code, File};
use crate::target::registers::class_info;
use gisel::ir::{Bank, Block, Body, Inst, Operand, Reg, SideTable, op};
use gisel_amdgpu_isa::{ImplicitReg, PseudoFlags, SchedClass};
use smallvec::SmallVec;

/// The most instructions that move for one value.
const LONGEST_CHAIN: usize = 3;
/// The source of a chain stays live in its place, so it must serve several.
const LEAST_READERS: u32 = 4;

#[derive(Clone, Copy)]
struct Usage {
    home: Block,
    readers: u32,
    /// The block of all its readers, unless they are in several or one is a phi.
    read_in: Option<Block>,
    /// The last block that a chain has made it live into.
    extended_to: Block,
}

type Chain = SmallVec<[Inst; LONGEST_CHAIN]>;

/// Lowers the pressure of the blocks of `code` that have more than `limit` VGPRs live, towards
/// `goal`. Returns whether it has changed `body`.
pub fn sink_into_readers(body: &mut Body, code: &Code, limit: u32, goal: u32) -> bool {
    let Some(mut usages) = find_usages(body) else { return false };
    // The block that each instruction has moved to.
    let mut moved = SideTable::filled(body.inst_count(), Block::NONE);
    let (mut list, mut has_moved) = (Vec::new(), false);
    for block in body.blocks() {
        let pressure = code.blocks[block].min_pressure[File::Vector];
        if pressure <= limit {
            continue;
        }
        let mut excess = pressure - goal;
        list.clear();
        for &inst in body.insts(block) {
            for reg in body.used_regs(inst) {
                if excess != 0
                    && usages[reg].read_in == Some(block)
                    && usages[reg].home != block
                    && let Some((chain, source)) = find_chain(body, &usages, reg)
                {
                    tracing::debug!(%reg, %block, instructions = chain.len(), "rematerialised");
                    excess -= u32::from(usages[source].extended_to == block);
                    (usages[source].extended_to, usages[source].read_in) = (block, None);
                    for &link in chain.iter().rev() {
                        (moved[link], usages[body.result(link)].home) = (block, block);
                        list.push(link);
                    }
                    has_moved = true;
                }
            }
            list.push(inst);
        }
        std::mem::swap(body.insts_mut(block), &mut list);
    }
    for block in body.blocks() {
        body.insts_mut(block).retain(|&inst| moved[inst] == Block::NONE || moved[inst] == block);
    }
    has_moved
}

/// `None` if the function changes the floating-point mode, which no arithmetic may pass.
fn find_usages(body: &Body) -> Option<SideTable<Reg, Usage>> {
    let unused = Usage { home: Block::NONE, readers: 0, read_in: None, extended_to: Block::NONE };
    let mut usages = SideTable::filled(body.reg_count(), unused);
    for block in body.blocks() {
        for &inst in body.insts(block) {
            if pseudo_of(body, inst)
                .is_some_and(|it| it.info().implicit_defs.contains(&ImplicitReg::Mode))
            {
                return None;
            }
            body.defined_regs(inst).for_each(|reg| usages[reg].home = block);
            for reg in body.used_regs(inst) {
                let usage = &mut usages[reg];
                let is_only = usage.readers == 0 || usage.read_in == Some(block);
                usage.read_in = (is_only && body.opcode(inst) != op::PHI).then_some(block);
                usage.readers += 1;
            }
        }
    }
    Some(usages)
}

/// The instructions that make `reg` from one much-read VGPR, the last first, and that VGPR.
fn find_chain(body: &Body, usages: &SideTable<Reg, Usage>, mut reg: Reg) -> Option<(Chain, Reg)> {
    let mut chain = Chain::new();
    while chain.len() < LONGEST_CHAIN {
        chain.push(body.def(reg));
        reg = only_source(body, body.def(reg))?;
        match usages[reg].readers {
            1 => {}
            LEAST_READERS.. => return Some((chain, reg)),
            _ => return None,
        }
    }
    None
}

/// The one register that `inst` reads, if it is plain arithmetic on a lane's own words.
fn only_source(body: &Body, inst: Inst) -> Option<Reg> {
    let info = pseudo_of(body, inst)?.info();
    let is_vgpr = |operand: &Operand| {
        let class = operand.as_reg().and_then(|reg| body.class(reg));
        class.is_some_and(|class| class_info(class).bank == Bank::Vector)
    };
    let is_plain = matches!(SchedClass::of(info.opcode?), SchedClass::Valu | SchedClass::Convert)
        && !info.flags.intersects(PseudoFlags::CONVERGENT | PseudoFlags::SIDE_EFFECTS)
        && info.implicit_defs.is_empty()
        && info.implicit_uses.iter().all(|it| matches!(it, ImplicitReg::Exec | ImplicitReg::Mode))
        && matches!(body.defs(inst), [result] if is_vgpr(result));
    let mut sources = body.uses(inst).iter().filter(|it| it.as_imm().is_none());
    sources.next().filter(|&it| is_plain && is_vgpr(it) && sources.next().is_none())?.as_reg()
}
