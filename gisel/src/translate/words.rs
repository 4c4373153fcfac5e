//! What a call says in metadata or attributes, for which a `G_CALL` has no room.
//!
//! The reader puts it after the callee's name, each word after a `!`, as in
//! `llvm.fptrunc.round.f16.f32!round.upward`.

use crate::ir::{Align, FloatPredicate};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rounding {
    ToNearest,
    Upward,
    Downward,
    TowardZero,
    /// The mode that the machine is in, or one that it lacks.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Words {
    pub rounding: Option<Rounding>,
    pub ignores_exceptions: bool,
    pub predicate: Option<FloatPredicate>,
    pub align: Option<Align>,
}

impl Words {
    pub const NONE: Words =
        Words { rounding: None, ignores_exceptions: false, predicate: None, align: None };

    pub fn parse(text: &str) -> Words {
        let mut words = Words::NONE;
        for word in text.split('!') {
            match word.split_once('.') {
                Some(("round", direction)) => {
                    words.rounding = Some(match direction {
                        "tonearest" => Rounding::ToNearest,
                        "upward" => Rounding::Upward,
                        "downward" => Rounding::Downward,
                        "towardzero" => Rounding::TowardZero,
                        _ => Rounding::Other,
                    })
                }
                Some(("fpexcept", behaviour)) => words.ignores_exceptions = behaviour == "ignore",
                Some(("align", bytes)) => words.align = bytes.parse().ok().and_then(Align::new),
                _ => words.predicate = words.predicate.or(FloatPredicate::from_name(word)),
            }
        }
        words
    }
}
