//! Verifies banks and masks. The interpreter runs one lane at a time, so it cannot see these
//! mistakes.

use super::balance::BalanceChecker;
use super::explain::cause;
use crate::analysis::cfg::Structure;
use crate::analysis::uniformity::{Branches, Escape, Uniformity};
use crate::ir::{Bank, Body, Function, Inst, Props, Type, op};
use crate::{Error, Result};

/// The verifier of RegBankSelect's result. It keeps its memory between functions.
#[derive(Debug, Default)]
pub struct BankChecker {
    structure: Structure,
    uniformity: Uniformity,
    balance: BalanceChecker,
}

impl BankChecker {
    /// Needs a well-formed function with banks. Fails at the first divergent value in a scalar
    /// register, unbalanced mask, or value that leaves a divergent loop uncopied.
    pub fn run(&mut self, function: &Function) -> Result<()> {
        let body = &function.body;
        self.structure.compute(body);
        self.uniformity.compute(function, &self.structure, Branches::Explicit)?;
        self.balance.run(body, &self.structure.cfg)?;
        for &escape in self.uniformity.divergent_escapes() {
            check_escape(body, escape)?;
        }
        let mut insts = body.blocks().flat_map(|block| body.insts(block));
        insts.try_for_each(|&inst| self.check_inst(body, inst))
    }

    fn check_inst(&self, body: &Body, inst: Inst) -> Result<()> {
        let fail = |message: String| Err(Error::invalid(body.loc(inst), message));
        let divergence = self.uniformity.divergence(inst);
        if let Some(divergence) = divergence.filter(|_| body.opcode(inst) == op::G_BRCOND) {
            let cause = cause(body, inst, divergence);
            return fail(format!("G_BRCOND needs a uniform condition, but {cause}"));
        }
        for reg in body.defined_regs(inst) {
            let Some(bank) = body.bank(reg) else { return fail(format!("{reg} has no bank")) };
            let (name, ty) = (body.dialect.bank_name(bank).unwrap_or("no bank"), body.ty(reg));
            if bank != Bank::Scalar {
                if (bank == Bank::Mask) != (ty == Type::I1) {
                    return fail(format!("{reg} is {ty}, which the {name} bank cannot hold"));
                }
            } else if let Some(divergence) = divergence {
                let cause = cause(body, inst, divergence);
                return fail(format!("{reg} is in the {name} bank but is divergent: {cause}"));
            } else if !body.props(inst).contains(Props::UNIFORM)
                && let Some(operand) = body.used_regs(inst).find(|&r| body.bank(r) != Some(bank))
            {
                return fail(format!(
                    "{reg} is in the {name} bank, but its operand {operand} is not"
                ));
            }
        }
        Ok(())
    }
}

fn check_escape(body: &Body, Escape { value, user, .. }: Escape) -> Result<()> {
    let is_kept = match body.opcode(body.def(value)) {
        op::G_LANE_COPY | op::G_MASK_MERGE | op::G_DIVERGE_BREAK => true,
        // A mask that gathers lanes in a branch of the loop reaches its end through a phi.
        op::PHI if body.ty(value) == Type::I1 => body.used_regs(body.def(value)).all(|input| {
            matches!(body.opcode(body.def(input)), op::PHI | op::G_DIVERGE_BREAK)
                || body.constant(input) == Some(0)
        }),
        _ => false,
    };
    if is_kept {
        return Ok(());
    }
    let keeper = if body.ty(value) == Type::I1 { "G_MASK_MERGE" } else { "G_LANE_COPY" };
    let message = format!(
        "{value} is used after a loop that lanes leave at different times, without a {keeper} inside it"
    );
    Err(Error::invalid(body.loc(user), message))
}
