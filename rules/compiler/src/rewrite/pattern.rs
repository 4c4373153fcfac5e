//! Turns a pattern into the tests that match it, and into a shape that the checks compare.

use super::expression::{Elaborator, Term, flag, predicate};
use super::result::Origin;
use super::scope::Scope;
use super::syntax::{Expr, Kind, Node};
use super::types::{Class, TypeSet};
use crate::error::Result;
use crate::opcodes::Shape as Slot;

const MAX_FORMS: usize = 64;

/// What a pattern matches, or what a result may be.
#[derive(Clone)]
pub(super) struct Pattern {
    pub types: TypeSet,
    pub shape: Shape,
}

#[derive(Clone)]
pub(super) enum Shape {
    Any,
    /// Anything but a constant.
    Variable,
    /// With its value as written, if it has just one.
    Constant(Option<String>),
    /// One of these conditions of a compare.
    Predicates(Vec<String>),
    /// With no operands if any will do.
    Instruction(String, Vec<Pattern>),
    /// An instruction that was built, or the constant that it folded to.
    Built(String, Vec<Pattern>),
}

impl Pattern {
    pub fn any(types: TypeSet) -> Pattern {
        Pattern { types, shape: Shape::Any }
    }

    pub fn opcode(&self) -> &str {
        if let Shape::Instruction(opcode, _) = &self.shape { opcode } else { "" }
    }

    pub fn operands(&self) -> &[Pattern] {
        if let Shape::Instruction(_, operands) = &self.shape { operands } else { &[] }
    }

    /// How many instructions and constants it names.
    pub fn size(&self) -> usize {
        let own = matches!(self.shape, Shape::Instruction(..) | Shape::Constant(_));
        usize::from(own) + self.operands().iter().map(Pattern::size).sum::<usize>()
    }

    /// Whether some code, with types among `within`, may match both. Only `self` may be built.
    pub fn overlaps(&self, other: &Pattern, within: TypeSet) -> bool {
        use Shape::*;
        let shapes_overlap = match (&self.shape, &other.shape) {
            (Instruction(one, these) | Built(one, these), Instruction(another, those)) => {
                one == another && these.iter().zip(those).all(|(a, b)| a.overlaps(b, within))
            }
            (Constant(Some(one)), Constant(Some(another))) => one == another,
            (Constant(_), Instruction(..) | Variable) => false,
            (Instruction(..) | Variable, Constant(_)) => false,
            (Predicates(these), Predicates(those)) => these.iter().any(|it| those.contains(it)),
            _ => true,
        };
        shapes_overlap && !(self.types & other.types & within).is_empty()
    }
}

/// The pattern with each order of its commutative operands, and first as it is written.
pub(super) fn commutations(scope: &Scope, pattern: &Expr) -> Result<Vec<Expr>> {
    let mut names = Vec::new();
    collect_names(pattern, &mut names);
    commute(scope, pattern, &names)
}

fn collect_names<'a>(expr: &'a Expr, names: &mut Vec<&'a str>) {
    match &expr.node {
        Node::Call(_, _, operands) => operands.iter().for_each(|it| collect_names(it, names)),
        _ => names.extend(expr.name()),
    }
}

fn commute(scope: &Scope, expr: &Expr, names: &[&str]) -> Result<Vec<Expr>> {
    let Node::Call(name, flags, operands) = &expr.node else { return Ok(vec![expr.clone()]) };
    // Exchanging two of these would match nothing more.
    let is_free = |it: &Expr| {
        let is_alone =
            |name: &str| name == "_" || names.iter().filter(|&&own| own == name).count() == 1;
        matches!(&it.node, Node::Name(name) if is_alone(name)) && it.ty.is_none()
    };
    let is_same =
        |x: &Expr, y: &Expr| matches!((&x.node, &y.node), (Node::Name(x), Node::Name(y)) if x == y);
    // The builders have put a scalar constant last.
    let is_constant = |it: &Expr| {
        matches!(it.node, Node::Int(_) | Node::Float(_))
            || matches!(it.name(), Some("const" | "fconst"))
    };
    let swaps = scope.opcodes.get(name).is_some_and(|opcode| opcode.has("COMMUTATIVE"))
        && matches!(&operands[..], [x, y, ..] if !(is_free(x) && is_free(y) || is_same(x, y) || is_constant(y)));
    let mut lists = vec![Vec::new()];
    for operand in operands {
        let choices = commute(scope, operand, names)?;
        let extend = |list: &Vec<Expr>, last: &Expr| [list, std::slice::from_ref(last)].concat();
        lists = lists.iter().flat_map(|list| choices.iter().map(|it| extend(list, it))).collect();
        if lists.len() > MAX_FORMS {
            return Err(format!("its operands have more than {MAX_FORMS} orders"));
        }
    }
    if swaps {
        let mut swapped = lists.clone();
        swapped.iter_mut().for_each(|list| list.swap(0, 1));
        lists.extend(swapped);
    }
    let call = |list| Expr { node: Node::Call(name.clone(), flags.clone(), list), ..expr.clone() };
    Ok(lists.into_iter().map(call).collect())
}

/// Tests, each with its stage. Earlier stages are cheaper, and bind what later ones read.
type Tests = Vec<(usize, String)>;

/// The stages of the tests at one depth of a pattern.
const CONSTANT: usize = 0;
const DEFINITION: usize = 1;
const PROPERTY: usize = 2;
const STAGES: usize = 3;
const LAST: usize = usize::MAX;

/// The Rust name of the operand at `path`. It is the same in all rules, so that they share tests.
fn variable(path: &[usize]) -> String {
    path.iter().fold("v".into(), |name, index| format!("{name}{index}"))
}

/// The Rust pattern for the operands of the instruction at `path`.
fn destructure(slots: &[Slot], path: &[usize]) -> Result<String> {
    let operand = |(index, slot): (usize, &Slot)| {
        let variant = match slot {
            Slot::Var(..) | Slot::Is(_) => "Reg",
            Slot::Imm => "Imm",
            Slot::IntCondition => "IntPredicate",
            Slot::FloatCondition => "FloatPredicate",
            _ => return Err("a rewrite takes only values, numbers and conditions".to_owned()),
        };
        Ok(format!("Operand::{variant}({}{index})", variable(path)))
    };
    let operands: Result<Vec<_>> = slots.iter().enumerate().map(operand).collect();
    Ok(format!("&[{}]", operands?.join(", ")))
}

/// What a slot of a signature allows.
pub(super) fn allowed(slot: &Slot) -> TypeSet {
    match slot {
        Slot::Var(_, family) => TypeSet::of_family(*family),
        Slot::Is(ty) if ty.element_bits == 1 => TypeSet::TRUTHS,
        Slot::Is(ty) => Class::built_in(&ty.to_string()).map_or(TypeSet::ALL, |class| class.types),
        _ => TypeSet::ALL,
    }
}

impl Elaborator<'_> {
    /// Binds the names in a rule's pattern, and gives its shape and all the rule's tests.
    pub fn pattern(&mut self, root: &Expr, guards: &[Expr]) -> Result<(Pattern, Vec<String>)> {
        let mut tests = Tests::new();
        let pattern = self.instruction(root, &[], TypeSet::ALL, &mut tests)?;
        self.root_types = pattern.types;
        tests.sort_by_key(|&(stage, _)| stage);
        let mut tests: Vec<String> = tests.into_iter().map(|(_, test)| test).collect();
        for guard in guards {
            tests.push(self.of_kind(guard, Kind::Bool)?.rust);
        }
        if !self.statements.is_empty() {
            return Err("a guard builds nothing".into());
        }
        Ok((pattern, tests))
    }

    fn annotated(&self, expr: &Expr) -> Result<TypeSet> {
        match expr.ty.as_deref() {
            None | Some("T") => Ok(TypeSet::ALL),
            Some(name) => Ok(self.scope.class(name).ok_or(format!("`{name}` is no type"))?.types),
        }
    }

    fn test_type(&self, expr: &Expr, subject: &str) -> Option<String> {
        match expr.ty.as_deref()? {
            "T" => Some(format!("{subject} == op.ty")),
            name => Some(self.scope.class(name)?.test(subject)),
        }
    }

    fn instruction(
        &mut self,
        expr: &Expr,
        path: &[usize],
        types: TypeSet,
        tests: &mut Tests,
    ) -> Result<Pattern> {
        let (name, stage, this) =
            (expr.name().unwrap_or_default(), STAGES * path.len(), variable(path));
        let opcode = self.scope.opcodes.get(name).ok_or(format!("`{name}` is no opcode"))?;
        let Some(result) = opcode.defs.first().filter(|_| !opcode.is_pinned()) else {
            return Err(format!("{name} is no pure function of its operands"));
        };
        let types = types & allowed(result) & self.annotated(expr)?;
        let Node::Call(_, flags, operands) = &expr.node else {
            if path.is_empty() {
                return Err("the root of a pattern has operands".into());
            }
            let test = format!("b.code().body.defined_by({this}, {name}).is_some()");
            tests.push((stage + DEFINITION, test));
            return Ok(Pattern { types, shape: Shape::Instruction(name.into(), Vec::new()) });
        };
        if operands.len() != opcode.uses.len() {
            return Err(format!("{name} has {} operands", opcode.uses.len()));
        }
        let (list, own_flags) = (destructure(&opcode.uses, path)?, flags_of(path));
        if path.is_empty() {
            tests.push((0, format!("let {list} = op.uses")));
            tests.extend(self.test_type(expr, "op.ty").map(|test| (PROPERTY, test)));
        } else if opcode.defs.len() == 1 {
            let test = format!("let Some({list}) = b.code().body.defined_by({this}, {name})");
            tests.push((stage + DEFINITION, test));
        } else {
            return Err(format!("{name} has two results, so it can only be the root"));
        }
        for name in flags {
            let flag = flag(name).ok_or(format!("`{name}` is no flag"))?;
            tests.push((stage + PROPERTY, format!("{own_flags}.contains({flag})")));
        }
        self.matched_flags.push(own_flags);

        // What one letter of the signature may be, by all the places that it has.
        let of_letter = |slot: &Slot| {
            let is_same = |other: &Slot| matches!(slot, Slot::Var(..)) && other == slot;
            let first = if is_same(result) { types } else { allowed(slot) };
            let mut places = opcode.uses.iter().zip(operands).filter(|(other, _)| is_same(other));
            places.try_fold(first, |types, (_, operand)| Ok(types & self.annotated(operand)?))
        };
        let of_operands: Vec<TypeSet> = opcode.uses.iter().map(of_letter).collect::<Result<_>>()?;
        let types = of_letter(result)? & types;
        if types.is_empty() || of_operands.iter().any(|types| types.is_empty()) {
            return Err(format!("{name} has no such types"));
        }
        let mut patterns = Vec::new();
        for (index, (slot, operand)) in opcode.uses.iter().zip(operands).enumerate() {
            if path.is_empty() && matches!(slot, Slot::Var(..)) && slot == result {
                self.like_root.push(format!("b.ty({})", variable(&[index])));
            }
            let path = [path, &[index]].concat();
            patterns.push(match slot {
                Slot::Var(..) | Slot::Is(_) => {
                    self.value(operand, &path, of_operands[index], tests)?
                }
                _ => self.immediate(operand, slot, &path, tests)?,
            });
        }
        Ok(Pattern { types, shape: Shape::Instruction(name.into(), patterns) })
    }

    fn value(
        &mut self,
        expr: &Expr,
        path: &[usize],
        types: TypeSet,
        tests: &mut Tests,
    ) -> Result<Pattern> {
        let (this, stage) = (variable(path), STAGES * path.len());
        let term = Term::value(this.clone(), types, Origin::Matched(path.into()));
        let (bits, real) = (format!("{this}_bits"), format!("{this}_real"));
        let is_constant = (stage + CONSTANT, format!("let Some({bits}) = b.code().value({this})"));
        let is_real =
            (stage + CONSTANT, format!("let Some({real}) = decode(b.ty({this}), {bits})"));
        let number = Term::new(Kind::Int, format!("i128::from({bits})"));
        let shape = match &expr.node {
            &Node::Int(value) => {
                let mask = format!(" & low_mask(b.ty({this}).bits())");
                let test =
                    format!("{bits} == {}{}", value as u64, if value < 0 { &mask } else { "" });
                tests.extend([is_constant, (stage + CONSTANT, test)]);
                // At some width, a negative number has the bits of a positive one.
                Shape::Constant((value >= 0).then(|| value.to_string()))
            }
            Node::Float(value) => {
                let test = format!("{real}.to_bits() == {:#x}", value.to_bits());
                tests.extend([is_constant, is_real, (stage + CONSTANT, test)]);
                Shape::Constant(Some(format!("{value:?}")))
            }
            _ if expr.name().is_some_and(|name| self.scope.opcodes.contains_key(name)) => {
                self.instruction(expr, path, types, tests)?.shape
            }
            Node::Name(_) => self.bind(expr, term.clone(), tests).map(|()| Shape::Any)?,
            Node::Call(name, _, operands) if operands.len() == 1 => {
                let (bound, shape) = match name.as_str() {
                    "const" => {
                        tests.push(is_constant);
                        (number, Shape::Constant(None))
                    }
                    "fconst" => {
                        tests.extend([is_constant, is_real]);
                        (Term::new(Kind::Float, real), Shape::Constant(None))
                    }
                    "splat" => {
                        tests.push((
                            stage + CONSTANT,
                            format!("let Some({bits}) = b.uniform_constant({this})"),
                        ));
                        (number, Shape::Constant(None))
                    }
                    "var" => {
                        tests.push((stage + PROPERTY, format!("b.code().value({this}).is_none()")));
                        let origin = Origin::Variable(path.into());
                        (Term { origin, ..term.clone() }, Shape::Variable)
                    }
                    _ => return Err(format!("`{name}` is no opcode")),
                };
                self.bind(&operands[0], bound, tests).map(|()| shape)?
            }
            _ => return Err("an operand is a name, a number or an instruction".into()),
        };
        tests.extend(
            self.test_type(expr, &format!("b.ty({this})")).map(|it| (stage + PROPERTY, it)),
        );
        if let Some(label) = &expr.label {
            self.bind(&Node::Name(label.clone()).into(), term, tests)?;
        }
        Ok(Pattern { types, shape })
    }

    fn immediate(
        &mut self,
        expr: &Expr,
        slot: &Slot,
        path: &[usize],
        tests: &mut Tests,
    ) -> Result<Pattern> {
        let this = variable(path);
        let kind = match slot {
            Slot::IntCondition => Kind::IntPredicate,
            Slot::FloatCondition => Kind::FloatPredicate,
            _ => {
                self.bind(expr, Term::new(Kind::Int, format!("i128::from({this})")), tests)?;
                return Ok(Pattern::any(TypeSet::ALL));
            }
        };
        let Some(names) = alternatives(expr, kind) else {
            return self
                .bind(expr, Term::new(kind, this), tests)
                .map(|()| Pattern::any(TypeSet::ALL));
        };
        let test = format!("matches!({this}, {})", names.join(" | "));
        tests.push((STAGES * (path.len() - 1) + PROPERTY, test));
        Ok(Pattern { types: TypeSet::ALL, shape: Shape::Predicates(names) })
    }

    /// Gives `term` a name. A name that is bound already, or a number, must be equal to it.
    fn bind(&mut self, expr: &Expr, term: Term, tests: &mut Tests) -> Result<()> {
        match &expr.node {
            Node::Name(name) if name == "_" => {}
            Node::Name(name) => match self.names.get(name) {
                Some(first) if first.kind != term.kind => {
                    return Err(format!("`{name}` has the kind {} elsewhere", first.kind.name()));
                }
                Some(first) => tests.push((LAST, format!("{} == {}", first.rust, term.rust))),
                None => _ = self.names.insert(name.clone(), term),
            },
            Node::Int(value) if term.kind == Kind::Int => {
                tests.push((LAST, format!("{} == {value}", term.rust)));
            }
            _ => return Err("expected a name".into()),
        }
        Ok(())
    }
}

fn flags_of(path: &[usize]) -> String {
    match path {
        [] => "op.flags".into(),
        _ => format!("b.code().body.flags(b.code().body.def({}))", variable(path)),
    }
}

/// The conditions in `slt or sle`, as Rust.
fn alternatives(expr: &Expr, kind: Kind) -> Option<Vec<String>> {
    match &expr.node {
        Node::Operator("or", sides) => {
            Some([alternatives(&sides[0], kind)?, alternatives(&sides[1], kind)?].concat())
        }
        Node::Name(name) => Some(vec![predicate(name, kind)?]),
        _ => None,
    }
}
