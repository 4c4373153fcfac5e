//! Products of matrices.

use super::call::{Arguments, Outcome, join, spread, tuple};
use crate::target::intrinsics::{Need, editions};
use crate::target::opcodes::*;
use gisel::ir::{Opcode, Operand, Reg};
use gisel::legalize::Lowering;
use gisel::rewrite::{Op, Results};
use gisel_amdgpu_isa::source_modifier::{NEG, OP_SEL, OP_SEL_HI};
use gisel_amdgpu_isa::{Element, Processor, Product, Traits, WaveSize};
use smallvec::SmallVec;

const NO_INSTRUCTION: &str = "this processor has no such instruction";
/// The biased exponent of a scale that changes nothing.
const UNIT_SCALE: u64 = 127;

type Operands = SmallVec<[Operand; 12]>;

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
    let (mut uses, mut modifiers) = (Operands::new(), [OP_SEL_HI; 3]);
    for (source, modifier) in modifiers.iter_mut().enumerate() {
        if is_integer_wmma && source < 2 {
            *modifier |= NEG * (arguments.constant(b)? & 1);
        }
        uses.push(match source < 2 && product.has(Traits::FORMATS) {
            true => arguments.value()?.into(),
            false => arguments.words(b, words_of(source))?.into(),
        });
    }
    uses.push(Operand::Imm(member));
    let is_sparse = product.has(Traits::SPARSE);
    if is_sparse {
        let indices = arguments.value()?;
        uses.push(b.words(indices)[0].into());
    }
    let opcode = if product.has(Traits::FORMATS) {
        add_formats_and_scales(b, &mut arguments, &mut uses)?
    } else if product.is_mfma() {
        for limit in [8, 16, 8].into_iter().take(if is_sparse { 2 } else { 3 }) {
            let field = Some(arguments.constant(b)?).filter(|field| (0..limit).contains(field));
            uses.push(Operand::Imm(field.ok_or("`cbsz`, `abid` or `blgp` is out of range")?));
        }
        if is_sparse { G_AMDGPU_SMFMAC } else { G_AMDGPU_MFMA }
    } else {
        if !is_sparse && product.sum.bits() == 16 && arguments.constant(b)? & 1 != 0 {
            if !product.has(Traits::OP_SEL) {
                return Err("on this processor the sum fills both halves of its registers");
            }
            modifiers[2] |= OP_SEL;
        }
        let clamp = if is_integer_wmma { arguments.constant(b)? & 1 } else { 0 };
        let modifiers = modifiers.into_iter().take(if is_sparse { 2 } else { 3 });
        uses.extend(modifiers.chain([clamp]).map(Operand::Imm));
        if is_sparse { G_AMDGPU_SWMMAC } else { G_AMDGPU_WMMA }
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

/// Cuts the factors in `uses` to the widths of their formats, and adds the operands that follow the
/// member's number.
fn add_formats_and_scales(
    b: &mut Lowering<'_>,
    arguments: &mut Arguments<'_>,
    uses: &mut Operands,
) -> Outcome<Opcode> {
    let formats = [arguments.constant(b)?, arguments.constant(b)?];
    for (factor, format) in uses.iter_mut().zip(formats) {
        let element =
            Element::FORMATS.get(format as usize).ok_or("a factor's format is unknown")?;
        // A lane has 32 elements.
        let words = b.words(factor.reg());
        let words =
            words.get(..element.bits() as usize).ok_or("a factor is too short for its format")?;
        *factor = join(b, words).into();
    }
    let mut scale =
        || -> Outcome<(i64, Reg)> { Ok((arguments.constant(b)? & 3, arguments.words(b, 1)?)) };
    let scales = [scale()?, scale()?];
    let all = |test: fn(i64, u64) -> bool| {
        scales.iter().all(|&(byte, word)| b.code.value(word).is_some_and(|word| test(byte, word)))
    };
    // Two zeros are LLVM's way to ask for the instruction that has no scales.
    if all(|_, word| word == 0) || all(|byte, word| word >> (8 * byte) & 0xff == UNIT_SCALE) {
        uses.extend([formats[0], 0, formats[1]].map(Operand::Imm));
        return Ok(G_AMDGPU_MFMA);
    }
    uses.extend(formats.map(Operand::Imm));
    uses.extend(scales.map(|(_, word)| Operand::Reg(word)));
    uses.extend(scales.map(|(byte, _)| Operand::Imm(byte)));
    Ok(G_AMDGPU_MFMA_SCALE)
}
