//! The waits for loads that write LDS. Each kind counts as a load into a pseudo register.
//!
//! A plain one must be done before any access that may reach LDS, and before a release. Only a wait
//! for a later mark orders an asynchronous one.

use super::super::code::{Code, Op, Span};
use super::{Counters, LOAD, MEMORY, Pending, Wait, Waits};
use gisel_amdgpu_isa::Class;

const LATEST_PLAIN: u16 = MEMORY.end;
const LATEST_ASYNC: u16 = LATEST_PLAIN + 1;
/// The last load before each mark, from the newest mark. Loads finish in order, so the last of these
/// stands for all older marks too.
const MARKS: Span = Span::new(LATEST_ASYNC + 1, 16);

/// An instruction's part in the order of loads to LDS. The last three are markers, which do nothing
/// else and are removed once their waits are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LdsOrder {
    None,
    Plain,
    Async,
    Mark,
    /// So many marks may stay outstanding.
    WaitForMarks(u8),
    WaitForPlain,
}

impl Wait {
    fn and(self, other: Wait) -> Wait {
        Wait(std::array::from_fn(|counter| self.0[counter].min(other.0[counter])))
    }
}

impl Waits {
    /// Adds to the waits of `op`, and tells whether it has been counted.
    #[inline(never)]
    pub(super) fn order_lds(&mut self, op: &mut Op) -> bool {
        let mut wait = Wait::NONE;
        if op.class() == Class::Lds
            || op.class() == Class::Flat && !op.avoids_lds
            || op.drains.contains(Counters::LOCAL)
            || op.lds_order == LdsOrder::WaitForPlain
        {
            self.require(Span::new(LATEST_PLAIN, 1), None, &mut wait);
        }
        if let LdsOrder::WaitForMarks(left) = op.lds_order {
            let start = (MARKS.start + u16::from(left)).min(MARKS.end - 1);
            self.require(Span { start, ..MARKS }, None, &mut wait);
        }
        if wait != Wait::NONE {
            tracing::trace!(loc = ?op.loc, ?wait, "waits for a load to LDS");
            op.wait = op.wait.and(wait);
            self.apply(wait);
        }
        match op.lds_order {
            LdsOrder::None => return false,
            LdsOrder::Plain => self.issue_into(LATEST_PLAIN),
            LdsOrder::Async => self.issue_into(LATEST_ASYNC),
            LdsOrder::Mark => self.mark(),
            LdsOrder::WaitForMarks(_) | LdsOrder::WaitForPlain => {}
        }
        true
    }

    fn issue_into(&mut self, register: u16) {
        self.busy |= 1 << LOAD;
        self.issued[LOAD] += 1;
        self.loads.retain(|load| load.register != register);
        let count = self.issued[LOAD];
        self.loads.push(Pending { register, counter: LOAD as u8, is_ordered: true, count });
        self.mark_loaded();
    }

    fn mark(&mut self) {
        self.loads.retain(|load| load.register != MARKS.end - 1);
        let latest = self.loads.iter().copied().find(|load| load.register == LATEST_ASYNC);
        for load in
            self.loads.iter_mut().filter(|it| (MARKS.start..MARKS.end).contains(&it.register))
        {
            load.register += 1;
        }
        self.loads.extend(latest.map(|load| Pending { register: MARKS.start, ..load }));
        self.mark_loaded();
    }
}

/// Gives each marker's wait to the instruction after it.
pub fn remove_markers(code: &mut Code) {
    let mut carried = Wait::NONE;
    for op in &mut code.ops {
        op.wait = op.wait.and(carried);
        op.is_removed = !matches!(op.lds_order, LdsOrder::None | LdsOrder::Plain | LdsOrder::Async);
        carried = if op.is_removed { op.wait } else { Wait::NONE };
    }
    code.compact();
}
