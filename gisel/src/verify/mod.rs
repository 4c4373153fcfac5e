//! The verifier: what every pass may assume of its input.
//!
//! It runs on all input, so that no pass can fail on ill-formed code, and it takes one walk. It
//! checks what is the same on every target. Legality and the operands of machine instructions are
//! the target's to check afterwards.

mod assembly;
mod common;
mod memory;
mod operation;
mod shapes;
mod symbols;
#[cfg(test)]
mod tests;

pub use operation::check_operation;

use crate::analysis::cfg::{Cfg, Dominators};
use crate::ir::{
    Block, Body, Entity, FuncId, Function, Inst, Module, Opcode, Operand, Props, Reg, SideTable,
    Stage, op,
};
use crate::mir::{print_inst, stage_name};
use crate::{Error, Result};
use common::Values;

/// What is wrong with an instruction, as the rest of a sentence that starts with its opcode.
type Check<T = ()> = std::result::Result<T, String>;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}
use require;

#[cold]
fn blame(body: &Body, inst: Inst, fault: &str) -> Error {
    Error::invalid(body.loc(inst), format!("{} {fault}", body.info(inst).name))
}

/// A use that comes before its definition in the layout, or that a phi makes at the end of `block`.
#[derive(Debug)]
struct LateUse {
    inst: Inst,
    reg: Reg,
    block: Block,
}

/// Checks modules, and keeps its memory between them.
#[derive(Debug, Default)]
pub struct Verifier {
    cfg: Cfg,
    dominators: Dominators,
    homes: SideTable<Reg, Block>,
    late_uses: Vec<LateUse>,
    /// The last phi that named each block, or the block of which it is a predecessor.
    named_by: SideTable<Block, Inst>,
    precedes: SideTable<Block, Block>,
}

impl Verifier {
    /// Checks a module against the contract of its stage.
    pub fn run(&mut self, module: &Module) -> Result<()> {
        symbols::check_symbols(module)?;
        module.function_ids().iter().try_for_each(|&id| self.function(module, id, module.stage))
    }

    /// Checks the code of one function, which may be ahead of its module.
    pub fn function(&mut self, module: &Module, id: FuncId, stage: Stage) -> Result<()> {
        let function = &module.functions[id];
        let body = &function.body;
        if function.is_declaration() {
            return Ok(());
        }
        body.check_size(function.loc)?;
        self.check_graph(function, stage)?;
        self.homes.reset(body.reg_count(), Block::NONE);
        self.late_uses.clear();
        let place = Place { module, function, stage };
        let located = |(inst, fault): (Inst, String)| match stage {
            Stage::Input => blame(body, inst, &fault),
            _ => blame(body, inst, &format!("{fault}, in `{}`", print_inst(body, inst))),
        };
        body.blocks().try_for_each(|block| self.check_block(&place, block)).map_err(located)?;
        self.check_late_uses(body).map_err(located)
    }

    /// Checks terminators and the order of blocks, and finds the dominators.
    fn check_graph(&mut self, function: &Function, stage: Stage) -> Result<()> {
        let body = &function.body;
        let at_end_of = |block: Block, fault: &str| {
            let loc = body.insts(block).last().map_or(function.loc, |&last| body.loc(last));
            Err(Error::invalid(loc, format!("block {} {fault}", block.index())))
        };
        let mut has_edges = false;
        for block in body.blocks() {
            if body.terminators(block).is_empty() {
                return at_end_of(block, "does not end in a terminator");
            }
            for target in body.successors(block) {
                if target.index() >= body.block_count() {
                    return at_end_of(block, "branches to a block that the function does not have");
                } else if target == Block::ENTRY {
                    return at_end_of(block, "branches to the entry block");
                }
                has_edges = true;
            }
        }
        if !has_edges && body.block_count() == 1 {
            return Ok(());
        }
        self.cfg.compute(body);
        self.dominators.compute(&self.cfg);
        self.named_by.reset(body.block_count(), Inst::NONE);
        self.precedes.reset(body.block_count(), Block::NONE);
        let is_early = |&block: &Block| self.cfg.preds(block).first().is_none_or(|&it| it >= block);
        match body.blocks().skip(1).find(is_early) {
            Some(block) if stage != Stage::Input => {
                at_end_of(block, "does not follow any of its predecessors")
            }
            _ => Ok(()),
        }
    }

    fn check_block(&mut self, place: &Place, block: Block) -> Result<(), (Inst, String)> {
        let body = &place.function.body;
        let insts = body.insts(block);
        let phis = body.phis(block).len();
        let terminators =
            if place.stage == Stage::Selected { body.terminators(block).len() } else { 1 };
        if phis > 0 && block != Block::ENTRY {
            self.cfg.preds(block).iter().for_each(|&pred| self.precedes[pred] = block);
        }
        for (position, &inst) in insts.iter().enumerate() {
            let is_last = position + 1 == insts.len();
            if place.stage < Stage::Selected && self.accepts_quickly(place, block, inst, is_last) {
                debug_assert_eq!(place.check_instruction(block, inst), Ok(()));
                continue;
            }
            let (is_phi, may_end) = (position < phis, position + terminators >= insts.len());
            self.check_fully(place, block, inst, is_phi, may_end).map_err(|fault| (inst, fault))?;
        }
        Ok(())
    }

    #[inline(never)]
    fn check_fully(
        &mut self,
        place: &Place,
        block: Block,
        inst: Inst,
        is_leading_phi: bool,
        may_end_block: bool,
    ) -> Check {
        let body = &place.function.body;
        if is_leading_phi {
            self.check_phi_inputs(body, block, inst)?;
        } else {
            require!(body.opcode(inst) != op::PHI, "must come before all else in its block");
            self.check_uses(body, block, inst)?;
        }
        let is_terminator = body.props(inst).contains(Props::TERMINATOR);
        require!(!is_terminator || may_end_block, "must end its block");
        self.check_results(place, block, inst)?;
        place.check_instruction(block, inst)
    }

    /// Takes a common instruction that is right in every way, and leaves any other untouched.
    #[inline]
    fn accepts_quickly(&mut self, place: &Place, block: Block, inst: Inst, is_last: bool) -> bool {
        let body = &place.function.body;
        let values = Values { body, homes: &self.homes, dominators: &self.dominators, block };
        let reg = match *body.defs(inst) {
            [Operand::Reg(reg)] => reg,
            [] => return common::is_statement(place, &values, inst, is_last),
            _ => return false,
        };
        if !common::gives(place, &values, inst, body.ty(reg)) {
            return false;
        }
        let is_fresh = self.homes[reg] == Block::NONE
            && body.def(reg) == inst
            && body.class(reg).is_none()
            && (place.stage != Stage::BanksSelected || body.bank(reg).is_some());
        if is_fresh {
            self.homes[reg] = block;
        }
        is_fresh
    }

    fn check_phi_inputs(&mut self, body: &Body, block: Block, phi: Inst) -> Check {
        require!(block != Block::ENTRY, "cannot be in the entry block");
        for pair in body.uses(phi).chunks(2) {
            let (Some(reg), Some(&Operand::Block(from))) = (pair[0].as_reg(), pair.get(1)) else {
                return Err("needs pairs of a value and a block".into());
            };
            let number = from.index();
            require!(reg.index() < body.reg_count(), "uses a value of another function");
            require!(
                self.precedes.get(from) == Some(&block),
                "names block {number}, which is not a predecessor"
            );
            let previous = std::mem::replace(&mut self.named_by[from], phi);
            require!(previous != phi, "names block {number} twice");
            self.late_uses.push(LateUse { inst: phi, reg, block: from });
        }
        let is_complete = body.uses(phi).len() == 2 * self.cfg.preds(block).len();
        require!(is_complete, "needs a value for each predecessor");
        Ok(())
    }

    #[inline]
    fn check_uses(&mut self, body: &Body, block: Block, inst: Inst) -> Check {
        for reg in body.used_regs(inst) {
            match self.homes.get(reg) {
                None => return Err("uses a value of another function".into()),
                Some(&home) if home == block => {}
                Some(&Block::NONE) => self.late_uses.push(LateUse { inst, reg, block }),
                Some(&home) => require!(self.dominators.dominates(home, block), "{NOT_DOMINATED}"),
            }
        }
        Ok(())
    }

    #[inline]
    fn check_results(&mut self, place: &Place, block: Block, inst: Inst) -> Check {
        let body = &place.function.body;
        for reg in body.defined_regs(inst) {
            let previous = std::mem::replace(&mut self.homes[reg], block);
            require!(
                previous == Block::NONE && body.def(reg) == inst,
                "defines {reg}, which has another definition"
            );
            let is_selected = place.stage == Stage::Selected;
            require!(
                body.class(reg).is_some() == is_selected,
                "must give {reg} a register class in selected code, and in no other"
            );
            if !is_selected {
                let ty = body.ty(reg);
                require!(
                    symbols::is_type_of(body.dialect, ty),
                    "gives {ty}, which the target lacks"
                );
            }
            if place.stage == Stage::BanksSelected {
                require!(body.bank(reg).is_some(), "gives {reg} no bank");
            }
        }
        Ok(())
    }

    fn check_late_uses(&self, body: &Body) -> Result<(), (Inst, String)> {
        for &LateUse { inst, reg, block } in &self.late_uses {
            let home = self.homes[reg];
            if home == Block::NONE {
                return Err((inst, format!("uses {reg}, which nothing defines")));
            }
            // As in LLVM, code that cannot run may use anything.
            let is_dead = block != Block::ENTRY && !self.dominators.is_reachable(block);
            let is_available = if home == block {
                body.opcode(inst) == op::PHI
            } else {
                self.dominators.dominates(home, block)
            };
            if !is_available && !is_dead {
                return Err((inst, NOT_DOMINATED.into()));
            }
        }
        Ok(())
    }
}

const NOT_DOMINATED: &str = "uses a value that is not defined on every path to it";

/// What an instruction is part of.
struct Place<'a> {
    module: &'a Module,
    function: &'a Function,
    stage: Stage,
}

impl Place<'_> {
    #[inline]
    fn check_instruction(&self, block: Block, inst: Inst) -> Check {
        let body = &self.function.body;
        let opcode = body.opcode(inst);
        require!(may_hold(self.stage, opcode), "cannot be in {} code", stage_name(self.stage));
        if self.stage == Stage::Selected {
            return self.check_selected(inst);
        }
        operation::check(body, inst)?;
        self.check_references(block, inst)
    }
}

#[inline]
fn may_hold(stage: Stage, opcode: Opcode) -> bool {
    match opcode {
        op::COPY | op::PHI | op::INLINEASM | op::INLINEASM_PURE => true,
        op::REG_SEQUENCE | op::IMPLICIT_DEF => stage == Stage::Selected,
        op::G_SWITCH => stage == Stage::Input,
        op::G_ARGUMENT => stage < Stage::Legalized,
        op::G_CALL_FRAME => matches!(stage, Stage::Legalized | Stage::BanksSelected),
        op::G_DIVERGE_IF
        | op::G_DIVERGE_ELSE
        | op::G_DIVERGE_BREAK
        | op::G_DIVERGE_LOOP
        | op::G_RECONVERGE
        | op::G_MASK_MERGE
        | op::G_LANE_COPY => stage == Stage::BanksSelected,
        _ => opcode.machine_index().is_some() == (stage == Stage::Selected),
    }
}
