//! What RV32IM can execute, and what becomes of everything else.

use gisel::Type;
use gisel::target::op::*;
use gisel::target::{Lowering, Opcode, Query, Reg, Rules};

const I1: Type = Type::I1;
const I32: Type = Type::I32;

fn is_pointer(query: Query) -> bool {
    query.ty.is_pointer() && !query.ty.is_vector()
}

#[rustfmt::skip]
pub fn rules(rules: &mut Rules) {
    rules.for_opcodes(&[G_ADD, G_SUB, G_MUL, G_UMULH]).legal_for(&[I32]).scalarize().widen().narrow();
    rules.for_opcodes(&[G_AND, G_OR, G_XOR]).legal_for(&[I32, I1]).bitcast_packed().scalarize().widen().narrow();
    rules.for_opcodes(&[G_SMULH, G_UDIV, G_UREM, G_SDIV, G_SREM]).legal_for(&[I32]).scalarize().widen().lower();
    // Lowering a shift makes its amount an i32.
    rules.for_opcodes(&[G_SHL, G_LSHR, G_ASHR])
        .scalarize().lower_if(|query| query.other != I32).legal_for(&[I32]).widen().narrow();
    rules.for_opcodes(&[G_ICMP]).legal_for(&[I32]).scalarize().lower_if(is_pointer).widen().narrow();
    rules.for_opcodes(&[G_SELECT]).legal_for(&[I32]).legal_if(is_pointer).lower_if(|query| query.ty == I1);
    rules.for_opcodes(&[G_SMIN, G_SMAX, G_UMIN, G_UMAX, G_ABS, G_UADDSAT, G_USUBSAT, G_SADDSAT, G_SSUBSAT])
        .scalarize().widen().lower();
    rules.for_opcodes(&[
        G_UADDO, G_USUBO, G_UADDE, G_USUBE, G_SADDO, G_SSUBO, G_UMULO, G_SMULO, G_USHLSAT, G_SSHLSAT,
        G_FSHL, G_FSHR, G_SEXT_INREG, G_SCMP, G_UCMP, G_PTRMASK,
    ]).scalarize().lower();
    rules.for_opcodes(&[G_BSWAP]).scalarize().widen().narrow().lower();
    rules.for_opcodes(&[G_CTPOP, G_CTLZ, G_CTLZ_ZERO_UNDEF, G_CTTZ, G_CTTZ_ZERO_UNDEF, G_BITREVERSE])
        .custom_for(&[I32]).scalarize().widen().narrow();
    rules.for_opcodes(&[G_PTR_ADD]).legal_if(is_pointer).scalarize();
    rules.for_opcodes(&[G_FRAME_INDEX, G_GLOBAL_VALUE, G_BR, G_BRCOND, G_TRAP, G_UNREACHABLE]).legal();
}

/// Fields of 1, 2 and 4 bits, each with the mask of every other field.
const FIELDS: [(u64, u64); 3] = [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f)];

/// The operations on the bits of a word, for which RV32IM has no instructions.
pub fn lower(b: &mut Lowering<'_, '_>, opcode: Opcode, mut x: Reg) -> Option<Reg> {
    Some(match opcode {
        G_CTPOP => {
            for (width, mask) in FIELDS {
                let [low, high] = neighbours(b, x, width, mask);
                x = b.binary(G_ADD, low, high);
            }
            // The product gathers the sum of all bytes in the top one.
            let sums = b.binary_with(G_MUL, x, 0x0101_0101);
            b.binary_with(G_LSHR, sums, 24)
        }
        G_BITREVERSE => {
            for (width, mask) in FIELDS {
                let [low, high] = neighbours(b, x, width, mask);
                let raised = b.binary_with(G_SHL, low, width);
                x = b.binary(G_OR, raised, high);
            }
            b.build(G_BSWAP, I32, &[x.into()])
        }
        G_CTLZ | G_CTLZ_ZERO_UNDEF => {
            for distance in [1, 2, 4, 8, 16] {
                let smeared = b.binary_with(G_LSHR, x, distance);
                x = b.binary(G_OR, x, smeared);
            }
            let leading = b.binary_with(G_XOR, x, u64::MAX);
            b.build(G_CTPOP, I32, &[leading.into()])
        }
        G_CTTZ | G_CTTZ_ZERO_UNDEF => {
            let (below, inverse) = (b.binary_with(G_SUB, x, 1), b.binary_with(G_XOR, x, u64::MAX));
            let trailing = b.binary(G_AND, below, inverse);
            b.build(G_CTPOP, I32, &[trailing.into()])
        }
        _ => return None,
    })
}

/// The lower and the upper field of each pair, both in the place of the lower.
fn neighbours(b: &mut Lowering<'_, '_>, x: Reg, width: u64, mask: u64) -> [Reg; 2] {
    [x, b.binary_with(G_LSHR, x, width)].map(|fields| b.binary_with(G_AND, fields, mask))
}
