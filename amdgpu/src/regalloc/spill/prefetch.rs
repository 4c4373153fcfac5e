//! Moves reloads ahead of their uses, so that the wave does not wait for each.
//!
//! The spiller reloads a value just before it is read. This walks each block backwards and carries
//! the reloads along in a queue. One leaves it where its register is needed for something else, or
//! where its slot or its value is last touched.

use super::span;
use crate::regalloc::code::*;
use gisel::ir::Block;
use std::collections::VecDeque;
use std::ops::Range;

/// How many operations a reload may pass.
const REACH: usize = 256;
/// How many reloads may be on their way, which is about what the wait counters can tell apart.
const MOST_QUEUED: usize = 64;

/// How many of `limit` registers the spiller leaves for reloads that are on their way.
pub fn reserve(limit: u32) -> u32 {
    if limit >= 60 { (limit + 8) / 16 } else { 0 }
}

/// Needs annotated code, and leaves it to be annotated again. Keeps the VGPRs within `limit`.
pub fn hoist_reloads(code: &mut Code, limit: u32) {
    let (mut queue, mut order) = (VecDeque::new(), Vec::new());
    for block in code.block_ids() {
        if code.ops[code.blocks[block].ops.clone()].iter().any(|op| is_reload(code, op)) {
            prefetch_in_block(code, block, limit, &mut queue, &mut order);
        }
    }
}

fn is_reload(code: &Code, op: &Op) -> bool {
    matches!(op.kind, Kind::Reload(_))
        && code.result(op).file == File::Vector
        && !op.has(Effects::DEAD)
}

fn prefetch_in_block(
    code: &mut Code,
    block: Block,
    limit: u32,
    queue: &mut VecDeque<(usize, Op)>,
    order: &mut Vec<Op>,
) {
    let BlockData { ref ops, phis, live_out, .. } = code.blocks[block];
    let all = ops.clone();
    let lanes = span(File::Vector, &code.ops[all.clone()], phis);
    let movable = all.start + lanes.start..all.start + lanes.end;
    // The VGPRs that are live in the old order.
    let mut live = live_out[File::Vector];
    order.clear();
    for position in movable.clone().rev() {
        let op = code.ops[position];
        if is_reload(code, &op) {
            live -= 1;
            queue.push_back((position, op));
            continue;
        }
        let vgprs =
            |range: Range<usize>| code.words[range].iter().filter(|it| it.file == File::Vector);
        let mut needed = live;
        if !op.has(Effects::DEAD) {
            live -= vgprs(op.defs()).filter(|it| !it.dies()).count() as u32;
            live += vgprs(op.uses()).filter(|it| it.dies()).count() as u32;
            needed =
                live + vgprs(op.defs()).filter(|it| !it.role.contains(Role::TIED)).count() as u32;
        }
        let conflicts = |&(from, reload): &(usize, Op)| {
            from - position > REACH
                || op.kind == Kind::Call
                || matches!((op.kind, reload.kind), (Kind::Spill(a), Kind::Reload(b)) if a == b)
                || vgprs(op.words()).any(|it| it.value == code.result(&reload).value)
        };
        let room = (limit.saturating_sub(needed) as usize).min(MOST_QUEUED);
        let mut leaving = queue.iter().rposition(conflicts).map_or(0, |last| last + 1);
        leaving = leaving.max(queue.len().saturating_sub(room));
        // The words of a tuple stay together.
        let group =
            |index: usize| queue.get(index).map(|it| code.values[code.result(&it.1).value].group);
        while leaving != 0
            && group(leaving).is_some_and(|it| it != NONE && Some(it) == group(leaving - 1))
        {
            leaving += 1;
        }
        order.extend(queue.drain(..leaving).map(|it| it.1));
        order.push(op);
    }
    order.extend(queue.drain(..).map(|it| it.1));
    order.reverse();
    code.ops[movable].copy_from_slice(order);
}
