//! The trait of what the target implements, and the calls into it by number.

use super::{Writer, list};
use crate::syntax::{Hook, Kind, Role};

fn rust_type(kind: &Kind) -> String {
    ["Reg", "i64", "Operand"][*kind as usize].into()
}

/// One item, or a tuple of several.
fn tuple(items: String, count: usize) -> String {
    if count == 1 { items } else { format!("({items})") }
}

fn is_predicate(hook: &Hook) -> bool {
    hook.role == Role::Guard && hook.parameters.is_empty()
}

/// The call of a guard, query or function on the slice `arguments`.
fn call(hook: &Hook) -> String {
    let arguments = hook.parameters.iter().enumerate().map(|(index, kind)| {
        format!(", arguments[{index}]{}", [".reg()", ".imm()", ""][*kind as usize])
    });
    let cx = if is_predicate(hook) { "" } else { ", cx" };
    format!("Hooks::r#{}(self{cx}{})", hook.name, arguments.collect::<String>())
}

impl Writer<'_> {
    pub(super) fn hooks_trait(&mut self) {
        self.line(
            "/// The predicates, guards, queries, matchers and functions that the rules declare.",
        );
        self.line("pub trait Hooks {");
        for hook in &self.scope.hooks {
            let parameters = list(&hook.parameters, |kind| format!("_: {}", rust_type(kind)));
            let results = tuple(list(&hook.results, rust_type), hook.results.len());
            let signature = match hook.role {
                _ if is_predicate(hook) => "(&self) -> bool".into(),
                Role::Guard => format!("(&self, cx: &Selection, {parameters}) -> bool"),
                Role::Query => format!("(&self, cx: &Selection, {parameters}) -> i64"),
                Role::Matcher { can_fail } => {
                    let results = if can_fail { format!("Option<{results}>") } else { results };
                    format!("(&self, cx: &Selection, _: Reg) -> {results}")
                }
                Role::Function => {
                    format!("(&mut self, cx: &mut Selection, {parameters}) -> {results}")
                }
            };
            self.line("/// As the rules declare it.");
            self.line(format!("fn r#{}{signature};", hook.name));
        }
        self.line("}");
    }

    pub(super) fn hook_calls(&mut self) {
        self.switch(
            "call_guard(&self, cx: &Selection, hook: u16, arguments: &[Operand]) -> bool",
            |hook| (hook.role == Role::Guard).then(|| call(hook)),
        );
        self.switch(
            "call_query(&self, cx: &Selection, hook: u16, arguments: &[Operand]) -> i64",
            |hook| (hook.role == Role::Query).then(|| call(hook)),
        );
        self.switch(
            "call_matcher(&self, cx: &Selection, hook: u16, reg: Reg, outputs: &mut Outputs) -> bool",
            |hook| {
                let Role::Matcher { can_fail } = hook.role else { return None };
                let count = hook.results.len();
                let names = tuple(list(0..count, |index| format!("v{index}")), count);
                let writes: String =
                    (0..count).map(|at| format!("outputs[{at}] = v{at}.into(); ")).collect();
                let call = format!("Hooks::r#{}(self, cx, reg)", hook.name);
                Some(if can_fail {
                    format!("{call}.map(|{names}| {{ {writes}}}).is_some()")
                } else {
                    format!("{{ let {names} = {call}; {writes}true }}")
                })
            },
        );
        self.switch(
            "call_function(&mut self, cx: &mut Selection, hook: u16, arguments: &[Operand]) -> Operand",
            |hook| match hook.role {
                Role::Function if hook.results.is_empty() => {
                    Some(format!("{{ {}; Operand::Imm(0) }}", call(hook)))
                }
                Role::Function => Some(format!("{}.into()", call(hook))),
                _ => None,
            },
        );
    }

    fn switch(&mut self, signature: &str, arm: impl Fn(&Hook) -> Option<String>) {
        self.line(format!("fn {signature} {{ match hook {{"));
        for (number, hook) in self.scope.hooks.iter().enumerate() {
            if let Some(arm) = arm(hook) {
                self.line(format!("{number} => {arm},"));
            }
        }
        self.line("_ => unreachable!(\"the table names only the hooks of these rules\"),\n} }");
    }
}
