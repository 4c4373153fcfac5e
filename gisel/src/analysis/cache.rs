//! Keeps the analyses of the control-flow graph from one pass to the next.

use super::cfg::{Cfg, Dominators, LoopInfo, Structure};
use crate::ir::Body;

/// Computes each analysis when it is first asked for, and again only after an edge has changed.
///
/// Each request compares the body's edges with the graph's, which costs far less than any analysis.
/// So no pass has to say what it preserves, and a target may run its own passes in between.
#[derive(Debug, Default)]
pub(crate) struct Analyses {
    structure: Structure,
    loop_info: LoopInfo,
    has_dominators: bool,
    has_loops: bool,
}

impl Analyses {
    pub fn cfg(&mut self, body: &Body) -> &Cfg {
        if !self.structure.cfg.is_graph_of(body) {
            tracing::trace!(blocks = body.block_count(), "new control-flow graph");
            self.structure.cfg.compute(body);
            (self.has_dominators, self.has_loops) = (false, false);
        }
        &self.structure.cfg
    }

    pub fn dominators(&mut self, body: &Body) -> (&Cfg, &Dominators) {
        self.cfg(body);
        let Structure { cfg, dominators, .. } = &mut self.structure;
        if !std::mem::replace(&mut self.has_dominators, true) {
            dominators.compute(cfg);
        }
        (cfg, dominators)
    }

    pub fn loops(&mut self, body: &Body) -> &LoopInfo {
        self.cfg(body);
        let Structure { cfg, loops, .. } = &mut self.structure;
        if !std::mem::replace(&mut self.has_loops, true) {
            loops.compute(cfg);
            self.loop_info.compute(cfg, loops);
        }
        &self.loop_info
    }
}
