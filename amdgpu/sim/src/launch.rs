//! One launch of one kernel, and what can carry it out.

use std::ops::Range;

/// Something that can run a kernel: the simulator, an interpreter, or a GPU.
pub trait Device {
    /// Runs the kernel to its end, leaving its results in the launch's buffers.
    fn launch(&mut self, launch: &mut Launch) -> Result<Counts, DeviceError>;
}

/// Why a [`Device`] did not finish a launch.
pub type DeviceError = Box<dyn std::error::Error + Send + Sync>;

/// A kernel's name, the shape of its grid and its arguments.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launch {
    /// The kernel's name.
    pub kernel: String,
    /// Work-items in the whole launch, per dimension.
    pub grid: [u32; 3],
    /// Work-items in one work-group, per dimension.
    pub group: [u32; 3],
    /// The number of dimensions that the kernel is told of.
    pub dims: u8,
    /// The global offset, per dimension.
    pub offset: [u64; 3],
    /// Bytes of dynamic LDS behind the kernel's own.
    pub lds: u32,
    /// One entry for each explicit argument.
    pub args: Vec<Arg>,
    /// What the kernel printed on the simulator, even if it was then stopped.
    pub printed: Printed,
}

/// The text of a kernel's `printf` calls and failed assertions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Printed {
    /// What is for the host's standard output.
    pub stdout: Vec<u8>,
    /// What is for its standard error.
    pub stderr: Vec<u8>,
}

impl Printed {
    pub(crate) fn stream(&mut self, is_stderr: bool) -> &mut Vec<u8> {
        if is_stderr { &mut self.stderr } else { &mut self.stdout }
    }
}

impl Launch {
    /// A three-dimensional launch with no offset and no dynamic LDS.
    pub fn new(kernel: &str, grid: [u32; 3], group: [u32; 3], args: Vec<Arg>) -> Self {
        let (kernel, printed) = (kernel.to_owned(), Printed::default());
        Launch { kernel, grid, group, dims: 3, offset: [0; 3], lds: 0, args, printed }
    }

    /// The buffer that is argument `index`, if it is one.
    pub fn buffer(&self, index: usize) -> Option<&Buffer> {
        match self.args.get(index)? {
            Arg::Buffer(buffer) => Some(buffer),
            _ => None,
        }
    }
}

/// An explicit kernel argument.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Arg {
    /// The argument's own bytes, little-endian.
    Value(Vec<u8>),
    /// Global memory; the kernel gets its address.
    Buffer(Buffer),
    /// This many bytes of dynamic LDS; the kernel gets their offset.
    Local(u32),
}

/// Global memory that a launch reads and writes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Buffer {
    /// The contents.
    pub bytes: Vec<u8>,
    /// The bytes that the kernel left with undefined bits, in order and without overlap. Storing
    /// such bits is no fault, since padding is stored that way; expecting a value of them is.
    pub undefined: Vec<UndefinedBytes>,
}

impl Buffer {
    /// A buffer that starts as `bytes`.
    pub fn new(bytes: Vec<u8>) -> Self {
        Buffer { bytes, undefined: Vec::new() }
    }

    /// Why some byte in `range` is undefined, if one is.
    pub fn undefined_in(&self, range: Range<usize>) -> Option<&UndefinedBytes> {
        let first = self.undefined.partition_point(|bytes| bytes.range.end <= range.start);
        self.undefined.get(first).filter(|bytes| bytes.range.start < range.end)
    }
}

/// A run of bytes that each hold at least one undefined bit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UndefinedBytes {
    /// Offsets in the buffer.
    pub range: Range<usize>,
    /// What stored them, and what they depend on.
    pub cause: String,
}

impl UndefinedBytes {
    /// The bytes in `range` are undefined because of `cause`.
    pub fn new(range: Range<usize>, cause: String) -> Self {
        UndefinedBytes { range, cause }
    }
}

/// How many instructions a launch executed. The simulator counts one for a whole wave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// All of them.
    pub instructions: u64,
    /// Those that are not waits, delays, no-ops or clause marks.
    pub working: u64,
}

impl Counts {
    /// `instructions` in all, of which `working` do work.
    pub fn new(instructions: u64, working: u64) -> Self {
        Counts { instructions, working }
    }
}
