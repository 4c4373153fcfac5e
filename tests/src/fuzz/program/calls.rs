//! Calls that pass and return values of every type.

use super::{Generator, pointer};
use gisel::Type;
use gisel::ir::{Flags, FuncId, Function, Inlining, Linkage, Operand, Param, Reg, op};
use gisel_amdgpu::target::dialect::{DIALECT, space};
use std::mem::{replace, take};

impl Generator<'_, '_> {
    /// A call that is direct, or through an address that may differ by lane.
    pub(super) fn call(&mut self) {
        let types: Vec<Type> = (0..=self.below(4)).map(|_| self.any_type()).collect();
        let inner = self.one_in(2).then(|| self.callee(&types, None));
        let callee = self.callee(&types, inner);
        let (opcode, mut uses) = match inner.filter(|_| self.one_in(2)) {
            Some(other) => {
                let [a, b] = [callee, other].map(|function| {
                    self.emit(op::G_FUNCTION_ADDRESS, pointer(space::FLAT), &[function.into()])
                });
                let choice = [self.defined_operand(Type::I1), a, b].map(Operand::from);
                let address = self.emit(op::G_SELECT, pointer(space::FLAT), &choice);
                (op::G_CALL_INDIRECT, vec![address.into(), callee.into()])
            }
            None => (op::G_CALL, vec![Operand::from(callee)]),
        };
        uses.extend(types.iter().map(|&ty| Operand::from(self.operand(ty))));
        let reversed: Vec<Type> = types.into_iter().rev().collect();
        for result in self.instruction(opcode, Flags::empty(), &reversed, &uses) {
            self.offer(result);
        }
    }

    /// A function that returns its arguments in reverse. It passes them to `inner` first, and then
    /// returns some from there and some that it has kept.
    fn callee(&mut self, types: &[Type], inner: Option<FuncId>) -> FuncId {
        let name = format!("callee{}", self.module.function_ids().len());
        let mut callee = Function::new(name, &DIALECT);
        callee.params = types.iter().copied().map(Param::new).collect();
        callee.results = types.iter().rev().copied().collect();
        callee.linkage = self.pick(&[Linkage::Internal, Linkage::External]);
        callee.inlining = Inlining::Never;
        let block = replace(&mut self.block, callee.body.new_block());
        let (kernel, prologue) = (replace(&mut self.kernel, callee), take(&mut self.prologue));

        let argument = |(index, &ty)| self.emit(op::G_ARGUMENT, ty, &[Operand::Imm(index)]);
        let arguments: Vec<Reg> = (0..).zip(types).map(argument).collect();
        let mut results: Vec<Operand> = arguments.iter().rev().map(|&it| it.into()).collect();
        if let Some(inner) = inner {
            let uses: Vec<Operand> =
                [inner.into()].into_iter().chain(results.iter().rev().copied()).collect();
            let types = self.kernel.results.to_vec();
            let returned = self.instruction(op::G_CALL, Flags::empty(), &types, &uses);
            for (result, returned) in results.iter_mut().zip(returned) {
                if !self.one_in(3) {
                    *result = returned.into();
                }
            }
        }
        self.effect(op::G_RETURN, &results);

        let mut callee = replace(&mut self.kernel, kernel);
        callee.body.insts_mut(self.block).splice(0..0, replace(&mut self.prologue, prologue));
        self.block = block;
        self.module.add_function(callee)
    }
}
