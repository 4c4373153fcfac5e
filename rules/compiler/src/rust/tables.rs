//! The static tables: rules, forms, checks and examples.

use super::pools::{Pool, TextPool};
use super::{Writer, condition, flags, list, path, place, results};
use crate::check::{Answer, Check, Probe};
use crate::example::{Argument, Memory, Node};
use crate::order::Root;
use std::collections::BTreeMap;

/// Named as in `gisel::select::table::Table`.
#[derive(Default)]
struct Pools {
    opcodes: Pool,
    check_numbers: Pool,
    places: Pool,
    answers: Pool,
    text: TextPool,
}

fn probe(probe: &Probe, pool: &mut Pool) -> String {
    match probe {
        Probe::Opcode(of) => format!("Opcode({})", path(of)),
        Probe::OperandCount(of) => format!("OperandCount({})", path(of)),
        Probe::ResultType(of) => format!("ResultType({})", path(of)),
        Probe::ResultBank(of) => format!("ResultBank({})", path(of)),
        Probe::OperandType(of) => format!("OperandType({})", path(of)),
        Probe::OperandBank(of) => format!("OperandBank({})", path(of)),
        Probe::Flag(of, flag) => format!("Flag({}, Flags::{})", path(of), flag.to_uppercase()),
        Probe::OneUse(of) => format!("OneUse({})", path(of)),
        Probe::Uncast(of) => format!("Uncast({})", path(of)),
        Probe::IsConstant(of) => format!("IsConstant({})", path(of)),
        Probe::Literal(of) => format!("Literal({})", path(of)),
        Probe::Same(one, other) => format!("Same({}, {})", path(one), path(other)),
        Probe::Guard(guard, places) => {
            format!("Guard({guard}, {})", pool.span(places.iter().map(place)))
        }
        Probe::Query(query, places) => {
            format!("Query({query}, {})", pool.span(places.iter().map(place)))
        }
        Probe::Matcher(matcher, of) => format!("Matcher({matcher}, {})", path(of)),
        Probe::MemoryType | Probe::Whole | Probe::Space | Probe::AlignedTo(_) | Probe::Atomic => {
            format!("{probe:?}")
        }
    }
}

impl Writer<'_> {
    pub(super) fn table(&mut self, roots: &[Root], results: &[usize]) {
        let mut pools = Pools::default();
        self.line("static RULE_TABLE: Table = Table {");
        self.line("rules: std::sync::LazyLock::new(|| RULE_TABLE.rules_at(&[");
        for rule in self.rules {
            let (name, file) = (pools.text.span(&rule.name), pools.text.span(&rule.site.file));
            self.line(format!("({name}, {file}, {}),", rule.site.line));
        }
        self.line("])),\nforms: &[");
        let (mut checks, mut numbers) = (Vec::new(), BTreeMap::new());
        for (candidate, result) in roots.iter().flat_map(|root| &root.candidates).zip(results) {
            let (rule, form) = (candidate.rule, candidate.form);
            let own = pools.check_numbers.span(form.checks.iter().map(|check| {
                let number = numbers.entry(check).or_insert_with(|| {
                    checks.push(check);
                    checks.len() - 1
                });
                number.to_string()
            }));
            let root = self.opcode(&form.root);
            let opcodes = pools.opcodes.span(results::opcodes(&self.rules[rule].steps));
            self.line(format!(
                "Form {{ rule: {rule}, root: {root}, checks: {own}, result: {result}, opcodes: {opcodes} }},"
            ));
        }
        self.line("],\nchecks: &[");
        checks.into_iter().for_each(|check| self.check(check, &mut pools));
        self.line("],");
        for (field, pool) in [
            ("opcodes", pools.opcodes),
            ("check_numbers", pools.check_numbers),
            ("places", pools.places),
            ("answers", pools.answers),
        ] {
            self.line(format!("{field}: {},", pool.slice()));
        }
        self.line(format!("text: {:?},\n}};", pools.text.text));
    }

    fn check(&mut self, check: &Check, pools: &mut Pools) {
        let accepts = check.accepts.iter().map(|answer| match answer {
            Answer::Bool(_) | Answer::Number(_) => format!("Answer::{answer:?}"),
            Answer::Opcode(name) => format!("Answer::Opcode({})", self.opcode(name)),
            Answer::Type(ty) => format!("Answer::Type({})", self.ty(*ty)),
            Answer::Bank(bank) => format!("Answer::Bank(Bank::{bank:?})"),
            Answer::Int(name) => format!("Answer::Int({})", condition("Int", name)),
            Answer::Float(name) => format!("Answer::Float({})", condition("Float", name)),
        });
        let accepts = pools.answers.span(accepts);
        let probe = probe(&check.probe, &mut pools.places);
        let text = pools.text.span(&check.describe(self.scope));
        self.line(format!("Check {{ probe: Probe::{probe}, accepts: {accepts}, text: {text} }},"));
    }

    pub(super) fn examples(&mut self) {
        // Most nodes are the same in many examples, and rustc's time grows with the text.
        let mut numbers = BTreeMap::new();
        self.line(
            "/// The examples beside the rules, for tests.\npub static EXAMPLES: &[Example] = &[",
        );
        for (index, rule) in self.rules.iter().enumerate() {
            for example in &rule.examples {
                let nodes = list(&example.nodes, |node| {
                    let next = numbers.len();
                    format!("N{}", numbers.entry(self.node(node)).or_insert(next))
                });
                self.line(format!(
                    "Example {{ rule: {index}, is_miss: {}, text: {:?}, attributes: &{:?}, nodes: &[{nodes}] }},",
                    example.is_miss, example.text, example.attributes
                ));
            }
        }
        self.line("];");
        for (node, number) in numbers {
            self.line(format!("const N{number}: Node = {node};"));
        }
    }

    fn node(&mut self, node: &Node) -> String {
        let results =
            list(&node.results, |&(ty, bank)| format!("({}, Bank::{bank:?})", self.ty(ty)));
        let is = |operand: String| format!("Argument::Is(Operand::{operand})");
        let operands = list(&node.operands, |argument| match argument {
            Argument::Node(index) => format!("Argument::Node({index})"),
            Argument::Imm(number) => is(format!("Imm({number})")),
            Argument::Int(name) => is(format!("IntPredicate({})", condition("Int", name))),
            Argument::Float(name) => is(format!("FloatPredicate({})", condition("Float", name))),
            Argument::Memory(memory) => is(format!("Mem({})", self.memory(&node.opcode, memory))),
            Argument::Block => "Argument::Block".into(),
            Argument::Slot => "Argument::Slot".into(),
            Argument::Global => "Argument::Global".into(),
        });
        let (opcode, flags) = (self.opcode(&node.opcode), flags("Flags", &node.flags));
        format!(
            "Node {{ opcode: {opcode}, flags: {flags}, results: &[{results}], operands: &[{operands}] }}"
        )
    }

    fn memory(&mut self, opcode: &str, memory: &Memory) -> String {
        let (flags, ty) = (flags("MemFlags", &memory.flags), self.ty(memory.ty));
        let (space, align) = (memory.space, memory.align.ilog2());
        let plain = format!("MemOperand::new({flags}, {ty}, {space}, Align::from_log2({align}))");
        let failure = if opcode == "G_ATOMIC_CMPXCHG" { "Monotonic" } else { "NotAtomic" };
        let orderings =
            format!("ordering: Ordering::Monotonic, failure_ordering: Ordering::{failure}");
        if memory.is_atomic { format!("MemOperand {{ {orderings}, ..{plain} }}") } else { plain }
    }
}
