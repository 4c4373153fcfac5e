//! Calls, phis and terminators.

use super::{Block, Function, FunctionBuilder, Value};
use crate::ir::{self, Inst, Operand, op};
use crate::opt::{Cursor, Pending};
use crate::translate::{Meaning, unknown_intrinsic};
use crate::{FuncId, Result, Type};

/// Calls.
impl FunctionBuilder<'_> {
    /// Calls a function of this module, and gives its results.
    pub fn call(&mut self, callee: Function, arguments: &[Value]) -> Result<Vec<Value>> {
        self.begin();
        self.parent.owner.check(callee.owner, "function", self.loc)?;
        let ir::Function { name, convention, params, results, .. } =
            &self.parent.module.functions[callee.id];
        if convention.is_entry {
            return Err(self.error(format!("the kernel {name:?} cannot be called")));
        }
        self.check_types(arguments, params.iter().map(|param| param.ty))?;
        let call = self.create_call(callee.id, &results.clone(), arguments)?;
        self.append(call)?;
        Ok(self.results(call))
    }

    /// Calls an LLVM intrinsic with one result, such as `"llvm.fma"`. It needs no type suffixes.
    pub fn intrinsic(&mut self, name: &str, result: Type, arguments: &[Value]) -> Result<Value> {
        let inst = self.emit_intrinsic(name, &[result], arguments)?;
        Ok(self.handle(self.function.body.result(inst)))
    }

    /// Calls an intrinsic with any number of results: none, or the members of LLVM's struct.
    pub fn call_intrinsic(
        &mut self,
        name: &str,
        results: &[Type],
        arguments: &[Value],
    ) -> Result<Vec<Value>> {
        let inst = self.emit_intrinsic(name, results, arguments)?;
        Ok(self.results(inst))
    }

    fn emit_intrinsic(
        &mut self,
        name: &str,
        results: &[Type],
        arguments: &[Value],
    ) -> Result<Inst> {
        self.begin();
        let meaning = Meaning::of(self.function.body.dialect, name);
        let meaning = meaning.ok_or_else(|| unknown_intrinsic(name, self.loc))?;
        let call = self.create_call(FuncId::default(), results, arguments)?;
        if meaning.is_expanded() {
            self.expand(meaning, call)?;
        } else if meaning.replace_call(self.body(), call)? {
            self.append(call)?;
        }
        Ok(call)
    }

    fn expand(&mut self, meaning: Meaning, call: Inst) -> Result<()> {
        meaning.require_one_block(self.loc)?;
        self.append(call)?;
        let (block, loc, mut pending) = (self.current, self.loc, Pending::default());
        let mut b = Cursor::new(self.body(), &mut pending);
        b.body.insts_mut(block).pop();
        let length = b.body.insts(block).len();
        (b.block, b.loc) = (block, loc);
        meaning.expand(&mut b, call).inspect_err(|_| b.body.insts_mut(block).truncate(length))?;
        b.commit();
        Ok(())
    }

    fn create_call(
        &mut self,
        callee: FuncId,
        results: &[Type],
        arguments: &[Value],
    ) -> Result<Inst> {
        let mut uses = self.operands(arguments)?;
        uses.insert(0, callee.into());
        self.create(op::G_CALL, results, &uses)
    }

    fn check_types(
        &self,
        values: &[Value],
        expected: impl Iterator<Item = Type> + Clone,
    ) -> Result<()> {
        let found = values.iter().map(|value| value.ty());
        if found.clone().eq(expected.clone()) {
            return Ok(());
        }
        let (expected, found): (Vec<_>, Vec<_>) = (expected.collect(), found.collect());
        Err(self.error(format!("expected values of the types {expected:?}, not {found:?}")))
    }
}

/// Phis.
impl FunctionBuilder<'_> {
    /// A phi at the start of the current block. It needs one input for each predecessor.
    pub fn phi(&mut self, ty: Type) -> Result<Value> {
        self.begin();
        if self.current == ir::Block::ENTRY {
            return Err(self.error("the entry block cannot have a phi"));
        }
        let phi = self.create(op::PHI, &[ty], &[])?;
        self.phis.push((self.current, phi));
        Ok(self.handle(self.function.body.result(phi)))
    }

    /// Makes `phi` be `value` when control comes from the block `from`.
    pub fn add_input(&mut self, phi: Value, value: Value, from: Block) -> Result<()> {
        self.begin();
        let inst = self.function.body.def(self.operand(phi)?.reg());
        if self.function.body.opcode(inst) != op::PHI {
            return Err(self.error("only a phi takes inputs"));
        }
        self.check_types(&[value], [phi.ty()].into_iter())?;
        self.phi_inputs.push((inst, [self.operand(value)?, self.label(from)?]));
        Ok(())
    }
}

/// Terminators. Each block ends in one, and none may go to the entry block.
impl FunctionBuilder<'_> {
    /// Goes to `target`.
    pub fn jump(&mut self, target: Block) -> Result<()> {
        self.begin();
        self.emit(op::G_BR, &[], &[self.label(target)?]).map(drop)
    }

    /// Goes to `then` if the `i1` condition holds, and else to `otherwise`.
    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block) -> Result<()> {
        self.begin();
        let uses = [self.operand(condition)?, self.label(then)?, self.label(otherwise)?];
        self.emit(op::G_BRCOND, &[], &uses).map(drop)
    }

    /// Goes to the block of the case that equals `value`, and else to `default`.
    pub fn switch(&mut self, value: Value, cases: &[(i128, Block)], default: Block) -> Result<()> {
        self.begin();
        let mut uses: Vec<Operand> = vec![self.operand(value)?, self.label(default)?];
        for &(case, target) in cases {
            let case = self.integer(value.ty(), case)?;
            uses.extend([self.operand(case)?, self.label(target)?]);
        }
        self.emit(op::G_SWITCH, &[], &uses).map(drop)
    }

    /// Returns one value for each of the signature's results.
    pub fn ret(&mut self, values: &[Value]) -> Result<()> {
        self.begin();
        self.check_types(values, self.function.results.iter().copied())?;
        self.emit(op::G_RETURN, &[], &self.operands(values)?).map(drop)
    }

    /// Promises that control never gets here.
    pub fn unreachable(&mut self) -> Result<()> {
        self.begin();
        self.emit(op::G_UNREACHABLE, &[], &[]).map(drop)
    }
}
