//! Linkage, visibility and metadata: what a linker, a loader or a runtime is told.

use super::Type;
use crate::Loc;
use std::sync::Arc;

/// How a symbol resolves against those of other modules. The names are LLVM's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Other modules can refer to it.
    External,
    /// Only this module can refer to it. LLVM's `private` is this too.
    Internal,
    /// A linker may replace it by another definition.
    Weak,
    /// `Weak`, where all definitions mean the same.
    WeakOdr,
    /// `Weak`, and each module that needs it defines it.
    LinkOnce,
    /// `LinkOnce`, where all definitions mean the same.
    LinkOnceOdr,
    /// A zeroed variable that a linker merges with others of its name.
    Common,
    /// A declaration whose address is null if nothing defines it.
    ExternWeak,
}

impl Linkage {
    /// Each with its keyword in LLVM IR.
    pub const KEYWORDS: [(Linkage, &'static str); 8] = [
        (Linkage::External, "external"),
        (Linkage::Internal, "internal"),
        (Linkage::Weak, "weak"),
        (Linkage::WeakOdr, "weak_odr"),
        (Linkage::LinkOnce, "linkonce"),
        (Linkage::LinkOnceOdr, "linkonce_odr"),
        (Linkage::Common, "common"),
        (Linkage::ExternWeak, "extern_weak"),
    ];

    /// Whether its ELF symbol has weak binding.
    pub fn is_weak(self) -> bool {
        !matches!(self, Linkage::External | Linkage::Internal | Linkage::Common)
    }

    /// Whether a linker may put a different definition in its place.
    pub fn is_interposable(self) -> bool {
        matches!(self, Linkage::Weak | Linkage::LinkOnce | Linkage::Common)
    }

    /// Whether no other module relies on this one's definition.
    pub fn is_discardable(self) -> bool {
        matches!(self, Linkage::Internal | Linkage::LinkOnce | Linkage::LinkOnceOdr)
    }
}

/// Who can see a symbol once its module is linked into a shared object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    /// The loader and other objects.
    #[default]
    Default,
    /// Only that object.
    Hidden,
    /// As `Default`, but the object always uses its own definition.
    Protected,
}

/// What a function or a variable says of its symbol, besides its linkage.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SymbolOptions {
    /// Who can see it.
    pub visibility: Visibility,
    /// `llvm.used` or `llvm.compiler.used` lists it, so it stays even if nothing refers to it.
    pub is_used: bool,
    /// The section that it asks for.
    pub section: Option<Box<str>>,
}

/// An operand of a metadata node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Metadata {
    /// An integer of at most 64 bits, zero-extended.
    Int(Type, u64),
    /// `!"..."`
    String(Box<[u8]>),
    /// `poison` or `undef`, which is how metadata names a type.
    Poison(Type),
}

impl Metadata {
    /// Its value, if it is an integer.
    pub fn as_int(&self) -> Option<u64> {
        if let Metadata::Int(_, value) = *self { Some(value) } else { None }
    }

    /// Its bytes, if it is a string.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Metadata::String(bytes) = self { Some(bytes) } else { None }
    }

    /// Its text, if it is a string of UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(self.as_bytes()?).ok()
    }
}

/// A metadata node that a target honours, on a function or in a module's named metadata.
#[derive(Clone, Debug)]
pub struct MetadataNode {
    /// Such as `kernel_arg_type` or `llvm.printf.fmts`.
    pub kind: &'static str,
    /// Where the input has it.
    pub loc: Loc,
    /// Functions share a node as they do in LLVM IR.
    pub operands: Arc<[Metadata]>,
}

impl MetadataNode {
    /// The kind of a module flag, whose operands are a merge behaviour, a name and a value.
    pub const MODULE_FLAG: &'static str = "llvm.module.flags";
}
