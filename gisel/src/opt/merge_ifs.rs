//! Merges the `if`s of a row that test one condition, as LLVM's JumpThreading does for neighbours.
//!
//! Clients write a masked access as a triangle: a branch, one block that it may skip, and their join.
//! Once the accesses of one mask share a block they take one branch, and can become wider accesses.
//!
//! A triangle's code moves up into an earlier one's, with the pure instructions that it needs. What is
//! left is an empty triangle, for `simplify-cfg`.

use crate::analysis::alias::address_operand;
use crate::analysis::cfg::Cfg;
use crate::analysis::cost::{is_pure, words};
use crate::ir::{Block, Body, Entity, Inst, Reg, SideTable, op};

/// How many earlier triangles a later one is compared with.
const MAX_OPEN: usize = 32;
/// The most registers that a merged triangle may give, since they are then all live at once.
const MAX_WORDS: u32 = 32;
/// How many instructions may move up for each operand, and so how deep the pass recurses.
const MAX_HOISTED: u32 = 8;

#[derive(Clone, Copy)]
struct Triangle {
    head: Block,
    condition: Reg,
    /// Whether the side runs where the condition holds.
    is_taken_if: bool,
    /// The registers that its phis define.
    words: u32,
}

impl Triangle {
    fn at(body: &Body, cfg: &Cfg, head: Block) -> Option<Triangle> {
        cfg.is_triangle(head).then_some(())?;
        let &[condition, yes, no] = body.uses(body.terminator(head)) else { return None };
        let phis = body.phis(yes.block().max(no.block())).iter();
        let words = phis.map(|&phi| words(body, body.result(phi))).sum();
        Some(Triangle {
            head,
            condition: condition.reg(),
            is_taken_if: yes.block() < no.block(),
            words,
        })
    }

    fn side(&self) -> Block {
        Block::new(self.head.index() + 1)
    }

    fn join(&self) -> Block {
        Block::new(self.head.index() + 2)
    }
}

/// What a block does besides computing, from the least to the most that it constrains.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    None,
    Loads,
    Stores,
    Other,
}

fn access(body: &Body, block: Block) -> Access {
    let insts = body.insts(block);
    let of = |&inst: &Inst| match address_operand(body, inst).and_then(|_| body.mem(inst)) {
        Some(mem) if !mem.is_simple() => Access::Other,
        Some(_) if body.opcode(inst) == op::G_STORE => Access::Stores,
        Some(_) => Access::Loads,
        None if is_pure(body, inst) || body.opcode(inst) == op::PHI => Access::None,
        None => Access::Other,
    };
    insts[..insts.len() - 1].iter().map(of).max().unwrap_or(Access::None)
}

#[derive(Default)]
pub(super) struct IfMerger {
    /// The triangles of the row in hand that a later one may still join.
    open: Vec<Triangle>,
    /// Where each value of a row is defined. All others count as in the entry block.
    homes: SideTable<Reg, Block>,
    /// The blocks that may still list instructions which have moved up.
    joins: Vec<Block>,
    hoisted: Vec<Inst>,
}

impl IfMerger {
    pub fn run(&mut self, body: &mut Body, cfg: &Cfg) -> bool {
        let (mut changed, mut next) = (false, Block::ENTRY);
        self.homes.clear();
        for block in cfg.blocks() {
            if block >= next && cfg.is_triangle(block) {
                self.joins.clear();
                changed |= self.merge_row(body, cfg, block);
                next = self.joins.last().copied().unwrap_or(block);
            }
        }
        changed
    }

    fn merge_row(&mut self, body: &mut Body, cfg: &Cfg, first: Block) -> bool {
        if !cfg.is_triangle(Block::new(first.index() + 2)) {
            return false;
        }
        self.homes.grow(body.reg_count(), Block::ENTRY);
        self.open.clear();
        // A store may move only into the latest triangle, and only past what touches no memory.
        let (mut changed, mut head, mut is_latest_next) = (false, first, false);
        while let Some(triangle) = Triangle::at(body, cfg, head) {
            for block in [triangle.side(), triangle.join()] {
                for &inst in body.insts(block) {
                    body.defined_regs(inst).for_each(|reg| self.homes[reg] = block);
                }
            }
            let [side, join] = [triangle.side(), triangle.join()].map(|it| access(body, it));
            let reach = match side {
                Access::None | Access::Loads => self.open.len(),
                Access::Stores => usize::from(is_latest_next),
                Access::Other => 0,
            };
            let target = self.merge(body, triangle, self.open.len() - reach);
            changed |= target.is_some();
            if side >= Access::Stores {
                self.open.drain(..target.unwrap_or(self.open.len()));
            }
            if target.is_none() && side != Access::Other {
                self.open.drain(..self.open.len().saturating_sub(MAX_OPEN - 1));
                self.open.push(triangle);
                is_latest_next = true;
            }
            if join >= Access::Stores {
                self.open.clear();
            }
            is_latest_next &= join == Access::None && !self.open.is_empty();
            head = triangle.join();
            self.joins.push(head);
        }
        for &join in self.joins.iter().filter(|_| changed) {
            body.retain(join, |body, inst| {
                body.defined_regs(inst).all(|it| self.homes[it] == join)
            });
        }
        changed
    }

    /// Moves a triangle's code into the latest open one of its condition, from `first` on, if it can.
    fn merge(&mut self, body: &mut Body, later: Triangle, first: usize) -> Option<usize> {
        let is_alike =
            |it: &Triangle| (it.condition, it.is_taken_if) == (later.condition, later.is_taken_if);
        let index = first + self.open[first..].iter().rposition(is_alike)?;
        let earlier = self.open[index];
        if earlier.words + later.words > MAX_WORDS || !self.hoist_operands(body, earlier, later) {
            return None;
        }
        tracing::debug!(%earlier.head, %later.head, "merged two ifs");
        self.open[index].words += later.words;
        let length = body.insts(later.side()).len();
        let code: Vec<Inst> = body.insts_mut(later.side()).drain(..length - 1).collect();
        for &inst in &code {
            body.defined_regs(inst).for_each(|reg| self.homes[reg] = earlier.side());
        }
        insert_before_terminator(body, earlier.head, &self.hoisted);
        insert_before_terminator(body, earlier.side(), &code);

        let count = body.phis(later.join()).len();
        let phis: Vec<Inst> = body.insts_mut(later.join()).drain(..count).collect();
        let rename = |from| Some(if from == later.head { earlier.head } else { earlier.side() });
        for &phi in &phis {
            body.rename_phi_inputs(phi, rename);
            self.homes[body.result(phi)] = earlier.join();
        }
        let count = body.phis(earlier.join()).len();
        body.insts_mut(earlier.join()).splice(count..count, phis);
        Some(index)
    }

    /// Lists what must move to the earlier head, if the later triangle can then have all its operands.
    fn hoist_operands(&mut self, body: &Body, earlier: Triangle, later: Triangle) -> bool {
        self.hoisted.clear();
        let mut moved = Vec::new();
        let users = body.insts(later.side()).iter().chain(body.phis(later.join()));
        let is_possible = body.phis(later.side()).is_empty()
            && users.flat_map(|&inst| body.used_regs(inst)).all(|reg| {
                self.homes[reg] == later.side()
                    || self.hoist(body, reg, earlier.head, &mut { MAX_HOISTED }, &mut moved)
            });
        if !is_possible {
            moved.into_iter().for_each(|(reg, home)| self.homes[reg] = home);
        }
        is_possible
    }

    /// Whether `value` is, or can be, there at the end of `head`. `moved` gains the former homes.
    fn hoist(
        &mut self,
        body: &Body,
        value: Reg,
        head: Block,
        fuel: &mut u32,
        moved: &mut Vec<(Reg, Block)>,
    ) -> bool {
        let def = body.def(value);
        if self.homes[value] <= head {
            return true;
        }
        if *fuel == 0 || !is_pure(body, def) || body.defs(def).len() != 1 {
            return false;
        }
        *fuel -= 1;
        if !body.used_regs(def).all(|reg| self.hoist(body, reg, head, fuel, moved)) {
            return false;
        }
        moved.push((value, std::mem::replace(&mut self.homes[value], head)));
        self.hoisted.push(def);
        true
    }
}

fn insert_before_terminator(body: &mut Body, block: Block, insts: &[Inst]) {
    let end = body.insts(block).len() - 1;
    body.insts_mut(block).splice(end..end, insts.iter().copied());
}
