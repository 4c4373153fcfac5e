//! The conversions of narrow floats that scale, round stochastically, or have several results.

use crate::{Element, Opcode};

/// Its sources are the data, then any seed, then any scale.
#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    pub to: Element,
    pub from: Element,
    /// How many elements a lane converts.
    pub count: u32,
    pub is_stochastic: bool,
    /// It divides by a power of two before it narrows, or multiplies after it widens.
    pub is_scaled: bool,
}

const PLAIN: (bool, bool) = (false, false);
const STOCHASTIC: (bool, bool) = (true, false);
const SCALED: (bool, bool) = (false, true);
const BOTH: (bool, bool) = (true, true);

impl Conversion {
    pub fn of(opcode: Opcode) -> Option<Conversion> {
        use {Element::*, Opcode::*};
        let (to, from, count, (is_stochastic, is_scaled)) = match opcode {
            VCvtPkF32Fp8 => (F32, Fp8, 2, PLAIN),
            VCvtPkF32Bf8 => (F32, Bf8, 2, PLAIN),
            VCvtSrFp8F32 => (Fp8, F32, 1, STOCHASTIC),
            VCvtSrBf8F32 => (Bf8, F32, 1, STOCHASTIC),
            VCvtSrF16F32 => (F16, F32, 1, STOCHASTIC),
            VCvtSrBf16F32 => (Bf16, F32, 1, STOCHASTIC),
            VCvtScalef32F32Fp8 => (F32, Fp8, 1, SCALED),
            VCvtScalef32F16Fp8 => (F16, Fp8, 1, SCALED),
            VCvtScalef32PkF32Fp8 => (F32, Fp8, 2, SCALED),
            VCvtScalef32PkF16Fp8 => (F16, Fp8, 2, SCALED),
            VCvtScalef32PkBf16Fp8 => (Bf16, Fp8, 2, SCALED),
            VCvtScalef32PkFp8F32 => (Fp8, F32, 2, SCALED),
            VCvtScalef32PkFp8F16 => (Fp8, F16, 2, SCALED),
            VCvtScalef32PkFp8Bf16 => (Fp8, Bf16, 2, SCALED),
            VCvtScalef32SrFp8F32 => (Fp8, F32, 1, BOTH),
            VCvtScalef32SrFp8F16 => (Fp8, F16, 1, BOTH),
            VCvtScalef32SrFp8Bf16 => (Fp8, Bf16, 1, BOTH),
            VCvtScalef32F32Bf8 => (F32, Bf8, 1, SCALED),
            VCvtScalef32F16Bf8 => (F16, Bf8, 1, SCALED),
            VCvtScalef32PkF32Bf8 => (F32, Bf8, 2, SCALED),
            VCvtScalef32PkF16Bf8 => (F16, Bf8, 2, SCALED),
            VCvtScalef32PkBf16Bf8 => (Bf16, Bf8, 2, SCALED),
            VCvtScalef32PkBf8F32 => (Bf8, F32, 2, SCALED),
            VCvtScalef32PkBf8F16 => (Bf8, F16, 2, SCALED),
            VCvtScalef32PkBf8Bf16 => (Bf8, Bf16, 2, SCALED),
            VCvtScalef32SrBf8F32 => (Bf8, F32, 1, BOTH),
            VCvtScalef32SrBf8F16 => (Bf8, F16, 1, BOTH),
            VCvtScalef32SrBf8Bf16 => (Bf8, Bf16, 1, BOTH),
            VCvtScalef32PkF32Fp4 => (F32, Fp4, 2, SCALED),
            VCvtScalef32PkF16Fp4 => (F16, Fp4, 2, SCALED),
            VCvtScalef32PkBf16Fp4 => (Bf16, Fp4, 2, SCALED),
            VCvtScalef32PkFp4F32 => (Fp4, F32, 2, SCALED),
            VCvtScalef32PkFp4F16 => (Fp4, F16, 2, SCALED),
            VCvtScalef32PkFp4Bf16 => (Fp4, Bf16, 2, SCALED),
            VCvtScalef32SrPkFp4F32 => (Fp4, F32, 2, BOTH),
            VCvtScalef32SrPkFp4F16 => (Fp4, F16, 2, BOTH),
            VCvtScalef32SrPkFp4Bf16 => (Fp4, Bf16, 2, BOTH),
            VCvtScalef32Pk32F32Fp6 => (F32, Fp6, 32, SCALED),
            VCvtScalef322xpk16Fp6F32 => (Fp6, F32, 32, SCALED),
            VCvtScalef32SrPk32Fp6F32 => (Fp6, F32, 32, BOTH),
            VCvtScalef32Pk32F16Fp6 => (F16, Fp6, 32, SCALED),
            VCvtScalef32Pk32Fp6F16 => (Fp6, F16, 32, SCALED),
            VCvtScalef32SrPk32Fp6F16 => (Fp6, F16, 32, BOTH),
            VCvtScalef32Pk32Bf16Fp6 => (Bf16, Fp6, 32, SCALED),
            VCvtScalef32Pk32Fp6Bf16 => (Fp6, Bf16, 32, SCALED),
            VCvtScalef32SrPk32Fp6Bf16 => (Fp6, Bf16, 32, BOTH),
            VCvtScalef32Pk32F32Bf6 => (F32, Bf6, 32, SCALED),
            VCvtScalef322xpk16Bf6F32 => (Bf6, F32, 32, SCALED),
            VCvtScalef32SrPk32Bf6F32 => (Bf6, F32, 32, BOTH),
            VCvtScalef32Pk32F16Bf6 => (F16, Bf6, 32, SCALED),
            VCvtScalef32Pk32Bf6F16 => (Bf6, F16, 32, SCALED),
            VCvtScalef32SrPk32Bf6F16 => (Bf6, F16, 32, BOTH),
            VCvtScalef32Pk32Bf16Bf6 => (Bf16, Bf6, 32, SCALED),
            VCvtScalef32Pk32Bf6Bf16 => (Bf6, Bf16, 32, SCALED),
            VCvtScalef32SrPk32Bf6Bf16 => (Bf6, Bf16, 32, BOTH),
            _ => return None,
        };
        Some(Conversion { to, from, count, is_stochastic, is_scaled })
    }
}
