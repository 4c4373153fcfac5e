//! Moves that bring a constant or an SGPR to where an instruction can read it.

use super::source::{Source, part_of};
use super::{Amdgpu, opcode};
use crate::target::registers;
use gisel::ir::{Bank, Block, Body, Flags, Inst, Opcode, Operand, Reg, SubReg, Type, op};
use gisel::select::Selection;
use gisel::{Error, Result};
use gisel_amdgpu_isa::{Pseudo, ValueType};
use smallvec::SmallVec;

/// How many moves are remembered. It bounds the search, and the registers that sharing keeps live.
const REMEMBERED: usize = 12;
/// Marks a move that an earlier one has replaced. Selected code has no other use for this opcode.
const SUPERSEDED: Opcode = op::G_IMPLICIT_DEF;

struct Move {
    source: Source,
    bank: Bank,
    words: u8,
    result: Reg,
    inst: Inst,
    root: Inst,
}

/// The latest moves of the current block, for other instructions to share.
#[derive(Default)]
pub struct Moves {
    block: Option<Block>,
    /// The most recently used is last.
    recent: SmallVec<[Move; REMEMBERED]>,
    has_superseded: bool,
}

impl Moves {
    /// Keeps earlier instructions from sharing the moves so far, which would then live across a call.
    pub fn forget(&mut self) {
        self.recent.clear();
    }

    pub fn remove_superseded(&self, body: &mut Body) {
        if self.has_superseded {
            for block in body.blocks() {
                body.retain(block, |body, inst| body.opcode(inst) != SUPERSEDED);
            }
        }
    }
}

/// A literal that every generation extends to the same 64 bits.
pub fn is_short_literal(value: i64) -> bool {
    (0..=i64::from(i32::MAX)).contains(&value)
}

impl Amdgpu<'_> {
    /// A new register of selected code.
    pub(super) fn temporary(&self, cx: &mut Selection, bank: Bank, words: u8) -> Result<Reg> {
        let no_class = || Error::unsupported(cx.loc(), format!("no register has {words} words"));
        let class = registers::class(bank, words.into()).ok_or_else(no_class)?;
        let ty = if bank == Bank::Mask { Type::I1 } else { Type::int(32 * u32::from(words)) };
        let reg = cx.body.new_reg(ty);
        cx.body.set_bank(reg, bank);
        cx.body.set_class(reg, class);
        Ok(reg)
    }

    /// A register of `bank` that holds `source` from here to the end of the block.
    pub(super) fn moved(
        &mut self,
        cx: &mut Selection,
        source: Source,
        bank: Bank,
        words: u8,
    ) -> Result<Operand> {
        if self.moves.block.replace(cx.block()) != Some(cx.block()) {
            self.moves.recent.clear();
        }
        let same = |known: &Move| (known.source, known.bank, known.words) == (source, bank, words);
        let result = match self.moves.recent.iter().rposition(same) {
            Some(index) if self.moves.recent[index].root == cx.root() => {
                return Ok(self.moves.recent[index].result.into());
            }
            // Selection runs backwards, so the move comes up to each new user.
            Some(index) => {
                let later = self.moves.recent.remove(index);
                cx.body.set_opcode(later.inst, SUPERSEDED);
                self.moves.has_superseded = true;
                later.result
            }
            None => {
                if self.moves.recent.len() >= REMEMBERED {
                    self.moves.recent.remove(0);
                }
                self.temporary(cx, bank, words)?
            }
        };
        let inst = self.move_to(cx, result, source)?;
        self.moves.recent.push(Move { source, bank, words, result, inst, root: cx.root() });
        Ok(result.into())
    }

    /// Defines `result`, which has its class, as `source`.
    pub(super) fn move_to(
        &mut self,
        cx: &mut Selection,
        result: Reg,
        source: Source,
    ) -> Result<Inst> {
        let to_vector = cx.body.bank(result) == Some(Bank::Vector);
        let defs = [result.into()];
        let value = match source {
            Source::Undefined => return Ok(cx.push(op::IMPLICIT_DEF, Flags::empty(), &defs, &[])),
            _ if source.is_vector(cx) && !to_vector => {
                return Err(Error::internal(cx.loc(), "a VGPR stands where only an SGPR can"));
            }
            Source::Register(from) | Source::Fixed(from @ Operand::Phys(_)) => {
                return Ok(cx.push(op::COPY, Flags::empty(), &defs, &[from]));
            }
            Source::Fixed(address) => address,
            Source::Constant(value) => Operand::Imm(value),
        };
        let is_one_move = |value| {
            is_short_literal(value) || self.processor.is_inline_constant(value, ValueType::B64)
        };
        let (pseudo, value) = match (self.words(cx.body.ty(result)), to_vector) {
            (1, _) => (
                if to_vector { Pseudo::V_MOV_B32_e32 } else { Pseudo::S_MOV_B32 },
                value.as_imm().map_or(value, |value| Operand::Imm((value as i32).into())),
            ),
            (2, true) => (Pseudo::V_MOV_B64_PSEUDO, value),
            (2, false) if value.as_imm().is_some_and(is_one_move) => (Pseudo::S_MOV_B64, value),
            (2, false) => return self.move_halves(cx, result, value),
            // Only undefined bits, taken as zeros, make a constant this wide.
            _ => return self.move_to(cx, result, Source::Undefined),
        };
        Ok(cx.push(opcode(pseudo), Flags::empty(), &defs, &[value]))
    }

    /// Not `S_MOV_B64_IMM_PSEUDO`, whose operand LLVM 22 can mistake for an inline constant.
    fn move_halves(&mut self, cx: &mut Selection, result: Reg, value: Operand) -> Result<Inst> {
        let mut uses = [value; 4];
        for (first, pair) in (0..).zip(uses.chunks_exact_mut(2)) {
            pair[0] = self.moved(cx, Source::of(cx, part_of(value, first, 1)), Bank::Scalar, 1)?;
            pair[1] = Operand::SubReg(SubReg { first, words: 1 });
        }
        Ok(cx.push(op::REG_SEQUENCE, Flags::empty(), &[result.into()], &uses))
    }
}
