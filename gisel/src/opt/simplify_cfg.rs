//! Simplifies the control-flow graph in one walk from its end to its start.
//!
//! The walk edits a graph of its own, in which an edge knows its place in its target's phis and a
//! block is a chain of the original ones. Each step then costs the same however many predecessors
//! and instructions there are, and the body is rebuilt once.

use super::cursor::Cursor;
use crate::analysis::Analyses;
use crate::analysis::cfg::{BlockSorter, Cfg};
use crate::analysis::cost::{is_pure, size, words};
use crate::ir::{Block, Body, Inst, Opcode, Operand, Reg, SideTable, Type, op};
use crate::rewrite::Emit;

/// What may run needlessly, in simple operations, to save a branch that lanes may disagree on.
const MAX_SPECULATED: u32 = 12;
const MAX_SELECTS: u32 = 16;
/// The cost of what must not run needlessly.
const NEVER: u32 = 1 << 16;

#[derive(Clone, Copy)]
struct Edge {
    /// [`Block::NONE`] once the edge is gone.
    from: Block,
    to: Block,
}

/// Edges are indices into `CfgSimplifier::edges`.
#[derive(Clone, Copy)]
enum Exit {
    Jump(usize),
    Branch(Reg, [usize; 2]),
    Leave,
}

#[derive(Clone, Copy)]
struct Node {
    exit: Exit,
    terminator: Inst,
    /// The edges that first led here are numbered from this, in the order of the phis' inputs.
    first_edge: usize,
    preds: u32,
    phis: usize,
    is_loop_header: bool,
    /// Of all between the phis and the terminator.
    is_empty: bool,
    cost: u32,
    /// The chain of blocks that have been merged into this one.
    next: Block,
    last: Block,
}

#[derive(Default)]
pub(super) struct CfgSimplifier {
    sorter: BlockSorter,
    nodes: SideTable<Block, Node>,
    edges: Vec<Edge>,
    /// The value of each phi that has turned out to have only one.
    aliases: SideTable<Reg, Reg>,
    incoming: SideTable<Block, Reg>,
    operands: Vec<Operand>,
    has_aliases: bool,
}

impl CfgSimplifier {
    pub(super) fn run(&mut self, cursor: &mut Cursor, analyses: &mut Analyses) -> bool {
        if cursor.body.block_count() <= 1 {
            return false;
        }
        let mut changed = fold_known_branches(cursor);
        if changed {
            self.sorter.run(cursor.body);
        }
        let cfg = analyses.cfg(cursor.body);
        self.build_graph(cursor.body, cfg);
        for block in cfg.blocks().rev() {
            while self.step(cursor, block) {
                changed = true;
            }
        }
        if changed {
            self.rebuild(cursor.body);
            cursor.commit();
            self.sorter.run(cursor.body);
        }
        changed
    }

    fn build_graph(&mut self, body: &mut Body, cfg: &Cfg) {
        self.has_aliases = false;
        self.nodes.clear();
        self.edges.clear();
        self.aliases.reset(body.reg_count(), Reg::NONE);
        self.incoming.reset(body.block_count(), Reg::NONE);
        for block in body.blocks() {
            let (preds, phis) = (cfg.preds(block), body.phis(block).len());
            for position in 0..phis {
                let phi = body.insts(block)[position];
                if body.phi_inputs(phi).map(|(_, from)| from).eq(preds.iter().copied()) {
                    continue;
                }
                body.phi_inputs(phi).for_each(|(value, from)| self.incoming[from] = value);
                self.operands.clear();
                let input = |&from: &Block| [Operand::Reg(self.incoming[from]), from.into()];
                self.operands.extend(preds.iter().flat_map(input));
                body.set_uses(phi, &self.operands);
            }
            let middle = &body.insts(block)[phis..body.insts(block).len() - 1];
            let add =
                |sum, &inst| Some(sum + cost(body, inst)).filter(|&sum| sum <= MAX_SPECULATED);
            let is_loop_header = preds.last().is_some_and(|&pred| pred >= block);
            let may_move = block != Block::ENTRY && !is_loop_header;
            let cost = may_move.then(|| middle.iter().try_fold(0, add)).flatten();
            self.nodes.push(Node {
                exit: Exit::Leave,
                terminator: body.terminator(block),
                first_edge: self.edges.len(),
                preds: preds.len() as u32,
                phis,
                is_loop_header,
                is_empty: middle.is_empty(),
                cost: cost.unwrap_or(NEVER),
                next: Block::NONE,
                last: block,
            });
            self.edges.extend(preds.iter().map(|&from| Edge { from, to: block }));
        }
        for block in body.blocks() {
            let edge = |to: Operand| {
                let before = cfg.preds(to.block()).partition_point(|&pred| pred < block);
                self.nodes[to.block()].first_edge + before
            };
            let terminator = body.terminator(block);
            self.nodes[block].exit = match (body.opcode(terminator), body.uses(terminator)) {
                (op::G_BR, &[to]) => Exit::Jump(edge(to)),
                (op::G_BRCOND, &[condition, yes, no]) => {
                    Exit::Branch(condition.reg(), [edge(yes), edge(no)])
                }
                _ => Exit::Leave,
            };
        }
    }

    /// Makes one improvement to the end of `block`, if there is any.
    fn step(&mut self, cursor: &mut Cursor, block: Block) -> bool {
        match self.nodes[block].exit {
            Exit::Leave => false,
            Exit::Jump(edge) => self.merge(cursor.body, block, edge) || self.bypass(block, edge),
            Exit::Branch(condition, edges) => {
                self.drop_impossible(cursor.body, block, edges)
                    || self.make_selects(cursor, block, condition, edges)
                    || (0..2)
                        .any(|side| self.join_conditions(cursor, block, condition, edges, side))
                    || (0..2).any(|side| self.bypass(block, edges[side]))
                    || (0..2)
                        .any(|side| self.skip_edge_block(cursor, block, condition, edges, side))
            }
        }
    }

    /// The target of an edge, if no other edge leads there.
    fn sole_target(&self, edge: usize) -> Option<Block> {
        let Edge { from, to } = self.edges[edge];
        (self.nodes[to].preds == 1 && to > from).then_some(to)
    }

    fn remove(&mut self, edge: usize) {
        self.edges[edge].from = Block::NONE;
        self.nodes[self.edges[edge].to].preds -= 1;
    }

    fn set_exit(&mut self, block: Block, exit: Exit) {
        match exit {
            Exit::Jump(edge) => self.edges[edge].from = block,
            Exit::Branch(_, edges) => edges.iter().for_each(|&edge| self.edges[edge].from = block),
            Exit::Leave => {}
        }
        self.nodes[block].exit = exit;
    }

    /// The position among its target's phi operands of the value that comes along an edge.
    fn input_position(&self, edge: usize) -> usize {
        2 * (edge - self.nodes[self.edges[edge].to].first_edge)
    }

    /// Appends the instructions of an edge's sole target to the block that it comes from.
    fn absorb(&mut self, body: &Body, edge: usize) {
        let Edge { from, to } = self.edges[edge];
        let absorbed = self.nodes[to];
        for &phi in &body.insts(to)[..absorbed.phis] {
            self.aliases[body.result(phi)] = body.uses(phi)[self.input_position(edge)].reg();
            self.has_aliases = true;
        }
        self.remove(edge);
        let last = std::mem::replace(&mut self.nodes[from].last, absorbed.last);
        self.nodes[last].next = to;
        let node = &mut self.nodes[from];
        node.is_empty &= absorbed.is_empty;
        node.cost = (node.cost + absorbed.cost).min(NEVER);
    }

    fn merge(&mut self, body: &Body, block: Block, edge: usize) -> bool {
        let Some(next) = self.sole_target(edge) else { return false };
        tracing::trace!(%block, %next, "merged");
        self.absorb(body, edge);
        self.set_exit(block, self.nodes[next].exit);
        self.nodes[block].terminator = self.nodes[next].terminator;
        true
    }

    /// Sends an edge past an empty block, to one with no phis. Loops keep their preheaders and
    /// latches, where lanes meet.
    fn bypass(&mut self, block: Block, edge: usize) -> bool {
        let middle = self.edges[edge].to;
        let Node { exit: Exit::Jump(onward), is_empty: true, phis: 0, .. } = self.nodes[middle]
        else {
            return false;
        };
        let end = self.edges[onward].to;
        if middle <= block
            || end <= middle
            || self.nodes[end].phis > 0
            || self.nodes[end].is_loop_header
        {
            return false;
        }
        tracing::trace!(%block, %middle, "bypassed an empty block");
        self.edges[edge].to = end;
        self.nodes[end].preds += 1;
        self.nodes[middle].preds -= 1;
        if self.nodes[middle].preds == 0 {
            self.remove(onward);
        }
        true
    }

    /// Lets a branch take over the jump of an empty block that only it leads to.
    fn skip_edge_block(
        &mut self,
        cursor: &mut Cursor,
        block: Block,
        condition: Reg,
        mut edges: [usize; 2],
        side: usize,
    ) -> bool {
        let Some(middle) = self.sole_target(edges[side]) else { return false };
        let Node { exit: Exit::Jump(onward), is_empty: true, phis: 0, .. } = self.nodes[middle]
        else {
            return false;
        };
        let end = self.edges[onward].to;
        let is_preheader = self.nodes[end].is_loop_header && end > middle;
        // An inner loop's test must not also be the end of the outer loop, or neither is rotated.
        let is_outer_latch = end < block && self.nodes[block].is_loop_header;
        if is_preheader || is_outer_latch || end == self.edges[edges[1 - side]].to {
            return false;
        }
        tracing::trace!(%block, %middle, "removed an empty block");
        cursor.move_hint(self.nodes[middle].terminator, self.nodes[block].terminator);
        self.remove(edges[side]);
        edges[side] = onward;
        self.set_exit(block, Exit::Branch(condition, edges));
        true
    }

    /// A branch never goes to a block that is only `unreachable`.
    fn drop_impossible(&mut self, body: &Body, block: Block, edges: [usize; 2]) -> bool {
        let is_impossible = |&side: &usize| {
            let node = &self.nodes[self.edges[edges[side]].to];
            node.is_empty && body.opcode(node.terminator) == op::G_UNREACHABLE
        };
        let Some(side) = (0..2).find(is_impossible) else { return false };
        tracing::trace!(%block, "dropped an edge to unreachable");
        self.remove(edges[side]);
        self.set_exit(block, Exit::Jump(edges[1 - side]));
        true
    }

    /// Turns a diamond or a triangle of cheap blocks into selects.
    fn make_selects(
        &mut self,
        cursor: &mut Cursor,
        block: Block,
        condition: Reg,
        edges: [usize; 2],
    ) -> bool {
        // Each side arrives by its own edge, or by the jump of a block that runs only on that side.
        let [yes, no] = edges.map(|edge| {
            let arm = self.sole_target(edge).and_then(|arm| match self.nodes[arm] {
                Node { exit: Exit::Jump(onward), cost, .. } => Some((onward, cost)),
                _ => None,
            });
            [Some((edge, 0)), arm].into_iter().flatten()
        });
        let mut pairs = yes.flat_map(|yes| no.clone().map(move |no| ([yes.0, no.0], yes.1 + no.1)));
        let meeting = pairs.find(|&([yes, no], _)| self.edges[yes].to == self.edges[no].to);
        let Some((arrivals, cost)) = meeting else { return false };
        if cost > MAX_SPECULATED || !self.are_selects_cheap(cursor.body, arrivals) {
            return false;
        }
        tracing::debug!(%block, cost, "made selects of a branch");
        for side in (0..2).filter(|&side| arrivals[side] != edges[side]) {
            self.absorb(cursor.body, edges[side]);
        }
        self.unite(cursor, block, condition, arrivals);
        self.set_exit(block, Exit::Jump(arrivals[0]));
        true
    }

    /// Makes one branch of two that share a target, as `a && b` and `a || b` do.
    fn join_conditions(
        &mut self,
        cursor: &mut Cursor,
        block: Block,
        first: Reg,
        edges: [usize; 2],
        side: usize,
    ) -> bool {
        let Some(middle) = self.sole_target(edges[side]) else { return false };
        let Node { exit: Exit::Branch(second, mut onward), cost, .. } = self.nodes[middle] else {
            return false;
        };
        let shared = self.edges[edges[1 - side]].to;
        let Some(shared_side) = onward.iter().position(|&edge| self.edges[edge].to == shared)
        else {
            return false;
        };
        let mut arrivals = edges;
        arrivals[side] = onward[shared_side];
        if cost > MAX_SPECULATED / 2 || !self.are_selects_cheap(cursor.body, arrivals) {
            return false;
        }
        self.absorb(cursor.body, edges[side]);
        tracing::debug!(%block, cost, "joined two conditions");
        cursor.move_hint(self.nodes[middle].terminator, self.nodes[block].terminator);
        self.unite(cursor, block, first, arrivals);
        // A select, since the second condition may be poison where the first skipped it.
        let to_shared = cursor.constant(Type::I1, (shared_side == 0).into());
        let mut choices = [to_shared; 2];
        choices[side] = second;
        let condition = self.select(cursor, block, first, choices);
        onward[shared_side] = arrivals[0];
        self.set_exit(block, Exit::Branch(condition, onward));
        true
    }

    /// What a phi receives along two edges.
    fn inputs(&mut self, body: &Body, phi: Inst, edges: [usize; 2]) -> [Reg; 2] {
        edges.map(|edge| self.resolve(body.uses(phi)[self.input_position(edge)].reg()))
    }

    fn are_selects_cheap(&mut self, body: &Body, edges: [usize; 2]) -> bool {
        let join = self.edges[edges[0]].to;
        let mut total = 0;
        body.insts(join)[..self.nodes[join].phis].iter().all(|&phi| {
            let [yes, no] = self.inputs(body, phi, edges);
            total += if yes == no { 0 } else { words(body, yes) };
            total <= MAX_SELECTS
        })
    }

    /// Of two edges to one block keeps the first, which then brings selects of both their values.
    fn unite(&mut self, cursor: &mut Cursor, block: Block, condition: Reg, edges: [usize; 2]) {
        let join = self.edges[edges[0]].to;
        for position in 0..self.nodes[join].phis {
            let phi = cursor.body.insts(join)[position];
            let choices = self.inputs(cursor.body, phi, edges);
            if choices[0] != choices[1] {
                let chosen = self.select(cursor, block, condition, choices);
                cursor.body.uses_mut(phi)[self.input_position(edges[0])] = chosen.into();
            }
        }
        self.remove(edges[1]);
    }

    fn select(
        &mut self,
        cursor: &mut Cursor,
        block: Block,
        condition: Reg,
        [yes, no]: [Reg; 2],
    ) -> Reg {
        let node = &mut self.nodes[block];
        cursor.loc = cursor.body.loc(node.terminator);
        let result = cursor.before_terminator(node.last, |it| it.select(condition, yes, no));
        node.is_empty = false;
        node.cost = (node.cost + words(cursor.body, result)).min(NEVER);
        result
    }

    #[inline]
    fn resolve(&mut self, mut reg: Reg) -> Reg {
        let alias = |aliases: &SideTable<Reg, Reg>, reg| {
            aliases.get(reg).copied().filter(|&it| it != Reg::NONE)
        };
        while let Some(next) = alias(&self.aliases, reg) {
            self.aliases[reg] = alias(&self.aliases, next).unwrap_or(next);
            reg = self.aliases[reg];
        }
        reg
    }

    fn rebuild(&mut self, body: &mut Body) {
        let is_live =
            |nodes: &SideTable<Block, Node>, block| block == Block::ENTRY || nodes[block].preds > 0;
        for block in body.blocks() {
            if is_live(&self.nodes, block) {
                self.rebuild_block(body, block);
            }
        }
        for block in body.blocks() {
            if !is_live(&self.nodes, block) {
                body.insts_mut(block).clear();
            }
        }
        if self.has_aliases {
            body.replace_uses(|reg| self.resolve(reg));
        }
    }

    fn rebuild_block(&mut self, body: &mut Body, block: Block) {
        let Node { exit, terminator, first_edge, phis, mut next, .. } = self.nodes[block];
        let mut list = std::mem::take(body.insts_mut(block));
        for &phi in &list[..phis] {
            let mut sources = self.edges[first_edge..].iter().map(|edge| edge.from);
            body.rename_phi_inputs(phi, |_| sources.next().filter(|&from| from != Block::NONE));
            let result = body.result(phi);
            let values = body.used_regs(phi).map(|reg| self.resolve(reg));
            let mut others = values.filter(|&reg| reg != result);
            let only = others.next().filter(|&first| others.all(|other| other == first));
            drop(others);
            self.aliases[result] = only.unwrap_or(Reg::NONE);
            self.has_aliases |= only.is_some();
        }
        if self.has_aliases && phis > 0 {
            list.retain(|&inst| {
                body.opcode(inst) != op::PHI || self.aliases[body.result(inst)] == Reg::NONE
            });
        }
        list.pop();
        while let Some(node) = self.nodes.get(next) {
            let insts = body.insts(next);
            list.extend_from_slice(&insts[node.phis..insts.len() - 1]);
            next = node.next;
        }
        list.push(terminator);
        *body.insts_mut(block) = list;

        let target = |edge: usize| Operand::Block(self.edges[edge].to);
        match exit {
            Exit::Jump(edge) => set_branch(body, terminator, op::G_BR, &[target(edge)]),
            Exit::Branch(condition, [yes, no]) => {
                set_branch(
                    body,
                    terminator,
                    op::G_BRCOND,
                    &[condition.into(), target(yes), target(no)],
                );
            }
            Exit::Leave => {}
        }
    }
}

fn set_branch(body: &mut Body, inst: Inst, opcode: Opcode, uses: &[Operand]) {
    body.set_opcode(inst, opcode);
    body.set_uses(inst, uses);
}

/// Makes jumps of the branches that have no choice. Phis keep their inputs for the lost edges.
fn fold_known_branches(cursor: &mut Cursor) -> bool {
    let mut changed = false;
    for block in cursor.body.blocks() {
        let body = &*cursor.body;
        let branch = body.terminator(block);
        if let (op::G_BRCOND, &[condition, yes, no]) = (body.opcode(branch), body.uses(branch))
            && let Some(holds) = body.constant(condition.reg()).or((yes == no).then_some(1))
        {
            tracing::trace!(%block, "folded a branch");
            cursor.make_jump(branch, if holds != 0 { yes } else { no }.block());
            changed = true;
        }
    }
    changed
}

/// What it costs to run an instruction needlessly.
fn cost(body: &Body, inst: Inst) -> u32 {
    if is_pure(body, inst) { size(body, inst).min(NEVER) } else { NEVER }
}
