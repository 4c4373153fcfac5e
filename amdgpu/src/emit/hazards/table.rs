//! The dependencies that the hardware does not check.
//!
//! `docs/contributor/errata.md` gives the source of each row.

use super::super::code::Span;
use crate::Target;
use bitflags::bitflags;
use gisel_amdgpu_isa::{
    Access, AtomicOp, Class, Encoding, Extension, Features, ImplicitReg, Instruction, MemoryOp,
    Modifiers, Opcode, OpcodeInfo, Operand, SdwaSel, Semantics, Traits, WaveSize,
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
        /// It reads two different VGPRs, which may be the halves of one source.
        const TWO_VGPRS = 1 << 14;
        const NOT_TRANS = 1 << 15;
        /// It reads one lane of its first source.
        const READ_LANE = 1 << 16;
        /// It may write a chosen part of its result's register.
        const PARTIAL = 1 << 17;
        const DOT = 1 << 18;
        const PERMLANE = 1 << 19;
        const FLOAT_ATOMIC = 1 << 20;
        const DENORM_MODE = 1 << 21;
        /// It may change the VSKIP bit of the MODE register.
        const SET_VSKIP = 1 << 22;
        /// A scalar load through a buffer descriptor.
        const SCALAR_BUFFER = 1 << 23;
        /// An image instruction whose addresses are separate.
        const NSA = 1 << 24;
        /// A load that writes LDS.
        const TO_LDS = 1 << 25;
    }
}

impl Roles {
    /// Those that depend on more than the operation.
    pub const OF_OPERANDS: Roles = Roles::DPP
        .union(Roles::EARLY_M0)
        .union(Roles::NSA)
        .union(Roles::PARTIAL)
        .union(Roles::TWO_VGPRS)
        .union(Roles::WIDE_STORE);

    #[inline]
    pub fn of_operation(opcode: Opcode) -> Roles {
        static BY_OPCODE: [Roles; Opcode::COUNT] = {
            let (mut table, mut index) = ([Roles::empty(); Opcode::COUNT], 0);
            while let Some(opcode) = Opcode::from_index(index) {
                table[index] =
                    Roles::of_class(opcode.info().class).union(Roles::of_row(opcode.info()));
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

    const fn of_row(info: &OpcodeInfo) -> Roles {
        use AtomicOp::{FAdd, FCmpSwap, FMax, FMin};
        use Opcode::*;
        if let Semantics::Memory(Access { operation: MemoryOp::Atomic(atomic), .. }) =
            info.semantics
            && matches!(
                (info.class, atomic),
                (Class::Vmem | Class::Flat, FAdd | FMin | FMax | FCmpSwap)
            )
        {
            return Roles::FLOAT_ATOMIC;
        }
        match info.opcode {
            _ if info.traits.contains(Traits::PERMLANE) => Roles::PERMLANE,
            _ if info.traits.contains(Traits::DOT) => Roles::DOT,
            _ if info.traits.contains(Traits::TO_LDS) => Roles::EARLY_M0.union(Roles::TO_LDS),
            _ if info.traits.contains(Traits::WRITES_PART) => Roles::PARTIAL,
            VDivFmasF32 | VDivFmasF64 => Roles::DIV_FMAS,
            VReadlaneB32 => Roles::LANE_SELECT.union(Roles::READ_LANE),
            VWritelaneB32 => Roles::LANE_SELECT,
            VReadfirstlaneB32 => Roles::READ_LANE,
            SSetregB32 | SSetregImm32B32 => Roles::SET_REG.union(Roles::SET_VSKIP),
            SSetvskip => Roles::SET_VSKIP,
            SDenormMode => Roles::DENORM_MODE,
            SGetregB32 => Roles::GET_REG,
            SBufferLoadB32 | SBufferLoadB64 | SBufferLoadB128 | SBufferLoadB256
            | SBufferLoadB512 => Roles::SCALAR_BUFFER,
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
        if roles.contains(Roles::SET_REG) && !covers_vskip(instruction.srcs[1]) {
            roles -= Roles::SET_VSKIP;
        }
        roles |= match instruction.extension {
            Extension::Dpp16(_) | Extension::Dpp8(_) => Roles::DPP,
            Extension::Memory(fields) if fields.gds => Roles::EARLY_M0,
            Extension::Image(image) if !image.later_addresses.is_empty() => Roles::NSA,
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
        if vgprs.next().is_some_and(|first| {
            matches!(first, Operand::Vgpr { dwords: 2.., .. }) || vgprs.any(|other| other != first)
        }) {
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

/// Whether the field that `s_setreg` names includes bit 28 of MODE.
fn covers_vskip(field: Operand) -> bool {
    const MODE: i32 = 1;
    const VSKIP: i32 = 28;
    let Operand::Immediate(field) = field else { return false };
    let (register, low, width) = (field & 63, field >> 6 & 31, (field >> 11 & 31) + 1);
    register == MODE && (low..low + width).contains(&VSKIP)
}

/// Which of an instruction's registers take part.
#[derive(Clone, Copy)]
pub enum Part {
    /// Those of these that it writes.
    Writes(Span),
    Reads,
    /// Those of these that it reads.
    ReadsOf(Span),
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
pub enum Mitigation {
    /// `s_nop`, until this many wait states stand between the two. Any instruction is one.
    WaitStates(u8),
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
    /// A wait until vector memory has read its sources, unless a vector instruction stands between.
    MemorySources,
    /// A move to `null`, unless the scalar ALU computes anything between them, or scalar loads are
    /// waited for.
    ScalarMove,
    /// A wait for the scalar ALU's results, unless the vector ALU writes a lane mask between them.
    ScalarResults,
    /// A wait for stores, if a branch stands between them and no other access does.
    StoresAfterBranch,
}

// The fields of `s_waitcnt_depctr`.
pub const VA_VDST: u16 = 0xf000;
pub const VA_SDST: u16 = 0x0e00;
pub const VM_VSRC: u16 = 0x001c;
pub const VA_VCC: u16 = 0x0002;
pub const SA_SDST: u16 = 0x0001;

/// `first`, then `second` on one of the same registers, needs the `mitigation`.
pub struct Hazard {
    pub name: &'static str,
    /// What a processor with this hazard has.
    feature: Features,
    pub first: (Roles, Part),
    pub second: (Roles, Part),
    pub mitigation: Mitigation,
}

impl Hazard {
    /// Almost any function may end in its first half, so the rare second half waits after a call.
    pub fn is_left_to_caller(&self) -> bool {
        self.mitigation == Mitigation::WaitStates(2)
            && matches!(self.first.1, Part::Writes(Span::VGPRS))
    }

    /// Almost any code has its first half, so the rare second half waits after an entry or a call.
    pub fn is_assumed_open(&self) -> bool {
        self.mitigation == Mitigation::ScalarResults
    }

    /// Whether it outlasts a return, and what the caller does before it uses a result.
    pub fn outlasts_return(&self) -> bool {
        use Mitigation::*;
        matches!(self.mitigation, WaitStates(3..) | MemorySources | ScalarMove | StoresAfterBranch)
    }

    pub fn applies_to(&self, target: &Target) -> bool {
        let wave64_only = Features::PARTIAL_FORWARDING_HAZARD | Features::MASK_WRITE_HAZARD;
        target.processor.has(self.feature)
            && (target.wave == WaveSize::Wave64 || !wave64_only.contains(self.feature))
    }
}

/// The SGPRs below VCC.
const NUMBERED: Span = Span::new(0, Span::VCC.start);
const NUMBERED_AND_VCC: Span = Span::new(0, Span::VCC.end);

macro_rules! hazards {
    ($($feature:ident { $($name:literal: $first:expr, $second:expr => $mitigation:expr;)* })*) => {
        &[$($(Hazard {
            name: $name,
            feature: Features::$feature,
            first: $first,
            second: $second,
            mitigation: $mitigation,
        },)*)*]
    };
}

#[rustfmt::skip]
pub static HAZARDS: &[Hazard] = {
    use {Mitigation::*, Part::*, Roles as R};
    const DATA: u8 = 1 << Instruction::DATA;
    const VECTOR_UNIT: Roles = R::VALU.union(R::VMEM).union(R::LDS);
    const LANE_ACCESS: Roles = R::READ_LANE.union(R::LANE_SELECT);
    const NOT_VALU: Roles = R::SALU.union(R::SMEM).union(R::VMEM).union(R::LDS);
    const LOCAL: Roles = R::LDS.union(R::TO_LDS);
    hazards! {
        SMEM_SGPR_HAZARD {
            "smem-sgpr": (R::VALU, Writes(Span::SGPRS)), (R::SMEM, Reads) => WaitStates(4);
            "smem-sgpr": (R::SALU, Writes(Span::SGPRS)), (R::SCALAR_BUFFER, Reads) => WaitStates(4);
        }
        DATA_DEP_HAZARDS {
            "vmem-sgpr": (R::VALU, Writes(Span::SGPRS)), (R::VMEM, Reads) => WaitStates(5);
            "lane-select": (R::VALU, Writes(Span::SGPRS)), (R::LANE_SELECT, Sources(0b10)) => WaitStates(4);
            "div-fmas": (R::VALU, Writes(Span::VCC)), (R::DIV_FMAS, Always) => WaitStates(4);
            "dpp-vgpr": (R::all(), Writes(Span::VGPRS)), (R::DPP, Reads) => WaitStates(2);
            "dpp-exec": (R::VALU, Writes(Span::EXEC)), (R::DPP, Always) => WaitStates(5);
            "setreg": (R::SET_REG, Always), (R::SET_REG.union(R::GET_REG), Always) => WaitStates(2);
            "vskip": (R::SET_VSKIP, Always), (VECTOR_UNIT, Always) => WaitStates(2);
            "m0": (R::SALU, Writes(Span::M0)), (R::EARLY_M0, Always) => WaitStates(1);
            "store-data": (R::WIDE_STORE, Sources(DATA)), (R::VALU, Writes(Span::VECTORS)) => WaitStates(1);
        }
        DOT_HAZARD {
            "dot": (R::DOT, Writes(Span::VGPRS)), (VECTOR_UNIT, TouchesUnlessAlike) => WaitStates(3);
            "dot": (R::DOT, Writes(Span::VGPRS)), (R::DOT, Sources(0b11)) => WaitStates(3);
        }
        VALU_FORWARDING_HAZARDS {
            "store-data-cdna3": (R::WIDE_STORE, Sources(DATA)), (R::VALU, Writes(Span::VECTORS)) => WaitStates(2);
            "trans-forwarding": (R::TRANS, Writes(Span::VGPRS)), (R::NOT_TRANS, Reads) => WaitStates(1);
            "dst-sel": (R::PARTIAL, Writes(Span::VGPRS)), (R::VALU, Touches) => WaitStates(1);
            "valu-sgpr": (R::VALU, Writes(NUMBERED_AND_VCC)), (R::VALU, Reads) => WaitStates(2);
            "valu-sgpr": (R::VALU, Writes(Span::EXEC)), (R::VALU, Sources(0b111)) => WaitStates(2);
            "readlane-vgpr": (R::VALU, Writes(Span::VGPRS)), (R::READ_LANE, Sources(0b1)) => WaitStates(1);
            "lane-exec": (R::VALU, Writes(Span::EXEC)), (LANE_ACCESS, Always) => WaitStates(4);
        }
        SWAP_HAZARDS {
            "swap-vgpr": (R::VALU, Writes(Span::VGPRS)), (R::PERMLANE, Reads) => WaitStates(2);
            "swap-exec": (R::VALU, Writes(Span::EXEC)), (R::PERMLANE, Always) => WaitStates(4);
        }
        MODE_HAZARDS {
            "setreg-rdna2": (R::SET_REG, Always), (R::SET_REG, Always) => WaitStates(1);
            "denorm-mode": (R::FLOAT_ATOMIC, Always), (R::DENORM_MODE, Always) => WaitStates(3);
        }
        WAR_HAZARDS {
            "vmem-scalar-write": (R::VMEM.union(R::LDS), ReadsOf(Span::SGPRS)), (R::SALU.union(R::SMEM), Writes(Span::SGPRS)) => MemorySources;
            "smem-vector-write": (R::SMEM, Reads), (R::VALU, Writes(Span::SGPRS)) => ScalarMove;
            "cmpx-exec": (NOT_VALU, ReadsOf(Span::EXEC)), (R::VALU, Writes(Span::EXEC)) => ScalarResults;
            "lds-branch-vmem": (LOCAL, Always), (R::VMEM, Always) => StoresAfterBranch;
            "lds-branch-vmem": (R::VMEM, Always), (LOCAL, Always) => StoresAfterBranch;
        }
        NSA_HAZARDS {
            "nsa-writelane": (R::LANE_SELECT, Always), (R::NSA, Always) => WaitStates(1);
        }
        VCMPX_PERMLANE_HAZARD {
            "cmpx-permlane": (R::VALU, Writes(Span::EXEC)), (R::PERMLANE, Always) => VectorMove;
        }
        TRANS_USE_HAZARD {
            "trans-use": (R::TRANS, Writes(Span::VGPRS)), (R::VALU, Reads) => VectorResults(6);
        }
        WMMA {
            "wmma": (R::WMMA, Writes(Span::VGPRS)), (R::WMMA, Sources(0b1011)) => VectorNop;
        }
        // This takes any two VGPRs, and not only those written either side of the change of EXEC.
        PARTIAL_FORWARDING_HAZARD {
            "partial-forwarding": (R::SALU, Writes(Span::EXEC)), (R::TWO_VGPRS, Always) => VectorResults(8);
        }
        MASK_WRITE_HAZARD {
            "mask-write": (R::SALU, Writes(NUMBERED_AND_VCC)), (R::all(), Always) => Counter(SA_SDST);
            "mask-write": (R::VALU, Writes(NUMBERED)), (R::all(), Always) => Counter(VA_SDST);
            "mask-write": (R::VALU, Writes(Span::VCC)), (R::all(), Always) => Counter(VA_VCC);
        }
    }
};
