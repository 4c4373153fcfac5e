//! Case files: how to launch a module's kernels, and what they must write.

mod compare;
mod parse;

use crate::{Arg, Buffer, Counts, Device, DeviceError, Launch, Printed};
use compare::Expectation;
pub use compare::{ElementType, Mismatch};
use gisel_amdgpu_isa::Processor;
pub use parse::CaseFileError;
use std::fmt;

/// What a buffer holds where the case file gives no contents.
const FILL: u8 = 0xcd;

/// A parsed case file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CaseFile {
    /// Processors that the module is written for. Empty: any.
    pub needs: Vec<String>,
    /// The cases, in the file's order.
    pub cases: Vec<Case>,
}

impl CaseFile {
    /// Reads the JSON text of a case file.
    pub fn parse(text: &str) -> Result<Self, CaseFileError> {
        parse::case_file(text)
    }

    /// Whether the module is meant to run on `processor`, such as `gfx1100`.
    pub fn suits(&self, processor: &str) -> bool {
        let covers = |name: &str| Processor::from_name(processor).is_some_and(|it| it.covers(name));
        self.needs.is_empty() || self.needs.iter().any(|name| name == processor || covers(name))
    }
}

/// One launch and its expected results.
#[derive(Clone, Debug)]
pub struct Case {
    name: String,
    /// The launch without its arguments, whose buffers are only filled when it runs.
    shape: Launch,
    args: Vec<CaseArg>,
}

#[derive(Clone, Debug, serde::Deserialize)]
#[serde(try_from = "parse::ArgFields")]
enum CaseArg {
    Value(Vec<u8>),
    Buffer { size: usize, contents: Option<Vec<u8>>, expect: Option<Expectation> },
    Local(u32),
}

impl Case {
    /// The name that the file gives the case.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The launch, with its buffers as they start.
    pub fn launch(&self) -> Launch {
        let args = self.args.iter().map(|arg| match arg {
            CaseArg::Value(bytes) => Arg::Value(bytes.clone()),
            CaseArg::Local(size) => Arg::Local(*size),
            CaseArg::Buffer { size, contents, .. } => {
                Arg::Buffer(Buffer::new(contents.clone().unwrap_or_else(|| vec![FILL; *size])))
            }
        });
        Launch { args: args.collect(), ..self.shape.clone() }
    }

    /// Launches the kernel on `device` and compares what it wrote.
    pub fn run(&self, device: &mut dyn Device) -> Verdict {
        let mut launch = self.launch();
        let (counts, failure) = match device.launch(&mut launch) {
            Ok(counts) => (Some(counts), self.first_mismatch(&launch).map(Failure::Mismatch)),
            Err(error) => (None, Some(Failure::Stopped(error))),
        };
        Verdict { case: self.name.clone(), counts, failure, printed: launch.printed }
    }

    fn first_mismatch(&self, launch: &Launch) -> Option<Mismatch> {
        let absent = Buffer::default();
        self.args.iter().enumerate().find_map(|(index, arg)| match arg {
            CaseArg::Buffer { expect: Some(expect), .. } => {
                expect.first_mismatch(index, launch.buffer(index).unwrap_or(&absent))
            }
            _ => None,
        })
    }
}

/// How a case went. It prints as one line.
#[derive(Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// The case's name.
    pub case: String,
    /// The instructions executed, if the kernel ran to its end.
    pub counts: Option<Counts>,
    /// Why the case failed, if it did.
    pub failure: Option<Failure>,
    /// What the kernel printed.
    pub printed: Printed,
}

impl Verdict {
    /// Whether the kernel ran to its end and wrote what was expected.
    pub fn passed(&self) -> bool {
        self.failure.is_none()
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", if self.passed() { "pass" } else { "FAIL" }, self.case)?;
        if let Some(Counts { instructions, working }) = self.counts {
            write!(f, " ({instructions} instructions")?;
            if working != instructions {
                write!(f, ", {working} without waits")?;
            }
            write!(f, ")")?;
        }
        match &self.failure {
            Some(failure) => write!(f, ": {failure}"),
            None => Ok(()),
        }
    }
}

/// Why a case failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The device refused the launch or stopped the kernel.
    #[error("{0}")]
    Stopped(DeviceError),
    /// The kernel ended, and a buffer is not as expected.
    #[error("{0}")]
    Mismatch(Mismatch),
}
