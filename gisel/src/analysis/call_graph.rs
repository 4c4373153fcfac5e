//! Who calls whom, and an order in which callees come first.

use crate::ir::{Body, FuncId, Inst, Module, op};
use slotmap::SecondaryMap;

/// The direct calls among some functions.
#[derive(Default)]
pub struct CallGraph {
    nodes: SecondaryMap<FuncId, Node>,
    /// The strongly connected components, one after another.
    order: Vec<FuncId>,
    component_ends: Vec<usize>,
}

struct Node {
    callees: Vec<FuncId>,
    /// Tarjan's low link, or [`FINISHED`].
    low: usize,
}

const FINISHED: usize = usize::MAX;

/// The instructions of `body` that call a function or take its address.
pub fn references(body: &Body) -> impl Iterator<Item = Inst> {
    let opcodes = [op::G_CALL, op::G_CALL_INDIRECT, op::G_FUNCTION_ADDRESS];
    let has_any = opcodes.iter().any(|&opcode| body.may_have(opcode));
    let blocks = body.blocks().take(if has_any { usize::MAX } else { 0 });
    let insts = blocks.flat_map(|block| body.insts(block)).copied();
    insts.filter(move |&inst| opcodes.contains(&body.opcode(inst)))
}

/// The function that one of the [`references`] names. For an indirect call, that is its signature.
pub fn named_by(body: &Body, reference: Inst) -> FuncId {
    body.uses(reference)[usize::from(body.opcode(reference) == op::G_CALL_INDIRECT)].function()
}

impl CallGraph {
    /// That of a module of generic code.
    pub fn of(module: &Module) -> CallGraph {
        CallGraph::new(module.function_ids().iter().copied(), |id| {
            let body = &module.functions[id].body;
            let calls = references(body).filter(|&inst| body.opcode(inst) == op::G_CALL);
            calls.map(|call| named_by(body, call)).collect()
        })
    }

    /// That of `roots` and all that they call. It is Tarjan's algorithm, with a stack of its own.
    pub fn new(
        roots: impl Iterator<Item = FuncId>,
        mut callees: impl FnMut(FuncId) -> Vec<FuncId>,
    ) -> CallGraph {
        let mut graph = CallGraph::default();
        // Each function on the path has its place in `open`, and its next callee.
        let (mut open, mut path) = (Vec::new(), Vec::<(usize, usize)>::new());
        for root in roots {
            let mut next = Some(root);
            loop {
                if let Some(id) = next.filter(|&id| !graph.nodes.contains_key(id)) {
                    graph.nodes.insert(id, Node { callees: callees(id), low: open.len() });
                    path.push((open.len(), 0));
                    open.push(id);
                }
                let Some((place, done)) = path.last_mut() else { break };
                let id = open[*place];
                next = graph.nodes[id].callees.get(*done).copied();
                if let Some(callee) = next {
                    if let Some(&Node { low, .. }) = graph.nodes.get(callee) {
                        graph.nodes[id].low = graph.nodes[id].low.min(low);
                        *done += 1;
                    }
                    continue;
                }
                if graph.nodes[id].low == *place {
                    open[*place..].iter().for_each(|&member| graph.nodes[member].low = FINISHED);
                    graph.order.extend(open.drain(*place..));
                    graph.component_ends.push(graph.order.len());
                }
                path.pop();
            }
        }
        graph
    }

    /// The callee of each of a function's direct calls.
    pub fn callees(&self, id: FuncId) -> &[FuncId] {
        &self.nodes[id].callees
    }

    /// The groups of functions that call each other. Each follows all others that it calls.
    pub fn bottom_up(&self) -> impl DoubleEndedIterator<Item = &[FuncId]> {
        let start = |index: usize| index.checked_sub(1).map_or(0, |it| self.component_ends[it]);
        let ends = self.component_ends.iter().enumerate();
        ends.map(move |(index, &end)| &self.order[start(index)..end])
    }

    /// Whether the functions of one of those groups can call themselves.
    pub fn is_recursive(&self, group: &[FuncId]) -> bool {
        group.len() > 1 || self.callees(group[0]).contains(&group[0])
    }

    /// For each function, the `join` of what `own` gives for it and for all that it can reach.
    pub fn accumulate<T: Copy + Default>(
        &self,
        own: impl Fn(FuncId) -> T,
        join: impl Fn(T, T) -> T,
    ) -> SecondaryMap<FuncId, T> {
        let mut totals = SecondaryMap::new();
        for group in self.bottom_up() {
            let callees = group.iter().flat_map(|&id| self.callees(id));
            let below = callees.filter_map(|&callee| totals.get(callee).copied());
            let total = group.iter().map(|&id| own(id)).chain(below).fold(T::default(), &join);
            totals.extend(group.iter().map(|&id| (id, total)));
        }
        totals
    }
}
