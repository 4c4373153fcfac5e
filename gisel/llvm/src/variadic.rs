//! Functions with variable arguments, lowered as LLVM's `ExpandVariadics` does for GPUs.
//!
//! The caller puts those arguments in a buffer on its stack, and passes a pointer to that after the
//! fixed ones. A `va_list` is a pointer into the buffer.

use crate::layout::Ty;
use crate::locals::Value;
use crate::memory::check_object_size;
use crate::parser::Parser;
use gisel::ir::{
    Align, Convention, Flags, MemFlags, MemOperand, Operand, Param, ParamFlags, Reg, StackSlot, op,
};
use gisel::{Error, Result, Type};

/// Each argument starts at a multiple of this, whatever its type.
const SLOT_ALIGN: Align = Align::from_log2(2);

impl Parser<'_> {
    fn list_type(&self) -> Type {
        Type::pointer(0, self.dialect.space(0).pointer_bits)
    }

    /// Adds the parameter that `...` stands for.
    pub fn variadic_parameter(
        &mut self,
        params: &mut Vec<Param>,
        defines: bool,
        convention: &Convention,
    ) -> Result<()> {
        if convention.is_entry {
            return Err(Error::invalid(self.loc, "an entry point cannot have variable arguments"));
        }
        let (ty, number) = (self.list_type(), Operand::Imm(params.len() as i64));
        self.variable_arguments = defines.then(|| self.hoisted(op::G_ARGUMENT, ty, &[number]));
        params.push(Param::new(ty));
        Ok(())
    }

    /// Takes the parameters in the type of a call. If it is variadic, gives how many are fixed.
    #[cold]
    pub fn fixed_parameters(&mut self) -> Result<Option<usize>> {
        self.lex.expect(b'(')?;
        let mut count = 0;
        while self.lex.next_item(b')', count == 0)? {
            if self.lex.eat_word("...") {
                return self.lex.expect(b')').map(|()| Some(count));
            }
            self.ty()?;
            count += 1;
        }
        Ok(None)
    }

    /// Takes the rest of a call's arguments with their bracket, and gives the pointer to them.
    #[cold]
    pub fn pack_variable_arguments(&mut self, mut is_first: bool) -> Result<Reg> {
        let slot = self.body.slots.len();
        let buffer = self.frame_index(StackSlot { bytes: 0, align: SLOT_ALIGN });
        let mut end = 0;
        while self.lex.next_item(b')', std::mem::take(&mut is_first))? {
            let ty = self.sized_type()?;
            let attributes = self.param_attributes()?;
            let value = self.value(ty)?;
            let is_by_value = attributes.flags.contains(ParamFlags::BY_VAL);
            match (attributes.pointee.filter(|_| is_by_value), ty) {
                (Some(pointee), Ty::Value(ty)) if ty.is_pointer() => {
                    let to = self.pointer_past(buffer, end);
                    let length = self.scalar_constant(self.dialect.word, pointee.bytes);
                    let [written, read] = [(MemFlags::STORE, to), (MemFlags::LOAD, value.reg())]
                        .map(|(flags, at)| self.access_at(flags, Type::I8, at, Align::ONE));
                    let uses =
                        [to.into(), value.reg().into(), length.into(), written.into(), read.into()];
                    self.emit(op::G_MEMCPY, Flags::empty(), &[], &uses);
                    end += pointee.bytes;
                }
                _ => {
                    for (part, reg) in self.parts(ty)?.into_iter().zip(self.split(value)) {
                        let at = self.pointer_past(buffer, end + part.offset);
                        self.store_at(reg, at, SLOT_ALIGN.at_offset(part.offset));
                    }
                    end += self.layouts.size(ty).bytes;
                }
            }
            end = end.next_multiple_of(SLOT_ALIGN.bytes());
            check_object_size(end, self.loc)?;
            self.body.check_size(self.loc)?;
        }
        self.body.slots[gisel::ir::Entity::new(slot)].bytes = end;
        Ok(match self.list_type() {
            ty if ty == self.stack_pointer() => buffer,
            ty => self.emit_value(op::G_ADDRSPACE_CAST, Flags::empty(), ty, &[buffer.into()]),
        })
    }

    /// `llvm.va_start`, `llvm.va_copy` or `llvm.va_end`, whose arguments are operands from `base` on.
    #[cold]
    pub fn list_intrinsic(&mut self, name: &[u8], base: usize) -> Result<Value> {
        let arguments: Vec<Reg> = self.tables.operands.drain(base..).map(Operand::reg).collect();
        let is_pointer =
            |&reg: &Reg| self.body.ty(reg).is_pointer() && !self.body.ty(reg).is_vector();
        let operation =
            name.split(|&byte| byte == b'.').nth(1).filter(|_| arguments.iter().all(is_pointer));
        match (operation, &arguments[..], self.variable_arguments) {
            (Some(b"va_start"), &[list], Some(start)) => self.store_at(start, list, SLOT_ALIGN),
            (Some(b"va_copy"), &[to, from], _) => {
                let next = self.load_list(from);
                self.store_at(next, to, SLOT_ALIGN);
            }
            (Some(b"va_end"), [_], _) => {}
            _ => {
                let message = "this intrinsic takes pointers, and `va_start` a variadic function";
                return Err(Error::invalid(self.loc, message));
            }
        }
        Ok(Value::VOID)
    }

    /// `va_arg ptr %list, type`
    #[cold]
    pub fn va_arg(&mut self) -> Result<Value> {
        let loc = self.lex.loc();
        let (pointer, list) = self.typed_reg()?;
        if !pointer.is_pointer() || pointer.is_vector() {
            return Err(self.wrong_type(loc, "a pointer", Ty::Value(pointer)));
        }
        self.lex.expect(b',')?;
        let ty = self.sized_type()?;
        let bytes = self.layouts.size(ty).bytes;
        check_object_size(bytes, self.loc)?;
        let at = self.load_list(list);
        let next = self.pointer_past(at, bytes.next_multiple_of(SLOT_ALIGN.bytes()));
        self.store_at(next, list, SLOT_ALIGN);
        let register = if let Ty::Value(ty) = ty { ty } else { Type::I8 };
        self.load_parts(ty, at, self.access_at(MemFlags::LOAD, register, at, SLOT_ALIGN))
    }

    fn access_at(&self, flags: MemFlags, ty: Type, pointer: Reg, align: Align) -> MemOperand {
        MemOperand::new(flags, ty, self.body.ty(pointer).space(), align)
    }

    fn load_list(&mut self, list: Reg) -> Reg {
        let mem = self.access_at(MemFlags::LOAD, self.list_type(), list, SLOT_ALIGN);
        self.emit_value(op::G_LOAD, Flags::empty(), mem.ty, &[list.into(), mem.into()])
    }

    fn store_at(&mut self, value: Reg, pointer: Reg, align: Align) {
        let mem = self.access_at(MemFlags::STORE, self.body.ty(value), pointer, align);
        self.emit(op::G_STORE, Flags::empty(), &[], &[value.into(), pointer.into(), mem.into()]);
    }

    fn pointer_past(&mut self, pointer: Reg, bytes: u64) -> Reg {
        let ty = self.body.ty(pointer);
        let bytes = self.scalar_constant(ty.as_int(), bytes);
        self.emit_value(op::G_PTR_ADD, Flags::INBOUNDS, ty, &[pointer.into(), bytes.into()])
    }
}
