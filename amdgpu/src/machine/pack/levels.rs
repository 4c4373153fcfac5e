//! The dependences within a block, and the level of each instruction: how many lanes are on the
//! longest path to it.
//!
//! Only lanes of one level are joined. Every path between two lanes leads to a higher level, so
//! joining cannot make a cycle.

use super::lane::Lane;
use super::words::{Word, Words};
use crate::machine::instructions::{pseudo_of, scc_is_live_before};
use crate::target::registers::{EXEC, EXEC_LO};
use gisel::ir::{Block, Body, Inst, Operand, Reg, SideTable};
use gisel_amdgpu_isa::{ImplicitReg, PseudoFlags};
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Node {
    pub inst: Inst,
    pub level: u32,
    /// SCC is live into it, so it stays right after the instruction before.
    is_glued: bool,
    /// The position of an instruction that must come first, though it gives it no value.
    follows: Option<u32>,
    /// Its index among the lanes.
    pub lane: Option<u32>,
}

#[derive(Default)]
pub struct Levels {
    block: Option<Block>,
    pub nodes: Vec<Node>,
    pub lanes: Vec<Lane>,
    /// Where each register is defined.
    places: SideTable<Reg, (Block, u32)>,
}

#[derive(PartialEq)]
enum Order {
    Free,
    /// It accesses memory or a physical register, and stays in order with all that do.
    Chained,
    Barrier,
}

fn order(body: &Body, inst: Inst) -> Order {
    let is_physical = |operand: &Operand| matches!(operand, Operand::Phys(_));
    let mut is_chained = body.defs(inst).iter().chain(body.uses(inst)).any(is_physical);
    let mut is_barrier =
        body.defs(inst).iter().any(|it| matches!(*it, Operand::Phys(EXEC | EXEC_LO)));
    if let Some(info) = pseudo_of(body, inst).map(|pseudo| pseudo.info()) {
        let is_named = |reg: &ImplicitReg| matches!(reg, ImplicitReg::Vcc | ImplicitReg::M0);
        is_barrier |= info.opcode.is_none()
            && !info.flags.intersects(PseudoFlags::VALU | PseudoFlags::SALU)
            || info.flags.intersects(PseudoFlags::SIDE_EFFECTS | PseudoFlags::TERMINATOR)
            || info.implicit_defs.iter().any(|it| !is_named(it) && *it != ImplicitReg::Scc);
        is_chained |= info.flags.intersects(PseudoFlags::MAY_LOAD | PseudoFlags::MAY_STORE)
            || info.implicit_defs.iter().chain(&*info.implicit_uses).any(is_named);
    }
    match () {
        () if is_barrier => Order::Barrier,
        () if is_chained => Order::Chained,
        () => Order::Free,
    }
}

impl Levels {
    pub fn reset(&mut self, body: &Body) {
        self.places.reset(body.reg_count(), (Block::NONE, 0));
    }

    /// Returns whether the block has two lanes. If not, it has no levels either.
    pub fn find(&mut self, body: &Body, block: Block, words: &Words) -> bool {
        let insts = body.insts(block);
        self.block = Some(block);
        self.lanes.clear();
        self.lanes
            .extend(insts.iter().zip(0..).filter_map(|(&it, at)| Lane::of(body, words, it, at)));
        if self.lanes.len() < 2 {
            return false;
        }
        self.nodes.clear();
        let mut is_glued = false;
        self.nodes.extend(insts.iter().rev().map(|&inst| {
            is_glued = scc_is_live_before(body, inst, is_glued);
            Node { inst, level: 0, is_glued, follows: None, lane: None }
        }));
        self.nodes.reverse();
        self.lanes.retain(|lane| !self.nodes[lane.position as usize].is_glued);
        for (lane, index) in self.lanes.iter().zip(0..) {
            self.nodes[lane.position as usize].lane = Some(index);
        }

        // After a barrier, levels start above all earlier ones.
        let (mut start, mut chain, mut floor, mut highest) = (0, None, 0, 0);
        while (start as usize) < insts.len() {
            let (run, mut level) = (self.run(start), floor);
            for position in run.clone() {
                let inst = insts[position as usize];
                match order(body, inst) {
                    Order::Free => {}
                    Order::Chained => {
                        self.nodes[position as usize].follows = chain.replace(position)
                    }
                    Order::Barrier => (floor, level) = (highest, highest),
                }
                let before =
                    self.predecessors(body, position).map(|it| self.nodes[it as usize].level);
                level = before.fold(level, u32::max);
                body.defined_regs(inst).for_each(|reg| self.places[reg] = (block, position));
            }
            if self.nodes[start as usize].lane.is_some() {
                level += 1;
            }
            highest = highest.max(level);
            run.clone().for_each(|position| self.nodes[position as usize].level = level);
            start = run.end;
        }
        true
    }

    /// The instructions that move as one with that at `start`.
    pub fn run(&self, start: u32) -> Range<u32> {
        let glued = self.nodes[start as usize + 1..].iter().take_while(|node| node.is_glued);
        start..start + 1 + glued.count() as u32
    }

    /// Where in this block `reg` is defined.
    pub fn position(&self, reg: Reg) -> Option<u32> {
        self.places.get(reg).filter(|place| Some(place.0) == self.block).map(|place| place.1)
    }

    pub fn position_of_word(&self, words: &Words, word: Word) -> Option<u32> {
        self.position(words[word].operand.as_reg()?)
    }

    /// The positions of the instructions that the one at `position` depends on.
    pub fn predecessors(&self, body: &Body, position: u32) -> impl Iterator<Item = u32> {
        let Node { inst, follows, .. } = self.nodes[position as usize];
        let sources = body.used_regs(inst).filter_map(|reg| self.position(reg));
        sources.filter(move |&source| source < position).chain(follows)
    }
}
