//! Addresses and accesses.

use super::describe::scope_named;
use super::{Access, AtomicOp, FunctionBuilder, Global, Value, alignment, object_size};
use crate::ir::{MemFlags, MemOperand, Opcode, Operand, StackSlot, op};
use crate::{IntPredicate, Ordering, Result, Type};

const UPDATE: MemFlags = MemFlags::LOAD.union(MemFlags::STORE);

/// Addresses.
impl FunctionBuilder<'_> {
    /// The address of new memory that each thread has to itself until the function returns.
    /// If it is only loaded and stored, it ends up in registers, so it can serve as a variable.
    pub fn stack_slot(&mut self, bytes: u64, align: u64) -> Result<Value> {
        self.begin();
        let slot =
            StackSlot { bytes: object_size(bytes, self.loc)?, align: alignment(align, self.loc)? };
        let slot = self.body().slots.push(slot);
        let ty = self.parent.pointer_into(self.function.body.dialect.stack_space);
        self.hoisted(op::G_FRAME_INDEX, ty, &[slot.into()])
    }

    /// The address of a global variable.
    pub fn address_of(&mut self, global: Global) -> Result<Value> {
        self.begin();
        let ty = self.parent.address_type(global, self.loc)?;
        self.hoisted(op::G_GLOBAL_VALUE, ty, &[global.id.into()])
    }

    /// The address `index * stride` bytes past `pointer`. The index is signed, and of any width.
    pub fn offset(&mut self, pointer: Value, mut index: Value, stride: u64) -> Result<Value> {
        self.begin();
        let (base, ty, index_ty) = (self.operand(pointer)?, pointer.ty(), index.ty());
        let given = self.operand(index)?;
        if !ty.is_pointer() || !index_ty.is_int() || ty.with_element(index_ty) != index_ty {
            return Err(self.error(format!("an address cannot be made of {ty} and {index_ty}")));
        }
        let factor =
            if stride == 1 { None } else { Some(self.integer(ty.as_int(), stride.into())?) };
        if index_ty != ty.as_int() {
            let opcode = if index_ty.bits() < ty.bits() { op::G_SEXT } else { op::G_TRUNC };
            index = self.value(opcode, ty.as_int(), &[given])?;
        }
        if let Some(factor) = factor {
            index =
                self.value(op::G_MUL, ty.as_int(), &[self.operand(index)?, self.operand(factor)?])?;
        }
        self.value(op::G_PTR_ADD, ty, &[base, self.operand(index)?])
    }
}

/// Accesses.
impl FunctionBuilder<'_> {
    /// Reads a value of type `ty`.
    pub fn load(&mut self, ty: Type, pointer: Value, access: Access) -> Result<Value> {
        self.begin();
        let mem = self.mem(MemFlags::LOAD, ty, pointer, access)?;
        self.value(op::G_LOAD, ty, &[self.operand(pointer)?, mem.into()])
    }

    /// Writes a value.
    pub fn store(&mut self, value: Value, pointer: Value, access: Access) -> Result<()> {
        self.begin();
        let mem = self.mem(MemFlags::STORE, value.ty(), pointer, access)?;
        self.emit(op::G_STORE, &[], &[self.operand(value)?, self.operand(pointer)?, mem.into()])
            .map(drop)
    }

    /// Updates memory with `value`, and gives what it held. The access must be atomic.
    pub fn atomic(
        &mut self,
        operation: AtomicOp,
        pointer: Value,
        value: Value,
        access: Access,
    ) -> Result<Value> {
        self.begin();
        let mem = self.mem(UPDATE, value.ty(), pointer, access)?;
        let uses = [self.operand(pointer)?, self.operand(value)?, mem.into()];
        self.value(operation.opcode(), value.ty(), &uses)
    }

    /// Writes `new` if memory holds `expected`. It gives what memory held, and whether it wrote.
    /// The access must be atomic; where it does not write, its ordering is `on_failure`.
    pub fn compare_exchange(
        &mut self,
        pointer: Value,
        expected: Value,
        new: Value,
        access: Access,
        on_failure: Ordering,
    ) -> Result<(Value, Value)> {
        self.begin();
        let mem = MemOperand {
            failure_ordering: on_failure,
            ..self.mem(UPDATE, new.ty(), pointer, access)?
        };
        let expected = self.operand(expected)?;
        let uses = [self.operand(pointer)?, expected, self.operand(new)?, mem.into()];
        let old = self.value(op::G_ATOMIC_CMPXCHG, new.ty(), &uses)?;
        let uses = [IntPredicate::Eq.into(), self.operand(old)?, expected];
        Ok((old, self.value(op::G_ICMP, Type::I1, &uses)?))
    }

    /// Orders the accesses around it for the threads of `scope`, as in [`Access::atomic`].
    pub fn fence(&mut self, ordering: Ordering, scope: &str) -> Result<()> {
        self.begin();
        let scope = scope_named(self.function.body.dialect, scope, self.loc)?;
        self.emit(op::G_FENCE, &[], &[Operand::Imm(ordering as i64), Operand::Imm(scope.0.into())])
            .map(drop)
    }

    /// Copies `bytes` bytes between ranges that do not overlap. `access` holds for both.
    pub fn memcpy(&mut self, to: Value, from: Value, bytes: Value, access: Access) -> Result<()> {
        self.transfer(op::G_MEMCPY, [to, from, bytes], access)
    }

    /// Copies `bytes` bytes between ranges that may overlap. `access` holds for both.
    pub fn memmove(&mut self, to: Value, from: Value, bytes: Value, access: Access) -> Result<()> {
        self.transfer(op::G_MEMMOVE, [to, from, bytes], access)
    }

    /// Writes the `i8` `byte` to `bytes` bytes.
    pub fn memset(&mut self, to: Value, byte: Value, bytes: Value, access: Access) -> Result<()> {
        self.transfer(op::G_MEMSET, [to, byte, bytes], access)
    }

    fn transfer(&mut self, opcode: Opcode, values: [Value; 3], access: Access) -> Result<()> {
        self.begin();
        let mut uses = self.operands(&values)?;
        uses.push(self.mem(MemFlags::STORE, Type::I8, values[0], access)?.into());
        if opcode != op::G_MEMSET {
            uses.push(self.mem(MemFlags::LOAD, Type::I8, values[1], access)?.into());
        }
        self.emit(opcode, &[], &uses).map(drop)
    }

    fn mem(&self, kind: MemFlags, ty: Type, pointer: Value, access: Access) -> Result<MemOperand> {
        access.operand(self.function.body.dialect, kind, ty, pointer.ty().space(), self.loc)
    }
}
