//! Prints the code between the steps of emission.

use super::code::{Code, Link, Op, Symbol, wait_or_hint};
use super::waits::Counters;
use gisel::Module;
use gisel_amdgpu_isa::{Instruction, Opcode, Processor};
use std::fmt::{self, Display, Formatter};

/// Assembly, with blocks named as in MIR.
pub fn display<'a>(code: &'a Code, processor: &'a Processor, module: &'a Module) -> impl Display {
    fmt::from_fn(move |f| {
        for (block, range) in code.blocks.iter().enumerate() {
            writeln!(f, "bb.{block}:")?;
            for op in &code.ops[range.clone()] {
                prefix(f, op, processor)?;
                instruction(f, op, block, processor, module)?;
            }
        }
        Ok(())
    })
}

/// What stands before `op`, in the order of its encoding.
fn prefix(f: &mut Formatter, op: &Op, processor: &Processor) -> fmt::Result {
    let mut line = |it: Instruction| writeln!(f, "    {}", it.display(processor));
    op.wait.write(processor, |opcode, field| line(wait_or_hint(opcode, field)))?;
    op.mitigations.write(&op.instruction, &mut line)?;
    let hints = [(Opcode::SDelayAlu, op.hints.delay), (Opcode::SClause, op.hints.clause.into())];
    let mut hints = hints.into_iter().filter(|hint| hint.1 != 0);
    hints.try_for_each(|(opcode, field)| line(wait_or_hint(opcode, field)))
}

fn instruction(
    f: &mut Formatter,
    op: &Op,
    block: usize,
    processor: &Processor,
    module: &Module,
) -> fmt::Result {
    let (text, name) = (op.instruction.display(processor), op.instruction.opcode.info().name);
    match op.link {
        Link::None => write!(f, "    {text}")?,
        Link::Block(target) => write!(f, "    {name} bb.{target}")?,
        Link::Next => write!(f, "    ; falls through to bb.{}", block + 1)?,
        Link::Symbol(Symbol { target, offset, is_indirect, is_high }) => {
            let kind = if is_indirect { "gotpcrel32" } else { "rel32" };
            let (name, half) =
                (module.name_of(target).unwrap_or_default(), if is_high { "hi" } else { "lo" });
            write!(f, "    {text} ; {name:?}@{kind}@{half}{offset:+}")?;
        }
    }
    if op.drains != Counters::empty() {
        f.write_str(" ; after all of:")?;
        op.drains.iter_names().try_for_each(|(name, _)| write!(f, " {}", name.to_lowercase()))?;
    }
    writeln!(f)
}
