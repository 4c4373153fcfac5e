//! Inline assembly.

use crate::layout::Ty;
use crate::locals::{Regs, Value};
use crate::names::unescape;
use crate::parser::Parser;
use gisel::ir::{Constraint, Flags, InlineAsm, Operand, op};
use gisel::{Loc, Result, Type};

impl Parser<'_> {
    /// The rest of a call, from the word `asm` on.
    #[cold]
    pub fn inline_assembly(&mut self, result: Ty) -> Result<Value> {
        self.lex.expect_word("asm")?;
        let is_volatile = self.lex.eat_word("sideeffect");
        // The stack is always aligned, and no target has two dialects.
        self.lex.eat_word("alignstack");
        self.lex.eat_word("inteldialect");
        if self.lex.peek_word() == b"unwind" {
            return Err(self.unsupported(self.lex.loc(), "inline assembly that unwinds"));
        }
        let start = self.lex.loc().offset().map_or(Loc::UNKNOWN, |quote| Loc::at(quote + 1));
        let template = self.lex.string()?;
        self.lex.expect(b',')?;
        let list = self.lex.loc();
        let statement = InlineAsm::new(self.lex.string()?, template);
        if statement.constraints.iter().any(|it| it.codes.trim_start().starts_with('*')) {
            return Err(self.unsupported(list, "an operand of inline assembly in memory"));
        }

        let base = self.tables.operands.len();
        self.plain_arguments()?;
        self.call_attributes()?;
        if self.lex.peek() == b'[' {
            return Err(self.unsupported(self.lex.loc(), "an operand bundle"));
        }
        self.tables.operands.extend(statement.operands());
        let types: Vec<Type> = self.parts(result)?.iter().map(|part| part.ty).collect();
        let regs: Regs = types.iter().map(|&ty| self.body.new_reg(ty)).collect();
        let defs: Vec<Operand> = regs.iter().map(|&reg| reg.into()).collect();
        let has_effects = is_volatile
            || defs.is_empty()
            || statement.constraints.iter().any(Constraint::clobbers_memory);
        let opcode = if has_effects { op::INLINEASM } else { op::INLINEASM_PURE };
        let call = std::mem::replace(&mut self.loc, start);
        self.emit_gathered(opcode, Flags::empty(), &defs, base);
        self.loc = call;
        self.join(result, &regs)
    }

    /// `module asm "..."`, after its first word. Only comments can be honoured.
    #[cold]
    pub fn module_assembly(&mut self) -> Result<()> {
        self.lex.expect_word("asm")?;
        let loc = self.lex.loc();
        let text = unescape(self.lex.string()?);
        let says_nothing = |line: &[u8]| {
            matches!(line.trim_ascii_start(), [] | [b';' | b'#', ..] | [b'/', b'/', ..])
        };
        match text.split(|&byte| byte == b'\n').all(says_nothing) {
            true => Ok(()),
            false => Err(self.unsupported(loc, "assembly outside a function")),
        }
    }
}
