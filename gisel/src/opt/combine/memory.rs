//! Redundant loads: those of constants, and those to which an earlier access in the block forwards
//! its value.

use crate::analysis::alias::Location;
use crate::ir::{Globals, Initializer, MemOperand, Operand, Props, Reg, Type, op};
use crate::rewrite::{Code, Emit, Op};
use smallvec::SmallVec;

/// How many of the latest accesses are remembered.
const MAX_REMEMBERED: usize = 16;
/// The most elements of a constant that one load is replaced by.
const MAX_ELEMENTS: u32 = 16;

/// What the accesses so far in a block have left in memory.
#[derive(Default)]
pub(super) struct AvailableLoads {
    /// Each with the value that it holds.
    cells: Vec<(Location, Reg)>,
}

impl AvailableLoads {
    pub(super) fn forget(&mut self) {
        self.cells.clear();
    }

    /// What a plain load of its whole type would give.
    pub(super) fn find(&self, code: &Code, pointer: Reg, mem: MemOperand) -> Option<Reg> {
        let wanted = Location::of(&code.body, pointer, &mem);
        let holds = |cell: &&(Location, Reg)| cell.0 == wanted && code.body.ty(cell.1) == mem.ty;
        let &(_, value) = self.cells.iter().find(holds)?;
        tracing::trace!(%pointer, %value, "forwarded to a load");
        Some(value)
    }

    pub(super) fn remember(&mut self, code: &Code, pointer: Reg, mem: MemOperand, value: Reg) {
        if code.body.ty(value) == mem.ty {
            if self.cells.len() == MAX_REMEMBERED {
                self.cells.remove(0);
            }
            self.cells.push((Location::of(&code.body, pointer, &mem), value));
        }
    }

    /// Forgets what an operation may change, and remembers what it stores.
    #[inline]
    pub(super) fn note(&mut self, code: &Code, op: &Op<'_>) {
        let dialect = code.body.dialect;
        match *op.uses {
            [value, pointer, Operand::Mem(mem)] if op.opcode == op::G_STORE && mem.is_simple() => {
                let written = Location::of(&code.body, pointer.reg(), &mem);
                self.cells.retain(|cell| !cell.0.may_alias(&written, dialect));
                self.remember(code, pointer.reg(), mem, value.reg());
            }
            [_, Operand::Mem(mem)] if op.opcode == op::G_LOAD && mem.is_simple() => {}
            _ if self.cells.is_empty() => {}
            _ if dialect
                .info(op.opcode)
                .props
                .intersects(Props::LOADS | Props::STORES | Props::EFFECTS) =>
            {
                self.forget();
            }
            _ => {}
        }
    }
}

/// The elements that a load gives, if it reads a constant global at a constant offset.
pub(super) fn constant_elements(
    code: &Code,
    globals: &Globals,
    pointer: Reg,
    ty: Type,
) -> Option<SmallVec<[u64; 4]>> {
    let (base, offset) = code.with_constant(pointer, op::G_PTR_ADD).unwrap_or((pointer, 0));
    let global = &globals[code.body.defined_by(base, op::G_GLOBAL_VALUE)?[0].global()];
    let fits = matches!(ty.element_bits(), 8 | 16 | 32 | 64) && ty.lanes() <= MAX_ELEMENTS;
    let end = offset.checked_add(ty.bytes().into()).filter(|&end| end <= global.bytes)?;
    if !global.is_constant || !fits || ty.is_pointer() {
        return None;
    }
    match &global.initializer {
        Initializer::Zero => Some(SmallVec::from_elem(0, ty.lanes() as usize)),
        Initializer::Data { bytes, relocations } if relocations.is_empty() => {
            let elements =
                bytes.get(offset as usize..end as usize)?.chunks(ty.element().bytes() as usize);
            let number =
                |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            Some(elements.map(number).collect())
        }
        _ => None,
    }
}

pub(super) fn build_constant(b: &mut impl Emit, ty: Type, elements: &[u64]) -> Reg {
    let elements: SmallVec<[Operand; 4]> =
        elements.iter().map(|&bits| b.constant(ty.element(), bits).into()).collect();
    if ty.is_vector() { b.op(op::G_BUILD_VECTOR, ty, &elements) } else { elements[0].reg() }
}
