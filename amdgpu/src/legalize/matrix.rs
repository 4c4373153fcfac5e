//! Products of matrices, and the narrow floats that feed them.

use super::call::{Arguments, Outcome, spread, tuple};
use crate::target::intrinsics::{Need, editions};
use crate::target::opcodes::*;
use gisel::Type;
use gisel::ir::{Opcode, Operand, Reg};
use gisel::legalize::Lowering;
use gisel::rewrite::{Emit, Op, Results};
use gisel_amdgpu_isa::source_modifier::{NEG, OP_SEL, OP_SEL_HI};
use gisel_amdgpu_isa::{Element, Processor, Product, Pseudo, Traits, WaveSize};
use smallvec::SmallVec;

const NO_INSTRUCTION: &str = "this processor has no such instruction";
/// The biased exponent of a scale that changes nothing.
const UNIT_SCALE: i64 = 127;

pub fn product(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    processor: &Processor,
    wave: WaveSize,
) -> Outcome<Results> {
    let (member, product) =
        edition(op.opcode, op.uses[0].imm(), processor, wave).ok_or(NO_INSTRUCTION)?;
    let (info, mut arguments) = (product.opcode.info(), Arguments::of(op));
    let words_of = |source: usize| usize::from(info.srcs[source].ty.dwords(wave));
    if op.ty.bits() as usize != 32 * words_of(2) {
        return Err("its result does not suit this processor and size of wave");
    }
    let is_integer_wmma = !product.is_mfma() && product.sum == Element::I32;
    let (mut uses, mut modifiers) = (SmallVec::<[Operand; 8]>::new(), [OP_SEL_HI; 3]);
    for (source, modifier) in modifiers.iter_mut().enumerate() {
        if is_integer_wmma && source < 2 {
            *modifier |= NEG * (arguments.constant(b)? & 1);
        }
        uses.push(arguments.words(b, words_of(source))?.into());
    }
    uses.push(Operand::Imm(member));
    let opcode = if product.is_mfma() {
        uses.extend(mfma_fields(b, product, &mut arguments)?.map(Operand::Imm));
        G_AMDGPU_MFMA
    } else {
        if product.sum.bits() == 16 && arguments.constant(b)? & 1 != 0 {
            if !info.traits.contains(Traits::OP_SEL) {
                return Err("on this processor the sum fills both halves of its registers");
            }
            modifiers[2] |= OP_SEL;
        }
        let clamp = if is_integer_wmma { arguments.constant(b)? & 1 } else { 0 };
        uses.extend(modifiers.into_iter().chain([clamp]).map(Operand::Imm));
        G_AMDGPU_WMMA
    };
    arguments.end()?;
    let sum = b.legal(&Op::new(opcode, tuple(words_of(2)), &uses)).0;
    let words = spread(b, sum);
    Ok(b.value_from(op.ty, &words).into())
}

/// The number and the shape of the instruction that this processor has for a call.
pub fn edition(
    family: Opcode,
    member: i64,
    processor: &Processor,
    wave: WaveSize,
) -> Option<(i64, &'static Product)> {
    editions(family, member).iter().find_map(|&(number, needs)| match needs {
        Need::Instruction(pseudo) if needs.is_met(processor, wave) => {
            Some((number, Product::of(pseudo.info().opcode?)?))
        }
        _ => None,
    })
}

/// `cbsz`, `abid` and `blgp`.
fn mfma_fields(
    b: &Lowering<'_>,
    product: &Product,
    arguments: &mut Arguments<'_>,
) -> Outcome<[i64; 3]> {
    if !product.opcode.info().traits.contains(Traits::FORMATS) {
        let fields = [arguments.constant(b)?, arguments.constant(b)?, arguments.constant(b)?];
        let fit = fields.iter().zip([8, 16, 8]).all(|(field, limit)| (0..limit).contains(field));
        return if fit { Ok(fields) } else { Err("`cbsz`, `abid` or `blgp` is out of range") };
    }
    let formats = [arguments.constant(b)?, arguments.constant(b)?];
    if formats.iter().any(|format| !(0..2).contains(format)) {
        return Err("only factors of 8 bits are supported");
    }
    let mut scale = || {
        let (byte, word) = (arguments.constant(b).ok()?, arguments.constant(b).ok()?);
        Some((word, word >> (8 * (byte & 3)) & 0xff))
    };
    match (scale(), scale()) {
        // Two zeros are LLVM's way to ask for the instruction that has no scales.
        (Some((0, _)), Some((0, _))) | (Some((_, UNIT_SCALE)), Some((_, UNIT_SCALE))) => {
            Ok([formats[0], 0, formats[1]])
        }
        _ => Err("only constant scales of one are supported"),
    }
}

/// A conversion of one 8-bit float, or of two, to `f32`.
pub fn widen_fp8(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Outcome<Results> {
    let widen = |b: &mut Lowering<'_>, opcode, byte: i64| -> Reg {
        // Without SDWA, the instruction reads the lowest byte.
        let (word, byte) = match Pseudo::V_CVT_F32_FP8_sdwa.is_on(processor) {
            true => (op.reg(0), byte),
            false => (b.lshr_by(op.reg(0), 8 * byte as u32), 0),
        };
        b.legal(&Op::new(opcode, Type::F32, &[word.into(), Operand::Imm(byte)])).0
    };
    let opcode = match op.opcode {
        G_AMDGPU_CVT_PK_F32_FP8 => G_AMDGPU_CVT_F32_FP8,
        G_AMDGPU_CVT_PK_F32_BF8 => G_AMDGPU_CVT_F32_BF8,
        _ if !(0..4).contains(&op.uses[1].imm()) => return Err("a word has four bytes"),
        opcode => return Ok(widen(b, opcode, op.uses[1].imm()).into()),
    };
    let lanes = [0, 1].map(|lane| widen(b, opcode, 2 * (op.uses[1].imm() & 1) + lane));
    Ok(b.vector_of(op.ty, &lanes).into())
}
