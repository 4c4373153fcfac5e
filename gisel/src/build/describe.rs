//! Descriptions of functions, variables and accesses. They are checked when they are used.

use super::{alignment, object_size};
use crate::ir::{
    self, Align, Dialect, Initializer, Linkage, MemFlags, MemOperand, ParamFlags, Pointee, Scope,
};
use crate::{Error, Loc, Ordering, Result, Type};

/// A function's name, parameters, results and attributes.
#[derive(Clone, Debug)]
#[must_use]
pub struct Signature {
    name: String,
    is_kernel: bool,
    linkage: Linkage,
    params: Vec<Param>,
    results: Vec<Type>,
    attributes: Vec<(String, String)>,
    group_size: Option<[u32; 3]>,
}

impl Signature {
    /// An entry point, which the host launches. It has no results and cannot be called.
    pub fn kernel(name: impl Into<String>) -> Signature {
        Signature { is_kernel: true, linkage: Linkage::External, ..Signature::function(name) }
    }

    /// A function that others call. It is inlined into them, and then dropped unless it is exported.
    pub fn function(name: impl Into<String>) -> Signature {
        Signature {
            name: name.into(),
            is_kernel: false,
            linkage: Linkage::Internal,
            params: Vec::new(),
            results: Vec::new(),
            attributes: Vec::new(),
            group_size: None,
        }
    }

    /// Adds a parameter: a [`Type`], or a [`Param`] that says more.
    pub fn param(mut self, param: impl Into<Param>) -> Signature {
        self.params.push(param.into());
        self
    }

    /// Adds a result. There may be several.
    pub fn result(mut self, ty: Type) -> Signature {
        self.results.push(ty);
        self
    }

    /// Makes it visible outside the module.
    pub fn exported(self) -> Signature {
        Signature { linkage: Linkage::External, ..self }
    }

    /// Adds one of LLVM's string attributes, such as `"denormal-fp-math-f32"`.
    pub fn attribute(mut self, key: impl Into<String>, value: impl Into<String>) -> Signature {
        self.attributes.push((key.into(), value.into()));
        self
    }

    /// Promises that every launch has work-groups of this size.
    pub fn group_size(self, size: [u32; 3]) -> Signature {
        Signature { group_size: Some(size), ..self }
    }

    pub(super) fn into_function(
        mut self,
        dialect: &'static Dialect,
        loc: Loc,
    ) -> Result<ir::Function> {
        if self.name.starts_with("llvm.") {
            return Err(Error::invalid(loc, "names that start with `llvm.` belong to intrinsics"));
        }
        let convention = dialect.conventions.iter().find(|it| it.is_entry == self.is_kernel);
        for (key, value) in std::mem::take(&mut self.attributes) {
            if dialect.annotations.keeps_attribute(key.as_bytes(), loc)? {
                self.attributes.push((key, value));
            }
        }
        Ok(ir::Function {
            loc,
            linkage: self.linkage,
            convention: convention
                .ok_or_else(|| Error::unsupported(loc, "the target has no kernels"))?,
            params: self.params.into_iter().map(|it| it.into_param(loc)).collect::<Result<_>>()?,
            results: self.results,
            attributes: self.attributes,
            required_group_size: self.group_size,
            ..ir::Function::new(self.name, dialect)
        })
    }
}

/// A parameter, with the attributes that LLVM gives the same names.
#[derive(Clone, Debug)]
#[must_use]
pub struct Param {
    param: ir::Param,
    bytes: u64,
    align: Option<u64>,
}

impl From<Type> for Param {
    fn from(ty: Type) -> Param {
        Param::new(ty)
    }
}

impl Param {
    /// One with no name and no attributes.
    pub fn new(ty: Type) -> Param {
        Param { param: ir::Param::new(ty), bytes: 0, align: None }
    }

    /// Gives it the name that a kernel's metadata shows.
    pub fn name(mut self, name: impl Into<String>) -> Param {
        self.param.name = name.into();
        self
    }

    /// Promises that memory which is written, and accessed through this pointer, is accessed through no other.
    pub fn no_alias(self) -> Param {
        self.flag(ParamFlags::NO_ALIAS)
    }

    /// Promises that nothing is written through this pointer.
    pub fn read_only(self) -> Param {
        self.flag(ParamFlags::READ_ONLY)
    }

    /// Asks for it to be passed in a scalar register.
    pub fn in_reg(self) -> Param {
        self.flag(ParamFlags::IN_REG)
    }

    /// Says that the caller zero-extends this narrow integer.
    pub fn zero_ext(self) -> Param {
        self.flag(ParamFlags::ZERO_EXT)
    }

    /// Says that the caller sign-extends this narrow integer.
    pub fn sign_ext(self) -> Param {
        self.flag(ParamFlags::SIGN_EXT)
    }

    /// Promises that this pointer is a multiple of `bytes`.
    pub fn align(self, bytes: u64) -> Param {
        Param { align: Some(bytes), ..self }
    }

    /// Makes it point at a copy, which the callee owns, of that many bytes at the argument.
    pub fn by_val(self, bytes: u64, align: u64) -> Param {
        Param { bytes, ..self.align(align).flag(ParamFlags::BY_VAL) }
    }

    /// Makes it point at that many bytes where they were passed, as a kernel takes a struct.
    pub fn by_ref(self, bytes: u64, align: u64) -> Param {
        Param { bytes, ..self.align(align).flag(ParamFlags::BY_REF) }
    }

    fn flag(mut self, flag: ParamFlags) -> Param {
        self.param.flags |= flag;
        self
    }

    fn into_param(self, loc: Loc) -> Result<ir::Param> {
        let Some(align) = self.align else { return Ok(self.param) };
        if !self.param.ty.is_pointer() {
            let message = format!("a parameter of type {} points at nothing", self.param.ty);
            return Err(Error::invalid(loc, message));
        }
        let pointee =
            Pointee { bytes: object_size(self.bytes, loc)?, align: alignment(align, loc)? };
        Ok(ir::Param { pointee: Some(pointee), ..self.param })
    }
}

/// A global variable's name, place and initial value.
#[derive(Clone, Debug)]
#[must_use]
pub struct Variable {
    name: String,
    pub(super) space: String,
    bytes: u64,
    align: u64,
    linkage: Linkage,
    is_constant: bool,
    initializer: Initializer,
}

impl Variable {
    /// Undefined bytes in the address space of that name, visible only in this module.
    pub fn new(name: impl Into<String>, space: &str, bytes: u64, align: u64) -> Variable {
        Variable {
            name: name.into(),
            space: space.into(),
            bytes,
            align,
            linkage: Linkage::Internal,
            is_constant: false,
            initializer: Initializer::Undefined,
        }
    }

    /// Makes it start as zeros.
    pub fn zeroed(self) -> Variable {
        Variable { initializer: Initializer::Zero, ..self }
    }

    /// Makes it start as these bytes, which must be as many as it has.
    pub fn data(self, bytes: impl Into<Vec<u8>>) -> Variable {
        let initializer = Initializer::Data { bytes: bytes.into(), relocations: Vec::new() };
        Variable { initializer, ..self }
    }

    /// Says that it is defined elsewhere or, in work-group memory, sized at launch.
    pub fn external(self) -> Variable {
        Variable { initializer: Initializer::External, ..self.exported() }
    }

    /// Makes it visible outside the module.
    pub fn exported(self) -> Variable {
        Variable { linkage: Linkage::External, ..self }
    }

    /// Promises that nothing writes it.
    pub fn constant(self) -> Variable {
        Variable { is_constant: true, ..self }
    }

    pub(super) fn into_global(self, space: u8, loc: Loc) -> Result<ir::Global> {
        let Variable { name, linkage, is_constant, initializer, .. } = self;
        let (bytes, align) = (object_size(self.bytes, loc)?, alignment(self.align, loc)?);
        if let Initializer::Data { bytes: data, .. } = &initializer
            && data.len() as u64 != bytes
        {
            let message =
                format!("the variable has {bytes} bytes, but its data has {}", data.len());
            return Err(Error::invalid(loc, message));
        }
        Ok(ir::Global {
            loc,
            linkage,
            bytes,
            align,
            is_constant,
            initializer,
            ..ir::Global::new(name, space)
        })
    }
}

/// How memory is accessed.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Access<'a> {
    align: Option<u64>,
    flags: MemFlags,
    atomic: Option<(Ordering, &'a str)>,
}

impl<'a> Access<'a> {
    /// A plain access, aligned as its type usually is.
    pub fn new() -> Access<'a> {
        Access::default()
    }

    /// Promises that the address is a multiple of `bytes`, and no more.
    pub fn align(self, bytes: u64) -> Access<'a> {
        Access { align: Some(bytes), ..self }
    }

    /// Keeps it from being removed, split or merged.
    pub fn volatile(self) -> Access<'a> {
        Access { flags: self.flags | MemFlags::VOLATILE, ..self }
    }

    /// Hints that the memory will not be needed again soon.
    pub fn non_temporal(self) -> Access<'a> {
        Access { flags: self.flags | MemFlags::NON_TEMPORAL, ..self }
    }

    /// Promises that the memory holds one value for as long as the program runs.
    pub fn invariant(self) -> Access<'a> {
        Access { flags: self.flags | MemFlags::INVARIANT, ..self }
    }

    /// Promises that the memory is not fine-grained, as `!amdgpu.no.fine.grained.memory` does.
    /// Most atomic updates of global memory otherwise become compare-and-swap loops.
    pub fn coarse_grained(self) -> Access<'a> {
        Access { flags: self.flags | MemFlags::COARSE_GRAINED, ..self }
    }

    /// Makes it atomic among the threads of `scope`, named as in LLVM: `""` is the whole system.
    pub fn atomic(self, ordering: Ordering, scope: &'a str) -> Access<'a> {
        Access { atomic: Some((ordering, scope)), ..self }
    }

    pub(super) fn operand(
        self,
        dialect: &Dialect,
        kind: MemFlags,
        ty: Type,
        space: u8,
        loc: Loc,
    ) -> Result<MemOperand> {
        if kind.contains(MemFlags::STORE) && self.flags.contains(MemFlags::INVARIANT) {
            return Err(Error::invalid(loc, "invariant memory cannot be written"));
        }
        let mut mem = MemOperand::new(kind | self.flags, ty, space, dialect.abi_align(ty));
        if let Some((ordering, name)) = self.atomic {
            (mem.ordering, mem.scope) = (ordering, scope_named(dialect, name, loc)?);
            mem.align = if mem.is_atomic() { Align::natural(ty) } else { mem.align };
        }
        if let Some(bytes) = self.align {
            mem.align = alignment(bytes, loc)?;
        }
        Ok(mem)
    }
}

pub(super) fn scope_named(dialect: &Dialect, name: &str, loc: Loc) -> Result<Scope> {
    let message = || format!("there is no scope {name:?}, only {:?}", dialect.scopes);
    dialect.scope(name).ok_or_else(|| Error::invalid(loc, message()))
}
