//! The command line. Scripts depend on these spellings.

use crate::files;
use crate::report::Failure;
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use gisel_amdgpu::{FpContract, Options, Stage, Target};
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
    /// Show the instructions of a code object, or the text of bitcode
    Disassemble(Disassemble),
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
    /// Take what the input calls and does not define from this library of bitcode or text
    #[arg(long, value_name = "FILE")]
    link: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Choices {
    /// Which products and sums may be fused: those that the input marks, or all
    #[arg(long, value_enum, value_name = "MODE", default_value = "on")]
    fp_contract: Contraction,
    /// Compile only this kernel; it may be repeated
    #[arg(long = "kernel", value_name = "NAME")]
    kernels: Vec<String>,
    /// The local memory that a launch adds, which limits occupancy
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    launch_lds: u32,
    /// Write line tables from the input's !dbg
    #[arg(short = 'g', long)]
    line_tables: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Contraction {
    On,
    Fast,
}

impl Choices {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.fp_contract = match self.fp_contract {
            Contraction::On => FpContract::On,
            Contraction::Fast => FpContract::Fast,
        };
        options.kernels = Some(self.kernels.clone()).filter(|names| !names.is_empty());
        (options.launch_lds_bytes, options.line_tables) = (self.launch_lds, self.line_tables);
        options
    }
}

impl Arguments {
    /// Parses the command line, and exits if the call is wrong. Fails if a library cannot be read.
    pub fn read() -> Result<Arguments, Failure> {
        let mut arguments = Arguments::parse();
        let (Command::Compile(Compile { processor, .. })
        | Command::Explain(Explain { processor, .. })
        | Command::Run(Run { processor, .. })
        | Command::Passes(processor)) = &mut arguments.command
        else {
            return Ok(arguments);
        };
        match processor.target.clone().with_features(&processor.mattr.join(",")) {
            Ok(target) if processor.packed_bytes || processor.unpacked_bytes => {
                processor.target = target.with_unpacked_bytes(processor.unpacked_bytes);
            }
            Ok(target) => processor.target = target,
            Err(error) => Arguments::command().error(ErrorKind::InvalidValue, error).exit(),
        }
        let mut library = Vec::new();
        for path in &processor.link {
            files::read(path, &mut library)?;
            let target = processor.target.clone().with_library(&library);
            processor.target =
                target.map_err(|error| Failure::compiling(path, &library, &error))?;
        }
        Ok(arguments)
    }
}

#[derive(Args)]
pub struct Compile {
    /// .ll, .bc or .mir files, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub processor: Processor,
    #[command(flatten)]
    pub choices: Choices,
    /// Report every refusal in an input, and not only the first
    #[arg(long)]
    pub all_errors: bool,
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
    /// An .ll, .bc or .mir file, or - for standard input
    pub input: PathBuf,
    #[command(flatten)]
    pub processor: Processor,
    #[command(flatten)]
    pub choices: Choices,
}

#[derive(Args)]
pub struct Disassemble {
    /// A code object or bitcode, or - for standard input
    pub input: PathBuf,
}

#[derive(Args)]
pub struct Run {
    /// A code object, an .ll, .bc or .mir file, or - for standard input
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
    /// The code object, and beside it its assembly with the extension .s
    #[value(name = "hsaco,asm")]
    Both,
}

impl Emit {
    pub fn extension(self) -> &'static str {
        match self {
            Emit::Hsaco | Emit::Both => "hsaco",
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
