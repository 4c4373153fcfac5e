//! Checks a pattern or an example against the signatures of its opcodes, and infers its types.

use crate::error::Result;
use crate::opcodes::{Opcode, Shape};
use crate::scope::Scope;
use crate::syntax::{ANY_MORE, Expr, Head, Number};
use crate::types::{Bank, Banks, Bound, Element, Family, Inference, Type, Var};
use std::collections::BTreeMap;

const FLAGS: [&str; 15] = [
    "nuw", "nsw", "exact", "disjoint", "nneg", "inbounds", "nnan", "ninf", "nsz", "arcp",
    "contract", "afn", "reassoc", "ulp1", "ulp2_5",
];
const INT_CONDITIONS: [&str; 10] =
    ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];
const FLOAT_CONDITIONS: [&str; 16] = [
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult",
    "ule", "une", "true",
];
/// The opcodes whose further operands are all registers.
const VARIADIC: [&str; 3] = ["G_MERGE_VALUES", "G_BUILD_VECTOR", "G_RETURN"];
/// An operand's index, plus one, is a hexadecimal digit of a path.
const MAX_OPERANDS: usize = 15;
const MAX_INSTRUCTIONS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    Pattern,
    Example,
}

pub(crate) struct Tree<'a> {
    pub root: Inst<'a>,
    /// Of the root's first result.
    pub banks: Option<Banks>,
    pub types: Inference,
}

pub(crate) struct Inst<'a> {
    pub opcode: &'a Opcode,
    pub flags: Vec<&'static str>,
    pub has_one_use: bool,
    /// It gives its own type, which may differ from that of the operand that it stands for.
    pub may_be_cast: bool,
    /// It may have more operands than are written.
    pub is_open: bool,
    pub results: Vec<Var>,
    pub operands: Vec<Term<'a>>,
}

/// An operand.
pub(crate) struct Term<'a> {
    pub shape: Shape,
    /// `None` unless it is a register.
    pub ty: Option<Var>,
    pub banks: Option<Banks>,
    pub what: What<'a>,
}

pub(crate) enum What<'a> {
    Inst(Inst<'a>),
    /// A name, which may be `_`.
    Name(&'a str),
    Number(Number),
    Constant(&'a str),
    Condition(&'a str),
    Matcher(usize, Vec<&'a str>),
}

impl<'a> Inst<'a> {
    pub fn nested(&self) -> impl Iterator<Item = &Inst<'a>> {
        self.operands.iter().filter_map(|term| match &term.what {
            What::Inst(inst) => Some(inst),
            _ => None,
        })
    }

    /// The number of instructions, with itself.
    pub fn size(&self) -> usize {
        1 + self.nested().map(Inst::size).sum::<usize>()
    }

    /// The type of the value that it loads or stores.
    pub fn accessed(&self) -> Option<Var> {
        let is_data = |term: &&Term| matches!(term.shape, Shape::Var(_, family) if family != Some(Family::Pointer));
        self.results.first().copied().or_else(|| self.operands.iter().find(is_data)?.ty)
    }

    /// The results that the last step of a rule gives. A function defines any others.
    pub fn given_results(&self) -> &[Var] {
        if self.opcode.has_result_per_word() { &[] } else { &self.results }
    }
}

impl<'a> Tree<'a> {
    pub fn new(scope: &'a Scope, usage: Use, opcode: &'a Opcode, root: &'a Expr) -> Result<Self> {
        let mut checker = Checker { scope, usage, types: Inference::default(), names: [].into() };
        let banks = root.banks.as_deref().map(Bank::parse).transpose()?;
        if opcode.defs.is_empty() && (banks.is_some() || root.ty.is_some()) {
            return Err(format!("{} has no result to take a type or a bank", opcode.name));
        }
        let root = checker.inst(opcode, root)?;
        if root.has_one_use {
            return Err("`one_use` is for nested instructions".into());
        }
        if root.size() > MAX_INSTRUCTIONS {
            return Err(format!(
                "a pattern or example has at most {MAX_INSTRUCTIONS} instructions"
            ));
        }
        Ok(Tree { root, banks, types: checker.types })
    }
}

/// The bits of `number` as a value of type `ty`, sign-extended.
pub(crate) fn bits_of(number: Number, ty: Type) -> Result<i64> {
    let value = match (number, ty.element, ty.element_bits, ty.lanes) {
        (Number::Int(value), ..) => value,
        (Number::Float(value), Element::Float, 32, None) => (value as f32).to_bits().into(),
        (Number::Float(value), Element::Float, 64, None) => value.to_bits() as i64,
        (Number::Float(value), ..) => return Err(format!("{value:?} is not a constant of {ty}")),
    };
    let unused = 64u32.checked_sub(ty.bits()).ok_or("a constant has at most 64 bits")?;
    let extended = value << unused >> unused;
    if extended != value && (value as u64).leading_zeros() < unused {
        return Err(format!("{value} does not fit in {ty}"));
    }
    Ok(extended)
}

struct Checker<'a> {
    scope: &'a Scope<'a>,
    usage: Use,
    types: Inference,
    /// The type of each name that stands for a register.
    names: BTreeMap<&'a str, Var>,
}

impl<'a> Checker<'a> {
    fn inst(&mut self, opcode: &'a Opcode, expr: &'a Expr) -> Result<Inst<'a>> {
        let name = &opcode.name;
        if opcode.defs.contains(&Shape::Rest) && !opcode.has_result_per_word() || name == "PHI" {
            return Err(format!("{name} cannot be matched by a rule"));
        }
        let mut arguments = expr.positional()?;
        let is_written = |shape: &&Shape| !matches!(shape, Shape::Mem | Shape::Rest);
        let is_open = self.usage == Use::Pattern
            && opcode.is_dialects
            && opcode.uses.contains(&Shape::Rest)
            && arguments.len() == opcode.uses.iter().filter(is_written).count() + 1
            && arguments.pop_if(|last| last.bare_name().is_ok_and(|it| it == ANY_MORE)).is_some();
        if arguments.iter().any(|argument| argument.name() == Some(ANY_MORE)) {
            return Err(format!("`{ANY_MORE}` stands in a pattern where the signature has it"));
        }
        let shapes = operand_shapes(opcode, arguments.len())?;
        let mut letters = BTreeMap::new();
        let results: Vec<Var> =
            opcode.defs.iter().filter_map(|shape| self.var(&mut letters, shape)).collect();
        self.annotate(results.first().copied(), expr)?;
        let mut operands = Vec::new();
        for (shape, argument) in shapes.into_iter().zip(arguments) {
            let ty = self.var(&mut letters, &shape);
            let banks = argument.banks.as_deref().map(Bank::parse).transpose()?;
            let what = match ty {
                Some(ty) => self.register(ty, argument)?,
                None => other_operand(name, &shape, argument)?,
            };
            operands.push(Term { shape, ty, banks, what });
        }
        let flags = expr.flags.iter().filter(|&flag| flag != "one_use").map(|flag| {
            let known = FLAGS.into_iter().find(|known| known == flag);
            known.ok_or_else(|| format!("there is no flag `{flag}`"))
        });
        Ok(Inst {
            opcode,
            flags: flags.collect::<Result<_>>()?,
            has_one_use: expr.flags.iter().any(|flag| flag == "one_use"),
            may_be_cast: self.usage == Use::Pattern && expr.ty.is_some(),
            is_open,
            results,
            operands,
        })
    }

    /// The type of a register of this shape.
    fn var(&mut self, letters: &mut BTreeMap<String, Var>, shape: &Shape) -> Option<Var> {
        match shape {
            Shape::Var(letter, family) => {
                let fresh = || self.types.fresh(Bound { family: *family, types: None });
                Some(*letters.entry(letter.clone()).or_insert_with(fresh))
            }
            Shape::Is(ty) => Some(self.types.fresh(Bound::of([*ty].into()))),
            _ => None,
        }
    }

    fn annotate(&mut self, var: Option<Var>, expr: &Expr) -> Result<()> {
        let (Some(var), Some(name)) = (var, &expr.ty) else { return Ok(()) };
        let bound = Bound::of(self.scope.types(std::slice::from_ref(name))?);
        self.types.narrow(var, &bound).map_err(|why| mistyped(expr, why))
    }

    fn register(&mut self, ty: Var, expr: &'a Expr) -> Result<What<'a>> {
        if let Some(opcode) = expr.name().and_then(|name| self.scope.opcodes.get(name)) {
            return self.nested(ty, opcode, expr).map(What::Inst);
        }
        if let Some(flag) = expr.flags.first() {
            return Err(format!("`{}` is not an instruction, so it has no `.{flag}`", expr.head));
        }
        self.annotate(Some(ty), expr)?;
        let name = match (&expr.head, &expr.arguments) {
            (Head::Number(number), None) => return Ok(What::Number(*number)),
            (Head::Number(_), Some(_)) => return Err("a number takes no operands".into()),
            (Head::Name(name), _) => name.as_str(),
        };
        if self.scope.is_fragment(name) {
            return Err(format!("the fragment `{name}` can only be the root of a pattern"));
        }
        if expr.arguments.is_none() {
            if !["_", "undef"].contains(&name) {
                let first = *self.names.entry(name).or_insert(ty);
                self.types.unify(first, ty).map_err(|why| mistyped(expr, why))?;
            }
            return Ok(What::Name(name));
        }
        let matcher = self.scope.matcher(name);
        if self.usage == Use::Example || matcher.is_none() && name != "const" {
            return Err(format!("`{name}` is not a generic opcode, or a matcher in a pattern"));
        }
        let names = expr.positional()?.into_iter().map(Expr::bare_name);
        let names = names.collect::<Result<Vec<_>>>()?;
        let wanted = matcher.map_or(1, |(_, hook)| hook.results.len());
        if names.len() != wanted {
            return Err(format!("`{name}` binds {wanted} names, not {}", names.len()));
        }
        Ok(match matcher {
            Some((matcher, _)) => What::Matcher(matcher, names),
            None => What::Constant(names[0]),
        })
    }

    fn nested(&mut self, ty: Var, opcode: &'a Opcode, expr: &'a Expr) -> Result<Inst<'a>> {
        let name = opcode.name.as_str();
        let objection = match name {
            _ if opcode.defs.is_empty() => Some("has no result"),
            "G_CONSTANT" | "G_FCONSTANT" => Some("is written as a number, or as `const(k)`"),
            _ if self.usage == Use::Example => None,
            _ if opcode.is_pinned() || name == "G_FREEZE" => Some("must not be moved or repeated"),
            "COPY" | "G_BITCAST" => Some("is looked through"),
            _ => None,
        };
        if let Some(objection) = objection {
            return Err(format!("{name} {objection}, so it cannot be nested"));
        }
        let inst = self.inst(opcode, expr)?;
        if !inst.may_be_cast
            && let Some(&result) = inst.results.first()
        {
            self.types.unify(ty, result).map_err(|why| mistyped(expr, why))?;
        }
        Ok(inst)
    }
}

fn mistyped(expr: &Expr, why: String) -> String {
    format!("`{}` {why}", expr.head)
}

/// The shapes of the operands that are written, given how many are.
fn operand_shapes(opcode: &Opcode, given: usize) -> Result<Vec<Shape>> {
    let is_written = |shape: &&Shape| !matches!(shape, Shape::Mem | Shape::Rest);
    let mut shapes: Vec<Shape> = opcode.uses.iter().filter(is_written).cloned().collect();
    if VARIADIC.contains(&opcode.name.as_str()) {
        // What is joined has one type; what is returned need not.
        let letter = |index| format!("Rest{}", if opcode.defs.is_empty() { index } else { 0 });
        shapes.extend((0..given).map(|index| Shape::Var(letter(index), None)));
    } else if opcode.is_dialects && opcode.uses.contains(&Shape::Rest) {
        shapes.extend((shapes.len()..given).map(|index| Shape::Var(format!("Rest{index}"), None)));
    }
    if given != shapes.len() {
        return Err(format!("{} takes {} operands, not {given}", opcode.name, shapes.len()));
    }
    if given > MAX_OPERANDS {
        return Err(format!("an instruction in a pattern has at most {MAX_OPERANDS} operands"));
    }
    Ok(shapes)
}

/// An operand that is not a register.
fn other_operand<'a>(opcode: &str, shape: &Shape, expr: &'a Expr) -> Result<What<'a>> {
    let conditions: &[&str] = match shape {
        Shape::IntCondition => &INT_CONDITIONS,
        Shape::FloatCondition => &FLOAT_CONDITIONS,
        _ => &[],
    };
    match (&expr.head, expr.is_annotated() || expr.arguments.is_some()) {
        (Head::Number(number @ Number::Int(_)), false) if *shape == Shape::Imm => {
            Ok(What::Number(*number))
        }
        (Head::Name(name), false) if conditions.contains(&name.as_str()) => {
            Ok(What::Condition(name))
        }
        (Head::Name(name), false) if conditions.is_empty() || name == "_" => Ok(What::Name(name)),
        (head, _) if conditions.is_empty() => {
            Err(format!("that operand of {opcode} is not a register, so it cannot be `{head}`"))
        }
        (head, _) => Err(format!("`{head}` is not a condition of {opcode}")),
    }
}
