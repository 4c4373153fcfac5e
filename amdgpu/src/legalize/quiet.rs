//! Finds the floats that cannot be signalling NaNs, and so need no quieting before a minimum or a
//! maximum. The generic rules know the results of plain arithmetic.

use super::matrix;
use crate::target::opcodes::*;
use gisel::Type;
use gisel::ir::{Reg, op};
use gisel::legalize::Lowering;
use gisel::rewrite::decode;
use gisel_amdgpu_isa::{Element, Processor, WaveSize};

/// How many definitions are looked through.
const DEPTH: u32 = 4;

/// Whether the `f32` in `x` is never a signalling NaN. It may be subnormal.
pub fn is_quiet(b: &Lowering<'_>, x: Reg, processor: &Processor, wave: WaveSize) -> bool {
    search(b, x, (processor, wave), DEPTH)
}

fn search(b: &Lowering<'_>, x: Reg, target: (&Processor, WaveSize), depth: u32) -> bool {
    use op::*;
    let body = &b.code.body;
    let (inst, is_float) = (body.def(x), body.ty(x) == Type::F32);
    let uses = body.uses(inst);
    let is_quiet = |index: usize| depth > 0 && search(b, uses[index].reg(), target, depth - 1);
    let sums_floats = |family| {
        let edition = matrix::edition(family, uses[3].imm(), target.0, target.1);
        edition.is_some_and(|(_, product)| product.sum == Element::F32)
    };
    match body.opcode(inst) {
        G_FCONSTANT | G_CONSTANT if body.ty(x).bits() == 32 => {
            b.code.value(x).and_then(|bits| decode(Type::F32, bits)).is_some_and(|it| !it.is_nan())
        }
        G_FADD | G_FSUB | G_FMUL | G_FMA | G_FCANONICALIZE | G_FMINNUM_IEEE | G_FMAXNUM_IEEE
        | G_AMDGPU_CVT_FITS_U8 | G_AMDGPU_EXP2 | G_AMDGPU_LOG2 | G_AMDGPU_RCP | G_AMDGPU_RSQ
        | G_AMDGPU_SQRT => is_float,
        G_FNEG | G_FABS => is_float && is_quiet(0),
        G_BITCAST | G_UNMERGE_VALUES => body.ty(x).element_bits() == 32 && is_quiet(0),
        G_SELECT => is_quiet(1) && is_quiet(2),
        G_AMDGPU_MFMA => sums_floats(G_AMDGPU_CALL_MFMA),
        G_AMDGPU_WMMA => sums_floats(G_AMDGPU_CALL_WMMA),
        _ => false,
    }
}
