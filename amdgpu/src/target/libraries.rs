//! The libraries of a target, and the constants by which ROCm's are told what they run on.

use super::Target;
use super::dialect::{DIALECT, space};
use super::function_info::FunctionInfo;
use super::kernarg::PRINTF_FORMATS;
use gisel::ir::{Align, Global, Initializer, Linkage};
use gisel::link::{Library, link};
use gisel::{Error, Module, Result};
use gisel_amdgpu_isa::Processor;
use gisel_llvm::{Reader, placed_in};
use std::sync::Arc;

impl Target {
    /// This target with one more library of LLVM IR, as text or bitcode, such as ROCm's `ocml.bc`.
    ///
    /// The library is read now, and the target's clones share it. A compile takes from it the functions
    /// and variables that the module reaches and does not define. An earlier library comes first.
    /// An error's [`Loc`](crate::Loc) is a place in the library.
    pub fn with_library(self, library: impl AsRef<[u8]>) -> Result<Target> {
        let (input, mut refusals) = (library.as_ref(), Vec::new());
        let module = Reader::for_linking().read_leniently(input, &DIALECT, &mut refusals);
        let library =
            module.and_then(|it| check_library(&it).and_then(|()| Library::new(it, refusals)));
        let library = Arc::new(library.map_err(|error| placed_in(input, error))?);
        let earlier = self.libraries.iter().flat_map(|all| all.iter().cloned());
        Ok(Target { libraries: Some(earlier.chain([library]).collect()), ..self })
    }

    pub(crate) fn has_libraries(&self) -> bool {
        self.libraries.is_some()
    }

    /// Whether a library would use a module's definition of `name`.
    pub(crate) fn is_named_by_library(&self, name: &str) -> bool {
        self.libraries.iter().flat_map(|all| all.iter()).any(|library| library.refers_to(name))
    }

    /// Says whether the module took anything.
    pub(crate) fn link(&self, module: &mut Module) -> Result<bool> {
        let Some(libraries) = &self.libraries else { return Ok(false) };
        link(module, libraries, &|module, name| self.control_constant(module, name))
    }

    /// What ROCm's `oclc_*.bc` would define, with the options for exact results.
    fn control_constant(&self, module: &Module, name: &str) -> Option<Global> {
        let (value, bytes) = match name.strip_prefix("__oclc_")? {
            "ISA_version" => (isa_version(self.processor)?, 4),
            "ABI_version" => (100 * u32::from(self.code_object_version()), 4),
            "wavefrontsize64" => ((self.wave_size() == 64).into(), 1),
            "wavefrontsize_log2" => (self.wave_size().ilog2(), 4),
            "daz_opt" => (flushes_denormals(module).into(), 1),
            "correctly_rounded_sqrt32" => (1, 1),
            "finite_only_opt" | "unsafe_math_opt" => (0, 1),
            _ => return None,
        };
        Some(Global {
            linkage: Linkage::Internal,
            bytes: bytes as u64,
            align: Align::new(bytes as u64)?,
            is_constant: true,
            initializer: Initializer::Data {
                bytes: value.to_le_bytes()[..bytes].into(),
                relocations: Vec::new(),
            },
            ..Global::new(name.into(), space::CONSTANT)
        })
    }

    /// More runtimes load 5, but it has no generic processors.
    pub(crate) fn code_object_version(&self) -> u8 {
        if self.processor.is_generic() { 6 } else { 5 }
    }
}

/// A library's metadata is not linked, so its code must not depend on any.
fn check_library(library: &Module) -> Result<()> {
    let versions = ["amdhsa_code_object_version", "amdgpu_code_object_version"];
    let old = versions.iter().filter_map(|name| library.flag(name)).find(|flag| flag.0 < 500);
    let reads_hidden = library.function_named("llvm.amdgcn.implicitarg.ptr").is_some();
    let (loc, what) = match (library.named_metadata(PRINTF_FORMATS).next(), old) {
        (Some(format), _) => (format.loc, "has formats for printf"),
        (_, Some((_, loc))) if reads_hidden => {
            (loc, "reads the hidden arguments of a code object version before 5")
        }
        _ => return Ok(()),
    };
    Err(Error::unsupported(loc, format!("a library that {what} is not supported")))
}

/// 9010 for gfx90a. A generic processor counts as its first member.
fn isa_version(processor: &Processor) -> Option<u32> {
    let digits =
        processor.members.first().map_or(processor.name, |it| it.name).strip_prefix("gfx")?;
    let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
    let rest = u32::from_str_radix(rest, 16).ok()?;
    Some(1000 * major.parse::<u32>().ok()? + 100 * (rest / 16) + rest % 16)
}

/// Whether the module has entry points, and all of them flush `f32` denormals.
fn flushes_denormals(module: &Module) -> bool {
    let mut entries = module.functions.values().filter(|it| it.convention.is_entry).peekable();
    entries.peek().is_some()
        && entries.all(|it| FunctionInfo::of(it).float_mode.f32_denormals.flushes_outputs())
}
