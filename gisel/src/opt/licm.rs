//! Loop-invariant code motion.
//!
//! It runs on legal code, so that it also finds the invariant parts of what the Legalizer expands.

use super::cursor::Cursor;
use crate::analysis::alias::is_unclobbered;
use crate::analysis::cfg::{Groups, Loop, LoopInfo};
use crate::analysis::cost::{is_pure, words};
use crate::ir::{Block, Body, Entity, Inst, Props, Reg, SideTable, op};

/// The most registers that hoisted values may hold throughout one loop nest.
const MAX_PRESSURE: u32 = 32;

#[derive(Clone, Copy)]
struct Value {
    /// Where it is defined. One that is hoisted counts as in the block before that loop's header,
    /// and one from outside all loops as in the entry block.
    block: Block,
    /// The registers that it adds to the pressure, until a hoisted user is taken to replace it.
    pressure: u32,
}

#[derive(Default)]
pub(super) struct Licm {
    values: SideTable<Reg, Value>,
    /// The loops that have begun and not ended, outermost first.
    open: Vec<Loop>,
    /// By the header of the loop that they leave.
    hoisted: Groups<Block, Inst>,
    pressure: u32,
}

impl Licm {
    pub fn run(&mut self, cursor: &mut Cursor, loops: &LoopInfo) -> bool {
        let body = &mut *cursor.body;
        self.values.reset(body.reg_count(), Value { block: Block::ENTRY, pressure: 0 });
        self.open.clear();
        let mut later = loops.all().iter().peekable();
        for block in body.blocks() {
            while self.open.pop_if(|it| it.last < block).is_some() {}
            let begun = later.next_if(|it| it.header == block);
            if self.open.is_empty() {
                self.pressure = 0;
            }
            self.open.extend(begun);
            if let Some(&Loop { header, .. }) = self.open.last() {
                self.visit(body, block, header);
            }
        }
        self.hoisted.finish(body.block_count());
        for it in loops.all() {
            let insts = self.hoisted.get(it.header);
            if !insts.is_empty()
                && let Some(preheader) = cursor.preheader(it)
            {
                cursor.before_terminator(preheader, |c| insts.iter().for_each(|&it| c.keep(it)));
            }
        }
        cursor.commit();
        self.hoisted.value_count() > 0
    }

    fn visit(&mut self, body: &mut Body, block: Block, header: Block) {
        let mut always_runs = block == header;
        body.retain(block, |body, inst| {
            let is_invariant = body.used_regs(inst).all(|reg| self.values[reg].block < header);
            let left =
                if is_invariant { self.loop_to_leave(body, inst, always_runs) } else { None };
            always_runs = always_runs && !body.props(inst).contains(Props::EFFECTS);
            let block = left.map_or(block, |header| Block::new(header.index() - 1));
            for reg in body.defined_regs(inst) {
                self.values[reg].block = block;
            }
            if let Some(header) = left {
                tracing::trace!(%inst, %header, "hoisted");
                self.hoisted.add(header, inst);
            }
            left.is_none()
        });
    }

    /// The header of the outermost loop that `inst` can and should leave.
    fn loop_to_leave(&mut self, body: &Body, inst: Inst, always_runs: bool) -> Option<Block> {
        let is_pure = is_pure(body, inst);
        if !(is_pure || always_runs && is_invariant_load(body, inst)) {
            return None;
        }
        let latest = body.used_regs(inst).map(|reg| self.values[reg].block).max();
        let invariant_in = &self.open[self.open.partition_point(|it| Some(it.header) <= latest)..];
        let choices = [invariant_in.first().filter(|_| is_pure), invariant_in.last()];
        let header = choices.into_iter().flatten().find(|it| it.entry().is_some())?.header;

        // A constant offset ends up in the access, and takes no register.
        let is_offset =
            body.opcode(inst) == op::G_PTR_ADD && body.constant(body.uses(inst)[1].reg()).is_some();
        if !is_offset {
            let freed: u32 = body.used_regs(inst).map(|reg| self.values[reg].pressure).sum();
            let needed: u32 = body.defined_regs(inst).map(|reg| words(body, reg)).sum();
            let pressure = (self.pressure + needed).saturating_sub(freed);
            if pressure > MAX_PRESSURE {
                tracing::trace!(%inst, pressure, "not hoisted: too many registers");
                return None;
            }
            self.pressure = pressure;
            body.used_regs(inst).for_each(|reg| self.values[reg].pressure = 0);
            body.defined_regs(inst).for_each(|reg| self.values[reg].pressure = words(body, reg));
        }
        Some(header)
    }
}

fn is_invariant_load(body: &Body, inst: Inst) -> bool {
    matches!(body.opcode(inst), op::G_LOAD | op::G_ZEXTLOAD | op::G_SEXTLOAD)
        && body.mem(inst).is_some_and(|mem| is_unclobbered(body.dialect, &mem))
}
