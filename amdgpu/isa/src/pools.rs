//! What the rows of the tables have in place of pointers, which the loader would have to relocate in
//! every process.

use crate::{
    Features, ImplicitReg, OperandKind, OperandName, Place, PseudoOperand, Slot, SlotKind,
    ValueType,
};
use std::fmt;
use std::ops::Deref;

include!(concat!(env!("OUT_DIR"), "/pools.rs"));

/// The name of a pseudo, or a mnemonic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Name {
    /// The start in `NAMES`, above a byte for the length.
    place: u32,
}

impl Name {
    pub(crate) const fn new(start: u32, len: u8) -> Self {
        Self { place: start << 8 | len as u32 }
    }

    #[inline]
    pub fn as_str(self) -> &'static str {
        let start = (self.place >> 8) as usize;
        &NAMES[start..start + usize::from(self.place as u8)]
    }
}

impl Deref for Name {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

macro_rules! pooled_list {
    ($(#[$doc:meta])* $list:ident of $item:ident in $pool:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $list {
            start: u16,
            len: u8,
        }

        impl $list {
            pub(crate) const fn new(start: u16, len: u8) -> Self {
                Self { start, len }
            }

            #[inline]
            pub const fn len(self) -> usize {
                self.len as usize
            }

            #[inline]
            pub const fn is_empty(self) -> bool {
                self.len == 0
            }

            #[inline]
            pub fn as_slice(self) -> &'static [$item] {
                let start = usize::from(self.start);
                &$pool[start..start + self.len()]
            }
        }

        impl Deref for $list {
            type Target = [$item];

            #[inline]
            fn deref(&self) -> &[$item] {
                self.as_slice()
            }
        }

        impl IntoIterator for $list {
            type Item = &'static $item;
            type IntoIter = std::slice::Iter<'static, $item>;

            #[inline]
            fn into_iter(self) -> Self::IntoIter {
                self.as_slice().iter()
            }
        }
    };
}

pooled_list! {
    /// The results or the sources of an operation.
    Slots of Slot in SLOTS
}

pooled_list! {
    /// The explicit operands of a pseudo.
    PseudoOperands of PseudoOperand in OPERANDS
}

/// The features that a row asks of a processor. Few sets occur, so a byte names one.
#[derive(Clone, Copy, Debug)]
pub struct Needs(pub(crate) u8);

impl Needs {
    /// Most rows ask for nothing.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub(crate) fn are_in(self, features: Features) -> bool {
        self.is_empty() || features.contains(*self)
    }
}

impl Deref for Needs {
    type Target = Features;

    #[inline]
    fn deref(&self) -> &Features {
        &NEEDS[usize::from(self.0)]
    }
}

/// A list of implicit registers, held in place.
#[derive(Clone, Copy, Debug)]
pub struct ImplicitRegs {
    regs: [ImplicitReg; 4],
    /// A bit for each in the list.
    set: u8,
    len: u8,
}

impl ImplicitRegs {
    pub(crate) const fn new(list: &[ImplicitReg]) -> Self {
        let (mut regs, mut set, mut len) = ([ImplicitReg::Exec; 4], 0, 0);
        while len < list.len() {
            regs[len] = list[len];
            set |= 1 << list[len] as u8;
            len += 1;
        }
        ImplicitRegs { regs, set, len: len as u8 }
    }

    #[inline]
    pub const fn contains(&self, register: &ImplicitReg) -> bool {
        self.set & 1 << *register as u8 != 0
    }
}

impl Deref for ImplicitRegs {
    type Target = [ImplicitReg];

    #[inline]
    fn deref(&self) -> &[ImplicitReg] {
        &self.regs[..self.len.into()]
    }
}
