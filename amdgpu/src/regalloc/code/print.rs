//! Prints [`Code`] for people. Nothing reads the text back.
//!
//! ```text
//! bb.1:  ; pressure: 4 SGPRs, 3 VGPRs
//!   live-in: %s0, %s1
//!   %v7 = PHI %v2 (%bb.0), %v9 (%bb.1)
//!   %v8 = GLOBAL_LOAD_DWORD_SADDR [%s0, %s1], killed %v7, 0, 0
//!   SPILL %v8, slot 0
//! ```
//!
//! A value is named after its file: `s`, `v` or `a`. Brackets hold the words of a tuple.

use super::{Code, Effects, File, IMPLICIT, Kind, Op, Origin, Role, Value, Word, physical};
use crate::target::registers::{relocation, write_name};
use gisel::Module;
use gisel::analysis::cfg::Cfg;
use gisel::ir::{Block, Body, Entity, Inst, Operand, PhysReg};
use std::fmt;

/// The text of a function's [`Code`]. Opcodes and immediates come from its `body`.
pub struct Listing<'a> {
    pub code: &'a Code,
    pub cfg: &'a Cfg,
    pub module: &'a Module,
    pub body: &'a Body,
}

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for block in self.code.block_ids() {
            let data = &self.code.blocks[block];
            write!(f, "bb.{}:", block.index())?;
            let counts = data.min_pressure.0.iter().zip(["SGPRs", "VGPRs", "AGPRs"]);
            let counts =
                counts.filter(|it| *it.0 != 0).map(|(count, file)| format!("{count} {file}"));
            writeln!(f, "{}", list("  ; pressure: ", counts))?;
            let mut live_ins: Vec<Value> = self.code.live_into(block).collect();
            if !live_ins.is_empty() {
                live_ins.sort_unstable();
                writeln!(f, "{}", list("  live-in: ", live_ins.iter().map(|&it| self.value(it))))?;
            }
            for op in &self.code.ops[data.ops.clone()] {
                if !op.has(Effects::DEAD) {
                    writeln!(f, "  {}", self.operation(block, op))?;
                }
            }
            for &inst in self.body.terminators(block) {
                if let targets @ [Operand::Block(_)] = self.body.uses(inst) {
                    writeln!(f, "  {}{}", self.name(inst), list(" ", self.operands(targets, &[])))?;
                }
            }
        }
        Ok(())
    }
}

/// The items with commas between them, after `prefix` if there are any.
fn list(prefix: &str, items: impl IntoIterator<Item = String>) -> String {
    let items: Vec<String> = items.into_iter().collect();
    if items.is_empty() { String::new() } else { [prefix, &items.join(", ")].concat() }
}

fn register(reg: PhysReg) -> String {
    let mut text = String::from("$");
    write_name(reg, &mut text);
    text
}

impl Listing<'_> {
    fn name(&self, inst: Inst) -> &str {
        self.body.info(inst).name
    }

    fn operation(&self, block: Block, op: &Op) -> String {
        let (sources, results) = (&self.code.words[op.uses()], &self.code.words[op.defs()]);
        let (mut defs, mut uses) = (self.operands(&[], results), self.operands(&[], sources));
        let name = match op.kind {
            Kind::Machine | Kind::Call | Kind::EnableLanes | Kind::DisableLanes => {
                defs = self.operands(self.body.defs(op.inst), results);
                uses = self.operands(self.body.uses(op.inst), sources);
                self.name(op.inst)
            }
            Kind::Inputs => "INPUTS",
            Kind::Phi => {
                for (input, pred) in uses.iter_mut().zip(self.cfg.preds(block)) {
                    *input += &format!(" (%bb.{})", pred.index());
                }
                "PHI"
            }
            Kind::Copy => "COPY",
            Kind::Undefined => "IMPLICIT_DEF",
            Kind::Remat => {
                uses.extend(match self.code.values[self.code.result(op).value].origin {
                    Origin::Constant(bits) => Some(bits.to_string()),
                    Origin::Argument(offset) => Some(format!("kernarg + {offset}")),
                    Origin::Computed | Origin::ScalarInput => None,
                });
                "REMAT"
            }
            Kind::Spill(slot) | Kind::Reload(slot) => {
                uses.push(format!("slot {slot}"));
                if results.is_empty() { "SPILL" } else { "RELOAD" }
            }
        };
        let defs: Vec<_> = defs.iter().map(|def| def.replace("killed", "dead")).collect();
        let equals = if defs.is_empty() { "" } else { " = " };
        format!("{}{equals}{name}{}", defs.join(", "), list(" ", uses))
    }

    /// An instruction's `operands`, with `words` in place of its virtual registers, and then the
    /// words that it does not name.
    fn operands(&self, operands: &[Operand], words: &[Word]) -> Vec<String> {
        let mut texts: Vec<_> = operands.iter().map(|&operand| self.operand(operand)).collect();
        for tuple in words.chunk_by(|word, _| word.width > 1) {
            let first = tuple[0];
            let text = match tuple {
                &[word] => self.word(word),
                _ => list("[", tuple.iter().map(|&word| self.word(word))) + "]",
            };
            if first.role.contains(Role::FIXED) {
                let fixed = register(physical(first.file, first.at(), 1));
                texts.push(Some(format!("{text} in {fixed}")));
            } else if first.operand != IMPLICIT
                && let Some(named) = texts.get_mut(usize::from(first.operand))
            {
                *named = Some(text);
            } else {
                texts.push(Some(text));
            }
        }
        texts.into_iter().flatten().collect()
    }

    /// `None` for virtual registers and memory operands.
    fn operand(&self, operand: Operand) -> Option<String> {
        let global = |id| self.module.globals.get(id).map_or("", |global| &global.name);
        Some(match operand {
            Operand::Imm(number) => number.to_string(),
            Operand::Phys(reg) => register(reg),
            Operand::Block(block) => format!("%bb.{}", block.index()),
            Operand::Global(id) => format!("@{}", global(id)),
            Operand::Function(function) | Operand::RelocatedFunction { function, .. } => {
                format!("@{}", self.module.functions.get(function)?.name)
            }
            Operand::Relocated { global: id, offset, kind } => {
                let kind = relocation::NAMES.get(usize::from(kind)).unwrap_or(&"");
                format!("{kind}(@{} + {offset})", global(id))
            }
            _ => return None,
        })
    }

    fn word(&self, word: Word) -> String {
        [if word.dies() { "killed " } else { "" }, &self.value(word.value)].concat()
    }

    fn value(&self, value: Value) -> String {
        let letter = match self.code.values.get(value).map(|data| data.file) {
            Some(File::Scalar) => 's',
            Some(File::Vector) => 'v',
            Some(File::Accumulator) => 'a',
            None => return "undef".into(),
        };
        format!("%{letter}{}", value.index())
    }
}
