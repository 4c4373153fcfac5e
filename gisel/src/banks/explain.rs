//! Says in words why a value is in its bank.

use super::{Lanes, is_scalar};
use crate::analysis::uniformity::{Divergence, Reason, Uniformity};
use crate::ir::{Bank, Body, Inst, Props, op};

/// How an instruction came to differ between lanes, as a clause.
pub(super) fn cause(body: &Body, inst: Inst, Divergence { reason, origin }: Divergence) -> String {
    let name = |inst| match body.info(inst) {
        info if info.intrinsic.is_empty() => info.name,
        info => info.intrinsic,
    };
    let source = match body.mem(origin) {
        Some(mem) if !body.props(origin).contains(Props::DIVERGENT) => {
            format!("a load from {} memory", body.dialect.space(mem.space).name)
        }
        _ if body.opcode(origin) == op::G_LANE_COPY => "a loop with a divergent exit".to_owned(),
        _ => name(origin).to_owned(),
    };
    match reason {
        Reason::Source => format!("{} differs between lanes", name(inst)),
        Reason::PerLaneMemory => format!("{source} may read each lane's own"),
        _ if body.opcode(inst) == op::G_LANE_COPY => {
            "lanes take it out of its loop at different iterations".to_owned()
        }
        Reason::Operand => format!("it depends on {source}"),
        Reason::Join => format!("lanes arrive by different paths, which depend on {source}"),
        Reason::LoopExit => format!("it uses a value from a loop whose exit depends on {source}"),
    }
}

/// `None` for constants, and for an instruction that has no result and is no conditional branch.
pub(super) fn explain(
    body: &Body,
    uniformity: &Uniformity,
    target: &impl Lanes,
    inst: Inst,
) -> Option<String> {
    let divergence = uniformity.divergence(inst);
    match (body.opcode(inst), divergence) {
        (op::G_BRCOND, _) => return Some("uniform branch".to_owned()),
        (op::G_DIVERGE_IF | op::G_DIVERGE_LOOP, Some(divergence)) => {
            return Some(format!("divergent branch: {}", cause(body, inst, divergence)));
        }
        // These only keep track of lanes, for a branch that has its own note.
        (op::G_DIVERGE_ELSE | op::G_DIVERGE_BREAK | op::G_MASK_MERGE, _) => return None,
        (op::G_CONSTANT | op::G_FCONSTANT | op::G_IMPLICIT_DEF, _) => return None,
        _ => {}
    }
    let bank = body.bank(body.defined_regs(inst).next()?)?;
    let why = match divergence {
        Some(divergence) => format!("divergent, because {}", cause(body, inst, divergence)),
        None if bank == Bank::Scalar => "uniform".to_owned(),
        None if !target.has_scalar_form(body, inst) => {
            "uniform, but it has no scalar form".to_owned()
        }
        None => {
            let operand = body.used_regs(inst).find(|&reg| !is_scalar(body, reg))?;
            let name = body.info(body.def(operand)).name;
            format!("uniform, but its operand from {name} is not scalar")
        }
    };
    Some(format!(
        "{} in {}: {why}",
        body.info(inst).name,
        body.dialect.bank_name(bank).unwrap_or("no bank")
    ))
}
