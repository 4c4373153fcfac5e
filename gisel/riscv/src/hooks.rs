//! The guards, matchers and functions that `base.rules` declares.

/// Each machine's generated code has its own trait `Hooks`, so they share these by a macro.
macro_rules! base {
    ($xlen:literal) => {
        fn fits12(&self, _: &Selection, bits: i64) -> bool {
            (-2048..2048).contains(&bits)
        }

        fn is_shift(&self, _: &Selection, amount: i64) -> bool {
            (0..$xlen).contains(&amount)
        }

        /// Splits a pointer into a base and the offset that a load or a store can hold.
        fn address(&self, cx: &Selection, pointer: Reg) -> (Operand, i64) {
            let part = |index| cx.operand_of(pointer, op::G_PTR_ADD, index)?.as_reg();
            match (part(0), part(1).and_then(|offset| cx.constant(offset))) {
                (Some(base), Some(offset)) if self.fits12(cx, offset) => (base.into(), offset),
                _ => (pointer.into(), 0),
            }
        }

        fn zero(&mut self, _: &mut Selection) -> Operand {
            Operand::Phys(X0)
        }

        fn low12(&mut self, _: &mut Selection, bits: i64) -> i64 {
            bits << 52 >> 52
        }

        /// Rounded up where `low12` is negative.
        fn high20(&mut self, _: &mut Selection, bits: i64) -> i64 {
            bits.wrapping_add(0x800) >> 12 & 0xf_ffff
        }
    };
}
pub(crate) use base;
