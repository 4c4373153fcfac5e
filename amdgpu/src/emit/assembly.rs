//! Assembles a statement of inline assembly, once its registers are known.
//!
//! Its instructions then join the function's like any others, so waits and hazards are cured
//! inside it and across its edges alike. Only the steps that rewrite instructions leave them alone.

use super::code::{Op, Span};
use super::errata::is_harmful_hint;
use super::waits::LdsOrder;
use crate::Target;
use crate::regalloc::Allocation;
use crate::target::assembly::{fill, run_of, special_words};
use crate::target::registers;
use gisel::ir::{self, Body, InlineAsm, Inst, PhysReg};
use gisel::{Error, Result};
use gisel_amdgpu_isa::{
    AssembleError, Assembled, Class, Opcode, Operand, SlotKind, Traits, ValueType, assemble, sgpr,
};

/// An instruction of a statement.
pub struct Written {
    /// `None` for a hint, since [`super::hints`] places those anew among the waits.
    pub op: Option<Op>,
    /// The index of the instruction that it branches to, which may be one past the last.
    pub target: Option<usize>,
}

fn operand_of(register: PhysReg) -> Option<Operand> {
    let Some((file, numbers)) = run_of(register) else {
        let index = match register {
            registers::VCC | registers::VCC_LO => sgpr::VCC,
            registers::M0 => sgpr::M0,
            _ => sgpr::EXEC,
        };
        return Some(Operand::Sgpr { index, dwords: special_words(register)? as u8 });
    };
    let (index, dwords) = (numbers.start as u8, numbers.len() as u8);
    let files = [
        Operand::Sgpr { index, dwords },
        Operand::Vgpr { index, dwords },
        Operand::Agpr { index, dwords },
    ];
    Some(files[usize::from(file)])
}

pub fn instructions(target: &Target, body: &Body, inst: Inst) -> Result<Vec<Written>> {
    let Target { processor, wave, .. } = *target;
    let operand = |number: usize| match body.operands(inst)[number] {
        ir::Operand::Phys(register) if let Some(register) = operand_of(register) => {
            Ok(register.display(processor, ValueType::B32).to_string())
        }
        other => Err(other.as_imm().unwrap_or(0)),
    };
    let expansion =
        InlineAsm::of(body.uses(inst)).expand(body.loc(inst), |it| fill(it, operand))?;
    let located = |AssembleError { offset, is_unsupported, message }| match is_unsupported {
        true => Error::unsupported(expansion.loc(offset), message),
        false => Error::invalid(expansion.loc(offset), message),
    };
    let all = assemble(processor, wave, &expansion.text).map_err(located)?;
    let reads_pc = all.iter().any(|it| it.instruction.opcode == Opcode::SGetpcB64);
    let written = |&Assembled { instruction, offset, target }| {
        let (info, loc) = (instruction.opcode.info(), expansion.loc(offset));
        // Waits may come between its instructions, so no distance in bytes would stay right.
        let is_computed = reads_pc && matches!(info.opcode, Opcode::SSetpcB64 | Opcode::SSwappcB64);
        if is_computed || target.is_none() && info.srcs.iter().any(|it| it.kind == SlotKind::Label)
        {
            return Err(Error::unsupported(
                loc,
                "a branch must lead to an instruction of its own statement",
            ));
        }
        let mut op = Op::new(instruction, loc);
        op.is_verbatim = true;
        op.may_alias_smem = match info.class {
            Class::Smem => info.traits.contains(Traits::LOADS),
            class => class != Class::Lds && info.traits.contains(Traits::STORES),
        };
        if info.traits.contains(Traits::TO_LDS) {
            // Programs write these in assembly so that they alone decide when to wait.
            op.lds_order = LdsOrder::Async;
        }
        let is_hint = matches!(info.opcode, Opcode::SClause | Opcode::SDelayAlu)
            || is_harmful_hint(info.opcode, processor);
        Ok(Written { op: (!is_hint).then_some(op), target })
    };
    all.iter().map(written).collect()
}

/// Counts the registers that statements name in their text, whether or not their constraints do.
pub fn count_registers(target: &Target, ops: &[Op], allocation: &mut Allocation) {
    let numbered_sgprs = Span::new(0, target.processor.resources.sgprs as u16);
    for &span in ops.iter().filter(|op| op.is_verbatim).flat_map(Op::touches) {
        allocation.uses_vcc |= span.overlaps(Span::VCC);
        let Allocation { sgprs, vgprs, agprs, .. } = allocation;
        for (file, count) in [(numbered_sgprs, sgprs), (Span::VGPRS, vgprs), (Span::AGPRS, agprs)] {
            if span.overlaps(file) {
                *count = (*count).max((span.end.min(file.end) - file.start).into());
            }
        }
    }
}
