//! Words made of other words' bytes, in as few shifts and `v_perm_b32`s as will do.

use crate::target::opcodes::G_AMDGPU_PERM;
use gisel::Type;
use gisel::ir::Reg;
use gisel::ir::op::*;
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Code, Emit, Known, Op};
use smallvec::SmallVec;

const SELECT_ZERO: u32 = 12;
/// How many definitions a byte is followed through.
const MAX_DEPTH: u32 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Byte {
    Undefined,
    Constant(u8),
    Of(Reg, u32),
}

type Sources = SmallVec<[Reg; 4]>;

/// The word that holds the low `bits` of each of `lanes`. Missing lanes are undefined.
pub fn pack(b: &mut Lowering<'_>, lanes: &[Reg], bits: u32) -> Reg {
    let (size, padding) = (bits / 8, b.undefined(Type::I32));
    gather(
        b,
        [0, 1, 2, 3]
            .map(|byte| (*lanes.get((byte / size) as usize).unwrap_or(&padding), byte % size)),
    )
}

/// The word of these bytes, each given as a word and an index in it.
pub fn gather(b: &mut Lowering<'_>, picks: [(Reg, u32); 4]) -> Reg {
    let traced =
        |through_joins| picks.map(|(word, index)| trace(b.code, word, index, through_joins));
    let (near, far) = (traced(false), traced(true));
    let is_free = matches!(sources(&near)[..], [only] if offset_in(&near, only) == Some(0));
    let is_nearer = is_free || sources(&far).len() > sources(&near).len().max(2);
    build(b, if is_nearer { near } else { far })
}

/// Where a byte of `word` first was. Joins are the definitions that mix two words.
fn trace(code: &Code, mut word: Reg, mut index: u32, through_joins: bool) -> Byte {
    let constant_byte = |word, index: u32| code.known(word).field(8 * index, 8).constant();
    for _ in 0..MAX_DEPTH {
        if code.is_undefined(word) {
            return Byte::Undefined;
        }
        if let Some(value) = constant_byte(word, index) {
            return Byte::Constant(value as u8);
        }
        let def = code.body.def(word);
        let uses = code.body.uses(def);
        let operand = |position: usize| uses[position].reg();
        let distance =
            || code.value(operand(1)).filter(|bits| bits % 8 == 0).map(|bits| bits as u32 / 8);
        let earlier = match code.body.opcode(def) {
            G_LSHR | G_ASHR => distance().map(|bytes| (operand(0), index + bytes)),
            G_SHL => distance().and_then(|bytes| Some((operand(0), index.checked_sub(bytes)?))),
            G_AND if constant_byte(operand(1), index) == Some(0xff) => Some((operand(0), index)),
            G_SEXT_INREG if i64::from(8 * index + 8) <= uses[1].imm() => Some((operand(0), index)),
            G_OR if through_joins => {
                let other_is_zero =
                    |&side: &usize| constant_byte(operand(1 - side), index) == Some(0);
                [0, 1].into_iter().find(other_is_zero).map(|side| (operand(side), index))
            }
            G_AMDGPU_PERM if through_joins => constant_byte(operand(2), index)
                .filter(|&selector| selector < 8)
                .map(|selector| (operand(usize::from(selector < 4)), selector as u32 % 4)),
            _ => None,
        };
        match earlier {
            Some(earlier @ (_, ..4)) => (word, index) = earlier,
            _ => break,
        }
    }
    Byte::Of(word, index)
}

fn sources(bytes: &[Byte; 4]) -> Sources {
    let mut sources = Sources::new();
    for byte in bytes {
        if let Byte::Of(word, _) = *byte
            && !sources.contains(&word)
        {
            sources.push(word);
        }
    }
    sources
}

/// How far down all the bytes from `source` move, if they move together.
fn offset_in(bytes: &[Byte; 4], source: Reg) -> Option<i32> {
    let mut offsets = (0..).zip(bytes).filter_map(|(position, byte)| match *byte {
        Byte::Of(word, index) if word == source => Some(index as i32 - position),
        _ => None,
    });
    let first = offsets.next()?;
    offsets.all(|offset| offset == first).then_some(first)
}

fn build(b: &mut Lowering<'_>, mut bytes: [Byte; 4]) -> Reg {
    let constant = u32::from_le_bytes(
        bytes.map(|byte| if let Byte::Constant(value) = byte { value } else { 0 }),
    );
    if sources(&bytes).is_empty() {
        return b.constant(Type::I32, constant.into());
    }
    if constant != 0 {
        let word = b.constant(Type::I32, constant.into());
        replace(&mut bytes, word, |byte| matches!(byte, Byte::Constant(_)));
    }
    loop {
        let sources = sources(&bytes);
        if let [only] = sources[..]
            && let Some(moved) = shift(b, &bytes, only)
        {
            return moved;
        }
        let (low, high) = (sources[0], *sources.get(1).unwrap_or(&sources[0]));
        let selectors = bytes.map(|byte| match byte {
            Byte::Of(word, index) if word == low => index as u8,
            Byte::Of(word, index) if word == high => index as u8 + 4,
            _ => SELECT_ZERO as u8,
        });
        let selectors = b.constant(Type::I32, u32::from_le_bytes(selectors).into());
        let joined = b.ternary(G_AMDGPU_PERM, high, low, selectors);
        if sources.len() <= 2 {
            return joined;
        }
        replace(
            &mut bytes,
            joined,
            |byte| matches!(byte, Byte::Of(word, _) if word == low || word == high),
        );
    }
}

/// Takes the bytes that `is_there` accepts from their own places in `word`.
fn replace(bytes: &mut [Byte; 4], word: Reg, is_there: impl Fn(Byte) -> bool) {
    for (index, byte) in (0..).zip(bytes).filter(|(_, byte)| is_there(**byte)) {
        *byte = Byte::Of(word, index);
    }
}

/// One mask or one shift, which the scalar unit has too, if that is enough.
fn shift(b: &mut Lowering<'_>, bytes: &[Byte; 4], source: Reg) -> Option<Reg> {
    let offset = offset_in(bytes, source)?;
    if offset == 0 {
        let mask =
            u32::from_le_bytes(bytes.map(|byte| if byte == Byte::Constant(0) { 0 } else { 0xff }));
        return Some(b.and_imm(source, mask.into()));
    }
    let is_vacated = |position: i32| !(0..4).contains(&(position + offset));
    let fits =
        (0..).zip(bytes).all(|(position, &byte)| byte != Byte::Constant(0) || is_vacated(position));
    fits.then(|| {
        b.shift_by(if offset > 0 { G_LSHR } else { G_SHL }, source, 8 * offset.unsigned_abs())
    })
}

/// What is known of `v_perm_b32`'s result.
pub fn known(high: Known, low: Known, selectors: Known) -> Known {
    let byte =
        |index: u32| match selectors.field(8 * index, 8).constant().map(|selector| selector as u32)
        {
            Some(selector @ ..4) => low.field(8 * selector, 8),
            Some(selector @ ..8) => high.field(8 * (selector - 4), 8),
            Some(SELECT_ZERO) => Known::exactly(8, 0),
            _ => Known::nothing(Type::I8),
        };
    byte(3).above(byte(2)).above(byte(1)).above(byte(0))
}

/// A select of 16-bit elements, each by its own condition. An element is chosen in whichever half of
/// a word it is, so only the join of two results moves any.
pub fn select_halves(b: &mut Lowering<'_>, op: &Op<'_>) -> Option<Reg> {
    if !b.ty(op.reg(0)).is_vector() {
        return None;
    }
    let (arms, padding) = ([1, 2].map(|index| b.words(op.reg(index))), b.undefined(Type::I32));
    let mut chosen = SmallVec::<[[(Reg, u32); 2]; 8]>::new();
    for lane in 0..op.ty.lanes() {
        let (word, first) = (lane as usize / 2, lane % 2 * 2);
        let halves = arms
            .each_ref()
            .map(|it| [0, 1].map(|byte| trace(b.code, it[word], first + byte, true)));
        let is_high = halves.iter().all(|half| !matches!(half[0], Byte::Of(_, 0 | 1 | 3)));
        let [x, y] = halves.map(|[low, high]| {
            let rest = Byte::Undefined;
            build(b, if is_high { [rest, rest, low, high] } else { [low, high, rest, rest] })
        });
        let condition = b.lane(op.reg(0), lane);
        let (result, first) = (b.select(condition, x, y), if is_high { 2 } else { 0 });
        chosen.push([(result, first), (result, first + 1)]);
    }
    let join = |pair: &[[(Reg, u32); 2]]| {
        let ([first, second], [third, fourth]) =
            (pair[0], *pair.get(1).unwrap_or(&[(padding, 0); 2]));
        gather(b, [first, second, third, fourth])
    };
    let words: Regs = chosen.chunks(2).map(join).collect();
    Some(b.value_from(op.ty, &words))
}
