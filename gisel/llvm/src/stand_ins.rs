//! Symbols that only stand for others, and are replaced once the module is whole.
//!
//! A name may be used before it is declared. The reader then guesses: what is called is a function of
//! the call's type, and any other pointer is a variable. A wrong guess leaves a stand-in, and so does
//! an alias.

use crate::parser::Parser;
use gisel::ir::{Body, Flags, Initializer, Inst, Opcode, Operand, Reg, Symbol, low_mask, op};
use gisel::{Error, FuncId, Module, Result, Type};
use hashbrown::HashMap;

/// The address of `old` is `offset` bytes past that of `new`.
#[derive(Clone, Copy)]
pub struct StandIn {
    pub old: Symbol,
    pub new: Symbol,
    pub offset: i64,
}

/// The instruction that gives a symbol's address.
pub fn address_operation(symbol: Symbol) -> (Opcode, Operand) {
    match symbol {
        Symbol::Variable(id) => (op::G_GLOBAL_VALUE, id.into()),
        Symbol::Function(id) => (op::G_FUNCTION_ADDRESS, id.into()),
    }
}

/// What a stand-in comes to in the end.
#[derive(Clone, Copy)]
struct Address {
    symbol: Symbol,
    offset: i64,
    /// That of pointers to the symbol.
    ty: Type,
}

struct Replacements {
    addresses: HashMap<Symbol, Address>,
    /// For the calls of each function that is a stand-in.
    signatures: HashMap<FuncId, FuncId>,
}

impl Parser<'_> {
    pub fn replace_stand_ins(&mut self) -> Result<()> {
        if self.tables.symbols.stand_ins.is_empty() {
            return Ok(());
        }
        let stand_ins = std::mem::take(&mut self.tables.symbols.stand_ins);
        let mut all =
            Replacements { addresses: self.follow(&stand_ins)?, signatures: HashMap::new() };
        for stand_in in stand_ins {
            if let Symbol::Function(id) = stand_in.old {
                let signature = self.signature(self.module.functions[id].clone())?;
                all.signatures.insert(id, signature);
            }
        }
        all.apply(&mut self.module);
        Ok(())
    }

    /// Follows each chain of stand-ins to its end, once.
    fn follow(&self, stand_ins: &[StandIn]) -> Result<HashMap<Symbol, Address>> {
        let mut unvisited: HashMap<_, _> = stand_ins.iter().map(|it| (it.old, *it)).collect();
        let (mut addresses, mut chain) = (HashMap::new(), Vec::new());
        for stand_in in stand_ins {
            let mut symbol = stand_in.old;
            while let Some(link) = unvisited.remove(&symbol) {
                chain.push(link);
                symbol = link.new;
            }
            if chain.iter().any(|link| link.old == symbol) {
                let name = self.module.name_of(symbol).unwrap_or_default();
                return Err(Error::invalid(self.loc, format!("{name:?} is an alias of itself")));
            }
            let space = self.module.space_of(symbol);
            let ty = Type::pointer(space, self.dialect.space(space).pointer_bits);
            let mut address =
                addresses.get(&symbol).copied().unwrap_or(Address { symbol, offset: 0, ty });
            while let Some(link) = chain.pop() {
                address.offset = address.offset.wrapping_add(link.offset);
                addresses.insert(link.old, address);
            }
        }
        Ok(addresses)
    }
}

impl Replacements {
    fn apply(&self, module: &mut Module) {
        let replace = |symbol: &mut Symbol, offset: &mut i64| {
            if let Some(address) = self.addresses.get(symbol) {
                (*symbol, *offset) = (address.symbol, offset.wrapping_add(address.offset));
            }
        };
        for global in module.globals.values_mut() {
            if let Initializer::Data { relocations, .. } = &mut global.initializer {
                relocations.iter_mut().for_each(|it| replace(&mut it.target, &mut it.addend));
            }
        }
        module.aliases.iter_mut().for_each(|it| replace(&mut it.target, &mut it.offset));
        for body in module.functions.values_mut().map(|function| &mut function.body) {
            for block in body.blocks() {
                let mut list = Vec::new();
                for inst in std::mem::take(body.insts_mut(block)) {
                    self.rewrite(body, inst, &mut list);
                    list.push(inst);
                }
                *body.insts_mut(block) = list;
            }
        }
        module.retain_globals(|id| !self.addresses.contains_key(&Symbol::Variable(id)));
        module.retain_functions(|id, _| !self.addresses.contains_key(&Symbol::Function(id)));
    }

    /// Pushes on `list` what must come before `inst`.
    fn rewrite(&self, body: &mut Body, inst: Inst, list: &mut Vec<Inst>) {
        let symbol = match (body.opcode(inst), body.uses(inst)) {
            (op::G_GLOBAL_VALUE, &[Operand::Global(id)]) => Symbol::Variable(id),
            (op::G_CALL | op::G_FUNCTION_ADDRESS, &[Operand::Function(id), ..]) => {
                Symbol::Function(id)
            }
            _ => return,
        };
        let Some(&Address { symbol, offset, ty }) = self.addresses.get(&symbol) else { return };
        let (mut opcode, operand) = address_operation(symbol);
        let mut uses = vec![operand];
        let mut value = |body: &mut Body, opcode, ty, uses: &[Operand]| {
            let (new, reg): (Inst, Reg) = body.new_value(opcode, ty, uses, body.loc(inst));
            list.push(new);
            Operand::Reg(reg)
        };
        if offset != 0 {
            let bits = Operand::Imm(offset & low_mask(ty.bits().min(64)) as i64);
            uses = vec![
                value(body, opcode, ty, &uses),
                value(body, op::G_CONSTANT, ty.as_int(), &[bits]),
            ];
            opcode = op::G_PTR_ADD;
        }
        if body.opcode(inst) == op::G_CALL {
            let signature = self.signatures[&body.uses(inst)[0].function()];
            uses = vec![value(body, opcode, ty, &uses), signature.into()];
            uses.extend(&body.uses(inst)[1..]);
            opcode = op::G_CALL_INDIRECT;
        } else if body.ty(body.result(inst)) != ty {
            (opcode, uses) = (op::G_ADDRSPACE_CAST, vec![value(body, opcode, ty, &uses)]);
        }
        body.set_opcode(inst, opcode);
        body.set_flags(inst, Flags::empty());
        body.set_uses(inst, &uses);
    }
}
