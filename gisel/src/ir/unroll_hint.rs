//! What the input asks of a loop's unrolling.

use super::Flags;

/// How many trips each round of a loop is to have, as LLVM's `llvm.loop.unroll` metadata says.
///
/// It is kept in the [`Flags`] of the latch's branch, which has no use for any others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnrollHint(u16);

/// No named flag has this bit.
const MARK: u16 = 1 << 15;

impl UnrollHint {
    /// The loop is to stay as it is.
    pub const DISABLE: UnrollHint = UnrollHint(1);
    /// The loop is to become straight code.
    pub const FULL: UnrollHint = UnrollHint(MARK - 1);

    /// A hint of so many trips. A huge count is [`UnrollHint::FULL`].
    pub fn new(count: u64) -> UnrollHint {
        UnrollHint(count.clamp(1, Self::FULL.count()) as u16)
    }

    /// The hint of a branch with these flags.
    #[inline]
    pub fn of(flags: Flags) -> Option<UnrollHint> {
        flags.bits().checked_sub(MARK).map(UnrollHint)
    }

    /// The number of trips.
    pub fn count(self) -> u64 {
        self.0.into()
    }

    /// The flags of a branch with this hint.
    pub fn flags(self) -> Flags {
        Flags::from_bits_retain(MARK | self.0)
    }
}
