//! Which passes of the repeated group still have work to do.
//!
//! Each pass is due once. A pass that changes the code may make others due again, and the passes
//! after those wait for them. So unrolling, for one, measures only folded loops.

/// The passes of the repeated group, in their order.
#[derive(Clone, Copy, Debug)]
pub(super) enum Pass {
    SimplifyCfg,
    InferSpaces,
    Mem2Reg,
    MarkLoads,
    Rotate,
    Combine,
    MergeIfs,
    Unroll,
    StrengthReduce,
}

impl Pass {
    fn bit(self) -> u16 {
        1 << self as u8
    }

    /// Every cycle of requests goes through a pass with a limit, so the group ends.
    fn max_runs(self) -> u8 {
        match self {
            Pass::Mem2Reg => 24,
            // Each run takes one level off a loop nest.
            Pass::Unroll => 4,
            Pass::MergeIfs => 12,
            _ => u8::MAX,
        }
    }
}

#[derive(Default)]
pub(super) struct Agenda {
    runs: [u8; Pass::StrengthReduce as usize + 1],
    /// A bit for each pass that has run and is due again.
    requested: u16,
}

impl Agenda {
    /// Whether `pass` is to run now. If so, the run is counted.
    pub(super) fn start(&mut self, pass: Pass) -> bool {
        let is_due = !self.has_run(pass) || self.requested & pass.bit() != 0;
        let must_wait = self.requested & (pass.bit() - 1) != 0;
        if !is_due || must_wait {
            return false;
        }
        self.requested &= !pass.bit();
        self.runs[pass as usize] += 1;
        true
    }

    pub(super) fn has_run(&self, pass: Pass) -> bool {
        self.runs[pass as usize] > 0
    }

    /// Makes `pass` due again.
    pub(super) fn request(&mut self, pass: Pass) {
        if (1..pass.max_runs()).contains(&self.runs[pass as usize]) {
            self.requested |= pass.bit();
        }
    }
}
