//! Invariant scalar loads, which the allocator may repeat, and drop where it has repeated them.

use super::Checker;
use super::state::*;
use super::symbols::OperandSymbols;
use crate::machine::instructions::pseudo_of;
use crate::target::dialect::space;
use gisel::Result;
use gisel::ir::{Inst, MemFlags, Operand};
use gisel_amdgpu_isa::{Class, Pseudo, PseudoFlags};

impl Checker<'_> {
    /// Whether an instruction of the code before allocation gives the same whenever it has the same
    /// sources.
    pub(super) fn is_invariant_load(&self, inst: Inst) -> bool {
        let (Some(pseudo), Some(mem)) = (pseudo_of(self.before, inst), self.before.mem(inst))
        else {
            return false;
        };
        pseudo.info().opcode.is_some_and(|it| it.info().class == Class::Smem)
            && !pseudo.info().flags.contains(PseudoFlags::MAY_STORE)
            && !self.before.defs(inst).is_empty()
            && mem.is_simple()
            && (mem.space == space::CONSTANT || mem.flags.contains(MemFlags::INVARIANT))
    }

    /// If a new instruction is such a load again, with the same sources, runs it and returns true.
    pub(super) fn run_repeated_load(
        &self,
        inst: Inst,
        pseudo: Pseudo,
        state: &mut State,
        symbols: &OperandSymbols,
    ) -> Result<bool> {
        let uses = self.after.uses(inst);
        let base = uses.first().and_then(|&base| locations(base).next());
        let Some(base) = base.filter(|_| self.after.mem(inst).is_some()) else { return Ok(false) };
        let is_same = |(&old, &new): (&Operand, &Operand)| match old.as_reg() {
            Some(_) => locations(new).zip(symbols.of(old)).all(|(at, &it)| state.holds(at, it)),
            None => old == new,
        };
        let held = state.get(base).into_iter().chain(state.get(Location::Anywhere));
        let loads = held.chain([Symbol::Undefined]).filter_map(|it| symbols.loads.get(&it));
        let originals: Vec<Inst> = (loads.flatten().copied())
            .filter(|&load| pseudo_of(self.before, load) == Some(pseudo))
            .filter(|&load| self.before.uses(load).iter().zip(uses).all(is_same))
            .collect();
        let Some((&first, others)) = originals.split_first() else { return Ok(false) };
        self.run_original((first, inst), pseudo, state, symbols)?;
        for &other in others {
            let words = symbols.of(self.before.defs(other)[0]);
            for (location, &symbol) in locations(self.after.defs(inst)[0]).zip(words) {
                state.0.entry(location).or_default().push(symbol);
            }
        }
        Ok(true)
    }
}
