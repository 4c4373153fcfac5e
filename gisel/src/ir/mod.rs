//! The machine IR that every stage shares.

mod annotations;
mod assembly;
mod bits;
mod body;
mod dialect;
mod entity;
mod generic;
mod intrinsic;
mod lines;
mod memory;
mod module;
mod opcode;
mod operand;
mod predicate;
mod symbol;
mod types;
mod unroll_hint;

pub use annotations::{Annotation, Annotations, StructorKernel, Treatment};
pub use assembly::{Constraint, ConstraintKind, Expansion, InlineAsm, Placeholder, TextPiece};
pub use bits::{low_mask, sign_extend};
pub use body::{Bank, Body, Flags, RegClass, StackSlot};
pub use dialect::{AddressSpace, Convention, Dialect, Names};
pub use entity::{Block, Entity, Inst, Reg, SideTable, Slot};
pub use generic::op;
pub use intrinsic::{Intrinsic, IntrinsicType};
pub use lines::{LineRow, SourceFile, SourceLine, SourceLines};
pub use memory::{Align, FenceScope, MemFlags, MemOperand, Ordering, Scope};
pub use module::{
    Alias, FuncId, Function, Global, GlobalId, Globals, Initializer, Inlining, Module, Param,
    ParamFlags, Pointee, Relocation, Stage, Symbol, TargetInfo,
};
pub use opcode::{Opcode, OpcodeInfo, Props, Shape};
pub use operand::{Operand, PhysReg, SubReg};
pub use predicate::{FloatPredicate, IntPredicate};
pub use symbol::{Linkage, Metadata, MetadataNode, SymbolOptions, Visibility};
pub use types::{Kind, Type};
pub use unroll_hint::UnrollHint;
