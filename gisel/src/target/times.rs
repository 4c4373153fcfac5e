//! Where a compiler's time goes.

use std::time::Duration;

/// The time that each pass has taken, over all that has been compiled since timing started.
#[derive(Clone, Debug, Default)]
pub struct PassTimes(Vec<(&'static str, Duration)>);

impl PassTimes {
    /// Each pass's name and time, in the order that they run. The list grows with the compiler.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, Duration)> {
        self.0.iter().copied()
    }

    /// The time of all passes together.
    pub fn total(&self) -> Duration {
        self.iter().map(|(_, time)| time).sum()
    }

    pub(super) fn add(&mut self, name: &'static str, time: Duration) {
        match self.0.iter_mut().find(|entry| entry.0 == name) {
            Some(entry) => entry.1 += time,
            None => self.0.push((name, time)),
        }
    }
}
