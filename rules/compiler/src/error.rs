//! Errors, and the places that they point at.

use std::fmt;

/// The result of checking one statement. The caller knows its place.
pub(crate) type Result<T> = std::result::Result<T, String>;

/// A line of a file, and the table rows that it was stamped with.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub file: String,
    pub line: u32,
    pub rows: Vec<String>,
}

impl Site {
    pub fn error(&self, message: impl Into<String>) -> Error {
        let mut message = message.into();
        for row in &self.rows {
            message += &format!("\n  stamped with {row}");
        }
        Error { file: self.file.clone(), line: self.line, message }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// One fault in the rules.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// The name that the file was given.
    pub file: String,
    /// Counted from 1; 0 for a fault in the description.
    pub line: u32,
    /// The cause, in words.
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.message)
    }
}

/// The faults that one stage of checking found. A stamped line reports only its first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Errors(Vec<Error>);

const MOST_REPORTED: usize = 50;

impl Errors {
    /// At least one.
    pub fn as_slice(&self) -> &[Error] {
        &self.0
    }

    pub(crate) fn gather<T>(
        results: impl IntoIterator<Item = std::result::Result<T, Error>>,
    ) -> std::result::Result<Vec<T>, Errors> {
        let (mut values, mut errors) = (Vec::new(), Vec::<Error>::new());
        for result in results {
            match result {
                Ok(value) => values.push(value),
                Err(new) if errors.iter().any(|e| e.line == new.line && e.file == new.file) => {}
                Err(new) => errors.push(new),
            }
            if errors.len() == MOST_REPORTED {
                break;
            }
        }
        if errors.is_empty() { Ok(values) } else { Err(Errors(errors)) }
    }
}

impl From<Error> for Errors {
    fn from(error: Error) -> Errors {
        Errors(vec![error])
    }
}

impl fmt::Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|error| writeln!(f, "{error}"))
    }
}

impl std::error::Error for Error {}
impl std::error::Error for Errors {}
