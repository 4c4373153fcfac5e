//! Integers of 1 to 64 bits, held in the low bits of a `u64`.

/// A number whose low `bits` bits are set.
#[inline]
pub const fn low_mask(bits: u32) -> u64 {
    if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
}

/// The low `bits` bits of `value`, 1 to 64 of them, as a signed number.
#[inline]
pub const fn sign_extend(value: u64, bits: u32) -> i64 {
    ((value << (64 - bits)) as i64) >> (64 - bits)
}
