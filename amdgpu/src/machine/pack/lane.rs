//! An instruction that can be one half of a packed one.

use super::words::{Word, Words};
use crate::machine::instructions::pseudo_of;
use gisel::ir::{Body, Inst, Operand};
use gisel_amdgpu_isa::source_modifier::NEG;
use gisel_amdgpu_isa::{OperandName, Pseudo};
use smallvec::SmallVec;

/// Each with its packed form, and the source that this must negate.
pub const PACKABLE: [(Pseudo, Pseudo, Option<usize>); 8] = [
    (Pseudo::V_FMA_F32_e64, Pseudo::V_PK_FMA_F32, None),
    (Pseudo::V_MUL_F32_e64, Pseudo::V_PK_MUL_F32, None),
    (Pseudo::V_MUL_F32_e32, Pseudo::V_PK_MUL_F32, None),
    (Pseudo::V_ADD_F32_e64, Pseudo::V_PK_ADD_F32, None),
    (Pseudo::V_ADD_F32_e32, Pseudo::V_PK_ADD_F32, None),
    (Pseudo::V_SUB_F32_e64, Pseudo::V_PK_ADD_F32, Some(1)),
    (Pseudo::V_SUB_F32_e32, Pseudo::V_PK_ADD_F32, Some(1)),
    (Pseudo::V_SUBREV_F32_e32, Pseudo::V_PK_ADD_F32, Some(0)),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Word(Word),
    Constant(i32),
}

#[derive(Clone, Copy)]
pub struct Source {
    pub input: Input,
    pub is_negated: bool,
}

#[derive(Clone)]
pub struct Lane {
    pub packed: Pseudo,
    /// Its index in its block.
    pub position: u32,
    pub result: Word,
    /// The first two commute.
    pub sources: SmallVec<[Source; 3]>,
}

impl Lane {
    pub fn of(body: &Body, words: &Words, inst: Inst, position: u32) -> Option<Lane> {
        use OperandName::*;
        let pseudo = pseudo_of(body, inst)?;
        let &(_, packed, negated) = PACKABLE.iter().find(|row| row.0 == pseudo)?;
        let result = words.single(*body.defs(inst).first()?)?;
        let (mut sources, mut is_negated) = (SmallVec::new(), false);
        for (slot, &operand) in pseudo.info().operands[1..].iter().zip(body.uses(inst)) {
            match (slot.name, operand) {
                (Src0 | Src1 | Src2, _) => {
                    let input = match operand {
                        Operand::Imm(bits) => Input::Constant(bits as i32),
                        _ => Input::Word(words.single(operand)?),
                    };
                    is_negated ^= negated == Some(sources.len());
                    sources.push(Source { input, is_negated: std::mem::take(&mut is_negated) });
                }
                (Src0Modifiers | Src1Modifiers | Src2Modifiers, Operand::Imm(NEG)) => {
                    is_negated = true;
                }
                (_, Operand::Imm(0)) => {}
                _ => return None,
            }
        }
        // An SGPR that is read twice may become two pairs, and the constant bus has room for one.
        let lane = Lane { packed, position, result, sources };
        (lane.words().filter(|&word| words[word].is_scalar).count() <= 1).then_some(lane)
    }

    pub fn words(&self) -> impl Iterator<Item = Word> {
        self.sources.iter().filter_map(|source| match source.input {
            Input::Word(word) => Some(word),
            Input::Constant(_) => None,
        })
    }

    pub fn commuted(mut self) -> Lane {
        self.sources.swap(0, 1);
        self
    }
}
