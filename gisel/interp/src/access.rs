//! Loads, stores, atomics and block operations.

use crate::value::{Bytes, pack, unpack};
use crate::{Byte, Cause, Memory, Operation, Scalar};
use gisel::ir::{Align, MemOperand, Opcode, op};
use gisel::{IntPredicate, Type};

/// How many bytes past the end of an object a tolerant run may read.
const TOLERATED_OVERRUN: u64 = 64;

/// The least that a legalized atomic can swap.
pub(crate) const WORD: Align = Align::from_log2(2);

/// All the memory that one lane sees.
pub(crate) struct Access<'a> {
    pub operation: &'a Operation<'a>,
    pub shared: &'a mut Memory,
    pub stack: &'a mut Memory,
}

/// The atomics whose new value is one operation on the old value and the operand.
const UPDATES: [(Opcode, Opcode); 16] = [
    (op::G_ATOMICRMW_ADD, op::G_ADD),
    (op::G_ATOMICRMW_SUB, op::G_SUB),
    (op::G_ATOMICRMW_AND, op::G_AND),
    (op::G_ATOMICRMW_OR, op::G_OR),
    (op::G_ATOMICRMW_XOR, op::G_XOR),
    (op::G_ATOMICRMW_MAX, op::G_SMAX),
    (op::G_ATOMICRMW_MIN, op::G_SMIN),
    (op::G_ATOMICRMW_UMAX, op::G_UMAX),
    (op::G_ATOMICRMW_UMIN, op::G_UMIN),
    (op::G_ATOMICRMW_USUB_SAT, op::G_USUBSAT),
    (op::G_ATOMICRMW_FADD, op::G_FADD),
    (op::G_ATOMICRMW_FSUB, op::G_FSUB),
    (op::G_ATOMICRMW_FMAX, op::G_FMAXNUM),
    (op::G_ATOMICRMW_FMIN, op::G_FMINNUM),
    (op::G_ATOMICRMW_FMAXIMUM, op::G_FMAXIMUM),
    (op::G_ATOMICRMW_FMINIMUM, op::G_FMINIMUM),
];

impl Operation<'_> {
    /// What the atomic `opcode` makes of one element of a `ty`. Only a compare-and-swap reads `new`.
    pub fn updated(
        &self,
        opcode: Opcode,
        ty: Type,
        old: &Scalar,
        [operand, new]: [&Scalar; 2],
    ) -> Result<Scalar, Cause> {
        let width = ty.element_bits();
        let apply = |opcode, a: &Scalar, b: &Scalar| self.apply(opcode, ty, &[a, b]);
        let choose = |predicate, a: &Scalar, b: &Scalar, yes: &Scalar, no: &Scalar| {
            let holds = crate::integer::compare(predicate, a, b).poisoned_if(a.poison || b.poison);
            self.apply(op::G_SELECT, Type::int(width), &[&holds, yes, no])
        };
        let (zero, one) = (&Scalar::new(width, 0), &Scalar::new(width, 1));
        match opcode {
            op::G_ATOMICRMW_XCHG => Ok(operand.clone()),
            op::G_ATOMIC_CMPXCHG => choose(IntPredicate::Eq, old, operand, new, old),
            op::G_ATOMICRMW_NAND => Ok(apply(op::G_AND, old, operand)?.not()),
            op::G_ATOMICRMW_UINC_WRAP => {
                choose(IntPredicate::Uge, old, operand, zero, &apply(op::G_ADD, old, one)?)
            }
            op::G_ATOMICRMW_UDEC_WRAP => {
                let lower =
                    choose(IntPredicate::Eq, old, zero, operand, &apply(op::G_SUB, old, one)?)?;
                choose(IntPredicate::Ugt, old, operand, operand, &lower)
            }
            op::G_ATOMICRMW_USUB_COND => {
                choose(IntPredicate::Uge, old, operand, &apply(op::G_SUB, old, operand)?, old)
            }
            _ => match UPDATES.iter().find(|update| update.0 == opcode) {
                Some(&(_, plain)) => apply(plain, old, operand),
                None => Err(self.unsupported()),
            },
        }
    }
}

impl Access<'_> {
    pub fn execute(&mut self, mem: MemOperand, results: &mut Vec<Scalar>) -> Result<(), Cause> {
        let operation = self.operation;
        match operation.opcode() {
            op::G_LOAD | op::G_ZEXTLOAD | op::G_SEXTLOAD => self.load(mem, results),
            op::G_STORE => self.store(1, mem, operation.value(0)),
            op::G_MEMCPY | op::G_MEMMOVE | op::G_MEMSET => self.fill(),
            _ => {
                self.load(mem, results)?;
                let new = results.iter().enumerate().map(|(lane, old)| self.update(old, lane, mem));
                let new: Vec<Scalar> = new.collect::<Result<_, _>>()?;
                self.store(0, mem, &new)
            }
        }
    }

    fn load(&mut self, mem: MemOperand, results: &mut Vec<Scalar>) -> Result<(), Cause> {
        let (opcode, ty) = (self.operation.opcode(), self.operation.result_ty(0));
        let bytes = self.read(0, mem, mem.ty.bytes().into())?;
        if mem.ty.bits() == ty.bits() {
            results.extend(unpack(&bytes, ty.element_bits(), ty.lanes()));
            return Ok(());
        }
        let extend = |element: Scalar, width| match opcode {
            op::G_ZEXTLOAD => element.resize(width),
            op::G_SEXTLOAD => element.sign_extend(width),
            _ => element.any_extend(width),
        };
        let parts = if mem.ty.lanes() == ty.lanes() { ty.lanes() } else { 1 };
        let narrow = unpack(&bytes, mem.ty.bits() / parts, parts);
        let wide: Vec<Scalar> = narrow.map(|part| extend(part, ty.bits() / parts)).collect();
        results.extend(unpack(&pack(&wide), ty.element_bits(), ty.lanes()));
        Ok(())
    }

    fn store(&mut self, pointer: usize, mem: MemOperand, value: &[Scalar]) -> Result<(), Cause> {
        let mut bytes = pack(value);
        let (lanes, bits) = (value.len() as u32, value.len() as u32 * value[0].width);
        if mem.ty.bits() != bits {
            let parts = if mem.ty.lanes() == lanes { lanes } else { 1 };
            let wide = unpack(&bytes, bits / parts, parts);
            let narrow: Vec<Scalar> = wide.map(|part| part.resize(mem.ty.bits() / parts)).collect();
            bytes = pack(&narrow);
        }
        self.write(pointer, mem, &bytes)
    }

    /// What an atomic leaves in one element.
    fn update(&self, old: &Scalar, lane: usize, mem: MemOperand) -> Result<Scalar, Cause> {
        let operation = self.operation;
        // Only the bits that are in memory take part.
        let ty = if mem.ty.bits() == operation.ty(1).bits() { operation.ty(1) } else { mem.ty };
        let last = if operation.opcode() == op::G_ATOMIC_CMPXCHG { 2 } else { 1 };
        let [old, operand, new] = [old, &operation.value(1)[lane], &operation.value(last)[lane]]
            .map(|it| it.resize(ty.element_bits()));
        operation.updated(operation.opcode(), ty, &old, [&operand, &new])
    }

    fn fill(&mut self) -> Result<(), Cause> {
        let operation = self.operation;
        let (length, destination) = (operation.defined(2, "length")?, operation.uses()[3].mem());
        if length == 0 {
            return Ok(());
        }
        let to = self.locate(0, destination)?;
        self.memory(to.0).find(to, length)?;
        let bytes = if operation.opcode() == op::G_MEMSET {
            Bytes::from_elem(pack([&operation.scalar(1).resize(8)])[0], length as usize)
        } else {
            let source = operation.uses()[4].mem();
            let from = self.locate(1, source)?;
            let overlaps = from.0 == to.0 && (1..length).contains(&from.1.abs_diff(to.1));
            if overlaps && operation.opcode() == op::G_MEMCPY {
                return Err(Cause::Overlap);
            }
            self.read(1, source, length)?
        };
        self.write(0, destination, &bytes)
    }

    /// Where the operand `pointer` points.
    fn locate(&self, pointer: usize, mem: MemOperand) -> Result<(u8, u64), Cause> {
        let (address, align) = (self.operation.defined(pointer, "address")?, mem.align.bytes());
        if address % align != 0 {
            return Err(Cause::Misaligned { address, align });
        }
        Ok(self.operation.host.resolve(self.operation.ty(pointer).space(), address))
    }

    fn memory(&mut self, space: u8) -> &mut Memory {
        if space == self.operation.body().dialect.stack_space { self.stack } else { self.shared }
    }

    fn read(&mut self, pointer: usize, mem: MemOperand, count: u64) -> Result<Bytes, Cause> {
        let (rules, place) = (self.operation.rules, self.locate(pointer, mem)?);
        // The Legalizer may widen a load as far as its alignment, since that cannot fault.
        let granule = if rules.is_legalized { mem.align.bytes() } else { 1 };
        let slack = if rules.tolerant { TOLERATED_OVERRUN } else { 0 };
        let reach = |end: u64| end.next_multiple_of(granule) + slack;
        let (region, offset) = self.memory(place.0).find_within(place, count, reach)?;
        let present = region.bytes.get(offset..).unwrap_or_default();
        let mut bytes = Bytes::from_slice(&present[..present.len().min(count as usize)]);
        bytes.resize(count as usize, Byte::UNDEFINED);
        // A narrow atomic becomes a loop on its word, which needs the neighbours to be stable and no more.
        if rules.is_legalized && mem.is_atomic() && bytes.iter().any(|byte| byte.undefined == 0) {
            let frozen: Vec<Scalar> =
                unpack(&bytes, 8, count as u32).map(|byte| byte.frozen()).collect();
            return Ok(pack(&frozen));
        }
        Ok(bytes)
    }

    fn write(&mut self, pointer: usize, mem: MemOperand, bytes: &[Byte]) -> Result<(), Cause> {
        let (operation, place) = (self.operation, self.locate(pointer, mem)?);
        let swaps_word = operation.rules.is_legalized && operation.opcode() == op::G_ATOMIC_CMPXCHG;
        let reach = |end: u64| if swaps_word { end.next_multiple_of(WORD.bytes()) } else { end };
        let (region, offset) =
            self.memory(place.0).find_within(place, bytes.len() as u64, reach)?;
        if region.is_constant {
            return Err(Cause::ReadOnly(region.name.clone()));
        }
        region.bytes.iter_mut().skip(offset).zip(bytes).for_each(|(to, from)| *to = *from);
        if place.0 != operation.body().dialect.stack_space
            && bytes.iter().any(|byte| byte.undefined != 0)
        {
            region.first_undefined_store.get_or_insert_with(|| operation.site());
        }
        Ok(())
    }
}
