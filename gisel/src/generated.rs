//! All that the output of `gisel-rulegen` names. The two crates change together.

pub use crate::ir::{
    Align, Bank, Dialect, Flags, FloatPredicate, IntPredicate, MemFlags, MemOperand, Opcode,
    Operand, Ordering, PhysReg, Props, Reg, Type, op,
};
pub use crate::select::example::{Argument, Example, Node};
pub use crate::select::table::{Answer, Check, Form, Path, Place, Probe, Span, Table};
pub use crate::select::{Application, Applied, Outputs, Rules, Search, Selection};
pub use crate::target::Generated;

/// A target's description.
pub mod described {
    pub use crate::target::described::table::{
        Class, Kind, Signature, Table, dialect, machine_opcode,
    };
}

/// What generic-to-generic rewrites name.
pub mod rewrite {
    pub use crate::legalize::Lowering;
    pub use crate::legalize::lower_hooks::*;
    pub use crate::rewrite::prelude::*;
}
