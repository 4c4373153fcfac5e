//! Joins two accesses of local memory from one base into an instruction with two offsets, as
//! LLVM's `SILoadStoreOptimizer` does.

use super::source::part_of;
use super::{opcode, pseudo_of};
use crate::target::dialect::space;
use crate::target::isa_facts::LOCAL_PAIR_OFFSETS;
use crate::target::registers;
use gisel::ir::{Bank, Body, Flags, Inst, MemOperand, Operand, Props, Type, op};
use gisel_amdgpu_isa::Pseudo;
use smallvec::SmallVec;

/// How many loads wait for a partner, and for how many instructions. A partner's register is live
/// for that much longer.
const MAX_WAITING: usize = 8;
const MAX_DISTANCE: usize = 64;
/// The elements that one step of an offset stands for, in the plain form and in the other.
const STRIDES: [i64; 2] = [1, 64];

/// The two-offset forms of an access, by stride.
#[inline]
pub fn paired_forms(single: Pseudo) -> Option<[Pseudo; 2]> {
    Some(match single {
        Pseudo::DS_READ_B32_gfx9 => [Pseudo::DS_READ2_B32_gfx9, Pseudo::DS_READ2ST64_B32_gfx9],
        Pseudo::DS_READ_B64_gfx9 => [Pseudo::DS_READ2_B64_gfx9, Pseudo::DS_READ2ST64_B64_gfx9],
        Pseudo::DS_WRITE_B32_gfx9 => [Pseudo::DS_WRITE2_B32_gfx9, Pseudo::DS_WRITE2ST64_B32_gfx9],
        Pseudo::DS_WRITE_B64_gfx9 => [Pseudo::DS_WRITE2_B64_gfx9, Pseudo::DS_WRITE2ST64_B64_gfx9],
        _ => return None,
    })
}

#[derive(Clone, Copy)]
struct Access {
    inst: Inst,
    /// Its index in the block's new list.
    place: usize,
    forms: [Pseudo; 2],
    base: Operand,
    /// What a store writes.
    data: Option<Operand>,
    offset: i64,
    mem: MemOperand,
}

impl Access {
    fn of(body: &Body, inst: Inst, place: usize) -> Option<Access> {
        let forms = paired_forms(pseudo_of(body, inst)?)?;
        let (base, data, offset, mem) = match *body.uses(inst) {
            [base, Operand::Imm(offset), _, Operand::Mem(mem)] => (base, None, offset, mem),
            [base, data, Operand::Imm(offset), _, Operand::Mem(mem)] => {
                (base, Some(data), offset, mem)
            }
            _ => return None,
        };
        let is_aligned = mem.align.bytes() >= mem.ty.bytes().into();
        (mem.space == space::LOCAL && mem.is_simple() && is_aligned).then_some(Access {
            inst,
            place,
            forms,
            base,
            data,
            offset,
            mem,
        })
    }

    /// The instruction that makes both accesses, and its two offsets.
    fn with(&self, later: &Access) -> Option<(Pseudo, [i64; 2])> {
        if (self.forms, self.base) != (later.forms, later.base) || self.offset == later.offset {
            return None;
        }
        let offsets = [self.offset, later.offset];
        self.forms.into_iter().zip(STRIDES).find_map(|(form, stride)| {
            let step = stride * i64::from(self.mem.ty.bytes());
            let fits =
                |offset: &i64| offset % step == 0 && LOCAL_PAIR_OFFSETS.contains(&(offset / step));
            offsets.iter().all(fits).then(|| (form, offsets.map(|offset| offset / step)))
        })
    }
}

pub fn join(body: &mut Body) {
    for block in body.blocks() {
        // Each place has room for a paired load and the copies of its two results.
        let mut list = Vec::<[Inst; 3]>::with_capacity(body.insts(block).len());
        let mut waiting = SmallVec::<[Access; MAX_WAITING]>::new();
        for position in 0..body.insts(block).len() {
            let inst = body.insts(block)[position];
            list.push([inst, Inst::NONE, Inst::NONE]);
            let props = body.props(inst);
            if !props.intersects(Props::LOADS | Props::STORES | Props::EFFECTS) {
                continue;
            }
            let access = Access::of(body, inst, position);
            let partner = access.and_then(|access| {
                let is_near = |first: &Access| position - first.place <= MAX_DISTANCE;
                let pair = |(index, first)| Some((index, access, Access::with(first, &access)?));
                waiting.iter().enumerate().filter(|(_, first)| is_near(first)).find_map(pair)
            });
            if let Some((index, second, form)) = partner {
                replace(body, &mut list, waiting.remove(index), second, form);
                continue;
            }
            let is_elsewhere = body.mem(inst).is_some_and(|mem| {
                !mem.is_atomic() && !matches!(mem.space, space::LOCAL | space::FLAT)
            });
            if !is_elsewhere {
                // Only loads pass each other.
                let only_loads = !props.intersects(Props::STORES | Props::EFFECTS)
                    && body.mem(inst).is_some_and(|mem| !mem.is_atomic());
                waiting.retain(|first| only_loads && first.data.is_none());
            }
            if access.is_some() && waiting.len() == MAX_WAITING {
                waiting.remove(0);
            }
            waiting.extend(access);
        }
        let insts = body.insts_mut(block);
        insts.clear();
        insts.extend(list.into_flattened().into_iter().filter(|&inst| inst != Inst::NONE));
    }
}

/// A pair of loads stands where the first did, and a pair of stores where the second did.
fn replace(
    body: &mut Body,
    list: &mut [[Inst; 3]],
    first: Access,
    second: Access,
    (form, offsets): (Pseudo, [i64; 2]),
) {
    tracing::trace!(?form, ?offsets, "two local accesses are paired");
    let (loc, bits) = (body.loc(first.inst), first.mem.ty.bits());
    let flags = first.mem.flags & second.mem.flags;
    let mem = MemOperand { ty: Type::int(2 * bits), flags, ..first.mem };
    let mut uses = SmallVec::<[Operand; 8]>::from_slice(&[first.base]);
    uses.extend(first.data.into_iter().chain(second.data).chain(offsets.map(Operand::Imm)));
    uses.extend([Operand::Imm(0), mem.into()]);
    if first.data.is_some() {
        list[first.place][0] = Inst::NONE;
        list[second.place][0] = body.new_inst(opcode(form), Flags::empty(), &[], &uses, loc);
        return;
    }
    let (both, words) = (body.new_reg(mem.ty), (bits / 32) as u8);
    body.set_bank(both, Bank::Vector);
    let class = registers::class(Bank::Vector, (2 * words).into());
    class.into_iter().for_each(|class| body.set_class(both, class));
    let load = body.new_inst(opcode(form), Flags::empty(), &[both.into()], &uses, loc);
    let [low, high] = [(first, 0), (second, words)].map(|(access, start)| {
        let (result, part) = (body.result(access.inst).into(), part_of(both.into(), start, words));
        body.new_inst(op::COPY, Flags::empty(), &[result], &[part], loc)
    });
    list[second.place][0] = Inst::NONE;
    list[first.place] = [load, low, high];
}
