//! The shapes and elements of the matrix instructions.

use crate::{Extension, Instruction, MatrixCore, Opcode, Processor, Pseudo, Traits};

/// The type of a matrix's elements. An instruction's modifiers say whether integers are signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    I4,
    I8,
    I32,
    /// Four bits of exponent and three of fraction.
    Fp8,
    /// Five bits of exponent and two of fraction.
    Bf8,
    /// Two bits of exponent and three of fraction.
    Fp6,
    /// Three bits of exponent and two of fraction.
    Bf6,
    /// Two bits of exponent and one of fraction.
    Fp4,
    F16,
    Bf16,
    /// An `f32` of whose fraction only ten bits count.
    Xf32,
    F32,
    F64,
}

impl Element {
    /// By the code in an MFMA's `cbsz` or `blgp`.
    pub const FORMATS: [Self; 5] = [Self::Fp8, Self::Bf8, Self::Fp6, Self::Bf6, Self::Fp4];

    pub const fn bits(self) -> u32 {
        match self {
            Self::I4 | Self::Fp4 => 4,
            Self::Fp6 | Self::Bf6 => 6,
            Self::I8 | Self::Fp8 | Self::Bf8 => 8,
            Self::F16 | Self::Bf16 => 16,
            Self::I32 | Self::Xf32 | Self::F32 => 32,
            Self::F64 => 64,
        }
    }
}

/// `D = A × B + C`, where `A` is `size` by `depth` and the sum is square.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    pub opcode: Opcode,
    /// What follows `llvm.amdgcn.`. Families can have different instructions for one intrinsic.
    pub intrinsic: &'static str,
    pub size: u32,
    pub depth: u32,
    pub factors: [Element; 2],
    pub sum: Element,
}

impl Product {
    pub fn of(opcode: Opcode) -> Option<&'static Product> {
        PRODUCTS.iter().find(|product| product.opcode == opcode)
    }

    /// As [`Self::of`], with the formats that the instruction's fields name.
    pub fn of_instruction(instruction: &Instruction) -> Option<Product> {
        let product = *Self::of(instruction.opcode)?;
        match instruction.extension {
            Extension::Mfma(fields) if product.has(Traits::FORMATS) => {
                Some(Product { factors: fields.formats()?, ..product })
            }
            _ => Some(product),
        }
    }

    /// As [`Self::of`], with formats that are as wide as the pseudo's factors.
    pub fn of_pseudo(pseudo: Pseudo) -> Option<Product> {
        let mut product = *Self::of(pseudo.info().opcode?)?;
        if product.has(Traits::FORMATS) {
            for (factor, operand) in product.factors.iter_mut().zip(&pseudo.info().operands[1..]) {
                *factor =
                    Element::FORMATS.into_iter().find(|it| 32 * it.bits() == operand.ty.bits())?;
            }
        }
        Some(product)
    }

    pub fn has(&self, traits: Traits) -> bool {
        self.opcode.info().traits.contains(traits)
    }

    pub fn is_mfma(&self) -> bool {
        self.has(Traits::MFMA)
    }

    /// How many independent products one instruction computes.
    pub fn blocks(&self) -> u32 {
        let all_bits = 64 * self.opcode.info().defs[0].ty.bits();
        if self.is_mfma() { all_bits / (self.size * self.size * self.sum.bits()) } else { 1 }
    }

    /// For how many groups of four cycles an MFMA on other elements than `f64` occupies its unit.
    pub fn passes(&self, processor: &Processor) -> u8 {
        let is_doubled = processor.matrix_core.is_some_and(MatrixCore::has_double_rate)
            && self.blocks() == 1
            && self.factors[0] != Element::F32
            && !(self.has(Traits::FORMATS) && self.factors.iter().any(|it| it.bits() == 8));
        (self.size / 2) as u8 >> u8::from(is_doubled)
    }
}

const fn row(
    opcode: Opcode,
    intrinsic: &'static str,
    size: u32,
    depth: u32,
    factors: [Element; 2],
    sum: Element,
) -> Product {
    Product { opcode, intrinsic, size, depth, factors, sum }
}

/// MIR names a row by its place, so new ones go at the end.
#[rustfmt::skip]
pub static PRODUCTS: &[Product] = {
    use {Element::*, Opcode::*};
    &[
        row(VWmmaF3216x16x16F16, "wmma.f32.16x16x16.f16", 16, 16, [F16, F16], F32),
        row(VWmmaF3216x16x16Bf16, "wmma.f32.16x16x16.bf16", 16, 16, [Bf16, Bf16], F32),
        row(VWmmaF1616x16x16F16, "wmma.f16.16x16x16.f16", 16, 16, [F16, F16], F16),
        row(VWmmaBf1616x16x16Bf16, "wmma.bf16.16x16x16.bf16", 16, 16, [Bf16, Bf16], Bf16),
        row(VWmmaI3216x16x16Iu8, "wmma.i32.16x16x16.iu8", 16, 16, [I8, I8], I32),
        row(VWmmaI3216x16x16Iu4, "wmma.i32.16x16x16.iu4", 16, 16, [I4, I4], I32),
        row(VMfmaF3216x16x16bf161k, "mfma.f32.16x16x16bf16.1k", 16, 16, [Bf16, Bf16], F32),
        row(VMfmaF3216x16x16f16, "mfma.f32.16x16x16f16", 16, 16, [F16, F16], F32),
        row(VMfmaF3216x16x1f32, "mfma.f32.16x16x1f32", 16, 1, [F32, F32], F32),
        row(VMfmaF3216x16x2bf16, "mfma.f32.16x16x2bf16", 16, 2, [Bf16, Bf16], F32),
        row(VMfmaF3216x16x32Bf8Bf8, "mfma.f32.16x16x32.bf8.bf8", 16, 32, [Bf8, Bf8], F32),
        row(VMfmaF3216x16x32Bf8Fp8, "mfma.f32.16x16x32.bf8.fp8", 16, 32, [Bf8, Fp8], F32),
        row(VMfmaF3216x16x32Fp8Bf8, "mfma.f32.16x16x32.fp8.bf8", 16, 32, [Fp8, Bf8], F32),
        row(VMfmaF3216x16x32Fp8Fp8, "mfma.f32.16x16x32.fp8.fp8", 16, 32, [Fp8, Fp8], F32),
        row(VMfmaF3216x16x4bf161k, "mfma.f32.16x16x4bf16.1k", 16, 4, [Bf16, Bf16], F32),
        row(VMfmaF3216x16x4f16, "mfma.f32.16x16x4f16", 16, 4, [F16, F16], F32),
        row(VMfmaF3216x16x4f32, "mfma.f32.16x16x4f32", 16, 4, [F32, F32], F32),
        row(VMfmaF3216x16x8bf16, "mfma.f32.16x16x8bf16", 16, 8, [Bf16, Bf16], F32),
        row(VMfmaF3216x16x8xf32, "mfma.f32.16x16x8.xf32", 16, 8, [Xf32, Xf32], F32),
        row(VMfmaF3232x32x16Bf8Bf8, "mfma.f32.32x32x16.bf8.bf8", 32, 16, [Bf8, Bf8], F32),
        row(VMfmaF3232x32x16Bf8Fp8, "mfma.f32.32x32x16.bf8.fp8", 32, 16, [Bf8, Fp8], F32),
        row(VMfmaF3232x32x16Fp8Bf8, "mfma.f32.32x32x16.fp8.bf8", 32, 16, [Fp8, Bf8], F32),
        row(VMfmaF3232x32x16Fp8Fp8, "mfma.f32.32x32x16.fp8.fp8", 32, 16, [Fp8, Fp8], F32),
        row(VMfmaF3232x32x1f32, "mfma.f32.32x32x1f32", 32, 1, [F32, F32], F32),
        row(VMfmaF3232x32x2bf16, "mfma.f32.32x32x2bf16", 32, 2, [Bf16, Bf16], F32),
        row(VMfmaF3232x32x2f32, "mfma.f32.32x32x2f32", 32, 2, [F32, F32], F32),
        row(VMfmaF3232x32x4bf161k, "mfma.f32.32x32x4bf16.1k", 32, 4, [Bf16, Bf16], F32),
        row(VMfmaF3232x32x4bf16, "mfma.f32.32x32x4bf16", 32, 4, [Bf16, Bf16], F32),
        row(VMfmaF3232x32x4f16, "mfma.f32.32x32x4f16", 32, 4, [F16, F16], F32),
        row(VMfmaF3232x32x4xf32, "mfma.f32.32x32x4.xf32", 32, 4, [Xf32, Xf32], F32),
        row(VMfmaF3232x32x8bf161k, "mfma.f32.32x32x8bf16.1k", 32, 8, [Bf16, Bf16], F32),
        row(VMfmaF3232x32x8f16, "mfma.f32.32x32x8f16", 32, 8, [F16, F16], F32),
        row(VMfmaF324x4x1f32, "mfma.f32.4x4x1f32", 4, 1, [F32, F32], F32),
        row(VMfmaF324x4x2bf16, "mfma.f32.4x4x2bf16", 4, 2, [Bf16, Bf16], F32),
        row(VMfmaF324x4x4bf161k, "mfma.f32.4x4x4bf16.1k", 4, 4, [Bf16, Bf16], F32),
        row(VMfmaF324x4x4f16, "mfma.f32.4x4x4f16", 4, 4, [F16, F16], F32),
        row(VMfmaF6416x16x4f64, "mfma.f64.16x16x4f64", 16, 4, [F64, F64], F64),
        row(VMfmaF644x4x4f64, "mfma.f64.4x4x4f64", 4, 4, [F64, F64], F64),
        row(VMfmaI3216x16x16i8, "mfma.i32.16x16x16i8", 16, 16, [I8, I8], I32),
        row(VMfmaI3216x16x32i8, "mfma.i32.16x16x32.i8", 16, 32, [I8, I8], I32),
        row(VMfmaI3216x16x4i8, "mfma.i32.16x16x4i8", 16, 4, [I8, I8], I32),
        row(VMfmaI3232x32x16i8, "mfma.i32.32x32x16.i8", 32, 16, [I8, I8], I32),
        row(VMfmaI3232x32x4i8, "mfma.i32.32x32x4i8", 32, 4, [I8, I8], I32),
        row(VMfmaI3232x32x8i8, "mfma.i32.32x32x8i8", 32, 8, [I8, I8], I32),
        row(VMfmaI324x4x4i8, "mfma.i32.4x4x4i8", 4, 4, [I8, I8], I32),
        row(VMfmaF3216x16x32F16, "mfma.f32.16x16x32.f16", 16, 32, [F16, F16], F32),
        row(VMfmaF3232x32x16F16, "mfma.f32.32x32x16.f16", 32, 16, [F16, F16], F32),
        row(VMfmaF3216x16x32Bf16, "mfma.f32.16x16x32.bf16", 16, 32, [Bf16, Bf16], F32),
        row(VMfmaF3232x32x16Bf16, "mfma.f32.32x32x16.bf16", 32, 16, [Bf16, Bf16], F32),
        row(VMfmaI3216x16x64I8, "mfma.i32.16x16x64.i8", 16, 64, [I8, I8], I32),
        row(VMfmaI3232x32x32I8, "mfma.i32.32x32x32.i8", 32, 32, [I8, I8], I32),
        row(VMfmaF3216x16x128F8f6f4, "mfma.scale.f32.16x16x128.f8f6f4", 16, 128, [Fp8, Fp8], F32),
        row(VMfmaF3232x32x64F8f6f4, "mfma.scale.f32.32x32x64.f8f6f4", 32, 64, [Fp8, Fp8], F32),
        row(VWmmaF3216x16x16F16Gfx12, "wmma.f32.16x16x16.f16", 16, 16, [F16, F16], F32),
        row(VWmmaF3216x16x16Bf16Gfx12, "wmma.f32.16x16x16.bf16", 16, 16, [Bf16, Bf16], F32),
        row(VWmmaF1616x16x16F16Gfx12, "wmma.f16.16x16x16.f16", 16, 16, [F16, F16], F16),
        row(VWmmaBf1616x16x16Bf16Gfx12, "wmma.bf16.16x16x16.bf16", 16, 16, [Bf16, Bf16], Bf16),
        row(VWmmaI3216x16x16Iu8Gfx12, "wmma.i32.16x16x16.iu8", 16, 16, [I8, I8], I32),
        row(VWmmaI3216x16x16Iu4Gfx12, "wmma.i32.16x16x16.iu4", 16, 16, [I4, I4], I32),
        row(VWmmaI3216x16x32Iu4, "wmma.i32.16x16x32.iu4", 16, 32, [I4, I4], I32),
        row(VWmmaF3216x16x16Fp8Fp8, "wmma.f32.16x16x16.fp8.fp8", 16, 16, [Fp8, Fp8], F32),
        row(VWmmaF3216x16x16Fp8Bf8, "wmma.f32.16x16x16.fp8.bf8", 16, 16, [Fp8, Bf8], F32),
        row(VWmmaF3216x16x16Bf8Fp8, "wmma.f32.16x16x16.bf8.fp8", 16, 16, [Bf8, Fp8], F32),
        row(VWmmaF3216x16x16Bf8Bf8, "wmma.f32.16x16x16.bf8.bf8", 16, 16, [Bf8, Bf8], F32),
        row(VMfmaScaleF3216x16x128F8f6f4, "mfma.scale.f32.16x16x128.f8f6f4", 16, 128, [Fp8, Fp8], F32),
        row(VMfmaScaleF3232x32x64F8f6f4, "mfma.scale.f32.32x32x64.f8f6f4", 32, 64, [Fp8, Fp8], F32),
        row(VSmfmacF3216x16x32F16, "smfmac.f32.16x16x32.f16", 16, 32, [F16, F16], F32),
        row(VSmfmacF3232x32x16F16, "smfmac.f32.32x32x16.f16", 32, 16, [F16, F16], F32),
        row(VSmfmacF3216x16x32Bf16, "smfmac.f32.16x16x32.bf16", 16, 32, [Bf16, Bf16], F32),
        row(VSmfmacF3232x32x16Bf16, "smfmac.f32.32x32x16.bf16", 32, 16, [Bf16, Bf16], F32),
        row(VSmfmacI3216x16x64I8, "smfmac.i32.16x16x64.i8", 16, 64, [I8, I8], I32),
        row(VSmfmacI3232x32x32I8, "smfmac.i32.32x32x32.i8", 32, 32, [I8, I8], I32),
        row(VSmfmacF3216x16x64Bf8Bf8, "smfmac.f32.16x16x64.bf8.bf8", 16, 64, [Bf8, Bf8], F32),
        row(VSmfmacF3216x16x64Bf8Fp8, "smfmac.f32.16x16x64.bf8.fp8", 16, 64, [Bf8, Fp8], F32),
        row(VSmfmacF3216x16x64Fp8Bf8, "smfmac.f32.16x16x64.fp8.bf8", 16, 64, [Fp8, Bf8], F32),
        row(VSmfmacF3216x16x64Fp8Fp8, "smfmac.f32.16x16x64.fp8.fp8", 16, 64, [Fp8, Fp8], F32),
        row(VSmfmacF3232x32x32Bf8Bf8, "smfmac.f32.32x32x32.bf8.bf8", 32, 32, [Bf8, Bf8], F32),
        row(VSmfmacF3232x32x32Bf8Fp8, "smfmac.f32.32x32x32.bf8.fp8", 32, 32, [Bf8, Fp8], F32),
        row(VSmfmacF3232x32x32Fp8Bf8, "smfmac.f32.32x32x32.fp8.bf8", 32, 32, [Fp8, Bf8], F32),
        row(VSmfmacF3232x32x32Fp8Fp8, "smfmac.f32.32x32x32.fp8.fp8", 32, 32, [Fp8, Fp8], F32),
        row(VSmfmacF3216x16x64F16, "smfmac.f32.16x16x64.f16", 16, 64, [F16, F16], F32),
        row(VSmfmacF3232x32x32F16, "smfmac.f32.32x32x32.f16", 32, 32, [F16, F16], F32),
        row(VSmfmacF3216x16x64Bf16, "smfmac.f32.16x16x64.bf16", 16, 64, [Bf16, Bf16], F32),
        row(VSmfmacF3232x32x32Bf16, "smfmac.f32.32x32x32.bf16", 32, 32, [Bf16, Bf16], F32),
        row(VSmfmacI3216x16x128I8, "smfmac.i32.16x16x128.i8", 16, 128, [I8, I8], I32),
        row(VSmfmacI3232x32x64I8, "smfmac.i32.32x32x64.i8", 32, 64, [I8, I8], I32),
        row(VSmfmacF3216x16x128Bf8Bf8, "smfmac.f32.16x16x128.bf8.bf8", 16, 128, [Bf8, Bf8], F32),
        row(VSmfmacF3216x16x128Bf8Fp8, "smfmac.f32.16x16x128.bf8.fp8", 16, 128, [Bf8, Fp8], F32),
        row(VSmfmacF3216x16x128Fp8Bf8, "smfmac.f32.16x16x128.fp8.bf8", 16, 128, [Fp8, Bf8], F32),
        row(VSmfmacF3216x16x128Fp8Fp8, "smfmac.f32.16x16x128.fp8.fp8", 16, 128, [Fp8, Fp8], F32),
        row(VSmfmacF3232x32x64Bf8Bf8, "smfmac.f32.32x32x64.bf8.bf8", 32, 64, [Bf8, Bf8], F32),
        row(VSmfmacF3232x32x64Bf8Fp8, "smfmac.f32.32x32x64.bf8.fp8", 32, 64, [Bf8, Fp8], F32),
        row(VSmfmacF3232x32x64Fp8Bf8, "smfmac.f32.32x32x64.fp8.bf8", 32, 64, [Fp8, Bf8], F32),
        row(VSmfmacF3232x32x64Fp8Fp8, "smfmac.f32.32x32x64.fp8.fp8", 32, 64, [Fp8, Fp8], F32),
        row(VSwmmacF3216x16x32F16, "swmmac.f32.16x16x32.f16", 16, 32, [F16, F16], F32),
        row(VSwmmacF3216x16x32Bf16, "swmmac.f32.16x16x32.bf16", 16, 32, [Bf16, Bf16], F32),
        row(VSwmmacF1616x16x32F16, "swmmac.f16.16x16x32.f16", 16, 32, [F16, F16], F16),
        row(VSwmmacBf1616x16x32Bf16, "swmmac.bf16.16x16x32.bf16", 16, 32, [Bf16, Bf16], Bf16),
        row(VSwmmacI3216x16x32Iu8, "swmmac.i32.16x16x32.iu8", 16, 32, [I8, I8], I32),
        row(VSwmmacI3216x16x32Iu4, "swmmac.i32.16x16x32.iu4", 16, 32, [I4, I4], I32),
        row(VSwmmacI3216x16x64Iu4, "swmmac.i32.16x16x64.iu4", 16, 64, [I4, I4], I32),
        row(VSwmmacF3216x16x32Fp8Fp8, "swmmac.f32.16x16x32.fp8.fp8", 16, 32, [Fp8, Fp8], F32),
        row(VSwmmacF3216x16x32Fp8Bf8, "swmmac.f32.16x16x32.fp8.bf8", 16, 32, [Fp8, Bf8], F32),
        row(VSwmmacF3216x16x32Bf8Fp8, "swmmac.f32.16x16x32.bf8.fp8", 16, 32, [Bf8, Fp8], F32),
        row(VSwmmacF3216x16x32Bf8Bf8, "swmmac.f32.16x16x32.bf8.bf8", 16, 32, [Bf8, Bf8], F32),
    ]
};
