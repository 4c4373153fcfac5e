//! Turns an example into a list of instructions, each with its types and banks.

use crate::error::Result;
use crate::opcodes::Shape;
use crate::scope::Scope;
use crate::syntax::{self, Number};
use crate::term::{Inst, Term, Tree, Use, What, bits_of};
use crate::types::{Bank, Banks, Bound, Element, Family, Inference, Type, Var};
use std::collections::BTreeMap;

const MEMORY_FLAGS: [&str; 4] = ["volatile", "non_temporal", "invariant", "unclobbered"];
/// Instructions name each other by a byte.
const MAX_NODES: usize = 256;

/// Mirrors `gisel::select::example::Example`.
pub(crate) struct Example {
    pub is_miss: bool,
    pub text: String,
    pub attributes: Vec<(String, String)>,
    pub nodes: Vec<Node>,
}

impl Example {
    pub fn root(&self) -> &str {
        self.nodes.last().map_or("", |node| &node.opcode)
    }
}

pub(crate) struct Node {
    pub opcode: String,
    pub flags: Vec<&'static str>,
    pub results: Vec<(Type, Bank)>,
    pub operands: Vec<Argument>,
}

pub(crate) enum Argument {
    Node(usize),
    Imm(i64),
    Int(String),
    Float(String),
    Memory(Memory),
    Block,
    Slot,
    Global,
}

pub(crate) struct Memory {
    pub ty: Type,
    pub space: u8,
    pub align: u64,
    pub is_atomic: bool,
    pub flags: Vec<&'static str>,
}

pub(crate) fn check(scope: &Scope, example: &syntax::Example) -> Result<Example> {
    let opcode = scope.opcode(&example.code.head.to_string())?;
    if !opcode.accesses_memory() && (example.align.is_some() || !example.access.is_empty()) {
        return Err(format!("{} has no memory operand to describe", opcode.name));
    }
    let Tree { root, banks, mut types } = Tree::new(scope, Use::Example, opcode, &example.code)?;
    infer_offsets(&root, &mut types)?;
    let mut builder = Builder { scope, types, names: BTreeMap::new(), inputs: 0, nodes: vec![] };
    builder.inst(&root, &banks, !scope.has_lanes, Some(example))?;
    if builder.nodes.len() > MAX_NODES {
        return Err(format!("an example has at most {MAX_NODES} values"));
    }
    let (text, attributes) = (example.text.clone(), example.attributes.clone());
    Ok(Example { is_miss: example.is_miss, text, attributes, nodes: builder.nodes })
}

/// An offset is as wide as its pointer, which no signature can say.
fn infer_offsets(inst: &Inst, types: &mut Inference) -> Result<()> {
    if let ("G_PTR_ADD", [pointer, Term { ty: Some(offset), .. }]) =
        (inst.opcode.name.as_str(), &inst.operands[..])
        && let Some(bits) = pointer.ty.and_then(|ty| types.bits(ty))
    {
        let bound = Bound::of([Type::int(bits)].into());
        types.narrow(*offset, &bound).map_err(|why| format!("an offset {why}"))?;
    }
    inst.nested().try_for_each(|inst| infer_offsets(inst, types))
}

struct Builder<'a> {
    scope: &'a Scope<'a>,
    types: Inference,
    names: BTreeMap<&'a str, usize>,
    inputs: i64,
    nodes: Vec<Node>,
}

fn default_bank(ty: Type, in_scalar: bool) -> Bank {
    match in_scalar {
        true => Bank::Scalar,
        false if ty == Type::int(1) => Bank::Mask,
        false => Bank::Vector,
    }
}

fn bank(banks: &Option<Banks>, default: Bank) -> Result<Bank> {
    match banks {
        Some(banks) if banks.len() > 1 => Err("a value in an example has one bank".into()),
        _ => Ok(banks.iter().flatten().next().copied().unwrap_or(default)),
    }
}

impl<'a> Builder<'a> {
    /// An integer that nothing gives a width is an `i32`.
    fn ty(&self, var: Var, owner: &str) -> Result<Type> {
        let is_open_int =
            matches!(self.types.bound(var), Bound { family: Some(Family::Int), types: None });
        let ty = self.types.single(var).or(is_open_int.then_some(Type::int(32)));
        ty.ok_or_else(|| format!("a value of {owner} in the example needs one type"))
    }

    fn push(&mut self, opcode: &str, result: (Type, Bank), operands: Vec<Argument>) -> usize {
        let (opcode, results) = (opcode.into(), vec![result]);
        self.nodes.push(Node { opcode, flags: Vec::new(), results, operands });
        self.nodes.len() - 1
    }

    fn inst(
        &mut self,
        inst: &Inst<'a>,
        banks: &Option<Banks>,
        in_scalar: bool,
        options: Option<&syntax::Example>,
    ) -> Result<usize> {
        let name = &inst.opcode.name;
        let (mut results, mut is_scalar) = (Vec::new(), in_scalar);
        for (index, &var) in inst.results.iter().enumerate() {
            let ty = self.ty(var, name)?;
            let bank = bank(if index == 0 { banks } else { &None }, default_bank(ty, is_scalar))?;
            is_scalar = bank == Bank::Scalar;
            results.push((ty, bank));
        }
        let operands = inst.operands.iter().map(|term| self.term(name, term, is_scalar));
        let mut operands = operands.collect::<Result<Vec<_>>>()?;
        for _ in inst.opcode.uses.iter().filter(|&shape| *shape == Shape::Mem) {
            let memory = self.memory(inst, options)?;
            if let (true, Some(&first)) = (inst.opcode.has_result_per_word(), results.first()) {
                results.resize(memory.ty.bits().div_ceil(32).min(MAX_NODES as u32) as usize, first);
            }
            operands.push(Argument::Memory(memory));
        }
        self.nodes.push(Node {
            opcode: name.clone(),
            flags: inst.flags.clone(),
            results,
            operands,
        });
        Ok(self.nodes.len() - 1)
    }

    fn term(&mut self, owner: &str, term: &Term<'a>, in_scalar: bool) -> Result<Argument> {
        let Some(var) = term.ty else {
            return match (&term.shape, &term.what) {
                (_, What::Number(Number::Int(number))) => Ok(Argument::Imm(*number)),
                (Shape::IntCondition, What::Condition(name)) => Ok(Argument::Int(name.to_string())),
                (_, What::Condition(name)) => Ok(Argument::Float(name.to_string())),
                (Shape::Label, _) => Ok(Argument::Block),
                (Shape::Slot, _) => Ok(Argument::Slot),
                (Shape::Global, _) => Ok(Argument::Global),
                _ => Err(format!("an example must give each immediate and condition of {owner}")),
            };
        };
        let ty = self.ty(var, owner)?;
        Ok(Argument::Node(match &term.what {
            What::Inst(inst) => self.inst(inst, &term.banks, in_scalar, None)?,
            What::Number(number) => self.constant(*number, ty)?,
            What::Name("undef") => self.push("G_IMPLICIT_DEF", (ty, Bank::Scalar), Vec::new()),
            What::Name(name) if *name != "_" && self.names.contains_key(name) => self.names[name],
            What::Name(name) => {
                let result = (ty, bank(&term.banks, default_bank(ty, in_scalar))?);
                let node = self.push("G_ARGUMENT", result, vec![Argument::Imm(self.inputs)]);
                self.inputs += 1;
                self.names.insert(name, node);
                node
            }
            _ => return Err("an example holds only instructions, names and numbers".into()),
        }))
    }

    fn constant(&mut self, number: Number, ty: Type) -> Result<usize> {
        let bits = bits_of(number, ty)? as u64 & u64::MAX >> (64 - ty.bits());
        let operands = vec![Argument::Imm(bits as i64)];
        if ty.lanes.is_some() {
            let word = self.push("G_CONSTANT", (Type::int(ty.bits()), Bank::Scalar), operands);
            return Ok(self.push("G_BITCAST", (ty, Bank::Scalar), vec![Argument::Node(word)]));
        }
        let opcode = if ty.family() == Family::Float { "G_FCONSTANT" } else { "G_CONSTANT" };
        Ok(self.push(opcode, (ty, Bank::Scalar), operands))
    }

    fn memory(&self, inst: &Inst, options: Option<&syntax::Example>) -> Result<Memory> {
        let (opcode, name) = (inst.opcode, &inst.opcode.name);
        let words = || options.iter().flat_map(|options| &options.access);
        let pointer_space = |term: &Term| match (&term.shape, self.types.single(term.ty?)?.element)
        {
            (Shape::Var(_, Some(Family::Pointer)) | Shape::Is(_), Element::Pointer(space)) => {
                Some(space)
            }
            _ => None,
        };
        // Where no operand is the address or the value, the example names the space or the type.
        let space = words().find_map(|word| self.scope.space(word));
        let space = space.or_else(|| inst.operands.iter().find_map(pointer_space));
        let value = inst.accessed().map(|value| self.ty(value, name)).transpose()?;
        let ty = value.or_else(|| words().find_map(|word| self.scope.ty(word)));
        let (Some(space), Some(ty)) = (space, ty) else {
            return Err(format!("{name} has no address and value to describe its access by"));
        };
        let flags = ["LOADS", "STORES"].into_iter().zip(["load", "store"]);
        let flags = flags.filter(|(prop, _)| opcode.has(prop)).map(|(_, flag)| flag).collect();
        let is_atomic = name.starts_with("G_ATOMIC");
        let mut memory = Memory { ty, space, align: 0, is_atomic, flags };
        for word in words().filter(|word| self.scope.space(word) != Some(space)) {
            match (self.scope.ty(word), MEMORY_FLAGS.into_iter().find(|flag| flag == word)) {
                (Some(ty), _) => memory.ty = ty,
                (_, Some(flag)) => memory.flags.push(flag),
                _ if word == "atomic" => memory.is_atomic = true,
                _ => return Err(format!("`{word}` is not a memory type or a kind of access")),
            }
        }
        let natural = memory.ty.bits().div_ceil(8).next_power_of_two().into();
        memory.align = options.and_then(|options| options.align).unwrap_or(natural);
        Ok(memory)
    }
}
