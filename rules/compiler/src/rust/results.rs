//! The functions that carry out rules. Forms that differ only in their opcodes share one.

use super::{Writer, list, path};
use crate::check::Place;
use crate::order::Root;
use crate::pattern::Form;
use crate::result::{Action, Source, Step};
use crate::scope::Scope;
use crate::syntax::Role;
use std::collections::BTreeMap;

/// The opcodes that a rule's steps emit, in order.
pub(super) fn opcodes(steps: &[Step]) -> impl Iterator<Item = String> {
    steps.iter().filter_map(|step| match step.action {
        Action::Machine(index) => Some(format!("Opcode::machine({index})")),
        Action::Builtin(name) => Some(format!("op::{name}")),
        Action::Call(_) => None,
    })
}

/// A function's statements. The rule's values are its variables, by number.
#[derive(Default)]
struct Statements {
    text: String,
    values: usize,
}

impl Statements {
    fn fresh(&mut self, count: usize) -> String {
        self.values += count;
        list(self.values - count..self.values, |value| format!("v{value}"))
    }

    fn define(&mut self, expression: String) {
        let name = self.fresh(1);
        self.text += &format!("  let {name} = {expression};\n");
    }

    /// Names the first `count` elements of an array.
    fn define_each(&mut self, count: usize, array: String) {
        let (names, comma) = (self.fresh(count), if count > 0 { ", " } else { "" });
        self.text += &format!("  let [{names}{comma}..] = {array};\n");
    }

    fn bind(&mut self, scope: &Scope, form: &Form) {
        for place in &form.places {
            match place {
                Place::Operand(of) => self.define(format!("a.operand({})", path(of))),
                Place::Constant(of) => self.define(format!("a.constant({})", path(of))),
                &Place::Output { matcher, ref of, index: 0 } => {
                    let (hook, of) = (&scope.hooks[matcher], path(of));
                    let outputs = match hook.role {
                        Role::Matcher { can_fail: true } => format!("a.outputs({matcher}, {of})"),
                        _ => format!("outputs_{matcher}(a, {of})"),
                    };
                    self.define_each(hook.results.len(), outputs);
                }
                Place::Output { .. } | Place::Imm(_) => {}
            }
        }
        if scope.opcodes[&form.root].accesses_memory() {
            self.define("a.memory()?".into());
        }
    }

    fn carry_out(&mut self, steps: &[Step]) {
        let mut emitted = 0;
        for Step { action, results, operands } in steps {
            let operands = list(operands, |source| match source {
                Source::Value(value) => format!("v{value}.into()"),
                Source::Imm(number) => format!("Operand::Imm({number})"),
            });
            if let Action::Call(function) = action {
                self.define(format!("a.call({function}, &[{operands}])"));
            } else {
                let emit = format!("a.emit({emitted}, {results:?}, &mut [{operands}])?");
                self.define_each(results.len(), emit);
                emitted += 1;
            }
        }
    }
}

/// The distinct functions, and which of them each form has.
pub(super) struct Results {
    bodies: BTreeMap<String, usize>,
    pub of_form: Vec<usize>,
}

impl Writer<'_> {
    pub(super) fn find_results(&self, roots: &[Root]) -> Results {
        let mut results = Results { bodies: BTreeMap::new(), of_form: Vec::new() };
        for candidate in roots.iter().flat_map(|root| &root.candidates) {
            let mut statements = Statements::default();
            statements.bind(self.scope, candidate.form);
            statements.carry_out(&self.rules[candidate.rule].steps);
            let next = results.bodies.len();
            results.of_form.push(*results.bodies.entry(statements.text).or_insert(next));
        }
        results
    }

    pub(super) fn result_calls(&mut self, results: &Results) {
        self.line(
            "#[inline]\nfn apply(a: &mut Application<'_, '_, Self>, result: u16) -> Applied {",
        );
        self.line("match result {");
        for number in 0..results.bodies.len() {
            self.line(format!("{number} => result_{number}(a),"));
        }
        self.line("_ => unreachable!(\"the table names only the results of these rules\"),\n} }");
    }

    pub(super) fn results(&mut self, results: &Results) {
        let application = format!("Application<'_, '_, {}>", self.scope.target.rust_type);
        for (body, number) in &results.bodies {
            self.line(format!(
                "#[inline(never)]\nfn result_{number}(a: &mut {application}) -> Applied {{\n{body}  Ok(())\n}}"
            ));
        }
        for (number, hook) in self.scope.hooks.iter().enumerate() {
            if hook.role != (Role::Matcher { can_fail: false }) {
                continue;
            }
            let (name, count) = (&hook.name, hook.results.len());
            let values = list(0..count, |index| format!("v{index}"));
            let outputs = list(0..count, |index| format!("a.stored(v{index}.into())"));
            self.line(format!(
                "#[inline(never)]\nfn outputs_{number}(a: &{application}, of: Path) -> [Operand; {count}] {{
  let ({values}) = Hooks::r#{name}(&*a.target, &*a.cx, a.reg(of));\n  [{outputs}]\n}}"
            ));
        }
    }
}
