//! Lowers switches to a binary search over ranges of cases, which ends in short chains.

use super::cheap_cases;
use crate::analysis::cfg::Cfg;
use crate::ir::{
    Block, Body, Flags, Inst, IntPredicate, Opcode, Operand, Reg, SideTable, Type, op,
};
use crate::{Loc, Result};
use smallvec::SmallVec;

/// Up to this many destinations are tested in turn, if they have few ranges between them.
const CHAIN_TARGETS: usize = 3;
const CHAIN_RANGES: usize = 16;

/// Consecutive signed case values that share a destination.
#[derive(Clone, Copy, Debug)]
struct Range {
    low: i64,
    high: i64,
    target: Block,
}

#[derive(Debug, Default)]
pub(super) struct SwitchLowering {
    ranges: Vec<Range>,
    /// The block that each one was split from, or itself.
    origins: SideTable<Block, Block>,
    constants: Vec<Inst>,
    cfg: Cfg,
    incoming: SideTable<Block, Reg>,
    operands: Vec<Operand>,
}

impl SwitchLowering {
    /// Says whether there was any switch. New blocks are last in the layout.
    pub(super) fn run(&mut self, body: &mut Body) -> Result<bool> {
        if !body.may_have(op::G_SWITCH) {
            return Ok(false);
        }
        self.origins.clear();
        self.constants.clear();
        for block in body.blocks() {
            let switch = body.terminator(block);
            if body.opcode(switch) != op::G_SWITCH {
                continue;
            }
            if self.origins.is_empty() {
                crate::analysis::cfg::reset_roots(&mut self.origins, body.block_count());
                self.cfg.compute(body);
            }
            cheap_cases::merge(body, &self.cfg, block, &mut self.constants);
            body.insts_mut(block).pop();
            self.lower(body, block, switch);
            self.origins.grow(body.block_count(), block);
            body.check_size(body.loc(switch))?;
        }
        if self.origins.is_empty() {
            return Ok(false);
        }
        body.insts_mut(Block::ENTRY).splice(..0, self.constants.drain(..));
        self.repair_phis(body)?;
        Ok(true)
    }

    fn lower(&mut self, body: &mut Body, block: Block, switch: Inst) {
        let (selector, mut default) = (body.uses(switch)[0].reg(), body.uses(switch)[1].block());
        let (bits, loc) = (body.ty(selector).bits(), body.loc(switch));
        self.ranges.clear();
        self.operands.clear();
        self.operands.extend_from_slice(&body.uses(switch)[2..]);
        if bits > 64 {
            let mut search =
                Search { body, constants: &mut self.constants, selector, default, loc };
            return search.test_each(block, &self.operands);
        }

        for case in self.operands.chunks_exact(2) {
            let value = body.constant(case[0].reg()).unwrap_or_default() as i64;
            let value = value << (64 - bits) >> (64 - bits);
            self.ranges.push(Range { low: value, high: value, target: case[1].block() });
        }
        self.ranges.sort_unstable_by_key(|range| range.low);
        let is_impossible =
            body.insts(default).first().is_some_and(|&it| body.opcode(it) == op::G_UNREACHABLE);
        let covers_all = bits < 32 && self.ranges.len() == 1 << bits;
        if let Some(last) = self.ranges.last().filter(|_| is_impossible || covers_all) {
            default = last.target;
        }
        self.ranges.retain(|range| range.target != default);
        self.ranges.dedup_by(|next, range| {
            let continues = range.target == next.target && range.high + 1 == next.low;
            if continues {
                range.high = next.high;
            }
            continues
        });
        let bounds = (i64::MIN >> (64 - bits), i64::MAX >> (64 - bits));
        let mut search = Search { body, constants: &mut self.constants, selector, default, loc };
        search.split(block, &self.ranges, bounds);
    }

    /// Gives each phi an input for each block that now stands for the one that it named.
    fn repair_phis(&mut self, body: &mut Body) -> Result<()> {
        self.cfg.compute(body);
        self.incoming.reset(body.block_count(), Reg::NONE);
        for block in body.blocks() {
            for position in 0..body.phis(block).len() {
                let phi = body.insts(block)[position];
                body.phi_inputs(phi).for_each(|(value, from)| self.incoming[from] = value);
                self.operands.clear();
                for &pred in self.cfg.preds(block) {
                    let value = self.incoming[self.origins[pred]];
                    self.operands.extend([Operand::Reg(value), pred.into()]);
                }
                body.set_uses(phi, &self.operands);
                body.check_size(body.loc(phi))?;
            }
        }
        Ok(())
    }
}

/// Emits the tests of one switch.
struct Search<'a> {
    body: &'a mut Body,
    constants: &'a mut Vec<Inst>,
    selector: Reg,
    default: Block,
    loc: Loc,
}

impl Search<'_> {
    /// Ends `block`, where the selector is within `bounds`. Its depth is logarithmic.
    fn split(&mut self, block: Block, ranges: &[Range], bounds: (i64, i64)) {
        let mut targets: SmallVec<[Block; CHAIN_RANGES]> = SmallVec::new();
        for range in ranges.iter().take(CHAIN_RANGES) {
            if !targets.contains(&range.target) {
                targets.push(range.target);
            }
        }
        if ranges.len() <= CHAIN_RANGES && targets.len() <= CHAIN_TARGETS {
            return self.chain(block, ranges, &targets, bounds);
        }
        let (lower, upper) = ranges.split_at(ranges.len() / 2);
        let pivot = upper[0].low;
        let is_lower = self.compare(block, IntPredicate::Slt, self.selector, pivot);
        let halves = [self.body.new_block(), self.body.new_block()];
        self.end(block, op::G_BRCOND, &[is_lower.into(), halves[0].into(), halves[1].into()]);
        self.split(halves[0], lower, (bounds.0, pivot - 1));
        self.split(halves[1], upper, (pivot, bounds.1));
    }

    /// One branch for each destination, so that lanes which go to the same place go together.
    fn chain(&mut self, mut block: Block, ranges: &[Range], targets: &[Block], bounds: (i64, i64)) {
        let size = |low: i64, high: i64| u128::from(high.abs_diff(low)) + 1;
        let covered: u128 = ranges.iter().map(|range| size(range.low, range.high)).sum();
        let (otherwise, tested) = match targets.split_last() {
            Some((&last, rest)) if covered == size(bounds.0, bounds.1) => (last, rest),
            _ => (self.default, targets),
        };
        if tested.is_empty() {
            self.end(block, op::G_BR, &[otherwise.into()]);
        }
        for (index, &target) in tested.iter().enumerate() {
            let mut hit = Reg::NONE;
            for range in ranges.iter().filter(|range| range.target == target) {
                let inside = self.test(block, range);
                hit = match hit {
                    Reg::NONE => inside,
                    _ => self.value(block, op::G_OR, Type::I1, &[hit.into(), inside.into()]),
                };
            }
            let next = if index + 1 == tested.len() { otherwise } else { self.body.new_block() };
            self.end(block, op::G_BRCOND, &[hit.into(), target.into(), next.into()]);
            block = next;
        }
    }

    /// A plain chain, for selectors too wide to sort by.
    fn test_each(&mut self, mut block: Block, cases: &[Operand]) {
        for case in cases.chunks_exact(2) {
            let uses = [IntPredicate::Eq.into(), self.selector.into(), case[0]];
            let hit = self.value(block, op::G_ICMP, Type::I1, &uses);
            let next = self.body.new_block();
            self.end(block, op::G_BRCOND, &[hit.into(), case[1], next.into()]);
            block = next;
        }
        self.end(block, op::G_BR, &[self.default.into()]);
    }

    fn test(&mut self, block: Block, range: &Range) -> Reg {
        if range.low == range.high {
            return self.compare(block, IntPredicate::Eq, self.selector, range.low);
        }
        let uses = [self.selector.into(), self.constant(range.low).into()];
        let distance = self.value(block, op::G_SUB, self.body.ty(self.selector), &uses);
        self.compare(block, IntPredicate::Ule, distance, range.high.wrapping_sub(range.low))
    }

    fn compare(&mut self, block: Block, predicate: IntPredicate, value: Reg, with: i64) -> Reg {
        let uses = [predicate.into(), value.into(), self.constant(with).into()];
        self.value(block, op::G_ICMP, Type::I1, &uses)
    }

    fn constant(&mut self, value: i64) -> Reg {
        let ty = self.body.ty(self.selector);
        let bits = Operand::Imm(value & (u64::MAX >> (64 - ty.bits())) as i64);
        let (inst, reg) = self.body.new_value(op::G_CONSTANT, ty, &[bits], self.loc);
        self.constants.push(inst);
        reg
    }

    fn value(&mut self, block: Block, opcode: Opcode, ty: Type, uses: &[Operand]) -> Reg {
        let (inst, reg) = self.body.new_value(opcode, ty, uses, self.loc);
        self.body.append(block, inst);
        reg
    }

    fn end(&mut self, block: Block, opcode: Opcode, uses: &[Operand]) {
        let inst = self.body.new_inst(opcode, Flags::empty(), &[], uses, self.loc);
        self.body.append(block, inst);
    }
}
