//! The dependencies that the hardware does not check.
//!
//! A manual's rows are from its table of the wait states that software must insert.
//! The other sources are the functions of LLVM 22's `GCNHazardRecognizer` that know the erratum.

use super::super::code::Span;
use crate::Target;
use bitflags::bitflags;
use gisel_amdgpu_isa::{
    Class, Encoding, Extension, Family, Features, Generation, ImplicitReg, Instruction, Modifiers,
    Opcode, Operand, SdwaSel, Traits, WaveSize,
};

bitflags! {
    /// The parts that an instruction can play in a hazard.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Roles: u32 {
        /// Any instruction of the scalar ALU, branches among them.
        const SALU = 1 << 0;
        /// Any instruction of the vector ALU.
        const VALU = 1 << 1;
        const TRANS = 1 << 2;
        const SMEM = 1 << 3;
        const VMEM = 1 << 4;
        const LDS = 1 << 5;
        const DPP = 1 << 6;
        const DIV_FMAS = 1 << 7;
        /// It reads or writes the lane that its second source names.
        const LANE_SELECT = 1 << 8;
        const SET_REG = 1 << 9;
        const GET_REG = 1 << 10;
        /// It reads M0 without waiting for the scalar ALU.
        const EARLY_M0 = 1 << 11;
        /// It stores more than 64 bits.
        const WIDE_STORE = 1 << 12;
        const WMMA = 1 << 13;
        /// It reads two different VGPRs.
        const TWO_VGPRS = 1 << 14;
        const NOT_TRANS = 1 << 15;
        /// It reads one lane of its first source.
        const READ_LANE = 1 << 16;
        /// It may write a chosen part of its result's register.
        const PARTIAL = 1 << 17;
        const DOT = 1 << 18;
        const PERMLANE = 1 << 19;
    }
}

impl Roles {
    /// Those that depend on more than the operation.
    pub const OF_OPERANDS: Roles = Roles::DPP
        .union(Roles::EARLY_M0)
        .union(Roles::PARTIAL)
        .union(Roles::TWO_VGPRS)
        .union(Roles::WIDE_STORE);

    #[inline]
    pub fn of_operation(opcode: Opcode) -> Roles {
        static BY_OPCODE: [Roles; Opcode::COUNT] = {
            let (mut table, mut index) = ([Roles::empty(); Opcode::COUNT], 0);
            while let Some(opcode) = Opcode::from_index(index) {
                table[index] = Roles::of_class(opcode.info().class).union(Roles::of_opcode(opcode));
                index += 1;
            }
            table
        };
        BY_OPCODE[opcode as usize]
    }

    const fn of_class(class: Class) -> Roles {
        match class {
            Class::Valu => Roles::VALU.union(Roles::NOT_TRANS),
            Class::Trans => Roles::VALU.union(Roles::TRANS),
            Class::Matrix => Roles::VALU.union(Roles::NOT_TRANS).union(Roles::WMMA),
            Class::Smem => Roles::SMEM,
            Class::Vmem | Class::Flat => Roles::VMEM,
            Class::Lds => Roles::LDS,
            _ => Roles::SALU,
        }
    }

    const fn of_opcode(opcode: Opcode) -> Roles {
        use Opcode::*;
        match opcode {
            VDivFmasF32 | VDivFmasF64 => Roles::DIV_FMAS,
            VReadlaneB32 => Roles::LANE_SELECT.union(Roles::READ_LANE),
            VWritelaneB32 => Roles::LANE_SELECT,
            VReadfirstlaneB32 => Roles::READ_LANE,
            VPermlane16B32 | VPermlanex16B32 | VPermlane64B32 => Roles::PERMLANE,
            VDot2F32F16 | VDot2I32I16 | VDot2U32U16 | VDot4I32I8 | VDot4U32U8 | VDot8I32I4
            | VDot8U32U4 | VDot2accF32F16 | VDot2cI32I16 | VDot4cI32I8 | VDot8cI32I4 => Roles::DOT,
            SSetregB32 | SSetregImm32B32 => Roles::SET_REG,
            SGetregB32 => Roles::GET_REG,
            DsLoadAddtidB32 | DsStoreAddtidB32 | DsAppend | DsConsume => Roles::EARLY_M0,
            _ => Roles::empty(),
        }
    }

    pub fn of(instruction: &Instruction) -> Roles {
        let info = instruction.opcode.info();
        let mut roles = Roles::of_operation(instruction.opcode);
        if roles.contains(Roles::SALU) && info.implicit_uses.contains(&ImplicitReg::M0) {
            roles |= Roles::EARLY_M0;
        }
        roles |= match instruction.extension {
            Extension::Dpp16(_) | Extension::Dpp8(_) => Roles::DPP,
            Extension::Memory(fields) if fields.gds => Roles::EARLY_M0,
            Extension::Sdwa(sdwa) if sdwa.dst_sel != SdwaSel::Dword => Roles::PARTIAL,
            _ if instruction.modifiers.op_sel & Modifiers::OP_SEL_DST != 0 => Roles::PARTIAL,
            // LLVM counts these too, and `v_fma_mixhi_f16` is among them.
            _ if instruction.encoding == Encoding::Vop3p
                && info.traits.contains(Traits::OP_SEL) =>
            {
                Roles::PARTIAL
            }
            _ => Roles::empty(),
        };
        let mut vgprs = instruction.srcs.iter().filter(|it| matches!(it, Operand::Vgpr { .. }));
        if vgprs.next().is_some_and(|first| vgprs.any(|other| other != first)) {
            roles |= Roles::TWO_VGPRS;
        }
        if roles.contains(Roles::VMEM)
            && matches!(
                instruction.srcs[Instruction::DATA],
                Operand::Vgpr { dwords: 3.., .. } | Operand::Agpr { dwords: 3.., .. }
            )
        {
            roles |= Roles::WIDE_STORE;
        }
        roles
    }
}

/// Which of an instruction's registers take part.
#[derive(Clone, Copy)]
pub enum Part {
    /// Those of these that it writes.
    Writes(Span),
    Reads,
    /// Those that it reads or writes.
    Touches,
    /// The same, but none if the first is the same operation.
    TouchesUnlessAlike,
    /// The sources whose bits are set.
    Sources(u8),
    /// It takes part whatever its operands.
    Always,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cure {
    /// `s_nop`, until this many instructions stand between the two.
    Slots(u8),
    /// `v_nop`, unless a vector instruction stands between them.
    VectorNop,
    /// A move of the second's first source onto itself, unless a vector instruction other than
    /// `v_nop` stands between them.
    VectorMove,
    /// A wait for the vector ALU's VGPR results, unless this many of its instructions, or a memory
    /// access of the vector unit, stand between them.
    VectorResults(u8),
    /// A wait on these fields of `s_waitcnt_depctr`, right after the first. Only the SGPRs that the
    /// vector ALU has read as a lane mask are at risk.
    Counter(u16),
}

// The fields of `s_waitcnt_depctr`.
pub const VA_VDST: u16 = 0xf000;
pub const VA_SDST: u16 = 0x0e00;
pub const VA_VCC: u16 = 0x0002;
pub const SA_SDST: u16 = 0x0001;

/// `first`, then `second` on one of the same registers, needs the `cure`.
pub struct Hazard {
    pub applies: fn(&Target) -> bool,
    pub first: (Roles, Part),
    pub second: (Roles, Part),
    pub cure: Cure,
}

const fn row(
    applies: fn(&Target) -> bool,
    first: (Roles, Part),
    second: (Roles, Part),
    cure: Cure,
) -> Hazard {
    Hazard { applies, first, second, cure }
}

fn gcn(target: &Target) -> bool {
    target.processor.family < Family::Gfx10
}

fn cdna2_on(target: &Target) -> bool {
    matches!(target.processor.family, Family::Gfx90a | Family::Gfx942)
}

fn cdna3(target: &Target) -> bool {
    target.processor.family == Family::Gfx942
}

fn rdna(target: &Target) -> bool {
    target.processor.generation >= Generation::Gfx10
}

fn rdna2(target: &Target) -> bool {
    target.processor.generation == Generation::Gfx10
}

fn trans_use(target: &Target) -> bool {
    target.processor.has(Features::TRANS_USE_HAZARD)
}

fn wmma(target: &Target) -> bool {
    target.processor.has(Features::WMMA)
}

fn gfx11_wave64(target: &Target) -> bool {
    target.processor.family == Family::Gfx11 && target.wave == WaveSize::Wave64
}

/// The SGPRs below VCC.
const NUMBERED: Span = Span::new(0, Span::VCC.start);
const NUMBERED_AND_VCC: Span = Span::new(0, Span::VCC.end);

#[rustfmt::skip]
pub static HAZARDS: &[Hazard] = {
    use {Cure::*, Part::*, Roles as R};
    const DATA: u8 = 1 << Instruction::DATA;
    const VECTOR_UNIT: Roles = R::VALU.union(R::VMEM).union(R::LDS);
    &[
        // The manuals of GCN 3 and Vega.
        row(gcn, (R::VALU, Writes(Span::SGPRS)), (R::VMEM, Reads), Slots(5)),
        row(gcn, (R::VALU, Writes(Span::SGPRS)), (R::LANE_SELECT, Sources(0b10)), Slots(4)),
        row(gcn, (R::VALU, Writes(Span::VCC)), (R::DIV_FMAS, Always), Slots(4)),
        row(gcn, (R::all(), Writes(Span::VGPRS)), (R::DPP, Reads), Slots(2)),
        row(gcn, (R::VALU, Writes(Span::EXEC)), (R::DPP, Always), Slots(5)),
        row(gcn, (R::SET_REG, Always), (R::SET_REG.union(R::GET_REG), Always), Slots(2)),
        row(gcn, (R::SALU, Writes(Span::M0)), (R::EARLY_M0, Always), Slots(1)),
        row(gcn, (R::WIDE_STORE, Sources(DATA)), (R::VALU, Writes(Span::VECTORS)), Slots(1)),
        // The manual of CDNA 2, and `checkMAIVALUHazards`.
        row(cdna2_on, (R::DOT, Writes(Span::VGPRS)), (VECTOR_UNIT, TouchesUnlessAlike), Slots(3)),
        row(cdna2_on, (R::DOT, Writes(Span::VGPRS)), (R::DOT, Sources(0b11)), Slots(3)),
        // The manual of CDNA 3, and `checkVALUHazards`.
        row(cdna3, (R::WIDE_STORE, Sources(DATA)), (R::VALU, Writes(Span::VECTORS)), Slots(2)),
        row(cdna3, (R::TRANS, Writes(Span::VGPRS)), (R::NOT_TRANS, Reads), Slots(1)),
        row(cdna3, (R::PARTIAL, Writes(Span::VGPRS)), (R::VALU, Touches), Slots(1)),
        row(cdna3, (R::VALU, Writes(NUMBERED_AND_VCC)), (R::VALU, Reads), Slots(2)),
        row(cdna3, (R::VALU, Writes(Span::EXEC)), (R::VALU, Sources(0b111)), Slots(2)),
        row(cdna3, (R::VALU, Writes(Span::VGPRS)), (R::READ_LANE, Sources(0b1)), Slots(1)),
        row(cdna3, (R::VALU, Writes(Span::EXEC)), (R::READ_LANE.union(R::LANE_SELECT), Always), Slots(4)),
        // The manual of RDNA 2, and for later ones `fixVcmpxPermlaneHazards`.
        row(rdna2, (R::SET_REG, Always), (R::SET_REG, Always), Slots(1)),
        row(rdna, (R::VALU, Writes(Span::EXEC)), (R::PERMLANE, Always), VectorMove),
        // `fixVALUTransUseHazard`.
        row(trans_use, (R::TRANS, Writes(Span::VGPRS)), (R::VALU, Reads), VectorResults(6)),
        // `fixWMMAHazards`.
        row(wmma, (R::WMMA, Writes(Span::VGPRS)), (R::WMMA, Sources(0b11)), VectorNop),
        // `fixVALUPartialForwardingHazard`, for any two VGPRs and not only those written around it.
        row(gfx11_wave64, (R::SALU, Writes(Span::EXEC)), (R::TWO_VGPRS, Always), VectorResults(8)),
        // `fixVALUMaskWriteHazard`.
        row(gfx11_wave64, (R::SALU, Writes(NUMBERED_AND_VCC)), (R::all(), Always), Counter(SA_SDST)),
        row(gfx11_wave64, (R::VALU, Writes(NUMBERED)), (R::all(), Always), Counter(VA_SDST)),
        row(gfx11_wave64, (R::VALU, Writes(Span::VCC)), (R::all(), Always), Counter(VA_VCC)),
    ]
};
