//! Gives each irreducible loop one entry.
//!
//! A new header takes every edge into the loop and back to the old header, and passes each lane on
//! by the number of the block that it was heading for. No code is duplicated. Loops are contiguous,
//! so one number serves a whole nest: an inner loop is a range of numbers.

use super::edit::{Constants, append, append_value, redirect};
use super::repair::{END, Repair};
use crate::Result;
use crate::cfg::{Groups, Structure};
use crate::ir::{Block, Body, Entity, IntPredicate, SideTable, Type, op};
use crate::ssa::Variable;

/// Needs sorted blocks, and leaves them unsorted.
pub(super) fn make_reducible(
    body: &mut Body,
    Structure { cfg, loops, .. }: &Structure,
    repair: &mut Repair,
    constants: &mut Constants,
) -> Result<()> {
    let count = cfg.block_count();
    let mut entries = loops.side_entries().to_vec();
    // The farthest-reaching first, so that a walk outwards can stop where another has been.
    entries.sort_by_key(|entry| entry.outermost);
    let mut is_way_in = SideTable::filled(count, false);
    let mut dispatchers = SideTable::filled(count, Block::NONE);
    // Each nest of dispatchers has a variable of its own.
    let mut selectors: SideTable<Block, Option<Variable>> = SideTable::filled(count, None);
    for entry in &entries {
        let mut way = entry.to;
        while way != entry.outermost && !std::mem::replace(&mut is_way_in[way], true) {
            let Some(header) = loops.outer(way) else { break };
            if dispatchers[header] == Block::NONE {
                dispatchers[header] = body.new_block();
            }
            way = header;
        }
    }
    let mut ways = Groups::default();
    for block in cfg.blocks() {
        let loc = body.loc(body.terminator(block));
        if let Some(header) = loops.outer(block).filter(|_| is_way_in[block]) {
            ways.add(header, block);
            selectors[block] = selectors[header];
        }
        if dispatchers[block] != Block::NONE && selectors[block].is_none() {
            selectors[block] = Some(repair.ssa.local_variable(Type::I32, loc));
        }
    }
    ways.finish(count);

    let mut edges: Vec<_> = entries.iter().map(|e| (e.from, e.to, e.outermost)).collect();
    for header in cfg.blocks().filter(|&block| dispatchers[block] != Block::NONE) {
        edges.extend(cfg.preds(header).iter().map(|&pred| (pred, header, header)));
    }
    for (from, to, header) in edges {
        let Some(selector) = selectors[header] else { continue };
        // A side entry to an inner header is listed twice, and the first time is the right one.
        if body.successors(from).any(|succ| succ == to) {
            let (split, loc) = (body.new_block(), body.loc(body.terminator(from)));
            redirect(body, from, to, split);
            append(body, split, op::G_BR, &[dispatchers[header].into()], loc);
            repair.ssa.write(selector, split, END, constants.int(body, Type::I32, to.index()));
        }
    }

    for header in cfg.blocks().filter(|&block| dispatchers[block] != Block::NONE) {
        let Some(selector) = selectors[header] else { continue };
        let (mut test, mut below) = (dispatchers[header], header);
        let (wanted, loc) = (body.new_reg(Type::I32), body.loc(body.terminator(header)));
        repair.ssa.read(selector, test, 0, wanted);
        for (index, &way) in ways.get(header).iter().enumerate() {
            let entrance = if dispatchers[way] == Block::NONE { way } else { dispatchers[way] };
            let is_last = index + 1 == ways.get(header).len();
            let next = if is_last { entrance } else { body.new_block() };
            let bound = constants.int(body, Type::I32, way.index());
            let uses = [IntPredicate::Ult.into(), wanted.into(), bound.into()];
            let is_below = append_value(body, test, op::G_ICMP, &uses, loc);
            append(body, test, op::G_BRCOND, &[is_below.into(), below.into(), next.into()], loc);
            (test, below) = (next, entrance);
        }
    }
    constants.place(body);
    repair.survey(body);
    repair.finish(body, |block| block.index() < count && loops.is_header(block))
}
