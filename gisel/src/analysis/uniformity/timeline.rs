//! The CFG made acyclic: its blocks in layout order, with one more point at the end of each loop,
//! to which the back edges lead.

use crate::analysis::cfg::Structure;
use crate::ir::{Block, SideTable};

/// A block, or the end of an iteration of the loop that the block heads. Back edges lead to that
/// end, and the loop's exits follow from it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub block: Block,
    pub is_loop_end: bool,
    /// The first later point that no edge from here on jumps past. It post-dominates this one, so
    /// lanes that diverge here have reconverged by then.
    pub meeting: u32,
}

#[derive(Debug, Default)]
pub(super) struct Timeline {
    pub points: Vec<Point>,
    pub start: SideTable<Block, u32>,
    /// For headers only.
    pub end: SideTable<Block, u32>,
    open_loops: Vec<Block>,
}

impl Timeline {
    /// Fails with a block that is out of place, unless loops are reducible and contiguous and only
    /// back edges go backwards.
    pub fn compute(&mut self, structure: &Structure) -> Result<(), Block> {
        self.place_points(structure)?;
        self.find_farthest_edges(structure)?;
        for point in (0..self.points.len()).rev() {
            let mut meeting = self.points[point].meeting;
            let mut next = point as u32 + 1;
            while next < meeting {
                next = self.points[next as usize].meeting;
                meeting = meeting.max(next);
            }
            self.points[point].meeting = meeting;
        }
        Ok(())
    }

    /// The point that an edge leads to.
    #[inline]
    pub fn target(&self, from: Block, to: Block) -> u32 {
        if to <= from { self.end[to] } else { self.start[to] }
    }

    fn push(&mut self, block: Block, is_loop_end: bool) {
        let table = if is_loop_end { &mut self.end } else { &mut self.start };
        table[block] = self.points.len() as u32;
        self.points.push(Point { block, is_loop_end, meeting: table[block] + 1 });
    }

    fn place_points(&mut self, Structure { cfg, loops, .. }: &Structure) -> Result<(), Block> {
        if let Some(entry) = loops.side_entries().first() {
            return Err(entry.from);
        }
        self.points.clear();
        self.open_loops.clear();
        self.start.reset(cfg.block_count(), 0);
        self.end.reset(cfg.block_count(), 0);
        for block in cfg.blocks() {
            while self.open_loops.last().copied() != loops.outer(block) {
                let header = self.open_loops.pop().ok_or(block)?;
                self.push(header, true);
            }
            self.push(block, false);
            if loops.is_header(block) {
                self.open_loops.push(block);
            }
        }
        while let Some(header) = self.open_loops.pop() {
            self.push(header, true);
        }
        Ok(())
    }

    fn find_farthest_edges(&mut self, structure: &Structure) -> Result<(), Block> {
        let Structure { cfg, loops, .. } = structure;
        for point in 0..self.points.len() {
            let Point { block, is_loop_end, mut meeting } = self.points[point];
            let around = if is_loop_end { loops.outer(block) } else { loops.innermost(block) };
            if !is_loop_end {
                for &succ in cfg.succs(block) {
                    if !loops.is_reachable(block)
                        || (succ <= block) != loops.is_back_edge(block, succ)
                    {
                        return Err(block);
                    }
                    meeting = meeting.max(self.target(block, succ));
                }
                if cfg.succs(block).is_empty() {
                    meeting = self.points.len() as u32;
                }
                self.points[point].meeting = meeting;
            }
            if let Some(header) = around {
                let end = &mut self.points[self.end[header] as usize];
                end.meeting = end.meeting.max(meeting);
            }
        }
        Ok(())
    }
}
