//! Checks the registers that a statement of inline assembly was given.

use super::Checker;
use super::state::*;
use super::symbols::OperandSymbols;
use crate::regalloc::code::VCC;
use crate::target::assembly::{Footprint, Place};
use crate::target::registers::{class_info, is_agpr_class};
use gisel::Result;
use gisel::ir::{Bank, Constraint, ConstraintKind, InlineAsm, Inst, Operand};
use gisel_amdgpu_isa::Features;

fn overlap(one: Operand, other: Operand) -> bool {
    locations(one).any(|location| locations(other).any(|it| it == location))
}

fn named(constraint: &Constraint) -> Option<Operand> {
    if let Some(Place::Named(it)) = Place::of(constraint) { Some(Operand::Phys(it)) } else { None }
}

impl Checker<'_> {
    pub(super) fn footprint(&self, inst: Inst) -> Footprint {
        Footprint::of(&InlineAsm::of(self.before.uses(inst)), self.frame.processor)
    }

    pub(super) fn run_assembly(
        &self,
        inst: Inst,
        state: &mut State,
        symbols: &OperandSymbols,
    ) -> Result<()> {
        let (before, after) = (self.before, self.after);
        let statement = InlineAsm::of(before.uses(inst));
        let [outputs, inputs, clobbers] = statement.groups();
        let (defs, uses) = (after.defs(inst), InlineAsm::inputs(after.uses(inst)));
        let operands = || before.operands(inst).iter().zip(defs.iter().chain(uses));
        for ((&old, &new), constraint) in operands().zip(&statement.constraints) {
            let fits = match (named(constraint), constraint.tied_to()) {
                (Some(register), _) => new == register,
                (_, Some(output)) => new == defs[output],
                _ => {
                    self.suits_class(old, new)
                        && !clobbers.iter().filter_map(named).any(|it| overlap(it, new))
                }
            };
            if !fits {
                return self.fail(inst, format_args!("breaks the constraint `{constraint}`"));
            }
        }
        for (&old, &new) in operands().skip(defs.len()) {
            let mut words = locations(new).zip(symbols.of(old));
            if let Some((location, symbol)) = words.find(|it| !state.holds(it.0, *it.1)) {
                return self.fail(inst, format_args!("needs {symbol:?} in {location:?}"));
            }
        }
        for (index, (&def, constraint)) in defs.iter().zip(outputs).enumerate() {
            let is_early =
                constraint.kind == ConstraintKind::EarlyClobber && named(constraint).is_none();
            let untied =
                uses.iter().zip(inputs).filter(|it| is_early && it.1.tied_to() != Some(index));
            if defs[..index].iter().chain(untied.map(|it| it.0)).any(|&it| overlap(it, def)) {
                return self.fail(inst, "has a result that overlaps another operand");
            }
        }
        let footprint = self.footprint(inst);
        let written =
            clobbers.iter().filter_map(named).flat_map(locations).filter(|_| !footprint.is_blank);
        let vcc = [VCC, VCC + 1].map(Location::Sgpr).into_iter().filter(|_| footprint.may_use_vcc);
        written.chain(vcc).for_each(|location| state.set(location, Symbols::new()));
        for (&old, &new) in operands().take(defs.len()) {
            for (word, location) in locations(new).enumerate() {
                state.set(location, symbols.of(old).get(word).copied().into_iter().collect());
            }
        }
        Ok(())
    }

    fn suits_class(&self, old: Operand, new: Operand) -> bool {
        let Some(class) = old.as_reg().and_then(|reg| self.before.class(reg)) else { return true };
        let (info, width) = (class_info(class), locations(new).count());
        let is_even = |first: u16| {
            first.is_multiple_of(2)
                || width == 1
                || !self.frame.processor.has(Features::ALIGNED_VGPRS)
        };
        width == usize::from(info.words)
            && match locations(new).next() {
                Some(Location::Sgpr(first)) => {
                    info.bank != Bank::Vector
                        && usize::from(first) % width.next_power_of_two().min(4) == 0
                }
                Some(Location::Vgpr(first)) => {
                    info.bank == Bank::Vector && !is_agpr_class(class) && is_even(first)
                }
                Some(Location::Agpr(first)) => is_agpr_class(class) && is_even(first),
                _ => false,
            }
    }
}
