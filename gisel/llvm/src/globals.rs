//! Global variables and their initial values.

use crate::attributes::Binding;
use crate::constants::Fill;
use crate::layout::Ty;
use crate::lists::List;
use crate::literals::{sign_extend, truncate};
use crate::memory::check_object_size;
use crate::parser::Parser;
use crate::stand_ins::StandIn;
use gisel::ir::{
    Alias, Body, Entity, Initializer, Inst, Linkage, Reg, Relocation, SideTable, Symbol, op,
};
use gisel::limits::MAX_DATA_BYTES;
use gisel::{Error, GlobalId, Result, Type};

/// An initial value, while it is read.
#[derive(Default)]
struct Data {
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
    /// The memory of [`write_register`], which runs once for each pointer of a table.
    values: SideTable<Reg, Option<Address>>,
    work: Vec<(Reg, u64)>,
}

impl Data {
    /// Writes the low `bits` bits of `value`, at most 64, from bit `at` on.
    fn write(&mut self, at: u64, value: u64, bits: u32) {
        let shift = (at % 8) as u32;
        let shifted = (u128::from(value) << shift).to_le_bytes();
        let target = &mut self.bytes[(at / 8) as usize..][..(bits + shift).div_ceil(8) as usize];
        target.iter_mut().zip(shifted).for_each(|(byte, new)| *byte |= new);
    }
}

impl Parser<'_> {
    /// `@name = ... global type value, ...`
    pub fn global(&mut self) -> Result<()> {
        let loc = self.loc;
        let name = self.lex.name_after(1)?.bytes();
        self.lex.expect(b'=')?;
        let binding = self.binding()?;
        let space = self.pointer_type()?.space();
        let is_set_by_host = self.lex.eat_word("externally_initialized");
        match self.lex.peek_word() {
            b"alias" => return self.alias(&name, binding),
            b"ifunc" => return Err(self.unsupported(loc, "an `ifunc`")),
            _ => {}
        }
        let is_constant = self.lex.keyword("`global` or `constant`", |word| match word {
            b"global" => Some(false),
            b"constant" => Some(!is_set_by_host),
            _ => None,
        })?;
        let ty = if binding.is_external { self.ty()? } else { self.sized_type()? };
        let size = self.layouts.size(ty);

        if let Some(list) = List::named(&name) {
            self.skip_list(list)?;
            return self.global_properties(None);
        }
        check_object_size(size.bytes, loc)?;
        let id = self.declare_variable(&name, loc, space)?;
        let initializer =
            if binding.is_external { Initializer::External } else { self.initializer(ty)? };

        let global = &mut self.module.globals[id];
        (global.linkage, global.initializer) = match binding.is_available_externally && !is_constant
        {
            // A copy would not see what other modules write.
            true => (Linkage::External, Initializer::External),
            false => (binding.linkage, initializer),
        };
        global.symbol.visibility = binding.visibility;
        (global.loc, global.bytes, global.align) = (loc, size.bytes, size.align);
        // A linker may choose another module's value.
        global.is_constant = is_constant && !binding.linkage.is_interposable();
        self.global_properties(Some(id))
    }

    /// `alias type, aliasee`
    fn alias(&mut self, name: &[u8], Binding { linkage, visibility, .. }: Binding) -> Result<()> {
        self.lex.word();
        self.ty()?;
        // The type of a function, if `ty` has left its parameters.
        if self.lex.peek() == b'(' {
            self.lex.skip_group()?;
        }
        self.lex.expect(b',')?;
        let (loc, aliasee) = (self.loc, self.lex.loc());
        self.body.clear();
        self.tables.prologue.clear();
        let value = match self.constant_expression()? {
            Some(value) => value,
            None => self.ty().and_then(|ty| self.constant(ty))?,
        };
        let ty = match value.ty {
            Ty::Value(ty) if ty.is_pointer() && !ty.is_vector() => ty,
            other => return Err(self.wrong_type(aliasee, "a pointer", other)),
        };
        let mut data = Data { bytes: vec![0; ty.bytes() as usize], ..Data::default() };
        write_register(&self.body, &mut data, value.reg(), 0);
        let [Relocation { target, addend: offset, .. }] = data.relocations[..] else {
            return Err(self.unsupported(aliasee, "an alias of this expression"));
        };
        let id = self.declare_variable(name, loc, ty.space())?;
        self.tables.symbols.stand_ins.push(StandIn {
            old: Symbol::Variable(id),
            new: target,
            offset,
        });
        if !linkage.is_discardable() || self.keeps_aliases && linkage != Linkage::Internal {
            let name = self.module.globals[id].name.clone();
            self.module.aliases.push(Alias { name, loc, linkage, visibility, target, offset });
        }
        self.global_properties(None)
    }

    /// All after a variable's initial value.
    fn global_properties(&mut self, id: Option<GlobalId>) -> Result<()> {
        let (mut align, mut section) = (None, None);
        while self.lex.eat(b',') {
            if self.lex.peek() == b'!' {
                self.global_attachment(id)?;
                continue;
            }
            let start = self.lex;
            match self.lex.word() {
                b"align" => align = Some(self.alignment()?),
                b"section" => section = Some(self.section_name()?),
                b"partition" | b"code_model" => drop(self.lex.string()?),
                b"comdat" if self.lex.peek() == b'(' => self.lex.skip_group()?,
                b"comdat"
                | b"no_sanitize_address"
                | b"no_sanitize_hwaddress"
                | b"sanitize_address_dyninit"
                | b"sanitize_memtag" => {}
                _ => return Err(start.expected("a property of a global, such as `align`")),
            }
        }
        if let Some(id) = id {
            let global = &mut self.module.globals[id];
            (global.align, global.symbol.section) = (align.unwrap_or(global.align), section);
        }
        self.call_attributes()
    }

    fn initializer(&mut self, ty: Ty) -> Result<Initializer> {
        match self.fill_keyword() {
            Some(Fill::Zero) => return Ok(Initializer::Zero),
            Some(Fill::Undefined) => return Ok(Initializer::Undefined),
            None => {}
        }
        let bytes = self.layouts.size(ty).bytes;
        self.tables.symbols.data_bytes += bytes;
        if self.tables.symbols.data_bytes > MAX_DATA_BYTES {
            let message = format!("a module has at most {MAX_DATA_BYTES} bytes of initial values");
            return Err(Error::limit(self.loc, message));
        }
        let mut data = Data { bytes: vec![0; bytes as usize], ..Data::default() };
        self.each_leaf(ty, |parser, ty, offset| parser.write_leaf(&mut data, ty, offset))?;
        Ok(Initializer::Data { bytes: data.bytes, relocations: data.relocations })
    }

    fn write_leaf(&mut self, data: &mut Data, ty: Ty, offset: u64) -> Result<()> {
        if let Ty::Value(ty) = ty
            && matches!(self.lex.peek(), b'0'..=b'9' | b'-')
            && let Some(value) = self.narrow_literal(ty)?
        {
            data.write(offset * 8, value, ty.bits());
        } else if self.fill_keyword().is_some() {
            // The bytes are zero already.
        } else if let Ty::Value(_) = ty {
            // Anything else is built as it would be in a function, then evaluated.
            let loc = self.lex.loc();
            self.body.clear();
            self.tables.prologue.clear();
            let value = self.constant(ty)?;
            write_register(&self.body, data, value.reg(), offset * 8)
                .ok_or_else(|| self.unsupported(loc, "this expression in an initial value"))?;
        } else {
            let bytes = self.string_constant(ty)?;
            data.bytes[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
        }
        Ok(())
    }
}

/// Writes the value of `reg` from bit `at` on. `body` holds only the instructions that make it.
fn write_register(body: &Body, data: &mut Data, reg: Reg, at: u64) -> Option<()> {
    data.values.reset(body.reg_count(), None);
    for inst in (0..body.inst_count()).map(Inst::new) {
        data.values[body.result(inst)] = evaluate(body, inst, &data.values);
    }
    data.work.push((reg, at));
    while let Some((reg, at)) = data.work.pop() {
        let (ty, inst) = (body.ty(reg), body.def(reg));
        let uses = body.uses(inst);
        match body.opcode(inst) {
            op::G_IMPLICIT_DEF => {}
            op::G_CONSTANT | op::G_FCONSTANT => {
                for (word, low) in uses.iter().zip((0..).step_by(64)) {
                    data.write(at + u64::from(low), word.imm() as u64, (ty.bits() - low).min(64));
                }
            }
            op::G_BUILD_VECTOR => {
                let start = |lane: usize| at + lane as u64 * u64::from(ty.element_bits());
                data.work.extend(
                    uses.iter().enumerate().rev().map(|(lane, it)| (it.reg(), start(lane))),
                );
            }
            op::G_BITCAST if body.ty(uses[0].reg()).bits() == ty.bits() => {
                data.work.push((uses[0].reg(), at));
            }
            _ => match data.values[reg]? {
                Address { base: None, offset } => data.write(at, offset, ty.bits()),
                Address { base: Some((target, pointer)), offset } => {
                    let addend = sign_extend(offset, ty.bits());
                    data.relocations.push(Relocation {
                        offset: at / 8,
                        ty: pointer,
                        target,
                        addend,
                    });
                }
            },
        }
    }
    Some(())
}

/// A number, or a global's address as a pointer of some type plus a number.
#[derive(Clone, Copy)]
struct Address {
    base: Option<(Symbol, Type)>,
    offset: u64,
}

/// Folds a scalar instruction of at most 64 bits, given the values of those before it.
fn evaluate(body: &Body, inst: Inst, values: &SideTable<Reg, Option<Address>>) -> Option<Address> {
    let (ty, uses) = (body.ty(body.result(inst)), body.uses(inst));
    if ty.is_vector() || ty.bits() > 64 {
        return None;
    }
    let operand = |index: usize| values[uses[index].reg()];
    let number = |index| operand(index).filter(|it| it.base.is_none()).map(|it| it.offset);
    let (base, offset) = match body.opcode(inst) {
        op::G_CONSTANT => (None, uses[0].imm() as u64),
        op::G_GLOBAL_VALUE => (Some((Symbol::Variable(uses[0].global()), ty)), 0),
        op::G_FUNCTION_ADDRESS => (Some((Symbol::Function(uses[0].function()), ty)), 0),
        opcode @ (op::G_PTR_ADD | op::G_ADD | op::G_SUB) => {
            let (Address { base, offset }, by) = (operand(0)?, number(1)?);
            (base, offset.wrapping_add(if opcode == op::G_SUB { by.wrapping_neg() } else { by }))
        }
        op::G_XOR => (None, number(0)? ^ number(1)?),
        op::G_MUL => (None, number(0)?.wrapping_mul(number(1)?)),
        op::G_PTRTOINT | op::G_INTTOPTR | op::G_TRUNC | op::G_ZEXT => {
            let Address { base, offset } = operand(0)?;
            if base.is_some() && body.ty(uses[0].reg()).bits() != ty.bits() {
                return None;
            }
            (base, offset)
        }
        op::G_ADDRSPACE_CAST => {
            let (Address { base, offset }, from) = (operand(0)?, body.ty(uses[0].reg()));
            let null = |ty: Type| body.dialect.space(ty.space()).null;
            if base.is_none() && offset == null(from) {
                return Some(Address { base, offset: null(ty) });
            }
            // Only the target knows what else a cast between pointers of two sizes does.
            if from.bits() != ty.bits() {
                return None;
            }
            (base.map(|(global, _)| (global, ty)), offset)
        }
        _ => return None,
    };
    Some(Address { base, offset: truncate(offset, ty.bits()) })
}
