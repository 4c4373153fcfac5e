//! Writes a module's machine code and data as a code object, or as assembly.

mod arguments;
mod data;
mod descriptor;
mod elf;
mod listing;
mod metadata;
mod output;

pub use output::{Assembly, CodeObject, KernelStats};

use crate::Target;
use crate::emit::{Emitter, Encoded, FUNCTION_ALIGN, Text};
use crate::target::abi::Abi;
use crate::target::dialect::space;
use arguments::Segment;
use data::Data;
use descriptor::{DESCRIPTOR_BYTES, Kernel};
use gisel::ir::{Global, Initializer, Linkage};
use gisel::{Error, Loc, Module, Result};
use std::ops::Range;

/// A function in the text.
struct Placed<'a> {
    name: &'a str,
    is_kernel: bool,
    code: Range<usize>,
    lines: Range<usize>,
}

/// All that a code object or its assembly holds.
struct Image<'a> {
    target: &'a Target,
    text: &'a Text,
    functions: Vec<Placed<'a>>,
    kernels: Vec<Kernel<'a>>,
    data: Data<'a>,
}

pub fn code_object(target: &Target, module: &Module, emitter: &mut Emitter) -> Result<CodeObject> {
    let image = Image::new(target, module, emitter)?;
    Ok(CodeObject { bytes: elf::write(&image), kernels: image.stats() })
}

pub fn assembly(target: &Target, module: &Module, emitter: &mut Emitter) -> Result<Assembly> {
    let image = Image::new(target, module, emitter)?;
    Ok(Assembly { text: image.to_string(), kernels: image.stats() })
}

impl<'a> Image<'a> {
    fn new(target: &'a Target, module: &'a Module, emitter: &'a mut Emitter) -> Result<Self> {
        let (text, encoded) = emitter.finish(target);
        let is_dynamic_lds = |global: &Global| {
            global.space == space::LOCAL && global.initializer == Initializer::External
        };
        let has_dynamic_lds = module.globals.values().any(is_dynamic_lds);
        let count = encoded.len();
        let (mut functions, mut kernels) = (Vec::with_capacity(count), Vec::with_capacity(count));
        for &Encoded { id, allocation, ref code, ref lines } in encoded {
            let function = &module.functions[id];
            let (name, is_kernel) = (&function.name, function.convention.is_entry);
            functions.push(Placed { name, is_kernel, code: code.clone(), lines: lines.clone() });
            if is_kernel {
                let abi = Abi::new(function, target.processor, target.wave);
                let segment = Segment::new(target.processor, function, &abi, has_dynamic_lds)
                    .ok_or_else(|| {
                        Error::limit(function.loc, "the arguments take too many bytes")
                    })?;
                let (code_bytes, symbol) = (code.len(), [name, ".kd"].concat());
                kernels
                    .push_mut(Kernel {
                        target,
                        function,
                        symbol,
                        abi,
                        allocation,
                        segment,
                        code_bytes,
                    })
                    .check()?;
            }
        }
        let data = Data::new(module, &text.fixups, (kernels.len() * DESCRIPTOR_BYTES) as u64)?;
        let image = Image { target, text, functions, kernels, data };
        image.check_names(encoded.iter().map(|it| module.functions[it.id].loc))?;
        Ok(image)
    }

    /// Refuses the names that no symbol can have.
    fn check_names(&self, function_locs: impl Iterator<Item = Loc>) -> Result<()> {
        let mut names: Vec<_> =
            self.functions.iter().map(|it| it.name).zip(function_locs).collect();
        names.extend(self.kernels.iter().map(|it| (it.symbol.as_str(), it.function.loc)));
        let variables = self.data.variables.iter();
        let named =
            variables.filter(|it| it.place.is_none() || it.global.linkage == Linkage::External);
        names.extend(named.map(|it| (it.global.name.as_str(), it.global.loc)));
        names.sort_by_key(|&(name, _)| name);
        for (index, &(name, loc)) in names.iter().enumerate() {
            // The assembler keeps names with a leading dot for its labels and sections.
            let is_unspeakable = || name.starts_with('.') || name.contains(char::is_control);
            let why = match () {
                () if name.is_empty() || name.contains('\0') => "cannot be the name of a symbol",
                () if self.text.listing.is_some() && is_unspeakable() => {
                    "cannot be written in assembly"
                }
                () if index > 0 && names[index - 1].0 == name => {
                    "is also a kernel descriptor's name"
                }
                () => continue,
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
            lds_bytes: kernel.lds_bytes(),
            scratch_bytes: kernel.allocation.scratch_bytes,
            occupancy: kernel.allocation.occupancy,
        };
        self.kernels.iter().map(stats).collect()
    }
}
