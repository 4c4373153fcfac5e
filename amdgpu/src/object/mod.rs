//! Writes a module's machine code and data as a code object, or as assembly.

mod arguments;
mod data;
mod descriptor;
mod dwarf;
mod elf;
mod listing;
mod metadata;
mod output;
mod symbols;
mod usage;

pub use output::{Assembly, CodeObject, KernelStats};

use crate::emit::{Emitter, Encoded, FUNCTION_ALIGN, Text};
use crate::target::abi::Abi;
use crate::target::dialect::space;
use crate::target::function_info::{FunctionInfo, ModeRequests};
use crate::target::kernarg::Hidden;
use crate::target::kernarg::PRINTF_FORMATS;
use crate::target::{Modes, Target};
use arguments::Segment;
use data::Data;
use descriptor::{DESCRIPTOR_BYTES, Kernel};
use gisel::ir::{Function, Global, Initializer, Linkage, Symbol};
use gisel::{Error, FuncId, Loc, Module, Result};
use gisel_amdgpu_isa::Features;
use slotmap::SecondaryMap;
use std::cell::OnceCell;
use std::ops::Range;
use symbols::{Binding, check_section, suits_assembly};
use usage::CallUsage;

/// A function in the text.
struct Placed<'a> {
    id: FuncId,
    name: &'a str,
    binding: Binding,
    is_kernel: bool,
    code: Range<usize>,
    lines: Range<usize>,
}

/// All that a code object or its assembly holds.
struct Image<'a> {
    /// With the settings of the whole code object.
    target: Target,
    module: &'a Module,
    text: &'a Text,
    functions: Vec<Placed<'a>>,
    function_indices: OnceCell<SecondaryMap<FuncId, usize>>,
    kernels: Vec<Kernel<'a>>,
    data: Data<'a>,
}

pub fn code_object(target: &Target, module: &Module, emitter: &mut Emitter) -> Result<CodeObject> {
    Image::new(target, module, emitter)?.code_object()
}

pub fn assembly(target: &Target, module: &Module, emitter: &mut Emitter) -> Result<Assembly> {
    Ok(Image::new(target, module, emitter)?.assembly())
}

pub fn both(
    target: &Target,
    module: &Module,
    emitter: &mut Emitter,
) -> Result<(CodeObject, Assembly)> {
    let image = Image::new(target, module, emitter)?;
    Ok((image.code_object()?, image.assembly()))
}

/// Fails if no launch could add the local memory that the caller says it will.
fn check_launch_lds(target: &Target, kernel: &Function) -> Result<()> {
    let (own, added) = (FunctionInfo::of(kernel).lds_bytes, target.launch_lds_bytes);
    let limit = target.processor.resources.lds_bytes;
    if own.saturating_add(added) <= limit || added == 0 {
        return Ok(());
    }
    let needs = format!("{own} bytes of local memory and {added} more at launch");
    Err(Error::limit(kernel.loc, format!("the kernel needs {needs}, and the limit is {limit}")))
}

/// The XNACK and SRAMECC settings of the whole code object, on which its functions must agree.
fn target_id_settings(target: &Target, module: &Module) -> Result<ModeRequests> {
    let mut all = ModeRequests::default();
    for function in module.function_ids().iter().map(|&id| &module.functions[id]) {
        let Modes { xnack, sramecc, .. } = target.for_function(function).modes;
        for (name, all, own) in
            [("xnack", &mut all.xnack, xnack), ("sramecc", &mut all.sramecc, sramecc)]
        {
            if own.is_some_and(|own| *all.get_or_insert(own) != own) {
                let message =
                    format!("this function's {name} setting differs from an earlier one's");
                return Err(Error::unsupported(function.loc, message));
            }
        }
    }
    Ok(all)
}

/// The hidden arguments that LLVM lists by what the module and the processor have.
fn implied_hidden_arguments(target: &Target, module: &Module) -> Hidden {
    let is_dynamic_lds = |global: &Global| {
        global.space == space::LOCAL
            && (global.initializer == Initializer::External || global.bytes == 0)
    };
    let mut implied = Hidden::empty();
    implied.set(Hidden::PRINTF_BUFFER, module.named_metadata(PRINTF_FORMATS).next().is_some());
    implied.set(Hidden::DYNAMIC_LDS_SIZE, module.globals.values().any(is_dynamic_lds));
    implied.set(Hidden::APERTURES, !target.processor.has(Features::APERTURE_REGISTERS));
    implied
}

impl<'a> Image<'a> {
    fn new(target: &Target, module: &'a Module, emitter: &'a mut Emitter) -> Result<Self> {
        let (text, encoded) = emitter.finish(target);
        let settings = target_id_settings(target, module)?;
        let implied = implied_hidden_arguments(target, module);
        let count = encoded.len();
        let (mut functions, mut kernels) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut usage = None;
        for &Encoded { id, mut allocation, ref callees, ref code, ref lines } in encoded {
            let function = &module.functions[id];
            check_section(&function.symbol, function.loc)?;
            if function.align.is_some_and(|align| align.bytes() > FUNCTION_ALIGN as u64) {
                let message = format!("a function is aligned to at most {FUNCTION_ALIGN} bytes");
                return Err(Error::limit(function.loc, message));
            }
            functions.push(Placed {
                id,
                name: &function.name,
                binding: Binding::of_function(function),
                is_kernel: function.convention.is_entry,
                code: code.clone(),
                lines: lines.clone(),
            });
            if function.convention.is_entry {
                let (info, abi) =
                    (FunctionInfo::of(function), Abi::new(function, target.processor, target.wave));
                check_launch_lds(target, function)?;
                let target = target.with_requests(settings.or(info.modes));
                if !callees.is_empty() {
                    let usage = usage.get_or_insert_with(|| CallUsage::new(module, encoded));
                    // Its own occupancy counts the local memory that is added at launch.
                    let most = allocation.occupancy;
                    allocation = usage.of_kernel(&target, id, function)?;
                    allocation.occupancy = allocation.occupancy.min(most);
                }
                let kernel = Kernel {
                    target,
                    function,
                    info,
                    symbol: [&function.name, ".kd"].concat(),
                    segment: Segment::new(function, &abi, implied)?,
                    abi,
                    allocation,
                    code_bytes: code.len(),
                };
                kernels.push_mut(kernel).check()?;
            }
        }
        let data = Data::new(module, &text.fixups, (kernels.len() * DESCRIPTOR_BYTES) as u64)?;
        let image = Image {
            target: target.with_requests(settings),
            module,
            text,
            functions,
            function_indices: OnceCell::new(),
            kernels,
            data,
        };
        image.check_names(encoded.iter().map(|it| module.functions[it.id].loc))?;
        Ok(image)
    }

    fn code_object(&self) -> Result<CodeObject> {
        self.check_defined()?;
        let mut bytes = elf::write(self);
        dwarf::add_line_tables(self, &mut bytes)?;
        Ok(CodeObject { bytes, kernels: self.stats() })
    }

    fn assembly(&self) -> Assembly {
        Assembly { text: self.to_string(), kernels: self.stats() }
    }

    fn version(&self) -> u8 {
        self.target.code_object_version()
    }

    /// Where a function is in the text, unless another module defines it.
    fn function(&self, id: FuncId) -> Option<&Placed<'a>> {
        let indices = || {
            self.functions.iter().zip(0..).map(|(function, index)| (function.id, index)).collect()
        };
        self.function_indices.get_or_init(indices).get(id).map(|&index| &self.functions[index])
    }

    /// The loader binds no functions, so a code object must have all that it names. A weak one is null.
    fn check_defined(&self) -> Result<()> {
        let in_code = self.text.fixups.iter().map(|fixup| (fixup.symbol.target, fixup.loc));
        let in_data = self.data.variables.iter().flat_map(|variable| {
            variable.relocations().iter().map(|it| (it.target, variable.global.loc))
        });
        for (symbol, loc) in in_code.chain(in_data) {
            if let Symbol::Function(id) = symbol
                && self.function(id).is_none()
                && self.module.functions[id].linkage != Linkage::ExternWeak
            {
                let name = self.module.functions[id].name.escape_debug();
                let message = format!(
                    "`{name}` is called but not defined; link its definition into the module"
                );
                return Err(Error::unsupported(loc, message));
            }
        }
        Ok(())
    }

    /// Refuses the names that no symbol can have.
    fn check_names(&self, function_locs: impl Iterator<Item = Loc>) -> Result<()> {
        let mut names: Vec<_> =
            self.functions.iter().map(|it| it.name).zip(function_locs).collect();
        names.extend(self.kernels.iter().map(|it| (it.symbol.as_str(), it.function.loc)));
        let named = self.data.variables.iter().filter(|it| it.binding.is_some());
        names.extend(named.map(|it| (it.global.name.as_str(), it.global.loc)));
        names.extend(self.module.aliases.iter().map(|it| (it.name.as_str(), it.loc)));
        names.sort_by_key(|&(name, _)| name);
        for (index, &(name, loc)) in names.iter().enumerate() {
            let why = if name.is_empty() || name.contains('\0') {
                "cannot be the name of a symbol"
            } else if self.text.listing.is_some() && !suits_assembly(name) {
                "cannot be written in assembly"
            } else if index > 0 && names[index - 1].0 == name {
                "is also a kernel descriptor's name"
            } else {
                continue;
            };
            return Err(Error::unsupported(loc, format!("{name:?} {why}")));
        }
        Ok(())
    }

    fn stats(&self) -> Vec<KernelStats> {
        let stats = |kernel: &Kernel| KernelStats {
            name: kernel.function.name.clone(),
            code_bytes: kernel.code_bytes,
            sgprs: kernel.sgprs(),
            vgprs: kernel.allocation.vgprs,
            agprs: kernel.allocation.agprs,
            sgpr_spills: kernel.allocation.sgpr_spills,
            vgpr_spills: kernel.allocation.vgpr_spills,
            lds_bytes: kernel.info.lds_bytes,
            scratch_bytes: kernel.allocation.scratch_bytes,
            occupancy: kernel.allocation.occupancy,
        };
        self.kernels.iter().map(stats).collect()
    }
}
