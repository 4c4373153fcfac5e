//! Takes fat pointers apart into a base and a 32-bit offset, as LLVM's AMDGPULowerBufferFatPointers.
//!
//! The optimiser then works on plain offsets, and a descriptor stays out of the phis and selects
//! that only choose an offset, where it would look divergent and cost a waterfall loop. Each pointer
//! becomes a `G_PTR_ADD` of its two parts. Vectors of pointers are left to the Legalizer.

use super::is_fat;
use crate::legalize::appender::Appender;
use crate::target::dialect::space;
use crate::target::opcodes::G_AMDGPU_MAKE_BUFFER_RSRC;
use gisel::ir::op::*;
use gisel::ir::{Block, Body, Entity, Flags, Function, Inst, Operand, Reg, SideTable};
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
    let b = Appender { body, block: Block::ENTRY, loc: Loc::UNKNOWN };
    Splitter { b, origins, parts, has_registers }.run().map(|()| true)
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
    b: Appender<'a>,
    origins: SideTable<Reg, Reg>,
    parts: SideTable<Reg, Parts>,
    /// Its arguments and results are in registers, and not in memory.
    has_registers: bool,
}

impl Splitter<'_> {
    fn run(&mut self) -> Result<()> {
        let mut open_phis = Vec::new();
        for block in self.b.body.blocks() {
            let phi_count = self.b.body.phis(block).len();
            let insts = std::mem::take(self.b.body.insts_mut(block));
            let (phis, rest) = insts.split_at(phi_count);
            let first = open_phis.len();
            self.b.block = block;
            for &phi in phis {
                self.b.loc = self.b.body.loc(phi);
                match derived(self.b.body, phi) {
                    Some(result) => open_phis.push(self.open_phi(phi, result)),
                    None => self.b.body.append(block, phi),
                }
            }
            open_phis[first..].iter().for_each(|&(_, result)| self.rejoin(result));
            for &inst in rest {
                self.b.loc = self.b.body.loc(inst);
                match derived(self.b.body, inst) {
                    Some(result) => self.derive(inst, result),
                    None => self.keep(inst),
                }
                self.b.body.check_size(self.b.loc)?;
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
        let base =
            self.shared_base(result).unwrap_or_else(|| self.b.op(PHI, self.b.ty(result), &[]));
        self.parts[result] = Parts { base, offset: self.b.op(PHI, Type::I32, &[]) };
        (phi, result)
    }

    fn close_phi(&mut self, phi: Inst, result: Reg) {
        let has_own_base = self.shared_base(result).is_none();
        let mut close = |part: fn(Parts) -> Reg| {
            let input = |(value, from): (Reg, Block)| [part(self.parts[value]).into(), from.into()];
            let uses: Vec<Operand> = self.b.body.phi_inputs(phi).flat_map(input).collect();
            self.b.body.set_uses(self.b.body.def(part(self.parts[result])), &uses);
        };
        close(|parts| parts.offset);
        if has_own_base {
            close(|parts| parts.base);
        }
    }

    fn derive(&mut self, inst: Inst, result: Reg) {
        let operand = |index: usize| self.b.body.uses(inst)[index].reg();
        self.parts[result] = match self.b.body.opcode(inst) {
            G_PTR_ADD => {
                let (parts, step) = (self.parts[operand(0)], operand(1));
                let (flags, step) = (self.b.body.flags(inst), self.low_word(step));
                // An object in a buffer does not wrap round its offsets.
                let is_forward = self.b.body.constant(step).is_some_and(|it| it as i32 >= 0);
                let is_unwrapped =
                    flags.contains(Flags::NUW) || flags.contains(Flags::INBOUNDS) && is_forward;
                let flags = if is_unwrapped { Flags::NUW } else { Flags::empty() };
                let uses = [parts.offset.into(), step.into()];
                let offset = self.b.emit(&Op { opcode: G_ADD, flags, ty: Type::I32, uses: &uses });
                Parts { offset, ..parts }
            }
            G_SELECT => {
                let (condition, x, y) =
                    (operand(0), self.parts[operand(1)], self.parts[operand(2)]);
                let base = self.shared_base(result);
                let base = base.unwrap_or_else(|| self.b.select(condition, x.base, y.base));
                Parts { base, offset: self.b.select(condition, x.offset, y.offset) }
            }
            _ => self.parts[operand(0)],
        };
        self.rejoin(result);
    }

    /// The low word of a scaled index, which the reader has computed as wide as the pointer.
    fn low_word(&mut self, step: Reg) -> Reg {
        let def = self.b.body.def(step);
        match (self.b.body.opcode(def), self.b.body.uses(def)) {
            (opcode @ (G_SHL | G_MUL), &[Operand::Reg(index), Operand::Reg(scale)])
                if self.low_constant(scale).is_some_and(|it| opcode == G_MUL || it < 32) =>
            {
                let (index, scale) = (self.unextended(index), self.unextended(scale));
                self.b.binary(opcode, index, scale)
            }
            _ => self.unextended(step),
        }
    }

    fn low_constant(&self, value: Reg) -> Option<u64> {
        self.b.body.defined_by(value, G_CONSTANT).map(|words| words[0].imm() as u64)
    }

    fn unextended(&mut self, value: Reg) -> Reg {
        if let Some(bits) = self.low_constant(value) {
            return self.b.constant(Type::I32, bits & u64::from(u32::MAX));
        }
        let narrow = self.b.body.defined_by(value, G_SEXT).map_or(value, |uses| uses[0].reg());
        self.b.resize(G_SEXT, Type::I32, narrow)
    }

    /// Defines a derived pointer anew, from its parts.
    fn rejoin(&mut self, pointer: Reg) {
        let Parts { base, offset } = self.parts[pointer];
        let offset = self.b.cast(G_ZEXT, self.b.ty(pointer).as_int(), offset);
        self.b.append(G_PTR_ADD, Flags::NUW, &[pointer.into()], &[base.into(), offset.into()]);
    }

    /// Keeps an instruction that derives no pointer, and takes apart those that it gives.
    fn keep(&mut self, inst: Inst) {
        let opcode = self.b.body.opcode(inst);
        let results: Vec<Reg> =
            self.b.body.defined_regs(inst).filter(|&it| is_fat(self.b.ty(it))).collect();
        if matches!(opcode, G_CALL | G_CALL_INDIRECT)
            || self.has_registers && matches!(opcode, G_ARGUMENT | G_RETURN)
        {
            self.pass_in_registers(inst);
        } else {
            self.b.body.append(self.b.block, inst);
        }
        let is_start = opcode == G_AMDGPU_MAKE_BUFFER_RSRC
            || opcode == G_ADDRSPACE_CAST && !is_fat(self.b.ty(self.b.body.uses(inst)[0].reg()));
        for pointer in results {
            if self.b.ty(pointer).is_vector() {
                continue;
            }
            let zero = self.b.constant(Type::I32, 0);
            self.parts[pointer] = match is_start {
                true => Parts { base: pointer, offset: zero },
                false => Parts {
                    base: self.b.binary(G_PTRMASK, pointer, zero),
                    offset: self.b.cast(G_PTRTOINT, Type::I32, pointer),
                },
            };
        }
    }

    /// LLVM passes pointers of address space 7 with their descriptors first, and their offsets last.
    fn pass_in_registers(&mut self, inst: Inst) {
        let is_reordered = |body: &Body, reg: &Reg| {
            is_fat(body.ty(*reg)) && body.ty(*reg).space() == space::BUFFER_FAT
        };
        let (mut defs, mut uses) =
            (self.b.body.defs(inst).to_vec(), self.b.body.uses(inst).to_vec());
        for operand in &mut uses {
            if let Some(value) = operand.as_reg().filter(|it| is_reordered(self.b.body, it)) {
                let passed = self.b.body.new_reg(self.b.ty(value));
                self.reorder(passed, value, |position, _| position);
                *operand = passed.into();
            }
        }
        let mut received = Vec::new();
        for def in &mut defs {
            if let Some(value) = def.as_reg().filter(|it| is_reordered(self.b.body, it)) {
                *def = self.b.body.new_reg(self.b.ty(value)).into();
                received.push((value, def.reg()));
            }
        }
        self.b.append(self.b.body.opcode(inst), self.b.body.flags(inst), &defs, &uses);
        for (value, passed) in received {
            self.reorder(value, passed, |_, position| position);
        }
    }

    /// Defines `to` by the words of `from`. `place` picks where a word goes, of its position in
    /// registers and its position in a value, and the other is where it comes from.
    fn reorder(&mut self, to: Reg, from: Reg, place: fn(usize, usize) -> usize) {
        let lanes = self.b.ty(from).lanes() as usize;
        let words: Vec<Operand> =
            (0..5 * lanes).map(|_| self.b.body.new_reg(Type::I32).into()).collect();
        self.b.append(G_UNMERGE_VALUES, Flags::empty(), &words, &[from.into()]);
        let mut reordered = words.clone();
        for in_value in 0..words.len() {
            let in_registers = match (in_value / 5, in_value % 5) {
                (lane, 0) => 4 * lanes + lane,
                (lane, word) => 4 * lane + word - 1,
            };
            reordered[place(in_registers, in_value)] = words[place(in_value, in_registers)];
        }
        self.b.append(G_MERGE_VALUES, Flags::empty(), &[to.into()], &reordered);
    }
}
