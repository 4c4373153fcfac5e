//! Finds where the code of each source line starts.
//!
//! The encoder tells where each block starts. So the function is cut into a block for each line and
//! encoded again, and a compile with no lines pays nothing.

use super::code::{Code, Link};
use super::{Emitter, Line, Text};
use crate::Target;
use crate::regalloc::Allocation;
use gisel::ir::{LineRow, SourceLine, SourceLines};
use gisel::{FuncId, Result};

impl Emitter {
    /// The rows of the function that has just been encoded, which starts at the line `first`.
    pub fn line_rows(
        &mut self,
        target: &Target,
        (id, allocation): (FuncId, Allocation),
        lines: &SourceLines,
        first: SourceLine,
    ) -> Result<Vec<LineRow>> {
        let mut sources = split_blocks(&mut self.code, lines, first).into_iter();
        let scratch = Text { listing: Some(Vec::new()), ..Text::default() };
        let whole = std::mem::replace(&mut self.text, scratch);
        let outcome = self.encode(target, id, allocation);
        let Text { bytes: code, listing, .. } = std::mem::replace(&mut self.text, whole);
        outcome?;
        self.encoded.pop();

        let (mut rows, mut instructions) =
            (vec![LineRow { bytes: 0, instructions: 0, source: first }], 0);
        for line in listing.iter().flatten() {
            let &Line::Label(bytes) = line else {
                instructions += 1;
                continue;
            };
            let Some(source) = sources.next().filter(|_| bytes < code.len()) else { break };
            rows.pop_if(|last| last.bytes == bytes);
            if rows.last().is_none_or(|last| last.source != source) {
                rows.push(LineRow { bytes, instructions, source });
            }
        }
        Ok(rows)
    }
}

/// Gives the line of each new block. Code that has none, such as a prologue, goes with what is before it.
fn split_blocks(code: &mut Code, lines: &SourceLines, mut source: SourceLine) -> Vec<SourceLine> {
    let (mut sources, mut renumbered) = (Vec::new(), Vec::new());
    for block in std::mem::take(&mut code.blocks) {
        renumbered.push(code.blocks.len() as u32);
        let mut start = block.start;
        for index in block.clone() {
            let Some(own) = lines.of_statement(code.ops[index].loc) else { continue };
            if own != source && index > start {
                code.blocks.push(start..index);
                sources.push(source);
                start = index;
            }
            source = own;
        }
        code.blocks.push(start..block.end);
        sources.push(source);
    }
    for op in &mut code.ops {
        if let Link::Block(target) = &mut op.link {
            *target = renumbered[*target as usize];
        }
    }
    sources
}
