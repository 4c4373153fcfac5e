//! Turns the cases of a switch that only choose values into one block of selects.
//!
//! Lanes that disagree would run most of those cases anyway, and pay for the branches besides.

use crate::analysis::cfg::Cfg;
use crate::analysis::cost::{is_pure, size, words};
use crate::ir::{Block, Body, Inst, IntPredicate, Operand, Reg, Type, op};
use smallvec::SmallVec;

/// In simple operations. A search among 32 cases takes about as long, even if lanes agree.
const MAX_COST: u32 = 72;
/// Each case costs a comparison and a select.
const MAX_CASES: usize = MAX_COST as usize / 2;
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

type Arms = SmallVec<[Arm; 8]>;

/// Sends the cheap cases of the switch that ends `block` to the first of them. The others become
/// unreachable. `cfg` must know the edges of that switch and of its destinations.
pub(super) fn merge(body: &mut Body, cfg: &Cfg, block: Block) {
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
    add_selects(body, switch, &arms, (merged, join), &mut insts);
    insts.extend(jump);
    *body.insts_mut(merged) = insts;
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

/// Makes `merged` bring each phi of `join` the value of the case that was taken.
fn add_selects(
    body: &mut Body,
    switch: Inst,
    arms: &[Arm],
    (merged, join): (Block, Block),
    insts: &mut Vec<Inst>,
) {
    let (selector, loc) = (body.uses(switch)[0], body.loc(switch));
    let mut value = |body: &mut Body, opcode, ty, uses: &[Operand]| {
        let (inst, reg) = body.new_value(opcode, ty, uses, loc);
        insts.push(inst);
        reg
    };
    // The default, if it is among them, is first and needs no test.
    let mut tests: SmallVec<[Reg; 8]> = SmallVec::new();
    for arm in &arms[1..] {
        let uses = [IntPredicate::Eq.into(), selector, body.uses(switch)[arm.operand - 1]];
        tests.push(value(body, op::G_ICMP, Type::I1, &uses));
    }
    for position in 0..body.phis(join).len() {
        let phi = body.insts(join)[position];
        let input = |body: &Body, arm: &Arm| {
            body.phi_inputs(phi).find(|input| input.1 == arm.from).map_or(Reg::NONE, |it| it.0)
        };
        let (otherwise, ty) = (input(body, &arms[0]), body.ty(body.result(phi)));
        let mut chosen = otherwise;
        for (arm, &test) in arms[1..].iter().zip(&tests) {
            let taken = input(body, arm);
            if taken != otherwise {
                chosen = value(body, op::G_SELECT, ty, &[test.into(), taken.into(), chosen.into()]);
            }
        }
        for input in body.uses_mut(phi).chunks_exact_mut(2) {
            if input[1].block() == merged {
                input[0] = chosen.into();
            }
        }
    }
}
