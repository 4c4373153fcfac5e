//! Makes [`Code`] from selected instructions, by splitting each virtual register into 32-bit
//! values.
//!
//! A copy within a file is coalesced at once: it only gives its values another name. A
//! `REG_SEQUENCE` makes a group of its values, and copies any that are in another group already, so
//! that no value is ever wanted in two registers.

mod accumulators;
mod assembly;
mod calls;
mod copies;
mod descriptors;
mod machine;
mod tuple_uses;
mod tuples;

use super::code::*;
use crate::machine::frame::Frame;
use crate::machine::instructions::pseudo_of;
use crate::machine::lower_exec::ExecLowering;
pub use accumulators::has_mfma;
use gisel::analysis::cfg::Cfg;
use gisel::ir::{Block, Body, Inst, Operand, PhysReg, Reg, op};
use gisel::{Error, Result};
use gisel_amdgpu_isa::{Processor, Pseudo, PseudoFlags};
use std::ops::Range;
use tuples::{Name, Names, class_of, current};

#[derive(Default)]
pub struct Flattener {
    names: Names,
    descriptors: descriptors::Descriptors,
    tuple_uses: tuple_uses::TupleUses,
    accumulators: accumulators::Accumulators,
    /// Values that were copied to physical registers, until the instruction that reads those.
    pending: Vec<Word>,
    block: BlockData,
    /// The physical registers that instructions name, which no value may have.
    pub named: PerFile<RegSet>,
    /// The registers that hold inputs.
    pub inputs: PerFile<RegSet>,
    /// The registers in which calls pass values, either way.
    pub passed: PerFile<RegSet>,
    /// The registers of the function's own results.
    pub returned: PerFile<RegSet>,
    /// The registers that some call may change.
    pub clobbered: PerFile<RegSet>,
    /// The results of the block's last call, if it has had one, from the first VGPR on.
    call_results: Option<Range<usize>>,
    /// How many fences, barriers and the like there are. They expand to long code without operands.
    pub barriers: usize,
    /// Whether there is a trap that the emitter expands to a branch.
    pub branches_to_trap: bool,
}

/// What flattening one function reads and writes.
pub struct Walk<'a> {
    pub body: &'a mut Body,
    pub code: &'a mut Code,
    pub cfg: &'a Cfg,
    pub exec: &'a ExecLowering,
    pub frame: &'a Frame,
    /// The pointer from which a kernel's arguments can be rematerialised.
    pub kernarg_pointer: Option<PhysReg>,
    /// How many words of MFMA accumulators go in AGPRs.
    pub agpr_quota: u32,
    pub processor: &'static Processor,
    /// The registers that the function may use.
    pub allowed: &'a PerFile<RegSet>,
}

impl Walk<'_> {
    #[inline]
    fn uses_agprs(&self) -> bool {
        self.agpr_quota != 0
    }

    /// Whether a `REG_SEQUENCE` can be grouped at its first use. With one block, that use dominates
    /// the others.
    #[inline]
    fn groups_lazily(&self) -> bool {
        self.body.block_count() == 1 && !self.uses_agprs()
    }
}

#[cold]
fn unsupported<T>(body: &Body, inst: Inst, what: &str) -> Result<T> {
    let cause = format!("registers cannot be allocated for {}: {what}", body.info(inst).name);
    Err(Error::unsupported(body.loc(inst), cause))
}

/// The registers that `inst` reads, if it is the copy of an input.
#[inline]
fn input_of(body: &Body, inst: Inst) -> Option<(File, Range<u16>)> {
    if body.opcode(inst) != op::COPY {
        return None;
    }
    let ([Operand::Reg(_)], &[Operand::Phys(from), ..]) = (body.defs(inst), body.uses(inst)) else {
        return None;
    };
    allocatable(from).filter(|(file, regs)| *file == File::Vector || regs.end <= VCC)
}

/// The value that a register holds on entry.
fn input(code: &Code, file: File, at: u16) -> Option<Value> {
    let mut inputs = code.words[code.ops[0].defs()].iter();
    inputs.find(|word| (word.file, word.at()) == (file, at)).map(|word| word.value)
}

impl Flattener {
    pub fn run(&mut self, walk: &mut Walk) -> Result<()> {
        walk.code.clear();
        self.names.reset(walk.body);
        self.pending.clear();
        (self.named, self.inputs, self.barriers, self.branches_to_trap) = Default::default();
        (self.passed, self.returned, self.clobbered) = Default::default();
        if !walk.groups_lazily() {
            self.tuple_uses.run(walk.body);
        }
        if walk.uses_agprs() {
            self.accumulators.choose(walk.body, walk.agpr_quota);
        }
        self.define_inputs(walk);
        let mut start = 0;
        for block in walk.body.blocks() {
            (self.block, self.call_results) = Default::default();
            let insts = std::mem::take(walk.body.insts_mut(block));
            let flattened = self.instructions(walk, block, &insts);
            *walk.body.insts_mut(block) = insts;
            flattened?;
            self.block.ops = start..walk.code.ops.len();
            start = self.block.ops.end;
            self.check_block(walk, block)?;
            walk.code.blocks.push(self.block.clone());
        }
        walk.code.block_ids().skip(1).try_for_each(|block| self.fill_phis(walk, block))
    }

    fn instructions(&mut self, walk: &mut Walk, block: Block, insts: &[Inst]) -> Result<()> {
        for &inst in insts {
            match pseudo_of(walk.body, inst) {
                Some(pseudo) => self.machine(walk, inst, pseudo)?,
                None if walk.body.opcode(inst) == op::PHI => self.phi(walk, block, inst),
                None if walk.body.opcode(inst).is_inline_asm() => self.assembly(walk, inst)?,
                None => self.rename(walk, inst)?,
            }
        }
        Ok(())
    }

    /// Refuses hand-written MIR that the later passes could not allocate.
    fn check_block(&self, walk: &Walk, block: Block) -> Result<()> {
        let (body, code) = (&*walk.body, &*walk.code);
        let last = body.terminator(block);
        if !self.pending.is_empty() {
            return unsupported(body, last, "its block sets a register that it does not read");
        }
        let falls_through = |it: Pseudo| {
            it.info().flags.contains(PseudoFlags::BRANCH)
                && !it.info().flags.contains(PseudoFlags::BARRIER)
        };
        if pseudo_of(body, last).is_some_and(falls_through) {
            return unsupported(body, last, "no S_BRANCH follows it");
        }
        if self.block.changes_exec {
            let ops = &code.ops[self.block.ops.clone()];
            let span = all_lanes_span(ops, self.block.phis);
            let is_vector =
                |op: &&Op| code.words[op.words()].iter().any(|it| it.file.is_per_lane());
            let early = ops[self.block.phis..span.start].iter().find(is_vector);
            let late = ops.get(span.end + 1);
            if let Some(op) = early.or(late) {
                return unsupported(body, op.inst, "EXEC changes in the middle of its block");
            }
        }
        Ok(())
    }

    /// Gives `reg` new, consecutively numbered values, in AGPRs or else in the file of its class.
    /// Returns the first word of the result.
    #[inline(always)]
    fn define(&mut self, body: &Body, code: &mut Code, reg: Reg, in_agprs: bool) -> Word {
        let (class, width) = class_of(body, reg);
        let file = if in_agprs { File::Accumulator } else { class };
        let start = self.names.words.len();
        let (is_in_file, is_tuple) = (!in_agprs, !in_agprs);
        self.names.of[reg] = Name { start: start as u32, width, file: class, is_in_file, is_tuple };
        let value = code.new_value(file, current(code));
        self.names.words.push(value);
        if width > 1 {
            self.names.words.extend((1..width).map(|_| code.new_value(file, current(code))));
            code.new_group(&self.names.words[start..]);
        }
        Word { width, ..Word::single(value, file) }
    }

    fn define_inputs(&mut self, walk: &mut Walk) {
        let (body, code) = (&*walk.body, &mut *walk.code);
        let insts = body.insts(Block::ENTRY);
        // After a call, the registers hold its results.
        let is_call = |&inst: &Inst| pseudo_of(body, inst) == Some(Pseudo::SI_CALL);
        let first_call = walk.frame.has_calls.then(|| insts.iter().position(is_call)).flatten();
        for (file, regs) in insts[..first_call.unwrap_or(insts.len())]
            .iter()
            .filter_map(|&inst| input_of(body, inst))
        {
            let start = self.names.words.len();
            for at in regs.clone().filter(|&at| !self.inputs[file].contains(at)) {
                let value = code.new_value(file, Block::ENTRY);
                if file == File::Scalar {
                    code.values[value].origin = Origin::ScalarInput;
                }
                code.words.push(Word::fixed(value, file, at));
                self.names.words.push(value);
            }
            self.inputs[file].insert_run(regs.start, regs.len() as u16);
            let values = &self.names.words[start..];
            if values.len() > 1 && values.len() == regs.len() {
                code.new_group(values);
            }
        }
        code.ops.push(Op {
            kind: Kind::Inputs,
            effects: Effects::empty(),
            freedom: Freedom::Barrier,
            inst: insts[0],
            start: 0,
            middle: 0,
            end: code.words.len() as u32,
        });
    }

    /// Makes a phi for each word. [`Flattener::fill_phis`] gives them their inputs.
    fn phi(&mut self, walk: &mut Walk, block: Block, inst: Inst) {
        let uses_agprs = walk.uses_agprs();
        let (body, code) = (&*walk.body, &mut *walk.code);
        let result = body.result(inst);
        let is_in_agprs = |&input: &Operand| {
            let is_known = input.as_reg().is_some_and(|reg| self.names.of[reg].width != 0);
            let first = is_known.then(|| self.names.values_of(code, input)[0]);
            first.and_then(|it| code.values.get(it)).is_some_and(|it| it.file == File::Accumulator)
        };
        let in_agprs = uses_agprs
            && (self.accumulators.is_in_agprs(result) || body.uses(inst).iter().any(is_in_agprs));
        let Word { file, width, .. } = self.define(body, code, result, in_agprs);
        for &value in self.names.values(self.names.of[result]) {
            let (start, preds) = (code.words.len(), walk.cfg.preds(block).len());
            code.words.resize(start + preds, Word::single(Value::NONE, file));
            let op = code.new_op(Kind::Phi, inst, Some(value), None);
            code.ops.push(Op { start: start as u32, ..op });
        }
        self.block.phis += usize::from(width);
    }

    fn fill_phis(&self, walk: &mut Walk, block: Block) -> Result<()> {
        let (body, code) = (&*walk.body, &mut *walk.code);
        let mut position = code.blocks[block].ops.start;
        for &phi in body.phis(block) {
            let result = self.names.of[body.result(phi)];
            for pair in body.uses(phi).chunks_exact(2) {
                let fits = |input: &Name| (input.file, input.width) == (result.file, result.width);
                let Some(input) = self.names.get(code, pair[0]).filter(fits) else {
                    return unsupported(body, phi, "an input is not in the file of its result");
                };
                let pred = pred_index(walk.cfg.preds(block), pair[1].block());
                for (op, &value) in code.ops[position..].iter().zip(self.names.values(input)) {
                    code.words[op.start as usize + pred].value = value;
                }
            }
            position += usize::from(result.width);
        }
        Ok(())
    }
}
