//! From allocated code to a code object. `docs/code-objects.md` describes the steps.

mod arguments;
mod assemble;
mod code;
mod data;
mod descriptor;
mod elf;
mod flow;
mod hazards;
mod hints;
mod listing;
mod lower;
mod metadata;
mod model;
mod output;
mod pairs;
mod shrink;
mod tidy;
mod waits;

pub use output::{Assembly, CodeObject, KernelStats};

use crate::Target;
use crate::abi::Abi;
use crate::allocate::Allocation;
use crate::dialect::space;
use crate::registers;
use arguments::Segment;
use assemble::{Assembler, Text};
use code::Code;
use data::Data;
use descriptor::{DESCRIPTOR_BYTES, Kernel};
use gisel::ir::{Function, Global, Initializer, Linkage};
use gisel::{Error, FuncId, Loc, Module, Result};
use gisel_amdgpu_isa::{Family, Features, WaveSize};
use model::Model;
use std::ops::Range;

const FUNCTION_ALIGN: usize = 256;
const S_NOP: u32 = 0xbf80_0000;
const S_CODE_END: u32 = 0xbf9f_0000;

/// Encodes the functions of one module, then writes them out together. It keeps its memory.
#[derive(Default)]
pub struct Emitter {
    /// Whether each pseudo stays an instruction of its own, in its place.
    pub is_literal: bool,
    code: Code,
    tidier: tidy::Tidier,
    pairs: pairs::Pairs,
    waits: waits::Waits,
    hazards: hazards::Hazards,
    assembler: Assembler,
    text: Text,
    encoded: Vec<Encoded>,
    note: Vec<u8>,
}

struct Encoded {
    id: FuncId,
    allocation: Allocation,
    code: Range<usize>,
    lines: Range<usize>,
}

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

fn model_of(target: &Target) -> Result<Model> {
    Model::new(target).ok_or_else(|| {
        let cause = format!(
            "there are no code objects before gfx8, and so none for {}; use --emit mir",
            target.processor()
        );
        Error::unsupported(Loc::UNKNOWN, cause)
    })
}

fn pad(bytes: &mut Vec<u8>, end: usize, dword: u32) {
    let start = bytes.len();
    bytes.resize(end, 0);
    bytes[start..].as_chunks_mut().0.fill(dword.to_le_bytes());
}

impl Emitter {
    /// Starts a module, whose instructions are kept for [`Emitter::assembly`] if it `lists`.
    pub fn start(&mut self, target: &Target, lists: bool) -> Result<()> {
        self.text.bytes.clear();
        self.text.fixups.clear();
        self.text.listing = lists.then(Vec::new);
        self.encoded.clear();
        model_of(target).map(drop)
    }

    /// Takes an allocated function to machine instructions.
    pub fn lower(&mut self, target: &Target, function: &Function) -> Result<()> {
        lower::lower(target, model_of(target)?, function, &mut self.code)?;
        if !self.is_literal {
            self.tidier.run(target, &mut self.code);
            if target.processor.has(Features::VOPD) && target.wave == WaveSize::Wave32 {
                self.pairs.run(target.processor, &mut self.code);
            }
            self.code.compact();
            tidy::shorten_exits(&mut self.code);
        }
        if target.processor.family == Family::Gfx90a {
            hazards::guard_shifts(&mut self.code);
        }
        Ok(())
    }

    pub fn insert_waits(&mut self, target: &Target, function: &Function) {
        self.waits.run(target.processor, function.convention.is_entry, &mut self.code);
    }

    pub fn cure_hazards(&mut self, target: &Target, function: &Function) {
        self.hazards.run(target, function.convention.is_entry, &mut self.code);
        hints::add(target.processor, &mut self.code);
    }

    /// Appends the function that was lowered last to the module's code.
    pub fn encode(&mut self, target: &Target, id: FuncId, allocation: Allocation) -> Result<()> {
        let text = &mut self.text;
        let start = text.bytes.len().next_multiple_of(FUNCTION_ALIGN);
        pad(&mut text.bytes, start, S_NOP);
        let line_count = |text: &Text| text.listing.as_ref().map_or(0, Vec::len);
        let first_line = line_count(text);
        let pair = allocation.long_branch_pair.and_then(registers::numbers);
        self.assembler.run(target, &self.code, pair.map(|it| it.1.start as u8), text)?;
        let (code, lines) = (start..text.bytes.len(), first_line..line_count(text));
        self.encoded.push(Encoded { id, allocation, code, lines });
        Ok(())
    }

    /// Frees all but the module's code.
    pub fn shed(&mut self) {
        let Emitter { is_literal, text, encoded, .. } = std::mem::take(self);
        *self = Emitter { is_literal, text, encoded, ..Emitter::default() };
    }

    /// Moves the functions that `other` has encoded behind this one's.
    pub fn append(&mut self, other: &mut Emitter) {
        let start = self.text.bytes.len().next_multiple_of(FUNCTION_ALIGN);
        pad(&mut self.text.bytes, start, S_NOP);
        let first_line = self.text.listing.as_ref().map_or(0, Vec::len);
        self.text.append(&mut other.text);
        let shifted = |range: Range<usize>, by| range.start + by..range.end + by;
        self.encoded.extend(other.encoded.drain(..).map(|it| Encoded {
            code: shifted(it.code, start),
            lines: shifted(it.lines, first_line),
            ..it
        }));
    }

    pub fn code_object(&mut self, target: &Target, module: &Module) -> Result<CodeObject> {
        let mut note = std::mem::take(&mut self.note);
        let image = self.image(target, module)?;
        let object = CodeObject { bytes: elf::write(&image, &mut note), kernels: image.stats() };
        self.note = note;
        Ok(object)
    }

    pub fn assembly(&mut self, target: &Target, module: &Module) -> Result<Assembly> {
        let image = self.image(target, module)?;
        Ok(Assembly { text: image.to_string(), kernels: image.stats() })
    }

    fn image<'a>(&'a mut self, target: &'a Target, module: &'a Module) -> Result<Image<'a>> {
        // The instruction cache fetches whole lines ahead, which must not be past the segment.
        let (line, lines, dword) = match target.processor.family {
            Family::Gfx90a | Family::Gfx942 => (64, 16, S_NOP),
            Family::Gfx10 => (64, 3, S_CODE_END),
            Family::Gfx11 | Family::Gfx12 => (128, 3, S_CODE_END),
            _ => (4, 0, S_NOP),
        };
        let end = self.text.bytes.len().next_multiple_of(line) + lines * line;
        pad(&mut self.text.bytes, end, dword);

        let is_dynamic_lds = |global: &Global| {
            global.space == space::LOCAL && global.initializer == Initializer::External
        };
        let has_dynamic_lds = module.globals.values().any(is_dynamic_lds);
        let count = self.encoded.len();
        let (mut functions, mut kernels) = (Vec::with_capacity(count), Vec::with_capacity(count));
        for &Encoded { id, allocation, ref code, ref lines } in &self.encoded {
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
        let data = Data::new(module, &self.text.fixups, (kernels.len() * DESCRIPTOR_BYTES) as u64)?;
        let image = Image { target, text: &self.text, functions, kernels, data };
        image.check_names(self.encoded.iter().map(|it| module.functions[it.id].loc))?;
        Ok(image)
    }
}

impl Image<'_> {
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
