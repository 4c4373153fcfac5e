//! The one error type: a place and a cause.

/// The result of anything that reads or compiles a module.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A place in the input: a byte offset into its text, or the number of a builder call. For bitcode it
/// is an offset into the text that the bitcode stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loc(u32);

impl Loc {
    /// No place in particular.
    pub const UNKNOWN: Loc = Loc(u32::MAX);

    /// The place at `offset`.
    pub fn at(offset: usize) -> Loc {
        u32::try_from(offset).map_or(Loc::UNKNOWN, Loc)
    }

    /// The offset, if the place is known.
    pub fn offset(self) -> Option<usize> {
        (self != Loc::UNKNOWN).then_some(self.0 as usize)
    }

    /// The line and the character in it, both from 1, if this is a place in `text`.
    pub fn line_and_column(self, text: impl AsRef<[u8]>) -> Option<(usize, usize)> {
        let before = text.as_ref().get(..self.offset()?)?;
        let before = before.strip_prefix("\u{feff}".as_bytes()).unwrap_or(before);
        let (earlier, line) = before.split(|&byte| byte == b'\n').enumerate().last()?;
        let is_continuation = |byte: u8| byte & 0xC0 == 0x80;
        Some((earlier + 1, line.iter().filter(|&&byte| !is_continuation(byte)).count() + 1))
    }
}

impl Default for Loc {
    fn default() -> Loc {
        Loc::UNKNOWN
    }
}

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is malformed.
    Invalid,
    /// The input is well formed, but uses something that cannot be compiled.
    Unsupported,
    /// The input is past a stated limit.
    Limit,
    /// The compiler broke one of its own invariants.
    Internal,
}

impl std::fmt::Display for ErrorKind {
    /// One word in lower case.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            ErrorKind::Invalid => "invalid",
            ErrorKind::Unsupported => "unsupported",
            ErrorKind::Limit => "limit",
            ErrorKind::Internal => "internal",
        })
    }
}

/// Why an input was refused, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    loc: Loc,
    message: String,
}

impl Error {
    #[cold]
    fn new(kind: ErrorKind, loc: Loc, message: String) -> Error {
        Error(Box::new(Details { kind, loc, message }))
    }

    /// An error of the kind [`ErrorKind::Invalid`], for a custom pass or a target to give.
    pub fn invalid(loc: Loc, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Invalid, loc, message.into())
    }

    /// Likewise, of the kind [`ErrorKind::Unsupported`].
    pub fn unsupported(loc: Loc, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Unsupported, loc, message.into())
    }

    /// The input at `loc` is past a [limit](crate::limits).
    pub fn limit(loc: Loc, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Limit, loc, message.into())
    }

    /// A pass has found a fault of the compiler's own.
    pub fn internal(loc: Loc, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Internal, loc, message.into())
    }

    /// This error, at `loc` if it has no place of its own.
    pub fn or_at(mut self, loc: Loc) -> Error {
        if self.0.loc == Loc::UNKNOWN {
            self.0.loc = loc;
        }
        self
    }

    /// This error at `loc`, with words that say where it came from.
    #[doc(hidden)]
    pub fn restated(self, loc: Loc, origin: &str) -> Error {
        Error::new(self.0.kind, loc, format!("{} ({origin})", self.0.message))
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where in the input it is.
    pub fn loc(&self) -> Loc {
        self.0.loc
    }

    /// The cause, in words.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}
