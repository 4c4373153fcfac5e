//! Infers the types of the instructions that a rule builds, and writes the Rust that builds them.

use super::expression::{Elaborator, Term, flag};
use super::pattern::{Pattern, allowed};
use super::scope::Scope;
use super::syntax::{Expr, Kind, Step};
use super::types::TypeSet;
use crate::error::Result;
use crate::opcodes::{Opcode, Shape as Slot};

const SHIFTS: [&str; 3] = ["G_SHL", "G_LSHR", "G_ASHR"];

/// Where a value comes from.
#[derive(Clone, PartialEq)]
pub(super) enum Origin {
    /// The operand at that path in the pattern.
    Matched(Vec<usize>),
    /// The same, where that is no constant.
    Variable(Vec<usize>),
    Constant,
    /// The first result of that instruction among those that the rule builds.
    Built(usize),
    Unknown,
}

/// An instruction that a rule builds.
pub(super) struct Built {
    pub opcode: String,
    pub types: TypeSet,
    pub has_root_type: bool,
    pub operands: Vec<Term>,
}

/// The types that the letters of one signature have been given.
#[derive(Default)]
struct Letters<'a>(Vec<(&'a str, Term)>);

impl<'a> Letters<'a> {
    fn get(&self, scope: &Scope, slot: &Slot) -> Option<Term> {
        match slot {
            Slot::Var(name, _) => self.0.iter().find(|it| it.0 == name).map(|it| it.1.clone()),
            Slot::Is(ty) if ty.element_bits > 1 => {
                let class = scope.class(&ty.to_string())?;
                Some(Term::ty(class.member?, class.types))
            }
            _ => None,
        }
    }

    fn unify(&mut self, slot: &'a Slot, ty: Term) -> Option<()> {
        let mut types = ty.types & allowed(slot);
        if let Slot::Var(name, _) = slot {
            match self.0.iter_mut().find(|it| it.0 == name) {
                Some((_, known)) => {
                    types = types & known.types;
                    known.types = types;
                }
                None => self.0.push((name, Term { types, ..ty })),
            }
        }
        (!types.is_empty()).then_some(())
    }
}

impl Elaborator<'_> {
    /// The values that replace the root of `pattern`.
    pub fn results(&mut self, pattern: &Pattern, steps: &[Step]) -> Result<Vec<Term>> {
        let (ty, root) = (Term::ty("op.ty", pattern.types), &self.scope.opcodes[pattern.opcode()]);
        let mut results = self.steps(steps, Some(&ty))?;
        if results.len() != root.defs.len() {
            return Err(format!("{} has {} results", root.name, root.defs.len()));
        }
        results[0] = self.as_value(results[0].clone(), &ty)?;
        results.into_iter().map(|term| term.expect(Kind::Value)).collect()
    }

    /// `term` if it is a value that may have the type `ty`, or the constant if it is a number.
    pub fn as_value(&mut self, term: Term, ty: &Term) -> Result<Term> {
        let call = match term.kind {
            Kind::Int => format!("number(b, {}, {})", ty.rust, term.rust),
            Kind::Float => format!("b.float({}, {})", ty.rust, term.rust),
            _ if (term.types & ty.types).is_empty() => {
                return Err("a value has another type".into());
            }
            _ => return Term { types: term.types & ty.types, ..term }.expect(Kind::Value),
        };
        Ok(Term::value(self.assign(1, &call).remove(0), ty.types, Origin::Constant))
    }

    /// A result promises no more than the pattern did, so it can only keep flags.
    fn kept_flags(&self, names: &[String]) -> Result<String> {
        let kept = |name: &String| match name.as_str() {
            "same" => Ok("op.flags".into()),
            "common" => Ok(self.matched_flags.join(" & ")),
            _ => Ok(format!("op.flags & {}", flag(name).ok_or(format!("`{name}` is no flag"))?)),
        };
        let kept: Vec<String> = names.iter().map(kept).collect::<Result<_>>()?;
        Ok(if kept.is_empty() { "Flags::empty()".into() } else { kept.join(" | ") })
    }

    pub fn build(
        &mut self,
        opcode: &Opcode,
        flags: &[String],
        operands: &[Expr],
        expected: Option<&Term>,
    ) -> Result<Vec<Term>> {
        let name = &opcode.name;
        if opcode.is_pinned() || !(1..=2).contains(&opcode.defs.len()) {
            return Err(format!("{name} is no pure function of its operands"));
        }
        if operands.len() != opcode.uses.len() {
            return Err(format!("{name} has {} operands", opcode.uses.len()));
        }
        let (mistyped, untyped) =
            (format!("{name} has no such types"), format!("{name} needs a type"));
        let (mut letters, mut terms) = (Letters::default(), Vec::new());
        if let Some(ty) = expected {
            letters.unify(&opcode.defs[0], ty.clone()).ok_or(&*mistyped)?;
        }
        for (slot, operand) in opcode.uses.iter().zip(operands) {
            let term = match slot {
                Slot::Imm => self.of_kind(operand, Kind::Int)?,
                Slot::IntCondition => self.of_kind(operand, Kind::IntPredicate)?,
                Slot::FloatCondition => self.of_kind(operand, Kind::FloatPredicate)?,
                Slot::Var(..) | Slot::Is(_) => {
                    self.term(operand, letters.get(self.scope, slot).as_ref())?
                }
                _ => return Err("a rewrite takes only values, numbers and conditions".into()),
            };
            if term.kind == Kind::Value {
                letters.unify(slot, term.type_of()).ok_or(&*mistyped)?;
            }
            terms.push(term);
        }
        let ty = match (&opcode.defs[0], terms.iter().find(|term| term.kind == Kind::Value)) {
            (Slot::Is(ty), Some(tested)) if ty.element_bits == 1 => {
                Term::ty(format!("b.ty({}).with_element(Type::I1)", tested.rust), TypeSet::TRUTHS)
            }
            (slot, _) => letters.get(self.scope, slot).ok_or(&*untyped)?,
        };
        let call = match &mut terms[..] {
            // This builds nothing for an amount of zero, and gives any other a type.
            [x, amount]
                if SHIFTS.contains(&&**name) && amount.kind == Kind::Int && flags.is_empty() =>
            {
                *x = self.as_value(x.clone(), &ty)?;
                let call = format!("b.shift_by({name}, {}, {} as u32)", x.rust, amount.rust);
                *amount = Term::value(String::new(), TypeSet::ALL, Origin::Constant);
                call
            }
            _ => {
                for (slot, term) in opcode.uses.iter().zip(&mut terms) {
                    if matches!(slot, Slot::Var(..) | Slot::Is(_)) && term.kind != Kind::Value {
                        let ty = letters.get(self.scope, slot).ok_or(&*untyped)?;
                        *term = self.as_value(term.clone(), &ty)?;
                    }
                }
                self.building(opcode, flags, &ty, &terms)?
            }
        };
        let origin =
            if terms.is_empty() { Origin::Unknown } else { Origin::Built(self.built.len()) };
        if !terms.is_empty() {
            let (opcode, has_root_type) = (name.clone(), self.like_root.contains(&ty.rust));
            self.built.push(Built { opcode, types: ty.types, has_root_type, operands: terms });
        }
        let mut names = self.assign(opcode.defs.len(), &call).into_iter();
        let first = names.next().map(|rust| Term::value(rust, ty.types, origin));
        let second = names.map(|rust| Term::value(rust, allowed(&opcode.defs[1]), Origin::Unknown));
        Ok(first.into_iter().chain(second).collect())
    }

    /// The Rust that builds an instruction.
    fn building(
        &self,
        opcode: &Opcode,
        flags: &[String],
        ty: &Term,
        terms: &[Term],
    ) -> Result<String> {
        let (name, ty) = (&opcode.name, &ty.rust);
        let operand = |term: &Term| match term.kind {
            Kind::Int => format!("Operand::Imm({} as i64)", term.rust),
            _ => format!("{}.into()", term.rust),
        };
        let uses = terms.iter().map(operand).collect::<Vec<_>>().join(", ");
        Ok(match (&opcode.defs[..], &opcode.uses[..], flags) {
            ([_, _], _, []) => format!("b.pair({name}, {ty}, &[{uses}])"),
            ([_, _], ..) => return Err(format!("{name} keeps no flags")),
            // This builds nothing if the value has that type already.
            ([to @ Slot::Var(..)], [from @ Slot::Var(..)], []) if is_cast(name) && to != from => {
                format!("b.cast({name}, {ty}, {})", terms[0].rust)
            }
            _ => {
                let flags = self.kept_flags(flags)?;
                format!(
                    "b.emit(&Op {{ opcode: {name}, flags: {flags}, ty: {ty}, uses: &[{uses}] }})"
                )
            }
        })
    }
}

fn is_cast(opcode: &str) -> bool {
    ["G_TRUNC", "G_ZEXT", "G_SEXT", "G_ANYEXT", "G_FPEXT", "G_FPTRUNC", "G_BITCAST"]
        .contains(&opcode)
}
