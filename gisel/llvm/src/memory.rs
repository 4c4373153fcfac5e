//! Instructions that allocate, address or access memory.

use crate::cursor::printable;
use crate::layout::{Members, Ty};
use crate::literals::sign_extend;
use crate::locals::{Regs, Value};
use crate::parser::Parser;
use gisel::ir::{
    Align, Block, Flags, MemFlags, MemOperand, Opcode, Operand, Reg, Scope, StackSlot, op,
};
use gisel::limits::MAX_OBJECT_BYTES;
use gisel::{Error, Loc, Ordering, Result, Type};
use smallvec::SmallVec;

fn rmw_opcode(word: &[u8]) -> Option<Opcode> {
    Some(match word {
        b"xchg" => op::G_ATOMICRMW_XCHG,
        b"add" => op::G_ATOMICRMW_ADD,
        b"sub" => op::G_ATOMICRMW_SUB,
        b"and" => op::G_ATOMICRMW_AND,
        b"nand" => op::G_ATOMICRMW_NAND,
        b"or" => op::G_ATOMICRMW_OR,
        b"xor" => op::G_ATOMICRMW_XOR,
        b"max" => op::G_ATOMICRMW_MAX,
        b"min" => op::G_ATOMICRMW_MIN,
        b"umax" => op::G_ATOMICRMW_UMAX,
        b"umin" => op::G_ATOMICRMW_UMIN,
        b"uinc_wrap" => op::G_ATOMICRMW_UINC_WRAP,
        b"udec_wrap" => op::G_ATOMICRMW_UDEC_WRAP,
        b"usub_cond" => op::G_ATOMICRMW_USUB_COND,
        b"usub_sat" => op::G_ATOMICRMW_USUB_SAT,
        b"fadd" => op::G_ATOMICRMW_FADD,
        b"fsub" => op::G_ATOMICRMW_FSUB,
        b"fmax" => op::G_ATOMICRMW_FMAX,
        b"fmin" => op::G_ATOMICRMW_FMIN,
        b"fmaximum" => op::G_ATOMICRMW_FMAXIMUM,
        b"fminimum" => op::G_ATOMICRMW_FMINIMUM,
        _ => return None,
    })
}

/// An index of `getelementptr`.
enum Index {
    Constant(i64),
    Variable(Reg),
}

/// Accesses.
impl Parser<'_> {
    fn pointer_operand(&mut self) -> Result<Reg> {
        let loc = self.lex.loc();
        let (ty, reg) = self.typed_reg()?;
        if !ty.is_pointer() || ty.is_vector() {
            return Err(self.wrong_type(loc, "a pointer", Ty::Value(ty)));
        }
        Ok(reg)
    }

    fn volatility(&mut self) -> MemFlags {
        if self.lex.eat_word("volatile") { MemFlags::VOLATILE } else { MemFlags::empty() }
    }

    /// The number after `align`.
    #[inline]
    pub fn alignment(&mut self) -> Result<Align> {
        let loc = self.lex.loc();
        let bytes = match self.lex.peek() {
            b'(' => self.lex.parenthesized_number()?,
            _ => self.lex.number()?,
        };
        Align::new(bytes)
            .ok_or_else(|| Error::invalid(loc, "an alignment is a power of two, up to 2^32"))
    }

    fn scope(&mut self) -> Result<Scope> {
        if !self.lex.eat_word("syncscope") {
            return Ok(Scope::SYSTEM);
        }
        self.lex.expect(b'(')?;
        let loc = self.lex.loc();
        let name = self.lex.string()?;
        self.lex.expect(b')')?;
        let scope = str::from_utf8(name).ok().and_then(|name| self.dialect.scope(name));
        scope.ok_or_else(|| self.unsupported(loc, &format!("the scope \"{}\"", printable(name))))
    }

    /// An ordering other than those in `forbidden`.
    fn ordering(&mut self, forbidden: &[Ordering]) -> Result<Ordering> {
        self.lex.keyword("an ordering that this instruction allows", |word| {
            Ordering::from_name(str::from_utf8(word).ok()?).filter(|it| !forbidden.contains(it))
        })
    }

    /// An access with no alignment yet. An atomic one, which has `forbidden` orderings, reads its own.
    #[inline]
    fn access(
        &mut self,
        flags: MemFlags,
        ty: Ty,
        pointer: Reg,
        forbidden: Option<&[Ordering]>,
    ) -> Result<MemOperand> {
        // The type of an aggregate's access is replaced part by part.
        let register = if let Ty::Value(ty) = ty { ty } else { Type::I8 };
        let mut mem = MemOperand::new(flags, register, self.body.ty(pointer).space(), Align::ONE);
        if let Some(forbidden) = forbidden {
            if let Ty::Aggregate(_) = ty {
                return Err(self.wrong_type(self.loc, "an atomic scalar or vector", ty));
            }
            mem.scope = self.scope()?;
            mem.ordering = self.ordering(forbidden)?;
        }
        Ok(mem)
    }

    #[inline]
    fn align_access(&mut self, mem: &mut MemOperand, ty: Ty) -> Result<()> {
        mem.align = if self.lex.eat_operand_comma() {
            self.lex.expect_word("align")?;
            self.alignment()?
        } else if mem.is_atomic() {
            Align::natural(mem.ty)
        } else {
            self.layouts.size(ty).align
        };
        Ok(())
    }

    fn offset_pointer(&mut self, pointer: Reg, offset: u64) -> Reg {
        if offset == 0 {
            return pointer;
        }
        let ty = self.body.ty(pointer);
        let offset = self.uniform_constant(ty.as_int(), offset as i64);
        self.emit_value(op::G_PTR_ADD, Flags::INBOUNDS, ty, &[pointer.into(), offset.into()])
    }

    #[inline(never)]
    pub fn load(&mut self) -> Result<Value> {
        let is_atomic = self.lex.eat_word("atomic");
        let flags = MemFlags::LOAD | self.volatility();
        let ty = self.sized_type()?;
        self.lex.expect(b',')?;
        let pointer = self.pointer_operand()?;
        let forbidden = is_atomic.then_some(&[Ordering::Release, Ordering::AcqRel][..]);
        let mut mem = self.access(flags, ty, pointer, forbidden)?;
        self.align_access(&mut mem, ty)?;
        self.load_parts(ty, pointer, mem)
    }

    #[inline]
    pub fn load_parts(&mut self, ty: Ty, pointer: Reg, mem: MemOperand) -> Result<Value> {
        if let Ty::Value(ty) = ty {
            let uses = [pointer.into(), mem.into()];
            return Ok(Value::new(ty, self.emit_value(op::G_LOAD, Flags::empty(), ty, &uses)));
        }
        let mut regs = Regs::new();
        for part in self.parts(ty)? {
            let address = self.offset_pointer(pointer, part.offset);
            let uses = [address.into(), mem.part(part.ty, part.offset).into()];
            regs.push(self.emit_value(op::G_LOAD, Flags::empty(), part.ty, &uses));
        }
        self.join(ty, &regs)
    }

    #[inline(never)]
    pub fn store(&mut self) -> Result<Value> {
        let is_atomic = self.lex.eat_word("atomic");
        let flags = MemFlags::STORE | self.volatility();
        let value = self.typed_value()?;
        self.lex.expect(b',')?;
        let pointer = self.pointer_operand()?;
        let forbidden = is_atomic.then_some(&[Ordering::Acquire, Ordering::AcqRel][..]);
        let mut mem = self.access(flags, value.ty, pointer, forbidden)?;
        self.align_access(&mut mem, value.ty)?;
        if let Ty::Value(_) = value.ty {
            let uses = [value.reg().into(), pointer.into(), mem.into()];
            self.emit(op::G_STORE, Flags::empty(), &[], &uses);
            return Ok(Value::VOID);
        }
        for (position, part) in self.parts(value.ty)?.into_iter().enumerate() {
            let address = self.offset_pointer(pointer, part.offset);
            let mem = mem.part(part.ty, part.offset);
            let uses = [self.part(value, position).into(), address.into(), mem.into()];
            self.emit(op::G_STORE, Flags::empty(), &[], &uses);
        }
        Ok(Value::VOID)
    }

    #[inline(never)]
    pub fn atomic_rmw(&mut self) -> Result<Value> {
        let flags = MemFlags::LOAD | MemFlags::STORE | self.volatility();
        let opcode = self.lex.keyword("an atomic operation", rmw_opcode)?;
        let pointer = self.pointer_operand()?;
        self.lex.expect(b',')?;
        let (ty, value) = self.typed_reg()?;
        let mut mem = self.access(flags, Ty::Value(ty), pointer, Some(&[Ordering::Unordered]))?;
        self.align_access(&mut mem, Ty::Value(ty))?;
        let uses = [pointer.into(), value.into(), mem.into()];
        Ok(Value::new(ty, self.emit_value(opcode, Flags::empty(), ty, &uses)))
    }

    #[inline(never)]
    pub fn compare_exchange(&mut self) -> Result<Value> {
        use Ordering::{AcqRel, Release, Unordered};
        self.lex.eat_word("weak");
        let flags = MemFlags::LOAD | MemFlags::STORE | self.volatility();
        let pointer = self.pointer_operand()?;
        self.lex.expect(b',')?;
        let (ty, expected) = self.typed_reg()?;
        self.lex.expect(b',')?;
        let new = self.value_with_type(Ty::Value(ty))?.reg();
        let mut mem = self.access(flags, Ty::Value(ty), pointer, Some(&[Unordered]))?;
        mem.failure_ordering = self.ordering(&[Unordered, Release, AcqRel])?;
        self.align_access(&mut mem, Ty::Value(ty))?;

        let uses = [pointer.into(), expected.into(), new.into(), mem.into()];
        let old = self.emit_value(op::G_ATOMIC_CMPXCHG, Flags::empty(), ty, &uses);
        let uses = [gisel::IntPredicate::Eq.into(), old.into(), expected.into()];
        let success = self.emit_value(op::G_ICMP, Flags::empty(), Type::I1, &uses);
        let fields = vec![Ty::Value(ty), Ty::Value(Type::I1)];
        let pair = self.layouts.aggregate(Members::Struct { fields, packed: false });
        self.join(pair, &[old, success])
    }

    #[inline(never)]
    pub fn fence(&mut self) -> Result<Value> {
        let scope = self.scope()?;
        let ordering = self.ordering(&[Ordering::Unordered, Ordering::Monotonic])?;
        let uses = [Operand::Imm(ordering as i64), Operand::Imm(scope.0.into())];
        self.emit(op::G_FENCE, Flags::empty(), &[], &uses);
        Ok(Value::VOID)
    }
}

/// Addresses.
impl Parser<'_> {
    #[inline(never)]
    pub fn alloca(&mut self) -> Result<Value> {
        let ty = self.sized_type()?;
        let size = self.layouts.size(ty);
        let mut slot = StackSlot { bytes: size.bytes, align: size.align };
        let (mut wanted, mut dynamic_count) = (None, None);
        while self.lex.eat_operand_comma() {
            if self.lex.eat_word("align") {
                slot.align = self.alignment()?;
            } else if self.lex.peek_word() == b"addrspace" {
                wanted = Some(self.pointer_type()?);
            } else {
                let loc = self.lex.loc();
                let (ty, count) = self.typed_reg()?;
                if !ty.is_int() || ty.is_vector() {
                    return Err(self.wrong_type(loc, "an integer", Ty::Value(ty)));
                }
                match self.body.constant(count) {
                    Some(count) => slot.bytes = slot.bytes.saturating_mul(count),
                    None => dynamic_count = Some(count),
                }
            }
        }
        check_object_size(slot.bytes, self.loc)?;
        let address = match dynamic_count {
            Some(count) => self.dynamic_alloca(slot, count),
            None => self.static_alloca(slot),
        };
        match wanted.or(self.dialect.pointer(0)) {
            Some(ty) if ty == self.stack_pointer() => Ok(Value::new(ty, address)),
            Some(ty) if Some(ty.space()) == self.dialect.flat_space => {
                let cast =
                    self.emit_value(op::G_ADDRSPACE_CAST, Flags::empty(), ty, &[address.into()]);
                Ok(Value::new(ty, cast))
            }
            _ => Err(self.unsupported(self.loc, "an alloca in this address space")),
        }
    }

    /// The type of pointers to the stack.
    pub fn stack_pointer(&self) -> Type {
        let space = self.dialect.stack_space;
        Type::pointer(space, self.dialect.space(space).pointer_bits)
    }

    pub fn frame_index(&mut self, slot: StackSlot) -> Reg {
        let slot = self.body.slots.push(slot);
        self.hoisted(op::G_FRAME_INDEX, self.stack_pointer(), &[slot.into()])
    }

    fn static_alloca(&mut self, slot: StackSlot) -> Reg {
        let address = self.frame_index(slot);
        if self.block == Block::ENTRY {
            return address;
        }
        // The copy marks the place, in case that turns out to be in a loop.
        let copy =
            self.emit_value(op::COPY, Flags::empty(), self.stack_pointer(), &[address.into()]);
        self.tables.late_allocas.push((self.block, self.body.def(copy)));
        copy
    }

    fn dynamic_alloca(&mut self, element: StackSlot, mut count: Reg) -> Reg {
        let (pointer, none) = (self.stack_pointer(), Flags::empty());
        let (ty, bits) = (pointer.as_int(), self.body.ty(count).bits());
        if bits != ty.bits() {
            let resize = if bits < ty.bits() { op::G_ZEXT } else { op::G_TRUNC };
            count = self.emit_value(resize, none, ty, &[count.into()]);
        }
        let stride = self.scalar_constant(ty, element.bytes);
        let bytes = self.emit_value(op::G_MUL, none, ty, &[count.into(), stride.into()]);
        let align = Operand::Imm(element.align.bytes() as i64);
        self.emit_value(op::G_DYN_STACKALLOC, none, pointer, &[bytes.into(), align])
    }

    fn index(&mut self) -> Result<(Type, Index)> {
        self.lex.eat_word("inrange");
        let loc = self.lex.loc();
        let ty = self.value_type()?;
        if !ty.is_int() {
            return Err(self.wrong_type(loc, "an integer index", Ty::Value(ty)));
        }
        if matches!(self.lex.peek(), b'0'..=b'9' | b'-')
            && let Some(bits) = self.narrow_literal(ty)?
        {
            return Ok((ty, Index::Constant(sign_extend(bits, ty.bits()))));
        }
        let reg = self.reg(ty)?;
        let same_in_all_lanes = self.body.defined_by(reg, op::G_BUILD_VECTOR).and_then(|lanes| {
            let first = self.body.constant(lanes[0].reg())?;
            lanes.iter().all(|lane| self.body.constant(lane.reg()) == Some(first)).then_some(first)
        });
        Ok(match same_in_all_lanes.or(self.body.constant(reg)) {
            Some(bits) => (ty, Index::Constant(sign_extend(bits, ty.element_bits()))),
            None => (ty, Index::Variable(reg)),
        })
    }

    /// `getelementptr`: one `G_PTR_ADD` for each variable index, then one for all the constants.
    #[inline(never)]
    pub fn element_address(&mut self, mut flags: Flags) -> Result<Value> {
        let mut indexed = self.sized_type()?;
        self.lex.expect(b',')?;
        let loc = self.lex.loc();
        let (mut ty, mut pointer) = self.typed_reg()?;
        if !ty.is_pointer() {
            return Err(self.wrong_type(loc, "a pointer", Ty::Value(ty)));
        }

        let mut constant = 0i64;
        let mut terms: SmallVec<[(Reg, u64); 2]> = SmallVec::new();
        let mut is_first = true;
        while self.lex.eat_operand_comma() {
            let loc = self.lex.loc();
            let (index_ty, index) = self.index()?;
            if index_ty.is_vector() && !ty.is_vector() {
                ty = ty.times(index_ty.lanes());
                pointer = self.splat(ty, pointer);
            } else if index_ty.is_vector() && index_ty.lanes() != ty.lanes() {
                return Err(Error::invalid(loc, "the vectors of this address differ in length"));
            }
            if !std::mem::take(&mut is_first) {
                let Some(element) = self.element_of(indexed) else {
                    let Index::Constant(field) = index else {
                        return Err(Error::invalid(loc, "only an array takes a variable index"));
                    };
                    let member = self.member(indexed, field as u64, loc)?;
                    constant = constant.wrapping_add(member.offset as i64);
                    indexed = member.ty;
                    continue;
                };
                indexed = element;
            }
            let stride = self.layouts.size(indexed).bytes;
            if stride > 1 << 62 {
                return Err(Error::limit(loc, "the indexed type is larger than any memory"));
            }
            match index {
                Index::Constant(index) => {
                    constant = constant.wrapping_add(index.wrapping_mul(stride as i64));
                }
                Index::Variable(_) if stride == 0 => {}
                Index::Variable(reg) => {
                    if constant != 0 {
                        // Without the constant that came first, the sum may leave the object.
                        flags.remove(Flags::INBOUNDS);
                    }
                    terms.push((reg, stride));
                }
            }
        }

        for (index, stride) in terms {
            let offset = self.scaled_index(index, stride, ty.as_int(), flags);
            pointer = self.emit_value(op::G_PTR_ADD, flags, ty, &[pointer.into(), offset.into()]);
        }
        if constant != 0 {
            let offset = self.uniform_constant(ty.as_int(), constant);
            pointer = self.emit_value(op::G_PTR_ADD, flags, ty, &[pointer.into(), offset.into()]);
        }
        Ok(Value::new(ty, pointer))
    }

    fn element_of(&self, ty: Ty) -> Option<Ty> {
        match ty {
            Ty::Value(ty) if ty.is_vector() => Some(Ty::Value(ty.element())),
            Ty::Aggregate(id) => match self.layouts.members(id) {
                Members::Array { element, .. } => Some(*element),
                Members::Struct { .. } => None,
            },
            _ => None,
        }
    }

    /// `index * stride`, as a value of type `ty`.
    fn scaled_index(&mut self, mut index: Reg, stride: u64, ty: Type, address: Flags) -> Reg {
        let index_ty = self.body.ty(index);
        if index_ty.element() != ty.element() {
            let narrows = index_ty.element_bits() > ty.element_bits();
            let opcode = if narrows { op::G_TRUNC } else { op::G_SEXT };
            let resized = index_ty.with_element(ty);
            index = self.emit_value(opcode, Flags::empty(), resized, &[index.into()]);
        }
        if ty.is_vector() && !index_ty.is_vector() {
            index = self.splat(ty, index);
        }
        if stride == 1 {
            return index;
        }
        let mut flags = address & Flags::NUW;
        flags.set(Flags::NSW, address.contains(Flags::INBOUNDS));
        let is_shift = stride.is_power_of_two() && stride.ilog2() < ty.element_bits() - 1;
        let (opcode, by) =
            if is_shift { (op::G_SHL, stride.ilog2().into()) } else { (op::G_MUL, stride) };
        let by = self.uniform_constant(ty, by as i64);
        self.emit_value(opcode, flags, ty, &[index.into(), by.into()])
    }
}

pub fn check_object_size(bytes: u64, loc: Loc) -> Result<()> {
    if bytes <= MAX_OBJECT_BYTES {
        return Ok(());
    }
    Err(Error::limit(loc, format!("a variable has at most {MAX_OBJECT_BYTES} bytes")))
}
