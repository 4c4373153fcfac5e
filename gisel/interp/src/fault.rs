//! Why a run stopped, and where.

use crate::Scalar;
use gisel::Loc;
use std::fmt;

/// Undefined behaviour, or something that the interpreter cannot do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Fault {
    pub cause: Cause,
    /// `None` if no instruction ran.
    pub site: Option<Box<Site>>,
}

/// One lane at one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    pub function: String,
    /// The instruction, as text.
    pub instruction: String,
    pub loc: Loc,
    /// The lane's number in its group.
    pub lane: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    #[error("the {role} is not defined: it is {value}")]
    Undefined { role: &'static str, value: Scalar },
    #[error("division by zero")]
    DivisionByZero,
    #[error("the least number is divided by -1")]
    DivisionOverflow,
    #[error("{bytes} bytes at {address:#x} are out of bounds{nearest}")]
    OutOfBounds { address: u64, bytes: u64, nearest: String },
    #[error("the address {address:#x} is not aligned to {align} bytes")]
    Misaligned { address: u64, align: u64 },
    #[error("{0} is constant, and cannot be written")]
    ReadOnly(String),
    #[error("the source and the destination overlap")]
    Overlap,
    #[error("the program trapped")]
    Trap,
    #[error("unreachable code was reached")]
    Unreachable,
    #[error("the run is past the limit of {0} steps")]
    StepLimit(u64),
    #[error("the run is past the limit on {0}")]
    Limit(&'static str),
    #[error("{0}")]
    Unsupported(String),
}

impl From<Cause> for Fault {
    fn from(cause: Cause) -> Fault {
        Fault { cause, site: None }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` in {:?}, lane {}", self.instruction, self.function, self.lane)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.site {
            Some(site) => write!(f, "{}, at {site}", self.cause),
            None => write!(f, "{}", self.cause),
        }
    }
}
