//! Chooses the MFMA accumulators that go in AGPRs.
//!
//! A chain is the MFMAs that pass one accumulator along, with the phis and copies between them. All
//! of a chain is in one file, so the accumulator changes file only where the chain starts and ends.

use super::descriptors::is_mfma;
use super::tuples::class_of;
use crate::machine::instructions::pseudo_of;
use crate::regalloc::code::{File, NONE};
use crate::regalloc::named::is_in_agprs;
use gisel::analysis::cfg::{find_root, reset_roots};
use gisel::ir::{Body, InlineAsm, Inst, Reg, SideTable, op};
use gisel_amdgpu_isa::{OperandName, PseudoInfo};

#[derive(Clone, Copy)]
struct Chain {
    width: u32,
    is_chosen: bool,
}

#[derive(Default)]
pub struct Accumulators {
    chains: Vec<Chain>,
    /// A union-find forest of chains. The earliest of a set is its root.
    parents: SideTable<u32, u32>,
    chain_of: SideTable<Reg, u32>,
    stack: Vec<(Reg, u32)>,
}

fn mfmas(body: &Body) -> impl Iterator<Item = (Inst, &'static PseudoInfo)> {
    let insts = body.blocks().flat_map(|block| body.insts(block));
    insts.filter_map(|&inst| Some((inst, pseudo_of(body, inst)?.info()))).filter(|it| is_mfma(it.1))
}

pub fn has_mfma(body: &Body) -> bool {
    mfmas(body).next().is_some()
}

impl Accumulators {
    /// Chooses chains, in order, while their widths add up to at most `quota`.
    pub fn choose(&mut self, body: &Body, mut quota: u32) {
        self.chains.clear();
        self.chain_of.reset(body.reg_count(), NONE);
        body.inline_asm().for_each(|inst| self.start_at_assembly(body, inst));
        for (inst, info) in mfmas(body) {
            let Some(result) = body.defined_regs(inst).next() else { continue };
            let (chain, width) = (self.chains.len() as u32, class_of(body, result).1.into());
            self.chains.push(Chain { width, is_chosen: false });
            self.chain_of[result] = chain;
            let accumulator =
                info.position(OperandName::Src2).map(|it| it - usize::from(info.defs));
            let accumulator = accumulator.and_then(|index| body.uses(inst).get(index)?.as_reg());
            self.stack.extend(accumulator.map(|accumulator| (accumulator, chain)));
        }
        reset_roots(&mut self.parents, self.chains.len());
        while let Some((reg, chain)) = self.stack.pop() {
            let (known, def) = (self.chain_of[reg], body.def(reg));
            let passes_on = matches!(body.opcode(def), op::COPY | op::REG_SEQUENCE | op::PHI);
            if known == NONE && passes_on && class_of(body, reg).0 == File::Vector {
                self.chain_of[reg] = chain;
                self.stack.extend(body.used_regs(def).map(|source| (source, chain)));
            } else if known != NONE && body.opcode(def) != op::REG_SEQUENCE {
                // Chains that only share their initial value stay apart.
                let [one, other] = [known, chain].map(|it| find_root(&mut self.parents, it));
                self.parents[one.max(other)] = one.min(other);
            }
        }
        for index in 0..self.chains.len() {
            let (parent, width) = (self.parents[index as u32] as usize, self.chains[index].width);
            self.chains[index].is_chosen = if parent == index {
                tracing::debug!(width, in_agprs = width <= quota, "accumulator chain");
                quota.checked_sub(width).map(|left| quota = left).is_some()
            } else {
                self.chains[parent].is_chosen
            };
        }
    }

    /// Each operand that inline assembly wants in AGPRs has a chain, which needs no quota.
    fn start_at_assembly(&mut self, body: &Body, inst: Inst) {
        let (statement, outputs) = (InlineAsm::of(body.uses(inst)), body.defs(inst).len());
        for (index, (constraint, &operand)) in
            statement.constraints.iter().zip(body.operands(inst)).enumerate()
        {
            let Some(reg) = operand.as_reg().filter(|_| is_in_agprs(body, constraint, operand))
            else {
                continue;
            };
            let chain = self.chains.len() as u32;
            self.chains.push(Chain { width: 0, is_chosen: false });
            if index < outputs { self.chain_of[reg] = chain } else { self.stack.push((reg, chain)) }
        }
    }

    /// Whether `reg` belongs to a chosen chain.
    pub fn is_in_agprs(&self, reg: Reg) -> bool {
        self.chains.get(self.chain_of[reg] as usize).is_some_and(|chain| chain.is_chosen)
    }
}
