//! Modules, and the functions and global variables in them.

use super::{Align, Body, Convention, Dialect, PhysReg, Type};
use crate::Loc;
use slotmap::SlotMap;

slotmap::new_key_type! {
    /// A function of a [`Module`].
    pub struct FuncId;
    /// A global variable of a [`Module`].
    pub struct GlobalId;
}

pub type Globals = SlotMap<GlobalId, Global>;

/// How far a module has come: the last of the four passes that has run on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stage {
    /// As read or built. It may hold switches, and calls to intrinsics by name.
    Input,
    /// After the IRTranslator: generic opcodes on any types.
    Translated,
    /// After the Legalizer: only what the target can execute.
    Legalized,
    /// After RegBankSelect: each value has a bank, and divergent control flow is explicit.
    BanksSelected,
    /// After InstructionSelect: the target's instructions.
    Selected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Visible outside the code object.
    External,
    /// Defined for this code object alone (`internal`, `private`, `linkonce`, hidden visibility
    /// and the like), so it can be dropped once nothing uses it.
    Internal,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ParamFlags: u8 {
        const IN_REG = 1 << 0;
        const NO_ALIAS = 1 << 1;
        const READ_ONLY = 1 << 2;
        const ZERO_EXT = 1 << 3;
        const SIGN_EXT = 1 << 4;
        /// It points at a copy that the callee owns.
        const BY_VAL = 1 << 5;
        /// It points at the argument where it was passed.
        const BY_REF = 1 << 6;
    }
}

/// What a pointer parameter is known to point at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointee {
    /// Zero unless the parameter is by value or by reference.
    pub bytes: u64,
    pub align: Align,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    /// Empty if it has none.
    pub name: String,
    pub ty: Type,
    pub flags: ParamFlags,
    pub pointee: Option<Pointee>,
}

impl Param {
    pub fn new(ty: Type) -> Param {
        Param { name: String::new(), ty, flags: ParamFlags::empty(), pointee: None }
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub loc: Loc,
    pub linkage: Linkage,
    pub convention: &'static Convention,
    pub params: Vec<Param>,
    pub results: Vec<Type>,
    /// How a narrow integer result is extended.
    pub result_flags: ParamFlags,
    /// LLVM's string attributes, as keys and values.
    pub attributes: Vec<(String, String)>,
    /// The work-group size that every launch must have.
    pub required_group_size: Option<[u32; 3]>,
    /// The machine registers that hold values on entry, once it is selected.
    pub live_ins: Vec<PhysReg>,
    /// Which of the target's implicit inputs its selected code reads, a bit for each.
    pub inputs: u32,
    /// It has no blocks if the function is only declared.
    pub body: Body,
}

impl Function {
    /// A declaration with the default convention and no parameters.
    pub fn new(name: String, dialect: &'static Dialect) -> Function {
        Function {
            name,
            loc: Loc::UNKNOWN,
            linkage: Linkage::External,
            convention: &dialect.conventions[0],
            params: Vec::new(),
            results: Vec::new(),
            result_flags: ParamFlags::empty(),
            attributes: Vec::new(),
            required_group_size: None,
            live_ins: Vec::new(),
            inputs: 0,
            body: Body::new(dialect),
        }
    }

    pub fn is_declaration(&self) -> bool {
        self.body.block_count() == 0
    }

    pub fn attribute(&self, key: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}

/// A pointer in a global's initial value. The bytes under it are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    pub ty: Type,
    pub target: GlobalId,
    pub addend: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Initializer {
    /// Defined elsewhere, or sized at launch.
    External,
    Undefined,
    Zero,
    /// Relocations are in order of offset.
    Data {
        bytes: Vec<u8>,
        relocations: Vec<Relocation>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    pub name: String,
    pub loc: Loc,
    pub linkage: Linkage,
    pub space: u8,
    pub bytes: u64,
    pub align: Align,
    pub is_constant: bool,
    pub initializer: Initializer,
}

/// Functions and global variables for one target, all at one [`Stage`].
#[derive(Clone, Debug)]
pub struct Module {
    #[doc(hidden)]
    pub dialect: &'static Dialect,
    #[doc(hidden)]
    pub stage: Stage,
    /// Which of the dialect's triples the input asked for, if any.
    #[doc(hidden)]
    pub stated_triple: Option<&'static str>,
    #[doc(hidden)]
    pub functions: SlotMap<FuncId, Function>,
    #[doc(hidden)]
    pub globals: Globals,
    // Output follows these orders, never that of the keys.
    function_order: Vec<FuncId>,
    global_order: Vec<GlobalId>,
}

impl Module {
    /// The last pass that has run on it.
    pub fn stage(&self) -> Stage {
        self.stage
    }
}

#[doc(hidden)]
impl Module {
    pub fn new(dialect: &'static Dialect) -> Module {
        Module {
            dialect,
            stage: Stage::Input,
            stated_triple: None,
            functions: SlotMap::with_key(),
            globals: SlotMap::with_key(),
            function_order: Vec::new(),
            global_order: Vec::new(),
        }
    }

    pub fn triple(&self) -> &'static str {
        let is_shader = |it: &Function| it.convention.is_entry && !it.convention.is_kernel();
        self.stated_triple.unwrap_or_else(|| match self.functions.values().any(is_shader) {
            true => self.dialect.shader_triple,
            false => self.dialect.triple,
        })
    }

    pub fn add_function(&mut self, function: Function) -> FuncId {
        let id = self.functions.insert(function);
        self.function_order.push(id);
        id
    }

    pub fn add_global(&mut self, global: Global) -> GlobalId {
        let id = self.globals.insert(global);
        self.global_order.push(id);
        id
    }

    /// In the order that they were added.
    pub fn function_ids(&self) -> &[FuncId] {
        &self.function_order
    }

    /// In the order that they were added.
    pub fn global_ids(&self) -> &[GlobalId] {
        &self.global_order
    }

    pub fn function_named(&self, name: &str) -> Option<FuncId> {
        self.function_order.iter().copied().find(|&id| self.functions[id].name == name)
    }

    /// Removes the functions that `keep` refuses. Nothing may still call them.
    pub fn retain_functions(&mut self, mut keep: impl FnMut(FuncId, &Function) -> bool) {
        let functions = &mut self.functions;
        self.function_order
            .retain(|&id| keep(id, &functions[id]) || functions.remove(id).is_none());
    }
}
