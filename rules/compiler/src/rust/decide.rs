//! The decision trees, one function for each opcode.

use super::{Writer, condition, list, path, place};
use crate::check::{Answer, Path, Probe};
use crate::order::Root;
use crate::tree::{self, Node};

/// The variable that holds the instruction at `path`.
fn inst(path: &[u8]) -> String {
    path.iter().fold("i".into(), |name, index| format!("{name}_{index}"))
}

/// The instruction and index of an operand, as arguments.
fn operand(path: &Path) -> String {
    path.split_last().map(|(index, user)| format!("{}, {index}", inst(user))).unwrap_or_default()
}

impl Writer<'_> {
    pub(super) fn dispatch(&mut self, roots: &[Root]) {
        self.line("#[inline]\nfn decide(s: &mut Search<'_, Self>) -> Option<u16> {");
        self.line("match s.opcode(s.cx.root()) {");
        for root in roots {
            let (opcode, name) = (self.opcode(root.opcode), root.opcode.to_lowercase());
            self.line(format!("{opcode} => decide_{name}(s),"));
        }
        self.line("_ => None,\n} }");
    }

    pub(super) fn trees(&mut self, roots: &[Root]) {
        let mut first_form = 0;
        for root in roots {
            let (name, target) = (root.opcode.to_lowercase(), &self.scope.target.rust_type);
            self.line(format!("fn decide_{name}(s: &mut Search<'_, {target}>) -> Option<u16> {{"));
            self.line("  let i = s.cx.root();");
            self.nodes(&tree::build(&root.candidates), root, first_form, "  ");
            self.line("  None\n}");
            first_form += root.candidates.len();
        }
    }

    fn nodes(&mut self, nodes: &[Node], root: &Root, first_form: usize, indent: &str) {
        for node in nodes {
            let (probe, arms) = match node {
                Node::Switch(probe, arms) => (probe, arms),
                Node::Found(index) => {
                    let rule = &self.rules[root.candidates[*index].rule];
                    let (form, site) = (first_form + index, rule.site.to_string());
                    self.line(format!("{indent}return Some({form}); // {} {site:?}", rule.name));
                    continue;
                }
            };
            let example = arms.first().and_then(|(accepts, _)| accepts.first());
            self.line(format!("{indent}match {} {{", self.question(probe, example)));
            for (accepts, nodes) in arms {
                let patterns: Vec<_> = accepts.iter().map(|a| self.pattern(probe, a)).collect();
                self.line(format!("{indent}{} => {{", patterns.join(" | ")));
                self.nodes(nodes, root, first_form, &format!("{indent}  "));
                self.line(format!("{indent}}}"));
            }
            self.line(format!("{indent}_ => {{}} }}"));
        }
    }

    fn question(&self, probe: &Probe, answer: Option<&Answer>) -> String {
        match probe {
            Probe::Opcode(of) => format!("s.def({})", operand(of)),
            Probe::OperandCount(of) => format!("s.operand_count({})", inst(of)),
            Probe::ResultType(of) => format!("s.result_type({})", inst(of)),
            Probe::ResultBank(of) => format!("s.result_bank({})", inst(of)),
            Probe::OperandType(of) => format!("s.operand_type({})", operand(of)),
            Probe::OperandBank(of) => format!("s.operand_bank({})", operand(of)),
            Probe::Flag(of, flag) => {
                format!("s.has_flag({}, Flags::{})", inst(of), flag.to_uppercase())
            }
            Probe::OneUse(of) => format!("s.has_one_use({})", inst(of)),
            Probe::Uncast(of) => format!("s.is_uncast({})", operand(of)),
            Probe::IsConstant(of) => format!("s.is_constant({})", operand(of)),
            Probe::Literal(of) if matches!(answer, Some(Answer::Number(_))) => {
                format!("s.number({})", operand(of))
            }
            Probe::Literal(of) => format!("s.operand({})", operand(of)),
            Probe::Same(one, other) => format!("s.is_same({}, {})", path(one), path(other)),
            Probe::MemoryType => "s.memory_type()".into(),
            Probe::Whole => "s.is_whole()".into(),
            Probe::Space => "s.space()".into(),
            Probe::AlignedTo(bytes) => format!("s.is_aligned_to({bytes})"),
            Probe::Atomic => "s.is_atomic()".into(),
            Probe::Guard(guard, places) if places.is_empty() => {
                format!("Hooks::r#{}(s.target)", self.scope.hooks[*guard].name)
            }
            Probe::Guard(guard, places) => format!("s.guard({guard}, &[{}])", list(places, place)),
            Probe::Query(query, places) => format!("s.query({query}, &[{}])", list(places, place)),
            Probe::Matcher(matcher, of) => format!("s.matches({matcher}, {})", path(of)),
        }
    }

    fn pattern(&mut self, probe: &Probe, answer: &Answer) -> String {
        match (probe, answer) {
            (Probe::Opcode(of), Answer::Opcode(name)) => {
                format!("Some(({}, {}))", inst(of), self.opcode(name))
            }
            (_, Answer::Opcode(name)) => self.opcode(name),
            (_, Answer::Bool(answer)) => answer.to_string(),
            (Probe::OperandCount(_) | Probe::Query(..), Answer::Number(number)) => {
                number.to_string()
            }
            (_, Answer::Number(number)) => format!("Some({number})"),
            (Probe::ResultType(_), Answer::Type(ty)) => self.ty(*ty),
            (_, Answer::Type(ty)) => format!("Some({})", self.ty(*ty)),
            (_, Answer::Bank(bank)) => format!("Some(Bank::{bank:?})"),
            (_, Answer::Int(name)) => format!("Operand::IntPredicate({})", condition("Int", name)),
            (_, Answer::Float(name)) => {
                format!("Operand::FloatPredicate({})", condition("Float", name))
            }
        }
    }
}
