//! Makes [`Code`] from selected instructions.
//!
//! A copy within a file only gives its words another name. A sequence joins its words in a group,
//! and copies those that are in another, so that no value is ever wanted in two places.

use super::code::*;
use super::exec::{Change, ExecLowering};
use super::set::RegSet;
use crate::registers::{self, class_info};
use crate::select::opcode;
use gisel::cfg::Cfg;
use gisel::ir::{Bank, Block, Body, Entity, Inst, Operand, PhysReg, Reg, SideTable, op};
use gisel::{Error, Result};
use gisel_amdgpu_isa::{self as isa, ImplicitReg, OperandName, Pseudo, PseudoFlags, PseudoInfo};
use smallvec::SmallVec;

type Values = SmallVec<[Value; 16]>;

/// Pseudos with no encoding that the emitter expands by itself.
const LEFT_TO_EMIT: PseudoFlags = PseudoFlags::SIDE_EFFECTS.union(PseudoFlags::RETURN);

#[derive(Default)]
pub struct Flattener {
    names: Names,
    is_read_whole: SideTable<Reg, bool>,
    /// Values that were copied to physical registers, for the instruction that reads those.
    pending: Vec<Word>,
    sources: Vec<Word>,
    /// The registers that instructions name themselves, and those that hold inputs.
    pub named: PerFile<RegSet>,
    pub inputs: PerFile<RegSet>,
}

/// The values that each register stands for.
#[derive(Default)]
struct Names {
    starts: SideTable<Reg, u32>,
    words: Vec<Value>,
}

impl Names {
    #[inline]
    fn values(&self, body: &Body, operand: Operand) -> &[Value] {
        match operand {
            Operand::Reg(reg) => &self.words[self.starts[reg] as usize..][..shape(body, reg).1],
            Operand::Part(reg, part) => {
                let start = self.starts[reg] as usize + usize::from(part.first);
                &self.words[start..][..part.words.into()]
            }
            _ => &[],
        }
    }

    fn name(&mut self, reg: Reg, values: &[Value]) {
        self.starts[reg] = self.words.len() as u32;
        self.words.extend_from_slice(values);
    }
}

/// What flattening one function reads and writes.
pub struct Walk<'a> {
    pub body: &'a mut Body,
    pub code: &'a mut Code,
    pub cfg: &'a Cfg,
    pub exec: &'a ExecLowering,
    /// The pointer from which a kernel's arguments can be loaded again.
    pub arguments: Option<PhysReg>,
}

fn shape(body: &Body, reg: Reg) -> (Bank, usize) {
    body.class(reg).map(class_info).map_or((Bank::Scalar, 1), |it| (it.bank, it.words.into()))
}

fn unsupported<T>(body: &Body, inst: Inst, what: &str) -> Result<T> {
    let cause = format!("registers cannot be allocated for {}: {what}", body.info(inst).name);
    Err(Error::unsupported(body.loc(inst), cause))
}

/// Whether `values` are neighbours in a group, from a place that suits their alignment.
#[inline]
fn is_tuple(code: &Code, values: &[Value]) -> bool {
    let Some(first) = code.values.get(values[0]) else { return false };
    values.len() == 1
        || first.group != NO_GROUP
            && code.members(first.group)[first.offset.into()..].starts_with(values)
            && u16::from(first.offset) % code.alignment(first.file, values.len() as u16) == 0
}

fn copy(code: &mut Code, inst: Inst, file: File, from: Value) -> Value {
    let to = code.new_value(file, Block::new(code.blocks.len()));
    let op = code.new_copy(inst, to, from);
    code.ops.push(op);
    to
}

/// Replaces `values` by a tuple of copies that nothing else reads.
fn copy_all(code: &mut Code, inst: Inst, file: File, values: &mut [Value]) {
    values.iter_mut().for_each(|value| *value = copy(code, inst, file, *value));
    if values.len() > 1 {
        code.new_group(values);
    }
}

/// Makes a group of `values`, with copies of those that cannot join it.
fn join(code: &mut Code, inst: Inst, file: File, values: &mut [Value]) {
    let mut index = 0;
    while index < values.len() {
        let value = values[index];
        let joining = match code.values.get(value) {
            Some(data) if data.file != file || values[..index].contains(&value) => 0,
            // Its register is given, and seldom suits the tuple.
            Some(data) if data.origin == Origin::ScalarInput => 0,
            Some(data) if data.group == NO_GROUP => 1,
            Some(data) => {
                let members = code.members(data.group);
                let align = usize::from(code.alignment(file, members.len() as u16));
                let fits = values[index..].starts_with(members) && index % align == 0;
                let is_first = !members.iter().any(|member| values[..index].contains(member));
                if fits && is_first { members.len() } else { 0 }
            }
            None => 0,
        };
        if joining == 0 {
            values[index] = copy(code, inst, file, value);
        }
        index += joining.max(1);
    }
    code.new_group(values);
}

impl Flattener {
    pub fn run(&mut self, walk: &mut Walk) -> Result<()> {
        self.names.starts.reset(walk.body.reg_count(), 0);
        self.names.words.clear();
        self.pending.clear();
        (self.named, self.inputs) = Default::default();
        self.find_tuples(walk.body);
        for block in walk.body.blocks() {
            let start = walk.code.ops.len();
            if block == Block::ENTRY {
                self.define_inputs(walk);
            }
            let mut phis = 0;
            for position in 0..walk.body.insts(block).len() {
                let inst = walk.body.insts(block)[position];
                match (walk.body.opcode(inst), pseudo_of(walk.body, inst)) {
                    (_, Some(pseudo)) => self.machine(walk, inst, pseudo)?,
                    (op::PHI, _) => phis += self.phi(walk, inst, walk.cfg.preds(block).len()),
                    _ => self.rename(walk, inst)?,
                }
            }
            let data = BlockData { ops: start..walk.code.ops.len(), phis, ..BlockData::default() };
            self.check_block(walk, block, &data)?;
            walk.code.blocks.push(data);
        }
        walk.code.block_ids().try_for_each(|block| self.fill_phis(walk, block))
    }

    /// Sequences that are only taken apart again need no group.
    fn find_tuples(&mut self, body: &Body) {
        self.is_read_whole.reset(body.reg_count(), false);
        for &inst in body.blocks().rev().flat_map(|block| body.insts(block).iter().rev()) {
            if matches!(body.opcode(inst), op::COPY | op::REG_SEQUENCE)
                && body.defined_regs(inst).any(|reg| !self.is_read_whole[reg])
            {
                continue;
            }
            for operand in body.uses(inst) {
                match *operand {
                    Operand::Part(_, part) if part.words == 1 => {}
                    Operand::Reg(reg) | Operand::Part(reg, _) => self.is_read_whole[reg] = true,
                    _ => {}
                }
            }
        }
    }

    fn check_block(&self, walk: &Walk, block: Block, data: &BlockData) -> Result<()> {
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
        if body.block_count() > 1 {
            let ops = &code.ops[data.ops.clone()];
            let span = full_span(ops, data.phis);
            let is_vector =
                |op: &&Op| code.words[op.words()].iter().any(|it| it.file == File::Vector);
            let early = ops[data.phis..span.start].iter().find(is_vector);
            let late = ops.get(span.end + 1);
            if let Some(op) = early.or(late) {
                return unsupported(body, op.inst, "EXEC changes in the middle of its block");
            }
        }
        Ok(())
    }

    /// Gives `reg` new values, and pushes them as the words of a result.
    #[inline]
    fn define(&mut self, walk: &mut Walk, reg: Reg, operand: u8, role: Role) {
        let (bank, width) = shape(walk.body, reg);
        let (file, start) = (File::of(bank), self.names.words.len());
        self.names.starts[reg] = start as u32;
        for width in (1..=width as u8).rev() {
            let value = walk.code.new_value(file, Block::new(walk.code.blocks.len()));
            self.names.words.push(value);
            walk.code.words.push(Word { value, at: NOWHERE, file, role, operand, width });
        }
        if width > 1 {
            walk.code.new_group(&self.names.words[start..]);
        }
    }

    fn input_of(body: &Body, inst: Inst) -> Option<(File, std::ops::Range<u16>)> {
        match (body.opcode(inst), body.defs(inst), body.uses(inst)) {
            (op::COPY, [Operand::Reg(_)], &[Operand::Phys(from), ..]) => {
                allocatable(from).filter(|(file, regs)| *file == File::Vector || regs.end <= VCC)
            }
            _ => None,
        }
    }

    fn define_inputs(&mut self, walk: &mut Walk) {
        let (body, code) = (&*walk.body, &mut *walk.code);
        let insts = body.insts(Block::ENTRY);
        for (file, regs) in insts.iter().filter_map(|&inst| Self::input_of(body, inst)) {
            let mut values = Values::new();
            for at in regs.clone().filter(|&at| !self.inputs[file].contains(at)) {
                let value = code.new_value(file, Block::ENTRY);
                if file == File::Scalar {
                    code.values[value].origin = Origin::ScalarInput;
                }
                code.words.push(Word { at, role: Role::FIXED, ..Word::single(value, file) });
                values.push(value);
            }
            self.inputs[file].insert_run(regs.start, regs.len() as u16);
            if values.len() > 1 && values.len() == regs.len() {
                code.new_group(&values);
            }
        }
        let (inst, end) = (insts[0], code.words.len() as u32);
        let (kind, is_pure, needs_vcc) = (Kind::Inputs, false, false);
        code.ops.push(Op { kind, is_pure, needs_vcc, inst, start: 0, middle: end, end });
    }

    fn input(code: &Code, file: File, at: u16) -> Option<Value> {
        let mut inputs = code.words[code.ops[0].defs()].iter();
        inputs.find(|word| (word.file, word.at) == (file, at)).map(|word| word.value)
    }

    /// Returns how many phis of one word it becomes.
    fn phi(&mut self, walk: &mut Walk, inst: Inst, preds: usize) -> usize {
        let first = walk.code.words.len();
        self.define(walk, walk.body.result(inst), IMPLICIT, Role::empty());
        let code = &mut *walk.code;
        self.sources.clear();
        self.sources.extend(code.words.drain(first..));
        for result in &self.sources {
            let op = code.new_op(Kind::Phi, inst, Some(result.value), None);
            code.words.extend(std::iter::repeat_n(Word::single(Value::NONE, result.file), preds));
            code.ops.push(Op { end: code.words.len() as u32, ..op });
        }
        self.sources.len()
    }

    fn fill_phis(&self, walk: &mut Walk, block: Block) -> Result<()> {
        let mut position = walk.code.blocks[block].ops.start;
        for &phi in walk.body.phis(block) {
            for pair in walk.body.uses(phi).chunks_exact(2) {
                let file = |reg| File::of(shape(walk.body, reg).0);
                if pair[0].as_reg().map(file) != Some(file(walk.body.result(phi))) {
                    return unsupported(
                        walk.body,
                        phi,
                        "an input is not in the file of its result",
                    );
                }
                let pred = pred_index(walk.cfg.preds(block), pair[1].block());
                for (word, &value) in self.names.values(walk.body, pair[0]).iter().enumerate() {
                    let inputs = walk.code.ops[position + word].middle as usize;
                    walk.code.words[inputs + pred].value = value;
                }
            }
            position += shape(walk.body, walk.body.result(phi)).1;
        }
        Ok(())
    }

    /// A `COPY`, a `REG_SEQUENCE` or an `IMPLICIT_DEF`.
    fn rename(&mut self, walk: &mut Walk, inst: Inst) -> Result<()> {
        let (body, code) = (&*walk.body, &mut *walk.code);
        let (def, uses) = (body.defs(inst)[0], body.uses(inst));
        let Operand::Reg(result) = def else { return self.copy_to_physical(walk, inst) };
        let (bank, width) = shape(body, result);
        let file = File::of(bank);
        let mut values = Values::from_elem(Value::NONE, width);
        if let Some((from, regs)) = Self::input_of(body, inst) {
            for (value, at) in values.iter_mut().zip(regs) {
                match Self::input(code, from, at).filter(|_| code.blocks.is_empty()) {
                    Some(input) => *value = input,
                    None => return unsupported(body, inst, "inputs are read in the first block"),
                }
            }
        } else if let (op::COPY, Some(Operand::Phys(_))) = (body.opcode(inst), uses.first()) {
            return self.copy_as_move(walk, inst, file, width);
        } else {
            for pair in uses.chunks(2) {
                let first =
                    if let Some(Operand::SubReg(part)) = pair.get(1) { part.first } else { 0 };
                let from = self.names.values(body, pair[0]);
                if from.is_empty() || usize::from(first) + from.len() > width {
                    return unsupported(body, inst, "a source is not a virtual register that fits");
                }
                values[first.into()..][..from.len()].copy_from_slice(from);
            }
        }
        let is_foreign =
            |code: &Code, value| code.values.get(value).is_some_and(|it| it.file != file);
        if width > 1 && self.is_read_whole[result] && values.iter().any(|&it| it != Value::NONE) {
            if !is_tuple(code, &values) || is_foreign(code, values[0]) {
                join(code, inst, file, &mut values);
            }
        } else {
            for value in &mut values {
                if is_foreign(code, *value) {
                    *value = copy(code, inst, file, *value);
                }
            }
        }
        self.names.name(result, &values);
        Ok(())
    }

    fn copy_to_physical(&mut self, walk: &mut Walk, inst: Inst) -> Result<()> {
        let body = &*walk.body;
        let (op::COPY, &[Operand::Phys(to)], &[from, ..]) =
            (body.opcode(inst), body.defs(inst), body.uses(inst))
        else {
            return unsupported(body, inst, "its result is not a whole register");
        };
        let values = Values::from_slice(self.names.values(body, from));
        let Some((file, regs)) = allocatable(to).filter(|it| it.1.len() == values.len()) else {
            let width = if to == registers::EXEC || to == registers::VCC { 2 } else { 1 };
            return self.copy_as_move(walk, inst, File::Scalar, width.max(values.len()));
        };
        self.pending.retain(|word| word.file != file || !regs.contains(&word.at));
        for (mut value, at) in values.into_iter().zip(regs) {
            if walk.code.values.get(value).is_none_or(|data| data.file != file) {
                value = copy(walk.code, inst, file, value);
            }
            self.pending.push(Word { at, role: Role::FIXED, ..Word::single(value, file) });
        }
        Ok(())
    }

    /// A copy to or from a special register is an ordinary instruction.
    fn copy_as_move(
        &mut self,
        walk: &mut Walk,
        inst: Inst,
        file: File,
        width: usize,
    ) -> Result<()> {
        let from = walk.body.uses(inst)[0];
        let is_vector = |reg| shape(walk.body, reg).0 == Bank::Vector;
        let pseudo = match (file, width) {
            _ if from.as_reg().is_some_and(is_vector) => None,
            (File::Scalar, 1) => Some(Pseudo::S_MOV_B32),
            (File::Scalar, 2) => Some(Pseudo::S_MOV_B64),
            (File::Vector, 1) => Some(Pseudo::V_MOV_B32_e32),
            _ => None,
        };
        let Some(pseudo) = pseudo else {
            return unsupported(walk.body, inst, "no move goes between these registers");
        };
        walk.body.set_opcode(inst, opcode(pseudo));
        walk.body.set_uses(inst, &[from]);
        self.machine(walk, inst, pseudo)
    }

    /// The pseudos that are two moves of a word each.
    fn wide_move(&mut self, walk: &mut Walk, inst: Inst) -> Result<()> {
        let (body, code) = (&*walk.body, &mut *walk.code);
        let (Operand::Reg(result), from) = (body.defs(inst)[0], body.uses(inst)[0]) else {
            return unsupported(body, inst, "its result is not a virtual register");
        };
        let file = File::of(shape(body, result).0);
        let mut values = Values::from_slice(self.names.values(body, from));
        if let Operand::Imm(bits) = from {
            for half in [bits as i32, (bits >> 32) as i32] {
                let value = code.new_value(file, Block::new(code.blocks.len()));
                code.values[value].origin = Origin::Constant(half);
                let op = code.new_op(Kind::Remake, inst, Some(value), None);
                code.ops.push(op);
                values.push(value);
            }
        } else if values.is_empty() {
            return unsupported(body, inst, "its source is not a constant or a virtual register");
        }
        join(code, inst, file, &mut values);
        self.names.name(result, &values);
        Ok(())
    }

    fn machine(&mut self, walk: &mut Walk, inst: Inst, pseudo: Pseudo) -> Result<()> {
        let info = pseudo.info();
        if info.flags.contains(PseudoFlags::BRANCH) && info.opcode.is_some() {
            walk.code.names_vcc |= info.implicit_uses.contains(&ImplicitReg::Vcc);
            return match walk.body.uses(inst) {
                [Operand::Block(_)] => Ok(()),
                _ => unsupported(walk.body, inst, "it does not branch to a block"),
            };
        }
        match pseudo {
            Pseudo::V_MOV_B64_PSEUDO | Pseudo::S_MOV_B64_IMM_PSEUDO => {
                return self.wide_move(walk, inst);
            }
            Pseudo::SI_PC_ADD_REL_OFFSET => {}
            _ if info.opcode.is_none() && !info.flags.intersects(LEFT_TO_EMIT) => {
                return unsupported(walk.body, inst, "it has no encoding");
            }
            _ => {}
        }
        let exec = [registers::EXEC, registers::EXEC_LO].map(Operand::Phys);
        let writes_exec = info.implicit_defs.contains(&ImplicitReg::Exec)
            || walk.body.defs(inst).iter().any(|def| exec.contains(def));
        let kind = match writes_exec.then(|| walk.exec.change(inst)) {
            None => Kind::Machine,
            Some(Some(Change::Widen)) => Kind::Widen,
            Some(Some(Change::Narrow)) => Kind::Narrow,
            Some(None) => return unsupported(walk.body, inst, "it changes EXEC out of turn"),
        };

        let reads_vcc = self.read_sources(walk, inst, info)?;
        let mut needs_vcc = reads_vcc || info.implicit_defs.contains(&ImplicitReg::Vcc);
        let start = walk.code.words.len() as u32;
        let is_tied = self.sources.iter().any(|word| word.role.contains(Role::TIED));
        for index in 0..walk.body.defs(inst).len() {
            match walk.body.defs(inst)[index] {
                Operand::Reg(reg) => {
                    let mut role = Role::empty();
                    role.set(Role::EARLY, info.operands[index].early_clobber);
                    let ties = |source: &isa::PseudoOperand| source.tied_to == Some(index as u8);
                    role.set(Role::TIED, is_tied && info.operands.iter().any(ties));
                    let is_mask = info.operands[index].kind == isa::OperandKind::LaneMask;
                    role.set(Role::MASK, is_mask && info.flags.contains(PseudoFlags::VALU));
                    self.define(walk, reg, index as u8, role);
                }
                Operand::Phys(reg) => needs_vcc |= self.note_named(reg),
                _ => return unsupported(walk.body, inst, "its result is not a whole register"),
            }
        }
        if needs_vcc && !self.pending.is_empty() {
            self.pending.retain(|word| word.file != File::Scalar || word.at < VCC);
        }
        let code = &mut *walk.code;
        let middle = code.words.len() as u32;
        code.words.extend_from_slice(&self.sources);
        let end = code.words.len() as u32;
        let mut op = Op { kind, is_pure: false, needs_vcc, inst, start, middle, end };
        op.is_pure = start < middle && note_origins(walk, &op, pseudo);
        if is_tied {
            let code = &mut *walk.code;
            let tied = |word: &&Word| word.role.contains(Role::TIED);
            let results = code.words[op.defs()].iter().filter(tied);
            if results.clone().count() != self.sources.iter().filter(tied).count() {
                return unsupported(walk.body, inst, "its tied operands do not match");
            }
            for (source, result) in self.sources.iter().filter(tied).zip(results) {
                code.values[source.value].feeds = result.value;
            }
        }
        walk.code.ops.push(op);
        Ok(())
    }

    /// Keeps values out of a register that an instruction names. Returns whether it is VCC.
    fn note_named(&mut self, reg: PhysReg) -> bool {
        let Some((file, regs)) = allocatable(reg) else { return false };
        let is_vcc = file == File::Scalar && regs.end > VCC;
        if !is_vcc {
            self.named[file].insert_run(regs.start, regs.len() as u16);
        }
        is_vcc
    }

    /// Fills `sources`, after any copies that they need. Returns whether VCC is read.
    fn read_sources(&mut self, walk: &mut Walk, inst: Inst, info: &PseudoInfo) -> Result<bool> {
        let (body, code) = (&*walk.body, &mut *walk.code);
        self.sources.clear();
        let returns = info.flags.contains(PseudoFlags::RETURN);
        let mut reads_vcc = info.implicit_uses.contains(&ImplicitReg::Vcc);
        for (index, &operand) in body.uses(inst).iter().enumerate() {
            let reg = match operand {
                Operand::Reg(reg) | Operand::Part(reg, _) => reg,
                Operand::Phys(reg) if !returns => {
                    reads_vcc |= self.note_named(reg);
                    continue;
                }
                _ => continue,
            };
            let slot = &info.operands[usize::from(info.defs) + index];
            let file = File::of(shape(body, reg).0);
            let mut values = self.names.values(body, operand);
            let mut role = Role::empty();
            role.set(Role::TIED, slot.tied_to.is_some());
            role.set(Role::REUSED, slot.name == OperandName::Src2 && accumulates(info));
            let mut copies;
            if slot.tied_to.is_some() || !is_tuple(code, values) || self.overlaps(values) {
                copies = Values::from_slice(values);
                // Two copies of one SGPR would take two places on the constant bus.
                let is_twin = |word: &&Word| {
                    body.uses(inst)[usize::from(word.operand)] == operand
                        && !(word.role | role).contains(Role::TIED)
                };
                let twin = self.sources.iter().filter(is_twin).take(values.len());
                match twin.map(|word| word.value).collect::<Values>() {
                    twin if twin.is_empty() => copy_all(code, inst, file, &mut copies),
                    twin => copies = twin,
                }
                values = &copies;
            }
            let (at, operand) = (NOWHERE, index as u8);
            for (&value, width) in values.iter().zip((1..=values.len() as u8).rev()) {
                self.sources.push(Word { value, at, file, role, operand, width });
            }
        }
        if returns {
            self.sources.append(&mut self.pending);
        } else if reads_vcc {
            let is_vcc = |word: &mut Word| word.file == File::Scalar && word.at >= VCC;
            let explicit = self.sources.len();
            self.sources.extend(self.pending.extract_if(.., is_vcc));
            code.names_vcc |= self.sources.len() == explicit;
        }
        Ok(reads_vcc)
    }

    /// Whether an earlier tuple of this instruction has some of `values`, and is not the same.
    #[inline]
    fn overlaps(&self, values: &[Value]) -> bool {
        values.len() > 1
            && self.sources.chunk_by(|a, b| a.operand == b.operand).any(|other| {
                other.len() > 1
                    && other.iter().any(|word| values.contains(&word.value))
                    && !other.iter().map(|word| &word.value).eq(values)
            })
    }
}

/// Whether it has a short form in which the third source is also the result.
fn accumulates(info: &PseudoInfo) -> bool {
    matches!(info.opcode, Some(isa::Opcode::VFmaF32 | isa::Opcode::VFmaF16 | isa::Opcode::VMadF32))
}

/// Records how the results of `op` can be had again, and returns whether they can.
fn note_origins(walk: &mut Walk, op: &Op, pseudo: Pseudo) -> bool {
    use isa::Opcode::*;
    let code = &mut *walk.code;
    let reads_arguments = |code: &Code| {
        let pointer = walk.arguments.and_then(allocatable);
        pointer.is_some_and(|(file, regs)| {
            let given = code.words[op.uses()].iter().map(|word| Some(word.value));
            given.eq(regs.map(|at| Flattener::input(code, file, at)))
        })
    };
    let (bits, offset) = match (pseudo.info().opcode, walk.body.uses(op.inst)) {
        (Some(SMovB32 | SMovB64 | VMovB32), &[Operand::Imm(bits)]) => (bits, None),
        (
            Some(SLoadB32 | SLoadB64 | SLoadB128 | SLoadB256 | SLoadB512),
            &[_, Operand::Imm(offset @ 0..0x8_0000), Operand::Imm(0), Operand::Mem(mem)],
        ) if mem.is_simple() && reads_arguments(code) => (0, Some(offset as u32)),
        _ => return false,
    };
    for (index, word) in (0..).zip(&code.words[op.defs()]) {
        code.values[word.value].origin = match offset {
            Some(offset) => Origin::Argument(offset + 4 * index),
            None => Origin::Constant((bits >> (32 * index)) as i32),
        };
    }
    true
}
