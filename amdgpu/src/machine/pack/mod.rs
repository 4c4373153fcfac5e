//! Joins two `f32` sums, products or multiply-adds into one packed instruction.
//!
//! This is SLP vectorisation after Larsen and Amarasinghe. It runs on selected code, where
//! multiply-adds are formed and it is known which words are neighbours in a tuple, so vector and
//! scalar input give the same result. A packed instruction reads and writes aligned pairs of
//! registers. Two operations are joined only if that takes no moves, or moves that many share.

mod choose;
mod lane;
mod levels;
mod rewrite;
mod words;

use crate::select::opcode;
use gisel::Result;
use gisel::ir::Body;
use gisel_amdgpu_isa::{Processor, Pseudo};

#[derive(Default)]
pub struct Packer {
    words: words::Words,
    levels: levels::Levels,
    chooser: choose::Chooser,
    rewriter: rewrite::Rewriter,
}

pub fn has_packed_floats(processor: &Processor) -> bool {
    Pseudo::V_PK_FMA_F32.is_on(processor)
}

impl Packer {
    /// Needs each block to come after its dominators.
    pub fn run(&mut self, body: &mut Body, processor: &Processor) -> Result<()> {
        // An operation that runs in all lanes would take its partner, and that one's sources, along.
        if !lane::PACKABLE.iter().any(|row| body.may_have(opcode(row.0)))
            || super::whole_wave::is_requested(body)
        {
            return Ok(());
        }
        let Packer { words, levels, chooser, rewriter } = self;
        words.find(body);
        levels.reset(body);
        rewriter.reset();
        for block in body.blocks() {
            words.pair_sequences(body, block);
            if levels.find(body, block, words) && chooser.run(body, processor, levels, words) {
                tracing::debug!(%block, pairs = chooser.packs.len(), "packed f32 arithmetic");
                rewriter.run(body, processor, (block, levels), words, &chooser.packs)?;
            }
        }
        Ok(())
    }
}
