//! Calls in selected code: their operands, and what they say of their function.

use super::Syntax;
use crate::select::opcode;
use crate::target::convention::{Kind, RETURN_ADDRESS, STACK_POINTER};
use crate::target::function_info::FunctionInfo;
use crate::target::registers::{self, class_info, vgprs};
use gisel::ir::{Bank, Body, Function, Inst, Operand};
use gisel_amdgpu_isa::Pseudo;

/// Checks an `SI_CALL` or an `SI_TCRETURN`.
pub fn check(body: &Body, inst: Inst, pseudo: Pseudo, syntax: &Syntax) -> Result<(), String> {
    let (defs, uses) = (body.defs(inst), body.uses(inst));
    let (address, callee, rest, has_results) = match (pseudo, uses) {
        (Pseudo::SI_CALL, [address, callee, rest @ ..]) => {
            let places =
                [RETURN_ADDRESS].into_iter().chain((0..=u8::MAX).map(|it| vgprs(it.into(), 1)));
            let expected = places.map(Operand::Phys).take(defs.len().max(1));
            (address, callee, rest, expected.eq(defs.iter().copied()))
        }
        (_, [address, callee, Operand::Imm(0), rest @ ..]) => {
            (address, callee, rest, defs.is_empty())
        }
        _ => return Err("needs an address, a callee and a register mask".into()),
    };
    let class =
        if let &Operand::Reg(reg) = address { body.class(reg).map(class_info) } else { None };
    let is_register =
        |it: &Operand| matches!(*it, Operand::Phys(reg) if registers::numbers(reg).is_some());
    let fault = if !has_results {
        "writes the return address, and then its results from the first VGPR on"
    } else if class.is_none_or(|class| (class.bank, class.words) != (Bank::Scalar, 2)) {
        "needs its address in a virtual pair of SGPRs"
    } else if !matches!(callee, Operand::Function(_) | Operand::Imm(0)) {
        "needs a function, or 0, as its callee"
    } else if Kind::of_call(&rest[..rest.len().min(1)], syntax.processor).is_none() {
        "needs a register mask of this processor"
    } else if !rest[1..].iter().all(is_register) {
        "passes its arguments in SGPRs and VGPRs"
    } else {
        return Ok(());
    };
    Err(fault.into())
}

/// Finds again what selection noted of a function that has been read back.
pub fn survey(function: &mut Function) {
    let body = &function.body;
    let insts = || body.blocks().flat_map(|block| body.insts(block));
    let has_calls = insts().any(|&inst| body.opcode(inst) == opcode(Pseudo::SI_CALL));
    let has_dynamic_stack = insts().any(|&inst| body.defs(inst) == [Operand::Phys(STACK_POINTER)]);
    if has_calls || has_dynamic_stack {
        FunctionInfo::update(function, |info| {
            (info.has_calls, info.has_dynamic_stack) = (has_calls, has_dynamic_stack);
        });
    }
}
