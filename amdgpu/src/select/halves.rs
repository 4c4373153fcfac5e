//! Loads 16 bits straight into the upper half of a register, in place of a load and a `v_perm_b32`.

use super::{opcode, pseudo_of};
use gisel::ir::{Body, Flags, Inst, Operand, Reg, SideTable};
use gisel_amdgpu_isa::Pseudo;
use smallvec::SmallVec;

/// The selector that puts the low half of the first source above that of the second.
const LOW_HALVES: i64 = 0x0504_0100;

/// The form of a 16-bit load that keeps the low half of a register, which is its last operand.
#[inline]
pub fn upper_form(load: Pseudo) -> Option<Pseudo> {
    Some(match load {
        Pseudo::FLAT_LOAD_USHORT => Pseudo::FLAT_LOAD_SHORT_D16_HI,
        Pseudo::GLOBAL_LOAD_USHORT => Pseudo::GLOBAL_LOAD_SHORT_D16_HI,
        Pseudo::GLOBAL_LOAD_USHORT_SADDR => Pseudo::GLOBAL_LOAD_SHORT_D16_HI_SADDR,
        Pseudo::SCRATCH_LOAD_USHORT => Pseudo::SCRATCH_LOAD_SHORT_D16_HI,
        Pseudo::SCRATCH_LOAD_USHORT_SADDR => Pseudo::SCRATCH_LOAD_SHORT_D16_HI_SADDR,
        Pseudo::DS_READ_U16_gfx9 => Pseudo::DS_READ_U16_D16_HI,
        _ => return None,
    })
}

/// The register with the upper half and the operand with the lower, if `inst` only joins them.
fn joined_halves(body: &Body, inst: Inst) -> Option<(Reg, Operand)> {
    let (Pseudo::V_PERM_B32_e64, &[Operand::Reg(high), low, mut selector, ..]) =
        (pseudo_of(body, inst)?, body.uses(inst))
    else {
        return None;
    };
    if let Operand::Reg(moved) = selector {
        selector = body.defined_by(moved, opcode(Pseudo::S_MOV_B32))?[0];
    }
    let is_vector = body.bank(low.as_reg()?) == body.bank(high);
    (selector == Operand::Imm(LOW_HALVES) && is_vector).then_some((high, low))
}

pub fn load_in_place(body: &mut Body) {
    let mut reads = SideTable::<Reg, u8>::filled(body.reg_count(), 0);
    for &inst in body.blocks().flat_map(|block| body.insts(block)) {
        for reg in body.uses(inst).iter().filter_map(|operand| operand.as_reg()) {
            reads[reg] = reads[reg].saturating_add(1);
        }
    }
    // The place of each definition in the current block. Those of other blocks are no later than
    // its start, and their instructions differ.
    let mut places = SideTable::<Reg, (u32, Inst)>::filled(body.reg_count(), (0, Inst::NONE));
    for block in body.blocks() {
        let mut list = std::mem::take(body.insts_mut(block));
        for position in 0..list.len() {
            let inst = list[position];
            body.defined_regs(inst).for_each(|reg| places[reg] = (position as u32, inst));
            let place = |reg: Reg| {
                let (place, inst) = places[reg];
                (list.get(place as usize) == Some(&inst)).then_some(place as usize)
            };
            let Some((high, low)) = joined_halves(body, inst) else { continue };
            let Some(load_place) = place(high).filter(|_| reads[high] == 1) else { continue };
            let load = list[load_place];
            let is_ready = low.as_reg().and_then(place).is_none_or(|place| place < load_place);
            let is_plain = body.mem(load).is_some_and(|mem| !mem.is_atomic());
            let upper = pseudo_of(body, load).and_then(upper_form);
            let Some(upper) = upper.filter(|_| is_ready && is_plain) else { continue };
            let mut uses = SmallVec::<[Operand; 8]>::from_slice(body.uses(load));
            uses.insert(uses.len() - 1, low);
            let (result, loc) = (body.result(inst), body.loc(load));
            let load = body.new_inst(opcode(upper), Flags::empty(), &[result.into()], &uses, loc);
            (list[load_place], list[position]) = (load, Inst::NONE);
            places[result] = (load_place as u32, load);
        }
        list.retain(|&inst| inst != Inst::NONE);
        *body.insts_mut(block) = list;
    }
}
