//! The rounding direction, the other modes and the exception flags, in LLVM's encodings.

use super::call::Outcome;
use super::waves::Field;
use crate::target::opcodes::*;
use gisel::ir::Reg;
use gisel::ir::op::{G_LSHR, G_SUB, G_TRUNC, G_UMIN};
use gisel::legalize::Lowering;
use gisel::rewrite::{Emit, Op, Results};
use gisel::{IntPredicate, Type};
use gisel_amdgpu_isa::{Features, Processor};

const MODE: i64 = 1;
const TRAP_STATUS: i64 = 3;
/// Two bits for `f32`, then two for the other floats: to nearest, up, down, or to zero.
const ROUNDING: Field = Field { register: MODE, bits: 4 };
/// The two words of `llvm.get.fpenv`.
const ENVIRONMENT: [Field; 2] =
    [Field { register: MODE, bits: 23 }, Field { register: TRAP_STATUS, bits: 5 }];
/// The bits of MODE for rounding, subnormals, clamps, NaNs and traps; and for overflow of halves.
const FLOAT_MODES: u64 = 0x7_f3ff;
const HALF_OVERFLOW: u64 = 1 << 23;

/// LLVM has C's four numbers for one direction in both fields. The 12 other pairs come after a gap.
const COMMON_DIRECTIONS: u64 = 4;
const GAP: u64 = 4;

/// For each value of [`ROUNDING`], four bits with its number, less any gap; and the inverse.
const TABLES: (u64, u64) = {
    let (mut numbers, mut fields, mut next_mixed, mut pair) = (0, 0, COMMON_DIRECTIONS, 0);
    while pair < 16 {
        let (single, double) = (pair / 4, pair % 4);
        let mut number = (single + 1) % 4;
        if single != double {
            (number, next_mixed) = (next_mixed, next_mixed + 1);
        }
        let field = double << 2 | single;
        numbers |= number << (4 * field);
        fields |= field << (4 * number);
        pair += 1;
    }
    (numbers, fields)
};

/// `None` for an opcode that is none of this file's.
pub fn lower(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Option<Outcome<Results>> {
    let ty = op.uses.first().and_then(|it| it.as_reg()).map_or(op.ty, |given| b.ty(given));
    let half_overflow = if processor.has(Features::PACKED_16BIT) { HALF_OVERFLOW } else { 0 };
    let modes = FLOAT_MODES | half_overflow;
    let mode = Field { register: MODE, bits: i64::from(modes.ilog2()) + 1 };
    let value = match (op.opcode, ty) {
        (G_AMDGPU_GET_ROUNDING, _) => {
            let field = ROUNDING.read(b);
            let number = look_up(b, TABLES.0, field);
            let is_common = b.icmp_imm(IntPredicate::Ult, number, COMMON_DIRECTIONS);
            let gap = b.select_imm(Type::I32, is_common, 0, GAP);
            b.add(number, gap)
        }
        (G_AMDGPU_SET_ROUNDING, _) => {
            let mixed = b.binary_imm(G_SUB, op.reg(0), GAP);
            let number = b.binary(G_UMIN, op.reg(0), mixed);
            let field = look_up(b, TABLES.1, number);
            ROUNDING.write(b, field);
            Reg::NONE
        }
        (G_AMDGPU_GET_FPMODE, Type::I32) => {
            let bits = mode.read(b);
            b.and_imm(bits, modes)
        }
        (G_AMDGPU_SET_FPMODE, Type::I32) => {
            let (old, mask) = (mode.read(b), b.constant(Type::I32, modes));
            let new = b.blend(mask, op.reg(0), old);
            mode.write(b, new);
            Reg::NONE
        }
        (G_AMDGPU_GET_FPENV, Type::I64) => {
            let [low, high] = ENVIRONMENT.map(|field| field.read(b));
            b.merge(low, high)
        }
        (G_AMDGPU_SET_FPENV, Type::I64) => {
            let words = b.halves(op.reg(0));
            ENVIRONMENT.into_iter().zip(words).for_each(|(field, word)| field.write(b, word));
            Reg::NONE
        }
        _ => return None,
    };
    Some(Ok(value.into()))
}

/// One of a table's 16 entries of four bits.
fn look_up(b: &mut Lowering<'_>, table: u64, index: Reg) -> Reg {
    let (table, shift) = (b.constant(Type::I64, table), b.shl_by(index, 2));
    let entry = b.binary(G_LSHR, table, shift);
    let entry = b.cast(G_TRUNC, Type::I32, entry);
    b.and_imm(entry, 15)
}
