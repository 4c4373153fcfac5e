//! Checks the kinds of guards and results, and writes them as Rust.

use super::result::{Built, Origin};
use super::scope::Scope;
use super::syntax::{Define, Expr, Hook, Kind, Node, Role, Step};
use super::types::TypeSet;
use crate::error::Result;
use std::collections::BTreeMap;

const MAX_DEFINE_DEPTH: usize = 8;
const MAX_EXPANSIONS: usize = 1000;

const FLAGS: &str =
    "nuw nsw exact disjoint nneg inbounds nnan ninf nsz arcp contract afn reassoc ulp1 ulp2_5";
const INT_PREDICATES: &str = "eq ne ugt uge ult ule sgt sge slt sle";
const FLOAT_PREDICATES: &str = "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une";

/// The flag of that name, as Rust.
pub(super) fn flag(name: &str) -> Option<String> {
    FLAGS.split(' ').any(|own| own == name).then(|| format!("Flags::{}", name.to_uppercase()))
}

/// The condition of that name and kind, as Rust.
pub(super) fn predicate(name: &str, kind: Kind) -> Option<String> {
    let (names, prefix) = match kind {
        Kind::IntPredicate => (INT_PREDICATES, "Int"),
        Kind::FloatPredicate => (FLOAT_PREDICATES, "Float"),
        _ => return None,
    };
    let (first, rest) = names.split(' ').find(|&own| own == name)?.split_at(1);
    Some(format!("{prefix}Predicate::{}{rest}", first.to_uppercase()))
}

/// A checked expression.
#[derive(Clone)]
pub(super) struct Term {
    pub kind: Kind,
    /// For a value a variable; for the others an expression without effects.
    pub rust: String,
    /// What a type, or a value's type, may be.
    pub types: TypeSet,
    pub origin: Origin,
}

impl Term {
    pub fn new(kind: Kind, rust: impl Into<String>) -> Term {
        Term { kind, rust: rust.into(), types: TypeSet::ALL, origin: Origin::Unknown }
    }

    pub fn value(rust: String, types: TypeSet, origin: Origin) -> Term {
        Term { kind: Kind::Value, rust, types, origin }
    }

    pub fn ty(rust: impl Into<String>, types: TypeSet) -> Term {
        Term { types, ..Term::new(Kind::Type, rust) }
    }

    /// The type of a value.
    pub fn type_of(&self) -> Term {
        Term::ty(format!("b.ty({})", self.rust), self.types)
    }

    pub fn expect(self, kind: Kind) -> Result<Term> {
        match self.kind {
            own if own == kind => Ok(self),
            own => Err(format!("expected {}, found {}", kind.name(), own.name())),
        }
    }
}

/// Works through one form of one rule.
pub(super) struct Elaborator<'a> {
    pub scope: &'a Scope<'a>,
    pub names: BTreeMap<String, Term>,
    pub root_types: TypeSet,
    /// The types that are known to be the root's, as Rust.
    pub like_root: Vec<String>,
    /// The flags of each instruction of the pattern, as Rust.
    pub matched_flags: Vec<String>,
    pub statements: Vec<String>,
    pub built: Vec<Built>,
    define_depth: usize,
    expansions: usize,
}

impl<'a> Elaborator<'a> {
    pub fn new(scope: &'a Scope<'a>) -> Elaborator<'a> {
        Elaborator {
            scope,
            names: BTreeMap::new(),
            root_types: TypeSet::ALL,
            like_root: vec!["op.ty".into()],
            matched_flags: Vec::new(),
            statements: Vec::new(),
            built: Vec::new(),
            define_depth: 0,
            expansions: 0,
        }
    }

    /// Runs the steps, and gives what the last one gives. `expected` is the type of its first value.
    pub fn steps(&mut self, steps: &[Step], expected: Option<&Term>) -> Result<Vec<Term>> {
        let mut terms = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let is_last = index + 1 == steps.len();
            terms.clear();
            for value in &step.values {
                terms.extend(self.terms(value, expected.filter(|_| is_last && terms.is_empty()))?);
            }
            if step.names.len() != if is_last { 0 } else { terms.len() } {
                return Err("each step but the last names all its results".into());
            }
            self.names.extend(step.names.iter().cloned().zip(terms.iter().cloned()));
        }
        Ok(terms)
    }

    pub fn term(&mut self, expr: &Expr, expected: Option<&Term>) -> Result<Term> {
        let terms = <[Term; 1]>::try_from(self.terms(expr, expected)?);
        terms.map(|[term]| term).map_err(|_| "an operand has several results".into())
    }

    pub fn of_kind(&mut self, expr: &Expr, kind: Kind) -> Result<Term> {
        if let Node::Name(name) = &expr.node
            && let Some(rust) = predicate(name, kind).filter(|_| !self.names.contains_key(name))
        {
            return Ok(Term::new(kind, rust));
        }
        self.term(expr, None)?.expect(kind)
    }

    fn terms(&mut self, expr: &Expr, expected: Option<&Term>) -> Result<Vec<Term>> {
        let annotation = expr.ty.as_deref().map(|name| self.name(name)?.expect(Kind::Type));
        let annotation = annotation.transpose()?;
        let expected = annotation.as_ref().or(expected);
        let mut terms = match &expr.node {
            Node::Int(value) => vec![Term::new(Kind::Int, format!("({value}i128)"))],
            Node::Float(value) => vec![Term::new(Kind::Float, format!("({value:?}f64)"))],
            Node::Name(name) => match self.scope.defines.get(&**name) {
                Some(define) if !self.names.contains_key(name) => {
                    self.expand(define, &[], expected)?
                }
                _ => vec![self.name(name)?],
            },
            Node::Call(name, flags, operands) if self.scope.opcodes.contains_key(name) => {
                self.build(&self.scope.opcodes[name], flags, operands, expected)?
            }
            Node::Call(name, flags, _) if !flags.is_empty() => {
                return Err(format!("`{name}` is no opcode, and has no flags"));
            }
            Node::Call(name, _, operands) => self.call(name, operands, expected)?,
            Node::Operator(operator, operands) => vec![self.operator(operator, operands)?],
        };
        if let (Some(ty), Some(first)) = (&annotation, terms.first_mut()) {
            *first = self.as_value(first.clone(), ty)?;
        }
        Ok(terms)
    }

    fn name(&mut self, name: &str) -> Result<Term> {
        if let Some(term) = self.names.get(name) {
            return Ok(term.clone());
        }
        if let Some(flag) = flag(name) {
            return Ok(Term::new(Kind::Bool, format!("op.flags.contains({flag})")));
        }
        if let Some(class) = self.scope.class(name) {
            let member = class.member.ok_or_else(|| format!("`{name}` is more than one type"))?;
            return Ok(Term::ty(member, class.types));
        }
        Ok(match (name, self.scope.hooks.get(name)) {
            ("T", _) => Term::ty("op.ty", self.root_types),
            ("N", _) => Term::new(Kind::Int, "i128::from(op.ty.element_bits())"),
            ("inf", _) => Term::new(Kind::Float, "f64::INFINITY"),
            ("nan", _) => Term::new(Kind::Float, "f64::NAN"),
            (_, Some(Hook { role: Role::Predicate, .. })) => {
                Term::new(Kind::Bool, format!("facts.{name}"))
            }
            _ if self.scope.opcodes.contains_key(name) => Term::new(Kind::Opcode, name),
            _ => return Err(format!("`{name}` is not bound")),
        })
    }

    fn call(
        &mut self,
        name: &str,
        operands: &[Expr],
        expected: Option<&Term>,
    ) -> Result<Vec<Term>> {
        if let ("type", [value]) = (name, operands) {
            return Ok(vec![self.of_kind(value, Kind::Value)?.type_of()]);
        }
        if let Some(define) = self.scope.defines.get(name) {
            return self.expand(define, operands, expected);
        }
        let hook = self.scope.hooks.get(name).filter(|hook| hook.role != Role::Predicate);
        let hook = hook.ok_or_else(|| format!("`{name}` is not declared"))?;
        if operands.len() != hook.parameters.len() {
            return Err(format!("`{name}` takes {} operands", hook.parameters.len()));
        }
        let terms = operands.iter().zip(&hook.parameters).map(|(it, &kind)| self.of_kind(it, kind));
        let terms: Vec<Term> = terms.collect::<Result<_>>()?;
        let builder = (hook.role != Role::Function).then_some("b");
        let arguments: Vec<&str> =
            builder.into_iter().chain(terms.iter().map(|it| &*it.rust)).collect();
        let call = format!("{name}({})", arguments.join(", "));
        let names = match hook.role {
            Role::Builder => self.assign(hook.results.len(), &call),
            _ => vec![call],
        };
        // A builder that is given a type gives a value of it.
        let given = terms.iter().find(|it| it.kind == Kind::Type && hook.role == Role::Builder);
        let result = |(rust, (kind, class)): (String, &(Kind, Option<String>))| {
            let types = match class {
                Some(name) => self.scope.class(name).ok_or(format!("`{name}` is no type"))?.types,
                None => given.map_or(TypeSet::ALL, |ty| ty.types),
            };
            Ok(Term { types, ..Term::new(*kind, rust) })
        };
        names.into_iter().zip(&hook.results).map(result).collect()
    }

    /// Adds the statement that runs `call`, and gives the variables that hold its results.
    pub fn assign(&mut self, count: usize, call: &str) -> Vec<String> {
        let step = self.statements.len();
        let names: Vec<String> = (0..count).map(|index| format!("t{step}_{index}")).collect();
        self.statements.push(format!("let ({}) = {call};", names.join(", ")));
        names
    }

    fn expand(
        &mut self,
        define: &Define,
        operands: &[Expr],
        expected: Option<&Term>,
    ) -> Result<Vec<Term>> {
        if operands.len() != define.parameters.len() {
            return Err(format!("expected the operands ({})", define.parameters.join(", ")));
        }
        self.expansions += 1;
        if self.define_depth == MAX_DEFINE_DEPTH || self.expansions > MAX_EXPANSIONS {
            return Err("its definitions nest too deep, or use themselves".into());
        }
        let terms: Vec<Term> =
            operands.iter().map(|it| self.term(it, None)).collect::<Result<_>>()?;
        let inner = define.parameters.iter().cloned().zip(terms).collect();
        let outer = std::mem::replace(&mut self.names, inner);
        self.define_depth += 1;
        let results = self.steps(&define.steps, expected);
        self.define_depth -= 1;
        self.names = outer;
        results
    }

    fn operator(&mut self, operator: &str, operands: &[Expr]) -> Result<Term> {
        use Kind::{Bool, Float, Int};
        let first = self.term(&operands[0], None)?;
        let (kind, x) = (first.kind, &first.rust);
        let refusal = || Err(format!("`{operator}` takes no {}", kind.name()));
        let Some(second) = operands.get(1) else {
            return match (operator, kind) {
                ("-", Int | Float) => Ok(Term::new(kind, format!("(-{x})"))),
                ("~", Int) | ("!", Bool) => Ok(Term::new(kind, negation(x))),
                _ => refusal(),
            };
        };
        let y = &self.of_kind(second, kind)?.rust;
        // Opposite comparisons are spelled as negations, which `order` knows to be disjoint.
        let (kind, rust) = match (operator, kind) {
            ("or", Bool) => (Bool, format!("({x} || {y})")),
            ("and", Bool) => (Bool, format!("({x} && {y})")),
            ("==", _) | ("<", Int | Float) => (Bool, format!("({x} {operator} {y})")),
            (">", Int | Float) => (Bool, format!("({y} < {x})")),
            ("!=", _) => (Bool, format!("!({x} == {y})")),
            (">=", Int) => (Bool, format!("!({x} < {y})")),
            ("<=", Int) => (Bool, format!("!({y} < {x})")),
            ("+" | "-" | "*" | "/", Float) | ("+" | "-" | "&" | "|" | "^", Int) => {
                (kind, format!("({x} {operator} {y})"))
            }
            ("*", Int) => (Int, format!("i128::wrapping_mul({x}, {y})")),
            ("%", Int) => (Int, format!("i128::checked_rem({x}, {y}).unwrap_or(0)")),
            _ => return refusal(),
        };
        Ok(Term::new(kind, rust))
    }
}

/// The opposite of a Rust expression that needs no parentheses.
pub(super) fn negation(rust: &str) -> String {
    rust.strip_prefix('!').map_or_else(|| format!("!{rust}"), str::to_owned)
}
