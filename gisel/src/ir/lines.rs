//! The lines of the program that the input was made from.
//!
//! Instructions carry only their place in the input, which every pass keeps for errors. So no pass
//! knows of lines, and the code is the same with and without them.

use crate::Loc;
use std::ops::RangeInclusive;

/// A file of that program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceFile {
    /// It may be empty.
    pub directory: String,
    /// Relative to the directory, unless it is absolute.
    pub name: String,
}

/// A place in that program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// An index into [`SourceLines::files`].
    pub file: u32,
    /// From 1. It is 0 for code that belongs to no one line.
    pub line: u32,
    /// From 1, or 0 if it is not known.
    pub column: u32,
}

/// The line that each part of the input stands for.
#[derive(Clone, Debug, Default)]
pub struct SourceLines {
    /// With no repeats.
    pub files: Vec<SourceFile>,
    /// The starts of the functions that have lines, in order.
    pub functions: Vec<(Loc, SourceLine)>,
    /// The statements that have one, in order.
    pub statements: Vec<(RangeInclusive<Loc>, SourceLine)>,
}

impl SourceLines {
    /// That of the function which starts at `loc`.
    pub fn of_function(&self, loc: Loc) -> Option<SourceLine> {
        let found = self.functions.binary_search_by_key(&loc, |function| function.0);
        found.ok().map(|index| self.functions[index].1)
    }

    /// That of the statement which `loc` is in.
    pub fn of_statement(&self, loc: Loc) -> Option<SourceLine> {
        let index = self.statements.partition_point(|(range, _)| *range.end() < loc);
        self.statements.get(index).filter(|(range, _)| range.contains(&loc)).map(|it| it.1)
    }
}

/// The machine code of a function belongs to `source` from here to the next row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineRow {
    /// How many bytes of the function come before.
    pub bytes: usize,
    /// How many instructions do.
    pub instructions: usize,
    /// The line.
    pub source: SourceLine,
}
