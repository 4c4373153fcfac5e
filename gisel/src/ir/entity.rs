//! Small typed indices, and the side tables that hold facts about them.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A dense index into one function's tables.
pub trait Entity: Copy {
    /// The entity with this index.
    fn new(index: usize) -> Self;
    /// Its index.
    fn index(self) -> usize;
}

/// For a table whose keys have no type of their own.
impl Entity for u32 {
    #[inline]
    fn new(index: usize) -> u32 {
        index as u32
    }

    #[inline]
    fn index(self) -> usize {
        self as usize
    }
}

macro_rules! entity {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// A placeholder that indexes nothing.
            pub const NONE: $name = $name(u32::MAX);
        }

        impl Entity for $name {
            #[inline]
            fn new(index: usize) -> $name {
                $name(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

entity!(
    /// A virtual register. It has one definition.
    Reg, "%"
);
entity!(
    /// An instruction.
    Inst, "inst"
);
entity!(
    /// A basic block. Its index is its place in the layout.
    Block, "%bb."
);
entity!(
    /// A stack slot.
    Slot, "%stack."
);

impl Block {
    /// Where a function starts. Nothing branches to it.
    pub const ENTRY: Block = Block(0);
}

/// As [`Vec::reserve`], which would copy the stale contents of an empty vector to its new place.
#[inline]
pub(super) fn reserve<T>(values: &mut Vec<T>, more: usize) {
    if values.is_empty() && values.capacity() < more {
        *values = Vec::with_capacity(more.max(2 * values.capacity()));
    }
    values.reserve(more);
}

/// One `V` for each entity. It keeps its memory when it is reset.
#[derive(Clone, Debug)]
pub struct SideTable<K, V> {
    values: Vec<V>,
    key: PhantomData<K>,
}

impl<K, V> Default for SideTable<K, V> {
    fn default() -> Self {
        SideTable { values: Vec::new(), key: PhantomData }
    }
}

impl<K: Entity, V: Clone> SideTable<K, V> {
    /// A table of `len` copies of `value`.
    pub fn filled(len: usize, value: V) -> Self {
        SideTable { values: vec![value; len], key: PhantomData }
    }

    /// Makes it `len` copies of `value`.
    pub fn reset(&mut self, len: usize, value: V) {
        self.values.clear();
        reserve(&mut self.values, len);
        self.values.resize(len, value);
    }

    /// Extends it to at least `len` entries.
    #[inline]
    pub fn grow(&mut self, len: usize, value: V) {
        if len > self.values.len() {
            self.values.resize(len, value);
        }
    }
}

impl<K: Entity, V> SideTable<K, V> {
    /// Adds an entry, and returns its key.
    #[inline]
    pub fn push(&mut self, value: V) -> K {
        self.values.push(value);
        K::new(self.values.len() - 1)
    }

    /// The entry, unless `key` is past the end.
    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.values.get(key.index())
    }

    /// How many entries it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Makes room for so many more entries.
    pub fn reserve(&mut self, more: usize) {
        reserve(&mut self.values, more);
    }

    /// Frees the memory that it keeps for growth.
    pub fn shrink(&mut self) {
        self.values.shrink_to_fit();
    }

    /// Whether it has no entries.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Removes every entry.
    pub fn clear(&mut self) {
        self.values.clear();
    }

    /// Its keys, in order.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, V> {
        (0..self.values.len()).map(K::new)
    }

    /// Its entries, in the order of their keys.
    pub fn values(&self) -> &[V] {
        &self.values
    }
}

impl<K: Entity, V> Index<K> for SideTable<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.values[key.index()]
    }
}

impl<K: Entity, V> IndexMut<K> for SideTable<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.values[key.index()]
    }
}
