//! The decisions that passes take, kept for `explain` and sent to `tracing`.

use crate::Loc;

/// What a note is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    /// A rule that the combiner applied.
    Combine,
    /// A step of the Legalizer.
    Legalize,
    /// A value's bank, or what makes it divergent.
    Bank,
    /// The rule that selected an instruction.
    Rule,
}

/// One decision about the input instruction at `loc`.
#[derive(Clone, Debug)]
pub struct Note {
    /// Where the instruction is in the input.
    pub loc: Loc,
    /// The kind of decision.
    pub topic: Topic,
    /// The decision, for people to read.
    pub text: String,
}

/// Where passes report their decisions. By default it keeps none.
#[derive(Debug, Default)]
pub struct Notes {
    kept: Option<Vec<Note>>,
}

impl Notes {
    /// Notes that are kept until [`Notes::take`].
    pub fn keeping() -> Notes {
        Notes { kept: Some(Vec::new()) }
    }

    /// Whether anyone is listening.
    #[inline]
    pub fn wanted(&self) -> bool {
        self.kept.is_some() || tracing::enabled!(tracing::Level::TRACE)
    }

    /// Reports a decision; `text` runs only if someone is listening.
    #[inline]
    pub fn add(&mut self, loc: Loc, topic: Topic, text: impl FnOnce() -> String) {
        if self.wanted() {
            self.record(Note { loc, topic, text: text() });
        }
    }

    #[cold]
    fn record(&mut self, note: Note) {
        tracing::trace!(offset = note.loc.offset(), topic = ?note.topic, "{}", note.text);
        if let Some(kept) = &mut self.kept {
            kept.push(note);
        }
    }

    /// The notes so far, in the order that they were made.
    pub fn take(&mut self) -> Vec<Note> {
        self.kept.as_mut().map(std::mem::take).unwrap_or_default()
    }
}
