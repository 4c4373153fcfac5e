//! Checks the scalar values that selected instructions read: the constant bus, literals and SCC.

use super::Syntax;
use crate::select::{constant_bus, fits_literal};
use crate::target::registers::SCC;
use gisel::ir::{Body, Inst, Operand};
use gisel_amdgpu_isa::{ImplicitReg, OperandKind, OperandName, Pseudo, PseudoFlags};
use smallvec::SmallVec;

/// `is_scalar` tells the registers that are not VGPRs. The operands are known to fit their kinds.
pub fn check_reads(
    pseudo: Pseudo,
    uses: &[Operand],
    is_scalar: impl Fn(Operand) -> bool,
    syntax: &Syntax,
) -> Result<(), String> {
    let (info, processor) = (pseudo.info(), syntax.processor);
    // What is expanded later has limits of its own.
    if info.opcode.is_none() {
        return Ok(());
    }
    let (mut registers, mut literal) = (SmallVec::<[Operand; 4]>::new(), None);
    for (slot, &operand) in info.operands[info.defs.into()..].iter().zip(uses) {
        let name = slot.name.name();
        let is_source =
            matches!(slot.name, OperandName::Src0 | OperandName::Src1 | OperandName::Src2);
        let is_narrow = slot.ty.bits() <= 32;
        let value = match (slot.kind, operand) {
            (_, Operand::Imm(value)) if is_narrow && !(-(1 << 31)..1 << 32).contains(&value) => {
                return Err(format!("needs {name} to fit a 32-bit literal"));
            }
            (OperandKind::Field { .. }, _) => continue,
            // Such as the addend of `v_fmaak_f32`.
            (OperandKind::Immediate, Operand::Imm(value)) if is_source => value,
            (OperandKind::Immediate | OperandKind::Symbol, _) => continue,
            (_, Operand::Imm(value)) if processor.is_inline_constant(value, slot.ty) => continue,
            (_, Operand::Imm(_)) if !pseudo.allows_literal(processor) => {
                return Err(format!("cannot take a literal on {}, as {name} is", processor.name));
            }
            (_, Operand::Imm(value)) => value,
            _ => {
                registers.extend(
                    (is_scalar(operand) && !registers.contains(&operand)).then_some(operand),
                );
                continue;
            }
        };
        if !fits_literal(value, slot.ty) {
            return Err(format!("needs {name} to fit a 32-bit literal"));
        }
        let bits = if is_narrow { value & 0xffff_ffff } else { value };
        if literal.replace(bits).is_some_and(|other| other != bits) {
            return Err("has two different literals".into());
        }
    }
    let reads_vcc = info.implicit_uses.contains(&ImplicitReg::Vcc);
    let count = registers.len() + usize::from(literal.is_some()) + usize::from(reads_vcc);
    let limit = constant_bus(processor, pseudo);
    // Its lane number may be in M0, which is not on the bus.
    if count > limit && info.flags.contains(PseudoFlags::VALU) && pseudo != Pseudo::V_WRITELANE_B32
    {
        return Err(format!(
            "reads {count} SGPRs and literals, and the constant bus carries {limit}"
        ));
    }
    Ok(())
}

/// SCC is never live into a block, so `is_set` starts false in each.
pub fn follow_scc(body: &Body, inst: Inst, is_set: &mut bool) -> Result<(), String> {
    *is_set |= body.defs(inst) == [Operand::Phys(SCC)];
    let Some(info) = super::pseudo_info(body.opcode(inst)) else { return Ok(()) };
    if !*is_set && info.implicit_uses.contains(&ImplicitReg::Scc) {
        return Err("reads SCC, which nothing before it in its block sets".into());
    }
    *is_set |= info.implicit_defs.contains(&ImplicitReg::Scc);
    *is_set &= body.opcode(inst) != crate::select::opcode(Pseudo::SI_CALL);
    Ok(())
}
