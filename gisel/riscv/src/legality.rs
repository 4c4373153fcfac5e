//! What the machines can execute, and what becomes of everything else.

use gisel::Type;
use gisel::target::op::*;
use gisel::target::{Lowering, Opcode, Query, Reg, Rules};

const I1: Type = Type::I1;
const I64: Type = Type::I64;
const F32: Type = Type::F32;
const F64: Type = Type::F64;

fn is_pointer(query: Query) -> bool {
    query.ty.is_pointer() && !query.ty.is_vector()
}

#[rustfmt::skip]
pub fn integers(rules: &mut Rules, xlen: Type) {
    let is_word = move |query: Query| query.ty == xlen;
    rules.for_opcodes(&[G_ADD, G_SUB, G_MUL, G_UMULH]).legal_if(is_word).scalarize().widen().narrow();
    rules.for_opcodes(&[G_AND, G_OR, G_XOR]).legal_if(is_word).legal_for(&[I1]).bitcast_packed().scalarize().widen().narrow();
    rules.for_opcodes(&[G_SMULH, G_UDIV, G_UREM, G_SDIV, G_SREM]).legal_if(is_word).scalarize().widen().lower();
    // Lowering a shift makes its amount a word.
    rules.for_opcodes(&[G_SHL, G_LSHR, G_ASHR])
        .scalarize().lower_if(move |query| query.other != xlen).legal_if(is_word).widen().narrow();
    rules.for_opcodes(&[G_ICMP]).legal_if(is_word).scalarize().lower_if(is_pointer).widen().narrow();
    rules.for_opcodes(&[G_SELECT]).legal_if(is_word).legal_if(is_pointer).lower_if(|query| query.ty == I1);
    rules.for_opcodes(&[G_SMIN, G_SMAX, G_UMIN, G_UMAX, G_ABS, G_UADDSAT, G_USUBSAT, G_SADDSAT, G_SSUBSAT])
        .scalarize().widen().lower();
    rules.for_opcodes(&[
        G_UADDO, G_USUBO, G_UADDE, G_USUBE, G_SADDO, G_SSUBO, G_UMULO, G_SMULO, G_USHLSAT, G_SSHLSAT,
        G_FSHL, G_FSHR, G_SEXT_INREG, G_SCMP, G_UCMP, G_PTRMASK,
    ]).scalarize().lower();
    rules.for_opcodes(&[G_BSWAP]).scalarize().widen().narrow().lower();
    rules.for_opcodes(&[G_CTPOP, G_CTLZ, G_CTLZ_ZERO_UNDEF, G_CTTZ, G_CTTZ_ZERO_UNDEF, G_BITREVERSE])
        .custom_if(is_word).scalarize().widen().narrow();
    rules.for_opcodes(&[G_PTR_ADD]).legal_if(is_pointer).scalarize();
    rules.for_opcodes(&[G_FRAME_INDEX, G_GLOBAL_VALUE, G_BR, G_BRCOND, G_TRAP, G_UNREACHABLE]).legal();
}

#[rustfmt::skip]
pub fn floats(rules: &mut Rules) {
    rules.for_opcodes(&[
        G_FADD, G_FSUB, G_FMUL, G_FDIV, G_FSQRT, G_FMA, G_FCMP, G_IS_FPCLASS, G_FCANONICALIZE, G_FNEG, G_FABS,
        G_FMINNUM, G_FMAXNUM, G_FMINIMUMNUM, G_FMAXIMUMNUM, G_FMINNUM_IEEE, G_FMAXNUM_IEEE,
    ]).legal_for(&[F32, F64]).scalarize();
    rules.for_opcodes(&[G_FCOPYSIGN]).legal_for_pairs(&[(F32, F32), (F64, F64)]).scalarize();
    rules.for_opcodes(&[G_FMULADD, G_FMINIMUM, G_FMAXIMUM, G_INTRINSIC_ROUND, G_FPOWI]).scalarize().lower();
    rules.for_opcodes(&[G_FFLOOR, G_FCEIL, G_INTRINSIC_TRUNC, G_INTRINSIC_ROUNDEVEN])
        .custom_for(&[F32]).scalarize().lower();
    rules.for_opcodes(&[G_FPEXT]).legal_for_pairs(&[(F64, F32)]).scalarize();
    rules.for_opcodes(&[G_FPTRUNC]).legal_for_pairs(&[(F32, F64)]).scalarize();
    rules.for_opcodes(&[G_SITOFP, G_UITOFP]).legal_for_pairs(&[(F32, I64), (F64, I64)]).scalarize().lower();
    rules.for_opcodes(&[G_FPTOSI, G_FPTOUI]).legal_for_pairs(&[(I64, F32), (I64, F64)]).scalarize().lower();
    rules.for_opcodes(&[G_FPTOSI_SAT, G_FPTOUI_SAT]).scalarize().lower();
}

/// A one in each byte.
const BYTES: u64 = 0x0101_0101_0101_0101;
/// Fields of 1, 2 and 4 bits, each with the mask of every other field.
const FIELDS: [(u64, u64); 3] = [(1, 0x55 * BYTES), (2, 0x33 * BYTES), (4, 0x0f * BYTES)];

/// The custom rules: operations on the bits of a word, and rounding an `f32`.
pub fn lower(b: &mut Lowering<'_, '_>, opcode: Opcode, mut x: Reg) -> Option<Reg> {
    let ty = b.ty(x);
    Some(match opcode {
        G_FFLOOR | G_FCEIL | G_INTRINSIC_TRUNC | G_INTRINSIC_ROUNDEVEN => {
            let wide = b.build(G_FPEXT, F64, &[x.into()]);
            let whole = b.build(opcode, F64, &[wide.into()]);
            b.build(G_FPTRUNC, ty, &[whole.into()])
        }
        G_CTPOP => {
            for (width, mask) in FIELDS {
                let [low, high] = neighbours(b, x, width, mask);
                x = b.binary(G_ADD, low, high);
            }
            // The product gathers the sum of all bytes in the top one.
            let sums = b.binary_with(G_MUL, x, BYTES);
            b.binary_with(G_LSHR, sums, u64::from(ty.bits()) - 8)
        }
        G_BITREVERSE => {
            for (width, mask) in FIELDS {
                let [low, high] = neighbours(b, x, width, mask);
                let raised = b.binary_with(G_SHL, low, width);
                x = b.binary(G_OR, raised, high);
            }
            b.build(G_BSWAP, ty, &[x.into()])
        }
        G_CTLZ | G_CTLZ_ZERO_UNDEF => {
            for distance in (0..ty.bits().ilog2()).map(|power| 1 << power) {
                let smeared = b.binary_with(G_LSHR, x, distance);
                x = b.binary(G_OR, x, smeared);
            }
            let leading = b.binary_with(G_XOR, x, u64::MAX);
            b.build(G_CTPOP, ty, &[leading.into()])
        }
        G_CTTZ | G_CTTZ_ZERO_UNDEF => {
            let (below, inverse) = (b.binary_with(G_SUB, x, 1), b.binary_with(G_XOR, x, u64::MAX));
            let trailing = b.binary(G_AND, below, inverse);
            b.build(G_CTPOP, ty, &[trailing.into()])
        }
        _ => return None,
    })
}

/// The lower and the upper field of each pair, both in the place of the lower.
fn neighbours(b: &mut Lowering<'_, '_>, x: Reg, width: u64, mask: u64) -> [Reg; 2] {
    [x, b.binary_with(G_LSHR, x, width)].map(|fields| b.binary_with(G_AND, fields, mask))
}
