//! Trees of `G_AND`, `G_OR` and `G_XOR` on at most three values, which `v_bitop3_b32` computes at once.

use super::source::Source;
use gisel::ir::{Bank, Inst, Operand, Reg, Type, op};
use gisel::select::Selection;
use gisel_amdgpu_isa::{ValueType, is_inline_constant};
use smallvec::SmallVec;

const MOST_OPERATIONS: usize = 8;
/// The truth table of each source alone.
const SOURCE_TABLES: [u8; 3] = [0xf0, 0xcc, 0xaa];

type Leaves = SmallVec<[Reg; MOST_OPERATIONS + 1]>;

/// The sources and the truth table of the root, if that saves an instruction.
pub fn of_root(cx: &Selection) -> Option<(Operand, Operand, Operand, i64)> {
    let mut leaves = with_operands(cx, Leaves::new(), cx.root());
    let mut best = None;
    for count in 2..=MOST_OPERATIONS {
        // There may be too many leaves for a while, until those of two operations turn out the same.
        let choices = leaves.iter().filter_map(|&leaf| expanded(cx, &leaves, leaf));
        let Some((inner, more)) = choices.min_by_key(|(_, more)| !fits(cx, more)) else { break };
        leaves = more;
        // These have instructions of their own, and rules that may take in a shift too.
        let has_rule = count == 2
            && cx.body.opcode(cx.root()) == op::G_OR
            && cx.body.opcode(inner) != op::G_XOR;
        if fits(cx, &leaves) && !has_rule {
            best = Some(leaves.clone());
        }
    }
    let leaves = best?;
    let source = |index: usize| leaves.get(index).map_or(Operand::Imm(0), |&leaf| leaf.into());
    Some((source(0), source(1), source(2), table(cx, &leaves, cx.root())?.into()))
}

/// The operation that computes `leaf`, and the leaves with its operands in that one's place.
fn expanded(cx: &Selection, leaves: &Leaves, leaf: Reg) -> Option<(Inst, Leaves)> {
    let inst = cx.def(leaf).filter(|&inst| {
        matches!(cx.body.opcode(inst), op::G_AND | op::G_OR | op::G_XOR)
            && cx.ty(leaf) == Type::I32
            && cx.body.bank(leaf) == Some(Bank::Vector)
            && cx.use_count(leaf) == 1
    })?;
    let others = leaves.iter().copied().filter(|&other| other != leaf).collect();
    Some((inst, with_operands(cx, others, inst)))
}

fn with_operands(cx: &Selection, mut leaves: Leaves, inst: Inst) -> Leaves {
    for operand in cx.body.uses(inst) {
        let reg = cx.origin(operand.reg());
        if !leaves.contains(&reg) && !matches!(cx.constant(reg), Some(0 | -1)) {
            leaves.push(reg);
        }
    }
    leaves
}

/// Whether one instruction can read them all.
fn fits(cx: &Selection, leaves: &Leaves) -> bool {
    let uses_bus = |&&leaf: &&Reg| match Source::of(cx, leaf.into()) {
        Source::Constant(value) => !is_inline_constant(value, ValueType::B32),
        source => !source.is_vector(cx),
    };
    leaves.len() <= SOURCE_TABLES.len() && leaves.iter().filter(uses_bus).count() <= 1
}

/// It recurs at most [`MOST_OPERATIONS`] deep.
fn table(cx: &Selection, leaves: &Leaves, inst: Inst) -> Option<u8> {
    let of_operand = |index: usize| {
        let reg = cx.origin(cx.body.uses(inst)[index].reg());
        match (leaves.iter().position(|&leaf| leaf == reg), cx.constant(reg)) {
            (Some(source), _) => Some(SOURCE_TABLES[source]),
            (_, Some(all_or_none)) => Some(all_or_none as u8),
            _ => table(cx, leaves, cx.def(reg)?),
        }
    };
    let (a, b) = (of_operand(0)?, of_operand(1)?);
    Some(match cx.body.opcode(inst) {
        op::G_AND => a & b,
        op::G_OR => a | b,
        _ => a ^ b,
    })
}
