//! SSA construction: turns variables that are written many times into registers and phis.
//!
//! Phis go on iterated dominance frontiers, as in Cytron et al., but only those that a read needs
//! are made, and the work for a variable does not grow with the blocks that it merely passes.

mod frontiers;

use crate::analysis::cfg::{Cfg, Dominators, Groups};
use crate::ir::{Bank, Block, Body, Entity, Flags, Inst, Operand, Reg, SideTable, Type, op};
use crate::{Loc, Result};
use frontiers::Frontiers;
use hashbrown::HashMap;

/// A variable of one [`SsaBuilder`], until its next `finish`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variable(u32);

impl Entity for Variable {
    fn new(index: usize) -> Variable {
        Variable(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug)]
struct VariableData {
    ty: Type,
    loc: Loc,
    is_local: bool,
    bank: Option<Bank>,
}

#[derive(Clone, Copy, Debug)]
struct Access {
    block: Block,
    position: u32,
    reg: Reg,
    is_write: bool,
}

/// What a block does to the variable in hand. Each field is [`Reg::NONE`] if there is none.
#[derive(Clone, Copy, Debug)]
struct Definition {
    block: Block,
    is_join: bool,
    phi: Reg,
    last_write: Reg,
}

/// Collects the reads and writes of variables, then connects them.
///
/// An access is at a position in a block; equal positions are in the order of the calls. The caller
/// removes the instructions that stood for the accesses. The layout may be any, and a read that no
/// write reaches gives undefined bits.
#[derive(Debug, Default)]
pub struct SsaBuilder {
    variables: SideTable<Variable, VariableData>,
    accesses: Groups<Variable, Access>,
    frontiers: Frontiers,
    /// The value that each read, and each needless phi, turned out to be.
    replacements: SideTable<Reg, Reg>,
    undefined: HashMap<Type, Reg>,
    new_insts: Vec<(Block, Inst)>,

    // The rest is about one variable.
    sorted: Vec<Access>,
    exposed_reads: Vec<Access>,
    blocks: Vec<Block>,
    definitions: Vec<Definition>,
    /// From which preorder number on each definition is the nearest dominating one.
    spans: Vec<(u32, Option<usize>)>,
    open: Vec<usize>,
    unfilled: Vec<(Block, Reg)>,
    operands: Vec<Operand>,
}

impl SsaBuilder {
    /// A variable that keeps its value until it is written again. Its phis get `loc`.
    pub fn variable(&mut self, ty: Type, loc: Loc) -> Variable {
        self.variables.push(VariableData { ty, loc, is_local: false, bank: None })
    }

    /// A variable that becomes undefined each time control enters the nearest block that dominates
    /// all its accesses, so it needs no phis in the loops around that block.
    pub fn local_variable(&mut self, ty: Type, loc: Loc) -> Variable {
        self.variables.push(VariableData { ty, loc, is_local: true, bank: None })
    }

    /// Puts the variable's phis in a bank.
    pub fn set_bank(&mut self, variable: Variable, bank: Bank) {
        self.variables[variable].bank = Some(bank);
    }

    /// Writes undefined bits.
    pub fn forget(&mut self, variable: Variable, block: Block, position: u32) {
        self.write(variable, block, position, Reg::NONE);
    }

    /// `value` may be the result of a read.
    pub fn write(&mut self, variable: Variable, block: Block, position: u32, value: Reg) {
        self.accesses.add(variable, Access { block, position, reg: value, is_write: true });
    }

    /// Every use of `result` in the body will be replaced by the variable's value here.
    pub fn read(&mut self, variable: Variable, block: Block, position: u32, result: Reg) {
        self.accesses.add(variable, Access { block, position, reg: result, is_write: false });
    }

    /// Inserts the phis, replaces the results of reads, and forgets the variables.
    pub fn finish(&mut self, body: &mut Body, cfg: &Cfg, dominators: &Dominators) -> Result<()> {
        self.accesses.finish(self.variables.len());
        if self.variables.is_empty() {
            return Ok(());
        }
        self.frontiers.compute(cfg, dominators);
        self.replacements.reset(body.reg_count(), Reg::NONE);
        self.undefined.clear();
        self.new_insts.clear();
        let outcome = self.variables.keys().try_for_each(|variable| {
            self.connect(variable, body, cfg, dominators);
            body.check_size(self.variables[variable].loc)
        });
        self.variables.clear();
        outcome?;
        self.replacements.grow(body.reg_count(), Reg::NONE);
        self.drop_trivial_phis(body);
        self.rewrite(body);
        Ok(())
    }

    fn connect(&mut self, variable: Variable, body: &mut Body, cfg: &Cfg, tree: &Dominators) {
        let VariableData { ty, loc, is_local, bank } = self.variables[variable];
        self.sorted.clear();
        for index in 0..self.accesses.get(variable).len() {
            let mut access = self.accesses.get(variable)[index];
            if access.reg == Reg::NONE {
                access.reg = self.undefined(body, ty);
            }
            if tree.is_reachable(access.block) {
                self.sorted.push(access);
            } else if !access.is_write {
                self.replacements[access.reg] = self.undefined(body, ty);
            }
        }
        self.sorted.sort_by_key(|access| (tree.subtree(access.block).start, access.position));
        self.connect_within_blocks();
        let (Some(first), Some(last)) = (self.sorted.first(), self.sorted.last()) else { return };
        if self.exposed_reads.is_empty() {
            return;
        }
        let top = tree.common(first.block, last.block);
        let starts_afresh = is_local || first.block == top && first.is_write;
        self.place_joins(tree, if starts_afresh { top } else { Block::ENTRY });

        while let Some(read) = self.exposed_reads.pop() {
            self.replacements[read.reg] = self.value_on_entry(read.block, ty, body, tree);
        }
        while let Some((block, phi)) = self.unfilled.pop() {
            self.operands.clear();
            for &pred in cfg.preds(block) {
                let value = self.value_on_exit(Some(pred), ty, body, tree);
                self.operands.extend([Operand::Reg(value), Operand::Block(pred)]);
            }
            let inst = body.new_inst(op::PHI, Flags::empty(), &[phi.into()], &self.operands, loc);
            self.new_insts.push((block, inst));
            if let Some(bank) = bank {
                body.set_bank(phi, bank);
            }
        }
    }

    /// Resolves the reads that follow a write in their block, and lists the others and the writes.
    fn connect_within_blocks(&mut self) {
        self.definitions.clear();
        for accesses in self.sorted.chunk_by(|a, b| a.block == b.block) {
            let mut last_write = Reg::NONE;
            for access in accesses {
                if access.is_write {
                    last_write = access.reg;
                } else if last_write == Reg::NONE {
                    self.exposed_reads.push(*access);
                } else {
                    self.replacements[access.reg] = last_write;
                }
            }
            if last_write != Reg::NONE {
                let block = accesses[0].block;
                self.definitions.push(Definition {
                    block,
                    is_join: false,
                    phi: Reg::NONE,
                    last_write,
                });
            }
        }
    }

    /// Adds the blocks below `scope` that may need a phi, and finds where each definition holds.
    fn place_joins(&mut self, tree: &Dominators, scope: Block) {
        self.blocks.clear();
        self.blocks.extend(self.definitions.iter().map(|definition| definition.block));
        self.frontiers.iterate(tree, scope, &mut self.blocks);
        for &block in &self.blocks[self.definitions.len()..] {
            let join = Definition { block, is_join: true, phi: Reg::NONE, last_write: Reg::NONE };
            self.definitions.push(join);
        }
        self.definitions.sort_unstable_by_key(|def| (tree.subtree(def.block).start, def.is_join));
        self.definitions.dedup_by(|join, kept| {
            kept.is_join |= join.block == kept.block;
            join.block == kept.block
        });

        self.spans.clear();
        self.spans.push((0, None));
        for index in 0..=self.definitions.len() {
            let start = self.definitions.get(index).map(|def| tree.subtree(def.block).start);
            while let Some(&innermost) = self.open.last()
                && let end = tree.subtree(self.definitions[innermost].block).end
                && start.is_none_or(|start| end <= start)
            {
                self.open.pop();
                self.spans.push((end, self.open.last().copied()));
            }
            if let Some(start) = start {
                self.open.push(index);
                self.spans.push((start, Some(index)));
            }
        }
    }

    fn nearest_definition(&self, block: Block, tree: &Dominators) -> Option<usize> {
        let preorder = tree.subtree(block).start;
        self.spans[self.spans.partition_point(|&(start, _)| start <= preorder) - 1].1
    }

    fn value_on_entry(
        &mut self,
        block: Block,
        ty: Type,
        body: &mut Body,
        tree: &Dominators,
    ) -> Reg {
        let is_own_join = |def: &Definition| def.block == block && def.is_join;
        match self.nearest_definition(block, tree) {
            Some(index) if is_own_join(&self.definitions[index]) => self.phi(index, ty, body),
            _ => self.value_on_exit(tree.idom(block), ty, body, tree),
        }
    }

    fn value_on_exit(
        &mut self,
        block: Option<Block>,
        ty: Type,
        body: &mut Body,
        tree: &Dominators,
    ) -> Reg {
        match block.and_then(|block| self.nearest_definition(block, tree)) {
            None => self.undefined(body, ty),
            Some(index) if self.definitions[index].last_write == Reg::NONE => {
                self.phi(index, ty, body)
            }
            Some(index) => self.definitions[index].last_write,
        }
    }

    fn phi(&mut self, index: usize, ty: Type, body: &mut Body) -> Reg {
        let definition = &mut self.definitions[index];
        if definition.phi == Reg::NONE {
            definition.phi = body.new_reg(ty);
            self.unfilled.push((definition.block, definition.phi));
        }
        definition.phi
    }

    fn undefined(&mut self, body: &mut Body, ty: Type) -> Reg {
        *self.undefined.entry(ty).or_insert_with(|| {
            let (inst, reg) = body.new_value(op::G_IMPLICIT_DEF, ty, &[], Loc::UNKNOWN);
            self.new_insts.push((Block::ENTRY, inst));
            reg
        })
    }

    #[inline]
    fn resolve(&mut self, mut reg: Reg) -> Reg {
        while self.replacements[reg] != Reg::NONE {
            let next = self.replacements[reg];
            if self.replacements[next] != Reg::NONE {
                self.replacements[reg] = self.replacements[next];
            }
            reg = self.replacements[reg];
        }
        reg
    }

    /// Drops the phis that join one value, in one sweep along the layout and one against it.
    fn drop_trivial_phis(&mut self, body: &Body) {
        self.new_insts.sort_unstable();
        let count = self.new_insts.len();
        for index in (0..count).chain((0..count).rev()) {
            let phi = self.new_insts[index].1;
            let result = body.result(phi);
            if self.replacements[result] != Reg::NONE {
                continue;
            }
            let mut inputs =
                body.used_regs(phi).map(|reg| self.resolve(reg)).filter(|&reg| reg != result);
            if let Some(first) = inputs.next()
                && inputs.all(|other| other == first)
            {
                drop(inputs);
                self.replacements[result] = first;
            }
        }
    }

    fn rewrite(&mut self, body: &mut Body) {
        self.new_insts.retain(|&(_, inst)| self.replacements[body.result(inst)] == Reg::NONE);
        for group in self.new_insts.chunk_by(|a, b| a.0 == b.0) {
            body.insts_mut(group[0].0).splice(..0, group.iter().map(|&(_, inst)| inst));
        }
        body.replace_uses(|reg| self.resolve(reg));
    }
}
