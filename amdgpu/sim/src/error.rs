//! What the simulator reports.

use std::fmt;

/// Why the simulator did not run a kernel to its end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes are not a code object that the simulator can load.
    #[error("cannot load the code object: {0}")]
    Load(String),
    /// The launch does not fit the kernel.
    #[error("cannot launch the kernel: {0}")]
    Launch(String),
    /// The kernel asks the runtime for something that it cannot do.
    #[error("cannot serve the kernel: {0}")]
    Service(String),
    /// The kernel broke one of the simulator's rules.
    #[error("{0}")]
    Fault(Box<Fault>),
}

/// A broken rule, and the instruction and lane that broke it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// Which rule.
    pub kind: FaultKind,
    /// The registers, addresses or limits concerned.
    pub detail: String,
    /// For a hazard, the name that [`Simulator::tolerate`](crate::Simulator::tolerate) takes.
    pub erratum: Option<&'static str>,
    /// The instruction's address in the code object, as a disassembler shows it.
    pub address: u64,
    /// The instruction as assembly text.
    pub instruction: String,
    /// The work-group's id.
    pub group: [u32; 3],
    /// The wave's number in its work-group.
    pub wave: u32,
    /// The lane, or the first active one where all are at fault. A scalar instruction has none.
    pub lane: Option<u32>,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Fault { kind, detail, address, instruction, group: [x, y, z], wave, lane, .. } = self;
        write!(f, "{kind}: `{instruction}` at {address:#x}, group ({x}, {y}, {z}), wave {wave}")?;
        if let Some(lane) = lane {
            write!(f, ", lane {lane}")?;
        }
        write!(f, ": {detail}")
    }
}

/// The rules that a kernel can break.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FaultKind {
    /// A register is read or written while a load into it may be outstanding.
    #[error("a wait is missing")]
    MissingWait,
    /// An access leaves its allocation or writes read-only memory, or a jump leaves the code.
    #[error("out of bounds")]
    OutOfBounds,
    /// An access lacks the alignment that the processor needs.
    #[error("misaligned access")]
    Misaligned,
    /// An address, a branch or EXEC depends on something uninitialised.
    #[error("uninitialised value")]
    Uninitialised,
    /// A register is beyond those that the kernel descriptor allocates.
    #[error("register beyond the descriptor's count")]
    RegisterCount,
    /// The bytes are no instruction, or one that the simulator does not model.
    #[error("unknown instruction")]
    UnknownInstruction,
    /// The launch has executed as many instructions as it may.
    #[error("step limit")]
    StepLimit,
    /// The kernel trapped.
    #[error("trap")]
    Trap,
    /// The instruction decodes, but the instruction set forbids its operands or its place.
    #[error("illegal instruction")]
    Illegal,
    /// The instruction follows another too closely, where the hardware does not wait by itself, or
    /// meets an erratum of the processor.
    #[error("hardware hazard")]
    Hazard,
}

/// A fault that does not yet know its instruction and wave.
#[derive(Debug)]
pub(crate) struct Stop {
    pub kind: FaultKind,
    pub detail: String,
    pub lane: Option<u32>,
    pub erratum: Option<&'static str>,
}

pub(crate) type Outcome<T = ()> = Result<T, Box<Stop>>;

#[cold]
pub(crate) fn stop<T>(kind: FaultKind, detail: impl Into<String>) -> Outcome<T> {
    Err(Box::new(Stop { kind, detail: detail.into(), lane: None, erratum: None }))
}

/// Blames a failed outcome on `lane`.
pub(crate) fn in_lane<T>(lane: u32, outcome: Outcome<T>) -> Outcome<T> {
    outcome.map_err(|mut stop| {
        stop.lane = Some(lane);
        stop
    })
}
