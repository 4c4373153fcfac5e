//! A function under construction, and what all of its instructions have in common.

use super::{Flags, Function, ModuleBuilder, Owner};
use crate::ir::{self, Body, Inst, Opcode, Operand, Props, Reg, op};
use crate::verify::check_operation;
use crate::{Error, Loc, Result, Type};

/// The result of an instruction, a parameter or a constant, in one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    owner: Owner,
    reg: Reg,
    ty: Type,
}

impl Value {
    /// Its type.
    pub fn ty(self) -> Type {
        self.ty
    }
}

/// A basic block of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    owner: Owner,
    block: ir::Block,
}

/// Appends instructions to the current block of a function.
///
/// Parameters, constants, stack slots and the addresses of globals belong to no block: they may be
/// asked for at any time and used anywhere.
#[derive(Debug)]
#[must_use = "a function joins its module when it is finished"]
pub struct FunctionBuilder<'m> {
    pub(super) parent: &'m mut ModuleBuilder,
    pub(super) function: ir::Function,
    owner: Owner,
    pub(super) current: ir::Block,
    /// The number of the call in hand.
    pub(super) loc: Loc,
    /// The arguments, in order, and then the other values that go first in the entry block.
    prologue: Vec<Inst>,
    pub(super) phis: Vec<(ir::Block, Inst)>,
    pub(super) phi_inputs: Vec<(Inst, [Operand; 2])>,
}

impl<'m> FunctionBuilder<'m> {
    pub(super) fn new(parent: &'m mut ModuleBuilder, mut function: ir::Function) -> Self {
        let ir::Function { body, params, loc, .. } = &mut function;
        let argument = |(number, param): (i64, &ir::Param)| {
            body.new_value(op::G_ARGUMENT, param.ty, &[Operand::Imm(number)], *loc).0
        };
        let prologue = (0..).zip(params.iter()).map(argument).collect();
        parent.unfinished.get_or_insert(*loc);
        FunctionBuilder {
            parent,
            owner: Owner::new(),
            current: body.new_block(),
            loc: *loc,
            function,
            prologue,
            phis: Vec::new(),
            phi_inputs: Vec::new(),
        }
    }

    /// The place that errors will give for the next call that adds anything.
    pub fn next_loc(&self) -> Loc {
        Loc::at(self.parent.calls)
    }

    /// As [`ModuleBuilder::pointer`].
    pub fn pointer(&self, space: &str) -> Result<Type> {
        self.parent.pointer(space)
    }

    /// The parameter at `index`, from 0.
    pub fn param(&self, index: usize) -> Result<Value> {
        let count = self.function.params.len();
        let argument = self.prologue[..count].get(index).ok_or_else(|| {
            Error::invalid(self.next_loc(), format!("there is no parameter {index} among {count}"))
        })?;
        Ok(self.handle(self.function.body.result(*argument)))
    }

    /// A new, empty block. The current one stays current.
    pub fn block(&mut self) -> Block {
        Block { owner: self.owner, block: self.function.body.new_block() }
    }

    /// The block that instructions are appended to.
    pub fn current_block(&self) -> Block {
        Block { owner: self.owner, block: self.current }
    }

    /// Makes `block` current. Blocks may be filled in any order, and left and resumed.
    pub fn switch_to(&mut self, block: Block) -> Result<()> {
        self.owner.check(block.owner, "block", self.next_loc())?;
        self.current = block.block;
        Ok(())
    }

    /// Replaces the flags of the operation that gives `value`.
    pub fn set_flags(&mut self, value: Value, flags: Flags) -> Result<()> {
        self.owner.check(value.owner, "value", self.next_loc())?;
        let body = &mut self.function.body;
        body.set_flags(body.def(value.reg), flags.0);
        Ok(())
    }

    /// Adds the function to its module. Every block must have a terminator.
    pub fn finish(mut self) -> Result<Function> {
        self.begin();
        let body = &self.function.body;
        if let Some(block) = body.blocks().find(|&block| body.terminators(block).is_empty()) {
            let loc = body.insts(block).last().map_or(self.loc, |&last| body.loc(last));
            let message = format!("the block {block} has no terminator, such as `jump` or `ret`");
            return Err(Error::invalid(loc, message));
        }
        let body = &mut self.function.body;
        self.phi_inputs.sort_by_key(|&(phi, _)| phi);
        for inputs in self.phi_inputs.chunk_by(|a, b| a.0 == b.0) {
            let uses: Vec<Operand> = inputs.iter().flat_map(|&(_, pair)| pair).collect();
            body.set_uses(inputs[0].0, &uses);
        }
        body.insts_mut(ir::Block::ENTRY).splice(..0, self.prologue);
        self.phis.sort_unstable();
        for phis in self.phis.chunk_by(|a, b| a.0 == b.0) {
            body.insts_mut(phis[0].0).splice(..0, phis.iter().map(|&(_, phi)| phi));
        }
        self.parent.unfinished.take_if(|loc| *loc == self.function.loc);
        Ok(Function {
            owner: self.parent.owner,
            id: self.parent.module.add_function(self.function),
        })
    }
}

impl FunctionBuilder<'_> {
    /// Starts a call that adds something.
    pub(super) fn begin(&mut self) {
        self.loc = self.parent.start_call();
    }

    pub(super) fn body(&mut self) -> &mut Body {
        &mut self.function.body
    }

    pub(super) fn error(&self, message: impl Into<String>) -> Error {
        Error::invalid(self.loc, message)
    }

    pub(super) fn handle(&self, reg: Reg) -> Value {
        Value { owner: self.owner, reg, ty: self.function.body.ty(reg) }
    }

    pub(super) fn operand(&self, value: Value) -> Result<Operand> {
        self.owner.check(value.owner, "value", self.loc).map(|()| value.reg.into())
    }

    pub(super) fn operands(&self, values: &[Value]) -> Result<Vec<Operand>> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    pub(super) fn label(&self, block: Block) -> Result<Operand> {
        self.owner.check(block.owner, "block", self.loc).map(|()| block.block.into())
    }

    /// An instruction that is in no block, and not checked yet.
    pub(super) fn create(
        &mut self,
        opcode: Opcode,
        results: &[Type],
        uses: &[Operand],
    ) -> Result<Inst> {
        let (body, loc) = (&mut self.function.body, self.loc);
        body.check_size(loc)?;
        let defs: smallvec::SmallVec<[Operand; 2]> =
            results.iter().map(|&ty| body.new_reg(ty).into()).collect();
        Ok(body.new_inst(opcode, ir::Flags::empty(), &defs, uses, loc))
    }

    pub(super) fn append(&mut self, inst: Inst) -> Result<()> {
        let body = &mut self.function.body;
        if body
            .insts(self.current)
            .last()
            .is_some_and(|&it| body.props(it).contains(Props::TERMINATOR))
        {
            return Err(self.error("the current block has ended; switch to another"));
        }
        body.append(self.current, inst);
        Ok(())
    }

    /// Checks an instruction and appends it.
    pub(super) fn emit(
        &mut self,
        opcode: Opcode,
        results: &[Type],
        uses: &[Operand],
    ) -> Result<Inst> {
        let inst = self.create(opcode, results, uses)?;
        check_operation(&self.function.body, inst)?;
        self.append(inst).map(|()| inst)
    }

    pub(super) fn value(&mut self, opcode: Opcode, ty: Type, uses: &[Operand]) -> Result<Value> {
        let inst = self.emit(opcode, &[ty], uses)?;
        Ok(self.handle(self.function.body.result(inst)))
    }

    /// A value that belongs to no block.
    pub(super) fn hoisted(&mut self, opcode: Opcode, ty: Type, uses: &[Operand]) -> Result<Value> {
        let inst = self.create(opcode, &[ty], uses)?;
        self.prologue.push(inst);
        Ok(self.handle(self.function.body.result(inst)))
    }

    pub(super) fn results(&self, inst: Inst) -> Vec<Value> {
        self.function.body.defined_regs(inst).map(|reg| self.handle(reg)).collect()
    }
}
