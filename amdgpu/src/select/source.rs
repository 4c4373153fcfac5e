//! Where an operand's bits really are, once views, merges and unmerges are seen through.

use gisel::ir::{Bank, Entity, Operand, Reg, SubReg, op};
use gisel::select::Selection;

/// How many definitions one question looks through. Any that are left become copies.
const DEPTH: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Sign-extended bits.
    Constant(i64),
    Undefined,
    /// An [`Operand::Reg`] or an [`Operand::Part`].
    Register(Operand),
    /// A physical register, a stack slot, a block or a symbol.
    Fixed(Operand),
}

#[inline]
pub fn is_vector(cx: &Selection, reg: Reg) -> bool {
    cx.body.bank(reg) == Some(Bank::Vector)
}

#[inline]
fn words(cx: &Selection, reg: Reg) -> u8 {
    cx.body.ty(reg).bits().div_ceil(32) as u8
}

/// The width in registers of a value that is not a lane mask. A bare immediate has one.
pub fn width(cx: &Selection, operand: Operand) -> u8 {
    match operand {
        Operand::Reg(reg) => words(cx, reg),
        Operand::Part(_, part) => part.words,
        _ => 1,
    }
}

impl Source {
    #[inline]
    pub fn of(cx: &Selection, operand: Operand) -> Source {
        match operand {
            Operand::Reg(reg) => whole(cx, reg, DEPTH),
            Operand::Part(reg, part) => piece(cx, reg, part, DEPTH),
            Operand::Imm(value) => Source::Constant(value),
            _ => Source::Fixed(operand),
        }
    }

    /// Undefined bits cost least as zeros, which nearly every operand can hold.
    #[inline]
    pub fn defined(self) -> Source {
        if let Source::Undefined = self { Source::Constant(0) } else { self }
    }

    #[inline]
    pub fn is_vector(self, cx: &Selection) -> bool {
        matches!(self, Source::Register(operand) if operand.as_reg().is_some_and(|reg| is_vector(cx, reg)))
    }
}

/// Whether two words are a small constant, or lie side by side already.
pub fn is_whole(cx: &Selection, reg: Reg) -> bool {
    match Source::of(cx, reg.into()) {
        Source::Constant(value) => (-16..=i32::MAX.into()).contains(&value),
        Source::Register(Operand::Reg(reg)) => {
            cx.body.defined_by(reg, op::G_MERGE_VALUES).is_none()
        }
        _ => true,
    }
}

/// Some of the words of a register, or of a part of one.
pub fn part_of(operand: Operand, first: u8, words: u8) -> Operand {
    match operand {
        Operand::Reg(reg) => Operand::Part(reg, SubReg { first, words }),
        Operand::Part(reg, outer) => {
            Operand::Part(reg, SubReg { first: outer.first + first, words })
        }
        Operand::Imm(value) => Operand::Imm(constant_part(value, SubReg { first, words })),
        _ => operand,
    }
}

fn constant_part(value: i64, part: SubReg) -> i64 {
    let shifted = value >> (32 * u32::from(part.first)).min(63);
    if part.words == 1 { i64::from(shifted as i32) } else { shifted }
}

#[inline]
fn whole(cx: &Selection, reg: Reg, depth: u32) -> Source {
    if cx.is_computed(reg) {
        return Source::Register(reg.into());
    }
    cx.short_constant(reg).map_or_else(|| look_through(cx, reg, depth), Source::Constant)
}

#[inline(never)]
fn look_through(cx: &Selection, reg: Reg, depth: u32) -> Source {
    let reg = cx.storage(reg);
    let itself = Source::Register(reg.into());
    // A register with a class is the result of the root.
    if cx.is_computed(reg) || cx.body.class(reg).is_some() {
        return itself;
    }
    let (inst, bits) = (cx.body.def(reg), cx.body.ty(reg).bits());
    match (cx.body.opcode(inst), cx.body.uses(inst)) {
        (op::G_CONSTANT | op::G_FCONSTANT, _) => cx.constant(reg).map_or(itself, Source::Constant),
        (op::G_IMPLICIT_DEF, _) => Source::Undefined,
        _ if depth == 0 => itself,
        // These change the bank, or they would have the storage of their operand.
        (
            op::G_BITCAST | op::G_PTRTOINT | op::G_INTTOPTR | op::G_TRUNC | op::G_ANYEXT,
            &[Operand::Reg(from)],
        ) if words(cx, reg) == words(cx, from) => whole(cx, from, depth - 1),
        (op::G_UNMERGE_VALUES, &[Operand::Reg(from)]) if bits.is_multiple_of(32) => {
            let words = (bits / 32) as u8;
            let part = SubReg { first: position(cx.body.defs(inst), reg) as u8 * words, words };
            let from = cx.storage(from);
            // Nearly always, the words of a load.
            if cx.is_computed(from) {
                return Source::Register(Operand::Part(from, part));
            }
            piece(cx, from, part, depth - 1)
        }
        (op::G_MERGE_VALUES, pieces) => rejoined(cx, pieces, depth - 1).unwrap_or(itself),
        _ => itself,
    }
}

/// Which of an instruction's results `reg` is. They are usually numbered in a row.
#[inline]
fn position(defs: &[Operand], reg: Reg) -> usize {
    let is_it = |def: &Operand| matches!(*def, Operand::Reg(it) if it == reg);
    let guess = reg.index().wrapping_sub(defs[0].reg().index());
    if defs.get(guess).is_some_and(is_it) {
        guess
    } else {
        defs.iter().position(is_it).unwrap_or(0)
    }
}

#[inline(never)]
fn piece(cx: &Selection, reg: Reg, part: SubReg, depth: u32) -> Source {
    let reg = cx.storage(reg);
    if let Some(pieces) = cx.body.defined_by(reg, op::G_MERGE_VALUES)
        && pieces.len() == usize::from(words(cx, reg))
        && part.words == 1
        && depth > 0
    {
        return whole(cx, pieces[usize::from(part.first)].reg(), depth - 1);
    }
    match whole(cx, reg, depth) {
        Source::Constant(value) => Source::Constant(constant_part(value, part)),
        Source::Register(operand) if part.words != width(cx, operand) => {
            Source::Register(part_of(operand, part.first, part.words))
        }
        source => source,
    }
}

/// The constant that merged words make, or the register that already holds them side by side.
#[inline(never)]
fn rejoined(cx: &Selection, pieces: &[Operand], depth: u32) -> Option<Source> {
    if cx.body.ty(pieces[0].reg()).bits() != 32 {
        return None;
    }
    let word = |piece: &Operand| whole(cx, piece.reg(), depth);
    match (word(&pieces[0]), pieces) {
        (Source::Constant(low), [_, high]) => match word(high) {
            Source::Constant(high) => Some(Source::Constant(high << 32 | i64::from(low as u32))),
            _ => None,
        },
        (Source::Register(Operand::Part(reg, SubReg { first, .. })), _) => {
            let follows = |(piece, first)| {
                word(piece) == Source::Register(Operand::Part(reg, SubReg { first, words: 1 }))
            };
            let part = SubReg { first, words: pieces.len() as u8 };
            // Tuples of SGPRs start at a multiple of their size.
            let is_aligned = first.is_multiple_of(part.words.next_power_of_two());
            let is_whole = part.words == words(cx, reg);
            (is_aligned && pieces.iter().zip(first..).skip(1).all(follows)).then_some(
                Source::Register(if is_whole { reg.into() } else { Operand::Part(reg, part) }),
            )
        }
        _ => None,
    }
}
