//! Parses the blocks and instructions of one function.

use super::cursor::Cursor;
use super::machine::spelling;
use super::parse_stub::Symbols;
use super::text::{FLAGS, MEM_FLAGS, sub_register_named};
use super::{Machine, Spelling, assembly};
use crate::ir::{
    Align, Block, Body, Dialect, Entity, Flags, FloatPredicate, Function, IntPredicate, MemFlags,
    MemOperand, Opcode, Operand, Ordering, Reg, Slot, Stage, Symbol, Type, op,
};
use crate::{Error, Result};
use hashbrown::HashMap;
use smallvec::SmallVec;

/// Register numbers below this are always accepted; longer functions may use higher ones.
const SMALL_REGISTER_NUMBERS: usize = 256;

/// The opcodes that a stage may use, by name.
pub(super) struct Opcodes(HashMap<&'static str, Opcode>);

impl Opcodes {
    pub fn new(dialect: &'static Dialect, stage: Stage) -> Opcodes {
        let machine = if stage == Stage::Selected { (dialect.machine_opcodes)() } else { &[] };
        let machine = (0..).map(Opcode::machine).zip(machine);
        let all = dialect.all_generic_opcodes().chain(machine);
        Opcodes(all.map(|(opcode, info)| (info.name, opcode)).collect())
    }
}

pub(super) fn parse_blocks(
    lines: Cursor,
    function: &mut Function,
    symbols: &Symbols,
    opcodes: &Opcodes,
    machine: &impl Machine,
) -> Result<()> {
    let mut cursor = lines;
    let mut parser = Parser {
        text: cursor.rest(),
        labels: find_labels(cursor, &mut function.body)?,
        body: &mut function.body,
        symbols,
        opcodes,
        machine,
        named: HashMap::new(),
        defs: Vec::new(),
        uses: Vec::new(),
    };
    let mut block = Block::ENTRY;
    while cursor.skip_blank_lines() {
        if cursor.eat("bb.") {
            block = parser.block(&mut cursor)?;
            cursor.expect(":")?;
        } else if block == Block::ENTRY && cursor.eat("liveins:") {
            cursor.list(|cursor| {
                cursor.expect("$")?;
                let register = cursor.known_word("a register", |it| machine.register_named(it))?;
                function.live_ins.push(register);
                Ok(())
            })?;
        } else {
            parser.instruction(&mut cursor, block)?;
        }
        cursor.end_line()?;
    }
    Ok(())
}

/// Makes the blocks, so that a branch can name a later one.
fn find_labels(mut cursor: Cursor, body: &mut Body) -> Result<HashMap<u32, Block>> {
    let mut labels = HashMap::new();
    while cursor.skip_blank_lines() {
        let loc = cursor.loc();
        if cursor.eat("bb.") {
            if labels.insert(cursor.number()?, body.new_block()).is_some() {
                return Err(Error::invalid(loc, "another block has this number"));
            }
        } else if labels.is_empty() {
            labels.insert(0, body.new_block());
        }
        cursor.skip_line();
    }
    if labels.is_empty() { cursor.expected("a block") } else { Ok(labels) }
}

struct Parser<'a, M> {
    text: &'a str,
    body: &'a mut Body,
    symbols: &'a Symbols,
    opcodes: &'a Opcodes,
    machine: &'a M,
    labels: HashMap<u32, Block>,
    named: HashMap<&'a str, Reg>,
    defs: Vec<Operand>,
    uses: Vec<Operand>,
}

impl<'a, M: Machine> Parser<'a, M> {
    fn instruction(&mut self, cursor: &mut Cursor<'a>, block: Block) -> Result<()> {
        let loc = cursor.loc();
        self.defs.clear();
        self.uses.clear();
        if matches!(cursor.peek(), Some(b'%' | b'$')) {
            cursor.list(|cursor| self.result(cursor))?;
            cursor.expect("=")?;
        }
        let mut flags = Flags::empty();
        while let Some(flag) = cursor.try_keyword(&FLAGS) {
            flags |= flag;
        }
        let has_hint = cursor.eat_word("unroll");
        if has_hint {
            cursor.expect("(")?;
            flags = crate::ir::UnrollHint::new(cursor.number()?).flags();
            cursor.expect(")")?;
        }
        cursor.eat_word("nofpexcept");
        let fits = |opcode: &Opcode| !has_hint || matches!(*opcode, op::G_BR | op::G_BRCOND);
        let what = if has_hint { "a branch" } else { "an opcode" };
        let opcode =
            cursor.known_word(what, |word| self.opcodes.0.get(word).copied().filter(fits))?;
        if opcode.is_inline_asm() {
            return self.inline_assembly(cursor, opcode, block);
        }
        if let (op::G_CONSTANT | op::G_FCONSTANT, &[Operand::Reg(result)]) = (opcode, &*self.defs) {
            self.constant(cursor, self.body.ty(result))?;
        } else if !cursor.at_line_end() && cursor.peek() != Some(b':') {
            self.operands(cursor, opcode)?;
        }
        if cursor.eat("::") {
            cursor.list(|cursor| self.memory(cursor).map(|mem| self.uses.push(mem.into())))?;
        }
        let inst = self.body.new_inst(opcode, flags, &self.defs, &self.uses, loc);
        self.body.append(block, inst);
        self.body.check_size(loc)
    }

    #[cold]
    fn inline_assembly(
        &mut self,
        cursor: &mut Cursor<'a>,
        opcode: Opcode,
        block: Block,
    ) -> Result<()> {
        let mut take = |cursor: &mut Cursor<'a>, is_result| match is_result {
            true => self.result(cursor),
            false => self.operand(cursor, opcode).map(|input| self.uses.push(input)),
        };
        let (opcode, statement, loc) = if cursor.eat("&") {
            assembly::parse_selected(cursor, take)?
        } else {
            while cursor.peek() != Some(b'"') {
                take(cursor, false)?;
                cursor.expect(",")?;
            }
            let (statement, loc) = assembly::parse_text(cursor)?;
            (opcode, statement, loc)
        };
        self.uses.extend(statement.operands());
        let inst = self.body.new_inst(opcode, Flags::empty(), &self.defs, &self.uses, loc);
        self.body.append(block, inst);
        self.body.check_size(loc)
    }

    fn result(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        if !cursor.eat("%") {
            return self.operand(cursor, op::COPY).map(|register| self.defs.push(register));
        }
        let reg = self.register(cursor)?;
        self.defs.push(reg.into());
        cursor.expect(":")?;
        let dialect = self.body.dialect;
        if let Some((class, ty, bank)) = cursor.try_word(|word| self.machine.class_named(word)) {
            self.body.set_class(reg, class);
            self.body.set_ty(reg, ty);
            self.body.set_bank(reg, bank);
            return Ok(());
        }
        if !cursor.eat_word("_") {
            let bank = cursor.known_word("`_`, a bank or a register class", |word| {
                dialect.banks.iter().find(|entry| entry.1 == word).map(|entry| entry.0)
            })?;
            self.body.set_bank(reg, bank);
        }
        cursor.expect("(")?;
        self.body.set_ty(reg, cursor.ty(dialect)?);
        cursor.expect(")")
    }

    fn highest_register_number(&self) -> usize {
        self.text.len().max(SMALL_REGISTER_NUMBERS)
    }

    fn make_registers_through(&mut self, number: usize) {
        while self.body.reg_count() <= number {
            self.body.new_reg(Type::I32);
        }
    }

    /// Takes a number or a name, after its `%`.
    fn register(&mut self, cursor: &mut Cursor<'a>) -> Result<Reg> {
        let (loc, name) = (cursor.loc(), cursor.identifier());
        if name.is_empty() {
            return cursor.expected("a register's number or name");
        }
        let limit = self.highest_register_number();
        if name.starts_with(|first: char| first.is_ascii_digit()) {
            // Tables are indexed by these numbers, so the size of the input bounds them.
            let number = name.parse().ok().filter(|&number| number <= limit).ok_or_else(|| {
                Error::limit(loc, format!("expected a register number of at most {limit}"))
            })?;
            self.make_registers_through(number);
            return Ok(Reg::new(number));
        }
        if self.named.is_empty() {
            // Named registers come after all numbered ones.
            let numbers = self.text.split('%').map(|rest| Cursor::new(rest).identifier().parse());
            if let Some(highest) = numbers.flatten().filter(|&number| number <= limit).max() {
                self.make_registers_through(highest);
            }
        }
        Ok(*self.named.entry(name).or_insert_with(|| self.body.new_reg(Type::I32)))
    }

    /// Takes a block's number and any name, after its `bb.`.
    fn block(&self, cursor: &mut Cursor) -> Result<Block> {
        let loc = cursor.loc();
        let block = self.labels.get(&cursor.number::<u32>()?).copied();
        if cursor.eat_adjacent(".") {
            cursor.word();
        }
        block.ok_or_else(|| Error::invalid(loc, "no block has this number"))
    }

    fn constant(&mut self, cursor: &mut Cursor, ty: Type) -> Result<()> {
        // LLVM repeats the type.
        let mut after_type = *cursor;
        if cursor.peek().is_some_and(|byte| byte.is_ascii_alphabetic())
            && after_type.ty(self.body.dialect) == Ok(ty)
        {
            *cursor = after_type;
        }
        let decimal = |word: &str| match ty {
            Type::F32 => word.parse::<f32>().ok().map(|value| value.to_bits().into()),
            Type::F64 => word.parse::<f64>().ok().map(f64::to_bits),
            Type::I1 => word.parse::<bool>().ok().map(u64::from),
            _ => None,
        };
        if let Some(bits) = cursor.try_word(decimal) {
            self.uses.push(Operand::Imm(bits as i64));
            return Ok(());
        }
        if ty.is_float() && !cursor.clone().eat("0x") {
            return cursor.expected("a float's bits in hexadecimal");
        }
        let mut value = 0;
        for low_bit in (0..ty.element_bits()).step_by(64) {
            let (loc, bits) = (cursor.loc(), (ty.element_bits() - low_bit).min(64));
            // Words that are left out repeat the sign.
            value = if low_bit == 0 || cursor.eat(",") { cursor.number()? } else { value >> 127 };
            if !(-1i128 << (bits - 1)..1 << bits).contains(&value) {
                return Err(Error::invalid(loc, format!("the number does not fit {bits} bits")));
            }
            self.uses.push(Operand::Imm((value & ((1 << bits) - 1)) as i64));
        }
        Ok(())
    }

    fn operands(&mut self, cursor: &mut Cursor<'a>, opcode: Opcode) -> Result<()> {
        let implied = |_| self.machine.implicit_operands(opcode, self.body, &[]);
        let implied: SmallVec<[_; 8]> =
            opcode.machine_index().into_iter().flat_map(implied).collect();
        let Spelling { explicit_uses, explicit_defs, .. } = spelling(self.machine, opcode);
        cursor.list(|cursor| {
            if implied.iter().any(|operand| eat_implied(cursor, operand)) {
                return Ok(());
            }
            if self.defs.len() >= explicit_defs && cursor.eat("implicit-def $") {
                let register =
                    cursor.known_word("a register", |it| self.machine.register_named(it))?;
                self.defs.push(Operand::Phys(register));
                return Ok(());
            }
            let (loc, is_explicit) = (cursor.loc(), self.uses.len() < explicit_uses);
            if cursor.eat_word("implicit") == is_explicit {
                let expected = if is_explicit { "an explicit" } else { "an `implicit`" };
                return Err(Error::invalid(loc, format!("expected {expected} operand here")));
            }
            self.operand(cursor, opcode).map(|operand| self.uses.push(operand))
        })
    }

    fn operand(&mut self, cursor: &mut Cursor<'a>, opcode: Opcode) -> Result<Operand> {
        let sub_register = |cursor: &mut Cursor| cursor.known_word("`sub0`", sub_register_named);
        Ok(if cursor.eat("%bb.") {
            self.block(cursor)?.into()
        } else if cursor.eat("%stack.") {
            Slot::new(cursor.number::<u32>()? as usize).into()
        } else if cursor.eat("%subreg.") {
            Operand::SubReg(sub_register(cursor)?)
        } else if cursor.eat("%") {
            let reg = self.register(cursor)?;
            if cursor.eat_adjacent(".") {
                Operand::Part(reg, sub_register(cursor)?)
            } else {
                reg.into()
            }
        } else if cursor.eat("$") {
            Operand::Phys(cursor.known_word("a register", |it| self.machine.register_named(it))?)
        } else if cursor.eat_word("intpred") {
            in_parentheses(cursor, "a predicate", IntPredicate::from_name)?.into()
        } else if cursor.eat_word("floatpred") {
            in_parentheses(cursor, "a predicate", FloatPredicate::from_name)?.into()
        } else if cursor.eat_word("target-flags") {
            let kinds = self.machine.relocations();
            let named = |word: &str| kinds.iter().position(|&kind| kind == word);
            let kind = in_parentheses(cursor, "a kind of relocation", named)?;
            self.relocated(cursor, kind)?
        } else if cursor.peek() == Some(b'@') {
            let plain = self.machine.relocations().iter().position(|kind| kind.is_empty());
            match plain.filter(|_| opcode.machine_index().is_some()) {
                Some(kind) => self.relocated(cursor, kind)?,
                None => match self.symbols.parse(cursor)? {
                    Symbol::Variable(id) => id.into(),
                    Symbol::Function(id) => id.into(),
                },
            }
        } else if matches!(cursor.peek(), Some(b'-' | b'0'..=b'9')) {
            let unsigned = |cursor: &mut Cursor| cursor.number::<u64>().map(|bits| bits as i64);
            let is_negative = cursor.peek() == Some(b'-');
            Operand::Imm(if is_negative { cursor.number()? } else { unsigned(cursor)? })
        } else if let Some(mask) = cursor.try_word(|it| self.machine.register_mask_named(it)) {
            Operand::Phys(mask)
        } else {
            return cursor.expected("an operand");
        })
    }

    fn relocated(&self, cursor: &mut Cursor, kind: usize) -> Result<Operand> {
        let global = match self.symbols.parse(cursor)? {
            Symbol::Variable(global) => global,
            Symbol::Function(function) => {
                return Ok(Operand::RelocatedFunction { function, kind: kind as u8 });
            }
        };
        let loc = cursor.loc();
        let sign = if cursor.eat("-") { -1 } else { i64::from(cursor.eat("+")) };
        let offset = if sign == 0 { 0 } else { sign * i64::from(cursor.number::<u32>()?) };
        let offset = offset.try_into().map_err(|_| Error::invalid(loc, "the offset is too far"))?;
        Ok(Operand::Relocated { global, offset, kind: kind as u8 })
    }

    /// Takes `(volatile load syncscope("agent") acquire (i32), align 4, addrspace 1)`.
    fn memory(&self, cursor: &mut Cursor) -> Result<MemOperand> {
        let dialect = self.body.dialect;
        let mut mem = MemOperand::new(MemFlags::empty(), Type::I8, 0, Align::ONE);
        cursor.expect("(")?;
        loop {
            let kinds = [(MemFlags::LOAD, "load"), (MemFlags::STORE, "store")];
            if let Some(flag) = cursor.try_keyword(&kinds) {
                mem.flags |= flag;
            } else if let Some(flag) = cursor.try_keyword(&MEM_FLAGS) {
                mem.flags |= flag;
            } else if cursor.eat_word("unclobbered") || cursor.eat(self.machine.unclobbered_flag())
            {
                mem.flags |= MemFlags::UNCLOBBERED;
            } else {
                break;
            }
        }
        if cursor.eat_word("syncscope") {
            cursor.expect("(")?;
            let loc = cursor.loc();
            let scope = dialect.scope(&cursor.string()?);
            mem.scope = scope.ok_or_else(|| Error::unsupported(loc, "there is no such scope"))?;
            cursor.expect(")")?;
        }
        for ordering in [&mut mem.ordering, &mut mem.failure_ordering] {
            *ordering = cursor.try_word(Ordering::from_name).unwrap_or(Ordering::NotAtomic);
        }
        cursor.expect("(")?;
        mem.ty = cursor.ty(dialect)?;
        cursor.expect(")")?;
        mem.align = Align::natural(mem.ty);
        while cursor.eat(",") {
            if cursor.eat_word("align") {
                mem.align = cursor.align()?;
            } else {
                cursor.expect("addrspace")?;
                mem.space = cursor.address_space(dialect)?.space();
            }
        }
        cursor.expect(")")?;
        Ok(mem)
    }
}

/// Takes an implicit operand that follows from the opcode, whether or not it is marked dead.
fn eat_implied(cursor: &mut Cursor, operand: &str) -> bool {
    let mut after = *cursor;
    let (role, rest) = operand.split_once(' ').unwrap_or_default();
    let (_, register) = rest.split_once('$').unwrap_or_default();
    if !after.eat_word(role) {
        return false;
    }
    after.eat_word("dead");
    let found = after.eat("$") && after.eat_word(register);
    if found {
        *cursor = after;
    }
    found
}

fn in_parentheses<T>(
    cursor: &mut Cursor,
    what: &str,
    meaning: impl FnOnce(&str) -> Option<T>,
) -> Result<T> {
    cursor.expect("(")?;
    let found = cursor.known_word(what, meaning)?;
    cursor.expect(")")?;
    Ok(found)
}
