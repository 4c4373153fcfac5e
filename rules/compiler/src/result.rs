//! Checks a rule's result against the instructions' signatures, and flattens it into steps.

use crate::error::Result;
use crate::pattern::Binding;
use crate::scope::Scope;
use crate::syntax::{self, Expr, Head, Hook, Kind, Number, Role};
use crate::term::Tree;
use crate::types::{Bank, Type, Var};
use crate::{Instruction, Operand, OperandKind};
use std::collections::{BTreeMap, BTreeSet};

/// It bounds the function that a rule becomes.
const MAX_VALUES: usize = 256;

/// One instruction or function call of a rule's result. Its results, or the function's one value,
/// are added to the values that later steps can name.
pub(crate) struct Step {
    pub action: Action,
    pub results: Vec<Option<usize>>,
    pub operands: Vec<Source>,
}

pub(crate) enum Action {
    Machine(u16),
    Builtin(&'static str),
    Call(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Value(usize),
    Imm(i64),
}

/// What is known of an operand that a rule computes.
#[derive(Clone)]
struct Value {
    source: Source,
    kind: Kind,
    /// The widths that it may have, in 32-bit words; empty if that is unknown, as for a lane mask.
    words: BTreeSet<u32>,
    /// `Some(true)` if it may be in the vector bank, and `Some(false)` if a scalar instruction makes it.
    is_vector: Option<bool>,
    /// The step and the result of it that make it, if an instruction does.
    made_by: Option<(usize, usize)>,
}

impl Value {
    fn new(source: Source, kind: Kind) -> Value {
        Value { source, kind, words: BTreeSet::new(), is_vector: None, made_by: None }
    }
}

fn words_of(tree: &Tree, var: Option<Var>) -> BTreeSet<u32> {
    let types = var.and_then(|var| tree.types.types(var)).into_iter().flatten();
    types.filter(|&&ty| ty != Type::int(1)).map(|ty| ty.bits().div_ceil(32)).collect()
}

/// Fails if `given` and `wanted` are both known, and can differ.
fn check_width(what: &str, given: &BTreeSet<u32>, wanted: &BTreeSet<u32>) -> Result<()> {
    let mut pairs = given.iter().flat_map(|given| wanted.iter().map(move |wanted| (given, wanted)));
    match pairs.find(|(given, wanted)| given != wanted) {
        Some((given, wanted)) => {
            Err(format!("{what} has {} bits, but is given {}", wanted * 32, given * 32))
        }
        _ => Ok(()),
    }
}

pub(crate) fn check(
    scope: &Scope,
    tree: &Tree,
    bindings: &[Binding],
    steps: &[syntax::Step],
) -> Result<Vec<Step>> {
    // The root's memory operand is the value after those of the pattern.
    let memory = tree.root.opcode.accesses_memory().then_some(Source::Value(bindings.len()));
    let count = bindings.len() + usize::from(memory.is_some());
    let mut builder = Builder { scope, tree, names: BTreeMap::new(), memory, count, steps: vec![] };
    for (index, binding) in bindings.iter().enumerate().filter(|(_, bound)| bound.name != "_") {
        let mut value = Value::new(Source::Value(index), binding.kind);
        value.words = words_of(tree, binding.ty);
        value.is_vector = binding.may_be_vector.then_some(true);
        builder.names.insert(binding.name, value);
    }
    let mut last = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        last = builder.step(step, index + 1 == steps.len())?;
    }
    builder.define_root(last)?;
    let may_access = |step: &Step| {
        matches!(step.action, Action::Call(_)) || step.operands.last() == memory.as_ref()
    };
    if memory.is_some() && !builder.steps.iter().any(may_access) {
        return Err("no instruction of the result accesses memory".into());
    }
    let operands = builder.steps.iter().map(|step| step.operands.len());
    if operands.chain([builder.count]).any(|count| count > MAX_VALUES) {
        return Err(format!("a rule has at most {MAX_VALUES} values, and a step as many operands"));
    }
    Ok(builder.steps)
}

struct Builder<'a> {
    scope: &'a Scope<'a>,
    tree: &'a Tree<'a>,
    names: BTreeMap<&'a str, Value>,
    memory: Option<Source>,
    /// How many values there are so far.
    count: usize,
    steps: Vec<Step>,
}

impl<'a> Builder<'a> {
    /// Returns the values that the step does not name.
    fn step(&mut self, step: &'a syntax::Step, is_last: bool) -> Result<Vec<Value>> {
        let values = match &step.values[..] {
            [only] => self.values(only)?,
            several => several.iter().map(|expr| self.value(expr)).collect::<Result<_>>()?,
        };
        if step.names.is_empty() {
            let wanted = if is_last { self.tree.root.given_results().len() } else { 0 };
            let is_list = step.values.len() > 1 || step.values[0].arguments.is_none();
            if is_list && values.len() > wanted {
                return Err(format!("nothing takes the value `{}`", step.values[wanted].head));
            }
            return Ok(values);
        }
        if step.names.len() > values.len() {
            return Err(format!("{} names are given {} values", step.names.len(), values.len()));
        }
        for (name, value) in step.names.iter().zip(values).filter(|(name, _)| *name != "_") {
            if self.names.insert(name, value).is_some() {
                return Err(format!("`{name}` is already bound"));
            }
        }
        Ok(Vec::new())
    }

    /// Makes the instructions that give `values` write the root's results.
    fn define_root(&mut self, values: Vec<Value>) -> Result<()> {
        let (root, wanted) = (&self.tree.root, self.tree.root.given_results().len());
        if values.len() < wanted {
            let (name, given) = (&root.opcode.name, values.len());
            return Err(format!("{name} has {wanted} results, but the last step gives {given}"));
        }
        for (index, (value, &ty)) in values.into_iter().zip(root.given_results()).enumerate() {
            let what = format!("the result of {}", root.opcode.name);
            let words = words_of(self.tree, Some(ty));
            // A copy has as many widths as its root; an instruction has one.
            if value.words != words {
                check_width(&what, &value.words, &words)?;
            }
            let free = value.made_by.filter(|&(step, at)| self.steps[step].results[at].is_none());
            let Some((step, at)) = free else {
                self.push(Action::Builtin("COPY"), 1, &[value])[0] = Some(index);
                continue;
            };
            if let (0, Some(is_vector)) = (index, value.is_vector) {
                self.check_root_bank(is_vector, self.tree.types.single(ty) == Some(Type::int(1)))?;
            }
            self.steps[step].results[at] = Some(index);
        }
        Ok(())
    }

    fn check_root_bank(&self, is_vector: bool, is_mask: bool) -> Result<()> {
        let banks = self.tree.banks.clone().unwrap_or(Bank::ALL.into());
        match is_vector {
            true if banks != [Bank::Vector].into() => {
                Err("the result is written to a vector register, so the root must be `@v`".into())
            }
            false if self.scope.has_lanes && !is_mask && banks.contains(&Bank::Vector) => {
                Err("the result is written to a scalar register, so the root must be `@s`".into())
            }
            _ => Ok(()),
        }
    }

    fn value(&mut self, expr: &Expr) -> Result<Value> {
        let first = self.values(expr)?.into_iter().next();
        first.ok_or_else(|| format!("`{}` gives no value", expr.head))
    }

    fn values(&mut self, expr: &Expr) -> Result<Vec<Value>> {
        if expr.is_annotated() {
            return Err(format!(
                "`{}` is in a result, so it takes no flag, type or bank",
                expr.head
            ));
        }
        let name = match (&expr.head, &expr.arguments) {
            (Head::Number(Number::Int(number)), None) => {
                return Ok(vec![Value::new(Source::Imm(*number), Kind::Imm)]);
            }
            (Head::Number(_), _) => return Err("a number in a result is written as bits".into()),
            (Head::Name(name), None) => {
                let value = self.names.get(name.as_str()).map(|value| vec![value.clone()]);
                return value.ok_or_else(|| format!("nothing binds `{name}`"));
            }
            (Head::Name(name), Some(_)) => name.as_str(),
        };
        let builtin = ["COPY", "REG_SEQUENCE", "IMPLICIT_DEF"].into_iter().find(|&b| b == name);
        let function = self.scope.hook(name).filter(|(_, hook)| hook.role == Role::Function);
        match (builtin, self.scope.instructions.get(name), function) {
            (Some(builtin), ..) => self.builtin(builtin, expr),
            (_, Some(instruction), _) => self.instruction(instruction, expr),
            (.., Some((number, hook))) => self.call(number, hook, expr),
            _ => Err(format!("`{name}` is not an instruction or a function")),
        }
    }

    fn arguments(&mut self, expr: &Expr) -> Result<Vec<Value>> {
        expr.positional()?.into_iter().map(|argument| self.value(argument)).collect()
    }

    /// Adds a step, and returns its results.
    fn push(&mut self, action: Action, results: usize, operands: &[Value]) -> &mut [Option<usize>] {
        self.count += if matches!(action, Action::Call(_)) { 1 } else { results };
        let operands = operands.iter().map(|value| value.source).collect();
        let index = self.steps.len();
        self.steps.push(Step { action, results: vec![None; results], operands });
        &mut self.steps[index].results
    }

    /// A result of the instruction that is pushed next.
    fn next_result(&self, index: usize) -> Value {
        let value = Value::new(Source::Value(self.count + index), Kind::Reg);
        Value { made_by: Some((self.steps.len(), index)), ..value }
    }

    fn builtin(&mut self, name: &'static str, expr: &Expr) -> Result<Vec<Value>> {
        let operands = self.arguments(expr)?;
        let mut result = self.next_result(0);
        match (name, &operands[..]) {
            ("COPY", [source]) => result.words = source.words.clone(),
            ("IMPLICIT_DEF", []) => {}
            ("REG_SEQUENCE", [_, _, ..]) => {
                let known =
                    |value: &Value| value.words.first().copied().filter(|_| value.words.len() == 1);
                result.words.extend(operands.iter().map(known).sum::<Option<u32>>());
                let is_vector =
                    |value: &Value| value.is_vector == Some(true) && value.made_by.is_some();
                result.is_vector = operands.iter().any(is_vector).then_some(true);
            }
            _ => return Err(format!("{name} cannot take {} operands", operands.len())),
        }
        self.push(Action::Builtin(name), 1, &operands);
        Ok(vec![result])
    }

    fn call(&mut self, number: usize, hook: &Hook, expr: &Expr) -> Result<Vec<Value>> {
        let (name, arguments) = (&hook.name, self.arguments(expr)?);
        if arguments.len() != hook.parameters.len() {
            let wanted = hook.parameters.len();
            return Err(format!("`{name}` takes {wanted} arguments, not {}", arguments.len()));
        }
        let mut pairs = hook.parameters.iter().zip(&arguments);
        if let Some((wanted, given)) = pairs.find(|(wanted, given)| !wanted.accepts(given.kind)) {
            let (wanted, given) = (wanted.name(), given.kind.name());
            return Err(format!("`{name}` takes `{wanted}`, but is given `{given}`"));
        }
        let source = Source::Value(self.count);
        self.push(Action::Call(number), 0, &arguments);
        Ok(hook.results.iter().map(|&kind| Value::new(source, kind)).collect())
    }

    fn instruction(&mut self, instruction: &Instruction, expr: &Expr) -> Result<Vec<Value>> {
        let (name, signature) = (&instruction.name, &instruction.operands);
        let arguments = expr.arguments.as_deref().unwrap_or_default();
        let mut unnamed = (0..signature.len()).filter(|&index| {
            let is_named =
                arguments.iter().any(|(label, _)| label.as_ref() == Some(&signature[index].name));
            !is_named && !matches!(signature[index].kind, OperandKind::Field { .. })
        });
        let mut given: Vec<Option<Value>> = vec![None; signature.len()];
        for (label, argument) in arguments {
            let index = match label {
                Some(label) => (signature.iter().position(|operand| operand.name == *label))
                    .ok_or_else(|| format!("{} has no operand `{label}`", describe(instruction)))?,
                None => (unnamed.next()).ok_or_else(|| {
                    format!("{} is given too many operands", describe(instruction))
                })?,
            };
            let value = self.value(argument)?;
            let what = format!("`{}` of {name}", signature[index].name);
            check_operand(&what, signature[index].kind, &value)?;
            if given[index].replace(value).is_some() {
                return Err(format!("{what} is given twice"));
            }
        }
        let operands = given.into_iter().zip(signature).map(|pair| match pair {
            (Some(value), _) => Ok(value),
            (None, &Operand { kind: OperandKind::Field { default }, .. }) => {
                Ok(Value::new(Source::Imm(default), Kind::Imm))
            }
            (None, operand) => Err(format!("{} lacks `{}`", describe(instruction), operand.name)),
        });
        let mut operands = operands.collect::<Result<Vec<_>>>()?;
        let memory = self.memory.filter(|_| instruction.accesses_memory);
        operands.extend(memory.map(|memory| Value::new(memory, Kind::Value)));
        let results = instruction.results.iter().enumerate().map(|(index, result)| Value {
            words: words_in(result.kind),
            is_vector: Some(matches!(result.kind, OperandKind::Vector { .. })),
            ..self.next_result(index)
        });
        let results: Vec<Value> = results.collect();
        self.push(Action::Machine(instruction.index), results.len(), &operands);
        Ok(results)
    }
}

fn words_in(kind: OperandKind) -> BTreeSet<u32> {
    let (OperandKind::Scalar { bits } | OperandKind::Vector { bits }) = kind else {
        return [].into();
    };
    bits.into_iter().map(|bits| bits.div_ceil(32)).collect()
}

fn check_operand(what: &str, kind: OperandKind, value: &Value) -> Result<()> {
    match kind {
        OperandKind::Immediate | OperandKind::Field { .. } if value.kind != Kind::Imm => {
            Err(format!("{what} takes `imm`, but is given `{}`", value.kind.name()))
        }
        OperandKind::Scalar { .. } if value.is_vector == Some(true) => {
            Err(format!("{what} is scalar, but is given what may be a vector register"))
        }
        _ => check_width(what, &value.words, &words_in(kind)),
    }
}

/// The name with the operands, those that have defaults in brackets.
fn describe(instruction: &Instruction) -> String {
    let operands = instruction.operands.iter().map(|operand| match operand.kind {
        OperandKind::Field { .. } => format!("[{}]", operand.name),
        _ => operand.name.clone(),
    });
    format!("{}({})", instruction.name, operands.collect::<Vec<_>>().join(", "))
}
