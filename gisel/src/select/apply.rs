//! What the compiled result of a rule calls on, once its pattern has matched.

use super::search::{CHECKED, Memo, Outputs, remembered};
use super::table::Path;
use super::{Selection, SelectorInfo};
use crate::ir::{Opcode, Operand, Reg};
use crate::{Error, Result};

/// One rule at work on the root. All that its pattern binds is asked for before its first step.
pub struct Application<'a, 'b, T> {
    /// The target, whose hooks the rule calls.
    pub target: &'a mut T,
    /// The function that is being selected.
    pub cx: &'a mut Selection<'b>,
    pub(super) memo: &'a Memo,
    /// Those of the instructions that it emits, in order. Rules that differ only here share code.
    pub(super) opcodes: &'static [Opcode],
}

// Hundreds of rules call these, so inlining would cost more in size than it gains.
impl<T: SelectorInfo> Application<'_, '_, T> {
    /// The operand at `path`, with its register's [`Selection::storage`].
    #[inline(never)]
    pub fn operand(&self, path: Path) -> Operand {
        match self.cx.operand_at(path) {
            &Operand::Reg(reg) => Operand::Reg(self.cx.storage(reg)),
            other => *other,
        }
    }

    /// The bits of a constant, as an immediate.
    #[inline(never)]
    pub fn constant(&self, path: Path) -> Operand {
        Operand::Imm(self.cx.number(*self.cx.operand_at(path)).expect(CHECKED))
    }

    /// What a matcher that can fail has given.
    #[inline(never)]
    pub fn outputs(&self, matcher: u16, path: Path) -> Outputs {
        let index = remembered(self.memo, matcher, self.reg(path)).expect(CHECKED);
        self.memo[index].outputs.map(|output| self.stored(output))
    }

    /// The root's memory operand, which code that was read as text may lack.
    #[inline(never)]
    pub fn memory(&self) -> Result<Operand> {
        let missing = || Error::invalid(self.cx.loc(), "this access has no memory operand");
        self.cx.mem().map(Operand::Mem).ok_or_else(missing)
    }

    /// What a matcher is given.
    #[inline(always)]
    pub fn reg(&self, path: Path) -> Reg {
        self.cx.operand_at(path).reg()
    }

    /// The operand with its register's [`Selection::storage`].
    #[inline(always)]
    pub fn stored(&self, operand: Operand) -> Operand {
        self.cx.stored(operand)
    }

    /// Emits the rule's instruction of this index. `of_root` says, for each of its results, which of
    /// the root's it is, if any.
    #[inline(never)]
    pub fn emit<const N: usize>(
        &mut self,
        index: usize,
        of_root: [Option<u8>; N],
        operands: &mut [Operand],
    ) -> Result<[Reg; N]> {
        let mut results = [Reg::NONE; N];
        for position in 0..N {
            if let Some(at) = of_root[position] {
                results[position] = self.cx.body.defs(self.cx.root())[usize::from(at)].reg();
            }
        }
        self.target.emit(self.cx, self.opcodes[index], &mut results, operands)?;
        Ok(results)
    }

    /// Calls one of the target's functions.
    #[inline(never)]
    pub fn call(&mut self, function: u16, arguments: &[Operand]) -> Operand {
        let value = self.target.call_function(self.cx, function, arguments);
        self.stored(value)
    }
}
