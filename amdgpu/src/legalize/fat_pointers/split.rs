//! Takes fat pointers apart into a base and a 32-bit offset, as LLVM's AMDGPULowerBufferFatPointers.
//!
//! The optimiser then works on plain offsets, and a descriptor stays out of the phis and selects
//! that only choose an offset, where it would look divergent and cost a waterfall loop. Each pointer
//! becomes a `G_PTR_ADD` of its two parts. Vectors of pointers are left to the Legalizer.

use super::is_fat;
use crate::target::dialect::space;
use crate::target::opcodes::G_AMDGPU_MAKE_BUFFER_RSRC;
use gisel::ir::op::*;
use gisel::ir::{Block, Body, Entity, Flags, Function, Inst, Opcode, Operand, Reg, SideTable};
use gisel::rewrite::{Emit, Op};
use gisel::{Loc, Result, Type};

/// Enough for the loops that programs nest. In a deeper nest, every join chooses its own base.
const MAX_ROUNDS: usize = 8;

/// Says whether the function has any fat pointer.
pub fn split_fat_pointers(function: &mut Function) -> Result<bool> {
    let body = &mut function.body;
    if !(0..body.reg_count()).any(|index| is_fat(body.ty(Reg::new(index)))) {
        return Ok(false);
    }
    let parts = SideTable::filled(body.reg_count(), Parts { base: Reg::NONE, offset: Reg::NONE });
    let (origins, has_registers) = (find_origins(body), !function.convention.is_kernel());
    let mut splitter =
        Splitter { body, block: Block::ENTRY, loc: Loc::UNKNOWN, origins, parts, has_registers };
    splitter.run().map(|()| true)
}

fn is_split(ty: Type) -> bool {
    is_fat(ty) && !ty.is_vector()
}

/// The pointer that an instruction computes from others, if it does.
fn derived(body: &Body, inst: Inst) -> Option<Reg> {
    let derives = matches!(body.opcode(inst), G_PTR_ADD | COPY | G_SELECT | PHI);
    derives.then(|| body.result(inst)).filter(|&result| is_split(body.ty(result)))
}

/// For each pointer, the one whose base it has: one that is not derived, or a join of several bases.
fn find_origins(body: &Body) -> SideTable<Reg, Reg> {
    let mut origins = SideTable::default();
    for index in 0..body.reg_count() {
        origins.push(Reg::new(index));
    }
    let pessimistic = origins.clone();
    let insts = body.blocks().flat_map(|block| body.insts(block));
    let pointers: Vec<Reg> = insts.filter_map(|&inst| derived(body, inst)).collect();
    // What comes round a back edge is at first taken to agree.
    pointers.iter().for_each(|&pointer| origins[pointer] = Reg::NONE);
    for _ in 0..MAX_ROUNDS {
        let mut has_changed = false;
        for &pointer in &pointers {
            if origins[pointer] == pointer {
                continue;
            }
            let sources = body.used_regs(body.def(pointer)).filter(|&it| is_fat(body.ty(it)));
            let known = sources.map(|it| origins[it]).filter(|&it| it != Reg::NONE);
            let origin = known.reduce(|x, y| if x == y { x } else { pointer }).unwrap_or(pointer);
            has_changed |= std::mem::replace(&mut origins[pointer], origin) != origin;
        }
        if !has_changed {
            return origins;
        }
    }
    pessimistic
}

#[derive(Clone, Copy)]
struct Parts {
    /// The pointer with an offset of zero.
    base: Reg,
    offset: Reg,
}

struct Splitter<'a> {
    body: &'a mut Body,
    block: Block,
    loc: Loc,
    origins: SideTable<Reg, Reg>,
    parts: SideTable<Reg, Parts>,
    /// Its arguments and results are in registers, and not in memory.
    has_registers: bool,
}

impl Emit for Splitter<'_> {
    fn ty(&self, reg: Reg) -> Type {
        self.body.ty(reg)
    }

    fn emit(&mut self, op: &Op<'_>) -> Reg {
        let result = self.body.new_reg(op.ty);
        self.append(op.opcode, op.flags, &[result.into()], op.uses);
        result
    }
}

impl Splitter<'_> {
    fn append(&mut self, opcode: Opcode, flags: Flags, defs: &[Operand], uses: &[Operand]) {
        let inst = self.body.new_inst(opcode, flags, defs, uses, self.loc);
        self.body.append(self.block, inst);
    }

    fn run(&mut self) -> Result<()> {
        let mut open_phis = Vec::new();
        for block in self.body.blocks() {
            let phi_count = self.body.phis(block).len();
            let insts = std::mem::take(self.body.insts_mut(block));
            let (phis, rest) = insts.split_at(phi_count);
            let first = open_phis.len();
            self.block = block;
            for &phi in phis {
                self.loc = self.body.loc(phi);
                match derived(self.body, phi) {
                    Some(result) => open_phis.push(self.open_phi(phi, result)),
                    None => self.body.append(block, phi),
                }
            }
            open_phis[first..].iter().for_each(|&(_, result)| self.rejoin(result));
            for &inst in rest {
                self.loc = self.body.loc(inst);
                match derived(self.body, inst) {
                    Some(result) => self.derive(inst, result),
                    None => self.keep(inst),
                }
                self.body.check_size(self.loc)?;
            }
        }
        open_phis.into_iter().for_each(|(phi, result)| self.close_phi(phi, result));
        Ok(())
    }

    /// The base that a pointer shares with an earlier one, if it does.
    fn shared_base(&self, pointer: Reg) -> Option<Reg> {
        let origin = self.origins[pointer];
        (origin != pointer).then(|| self.parts[origin].base)
    }

    fn open_phi(&mut self, phi: Inst, result: Reg) -> (Inst, Reg) {
        let base = self.shared_base(result).unwrap_or_else(|| self.op(PHI, self.ty(result), &[]));
        self.parts[result] = Parts { base, offset: self.op(PHI, Type::I32, &[]) };
        (phi, result)
    }

    fn close_phi(&mut self, phi: Inst, result: Reg) {
        let has_own_base = self.shared_base(result).is_none();
        let mut close = |part: fn(Parts) -> Reg| {
            let input = |(value, from): (Reg, Block)| [part(self.parts[value]).into(), from.into()];
            let uses: Vec<Operand> = self.body.phi_inputs(phi).flat_map(input).collect();
            self.body.set_uses(self.body.def(part(self.parts[result])), &uses);
        };
        close(|parts| parts.offset);
        if has_own_base {
            close(|parts| parts.base);
        }
    }

    fn derive(&mut self, inst: Inst, result: Reg) {
        let operand = |index: usize| self.body.uses(inst)[index].reg();
        self.parts[result] = match self.body.opcode(inst) {
            G_PTR_ADD => {
                let (parts, step) = (self.parts[operand(0)], operand(1));
                let (flags, step) = (self.body.flags(inst), self.low_word(step));
                // An object in a buffer does not wrap round its offsets.
                let is_forward = self.body.constant(step).is_some_and(|it| it as i32 >= 0);
                let is_unwrapped =
                    flags.contains(Flags::NUW) || flags.contains(Flags::INBOUNDS) && is_forward;
                let flags = if is_unwrapped { Flags::NUW } else { Flags::empty() };
                let uses = [parts.offset.into(), step.into()];
                let offset = self.emit(&Op { opcode: G_ADD, flags, ty: Type::I32, uses: &uses });
                Parts { offset, ..parts }
            }
            G_SELECT => {
                let (condition, x, y) = (operand(0), self.parts[operand(1)], self.parts[operand(2)]);
                let base = self.shared_base(result);
                let base = base.unwrap_or_else(|| self.select(condition, x.base, y.base));
                Parts { base, offset: self.select(condition, x.offset, y.offset) }
            }
            _ => self.parts[operand(0)],
        };
        self.rejoin(result);
    }

    /// The low word of a scaled index, which the reader has computed as wide as the pointer.
    fn low_word(&mut self, step: Reg) -> Reg {
        let def = self.body.def(step);
        match (self.body.opcode(def), self.body.uses(def)) {
            (opcode @ (G_SHL | G_MUL), &[Operand::Reg(index), Operand::Reg(scale)])
                if self.low_constant(scale).is_some_and(|it| opcode == G_MUL || it < 32) =>
            {
                let (index, scale) = (self.unextended(index), self.unextended(scale));
                self.binary(opcode, index, scale)
            }
            _ => self.unextended(step),
        }
    }

    fn low_constant(&self, value: Reg) -> Option<u64> {
        self.body.defined_by(value, G_CONSTANT).map(|words| words[0].imm() as u64)
    }

    fn unextended(&mut self, value: Reg) -> Reg {
        if let Some(bits) = self.low_constant(value) {
            return self.constant(Type::I32, bits & u64::from(u32::MAX));
        }
        let narrow = self.body.defined_by(value, G_SEXT).map_or(value, |uses| uses[0].reg());
        self.resize(G_SEXT, Type::I32, narrow)
    }

    /// Defines a derived pointer anew, from its parts.
    fn rejoin(&mut self, pointer: Reg) {
        let Parts { base, offset } = self.parts[pointer];
        let offset = self.cast(G_ZEXT, self.ty(pointer).as_int(), offset);
        self.append(G_PTR_ADD, Flags::NUW, &[pointer.into()], &[base.into(), offset.into()]);
    }

    /// Keeps an instruction that derives no pointer, and takes apart those that it gives.
    fn keep(&mut self, inst: Inst) {
        let opcode = self.body.opcode(inst);
        let results: Vec<Reg> =
            self.body.defined_regs(inst).filter(|&it| is_fat(self.ty(it))).collect();
        if opcode == G_CALL || self.has_registers && matches!(opcode, G_ARGUMENT | G_RETURN) {
            self.pass_in_registers(inst);
        } else {
            self.body.append(self.block, inst);
        }
        let is_start = opcode == G_AMDGPU_MAKE_BUFFER_RSRC
            || opcode == G_ADDRSPACE_CAST && !is_fat(self.ty(self.body.uses(inst)[0].reg()));
        for pointer in results {
            if self.ty(pointer).is_vector() {
                continue;
            }
            let zero = self.constant(Type::I32, 0);
            self.parts[pointer] = match is_start {
                true => Parts { base: pointer, offset: zero },
                false => Parts {
                    base: self.binary(G_PTRMASK, pointer, zero),
                    offset: self.cast(G_PTRTOINT, Type::I32, pointer),
                },
            };
        }
    }

    /// LLVM passes pointers of address space 7 with their descriptors first, and their offsets last.
    fn pass_in_registers(&mut self, inst: Inst) {
        let is_reordered = |body: &Body, reg: &Reg| {
            is_fat(body.ty(*reg)) && body.ty(*reg).space() == space::BUFFER_FAT
        };
        let (mut defs, mut uses) = (self.body.defs(inst).to_vec(), self.body.uses(inst).to_vec());
        for operand in &mut uses {
            if let Some(value) = operand.as_reg().filter(|it| is_reordered(self.body, it)) {
                let passed = self.body.new_reg(self.ty(value));
                self.reorder(passed, value, |position, _| position);
                *operand = passed.into();
            }
        }
        let mut received = Vec::new();
        for def in &mut defs {
            if let Some(value) = def.as_reg().filter(|it| is_reordered(self.body, it)) {
                *def = self.body.new_reg(self.ty(value)).into();
                received.push((value, def.reg()));
            }
        }
        self.append(self.body.opcode(inst), self.body.flags(inst), &defs, &uses);
        for (value, passed) in received {
            self.reorder(value, passed, |_, position| position);
        }
    }

    /// Defines `to` by the words of `from`. `place` picks where a word goes, of its position in
    /// registers and its position in a value, and the other is where it comes from.
    fn reorder(&mut self, to: Reg, from: Reg, place: fn(usize, usize) -> usize) {
        let lanes = self.ty(from).lanes() as usize;
        let words: Vec<Operand> =
            (0..5 * lanes).map(|_| self.body.new_reg(Type::I32).into()).collect();
        self.append(G_UNMERGE_VALUES, Flags::empty(), &words, &[from.into()]);
        let mut reordered = words.clone();
        for in_value in 0..words.len() {
            let in_registers = match (in_value / 5, in_value % 5) {
                (lane, 0) => 4 * lanes + lane,
                (lane, word) => 4 * lane + word - 1,
            };
            reordered[place(in_registers, in_value)] = words[place(in_value, in_registers)];
        }
        self.append(G_MERGE_VALUES, Flags::empty(), &[to.into()], &reordered);
    }
}
