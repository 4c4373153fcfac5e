//! Global variables and their initial values.

use crate::constants::Fill;
use crate::layout::Ty;
use crate::literals::{sign_extend, truncate};
use crate::memory::check_object_size;
use crate::parser::Parser;
use gisel::ir::{Body, Initializer, Inst, Linkage, Reg, Relocation, op};
use gisel::limits::MAX_DATA_BYTES;
use gisel::{Error, GlobalId, Result, Type};

/// An initial value, while it is read.
struct Data {
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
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
        let visibility = self.visibility()?;
        let space = self.pointer_type()?.space();
        let is_set_by_host = self.lex.eat_word("externally_initialized");
        if matches!(self.lex.peek_word(), b"alias" | b"ifunc") {
            return Err(self.unsupported(loc, &format!("an `{}`", self.lex.token())));
        }
        let is_constant = self.lex.keyword("`global` or `constant`", |word| match word {
            b"global" => Some(false),
            b"constant" => Some(!is_set_by_host),
            _ => None,
        })?;
        let ty = if visibility.is_external { self.ty()? } else { self.sized_type()? };
        let size = self.layouts.size(ty);

        match &*name {
            // These lists are for optimizers and linkers, and may name functions.
            b"llvm.used" | b"llvm.compiler.used" | b"llvm.global.annotations" => {
                if self.fill_keyword().is_none() {
                    self.lex.skip_group()?;
                }
                return self.global_properties().map(drop);
            }
            b"llvm.global_ctors" | b"llvm.global_dtors" => {
                return Err(self.unsupported(loc, "a global constructor or destructor"));
            }
            _ => check_object_size(size.bytes, loc)?,
        }
        let id = self.variable_symbol(&name, loc, space, true)?;
        let initializer =
            if visibility.is_external { Initializer::External } else { self.initializer(ty)? };
        let align = self.global_properties()?;

        let global = &mut self.module.globals[id];
        global.loc = loc;
        global.linkage =
            if visibility.is_external { Linkage::External } else { visibility.linkage };
        global.bytes = size.bytes;
        global.align = align.unwrap_or(size.align);
        global.is_constant = is_constant;
        global.initializer = initializer;
        Ok(())
    }

    /// All after a variable's initial value. It gives the alignment, if that is among it.
    fn global_properties(&mut self) -> Result<Option<gisel::ir::Align>> {
        let mut align = None;
        while self.lex.eat(b',') {
            if self.lex.peek() == b'!' {
                self.skip_attachment()?;
                continue;
            }
            let start = self.lex;
            match self.lex.word() {
                b"align" => align = Some(self.alignment()?),
                b"section" | b"partition" | b"code_model" => drop(self.lex.string()?),
                b"comdat" if self.lex.peek() == b'(' => self.lex.skip_group()?,
                b"comdat"
                | b"no_sanitize_address"
                | b"no_sanitize_hwaddress"
                | b"sanitize_address_dyninit"
                | b"sanitize_memtag" => {}
                _ => return Err(start.expected("a property of a global, such as `align`")),
            }
        }
        self.call_attributes()?;
        Ok(align)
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
        let mut data = Data { bytes: vec![0; bytes as usize], relocations: Vec::new() };
        self.write_constant(&mut data, ty, 0)?;
        Ok(Initializer::Data { bytes: data.bytes, relocations: data.relocations })
    }

    fn write_constant(&mut self, data: &mut Data, ty: Ty, offset: u64) -> Result<()> {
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
        } else if let Some(bytes) = self.string_constant(ty)? {
            data.bytes[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
        } else {
            self.each_member(ty, |parser, member| {
                parser.write_constant(data, member.ty, offset + member.offset)
            })?;
        }
        Ok(())
    }
}

fn write_register(body: &Body, data: &mut Data, reg: Reg, at: u64) -> Option<()> {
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
            for (lane, at) in uses.iter().zip((at..).step_by(ty.element_bits() as usize)) {
                write_register(body, data, lane.reg(), at)?;
            }
        }
        op::G_BITCAST if body.ty(uses[0].reg()).bits() == ty.bits() => {
            write_register(body, data, uses[0].reg(), at)?;
        }
        _ => match evaluate(body, inst)? {
            Address { base: None, offset } => data.write(at, offset, ty.bits()),
            Address { base: Some((target, pointer)), offset } => {
                let addend = sign_extend(offset, ty.bits());
                data.relocations.push(Relocation { offset: at / 8, ty: pointer, target, addend });
            }
        },
    }
    Some(())
}

/// A number, or a global's address as a pointer of some type plus a number.
struct Address {
    base: Option<(GlobalId, Type)>,
    offset: u64,
}

/// Folds a scalar expression of at most 64 bits. The parser has bounded its depth.
fn evaluate(body: &Body, inst: Inst) -> Option<Address> {
    let (ty, uses) = (body.ty(body.result(inst)), body.uses(inst));
    if ty.is_vector() || ty.bits() > 64 {
        return None;
    }
    let operand = |index: usize| evaluate(body, body.def(uses[index].reg()));
    let number = |index| operand(index).filter(|it| it.base.is_none()).map(|it| it.offset);
    let (base, offset) = match body.opcode(inst) {
        op::G_CONSTANT => (None, uses[0].imm() as u64),
        op::G_GLOBAL_VALUE => (Some((uses[0].global(), ty)), 0),
        opcode @ (op::G_PTR_ADD | op::G_ADD | op::G_SUB) => {
            let (Address { base, offset }, by) = (operand(0)?, number(1)?);
            (base, offset.wrapping_add(if opcode == op::G_SUB { by.wrapping_neg() } else { by }))
        }
        op::G_MUL => (None, number(0)?.wrapping_mul(number(1)?)),
        op::G_PTRTOINT | op::G_INTTOPTR | op::G_TRUNC | op::G_ZEXT => {
            let Address { base, offset } = operand(0)?;
            if base.is_some() && body.ty(uses[0].reg()).bits() != ty.bits() {
                return None;
            }
            (base, offset)
        }
        op::G_ADDRSPACE_CAST => {
            // Only the target knows what a cast between pointers of two sizes does.
            let Address { base, offset } = operand(0)?;
            if body.ty(uses[0].reg()).bits() != ty.bits() {
                return None;
            }
            (base.map(|(global, _)| (global, ty)), offset)
        }
        _ => return None,
    };
    Some(Address { base, offset: truncate(offset, ty.bits()) })
}
