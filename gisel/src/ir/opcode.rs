//! Opcodes, and the facts that tables hold about them.

use super::Type;

/// An operation: a generic one, a generic one that a target adds, or a machine instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub u16);

impl Opcode {
    /// Where a dialect's own generic opcodes start.
    pub const FIRST_TARGET: u16 = 256;
    /// Where a dialect's machine instructions start.
    pub const FIRST_MACHINE: u16 = 1024;

    /// The machine instruction with this index in the dialect.
    #[inline]
    pub const fn machine(index: u16) -> Opcode {
        Opcode(Opcode::FIRST_MACHINE + index)
    }

    /// The index among the dialect's machine instructions, if this is one.
    #[inline]
    pub const fn machine_index(self) -> Option<u16> {
        self.0.checked_sub(Opcode::FIRST_MACHINE)
    }
}

bitflags::bitflags! {
    /// Properties of an opcode. One that has none is a pure function of its operands.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Props: u16 {
        /// Its first two operands may be exchanged.
        const COMMUTATIVE = 1 << 0;
        /// It may read memory.
        const LOADS = 1 << 1;
        /// It may write memory.
        const STORES = 1 << 2;
        /// It must run even if its results are unused.
        const EFFECTS = 1 << 3;
        /// It ends a block.
        const TERMINATOR = 1 << 4;
        /// Its meaning depends on which lanes run it together.
        const CONVERGENT = 1 << 5;
        /// Its result differs between lanes whatever its operands.
        const DIVERGENT = 1 << 6;
        /// Its result is the same in all lanes whatever its operands.
        const UNIFORM = 1 << 7;
        /// Some operand values make it undefined behaviour, so it cannot be speculated.
        const TRAPS = 1 << 8;
        /// On vectors it is the same operation on each element by itself.
        const ELEMENTWISE = 1 << 9;
    }
}

/// What one result or operand must be.
///
/// The letters are type variables: within an instruction, one letter is one type. In an
/// elementwise opcode they may be vectors, all of one length; elsewhere only `X`, `Y` and `V` may.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Integers.
    I,
    /// Integers of a second type.
    J,
    /// Floats.
    F,
    /// Floats of a second type.
    G,
    /// Pointers.
    P,
    /// Pointers of a second type.
    Q,
    /// Any type.
    X,
    /// A second type of any kind.
    Y,
    /// A third.
    Z,
    /// A vector.
    V,
    /// The element of `V`.
    E,
    /// `i1`.
    B,
    /// A register of just this type.
    Is(Type),
    /// Any type that takes so many 32-bit words. In legal code it is the words themselves.
    Words(u32),
    /// An immediate.
    Imm,
    /// A block.
    Label,
    /// An integer predicate.
    IntCondition,
    /// A float predicate.
    FloatCondition,
    /// A memory operand.
    Mem,
    /// A global variable.
    Global,
    /// A function.
    Function,
    /// A stack slot.
    Slot,
    /// Any number of further operands, which the opcode's own description explains.
    Rest,
}

/// One row of an opcode table.
#[derive(Clone, Copy, Debug)]
pub struct OpcodeInfo {
    /// As MIR spells it.
    pub name: &'static str,
    /// What it does beside computing its results.
    pub props: Props,
    /// What its results must be.
    pub defs: &'static [Shape],
    /// What its operands must be.
    pub uses: &'static [Shape],
    /// The LLVM intrinsic that it stands for, without type suffixes; empty if there is none.
    pub intrinsic: &'static str,
}

/// Declares opcodes as constants numbered from `$first`, and their rows as `TABLE`.
#[macro_export]
macro_rules! opcode_table {
    ($first:expr; $(
        $(#[$doc:meta])*
        $name:ident: [$($def:expr),*] = [$($use:expr),*] $($prop:ident)* $(, $intrinsic:literal)?;
    )*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Row { $($name),* }

        $(
            #[doc = concat!("`", stringify!([$($def),*] = [$($use),*]), "`.")]
            $(#[$doc])*
            pub const $name: $crate::ir::Opcode = $crate::ir::Opcode($first + Row::$name as u16);
        )*

        /// The rows of these opcodes, in the order of their numbers.
        pub const TABLE: &[$crate::ir::OpcodeInfo] = &ROWS;

        // A static, since each unit of code that inlines a look-up gets its own copy of a constant.
        static ROWS: [$crate::ir::OpcodeInfo; [$(Row::$name),*].len()] = [$($crate::ir::OpcodeInfo {
            name: stringify!($name),
            props: $crate::ir::Props::empty()$(.union($crate::ir::Props::$prop))*,
            defs: &[$($def),*],
            uses: &[$($use),*],
            intrinsic: concat!($($intrinsic)?),
        }),*];
    };
}
