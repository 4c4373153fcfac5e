//! Float division, square root and classification, from the hardware's approximations.
//!
//! `v_rcp_f32`, `v_sqrt_f32` and their kin are within one ulp, but take subnormals for zero.

use crate::target::opcodes::*;
use gisel::ir::op::*;
use gisel::ir::{Flags, Operand, Reg};
use gisel::legalize::Lowering;
use gisel::rewrite::{Emit, Op, Results, decode, power_of_two};
use gisel::{FloatPredicate, IntPredicate, Type};

/// Both zeros and positive infinity, as a mask of `llvm.is.fpclass`.
const ZERO_OR_INFINITY: u64 = 0x260;

/// The power of two that takes the root of a small `f32` back to its size.
const ROOT_SCALE: i32 = -32;

/// How one function's float instructions behave.
#[derive(Clone, Copy)]
pub struct Floats {
    /// The hardware takes subnormal `f32`s for zero, as operands and as results.
    pub flushes_f32: bool,
    /// It may be set to do either.
    pub may_flush_f32: bool,
    /// It has the errata of the first generation.
    pub has_first_bugs: bool,
}

impl Floats {
    pub fn lower(self, b: &mut Lowering<'_>, op: &Op<'_>) -> Option<Reg> {
        let x = op.reg(0);
        Some(match op.opcode {
            G_FDIV => self.divide(b, op.flags, x, op.reg(1)),
            // Here two operations are faster than a fused one.
            G_FMULADD => {
                let product = b.fmul(x, op.reg(1));
                b.fadd(product, op.reg(2))
            }
            G_FSQRT if op.ty == Type::F64 => square_root_64(b, x),
            G_FSQRT if op.ty == Type::F16 || op.flags.contains(Flags::AFN) => {
                b.emit(&Op { opcode: G_AMDGPU_SQRT, ..*op })
            }
            G_FSQRT => square_root_32(b, x, op.flags),
            G_FPTOSI | G_FPTOSI_SAT => b.op(G_AMDGPU_CVT_I32, op.ty, op.uses),
            G_FPTOUI | G_FPTOUI_SAT => b.op(G_AMDGPU_CVT_U32, op.ty, op.uses),
            G_IS_FPCLASS => is_in_class(b, x, op.uses[1].imm() as u64),
            G_AMDGPU_FREXP_EXP => {
                let exponent = b.pair(G_FFREXP, b.ty(x), op.uses).1;
                b.resize(G_SEXT, op.ty, exponent)
            }
            _ => return None,
        })
    }

    /// The fraction and the exponent.
    pub fn split(self, b: &mut Lowering<'_>, x: Reg) -> Results {
        let (fraction, exponent) =
            (b.unary(G_AMDGPU_FREXP_MANT, x), b.op(G_AMDGPU_FREXP_EXP, Type::I32, &[x.into()]));
        if !self.has_first_bugs {
            return Results(fraction, exponent);
        }
        let (magnitude, zero) = (b.fabs(x), b.constant(Type::I32, 0));
        let is_finite = b.fcmp_float(FloatPredicate::Olt, magnitude, f64::INFINITY);
        Results(b.select(is_finite, fraction, x), b.select(is_finite, exponent, zero))
    }

    fn divide(self, b: &mut Lowering<'_>, flags: Flags, x: Reg, y: Reg) -> Reg {
        let ty = b.ty(x);
        let one = b.float(ty, 1.0);
        if let Some(divisor) =
            b.code.value(y).and_then(|bits| decode(ty, bits)).filter(|divisor| divisor.is_normal())
        {
            let inverse = b.float(ty, 1.0 / divisor);
            let rounded = b
                .code
                .value(inverse)
                .and_then(|bits| decode(ty, bits))
                .filter(|inverse| inverse.is_normal());
            let is_exact = |inverse: f64| inverse.mul_add(divisor, -1.0) == 0.0;
            if rounded.is_some_and(|inverse| flags.contains(Flags::ARCP) || is_exact(inverse)) {
                return b.emit(&Op {
                    opcode: G_FMUL,
                    flags,
                    ty,
                    uses: &[x.into(), inverse.into()],
                });
            }
        }
        let is_loose = flags.contains(Flags::AFN)
            || flags.intersects(Flags::ULP1 | Flags::ULP2_5)
                && b.code.value(x).is_some_and(is_unit);
        if ty == Type::F32
            && is_loose
            && flags.contains(Flags::CONTRACT)
            && let Some(inverse) = inverse_of_root(b, y)
        {
            return b.emit(&Op { opcode: G_FMUL, flags, ty, uses: &[x.into(), inverse.into()] });
        }
        match ty {
            Type::F16 | Type::F32 if flags.contains(Flags::AFN) => {
                let inverse = b.unary(G_AMDGPU_RCP, y);
                let is_ordinary =
                    b.code.value(x).and_then(|bits| decode(ty, bits)).is_some_and(f64::is_normal);
                if is_ordinary || flags.contains(Flags::ARCP) {
                    let uses = [x.into(), inverse.into()];
                    return b.emit(&Op { opcode: G_FMUL, flags, ty, uses: &uses });
                }
                // A reciprocal that is out of range turns `0 / y` or `inf / y` into NaN.
                let quotient = b.fmul(x, inverse);
                b.ternary(G_AMDGPU_DIV_FIXUP, quotient, y, x)
            }
            Type::F64 if flags.contains(Flags::AFN) => {
                let mut inverse = b.unary(G_AMDGPU_RCP, y);
                for _ in 0..2 {
                    inverse = refine(b, inverse, one, y, inverse);
                }
                let estimate = b.fmul(x, inverse);
                let quotient = refine(b, estimate, x, y, inverse);
                // Newton's steps turn an infinity into NaN, and lose the sign of a zero.
                if flags.contains(Flags::NINF | Flags::NSZ) {
                    return quotient;
                }
                b.ternary(G_AMDGPU_DIV_FIXUP, quotient, y, x)
            }
            Type::F16 => {
                let [wide_x, wide_y] = [x, y].map(|x| b.cast(G_FPEXT, Type::F32, x));
                let inverse = b.unary(G_AMDGPU_RCP, wide_y);
                let estimate = b.fmul(wide_x, inverse);
                let quotient = refine(b, estimate, wide_x, wide_y, inverse);
                let quotient = b.cast(G_FPTRUNC, ty, quotient);
                b.ternary(G_AMDGPU_DIV_FIXUP, quotient, y, x)
            }
            // On the fractions alone, nothing is subnormal or overflows.
            Type::F32
                if flags.contains(Flags::ULP2_5) || flags.contains(Flags::ULP1) && x == one =>
            {
                let Results(y_fraction, y_exponent) = self.split(b, y);
                let Results(x_fraction, x_exponent) =
                    if x == one { Results(x, b.constant(Type::I32, 0)) } else { self.split(b, x) };
                let inverse = b.unary(G_AMDGPU_RCP, y_fraction);
                let (fraction, exponent) =
                    (b.fmul(x_fraction, inverse), b.sub(x_exponent, y_exponent));
                b.binary(G_FLDEXP, fraction, exponent)
            }
            // The exact sequence needs subnormal residuals. An `f64` has digits enough to round twice.
            Type::F32 if self.may_flush_f32 => {
                let [x, y] = [x, y].map(|x| b.cast(G_FPEXT, Type::F64, x));
                let quotient = self.divide_exactly(b, x, y);
                b.cast(G_FPTRUNC, ty, quotient)
            }
            _ => self.divide_exactly(b, x, y),
        }
    }

    /// The correctly rounded quotient, by the three division helpers of the ISA.
    fn divide_exactly(self, b: &mut Lowering<'_>, x: Reg, y: Reg) -> Reg {
        let ty = b.ty(x);
        let scale = |numerator| {
            b.pair(G_AMDGPU_DIV_SCALE, ty, &[x.into(), y.into(), Operand::Imm(numerator)])
        };
        let [(scaled_y, _), (scaled_x, mut is_scaled)] = [0, 1].map(scale);
        if self.has_first_bugs && ty == Type::F64 {
            // The quotient needs scaling back if just one operand's exponent was changed.
            let [x_is_kept, y_is_kept] = [(x, scaled_x), (y, scaled_y)].map(|(before, after)| {
                let (before, after) = (b.words(before)[1], b.words(after)[1]);
                b.icmp(IntPredicate::Eq, before, after)
            });
            is_scaled = b.xor(x_is_kept, y_is_kept);
        }
        // An `f32` needs its second step on the quotient, an `f64` on the reciprocal.
        let (one, mut inverse) = (b.float(ty, 1.0), b.unary(G_AMDGPU_RCP, scaled_y));
        for _ in 0..ty.bits() / 32 {
            inverse = refine(b, inverse, one, scaled_y, inverse);
        }
        let mut estimate = b.fmul(scaled_x, inverse);
        if ty == Type::F32 {
            estimate = refine(b, estimate, scaled_x, scaled_y, inverse);
        }
        let error = residual(b, scaled_x, scaled_y, estimate);
        let quotient =
            b.op(G_AMDGPU_DIV_FMAS, ty, &[error, inverse, estimate, is_scaled].map(Operand::Reg));
        b.ternary(G_AMDGPU_DIV_FIXUP, quotient, y, x)
    }
}

/// Whether these are the bits of an `f32` one, of either sign.
fn is_unit(bits: u64) -> bool {
    f32::from_bits(bits as u32).abs() == 1.0
}

/// `1 / root` with one rounding, if `root` is an estimate that may be contracted, perhaps scaled.
fn inverse_of_root(b: &mut Lowering<'_>, root: Reg) -> Option<Reg> {
    let (estimate, scale) = match b.code.binary(root, G_FLDEXP) {
        Some((estimate, exponent)) => match *b.code.body.defined_by(exponent, G_SELECT)? {
            [condition, power, zero]
                if b.code.value(power.reg()) == Some((ROOT_SCALE as u32).into())
                    && b.code.value(zero.reg()) == Some(0) =>
            {
                (estimate, Some(condition.reg()))
            }
            _ => return None,
        },
        None => (root, None),
    };
    let may_contract = b.code.body.flags(b.code.body.def(estimate)).contains(Flags::CONTRACT);
    let square = b.code.unary(estimate, G_AMDGPU_SQRT).filter(|_| may_contract)?;
    let inverse = b.unary(G_AMDGPU_RSQ, square);
    Some(scale.map_or(inverse, |condition| scale_if(b, condition, inverse, -ROOT_SCALE)))
}

fn is_in_class(b: &mut Lowering<'_>, x: Reg, mask: u64) -> Reg {
    let mask = b.constant(Type::I32, mask);
    b.op(G_AMDGPU_CLASS, Type::I1, &[x.into(), mask.into()])
}

/// `z - x * y`, rounded once.
fn residual(b: &mut Lowering<'_>, z: Reg, x: Reg, y: Reg) -> Reg {
    let negated = b.fneg(x);
    b.fma(negated, y, z)
}

/// One Newton step on an estimate of `x / y`, given an estimate of `1 / y`.
fn refine(b: &mut Lowering<'_>, estimate: Reg, x: Reg, y: Reg, inverse: Reg) -> Reg {
    let error = residual(b, x, y, estimate);
    b.fma(error, inverse, estimate)
}

/// `x * 2^power` where the condition holds, and else `x`.
pub fn scale_if(b: &mut Lowering<'_>, condition: Reg, x: Reg, power: i32) -> Reg {
    let exponent = b.select_imm(Type::I32, condition, power as u64, 0);
    b.binary(G_FLDEXP, x, exponent)
}

fn square_root_32(b: &mut Lowering<'_>, x: Reg, flags: Flags) -> Reg {
    // Far enough from the subnormals that the residuals below are not among them.
    let is_small = b.fcmp_float(FloatPredicate::Olt, x, power_of_two(-64));
    let x = scale_if(b, is_small, x, 64);
    let allows_one_ulp = flags.intersects(Flags::ULP1 | Flags::ULP2_5);
    let flags = if allows_one_ulp { flags & Flags::CONTRACT } else { Flags::empty() };
    let estimate = b.emit(&Op { opcode: G_AMDGPU_SQRT, flags, ty: Type::F32, uses: &[x.into()] });
    if allows_one_ulp {
        return scale_if(b, is_small, estimate, ROOT_SCALE);
    }
    // The root is past a midpoint just when `x` is past the product of the two floats around it.
    let (bits, mut root) = (b.to_int(estimate), estimate);
    for (step, is_past) in [(u64::MAX, FloatPredicate::Ole), (1, FloatPredicate::Ogt)] {
        let neighbour = b.binary_imm(G_ADD, bits, step);
        let neighbour = b.bitcast(Type::F32, neighbour);
        let excess = residual(b, x, neighbour, estimate);
        let is_nearer = b.fcmp_float(is_past, excess, 0.0);
        root = b.select(is_nearer, neighbour, root);
    }
    let (root, is_own_root) =
        (scale_if(b, is_small, root, ROOT_SCALE), is_in_class(b, x, ZERO_OR_INFINITY));
    b.select(is_own_root, x, root)
}

/// Goldschmidt's iteration on the root and on half its reciprocal, then two corrections.
fn square_root_64(b: &mut Lowering<'_>, x: Reg) -> Reg {
    let is_small = b.fcmp_float(FloatPredicate::Olt, x, power_of_two(-767));
    let x = scale_if(b, is_small, x, 256);
    let (inverse, half) = (b.unary(G_AMDGPU_RSQ, x), b.float(Type::F64, 0.5));
    let (root, half_inverse) = (b.fmul(x, inverse), b.fmul(inverse, half));
    let error = residual(b, half, half_inverse, root);
    let (mut root, half_inverse) =
        (b.fma(root, error, root), b.fma(half_inverse, error, half_inverse));
    for _ in 0..2 {
        root = refine(b, root, x, root, half_inverse);
    }
    let (root, is_own_root) =
        (scale_if(b, is_small, root, -128), is_in_class(b, x, ZERO_OR_INFINITY));
    b.select(is_own_root, x, root)
}
