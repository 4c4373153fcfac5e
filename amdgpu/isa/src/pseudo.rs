//! The instruction table as LLVM 22's MIR sees it.

use crate::pools::VARIANTS;
use crate::{
    Features, ImplicitReg, ImplicitRegs, Name, Needs, Opcode, Processor, PseudoFlags,
    PseudoOperands, Traits, ValueType, WaveSize,
};

/// One of LLVM's pseudo instructions. Each has a constant under LLVM's name, such as
/// `Pseudo::V_ADD_U32_e64`, except for the thousands of sizes of image operations. Indices are dense and follow the order of the names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pseudo(u16);

include!(concat!(env!("OUT_DIR"), "/pseudos.rs"));

impl Pseudo {
    #[inline]
    pub const fn index(self) -> u16 {
        self.0
    }

    #[inline]
    pub const fn from_index(index: u16) -> Option<Self> {
        if (index as usize) < Self::COUNT { Some(Self(index)) } else { None }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        PSEUDOS
            .binary_search_by_key(&name, |info| info.name.as_str())
            .ok()
            .map(|index| Self(index as u16))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u16).map(Self)
    }

    #[inline]
    pub const fn info(self) -> &'static PseudoInfo {
        &PSEUDOS[self.0 as usize]
    }

    /// Whether `processor` has this very pseudo.
    #[inline]
    pub fn is_on(self, processor: &Processor) -> bool {
        let has = |opcode: Opcode| opcode.info().edition(processor).is_some();
        self.is_for(processor) && self.info().opcode.is_none_or(has)
    }

    /// Whether `processor` has the pseudo, if it has its operation.
    #[inline]
    pub(crate) fn is_for(self, processor: &Processor) -> bool {
        let info = self.info();
        info.families & 1 << processor.family as u8 != 0 && info.needs.are_in(processor.features)
    }

    /// The variant of this pseudo for `processor`: `V_ADD_F16_e64` gives `V_ADD_F16_fake16_e64` on
    /// gfx11, and `DS_READ_B32` gives `DS_READ_B32_gfx9`. Variants can differ in their modifier
    /// operands, so fill operands in by name.
    #[inline]
    pub fn on(self, processor: &Processor) -> Option<Self> {
        let distance = VARIANTS[usize::from(self.info().variants)][processor.family as usize];
        Self::from_index(self.0.wrapping_add(distance)).filter(|variant| variant.is_on(processor))
    }

    /// The form of a buffer or scratch access that lacks its one address register: `_OFFSET` for
    /// `_OFFEN`, and `_ST` for `_SADDR`.
    pub fn without_address(self) -> Option<Self> {
        Self::from_index(self.info().without_address)
    }

    /// The `_dpp` form of this `_e64` pseudo, if `processor` has one that acts on source 0.
    pub fn dpp_form(self, processor: &Processor) -> Option<Self> {
        let is_sound = !self.info().opcode?.traits_on(processor).contains(Traits::DPP_SRC1);
        Self::from_index(self.info().dpp)?.on(processor).filter(|_| is_sound)
    }

    /// Whether one source may be a literal on `processor`.
    pub fn allows_literal(self, processor: &Processor) -> bool {
        let info = self.info();
        info.flags.contains(PseudoFlags::LITERAL)
            && (info.form != Form::E64 || processor.has(Features::VOP3_LITERAL))
    }
}

impl std::fmt::Debug for Pseudo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.info().name)
    }
}

/// What LLVM's machine verifier expects of a pseudo.
#[derive(Debug)]
pub struct PseudoInfo {
    pub name: Name,
    /// The hardware operation, unless later passes must expand the pseudo.
    pub opcode: Option<Opcode>,
    pub form: Form,
    /// How many of `operands` are results.
    pub defs: u8,
    /// The explicit operands in MIR order, results first.
    pub operands: PseudoOperands,
    /// In MIR order, which has these after the explicit operands and before `implicit_uses`.
    pub implicit_defs: ImplicitRegs,
    pub implicit_uses: ImplicitRegs,
    pub flags: PseudoFlags,
    /// A bit for each [`Family`](crate::Family). None is set for a name that only leads to its variants.
    families: u16,
    needs: Needs,
    /// A row of `VARIANTS`: how far on each family's variant is, or 0x8000 if it has none.
    variants: u16,
    /// The index of a pseudo, or one out of range.
    without_address: u16,
    /// The index of its DPP form, or one out of range.
    dpp: u16,
}

impl PseudoInfo {
    /// The position of the operand called `name`.
    #[inline]
    pub fn position(&self, name: OperandName) -> Option<usize> {
        self.operands.iter().position(|operand| operand.name == name)
    }
}

/// Which of an operation's encodings a pseudo stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A scalar or memory encoding, or the `_e32` of VOP1, VOP2 and VOPC.
    Native,
    /// VOP3 or VOP3P.
    E64,
    Sdwa,
    /// DPP16 on an `_e32` encoding.
    Dpp,
    /// VOP3P, for one wave size.
    Matrix(WaveSize),
    /// A MUBUF form, with the parts that its `vaddr` has.
    Buffer {
        offen: bool,
        idxen: bool,
    },
    /// The MUBUF form with a 64-bit `vaddr`.
    Addr64,
    /// An image operation with so many words of data and of address. One without data only fetches
    /// into the cache.
    Image {
        data: u8,
        address: u8,
    },
    /// It stands for all sizes of an image operation. Its operands leave the address out, and join
    /// the flags into one. [`Pseudo::sized`] leads to the others.
    AnyImage,
    /// A buffer load whose result has one more word, which says whether it has failed.
    WithStatus,
    /// The table has no encoding for it.
    ForLlc,
}

impl Form {
    /// Whether only `llc` can finish code that has it.
    pub const fn is_for_llc(self) -> bool {
        matches!(
            self,
            Self::ForLlc | Self::WithStatus | Self::AnyImage | Self::Image { data: 0, .. }
        )
    }
}

/// An explicit operand of a pseudo.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PseudoOperand {
    pub name: OperandName,
    pub kind: OperandKind,
    /// Gives the width, and the inline constants.
    pub ty: ValueType,
    /// By wave size, how many registers the hardware takes it for.
    pub dwords: [u8; 2],
    /// The result whose register this source must share.
    pub tied_to: Option<u8>,
    /// This result may share no register with a source.
    pub early_clobber: bool,
    pub place: Place,
}

/// Where an operand of a pseudo goes in an [`Instruction`](crate::Instruction).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Def(u8),
    Source(u8),
    /// The field that the operand's name says, or nowhere for a register that is only preserved.
    Named,
}

macro_rules! operand_names {
    ($($variant:ident $name:literal)*) => {
        /// The role of an operand. Sources are numbered by their place in the signature.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum OperandName { $($variant),* }

        impl OperandName {
            const NAMES: &[(Self, &str)] = &[$((Self::$variant, $name)),*];
        }
    };
}

operand_names! {
    Vdst "vdst" Sdst "sdst" VdstIn "vdst_in" Old "old"
    Src0 "src0" Src1 "src1" Src2 "src2" Src3 "src3" Simm16 "simm16" Target "target"
    Src0Modifiers "src0_modifiers" Src1Modifiers "src1_modifiers" Src2Modifiers "src2_modifiers"
    Clamp "clamp" Omod "omod" OpSel "op_sel" OpSelHi "op_sel_hi" NegLo "neg_lo" NegHi "neg_hi"
    DstSel "dst_sel" DstUnused "dst_unused" Src0Sel "src0_sel" Src1Sel "src1_sel"
    DppCtrl "dpp_ctrl" RowMask "row_mask" BankMask "bank_mask" BoundCtrl "bound_ctrl"
    Addr "addr" Data0 "data0" Data1 "data1" Offset0 "offset0" Offset1 "offset1" Gds "gds"
    Vaddr "vaddr" Saddr "saddr" Vdata "vdata" VdataIn "vdata_in" Srsrc "srsrc" Swz "swz" Format "format"
    Sbase "sbase" Sdata "sdata" Soffset "soffset" Offset "offset" Cpol "cpol"
    Vaddr0 "vaddr0" Vaddr1 "vaddr1" Vaddr2 "vaddr2" Vaddr3 "vaddr3" Vaddr4 "vaddr4"
    Ssamp "ssamp" Dmask "dmask" Flags "flags"
    Dim "dim" Unorm "unorm" Da "da" R128 "r128" A16 "a16" Tfe "tfe" Lwe "lwe" D16 "d16"
    Cbsz "cbsz" Abid "abid" Blgp "blgp" Idx "idx" IndexKey "index_key"
    ScaleSrc0 "scale_src0" ScaleSrc1 "scale_src1"
    Src0Out "src0_out" Fi "fi" Bitop3 "bitop3" ByteSel "byte_sel"
    Tgt "tgt" Vm "vm" Compr "compr" En "en" Attr "attr" Attrchan "attrchan" High "high"
    Waitexp "waitexp" Waitvdst "waitvdst" Waitvsrc "waitvsrc"
}

impl OperandName {
    pub const fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }
}

/// What an operand of a pseudo may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    Vgpr,
    Agpr,
    /// Never M0 or EXEC where it is the result of a scalar load.
    Sgpr,
    /// A VGPR or, with `Features::SDWA_SCALAR`, an SGPR. LLVM's verifier refuses the constants that
    /// SDWA could encode.
    AnyRegister,
    /// A VGPR, an SGPR or a constant.
    AnySource,
    /// An SGPR or a constant; only an inline one unless the pseudo allows a literal.
    ScalarSource,
    /// SGPRs as wide as the wave.
    LaneMask,
    /// An immediate that every use must give.
    Immediate,
    /// An immediate field, with the value that leaves it without effect.
    Field {
        default: i16,
    },
    Block,
    /// The address of a global, or an immediate.
    Symbol,
}

/// The bits of a `src*_modifiers` operand.
pub mod source_modifier {
    pub const NEG: i64 = 1 << 0;
    pub const ABS: i64 = 1 << 1;
    pub const NEG_HI: i64 = ABS;
    pub const OP_SEL: i64 = 1 << 2;
    pub const OP_SEL_HI: i64 = 1 << 3;
    /// In `src0_modifiers` of an operation that is not packed: write the high half.
    pub const DST_OP_SEL: i64 = 1 << 3;
    pub const SEXT: i64 = 1 << 4;
}

/// The bits of a `cpol` operand.
pub mod cache_policy {
    pub const GLC: i64 = 1 << 0;
    pub const SLC: i64 = 1 << 1;
    pub const DLC: i64 = 1 << 2;
    /// gfx90a and gfx942.
    pub const SC1: i64 = 1 << 4;
    /// gfx12, where the three bits below it are the temporal hint.
    pub const SCOPE: i64 = 0b11 << 3;
    /// Only marks order this load to LDS. The hardware has no such bit.
    pub const ASYNC: i64 = 1 << 5;
}
