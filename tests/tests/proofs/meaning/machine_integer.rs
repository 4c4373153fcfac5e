//! Instructions on integers and bits.

use super::integer::*;
use super::machine::{Instruction, Name};
use super::target::*;
use crate::logic::Term;
use gisel::IntPredicate;
use gisel_amdgpu_isa::OperandName;

/// A result of one bit stands for a lane mask.
pub fn results(
    instruction: &Instruction,
    name: Name,
    sources: &[Term],
    scc: &mut Term,
) -> Option<Vec<Term>> {
    let Name { is_scalar, stem, letter, bits, .. } = name;
    let (state, signed, clamps) = (&instruction.state, letter == "i", instruction.clamps());
    let [a, b, c] = [0, 1, 2].map(|index| *sources.get(index).unwrap_or(&sources[0]));
    let amount = |source: Term| source.low(bits.ilog2());
    let (min, max) = (|a, b| least(a, b, signed), |a, b| greatest(a, b, signed));
    let (subtracts, no) = (stem.starts_with("sub"), Term::truth(false));
    let mut tested = |result: Term| {
        if is_scalar {
            *scc = !result.is(0);
        }
        result
    };
    if let Some(condition) = stem.strip_prefix("cmp_") {
        let predicate = match condition {
            "eq" => IntPredicate::Eq,
            "ne" | "lg" => IntPredicate::Ne,
            _ => {
                IntPredicate::from_name(&format!("{}{condition}", if signed { 's' } else { 'u' }))?
            }
        };
        let holds = compare(predicate, a.low(bits), b.low(bits));
        *scc = if is_scalar { holds } else { *scc };
        return Some(vec![holds]);
    }
    Some(vec![match stem {
        "mov" => a,
        "cselect" => state.scc.select(a, b),
        "bitcmp0" | "bitcmp1" => {
            *scc = a.shift_right(amount(b), false).bit(0).is((stem == "bitcmp1").into());
            return Some(Vec::new());
        }
        "add" | "sub" | "addc" | "subb" if is_scalar => {
            let carry = if stem.len() == 4 { state.scc } else { no };
            let [sum, carry] = carrying(a, b, carry, subtracts, signed);
            *scc = carry;
            if stem.len() == 4 {
                sum
            } else if subtracts {
                a - b
            } else {
                a + b
            }
        }
        "add" | "sub" | "add_nc" | "sub_nc" | "add_co" | "sub_co" => {
            let sum = clamps
                .select(saturating(a, b, subtracts, signed), if subtracts { a - b } else { a + b });
            return Some(
                vec![sum, carrying(a, b, no, subtracts, false)[1]]
                    .into_iter()
                    .take(1 + usize::from(stem.ends_with("co")))
                    .collect(),
            );
        }
        "add_co_ci" | "sub_co_ci" => {
            return Some(carrying(a, b, state.own_bit(c), subtracts, false).into());
        }
        "add3" => a + b + c,
        "xad" => (a ^ b) + c,
        "lshl_add" if bits == 64 => {
            let shifted = a.shift_left(b.low(3)) + c;
            b.low(3).below(Term::constant(3, 5)).select(shifted, Term::fresh(64))
        }
        "lshl_add" => a.shift_left(amount(b)) + c,
        "add_lshl" => (a + b).shift_left(amount(c)),
        "lshl1_add" | "lshl2_add" | "lshl3_add" | "lshl4_add" => {
            a.shift_left(a.number(stem[4..5].parse().ok()?)) + b
        }
        "abs" => magnitude(a),
        "absdiff" => magnitude(a - b),
        "mul" | "mul_lo" => a * b,
        "mad" => a * b + c,
        "mul_hi" => product(a, b, signed).field(32, 32),
        "mul_u32" | "mul_i32" => product24(a, b, signed).low(32),
        "mul_hi_u32" | "mul_hi_i32" => product24(a, b, signed).field(32, 32),
        "mad_u32" | "mad_i32" if bits == 24 => product24(a, b, signed).low(32) + c,
        "mad_u64" | "mad_i64" => return Some(vec![product(a, b, signed) + c, Term::fresh(1)]),
        "min" => min(a, b),
        "max" => max(a, b),
        "min3" => min(min(a, b), c),
        "max3" => max(max(a, b), c),
        "minmax" => max(min(a, b), c),
        "maxmin" => min(max(a, b), c),
        "med3" => max(min(a, b), min(max(a, b), c)),
        "not" => tested(!a),
        "and" => tested(a & b),
        "or" => tested(a | b),
        "xor" => tested(a ^ b),
        "nand" => tested(!(a & b)),
        "nor" => tested(!(a | b)),
        "xnor" => tested(!(a ^ b)),
        "and_not1" => tested(a & !b),
        "or_not1" => tested(a | !b),
        "xor3" => a ^ b ^ c,
        "or3" => a | b | c,
        "and_or" => a & b | c,
        "lshl_or" => a.shift_left(amount(b)) | c,
        "bfi" => a & b | !a & c,
        "bitop3" => truth_table(
            [a, b, c],
            instruction.given(OperandName::Bitop3).or(instruction.given(OperandName::Src3))?,
        ),
        "lshl" => a.shift_left(amount(b)),
        "lshr" | "ashr" => a.shift_right(amount(b), signed),
        "lshlrev" => b.shift_left(amount(a)),
        "lshrrev" | "ashrrev" => b.shift_right(amount(a), signed),
        "alignbit" => aligned(a, b, c.low(5)),
        "alignbyte" => aligned(a, b, Term::constant(3, 0).under(c.low(2))),
        "bfe" if is_scalar => bit_field(a, amount(b), b.field(16, 7), signed),
        "bfe" => bit_field(a, b.low(5), c.low(5), signed),
        "pack_ll_b32" => a.low(16).under(b.low(16)),
        "pack_lh_b32" => a.low(16).under(b.field(16, 16)),
        "pack_hh_b32" => a.field(16, 16).under(b.field(16, 16)),
        "perm" => permuted(a, b, c),
        "brev" | "bfrev" => Term::join(a.parts(1).rev()),
        "clz_i32" => leading_zeros(a, -1).low(32),
        "ctz_i32" => trailing_zeros(a, -1).low(32),
        "cls" => leading_signs(a),
        "bcnt1_i32" => count_ones(a).low(32),
        "bcnt_u32" => count_ones(a) + b,
        "lerp" => averages(a, b, c),
        "sad" if bits < 32 => distances(a, b, bits, false) + c,
        "msad" => distances(a, b, 8, true) + c,
        "sad_hi" => distances(a, b, 8, false).shift_left(a.number(16)) + c,
        "qsad_pk_u16" | "mqsad_pk_u16" => sliding_distances(a, b, c, stem.starts_with('m')),
        "dot2_u32" | "dot2_i32" | "dot4_u32" | "dot4_i32" | "dot8_u32" | "dot8_i32" => {
            // With mixed signs, the modifier that negates marks a source as signed.
            let is_signed = |index: usize| match letter {
                "iu" => instruction.sources()[index].1.bit(0),
                _ => Term::truth(signed),
            };
            dot([(a, is_signed(0)), (b, is_signed(1))], bits, (c, letter != "u"), clamps)
        }
        "cvt_pk_i16" | "cvt_pk_u16" if letter != "f" => saturated_halves(a, b, signed),
        "ashr_pk_i8" | "ashr_pk_u8" => shifted_bytes(a, b, c, stem.ends_with("i8")),
        _ => return None,
    }])
}
