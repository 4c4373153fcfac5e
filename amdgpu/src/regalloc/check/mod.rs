//! Proves an allocation right by abstract interpretation, as regalloc2's checker does.
//!
//! It shares no analysis with the allocator. A symbol is a word of a virtual register, and the
//! state says which symbols each register and spill slot holds on every path. Each instruction must
//! find the symbols that it read before allocation. Lanes that are turned off keep their VGPRs and
//! scratch, so the edge that they take gets the state of those from before EXEC changed.

mod assembly;
mod loads;
mod state;
mod symbols;

use super::code::{File, VCC, allocatable};
use crate::machine::frame::Frame;
use crate::machine::instructions::pseudo_of;
use crate::machine::lower_exec::{ExecChange, ExecLowering};
use crate::target::convention::Kind;
use crate::target::dialect::space;
use crate::target::registers::class_info;
use gisel::ir::{Block, Body, Entity, Inst, MemFlags, MemOperand, Operand, PhysReg, SideTable};
use gisel::{Error, Result};
use gisel_amdgpu_isa::{
    self as isa, Features, ImplicitReg, OperandName, Pseudo, PseudoFlags, Traits,
};
use smallvec::smallvec;
use state::*;
use symbols::OperandSymbols;

/// Which of the local, private and global memories an access may see change.
fn memories(mem: Option<MemOperand>) -> std::ops::Range<usize> {
    match mem.map(|mem| (mem.space, mem.flags.contains(MemFlags::INVARIANT))) {
        Some((space::CONSTANT, _) | (_, true)) => 0..0,
        None | Some((space::FLAT, _)) => 0..3,
        Some((space::LOCAL | space::REGION, _)) => 0..1,
        Some((space::PRIVATE, _)) => 1..2,
        Some(_) => 2..3,
    }
}

/// The file that a move writes, and those that it can read on every processor that has it.
fn files_of_move(opcode: isa::Opcode) -> Option<(File, &'static [File])> {
    use File::*;
    Some(match opcode {
        isa::Opcode::SMovB32 | isa::Opcode::SMovB64 => (Scalar, &[Scalar]),
        isa::Opcode::VMovB32 => (Vector, &[Scalar, Vector]),
        isa::Opcode::VAccvgprReadB32 => (Vector, &[Accumulator]),
        isa::Opcode::VAccvgprWriteB32 => (Accumulator, &[Vector]),
        isa::Opcode::VAccvgprMovB32 => (Accumulator, &[Accumulator]),
        _ => return None,
    })
}

pub struct Checker<'a> {
    /// The code before and after allocation. An instruction has the same number in both.
    pub before: &'a Body,
    pub after: &'a Body,
    pub exec: &'a ExecLowering,
    pub frame: Frame,
    pub kernarg_pointer: Option<PhysReg>,
    /// The blocks that were made for edges, each after the block that its edge leaves.
    pub splits: &'a [(Block, Block)],
}

impl Checker<'_> {
    pub fn run(&self) -> Result<()> {
        let symbols = self.symbols();
        self.before.blocks().try_for_each(|block| self.check_order(block, &symbols))?;
        let mut order: Vec<_> = self.before.blocks().map(|block| (block, block)).collect();
        order.extend(self.splits);
        order.sort_unstable();
        let mut entries = SideTable::<Block, Option<Facts>>::filled(order.len(), None);
        let mut is_stale = SideTable::filled(order.len(), false);
        (entries[Block::ENTRY], is_stale[Block::ENTRY]) = (Some(symbols.inputs.clone()), true);
        while is_stale.values().contains(&true) {
            for &(origin, block) in &order {
                if !std::mem::take(&mut is_stale[block]) {
                    continue;
                }
                let entry = entries[block].iter().flatten().copied();
                for (next, facts) in self.run_block(block, entry, &symbols)? {
                    let facts = self.enter(origin, next, facts, &symbols);
                    let merged =
                        entries[next].as_ref().map(|old| meet(old, &facts)).or(Some(facts));
                    is_stale[next] |= merged != entries[next];
                    entries[next] = merged;
                }
            }
        }
        Ok(())
    }

    fn fail<T>(&self, inst: Inst, fault: impl std::fmt::Display) -> Result<T> {
        let syntax = crate::mir::Syntax::new(self.frame.processor, self.frame.wave);
        let text = gisel::mir::print_inst_for(self.after, inst, &syntax);
        Err(Error::internal(self.after.loc(inst), format!("wrong allocation: `{text}` {fault}")))
    }

    /// Every instruction that does something is still there once, those with effects are in their
    /// old order, each load follows the same stores, and each reader of SCC the same writer.
    fn check_order(&self, block: Block, symbols: &OperandSymbols) -> Result<()> {
        let trace = |body: &Body| {
            let (mut writer, mut effects, mut all) = (Inst::NONE, 0, Vec::new());
            let mut stores = [0u32; 3];
            for &inst in body.insts(block) {
                if body.opcode(inst).is_inline_asm() {
                    let step = u32::from(body.has_effects(inst));
                    (effects, stores) = (effects + step, stores.map(|count| count + step));
                    writer = if self.footprint(inst).may_write_scc { inst } else { writer };
                    all.push((inst, (step != 0).then_some(effects), None, None));
                }
                let Some(info) = pseudo_of(body, inst).map(Pseudo::info) else { continue };
                let is_new =
                    |reg| matches!(symbols.words[reg][0], Symbol::Word(own, _) if own == reg);
                if inst.index() < self.before.inst_count() && pseudo_of(self.before, inst).is_some()
                {
                    let has_effects = self.before.has_effects(inst);
                    effects += u32::from(has_effects);
                    let read = info.implicit_uses.contains(&ImplicitReg::Scc).then_some(writer);
                    let reached = &mut stores[match pseudo_of(body, inst) {
                        Some(Pseudo::SI_INIT_M0 | Pseudo::ASYNCMARK | Pseudo::WAIT_ASYNCMARK) => {
                            0..1
                        }
                        _ => memories(self.before.mem(inst)),
                    }];
                    // Every effect but a hint's orders loads as a store does.
                    let is_hint = matches!(
                        pseudo_of(body, inst),
                        Some(Pseudo::SCHED_GROUP_BARRIER | Pseudo::IGLP_OPT)
                    );
                    if info.flags.contains(PseudoFlags::MAY_STORE) || has_effects && !is_hint {
                        reached.iter_mut().for_each(|count| *count += 1);
                    }
                    let seen: Option<u32> =
                        info.flags.contains(PseudoFlags::MAY_LOAD).then(|| reached.iter().sum());
                    if self.before.defined_regs(inst).all(is_new) && !self.is_invariant_load(inst) {
                        all.push((inst, has_effects.then_some(effects), read, seen));
                    }
                }
                // Spill code parks SCC in a sum, and tests that to get it back.
                let keeps_scc = inst.index() >= self.before.inst_count()
                    && matches!(
                        pseudo_of(body, inst),
                        Some(Pseudo::S_ADDC_U32 | Pseudo::S_BITCMP1_B32)
                    );
                if info.implicit_defs.contains(&ImplicitReg::Scc) && !keeps_scc {
                    writer = inst;
                }
            }
            all.sort_unstable();
            all
        };
        let (before, after) = (trace(self.before), trace(self.after));
        let mut pairs =
            before.iter().map(Some).chain([None]).zip(after.iter().map(Some).chain([None]));
        match pairs.find(|(a, b)| a != b).and_then(|(a, b)| a.or(b)) {
            Some(&(inst, ..)) => self.fail(inst, "is lost, repeated or out of order"),
            None => Ok(()),
        }
    }

    /// Runs a block, and returns what holds on each edge out of it.
    fn run_block(
        &self,
        block: Block,
        entry: impl Iterator<Item = (Symbol, Location)>,
        symbols: &OperandSymbols,
    ) -> Result<Vec<(Block, Facts)>> {
        let mut state = State::default();
        entry.for_each(|(symbol, location)| state.0.entry(location).or_default().push(symbol));
        let (body, insts) = (self.after, self.after.insts(block));
        let exec_restore =
            insts.iter().rposition(|&it| self.exec.change(it) == Some(ExecChange::EnableLanes));
        let (mut inactive, mut inactive_go_to, mut is_lane_zero) = (None, None, false);
        let exec = [Operand::Phys(crate::target::registers::exec(self.frame.wave))];
        for (position, &inst) in insts.iter().enumerate() {
            if body.opcode(inst).is_inline_asm() && Some(position) > exec_restore && !is_lane_zero {
                self.run_assembly(inst, &mut state, symbols)?;
                continue;
            }
            let Some(pseudo) = pseudo_of(body, inst) else { return self.fail(inst, "is left") };
            let is_old = inst.index() < self.before.inst_count();
            if !is_old && body.defs(inst) == exec {
                is_lane_zero = body.uses(inst) == [Operand::Imm(1)];
                if !is_lane_zero
                    && !locations(body.uses(inst)[0]).all(|it| state.holds(it, Symbol::Exec))
                {
                    return self.fail(inst, "does not restore EXEC");
                }
                continue;
            } else if !is_old && body.uses(inst) == exec {
                locations(body.defs(inst)[0]).for_each(|it| state.set(it, smallvec![Symbol::Exec]));
                continue;
            } else if is_old && is_lane_zero {
                return self.fail(inst, "runs with lane 0 alone");
            }
            let obeys_exec =
                pseudo.info().implicit_uses.contains(&ImplicitReg::Exec) && !is_lane_zero;
            if Some(position) < exec_restore && obeys_exec && self.exec.change(inst).is_none() {
                return self.fail(inst, "runs before the waiting lanes are back");
            }
            if self.exec.change(inst) == Some(ExecChange::DisableLanes) {
                inactive = Some(state.clone());
            }
            match pseudo {
                Pseudo::S_CBRANCH_EXECZ => inactive_go_to = body.uses(inst)[0].as_block(),
                Pseudo::S_BRANCH if inactive_go_to.is_none() => {
                    inactive_go_to = body.uses(inst)[0].as_block();
                }
                _ => {}
            }
            match is_old {
                true => self.run_original((inst, inst), pseudo, &mut state, symbols)?,
                false if self.run_repeated_load(inst, pseudo, &mut state, symbols)? => {}
                false => self.run_inserted(inst, pseudo, &mut state, is_lane_zero)?,
            }
        }
        let is_per_lane = |fact: &(Symbol, Location)| {
            matches!(fact.1, Location::Vgpr(_) | Location::Agpr(_) | Location::Scratch(_))
        };
        let edge = |next: Block| match inactive.as_ref().filter(|_| Some(next) == inactive_go_to) {
            Some(_) if next.index() >= self.before.block_count() => {
                self.fail(body.terminator(block), "has copies that no lane runs")
            }
            Some(inactive) => {
                let of_wave = state.facts().filter(|fact| !is_per_lane(fact));
                Ok((next, of_wave.chain(inactive.facts().filter(is_per_lane)).collect()))
            }
            None => Ok((next, state.facts().collect())),
        };
        body.successors(block).map(edge).collect()
    }

    /// Puts each phi of `block` in the locations of its input from `pred`.
    fn enter(
        &self,
        pred: Block,
        block: Block,
        mut facts: Facts,
        symbols: &OperandSymbols,
    ) -> Facts {
        facts.sort_unstable();
        if block.index() >= self.before.block_count() {
            return facts;
        }
        let (mut results, mut added) = (Vec::new(), Facts::new());
        for &phi in self.before.phis(block) {
            let pair = self.before.uses(phi).chunks_exact(2).find(|pair| pair[1] == pred.into());
            let inputs = pair.map_or(&[][..], |pair| symbols.of(pair[0]));
            for (&result, &input) in symbols.of(self.before.defs(phi)[0]).iter().zip(inputs) {
                results.push(result);
                match input {
                    Symbol::Undefined => added.push((result, Location::Anywhere)),
                    _ => {
                        added.extend(locations_of(&facts, input).map(|location| (result, location)))
                    }
                }
            }
        }
        results.sort_unstable();
        facts.retain(|fact| results.binary_search(&fact.0).is_err());
        facts.extend(added);
        facts.sort_unstable();
        facts.dedup();
        facts
    }

    /// Checks and runs `inst`, which was `original` before allocation.
    fn run_original(
        &self,
        (original, inst): (Inst, Inst),
        pseudo: Pseudo,
        state: &mut State,
        symbols: &OperandSymbols,
    ) -> Result<()> {
        let (before, after, info) = (self.before, self.after, pseudo.info());
        let (defs, uses) = (after.defs(inst), after.uses(inst));
        let processor = self.frame.processor;
        let accumulates_in_agprs =
            info.opcode.is_some_and(|it| it.info().traits.contains(Traits::MFMA))
                && (!processor.has(Features::UNIFIED_VGPRS)
                    || matches!(locations(defs[0]).next(), Some(Location::Agpr(_))));
        let old = before.defs(original).iter().chain(before.uses(original));
        for ((&old, &new), slot) in old.zip(defs.iter().chain(uses)).zip(info.operands) {
            let Some(reg) = old.as_reg() else { continue };
            let is_vector =
                before.class(reg).is_some_and(|it| File::of(class_info(it).bank) == File::Vector);
            let (width, first) = (symbols.of(old).len(), locations(new).next());
            let is_aligned = match first {
                Some(Location::Sgpr(first)) => {
                    !is_vector && usize::from(first) % width.next_power_of_two().min(4) == 0
                }
                Some(location @ (Location::Vgpr(first) | Location::Agpr(first))) => {
                    let must_be_even = processor.has(Features::ALIGNED_VGPRS) && width > 1;
                    let is_accumulator = matches!(slot.name, OperandName::Vdst | OperandName::Src2);
                    let is_in_file = (location == Location::Agpr(first))
                        == (is_accumulator && accumulates_in_agprs);
                    is_vector && is_in_file && !(must_be_even && first % 2 == 1)
                }
                _ => false,
            };
            if !is_aligned || locations(new).count() != width {
                return self.fail(inst, format_args!("has unfit registers for {reg}"));
            }
            if slot.tied_to.is_some_and(|def| defs[usize::from(def)] != new) {
                return self.fail(inst, "breaks a tie");
            }
        }
        let read = before.uses(original).iter().zip(uses);
        let read =
            read.flat_map(|(&old, &new)| locations(new).zip(symbols.of(old).iter().copied()));
        for (location, symbol) in
            read.chain(symbols.expected.get(&inst).into_iter().flatten().copied())
        {
            if !state.holds(location, symbol) {
                let held = state.get(location);
                return self
                    .fail(inst, format_args!("needs {symbol:?} in {location:?}, not {held:?}"));
            }
        }
        if pseudo == Pseudo::SI_CALL {
            self.run_call(inst, state, symbols);
            return Ok(());
        }
        for (index, (&old, &new)) in before.defs(original).iter().zip(defs).enumerate() {
            let sources = uses.iter().zip(&info.operands[defs.len()..]);
            let sources =
                sources.filter(|it| info.operands[index].early_clobber && it.1.tied_to.is_none());
            let mut others =
                defs[..index].iter().chain(sources.map(|it| it.0)).flat_map(|&it| locations(it));
            if others.any(|other| locations(new).any(|location| location == other)) {
                return self.fail(inst, "has a result that overlaps another operand");
            }
            for (word, location) in locations(new).enumerate() {
                state.set(location, symbols.of(old).get(word).copied().into_iter().collect());
            }
        }
        if info.implicit_defs.contains(&ImplicitReg::Vcc) {
            [VCC, VCC + 1].into_iter().for_each(|at| state.set(Location::Sgpr(at), Symbols::new()));
        }
        Ok(())
    }

    /// A call keeps only the registers that its mask names, and then gives its results.
    fn run_call(&self, call: Inst, state: &mut State, symbols: &OperandSymbols) {
        let callee = Kind::of_call(self.after.uses(call), self.frame.processor);
        let [sgprs, vgprs, agprs] =
            callee.map_or([&[][..]; 3], |it| it.callee_saved(self.frame.processor));
        let has = |saved: &[std::ops::Range<u16>], number| {
            saved.iter().any(|range| range.contains(&number))
        };
        state.0.retain(|location, _| match *location {
            Location::Sgpr(number) => has(sgprs, number),
            Location::Vgpr(number) | Location::Lane(number, _) => has(vgprs, number),
            Location::Agpr(number) => has(agprs, number),
            _ => true,
        });
        self.after
            .defs(call)
            .iter()
            .flat_map(|&def| locations(def))
            .for_each(|it| state.set(it, Symbols::new()));
        for &(location, symbol) in symbols.results.get(&call).into_iter().flatten() {
            state.0.entry(location).or_default().push(symbol);
        }
    }

    /// Runs a copy, a spill or a rematerialisation.
    fn run_inserted(
        &self,
        inst: Inst,
        pseudo: Pseudo,
        state: &mut State,
        is_lane_zero: bool,
    ) -> Result<()> {
        use isa::Opcode::*;
        let (defs, uses, info) = (self.after.defs(inst), self.after.uses(inst), pseudo.info());
        let named = |name| defs.iter().chain(uses).nth(info.position(name)?).copied();
        let first = |operand| locations(operand).next().unwrap_or(Location::Anywhere);
        let lane = |vgpr, lane: Operand| match (first(vgpr), lane) {
            (Location::Vgpr(vgpr), Operand::Imm(lane)) if lane < self.frame.wave.lanes().into() => {
                Ok(Location::Lane(vgpr, lane))
            }
            _ => self.fail(inst, "names no lane"),
        };
        let (to, from) = match (info.opcode, uses) {
            (Some(VReadlaneB32), _) => (first(defs[0]), lane(uses[0], uses[1])?),
            (Some(VWritelaneB32), _) => (lane(defs[0], uses[1])?, first(uses[0])),
            (Some(SMovB32 | VMovB32 | VAccvgprWriteB32), &[Operand::Imm(bits)]) => {
                state.set(first(defs[0]), smallvec![Symbol::Constant(bits as i32)]);
                return Ok(());
            }
            (_, &[base, Operand::Imm(far)]) if base == self.frame.base() => {
                state.set(first(defs[0]), smallvec![Symbol::Constant(far as i32)]);
                return Ok(());
            }
            (Some(SBitset0B32), _) => return Ok(()),
            (Some(opcode), &[from]) if let Some(files) = files_of_move(opcode) => {
                let file = |operand| {
                    if let Operand::Phys(reg) = operand {
                        allocatable(reg).map(|it| it.0)
                    } else {
                        None
                    }
                };
                if file(defs[0]) != Some(files.0)
                    || file(from).is_some_and(|it| !files.1.contains(&it))
                {
                    return self.fail(inst, "cannot move between these files");
                }
                let held: Vec<_> = locations(from).map(|location| state.get(location)).collect();
                locations(defs[0]).zip(held).for_each(|(location, held)| state.set(location, held));
                return Ok(());
            }
            (Some(SLoadB32), &[base, Operand::Imm(offset), ..]) => {
                let is_intact =
                    locations(base).all(|location| state.holds(location, Symbol::Input(location)));
                if !is_intact || self.kernarg_pointer.map(Operand::Phys) != Some(base) {
                    return self.fail(inst, "has lost the pointer to the arguments");
                }
                state.set(first(defs[0]), smallvec![Symbol::Argument(offset)]);
                return Ok(());
            }
            (_, [.., Operand::Mem(_)]) => {
                let base = named(OperandName::Soffset).or(named(OperandName::Saddr));
                let scale = self.frame.scale();
                let far = match base.map(|base| state.get(first(base))).as_deref() {
                    Some(&[Symbol::Constant(far)]) if base != Some(0.into()) => far as u32 / scale,
                    _ => 0,
                };
                let near = named(OperandName::Offset).and_then(Operand::as_imm).unwrap_or(0);
                let offset = i64::from(far) + near;
                if offset < self.frame.object_bytes.into() {
                    return self.fail(inst, "reaches into a stack object");
                }
                match *defs {
                    [to] if is_lane_zero => (lane(to, 0.into())?, Location::WaveScratch(offset)),
                    _ if is_lane_zero => (Location::WaveScratch(offset), lane(uses[0], 0.into())?),
                    _ => {
                        let data = defs.first().unwrap_or(&uses[0]);
                        for (word, register) in (0..).zip(locations(*data)) {
                            let slot = Location::Scratch(offset + 4 * word);
                            let (to, from) =
                                if defs.is_empty() { (slot, register) } else { (register, slot) };
                            state.set(to, state.get(from));
                        }
                        return Ok(());
                    }
                }
            }
            _ => {
                defs.iter()
                    .flat_map(|&def| locations(def))
                    .for_each(|it| state.set(it, Symbols::new()));
                return Ok(());
            }
        };
        state.set(to, state.get(from));
        Ok(())
    }
}
