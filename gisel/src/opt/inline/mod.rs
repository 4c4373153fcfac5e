//! Inlines calls, and drops the functions that nothing then needs.
//!
//! The copying is top-down, into the functions that stay: a chain of calls then costs its length,
//! where inlining each link into the next would cost the square.

mod plan;

use super::DeadCode;
use super::cursor::{Cursor, Pending};
use crate::analysis::call_graph::{named_by, references};
use crate::analysis::cfg::BlockSorter;
use crate::analysis::weight::weigh;
use crate::ir::{
    Block, Body, Entity, Function, Inst, MemFlags, MemOperand, Module, Operand, Param, ParamFlags,
    Reg, SideTable, Slot, StackSlot, Type, op,
};
use crate::limits::check_weight;
use crate::rewrite::Emit;
use crate::{Error, Loc, Result};
use plan::Plan;

#[derive(Default)]
pub(super) struct Inliner {
    /// The block that now holds the terminator of each one that was split.
    tails: SideTable<Block, Block>,
    /// The caller's register for each of the callee's.
    copies: SideTable<Reg, Reg>,
    /// The callee's returns, each with the caller's copy of its block.
    returns: Vec<(Inst, Block)>,
    operands: Vec<Operand>,
    sorter: BlockSorter,
}

/// Makes a direct call of each indirect one whose address is that of a function of its signature.
fn devirtualize(module: &mut Module) {
    for index in 0..module.function_ids().len() {
        let id = module.function_ids()[index];
        let body = &module.functions[id].body;
        if !body.may_have(op::G_CALL_INDIRECT) {
            continue;
        }
        let direct = |call: Inst| {
            let address = body.defined_by(body.uses(call)[0].reg(), op::G_FUNCTION_ADDRESS)?[0];
            let [callee, wanted] =
                [address.function(), named_by(body, call)].map(|it| &module.functions[it]);
            let agrees = std::ptr::eq(callee.convention, wanted.convention)
                && callee.results == wanted.results
                && callee.params.iter().map(|it| it.ty).eq(wanted.params.iter().map(|it| it.ty));
            agrees.then(|| (call, [&[address], &body.uses(call)[2..]].concat()))
        };
        let calls = references(body).filter(|&inst| body.opcode(inst) == op::G_CALL_INDIRECT);
        let calls: Vec<_> = calls.filter_map(direct).collect();
        let body = &mut module.functions[id].body;
        for (call, uses) in calls {
            body.set_opcode(call, op::G_CALL);
            body.set_uses(call, &uses);
        }
        // An unused address would keep its function in the module.
        DeadCode::default().run(body);
    }
}

/// Fails at the first call that is left.
pub(super) fn refuse_calls(module: &Module) -> Result<()> {
    for body in module.function_ids().iter().map(|&id| &module.functions[id].body) {
        let Some(inst) = references(body).next() else { continue };
        let callee = &module.functions[named_by(body, inst)];
        let name = callee.name.escape_debug();
        let message = match body.opcode(inst) {
            op::G_CALL if callee.is_declaration() => {
                format!("`{name}` is called but not defined; link its definition into the module")
            }
            op::G_CALL => format!("`{name}` calls itself, and recursion is not supported"),
            _ => "indirect calls and the addresses of functions are not supported".into(),
        };
        return Err(Error::unsupported(body.loc(inst), message));
    }
    Ok(())
}

fn is_inlined(body: &Body, inst: Inst, plan: &Plan) -> bool {
    body.opcode(inst) == op::G_CALL && plan.inlines(named_by(body, inst))
}

impl Inliner {
    pub(super) fn run(
        &mut self,
        module: &mut Module,
        pending: &mut Pending,
        can_be_called: &dyn Fn(&Function) -> bool,
    ) -> Result<()> {
        // Nothing may call an entry point.
        if module.functions.values().all(|it| it.convention.is_entry && !it.is_declaration()) {
            let mut total = 0;
            for function in module.function_ids().iter().map(|&id| &module.functions[id]) {
                total += weigh(&function.body)?;
                check_weight(total, function.loc)?;
            }
            return Ok(());
        }
        devirtualize(module);
        let plan = Plan::new(module, can_be_called)?;
        for index in 0..module.function_ids().len() {
            let id = module.function_ids()[index];
            let body = &module.functions[id].body;
            if plan.stays(id) && references(body).any(|inst| is_inlined(body, inst, &plan)) {
                let empty = Body::new(module.dialect);
                let mut body = std::mem::replace(&mut module.functions[id].body, empty);
                let outcome = self.inline_into(&mut Cursor::new(&mut body, pending), module, &plan);
                module.functions[id].body = body;
                outcome?;
            }
        }
        module.retain_functions(|id, _| plan.stays(id));
        Ok(())
    }

    fn inline_into(&mut self, cursor: &mut Cursor, module: &Module, plan: &Plan) -> Result<()> {
        self.tails.reset(cursor.body.block_count(), Block::NONE);
        // The copies of callees go last, so this walk meets their calls too.
        let mut next = 0;
        while next < cursor.body.block_count() {
            let (block, body) = (Block::new(next), &*cursor.body);
            next += 1;
            if !body.insts(block).iter().any(|&inst| is_inlined(body, inst, plan)) {
                continue;
            }
            let mut outcome = Ok(());
            cursor.rewrite(block, |cursor, inst| {
                if is_inlined(cursor.body, inst, plan) && outcome.is_ok() {
                    let callee = &module.functions[cursor.body.uses(inst)[0].function()];
                    outcome = self.inline_call(cursor, inst, callee);
                } else {
                    cursor.keep(inst);
                }
            })?;
            outcome?;
            self.tails.grow(cursor.body.block_count(), Block::NONE);
            self.tails[block] = cursor.block;
        }
        cursor.commit();
        let body = &mut *cursor.body;
        for block in body.blocks() {
            for position in 0..body.phis(block).len() {
                let tail = |from| Some(self.tails[from]).filter(|&tail| tail != Block::NONE);
                body.rename_phi_inputs(body.insts(block)[position], |from| {
                    tail(from).or(Some(from))
                });
            }
        }
        self.sorter.run(body);
        Ok(())
    }

    /// Ends the cursor's block with a jump to a copy of the callee, and goes on where this returns to.
    fn inline_call(&mut self, cursor: &mut Cursor, call: Inst, callee: &Function) -> Result<()> {
        tracing::debug!(callee = callee.name, "inlined");
        let mut arguments: Vec<Reg> = cursor.body.used_regs(call).collect();
        for (argument, param) in arguments.iter_mut().zip(&callee.params) {
            if param.flags.contains(ParamFlags::BY_VAL) {
                *argument = Self::copy_by_value(cursor, *argument, param)?;
            }
        }
        // What the callee allocates must not pile up in a loop of the caller.
        let stack = cursor.body.dialect.pointer(cursor.body.dialect.stack_space);
        let stack = stack.filter(|_| callee.body.may_have(op::G_DYN_STACKALLOC));
        let mark = stack.map(|ty| cursor.op(op::G_STACKSAVE, ty, &[]));
        cursor.jump(Block::new(cursor.body.block_count()));
        cursor.block = self.copy_body(cursor, callee, &arguments, cursor.body.loc(call));
        cursor.loc = cursor.body.loc(call);
        for index in 0..cursor.body.defs(call).len() {
            self.operands.clear();
            for &(inst, from) in &self.returns {
                let value = self.copies[callee.body.uses(inst)[index].reg()];
                self.operands.extend([Operand::Reg(value), from.into()]);
            }
            cursor.define(cursor.body.defs(call)[index].reg(), op::PHI, &self.operands);
        }
        mark.into_iter().for_each(|mark| cursor.effect(op::G_STACKRESTORE, &[mark.into()]));
        Ok(())
    }

    fn copy_by_value(cursor: &mut Cursor, source: Reg, param: &Param) -> Result<Reg> {
        let (dialect, space) = (cursor.body.dialect, param.ty.space());
        let is_reachable = space == dialect.stack_space || Some(space) == dialect.flat_space;
        let (Some(pointee), Some(stack), true) =
            (param.pointee, dialect.pointer(dialect.stack_space), is_reachable)
        else {
            let message = format!("a `byval` argument in address space {space} is not supported");
            return Err(Error::unsupported(cursor.loc, message));
        };
        let slot = cursor.body.slots.push(StackSlot { bytes: pointee.bytes, align: pointee.align });
        let copy = cursor.op(op::G_FRAME_INDEX, stack, &[slot.into()]);
        let length = cursor.constant(dialect.word, pointee.bytes);
        let mem = |flags, space| MemOperand::new(flags, Type::I8, space, pointee.align).into();
        let (written, read) = (mem(MemFlags::STORE, stack.space()), mem(MemFlags::LOAD, space));
        let uses = [copy.into(), source.into(), length.into(), written, read];
        cursor.effect(op::G_MEMCPY, &uses);
        Ok(cursor.cast(op::G_ADDRSPACE_CAST, param.ty, copy))
    }

    /// Appends the callee's blocks, and then the empty one that its returns branch to.
    fn copy_body(
        &mut self,
        cursor: &mut Cursor,
        callee: &Function,
        arguments: &[Reg],
        call: Loc,
    ) -> Block {
        // Code from a library has only its function's place, and is better blamed on this call.
        let place = |loc| if loc == callee.loc { call } else { loc };
        let (body, callee) = (&mut *cursor.body, &callee.body);
        let (first_block, first_slot) = (body.block_count(), body.slots.len());
        for &slot in callee.slots.values() {
            body.slots.push(slot);
        }
        self.copies.reset(callee.reg_count(), Reg::NONE);
        for block in callee.blocks() {
            body.new_block();
            for &inst in callee.insts(block) {
                for reg in callee.defined_regs(inst) {
                    self.copies[reg] = match callee.opcode(inst) {
                        op::G_ARGUMENT => arguments[callee.uses(inst)[0].imm() as usize],
                        _ => body.new_reg(callee.ty(reg)),
                    };
                }
            }
        }
        let after = body.new_block();

        self.returns.clear();
        let moved = |block: Block| Block::new(first_block + block.index());
        for block in callee.blocks() {
            for &inst in callee.insts(block) {
                let (mut opcode, defs) = (callee.opcode(inst), callee.defs(inst));
                self.operands.clear();
                match opcode {
                    op::G_ARGUMENT => continue,
                    op::G_RETURN => {
                        self.returns.push((inst, moved(block)));
                        self.operands.push(after.into());
                        opcode = op::G_BR;
                    }
                    _ => self.operands.extend(callee.operands(inst).iter().map(|&it| match it {
                        Operand::Reg(reg) => self.copies[reg].into(),
                        Operand::Block(target) => moved(target).into(),
                        Operand::Slot(slot) => Slot::new(first_slot + slot.index()).into(),
                        other => other,
                    })),
                }
                let (defs, uses) = self.operands.split_at(defs.len());
                (cursor.block, cursor.loc) = (moved(block), place(callee.loc(inst)));
                cursor.inst(opcode, callee.flags(inst), defs, uses);
            }
        }
        after
    }
}
