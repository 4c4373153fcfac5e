//! Splits addresses into the parts that memory instructions add together.
//!
//! The hardware does not always add as `G_PTR_ADD` does, so each matcher takes only what it can show
//! to give the same address.

use super::Amdgpu;
use super::rules::Hooks;
use super::source::{Source, is_vector, part_of};
use crate::target::isa_facts::{FAR_SCALAR_OFFSETS, LOCAL_OFFSETS, LOCAL_PAIR_OFFSETS};
use gisel::ir::{Flags, Operand, Reg, op};
use gisel::select::Selection;
use std::ops::Range;

/// How many additions of constants one address is searched for.
const DEPTH: usize = 3;
/// A 96-bit scalar load is two loads, and the second is this much further on.
const SCALAR_OFFSET_SLACK: i64 = 8;

/// The two operands and the flags of the addition that defines `reg`.
fn addends(cx: &Selection, reg: Reg) -> Option<(Reg, Reg, Flags)> {
    let inst = cx.def(reg)?;
    let flags = match cx.body.opcode(inst) {
        _ if cx.body.ty(cx.body.result(inst)).is_vector() => return None,
        op::G_PTR_ADD | op::G_ADD => cx.body.flags(inst),
        op::G_OR if cx.body.flags(inst).contains(Flags::DISJOINT) => Flags::NUW,
        _ => return None,
    };
    Some((cx.body.uses(inst)[0].reg(), cx.body.uses(inst)[1].reg(), flags))
}

/// A base and a constant within `range` that add up to `address`. Only additions that have the
/// flags `needed`, or that start from a stack slot, are taken apart.
fn split(cx: &Selection, address: Reg, range: &Range<i64>, needed: Flags) -> (Reg, i64) {
    let (mut best, mut base, mut offset) = ((address, 0), address, 0i64);
    for _ in 0..DEPTH {
        let Some((left, right, flags)) = addends(cx, base) else { break };
        let (rest, constant) = match (cx.constant(left), cx.constant(right)) {
            (_, Some(constant)) => (left, constant),
            (Some(constant), _) => (right, constant),
            _ => break,
        };
        if !flags.contains(needed) && slot(cx, rest).is_none() {
            break;
        }
        (base, offset) = (rest, offset.wrapping_add(constant));
        if range.contains(&offset) {
            best = (base, offset);
        }
    }
    best
}

/// A scalar load ignores the low two bits of each part, and not just those of the sum.
fn split_scalar(cx: &Selection, address: Reg, range: &Range<i64>) -> (Reg, i64) {
    Some(split(cx, address, range, Flags::empty()))
        .filter(|(_, offset)| offset % 4 == 0)
        .unwrap_or((address, 0))
}

fn slot(cx: &Selection, reg: Reg) -> Option<Operand> {
    cx.body.defined_by(cx.origin(reg), op::G_FRAME_INDEX).map(|operands| operands[0])
}

/// A base in SGPRs, and the 32 bits that are zero-extended and added to it.
fn scalar_base_and_index(cx: &Selection, address: Reg) -> Option<(Reg, Operand)> {
    let (left, right, _) = addends(cx, address)?;
    [(left, right), (right, left)].into_iter().find_map(|(base, index)| {
        let is_extended = Source::of(cx, part_of(index.into(), 1, 1)) == Source::Constant(0);
        (is_extended && !is_vector(cx, base)).then(|| (base, part_of(index.into(), 0, 1)))
    })
}

/// Whether the low two bits of a word are plainly zero.
fn is_multiple_of_4(cx: &Selection, word: Operand, depth: usize) -> bool {
    let reg = match Source::of(cx, word) {
        Source::Constant(value) => return value % 4 == 0,
        Source::Register(Operand::Reg(reg)) if depth > 0 && !cx.body.ty(reg).is_vector() => reg,
        _ => return false,
    };
    let Some(inst) = cx.def(reg) else { return false };
    let uses = cx.body.uses(inst);
    let is_multiple = |&operand: &Operand| is_multiple_of_4(cx, operand, depth - 1);
    match cx.body.opcode(inst) {
        op::G_SHL => cx.constant(uses[1].reg()).is_some_and(|amount| (2..32).contains(&amount)),
        op::G_AND | op::G_MUL => uses.iter().any(is_multiple),
        op::G_ADD | op::G_SUB | op::G_OR => uses.iter().all(is_multiple),
        _ => false,
    }
}

/// Without wrapping, a base that a positive offset takes to a valid address cannot be negative.
fn needed_unless(base_wraps: bool) -> Flags {
    if base_wraps { Flags::empty() } else { Flags::NUW }
}

impl Amdgpu<'_> {
    /// The base alone decides which memory a flat access goes to, so it must be in the same object.
    pub(super) fn match_flat(&self, cx: &Selection, address: Reg) -> (Operand, i64) {
        let (base, offset) = split(cx, address, &self.generation.flat_offsets, Flags::INBOUNDS);
        (base.into(), offset)
    }

    pub(super) fn match_global(&self, cx: &Selection, address: Reg) -> (Operand, i64) {
        let (base, offset) = split(cx, address, &self.generation.global_offsets, Flags::empty());
        (base.into(), offset)
    }

    /// A base in SGPRs, an unsigned 32-bit index, and an offset.
    pub(super) fn match_global_scalar_base(
        &self,
        cx: &Selection,
        address: Reg,
    ) -> Option<(Operand, Operand, i64)> {
        let offsets = &self.generation.global_offsets;
        if !is_vector(cx, address) {
            // The index needs a VGPR even if it is zero, so it may as well hold a large constant.
            let (base, total) = split(cx, address, &(offsets.start..1 << 31), Flags::empty());
            let offset = total % offsets.end;
            let offset = if total < 0 { total } else { offset };
            return Some((base.into(), Operand::Imm(total - offset), offset));
        }
        let (rest, offset) = split(cx, address, offsets, Flags::empty());
        let (base, index) = scalar_base_and_index(cx, rest)?;
        Some((base.into(), index, offset))
    }

    /// A base for a buffer descriptor, and an offset.
    pub(super) fn match_descriptor(&self, cx: &Selection, address: Reg) -> (Operand, i64) {
        let (base, offset) = split(cx, address, &self.generation.buffer_offsets, Flags::empty());
        (base.into(), offset)
    }

    /// A descriptor holds only 48 bits of its base, so that must be the address of an object.
    pub(super) fn match_addr64(&self, cx: &Selection, address: Reg) -> (Operand, Operand, i64) {
        let (rest, offset) = split(cx, address, &self.generation.buffer_offsets, Flags::empty());
        match addends(cx, rest) {
            Some((base, index, flags))
                if flags.contains(Flags::INBOUNDS) && !is_vector(cx, base) =>
            {
                (base.into(), index.into(), offset)
            }
            _ => (Operand::Imm(0), rest.into(), offset),
        }
    }

    fn scalar_offsets(&self, cx: &Selection) -> Range<i64> {
        let is_two_loads = cx.mem().is_some_and(|mem| mem.ty.bits() == 96);
        0..self.generation.scalar_offsets.end - if is_two_loads { SCALAR_OFFSET_SLACK } else { 0 }
    }

    pub(super) fn match_scalar(&self, cx: &Selection, address: Reg) -> (Reg, i64) {
        split_scalar(cx, address, &self.scalar_offsets(cx))
    }

    /// A load of a byte or a half ignores only the bits below its size.
    pub(super) fn match_narrow_scalar(&self, cx: &Selection, address: Reg) -> (Operand, i64) {
        let (base, offset) = split(cx, address, &self.scalar_offsets(cx), Flags::empty());
        let is_aligned = cx.mem().is_some_and(|mem| offset % i64::from(mem.ty.bytes()) == 0);
        if is_aligned { (base.into(), offset) } else { (address.into(), 0) }
    }

    /// A base, and an offset that is too large for the immediate. An `Instruction` holds it in bytes
    /// as an `i32`, so a larger one is left to an SGPR.
    pub(super) fn match_scalar_far(&self, cx: &Selection, address: Reg) -> Option<(Reg, i64)> {
        Some(split_scalar(cx, address, &FAR_SCALAR_OFFSETS))
            .filter(|&(_, offset)| !self.scalar_offsets(cx).contains(&offset) && offset < 1 << 31)
    }

    /// A base, an index in an SGPR, and an offset, which before gfx9 is zero.
    pub(super) fn match_scalar_indexed(
        &self,
        cx: &Selection,
        address: Reg,
    ) -> Option<(Operand, Operand, i64)> {
        let (rest, offset) = split_scalar(cx, address, &FAR_SCALAR_OFFSETS);
        if !self.scalar_offsets(cx).contains(&offset) {
            return Some((rest.into(), Operand::Imm((offset as i32).into()), 0));
        }
        let (base, index) = scalar_base_and_index(cx, rest)?;
        let has_room = offset == 0 || self.has_scalar_sgpr_imm();
        (has_room && is_multiple_of_4(cx, index, DEPTH)).then_some((base.into(), index, offset))
    }

    fn split_local(&self, cx: &Selection, address: Reg, offsets: &Range<i64>) -> (Operand, i64) {
        match cx.constant(address) {
            // Accesses at constant addresses then share one register of zeros.
            Some(constant) if offsets.contains(&constant) => (Operand::Imm(0), constant),
            _ => {
                let (base, offset) =
                    split(cx, address, offsets, needed_unless(self.generation.local_base_wraps));
                (base.into(), offset)
            }
        }
    }

    pub(super) fn match_local(&self, cx: &Selection, address: Reg) -> (Operand, i64) {
        self.split_local(cx, address, &LOCAL_OFFSETS)
    }

    /// A base, and the offsets of two neighbouring elements of `bytes` each.
    pub(super) fn match_local_pair(
        &self,
        cx: &Selection,
        address: Reg,
        bytes: i64,
    ) -> (Operand, i64, i64) {
        match self.split_local(cx, address, &(0..(LOCAL_PAIR_OFFSETS.end - 1) * bytes)) {
            (base, offset) if offset % bytes == 0 => (base, offset / bytes, offset / bytes + 1),
            _ => (address.into(), 0, 1),
        }
    }

    pub(super) fn match_private_buffer(&self, cx: &Selection, address: Reg) -> (Operand, i64) {
        let needed = needed_unless(self.generation.buffer_base_wraps);
        let (base, offset) = split(cx, address, &self.generation.buffer_offsets, needed);
        (slot(cx, base).unwrap_or(base.into()), offset)
    }

    pub(super) fn match_scratch(&self, cx: &Selection, address: Reg) -> (Operand, i64) {
        let needed = needed_unless(self.generation.scratch_base_wraps);
        let (base, offset) = split(cx, address, &self.generation.scratch_offsets, needed);
        let slot = slot(cx, base).filter(|_| !is_vector(cx, address));
        (slot.unwrap_or(base.into()), offset)
    }
}
