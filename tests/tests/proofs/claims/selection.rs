//! The conditions and results of selection rules.

use super::{Case, Result, Stop};
use crate::book::Rule;
use crate::contracts::selection::{function, guard, matched, outputs, undefined_word};
use crate::logic::Term;
use crate::meaning::machine::{Instruction, Machine};
use crate::meaning::{Lane, Value};
use crate::replay::Step;
use crate::verdicts::Reason;
use gisel::Type;
use gisel::select::Rules;
use gisel_amdgpu::select::Amdgpu;
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu_isa::{OperandKind, Pseudo};
use gisel_rulegen::statements::{Expr, Node, Role};
use gisel_tests::examples::can_occur;
use std::sync::LazyLock;

const NO_MEANING: Stop = Stop::Unproved(Reason::NoMeaning);

/// A condition, and the answer that it must give.
fn condition(expr: &Expr) -> (&Expr, bool) {
    if let Node::Operator(_, inner) = &expr.node { (&inner[0], false) } else { (expr, true) }
}

fn predicate(rule: &Rule, expr: &Expr) -> Option<u16> {
    rule.book().hook(expr.name()?).filter(|it| it.1 == Role::Predicate).map(|it| it.0)
}

/// The machines on which a selection rule can apply, each with its variants of the rule's instructions.
pub fn machines(rule: &Rule) -> Vec<(Machine, Vec<Pseudo>)> {
    static ALL: LazyLock<Vec<Machine>> = LazyLock::new(Machine::all);
    let built = rule.example.expect("a selection rule").build(&DIALECT);
    let words = rule.text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let pseudos: Vec<Pseudo> = words.skip(2).filter_map(Pseudo::from_name).collect();
    let conditions = rule.syntax.guards.iter().map(condition);
    let needs: Vec<_> =
        conditions.filter_map(|(expr, answer)| Some((predicate(rule, expr)?, answer))).collect();
    let with_variants = |&machine: &Machine| {
        let Machine { processor, wave } = machine;
        let variants = pseudos.iter().map(|it| it.on(processor)).collect::<Option<_>>()?;
        let mut target = Amdgpu::new(processor, wave, built.function(), &built.module.globals);
        let applies = needs.is_empty()
            || built.inspect(&mut target, |target, cx| {
                needs.iter().all(|&(number, answer)| target.call_guard(cx, number, &[]) == answer)
            });
        (applies && can_occur(&built, processor, wave)).then_some((machine, variants))
    };
    ALL.iter().filter_map(with_variants).collect()
}

impl Case<'_> {
    pub(super) fn selection(&mut self) -> Result<[Vec<Value>; 2]> {
        let syntax = &self.rule.syntax;
        let Node::Call(root, flags, _) = &syntax.pattern.node else { return Err(NO_MEANING) };
        let banks = flags.iter().find_map(|it| it.strip_prefix('@')).unwrap_or("m");
        self.is_scalar = self.choose(&banks.chars().collect::<Vec<_>>())? == 's';
        let (expected, _) = self.root_pattern()?;
        for (expr, answer) in syntax.guards.iter().map(condition) {
            if let Node::Call(name, _, operands) = &expr.node {
                let holds = guard(name, &self.terms(operands)?).ok_or(NO_MEANING)?;
                self.assume(holds.is(answer.into()));
            }
        }
        let mut results = Vec::new();
        for step in &syntax.steps {
            results = match &step.values[..] {
                [only] => self.results(only)?,
                several => self.terms(several)?,
            };
            self.inputs.extend(step.names.iter().cloned().zip(results.iter().copied()));
        }
        // Only a merge of masks says what inactive lanes get.
        if root != "G_MASK_MERGE" && self.rule.text.contains("exec()") {
            let exec = self.exec();
            self.assume(self.state.own_bit(exec));
        }
        let mut sides = [Vec::new(), Vec::new()];
        for (value, &register) in expected.into_iter().zip(&results) {
            let needed = if value.ty == Type::I1 { self.state.lanes() } else { value.ty.bits() };
            if register.width() < needed {
                return Err(Stop::Invalid("its result is too narrow".into()));
            }
            let (value, bits) = match value.ty {
                Type::I1 if self.is_scalar => {
                    let whole = value.lanes[0].moved(|bit| bit.extend(needed, true));
                    (Value::new(Type::int(needed), whole), register.low(needed))
                }
                Type::I1 => (value, self.state.own_bit(register)),
                _ => (value, register.low(needed)),
            };
            sides[1].push(Value::new(value.ty, bits));
            sides[0].push(value);
        }
        Ok(sides)
    }

    pub(super) fn exec(&mut self) -> Term {
        self.input("exec", self.state.lanes())
    }

    /// A value, in a register whose other bits are any. A scalar truth value fills its mask.
    pub(super) fn in_register(&mut self, name: &str, ty: Type) -> Value {
        let [is_undefined, is_implicit_def] = ["is_undefined", "is_implicit_def"].map(|wanted| {
            let mut guards = self.rule.syntax.guards.iter().map(|it| &it.node);
            guards.any(|it| matches!(it, Node::Call(test, _, of) if test == wanted && of[0].name() == Some(name)))
        });
        let bits = match ty {
            Type::I1 if self.is_scalar => {
                let bit = self.input(name, 1);
                self.inputs.last_mut().expect("an input").1 = bit.extend(self.state.lanes(), true);
                bit
            }
            Type::I1 => {
                let mask = self.input(name, self.state.lanes());
                self.state.own_bit(mask)
            }
            _ if is_implicit_def => {
                self.inputs.push((name.into(), undefined_word()));
                undefined_word().low(ty.bits())
            }
            _ => self.input(name, ty.bits().next_multiple_of(32)).low(ty.bits()),
        };
        Value::new(ty, Lane::from(bits).freed_if(Term::truth(is_undefined)))
    }

    pub(super) fn matcher(&mut self, name: &str, names: &[Expr], ty: Type) -> Result<Value> {
        let outputs = outputs(name, ty).ok_or(NO_MEANING)?;
        let (value, fact) = matched(name, ty, &outputs, self.setting.machine.reading(false));
        self.assume(fact);
        self.inputs.extend(names.iter().filter_map(|it| it.name().map(String::from)).zip(outputs));
        if name == "logic3" {
            self.whole_match = Some(value.clone());
        }
        Ok(value)
    }

    fn terms(&mut self, exprs: &[Expr]) -> Result<Vec<Term>> {
        exprs.iter().map(|it| Ok(self.results(it)?[0])).collect()
    }

    fn results(&mut self, expr: &Expr) -> Result<Vec<Term>> {
        let (name, operands) = match &expr.node {
            &Node::Int(value) => return Ok(vec![Term::constant(64, value as u128)]),
            Node::Name(name) => {
                return Ok(vec![self.inputs.iter().rfind(|it| it.0 == *name).expect(name).1]);
            }
            Node::Call(name, _, operands) => (name.as_str(), operands),
            _ => return Err(NO_MEANING),
        };
        let terms = self.terms(operands)?;
        Ok(match name {
            "COPY" => terms,
            "REG_SEQUENCE" => vec![Term::join(terms.iter().map(|it| it.low(32)))],
            "exec" => vec![self.exec()],
            "set_vcc" => {
                self.state.vcc = self.state.own_bit(terms[0]);
                Vec::new()
            }
            _ if let Some(pseudo) = Pseudo::from_name(name) => {
                self.execute(pseudo, operands, terms)?
            }
            _ => vec![function(name, &terms).ok_or(NO_MEANING)?],
        })
    }

    fn execute(&mut self, pseudo: Pseudo, exprs: &[Expr], terms: Vec<Term>) -> Result<Vec<Term>> {
        let uses = &pseudo.info().operands[pseudo.info().defs.into()..];
        let mut positional = uses.iter().filter(|it| !matches!(it.kind, OperandKind::Field { .. }));
        let mut name_of = |expr: &Expr| match &expr.label {
            Some(label) => uses.iter().find(|it| it.name.name() == label).expect(label).name,
            None => positional.next().expect("an operand").name,
        };
        let operands = exprs.iter().map(&mut name_of).zip(terms).collect();
        let instruction = Instruction { pseudo, operands, state: self.state.clone() };
        let effects = instruction.meaning().ok_or(NO_MEANING)?;
        self.state = instruction.state.clone();
        self.state.scc = effects.scc;
        self.steps.push(Step::Machine(instruction));
        Ok(effects.results)
    }
}
