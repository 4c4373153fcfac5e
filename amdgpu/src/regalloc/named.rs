//! The registers that a function's inline assembly names.

use super::code::{File, PerFile, RegSet, VCC, allocatable};
use crate::target::assembly::{Footprint, Place};
use crate::target::registers::is_agpr_class;
use gisel::Loc;
use gisel::ir::{Body, Constraint, ConstraintKind, InlineAsm, Operand};
use gisel_amdgpu_isa::Processor;
use std::ops::Range;

/// The registers that a constraint names, if the allocator gives such registers out.
pub fn named_by(constraint: &Constraint) -> Option<(File, Range<u16>)> {
    let Place::Named(register) = Place::of(constraint)? else { return None };
    allocatable(register).filter(|(file, numbers)| file.is_per_lane() || numbers.end <= VCC)
}

/// Whether a statement wants this operand in AGPRs.
pub fn is_in_agprs(body: &Body, constraint: &Constraint, operand: Operand) -> bool {
    match named_by(constraint) {
        Some((file, _)) => file == File::Accumulator,
        None => operand.as_reg().and_then(|reg| body.class(reg)).is_some_and(is_agpr_class),
    }
}

#[derive(Clone, Copy, Default)]
pub struct NamedRegisters {
    pub all: PerFile<RegSet>,
    /// Those that are really written. The others are clobbers of statements with no instruction,
    /// which are ignored where a register cannot be given up.
    pub written: PerFile<RegSet>,
    pub has_agprs: bool,
    /// The first statement that writes any.
    pub loc: Loc,
}

impl NamedRegisters {
    pub fn of(body: &Body, processor: &Processor) -> NamedRegisters {
        let mut named = NamedRegisters::default();
        for inst in body.inline_asm() {
            let statement = InlineAsm::of(body.uses(inst));
            let is_blank = Footprint::of(&statement, processor).is_blank;
            for constraint in &statement.constraints {
                let Some((file, numbers)) = named_by(constraint) else { continue };
                named.all[file] = named.all[file] | RegSet::range(numbers.clone());
                if !is_blank || constraint.kind != ConstraintKind::Clobber {
                    named.written[file] = named.written[file] | RegSet::range(numbers);
                    named.loc = named.loc.min(body.loc(inst));
                }
            }
            let mut operands = statement.constraints.iter().zip(body.operands(inst));
            named.has_agprs |= operands.any(|it| is_in_agprs(body, it.0, *it.1));
        }
        named.has_agprs |= named.all[File::Accumulator] != RegSet::EMPTY;
        named
    }
}
