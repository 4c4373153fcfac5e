//! The guards and results of rewrites.

use super::pattern::flag;
use super::types::Letters;
use super::{Case, Result, Stop};
use crate::book::{Kind, Rule, named_type, opcode};
use crate::contracts::rewrite::{analysis, builder, function};
use crate::logic::Term;
use crate::logic::float::Float;
use crate::meaning::generic::{Operand, Operation};
use crate::meaning::{Lane, Value};
use crate::verdicts::Reason;
use gisel::ir::{FloatPredicate, IntPredicate, Opcode, Shape, Type, op};
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_rulegen::statements::{Expr, Node, Role, Step};

/// What an expression stands for.
#[derive(Clone)]
pub enum Thing {
    Value(Value),
    /// Of 128 bits.
    Int(Term),
    Float(f64),
    Bool(Term),
    Type(Type),
    Opcode(Opcode),
    IntPredicate(IntPredicate),
}

impl Thing {
    pub fn int(value: impl Into<i128>) -> Thing {
        Thing::Int(Term::constant(128, value.into() as u128))
    }

    pub fn term(&self) -> Term {
        match self {
            Thing::Value(value) => value.bits(),
            Thing::Int(term) | Thing::Bool(term) => *term,
            _ => panic!("expected a value, a number or a truth"),
        }
    }

    pub fn ty(&self) -> Type {
        match self {
            Thing::Value(value) => value.ty,
            Thing::Type(ty) => *ty,
            _ => panic!("expected a type"),
        }
    }

    pub fn as_value(&self, ty: Type) -> Value {
        match self {
            Thing::Value(value) => value.clone(),
            &Thing::Float(value) => Value::splat(ty, Float::constant(ty.element(), value).bits),
            _ => Value::splat(ty, self.term().low(ty.element_bits())),
        }
    }
}

fn operator(symbol: &str, operands: &[Thing]) -> Thing {
    use Thing::{Bool, Float, Int};
    match (symbol, operands) {
        ("!", &[Bool(a)]) => Bool(!a),
        ("and", &[Bool(a), Bool(b)]) => Bool(a & b),
        ("or", &[Bool(a), Bool(b)]) => Bool(a | b),
        ("==", &[Thing::Type(a), Thing::Type(b)]) => Bool(Term::truth(a == b)),
        ("-", &[Float(a)]) => Float(-a),
        ("+", &[Float(a), Float(b)]) => Float(a + b),
        ("-", &[Float(a), Float(b)]) => Float(a - b),
        ("*", &[Float(a), Float(b)]) => Float(a * b),
        ("/", &[Float(a), Float(b)]) => Float(a / b),
        ("-", &[Int(a)]) => Int(-a),
        ("~", &[Int(a)]) => Int(!a),
        (_, &[Int(a), Int(b)]) => match symbol {
            "==" => Bool(a.equals(b)),
            "!=" => Bool(!a.equals(b)),
            "<" => Bool(a.less(b, true)),
            ">" => Bool(b.less(a, true)),
            "<=" => Bool(!b.less(a, true)),
            ">=" => Bool(!a.less(b, true)),
            "|" => Int(a | b),
            "^" => Int(a ^ b),
            "&" => Int(a & b),
            "+" => Int(a + b),
            "-" => Int(a - b),
            "*" => Int(a * b),
            _ => Int(a.sign().select(-(-a).urem(b), a.urem(b))),
        },
        _ => panic!("`{symbol}` has been given no meaning for these operands"),
    }
}

fn rank(rule: &Rule) -> Option<usize> {
    [Some("preferred"), None, Some("fallback")]
        .iter()
        .position(|&it| it == rule.syntax.priority.as_deref())
}

impl Case<'_> {
    pub(super) fn rewrite(&mut self) -> Result<[Vec<Value>; 2]> {
        let (expected, operands) = self.root_pattern()?;
        let applies = self.all(&self.rule.syntax.guards)?;
        self.assume(applies);
        for other in &self.rule.book().rules {
            let wins = self.wins(other, &operands)?;
            self.assume(!wins);
        }
        if self.assumed.value() == Some(0) {
            return Err(Stop::NoMatch);
        }
        let things = self.steps(&self.rule.syntax.steps, Some(self.root))?;
        let built: Vec<Value> =
            things.iter().zip(&expected).map(|(it, own)| it.as_value(own.ty)).collect();
        if built.iter().map(|it| it.ty).ne(expected.iter().map(|it| it.ty)) {
            return Err(Stop::Invalid("its result has another type".into()));
        }
        Ok([expected, built])
    }

    /// Whether a rule that only hands back one of the root's operands is taken instead.
    fn wins(&mut self, other: &Rule, operands: &[Operand]) -> Result<Term> {
        let (own, syntax, never) = (self.rule, &other.syntax, Ok(Term::truth(false)));
        let builds_nothing =
            |steps: &[Step]| steps.len() == 1 && matches!(steps[0].values[0].node, Node::Name(_));
        let Node::Call(root, flags, patterns) = &syntax.pattern.node else { return never };
        let Node::Call(own_root, _, own_patterns) = &own.syntax.pattern.node else { return never };
        let is_rival = root == own_root
            && other.set == own.set
            && flags.is_empty()
            && syntax.pattern.ty.is_none();
        if !is_rival
            || !builds_nothing(&syntax.steps)
            || builds_nothing(&own.syntax.steps)
            || rank(other) > rank(own)
        {
            return never;
        }
        let mut names: Vec<(String, Thing)> = Vec::new();
        for ((pattern, own), operand) in patterns.iter().zip(own_patterns).zip(operands) {
            let Operand::Value(value) = operand else { return never };
            let (name, thing) = match &pattern.node {
                Node::Name(name) => (name.as_str(), Thing::Value(value.clone())),
                Node::Call(kind, _, inner) if kind == "splat" && own.name() == Some(kind) => {
                    (inner[0].name().unwrap_or("_"), Thing::Int(value.lanes[0].bits.resize(128)))
                }
                _ => return never,
            };
            if pattern.ty.is_some() || opcode(name).is_some() || names.iter().any(|it| it.0 == name)
            {
                return never;
            }
            names.push((name.into(), thing));
        }
        let outer = std::mem::replace(&mut self.names, names);
        let applies = self.all(&syntax.guards);
        self.names = outer;
        applies
    }

    fn all(&mut self, guards: &[Expr]) -> Result<Term> {
        guards
            .iter()
            .try_fold(Term::truth(true), |all, guard| Ok(all & self.thing(guard, None)?.term()))
    }

    fn steps(&mut self, steps: &[Step], expected: Option<Type>) -> Result<Vec<Thing>> {
        let mut things = Vec::new();
        for step in steps {
            things.clear();
            for value in &step.values {
                things.extend(self.things(
                    value,
                    expected.filter(|_| step.names.is_empty() && things.is_empty()),
                )?);
            }
            self.names.extend(step.names.iter().cloned().zip(things.iter().cloned()));
        }
        Ok(things)
    }

    fn thing(&mut self, expr: &Expr, expected: Option<Type>) -> Result<Thing> {
        Ok(self.things(expr, expected)?.remove(0))
    }

    fn each(&mut self, exprs: &[Expr]) -> Result<Vec<Thing>> {
        exprs.iter().map(|it| self.thing(it, None)).collect()
    }

    fn things(&mut self, expr: &Expr, expected: Option<Type>) -> Result<Vec<Thing>> {
        let annotation = expr.ty.as_deref().map(|name| self.name(name).ty());
        let expected = annotation.or(expected);
        let mut things = match &expr.node {
            &Node::Int(value) => vec![Thing::int(value)],
            &Node::Float(value) => vec![Thing::Float(value)],
            Node::Operator(symbol, operands) => vec![operator(symbol, &self.each(operands)?)],
            Node::Name(name)
                if self.named(name).is_none() && self.rule.book().defines.contains_key(name) =>
            {
                self.call(name, &[], expected)?
            }
            Node::Name(name) => vec![self.name(name)],
            Node::Call(name, flags, operands) => match opcode(name) {
                Some(opcode) => self.build(opcode, flags, operands, expected)?,
                None => self.call(name, operands, expected)?,
            },
        };
        if let Some(ty) = annotation {
            things[0] = Thing::Value(things[0].as_value(ty));
        }
        Ok(things)
    }

    fn name(&mut self, name: &str) -> Thing {
        match name {
            _ if let Some(thing) = self.named(name) => thing.clone(),
            "T" => Thing::Type(self.root),
            "N" => Thing::int(self.root.element_bits()),
            "word" => Thing::Type(Type::int(self.word())),
            "inf" => Thing::Float(f64::INFINITY),
            "nan" => Thing::Float(f64::NAN),
            _ if let Some(ty) = named_type(name) => Thing::Type(ty),
            _ if let Some(opcode) = opcode(name) => Thing::Opcode(opcode),
            _ if let Some(predicate) = IntPredicate::from_name(name) => {
                Thing::IntPredicate(predicate)
            }
            // A flag or a predicate, which may hold or not.
            _ => Thing::Bool(Term::variable(name, 1)),
        }
    }

    fn call(
        &mut self,
        name: &str,
        operands: &[Expr],
        expected: Option<Type>,
    ) -> Result<Vec<Thing>> {
        let (book, args) = (self.rule.book(), self.each(operands)?);
        if let Some(define) = book.defines.get(name) {
            let parameters = define.parameters.iter().cloned().zip(args).collect();
            let outer = std::mem::replace(&mut self.names, parameters);
            let things = self.steps(&define.steps, expected);
            self.names = outer;
            return things;
        }
        let outcome = match book.hook(name).map(|it| it.1) {
            None => Some((vec![Thing::Type(args[0].ty())], Term::truth(true))),
            Some(Role::Function) => function(name, &args).map(|it| (vec![it], Term::truth(true))),
            Some(Role::Analysis) => {
                analysis(name, &args, &mut || self.word()).map(|(it, fact)| (vec![it], fact))
            }
            Some(_) => {
                let reading = self.setting.machine.reading(false);
                builder(name, &args, reading, &mut || self.word())
            }
        };
        let (things, fact) = outcome.ok_or(Stop::Unproved(Reason::NoMeaning))?;
        self.assume(fact);
        Ok(things)
    }

    fn build(
        &mut self,
        opcode: Opcode,
        flags: &[String],
        exprs: &[Expr],
        expected: Option<Type>,
    ) -> Result<Vec<Thing>> {
        let (info, mut letters) = (DIALECT.info(opcode), Letters::default());
        let mut is_valid = expected.is_none_or(|ty| letters.set(info.defs[0], ty));
        let mut things = Vec::new();
        for (&shape, expr) in info.uses.iter().zip(exprs) {
            let thing = self.thing(expr, letters.get(shape))?;
            if let Thing::Value(value) = &thing {
                is_valid &= letters.set(shape, value.ty);
            }
            things.push(thing);
        }
        let first = things.iter().find(|it| matches!(it, Thing::Value(_))).map(Thing::ty);
        let truth = first.filter(|_| info.defs[0] == Shape::B).map(|it| it.with_element(Type::I1));
        let ty = truth.or(letters.get(info.defs[0])).expect("the result has a type");
        let operand = |((&shape, expr), thing): ((&Shape, &Expr), &Thing)| match (shape, thing) {
            (Shape::Imm, _) => Operand::Number(thing.term().low(64)),
            (Shape::IntCondition, &Thing::IntPredicate(predicate)) => {
                Operand::IntPredicate(predicate)
            }
            (Shape::FloatCondition, _) => Operand::FloatPredicate(
                expr.name().and_then(FloatPredicate::from_name).expect("a condition"),
            ),
            // Only a shift's amount can be without a type.
            _ => thing.as_value(letters.get(shape).unwrap_or(ty.with_element(Type::I32))).into(),
        };
        let mut operation =
            Operation::new(opcode, ty, info.uses.iter().zip(exprs).zip(&things).map(operand));
        let second = |&shape| ty.with_element(if shape == Shape::B { Type::I1 } else { Type::I32 });
        operation.results.extend(info.defs[1..].iter().map(second));
        let is_kept = |own| flags.iter().any(|name| flag(name).is_none_or(|it| it == own));
        operation.flags = self.root_flags.iter().copied().filter(|it| is_kept(it.0)).collect();
        let casts = [
            op::G_TRUNC,
            op::G_ZEXT,
            op::G_SEXT,
            op::G_ANYEXT,
            op::G_FPEXT,
            op::G_FPTRUNC,
            op::G_BITCAST,
        ];
        if casts.contains(&opcode) && first == Some(ty) {
            return Ok(things);
        }
        if !is_valid || !operation.is_well_typed() {
            return Err(Stop::Invalid(format!("its {} has wrong types", info.name)));
        }
        // What a lowering builds is for the machine, where poison is just some bits.
        let kind = self.rule.kind;
        let in_machine = |lane: Lane| match kind {
            Kind::Lowering => Lane::from(lane.bits).freed_if(lane.poison).settled(),
            _ => lane,
        };
        Ok(self
            .compute(operation, false)?
            .iter()
            .map(|it| Thing::Value(it.map(in_machine)))
            .collect())
    }
}
