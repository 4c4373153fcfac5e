//! The command line. Scripts depend on these spellings.

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use gisel_amdgpu::{Stage, Target};
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// Compiles LLVM IR to AMDGPU code objects, and runs kernels without a GPU.
#[derive(Parser)]
#[command(name = "gisel", version)]
#[command(after_help = "The status is 0 on success, 1 for bad or unsupported input \
                        or a case that fails, and 2 for a wrong call.\n\
                        GISEL_LOG=debug traces the passes and their decisions on standard error.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile LLVM IR, or MIR of any stage
    Compile(Compile),
    /// Show how each instruction is legalized, given a bank and selected
    Explain(Explain),
    /// Run kernels against a case file
    Run(Run),
    /// List the passes, in the order in which they first run
    Passes(Processor),
}

#[derive(Args)]
pub struct Processor {
    /// The processor or target id, such as gfx1100, gfx11-generic or gfx942:sramecc+:xnack-
    #[arg(long = "mcpu", value_name = "CPU", value_parser = Target::new)]
    pub target: Target,
    /// Features as llc spells them: +wavefrontsize32, +wavefrontsize64, +cumode, +xnack, -xnack
    #[arg(long, value_name = "+A,-B", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// Pass and return each byte of a vector in a register of its own, also in shaders
    #[arg(long)]
    unpacked_bytes: bool,
    /// Pass and return four bytes of a vector in a register, also in functions that others call
    #[arg(long, conflicts_with = "unpacked_bytes")]
    packed_bytes: bool,
}

impl Arguments {
    /// Parses the command line, and exits if the call is wrong.
    pub fn read() -> Arguments {
        let mut arguments = Arguments::parse();
        let (Command::Compile(Compile { processor, .. })
        | Command::Explain(Explain { processor, .. })
        | Command::Run(Run { processor, .. })
        | Command::Passes(processor)) = &mut arguments.command;
        match processor.target.clone().with_features(&processor.mattr.join(",")) {
            Ok(target) if processor.packed_bytes || processor.unpacked_bytes => {
                processor.target = target.with_unpacked_bytes(processor.unpacked_bytes);
            }
            Ok(target) => processor.target = target,
            Err(error) => Arguments::command().error(ErrorKind::InvalidValue, error).exit(),
        }
        arguments
    }
}

#[derive(Args)]
pub struct Compile {
    /// .ll or .mir files, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub processor: Processor,
    /// What to write [default: hsaco, or mir with --stop-after]
    #[arg(long, value_enum)]
    emit: Option<Emit>,
    /// Write MIR as this pass leaves it
    #[arg(long, value_enum, value_name = "PASS")]
    pub stop_after: Option<Pass>,
    /// Show each function on standard error whenever this pass has run; see `gisel passes`
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub print_after: Vec<String>,
    /// Tell on standard error what each kernel needs, and the time that each pass took
    #[arg(long)]
    pub stats: bool,
    /// Write to FILE instead of standard output
    #[arg(short, value_name = "FILE", conflicts_with = "out_dir")]
    pub output: Option<PathBuf>,
    /// Write DIR/STEM.hsaco, .s or .mir for each input, and go on past those that fail
    #[arg(long, value_name = "DIR")]
    pub out_dir: Option<PathBuf>,
    /// How many threads share the inputs and their functions [default: the number of cores]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

impl Compile {
    pub fn emit(&self) -> Emit {
        self.emit.unwrap_or(if self.stop_after.is_some() { Emit::Mir } else { Emit::Hsaco })
    }
}

#[derive(Args)]
pub struct Explain {
    /// An .ll or .mir file, or - for standard input
    pub input: PathBuf,
    #[command(flatten)]
    pub processor: Processor,
}

#[derive(Args)]
pub struct Run {
    /// A code object, an .ll file or a .mir file, or - for standard input
    pub input: PathBuf,
    #[command(flatten)]
    pub processor: Processor,
    /// The launches and their expected results
    #[arg(long, value_name = "FILE.json")]
    pub cases: PathBuf,
    /// Run the input on the interpreter, instead of its code object on the simulator
    #[arg(long)]
    pub interpret: bool,
    /// Show every instruction that is executed
    #[arg(long)]
    pub trace: bool,
    /// Model each launch's cycles, for one wave and at occupancy, and show where they go
    #[arg(long, conflicts_with_all = ["interpret", "trace"])]
    pub cycles: bool,
    /// On the interpreter, stop at all that LLVM IR leaves undefined, even where hardware goes on
    #[arg(long)]
    pub strict: bool,
    /// On the simulator, let the code meet the errata that LLVM 22 does not work around
    #[arg(long)]
    pub tolerate_llvm_22: bool,
    /// Stop a launch after N instructions
    #[arg(long, value_name = "N")]
    pub step_limit: Option<u64>,
    /// Write each buffer as its launch leaves it to DIR/CASE.ARGUMENT.bin, counting from 0
    #[arg(long, value_name = "DIR", conflicts_with = "trace")]
    pub save_buffers: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Emit {
    Hsaco,
    Asm,
    Mir,
}

impl Emit {
    pub fn extension(self) -> &'static str {
        match self {
            Emit::Hsaco => "hsaco",
            Emit::Asm => "s",
            Emit::Mir => "mir",
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Pass {
    Irtranslator,
    Legalizer,
    Regbankselect,
    InstructionSelect,
}

impl Pass {
    /// The stage that it leaves.
    pub fn stage(self) -> Stage {
        match self {
            Pass::Irtranslator => Stage::Translated,
            Pass::Legalizer => Stage::Legalized,
            Pass::Regbankselect => Stage::BanksSelected,
            Pass::InstructionSelect => Stage::Selected,
        }
    }
}
