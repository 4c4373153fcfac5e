//! From allocated code to machine code.
//!
//! Each step is a method of [`Emitter`], and leaves code that [`Emitter::display`] can print. In
//! order:
//!
//! | Step | Job | Optional |
//! | --- | --- | --- |
//! | [`lower`](Emitter::lower) | Pseudos become instructions, with the memory model's sequences | |
//! | [`peephole`](Emitter::peephole) | Removes redundant scalar work, and forms `v_cmpx` | Yes |
//! | [`form_vopd`](Emitter::form_vopd) | Pairs vector instructions for dual issue | Yes |
//! | [`avoid_errata`](Emitter::avoid_errata) | Rewrites what the processor executes wrongly | |
//! | [`insert_waits`](Emitter::insert_waits) | Waits for memory | |
//! | [`fix_hazards`](Emitter::fix_hazards) | Wait states and waits for the ALUs | |
//! | [`insert_hints`](Emitter::insert_hints) | `s_clause` and `s_delay_alu` | Yes |
//! | [`encode`](Emitter::encode) | Bytes, with branches resolved | |
//!
//! Waits, mitigations and hints are fields of the instruction that they precede, so no step has to move
//! the code to insert one.

mod assembly;
mod code;
mod dataflow;
mod encode;
mod errata;
mod hazards;
mod hints;
mod indexing;
mod lines;
mod lower;
mod memory_model;
mod peephole;
mod preload;
mod print;
mod shrink;
#[cfg(test)]
mod tests;
mod vopd;
mod waits;
mod wide_moves;

pub use encode::{Fixup, Line, Text};

use crate::Target;
use crate::regalloc::Allocation;
use crate::target::abi::Preload;
use crate::target::registers;
use code::Code;
use gisel::ir::Function;
use gisel::{Error, FuncId, Loc, Module, Result};
use gisel_amdgpu_isa::{Opcode, Prefetch};
use memory_model::MemoryModel;
use std::fmt::Display;
use std::ops::Range;

pub const FUNCTION_ALIGN: usize = 256;
const S_NOP: u32 = 0xbf80_0000;
const S_CODE_END: u32 = 0xbf9f_0000;

/// Encodes the functions of one module. It keeps its memory.
#[derive(Default)]
pub struct Emitter {
    /// The function in hand.
    code: Code,
    preload: Option<Preload>,
    peephole: peephole::Peephole,
    vopd: vopd::Pairing,
    waits: waits::Waits,
    hazards: hazards::Hazards,
    delays: hints::Delays,
    encoder: encode::Encoder,
    text: Text,
    encoded: Vec<Encoded>,
}

/// Where a function is in the module's code.
pub struct Encoded {
    pub id: FuncId,
    pub allocation: Allocation,
    /// The callee of each of its calls, if it is known.
    pub callees: Vec<Option<FuncId>>,
    pub code: Range<usize>,
    pub lines: Range<usize>,
}

fn pad(bytes: &mut Vec<u8>, end: usize, dword: u32) {
    let start = bytes.len();
    bytes.resize(end, 0);
    bytes[start..].as_chunks_mut().0.fill(dword.to_le_bytes());
}

impl Emitter {
    /// Starts a module, and keeps its instructions for a listing if `lists` is set.
    pub fn start(&mut self, target: &Target, lists: bool) -> Result<()> {
        self.text.bytes.clear();
        self.text.fixups.clear();
        self.text.listing = lists.then(Vec::new);
        self.encoded.clear();
        if !lists && !target.processor.has_hsa() {
            let name = target.processor();
            let cause = format!("{name} has no HSA, and so no code objects; use --emit asm or mir");
            return Err(Error::unsupported(Loc::UNKNOWN, cause));
        }
        Ok(())
    }

    /// Takes an allocated function to machine instructions. The later steps work on these.
    pub fn lower(&mut self, target: &Target, function: &Function) -> Result<()> {
        self.preload = Preload::of(function, target.processor, target.wave);
        lower::lower(target, MemoryModel::new(target), function, &mut self.code)
    }

    pub fn peephole(&mut self, target: &Target) {
        self.peephole.run(target, &mut self.code);
    }

    /// Needs a processor and a wave size that have VOPD.
    pub fn form_vopd(&mut self, target: &Target) {
        self.vopd.run(target.processor, &mut self.code);
    }

    pub fn avoid_errata(&mut self, target: &Target) {
        errata::avoid(target.processor, &mut self.code);
    }

    pub fn insert_waits(&mut self, target: &Target) {
        self.waits.run(target.processor, &mut self.code);
    }

    /// A wait counts as a wait state, so this follows [`Emitter::insert_waits`].
    pub fn fix_hazards(&mut self, target: &Target) {
        self.hazards.run(target, &mut self.code);
    }

    /// A clause holds no wait or mitigation, so this follows [`Emitter::fix_hazards`].
    pub fn insert_hints(&mut self, target: &Target) {
        hints::insert(target.processor, &mut self.code, &mut self.delays);
    }

    /// The function in hand as assembly, as the steps so far have left it.
    pub fn display<'a>(&'a self, target: &'a Target, module: &'a Module) -> impl Display {
        print::display(&self.code, target.processor, module)
    }

    /// Appends the function in hand to the module's code.
    pub fn encode(
        &mut self,
        target: &Target,
        id: FuncId,
        mut allocation: Allocation,
    ) -> Result<()> {
        if self.code.has_assembly {
            assembly::count_registers(target, &self.code.ops, &mut allocation);
        }
        let text = &mut self.text;
        let start = text.bytes.len().next_multiple_of(FUNCTION_ALIGN);
        pad(&mut text.bytes, start, S_NOP);
        let line_count = |text: &Text| text.listing.as_ref().map_or(0, Vec::len);
        let first_line = line_count(text);
        let pair = allocation.long_branch_pair.and_then(registers::numbers);
        if let Some(preload) = self.preload {
            self.encoder.put_all(target, preload::prologue(preload), text)?;
        }
        self.encoder.run(target, &self.code, pair.map(|it| it.1.start as u8), text)?;
        let (code, lines) = (start..text.bytes.len(), first_line..line_count(text));
        self.encoded.push(Encoded {
            id,
            allocation,
            callees: std::mem::take(&mut self.code.callees),
            code,
            lines,
        });
        Ok(())
    }

    /// Frees all but the module's code.
    pub fn shed(&mut self) {
        let Emitter { text, encoded, .. } = std::mem::take(self);
        *self = Emitter { text, encoded, ..Emitter::default() };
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
        let Prefetch { line_bytes, lines } = target.processor.resources.prefetch;
        let (line, lines) = (usize::from(line_bytes), usize::from(lines));
        let has_code_end = Opcode::SCodeEnd.info().edition(target.processor).is_some();
        let dword = if has_code_end { S_CODE_END } else { S_NOP };
        let end = self.text.bytes.len().next_multiple_of(line) + lines * line;
        pad(&mut self.text.bytes, end, dword);
        (&self.text, &self.encoded)
    }
}
