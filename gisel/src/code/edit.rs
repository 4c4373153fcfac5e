//! Custom passes. Their edits are collected, applied together and then verified.

use super::{Function, Instruction, Operand, Value};
use crate::ir::{self, Bank, Body, Entity, Flags, Inst, Opcode, Reg, RegClass, SideTable, op};
use crate::rewrite::low_mask;
use crate::verify::Verifier;
use crate::{Error, Loc, Module, Result, Stage, Type};
use hashbrown::HashMap;

impl Module {
    /// Runs a custom pass on each function that has code. The module stays at its stage.
    ///
    /// It is an error if the pass gives one, misuses the [`Editor`], or leaves code that is not
    /// well-typed SSA. The compiler that takes the module next checks the rest of the stage's
    /// contract: legality, banks, and the operands of machine instructions.
    pub fn rewrite(
        mut self,
        mut pass: impl FnMut(&mut Editor<'_>) -> Result<()>,
    ) -> Result<Module> {
        let _span = tracing::debug_span!("custom-pass").entered();
        let (mut verifier, mut opcodes) = (Verifier::default(), HashMap::new());
        for index in 0..self.function_ids().len() {
            let id = self.function_ids()[index];
            if self.functions[id].is_declaration() {
                continue;
            }
            let function = Function::new(&self, id);
            let mut editor = Editor { function, opcodes, edits: Edits::default(), error: None };
            let outcome = pass(&mut editor);
            editor.error.map_or(outcome, Err)?;
            let edits = editor.edits;
            opcodes = editor.opcodes;
            edits.apply(&mut self.functions[id].body);
            verifier.function(&self, id, self.stage).map_err(|error| {
                let name = &self.functions[id].name;
                Error::invalid(
                    error.loc(),
                    format!("a pass left invalid code in {name:?}: {error}"),
                )
            })?;
        }
        Ok(self)
    }
}

/// Collects the edits of a pass to one function.
///
/// They take effect when the pass returns, so [`Editor::function`] shows the code as it was and may
/// be walked while editing. A mistake, such as an unknown opcode, is the error of [`Module::rewrite`].
pub struct Editor<'a> {
    function: Function<'a>,
    /// By name. It is filled when it is first needed.
    opcodes: HashMap<&'static str, Opcode>,
    edits: Edits,
    error: Option<Error>,
}

#[derive(Default)]
struct Edits {
    new_values: Vec<(Type, Option<Bank>, Option<RegClass>)>,
    /// Each goes before an instruction that the function has, or with `NONE` before them all.
    inserted: Vec<(Inst, Option<Reg>, Draft)>,
    changes: HashMap<Inst, Change>,
    renamed: HashMap<Reg, Reg>,
}

struct Draft {
    opcode: Opcode,
    operands: Vec<ir::Operand>,
}

enum Change {
    Remove,
    Replace(Draft),
    SetOperands(Vec<(usize, ir::Operand)>),
}

impl<'a> Editor<'a> {
    /// The function, as it was before the pass.
    pub fn function(&self) -> Function<'a> {
        self.function
    }

    /// A scalar constant of at most 64 bits, which any instruction may use. `bits` are truncated to
    /// the type. Selected code has immediates instead.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value<'a> {
        let (function, stage) = (self.function, self.function.module.stage);
        let bank =
            (stage >= Stage::BanksSelected).then(|| function.module.dialect.uniform_bank(ty));
        let value = self.new_value(ty, bank, None);
        if ty.is_vector() || ty.bits() > 64 {
            self.fail(function.loc(), format!("asks for a constant of type {ty}"));
            return value;
        }
        let opcode = if ty.is_float() { op::G_FCONSTANT } else { op::G_CONSTANT };
        let operands = vec![ir::Operand::Imm((bits & low_mask(ty.bits())) as i64)];
        self.edits.inserted.push((Inst::NONE, Some(value.reg), Draft { opcode, operands }));
        value
    }

    /// Adds an instruction with a result of type `ty`, after those already added `before` another.
    /// From RegBankSelect on a value needs more than a type, so use [`Editor::insert_like`].
    pub fn insert(
        &mut self,
        before: Instruction<'a>,
        opcode: &str,
        ty: Type,
        operands: &[Operand<'a>],
    ) -> Value<'a> {
        let value = self.new_value(ty, None, None);
        self.add(before, Some(value.reg), opcode, operands);
        value
    }

    /// [`Editor::insert`], for a result with the type, bank and register class of `model`.
    pub fn insert_like(
        &mut self,
        before: Instruction<'a>,
        opcode: &str,
        model: Value<'a>,
        operands: &[Operand<'a>],
    ) -> Value<'a> {
        self.owns(model.function);
        let value = self.new_value(model.ty, model.bank, model.class);
        self.add(before, Some(value.reg), opcode, operands);
        value
    }

    /// [`Editor::insert`], for an instruction that has no result.
    pub fn insert_effect(
        &mut self,
        before: Instruction<'a>,
        opcode: &str,
        operands: &[Operand<'a>],
    ) {
        self.add(before, None, opcode, operands);
    }

    /// Puts another instruction, with the same results and no flags, in the place of `old`.
    pub fn replace(&mut self, old: Instruction<'a>, opcode: &str, operands: &[Operand<'a>]) {
        if let Some(draft) = self.draft(old, opcode, operands) {
            self.change(old, Change::Replace(draft));
        }
    }

    /// Changes one of [`Instruction::operands`]. The instruction keeps its flags.
    pub fn set_operand(
        &mut self,
        of: Instruction<'a>,
        index: usize,
        operand: impl Into<Operand<'a>>,
    ) {
        let operand = operand.into();
        if !self.owns(of.function) || !self.owns_operand(operand) {
            return;
        }
        if of.operand(index).is_none() {
            return self.fail(of.loc(), format!("sets operand {index} of `{of}`, which has none"));
        }
        match self.edits.changes.get_mut(&of.id) {
            Some(Change::SetOperands(list)) => list.push((index, operand.data)),
            _ => self.change(of, Change::SetOperands(vec![(index, operand.data)])),
        }
    }

    /// Removes an instruction. Nothing may still use its results when the pass ends.
    pub fn remove(&mut self, instruction: Instruction<'a>) {
        if self.owns(instruction.function) {
            self.change(instruction, Change::Remove);
        }
    }

    /// Makes each operand that was `old` before the pass `new`. Operands that the pass gives are
    /// taken as they are, so `new` may be computed from `old`.
    pub fn replace_uses(&mut self, old: Value<'a>, new: Value<'a>) {
        if !self.owns(old.function) || !self.owns(new.function) {
            return;
        }
        let loc = old.definition().map_or(self.function.loc(), Instruction::loc);
        // Selected code has no types to speak of.
        if old.class != new.class || old.class.is_none() && old.ty != new.ty {
            let [old, new] =
                [old, new].map(|it| it.class().map_or(it.ty.to_string(), String::from));
            self.fail(loc, format!("replaces a value of {old} by one of {new}"));
        } else if self.edits.renamed.insert(old.reg, new.reg).is_some() {
            self.fail(loc, "replaces the uses of one value twice".into());
        }
    }

    fn new_value(&mut self, ty: Type, bank: Option<Bank>, class: Option<RegClass>) -> Value<'a> {
        let reg = Reg::new(self.function.body().reg_count() + self.edits.new_values.len());
        self.edits.new_values.push((ty, bank, class));
        Value { function: self.function, reg, ty, bank, class }
    }

    fn add(
        &mut self,
        at: Instruction<'a>,
        result: Option<Reg>,
        opcode: &str,
        uses: &[Operand<'a>],
    ) {
        if let Some(draft) = self.draft(at, opcode, uses) {
            self.edits.inserted.push((at.id, result, draft));
        }
    }

    fn draft(
        &mut self,
        at: Instruction<'a>,
        name: &str,
        operands: &[Operand<'a>],
    ) -> Option<Draft> {
        if !self.owns(at.function) || !operands.iter().all(|&it| self.owns_operand(it)) {
            return None;
        }
        let (dialect, stage) = (self.function.body().dialect, self.function.module.stage);
        if self.opcodes.is_empty() {
            self.opcodes.extend(dialect.all_generic_opcodes().map(|(it, info)| (info.name, it)));
            let machine = (dialect.machine_opcodes)().iter().zip((0..).map(Opcode::machine));
            let machine = machine.take_while(|_| stage == Stage::Selected);
            self.opcodes.extend(machine.map(|(info, it)| (info.name, it)));
        }
        let Some(&opcode) = self.opcodes.get(name) else {
            self.fail(at.loc(), format!("names {name:?}, which is no opcode at this stage"));
            return None;
        };
        Some(Draft { opcode, operands: operands.iter().map(|operand| operand.data).collect() })
    }

    fn change(&mut self, instruction: Instruction<'a>, change: Change) {
        if self.edits.changes.insert(instruction.id, change).is_some() {
            self.fail(instruction.loc(), format!("changes `{instruction}` in two ways"));
        }
    }

    fn owns_operand(&mut self, operand: Operand<'a>) -> bool {
        operand.function.is_none_or(|function| self.owns(function))
    }

    fn owns(&mut self, function: Function<'a>) -> bool {
        if function != self.function {
            self.fail(self.function.loc(), "uses the code of another function".into());
        }
        function == self.function
    }

    #[cold]
    fn fail(&mut self, loc: Loc, fault: String) {
        let message = format!("a pass on {:?} {fault}", self.function.name());
        self.error.get_or_insert(Error::invalid(loc, message));
    }
}

impl std::fmt::Debug for Editor<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Editor").field("function", &self.function).finish_non_exhaustive()
    }
}

impl Edits {
    fn apply(mut self, body: &mut Body) {
        for &(ty, bank, class) in &self.new_values {
            let reg = body.new_reg(ty);
            bank.into_iter().for_each(|bank| body.set_bank(reg, bank));
            class.into_iter().for_each(|class| body.set_class(reg, class));
        }
        let mut added_before = SideTable::filled(body.inst_count(), Vec::new());
        let mut list = Vec::new();
        for (at, result, Draft { opcode, operands }) in std::mem::take(&mut self.inserted) {
            let loc = if at == Inst::NONE { Loc::UNKNOWN } else { body.loc(at) };
            let result = result.map(ir::Operand::Reg);
            let inst = body.new_inst(opcode, Flags::empty(), result.as_slice(), &operands, loc);
            if at == Inst::NONE { list.push(inst) } else { added_before[at].push(inst) }
        }
        for block in body.blocks() {
            for inst in std::mem::take(body.insts_mut(block)) {
                list.append(&mut added_before[inst]);
                list.extend(self.edit(body, inst));
            }
            *body.insts_mut(block) = std::mem::take(&mut list);
        }
    }

    /// What stands in the place of `inst`.
    fn edit(&self, body: &mut Body, inst: Inst) -> Option<Inst> {
        for operand in body.uses_mut(inst) {
            if let ir::Operand::Reg(reg) | ir::Operand::Part(reg, _) = operand {
                *reg = self.renamed.get(reg).copied().unwrap_or(*reg);
            }
        }
        match self.changes.get(&inst) {
            None => {}
            Some(Change::Remove) => return None,
            Some(Change::Replace(Draft { opcode, operands })) => {
                body.set_opcode(inst, *opcode);
                body.set_flags(inst, Flags::empty());
                body.set_uses(inst, operands);
            }
            Some(Change::SetOperands(list)) => {
                list.iter().for_each(|&(index, operand)| body.uses_mut(inst)[index] = operand);
            }
        }
        Some(inst)
    }
}
