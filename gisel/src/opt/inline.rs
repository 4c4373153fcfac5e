//! Inlines every call.
//!
//! Sizes are summed bottom-up, so growth past the limit is refused before anything is copied. The
//! copying is top-down, into the functions that stay: a chain of calls then costs its length, where
//! inlining each link into the next would cost the square.

use super::cursor::{Cursor, Pending};
use crate::analysis::cfg::BlockSorter;
use crate::analysis::weight::weigh;
use crate::ir::{
    Block, Body, Entity, FuncId, Function, Inst, MemFlags, MemOperand, Module, Operand, Param,
    ParamFlags, Reg, SideTable, Slot, StackSlot, Type, op,
};
use crate::limits::check_weight;
use crate::rewrite::Emit;
use crate::{Error, Loc, Result};
use slotmap::SecondaryMap;

#[derive(Clone, Copy)]
enum Size {
    /// It is on the current path of calls.
    Open,
    /// Its weight, with all that it calls.
    Known(usize),
}

struct Frame {
    id: FuncId,
    size: usize,
    calls: Vec<(FuncId, Loc)>,
}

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

fn stays(function: &Function) -> bool {
    !function.is_declaration() && !function.is_discardable()
}

fn calls(body: &Body) -> impl Iterator<Item = (FuncId, Loc)> {
    let blocks = body.blocks().take(if body.may_have(op::G_CALL) { usize::MAX } else { 0 });
    let insts = blocks.flat_map(|block| body.insts(block));
    let calls = insts.filter(|&&inst| body.opcode(inst) == op::G_CALL);
    calls.map(|&call| (body.uses(call)[0].function(), body.loc(call)))
}

/// The functions that stay and have calls, once it is sure that these can all be inlined.
fn plan(module: &Module) -> Result<Vec<FuncId>> {
    let open = |id: FuncId| {
        let body = &module.functions[id].body;
        let mut calls: Vec<_> = calls(body).collect();
        calls.reverse();
        weigh(body).map(|size| Frame { id, size, calls })
    };
    let mut sizes = SecondaryMap::new();
    let (mut callers, mut path, mut total) = (Vec::new(), Vec::new(), 0);
    for &root in module.function_ids().iter().filter(|&&id| stays(&module.functions[id])) {
        if !sizes.contains_key(root) {
            sizes.insert(root, Size::Open);
            path.push(open(root)?);
        }
        while let Some(frame) = path.last_mut() {
            let Some(&(id, loc)) = frame.calls.last() else {
                sizes.insert(frame.id, Size::Known(frame.size));
                path.pop();
                continue;
            };
            let refuse = |problem: &str| {
                let name = module.functions[id].name.escape_debug();
                Err(Error::unsupported(loc, format!("`{name}` {problem}")))
            };
            match sizes.get(id) {
                Some(&Size::Known(size)) => {
                    frame.size += size;
                    frame.calls.pop();
                    check_weight(frame.size, loc)?;
                }
                Some(Size::Open) => return refuse("calls itself, and recursion is not supported"),
                None if module.functions[id].is_declaration() => {
                    return refuse(
                        "is called but not defined; link its definition into the module",
                    );
                }
                None => {
                    sizes.insert(id, Size::Open);
                    path.push(open(id)?);
                }
            }
        }
        let function = &module.functions[root];
        if let Size::Known(size) = sizes[root] {
            total += size;
            check_weight(total, function.loc)?;
        }
        callers.extend(calls(&function.body).next().map(|_| root));
    }
    Ok(callers)
}

impl Inliner {
    pub(super) fn run(&mut self, module: &mut Module, pending: &mut Pending) -> Result<bool> {
        let (count, mut changed) = (module.function_ids().len(), false);
        // Nothing may call an entry point.
        if module.functions.values().all(|function| function.convention.is_entry) {
            let mut total = 0;
            for function in module.function_ids().iter().map(|&id| &module.functions[id]) {
                total += weigh(&function.body)?;
                check_weight(total, function.loc)?;
            }
        } else {
            for id in plan(module)? {
                let empty = Body::new(module.dialect);
                let mut body = std::mem::replace(&mut module.functions[id].body, empty);
                let outcome = self.inline_into(&mut Cursor::new(&mut body, pending), module);
                module.functions[id].body = body;
                outcome?;
                changed = true;
            }
        }
        module.retain_functions(|_, function| stays(function));
        Ok(changed || module.function_ids().len() < count)
    }

    fn inline_into(&mut self, cursor: &mut Cursor, module: &Module) -> Result<()> {
        self.tails.reset(cursor.body.block_count(), Block::NONE);
        // The copies of callees go last, so this walk meets their calls too.
        let mut next = 0;
        while next < cursor.body.block_count() {
            let (block, body) = (Block::new(next), &*cursor.body);
            next += 1;
            if !body.insts(block).iter().any(|&inst| body.opcode(inst) == op::G_CALL) {
                continue;
            }
            let mut outcome = Ok(());
            cursor.rewrite(block, |cursor, inst| {
                if cursor.body.opcode(inst) == op::G_CALL && outcome.is_ok() {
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
        cursor.jump(Block::new(cursor.body.block_count()));
        cursor.block = self.copy_body(cursor, &callee.body, &arguments);
        cursor.loc = cursor.body.loc(call);
        for index in 0..cursor.body.defs(call).len() {
            self.operands.clear();
            for &(inst, from) in &self.returns {
                let value = self.copies[callee.body.uses(inst)[index].reg()];
                self.operands.extend([Operand::Reg(value), from.into()]);
            }
            cursor.define(cursor.body.defs(call)[index].reg(), op::PHI, &self.operands);
        }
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
    fn copy_body(&mut self, cursor: &mut Cursor, callee: &Body, arguments: &[Reg]) -> Block {
        let body = &mut *cursor.body;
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
                (cursor.block, cursor.loc) = (moved(block), callee.loc(inst));
                cursor.inst(opcode, callee.flags(inst), defs, uses);
            }
        }
        after
    }
}
