//! Words of a long vector that a variable chooses, by relative addressing of VGPRs.
//!
//! Only a scalar index can do that, and banks are not known while legalizing. So each access that may
//! have one becomes an opcode, and those whose index gets the vector bank become selects after all.

use super::call::{join, tuple};
use crate::target::opcodes::{G_AMDGPU_INDEXED_READ, G_AMDGPU_INDEXED_WRITE};
use gisel::ir::{Bank, Block, Body, Flags, Inst, IntPredicate, Opcode, Operand, Props, Reg, op};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::Emit;
use gisel::{Loc, Result, Type};

/// Fewer words are chosen as quickly by selects, and no register holds more.
const LENGTHS: std::ops::RangeInclusive<usize> = 9..=32;
/// How many definitions of an index are searched for a difference between lanes.
const DEPTH: u32 = 4;

fn is_plainly_divergent(body: &Body, x: Reg, depth: u32) -> bool {
    let def = body.def(x);
    body.props(def).contains(Props::DIVERGENT)
        || depth > 0
            && !body.props(def).contains(Props::UNIFORM)
            && body.used_regs(def).any(|reg| is_plainly_divergent(body, reg, depth - 1))
}

/// The word at `index`, or with a `new` one for that place, all the words.
pub fn access(b: &mut Lowering<'_>, words: &[Reg], index: Reg, new: Option<Reg>) -> Option<Regs> {
    let is_table = new.is_none() && words.iter().all(|&word| b.is_constant(word));
    if !LENGTHS.contains(&words.len())
        || is_table
        || is_plainly_divergent(&b.code.body, index, DEPTH)
    {
        return None;
    }
    let mut padded = Regs::from_slice(words);
    padded.resize(words.len().next_power_of_two(), b.undefined(Type::I32));
    // An index past the end gives poison, and must not reach other registers.
    let index = b.binary_imm(op::G_UMIN, index, padded.len() as u64 - 1);
    let uses = [join(b, &padded).into(), index.into(), Operand::Imm(words.len() as i64)];
    let Some(new) = new else {
        return Some(Regs::from_elem(b.op(G_AMDGPU_INDEXED_READ, Type::I32, &uses), 1));
    };
    let uses = [uses[0], uses[1], uses[2], new.into()];
    let changed = b.op(G_AMDGPU_INDEXED_WRITE, tuple(padded.len()), &uses);
    Some(Regs::from_slice(&b.unmerge(changed)[..words.len()]))
}

/// Needs banks. Leaves no indexed access whose index is in a VGPR.
pub fn expand_divergent_indexing(body: &mut Body) -> Result<()> {
    const OPCODES: [Opcode; 2] = [G_AMDGPU_INDEXED_READ, G_AMDGPU_INDEXED_WRITE];
    if !OPCODES.into_iter().any(|opcode| body.may_have(opcode)) {
        return Ok(());
    }
    for block in body.blocks() {
        for inst in std::mem::take(body.insts_mut(block)) {
            let is_indexed = OPCODES.contains(&body.opcode(inst));
            if is_indexed && body.bank(body.uses(inst)[1].reg()) == Some(Bank::Vector) {
                tracing::debug!(%inst, "an index in a VGPR chooses by selects");
                let loc = body.loc(inst);
                Expansion { body, block, loc }.expand(inst);
                body.check_size(loc)?;
            } else {
                body.append(block, inst);
            }
        }
    }
    Ok(())
}

/// For `2 * pair + half`, as the words of 64-bit elements are indexed.
fn half_of_pair(body: &Body, index: Reg, writes: bool) -> Option<(Reg, usize)> {
    let with_one = |value, opcode| match *body.defined_by(value, opcode)? {
        [other, one] if body.constant(one.reg()) == Some(1) => Some(other.reg()),
        _ => None,
    };
    let (even, half) = with_one(index, op::G_OR).map_or((index, 0), |even| (even, 1));
    // Doubling may have dropped a top bit, unless the pair's index was limited. A read ignores that bit.
    let is_limited = |&pair: &Reg| {
        [op::G_UMIN, op::G_AND]
            .into_iter()
            .filter_map(|it| body.defined_by(pair, it))
            .any(|uses| body.constant(uses[1].reg()).is_some_and(|limit| limit <= i32::MAX as u64))
    };
    Some((with_one(even, op::G_SHL).filter(|pair| !writes || is_limited(pair))?, half))
}

/// Appends instructions that have banks.
struct Expansion<'a> {
    body: &'a mut Body,
    block: Block,
    loc: Loc,
}

impl Expansion<'_> {
    fn new_reg(&mut self, ty: Type, bank: Bank) -> Operand {
        let reg = self.body.new_reg(ty);
        self.body.set_bank(reg, bank);
        reg.into()
    }

    fn push(&mut self, opcode: Opcode, defs: &[Operand], uses: &[Operand]) {
        let inst = self.body.new_inst(opcode, Flags::empty(), defs, uses, self.loc);
        self.body.append(self.block, inst);
    }

    fn value(&mut self, opcode: Opcode, bank: Bank, uses: &[Operand]) -> Operand {
        let result = self.new_reg(if bank == Bank::Mask { Type::I1 } else { Type::I32 }, bank);
        self.push(opcode, &[result], uses);
        result
    }

    fn constant(&mut self, value: usize) -> Operand {
        self.value(op::G_CONSTANT, Bank::Scalar, &[Operand::Imm(value as i64)])
    }

    fn expand(&mut self, access: Inst) {
        let (result, uses) = ([self.body.result(access).into()], self.body.uses(access).to_vec());
        let (whole, index, length) = (uses[0], uses[1], uses[2].imm() as usize);
        let bank = self.body.bank(whole.reg()).unwrap_or(Bank::Vector);
        let mut words: Vec<_> =
            (0..self.body.ty(whole.reg()).lanes()).map(|_| self.new_reg(Type::I32, bank)).collect();
        self.push(op::G_UNMERGE_VALUES, &words, &[whole]);
        let (index, first, stride) = match half_of_pair(self.body, index.reg(), uses.len() > 3) {
            Some((pair, half)) => (pair.into(), half, 2),
            None => (index, 0, 1),
        };
        if let Some(&new) = uses.get(3) {
            for (position, word) in words[first..length].iter_mut().step_by(stride).enumerate() {
                let uses = [IntPredicate::Eq.into(), index, self.constant(position)];
                let is_here = self.value(op::G_ICMP, Bank::Mask, &uses);
                *word = self.value(op::G_SELECT, Bank::Vector, &[is_here, new, *word]);
            }
            return self.push(op::G_MERGE_VALUES, &result, &words);
        }
        // A tree, with one test for each level.
        words = words[first..length].iter().step_by(stride).copied().collect();
        let mut unit = 1;
        while words.len() > 1 {
            let uses = [index, self.constant(unit)];
            let uses = [
                IntPredicate::Ne.into(),
                self.value(op::G_AND, Bank::Vector, &uses),
                self.constant(0),
            ];
            let is_odd = self.value(op::G_ICMP, Bank::Mask, &uses);
            let pick = |pair: &[Operand]| match *pair {
                [even, odd] => self.value(op::G_SELECT, Bank::Vector, &[is_odd, odd, even]),
                _ => pair[0],
            };
            (words, unit) = (words.chunks(2).map(pick).collect(), 2 * unit);
        }
        self.push(op::COPY, &result, &words);
    }
}
