//! Blocks, their terminators and their phis.

use crate::layout::Ty;
use crate::locals::{Regs, Value};
use crate::parser::Parser;
use gisel::ir::{Block, Flags, Operand, SideTable, op};
use gisel::{Error, Result, Type};

/// The inputs of the phi that is being read.
#[derive(Default)]
pub struct PhiInputs {
    inputs: Vec<(Value, Block)>,
    /// Each block's place in `inputs`. It counts only if the input there names that block.
    places: SideTable<Block, u32>,
}

impl Parser<'_> {
    /// Everything between a function's braces, and the closing one.
    pub fn blocks(&mut self, result: Ty) -> Result<()> {
        loop {
            let loc = self.lex.loc();
            let mut after = self.lex;
            let mut name = None;
            if after.peek() != b'%'
                && let Ok(label) = after.name_after(0)
                && after.eat(b':')
            {
                (self.lex, name) = (after, Some(label));
            }
            self.block = self.define_label(name, loc)?;
            while !self.statement(result)? {}
            self.body.insts_mut(self.block).append(&mut self.tables.block_insts);
            while self.lex.eat_word("uselistorder") {
                self.use_list_order()?;
            }
            if self.lex.eat(b'}') {
                return Ok(());
            }
        }
    }

    /// Reads one instruction, and says whether it ends the block.
    #[inline]
    fn statement(&mut self, result: Ty) -> Result<bool> {
        let loc = self.lex.loc();
        self.loc = loc;
        let name = match self.lex.peek() {
            b'%' => {
                let name = self.lex.name_after(1)?;
                self.lex.expect(b'=')?;
                Some(name)
            }
            b'#' if self.lex.rest().starts_with(b"#dbg_") => {
                self.lex.name_after(1)?;
                self.lex.skip_group()?;
                return Ok(false);
            }
            b'}' => return Err(self.unterminated()),
            _ => None,
        };
        let (start, first_inst) = (self.lex.pos(), self.body.inst_count());
        let word = self.lex.word();
        if name.is_none() && self.lex.peek() == b':' {
            return Err(self.unterminated());
        }
        let is_terminator = name.is_none() && self.terminator(word, result)?;
        if !is_terminator {
            let value = self.instruction(word, start)?;
            if value.ty != Ty::Void {
                self.define(name, value, loc)?;
            } else if name.is_some() {
                return Err(Error::invalid(loc, "this instruction has no result to name"));
            }
        }
        if matches!(self.lex.peek(), b',' | b'!') {
            self.attachments(first_inst)?;
        }
        self.body.check_size(loc)?;
        Ok(is_terminator)
    }

    #[cold]
    fn unterminated(&self) -> Error {
        Error::invalid(self.loc, "the block before this has no terminator, such as `br` or `ret`")
    }

    /// Reads the rest of a terminator, if `word` starts one.
    fn terminator(&mut self, word: &[u8], result: Ty) -> Result<bool> {
        let base = self.tables.operands.len();
        let opcode = match word {
            b"br" if self.lex.peek() == b'l' => {
                self.branch_target()?;
                op::G_BR
            }
            b"br" => {
                let condition = self.value_with_type(Ty::Value(Type::I1))?;
                self.gather(condition);
                for _ in 0..2 {
                    self.lex.expect(b',')?;
                    self.branch_target()?;
                }
                op::G_BRCOND
            }
            b"switch" => {
                let (ty, selector) = self.typed_reg()?;
                self.tables.operands.push(selector.into());
                self.lex.expect(b',')?;
                self.branch_target()?;
                self.lex.expect(b'[')?;
                while !self.lex.eat(b']') {
                    self.expect_type(Ty::Value(ty))?;
                    let case = self.constant(Ty::Value(ty))?;
                    self.gather(case);
                    self.lex.expect(b',')?;
                    self.branch_target()?;
                }
                op::G_SWITCH
            }
            b"ret" => {
                self.expect_type(result)?;
                if result != Ty::Void {
                    let value = self.value(result)?;
                    self.gather(value);
                }
                op::G_RETURN
            }
            b"unreachable" => op::G_UNREACHABLE,
            _ => return Ok(false),
        };
        self.emit_gathered(opcode, Flags::empty(), &[], base);
        Ok(true)
    }

    fn branch_target(&mut self) -> Result<()> {
        self.lex.expect_word("label")?;
        let block = self.label()?;
        self.tables.operands.push(block.into());
        Ok(())
    }

    #[inline(never)]
    pub fn phi(&mut self) -> Result<Value> {
        let flags = self.flags();
        let ty = self.sized_type()?;
        self.tables.phi.inputs.clear();
        let mut more = self.lex.peek() == b'[';
        while more {
            self.phi_input(ty)?;
            more = self.lex.eat_operand_comma();
        }
        let mut regs = Regs::new();
        for (position, part) in self.parts(ty)?.into_iter().enumerate() {
            let base = self.tables.operands.len();
            for index in 0..self.tables.phi.inputs.len() {
                let (value, from) = self.tables.phi.inputs[index];
                let reg = self.part(value, position);
                self.tables.operands.extend([Operand::Reg(reg), from.into()]);
            }
            regs.push(self.body.new_reg(part.ty));
            self.emit_gathered(op::PHI, flags, &[regs[position].into()], base);
            self.body.check_size(self.loc)?;
        }
        self.join(ty, &regs)
    }

    /// LLVM lists a predecessor once for each of its edges; the machine IR lists it once.
    fn phi_input(&mut self, ty: Ty) -> Result<()> {
        let loc = self.lex.loc();
        self.lex.expect(b'[')?;
        let is_local = self.lex.peek() == b'%';
        let value = self.value(ty)?;
        self.lex.expect(b',')?;
        let from = self.label()?;
        self.lex.expect(b']')?;

        let PhiInputs { inputs, places } = &mut self.tables.phi;
        places.grow(self.body.block_count(), 0);
        let Some(&(earlier, _)) = inputs.get(places[from] as usize).filter(|it| it.1 == from)
        else {
            places[from] = inputs.len() as u32;
            inputs.push((value, from));
            return Ok(());
        };
        // Equal constants may be in different registers.
        let differ =
            |(a, b)| a != b && (is_local || self.body.constant(a) != self.body.constant(b));
        if self.split(earlier).into_iter().zip(self.split(value)).any(differ) {
            return Err(Error::invalid(loc, "the phi has two values for one predecessor"));
        }
        Ok(())
    }
}
