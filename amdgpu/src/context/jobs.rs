//! Spreads the functions of one module over threads.
//!
//! Once calls are inlined, no function depends on another. Each thread takes a run of them in a copy
//! of the module where all others are mere declarations, and the runs' code is joined in order.

use super::passes::{Goal, Passes};
use crate::Target;
use gisel::ir::Body;
use gisel::limits::check_module_growth;
use gisel::{FuncId, Module, Result};
use std::thread;

/// Fewer instructions than this are compiled sooner than a thread starts and warms its caches.
const LEAST_SHARE: usize = 1000;

#[derive(Default)]
pub(super) struct Jobs {
    /// How many threads may work beside the caller's.
    pub extra_threads: usize,
    /// Their memory.
    passes: Vec<Passes>,
}

/// The work of one extra thread.
struct Share<'a> {
    functions: &'a [FuncId],
    module: Module,
    passes: &'a mut Passes,
    outcome: Option<Result<()>>,
}

impl Jobs {
    /// Takes a verified module to `goal`. The outcome is the same for any number of threads.
    pub fn run(
        &mut self,
        passes: &mut Passes,
        target: &Target,
        mut module: Module,
        goal: Goal,
    ) -> Result<Module> {
        passes.run_on_module(target, &mut module, goal.stage())?;
        let is_alone = self.extra_threads == 0 || passes.notes.wanted();
        let runs = if is_alone { Vec::new() } else { divide(&module, self.extra_threads + 1) };
        match &runs[..] {
            [] | [_] => passes.run_on_functions(target, &mut module, goal)?,
            [_, others @ ..] => self.spread(passes, target, &mut module, goal, others)?,
        }
        module.stage = goal.stage();
        Ok(module)
    }

    /// Gives each of `runs` a thread, and does the functions before them on this one.
    fn spread(
        &mut self,
        passes: &mut Passes,
        target: &Target,
        module: &mut Module,
        goal: Goal,
        runs: &[Vec<FuncId>],
    ) -> Result<()> {
        let dialect = module.dialect;
        let bodies: Vec<_> = (module.functions.iter_mut())
            .map(|(id, function)| (id, std::mem::replace(&mut function.body, Body::new(dialect))))
            .collect();
        self.passes.resize_with(self.passes.len().max(runs.len()), Passes::default);
        let mut shares: Vec<_> = (runs.iter().zip(&mut self.passes))
            .map(|(functions, own)| {
                own.take_settings(passes);
                Share { functions, module: module.clone(), passes: own, outcome: None }
            })
            .collect();
        bodies.into_iter().for_each(|(id, body)| module.functions[id].body = body);
        shares.iter_mut().for_each(|share| share.swap_functions(module));

        let outcome = thread::scope(|scope| {
            for share in &mut shares {
                let work = || share.outcome = Some(share.run(target, goal));
                // Where the system refuses a thread, this one does that share afterwards.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            passes.run_on_functions(target, module, goal)
        });
        outcome?;
        for mut share in shares {
            let outcome = share.outcome.take().unwrap_or_else(|| share.run(target, goal));
            passes.instructions += share.passes.instructions;
            check_module_growth(module, passes.instructions).and(outcome)?;
            share.swap_functions(module);
            passes.stopwatch.add(&share.passes.stopwatch);
            if let Goal::Code { .. } = goal {
                passes.emitter.append(&mut share.passes.emitter);
            }
        }
        Ok(())
    }
}

impl Share<'_> {
    fn run(&mut self, target: &Target, goal: Goal) -> Result<()> {
        self.passes.run_on_functions(target, &mut self.module, goal)
    }

    fn swap_functions(&mut self, whole: &mut Module) {
        for &id in self.functions {
            std::mem::swap(&mut self.module.functions[id], &mut whole.functions[id]);
        }
    }
}

/// The functions in order, cut into at most `threads` runs of about equal size.
fn divide(module: &Module, threads: usize) -> Vec<Vec<FuncId>> {
    let size = |id: FuncId| module.functions[id].body.inst_count();
    let total: usize = module.function_ids().iter().map(|&id| size(id)).sum();
    let count = threads.min(total / LEAST_SHARE).max(1);
    let (mut runs, mut before) = (vec![Vec::new(); count], 0);
    for &id in module.function_ids().iter().filter(|&&id| size(id) > 0) {
        // Where the function's middle falls.
        runs[(before + size(id) / 2) / total.div_ceil(count)].push(id);
        before += size(id);
    }
    runs.retain(|run| !run.is_empty());
    runs
}
