//! Products of matrices, and conversions of 8-bit floats.

use super::named::malformed;
use super::source::{Source, width};
use super::{Amdgpu, opcode};
use crate::target::opcodes::*;
use crate::target::registers::class_named;
use gisel::Result;
use gisel::ir::{Bank, Flags, Operand, Reg, op};
use gisel::select::Selection;
use gisel_amdgpu_isa::source_modifier::DST_OP_SEL;
use gisel_amdgpu_isa::{
    Family, Features, OperandName, OperandName::*, PRODUCTS, Product, Pseudo, Traits, WaveSize,
};
use smallvec::SmallVec;

const ZERO: Operand = Operand::Imm(0);

/// Adds a product whose operands need no repair. A field that is not given is zero.
fn push(
    cx: &mut Selection,
    pseudo: Pseudo,
    result: Reg,
    given: impl Iterator<Item = (OperandName, Operand)>,
) {
    let mut operands = SmallVec::<[Operand; 12]>::from_elem(ZERO, pseudo.info().operands.len());
    for (name, operand) in given {
        if let Some(position) = pseudo.info().position(name) {
            operands[position] = operand;
        }
    }
    cx.push(opcode(pseudo), Flags::empty(), &[result.into()], &operands[1..]);
}

impl Amdgpu<'_> {
    /// The row that the root names, if its operands have the sizes of that instruction.
    fn product(&self, cx: &Selection, uses: &[Operand]) -> Result<&'static Product> {
        let suits = |product: &&Product| {
            let mut slots = product.opcode.info().srcs.iter().zip(uses);
            slots.all(|(slot, &operand)| slot.ty.dwords(self.wave) == width(cx, operand))
                && product.is_mfma() == (cx.body.opcode(cx.root()) == G_AMDGPU_MFMA)
        };
        PRODUCTS.get(uses[3].imm() as usize).filter(suits).ok_or_else(|| malformed(cx))
    }

    /// The pseudo of `product` whose name ends so.
    fn product_pseudo(&self, cx: &Selection, product: &Product, end: [&str; 2]) -> Result<Pseudo> {
        let info = product.opcode.info();
        let stem = info.name.trim_end_matches("_gfx12").to_ascii_uppercase();
        let formats = if info.traits.contains(Traits::FORMATS) { "_f8_f8" } else { "" };
        self.pseudo_named(cx, &[&stem, formats, end[0], end[1]])
    }

    /// Uniform words go straight to VGPRs, since SGPRs might not hold them all side by side.
    fn matrix_operand(&mut self, cx: &mut Selection, operand: Operand) -> Result<Operand> {
        match Source::of(cx, operand).defined() {
            source @ Source::Register(register) if source.is_vector(cx) => Ok(register),
            source => match cx.defined_by(operand.reg(), op::G_MERGE_VALUES) {
                Some(words) if words.len() > 2 => {
                    let words = SmallVec::<[Operand; 16]>::from_slice(words);
                    self.vector_tuple(cx, &words)
                }
                _ => self.moved(cx, source, Bank::Vector, width(cx, operand)),
            },
        }
    }

    /// The two factors and the sum, which is the constant if it is zero and `may_be_zero`.
    fn matrices(
        &mut self,
        cx: &mut Selection,
        uses: &[Operand],
        may_be_zero: bool,
    ) -> Result<[Operand; 3]> {
        let is_zero = |&word: &Operand| Source::of(cx, word).defined() == Source::Constant(0);
        let words = cx.defined_by(uses[2].reg(), op::G_MERGE_VALUES).unwrap_or(&uses[2..3]);
        let sum = match may_be_zero && words.iter().all(is_zero) {
            true => ZERO,
            false => self.matrix_operand(cx, uses[2])?,
        };
        Ok([self.matrix_operand(cx, uses[0])?, self.matrix_operand(cx, uses[1])?, sum])
    }

    pub(super) fn select_wmma(
        &mut self,
        cx: &mut Selection,
        result: Reg,
        uses: &[Operand],
    ) -> Result<()> {
        let product = self.product(cx, uses)?;
        let keeps_halves = product.opcode.info().traits.contains(Traits::OP_SEL);
        let [a, b, sum] = self.matrices(cx, uses, !keeps_halves)?;
        let tie = if sum == ZERO { "_threeaddr" } else { "_twoaddr" };
        let wave = if self.wave == WaveSize::Wave32 { "_w32" } else { "_w64" };
        let end = if self.processor.family == Family::Gfx11 { [tie, wave] } else { [wave, tie] };
        let names = [Src0, Src1, Src2, Src0Modifiers, Src1Modifiers, Src2Modifiers, Clamp];
        let values = [a, b, sum].into_iter().chain(uses[4..].iter().copied());
        self.classify(cx, result)?;
        push(cx, self.product_pseudo(cx, product, end)?, result, names.into_iter().zip(values));
        Ok(())
    }

    /// A register of the class that LLVM wants for a sum on gfx908.
    fn accumulator(&self, cx: &mut Selection, words: u8) -> Result<Reg> {
        let class = class_named(&format!("areg_{}", 32 * u32::from(words)));
        let reg = self.temporary(cx, Bank::Vector, words)?;
        cx.body.set_class(reg, class.ok_or_else(|| malformed(cx))?);
        Ok(reg)
    }

    pub(super) fn select_mfma(
        &mut self,
        cx: &mut Selection,
        result: Reg,
        uses: &[Operand],
    ) -> Result<()> {
        let product = self.product(cx, uses)?;
        let in_vgprs = self.processor.has(Features::UNIFIED_VGPRS);
        let may_be_zero = !self.processor.has(Features::MFMA_CONSTANT_BUG);
        let [a, b, mut sum] = self.matrices(cx, uses, may_be_zero)?;
        let is_tied = sum != ZERO && product.opcode.info().traits.contains(Traits::EARLY_CLOBBER);
        let end =
            [if is_tied { "_mac" } else { "" }, if in_vgprs { "_vgprcd_e64" } else { "_e64" }];
        let pseudo = self.product_pseudo(cx, product, end)?;
        self.classify(cx, result)?;
        let mut written = result;
        if !in_vgprs {
            let words = width(cx, uses[2]);
            let start = self.accumulator(cx, words)?;
            self.move_to(cx, start, Source::Register(sum))?;
            (sum, written) = (start.into(), self.accumulator(cx, words)?);
        }
        let values = [a, b, sum].into_iter().chain(uses[4..].iter().copied());
        push(cx, pseudo, written, [Src0, Src1, Src2, Cbsz, Abid, Blgp].into_iter().zip(values));
        if !in_vgprs {
            self.move_to(cx, result, Source::Register(written.into()))?;
        }
        Ok(())
    }

    pub(super) fn select_from_fp8(
        &mut self,
        cx: &mut Selection,
        result: Reg,
        uses: &[Operand],
    ) -> Result<()> {
        let (sdwa, plain) = match cx.body.opcode(cx.root()) {
            G_AMDGPU_CVT_F32_FP8 => (Pseudo::V_CVT_F32_FP8_sdwa, Pseudo::V_CVT_F32_FP8_e32),
            _ => (Pseudo::V_CVT_F32_BF8_sdwa, Pseudo::V_CVT_F32_BF8_e32),
        };
        // gfx942 gets the plain form wrong, even for the lowest byte.
        let (pseudo, word) = match uses[1].imm() {
            0..4 if sdwa.is_on(self.processor) => (sdwa, self.matrix_operand(cx, uses[0])?),
            0 => (plain, uses[0]),
            _ => return Err(malformed(cx)),
        };
        self.emit_named(cx, pseudo, result, &[(Src0, word), (Src0Sel, uses[1])]).map(drop)
    }

    pub(super) fn select_to_fp8(
        &mut self,
        cx: &mut Selection,
        result: Reg,
        uses: &[Operand],
    ) -> Result<()> {
        let pseudo = match cx.body.opcode(cx.root()) {
            G_AMDGPU_CVT_PK_FP8_F32 => Pseudo::V_CVT_PK_FP8_F32_e64,
            _ => Pseudo::V_CVT_PK_BF8_F32_e64,
        };
        let half = Operand::Imm(DST_OP_SEL * (uses[3].imm() & 1));
        let old = self.old_word(cx, uses[2])?;
        let operands = [(Src0, uses[0]), (Src1, uses[1]), (Src2, old), (Src0Modifiers, half)];
        self.emit_named(cx, pseudo, result, &operands).map(drop)
    }
}
