//! Modules, and the functions and global variables in them.

use super::{
    Align, Body, Convention, Dialect, LineRow, Linkage, Metadata, MetadataNode, PhysReg,
    SourceLines, SymbolOptions, Type, Visibility,
};
use crate::Loc;
use slotmap::SlotMap;
use std::any::Any;
use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::{Arc, OnceLock};

slotmap::new_key_type! {
    /// A function of a [`Module`].
    pub struct FuncId;
    /// A global variable of a [`Module`].
    pub struct GlobalId;
}

/// Something in a [`Module`] that has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// A global variable.
    Variable(GlobalId),
    /// A function.
    Function(FuncId),
}

/// Another name under which a linker finds an address. Code and data name the target itself.
#[derive(Clone, Debug)]
pub struct Alias {
    /// Its symbol's name.
    pub name: String,
    /// Where the input has it.
    pub loc: Loc,
    /// How its symbol resolves.
    pub linkage: Linkage,
    /// Who can see it.
    pub visibility: Visibility,
    /// What it points into.
    pub target: Symbol,
    /// How many bytes past the start of that.
    pub offset: i64,
}

/// Whether the calls of a function are to be inlined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    /// Where the code does not grow too much.
    #[default]
    ByCost,
    /// Unless it is recursive, or a linker may replace it.
    Always,
    /// Only where the target cannot call it.
    Never,
}

impl Inlining {
    /// Those that have an attribute in LLVM IR, each with that.
    pub const KEYWORDS: [(Inlining, &'static str); 2] =
        [(Inlining::Always, "alwaysinline"), (Inlining::Never, "noinline")];
}

/// The variables of a [`Module`].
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

bitflags::bitflags! {
    /// The attributes of a parameter or a result, as LLVM IR has them.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ParamFlags: u8 {
        /// It travels in a scalar register if it can.
        const IN_REG = 1 << 0;
        /// What is written through it is reached through no other pointer.
        const NO_ALIAS = 1 << 1;
        /// Nothing is written through it.
        const READ_ONLY = 1 << 2;
        /// The rest of its register is zero.
        const ZERO_EXT = 1 << 3;
        /// The rest of its register repeats its sign.
        const SIGN_EXT = 1 << 4;
        /// It points at a copy that the callee owns.
        const BY_VAL = 1 << 5;
        /// It points at the argument where it was passed.
        const BY_REF = 1 << 6;
        /// Nothing is read through it.
        const WRITE_ONLY = 1 << 7;
    }
}

/// What a pointer parameter is known to point at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointee {
    /// Zero unless the parameter is by value or by reference.
    pub bytes: u64,
    /// The least alignment of the address.
    pub align: Align,
}

/// A parameter of a [`Function`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    /// Empty if it has none.
    pub name: String,
    /// An aggregate is a parameter for each member.
    pub ty: Type,
    /// Its attributes.
    pub flags: ParamFlags,
    /// What its `align`, `byval` or `byref` says.
    pub pointee: Option<Pointee>,
}

impl Param {
    /// One with no name and no attributes.
    pub fn new(ty: Type) -> Param {
        Param { name: String::new(), ty, flags: ParamFlags::empty(), pointee: None }
    }
}

/// A target's own facts about a function, like LLVM's `MachineFunctionInfo`. The target parses them
/// from the attributes once, and its passes read and update them.
pub trait TargetInfo: Any + Debug + Send + Sync + RefUnwindSafe {
    /// Writes the function's attributes for MIR text, each after a space, so that parsing them gives
    /// these facts again.
    fn push_attributes(&self, function: &Function, out: &mut String);
}

/// A function's definition or declaration.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its symbol's name.
    pub name: String,
    /// Where the input has it.
    pub loc: Loc,
    /// How its symbol resolves.
    pub linkage: Linkage,
    /// The rest of what a linker is told.
    pub symbol: SymbolOptions,
    /// The alignment that it asks for its code.
    pub align: Option<Align>,
    /// How it is called or launched.
    pub convention: &'static Convention,
    /// What its attributes say of inlining it.
    pub inlining: Inlining,
    /// In order.
    pub params: Vec<Param>,
    /// An aggregate is a result for each member.
    pub results: Vec<Type>,
    /// How a narrow integer result is extended, and whether results are `inreg`.
    pub result_flags: ParamFlags,
    /// The input's string attributes, as keys and values. Passes do not change them.
    pub attributes: Vec<(String, String)>,
    /// The work-group size that every launch must have.
    pub required_group_size: Option<[u32; 3]>,
    /// The other metadata on it that the target honours.
    pub metadata: Vec<MetadataNode>,
    /// The machine registers that hold values on entry, once it is selected.
    pub live_ins: Vec<PhysReg>,
    /// Which of the target's implicit inputs its selected code reads, a bit for each.
    pub inputs: u32,
    /// The source lines of its machine code, once that is encoded.
    pub line_rows: Vec<LineRow>,
    /// Empty until the target first asks for its facts.
    pub target_info: OnceLock<Arc<dyn TargetInfo>>,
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
            symbol: SymbolOptions::default(),
            align: None,
            convention: &dialect.conventions[0],
            inlining: Inlining::ByCost,
            params: Vec::new(),
            results: Vec::new(),
            result_flags: ParamFlags::empty(),
            attributes: Vec::new(),
            required_group_size: None,
            metadata: Vec::new(),
            live_ins: Vec::new(),
            inputs: 0,
            line_rows: Vec::new(),
            target_info: OnceLock::new(),
            body: Body::new(dialect),
        }
    }

    /// Whether it has no body.
    pub fn is_declaration(&self) -> bool {
        self.body.block_count() == 0
    }

    /// What the name of a declaration starts with that only lends indirect calls its signature.
    pub const SIGNATURE_PREFIX: &str = "gisel.signature.";

    /// Whether it is such a declaration.
    pub fn is_signature(&self) -> bool {
        self.is_declaration() && self.name.starts_with(Function::SIGNATURE_PREFIX)
    }

    /// Whether it can be removed once nothing in the module calls it.
    pub fn is_discardable(&self) -> bool {
        self.linkage.is_discardable() && !self.symbol.is_used && !self.convention.is_entry
    }

    /// The value of a string attribute, which is empty if it has only a key.
    pub fn attribute(&self, key: &str) -> Option<&str> {
        self.attributes.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// The operands of its metadata of this kind, or none.
    pub fn metadata(&self, kind: &str) -> &[Metadata] {
        self.metadata.iter().find(|node| node.kind == kind).map_or(&[], |node| &node.operands)
    }
}

/// A pointer in a global's initial value. The bytes under it are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// In bytes from the start of the value.
    pub offset: u64,
    /// A pointer, or an integer of its size.
    pub ty: Type,
    /// What it points into.
    pub target: Symbol,
    /// How many bytes past the start of that.
    pub addend: i64,
}

/// What a variable holds at first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Initializer {
    /// Defined elsewhere, or sized at launch.
    External,
    /// Anything.
    Undefined,
    /// Zeros.
    Zero,
    /// Given bytes.
    Data {
        /// As many as the variable has.
        bytes: Vec<u8>,
        /// In order of offset.
        relocations: Vec<Relocation>,
    },
}

/// A global variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    /// Its symbol's name.
    pub name: String,
    /// Where the input has it.
    pub loc: Loc,
    /// How its symbol resolves.
    pub linkage: Linkage,
    /// The rest of what a linker is told.
    pub symbol: SymbolOptions,
    /// The number of its address space.
    pub space: u8,
    /// The address that `!absolute_symbol` gives it.
    pub address: Option<u64>,
    /// Its size.
    pub bytes: u64,
    /// The least alignment of its address.
    pub align: Align,
    /// It always holds its initial value.
    pub is_constant: bool,
    /// What it holds at first.
    pub initializer: Initializer,
}

impl Global {
    /// A declaration of no size.
    pub fn new(name: String, space: u8) -> Global {
        Global {
            name,
            loc: Loc::UNKNOWN,
            linkage: Linkage::External,
            symbol: SymbolOptions::default(),
            space,
            address: None,
            bytes: 0,
            align: Align::ONE,
            is_constant: false,
            initializer: Initializer::External,
        }
    }
}

/// Functions and global variables for one target, all at one [`Stage`].
#[derive(Clone, Debug)]
pub struct Module {
    /// The target that it is for.
    pub dialect: &'static Dialect,
    /// The last pass that has run on it.
    pub stage: Stage,
    /// Which of the dialect's triples the input asked for, if any.
    pub stated_triple: Option<&'static str>,
    /// Its definitions and declarations.
    pub functions: SlotMap<FuncId, Function>,
    /// Its variables.
    pub globals: Globals,
    /// Those of its aliases that other modules can see.
    pub aliases: Vec<Alias>,
    /// The nodes of the named metadata that the target honours, in the input's order.
    pub metadata: Vec<MetadataNode>,
    /// The source lines of the input, if it has them and they were asked for.
    pub lines: Option<Arc<SourceLines>>,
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

impl Module {
    /// An empty module at [`Stage::Input`].
    pub fn new(dialect: &'static Dialect) -> Module {
        Module {
            dialect,
            stage: Stage::Input,
            stated_triple: None,
            functions: SlotMap::with_key(),
            globals: SlotMap::with_key(),
            aliases: Vec::new(),
            metadata: Vec::new(),
            lines: None,
            function_order: Vec::new(),
            global_order: Vec::new(),
        }
    }

    /// The triple that the input asked for, or else the one that suits its entry points.
    pub fn triple(&self) -> &'static str {
        let is_shader = |it: &Function| it.convention.is_entry && !it.convention.is_kernel();
        self.stated_triple.unwrap_or_else(|| match self.functions.values().any(is_shader) {
            true => self.dialect.shader_triple,
            false => self.dialect.triple,
        })
    }

    /// The nodes of one kind of named metadata.
    pub fn named_metadata(&self, kind: &str) -> impl Iterator<Item = &MetadataNode> + Clone {
        self.metadata.iter().filter(move |node| node.kind == kind)
    }

    /// The value of a module flag that the target honours, and where the input has it.
    pub fn flag(&self, name: &str) -> Option<(u64, Loc)> {
        self.named_metadata(MetadataNode::MODULE_FLAG).find_map(|node| match &*node.operands {
            [_, Metadata::String(key), value] if **key == *name.as_bytes() => {
                Some((value.as_int()?, node.loc))
            }
            _ => None,
        })
    }

    /// Adds a function after the others.
    pub fn add_function(&mut self, function: Function) -> FuncId {
        let id = self.functions.insert(function);
        self.function_order.push(id);
        id
    }

    /// Adds a variable after the others.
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

    /// The function of this name, by a linear search.
    pub fn function_named(&self, name: &str) -> Option<FuncId> {
        self.function_order.iter().copied().find(|&id| self.functions[id].name == name)
    }

    /// The name of a symbol, if the module has it.
    pub fn name_of(&self, symbol: Symbol) -> Option<&str> {
        Some(match symbol {
            Symbol::Variable(id) => &self.globals.get(id)?.name,
            Symbol::Function(id) => &self.functions.get(id)?.name,
        })
    }

    /// The address space of one of its symbols. Code is in space 0.
    pub fn space_of(&self, symbol: Symbol) -> u8 {
        if let Symbol::Variable(id) = symbol { self.globals[id].space } else { 0 }
    }

    /// The functions that its initial values and its aliases point at, with repeats.
    pub fn functions_in_data(&self) -> impl Iterator<Item = FuncId> {
        let pointers =
            self.global_order.iter().flat_map(|&id| match &self.globals[id].initializer {
                Initializer::Data { relocations, .. } => &relocations[..],
                _ => &[],
            });
        let targets = pointers.map(|it| it.target).chain(self.aliases.iter().map(|it| it.target));
        targets.filter_map(|it| if let Symbol::Function(id) = it { Some(id) } else { None })
    }

    /// Removes the variables that `keep` refuses. Nothing may still refer to them.
    pub fn retain_globals(&mut self, mut keep: impl FnMut(GlobalId) -> bool) {
        let globals = &mut self.globals;
        self.global_order.retain(|&id| keep(id) || globals.remove(id).is_none());
    }

    /// Removes the functions that `keep` refuses. Nothing may still call them.
    pub fn retain_functions(&mut self, mut keep: impl FnMut(FuncId, &Function) -> bool) {
        let functions = &mut self.functions;
        self.function_order
            .retain(|&id| keep(id, &functions[id]) || functions.remove(id).is_none());
    }
}
