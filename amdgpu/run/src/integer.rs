//! AMDGPU's integer operations. They are built from generic ones, which keep track of undefined bits.

use gisel::Type;
use gisel::ir::op;
use gisel_amdgpu::target::opcodes::*;
use gisel_interp::{Cause, Operation, Scalar};

/// The result, if this is one of the integer operations. `lane` is the number in the wave.
pub(crate) fn execute(operation: &Operation, lane: usize) -> Result<Option<Scalar>, Cause> {
    let opcode = operation.opcode();
    let arg = |index| operation.scalar(index);
    let apply =
        |opcode, a: &Scalar, b: &Scalar| operation.apply(opcode, Type::int(a.width()), &[a, b]);
    let count = |opcode, a: &Scalar| operation.apply(opcode, Type::I32, &[a]);
    let signed = matches!(
        opcode,
        G_AMDGPU_MAD_I64_I32
            | G_AMDGPU_MUL_I24
            | G_AMDGPU_MULHI_I24
            | G_AMDGPU_CALL_MUL_I24
            | G_AMDGPU_MUL_FITS_I24
            | G_AMDGPU_SBFE
            | G_AMDGPU_SDOT4
    );
    let extend = |a: &Scalar, width| if signed { a.sign_extend(width) } else { a.resize(width) };
    let byte = |index, byte: u32, width| extend(&arg(index).field(8 * byte, 8), width);
    Ok(Some(match opcode {
        G_AMDGPU_MAD_U64_U32 | G_AMDGPU_MAD_I64_I32 => {
            apply(op::G_ADD, &apply(op::G_MUL, &extend(arg(0), 64), &extend(arg(1), 64))?, arg(2))?
        }
        G_AMDGPU_MUL_U24
        | G_AMDGPU_MUL_I24
        | G_AMDGPU_MULHI_U24
        | G_AMDGPU_MULHI_I24
        | G_AMDGPU_CALL_MUL_U24
        | G_AMDGPU_CALL_MUL_I24 => {
            let [a, b] = [0, 1].map(|index| extend(&arg(index).resize(24), 64));
            let low =
                if matches!(opcode, G_AMDGPU_MULHI_U24 | G_AMDGPU_MULHI_I24) { 32 } else { 0 };
            apply(op::G_MUL, &a, &b)?.field(low, operation.result_ty(0).bits().min(64))
        }
        G_AMDGPU_MUL_FITS_U24 | G_AMDGPU_MUL_FITS_I24 => {
            // Either unit may do it, so only what both agree on is defined.
            let short =
                apply(op::G_MUL, &extend(&arg(0).resize(24), 32), &extend(&arg(1).resize(24), 32))?;
            short.either(&apply(op::G_MUL, arg(0), arg(1))?)
        }
        G_AMDGPU_CVT_FITS_U8 => {
            let convert = |a: &Scalar| operation.apply(op::G_SITOFP, Type::F32, &[a]);
            convert(&byte(0, 0, 32))?.either(&convert(arg(0))?)
        }
        G_AMDGPU_FFBH_U32 | G_AMDGPU_FFBL_B32 => {
            let zeros =
                count(if opcode == G_AMDGPU_FFBH_U32 { op::G_CTLZ } else { op::G_CTTZ }, arg(0))?;
            apply(op::G_OR, &zeros, &zeros.field(5, 1).sign_extend(32))?
        }
        G_AMDGPU_SFFBH => {
            let sign = arg(0).field(31, 1).sign_extend(32);
            let zeros = count(op::G_CTLZ, &apply(op::G_XOR, arg(0), &sign)?)?;
            apply(op::G_OR, &zeros, &zeros.field(5, 1).sign_extend(32))?
        }
        G_AMDGPU_ALIGNBYTE => match arg(2).resize(2).to_u64() {
            Some(bytes) => arg(1).concat(arg(0)).field(8 * bytes as u32, 32),
            None => Scalar::undefined(32),
        },
        G_AMDGPU_UBFE | G_AMDGPU_SBFE => {
            match (arg(1).resize(5).to_u64(), arg(2).resize(5).to_u64()) {
                (_, Some(0)) => Scalar::new(32, 0),
                (Some(first), Some(width)) => {
                    extend(&extend(arg(0), 64).field(first as u32, width as u32), 32)
                }
                _ => Scalar::undefined(32),
            }
        }
        G_AMDGPU_PERM => {
            let source = arg(1).concat(arg(0));
            join_bytes(|index| Ok(select_byte(&source, &byte(2, index, 8))))?
        }
        G_AMDGPU_LERP_U8 => join_bytes(|index| {
            let sum = apply(op::G_ADD, &byte(0, index, 9), &byte(1, index, 9))?;
            Ok(apply(op::G_ADD, &sum, &byte(2, index, 1).resize(9))?.field(1, 8))
        })?,
        G_AMDGPU_SAD_U8 | G_AMDGPU_MSAD_U8 | G_AMDGPU_SAD_U16 => {
            apply(op::G_ADD, &distances(operation, arg(0))?, arg(2))?
        }
        G_AMDGPU_SAD_HI_U8 => {
            let high = Scalar::new(16, 0).concat(&distances(operation, arg(0))?.resize(16));
            apply(op::G_ADD, &high, arg(2))?
        }
        G_AMDGPU_QSAD_PK_U16_U8 | G_AMDGPU_MQSAD_PK_U16_U8 => join_bytes(|index| {
            let sum = distances(operation, &arg(0).field(8 * index, 32))?;
            apply(op::G_ADD, &sum.resize(16), &arg(2).field(16 * index, 16))
        })?,
        G_AMDGPU_UDOT4 | G_AMDGPU_SDOT4 => {
            let dot = (0..4).try_fold(Scalar::new(32, 0), |sum, index| {
                apply(op::G_ADD, &sum, &apply(op::G_MUL, &byte(0, index, 32), &byte(1, index, 32))?)
            })?;
            let saturating = if signed { op::G_SADDSAT } else { op::G_UADDSAT };
            apply(
                if operation.uses()[3].imm() == 0 { op::G_ADD } else { saturating },
                &dot,
                arg(2),
            )?
        }
        G_AMDGPU_BITOP3 => {
            let (width, table) = (arg(0).width(), operation.uses()[3].imm());
            let zero = Scalar::new(width, 0);
            let ones = Scalar::truth(true).sign_extend(width);
            (0..8).filter(|row| table >> row & 1 != 0).try_fold(zero, |any, row| {
                let all = (0..3).try_fold(ones.clone(), |all, index| match row << index & 4 {
                    0 => apply(op::G_AND, &all, &apply(op::G_XOR, arg(index), &ones)?),
                    _ => apply(op::G_AND, &all, arg(index)),
                })?;
                apply(op::G_OR, &any, &all)
            })?
        }
        G_AMDGPU_MBCNT_LO | G_AMDGPU_MBCNT_HI => {
            let below =
                if opcode == G_AMDGPU_MBCNT_LO { lane.min(32) } else { lane.saturating_sub(32) };
            apply(op::G_ADD, &count(op::G_CTPOP, &arg(0).resize(below as u32).resize(32))?, arg(1))?
        }
        _ => return Ok(None),
    }))
}

/// The sum of the distances between the elements of `word` and those of the second operand. The
/// masked forms skip those where that has a zero.
fn distances(operation: &Operation, word: &Scalar) -> Result<Scalar, Cause> {
    let bits = if operation.opcode() == G_AMDGPU_SAD_U16 { 16 } else { 8 };
    let is_masked = matches!(operation.opcode(), G_AMDGPU_MSAD_U8 | G_AMDGPU_MQSAD_PK_U16_U8);
    let apply = |opcode, operands: &[&Scalar]| operation.apply(opcode, Type::I32, operands);
    (0..32).step_by(bits as usize).try_fold(Scalar::new(32, 0), |sum, low| {
        let [a, b] = [word, operation.scalar(1)].map(|it| it.field(low, bits).resize(32));
        let distance = match b.to_u64() {
            Some(0) if is_masked => b,
            _ => apply(op::G_ABS, &[&apply(op::G_SUB, &[&a, &b])?])?.resize(bits).resize(32),
        };
        apply(op::G_ADD, &[&sum, &distance])
    })
}

fn join_bytes(byte: impl Fn(u32) -> Result<Scalar, Cause>) -> Result<Scalar, Cause> {
    (1..4).try_fold(byte(0)?, |low, index| Ok(low.concat(&byte(index)?)))
}

/// One byte of `v_perm_b32`.
fn select_byte(source: &Scalar, selector: &Scalar) -> Scalar {
    match selector.to_u64().map(|selector| selector as u32) {
        Some(index @ 0..8) => source.field(8 * index, 8),
        Some(index @ 8..12) => source.field(16 * (index - 8) + 15, 1).sign_extend(8),
        Some(12) => Scalar::new(8, 0),
        Some(_) => Scalar::new(8, 0xff),
        None => Scalar::undefined(8),
    }
}
