//! Checks that the execution mask is balanced: lanes that are turned off are always turned on
//! again, in the order of brackets.

use crate::analysis::cfg::Cfg;
use crate::ir::{Block, Body, Inst, Reg, SideTable, op};
use crate::{Error, Result};

/// A region is named by the block whose terminator turns lanes off. That of the whole function is
/// `NONE`.
#[derive(Debug, Default)]
pub(super) struct BalanceChecker {
    /// The region in which control arrives at each block.
    arrives_in: SideTable<Block, Option<Block>>,
    /// The region around each region.
    outer: SideTable<Block, Block>,
    /// The region that starts at each header, and the one that ends at each join.
    starts: SideTable<Block, Block>,
    ends: SideTable<Block, Block>,
    is_traced: SideTable<Reg, bool>,
    untraced: Vec<Reg>,
}

fn fail<T>(body: &Body, inst: Inst, message: String) -> Result<T> {
    Err(Error::invalid(body.loc(inst), format!("the execution mask is unbalanced: {message}")))
}

/// The mask of the lanes that a region's branch turns off.
fn waiting(body: &Body, region: Block) -> Reg {
    let branch = body.terminator(region);
    body.defs(branch).first().unwrap_or(&body.uses(branch)[0]).reg()
}

impl BalanceChecker {
    /// Needs a layout in which only back edges go backwards.
    pub fn run(&mut self, body: &Body, cfg: &Cfg) -> Result<()> {
        let count = body.block_count();
        self.arrives_in.reset(count, None);
        self.outer.reset(count, Block::NONE);
        self.find_brackets(body, cfg)?;
        for block in body.blocks() {
            let mut region = self.resume(body, block)?;
            if self.starts[block] != Block::NONE {
                self.outer[self.starts[block]] = region;
                region = self.starts[block];
            }
            let branch = body.terminator(block);
            match body.opcode(branch) {
                op::G_DIVERGE_IF | op::G_DIVERGE_ELSE => {
                    self.outer[block] = std::mem::replace(&mut region, block);
                }
                op::G_RETURN if region != Block::NONE => {
                    return fail(body, branch, format!("lanes still wait since {region}"));
                }
                _ => {}
            }
            for &succ in cfg.succs(block) {
                let is_right = match self.starts[succ] {
                    latch if latch != Block::NONE && succ <= block => {
                        (block, region) == (latch, latch)
                    }
                    _ => *self.arrives_in[succ].get_or_insert(region) == region,
                };
                if !is_right {
                    let message = format!("different lanes wait on the paths that reach {succ}");
                    return fail(body, branch, message);
                }
            }
        }
        Ok(())
    }

    fn find_brackets(&mut self, body: &Body, cfg: &Cfg) -> Result<()> {
        self.starts.reset(body.block_count(), Block::NONE);
        self.ends.reset(body.block_count(), Block::NONE);
        self.is_traced.reset(body.reg_count(), false);
        for block in body.blocks() {
            let branch = body.terminator(block);
            let (opcode, uses) = (body.opcode(branch), body.uses(branch));
            if !matches!(opcode, op::G_DIVERGE_IF | op::G_DIVERGE_ELSE | op::G_DIVERGE_LOOP) {
                continue;
            }
            let (taken, join) = (uses[1].block(), uses[2].block());
            let is_loop = opcode == op::G_DIVERGE_LOOP;
            let is_shared = self.ends[join] != Block::NONE || is_loop && cfg.preds(join).len() > 1;
            if join <= block || join == taken || is_shared || is_loop != (taken <= block) {
                let name = body.info(branch).name;
                let way = if is_loop { "back" } else { "forward" };
                let message = format!("{name} must go {way}, or else to a later block of its own");
                return fail(body, branch, message);
            }
            self.ends[join] = block;
            if is_loop {
                self.starts[taken] = block;
                self.trace_loop_mask(body, branch, taken)?;
            }
        }
        Ok(())
    }

    /// A loop's mask must start empty, and only ever gain lanes.
    fn trace_loop_mask(&mut self, body: &Body, branch: Inst, header: Block) -> Result<()> {
        let mask = body.uses(branch)[0].reg();
        let is_carried = |phi| {
            body.phi_inputs(phi).all(|(value, pred)| {
                if pred < header { body.constant(value) == Some(0) } else { value == mask }
            })
        };
        let carriers = body.phis(header).iter().filter(|&&phi| is_carried(phi));
        carriers.for_each(|&phi| self.is_traced[body.result(phi)] = true);
        self.untraced.clear();
        self.untraced.push(mask);
        while let Some(reg) = self.untraced.pop() {
            if std::mem::replace(&mut self.is_traced[reg], true) {
                continue;
            }
            let def = body.def(reg);
            match body.opcode(def) {
                op::G_DIVERGE_BREAK => self.untraced.push(body.uses(def)[1].reg()),
                op::PHI => self.untraced.extend(body.used_regs(def)),
                _ => {
                    let message = format!("{mask} does not gather the lanes that leave its loop");
                    return fail(body, branch, message);
                }
            }
        }
        Ok(())
    }

    /// The region that a block's own code runs in, once it has resumed the lanes that wait for it.
    fn resume(&self, body: &Body, block: Block) -> Result<Block> {
        let (region, ended) = (self.arrives_in[block].unwrap_or(Block::NONE), self.ends[block]);
        let mut insts = &body.insts(block)[body.phis(block).len()..];
        let is_resuming = |inst| matches!(body.opcode(inst), op::G_RECONVERGE | op::G_DIVERGE_ELSE);
        if ended != Block::NONE {
            let (first, mask) = (insts[0], waiting(body, ended));
            if region != ended || !is_resuming(first) || body.uses(first)[0] != mask.into() {
                let message = format!("{block} must start by resuming the lanes in {mask}");
                return fail(body, first, message);
            }
            insts = &insts[1..];
        }
        if let Some(&stray) = insts.iter().find(|&&inst| is_resuming(inst)) {
            return fail(body, stray, format!("no lanes wait for this {}", body.info(stray).name));
        }
        Ok(if ended == Block::NONE { region } else { self.outer[ended] })
    }
}
