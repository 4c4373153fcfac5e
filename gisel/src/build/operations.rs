//! The stable names of operations and flags.

use crate::ir::{self, Opcode, op};

macro_rules! operations {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $opcode:ident, $llvm:literal;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("LLVM's `", $llvm, "`.")] $variant),*
        }

        impl $name {
            pub(super) fn opcode(self) -> Opcode {
                match self {
                    $($name::$variant => op::$opcode),*
                }
            }
        }
    };
}

operations! {
    /// An operation on two values of one type. Others, such as `llvm.smin`, are intrinsics.
    BinaryOp {
        Add = G_ADD, "add";
        Sub = G_SUB, "sub";
        Mul = G_MUL, "mul";
        UDiv = G_UDIV, "udiv";
        SDiv = G_SDIV, "sdiv";
        URem = G_UREM, "urem";
        SRem = G_SREM, "srem";
        And = G_AND, "and";
        Or = G_OR, "or";
        Xor = G_XOR, "xor";
        Shl = G_SHL, "shl";
        LShr = G_LSHR, "lshr";
        AShr = G_ASHR, "ashr";
        FAdd = G_FADD, "fadd";
        FSub = G_FSUB, "fsub";
        FMul = G_FMUL, "fmul";
        FDiv = G_FDIV, "fdiv";
        FRem = G_FREM, "frem";
    }
}

operations! {
    /// A conversion.
    CastOp {
        Trunc = G_TRUNC, "trunc";
        ZExt = G_ZEXT, "zext";
        SExt = G_SEXT, "sext";
        FpTrunc = G_FPTRUNC, "fptrunc";
        FpExt = G_FPEXT, "fpext";
        FpToUi = G_FPTOUI, "fptoui";
        FpToSi = G_FPTOSI, "fptosi";
        UiToFp = G_UITOFP, "uitofp";
        SiToFp = G_SITOFP, "sitofp";
        PtrToInt = G_PTRTOINT, "ptrtoint";
        IntToPtr = G_INTTOPTR, "inttoptr";
        Bitcast = G_BITCAST, "bitcast";
        AddrSpaceCast = G_ADDRSPACE_CAST, "addrspacecast";
    }
}

operations! {
    /// An atomic update of memory.
    AtomicOp {
        Xchg = G_ATOMICRMW_XCHG, "atomicrmw xchg";
        Add = G_ATOMICRMW_ADD, "atomicrmw add";
        Sub = G_ATOMICRMW_SUB, "atomicrmw sub";
        And = G_ATOMICRMW_AND, "atomicrmw and";
        Nand = G_ATOMICRMW_NAND, "atomicrmw nand";
        Or = G_ATOMICRMW_OR, "atomicrmw or";
        Xor = G_ATOMICRMW_XOR, "atomicrmw xor";
        Max = G_ATOMICRMW_MAX, "atomicrmw max";
        Min = G_ATOMICRMW_MIN, "atomicrmw min";
        UMax = G_ATOMICRMW_UMAX, "atomicrmw umax";
        UMin = G_ATOMICRMW_UMIN, "atomicrmw umin";
        UIncWrap = G_ATOMICRMW_UINC_WRAP, "atomicrmw uinc_wrap";
        UDecWrap = G_ATOMICRMW_UDEC_WRAP, "atomicrmw udec_wrap";
        USubCond = G_ATOMICRMW_USUB_COND, "atomicrmw usub_cond";
        USubSat = G_ATOMICRMW_USUB_SAT, "atomicrmw usub_sat";
        FAdd = G_ATOMICRMW_FADD, "atomicrmw fadd";
        FSub = G_ATOMICRMW_FSUB, "atomicrmw fsub";
        FMax = G_ATOMICRMW_FMAX, "atomicrmw fmax";
        FMin = G_ATOMICRMW_FMIN, "atomicrmw fmin";
        FMaximum = G_ATOMICRMW_FMAXIMUM, "atomicrmw fmaximum";
        FMinimum = G_ATOMICRMW_FMINIMUM, "atomicrmw fminimum";
    }
}

/// What an operation may assume. Join them with `|`; the default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(pub(super) ir::Flags);

macro_rules! flags {
    ($($name:ident, $meaning:literal;)*) => {
        impl Flags {
            $(#[doc = $meaning] pub const $name: Flags = Flags(ir::Flags::$name);)*
        }
    };
}

flags! {
    NUW, "It does not wrap as unsigned.";
    NSW, "It does not wrap as signed.";
    EXACT, "The division or shift drops no bits that are set.";
    DISJOINT, "The operands of the `or` have no set bit in common.";
    NNEG, "The operand is not negative.";
    INBOUNDS, "The address stays within its object.";
    NNAN, "No operand or result is NaN.";
    NINF, "No operand or result is infinite.";
    NSZ, "The sign of a zero does not matter.";
    ARCP, "A division may multiply by the reciprocal.";
    CONTRACT, "It may be fused with another operation that allows that.";
    AFN, "It may be approximated.";
    REASSOC, "It may be regrouped.";
    ULP1, "The result may be wrong by 1 ulp.";
    ULP2_5, "The result may be wrong by 2.5 ulp.";
}

impl std::ops::BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}
