//! Waterfall loops, for an operand that must be in scalar registers but is divergent.
//!
//! Each iteration reads the first active lane's value. The lanes that have that value run the
//! instruction and leave. The loop is ordinary control flow, which is reconverged with the rest.

use super::Lanes;
use crate::analysis::uniformity::Uniformity;
use crate::ir::{Bank, Block, Body, Flags, Inst, IntPredicate, Operand, Reg, SideTable, Type, op};
use crate::reconverge::edit::{Constants, append, append_value};
use crate::{Loc, Result};
use hashbrown::HashSet;
use smallvec::{SmallVec, smallvec};

type Regs = SmallVec<[Reg; 8]>;

/// An instruction, and the index of an operand of it that differs between lanes.
type DivergentOperand = (Block, Inst, usize);

/// Returns whether it has inserted any. If so, the blocks are no longer sorted.
pub(super) fn insert_loops<T: Lanes>(
    body: &mut Body,
    target: &T,
    uniformity: &Uniformity,
    constants: &mut Constants,
) -> Result<bool> {
    let operands = find_divergent_operands(body, target, uniformity);
    if operands.is_empty() {
        return Ok(false);
    }
    let unread = unread_results(body, &operands);
    // The block that now ends with each old block's terminator.
    let mut tails = SideTable::filled(body.block_count(), Block::NONE);
    let old_phis: Vec<Inst> = body.blocks().flat_map(|block| body.phis(block)).copied().collect();
    for of_block in operands.chunk_by(|a, b| a.0 == b.0) {
        let mut block = of_block[0].0;
        let mut groups = of_block.chunk_by(|a, b| a.1 == b.1).peekable();
        for inst in std::mem::take(body.insts_mut(block)) {
            match groups.next_if(|group| group[0].1 == inst) {
                Some(group) => block = insert_loop::<T>(body, block, group, &unread, constants),
                None => body.append(block, inst),
            }
            body.check_size(body.loc(inst))?;
        }
        tails[of_block[0].0] = block;
    }
    for phi in old_phis {
        let tail = |from| if tails[from] == Block::NONE { from } else { tails[from] };
        body.rename_phi_inputs(phi, |from| Some(tail(from)));
    }
    constants.place(body);
    Ok(true)
}

fn find_divergent_operands(
    body: &Body,
    target: &impl Lanes,
    uniformity: &Uniformity,
) -> Vec<DivergentOperand> {
    let (mut operands, mut escapes) = (Vec::new(), None);
    for block in body.blocks() {
        for &inst in body.insts(block) {
            for index in 0..target.shared_operands(body.opcode(inst)) {
                let escapes: &HashSet<_> = escapes.get_or_insert_with(|| {
                    uniformity.divergent_escapes().iter().map(|it| (it.value, it.user)).collect()
                });
                let value = body.uses(inst)[index].reg();
                let has_escaped = escapes.contains(&(value, inst)) && !is_constant(body, value);
                if has_escaped || uniformity.divergence(body.def(value)).is_some() {
                    operands.push((block, inst, index));
                }
            }
        }
    }
    operands
}

/// They must not leave their loops, so that selection can still tell that nothing reads them.
fn unread_results(body: &Body, operands: &[DivergentOperand]) -> HashSet<Reg> {
    let mut unread: HashSet<_> = operands.iter().flat_map(|it| body.defined_regs(it.1)).collect();
    for &inst in body.blocks().flat_map(|block| body.insts(block)) {
        body.used_regs(inst).for_each(|reg| _ = unread.remove(&reg));
    }
    unread
}

fn is_constant(body: &Body, reg: Reg) -> bool {
    matches!(body.opcode(body.def(reg)), op::G_CONSTANT | op::G_IMPLICIT_DEF)
}

/// Ends `before` with a loop around the instruction of `operands`. Returns the block after the
/// loop.
fn insert_loop<T: Lanes>(
    body: &mut Body,
    before: Block,
    operands: &[DivergentOperand],
    unread: &HashSet<Reg>,
    constants: &mut Constants,
) -> Block {
    let (inst, loc) = (operands[0].1, body.loc(operands[0].1));
    tracing::debug!(opcode = body.info(inst).name, operands = operands.len(), "waterfall loop");
    let [header, work, latch, after] = [(); 4].map(|()| body.new_block());
    append(body, before, op::G_BR, &[header.into()], loc);

    let mut uses = body.uses(inst).to_vec();
    let mut matches = None;
    for &(.., index) in operands {
        let value = uses[index].reg();
        let own = unmerge(body, header, value, loc);
        let first = first_lane::<T>(body, header, &own, is_constant, loc);
        for (&own, &first) in own.iter().zip(&first).filter(|(own, first)| own != first) {
            let compared = [IntPredicate::Eq.into(), own.into(), first.into()];
            let same = append_value(body, header, op::G_ICMP, &compared, loc);
            matches = Some(matches.map_or(same, |earlier: Reg| {
                append_value(body, header, op::G_AND, &[earlier.into(), same.into()], loc)
            }));
        }
        uses[index] = merge(body, header, body.ty(value), &first, loc).into();
    }
    let matches = matches.unwrap_or_else(|| constants.int(body, Type::I1, 1));
    append(body, header, op::G_BRCOND, &[matches.into(), work.into(), latch.into()], loc);

    let results: Regs = body.defined_regs(inst).collect();
    let defs: Vec<Operand> = results.iter().map(|&it| body.new_reg(body.ty(it)).into()).collect();
    let repeated = body.new_inst(body.opcode(inst), body.flags(inst), &defs, &uses, loc);
    body.append(work, repeated);
    for (result, def) in results.into_iter().zip(defs).filter(|it| !unread.contains(&it.0)) {
        let none = constants.undefined(body, Type::I32);
        let keep = |word: Reg, body: &mut Body| {
            let inputs = [word.into(), work.into(), none.into(), header.into()];
            let (phi, kept) = body.new_value(op::PHI, Type::I32, &inputs, loc);
            body.append(latch, phi);
            Operand::Reg(kept)
        };
        let words = unmerge(body, work, def.reg(), loc);
        let kept: Vec<Operand> = words.into_iter().map(|word| keep(word, body)).collect();
        let opcode = if kept.len() == 1 { op::COPY } else { op::G_MERGE_VALUES };
        let whole = body.new_inst(opcode, Flags::empty(), &[result.into()], &kept, loc);
        body.append(after, whole);
    }
    append(body, work, op::G_BR, &[latch.into()], loc);
    append(body, latch, op::G_BRCOND, &[matches.into(), after.into(), header.into()], loc);
    after
}

/// Appends to `block` the `readfirstlane`s that bring a uniform value into scalar registers.
pub(super) fn make_scalar<T: Lanes>(body: &mut Body, block: Block, value: Reg, loc: Loc) -> Reg {
    let is_scalar = |body: &Body, reg| body.bank(reg) == Some(Bank::Scalar);
    if is_scalar(body, value) {
        return value;
    }
    let words = unmerge(body, block, value, loc);
    for &word in &words {
        body.set_bank(word, body.bank(word).unwrap_or(Bank::Vector));
    }
    let words = first_lane::<T>(body, block, &words, is_scalar, loc);
    let whole = merge(body, block, body.ty(value), &words, loc);
    words.iter().chain([&whole]).for_each(|&reg| body.set_bank(reg, Bank::Scalar));
    whole
}

/// The words of `value`.
fn unmerge(body: &mut Body, block: Block, value: Reg, loc: Loc) -> Regs {
    let count = body.ty(value).bits() as usize / 32;
    match body.defined_by(value, op::G_MERGE_VALUES) {
        _ if count <= 1 => smallvec![value],
        Some(words) if words.len() == count => words.iter().map(|word| word.reg()).collect(),
        _ => {
            let defs: Vec<Operand> = (0..count).map(|_| body.new_reg(Type::I32).into()).collect();
            let inst =
                body.new_inst(op::G_UNMERGE_VALUES, Flags::empty(), &defs, &[value.into()], loc);
            body.append(block, inst);
            body.defined_regs(inst).collect()
        }
    }
}

/// Reads the first active lane of each word that is not `is_ready`.
fn first_lane<T: Lanes>(
    body: &mut Body,
    block: Block,
    words: &[Reg],
    is_ready: impl Fn(&Body, Reg) -> bool,
    loc: Loc,
) -> Regs {
    let read = |&word: &Reg| {
        if is_ready(body, word) {
            return word;
        }
        let (inst, first) = body.new_value(T::READ_FIRST_LANE, Type::I32, &[word.into()], loc);
        body.append(block, inst);
        first
    };
    words.iter().map(read).collect()
}

fn merge(body: &mut Body, block: Block, ty: Type, words: &[Reg], loc: Loc) -> Reg {
    if let [word] = *words {
        return word;
    }
    let uses: SmallVec<[Operand; 8]> = words.iter().map(|&word| word.into()).collect();
    let (inst, whole) = body.new_value(op::G_MERGE_VALUES, ty, &uses, loc);
    body.append(block, inst);
    whole
}
