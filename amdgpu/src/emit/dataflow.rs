//! A forward dataflow solver, for the steps that track outstanding operations across branches.

use super::code::{Code, Op};

/// After this many sweeps, each backward branch waits for everything. That ends the iteration, and
/// so keeps the time linear.
const MOST_PRECISE_SWEEPS: usize = 8;

/// A walk through the instructions that knows what is outstanding at each.
pub trait Analysis {
    /// What is outstanding where a block starts.
    type Entry: Default;

    fn enter(&mut self, entry: &Self::Entry);
    /// Notes on `op` what it must wait for, which is everything if `flushes` is set.
    fn step(&mut self, op: &mut Op, flushes: bool);
    /// Adds what is outstanding now to `entry`, and tells whether any of it was new.
    fn merge_into(&mut self, entry: &mut Self::Entry) -> bool;
}

/// Entry states only grow, and a block is walked again whenever its own has grown. Its last walk
/// therefore covers every path to it.
pub fn solve<A: Analysis>(analysis: &mut A, code: &mut Code, first: A::Entry) {
    if let [_] = code.blocks[..]
        && code.ops.iter().all(|op| op.successor(0).is_none())
    {
        analysis.enter(&first);
        return code.ops.iter_mut().for_each(|op| analysis.step(op, false));
    }
    let mut entries = vec![first];
    entries.resize_with(code.blocks.len(), Default::default);
    let mut is_stale = vec![true; entries.len()];
    let mut sweeps = 0;
    while is_stale.contains(&true) {
        sweeps += 1;
        for (block, range) in code.blocks.iter().enumerate() {
            if !std::mem::take(&mut is_stale[block]) {
                continue;
            }
            analysis.enter(&entries[block]);
            for op in &mut code.ops[range.clone()] {
                let successor = op.successor(block);
                analysis.step(
                    op,
                    sweeps > MOST_PRECISE_SWEEPS && successor.is_some_and(|it| it <= block),
                );
                if let Some(successor) = successor {
                    is_stale[successor] |= analysis.merge_into(&mut entries[successor]);
                }
            }
        }
    }
}
