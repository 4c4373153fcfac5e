//! The meaning of each vector ALU instruction.
//!
//! The instruction table's types say how sources extend and results saturate, and whether the
//! operation applies to two halves, so one row here serves every type of an operation.

use super::Meaning::{self, Custom, Flushing, Integer, Real};
use super::{Inputs, integer as int, real};
use crate::bits::Bits;
use crate::float::{Arithmetic, Format};
use gisel_amdgpu_isa::Opcode::{self, *};
use gisel_amdgpu_isa::{Generation, Semantics};
use rustc_apfloat::Round;

pub fn meaning(opcode: Opcode, generation: Generation) -> Option<Meaning> {
    if let Semantics::Compare(condition) = opcode.info().semantics {
        return Some(Meaning::Compare(condition));
    }
    bitwise(opcode)
        .or_else(|| integer_arithmetic(opcode))
        .or_else(|| float_arithmetic(opcode))
        .or_else(|| float_function(opcode, generation))
        .or_else(|| conversion(opcode))
}

/// A lane's bit of an instruction's second result.
pub fn flag(meaning: Meaning, opcode: Opcode, inputs: &Inputs) -> Bits {
    let [a, b, c] = inputs.sources;
    match (meaning, opcode) {
        (Integer(exact), _) => exact(a, b, c).bit(32),
        (_, VDivScaleF32 | VDivScaleF64) => real::div_scale_flag(inputs),
        _ => int::wide_mad_carry(inputs),
    }
}

fn bitwise(opcode: Opcode) -> Option<Meaning> {
    Some(Integer(match opcode {
        VMovB32 | VMovB16 | VMovB64 | VCvtI32I16 | VCvtU32U16 => |a, _, _| a,
        VAccvgprReadB32 | VAccvgprWriteB32 | VAccvgprMovB32 => |a, _, _| a,
        VPkMovB32 => |a, b, _| a | b << 32,
        VCndmaskB32 | VCndmaskB16 => |a, b, mask| mask.select(b, a),
        VNotB32 | VNotB16 => |a, _, _| !a,
        VAndB32 | VAndB16 => |a, b, _| a & b,
        VOrB32 | VOrB16 | VOr3B32 => |a, b, c| a | b | c,
        VXorB32 | VXorB16 | VXor3B32 => |a, b, c| a ^ b ^ c,
        VXnorB32 => |a, b, _| !(a ^ b),
        VBitop3B16 | VBitop3B32 => return Some(Custom(int::by_truth_table)),
        VPrngB32 => |a, _, _| super::next_random(a),
        VAndOrB32 => |a, b, c| a & b | c,
        VLshlOrB32 => |a, b, c| int::shift_left(a, b, 32) | c,
        VLshlrevB16 | VPkLshlrevB16 => |a, b, _| int::shift_left(b, a, 16),
        VLshlrevB32 => |a, b, _| int::shift_left(b, a, 32),
        VLshlrevB64 => |a, b, _| int::shift_left(b, a, 64),
        VLshrrevB16 | VPkLshrrevB16 => |a, b, _| int::shift_right(b, a, 16),
        VLshrrevB32 => |a, b, _| int::shift_right(b, a, 32),
        VLshrrevB64 => |a, b, _| int::shift_right(b, a, 64),
        VAshrrevI16 | VPkAshrrevI16 => |a, b, _| int::shift_right_signed(b, a, 16),
        VAshrrevI32 => |a, b, _| int::shift_right_signed(b, a, 32),
        VAshrrevI64 => |a, b, _| int::shift_right_signed(b, a, 64),
        VLshlB32 => |a, b, _| int::shift_left(a, b, 32),
        VLshrB32 => |a, b, _| int::shift_right(a, b, 32),
        VAshrI32 => |a, b, _| int::shift_right_signed(a, b, 32),
        VLshlB64 => |a, b, _| int::shift_left(a, b, 64),
        VLshrB64 => |a, b, _| int::shift_right(a, b, 64),
        VAshrI64 => |a, b, _| int::shift_right_signed(a, b, 64),
        VAlignbitB32 => |a, b, c| int::shift_right(a << 32 | b, c.zext(5), 64),
        VAlignbyteB32 => |a, b, c| int::shift_right(a << 32 | b, c.zext(2) << 3, 64),
        VBfeU32 => |a, b, c| int::extract(a, b, c.zext(5), 32, false),
        VBfeI32 => |a, b, c| int::extract(a, b, c.zext(5), 32, true),
        VBfiB32 => |mask, b, c| b.merge(c, mask),
        VBfmB32 => |a, b, _| int::field_mask(a, b, 32),
        VPermB32 => int::permute,
        VBfrevB32 => |a, _, _| a.reverse(32),
        VClzI32U32 => |a, _, _| int::leading_zeros(a, 32),
        VClsI32 => |a, _, _| int::leading_signs(a, 32),
        VCtzI32B32 => |a, _, _| a.lowest_set(),
        VBcntU32B32 => |a, b, _| a.count_ones() + b,
        _ => return None,
    }))
}

fn integer_arithmetic(opcode: Opcode) -> Option<Meaning> {
    Some(match opcode {
        VAddNcU16 | VAddNcI16 | VAddNcU32 | VAddNcI32 | VAddCoU32 | VAddCoCiU32 | VAdd3U32
        | VPkAddU16 | VPkAddI16 => Integer(|a, b, c| a + b + c),
        VSubNcU16 | VSubNcI16 | VSubNcU32 | VSubNcI32 | VSubCoU32 | VSubCoCiU32 | VPkSubU16
        | VPkSubI16 => Integer(|a, b, borrow| a - b - borrow),
        VSubrevU16 | VSubrevNcU32 | VSubrevCoU32 | VSubrevCoCiU32 => {
            Integer(|a, b, borrow| b - a - borrow)
        }
        VLshlAddU32 => Integer(|a, b, c| int::shift_left(a, b, 32) + c),
        VLshlAddU64 => Integer(int::shift_and_add_wide),
        VAddLshlU32 => Integer(|a, b, c| int::shift_left(a + b, c, 32)),
        VXadU32 => Integer(|a, b, c| (a ^ b) + c),
        VMulLoU16 | VPkMulLoU16 => Integer(|a, b, _| (a * b).zext(16)),
        VMulLoU32 => Integer(|a, b, _| (a * b).zext(32)),
        VMulHiU32 | VMulHiI32 => Integer(|a, b, _| (a * b) >> 32),
        VMulU32U24 | VMadU32U24 => Integer(|a, b, c| a.zext(24) * b.zext(24) + c),
        VMulI32I24 | VMadI32I24 => Integer(|a, b, c| a.sext(24) * b.sext(24) + c),
        VMulHiU32U24 => Integer(|a, b, _| (a.zext(24) * b.zext(24)) >> 32),
        VMulHiI32I24 => Integer(|a, b, _| (a.sext(24) * b.sext(24)).sar(32)),
        VMadU16 | VMadI16 | VMadLegacyU16 | VMadLegacyI16 | VMadU32U16 | VMadI32I16 | VPkMadU16
        | VPkMadI16 => Integer(|a, b, c| a * b + c),
        VMadU64U32 | VMadI64I32 => Custom(int::wide_mad),
        VMinU16 | VMinI16 | VMinU32 | VMinI32 | VPkMinU16 | VPkMinI16 => {
            Integer(|a, b, _| a.min(b))
        }
        VMaxU16 | VMaxI16 | VMaxU32 | VMaxI32 | VPkMaxU16 | VPkMaxI16 => {
            Integer(|a, b, _| a.max(b))
        }
        VMin3U16 | VMin3I16 | VMin3U32 | VMin3I32 => Integer(|a, b, c| a.min(b).min(c)),
        VMax3U16 | VMax3I16 | VMax3U32 | VMax3I32 => Integer(|a, b, c| a.max(b).max(c)),
        VMed3U16 | VMed3I16 | VMed3U32 | VMed3I32 => Integer(int::median),
        VMinmaxU32 | VMinmaxI32 => Integer(|a, b, c| a.min(b).max(c)),
        VMaxminU32 | VMaxminI32 => Integer(|a, b, c| a.max(b).min(c)),
        VLerpU8 => Integer(int::average_bytes),
        VSadU8 => Integer(|a, b, c| int::sum_of_distances(a, b, 8) + c),
        VSadHiU8 => Integer(|a, b, c| (int::sum_of_distances(a, b, 8) << 16) + c),
        VSadU16 => Integer(|a, b, c| int::sum_of_distances(a, b, 16) + c),
        VSadU32 => Integer(|a, b, c| int::distance(a, b) + c),
        VMsadU8 => Integer(|a, b, c| int::masked_sum_of_distances(a, b) + c),
        VQsadPkU16U8 => Custom(|i| int::sliding_sums(i, |a, b| int::sum_of_distances(a, b, 8))),
        VMqsadPkU16U8 => Custom(|i| int::sliding_sums(i, int::masked_sum_of_distances)),
        VDot4U32U8 | VDot4I32Iu8 => Custom(|i| int::dot(i, 8)),
        VDot4I32I8 | VDot4cI32I8 => Custom(|i| int::signed_dot(i, 8)),
        VDot8I32I4 | VDot8cI32I4 => Custom(|i| int::signed_dot(i, 4)),
        VDot2I32I16 | VDot2cI32I16 => Custom(|i| int::signed_dot(i, 16)),
        VDot2U32U16 => Custom(|i| int::dot(i, 16)),
        VDot8U32U4 | VDot8I32Iu4 => Custom(|i| int::dot(i, 4)),
        VMbcntLoU32B32 => Custom(|i| int::count_lanes_below(i, 0)),
        VMbcntHiU32B32 => Custom(|i| int::count_lanes_below(i, 32)),
        _ => return None,
    })
}

fn float_arithmetic(opcode: Opcode) -> Option<Meaning> {
    Some(match opcode {
        VAddF16 | VAddF32 | VAddF64 | VPkAddF16 | VPkAddF32 | SAddF16 | SAddF32 => {
            Real(|f, a, b, _| f.add(a, b))
        }
        VSubF16 | VSubF32 | SSubF16 | SSubF32 => Real(|f, a, b, _| f.add(a, -b)),
        VSubrevF16 | VSubrevF32 => Real(|f, a, b, _| f.add(b, -a)),
        VMulF16 | VMulF32 | VMulF64 | VPkMulF16 | VPkMulF32 | SMulF16 | SMulF32 => {
            Real(|f, a, b, _| f.mul(a, b))
        }
        VFmaF16 | VFmaF32 | VFmaF64 | VFmaLegacyF16 | VFmacF16 | VFmacF32 | VFmaakF16
        | VFmaakF32 | VFmamkF16 | VFmamkF32 | VPkFmaF16 | VPkFmacF16 | VFmacF64 | VPkFmaF32
        | SFmacF16 | SFmacF32 | SFmaakF32 | SFmamkF32 => Real(Arithmetic::fma),
        VMadF16 | VMadF32 | VMadLegacyF16 | VMacF16 | VMacF32 | VMadakF16 | VMadakF32
        | VMadmkF16 | VMadmkF32 => Flushing(Arithmetic::mad),
        VMulDx9ZeroF32 => Real(|f, a, b, _| real::legacy_mul(f, a, b)),
        VMadLegacyF32 | VMacLegacyF32 => Flushing(|f, a, b, c| f.add(real::legacy_mul(f, a, b), c)),
        VFmaDx9ZeroF32 | VFmacDx9ZeroF32 => Flushing(real::legacy_fma),
        VMullitF32 => Real(real::lighting_mul),
        VMadMixF32 | VMadMixloF16 | VMadMixhiF16 => Custom(|i| real::mix(i, false)),
        VFmaMixF32 | VFmaMixloF16 | VFmaMixhiF16 => Custom(|i| real::mix(i, true)),
        VDot2F32F16 | VDot2accF32F16 | VDot2F16F16 => Custom(|i| real::dot2(i, Format::F16)),
        VDot2F32Bf16 | VDot2accF32Bf16 | VDot2Bf16Bf16 => Custom(|i| real::dot2(i, Format::Bf16)),
        VMinF16 | VMinF32 | VMinF64 | VPkMinF16 | SMinF16 | SMinF32 => {
            Real(|f, a, b, _| f.min(a, b))
        }
        VMaxF16 | VMaxF32 | VMaxF64 | VPkMaxF16 | SMaxF16 | SMaxF32 => {
            Real(|f, a, b, _| f.max(a, b))
        }
        VMinLegacyF32 => Real(|_, a, b, _| if a < b { a } else { b }),
        VMaxLegacyF32 => Real(|_, a, b, _| if a >= b { a } else { b }),
        VMin3F16 | VMin3F32 => Real(|f, a, b, c| f.min(f.min(a, b), c)),
        VMax3F16 | VMax3F32 => Real(|f, a, b, c| f.max(f.max(a, b), c)),
        VMinmaxF16 | VMinmaxF32 => Real(|f, a, b, c| f.max(f.min(a, b), c)),
        VMaxminF16 | VMaxminF32 => Real(|f, a, b, c| f.min(f.max(a, b), c)),
        VMinimumF16 | VMinimumF32 | VMinimumF64 | VPkMinimumF16 | SMinimumF16 | SMinimumF32 => {
            Real(|f, a, b, _| f.minimum(a, b))
        }
        VMaximumF16 | VMaximumF32 | VMaximumF64 | VPkMaximumF16 | SMaximumF16 | SMaximumF32 => {
            Real(|f, a, b, _| f.maximum(a, b))
        }
        VMinimum3F16 | VMinimum3F32 | VPkMinimum3F16 => {
            Real(|f, a, b, c| f.minimum(f.minimum(a, b), c))
        }
        VMaximum3F16 | VMaximum3F32 | VPkMaximum3F16 => {
            Real(|f, a, b, c| f.maximum(f.maximum(a, b), c))
        }
        VMinimummaximumF16 | VMinimummaximumF32 => Real(|f, a, b, c| f.maximum(f.minimum(a, b), c)),
        VMaximumminimumF16 | VMaximumminimumF32 => Real(|f, a, b, c| f.minimum(f.maximum(a, b), c)),
        VMed3F16 | VMed3F32 => Real(Arithmetic::median),
        VLdexpF16 | VLdexpF32 | VLdexpF64 => Real(|f, a, b, _| f.ldexp(a, b as i32)),
        VDivScaleF32 | VDivScaleF64 => Real(real::div_scale),
        VDivFmasF32 | VDivFmasF64 => Custom(real::div_fmas),
        VDivFixupF16 | VDivFixupLegacyF16 | VDivFixupF32 | VDivFixupF64 => Real(real::div_fixup),
        VTrigPreopF64 => Real(|f, a, b, _| real::trig_preop(f, a, b)),
        VCubeidF32 => Real(|_, x, y, z| real::cube(x, y, z)[0]),
        VCubescF32 => Real(|_, x, y, z| real::cube(x, y, z)[1]),
        VCubetcF32 => Real(|_, x, y, z| real::cube(x, y, z)[2]),
        VCubemaF32 => Real(|_, x, y, z| real::cube(x, y, z)[3]),
        _ => return None,
    })
}

fn float_function(opcode: Opcode, generation: Generation) -> Option<Meaning> {
    use real::{cosine, sine, unary, within_256_turns};
    let any_angle = generation >= Generation::Gfx10;
    let function: super::RealFunction = match opcode {
        VTruncF16 | VTruncF32 | VTruncF64 | STruncF16 | STruncF32 => {
            |_, a, _, _| unary(a, f64::trunc)
        }
        VCeilF16 | VCeilF32 | VCeilF64 | SCeilF16 | SCeilF32 => |_, a, _, _| unary(a, f64::ceil),
        VFloorF16 | VFloorF32 | VFloorF64 | SFloorF16 | SFloorF32 => {
            |_, a, _, _| unary(a, f64::floor)
        }
        VRndneF16 | VRndneF32 | VRndneF64 | SRndneF16 | SRndneF32 => {
            |_, a, _, _| unary(a, f64::round_ties_even)
        }
        VFractF16 | VFractF32 | VFractF64 => |f, a, _, _| real::fract(f, a),
        VFrexpMantF16 | VFrexpMantF32 | VFrexpMantF64 => |_, a, _, _| real::frexp(a).0,
        VFrexpExpI16F16 | VFrexpExpI32F32 | VFrexpExpI32F64 => |_, a, _, _| real::frexp(a).1,
        VSinF16 | VSinF32 if any_angle => |_, a, _, _| unary(a, sine),
        VCosF16 | VCosF32 if any_angle => |_, a, _, _| unary(a, cosine),
        VSinF16 | VSinF32 => |_, a, _, _| unary(within_256_turns(a), sine),
        VCosF16 | VCosF32 => |_, a, _, _| unary(within_256_turns(a), cosine),
        _ => return approximation(opcode),
    };
    Some(Real(function))
}

/// The hardware may be off by an ULP, or by more for `f64`. These give the nearest value.
fn approximation(opcode: Opcode) -> Option<Meaning> {
    use real::unary;
    fn finite(f: Arithmetic, value: f64) -> f64 {
        value.clamp(-f.format.largest(), f.format.largest())
    }
    let function: super::RealFunction = match opcode {
        VRcpF16 | VRcpF32 | VRcpIflagF32 | VRcpF64 | VSRcpF16 | VSRcpF32 => {
            |_, a, _, _| unary(a, f64::recip)
        }
        VSqrtF16 | VSqrtF32 | VSqrtF64 | VSSqrtF16 | VSSqrtF32 => |_, a, _, _| unary(a, f64::sqrt),
        VRsqF16 | VRsqF32 | VRsqF64 | VSRsqF16 | VSRsqF32 => {
            |_, a, _, _| unary(a, |a| a.sqrt().recip())
        }
        VExpF16 | VExpF32 | VExpLegacyF32 | VSExpF16 | VSExpF32 => |_, a, _, _| unary(a, f64::exp2),
        VLogF16 | VLogF32 | VLogLegacyF32 | VSLogF16 | VSLogF32 => |_, a, _, _| unary(a, f64::log2),
        VRcpClampF32 | VRcpClampF64 => |f, a, _, _| finite(f, unary(a, f64::recip)),
        VRsqClampF32 | VRsqClampF64 => |f, a, _, _| finite(f, unary(a, |a| a.sqrt().recip())),
        VLogClampF32 => {
            |f, a, _, _| if a == 0.0 { -f.format.largest() } else { unary(a, f64::log2) }
        }
        VRcpLegacyF32 => |_, a, _, _| if a == 0.0 { a } else { unary(a, f64::recip) },
        VRsqLegacyF32 => |_, a, _, _| if a == 0.0 { a } else { unary(a, |a| a.sqrt().recip()) },
        _ => return None,
    };
    let single = opcode.info().defs[0].ty.bits() == 32;
    Some(if single { Flushing(function) } else { Real(function) })
}

/// Where the result is packed and the sources are not, each source is converted to one half.
fn conversion(opcode: Opcode) -> Option<Meaning> {
    Some(match opcode {
        VCvtF16F32 | VCvtF32F16 | VCvtF32F64 | VCvtF64F32 | VCvtF16I16 | VCvtF16U16
        | VCvtF32I32 | VCvtF32U32 | VCvtF64I32 | VCvtF64U32 | VCvtI16F16 | VCvtU16F16
        | VCvtI32F32 | VCvtU32F32 | VCvtI32F64 | VCvtU32F64 | VCvtPkI16F32 | VCvtPkU16F32
        | VPackB32F16 | VCvtF32Bf16 => Real(|_, a, _, _| a),
        VCvtPkF16F32 | VCvtPkBf16F32 => {
            Real(|f, a, _, _| Arithmetic { rounding: Round::NearestTiesToEven, ..f }.round(a))
        }
        VAshrPkI8I32 => Integer(|a, b, c| int::shifted_bytes([a, b], c, true)),
        VAshrPkU8I32 => Integer(|a, b, c| int::shifted_bytes([a, b], c, false)),
        SCvtF16F32 | SCvtF32F16 | SCvtHiF32F16 | SCvtF32I32 | SCvtF32U32 | SCvtI32F32
        | SCvtU32F32 => Real(|_, a, _, _| a),
        VCvtPkRtzF16F32 | SCvtPkRtzF16F32 => {
            Real(|f, a, _, _| Arithmetic { rounding: Round::TowardZero, ..f }.round(a))
        }
        VCvtNearestI32F32 => Real(|_, a, _, _| (a + 0.5).floor()),
        VCvtFloorI32F32 => Real(|_, a, _, _| a.floor()),
        VCvtNormI16F16 | VCvtPkNormI16F16 | VCvtPkNormI16F32 => {
            Real(|_, a, _, _| real::normalised(a, -1.0, 32767.0))
        }
        VCvtNormU16F16 | VCvtPkNormU16F16 | VCvtPkNormU16F32 => {
            Real(|_, a, _, _| real::normalised(a, 0.0, 65535.0))
        }
        VCvtF32Ubyte0 => Custom(|i| real::from_field(i, i.sources[0].field(0, 8), 1.0)),
        VCvtF32Ubyte1 => Custom(|i| real::from_field(i, i.sources[0].field(8, 8), 1.0)),
        VCvtF32Ubyte2 => Custom(|i| real::from_field(i, i.sources[0].field(16, 8), 1.0)),
        VCvtF32Ubyte3 => Custom(|i| real::from_field(i, i.sources[0].field(24, 8), 1.0)),
        VCvtOffF32I4 => Custom(|i| real::from_field(i, i.sources[0].sext(4), 0.0625)),
        VCvtPkU8F32 => Custom(real::insert_as_byte),
        VCvtPkU16U32 => Integer(|a, _, _| a.saturate(16, false)),
        VCvtPkI16I32 => Integer(|a, _, _| a.saturate(16, true)),
        VSatPkU8I16 => Integer(|a, _, _| {
            int::from_parts(2, 8, |low| (a >> (2 * low)).sext(16).saturate(8, false))
        }),
        _ => return None,
    })
}
