//! RegBankSelect: makes divergent control flow explicit, and gives each value a register bank.

mod balance;
mod check;
mod explain;
mod waterfall;

pub use check::BankChecker;

use crate::Result;
use crate::analysis::cfg::Structure;
use crate::analysis::uniformity::{Branches, Uniformity};
use crate::ir::{
    Bank, Block, Body, Flags, Function, Inst, IntPredicate, Opcode, Props, Reg, Type, op,
};
use crate::notes::{Notes, Topic};
use crate::reconverge::Reconverger;
use crate::reconverge::edit::{Constants, insert_value};
use waterfall::make_scalar;

/// What RegBankSelect needs to know of a machine.
pub trait Lanes {
    /// The opcode that makes a scalar of the first active lane's `i32`.
    const READ_FIRST_LANE: Opcode;

    /// Whether the scalar unit can do this instruction, given scalar operands.
    fn has_scalar_form(&self, body: &Body, inst: Inst) -> bool;

    /// Whether the `i32` result of an operation with no scalar form, if it is uniform, is worth
    /// reading into a scalar register, so that what is computed from it stays on the scalar unit.
    fn returns_to_scalar(&self, _opcode: Opcode) -> bool {
        false
    }

    /// The index of an `i32` operand that only a scalar register can supply.
    fn scalar_operand(&self, opcode: Opcode) -> Option<usize>;

    /// How many of its first operands, each of whole words, must be in scalar registers even if
    /// they are divergent. The instruction then runs in a waterfall loop.
    fn shared_operands(&self, opcode: Opcode) -> usize;
}

/// RegBankSelect for a machine with lanes. It keeps its memory between functions.
#[derive(Debug, Default)]
pub struct BankSelector {
    structure: Structure,
    uniformity: Uniformity,
    reconverger: Reconverger,
    constants: Constants,
    demoted: Vec<Inst>,
    /// Instructions that may have an operand in the wrong bank.
    constrained: Vec<(Block, Inst)>,
    rebuilt: Vec<Inst>,
}

fn is_scalar(body: &Body, reg: Reg) -> bool {
    // Only a value from a back edge has no bank yet. `demote_loop_phis` checks this optimistic
    // guess.
    matches!(body.bank(reg), None | Some(Bank::Scalar))
}

#[inline]
fn assign(body: &mut Body, inst: Inst, is_scalar: bool) {
    body.set_result_banks(inst, |ty| match ty {
        _ if is_scalar => Bank::Scalar,
        Type::I1 => Bank::Mask,
        _ => Bank::Vector,
    });
}

impl BankSelector {
    /// Needs a legalized function. Leaves it reconverged, with a bank for every register: the
    /// scalar one where the value is uniform, its operands are scalar and the operation has a
    /// scalar form.
    pub fn run<T: Lanes>(
        &mut self,
        function: &mut Function,
        target: &T,
        notes: &mut Notes,
    ) -> Result<()> {
        self.make_divergence_explicit(function, target)?;
        let body = &mut function.body;
        self.assign_in_order(body, target);
        if body.block_count() > 1 && self.structure.loops.has_loops() {
            self.demote_loop_phis(body);
        }
        if notes.wanted() {
            for &inst in body.blocks().flat_map(|block| body.insts(block)) {
                if let Some(text) = explain::explain(body, &self.uniformity, target, inst) {
                    notes.add(body.loc(inst), Topic::Bank, || text);
                }
            }
        }
        self.satisfy_constraints(body, target);
        body.check_size(function.loc)
    }

    /// Leaves `uniformity` up to date, and `structure` too if there is more than one block.
    fn make_divergence_explicit(
        &mut self,
        function: &mut Function,
        target: &impl Lanes,
    ) -> Result<()> {
        let Self { structure, uniformity, reconverger, constants, .. } = self;
        constants.clear();
        reconverger.make_reducible(&mut function.body, structure)?;
        uniformity.compute(function, structure, Branches::Inferred)?;
        if waterfall::insert_loops(&mut function.body, target, uniformity, constants)? {
            reconverger.make_reducible(&mut function.body, structure)?;
            uniformity.compute(function, structure, Branches::Inferred)?;
        }
        if uniformity.has_divergent_branch() {
            reconverger.reconverge(function, structure, uniformity)?;
            uniformity.compute(function, structure, Branches::Explicit)?;
        }
        Ok(())
    }

    fn assign_in_order(&mut self, body: &mut Body, target: &impl Lanes) {
        self.constrained.clear();
        for block in body.blocks() {
            for position in 0..body.insts(block).len() {
                let inst = body.insts(block)[position];
                let (opcode, is_uniform) =
                    (body.opcode(inst), self.uniformity.divergence(inst).is_none());
                let is_scalar = is_uniform
                    && (body.props(inst).contains(Props::UNIFORM)
                        || body.used_regs(inst).all(|reg| is_scalar(body, reg))
                            && target.has_scalar_form(body, inst));
                let returns = is_uniform && !is_scalar && target.returns_to_scalar(opcode);
                assign(body, inst, is_scalar || returns);
                if returns
                    || target.scalar_operand(opcode).is_some()
                    || target.shared_operands(opcode) != 0
                    || opcode == op::G_BRCOND && !is_uniform
                {
                    self.constrained.push((block, inst));
                }
            }
        }
    }

    /// Moves out of the scalar bank each loop phi whose back-edge input is not in it, and all that
    /// depends on such a phi.
    fn demote_loop_phis(&mut self, body: &mut Body) {
        for header in body.blocks().filter(|&block| self.structure.loops.is_header(block)) {
            let has_vector_input =
                |&&phi: &&Inst| !body.used_regs(phi).all(|reg| is_scalar(body, reg));
            self.demoted.extend(body.phis(header).iter().filter(has_vector_input));
        }
        while let Some(inst) = self.demoted.pop() {
            if body.defined_regs(inst).any(|reg| is_scalar(body, reg))
                && !body.props(inst).contains(Props::UNIFORM)
            {
                tracing::debug!(
                    opcode = body.info(inst).name,
                    "not scalar: a loop brings it a vector"
                );
                assign(body, inst, false);
                self.demoted
                    .extend(body.defined_regs(inst).flat_map(|reg| self.uniformity.users(reg)));
            }
        }
    }

    /// Inserts `readfirstlane` for the operands that only a scalar register can supply.
    fn satisfy_constraints<T: Lanes>(&mut self, body: &mut Body, target: &T) {
        let constrained = std::mem::take(&mut self.constrained);
        for group in constrained.chunk_by(|a, b| a.0 == b.0) {
            let block = group[0].0;
            std::mem::swap(&mut self.rebuilt, body.insts_mut(block));
            body.insts_mut(block).clear();
            for index in 0..self.rebuilt.len() {
                let inst = self.rebuilt[index];
                for operand in 0..target.shared_operands(body.opcode(inst)) {
                    let (value, loc) = (body.uses(inst)[operand].reg(), body.loc(inst));
                    body.uses_mut(inst)[operand] = make_scalar::<T>(body, block, value, loc).into();
                }
                if target.returns_to_scalar(body.opcode(inst))
                    && return_to_scalar(body, target, block, inst)
                {
                    continue;
                }
                body.append(block, inst);
                if let Some(operand) = target.scalar_operand(body.opcode(inst)) {
                    let value = body.uses(inst)[operand].reg();
                    body.uses_mut(inst)[operand] = read_first_lane::<T>(body, block, value).into();
                }
            }
            let branch = body.terminator(block);
            if body.opcode(branch) == op::G_BRCOND && self.uniformity.divergence(branch).is_some() {
                self.make_condition_scalar::<T>(body, block, branch);
            }
        }
        self.constrained = constrained;
        self.constants.place(body);
    }

    /// Makes the condition of a branch scalar. It was found uniform before reconvergence, and still
    /// is, but the new joins hide that from the analysis.
    fn make_condition_scalar<T: Lanes>(&mut self, body: &mut Body, block: Block, branch: Inst) {
        let (condition, loc) = (body.uses(branch)[0], body.loc(branch));
        tracing::debug!(%block, "uniform branch reads its condition from the first lane");
        let [zero, one] = [0, 1].map(|value| self.constants.int(body, Type::I32, value));
        let uses = [condition, one.into(), zero.into()];
        let word = insert_value(body, block, op::G_SELECT, Type::I32, &uses, loc);
        body.set_bank(word, Bank::Vector);
        let uses =
            [IntPredicate::Ne.into(), read_first_lane::<T>(body, block, word).into(), zero.into()];
        let holds = insert_value(body, block, op::G_ICMP, Type::I1, &uses, loc);
        [zero, one, holds].into_iter().for_each(|reg| body.set_bank(reg, Bank::Scalar));
        body.uses_mut(branch)[0] = holds.into();
    }
}

/// If `inst` was given a scalar result that it cannot write, appends it to `block` with a vector
/// one, and then a `readfirstlane`. Returns whether it did.
fn return_to_scalar<T: Lanes>(body: &mut Body, target: &T, block: Block, inst: Inst) -> bool {
    let (result, loc) = (body.result(inst), body.loc(inst));
    if !is_scalar(body, result)
        || body.used_regs(inst).all(|reg| is_scalar(body, reg))
            && target.has_scalar_form(body, inst)
    {
        return false;
    }
    tracing::debug!(%result, "a uniform result returns to the scalar unit");
    let (vector, uses) = (body.new_reg(Type::I32), body.uses(inst).to_vec());
    body.set_bank(vector, Bank::Vector);
    let compute = body.new_inst(body.opcode(inst), body.flags(inst), &[vector.into()], &uses, loc);
    let read =
        body.new_inst(T::READ_FIRST_LANE, Flags::empty(), &[result.into()], &[vector.into()], loc);
    body.append(block, compute);
    body.append(block, read);
    true
}

/// `value` as a scalar, for the last instruction of `block`.
fn read_first_lane<T: Lanes>(body: &mut Body, block: Block, value: Reg) -> Reg {
    if is_scalar(body, value) {
        return value;
    }
    let loc = body.loc(body.terminator(block));
    tracing::debug!(%value, "operand must be scalar: reading its first lane");
    let scalar = insert_value(body, block, T::READ_FIRST_LANE, Type::I32, &[value.into()], loc);
    body.set_bank(scalar, Bank::Scalar);
    scalar
}
