//! The variables in local memory that callable functions use.
//!
//! Such a variable has one address in every kernel, so that its function needs no table to find it.
//! Functions that are linked by calls or by a variable lay theirs out together, and a kernel pays
//! only up to the last one that it can reach.

use crate::target::dialect::space;
use crate::target::function_info::FunctionInfo;
use gisel::analysis::call_graph::{CallGraph, named_by, references};
use gisel::ir::op::{G_CALL, G_CALL_INDIRECT, G_GLOBAL_VALUE};
use gisel::ir::{Function, Global, Globals, Visibility};
use gisel::{FuncId, GlobalId, Module};
use hashbrown::HashSet;
use slotmap::SecondaryMap;
use std::cmp::Reverse;

/// The variables that a function names, with repeats.
fn variables(function: &Function) -> impl Iterator<Item = GlobalId> {
    let body = &function.body;
    let blocks = body.blocks().filter(|_| body.may_have(G_GLOBAL_VALUE));
    let insts = blocks.flat_map(|block| body.insts(block));
    insts
        .filter(|&&inst| body.opcode(inst) == G_GLOBAL_VALUE)
        .map(|&inst| body.uses(inst)[0].global())
}

/// The variables in region memory that have no address yet.
pub fn region_variables(module: &Module) -> HashSet<GlobalId> {
    let is_unplaced = |global: &Global| global.space == space::REGION && global.address.is_none();
    module.globals.iter().filter(|it| is_unplaced(it.1)).map(|it| it.0).collect()
}

pub fn uses_any(function: &Function, among: &HashSet<GlobalId>) -> bool {
    !among.is_empty() && variables(function).any(|id| among.contains(&id))
}

/// Drops the hidden functions that use a kernel's variables and that the module does not name. Another
/// module's kernels would set no memory aside for those, so none could call such a function.
pub fn drop_uncallable_functions(module: &mut Module) {
    let needs_kernel = |global: &Global| {
        matches!(global.space, space::LOCAL | space::REGION) && global.address.is_none()
    };
    let is_uncallable = |(_, function): &(FuncId, &Function)| {
        function.symbol.visibility == Visibility::Hidden
            && !function.symbol.is_used
            && !function.convention.is_entry
            && variables(function).any(|id| needs_kernel(&module.globals[id]))
    };
    let mut dropped: HashSet<FuncId> =
        module.functions.iter().filter(is_uncallable).map(|it| it.0).collect();
    if dropped.is_empty() {
        return;
    }
    let bodies = module.functions.values().map(|function| &function.body);
    let in_code = bodies.flat_map(|body| references(body).map(|inst| named_by(body, inst)));
    in_code.chain(module.functions_in_data()).for_each(|id| _ = dropped.remove(&id));
    tracing::debug!(count = dropped.len(), "dropped functions that nothing can call");
    module.retain_functions(|id, _| !dropped.contains(&id));
}

/// Gives those variables their addresses, and tells each kernel where its own may start.
pub fn place_callee_variables(module: &mut Module) {
    let is_local = |id: &GlobalId| module.globals[*id].space == space::LOCAL;
    let callable = module.functions.values().filter(|function| !function.convention.is_entry);
    let shared: HashSet<GlobalId> = callable.flat_map(variables).filter(is_local).collect();
    if shared.is_empty() {
        return;
    }
    let used = |(id, function)| (id, variables(function).filter(is_local).collect());
    let used: SecondaryMap<FuncId, Vec<GlobalId>> = module.functions.iter().map(used).collect();
    let graph = graph_with_indirect_calls(module);
    let (fixed, dynamic): (Vec<_>, Vec<_>) = (module.global_ids().iter().copied())
        .filter(|id| shared.contains(id) && module.globals[*id].address.is_none())
        .partition(|&id| module.globals[id].bytes != 0);
    let (owners, start) = find_owners(module, &graph, &used, &shared);
    lay_out(&mut module.globals, fixed, &owners, start);

    let globals = &module.globals;
    let end_of =
        |&id: &GlobalId| globals[id].address.map_or(0, |at| at.saturating_add(globals[id].bytes));
    let is_dynamic = |id: &GlobalId| shared.contains(id) && globals[*id].address.is_none();
    let own =
        |id| (used[id].iter().map(end_of).max().unwrap_or(0), used[id].iter().any(is_dynamic));
    let reached = graph.accumulate(own, |one, other| (one.0.max(other.0), one.1 || other.1));
    let kernels =
        module.function_ids().iter().filter(|&&id| module.functions[id].convention.is_entry);
    let kernels: Vec<FuncId> = kernels.copied().collect();

    // What is sized at launch follows all else, in every kernel that shares it with a callee.
    let with_dynamic = kernels.iter().filter(|&&id| reached[id].1);
    let ends = with_dynamic
        .map(|&id| static_end(&module.functions[id], globals, &used[id], reached[id].0));
    let local = globals.values().filter(|global| global.space == space::LOCAL && global.bytes == 0);
    let align = local.map(|global| global.align.bytes()).max().unwrap_or(1);
    let dynamic_start = ends.max().unwrap_or(0).next_multiple_of(align);
    dynamic.into_iter().for_each(|id| module.globals[id].address = Some(dynamic_start));
    let clamped = |bytes: u64| u32::try_from(bytes).unwrap_or(u32::MAX);
    for id in kernels {
        FunctionInfo::update(&mut module.functions[id], |info| {
            info.callee_lds_bytes = clamped(reached[id].0);
            info.lds_bytes = if reached[id].1 { clamped(dynamic_start) } else { info.lds_bytes };
        });
    }
}

/// An indirect call goes through one of the signatures to every function whose address is taken.
fn graph_with_indirect_calls(module: &Module) -> CallGraph {
    let (mut hub, mut taken) = (None, Vec::from_iter(module.functions_in_data()));
    for body in module.function_ids().iter().map(|&id| &module.functions[id].body) {
        for inst in references(body).filter(|&inst| body.opcode(inst) != G_CALL) {
            match body.opcode(inst) {
                G_CALL_INDIRECT => _ = hub.get_or_insert(named_by(body, inst)),
                _ => taken.push(named_by(body, inst)),
            }
        }
    }
    CallGraph::new(module.function_ids().iter().copied(), |id| {
        let body = &module.functions[id].body;
        let callee = |inst| match body.opcode(inst) {
            G_CALL => Some(named_by(body, inst)),
            opcode => hub.filter(|_| opcode == G_CALL_INDIRECT),
        };
        let mut callees: Vec<FuncId> = references(body).filter_map(callee).collect();
        callees.extend(taken.iter().filter(|_| Some(id) == hub));
        callees
    })
}

/// For each shared variable, the function that stands for all that may meet it. Also gives the end
/// of the variables that have an address already.
fn find_owners(
    module: &Module,
    graph: &CallGraph,
    used: &SecondaryMap<FuncId, Vec<GlobalId>>,
    shared: &HashSet<GlobalId>,
) -> (SecondaryMap<GlobalId, FuncId>, u64) {
    let reaches =
        graph.accumulate(|id| used[id].iter().any(|it| shared.contains(it)), |a, b| a || b);
    let mut parents: SecondaryMap<FuncId, FuncId> = used.keys().map(|id| (id, id)).collect();
    let (mut owners, mut start) = (SecondaryMap::<GlobalId, FuncId>::new(), 0);
    for &id in module.function_ids() {
        let mut linked: Vec<FuncId> =
            graph.callees(id).iter().copied().filter(|&it| reaches[it]).collect();
        for &variable in &used[id] {
            let global = &module.globals[variable];
            start = global.address.map_or(start, |at| at.saturating_add(global.bytes).max(start));
            if shared.contains(&variable) {
                linked.extend(owners.insert(variable, id));
            }
        }
        for other in linked {
            let (own, other) = (root(&mut parents, id), root(&mut parents, other));
            parents[other] = own;
        }
    }
    owners.values_mut().for_each(|owner| *owner = root(&mut parents, *owner));
    (owners, start)
}

fn root(parents: &mut SecondaryMap<FuncId, FuncId>, mut id: FuncId) -> FuncId {
    while parents[id] != id {
        let next = parents[parents[id]];
        (parents[id], id) = (next, next);
    }
    id
}

/// Each owner's variables follow each other from `start` on.
fn lay_out(
    globals: &mut Globals,
    mut variables: Vec<GlobalId>,
    owners: &SecondaryMap<GlobalId, FuncId>,
    start: u64,
) {
    variables.sort_by_key(|&id| Reverse(globals[id].align));
    let mut ends = SecondaryMap::<FuncId, u64>::new();
    for id in variables {
        let (global, end) = (&mut globals[id], ends.get(owners[id]).copied().unwrap_or(start));
        let address = end.checked_next_multiple_of(global.align.bytes()).unwrap_or(u64::MAX);
        tracing::debug!(name = global.name, address, "placed a callee's variable");
        global.address = Some(address);
        ends.insert(owners[id], address.saturating_add(global.bytes));
    }
}

/// Where a kernel's static memory ends at the latest, if its own variables go from `start` on.
fn static_end(kernel: &Function, globals: &Globals, used: &[GlobalId], start: u64) -> u64 {
    let own: HashSet<GlobalId> =
        used.iter().copied().filter(|&id| globals[id].address.is_none()).collect();
    let padded = |&id: &GlobalId| globals[id].bytes + globals[id].align.bytes() - 1;
    let bytes: u64 = own.iter().filter(|&&id| globals[id].bytes != 0).map(padded).sum();
    (start.min(u32::MAX.into()) + bytes).max(FunctionInfo::of(kernel).lds_bytes.into())
}
