//! Moves out of loops what is the same in every trip.
//!
//! It runs on legal code, so that it also finds the invariant parts of what the Legalizer expands.

use super::edit::Layout;
use crate::analysis::alias::is_unclobbered;
use crate::analysis::cfg::{Groups, Nest, Span};
use crate::analysis::cost::{is_pure, words};
use crate::ir::{Block, Body, Entity, Inst, Props, Reg, SideTable, op};

/// The most registers that hoisted values may hold throughout one loop and those within it.
const MAX_HELD_WORDS: u32 = 32;

#[derive(Clone, Copy)]
struct Place {
    /// Where the value is defined; for one that is hoisted, the block before that loop's header.
    block: Block,
    /// The registers that it is charged with, until another hoisted value is taken to replace it.
    held: u32,
}

#[derive(Default)]
pub(super) struct Licm {
    places: SideTable<Reg, Place>,
    open: Vec<usize>,
    /// By the header of the loop that they leave.
    hoisted: Groups<Block, Inst>,
    held: u32,
    layout: Layout,
}

impl Licm {
    pub(super) fn run(&mut self, body: &mut Body, nest: &Nest) -> bool {
        let _span = tracing::debug_span!("hoist").entered();
        self.places.reset(body.reg_count(), Place { block: Block::ENTRY, held: 0 });
        self.open.clear();
        let (mut next, mut has_hoisted) = (0, false);
        for block in body.blocks().skip(1) {
            nest.track(block, &mut self.open, &mut next);
            let innermost = self.open.last().map(|&span| nest.spans()[span]);
            let mut always_runs = innermost.is_some_and(|span| span.header == block);
            if always_runs && self.open.len() == 1 {
                self.held = 0;
            }
            body.retain(block, |body, inst| {
                let left =
                    innermost.and_then(|_| self.loop_to_leave(body, nest, inst, always_runs));
                always_runs &= !body.props(inst).contains(Props::EFFECTS);
                let block = left.map_or(block, |header| Block::new(header.index() - 1));
                body.defined_regs(inst).for_each(|reg| self.places[reg].block = block);
                if let Some(header) = left {
                    self.hoisted.add(header, inst);
                    has_hoisted = true;
                }
                left.is_none()
            });
        }
        if has_hoisted {
            self.hoisted.finish(body.block_count());
            self.layout.begin(body);
            nest.spans().iter().for_each(|span| self.place(body, span));
            self.layout.apply(body);
        }
        has_hoisted
    }

    /// The header of the outermost loop that `inst` can and should leave.
    fn loop_to_leave(
        &mut self,
        body: &Body,
        nest: &Nest,
        inst: Inst,
        always_runs: bool,
    ) -> Option<Block> {
        let is_pure = is_pure(body, inst);
        if !(is_pure || always_runs && is_fixed_load(body, inst)) {
            return None;
        }
        let spans = nest.spans();
        let latest = body.used_regs(inst).map(|reg| self.places[reg].block).max();
        let outermost = self.open.partition_point(|&span| Some(spans[span].header) <= latest);
        let invariant_in = &self.open[outermost..];
        let choices = [invariant_in.first().filter(|_| is_pure), invariant_in.last()];
        let span =
            choices.into_iter().flatten().map(|&it| spans[it]).find(|it| it.entry().is_some())?;

        let is_offset =
            body.opcode(inst) == op::G_PTR_ADD && body.constant(body.uses(inst)[1].reg()).is_some();
        if !is_offset {
            let freed: u32 = body.used_regs(inst).map(|reg| self.places[reg].held).sum();
            let needed: u32 = body.defined_regs(inst).map(|reg| words(body.ty(reg))).sum();
            let held = (self.held + needed).saturating_sub(freed);
            self.held = Some(held).filter(|&held| held <= MAX_HELD_WORDS)?;
            body.used_regs(inst).for_each(|reg| self.places[reg].held = 0);
            body.defined_regs(inst).for_each(|reg| self.places[reg].held = words(body.ty(reg)));
        }
        Some(span.header)
    }

    /// Puts what has left a loop on the edge into it.
    fn place(&mut self, body: &mut Body, span: &Span) {
        let insts = self.hoisted.get(span.header);
        if !insts.is_empty()
            && let Some(block) = self.layout.preheader(body, span)
        {
            let list = body.insts_mut(block);
            list.splice(list.len() - 1..list.len() - 1, insts.iter().copied());
        }
    }
}

/// Whether it loads from memory that has not been written, even by later trips of its loops.
fn is_fixed_load(body: &Body, inst: Inst) -> bool {
    matches!(body.opcode(inst), op::G_LOAD | op::G_ZEXTLOAD | op::G_SEXTLOAD)
        && body.mem(inst).is_some_and(|mem| is_unclobbered(body.dialect, &mem))
}
