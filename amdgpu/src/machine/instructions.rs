//! Reads and builds machine instructions.

use crate::select::opcode;
use gisel::ir::{Body, Flags, Inst, MemOperand, Operand};
use gisel::{Error, Loc, Result};
use gisel_amdgpu_isa::{ImplicitReg, OperandKind, OperandName, Processor, Pseudo};
use smallvec::SmallVec;

/// `None` for a `COPY`, a `PHI` and the other opcodes that belong to no target.
#[inline]
pub fn pseudo_of(body: &Body, inst: Inst) -> Option<Pseudo> {
    body.opcode(inst).machine_index().and_then(Pseudo::from_index)
}

/// Builds the variant of `pseudo` for `processor`. Operands that are not `named` get their defaults.
pub fn build(
    body: &mut Body,
    processor: &Processor,
    pseudo: Pseudo,
    named: &[(OperandName, Operand)],
    mem: Option<MemOperand>,
    loc: Loc,
) -> Result<Inst> {
    let missing = || Error::unsupported(loc, format!("{} has no {pseudo:?}", processor.name));
    let pseudo = pseudo.on(processor).ok_or_else(missing)?;
    let mut operands = SmallVec::<[Operand; 10]>::new();
    for slot in pseudo.info().operands {
        operands.push(match (named.iter().find(|given| given.0 == slot.name), slot.kind) {
            (Some(given), _) => given.1,
            (None, OperandKind::Field { default }) => Operand::Imm(default.into()),
            (None, _) => Operand::Imm(0),
        });
    }
    operands.extend(mem.map(Operand::Mem));
    let (defs, uses) = operands.split_at(pseudo.info().defs.into());
    Ok(body.new_inst(opcode(pseudo), Flags::empty(), defs, uses, loc))
}

pub fn scc_is_live_before(body: &Body, inst: Inst, is_live_after: bool) -> bool {
    pseudo_of(body, inst).map(Pseudo::info).map_or(is_live_after, |info| {
        info.implicit_uses.contains(&ImplicitReg::Scc)
            || is_live_after && !info.implicit_defs.contains(&ImplicitReg::Scc)
    })
}
