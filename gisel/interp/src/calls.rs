//! Whom a call reaches and with what, and the stack that a function allocates as it runs.

use crate::{Cause, Machine, Memory, Operation, Region, Scalar, Value};
use gisel::analysis::call_graph::named_by;
use gisel::ir::{Align, Linkage, Operand, op};
use gisel::{FuncId, Module, Type};
use slotmap::SecondaryMap;
use std::rc::Rc;

/// Functions have addresses that no memory has, this far apart.
const FIRST_FUNCTION: u64 = 0x10_0000_0000;
const FUNCTION_BYTES: u64 = 256;
const STACK_ALIGN: Align = Align::from_log2(4);

pub(crate) struct Call {
    pub function: FuncId,
    pub arguments: Rc<[Value]>,
    /// The top of the stack is a `G_CALL_FRAME`, which goes when the callee returns.
    pub has_frame: bool,
}

pub(crate) fn addresses(module: &Module) -> SecondaryMap<FuncId, u64> {
    let address = |(index, &id): (u64, &FuncId)| match module.functions[id].linkage {
        Linkage::ExternWeak => (id, 0),
        _ => (id, FIRST_FUNCTION + index * FUNCTION_BYTES),
    };
    (0..).zip(module.function_ids()).map(address).collect()
}

/// Whether a value of one type can be taken for one of the other, as a pointer for an integer.
fn are_alike(one: Type, other: Type) -> bool {
    (one.lanes(), one.element_bits()) == (other.lanes(), other.element_bits())
}

impl Machine<'_> {
    /// What a `G_CALL` or a `G_CALL_INDIRECT` does.
    pub(crate) fn prepare_call(&self, operation: &Operation) -> Result<Call, Cause> {
        let body = operation.body();
        let (function, passed) = match operation.opcode() {
            op::G_CALL => (named_by(body, operation.inst), &operation.uses()[1..]),
            _ => (self.function_at(operation.defined(0, "callee")?)?, &operation.uses()[2..]),
        };
        if self.rules().is_legalized {
            return pass_words(operation, function, passed);
        }
        let callee = &self.module.functions[function];
        let result_types = || body.defined_regs(operation.inst).map(|reg| body.ty(reg));
        let fits = passed.len() >= callee.params.len()
            && result_types().count() <= callee.results.len()
            && result_types().zip(&callee.results).all(|(ty, &given)| are_alike(ty, given))
            && passed
                .iter()
                .zip(&callee.params)
                .all(|(it, param)| are_alike(body.ty(it.reg()), param.ty));
        if !fits {
            return Err(Cause::Unsupported(format!(
                "{:?} is called with another type",
                callee.name
            )));
        }
        let arguments = passed.iter().zip(&callee.params);
        let arguments =
            arguments.map(|(it, param)| Value { ty: param.ty, ..operation.frame.value(it.reg()) });
        Ok(Call { function, arguments: arguments.collect(), has_frame: false })
    }

    fn function_at(&self, address: u64) -> Result<FuncId, Cause> {
        let index = address.wrapping_sub(FIRST_FUNCTION) / FUNCTION_BYTES;
        let id = self.module.function_ids().get(index as usize).copied();
        id.filter(|&id| self.function_addresses[id] == address)
            .ok_or_else(|| Cause::Unsupported(format!("no function is at {address:#x}")))
    }

    /// Executes `G_CALL_FRAME`, `G_DYN_STACKALLOC`, `G_STACKSAVE` or `G_STACKRESTORE`. A mark counts the
    /// objects on the stack.
    pub(crate) fn move_stack(
        &mut self,
        operation: &Operation,
        stack: &mut Memory,
        results: &mut Vec<Scalar>,
    ) -> Result<(), Cause> {
        let (bytes, align) = match (operation.opcode(), operation.uses()) {
            (op::G_CALL_FRAME, &[Operand::Imm(bytes)]) => (bytes as u64, STACK_ALIGN),
            (op::G_DYN_STACKALLOC, &[_, Operand::Imm(align)]) => {
                (operation.defined(0, "size")?, Align::new(align as u64).unwrap_or(STACK_ALIGN))
            }
            (op::G_STACKSAVE, _) => {
                results.push(Scalar::new(operation.result_ty(0).bits(), stack.len() as u64));
                return Ok(());
            }
            _ => {
                let fixed = operation.frame.stack_base + operation.frame.slots.len();
                let mark = (operation.defined(0, "stack mark")? as usize).max(fixed);
                self.reserved -= stack.truncate(mark.min(stack.len()));
                return Ok(());
            }
        };
        self.reserve(bytes)?;
        let (ty, region) =
            (operation.result_ty(0), Region::undefined("a stack object", bytes as usize));
        results.push(Scalar::new(ty.bits(), stack.allocate(ty, align, region)));
        Ok(())
    }
}

/// A call in legal code, where `passed` are pairs of a register and a word.
fn pass_words(operation: &Operation, function: FuncId, passed: &[Operand]) -> Result<Call, Cause> {
    let (mut arguments, mut has_frame) = (Vec::new(), false);
    let undefined = Value { ty: Type::I32, elements: [Scalar::undefined(32)][..].into() };
    for pair in passed.chunks(2) {
        let &[Operand::Phys(register), Operand::Reg(word)] = pair else { continue };
        let index =
            operation.host.argument_index(register).ok_or_else(|| operation.unsupported())?;
        arguments.resize(arguments.len().max(index + 1), undefined.clone());
        arguments[index] = operation.frame.value(word);
        has_frame |= operation.body().defined_by(word, op::G_CALL_FRAME).is_some();
    }
    Ok(Call { function, arguments: arguments.into(), has_frame })
}
