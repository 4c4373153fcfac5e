//! The operands of instructions.

use super::{
    Block, FloatPredicate, FuncId, GlobalId, IntPredicate, MemOperand, Reg, Slot, TextPiece,
};

/// A register of the machine, numbered by the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PhysReg(pub u32);

/// Some consecutive 32-bit words of a wider register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SubReg {
    /// The index of the lowest word.
    pub first: u8,
    /// How many words.
    pub words: u8,
}

/// Anything that an instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operand {
    /// A value.
    Reg(Reg),
    /// A number that is part of the instruction.
    Imm(i64),
    /// A branch target, or a phi's predecessor.
    Block(Block),
    /// The condition of a `G_ICMP`.
    IntPredicate(IntPredicate),
    /// The condition of a `G_FCMP`.
    FloatPredicate(FloatPredicate),
    /// Memory operands come after all others.
    Mem(MemOperand),
    /// A global variable.
    Global(GlobalId),
    /// A callee.
    Function(FuncId),
    /// A stack slot.
    Slot(Slot),
    /// A part of the text of [inline assembly](super::InlineAsm), after its inputs.
    Text(TextPiece),
    // The rest are found only in selected code.
    /// Some words of a value.
    Part(Reg, SubReg),
    /// Where `REG_SEQUENCE` puts the operand before it.
    SubReg(SubReg),
    /// A register of the machine. A call in legal code has these too.
    Phys(PhysReg),
    /// A global's address plus an offset, in one of the target's relocation kinds.
    Relocated {
        /// The variable.
        global: GlobalId,
        /// In bytes from its start.
        offset: i32,
        /// The target's number for the kind of relocation.
        kind: u8,
    },
    /// A function's address, likewise.
    RelocatedFunction {
        /// The function.
        function: FuncId,
        /// The target's number for the kind of relocation.
        kind: u8,
    },
}

const _: () = assert!(size_of::<Operand>() == 16);

impl Operand {
    /// The virtual register that this reads or writes, whole or in part.
    #[inline]
    pub fn as_reg(self) -> Option<Reg> {
        match self {
            Operand::Reg(reg) | Operand::Part(reg, _) => Some(reg),
            _ => None,
        }
    }

    /// The block, if this is one.
    #[inline]
    pub fn as_block(self) -> Option<Block> {
        if let Operand::Block(block) = self { Some(block) } else { None }
    }

    /// The number, if this is an immediate.
    #[inline]
    pub fn as_imm(self) -> Option<i64> {
        if let Operand::Imm(value) = self { Some(value) } else { None }
    }

    /// The access, if this is a memory operand.
    #[inline]
    pub fn as_mem(self) -> Option<MemOperand> {
        if let Operand::Mem(mem) = self { Some(mem) } else { None }
    }
}

/// Accessors for verified code, where the opcode fixes the kind of each operand.
macro_rules! verified_accessors {
    ($($method:ident: $variant:ident($ty:ty)),* $(,)?) => {
        impl Operand {$(
            #[doc = concat!("What an [`Operand::", stringify!($variant), "`] holds. It panics on any other operand.")]
            #[inline]
            #[track_caller]
            pub fn $method(self) -> $ty {
                match self {
                    Operand::$variant(value) => value,
                    _ => unreachable!("the verifier checks the kinds of operands"),
                }
            }
        )*}

        $(impl From<$ty> for Operand {
            #[inline]
            fn from(value: $ty) -> Operand {
                Operand::$variant(value)
            }
        })*
    };
}

verified_accessors! {
    reg: Reg(Reg),
    imm: Imm(i64),
    block: Block(Block),
    int_predicate: IntPredicate(IntPredicate),
    float_predicate: FloatPredicate(FloatPredicate),
    mem: Mem(MemOperand),
    global: Global(GlobalId),
    function: Function(FuncId),
    slot: Slot(Slot),
}
