//! From allocated code to machine code. `docs/code-objects.md` describes the steps.

mod assemble;
mod code;
mod flow;
mod hazards;
mod hints;
mod lower;
mod model;
mod pairs;
mod shrink;
mod tidy;
mod waits;

pub use assemble::{Fixup, Line, Text};

use crate::Target;
use crate::regalloc::Allocation;
use crate::target::registers;
use assemble::Assembler;
use code::Code;
use gisel::ir::Function;
use gisel::{Error, FuncId, Loc, Result};
use gisel_amdgpu_isa::{Family, Features, WaveSize};
use model::Model;
use std::ops::Range;

pub const FUNCTION_ALIGN: usize = 256;
const S_NOP: u32 = 0xbf80_0000;
const S_CODE_END: u32 = 0xbf9f_0000;

/// Encodes the functions of one module. It keeps its memory.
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
}

/// Where a function is in the module's code.
pub struct Encoded {
    pub id: FuncId,
    pub allocation: Allocation,
    pub code: Range<usize>,
    pub lines: Range<usize>,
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
    /// Starts a module, whose instructions are kept for assembly if it `lists`.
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

    /// Ends the module's code, and says where each function is in it.
    pub fn finish(&mut self, target: &Target) -> (&Text, &[Encoded]) {
        // The instruction cache fetches whole lines ahead, which must not be past the segment.
        let (line, lines, dword) = match target.processor.family {
            Family::Gfx90a | Family::Gfx942 => (64, 16, S_NOP),
            Family::Gfx10 => (64, 3, S_CODE_END),
            Family::Gfx11 | Family::Gfx12 => (128, 3, S_CODE_END),
            _ => (4, 0, S_NOP),
        };
        let end = self.text.bytes.len().next_multiple_of(line) + lines * line;
        pad(&mut self.text.bytes, end, dword);
        (&self.text, &self.encoded)
    }
}
