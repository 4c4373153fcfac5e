//! The examples that stand beside the rules, and how a test turns one into code.

use super::table::Rule;
use super::{Search, Selection, Selector, SelectorInfo, explain};
use crate::ir::{
    Align, Bank, Block, Body, Dialect, Flags, FuncId, Function, Global, Initializer, Inst, Linkage,
    Module, Opcode, Operand, Param, Props, Reg, StackSlot, Stage, Type, op,
};
use crate::notes::Notes;
use crate::{Error, Loc, Result};

/// An `example` or a `miss` line.
#[derive(Debug)]
pub struct Example {
    /// An index into the table's rules.
    pub rule: u16,
    /// The rule must not be chosen for it.
    pub is_miss: bool,
    /// As it is written.
    pub text: &'static str,
    /// Those of its function.
    pub attributes: &'static [(&'static str, &'static str)],
    /// Operands before their users, so the root is last. Unknown values are `G_ARGUMENT`s.
    pub nodes: &'static [Node],
}

/// One instruction of an example.
#[derive(Debug)]
pub struct Node {
    /// What it does.
    pub opcode: Opcode,
    /// What it promises.
    pub flags: Flags,
    /// The type and bank of each result.
    pub results: &'static [(Type, Bank)],
    /// Its operands, with the memory operand last.
    pub operands: &'static [Argument],
}

/// An operand of a [`Node`].
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    /// The first result of that node.
    Node(u8),
    /// An operand that names no value.
    Is(Operand),
    /// A new block.
    Block,
    /// A new stack slot.
    Slot,
    /// A new global variable.
    Global,
}

/// An example as a module. Its one function takes the unknown values and returns the root's results.
#[derive(Clone, Debug)]
pub struct Built {
    /// It has banks, and is ready for selection.
    pub module: Module,
    /// Its one function.
    pub function: FuncId,
    /// The instruction that the rule is to select.
    pub root: Inst,
    /// The unknown values.
    pub inputs: Vec<Reg>,
    /// The root's results.
    pub results: Vec<Reg>,
}

impl Example {
    /// Makes the module.
    pub fn build(&self, dialect: &'static Dialect) -> Built {
        let mut module = Module::new(dialect);
        module.stage = Stage::BanksSelected;
        let mut function = Function::new("example".into(), dialect);
        function.attributes.extend(self.attributes.iter().map(|&(k, v)| (k.into(), v.into())));
        let body = &mut function.body;
        body.new_block();
        let (mut insts, mut inputs) = (Vec::new(), Vec::new());
        for node in self.nodes {
            let inst = node.build(&mut module, body, &insts);
            body.append(Block::ENTRY, inst);
            insts.push(inst);
            if node.opcode == op::G_ARGUMENT {
                inputs.push(body.result(inst));
            }
        }
        let root = insts[insts.len() - 1];
        let results: Vec<Reg> = body.defined_regs(root).collect();
        let returned: Vec<Operand> = results.iter().map(|&reg| reg.into()).collect();
        for block in body.blocks().skip(body.props(root).contains(Props::TERMINATOR).into()) {
            let exit = body.new_inst(op::G_RETURN, Flags::empty(), &[], &returned, Loc::UNKNOWN);
            body.append(block, exit);
        }
        function.params = inputs.iter().map(|&reg| Param::new(body.ty(reg))).collect();
        function.results = results.iter().map(|&reg| body.ty(reg)).collect();
        let function = module.add_function(function);
        Built { module, function, root, inputs, results }
    }
}

impl Node {
    fn build(&self, module: &mut Module, body: &mut Body, earlier: &[Inst]) -> Inst {
        let mut defs = Vec::new();
        for &(ty, bank) in self.results {
            let reg = body.new_reg(ty);
            body.set_bank(reg, bank);
            defs.push(reg.into());
        }
        let (bytes, align) = (64, Align::from_log2(4));
        let mut operand = |&argument: &Argument| match argument {
            Argument::Node(index) => body.result(earlier[usize::from(index)]).into(),
            Argument::Is(operand) => operand,
            Argument::Block => body.new_block().into(),
            Argument::Slot => body.slots.push(StackSlot { bytes, align }).into(),
            Argument::Global => Operand::Global(module.add_global(Global {
                name: format!("global{}", earlier.len()),
                loc: Loc::UNKNOWN,
                linkage: Linkage::Internal,
                symbol: Default::default(),
                address: None,
                space: self.results.first().map_or(0, |(ty, _)| ty.space()),
                bytes,
                align,
                is_constant: false,
                initializer: Initializer::Zero,
            })),
        };
        let uses: Vec<Operand> = self.operands.iter().map(&mut operand).collect();
        body.new_inst(self.opcode, self.flags, &defs, &uses, Loc::UNKNOWN)
    }
}

impl Built {
    /// The one function.
    pub fn function(&self) -> &Function {
        &self.module.functions[self.function]
    }

    /// The rule that the decision tree chooses for the root. It is an error if trying the table's
    /// forms one by one gives another.
    pub fn choice<T: SelectorInfo>(&self, target: &T) -> Result<Option<&'static Rule>> {
        let (mut body, mut selector) = (self.function().body.clone(), Selector::default());
        selector.survey.compute(target, &body);
        let mut cx = Selection::new(&mut body, &mut selector.survey, &mut selector.emitted);
        for &result in &self.results {
            cx.need(result);
        }
        cx.start_root(Block::ENTRY, self.root);
        let mut search = Search::new(target, &cx, &mut selector.memo);
        let table = T::table();
        let by_tree = T::decide(&mut search).map(|form| table.rule_of(&table.forms[form as usize]));
        let attempts = explain::attempts(&mut search);
        let by_table = attempts.iter().find(|attempt| attempt.failure.is_none());
        let names = [by_tree, by_table.map(|attempt| attempt.rule)].map(|r| r.map(|r| r.name));
        if names[0] != names[1] {
            return Err(Error::internal(Loc::UNKNOWN, format!("tree and table choose {names:?}")));
        }
        Ok(by_tree)
    }

    /// Gives `look` what a hook sees when the root is selected.
    #[doc(hidden)]
    pub fn inspect<T: SelectorInfo, R>(
        &self,
        target: &mut T,
        look: impl FnOnce(&mut T, &mut Selection) -> R,
    ) -> R {
        let (mut body, mut selector) = (self.function().body.clone(), Selector::default());
        selector.survey.compute(target, &body);
        let mut cx = Selection::new(&mut body, &mut selector.survey, &mut selector.emitted);
        cx.start_root(Block::ENTRY, self.root);
        look(target, &mut cx)
    }

    /// The selected code, in which nothing defines the inputs and nothing returns.
    pub fn select(&self, target: &mut impl SelectorInfo, notes: &mut Notes) -> Result<Body> {
        let mut body = self.function().body.clone();
        for block in body.blocks() {
            body.retain(block, |body, inst| {
                inst == self.root || !matches!(body.opcode(inst), op::G_ARGUMENT | op::G_RETURN)
            });
        }
        Selector::default().run_keeping(target, &mut body, &self.results, notes)?;
        Ok(body)
    }
}
