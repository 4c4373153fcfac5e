//! The operations whose legal form needs control flow.
//!
//! They are expanded first, into generic code of any type, so that the main walk keeps the blocks
//! that it is given.

mod arithmetic;
mod atomic;
mod bulk;
mod bypass;

use super::LegalizerInfo;
use crate::analysis::cfg::BlockSorter;
use crate::ir::{Block, Body, Flags, Inst, MemOperand, Opcode, Operand, Reg, SideTable, Type, op};
use crate::notes::{Notes, Topic};
use crate::rewrite::{Emit, Op};
use crate::{Loc, Result};

#[derive(Default)]
pub(super) struct Expander {
    sorter: BlockSorter,
    /// The block that now ends with each old block's terminator.
    tails: SideTable<Block, Block>,
}

/// The opcodes that [`expansion`] has an answer for.
fn candidates() -> impl Iterator<Item = Opcode> {
    use op::*;
    [G_UDIV, G_UREM, G_SDIV, G_SREM, G_FREM, G_MEMCPY, G_MEMMOVE, G_MEMSET, G_ATOMIC_CMPXCHG]
        .into_iter()
        .chain(ATOMIC_RMWS.iter().copied())
}

/// How an instruction is expanded, if it is.
fn expansion(body: &Body, inst: Inst, target: &dyn LegalizerInfo) -> Option<&'static str> {
    use op::*;
    match body.opcode(inst) {
        G_UDIV | G_UREM | G_SDIV | G_SREM if is_long_division(body, inst) => {
            Some("expanded to a loop that finds one bit at a time")
        }
        G_UDIV | G_UREM | G_SDIV | G_SREM
            if body.dialect.word == Type::I32 && bypass::is_worthwhile(body, inst) =>
        {
            Some("given a short way for operands that fit a word")
        }
        G_FREM => Some("expanded to a loop of exact reductions"),
        G_MEMCPY | G_MEMMOVE | G_MEMSET => Some("expanded to loads and stores"),
        opcode if opcode == G_ATOMIC_CMPXCHG || is_atomic_rmw(opcode) => {
            atomic::expansion(body.dialect, opcode, &body.mem(inst)?, target)
        }
        _ => None,
    }
}

/// Two words can be divided by a constant on any target, and by a variable where a register holds them.
fn is_long_division(body: &Body, inst: Inst) -> bool {
    let has_pairs = body.dialect.register_types.contains(&Type::I64);
    let is_by_constant = body.constant(body.uses(inst)[1].reg()).is_some();
    body.ty(body.result(inst)).element_bits() > if has_pairs || is_by_constant { 64 } else { 32 }
}

impl Expander {
    pub fn run(
        &mut self,
        body: &mut Body,
        target: &dyn LegalizerInfo,
        notes: &mut Notes,
    ) -> Result<()> {
        if !candidates().any(|opcode| body.may_have(opcode)) {
            return Ok(());
        }
        let old_blocks = body.blocks();
        let old_count = old_blocks.len();
        self.tails.clear();
        for block in old_blocks {
            let expands = |&inst| expansion(body, inst, target).is_some();
            let has_work = body.insts(block).iter().any(expands);
            self.tails.push(if has_work {
                expand_block(body, block, target, notes)?
            } else {
                block
            });
        }
        if body.block_count() > old_count {
            for block in self.tails.keys() {
                for position in 0..body.phis(block).len() {
                    body.rename_phi_inputs(body.insts(block)[position], |from| {
                        Some(self.tails[from])
                    });
                }
            }
            self.sorter.run(body);
        }
        Ok(())
    }
}

fn expand_block(
    body: &mut Body,
    block: Block,
    target: &dyn LegalizerInfo,
    notes: &mut Notes,
) -> Result<Block> {
    let insts = std::mem::take(body.insts_mut(block));
    let mut b = Builder { body, block, loc: Loc::UNKNOWN };
    let mut divisions = Vec::new();
    for inst in insts {
        let Some(how) = expansion(b.body, inst, target) else {
            b.body.append(b.block, inst);
            continue;
        };
        b.loc = b.body.loc(inst);
        notes.add(b.loc, Topic::Legalize, || format!("{}: {how}", b.body.info(inst).name));
        let (result, uses) = (b.body.defined_regs(inst).next(), b.body.uses(inst).to_vec());
        let ty = result.map_or(Type::I1, |result| b.ty(result));
        let op = Op::new(b.body.opcode(inst), ty, &uses);
        if let Some(result) = result {
            let value = match op.opcode {
                op::G_FREM => b.float_remainder(op.reg(0), op.reg(1)),
                op::G_UDIV | op::G_UREM | op::G_SDIV | op::G_SREM => {
                    match is_long_division(b.body, inst) {
                        true => b.long_division(&op),
                        false => b.bypass_division(&op, &mut divisions),
                    }
                }
                _ => b.atomic(&op, target),
            };
            b.append(op::COPY, &[result.into()], &[value.into()]);
        } else {
            b.bulk_memory(&op);
        }
        b.body.check_size(b.loc)?;
    }
    Ok(b.block)
}

/// Appends generic code as it is, and new blocks.
struct Builder<'a> {
    body: &'a mut Body,
    block: Block,
    loc: Loc,
}

impl Emit for Builder<'_> {
    fn ty(&self, reg: Reg) -> Type {
        self.body.ty(reg)
    }

    fn emit(&mut self, op: &Op<'_>) -> Reg {
        let result = self.body.new_reg(op.ty);
        self.append(op.opcode, &[result.into()], op.uses);
        result
    }
}

impl Builder<'_> {
    fn append(&mut self, opcode: Opcode, defs: &[Operand], uses: &[Operand]) {
        let inst = self.body.new_inst(opcode, Flags::empty(), defs, uses, self.loc);
        self.body.append(self.block, inst);
    }

    fn store(&mut self, value: Reg, pointer: Reg, mem: MemOperand) {
        self.append(op::G_STORE, &[], &[value.into(), pointer.into(), mem.into()]);
    }

    fn jump(&mut self, to: Block) -> Block {
        self.append(op::G_BR, &[], &[to.into()]);
        std::mem::replace(&mut self.block, to)
    }

    /// Runs `step` on a state, at least once and until the condition that it gives is false.
    fn repeat<const N: usize>(
        &mut self,
        initial: [Reg; N],
        step: impl FnOnce(&mut Self, [Reg; N]) -> ([Reg; N], Reg),
    ) -> [Reg; N] {
        let header = self.body.new_block();
        let before = self.jump(header);
        let state = initial.map(|value| self.op(op::PHI, self.ty(value), &[]));
        let (next, again) = step(self, state);
        for index in 0..N {
            let inputs =
                [initial[index].into(), before.into(), next[index].into(), self.block.into()];
            self.body.set_uses(self.body.def(state[index]), &inputs);
        }
        let after = self.body.new_block();
        self.append(op::G_BRCOND, &[], &[again.into(), header.into(), after.into()]);
        self.block = after;
        next
    }

    /// Runs `then` if the condition holds, and else `otherwise`, and gives what that gave.
    fn either(
        &mut self,
        condition: Reg,
        then: impl FnOnce(&mut Self) -> Reg,
        otherwise: impl FnOnce(&mut Self) -> Reg,
    ) -> Reg {
        self.either_of(condition, |b| [then(b)], |b| [otherwise(b)])[0]
    }

    fn either_of<const N: usize>(
        &mut self,
        condition: Reg,
        then: impl FnOnce(&mut Self) -> [Reg; N],
        otherwise: impl FnOnce(&mut Self) -> [Reg; N],
    ) -> [Reg; N] {
        let [first, second, join] = [(); 3].map(|()| self.body.new_block());
        self.append(op::G_BRCOND, &[], &[condition.into(), first.into(), second.into()]);
        self.block = first;
        let (x, x_from) = (then(self), self.jump(join));
        self.block = second;
        let (y, y_from) = (otherwise(self), self.jump(join));
        std::array::from_fn(|index| {
            let inputs = [x[index].into(), x_from.into(), y[index].into(), y_from.into()];
            self.op(op::PHI, self.ty(x[index]), &inputs)
        })
    }
}
