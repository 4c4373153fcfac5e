//! Turns the cases of a switch that only choose values into one block of selects.
//!
//! Lanes that disagree would run most of those cases anyway, and pay for the branches besides.

use crate::analysis::cfg::Cfg;
use crate::analysis::cost::{is_pure, size, words};
use crate::ir::{Block, Body, Inst, IntPredicate, Opcode, Operand, Reg, Type, op};
use smallvec::SmallVec;

/// In simple operations. A search among 32 cases takes about as long, even if lanes agree.
const MAX_COST: u32 = 72;
/// Each case costs a comparison and a select.
const MAX_CASES: usize = MAX_COST as usize / 2;
/// From this many consecutive cases on, testing the selector's bits beats a comparison for each.
const MIN_DENSE: usize = 8;
/// The join's phis are searched for each switch, so they must be short.
const MAX_JOIN_PREDS: usize = 4 * MAX_CASES;

/// A destination that leads to the join, with nothing on the way that must not run needlessly.
#[derive(Clone, Copy)]
struct Arm {
    /// Its place among the operands of the switch.
    operand: usize,
    /// The block from which the join is entered: the destination, or else the switch's own.
    from: Block,
}

type Arms = SmallVec<[Arm; 16]>;
/// The values of cases, each with its [`Arm::from`].
type Keys = SmallVec<[(u64, Block); 16]>;

/// Sends the cheap cases of the switch that ends `block` to the first of them. The others become
/// unreachable. `cfg` must know the edges of that switch and of its destinations.
pub(super) fn merge(body: &mut Body, cfg: &Cfg, block: Block, constants: &mut Vec<Inst>) {
    let switch = body.terminator(block);
    let destinations = (1..body.uses(switch).len()).step_by(2);
    if destinations.len() > MAX_CASES + 1 {
        return;
    }
    let destination = |operand: usize| body.uses(switch)[operand].block();
    let mut candidates = destinations.clone().rev().map(destination);
    let Some((merged, join)) = candidates.find_map(|it| Some((it, exit(body, cfg, block, it)?)))
    else {
        return;
    };
    let arm = |operand| match destination(operand) {
        to if to == join => Some(Arm { operand, from: block }),
        to => (exit(body, cfg, block, to) == Some(join)).then_some(Arm { operand, from: to }),
    };
    let arms: Arms = destinations.filter_map(arm).collect();
    let mut others: SmallVec<[Block; 8]> = arms.iter().map(|arm| arm.from).collect();
    others.sort_unstable();
    others.dedup();
    others.retain(|it| *it != merged);
    if others.is_empty() || cfg.preds(join).len() > MAX_JOIN_PREDS {
        return;
    }
    others.retain(|it| *it != block);
    let work: u32 = others.iter().chain([&merged]).filter_map(|&it| work(body, it)).sum();
    let widths = body.phis(join).iter().take(MAX_COST as usize);
    let width: u32 = widths.map(|&phi| words(body, body.result(phi)).min(MAX_COST)).sum();
    let cost = work + (arms.len() as u32 - 1) * (1 + width);
    if cost > MAX_COST {
        return;
    }
    tracing::debug!(%block, cases = arms.len(), cost, "made selects of a switch");

    let mut insts = std::mem::take(body.insts_mut(merged));
    let jump = insts.pop();
    for other in others {
        let other = body.insts_mut(other);
        insts.extend(other.drain(..other.len() - 1));
    }
    let mut selects = Selects { body, switch, insts, constants, bit_tests: [Reg::NONE; 64] };
    selects.feed_phis(&arms, merged, join);
    selects.insts.extend(jump);
    *body.insts_mut(merged) = selects.insts;
    arms.iter().for_each(|arm| body.uses_mut(switch)[arm.operand] = merged.into());
}

/// Where `arm` jumps to, if it is cheap and only `block` leads to it.
fn exit(body: &Body, cfg: &Cfg, block: Block, arm: Block) -> Option<Block> {
    let jump = body.terminator(arm);
    let is_arm = body.opcode(jump) == op::G_BR && cfg.preds(arm) == [block];
    (is_arm && work(body, arm).is_some()).then(|| body.uses(jump)[0].block())
}

/// What it costs to run `arm` needlessly, if it may and that is not too much.
fn work(body: &Body, arm: Block) -> Option<u32> {
    let (_, insts) = body.insts(arm).split_last()?;
    insts.iter().try_fold(0u32, |sum, &inst| {
        is_pure(body, inst)
            .then(|| sum.saturating_add(size(body, inst)))
            .filter(|&it| it <= MAX_COST)
    })
}

/// Builds the selects of one switch.
struct Selects<'a> {
    body: &'a mut Body,
    switch: Inst,
    insts: Vec<Inst>,
    constants: &'a mut Vec<Inst>,
    /// For each bit of the selector, whether it is set, once that has been asked.
    bit_tests: [Reg; 64],
}

impl Selects<'_> {
    /// Makes `merged` bring each phi of `join` the value of the case that was taken.
    fn feed_phis(&mut self, arms: &[Arm], merged: Block, join: Block) {
        // The default, if it is among them, is first.
        let (first, rest) = (&arms[0], &arms[1..]);
        let has_default = first.operand == 1;
        let dense = self.dense_keys(if has_default { rest } else { arms });
        let tests: SmallVec<[Reg; 8]> = match dense.as_slice() {
            [] => rest.iter().map(|arm| self.is_case(arm)).collect(),
            [low, .., high] if has_default => [self.is_within(low.0, high.0)][..].into(),
            _ => SmallVec::new(),
        };
        for position in 0..self.body.phis(join).len() {
            let phi = self.body.insts(join)[position];
            let otherwise = self.input(phi, first.from);
            let chosen = match (dense.is_empty(), tests.first()) {
                (true, _) => rest.iter().zip(&tests).fold(otherwise, |so_far, (arm, &test)| {
                    match self.input(phi, arm.from) {
                        taken if taken == otherwise => so_far,
                        taken => self.select(test, taken, so_far),
                    }
                }),
                (false, None) => self.by_bits(phi, &dense),
                (false, Some(&is_within)) => {
                    let taken = self.by_bits(phi, &dense);
                    self.select(is_within, taken, otherwise)
                }
            };
            for input in self.body.uses_mut(phi).chunks_exact_mut(2) {
                if input[1].block() == merged {
                    input[0] = chosen.into();
                }
            }
        }
    }

    /// The cases in order, if they are many and consecutive. Else none.
    fn dense_keys(&self, cases: &[Arm]) -> Keys {
        let key =
            |arm: &Arm| self.body.constant(self.body.uses(self.switch)[arm.operand - 1].reg());
        let mut keys: Keys = cases.iter().filter_map(|arm| Some((key(arm)?, arm.from))).collect();
        keys.sort_unstable();
        let is_dense = keys.len() >= MIN_DENSE.max(cases.len())
            && keys.windows(2).all(|pair| pair[1].0 - pair[0].0 == 1);
        if is_dense { keys } else { Keys::new() }
    }

    /// A tree of selects on the bits in which `keys` differ. Its depth is logarithmic.
    fn by_bits(&mut self, phi: Inst, keys: &[(u64, Block)]) -> Reg {
        let Some(bit) = (keys[0].0 ^ keys[keys.len() - 1].0).checked_ilog2() else {
            return self.input(phi, keys[0].1);
        };
        let (clear, set) = keys.split_at(keys.partition_point(|key| key.0 >> bit & 1 == 0));
        let (clear, set) = (self.by_bits(phi, clear), self.by_bits(phi, set));
        if self.bit_tests[bit as usize] == Reg::NONE {
            let masked = self.with_selector(op::G_AND, 1 << bit);
            self.bit_tests[bit as usize] = self.compare(IntPredicate::Ne, masked, 0);
        }
        self.select(self.bit_tests[bit as usize], set, clear)
    }

    fn input(&self, phi: Inst, from: Block) -> Reg {
        self.body.phi_inputs(phi).find(|input| input.1 == from).map_or(Reg::NONE, |input| input.0)
    }

    fn is_case(&mut self, arm: &Arm) -> Reg {
        let uses = self.body.uses(self.switch);
        let uses = [IntPredicate::Eq.into(), uses[0], uses[arm.operand - 1]];
        self.value(op::G_ICMP, Type::I1, &uses)
    }

    fn is_within(&mut self, low: u64, high: u64) -> Reg {
        let distance = self.with_selector(op::G_SUB, low);
        self.compare(IntPredicate::Ule, distance, high - low)
    }

    fn with_selector(&mut self, opcode: Opcode, constant: u64) -> Reg {
        let selector = self.body.uses(self.switch)[0].reg();
        let uses = [selector.into(), self.constant_like(selector, constant)];
        self.value(opcode, self.body.ty(selector), &uses)
    }

    fn compare(&mut self, predicate: IntPredicate, value: Reg, constant: u64) -> Reg {
        let uses = [predicate.into(), value.into(), self.constant_like(value, constant)];
        self.value(op::G_ICMP, Type::I1, &uses)
    }

    fn select(&mut self, test: Reg, yes: Reg, no: Reg) -> Reg {
        self.value(op::G_SELECT, self.body.ty(yes), &[test.into(), yes.into(), no.into()])
    }

    fn constant_like(&mut self, other: Reg, bits: u64) -> Operand {
        let (ty, loc) = (self.body.ty(other), self.body.loc(self.switch));
        let (inst, reg) =
            self.body.new_value(op::G_CONSTANT, ty, &[Operand::Imm(bits as i64)], loc);
        self.constants.push(inst);
        reg.into()
    }

    fn value(&mut self, opcode: Opcode, ty: Type, uses: &[Operand]) -> Reg {
        let (inst, reg) = self.body.new_value(opcode, ty, uses, self.body.loc(self.switch));
        self.insts.push(inst);
        reg
    }
}
