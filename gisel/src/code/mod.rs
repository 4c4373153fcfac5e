//! Reading and rewriting the code of a [`Module`], at any stage.
//!
//! [`Module::functions`] gives views, which are cheap to copy. [`Module::rewrite`] runs a custom
//! pass. Opcodes go by the names that they have in MIR: `G_ADD` and the like before selection, and
//! the target's after it.

mod edit;
mod operand;

pub use edit::Editor;
pub use operand::{Bank, MemoryAccess, Operand, Value};

use crate::ir::{self, Body, Entity, Props};
use crate::{Loc, Module, Type};
use std::fmt;

impl Module {
    /// The functions that have code, in the order of the input.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        let all = self.function_ids().iter().map(|&id| Function::new(self, id));
        all.filter(|function| !function.data.is_declaration())
    }
}

/// A function, in SSA form.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    module: &'a Module,
    data: &'a ir::Function,
}

impl<'a> Function<'a> {
    pub(crate) fn new(module: &'a Module, id: ir::FuncId) -> Function<'a> {
        Function { module, data: &module.functions[id] }
    }

    fn body(self) -> &'a Body {
        &self.data.body
    }

    /// The name of its symbol.
    pub fn name(self) -> &'a str {
        &self.data.name
    }

    /// Where it is in the input.
    pub fn loc(self) -> Loc {
        self.data.loc
    }

    /// Its calling convention, as LLVM IR spells it.
    pub fn convention(self) -> &'a str {
        self.data.convention.name
    }

    /// The types of its parameters. An aggregate is one parameter for each of its scalars and vectors.
    pub fn parameters(self) -> impl ExactSizeIterator<Item = Type> + use<'a> {
        self.data.params.iter().map(|param| param.ty)
    }

    /// The types of its results, flattened likewise.
    pub fn results(self) -> impl ExactSizeIterator<Item = Type> + use<'a> {
        self.data.results.iter().copied()
    }

    /// The value of one of LLVM's string attributes.
    pub fn attribute(self, key: &str) -> Option<&'a str> {
        self.data.attribute(key)
    }

    /// Its blocks, from the entry on. Once it is translated, each comes after its dominators.
    pub fn blocks(self) -> impl DoubleEndedIterator<Item = Block<'a>> + use<'a> {
        self.body().blocks().map(move |id| Block { function: self, id })
    }

    /// The instructions of all its blocks, in order.
    pub fn instructions(self) -> impl DoubleEndedIterator<Item = Instruction<'a>> + use<'a> {
        self.blocks().flat_map(Block::instructions)
    }
}

impl PartialEq for Function<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.data, other.data)
    }
}

impl Eq for Function<'_> {}

impl fmt::Debug for Function<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{:?}", self.name())
    }
}

/// A basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block<'a> {
    function: Function<'a>,
    id: ir::Block,
}

impl<'a> Block<'a> {
    /// Its place among the function's blocks, from 0.
    pub fn index(self) -> usize {
        self.id.index()
    }

    /// Its instructions: phis first, and terminators last.
    pub fn instructions(self) -> impl DoubleEndedIterator<Item = Instruction<'a>> + use<'a> {
        let Block { function, id } = self;
        function.body().insts(id).iter().map(move |&id| Instruction { function, id })
    }

    /// The blocks that its terminators name, in order and with repeats.
    pub fn successors(self) -> impl Iterator<Item = Block<'a>> + use<'a> {
        self.function.body().successors(self.id).map(move |id| Block { id, ..self })
    }
}

/// One instruction. It prints as a line of MIR, without the operands that its opcode implies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Instruction<'a> {
    function: Function<'a>,
    id: ir::Inst,
}

impl<'a> Instruction<'a> {
    /// The name of its opcode, such as `G_ADD`.
    pub fn opcode(self) -> &'static str {
        self.function.body().info(self.id).name
    }

    /// The place in the input that it comes from.
    pub fn loc(self) -> Loc {
        self.function.body().loc(self.id)
    }

    /// Its first result, if that is a value.
    pub fn result(self) -> Option<Value<'a>> {
        self.results().next()?.value()
    }

    /// All that it writes: values, or in selected code also machine registers.
    pub fn results(self) -> impl ExactSizeIterator<Item = Operand<'a>> + use<'a> {
        self.view(self.function.body().defs(self.id), 0)
    }

    /// Its other operands, in MIR's order. Memory operands are last.
    pub fn operands(self) -> impl ExactSizeIterator<Item = Operand<'a>> + use<'a> {
        let body = self.function.body();
        self.view(body.uses(self.id), body.defs(self.id).len())
    }

    /// One of [`Instruction::operands`].
    pub fn operand(self, index: usize) -> Option<Operand<'a>> {
        let body = self.function.body();
        self.view(body.uses(self.id).get(index..)?, body.defs(self.id).len() + index).next()
    }

    /// Its last memory operand, which for a copy of memory is the source's.
    pub fn memory(self) -> Option<MemoryAccess> {
        self.function.body().mem(self.id).map(MemoryAccess)
    }

    /// Whether it has a flag, named as in MIR: `nuw`, `nsw`, `exact`, `contract` and so on.
    pub fn has_flag(self, name: &str) -> bool {
        crate::mir::flag_named(name)
            .is_some_and(|it| self.function.body().flags(self.id).contains(it))
    }

    /// Whether it must run even if nothing uses its results.
    pub fn has_effects(self) -> bool {
        self.function.body().has_effects(self.id)
    }

    /// Whether it is a branch or a return.
    pub fn is_terminator(self) -> bool {
        self.function.body().props(self.id).contains(Props::TERMINATOR)
    }

    /// `first` counts the results too.
    fn view(
        self,
        operands: &'a [ir::Operand],
        first: usize,
    ) -> impl ExactSizeIterator<Item = Operand<'a>> + use<'a> {
        let body = self.function.body();
        let (name, opcode) = (body.dialect.names.operand, body.opcode(self.id));
        let view = move |(index, &it)| Operand::of(self.function, it, name(opcode, first + index));
        operands.iter().enumerate().map(view)
    }
}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::mir::print_inst_in(self.function.module, self.function.body(), self.id))
    }
}

impl fmt::Debug for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
