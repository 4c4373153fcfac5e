//! Gives each irreducible loop one entry without duplicating code, as LLVM's FixIrreducible does.
//!
//! A nest of irreducible loops becomes a single loop. Its new header takes every edge into the nest
//! and every back edge to one of its headers, and dispatches each lane by the number of its target.
//! A lane has one target at a time, so the phis of all the targets share the header's phis.
//!
//! A large nest is a state machine. Every edge between two of its states takes the new header too,
//! since each state that lanes wait for would need a mask, and registers for its phis.

use super::edit::{Constants, append, append_value};
use super::repair::{Rerouted, SsaRepair};
use crate::analysis::cfg::{Groups, Structure};
use crate::ir::{Block, Body, Entity, Inst, IntPredicate, Operand, Reg, SideTable, Type, op};
use crate::{Loc, Result};
use hashbrown::HashMap;

/// A nest with more irreducible loops than this is taken for a state machine.
const FEW_LOOPS: u32 = 4;

/// An edge that is to pass through a new header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    to: Block,
    from: Block,
}

/// Needs sorted blocks, and leaves them unsorted.
pub(super) fn make_reducible(
    body: &mut Body,
    structure: &Structure,
    repair: &mut SsaRepair,
    constants: &mut Constants,
) -> Result<()> {
    let edges = edges_by_nest(structure);
    for root in structure.cfg.blocks().filter(|&root| !edges.get(root).is_empty()) {
        let mut edges = edges.get(root).to_vec();
        edges.sort_unstable();
        edges.dedup();
        let loc = body.loc(body.terminator(root));
        let header = body.new_block();
        tracing::debug!(%root, %header, edges = edges.len(), "gave an irreducible loop one entry");
        Nest { body, constants, header, phis: Vec::new(), loc }.build(&edges)?;
    }
    constants.place(body);
    repair.compute_dominators(body);
    repair.finish(body, Rerouted::RoundNewCycles, |from, _| from)
}

/// The edges to reroute, for the outermost header of each nest.
fn edges_by_nest(Structure { cfg, loops, .. }: &Structure) -> Groups<Block, Edge> {
    let mut entries = loops.side_entries().to_vec();
    // Outermost first, so that a walk outwards can stop where an earlier one has been.
    entries.sort_by_key(|entry| entry.outermost);
    let mut is_irreducible = SideTable::filled(cfg.block_count(), false);
    for entry in &entries {
        let mut around = loops.outer(entry.to);
        while let Some(header) = around.filter(|&header| header >= entry.outermost)
            && !std::mem::replace(&mut is_irreducible[header], true)
        {
            around = loops.outer(header);
        }
    }
    let mut roots = SideTable::filled(cfg.block_count(), Block::NONE);
    let mut edges = Groups::default();
    let mut sizes = SideTable::filled(cfg.block_count(), 0);
    let mut is_target = is_irreducible.clone();
    for to in cfg.blocks().filter(|&block| is_irreducible[block]) {
        let outer = loops.outer(to).filter(|&outer| is_irreducible[outer]);
        roots[to] = outer.map_or(to, |outer| roots[outer]);
        sizes[roots[to]] += 1;
        for &from in cfg.preds(to).iter().filter(|&&from| outer.is_none() || to <= from) {
            edges.add(roots[to], Edge { to, from });
        }
    }
    for entry in entries.iter().filter(|entry| roots[entry.outermost] == entry.outermost) {
        edges.add(entry.outermost, Edge { to: entry.to, from: entry.from });
        is_target[entry.to] = true;
    }
    // A block belongs to the state from which all its forward edges come, or else starts one.
    let mut states = SideTable::filled(cfg.block_count(), Block::ENTRY);
    for to in cfg.blocks() {
        let mut before = cfg.preds(to).iter().filter(|&&from| from < to).map(|&from| states[from]);
        let state = before.next().filter(|&first| !is_target[to] && before.all(|it| it == first));
        let nest = loops.outer(to).filter(|&it| is_irreducible[it]).map(|it| roots[it]);
        states[to] = state.unwrap_or(to);
        if let Some(root) = nest.filter(|&root| state.is_none() && sizes[root] > FEW_LOOPS) {
            let forward = cfg.preds(to).iter().filter(|&&from| from < to);
            forward.for_each(|&from| edges.add(root, Edge { to, from }));
        }
    }
    edges.finish(cfg.block_count());
    edges
}

/// Builds the new header of one nest.
struct Nest<'a> {
    body: &'a mut Body,
    constants: &'a mut Constants,
    header: Block,
    phis: Vec<Inst>,
    loc: Loc,
}

impl Nest<'_> {
    /// `edges` are sorted by target, and have at least two.
    fn build(&mut self, edges: &[Edge]) -> Result<()> {
        let sources: Vec<Block> = edges.iter().map(|&edge| self.reroute(edge)).collect();
        let selector = self.new_phi(Type::I32, &sources)?;
        let mut targets: Vec<Block> = edges.iter().map(|edge| edge.to).collect();
        for (row, target) in targets.iter().enumerate() {
            let number = self.constants.int(self.body, Type::I32, target.index());
            self.body.uses_mut(selector)[2 * row] = number.into();
        }
        targets.dedup();
        let tests = self.dispatch(self.body.result(selector), &targets);

        let mut shared: HashMap<(Type, usize), Inst> = HashMap::new();
        let mut used: HashMap<Type, usize> = HashMap::new();
        for (&to, &test) in targets.iter().zip(&tests) {
            used.clear();
            for position in 0..self.body.phis(to).len() {
                let phi = self.body.insts(to)[position];
                let ty = self.body.ty(self.body.result(phi));
                let key = (ty, *used.entry(ty).and_modify(|count| *count += 1).or_default());
                let carrier = match shared.get(&key) {
                    Some(&carrier) => carrier,
                    None => *shared.entry(key).or_insert(self.new_phi(ty, &sources)?),
                };
                self.carry(phi, Edge { to, from: test }, carrier, edges);
            }
        }
        self.body.insts_mut(self.header).splice(..0, self.phis.drain(..));
        Ok(())
    }

    /// Ends the header in a binary search, and gives the block that branches to each target.
    fn dispatch(&mut self, wanted: Reg, targets: &[Block]) -> Vec<Block> {
        let mut tests = vec![Block::NONE; targets.len()];
        let mut unsplit = vec![(self.header, 0..targets.len())];
        while let Some((test, range)) = unsplit.pop() {
            let middle = range.start.midpoint(range.end);
            let [below, above] = [range.start..middle, middle..range.end].map(|half| {
                if half.len() == 1 {
                    tests[half.start] = test;
                    return Operand::Block(targets[half.start]);
                }
                let next = self.body.new_block();
                unsplit.push((next, half));
                Operand::Block(next)
            });
            let bound = self.constants.int(self.body, Type::I32, targets[middle].index());
            let uses = [IntPredicate::Ult.into(), wanted.into(), bound.into()];
            let is_below = append_value(self.body, test, op::G_ICMP, &uses, self.loc);
            append(self.body, test, op::G_BRCOND, &[is_below.into(), below, above], self.loc);
        }
        tests
    }

    /// Redirects an edge to the header, splitting it if need be. Returns the header's new
    /// predecessor.
    fn reroute(&mut self, Edge { to, from }: Edge) -> Block {
        if self.body.opcode(self.body.terminator(from)) == op::G_BR {
            self.body.redirect(from, to, self.header);
            return from;
        }
        let split = self.body.new_block();
        self.body.redirect(from, to, split);
        append(self.body, split, op::G_BR, &[self.header.into()], self.loc);
        split
    }

    /// A phi of the header, undefined so far.
    fn new_phi(&mut self, ty: Type, sources: &[Block]) -> Result<Inst> {
        let none = Operand::Reg(self.constants.undefined(self.body, ty));
        let inputs: Vec<_> = sources.iter().flat_map(|&from| [none, from.into()]).collect();
        let (phi, _) = self.body.new_value(op::PHI, ty, &inputs, self.loc);
        self.phis.push(phi);
        self.body.check_size(self.loc).map(|()| phi)
    }

    /// Moves a phi's rerouted inputs to `carrier`, which then reaches it along `arrival`.
    fn carry(&mut self, phi: Inst, arrival: Edge, carrier: Inst, edges: &[Edge]) {
        let mut kept = vec![self.body.result(carrier).into(), Operand::Block(arrival.from)];
        for (value, from) in self.body.phi_inputs(phi).collect::<Vec<_>>() {
            match edges.binary_search(&Edge { from, ..arrival }) {
                Ok(row) => self.body.uses_mut(carrier)[2 * row] = value.into(),
                Err(_) => kept.extend([Operand::Reg(value), Operand::Block(from)]),
            }
        }
        self.body.set_uses(phi, &kept);
    }
}
