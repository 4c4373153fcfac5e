//! Block placement and branch folding.

use super::instructions::pseudo_of;
use super::lower_exec::{ExecChange, ExecLowering, MaskOps};
use crate::select::opcode;
use gisel::ir::{Block, Body, Entity, Inst, Operand, Props, SideTable};
use gisel_amdgpu_isa::{Class, Pseudo, PseudoFlags, WaveSize};

/// Running this many cheap instructions with no lanes is faster than branching around them.
const SHORT_REGION: usize = 12;

const OPPOSITES: [[Pseudo; 2]; 3] = [
    [Pseudo::S_CBRANCH_SCC0, Pseudo::S_CBRANCH_SCC1],
    [Pseudo::S_CBRANCH_VCCZ, Pseudo::S_CBRANCH_VCCNZ],
    [Pseudo::S_CBRANCH_EXECZ, Pseudo::S_CBRANCH_EXECNZ],
];

#[derive(Default)]
pub struct Layout {
    /// Where a branch to each block can go instead, if that block only jumps on.
    leads_to: SideTable<Block, Block>,
    order: Vec<Block>,
}

impl Layout {
    /// Puts each block that splits an edge after the block that `splits` pairs it with, drops the
    /// blocks and branches that do nothing, and lets as many branches as it can fall through.
    pub fn run(
        &mut self,
        body: &mut Body,
        exec: &ExecLowering,
        wave: WaveSize,
        splits: &[(Block, Block)],
    ) {
        if body.block_count() == 1 {
            return;
        }
        self.leads_to.reset(body.block_count(), Block::NONE);
        for block in body.blocks().rev() {
            self.drop_last_exec_restore(body, exec, block);
            // Only later blocks are followed, so an empty endless loop stays.
            self.leads_to[block] = match *body.insts(block) {
                [only] if block != Block::ENTRY && is(body, only, Pseudo::S_BRANCH) => {
                    let target = body.uses(only)[0].block();
                    Some(self.leads_to[target]).filter(|&to| to != Block::NONE).unwrap_or(block)
                }
                _ => block,
            };
        }
        self.order.clear();
        let mut splits = splits.iter().peekable();
        for block in body.blocks().take(body.block_count() - splits.len()) {
            self.order.push(block);
            while let Some(&(_, split)) = splits.next_if(|split| split.0 == block) {
                self.order.push(split);
            }
        }
        self.order.retain(|&block| self.leads_to[block] == block);
        for &block in &self.order {
            let end = body.insts(block).len();
            for position in end - body.terminators(block).len()..end {
                for operand in body.uses_mut(body.insts(block)[position]) {
                    if let Operand::Block(target) = operand {
                        *target = self.leads_to[*target];
                    }
                }
            }
        }
        self.rotate_loops(body);
        body.reorder_blocks(&self.order);
        for block in body.blocks() {
            fuse_else(body, exec, block, MaskOps::of(wave));
            fold_branch(body, block);
        }
    }

    /// Drops a restore of EXEC that only `s_endpgm` follows.
    fn drop_last_exec_restore(&self, body: &mut Body, exec: &ExecLowering, block: Block) {
        let &[enable, mut last] = body.insts(block) else { return };
        if let &[Operand::Block(next)] = body.uses(last)
            && self.leads_to[next] != Block::NONE
        {
            last = body.insts(self.leads_to[next])[0];
        }
        if exec.change(enable) == Some(ExecChange::EnableLanes) && is(body, last, Pseudo::S_ENDPGM)
        {
            body.insts_mut(block).remove(0);
        }
    }

    /// Loop rotation: puts a header that tests for the exit after its latch, so that an iteration
    /// has one branch.
    fn rotate_loops(&mut self, body: &Body) {
        // The latch that each header follows.
        let latches = &mut self.leads_to;
        latches.reset(body.block_count(), Block::NONE);
        let header_of = |latch: Block| match *body.terminators(latch) {
            [jump] => body.uses(jump).first()?.as_block().filter(|&header| header < latch),
            _ => None,
        };
        for pair in self.order.windows(2) {
            if let Some(header) = header_of(pair[0])
                && pair[0] < pair[1]
                && body.terminators(header).len() == 2
                && body.successors(header).any(|exit| exit == pair[1])
            {
                tracing::debug!(%header, "rotated a loop");
                latches[header] = pair[0];
            }
        }
        let stays = self.order.iter().copied().filter(|&block| latches[block] == Block::NONE);
        let follower = |block| header_of(block).filter(|&header| latches[header] == block);
        self.order = stays.flat_map(|block| [Some(block), follower(block)]).flatten().collect();
    }
}

/// Joins the two instructions of an `SI_ELSE`, if no copy came between them.
fn fuse_else(body: &mut Body, exec: &ExecLowering, block: Block, ops: &MaskOps) {
    if let [enable, disable, ..] = *body.insts(block)
        && is(body, enable, ops.or_save)
        && is(body, disable, ops.xor)
        && exec.change(disable).is_some()
    {
        body.set_opcode(enable, opcode(ops.and_not_save));
        body.insts_mut(block).remove(1);
    }
}

fn is(body: &Body, inst: Inst, pseudo: Pseudo) -> bool {
    body.opcode(inst) == opcode(pseudo)
}

/// Drops a conditional branch that skips too little, or inverts one so that it can fall through.
fn fold_branch(body: &mut Body, block: Block) {
    let &[.., test, jump] = body.insts(block) else { return };
    let opposite =
        |&[a, b]: &[Pseudo; 2]| is(body, test, a).then_some(b).or(is(body, test, b).then_some(a));
    let Some(opposite) = OPPOSITES.iter().find_map(opposite) else { return };
    let &[Operand::Block(other)] = body.uses(jump) else { return };
    let (taken, next) = (body.uses(test)[0].block(), Block::new(block.index() + 1));
    let skips_little = is(body, test, Pseudo::S_CBRANCH_EXECZ)
        && (other, taken.index()) == (next, next.index() + 1)
        && is_harmless_without_lanes(body, other, taken);
    if taken == other || skips_little {
        tracing::debug!(%block, skips_little, "dropped a conditional branch");
        let list = body.insts_mut(block);
        list.remove(list.len() - 2);
    } else if taken == next {
        body.set_opcode(test, opcode(opposite));
        body.uses_mut(test)[0] = other.into();
        body.uses_mut(jump)[0] = taken.into();
    }
}

/// Whether `block` has only a little arithmetic, and then goes to `join`.
fn is_harmless_without_lanes(body: &Body, block: Block, join: Block) -> bool {
    let Some((&jump, rest)) = body.insts(block).split_last() else { return false };
    let is_cheap = |&inst: &Inst| {
        pseudo_of(body, inst).map(Pseudo::info).is_some_and(|info| {
            let is_branch = info.flags.contains(PseudoFlags::BRANCH);
            info.opcode.is_some_and(|op| matches!(op.info().class, Class::Salu | Class::Valu))
                && !is_branch
        }) && body.props(inst) == Props::empty()
    };
    rest.len() <= SHORT_REGION
        && is(body, jump, Pseudo::S_BRANCH)
        && body.uses(jump) == [join.into()]
        && rest.iter().all(is_cheap)
}
