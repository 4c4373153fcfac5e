//! Decides which functions are inlined, and which stay.
//!
//! A function is inlined at all of its calls or at none. Sizes are summed bottom-up, so growth past
//! the limit is refused before anything is copied.

use crate::Result;
use crate::analysis::call_graph::{CallGraph, named_by, references};
use crate::analysis::weight::weigh;
use crate::ir::{FuncId, Function, Inlining, Module, op};
use crate::limits::check_weight;
use slotmap::SecondaryMap;

/// A function of this weight costs no more than its call, with the saving of registers around that.
const CALL_WEIGHT: usize = 40;
/// What the further copies of one function may weigh together.
const MOST_GROWTH: usize = 2000;
/// A function that inlining has made this many times heavier than its source is not copied again.
/// That keeps a tree of calls from growing exponentially.
const MOST_EXPANSION: usize = 4;

#[derive(Clone, Copy, Default)]
struct Entry {
    /// How many direct calls it has.
    sites: usize,
    /// Something other than a direct call needs it.
    is_pinned: bool,
    is_inlined: bool,
    /// The target cannot call it, or cannot call a function that is inlined into it.
    is_uncallable: bool,
    /// With all that is inlined into it, and with just one copy of each callee.
    weight: usize,
    source_weight: usize,
    /// The last function that counted its `source_weight`.
    counted_by: Option<FuncId>,
}

/// It has an entry for each function that the module's visible symbols can reach.
pub(super) struct Plan(SecondaryMap<FuncId, Entry>);

fn is_visible(function: &Function) -> bool {
    !function.is_declaration() && !function.is_discardable()
}

impl Plan {
    pub fn new(module: &Module, can_be_called: &dyn Fn(&Function) -> bool) -> Result<Plan> {
        let mut plan = Plan::count_references(module);
        let reached = module.function_ids().iter().copied().filter(|&id| plan.0.contains_key(id));
        let graph = CallGraph::new(reached, |id| {
            let body = &module.functions[id].body;
            let calls = references(body).filter(|&inst| body.opcode(inst) == op::G_CALL);
            calls.map(|call| named_by(body, call)).collect()
        });
        let mut total = 0;
        for group in graph.bottom_up() {
            for &id in group {
                let function = &module.functions[id];
                plan.0[id].is_uncallable = !can_be_called(function);
                plan.weigh(id, function)?;
                plan.0[id].is_inlined = !function.is_declaration()
                    && !graph.is_recursive(group)
                    && (plan.0[id].is_uncallable || is_worthwhile(function, &plan.0[id]));
                if plan.stays(id) {
                    total += plan.0[id].weight;
                    check_weight(total, function.loc)?;
                }
            }
        }
        Ok(plan)
    }

    fn count_references(module: &Module) -> Plan {
        let (mut entries, mut work) = (SecondaryMap::<FuncId, Entry>::new(), Vec::new());
        let visible = module.function_ids().iter().filter(|&&id| is_visible(&module.functions[id]));
        work.extend(visible.copied().chain(module.functions_in_data()).map(|id| (id, false)));
        while let Some((id, is_call)) = work.pop() {
            if !entries.contains_key(id) {
                entries.insert(id, Entry::default());
                let body = &module.functions[id].body;
                let reference = |inst| (named_by(body, inst), body.opcode(inst) == op::G_CALL);
                work.extend(references(body).map(reference));
            }
            entries[id].sites += usize::from(is_call);
            entries[id].is_pinned |= !is_call;
        }
        Plan(entries)
    }

    fn weigh(&mut self, id: FuncId, function: &Function) -> Result<()> {
        let (body, mut has_uncallable) = (&function.body, false);
        let own = weigh(body)?;
        let (mut weight, mut source_weight) = (own, own);
        for call in references(body).filter(|&inst| body.opcode(inst) == op::G_CALL) {
            let callee = &mut self.0[named_by(body, call)];
            if callee.is_inlined {
                has_uncallable |= callee.is_uncallable;
                weight += callee.weight;
                check_weight(weight, body.loc(call))?;
                if callee.counted_by.replace(id) != Some(id) {
                    source_weight += callee.source_weight;
                }
            }
        }
        (self.0[id].weight, self.0[id].source_weight) = (weight, source_weight);
        self.0[id].is_uncallable |= has_uncallable && !function.linkage.is_interposable();
        Ok(())
    }

    pub fn inlines(&self, id: FuncId) -> bool {
        self.0.get(id).is_some_and(|entry| entry.is_inlined)
    }

    pub fn stays(&self, id: FuncId) -> bool {
        self.0.get(id).is_some_and(|entry| entry.is_pinned || !entry.is_inlined)
    }
}

fn is_worthwhile(function: &Function, entry: &Entry) -> bool {
    let &Entry { sites, is_pinned, weight, source_weight, .. } = entry;
    let further_copies = (sites + usize::from(is_pinned)).saturating_sub(1);
    let is_worthwhile = match function.inlining {
        _ if function.linkage.is_interposable() => false,
        Inlining::Never => false,
        Inlining::Always => true,
        Inlining::ByCost => {
            further_copies == 0
                || weight <= CALL_WEIGHT
                || further_copies.saturating_mul(weight) <= MOST_GROWTH
                    && weight <= MOST_EXPANSION * source_weight
        }
    };
    tracing::debug!(name = function.name, sites, weight, is_worthwhile, "judged inlining");
    is_worthwhile
}
