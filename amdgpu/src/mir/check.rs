//! Checks selected code against the instruction table.

use super::Syntax;
use super::control::check_exits;
use super::scalars::{check_reads, follow_scc};
use crate::target::registers::{self, class_info};
use gisel::ir::{Bank, Body, Inst, Operand, op};
use gisel::mir::print_inst_for;
use gisel::{Error, Result};
use gisel_amdgpu_isa::{Class, OperandKind, OperandName, Pseudo, PseudoOperand};

/// Checks the operands of selected code that has passed the verifier.
pub fn check_selected(body: &Body, syntax: &Syntax) -> Result<()> {
    check_instructions(body, syntax)?;
    check_exits(body).map_err(|(inst, fault)| blame(body, syntax, inst, &fault))
}

fn blame(body: &Body, syntax: &Syntax, inst: Inst, fault: &str) -> Error {
    let (name, text) = (body.info(inst).name, print_inst_for(body, inst, syntax));
    Error::invalid(body.loc(inst), format!("{name} {fault}, in `{text}`"))
}

/// The part of [`check_selected`] that also holds for a fragment of a function.
pub fn check_instructions(body: &Body, syntax: &Syntax) -> Result<()> {
    for block in body.blocks() {
        let mut has_scc = false;
        for &inst in body.insts(block) {
            let checked = check(body, inst, syntax).and(follow_scc(body, inst, &mut has_scc));
            checked.map_err(|fault| blame(body, syntax, inst, &fault))?;
        }
    }
    Ok(())
}

/// The bank and the width in words of a register that has them.
fn shape(body: &Body, operand: Operand) -> Option<(Bank, u8)> {
    if let Operand::Phys(register) = operand {
        return registers::numbers(register).map(|(bank, numbers)| (bank, numbers.len() as u8));
    }
    let class = class_info(body.class(operand.as_reg()?)?);
    Some((class.bank, if let Operand::Part(_, part) = operand { part.words } else { class.words }))
}

fn check(body: &Body, inst: Inst, syntax: &Syntax) -> Result<(), String> {
    for &operand in body.uses(inst) {
        let (whole, part) = match operand {
            Operand::Part(reg, part) => (reg.into(), part),
            Operand::SubReg(part) if body.opcode(inst) == op::REG_SEQUENCE => {
                (body.defs(inst)[0], part)
            }
            _ => continue,
        };
        let end = usize::from(part.first) + usize::from(part.words);
        if shape(body, whole).is_some_and(|(_, words)| end > words.into()) {
            return Err("names a part that its register does not have".into());
        }
    }
    match body.opcode(inst).machine_index().and_then(Pseudo::from_index) {
        Some(pseudo) => check_pseudo(body, inst, pseudo, syntax),
        None if body.opcode(inst).is_inline_asm() => Ok(()),
        None => check_move(body, inst),
    }
}

/// Checks a copy, a phi or a sequence.
fn check_move(body: &Body, inst: Inst) -> Result<(), String> {
    let Some((bank, words)) = shape(body, body.defs(inst)[0]) else { return Ok(()) };
    let uses = body.uses(inst);
    for (index, &source) in uses.iter().enumerate().step_by(2) {
        let Some((source_bank, source_words)) = shape(body, source) else { continue };
        if source_bank == Bank::Vector && bank != Bank::Vector {
            return Err("moves a VGPR to an SGPR".into());
        }
        let wanted =
            if let Some(Operand::SubReg(part)) = uses.get(index + 1) { part.words } else { words };
        if source_words != wanted {
            return Err(format!("moves {source_words} words to {wanted}"));
        }
    }
    Ok(())
}

fn check_pseudo(body: &Body, inst: Inst, pseudo: Pseudo, syntax: &Syntax) -> Result<(), String> {
    if !pseudo.is_on(syntax.processor) {
        return Err(format!("is not an instruction of {}", syntax.processor.name));
    }
    if matches!(pseudo, Pseudo::SI_CALL | Pseudo::SI_TCRETURN) {
        return super::calls::check(body, inst, pseudo, syntax);
    }
    let (defs, uses) = (body.defs(inst), body.uses(inst));
    let (results, sources) = pseudo.info().operands.split_at(pseudo.info().defs.into());
    let is_extra = |operand: &Operand| matches!(operand, Operand::Mem(_) | Operand::Phys(_));
    let has_sources = uses.get(sources.len()..).is_some_and(|rest| rest.iter().all(is_extra));
    if defs.len() != results.len() || !has_sources {
        return Err(format!("needs {} results and {} operands", results.len(), sources.len()));
    }
    let is_product = pseudo.info().opcode.is_some_and(|it| it.info().class == Class::Matrix);
    for (&wanted, &operand) in results.iter().zip(defs).chain(sources.iter().zip(uses)) {
        // A sum may start from zero, and only the allocator moves it to AGPRs.
        let kind = match (wanted.name, operand) {
            (OperandName::Src2, Operand::Imm(0)) if is_product && wanted.tied_to.is_none() => {
                continue;
            }
            (_, Operand::Phys(reg)) if let Some(numbers) = registers::agpr_numbers(reg) => {
                let has_place = is_product || wanted.kind == OperandKind::Agpr;
                if has_place && numbers.len() == usize::from(wanted.ty.dwords(syntax.wave)) {
                    continue;
                }
                return Err("cannot take these AGPRs".into());
            }
            _ if is_product && wanted.kind == OperandKind::Agpr => OperandKind::Vgpr,
            _ => wanted.kind,
        };
        if !fits(body, &PseudoOperand { kind, ..wanted }, operand, syntax) {
            let (name, kind, ty) = (wanted.name.name(), wanted.kind, wanted.ty);
            return Err(format!("needs {name} to be {kind:?} {ty:?}"));
        }
    }
    let is_scalar = |operand| match (shape(body, operand), operand) {
        (Some((bank, _)), _) => bank != Bank::Vector,
        (None, Operand::Phys(register)) => registers::agpr_numbers(register).is_none(),
        (None, _) => false,
    };
    check_reads(pseudo, uses, is_scalar, syntax)
}

fn fits(body: &Body, wanted: &PseudoOperand, operand: Operand, syntax: &Syntax) -> bool {
    use OperandKind::*;
    let takes_register =
        matches!(wanted.kind, Vgpr | Sgpr | AnySource | AnyRegister | ScalarSource | LaneMask);
    if let Some((bank, words)) = shape(body, operand) {
        let is_vector = bank == Bank::Vector;
        let has_bank =
            matches!(wanted.kind, AnySource | AnyRegister) || is_vector == (wanted.kind == Vgpr);
        return takes_register && has_bank && words == wanted.ty.dwords(syntax.wave);
    }
    match operand {
        Operand::Phys(_) => takes_register && wanted.kind != Vgpr,
        Operand::Slot(_) => takes_register,
        Operand::Imm(_) => !matches!(wanted.kind, Vgpr | Agpr | Sgpr | AnyRegister | Block),
        Operand::Block(_) => wanted.kind == Block,
        Operand::Relocated { .. } | Operand::RelocatedFunction { .. } => wanted.kind == Symbol,
        _ => false,
    }
}
