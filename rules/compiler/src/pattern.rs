//! Turns a typed pattern into lists of checks, one for each order of its commutative operands.

use crate::check::{Answer, Check, Path, Place, Probe};
use crate::error::Result;
use crate::opcodes::Shape;
use crate::scope::{Access, Scope};
use crate::syntax::{Expr, Head, Kind, Number, Role};
use crate::term::{Inst, Term, Tree, What, bits_of};
use crate::types::{Bank, Banks, Type, Types, Var, alternatives};

const MAX_COMMUTATIVE: usize = 6;

pub(crate) struct Pattern<'a> {
    pub bindings: Vec<Binding<'a>>,
    /// The first is as written.
    pub forms: Vec<Form>,
}

/// A name that a pattern binds.
pub(crate) struct Binding<'a> {
    pub name: &'a str,
    pub kind: Kind,
    pub ty: Option<Var>,
    /// It is a register that the pattern allows to be in the vector bank.
    pub may_be_vector: bool,
}

pub(crate) struct Form {
    pub root: String,
    /// How many instructions have their operands exchanged.
    pub exchanges: u32,
    /// Each after those that it needs.
    pub checks: Vec<Check>,
    /// What follows from the checks. It orders rules, and is never tested.
    pub implied: Vec<Check>,
    /// In the order of the pattern's bindings.
    pub places: Vec<Place>,
}

pub(crate) fn check<'a>(
    scope: &Scope,
    tree: &Tree<'a>,
    access: &Access,
    conditions: &[(Expr, bool)],
) -> Result<Pattern<'a>> {
    let commutative = count_commutative(&tree.root);
    if commutative > MAX_COMMUTATIVE {
        return Err(format!("a pattern has at most {MAX_COMMUTATIVE} commutative instructions"));
    }
    let mut pattern = Pattern { bindings: Vec::new(), forms: Vec::new() };
    for exchanged in 0..1u32 << commutative {
        let form = Form {
            root: tree.root.opcode.name.clone(),
            exchanges: exchanged.count_ones(),
            checks: Vec::new(),
            implied: Vec::new(),
            places: Vec::new(),
        };
        let mut walk = Walk { scope, tree, exchanged, form, bindings: Vec::new() };
        walk.banks(Probe::ResultBank(Path::new()), &tree.banks);
        walk.access(access)?;
        walk.inst(&tree.root, &Path::new(), !scope.has_lanes || is_scalar(&tree.banks))?;
        conditions.iter().try_for_each(|(condition, holds)| walk.condition(condition, *holds))?;
        walk.form.checks.sort_by_key(|check| check.probe.phase());
        pattern.forms.push(walk.form);
        pattern.bindings = walk.bindings;
    }
    Ok(pattern)
}

fn is_commutative(inst: &Inst) -> bool {
    inst.opcode.has("COMMUTATIVE") && inst.operands.len() >= 2
}

fn count_commutative(inst: &Inst) -> usize {
    usize::from(is_commutative(inst)) + inst.nested().map(count_commutative).sum::<usize>()
}

fn is_scalar(banks: &Option<Banks>) -> bool {
    *banks == Some([Bank::Scalar].into())
}

fn type_check(probe: Probe, types: &Types) -> Check {
    Check::new(probe, types.iter().copied().map(Answer::Type))
}

struct Walk<'w, 'a> {
    scope: &'w Scope<'w>,
    tree: &'w Tree<'a>,
    /// A bit for each commutative instruction that is still to come.
    exchanged: u32,
    form: Form,
    bindings: Vec<Binding<'a>>,
}

impl<'a> Walk<'_, 'a> {
    fn require(&mut self, probe: Probe) {
        self.form.checks.push(Check::is(probe, true));
    }

    fn banks(&mut self, probe: Probe, banks: &Option<Banks>) {
        if let Some(banks) = banks {
            self.form.checks.push(Check::new(probe, banks.iter().copied().map(Answer::Bank)));
        }
    }

    fn inst(&mut self, inst: &Inst<'a>, path: &Path, is_scalar: bool) -> Result<()> {
        if inst.opcode.uses.contains(&Shape::Rest) && !inst.is_open {
            let count = inst.operands.len() + usize::from(inst.opcode.accesses_memory());
            let count = Answer::Number(count as i64);
            self.form.checks.push(Check::new(Probe::OperandCount(path.clone()), [count]));
        }
        // Registers with one letter in the signature have one type, so only the first is tested.
        let mut tested = Vec::new();
        if let (Some(&result), Some(shape)) = (inst.results.first(), inst.opcode.defs.first()) {
            self.ty(Probe::ResultType(path.clone()), shape, result, &mut tested);
        }
        let child = |index: usize| [path, &[index as u8][..]].concat();
        for (index, term) in inst.operands.iter().enumerate() {
            if let Some(ty) = term.ty {
                self.ty(Probe::OperandType(child(index)), &term.shape, ty, &mut tested);
            }
        }
        inst.flags.iter().for_each(|flag| self.require(Probe::Flag(path.clone(), flag)));
        if inst.has_one_use {
            self.require(Probe::OneUse(path.clone()));
        }
        let mut exchange = 0;
        if is_commutative(inst) {
            exchange = self.exchanged as usize & 1;
            self.exchanged >>= 1;
        }
        for (index, term) in inst.operands.iter().enumerate() {
            let index = if index < 2 { index ^ exchange } else { index };
            self.term(term, child(index), is_scalar)?;
        }
        Ok(())
    }

    fn ty(&mut self, probe: Probe, shape: &Shape, var: Var, tested: &mut Vec<Var>) {
        if let (Shape::Var(..), Some(types)) = (shape, self.tree.types.types(var))
            && !tested.contains(&var)
        {
            tested.push(var);
            self.form.checks.push(type_check(probe, types));
        }
    }

    /// `in_scalar` says that the user is scalar, as all its operands then are.
    fn term(&mut self, term: &Term<'a>, path: Path, in_scalar: bool) -> Result<()> {
        self.banks(Probe::OperandBank(path.clone()), &term.banks);
        let literal = |answer| Check::new(Probe::Literal(path.clone()), [answer]);
        match &term.what {
            What::Inst(inst) => {
                let opcode = Answer::Opcode(inst.opcode.name.clone());
                self.form.checks.push(Check::new(Probe::Opcode(path.clone()), [opcode]));
                self.form.implied.push(Check::is(Probe::IsConstant(path.clone()), false));
                if !inst.may_be_cast && term.ty.and_then(|ty| self.tree.types.single(ty)).is_none()
                {
                    self.require(Probe::Uncast(path.clone()));
                }
                self.inst(inst, &path, in_scalar || is_scalar(&term.banks))?;
            }
            What::Name("undef") => {
                return Err("a pattern writes `undef` as G_IMPLICIT_DEF()".into());
            }
            What::Name(name) => {
                let kind = match term.shape {
                    Shape::Imm => Kind::Imm,
                    _ if term.ty.is_some() => Kind::Reg,
                    _ => Kind::Value,
                };
                let is_mask =
                    term.ty.and_then(|ty| self.tree.types.single(ty)) == Some(Type::int(1));
                let allows_vector =
                    term.banks.as_ref().map_or(!in_scalar, |b| b.contains(&Bank::Vector));
                let may_be_vector = kind == Kind::Reg && !is_mask && allows_vector;
                self.bind(
                    Binding { name, kind, ty: term.ty, may_be_vector },
                    Place::Operand(path),
                )?;
            }
            What::Number(number) => {
                self.form.checks.push(literal(Answer::Number(self.number(*number, term.ty)?)));
                if term.ty.is_some() {
                    self.imply_constant(&path);
                }
            }
            What::Constant(name) => {
                self.require(Probe::IsConstant(path.clone()));
                self.imply_constant(&path);
                self.bind_untyped(name, Kind::Imm, Place::Constant(path))?;
            }
            What::Condition(name) if term.shape == Shape::IntCondition => {
                self.form.checks.push(literal(Answer::Int(name.to_string())));
            }
            What::Condition(name) => {
                self.form.checks.push(literal(Answer::Float(name.to_string())))
            }
            &What::Matcher(matcher, ref names) => {
                let hook = self.scope.hooks[matcher];
                if hook.role == (Role::Matcher { can_fail: true }) {
                    self.require(Probe::Matcher(matcher, path.clone()));
                }
                for (index, (name, &kind)) in names.iter().zip(&hook.results).enumerate() {
                    let place = Place::Output { matcher, of: path.clone(), index };
                    self.bind_untyped(name, kind, place)?;
                }
            }
        }
        Ok(())
    }

    fn imply_constant(&mut self, path: &Path) {
        let bank = Check::new(Probe::OperandBank(path.clone()), [Answer::Bank(Bank::Scalar)]);
        self.form.implied.extend([Check::is(Probe::IsConstant(path.clone()), true), bank]);
    }

    /// A number as the selector sees it, which must be the same in every type that it may have.
    fn number(&self, number: Number, ty: Option<Var>) -> Result<i64> {
        let Some(types) = ty.and_then(|ty| self.tree.types.types(ty)) else {
            return match number {
                Number::Int(value) => Ok(value),
                Number::Float(value) => Err(format!("{value:?} needs a type")),
            };
        };
        let values = types.iter().map(|&ty| bits_of(number, ty)).collect::<Result<Vec<_>>>()?;
        if values.iter().any(|&value| value != values[0]) {
            return Err(format!("a constant has different bits as {}", alternatives(types)));
        }
        Ok(values[0])
    }

    fn bind_untyped(&mut self, name: &'a str, kind: Kind, place: Place) -> Result<()> {
        self.bind(Binding { name, kind, ty: None, may_be_vector: false }, place)
    }

    fn bind(&mut self, binding: Binding<'a>, place: Place) -> Result<()> {
        let first = self.bindings.iter().position(|bound| bound.name == binding.name);
        let Some(first) = first.filter(|_| binding.name != "_") else {
            // A matcher's outputs are handed over together, even those that have no name.
            if binding.name != "_" || matches!(place, Place::Output { .. }) {
                self.bindings.push(binding);
                self.form.places.push(place);
            }
            return Ok(());
        };
        match (&self.form.places[first], &place) {
            (Place::Operand(one), Place::Operand(other))
                if binding.kind == Kind::Reg && self.bindings[first].kind == Kind::Reg =>
            {
                self.bindings[first].may_be_vector &= binding.may_be_vector;
                self.require(Probe::Same(one.min(other).clone(), one.max(other).clone()));
                Ok(())
            }
            _ => Err(format!("`{}` is bound twice, which only a register can be", binding.name)),
        }
    }

    fn condition(&mut self, condition: &Expr, holds: bool) -> Result<()> {
        if condition.name() != Some("=") {
            let (guard, places) = self.call(condition, Role::Guard, "a predicate or guard")?;
            self.form.checks.push(Check::is(Probe::Guard(guard, places), holds));
            return Ok(());
        }
        match condition.positional()?[..] {
            [asked, &Expr { head: Head::Number(Number::Int(answer)), .. }] if holds => {
                let (query, places) = self.call(asked, Role::Query, "a query")?;
                let check = Check::new(Probe::Query(query, places), [Answer::Number(answer)]);
                self.form.checks.push(check);
                Ok(())
            }
            _ => Err("a query is compared with a whole number, and takes no `!`".into()),
        }
    }

    /// The number of the hook that a condition calls, and its arguments.
    fn call(&self, call: &Expr, role: Role, what: &str) -> Result<(usize, Vec<Place>)> {
        let name = &call.head;
        let found = call.name().and_then(|name| self.scope.hook(name));
        let found = found.filter(|(_, hook)| hook.role == role && !call.is_annotated());
        let (number, hook) = found.ok_or_else(|| format!("`{name}` is not {what}"))?;
        let arguments = call.positional()?;
        if arguments.len() != hook.parameters.len() {
            let wanted = hook.parameters.len();
            return Err(format!("`{name}` takes {wanted} arguments, not {}", arguments.len()));
        }
        let mut places = Vec::new();
        for (argument, &wanted) in arguments.into_iter().zip(&hook.parameters) {
            let (given, place) = self.argument(argument)?;
            if !wanted.accepts(given) {
                let (argument, wanted, given) = (&argument.head, wanted.name(), given.name());
                return Err(format!("`{name}` takes `{wanted}`, but `{argument}` is `{given}`"));
            }
            places.push(place);
        }
        Ok((number, places))
    }

    fn argument(&self, argument: &Expr) -> Result<(Kind, Place)> {
        if let Head::Number(Number::Int(number)) = argument.head {
            return Ok((Kind::Imm, Place::Imm(number)));
        }
        let name = argument.bare_name()?;
        let index = self.bindings.iter().position(|bound| bound.name == name && name != "_");
        let index = index.ok_or_else(|| format!("the pattern does not bind `{name}`"))?;
        Ok((self.bindings[index].kind, self.form.places[index].clone()))
    }

    fn access(&mut self, access: &Access) -> Result<()> {
        let is_plain = self.tree.root.opcode.is_load_or_store();
        if let Some(spaces) = &access.spaces {
            let spaces = spaces.iter().map(|&space| Answer::Number(space.into()));
            self.form.checks.push(Check::new(Probe::Space, spaces));
        }
        match &access.types {
            Some(types) => self.memory_types(types)?,
            None if matches!(self.form.root.as_str(), "G_ZEXTLOAD" | "G_SEXTLOAD") => {
                return Err(format!("{} needs a fragment with a `memory` check", self.form.root));
            }
            None if is_plain => self.require(Probe::Whole),
            None => {}
        }
        if let Some(atomic) = access.atomic.unwrap_or(is_plain.then_some(false)) {
            self.form.checks.push(Check::is(Probe::Atomic, atomic));
        }
        if let Some(bytes @ 2..) = access.align {
            self.require(Probe::AlignedTo(bytes));
            let lesser = (1..bytes.ilog2()).map(|log| Check::is(Probe::AlignedTo(1 << log), true));
            self.form.implied.extend(lesser);
        }
        Ok(())
    }

    fn memory_types(&mut self, types: &Types) -> Result<()> {
        self.form.checks.push(type_check(Probe::MemoryType, types));
        let values = self.tree.root.accessed().and_then(|var| self.tree.types.types(var));
        let Some(values) = values else { return Ok(()) };
        let pairs = || types.iter().flat_map(|ty| values.iter().map(|v| ty.bits().cmp(&v.bits())));
        if pairs().all(|order| order.is_gt()) {
            let (types, values) = (alternatives(types), alternatives(values));
            return Err(format!("the memory type {types} is wider than the value, {values}"));
        }
        self.form.implied.push(Check::new(Probe::Whole, pairs().map(|o| Answer::Bool(o.is_eq()))));
        Ok(())
    }
}
