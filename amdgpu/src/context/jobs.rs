//! Spreads the functions of one module over threads.
//!
//! Once the module's passes have run, no function needs another's code. Each thread takes a run of them in a copy
//! of the module where all others are mere declarations, and the runs' code is joined in order.

use crate::pipeline::Backend;
use gisel::ir::Body;
use gisel::target::Goal;
use gisel::{FuncId, Module, Result};
use std::thread;

type Compiler = gisel::target::Compiler<Backend>;

/// Fewer instructions than this are compiled sooner than a thread starts and warms its caches.
const LEAST_SHARE: usize = 1000;

#[derive(Default)]
pub(super) struct Jobs {
    /// How many threads may work beside the caller's.
    pub extra_threads: usize,
    /// Their memory.
    compilers: Vec<Compiler>,
}

/// The work of one extra thread.
struct Share<'a> {
    functions: &'a [FuncId],
    module: Module,
    compiler: &'a mut Compiler,
    outcome: Option<Result<()>>,
}

impl Jobs {
    /// Takes a verified module to `goal`. The outcome is the same for any number of threads.
    /// The emitter keeps the instructions if it `lists`.
    pub fn run(
        &mut self,
        compiler: &mut Compiler,
        mut module: Module,
        goal: Goal,
        lists: bool,
    ) -> Result<Module> {
        compiler.run_module_passes(&mut module, goal)?;
        compiler.target.gather_callees(&module);
        let is_alone = self.extra_threads == 0 || compiler.is_observed();
        let runs = if is_alone { Vec::new() } else { divide(&module, self.extra_threads + 1) };
        match &runs[..] {
            [] | [_] => compiler.run_function_passes(&mut module, goal)?,
            [_, others @ ..] => self.spread(compiler, &mut module, goal, lists, others)?,
        }
        module.stage = goal.stage();
        Ok(module)
    }

    /// Gives each of `runs` a thread, and does the functions before them on this one.
    fn spread(
        &mut self,
        compiler: &mut Compiler,
        module: &mut Module,
        goal: Goal,
        lists: bool,
        runs: &[Vec<FuncId>],
    ) -> Result<()> {
        let dialect = module.dialect;
        let bodies: Vec<_> = (module.functions.iter_mut())
            .map(|(id, function)| (id, std::mem::replace(&mut function.body, Body::new(dialect))))
            .collect();
        let target = &compiler.target.target;
        let count = self.compilers.len().max(runs.len());
        self.compilers.resize_with(count, || Compiler::new(Backend::new(target)));
        let mut shares: Vec<_> = (runs.iter().zip(&mut self.compilers))
            .map(|(functions, own)| {
                own.follow(compiler);
                own.target.target = target.clone();
                own.target.follow(&compiler.target);
                Share { functions, module: module.clone(), compiler: own, outcome: None }
            })
            .collect();
        bodies.into_iter().for_each(|(id, body)| module.functions[id].body = body);
        shares.iter_mut().for_each(|share| share.swap_functions(module));

        let outcome = thread::scope(|scope| {
            for share in &mut shares {
                let work = || share.outcome = Some(share.run(goal, lists));
                // Where the system refuses a thread, this one does that share afterwards.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            compiler.run_function_passes(module, goal)
        });
        outcome?;
        for mut share in shares {
            let outcome = share.outcome.take().unwrap_or_else(|| share.run(goal, lists));
            compiler.join(share.compiler, module).and(outcome)?;
            share.swap_functions(module);
            if goal == Goal::MachineCode {
                compiler.target.emitter.append(&mut share.compiler.target.emitter);
            }
        }
        Ok(())
    }
}

impl Share<'_> {
    fn run(&mut self, goal: Goal, lists: bool) -> Result<()> {
        if goal == Goal::MachineCode {
            let Backend { target, emitter, .. } = &mut self.compiler.target;
            emitter.start(target, lists)?;
        }
        self.compiler.run_function_passes(&mut self.module, goal)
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
