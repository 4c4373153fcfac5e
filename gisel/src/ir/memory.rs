//! What an instruction does to memory.

use super::{Operand, Type};

/// An alignment: a power of two, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    /// Any address has it.
    pub const ONE: Align = Align(0);

    /// `None` unless `bytes` is a power of two up to 2^32.
    pub const fn new(bytes: u64) -> Option<Align> {
        if bytes.is_power_of_two() && bytes <= 1 << 32 {
            Some(Align(bytes.trailing_zeros() as u8))
        } else {
            None
        }
    }

    /// The alignment of `2^log2` bytes, or the largest that there is.
    pub const fn from_log2(log2: u32) -> Align {
        Align(if log2 < 32 { log2 as u8 } else { 32 })
    }

    /// The type's size, rounded up to a power of two.
    pub const fn natural(ty: Type) -> Align {
        Align(ty.bytes().next_power_of_two().trailing_zeros() as u8)
    }

    /// It in bytes.
    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    /// The binary logarithm of its bytes.
    pub const fn log2(self) -> u32 {
        self.0 as u32
    }

    /// The alignment of an address that is `offset` past one with this alignment.
    pub fn at_offset(self, offset: u64) -> Align {
        self.min(Align::from_log2(offset.trailing_zeros()))
    }
}

/// How an atomic access or a fence orders memory, as in LLVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ordering {
    /// A plain access.
    NotAtomic = 0,
    /// It is not torn, and orders nothing.
    Unordered = 1,
    /// C++'s `relaxed`.
    Monotonic = 2,
    /// Later accesses stay after it.
    Acquire = 4,
    /// Earlier accesses stay before it.
    Release = 5,
    /// Both `Acquire` and `Release`.
    AcqRel = 6,
    /// `AcqRel`, in one order that all threads agree on.
    SeqCst = 7,
}

impl Ordering {
    /// All but `NotAtomic`.
    pub const ATOMIC: [Ordering; 6] = {
        use Ordering::*;
        [Unordered, Monotonic, Acquire, Release, AcqRel, SeqCst]
    };

    /// As LLVM IR spells it.
    pub fn name(self) -> &'static str {
        match self {
            Ordering::NotAtomic => "not_atomic",
            Ordering::Unordered => "unordered",
            Ordering::Monotonic => "monotonic",
            Ordering::Acquire => "acquire",
            Ordering::Release => "release",
            Ordering::AcqRel => "acq_rel",
            Ordering::SeqCst => "seq_cst",
        }
    }

    /// The atomic ordering that LLVM IR spells so.
    pub fn from_name(name: &str) -> Option<Ordering> {
        Self::ATOMIC.into_iter().find(|ordering| ordering.name() == name)
    }
}

/// Which threads an atomic access synchronizes with: an index into the dialect's scopes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope(pub u8);

impl Scope {
    /// Only the thread itself.
    pub const SINGLE_THREAD: Scope = Scope(0);
    /// Every thread, on any device.
    pub const SYSTEM: Scope = Scope(1);
}

/// The second operand of a fence. It is the scope's number, and above its byte any space's plus one.
/// LLVM reads only that byte, and so takes such a fence for one that orders everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FenceScope {
    /// The threads that it synchronizes with.
    pub scope: Scope,
    /// The one address space that it must order, if not all.
    pub only: Option<u8>,
}

impl FenceScope {
    /// What an operand says.
    pub fn of(operand: i64) -> FenceScope {
        FenceScope { scope: Scope(operand as u8), only: ((operand >> 8) as u8).checked_sub(1) }
    }
}

impl From<FenceScope> for Operand {
    fn from(FenceScope { scope, only }: FenceScope) -> Operand {
        Operand::Imm(i64::from(scope.0) | only.map_or(0, |space| i64::from(space) + 1) << 8)
    }
}

bitflags::bitflags! {
    /// What an access does, and what it may assume.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct MemFlags: u16 {
        /// It reads.
        const LOAD = 1 << 0;
        /// It writes.
        const STORE = 1 << 1;
        /// It must happen as written.
        const VOLATILE = 1 << 2;
        /// The data is not worth caching.
        const NON_TEMPORAL = 1 << 3;
        /// The memory holds one value for as long as the program runs.
        const INVARIANT = 1 << 4;
        /// Nothing can have written the memory since the entry point started.
        const UNCLOBBERED = 1 << 5;
        /// For an atomic update: the memory is not kept coherent with the host's while code runs.
        const COARSE_GRAINED = 1 << 6;
        /// For an atomic update: the memory is the device's own.
        const NOT_REMOTE = 1 << 7;
        /// An atomic float sum may take subnormals for zero.
        const MAY_FLUSH = 1 << 8;
        /// The three flags that widen the choice of atomic instructions.
        const ATOMIC_PROMISES = 0b111 << 6;
    }
}

/// One access to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemOperand {
    /// What is in memory. It is narrower than the register in extending loads and truncating stores.
    pub ty: Type,
    /// The number of its address space.
    pub space: u8,
    /// The least alignment of its address.
    pub align: Align,
    /// What it does, and what it may assume.
    pub flags: MemFlags,
    /// How it orders other accesses.
    pub ordering: Ordering,
    /// The ordering of a compare-and-swap that fails.
    pub failure_ordering: Ordering,
    /// The threads that it is atomic for.
    pub scope: Scope,
}

impl MemOperand {
    /// An access that is not atomic.
    pub const fn new(flags: MemFlags, ty: Type, space: u8, align: Align) -> MemOperand {
        MemOperand {
            ty,
            space,
            align,
            flags,
            ordering: Ordering::NotAtomic,
            failure_ordering: Ordering::NotAtomic,
            scope: Scope::SYSTEM,
        }
    }

    /// Whether it has an ordering.
    #[inline]
    pub fn is_atomic(&self) -> bool {
        self.ordering != Ordering::NotAtomic
    }

    /// Neither atomic nor volatile, so it may be split, merged, or removed if unused.
    #[inline]
    pub fn is_simple(&self) -> bool {
        !self.is_atomic() && !self.flags.contains(MemFlags::VOLATILE)
    }

    /// The part of this access that has type `ty` and starts `offset` bytes in.
    pub fn part(self, ty: Type, offset: u64) -> MemOperand {
        MemOperand { ty, align: self.align.at_offset(offset), ..self }
    }
}
