//! Turns a statement of inline assembly into an operation on words.
//!
//! Its words are in the order that `assign/pinned.rs` needs: the precoloured sources, the
//! other sources, the other results, and the precoloured results. Each named register that holds no
//! output counts as a result that nothing reads, so liveness and the spiller make room for it.

use super::machine::Source;
use super::tuples::{Values, class_of, copy, current};
use super::{Flattener, Walk, unsupported};
use crate::regalloc::code::*;
use crate::regalloc::named::{is_in_agprs, named_by};
use crate::target::assembly::Footprint;
use gisel::Result;
use gisel::ir::{ConstraintKind, InlineAsm, Inst, op};

/// So much text is at most as long in code as a fence with its waits.
const TEXT_PER_BARRIER: usize = 16;
/// Enough to set registers aside for long branches.
const REPEATED_TEXT: usize = 1 << 16;

impl Flattener {
    #[cold]
    pub(super) fn assembly(&mut self, walk: &mut Walk, inst: Inst) -> Result<()> {
        let statement = InlineAsm::of(walk.body.uses(inst));
        let footprint = Footprint::of(&statement, walk.processor);
        self.barriers += footprint.text_bytes.unwrap_or(REPEATED_TEXT) / TEXT_PER_BARRIER;
        let start = self.read_inputs(walk, inst, &statement)?;
        let middle = walk.code.words.len();
        self.define_outputs(walk, inst, &statement)?;

        let words = &walk.code.words[start..];
        let has = |role| words.iter().any(|word| word.role.contains(role));
        let is_early =
            statement.constraints.iter().any(|it| it.kind == ConstraintKind::EarlyClobber);
        let mut effects = Effects::ASSEMBLY;
        effects.set(Effects::TIED, has(Role::TIED));
        effects.set(Effects::PINNED, has(Role::FIXED));
        effects.set(Effects::EARLY_CLOBBER, is_early || has(Role::FIXED));
        effects.set(Effects::WRITES_SCC, footprint.may_write_scc);
        effects.set(Effects::NEEDS_VCC, footprint.may_use_vcc);
        let is_free = walk.body.opcode(inst) == op::INLINEASM_PURE
            && footprint.is_arithmetic
            && statement.constraints.iter().all(|it| it.register().is_none());
        let freedom = if is_free { Freedom::Free } else { Freedom::Barrier };
        let [start, middle, end] = [start, middle, walk.code.words.len()].map(|it| it as u32);
        let mut op = Op { kind: Kind::Machine, effects, freedom, inst, start, middle, end };
        self.note_constraints(walk, &mut op)?;
        walk.code.ops.push(op);
        Ok(())
    }

    /// Pushes the words of the sources, after any copies that they need. Returns where they start.
    fn read_inputs(&mut self, walk: &mut Walk, inst: Inst, statement: &InlineAsm) -> Result<usize> {
        let groups_lazily = walk.groups_lazily();
        let (body, code) = (&*walk.body, &mut *walk.code);
        let ([outputs, constraints, _], uses) =
            (statement.groups(), InlineAsm::inputs(body.uses(inst)));
        let mut fixed = Vec::new();
        for (&input, constraint) in uses.iter().zip(constraints) {
            let Some((file, numbers)) = named_by(constraint) else { continue };
            for (mut value, at) in
                Values::from_slice(self.names.values_of(code, input)).into_iter().zip(numbers)
            {
                if code.values.get(value).is_none_or(|data| data.file != file) {
                    value = copy(code, inst, file, value);
                }
                fixed.push(Word::fixed(value, file, at));
            }
        }
        // Tied sources and tied results are matched in order.
        let mut order: Vec<usize> = (0..uses.len()).collect();
        order.sort_by_key(|&index| constraints[index].tied_to());
        let mut start = code.words.len();
        for index in order.into_iter().filter(|&it| named_by(&constraints[it]).is_none()) {
            let Some(name) = self.names.get(code, uses[index]) else { continue };
            let tie = constraints[index].tied_to();
            let (constraint, operand) = match tie {
                Some(output) => (&outputs[output], body.defs(inst)[output]),
                None => (&constraints[index], uses[index]),
            };
            if operand.as_reg().is_none() || named_by(constraint).is_some() {
                return unsupported(body, inst, "an input is tied to a named register");
            }
            let file =
                if is_in_agprs(body, constraint, operand) { File::Accumulator } else { name.file };
            let role = if tie.is_some() { Role::TIED } else { Role::empty() };
            let word = Word { value: Value::NONE, file, role, operand: index as u8, width: 1 };
            let source = Source { inst, name, word, uses, may_share: false, groups_lazily };
            start = self.read_with_copies(code, start, &source);
        }
        code.words.splice(start..start, fixed);
        Ok(start)
    }

    fn define_outputs(&mut self, walk: &mut Walk, inst: Inst, statement: &InlineAsm) -> Result<()> {
        let (body, code) = (&*walk.body, &mut *walk.code);
        let [outputs, inputs, _] = statement.groups();
        let (mut fixed, mut is_defined) = (Vec::new(), PerFile::<RegSet>::default());
        for (index, (&def, constraint)) in body.defs(inst).iter().zip(outputs).enumerate() {
            let Some(reg) = def.as_reg() else { continue };
            let first = self.define(body, code, reg, is_in_agprs(body, constraint, def));
            let values = self.names.values(self.names.of[reg]).iter();
            if let Some((file, numbers)) = named_by(constraint) {
                if (file, numbers.len()) != (first.file, class_of(body, reg).1.into()) {
                    return unsupported(
                        body,
                        inst,
                        "an output does not fit the registers that it names",
                    );
                }
                is_defined[file] = is_defined[file] | RegSet::range(numbers.clone());
                fixed.extend(values.zip(numbers).map(|(&value, at)| Word::fixed(value, file, at)));
                continue;
            }
            let is_tied = inputs.iter().any(|it| it.tied_to() == Some(index));
            let role = if is_tied { Role::TIED } else { Role::empty() };
            for (&value, width) in values.zip((1..=first.width).rev()) {
                code.words.push(Word { value, role, operand: index as u8, width, ..first });
            }
        }
        code.words.extend(fixed);
        for (file, numbers) in statement.constraints.iter().filter_map(named_by) {
            for at in ((RegSet::range(numbers) & walk.allowed[file]) - is_defined[file]).iter() {
                is_defined[file].insert(at);
                let value = code.new_value(file, current(code));
                code.words.push(Word::fixed(value, file, at));
            }
        }
        Ok(())
    }
}
