//! Finds the instructions that must run in all lanes, and gives their values registers.

use super::{VGPR_LIMIT, full, is_request, run_of};
use crate::Target;
use crate::machine::instructions::{build, pseudo_of};
use crate::select::opcode;
use crate::target::registers::{self, class_info, vgprs};
use gisel::ir::{
    Bank, Block, Body, Flags, Function, Inst, Operand, PhysReg, Props, Reg, SideTable, SubReg, op,
};
use gisel::{Error, Loc, Result};
use gisel_amdgpu_isa::{Class, ImplicitReg, OperandName, Pseudo, PseudoFlags, PseudoInfo};
use smallvec::SmallVec;

/// The places of the sources of `V_SET_INACTIVE_B32`, each after its modifiers.
const ACTIVE_VALUE: usize = 1;
const INACTIVE_VALUE: usize = 3;

/// What is known of a virtual register.
#[derive(Clone, Copy)]
struct Value {
    block: Block,
    /// The last whole-wave instruction to read it, if there is one.
    last_reader: Inst,
    has_other_readers: bool,
    /// The first of the VGPRs that hold it for the whole wave.
    home: Option<u16>,
    /// Its inactive lanes hold what they would if they had been active. A phi's do not.
    is_complete: bool,
}

/// The state of rewriting one function.
pub struct Rewriter<'a> {
    target: &'a Target,
    pub body: &'a mut Body,
    is_entry: bool,
    values: SideTable<Reg, Value>,
    /// By block, the end of the innermost divergent loop around it.
    loop_ends: SideTable<Block, Block>,
    is_needed: SideTable<Inst, bool>,
    saved_exec: Operand,
    /// A bit for each VGPR that is free, and for each that has been given out.
    pub free: u64,
    pub used: u64,
    block: Block,
    list: Vec<Inst>,
    loc: Loc,
}

fn is_active_value(body: &Body, inst: Inst, position: usize) -> bool {
    (pseudo_of(body, inst), position) == (Some(Pseudo::V_SET_INACTIVE_B32), ACTIVE_VALUE)
}

fn is_input(body: &Body, inst: Inst) -> bool {
    body.opcode(inst) == op::COPY && matches!(body.uses(inst)[0], Operand::Phys(_))
}

impl<'a> Rewriter<'a> {
    pub fn new(
        target: &'a Target,
        function: &'a mut Function,
        saved_exec: PhysReg,
        first: u16,
    ) -> Self {
        let (is_entry, body) = (function.convention.is_entry, &mut function.body);
        let (block, last_reader) = (Block::ENTRY, Inst::NONE);
        let unread =
            Value { block, last_reader, has_other_readers: false, home: None, is_complete: false };
        let mut values = SideTable::filled(body.reg_count(), unread);
        let (mut loop_ends, mut open) =
            (SideTable::filled(body.block_count(), Block::NONE), vec![]);
        for block in body.blocks().rev() {
            for &inst in body.insts(block) {
                body.defined_regs(inst).for_each(|reg| values[reg].block = block);
                if pseudo_of(body, inst) == Some(Pseudo::SI_LOOP) {
                    open.push((body.uses(inst)[1].block(), block));
                }
            }
            while open.pop_if(|(header, _)| *header > block).is_some() {}
            loop_ends[block] = open.last().map_or(Block::NONE, |it| it.1);
        }
        Rewriter {
            target,
            is_entry,
            values,
            loop_ends,
            is_needed: SideTable::filled(body.inst_count(), false),
            saved_exec: Operand::Phys(saved_exec),
            free: u64::MAX << first,
            used: 0,
            block,
            list: Vec::new(),
            loc: Loc::UNKNOWN,
            body,
        }
    }

    /// The width of a register that is in VGPRs.
    fn vector_words(&self, reg: Reg) -> Option<u8> {
        let class = class_info(self.body.class(reg)?);
        (class.bank == Bank::Vector).then_some(class.words)
    }

    /// Whether an instruction can run for inactive lanes with no harm.
    fn may_be_whole(&self, inst: Inst) -> bool {
        let opcode = pseudo_of(self.body, inst).and_then(|pseudo| pseudo.info().opcode);
        self.body.opcode(inst) != op::PHI
            && !self.body.has_effects(inst)
            && !self.body.opcode(inst).is_inline_asm()
            && opcode.is_none_or(|it| it.info().class != Class::Matrix)
    }

    /// Whether this operand of a whole-wave instruction of the current block is read in all lanes.
    /// A value from a loop that lanes leave at different times is not: later trips would overwrite it.
    fn reads_all_lanes(&self, inst: Inst, position: usize, reg: Reg) -> bool {
        let end = self.loop_ends[self.values[reg].block];
        (end == Block::NONE || self.block <= end) && !is_active_value(self.body, inst, position)
    }

    /// Whether it reads, and whether it writes, each of SCC and VCC.
    fn conditions(&self, inst: Inst) -> [(bool, bool); 2] {
        let info = pseudo_of(self.body, inst).map(Pseudo::info);
        let vcc = registers::vcc(self.target.wave);
        [(ImplicitReg::Scc, registers::SCC), (ImplicitReg::Vcc, vcc)].map(|(implicit, named)| {
            let is_written = info.is_some_and(|it| it.implicit_defs.contains(&implicit))
                || self.body.defs(inst).contains(&Operand::Phys(named));
            (info.is_some_and(|it| it.implicit_uses.contains(&implicit)), is_written)
        })
    }

    /// Finds what the requests depend on. No path passes a phi, so one backward walk does it.
    pub fn mark(&mut self) {
        for block in self.body.blocks().rev() {
            self.block = block;
            let mut wanted = [false; 2];
            for position in (0..self.body.insts(block).len()).rev() {
                let inst = self.body.insts(block)[position];
                let conditions = self.conditions(inst);
                let is_read = |reg: Reg| self.values[reg].last_reader != Inst::NONE;
                let is_needed = self.may_be_whole(inst)
                    && (self.body.defined_regs(inst).any(is_read)
                        || wanted.iter().zip(conditions).any(|(&wanted, it)| wanted && it.1));
                for (wanted, (reads, writes)) in wanted.iter_mut().zip(conditions) {
                    *wanted = *wanted && !writes || is_needed && reads;
                }
                self.is_needed[inst] = is_needed;
                let is_reader = is_needed || pseudo_of(self.body, inst) == Some(Pseudo::STRICT_WWM);
                for (position, operand) in self.body.uses(inst).iter().enumerate() {
                    let Some(reg) = operand.as_reg() else { continue };
                    if !is_reader || !self.reads_all_lanes(inst, position, reg) {
                        self.values[reg].has_other_readers = true;
                    } else if self.values[reg].last_reader == Inst::NONE {
                        self.values[reg].last_reader = inst;
                    }
                }
            }
        }
    }

    pub fn rewrite(&mut self) -> Result<()> {
        for block in self.body.blocks() {
            self.block = block;
            let mut follows_call = false;
            for inst in std::mem::take(self.body.insts_mut(block)) {
                self.loc = self.body.loc(inst);
                follows_call |= pseudo_of(self.body, inst) == Some(Pseudo::SI_CALL);
                // A callee gives its results to the active lanes alone.
                if follows_call
                    && self.is_needed[inst]
                    && is_input(self.body, inst)
                    && self.body.defined_regs(inst).any(|reg| self.vector_words(reg).is_some())
                {
                    let cause =
                        "a call cannot run in whole-wave mode: make its callee `alwaysinline`";
                    return Err(Error::unsupported(self.loc, cause));
                }
                if self.body.opcode(inst).is_inline_asm() {
                    self.check_assembly(inst)?;
                }
                if self.is_needed[inst] || is_request(self.body, inst) {
                    self.replace(inst)?;
                } else {
                    self.list.push(inst);
                }
            }
            std::mem::swap(self.body.insts_mut(block), &mut self.list);
        }
        self.body.check_size(self.loc)
    }

    /// A statement runs in the active lanes alone, so it cannot pass on a value of the others.
    fn check_assembly(&self, inst: Inst) -> Result<()> {
        let is_wanted = |reg: Reg| self.values[reg].last_reader != Inst::NONE;
        if self.body.defined_regs(inst).any(is_wanted)
            && self.body.used_regs(inst).any(|reg| self.vector_words(reg).is_some())
        {
            return Err(Error::unsupported(self.loc, "inline assembly in whole-wave mode"));
        }
        Ok(())
    }

    fn replace(&mut self, inst: Inst) -> Result<()> {
        let given = SmallVec::<[Operand; 8]>::from_slice(self.body.uses(inst));
        let (mut uses, mut is_complete) = (given.clone(), true);
        for (position, operand) in uses.iter_mut().enumerate() {
            let Some(reg) = operand.as_reg() else { continue };
            let Some(words) = self.vector_words(reg) else { continue };
            let value = self.values[reg];
            if let Some(home) = value.home.filter(|_| self.reads_all_lanes(inst, position, reg)) {
                let part = if let Operand::Part(_, it) = *operand { it } else { whole(words) };
                *operand = Operand::Phys(vgprs(home + u16::from(part.first), part.words));
                is_complete &= value.is_complete;
            } else if !is_active_value(self.body, inst, position) {
                is_complete = false;
            }
        }
        let results: SmallVec<[Reg; 2]> = self.body.defined_regs(inst).collect();
        let vector = results.iter().find_map(|&reg| Some((reg, self.vector_words(reg)?)));
        // A caller passes its arguments in the active lanes alone.
        let is_argument = !self.is_entry && is_input(self.body, inst);
        match vector {
            Some((result, _)) if !self.is_needed[inst] => {
                let is_wwm = pseudo_of(self.body, inst) == Some(Pseudo::STRICT_WWM);
                self.push_move(
                    result.into(),
                    if is_wwm { uses[0] } else { given[ACTIVE_VALUE] },
                    false,
                );
            }
            // An address must be one that the program could have used.
            Some((result, words))
                if is_complete || !self.body.props(inst).contains(Props::LOADS) =>
            {
                self.define_vector(inst, &mut uses, (result, words))?;
                for &result in &results {
                    self.values[result].is_complete = is_complete && !is_argument;
                }
            }
            None if is_complete && self.obeys_exec(inst) => self.define_scalars(inst, &mut uses),
            _ => {
                self.body.set_uses(inst, &uses);
                self.list.push(inst);
            }
        }
        for reg in given.iter().filter_map(|operand| operand.as_reg()) {
            if let Some((home, words)) =
                self.take_dying(inst, reg.into()).zip(self.vector_words(reg))
            {
                self.free |= run_of(home, words);
            }
        }
        Ok(())
    }

    fn obeys_exec(&self, inst: Inst) -> bool {
        let info = pseudo_of(self.body, inst).map(Pseudo::info);
        info.is_some_and(|it| it.implicit_uses.contains(&ImplicitReg::Exec))
            || self.body.uses(inst).contains(&Operand::Phys(registers::exec(self.target.wave)))
    }

    /// A compare's mask gets a copy, since `lower-exec` would take it to be clear for inactive lanes.
    fn define_scalars(&mut self, inst: Inst, uses: &mut SmallVec<[Operand; 8]>) {
        self.push_marked(inst, uses);
        let flags = pseudo_of(self.body, inst).map(|pseudo| pseudo.info().flags);
        if flags.is_some_and(|it| it.contains(PseudoFlags::COMPARE))
            && let &[Operand::Reg(mask)] = self.body.defs(inst)
            && let Some(class) = self.body.class(mask)
        {
            let all = self.body.new_reg(self.body.ty(mask));
            self.body.set_class(all, class);
            let (opcode, flags) = (self.body.opcode(inst), self.body.flags(inst));
            self.list.pop();
            self.list.push(self.body.new_inst(opcode, flags, &[all.into()], uses, self.loc));
            self.push(op::COPY, mask.into(), &[all.into()]);
        }
    }

    fn define_vector(
        &mut self,
        inst: Inst,
        uses: &mut SmallVec<[Operand; 8]>,
        (result, words): (Reg, u8),
    ) -> Result<()> {
        let pseudo = pseudo_of(self.body, inst);
        if let Some(info) = pseudo.map(Pseudo::info).filter(|info| info.opcode.is_some()) {
            return self.redirect_results(inst, info, uses);
        }
        let home = self.take_free(words).ok_or_else(|| full(self.loc))?;
        self.values[result].home = Some(home);
        let to = Operand::Phys(vgprs(home, words));
        match (self.body.opcode(inst), pseudo) {
            (op::IMPLICIT_DEF, _) => {}
            // The allocator finds the function's inputs by these copies.
            _ if is_input(self.body, inst) => {
                self.list.push(inst);
                self.fill(home, result.into(), words);
                return Ok(());
            }
            (op::REG_SEQUENCE, _) => {
                for pair in uses.chunks_exact(2) {
                    let Operand::SubReg(part) = pair[1] else { continue };
                    self.fill(home + u16::from(part.first), pair[0], part.words);
                }
            }
            (op::COPY, _) | (_, Some(Pseudo::STRICT_WWM | Pseudo::V_MOV_B64_PSEUDO)) => {
                self.fill(home, uses[0], words)
            }
            (_, Some(Pseudo::V_SET_INACTIVE_B32)) => {
                use OperandName::*;
                let (active, inactive) = (uses[ACTIVE_VALUE], uses[INACTIVE_VALUE]);
                let named = [(Vdst, to), (Src0, inactive), (Src1, active), (Src2, self.saved_exec)];
                let (processor, choose) = (self.target.processor, Pseudo::V_CNDMASK_B32_e64);
                self.list.push(build(self.body, processor, choose, &named, None, self.loc)?);
            }
            _ => return Err(self.refusal(inst)),
        }
        self.copy_out(result, home, words);
        Ok(())
    }

    /// Gives a machine instruction's vector results their registers, and marks it.
    fn redirect_results(
        &mut self,
        inst: Inst,
        info: &PseudoInfo,
        uses: &mut SmallVec<[Operand; 8]>,
    ) -> Result<()> {
        let (sources, mut homes) = (&info.operands[info.defs.into()..], Vec::new());
        for index in 0..info.defs {
            let Some(result) = self.body.defs(inst)[usize::from(index)].as_reg() else { continue };
            let Some(words) = self.vector_words(result) else { continue };
            let tied = sources.iter().position(|slot| slot.tied_to == Some(index));
            let inherited = tied.and_then(|tied| self.take_dying(inst, self.body.uses(inst)[tied]));
            let home = inherited.or_else(|| self.take_free(words)).ok_or_else(|| full(self.loc))?;
            let to = Operand::Phys(vgprs(home, words));
            if let Some(tied) = tied {
                if inherited.is_none() {
                    self.fill(home, uses[tied], words);
                }
                uses[tied] = to;
            }
            self.values[result].home = Some(home);
            self.body.defs_mut(inst)[usize::from(index)] = to;
            homes.push((result, home, words));
        }
        self.push_marked(inst, uses);
        homes.into_iter().for_each(|(result, home, words)| self.copy_out(result, home, words));
        Ok(())
    }

    #[cold]
    fn refusal(&self, inst: Inst) -> Error {
        let name = self.body.info(inst).name;
        Error::unsupported(self.body.loc(inst), format!("{name} cannot run in whole-wave mode"))
    }

    fn take_free(&mut self, words: u8) -> Option<u16> {
        let mut starts = (0..=VGPR_LIMIT as u16 - u16::from(words)).step_by(words.min(2).into());
        let home = starts.find(|&first| !self.free & run_of(first, words) == 0)?;
        self.free &= !run_of(home, words);
        self.used |= run_of(home, words);
        Some(home)
    }

    /// The registers of an operand that nothing reads after `inst`. A value that other blocks read
    /// keeps them to the end.
    fn take_dying(&mut self, inst: Inst, operand: Operand) -> Option<u16> {
        let Operand::Reg(reg) = operand else { return None };
        let value = &mut self.values[reg];
        value.home.take_if(|_| (value.block, value.last_reader) == (self.block, inst))
    }

    /// Moves a value to the VGPRs from `home` on, in all lanes.
    fn fill(&mut self, home: u16, from: Operand, words: u8) {
        for word in 0..words {
            let to = Operand::Phys(vgprs(home + u16::from(word), 1));
            self.push_move(to, if words == 1 { from } else { word_of(from, word) }, true);
        }
    }

    /// Defines `result` as an ordinary value, if instructions that have the usual lanes read it.
    fn copy_out(&mut self, result: Reg, home: u16, words: u8) {
        if !self.values[result].has_other_readers {
            return;
        }
        if words == 1 {
            return self.push_move(result.into(), Operand::Phys(vgprs(home, 1)), false);
        }
        let mut pieces = Vec::new();
        for first in 0..words {
            let piece = self.body.new_reg(gisel::Type::I32);
            let class = registers::class(Bank::Vector, 1);
            class.into_iter().for_each(|class| self.body.set_class(piece, class));
            self.push_move(piece.into(), Operand::Phys(vgprs(home + u16::from(first), 1)), false);
            pieces.extend([piece.into(), Operand::SubReg(SubReg { first, words: 1 })]);
        }
        self.push(op::REG_SEQUENCE, result.into(), &pieces);
    }

    fn push_move(&mut self, to: Operand, from: Operand, is_marked: bool) {
        let uses = [from, self.saved_exec];
        self.push(opcode(Pseudo::V_MOV_B32_e32), to, &uses[..1 + usize::from(is_marked)]);
    }

    fn push(&mut self, opcode: gisel::ir::Opcode, result: Operand, uses: &[Operand]) {
        self.list.push(self.body.new_inst(opcode, Flags::empty(), &[result], uses, self.loc));
    }

    fn push_marked(&mut self, inst: Inst, uses: &mut SmallVec<[Operand; 8]>) {
        uses.insert(uses.len() - usize::from(self.body.mem(inst).is_some()), self.saved_exec);
        self.body.set_uses(inst, uses);
        self.list.push(inst);
    }
}

fn whole(words: u8) -> SubReg {
    SubReg { first: 0, words }
}

/// One word of a value that has several.
fn word_of(value: Operand, word: u8) -> Operand {
    match value {
        Operand::Imm(bits) => Operand::Imm(((bits >> (32 * word.min(1))) as i32).into()),
        Operand::Reg(reg) => Operand::Part(reg, SubReg { first: word, words: 1 }),
        Operand::Part(reg, part) => {
            Operand::Part(reg, SubReg { first: part.first + word, words: 1 })
        }
        Operand::Phys(reg) if let Some((_, numbers)) = registers::numbers(reg) => {
            Operand::Phys(vgprs(numbers.start as u16 + u16::from(word), 1))
        }
        other => other,
    }
}
