//! Turns a machine instruction into an operation on words.

use super::descriptors::{Category, Descriptor};
use super::tuples::{Name, Values, copy_all, is_tuple, make_group};
use super::{Flattener, Walk, input, unsupported};
use crate::machine::lower_exec::ExecChange;
use crate::regalloc::code::*;
use crate::target::dialect::space;
use crate::target::registers;
use gisel::ir::{Body, Entity, Inst, MemFlags, Operand, PhysReg};
use gisel::{Error, Result};
use gisel_amdgpu_isa::{Opcode, OperandName, Pseudo};
use smallvec::SmallVec;

fn memories(space: u8) -> Memories {
    match space {
        space::FLAT => ALL_MEMORIES,
        space::LOCAL | space::REGION => 1,
        space::PRIVATE => 2,
        _ => 4,
    }
}

#[cold]
fn for_llc(body: &Body, inst: Inst, pseudo: Pseudo, how: &str) -> Error {
    let what = format!("code objects with {pseudo:?}{how} are not supported");
    Error::unsupported(body.loc(inst), what + "; have llc finish the MIR")
}

/// Whether an image instruction reports its failure. `llc` then clears its registers first.
fn has_status(body: &Body, inst: Inst, pseudo: Pseudo) -> bool {
    let info = pseudo.info();
    let places = [OperandName::Tfe, OperandName::Lwe].map(|name| info.position(name));
    let is_set =
        |at: usize| body.uses(inst).get(at - usize::from(info.defs)) != Some(&Operand::Imm(0));
    places.into_iter().flatten().any(is_set)
}

impl Flattener {
    #[inline(always)]
    pub(super) fn machine(&mut self, walk: &mut Walk, inst: Inst, pseudo: Pseudo) -> Result<()> {
        let mut descriptor = self.descriptors.of(pseudo);
        match descriptor.category {
            Category::Branch => return self.branch(walk, inst, descriptor.effects),
            Category::Call => return self.call(walk, inst, pseudo),
            Category::WideMove => return self.wide_move(walk, inst),
            Category::Unencoded => return unsupported(walk.body, inst, "it has no encoding"),
            Category::ForLlc => return Err(for_llc(walk.body, inst, pseudo, "")),
            Category::Image if has_status(walk.body, inst, pseudo) => {
                return Err(for_llc(walk.body, inst, pseudo, " with `tfe` or `lwe`"));
            }
            _ => {}
        }
        let start = self.read_sources(walk, inst, &mut descriptor);
        let middle = walk.code.words.len() as u32;
        self.define_results(walk, inst, &mut descriptor)?;
        let mut op = Op {
            kind: Kind::Machine,
            effects: descriptor.effects,
            freedom: Freedom::Free,
            inst,
            start,
            middle,
            end: walk.code.words.len() as u32,
        };
        match descriptor.category {
            Category::Arithmetic => {}
            Category::Move => note_constant(walk, &mut op),
            Category::Image if walk.body.mem(inst).is_none() => {}
            Category::Load | Category::Image => self.note_load(walk, &mut op, pseudo),
            Category::Store => {
                let mem = walk.body.mem(inst).filter(|mem| mem.is_simple());
                op.freedom = Freedom::Store(mem.map_or(ALL_MEMORIES, |mem| memories(mem.space)));
            }
            Category::Fence => {
                op.freedom = Freedom::Store(ALL_MEMORIES);
                self.barriers += 1;
            }
            Category::OrdersLds => {
                op.freedom = Freedom::Store(memories(space::LOCAL) | memories(space::REGION));
            }
            Category::Hint => op.freedom = Freedom::Store(0),
            Category::SchedBarrier => {
                // Bit 0 of its mask lets all arithmetic pass. What other bits allow is not taken up.
                let mask = walk.body.uses(inst).first().and_then(|it| it.as_imm()).unwrap_or(0);
                op.freedom =
                    if mask & 1 != 0 { Freedom::Store(ALL_MEMORIES) } else { Freedom::Barrier };
            }
            Category::WritesExec => {
                (self.block.changes_exec, op.freedom) = (true, Freedom::Barrier);
                op.kind = match walk.exec.change(inst) {
                    Some(ExecChange::EnableLanes) => Kind::EnableLanes,
                    Some(ExecChange::DisableLanes) => Kind::DisableLanes,
                    None => return unsupported(walk.body, inst, "it changes EXEC out of turn"),
                };
            }
            _ => {
                op.freedom = Freedom::Barrier;
                self.barriers += 1;
                self.branches_to_trap |=
                    matches!(pseudo, Pseudo::SIMULATED_TRAP | Pseudo::ENDPGM_TRAP);
            }
        }
        if op.has(Effects::TIED | Effects::REUSED | Effects::NEEDS_VCC) {
            self.note_constraints(walk, &mut op)?;
        }
        walk.code.ops.push(op);
        Ok(())
    }

    fn branch(&mut self, walk: &mut Walk, inst: Inst, effects: Effects) -> Result<()> {
        walk.code.has_untracked_vcc |= effects.contains(Effects::READS_VCC);
        self.block.branches_on_scc |= effects.contains(Effects::READS_SCC);
        match walk.body.uses(inst) {
            [Operand::Block(_)] => Ok(()),
            _ => unsupported(walk.body, inst, "it does not branch to a block"),
        }
    }

    /// Pushes the words of the sources, after any copies that they need. Returns where they start.
    #[inline(always)]
    fn read_sources(&mut self, walk: &mut Walk, inst: Inst, descriptor: &mut Descriptor) -> u32 {
        let groups_lazily = walk.groups_lazily();
        let (body, code) = (&*walk.body, &mut *walk.code);
        let (results, uses) = (body.defs(inst).len(), body.uses(inst));
        let mut start = code.words.len();
        for (index, &operand) in uses.iter().enumerate() {
            let name = match operand {
                Operand::Imm(0) => continue,
                Operand::Imm(_) => {
                    if descriptor.role(results + index).contains(Role::MODIFIER) {
                        descriptor.effects -= Effects::PAIRS;
                    }
                    continue;
                }
                Operand::Phys(reg) => {
                    descriptor.effects -= Effects::PAIRS;
                    if reg == registers::SCC {
                        descriptor.effects |= Effects::READS_SCC;
                    }
                    if descriptor.category != Category::Return && self.note_named(reg) {
                        descriptor.effects |= Effects::READS_VCC | Effects::NEEDS_VCC;
                    }
                    continue;
                }
                _ => match self.names.get(code, operand) {
                    Some(name) => name,
                    None => continue,
                },
            };
            let role = descriptor.role(results + index);
            let mut word =
                Word { value: Value::NONE, file: name.file, role, operand: index as u8, width: 1 };
            let is_plain = name.is_tuple && !role.intersects(Role::TIED | Role::ACCUMULATOR);
            if is_plain && name.width == 1 {
                word.value = self.names.words[name.start as usize];
                code.words.push(word);
            } else if is_plain && !overlaps(&code.words[start..], self.names.values(name)) {
                push_words(code, word, self.names.values(name));
            } else {
                let is_in_agprs = |result| self.accumulators.is_in_agprs(result);
                if walk.agpr_quota != 0
                    && role.contains(Role::ACCUMULATOR)
                    && body.defined_regs(inst).any(is_in_agprs)
                {
                    word.file = File::Accumulator;
                }
                let may_share =
                    results == 1 && !descriptor.effects.contains(Effects::EARLY_CLOBBER);
                let source = Source { inst, name, word, uses, may_share, groups_lazily };
                start = self.read_with_copies(code, start, &source);
            }
        }
        if descriptor.category == Category::Return
            || descriptor.effects.contains(Effects::READS_VCC)
        {
            self.read_pending(code, descriptor);
        }
        start as u32
    }

    /// Reads a source that is tied, or is not yet a tuple in the right file. The words of any
    /// copies go before those of the earlier sources, from `start` on. Returns where those now
    /// start.
    pub(super) fn read_with_copies(
        &mut self,
        code: &mut Code,
        start: usize,
        source: &Source,
    ) -> usize {
        let &Source { inst, name, word, uses, .. } = source;
        let earlier = SmallVec::<[Word; 16]>::from_slice(&code.words[start..]);
        code.words.truncate(start);
        let operand = uses[usize::from(word.operand)];
        if source.groups_lazily && !is_tuple(code, word.file, self.names.values(name)) {
            make_group(code, inst, word.file, self.names.values_mut(name));
            if let Some(reg) = operand.as_reg() {
                self.names.of[reg].is_tuple = operand == Operand::Reg(reg);
            }
        }
        let mut values = Values::from_slice(self.names.values(name));
        let is_tied = word.role.contains(Role::TIED);
        // A tied source is overwritten, so only the simplest instructions may read it twice.
        let is_read_twice = || {
            let others = uses.iter().zip(0..).filter(|other| other.1 != word.operand);
            others.flat_map(|it| self.names.values_of(code, *it.0)).any(|it| values.contains(it))
        };
        if !is_tuple(code, word.file, &values)
            || overlaps(&earlier, &values)
            || is_tied && !(source.may_share && values.len() == 1) && is_read_twice()
        {
            // Two copies of one SGPR would take two places on the constant bus.
            let is_twin = |other: &&Word| {
                (uses[usize::from(other.operand)], other.file) == (operand, word.file)
                    && !(other.role | word.role).contains(Role::TIED)
            };
            let twin = earlier.iter().filter(is_twin).take(values.len());
            match twin.map(|word| word.value).collect::<Values>() {
                twin if twin.is_empty() => copy_all(code, inst, word.file, &mut values),
                twin => values = twin,
            }
        }
        let start = code.words.len();
        code.words.extend_from_slice(&earlier);
        push_words(code, word, &values);
        start
    }

    /// Adds the implicit sources: the values that were copied to VCC, or to the registers that a
    /// return reads.
    fn read_pending(&mut self, code: &mut Code, descriptor: &mut Descriptor) {
        let (explicit, returns) = (code.words.len(), descriptor.category == Category::Return);
        code.words.extend(self.pending.extract_if(.., |word| returns || is_vcc(word)));
        let has_read = code.words.len() > explicit;
        if returns {
            code.words[explicit..]
                .iter()
                .for_each(|word| self.returned[word.file].insert(word.at()));
        }
        descriptor.effects.set(Effects::FIXED, has_read);
        code.has_untracked_vcc |= !returns && !has_read;
    }

    #[inline(always)]
    fn define_results(
        &mut self,
        walk: &mut Walk,
        inst: Inst,
        descriptor: &mut Descriptor,
    ) -> Result<()> {
        let (body, code) = (&*walk.body, &mut *walk.code);
        for (index, &def) in body.defs(inst).iter().enumerate() {
            match def {
                Operand::Reg(reg) => {
                    let role = descriptor.role(index);
                    let in_agprs = role.contains(Role::ACCUMULATOR)
                        && walk.agpr_quota != 0
                        && self.accumulators.is_in_agprs(reg);
                    let first = self.define(body, code, reg, in_agprs);
                    let mut word = Word { role, operand: index as u8, ..first };
                    code.words.push(word);
                    while word.width > 1 {
                        word.value = Value::new(word.value.index() + 1);
                        word.width -= 1;
                        code.words.push(word);
                    }
                }
                Operand::Phys(registers::EXEC | registers::EXEC_LO) => {
                    descriptor.category = Category::WritesExec;
                }
                Operand::Phys(reg) => {
                    descriptor.effects -= Effects::PAIRS;
                    if self.note_named(reg) {
                        descriptor.effects |= Effects::NEEDS_VCC;
                    }
                    if descriptor.category != Category::WritesExec {
                        descriptor.category = Category::Barrier;
                    }
                }
                _ => return unsupported(body, inst, "its result is not a whole register"),
            }
        }
        Ok(())
    }

    /// Reserves a physical register that an instruction names. Returns whether it is VCC.
    fn note_named(&mut self, reg: PhysReg) -> bool {
        let Some((file, regs)) = allocatable(reg) else { return false };
        let is_vcc = file == File::Scalar && regs.end > VCC;
        if !is_vcc {
            self.named[file].insert_run(regs.start, regs.len() as u16);
        }
        is_vcc
    }

    /// Records the affinities between a result and its tied or reused source.
    #[inline]
    pub(super) fn note_constraints(&mut self, walk: &mut Walk, op: &mut Op) -> Result<()> {
        let Code { words, affinities, .. } = walk.code;
        if op.has(Effects::NEEDS_VCC) {
            self.pending.retain(|word| !is_vcc(word));
        }
        if op.has(Effects::TIED) {
            let is_tied = |word: &&Word| word.role.contains(Role::TIED);
            let [sources, results] =
                [op.uses(), op.defs()].map(|it| words[it].iter().filter(is_tied));
            if sources.clone().next().is_none() {
                op.effects -= Effects::TIED;
                words[op.defs()].iter_mut().for_each(|word| word.role -= Role::TIED);
            } else if !sources.clone().map(|it| it.file).eq(results.clone().map(|it| it.file)) {
                return unsupported(walk.body, op.inst, "its tied operands do not match");
            } else {
                let pairs =
                    sources.zip(results).map(|(source, result)| (source.value, result.value));
                let reason = Reason::Tied;
                affinities.extend(pairs.map(|(source, result)| Affinity {
                    source,
                    result,
                    reason,
                }));
            }
        } else if op.has(Effects::REUSED) {
            // The addend is the last source.
            for (source, result) in words[op.uses()].iter().rev().zip(words[op.defs()].iter().rev())
            {
                if source.role.contains(Role::REUSED) && source.file == result.file {
                    let is_matrix = source.role.contains(Role::ACCUMULATOR);
                    let reason = if is_matrix { Reason::Tied } else { Reason::ShortEncoding };
                    affinities.push(Affinity {
                        source: source.value,
                        result: result.value,
                        reason,
                    });
                }
            }
        }
        Ok(())
    }

    /// Records how a load may move, and whether it can be rematerialised.
    fn note_load(&mut self, walk: &mut Walk, op: &mut Op, pseudo: Pseudo) {
        let code = &mut *walk.code;
        let mem = walk.body.mem(op.inst).filter(|mem| mem.is_simple());
        let (Some(mem), Some(result)) = (mem, code.words[op.defs()].first()) else {
            op.freedom = Freedom::Store(ALL_MEMORIES);
            return;
        };
        let is_scalar = result.file == File::Scalar;
        let is_constant = mem.flags.contains(MemFlags::INVARIANT) || mem.space == space::CONSTANT;
        // One from local memory may read M0, and so must not pass what writes that.
        let is_constant = is_constant && !matches!(mem.space, space::LOCAL | space::REGION);
        op.freedom = Freedom::Load(if is_constant { 0 } else { memories(mem.space) });
        self.block.loaded_words += op.end - op.middle;
        if is_scalar && let Some(offset) = argument_offset(walk, op, pseudo) {
            op.effects |= Effects::PURE;
            for (index, word) in (0..).zip(&walk.code.words[op.defs()]) {
                walk.code.values[word.value].origin = Origin::Argument(offset + 4 * index);
            }
        }
    }
}

/// A source that may need copies.
pub(super) struct Source<'a> {
    pub inst: Inst,
    pub name: Name,
    /// All but the value and the width of its words.
    pub word: Word,
    pub uses: &'a [Operand],
    /// Whether the one result may overwrite any source.
    pub may_share: bool,
    pub groups_lazily: bool,
}

fn is_vcc(word: &Word) -> bool {
    word.file == File::Scalar && word.at() >= VCC
}

#[inline]
fn push_words(code: &mut Code, word: Word, values: &[Value]) {
    let left = |index| (values.len() - index) as u8;
    let words = values.iter().enumerate();
    code.words.extend(words.map(|(index, &value)| Word { value, width: left(index), ..word }));
}

/// Whether a tuple among the `earlier` sources overlaps `values` without being the same tuple.
#[inline]
fn overlaps(earlier: &[Word], values: &[Value]) -> bool {
    let mut rest = earlier;
    while let Some(first) = rest.first().filter(|_| values.len() > 1) {
        let other;
        (other, rest) = rest.split_at(first.width.into());
        // Both are runs of members of groups, so one would hold the start of the other.
        if other.len() > 1
            && (values.contains(&first.value) || other.iter().any(|it| it.value == values[0]))
            && (first.value, other.len()) != (values[0], values.len())
        {
            return true;
        }
    }
    false
}

fn note_constant(walk: &mut Walk, op: &mut Op) {
    let &[Operand::Imm(bits)] = walk.body.uses(op.inst) else { return };
    op.effects |= Effects::PURE;
    for (index, word) in walk.code.words[op.defs()].iter().enumerate() {
        let half = if index == 0 { bits } else { bits >> 32 };
        walk.code.values[word.value].origin = Origin::Constant(half as i32);
    }
}

/// Where in the kernel's arguments a scalar load starts.
fn argument_offset(walk: &Walk, op: &Op, pseudo: Pseudo) -> Option<u32> {
    use Opcode::*;
    let (file, regs) = allocatable(walk.kernarg_pointer?)?;
    let &[_, Operand::Imm(offset @ 0..0x8_0000), Operand::Imm(0), _] = walk.body.uses(op.inst)
    else {
        return None;
    };
    let given = walk.code.words[op.uses()].iter().map(|word| Some(word.value));
    let is_whole_words =
        matches!(pseudo.info().opcode?, SLoadB32 | SLoadB64 | SLoadB128 | SLoadB256 | SLoadB512);
    (is_whole_words && given.eq(regs.map(|at| input(walk.code, file, at)))).then_some(offset as u32)
}
