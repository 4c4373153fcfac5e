//! What a kernel needs of the machine together with all that it calls.

use crate::Target;
use crate::emit::Encoded;
use crate::regalloc::Allocation;
use crate::target::convention::STACK_ALIGN;
use gisel::analysis::call_graph::CallGraph;
use gisel::ir::Function;
use gisel::{Error, FuncId, Module, Result};
use slotmap::SecondaryMap;

#[derive(Clone, Copy, Default)]
struct Usage {
    /// Its scratch is that of the deepest chain of calls.
    allocation: Allocation,
    calls_indirectly: bool,
    calls_other_modules: bool,
}

impl Usage {
    /// What either of the two needs. The counts of spills stay those of this one.
    fn either(mut self, other: Usage) -> Usage {
        let (own, theirs) = (&mut self.allocation, other.allocation);
        own.sgprs = own.sgprs.max(theirs.sgprs);
        own.vgprs = own.vgprs.max(theirs.vgprs);
        own.agprs = own.agprs.max(theirs.agprs);
        own.scratch_bytes = own.scratch_bytes.max(theirs.scratch_bytes);
        own.uses_vcc |= theirs.uses_vcc;
        own.has_dynamic_stack |= theirs.has_dynamic_stack;
        self.calls_indirectly |= other.calls_indirectly;
        self.calls_other_modules |= other.calls_other_modules;
        self
    }
}

pub struct CallUsage {
    totals: SecondaryMap<FuncId, Usage>,
    /// That of whichever function an indirect call reaches.
    of_any: Usage,
}

impl CallUsage {
    pub fn new(module: &Module, encoded: &[Encoded]) -> CallUsage {
        let functions: SecondaryMap<FuncId, &Encoded> =
            encoded.iter().map(|it| (it.id, it)).collect();
        let calls = |id| functions.get(id).map_or(&[][..], |it| &it.callees);
        let graph = CallGraph::new(module.function_ids().iter().copied(), |id| {
            calls(id).iter().flatten().copied().collect()
        });
        let mut totals = SecondaryMap::<FuncId, Usage>::new();
        for group in graph.bottom_up() {
            let own = |&id: &FuncId| Usage {
                allocation: functions.get(id).map_or_else(Allocation::default, |it| it.allocation),
                calls_indirectly: calls(id).contains(&None),
                calls_other_modules: !functions.contains_key(id),
            };
            let callees = group.iter().flat_map(|&id| graph.callees(id));
            let below = callees
                .filter_map(|&id| totals.get(id).copied())
                .fold(Usage::default(), Usage::either);
            let mut total =
                group.iter().map(own).reduce(Usage::either).unwrap_or_default().either(below);
            // A recursion gets room to go round once, and a dynamic stack for the rest.
            let frames = group.iter().map(|id| padded(own(id).allocation.scratch_bytes));
            total.allocation.scratch_bytes =
                frames.fold(below.allocation.scratch_bytes, u32::saturating_add);
            total.allocation.has_dynamic_stack |= graph.is_recursive(group);
            totals.extend(group.iter().map(|&id| (id, total)));
        }
        let callable = encoded.iter().filter(|it| !module.functions[it.id].convention.is_entry);
        let mut of_any = callable.map(|it| totals[it.id]).fold(Usage::default(), Usage::either);
        of_any.calls_other_modules |=
            module.functions.values().any(|it| it.is_declaration() && !it.is_signature());
        CallUsage { totals, of_any }
    }

    /// Fails if its callees need more than a launch can have.
    pub fn of_kernel(&self, target: &Target, id: FuncId, kernel: &Function) -> Result<Allocation> {
        let mut total = self.totals[id];
        if total.calls_indirectly {
            let known = total.allocation.scratch_bytes;
            total = total.either(self.of_any);
            total.allocation.scratch_bytes =
                known.saturating_add(self.of_any.allocation.scratch_bytes);
        }
        if total.calls_other_modules {
            total = total.either(Usage { allocation: Allocation::all_of(target, kernel), ..total });
        }
        let mut allocation = total.allocation;
        allocation.has_dynamic_stack |= total.calls_indirectly || total.calls_other_modules;
        let most = target.processor.resources.wave_scratch_bytes / target.wave.lanes();
        let refuse = |what: String| {
            Error::limit(kernel.loc, format!("with its callees, the kernel needs {what}"))
        };
        if allocation.scratch_bytes > most {
            return Err(refuse(format!("more than {most} bytes of private memory")));
        }
        let occupancy = allocation.occupancy_of(target, kernel);
        allocation.occupancy = occupancy
            .ok_or_else(|| refuse("more registers than its work-group can have".into()))?;
        Ok(allocation)
    }
}

fn padded(frame_bytes: u32) -> u32 {
    frame_bytes.next_multiple_of(STACK_ALIGN.bytes() as u32)
}
