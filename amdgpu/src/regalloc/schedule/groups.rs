//! The pipelines that `llvm.amdgcn.sched.group.barrier` and `llvm.amdgcn.iglp.opt` ask for.
//!
//! Each call names a group: so many instructions of some classes. The groups between two barriers
//! are filled from the last to the first, as far as dependences and registers allow. Groups with
//! different ids are free of each other, so their own order serves for all.

use super::graph::Graph;
use crate::regalloc::code::Code;
use gisel::ir::{Body, Operand};
use std::ops::Range;

/// How far up the old order a member of a group is sought.
const REACH: u32 = 512;

bitflags::bitflags! {
    /// The mask of the intrinsic.
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Classes: u16 {
        const ALU = 1 << 0;
        const VALU = 1 << 1;
        const SALU = 1 << 2;
        const MATRIX = 1 << 3;
        const VMEM = 1 << 4;
        const VMEM_READ = 1 << 5;
        const VMEM_WRITE = 1 << 6;
        const DS = 1 << 7;
        const DS_READ = 1 << 8;
        const DS_WRITE = 1 << 9;
        const TRANS = 1 << 10;
    }
}

/// For each strategy of `iglp.opt`, what goes between the MFMAs, and how many at least at a time.
const STRATEGIES: [(Classes, u32); 4] = [
    (Classes::DS, 2),
    (Classes::DS.union(Classes::VMEM_READ), 1),
    (Classes::TRANS, 1),
    (Classes::TRANS, 1),
];

struct Group {
    node: u32,
    classes: Classes,
    /// How many members it still lacks.
    size: u32,
}

#[derive(Default)]
pub struct Groups {
    /// Those of the block that are not yet filled, in order.
    all: Vec<Group>,
    /// The first of them in the current region, and the classes of all there.
    first: usize,
    classes: Classes,
}

impl Groups {
    pub fn find(&mut self, body: &Body, code: &Code, graph: &Graph) {
        self.all.clear();
        let mut interleaved_until = 0;
        for &node in &graph.hints {
            let inst = code.ops[graph.span.start + node as usize].inst;
            match *body.uses(inst) {
                [Operand::Imm(mask), Operand::Imm(size), _] => {
                    let classes = Classes::from_bits_truncate(mask as u16);
                    self.all.push(Group { node, classes, size: size as u32 });
                }
                [Operand::Imm(strategy)] if node >= interleaved_until => {
                    interleaved_until = self.interleave(graph, node, strategy);
                }
                _ => {}
            }
        }
    }

    /// Adds the groups that put one class of instructions between the MFMAs of the region around
    /// `node`, from its first MFMA on. Returns where the region ends.
    fn interleave(&mut self, graph: &Graph, node: u32, strategy: i64) -> u32 {
        let next = graph.barriers.partition_point(|it| it.end <= node);
        let start = graph.barriers[..next].last().map_or(0, |it| it.end);
        let end = graph.barriers.get(next).map_or(graph.nodes.len() as u32, |it| it.start);
        let Some(&(classes, least)) = STRATEGIES.get(strategy as usize) else { return end };
        let count = |classes| {
            (start..end)
                .filter(|&it| graph.nodes[it as usize].cost.classes.intersects(classes))
                .count()
        };
        let (mut products, mut others) = (count(Classes::MATRIX) as u32, count(classes) as u32);
        while products != 0 {
            let size = others.div_ceil(products).max(least).min(others);
            self.all.push(Group { node, classes, size });
            self.all.push(Group { node, classes: Classes::MATRIX, size: 1 });
            (products, others) = (products - 1, others - size);
        }
        end
    }

    /// Starts on the region of these nodes, which is before all earlier ones.
    #[inline]
    pub fn enter(&mut self, nodes: Range<u32>) {
        self.all.truncate(self.all.partition_point(|it| it.node < nodes.end));
        self.first = self.all.partition_point(|it| it.node < nodes.start);
        self.classes = self.all[self.first..].iter().map(|it| it.classes).collect();
    }

    #[inline]
    pub fn is_active(&self) -> bool {
        self.all.len() > self.first
    }

    /// The node to place next among `nodes`, which end with one that is not placed. `state` says
    /// whether a node is still to be placed, and if so whether it can be now.
    pub fn choose(
        &mut self,
        nodes: Range<u32>,
        graph: &Graph,
        state: impl Fn(u32) -> Option<bool>,
    ) -> Option<u32> {
        let nodes = (nodes.start.max(nodes.end.saturating_sub(REACH))..nodes.end).rev();
        let is_among = |node: u32, all| graph.nodes[node as usize].cost.classes.intersects(all);
        while let Some(group) = self.all[self.first..].last_mut() {
            let mut members =
                nodes.clone().filter(|&it| is_among(it, group.classes) && state(it).is_some());
            let Some(last) = members.clone().next().filter(|_| group.size != 0) else {
                self.all.pop();
                continue;
            };
            if let Some(member) = members.find(|&it| state(it) == Some(true)) {
                group.size -= 1;
                return Some(member);
            }
            // Its readers must be placed first, and those that no group wants are best.
            let mut readers =
                nodes.take_while(|&it| it > last).filter(|&it| state(it) == Some(true));
            return readers.clone().find(|&it| !is_among(it, self.classes)).or(readers.next());
        }
        None
    }
}
