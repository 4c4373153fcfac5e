//! Loads and stores of any size and alignment, as the accesses that the target has.

use super::Lowering;
use super::parts::Regs;
use crate::ir::{Align, Flags, MemFlags, MemOperand, Opcode, Ordering, Props, Reg, Type, op};
use crate::rewrite::{Emit, Op, Results, low_mask};

/// Narrower floats are moved as integers, even if a register holds them.
pub(super) const LEAST_REGISTER_ACCESS: u32 = 32;

/// The type in which `bytes` bytes are moved.
pub(super) fn piece_type(bytes: u32) -> Type {
    if bytes <= 8 { Type::int(8 * bytes) } else { Type::I32.times(bytes / 4) }
}

/// Why no instruction can make this atomic access, if none can.
pub(super) fn atomic_fault(mem: &MemOperand) -> Option<&'static str> {
    if !matches!(mem.ty.bits(), 8 | 16 | 32 | 64) {
        Some("an atomic access must be of 8, 16, 32 or 64 bits")
    } else if mem.align.bytes() < mem.ty.bytes().into() {
        Some("an atomic access must be aligned to its size")
    } else {
        None
    }
}

impl Lowering<'_> {
    pub(super) fn access_memory(&mut self, op: &Op<'_>) -> Option<Results> {
        let mut mem = op.uses.last()?.as_mem()?;
        let dialect = self.code.body.dialect;
        let props = dialect.info(op.opcode).props;
        if props.contains(Props::STORES) && dialect.space(mem.space).is_constant {
            return self.write_constant_memory(op, mem);
        }
        if dialect.is_private(mem.space) {
            // No other thread can see it.
            mem.ordering = Ordering::NotAtomic;
        }
        if let Some(fault) = mem.is_atomic().then(|| atomic_fault(&mem)).flatten() {
            return Some(self.unsupported(op, fault));
        }
        let is_plain = !props.contains(Props::LOADS | Props::STORES);
        let is_register = || self.rules.is_register(Type::int(mem.ty.bits()));
        if mem.is_atomic() && !is_register() && (!is_plain || mem.ty.bits() > self.word_bits()) {
            let reason = format!("an atomic access must be of {} bits", self.word_bits());
            return Some(self.unsupported(op, &reason));
        }
        let is_native = is_plain || self.target.has_atomic(op.opcode, &mem);
        // They have had their say, and LLVM's MIR has no words for them.
        mem.flags -= MemFlags::ATOMIC_PROMISES;
        if dialect.space(mem.space).pointer_bits > 64 {
            return is_native.then(|| self.target.access_through_wide_pointer(self, op, mem))?;
        }
        if is_plain && !mem.is_atomic() && mem.align.bytes() < mem.ty.bytes().into() {
            let pointer = op.uses.iter().rev().find_map(|operand| operand.as_reg())?;
            let zeros = self.code.known(pointer).zeros.trailing_ones();
            mem.align = mem.align.max(Align::from_log2(zeros.min(4)));
        }
        match op.opcode {
            op::G_LOAD | op::G_ZEXTLOAD | op::G_SEXTLOAD => {
                Some(self.load_parts(op.opcode, op.ty, op.reg(0), mem).into())
            }
            op::G_STORE => {
                self.store_parts(op.reg(0), op.reg(1), mem);
                Some(Results::NONE)
            }
            _ if is_native && !is_plain => Some(self.atomic(op, mem).into()),
            _ => None,
        }
    }

    /// Code that never runs may hold such a write. As in LLVM, it goes to the memory behind the space.
    #[cold]
    fn write_constant_memory(&mut self, op: &Op<'_>, mem: MemOperand) -> Option<Results> {
        let dialect = self.code.body.dialect;
        let (space, position) =
            (dialect.entry_pointer_space, usize::from(op.opcode == op::G_STORE));
        let mut uses = super::lowering::Operands::from_slice(op.uses);
        uses[position] =
            self.cast(op::G_ADDRSPACE_CAST, dialect.pointer(space)?, op.reg(position)).into();
        *uses.last_mut()? = MemOperand { space, ..mem }.into();
        Some(self.build(&Op { uses: &uses, ..*op }))
    }

    /// The size of the piece that starts `offset` bytes into an access.
    fn piece_bytes(&self, mem: &MemOperand, offset: u32) -> u32 {
        let left = mem.ty.bytes() - offset;
        if mem.is_atomic() {
            return left;
        }
        self.target.widest_access(mem.space, mem.align.at_offset(offset.into()), left)
    }

    fn is_one_register(&self, ty: Type, mem: &MemOperand) -> bool {
        let fits = ty == mem.ty && ty.bits() >= LEAST_REGISTER_ACCESS && self.rules.is_register(ty);
        fits && self.piece_bytes(mem, 0) == ty.bytes()
    }

    pub(super) fn piece_address(&mut self, pointer: Reg, offset: u32) -> Reg {
        if offset == 0 {
            return pointer;
        }
        let ty = self.ty(pointer);
        let uses = [pointer.into(), self.constant(ty.as_int(), offset.into()).into()];
        // No access wraps round the address space.
        self.emit(&Op {
            opcode: op::G_PTR_ADD,
            flags: Flags::NUW | Flags::INBOUNDS,
            ty,
            uses: &uses,
        })
    }

    fn load_parts(&mut self, opcode: Opcode, ty: Type, pointer: Reg, mem: MemOperand) -> Reg {
        if self.is_one_register(ty, &mem) {
            return self.legal(&Op::new(op::G_LOAD, ty, &[pointer.into(), mem.into()])).0;
        }
        let (mut words, mut offset) = (Regs::new(), 0);
        while offset < mem.ty.bytes() {
            let bytes = self.piece_bytes(&mem, offset);
            let piece = mem.part(piece_type(bytes), offset.into());
            let uses = [self.piece_address(pointer, offset).into(), piece.into()];
            if bytes >= self.word_bytes() {
                let loaded = self.legal(&Op::new(op::G_LOAD, piece.ty, &uses)).0;
                words.extend(if bytes <= 8 { self.words(loaded) } else { self.unmerge(loaded) });
            } else {
                let is_signed = opcode == op::G_SEXTLOAD && offset + bytes == mem.ty.bytes();
                let opcode = if is_signed { op::G_SEXTLOAD } else { op::G_ZEXTLOAD };
                let loaded = self.legal(&Op::new(opcode, self.word_type(), &uses)).0;
                match words.last_mut() {
                    Some(word) if !offset.is_multiple_of(self.word_bytes()) => {
                        let shifted = self.shl_by(loaded, offset % self.word_bytes() * 8);
                        *word = self.or(*word, shifted);
                    }
                    _ => words.push(loaded),
                }
            }
            offset += bytes;
        }
        if mem.ty.bits() == ty.bits() {
            return self.value_from(ty, &words);
        }
        let narrow = self.value_from(mem.ty.as_int(), &words);
        self.cast(if opcode == op::G_SEXTLOAD { op::G_SEXT } else { op::G_ZEXT }, ty, narrow)
    }

    fn store_parts(&mut self, mut value: Reg, pointer: Reg, mem: MemOperand) {
        let store = |b: &mut Self, value: Reg, address: Reg, mem: MemOperand| {
            b.legal(&Op::new(op::G_STORE, Type::I1, &[value.into(), address.into(), mem.into()]));
        };
        let ty = self.ty(value);
        if self.is_one_register(ty, &mem) {
            return store(self, value, pointer, mem);
        }
        if ty.is_vector() && ty.lanes() == mem.ty.lanes() && mem.ty.bits() < ty.bits() {
            value = self.cast(op::G_TRUNC, mem.ty, value);
        }
        let mut words = self.words(value);
        if !mem.ty.bits().is_multiple_of(8) {
            // The rest of the last byte is stored too, and must not be padding.
            let last = (mem.ty.bits() / self.word_bits()) as usize;
            words[last] = self.and_imm(words[last], low_mask(mem.ty.bits() % self.word_bits()));
        }
        let mut offset = 0;
        while offset < mem.ty.bytes() {
            let bytes = self.piece_bytes(&mem, offset);
            let piece = mem.part(piece_type(bytes), offset.into());
            let words = &words[(offset / self.word_bytes()) as usize..]
                [..bytes.div_ceil(self.word_bytes()) as usize];
            let value = match *words {
                [word] => self.lshr_by(word, offset % self.word_bytes() * 8),
                _ => self.merge_words(piece.ty, words),
            };
            let address = self.piece_address(pointer, offset);
            store(self, value, address, piece);
            offset += bytes;
        }
    }

    /// A read-modify-write that the target has. Exchanges are done on integers.
    fn atomic(&mut self, op: &Op<'_>, mem: MemOperand) -> Reg {
        let mut uses = super::lowering::Operands::from_slice(op.uses);
        let last = uses.len() - 1;
        if !matches!(op.opcode, op::G_ATOMICRMW_XCHG | op::G_ATOMIC_CMPXCHG) {
            uses[last] = mem.into();
            return self.legal(&Op { uses: &uses, ..*op }).0;
        }
        let ty = Type::int(op.ty.bits());
        for operand in &mut uses[1..last] {
            let words = self.words(operand.reg());
            *operand = self.value_from(ty, &words).into();
        }
        uses[last] = MemOperand { ty, ..mem }.into();
        let old = self.legal(&Op::new(op.opcode, ty, &uses)).0;
        let words = self.words(old);
        self.value_from(op.ty, &words)
    }
}
