//! Products of matrices, and the narrow floats that feed them.

use super::call::{Arguments, Outcome, WRONG_ARGUMENTS, spread, tuple};
use crate::target::opcodes::*;
use gisel::Type;
use gisel::ir::{Operand, Reg};
use gisel::legalize::Lowering;
use gisel::rewrite::{Emit, Op, Results};
use gisel_amdgpu_isa::source_modifier::{NEG, OP_SEL, OP_SEL_HI};
use gisel_amdgpu_isa::{Element, PRODUCTS, Processor, Product, Pseudo, Traits, WaveSize};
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
    let named = PRODUCTS.get(op.uses[0].imm() as usize).ok_or(WRONG_ARGUMENTS)?;
    let (member, product) = named.on(processor).ok_or(NO_INSTRUCTION)?;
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
    uses.push(Operand::Imm(member as i64));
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

/// A conversion to or from 8-bit floats.
pub fn convert(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Outcome<Results> {
    if Pseudo::V_CVT_F32_FP8_e32.on(processor).is_none() {
        return Err(NO_INSTRUCTION);
    }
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
        G_AMDGPU_CVT_PK_FP8_F32 | G_AMDGPU_CVT_PK_BF8_F32 => return Ok(b.legal(op)),
        _ if !(0..4).contains(&op.uses[1].imm()) => return Err("a word has four bytes"),
        opcode => return Ok(widen(b, opcode, op.uses[1].imm()).into()),
    };
    let lanes = [0, 1].map(|lane| widen(b, opcode, 2 * (op.uses[1].imm() & 1) + lane));
    Ok(b.vector_of(op.ty, &lanes).into())
}

/// An instruction that takes or gives pairs of halves, which become words.
pub fn on_pairs(b: &mut Lowering<'_>, op: &Op<'_>) -> Outcome<Results> {
    let takes_pairs = op.opcode == G_AMDGPU_FDOT2;
    let pair = if takes_pairs { b.ty(op.reg(0)) } else { op.ty };
    if pair.bits() != 32 {
        return Err(WRONG_ARGUMENTS);
    }
    if takes_pairs {
        let uses = [b.word(op.reg(0)).into(), b.word(op.reg(1)).into(), op.uses[2], op.uses[3]];
        return Ok(b.legal(&Op { uses: &uses, ..*op }));
    }
    let word = b.legal(&Op { ty: Type::I32, ..*op }).0;
    Ok(b.value_from(op.ty, &[word]).into())
}
