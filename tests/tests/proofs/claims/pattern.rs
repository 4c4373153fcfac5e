//! What a pattern of either language computes.

use super::types::{Letters, fits};
use super::{Case, Result, Stop, Thing};
use crate::book::{Kind, named_type, opcode};
use crate::logic::Term;
use crate::logic::float::Float;
use crate::meaning::generic::{Operand, Operation};
use crate::meaning::opaque::chooses_byte;
use crate::meaning::{Lane, Value};
use crate::verdicts::Reason;
use gisel::ir::{Flags, FloatPredicate, IntPredicate, Opcode, Shape, Type, op};
use gisel::select::example::Argument;
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu::target::opcodes::G_AMDGPU_BITOP3;
use gisel_rulegen::statements::{Expr, Node};

/// The flags that can make a result poison, or leave it open.
const PROMISES: [Flags; 8] = [
    Flags::NUW,
    Flags::NSW,
    Flags::EXACT,
    Flags::DISJOINT,
    Flags::NNEG,
    Flags::NNAN,
    Flags::NINF,
    Flags::NSZ,
];

pub fn flag(name: &str) -> Option<Flags> {
    Flags::from_name(&name.to_uppercase())
}

/// The opcode, flags and operands of an instruction.
fn parts(expr: &Expr) -> Option<(Opcode, &[String], Vec<Expr>)> {
    let opcode = opcode(expr.name()?)?;
    Some(match &expr.node {
        Node::Call(_, flags, operands) if !operands.is_empty() => (opcode, flags, operands.clone()),
        _ => (opcode, &[], vec![Node::Name("_".into()).into(); DIALECT.info(opcode).uses.len()]),
    })
}

fn literal(node: &Node, ty: Type) -> Option<Term> {
    let (node, sign) = match node {
        Node::Operator("-", operands) => (&operands[0].node, -1),
        _ => (node, 1),
    };
    match *node {
        Node::Int(value) => Some(Term::constant(ty.bits(), (value * sign) as u128)),
        Node::Float(value) => Some(Float::constant(ty, value * sign as f64).bits),
        _ => None,
    }
}

impl Case<'_> {
    /// The root's results, and its operands.
    pub(super) fn root_pattern(&mut self) -> Result<(Vec<Value>, Vec<Operand>)> {
        let pattern = &self.rule.syntax.pattern;
        let (opcode, ..) = parts(pattern).ok_or(Stop::Unproved(Reason::NoMeaning))?;
        let example = self.rule.example.map(|it| (it.nodes, &it.nodes[it.nodes.len() - 1]));
        let hint = |argument: &Argument| match (argument, example) {
            (&Argument::Node(index), Some((nodes, _))) => {
                Some(nodes[usize::from(index)].results[0].0)
            }
            _ => None,
        };
        let hints: Vec<_> = example.iter().flat_map(|it| it.1.operands).map(hint).collect();
        let lanes = (self.rule.set == "simplify").then_some(1);
        self.root = match (example, pattern.ty.as_deref(), DIALECT.info(opcode).defs[0]) {
            (Some((_, root)), None, _) => root.results[0].0,
            (_, None, Shape::B) => Type::I1,
            (_, None, Shape::Is(ty)) => ty,
            (_, class, shape) => self.choose_type(shape, class, lanes, false)?,
        };
        let operation = self.operation(pattern, self.root, &hints)?;
        self.root_flags.clone_from(&operation.flags);
        if self.rule.text.contains(".same") || self.rule.text.contains(".common") {
            let optional = PROMISES.map(|flag| (flag, Term::variable(format!("{flag:?}"), 1)));
            self.inputs.extend(optional.map(|(flag, has)| (format!("{flag:?}"), has)));
            // A shift has only the flags of its direction.
            let foreign = match opcode {
                op::G_SHL => Flags::EXACT,
                op::G_LSHR | op::G_ASHR => Flags::NUW | Flags::NSW,
                _ => Flags::empty(),
            };
            self.root_flags.extend(optional.into_iter().filter(|it| !foreign.contains(it.0)));
        }
        let operands = operation.operands.clone();
        let results =
            self.matched(Operation { flags: self.root_flags.clone(), ..operation }, true)?;
        Ok((self.whole_match.take().map_or(results, |it| vec![it]), operands))
    }

    fn operation(&mut self, expr: &Expr, ty: Type, hints: &[Option<Type>]) -> Result<Operation> {
        let (opcode, flags, exprs) = parts(expr).expect("an instruction");
        let (info, mut letters) = (DIALECT.info(opcode), Letters::default());
        if !letters.set(info.defs[0], ty) {
            return Err(Stop::NoMatch);
        }
        let flags =
            flags.iter().filter_map(|it| flag(it)).map(|it| (it, Term::truth(true))).collect();
        let mut operation = Operation { flags, ..Operation::new(opcode, ty, []) };
        let second = |&shape| ty.with_element(if shape == Shape::B { Type::I1 } else { Type::I32 });
        operation.results.extend(info.defs[1..].iter().map(second));
        for (index, expr) in exprs.iter().enumerate() {
            let operand = match *info.uses.get(index).unwrap_or(&Shape::Rest) {
                Shape::IntCondition => Operand::IntPredicate(self.condition(expr)?),
                Shape::FloatCondition => Operand::FloatPredicate(
                    expr.name().and_then(FloatPredicate::from_name).expect("a condition"),
                ),
                Shape::Imm => Operand::Number(self.immediate(expr, (opcode, index), ty)),
                Shape::Rest => {
                    self.operand(expr, Type::int(ty.bits() / exprs.len() as u32))?.into()
                }
                shape => {
                    let own = match letters.get(shape) {
                        Some(own) => own,
                        None => self.operand_type(
                            expr,
                            (opcode, shape),
                            ty,
                            hints.get(index).copied().flatten(),
                        )?,
                    };
                    letters.set(shape, own);
                    self.operand(expr, own)?.into()
                }
            };
            operation.operands.push(operand);
        }
        if operation.is_well_typed() { Ok(operation) } else { Err(Stop::NoMatch) }
    }

    /// For an operand whose letter has no type yet. `ty` is the result's.
    fn operand_type(
        &mut self,
        expr: &Expr,
        (opcode, shape): (Opcode, Shape),
        ty: Type,
        hint: Option<Type>,
    ) -> Result<Type> {
        let class = expr.ty.as_deref();
        let is_amount = [op::G_SHL, op::G_LSHR, op::G_ASHR].contains(&opcode);
        match (shape, self.rule.kind) {
            (Shape::B, Kind::Selection) => Ok(Type::I1),
            (Shape::B, _) => Ok(ty.with_element(Type::I1)),
            (Shape::V, _) => Ok(ty.times(self.choose(&[4, 6])?)),
            _ if let Some(Thing::Value(value)) = expr.name().and_then(|it| self.named(it)) => {
                Some(value.ty).filter(|&it| fits(shape, it)).ok_or(Stop::NoMatch)
            }
            // Selection sees through casts that change no bit.
            (_, Kind::Selection) => match (class, class.and_then(named_type)) {
                (_, Some(own)) if fits(shape, own) => Ok(own),
                (_, Some(own)) => Ok(hint.unwrap_or(own.as_int())),
                (Some(_), None) => self.choose_type(shape, class, None, false),
                (None, _) => Ok(hint.unwrap_or(Type::I32)),
            },
            _ if opcode == op::G_PTR_ADD || opcode == op::G_PTRMASK => Ok(ty.as_int()),
            _ => self.choose_type(
                shape,
                class,
                (opcode != op::G_BITCAST).then_some(ty.lanes()),
                is_amount,
            ),
        }
    }

    fn condition(&mut self, expr: &Expr) -> Result<IntPredicate> {
        let names: Vec<&str> = match (&expr.node, expr.name().and_then(IntPredicate::from_name)) {
            (_, Some(predicate)) => return Ok(predicate),
            (Node::Operator(_, options), _) => options.iter().filter_map(Expr::name).collect(),
            _ => IntPredicate::ALL.iter().map(|it| it.name()).collect(),
        };
        let predicate = IntPredicate::from_name(self.choose(&names)?).expect("a condition");
        self.names.extend(expr.name().map(|name| (name.into(), Thing::IntPredicate(predicate))));
        Ok(predicate)
    }

    /// Any within its range. Most are flags.
    fn immediate(&mut self, expr: &Expr, (opcode, index): (Opcode, usize), ty: Type) -> Term {
        let Some(name) = expr.name() else {
            return literal(&expr.node, Type::I64).expect("a number");
        };
        let width = match opcode {
            op::G_SEXT_INREG => 8,
            op::G_IS_FPCLASS => 10,
            G_AMDGPU_BITOP3 => 32,
            _ if chooses_byte(opcode, index) => 2,
            _ => 1,
        };
        let number = Term::fresh(width).resize(64);
        if opcode == op::G_SEXT_INREG {
            self.assume(number.is_between(1, i128::from(ty.element_bits()) - 1));
        }
        self.inputs.push((name.into(), number));
        self.names.push((name.into(), Thing::Int(number.resize(128))));
        number
    }

    fn operand(&mut self, expr: &Expr, ty: Type) -> Result<Value> {
        let (is_selection, class) = (self.rule.kind == Kind::Selection, expr.ty.as_deref());
        if let Some((opcode, ..)) = parts(expr) {
            let fixed = Letters::default().get(DIALECT.info(opcode).defs[0]);
            let own = class.and_then(named_type).or(fixed).filter(|_| is_selection).unwrap_or(ty);
            if own.bits() != ty.bits() || class.is_some_and(|class| !self.is_in(own, class)) {
                return Err(Stop::NoMatch);
            }
            // An instruction that the result uses stays, and has one value.
            let operation = self.operation(expr, own, &[])?;
            let value = self.matched(operation, expr.label.is_none())?.remove(0).reinterpreted(ty);
            self.names.extend(expr.label.clone().map(|name| (name, Thing::Value(value.clone()))));
            return Ok(value);
        }
        if class.is_some_and(|class| !self.is_in(ty, class)) {
            return Err(Stop::NoMatch);
        }
        match &expr.node {
            Node::Name(name) => self.variable(name, ty),
            Node::Call(name, _, operands) => match (name.as_str(), &operands[0]) {
                ("var", inner) => self.operand(inner, ty),
                ("fconst", _) => Err(Stop::Unproved(Reason::FloatConstant)),
                ("const", _) if ty.is_vector() => Err(Stop::NoMatch),
                ("const" | "splat", inner) => {
                    Ok(Value::splat(ty, self.constant(inner, ty.element())))
                }
                _ => self.matcher(name, operands, ty),
            },
            _ if ty.is_vector() => Err(Stop::NoMatch),
            node => {
                let bits = literal(node, ty).expect("a number");
                // A narrow type has no such constant.
                let is_lost =
                    matches!(*node, Node::Int(value @ 0..) if bits.value() != Some(value as u128));
                if is_lost { Err(Stop::NoMatch) } else { Ok(Value::new(ty, bits)) }
            }
        }
    }

    fn constant(&mut self, expr: &Expr, ty: Type) -> Term {
        let Some(name) = expr.name() else { return literal(&expr.node, ty).expect("a number") };
        if let Some(&Thing::Int(number)) = self.named(name).filter(|_| name != "_") {
            self.assume(number.low(ty.bits()).resize(128).equals(number));
            return number.low(ty.bits());
        }
        let bits = self.input(name, ty.bits());
        self.names.push((name.into(), Thing::Int(bits.resize(128))));
        if self.rule.kind == Kind::Selection {
            self.inputs.last_mut().expect("an input").1 = bits.extend(64, true);
        }
        bits
    }

    fn variable(&mut self, name: &str, ty: Type) -> Result<Value> {
        if let Some(Thing::Value(value)) = self.named(name).filter(|_| name != "_") {
            return Some(value.clone()).filter(|it| it.ty == ty).ok_or(Stop::NoMatch);
        }
        let value = match self.rule.kind {
            Kind::Selection => self.in_register(name, ty),
            kind => {
                let lane = |index| {
                    let name = if ty.is_vector() && name != "_" {
                        format!("{name}[{index}]")
                    } else {
                        name.into()
                    };
                    let lane = Lane::from(self.input(&name, ty.element_bits()));
                    if kind == Kind::Lowering {
                        return lane;
                    }
                    lane.poisoned_if(
                        self.input(&format!("{name} {} is poison", self.inputs.len()), 1),
                    )
                };
                Value { ty, lanes: (0..ty.lanes()).map(lane).collect() }
            }
        };
        self.names.push((name.into(), Thing::Value(value.clone())));
        Ok(value)
    }

    fn matched(&mut self, mut operation: Operation, is_pattern: bool) -> Result<Vec<Value>> {
        let ty = operation.results[0];
        let contracts =
            operation.flags.iter().any(|it| it.0 == Flags::CONTRACT) && self.setting.fuses;
        let is_product =
            |operand: &Operand| self.products.iter().find(|it| *operand == it.0.clone().into());
        let product = (0..)
            .zip(&operation.operands)
            .find_map(|(index, it)| Some((index, is_product(it)?.1.clone())));
        match (operation.opcode, product) {
            (op::G_FMULADD, _) if self.setting.fuses => operation.opcode = op::G_FMA,
            (op::G_FMULADD, _) => {
                let factors: Vec<_> = operation.operands.drain(..2).collect();
                let product =
                    self.compute(Operation::new(op::G_FMUL, ty, factors), true)?.remove(0);
                operation.operands.push(product.into());
                operation.opcode = op::G_FADD;
            }
            (op::G_FADD | op::G_FSUB, Some((index, product))) if contracts => {
                let mut operands =
                    [&product.operands[..], &[operation.operands[1 - index].clone()]].concat();
                if operation.opcode == op::G_FSUB {
                    let subtracted = &mut operands[if index == 0 { 2 } else { 0 }];
                    let negation = Operation::new(op::G_FNEG, ty, [subtracted.clone()]);
                    *subtracted = self.compute(negation, true)?.remove(0).into();
                }
                (operation.opcode, operation.operands) = (op::G_FMA, operands);
            }
            (op::G_MASK_MERGE, _) => {
                let exec = self.exec();
                operation.operands.push(Value::new(Type::I1, self.state.own_bit(exec)).into());
                operation.operands.reverse();
                operation.opcode = op::G_SELECT;
            }
            _ => {}
        }
        let results = self.compute(operation.clone(), is_pattern)?;
        if operation.opcode == op::G_FMUL && contracts {
            self.products.push((results[0].clone(), operation));
        }
        Ok(results)
    }
}
