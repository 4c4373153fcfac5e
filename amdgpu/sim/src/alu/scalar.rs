//! The meaning of each scalar ALU instruction.

use super::integer as int;
use crate::bits::Bits;
use gisel_amdgpu_isa::Opcode::{self, *};
use gisel_amdgpu_isa::{Condition, Semantics};

/// The sources, each extended to 64 bits as its type says.
pub struct Sources {
    pub a: Bits,
    pub b: Bits,
    pub scc: Bits,
    /// What the destination holds beforehand.
    pub old: Bits,
    /// The wider of the result and source 0.
    pub width: u32,
}

type Function = fn(&Sources) -> Bits;

/// How a scalar instruction's results follow from its sources.
#[derive(Clone, Copy)]
pub enum Meaning {
    /// Leaves SCC alone.
    Plain(Function),
    /// Sets SCC if the result is not zero.
    Nonzero(Function),
    /// Gives the exact value, and sets SCC if the result's type cannot hold it.
    Overflow(Function),
    /// Gives source 0 if the condition holds and source 1 if not, and sets SCC to the condition.
    Choose(Condition),
    Compare(Condition),
    /// Only sets SCC.
    Test(Function),
    /// Sets EXEC from source 0 and EXEC, and gives its old value.
    SaveExec(fn(Bits, Bits) -> Bits),
    /// As `SaveExec`, but gives the new value.
    WriteExec(fn(Bits, Bits) -> Bits),
}

/// Whether it is a scalar float instruction, which means what a vector one does.
pub fn is_float(opcode: Opcode) -> bool {
    let info = opcode.info();
    info.defs.iter().chain(info.srcs).any(|slot| slot.ty.is_float())
}

pub fn meaning(opcode: Opcode) -> Option<Meaning> {
    use Meaning::*;
    if let Semantics::Compare(condition) = opcode.info().semantics {
        return Some(Compare(condition));
    }
    Some(match opcode {
        SMovB32 | SMovB64 | SMovkI32 => Plain(|s| s.a),
        SCmovB32 | SCmovB64 | SCmovkI32 => Plain(|s| s.scc.select(s.a, s.old)),
        SCselectB32 | SCselectB64 => Plain(|s| s.scc.select(s.a, s.b)),

        SAddU32 | SAddI32 | SAddkI32 => Overflow(|s| s.a + s.b),
        SSubU32 | SSubI32 => Overflow(|s| s.a - s.b),
        SAddcU32 => Overflow(|s| s.a + s.b + s.scc),
        SSubbU32 => Overflow(|s| s.a - s.b - s.scc),
        SLshl1AddU32 => Overflow(|s| (s.a << 1) + s.b),
        SLshl2AddU32 => Overflow(|s| (s.a << 2) + s.b),
        SLshl3AddU32 => Overflow(|s| (s.a << 3) + s.b),
        SLshl4AddU32 => Overflow(|s| (s.a << 4) + s.b),
        SAddNcU64 => Plain(|s| s.a + s.b),
        SSubNcU64 => Plain(|s| s.a - s.b),
        SMulI32 | SMulkI32 | SMulU64 => Plain(|s| s.a * s.b),
        SMulHiU32 | SMulHiI32 => Plain(|s| (s.a * s.b) >> 32),
        SMinI32 | SMinU32 => Choose(Condition::Lt),
        SMaxI32 | SMaxU32 => Choose(Condition::Ge),
        SAbsI32 | SAbsdiffI32 => Nonzero(|s| int::distance((s.a - s.b).sext(32), Bits::ZERO)),

        SNotB32 | SNotB64 => Nonzero(|s| !s.a),
        SAndB32 | SAndB64 => Nonzero(|s| s.a & s.b),
        SOrB32 | SOrB64 => Nonzero(|s| s.a | s.b),
        SXorB32 | SXorB64 => Nonzero(|s| s.a ^ s.b),
        SAndNot1B32 | SAndNot1B64 => Nonzero(|s| s.a & !s.b),
        SOrNot1B32 | SOrNot1B64 => Nonzero(|s| s.a | !s.b),
        SNandB32 | SNandB64 => Nonzero(|s| !(s.a & s.b)),
        SNorB32 | SNorB64 => Nonzero(|s| !(s.a | s.b)),
        SXnorB32 | SXnorB64 => Nonzero(|s| !(s.a ^ s.b)),
        SLshlB32 | SLshlB64 => Nonzero(|s| int::shift_left(s.a, s.b, s.width)),
        SLshrB32 | SLshrB64 => Nonzero(|s| int::shift_right(s.a, s.b, s.width)),
        SAshrI32 | SAshrI64 => Nonzero(|s| int::shift_right_signed(s.a, s.b, s.width)),
        SBfeU32 | SBfeU64 => Nonzero(|s| int::extract(s.a, s.b, s.b.field(16, 7), s.width, false)),
        SBfeI32 | SBfeI64 => Nonzero(|s| int::extract(s.a, s.b, s.b.field(16, 7), s.width, true)),
        SBfmB32 | SBfmB64 => Plain(|s| int::field_mask(s.a, s.b, s.width)),
        SBitset0B32 | SBitset0B64 => Plain(|s| s.b & !int::shift_left(Bits::of(1), s.a, s.width)),
        SBitset1B32 | SBitset1B64 => Plain(|s| s.b | int::shift_left(Bits::of(1), s.a, s.width)),
        SBitcmp0B32 | SBitcmp0B64 => Test(|s| int::shift_right(!s.a, s.b, s.width)),
        SBitcmp1B32 | SBitcmp1B64 => Test(|s| int::shift_right(s.a, s.b, s.width)),
        SSextI32I8 => Plain(|s| s.a.sext(8)),
        SSextI32I16 => Plain(|s| s.a.sext(16)),
        SPackLlB32B16 => Plain(|s| s.a.with_field(16, 16, s.b)),
        SPackLhB32B16 => Plain(|s| s.b.with_field(0, 16, s.a)),
        SPackHlB32B16 => Plain(|s| s.a >> 16 | s.b << 16),
        SPackHhB32B16 => Plain(|s| s.b.with_field(0, 16, s.a >> 16)),

        SBrevB32 | SBrevB64 => Plain(|s| s.a.reverse(s.width)),
        SBcnt0I32B32 | SBcnt0I32B64 => Nonzero(|s| (!s.a).zext(s.width).count_ones()),
        SBcnt1I32B32 | SBcnt1I32B64 => Nonzero(|s| s.a.count_ones()),
        SFf0I32B32 | SFf0I32B64 => Plain(|s| (!s.a).zext(s.width).lowest_set()),
        SCtzI32B32 | SCtzI32B64 => Plain(|s| s.a.lowest_set()),
        SClzI32U32 | SClzI32U64 => Plain(|s| int::leading_zeros(s.a, s.width)),
        SClsI32 | SClsI32I64 => Plain(|s| int::leading_signs(s.a, s.width)),
        SBitreplicateB64B32 => Plain(|s| int::from_parts(32, 2, |low| s.a.bit(low / 2).sext(1))),
        SWqmB32 | SWqmB64 => {
            Nonzero(|s| int::from_parts(16, 4, |low| s.a.field(low, 4).nonzero().sext(1)))
        }
        SQuadmaskB32 | SQuadmaskB64 => {
            Nonzero(|s| int::from_parts(16, 1, |quad| s.a.field(4 * quad, 4).nonzero()))
        }

        SAndSaveexecB32 | SAndSaveexecB64 => SaveExec(|a, exec| a & exec),
        SOrSaveexecB32 | SOrSaveexecB64 => SaveExec(|a, exec| a | exec),
        SXorSaveexecB32 | SXorSaveexecB64 => SaveExec(|a, exec| a ^ exec),
        SNandSaveexecB32 | SNandSaveexecB64 => SaveExec(|a, exec| !(a & exec)),
        SNorSaveexecB32 | SNorSaveexecB64 => SaveExec(|a, exec| !(a | exec)),
        SXnorSaveexecB32 | SXnorSaveexecB64 => SaveExec(|a, exec| !(a ^ exec)),
        SAndNot0SaveexecB32 | SAndNot0SaveexecB64 => SaveExec(|a, exec| !a & exec),
        SAndNot1SaveexecB32 | SAndNot1SaveexecB64 => SaveExec(|a, exec| a & !exec),
        SOrNot0SaveexecB32 | SOrNot0SaveexecB64 => SaveExec(|a, exec| !a | exec),
        SOrNot1SaveexecB32 | SOrNot1SaveexecB64 => SaveExec(|a, exec| a | !exec),
        SAndNot0WrexecB32 | SAndNot0WrexecB64 => WriteExec(|a, exec| !a & exec),
        SAndNot1WrexecB32 | SAndNot1WrexecB64 => WriteExec(|a, exec| a & !exec),
        _ => return None,
    })
}
