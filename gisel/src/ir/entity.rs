//! Small typed indices, and the side tables that hold facts about them.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A dense index into one function's tables.
pub trait Entity: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! entity {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        #[doc(hidden)]
        impl $name {
            /// A placeholder that indexes nothing.
            pub const NONE: $name = $name(u32::MAX);
        }

        #[doc(hidden)]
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
    #[inline]
    pub fn push(&mut self, value: V) -> K {
        self.values.push(value);
        K::new(self.values.len() - 1)
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.values.get(key.index())
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn reserve(&mut self, more: usize) {
        reserve(&mut self.values, more);
    }

    pub fn shrink(&mut self) {
        self.values.shrink_to_fit();
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn clear(&mut self) {
        self.values.clear();
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, V> {
        (0..self.values.len()).map(K::new)
    }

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
