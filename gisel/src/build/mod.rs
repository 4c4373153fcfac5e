//! Builds modules by calls, with no text in between.
//!
//! A target hands out a [`ModuleBuilder`]. Code is in SSA form, and operations mean what LLVM's of
//! the same names do. Each call checks its operands: one that fails gives an [`Error`] and adds
//! nothing. The [`Loc`] of an error, here or in a later pass, is the number of the call at fault,
//! which [`FunctionBuilder::next_loc`] tells beforehand.
//!
//! ```
//! use gisel::Type;
//! use gisel::build::{Access, BinaryOp, ModuleBuilder, Signature};
//!
//! fn add_increment(module: &mut ModuleBuilder) -> gisel::Result<()> {
//!     let global = module.pointer("global")?;
//!     let mut f = module.function(Signature::kernel("increment").param(global))?;
//!     let counter = f.param(0)?;
//!     let old = f.load(Type::I32, counter, Access::new())?;
//!     let one = f.int(Type::I32, 1)?;
//!     let new = f.binary(BinaryOp::Add, old, one)?;
//!     f.store(new, counter, Access::new())?;
//!     f.ret(&[])?;
//!     f.finish()?;
//!     Ok(())
//! }
//! # let mut module = ModuleBuilder::new(&gisel::ir::Dialect::PLAIN);
//! # add_increment(&mut module)?;
//! # module.finish()?;
//! # Ok::<(), gisel::Error>(())
//! ```

mod control;
mod describe;
mod function;
mod memory;
mod operations;
mod values;

pub use describe::{Access, Param, Signature, Variable};
pub use function::{Block, FunctionBuilder, Value};
pub use operations::{AtomicOp, BinaryOp, CastOp, Flags};

use crate::ir::{self, Align, Dialect, Initializer, Relocation};
use crate::limits::MAX_OBJECT_BYTES;
use crate::verify::Verifier;
use crate::{Error, FuncId, GlobalId, Loc, Module, Result, Type};
use std::sync::atomic::{AtomicU64, Ordering};

/// Which builder a handle came from. It never reaches the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Owner(u64);

impl Owner {
    fn new() -> Owner {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Owner(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    fn check(self, handle: Owner, what: &str, loc: Loc) -> Result<()> {
        if self == handle {
            return Ok(());
        }
        Err(Error::invalid(loc, format!("this {what} comes from another builder")))
    }
}

/// A finished function, which those after it may call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    owner: Owner,
    id: FuncId,
}

/// A global variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Global {
    owner: Owner,
    id: GlobalId,
}

/// Collects functions and global variables into a [`Module`].
#[derive(Debug)]
pub struct ModuleBuilder {
    owner: Owner,
    module: Module,
    calls: usize,
    /// The first function whose builder was dropped, or failed to finish.
    unfinished: Option<Loc>,
}

impl ModuleBuilder {
    /// Starts an empty module for a target.
    pub fn new(dialect: &'static Dialect) -> ModuleBuilder {
        ModuleBuilder {
            owner: Owner::new(),
            module: Module::new(dialect),
            calls: 0,
            unfinished: None,
        }
    }

    /// The type of pointers into the target's address space of that name, such as `"global"`.
    pub fn pointer(&self, space: &str) -> Result<Type> {
        let spaces = self.module.dialect.spaces;
        let Some(number) = spaces.iter().position(|known| known.name == space) else {
            let names: Vec<_> = spaces.iter().map(|known| known.name).collect();
            let message = format!("there is no address space {space:?}, only {}", names.join(", "));
            return Err(Error::invalid(Loc::at(self.calls), message));
        };
        Ok(Type::pointer(number as u8, spaces[number].pointer_bits))
    }

    /// Starts a function, at its entry block.
    pub fn function(&mut self, signature: Signature) -> Result<FunctionBuilder<'_>> {
        let loc = self.start_call();
        let function = signature.into_function(self.module.dialect, loc)?;
        Ok(FunctionBuilder::new(self, function))
    }

    /// Adds a global variable.
    pub fn global(&mut self, variable: Variable) -> Result<Global> {
        let space = self.pointer(&variable.space)?.space();
        let loc = self.start_call();
        let id = self.module.add_global(variable.into_global(space, loc)?);
        Ok(Global { owner: self.owner, id })
    }

    /// Makes the initial value of `holder` have, `offset` bytes in, a pointer `addend` bytes past
    /// the start of `target`. The holder must have been given [`Variable::data`].
    pub fn set_address(
        &mut self,
        holder: Global,
        offset: u64,
        target: Global,
        addend: i64,
    ) -> Result<()> {
        let loc = self.start_call();
        self.owner.check(holder.owner, "global", loc)?;
        let ty = self.address_type(target, loc)?;
        let initializer = &mut self.module.globals[holder.id].initializer;
        if let Initializer::Data { bytes, relocations } = initializer
            && let Some(rest) = usize::try_from(offset).ok().and_then(|at| bytes.get_mut(at..))
            && let Some(covered) = rest.get_mut(..ty.bytes() as usize)
        {
            covered.fill(0);
            relocations.push(Relocation {
                offset,
                ty,
                target: ir::Symbol::Variable(target.id),
                addend,
            });
            return Ok(());
        }
        Err(Error::invalid(loc, format!("the global has no data for a pointer at offset {offset}")))
    }

    /// Verifies the whole: names, phis, and that each value is defined on every path to its uses.
    pub fn finish(mut self) -> Result<Module> {
        if let Some(loc) = self.unfinished {
            return Err(Error::invalid(loc, "a function was started but not finished"));
        }
        for ir::Global { initializer, .. } in self.module.globals.values_mut() {
            if let Initializer::Data { relocations, .. } = initializer {
                relocations.sort_by_key(|relocation| relocation.offset);
            }
        }
        Verifier::default().run(&self.module)?;
        Ok(self.module)
    }

    fn start_call(&mut self) -> Loc {
        self.calls += 1;
        Loc::at(self.calls - 1)
    }

    fn address_type(&self, global: Global, loc: Loc) -> Result<Type> {
        self.owner.check(global.owner, "global", loc)?;
        Ok(self.pointer_into(self.module.globals[global.id].space))
    }

    fn pointer_into(&self, space: u8) -> Type {
        Type::pointer(space, self.module.dialect.space(space).pointer_bits)
    }
}

fn alignment(bytes: u64, loc: Loc) -> Result<Align> {
    let message = || format!("an alignment is a power of two up to 2^32, not {bytes}");
    Align::new(bytes).ok_or_else(|| Error::invalid(loc, message()))
}

fn object_size(bytes: u64, loc: Loc) -> Result<u64> {
    if bytes <= MAX_OBJECT_BYTES {
        return Ok(bytes);
    }
    Err(Error::limit(loc, format!("a variable has at most {MAX_OBJECT_BYTES} bytes")))
}
