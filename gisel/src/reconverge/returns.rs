//! Gives a function one exit, where lanes that return early can wait for the others.

use super::edit::{Constants, append};
use crate::analysis::cfg::Cfg;
use crate::ir::{Body, Operand, op};

/// Returns whether it had several. If so, some blocks may now be unreachable.
///
/// `G_UNREACHABLE` counts as a return: no lane gets there, but the wave may.
pub(super) fn unify_returns(body: &mut Body, cfg: &Cfg, constants: &mut Constants) -> bool {
    let ends = || cfg.blocks().filter(|&block| cfg.succs(block).is_empty());
    let Some(second) = ends().nth(1) else { return false };
    let returning = ends().find(|&block| body.opcode(body.terminator(block)) == op::G_RETURN);
    let model = body.terminator(returning.unwrap_or(second));
    let (exit, loc) = (body.new_block(), body.loc(model));

    tracing::debug!(%exit, "unified the returns");
    let (mut results, mut inputs) = (Vec::new(), Vec::new());
    for index in 0..body.uses(model).len() {
        let ty = body.ty(body.uses(model)[index].reg());
        inputs.clear();
        for block in ends() {
            let value = body.uses(body.terminator(block)).get(index).copied();
            let value = value.unwrap_or_else(|| constants.undefined(body, ty).into());
            inputs.extend([value, block.into()]);
        }
        let (phi, result) = body.new_value(op::PHI, ty, &inputs, loc);
        body.append(exit, phi);
        results.push(Operand::Reg(result));
    }
    append(body, exit, body.opcode(model), &results, loc);

    for block in ends() {
        if results.is_empty() && body.insts(block).len() == 1 {
            cfg.preds(block).iter().for_each(|&pred| body.redirect(pred, block, exit));
        } else if let Some(old) = body.insts_mut(block).pop() {
            append(body, block, op::G_BR, &[Operand::Block(exit)], body.loc(old));
        }
    }
    constants.place(body);
    true
}
