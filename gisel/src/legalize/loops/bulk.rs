//! `memcpy`, `memmove` and `memset`, as loads and stores of byte vectors.

use super::Builder;
use crate::analysis::alias::spaces_may_alias;
use crate::ir::{Align, IntPredicate, MemOperand, Reg, Type, op};
use crate::rewrite::{Emit, Op};

/// The longest constant length that needs no loop.
const MAX_UNROLLED_BYTES: u64 = 128;
/// What one trip of the main loop moves.
const CHUNK_BYTES: u32 = 16;

struct Transfer {
    destination: Reg,
    written: MemOperand,
    /// A pointer, or for `memset` the byte.
    source: Reg,
    read: Option<MemOperand>,
    length: Reg,
    /// Whether to work from the end, because the source may overlap from below.
    is_backward: Option<Reg>,
}

impl Builder<'_> {
    pub(super) fn bulk_memory(&mut self, op: &Op<'_>) {
        let mut transfer = Transfer {
            destination: op.reg(0),
            written: op.uses[3].mem(),
            source: op.reg(1),
            read: op.uses.get(4).map(|operand| operand.mem()),
            length: op.reg(2),
            is_backward: None,
        };
        let constant_length = self.body.constant(transfer.length);
        if let Some(bytes @ ..=MAX_UNROLLED_BYTES) = constant_length {
            let start = self.constant(Type::I32, 0);
            return self.move_bytes(&transfer, start, bytes as u32, Align::from_log2(32));
        }
        if self.ty(transfer.length).bits() < 32 {
            transfer.length = self.cast(op::G_ZEXT, Type::I32, transfer.length);
        }
        if op.opcode == op::G_MEMMOVE {
            transfer.is_backward = self.is_below(transfer.source, transfer.destination);
        }
        let length = transfer.length;
        let (start, odd_bytes) =
            (self.constant(self.ty(length), 0), self.and_imm(length, u64::from(CHUNK_BYTES) - 1));
        let chunked = self.sub(length, odd_bytes);
        self.move_range(&transfer, start, chunked, CHUNK_BYTES);
        match constant_length {
            Some(bytes) => self.move_step(
                &transfer,
                chunked,
                (bytes % u64::from(CHUNK_BYTES)) as u32,
                CHUNK_BYTES,
            ),
            None => self.move_range(&transfer, chunked, length, 1),
        }
    }

    /// Whether one address is below another, or `None` if their memories are apart.
    fn is_below(&mut self, x: Reg, y: Reg) -> Option<Reg> {
        let dialect = self.body.dialect;
        let (first, second) = (self.ty(x), self.ty(y));
        let [x, y] = match dialect.flat_space.and_then(|flat| dialect.pointer(flat)) {
            // A wider pointer is more than an address.
            _ if first == second && first.bits() <= 64 => [x, y],
            Some(flat) if spaces_may_alias(dialect, first.space(), second.space()) => {
                [x, y].map(|pointer| self.cast(op::G_ADDRSPACE_CAST, flat, pointer))
            }
            _ => return None,
        };
        Some(self.icmp(IntPredicate::Ult, x, y))
    }

    /// Moves the bytes from `start` up to `end`, counted in the order of work, `unit` at a time.
    fn move_range(&mut self, transfer: &Transfer, start: Reg, end: Reg, unit: u32) {
        let run = |b: &mut Self| {
            b.repeat([start], |b, [done]| {
                b.move_step(transfer, done, unit, unit);
                let done = b.binary_imm(op::G_ADD, done, unit.into());
                ([done], b.icmp(IntPredicate::Ne, done, end))
            })[0]
        };
        let has_any = self.icmp(IntPredicate::Ne, start, end);
        self.either(has_any, run, |_| end);
    }

    /// Moves the next `bytes`, after a multiple of `unit` that are `done`.
    fn move_step(&mut self, transfer: &Transfer, done: Reg, bytes: u32, unit: u32) {
        let Some(is_backward) = transfer.is_backward else {
            return self.move_bytes(transfer, done, bytes, Align::from_log2(unit.ilog2()));
        };
        let left = self.sub(transfer.length, done);
        let from_end = self.binary_imm(op::G_SUB, left, bytes.into());
        let offset = self.select(is_backward, from_end, done);
        self.move_bytes(transfer, offset, bytes, Align::ONE);
    }

    /// One load and then one store, so the two ranges may overlap.
    fn move_bytes(&mut self, transfer: &Transfer, offset: Reg, bytes: u32, offset_align: Align) {
        if bytes == 0 {
            return;
        }
        let ty = Type::I8.times(bytes);
        let access = |mem: MemOperand| MemOperand { ty, align: mem.align.min(offset_align), ..mem };
        let address = |b: &mut Self, base: Reg| {
            let offset = b.resize(op::G_ZEXT, b.ty(base).as_int(), offset);
            b.binary(op::G_PTR_ADD, base, offset)
        };
        let value = match transfer.read {
            Some(read) => {
                let source = address(self, transfer.source);
                self.load(source, access(read))
            }
            None => {
                let byte = self.resize(op::G_ZEXT, Type::I8, transfer.source);
                self.splat(ty, byte)
            }
        };
        let destination = address(self, transfer.destination);
        self.store(value, destination, access(transfer.written));
    }
}
