//! Structurization: plans the one path that a wave takes through divergent control flow, as LLVM's
//! `StructurizeCFG` does with flow blocks.
//!
//! Blocks are placed in a preorder of the dominator tree. The edges that have left a placed block
//! and not reached their target yet are kept in *bundles*: the wave stands at the source of one
//! bundle, and each lane is on any of its edges. A uniform branch starts a bundle for each edge, and
//! a divergent one a single bundle for both.
//!
//! A block whose bundles hold no other edges is simply branched to. Otherwise only some lanes want
//! it, so it runs under a mask, with all that it dominates, and then a join merges what leaves that
//! region with the edges that waited.

use crate::analysis::cfg::{Groups, Structure, find_root, reset_roots};
use crate::ir::{Block, Body, Entity, SideTable};

/// How deep masked regions nest within one loop. Each holds a mask in a register and needs a phi
/// for each live-out value. At this depth all open regions end, and the remaining blocks follow them.
const MAX_DEPTH: usize = 16;

/// The terminator that a block is to get.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Terminator {
    /// It keeps its return.
    Exit,
    /// On the block's own condition, if the targets differ.
    Uniform([Block; 2]),
    /// The lanes that are heading for `wanted` go to `taken`: that block, or one in front of it.
    If {
        wanted: Block,
        taken: Block,
        join: Block,
    },
    Else {
        taken: Block,
        join: Block,
    },
    Loop {
        header: Block,
        exit: Block,
    },
}

/// How the end of a divergent loop learns which lanes are done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LoopExits {
    /// Each exit adds its lanes to the loop's mask.
    AtExits,
    /// The done lanes are those that took no back edge. An exit from several nested loops then need
    /// not update each loop's mask.
    AtLatches,
}

/// What is planned for an old or a new block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub terminator: Terminator,
    /// The block whose waiting lanes run again from here.
    pub resumes: Option<Block>,
    /// An old block that takes the place of this new one.
    pub replaced_by: Option<Block>,
    /// The block that branches on a mask of the lanes heading for this one. The edges to this one
    /// must record their lanes in that mask.
    pub tested_in: Option<Block>,
    /// For each side of a uniform branch that is rerouted, the new block that splits its edge.
    pub edge_blocks: [Option<Block>; 2],
    /// For the header of a divergent loop.
    pub leaving: Option<LoopExits>,
    /// Its parent in the tree of [`Plan::build_tree`].
    pub parent: Block,
    /// It lies outside the loop that its parent heads.
    pub follows_loop: bool,
    /// For a header: the edges that leave its loop from outside any inner one.
    direct_exits: u32,
}

const NEW_STEP: Step = Step {
    terminator: Terminator::Exit,
    resumes: None,
    replaced_by: None,
    tested_in: None,
    edge_blocks: [None; 2],
    leaving: None,
    parent: Block::NONE,
    follows_loop: false,
    direct_exits: 0,
};

/// An edge of the old graph: a block, and which of its two successors. A bundle is named by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Edge(u32);

impl Entity for Edge {
    fn new(index: usize) -> Edge {
        Edge(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

impl Edge {
    fn of(block: Block, slot: usize) -> Edge {
        Edge::new(2 * block.index() + slot)
    }
}

/// Where the wave stands when its lanes are on a bundle's edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    /// On one side of a block's uniform branch.
    Side(Block, usize),
    /// At the end of an old block, whose ending is still open.
    Branch(Block),
    /// At the end of a new one.
    Join(Block),
}

/// Edges that the wave's lanes may be spread over, while the wave stands at one source.
#[derive(Clone, Copy, Debug)]
struct Bundle {
    /// `None` once the wave has been sent on from there.
    source: Option<Source>,
    /// How many of its edges have not reached their target.
    edges: u32,
}

#[derive(Clone, Copy, Debug)]
enum Task {
    /// Lead the wave to a block, and place it.
    Enter(Block),
    Place(Block),
    /// The loop began when there were `height` open bundles.
    EndLoop {
        header: Block,
        height: usize,
    },
    /// Ends the region that this block opened, unless that has been done.
    EndRegion(Block),
}

/// Blocks that run under a mask.
#[derive(Clone, Copy, Debug)]
struct Region {
    opener: Block,
    waiting: Edge,
    /// How many bundles were open before it.
    height: usize,
}

/// The new layout and terminators of one function.
#[derive(Debug, Default)]
pub(super) struct Plan {
    pub steps: SideTable<Block, Step>,
    pub layout: Vec<Block>,
    children: Groups<Block, Block>,
    /// The outermost finished loop around each block, while the tree is built.
    loop_roots: SideTable<Block, Block>,
    unfinished: Vec<Block>,
    bundle_roots: SideTable<Edge, Edge>,
    bundles: SideTable<Edge, Bundle>,
    open: Vec<Edge>,
    /// The bundles that the last search found.
    found: Vec<Edge>,
    tasks: Vec<Task>,
    /// The open regions, and how many of them lie outside each open loop.
    regions: Vec<Region>,
    loop_depths: Vec<usize>,
}

/// The header of the innermost loop around `from`, if the edge leaves that loop.
pub(super) fn exited_loop(
    Structure { loops, .. }: &Structure,
    from: Block,
    to: Block,
) -> Option<Block> {
    loops.innermost(from).filter(|&header| to != header && loops.outer(to) != Some(header))
}

impl Plan {
    /// Needs sorted blocks, reducible loops and at most one return. Adds empty blocks to the body.
    pub fn make(
        &mut self,
        body: &mut Body,
        structure: &Structure,
        is_divergent: impl Fn(&Body, Block) -> bool,
    ) {
        let count = structure.cfg.block_count();
        self.steps.reset(count, NEW_STEP);
        self.bundles.reset(2 * count, Bundle { source: None, edges: 0 });
        reset_roots(&mut self.bundle_roots, 2 * count);
        self.layout.clear();
        self.open.clear();
        self.build_tree(structure);
        self.tasks.push(Task::Place(Block::ENTRY));
        while let Some(task) = self.tasks.pop() {
            match task {
                Task::Enter(block) => {
                    self.enter(body, structure, block);
                    self.tasks.push(Task::Place(block));
                }
                Task::Place(block) => self.place(structure, block, is_divergent(body, block)),
                Task::EndLoop { header, height } => self.end_loop(body, structure, header, height),
                Task::EndRegion(opener) => {
                    if let Some(region) = self.regions.pop_if(|region| region.opener == opener) {
                        let other_side = self.other_side(structure, region);
                        self.end_region(body, structure, region, other_side);
                    }
                }
            }
        }
    }

    /// The dominator tree, except that what follows a loop hangs from its header, and the return
    /// comes last of all, where no lanes can still be waiting.
    fn build_tree(&mut self, structure: &Structure) {
        let Structure { cfg, dominators, loops } = structure;
        reset_roots(&mut self.loop_roots, cfg.block_count());
        self.unfinished.clear();
        let mut exit = None;
        let mut current_loop = None;
        for block in cfg.blocks() {
            while let Some(header) = current_loop.filter(|_| current_loop != loops.outer(block)) {
                while let Some(member) = self.unfinished.pop_if(|member| *member > header) {
                    self.loop_roots[member] = header;
                }
                current_loop = loops.outer(header);
            }
            current_loop = loops.innermost(block);
            self.unfinished.push(block);
            for &succ in cfg.succs(block) {
                if let Some(header) = exited_loop(structure, block, succ) {
                    self.steps[header].direct_exits += 1;
                }
            }
            let Some(idom) = dominators.idom(block) else { continue };
            if cfg.succs(block).is_empty() {
                exit = Some(block);
                continue;
            }
            let parent = find_root(&mut self.loop_roots, idom);
            self.children.add(parent, block);
            self.steps[block].parent = parent;
            self.steps[block].follows_loop =
                loops.is_header(parent) && loops.outer(block) != Some(parent);
        }
        if let Some(exit) = exit {
            self.children.add(Block::ENTRY, exit);
        }
        self.children.finish(cfg.block_count());
    }

    fn new_block(&mut self, body: &mut Body) -> Block {
        self.steps.push(NEW_STEP);
        let block = body.new_block();
        self.layout.push(block);
        block
    }

    fn open_bundle(&mut self, bundle: Edge, source: Source) {
        self.bundles[bundle].source = Some(source);
        self.open.push(bundle);
    }

    fn place(&mut self, structure: &Structure, block: Block, is_divergent: bool) {
        self.layout.push(block);
        let height = self.open.len();
        let (first, second) = (Edge::of(block, 0), Edge::of(block, 1));
        match *structure.cfg.succs(block) {
            [] => {}
            [_] => {
                self.bundles[first].edges = 1;
                self.open_bundle(first, Source::Branch(block));
            }
            _ if is_divergent => {
                self.bundle_roots[second] = first;
                self.bundles[first].edges = 2;
                self.open_bundle(first, Source::Branch(block));
            }
            _ => {
                self.steps[block].terminator = Terminator::Uniform([Block::NONE; 2]);
                for (slot, edge) in [first, second].into_iter().enumerate() {
                    self.bundles[edge].edges = 1;
                    self.open_bundle(edge, Source::Side(block, slot));
                }
            }
        }
        let children = self.children.get(block);
        let inside = children.partition_point(|&child| !self.steps[child].follows_loop);
        self.tasks.extend(children[inside..].iter().rev().copied().map(Task::Enter));
        if structure.loops.is_header(block) {
            self.tasks.push(Task::EndLoop { header: block, height });
            self.loop_depths.push(self.regions.len());
        }
        self.tasks.extend(children[..inside].iter().rev().copied().map(Task::Enter));
    }

    /// Finds the bundles of the forward, or else the back, edges to `block`. Gives the number of
    /// those edges, and whether the bundles hold no others.
    fn find_edges(&mut self, structure: &Structure, block: Block, back: bool) -> (u32, bool) {
        let cfg = &structure.cfg;
        self.found.clear();
        for &pred in cfg.preds(block).iter().filter(|&&pred| (block <= pred) == back) {
            let edge = Edge::of(pred, usize::from(cfg.succs(pred)[0] != block));
            self.found.push(find_root(&mut self.bundle_roots, edge));
        }
        let count = self.found.len() as u32;
        self.found.sort_unstable();
        self.found.dedup();
        (count, self.found.iter().map(|&bundle| self.bundles[bundle].edges).sum::<u32>() == count)
    }

    /// Finds the bundles that were opened since there were `height`, and are still open.
    fn find_open(&mut self, height: usize) {
        self.found.clear();
        self.found.extend(self.open.drain(height..));
        self.found.retain(|&bundle| self.bundles[bundle].source.is_some());
        self.found.sort_unstable();
        self.found.dedup();
    }

    /// The source of the only bundle found, if it is the end of the last block placed.
    fn sole_source(&self) -> Option<Source> {
        let [bundle] = self.found[..] else { return None };
        self.bundles[bundle].source.filter(|source| match source {
            Source::Branch(block) | Source::Join(block) => self.layout.last() == Some(block),
            Source::Side(..) => false,
        })
    }

    /// Makes the wave branch from `source` to `to`.
    fn lead(&mut self, source: Source, to: Block) {
        match source {
            Source::Side(block, slot) => {
                if let Terminator::Uniform(targets) = &mut self.steps[block].terminator {
                    targets[slot] = to;
                }
            }
            Source::Branch(block) | Source::Join(block) => {
                self.steps[block].terminator = Terminator::Uniform([to; 2]);
            }
        }
    }

    /// Sends the wave from each bundle found to `to`, and merges the bundles.
    fn merge_found(&mut self, to: Block) -> Edge {
        let merged = self.found[0];
        for index in 0..self.found.len() {
            let bundle = self.found[index];
            if let Some(source) = self.bundles[bundle].source.take() {
                self.lead(source, to);
            }
            if bundle != merged {
                self.bundle_roots[bundle] = merged;
                self.bundles[merged].edges += self.bundles[bundle].edges;
            }
        }
        merged
    }

    /// Splits each uniform edge that was found, unless its other side was too. The code that
    /// records its lanes in masks then costs nothing where the edge is not taken.
    fn split_uniform_edges(&mut self, body: &mut Body) {
        for index in 0..self.found.len() {
            let bundle = self.found[index];
            let Some(Source::Side(block, slot)) = self.bundles[bundle].source else { continue };
            let other = Edge::of(block, 1 - slot);
            if self.bundles[other].source == Some(Source::Side(block, 1 - slot))
                && self.found.binary_search(&other).is_ok()
            {
                continue;
            }
            let edge_block = self.new_block(body);
            self.steps[block].edge_blocks[slot] = Some(edge_block);
            self.lead(Source::Side(block, slot), edge_block);
            self.bundles[bundle].source = Some(Source::Join(edge_block));
        }
    }

    /// Brings the bundles found together in a flow block, which is last in the layout and has no
    /// terminator yet. Returns it, and the bundle of their edges less the `arrived` that end here.
    fn join_in_flow_block(&mut self, body: &mut Body, arrived: u32) -> (Block, Edge) {
        let block = match self.sole_source() {
            Some(Source::Branch(block) | Source::Join(block)) => block,
            _ => {
                self.split_uniform_edges(body);
                self.new_block(body)
            }
        };
        let rest = self.merge_found(block);
        self.bundles[rest].edges -= arrived;
        (block, rest)
    }

    /// Leads the wave to `block`: by a plain branch if all its lanes are heading there, and else
    /// under a mask.
    fn enter(&mut self, body: &mut Body, structure: &Structure, block: Block) {
        let (count, is_wanted_by_all) = self.find_edges(structure, block, false);
        if is_wanted_by_all {
            if let Some(Source::Join(join)) = self.sole_source()
                && !structure.loops.is_header(block)
            {
                self.layout.pop();
                self.steps[join].replaced_by = Some(block);
                self.steps[block].resumes = self.steps[join].resumes;
            }
            self.merge_found(block);
            return;
        }
        let outside = self.loop_depths.last().copied().unwrap_or(0);
        if self.regions.len() - outside >= MAX_DEPTH {
            tracing::debug!(%block, "masks nest too deep: closing them all");
            while self.regions.len() > outside
                && let Some(region) = self.regions.pop()
            {
                self.end_region(body, structure, region, None);
            }
            self.find_edges(structure, block, false);
        }
        let has_own_condition = matches!(self.sole_source(), Some(Source::Branch(_)));
        let (opener, waiting) = self.join_in_flow_block(body, count);
        tracing::debug!(%block, %opener, has_own_condition, "block runs under a mask");
        self.steps[block].tested_in = (!has_own_condition).then_some(opener);
        let taken = self.entrance(body, structure, block);
        self.steps[opener].terminator = Terminator::If { wanted: block, taken, join: Block::NONE };
        self.begin_region(opener, waiting);
    }

    fn begin_region(&mut self, opener: Block, waiting: Edge) {
        self.regions.push(Region { opener, waiting, height: self.open.len() });
        self.tasks.push(Task::EndRegion(opener));
    }

    /// The next block, if exactly the lanes that waited at an `If` are heading for it: an `else`.
    fn other_side(&mut self, structure: &Structure, region: Region) -> Option<Block> {
        let Some(&Task::Enter(next)) = self.tasks.last() else { return None };
        let is_for_them = matches!(self.steps[region.opener].terminator, Terminator::If { .. })
            && self.find_edges(structure, next, false).1
            && self.found == [region.waiting];
        is_for_them.then_some(next)
    }

    /// Where a masked branch to `block` goes. A loop keeps a preheader to hoist code into.
    fn entrance(&mut self, body: &mut Body, structure: &Structure, block: Block) -> Block {
        if !structure.loops.is_header(block) {
            return block;
        }
        let preheader = self.new_block(body);
        self.steps[preheader].terminator = Terminator::Uniform([block; 2]);
        preheader
    }

    fn end_region(
        &mut self,
        body: &mut Body,
        structure: &Structure,
        Region { opener, waiting, height }: Region,
        other_side: Option<Block>,
    ) {
        self.find_open(height);
        self.split_uniform_edges(body);
        let end = self.new_block(body);
        self.steps[end].resumes = Some(opener);
        if let Terminator::If { join, .. } | Terminator::Else { join, .. } =
            &mut self.steps[opener].terminator
        {
            *join = end;
        }
        if let Some(next) = other_side.filter(|_| !self.found.is_empty()) {
            tracing::debug!(block = %next, %opener, "block runs as an else");
            let waiting = self.merge_found(end);
            let taken = self.entrance(body, structure, next);
            self.steps[end].terminator = Terminator::Else { taken, join: Block::NONE };
            self.tasks.pop();
            self.begin_region(end, waiting);
            self.tasks.push(Task::Place(next));
        } else {
            self.found.push(waiting);
            let merged = self.merge_found(end);
            self.open_bundle(merged, Source::Join(end));
        }
    }

    fn end_loop(&mut self, body: &mut Body, structure: &Structure, header: Block, height: usize) {
        self.loop_depths.pop();
        let (count, is_uniform) = self.find_edges(structure, header, true);
        if is_uniform {
            self.merge_found(header);
            return;
        }
        self.find_open(height);
        let (latch, exits) = self.join_in_flow_block(body, count);
        tracing::debug!(%header, %latch, "loop is divergent");
        let are_direct = self.bundles[exits].edges == self.steps[header].direct_exits;
        self.steps[header].leaving =
            Some(if are_direct { LoopExits::AtExits } else { LoopExits::AtLatches });
        let exit = self.new_block(body);
        self.steps[latch].terminator = Terminator::Loop { header, exit };
        self.steps[exit].resumes = Some(latch);
        self.open_bundle(exits, Source::Join(exit));
    }
}
