//! The clients' modules as they stand: each compiles, passes its cases, and agrees with LLVM's code.

use crate::*;
use gisel_amdgpu::Type;
use gisel_amdgpu_sim::{Arg, Buffer, Error, FaultKind, Launch};
use gisel_tests::respell::for_llvm_22;
use gisel_tests::{clients, is_full_run, modules_in, sample_in};
use half::{bf16, f16};
use std::fs;
use std::path::{Path, PathBuf};

type Checked<T = ()> = Result<T, String>;

struct Client {
    path: PathBuf,
    name: String,
    text: String,
    cases: Option<CaseFile>,
}

fn cases_at(module: &Path) -> Option<CaseFile> {
    let text = fs::read_to_string(module.with_extension("json")).ok()?;
    Some(CaseFile::parse(&text).unwrap())
}

impl Client {
    fn read(path: PathBuf) -> Client {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        Client { text: fs::read_to_string(&path).unwrap(), cases: cases_at(&path), name, path }
    }

    /// The one that its cases need, or that its name or else its first comment has.
    fn processor(&self) -> &str {
        let needed = self.cases.iter().flat_map(|file| &file.needs).map(String::as_str);
        let comments = self.text.lines().take_while(|line| line.starts_with(';'));
        let words = [&*self.name].into_iter().chain(comments);
        let words = words.flat_map(|it| it.split(|letter: char| !letter.is_ascii_alphanumeric()));
        let is_processor = |word: &&str| word.starts_with("gfx") && Target::new(word).is_ok();
        // Only gfx950 has every matrix product.
        let usual = if self.text.contains("llvm.amdgcn.mfma") { "gfx950" } else { "gfx942" };
        needed.chain(words).find(is_processor).unwrap_or(usual)
    }

    fn compile(&self) -> gisel_amdgpu::Result<Vec<u8>> {
        let object = context(&Target::new(self.processor())?).compile_object(&self.text)?;
        Ok(object.bytes)
    }

    fn passes_its_cases(&self) -> Checked {
        let ours = self.compile().map_err(|error| error.to_string())?;
        let theirs = fs::read(self.path.with_extension("llvm.hsaco")).ok();
        let objects = theirs.map(|object| (object, LLVM_22)).into_iter().chain([(ours, &[][..])]);
        for (object, tolerated) in objects {
            let mut simulator = Simulator::load(&object).map_err(|error| error.to_string())?;
            simulator.tolerate(tolerated);
            for case in self.cases.iter().flat_map(|file| &file.cases) {
                let (verdict, whose) = (case.run(&mut simulator), maker(tolerated));
                verdict.passed().then_some(()).ok_or_else(|| format!("{whose} code: {verdict}"))?;
            }
        }
        Ok(())
    }
}

fn maker(tolerated: &[&str]) -> &'static str {
    if tolerated.is_empty() { "our" } else { "LLVM's" }
}

/// Checks a sample of a folder, or all of it, and reports every failure.
fn check_folder(folder: &str, check: impl Fn(&Client) -> Checked) {
    let Some(root) = clients() else { return };
    let modules = sample_in(&root.join(folder));
    assert!(!modules.is_empty() || !is_full_run());
    let failure =
        |client: Client| Some(format!("{}: {:.400}\n", client.name, check(&client).err()?));
    let failures: String = modules.into_iter().map(Client::read).filter_map(failure).collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn small_modules_compile_and_pass_their_cases() {
    check_folder("faults", Client::passes_its_cases);
    check_folder("frontends", Client::passes_its_cases);
}

#[test]
fn large_modules_compile_and_pass_their_cases() {
    check_folder("production", Client::passes_its_cases);
    check_folder("models", Client::passes_its_cases);
}

/// What a module's buffers are filled with.
#[derive(Clone, Copy)]
enum Element {
    Double,
    Bfloat,
    Half,
    Float,
    Int,
    /// An integer that bounds a recursion.
    Depth,
}

impl Element {
    /// By what the module loads or adds to.
    fn of(text: &str) -> Element {
        let loads = |name: &str| {
            let types = text.split("= load ").skip(1).filter_map(|rest| rest.split(',').next());
            types.clone().any(|ty| ty.trim_end_matches('>').rsplit(' ').next() == Some(name))
        };
        let names = [
            ("bfloat", Self::Bfloat),
            ("half", Self::Half),
            ("float", Self::Float),
            ("double", Self::Double),
        ];
        let usual = if text.contains("atomicrmw fadd") { Self::Float } else { Self::Int };
        names.into_iter().find(|(name, _)| loads(name)).map_or(usual, |(_, element)| element)
    }

    /// Floats are positive and have few bits, so that sums of their products are exact in any order.
    fn buffer(self, bytes: usize, seed: u64) -> Buffer {
        // It is prime, so no stride meets it.
        const PERIOD: usize = 1021;
        let mut random = fastrand::Rng::with_seed(seed);
        let element = |_| {
            let float = f32::from(random.u8(1..32)) / 16.0;
            match self {
                Self::Double => f64::from(float * 64.0).to_le_bytes().to_vec(),
                Self::Bfloat => bf16::from_f32(float).to_le_bytes().to_vec(),
                Self::Half => f16::from_f32(float).to_le_bytes().to_vec(),
                Self::Float => float.to_le_bytes().to_vec(),
                Self::Int => random.u32(..).to_le_bytes().to_vec(),
                Self::Depth => random.u32(..10).to_le_bytes().to_vec(),
            }
        };
        let pattern: Vec<u8> = (0..PERIOD).flat_map(element).collect();
        Buffer::new(pattern.repeat(bytes.div_ceil(pattern.len())))
    }

    /// Whether eight bytes hold the same numbers, but for what fused and approximate operations allow.
    fn agree(self, ours: [u8; 8], theirs: [u8; 8]) -> bool {
        // A difference of large numbers has their error. What is tinier may be an integer.
        let is_near = |x: f64, y: f64, error: f64| {
            x.abs().min(y.abs()) > 1e-9 && (x - y).abs() <= error * y.abs().max(1.0)
        };
        let each = |size: usize, error: f64, value: fn(u64) -> f64| {
            let number =
                |bytes: &[u8]| bytes.iter().rev().fold(0, |high, &it| high << 8 | u64::from(it));
            let mut pairs = ours.chunks(size).map(number).zip(theirs.chunks(size).map(number));
            pairs.all(|(x, y)| x == y || is_near(value(x), value(y), error))
        };
        let as_floats = each(4, 4e-6, |bits| f32::from_bits(bits as u32).into());
        match self {
            Self::Double => each(8, 1e-15, f64::from_bits),
            Self::Bfloat => as_floats || each(2, 8e-3, |bits| bf16::from_bits(bits as u16).into()),
            Self::Half => as_floats || each(2, 1e-3, |bits| f16::from_bits(bits as u16).into()),
            Self::Float => as_floats,
            Self::Int | Self::Depth => ours == theirs,
        }
    }
}

/// How a launch ended: with its buffers, or in a trap.
struct Outcome {
    launch: Launch,
    has_trapped: bool,
}

impl Outcome {
    fn of(simulator: &mut Simulator, launch: &Launch) -> Checked<Outcome> {
        let mut launch = launch.clone();
        match simulator.run(&mut launch) {
            Ok(_) => Ok(Outcome { launch, has_trapped: false }),
            Err(Error::Fault(it)) if it.kind == FaultKind::Trap => {
                Ok(Outcome { launch, has_trapped: true })
            }
            Err(error) => Err(error.to_string()),
        }
    }

    /// Waves print in any order.
    fn lines(&self) -> [Vec<&[u8]>; 2] {
        [&self.launch.printed.stdout, &self.launch.printed.stderr].map(|text| {
            let mut lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
            lines.sort();
            lines
        })
    }

    fn buffers(&self) -> impl Iterator<Item = (usize, &Buffer)> {
        (0..self.launch.args.len()).filter_map(|index| Some((index, self.launch.buffer(index)?)))
    }

    fn has_done_something(&self, start: &Launch) -> bool {
        self.lines().iter().any(|lines| !lines.is_empty())
            || self
                .buffers()
                .any(|(index, buffer)| buffer.bytes != start.buffer(index).unwrap().bytes)
    }

    fn agrees_with(&self, theirs: &Outcome, element: Element) -> Checked {
        if self.has_trapped != theirs.has_trapped || self.lines() != theirs.lines() {
            let describe = |it: &Outcome| {
                (
                    it.has_trapped,
                    it.lines().map(|lines| String::from_utf8_lossy(&lines.concat()).into_owned()),
                )
            };
            return Err(format!(
                "{:.150}, not {:.150}",
                format!("{:?}", describe(self)),
                format!("{:?}", describe(theirs))
            ));
        }
        for ((index, ours), (_, theirs)) in self.buffers().zip(theirs.buffers()) {
            if ours.bytes == theirs.bytes && ours.undefined.is_empty() {
                continue;
            }
            let pairs = ours.bytes.as_chunks().0.iter().zip(theirs.bytes.as_chunks().0);
            for (at, (&x, &y)) in (0..).step_by(8).zip(pairs) {
                let is_right =
                    (x == y || element.agree(x, y)) && ours.undefined_in(at..at + 8).is_none();
                if !is_right && theirs.undefined_in(at..at + 8).is_none() {
                    return Err(format!(
                        "argument {index} has {x:02x?} at byte {at}, not {y:02x?}"
                    ));
                }
            }
        }
        Ok(())
    }
}

impl Client {
    /// The launches of its cases, or those of the same source at another optimisation level.
    fn given_launches(&self) -> Option<Vec<Launch>> {
        let source = |path: &Path| Some(path.file_name()?.to_str()?.split_once("_O")?.0.to_owned());
        let modules = modules_in(self.path.parent()?);
        let mut kin =
            modules.iter().filter(|it| source(it).is_some() && source(it) == source(&self.path));
        Some(kin.find_map(|it| cases_at(it))?.cases.iter().map(|case| case.launch()).collect())
    }

    /// Launches of one work-group. Integer arguments count all of its items or some, as a word each or
    /// in pairs of words.
    fn made_launches(&self, element: Element) -> Vec<Launch> {
        let module = context(&Target::new(self.processor()).unwrap()).read(&self.text).unwrap();
        let kernel = module.functions.values().find(|it| it.convention.is_kernel()).unwrap();
        let group = kernel.required_group_size.unwrap_or([
            if self.text.contains("rocprim") { 256 } else { 64 },
            1,
            1,
        ]);
        // A descriptor covers its whole tensor.
        let bytes = if self.text.contains("make.buffer.rsrc") { 8 << 20 } else { 64 << 10 };
        let has_integers = kernel.params.iter().any(|param| param.ty.is_int());
        let counts = [[group[0], group[0]], [37, 37], [37, 0]];
        let launch = |&counts: &[u32; 2]| {
            let mut counts = counts.into_iter().cycle().map(u64::from);
            let arguments = (0..).zip(&kernel.params).map(|(seed, param)| match param.ty {
                Type::F32 => Arg::Value(1.5f32.to_le_bytes().to_vec()),
                ty if ty.is_int() => {
                    Arg::Value(counts.next().unwrap().to_le_bytes()[..ty.bytes() as usize].to_vec())
                }
                _ => Arg::Buffer(element.buffer(bytes, seed)),
            });
            Launch::new(&kernel.name, group, group, arguments.collect())
        };
        counts[..if has_integers { 3 } else { 1 }].iter().map(launch).collect()
    }

    fn agrees_with(&self, llvm: &Llvm) -> Checked {
        // The simulator has no images.
        if self.text.contains("@llvm.amdgcn.image.") {
            return Ok(());
        }
        let reads_a_clock = ["memtime", "memrealtime", "readcyclecounter", "readsteadycounter"]
            .iter()
            .any(|name| self.text.contains(&format!(".{name}(")));
        let theirs = llvm.compile(&for_llvm_22(&self.text), self.processor())?;
        let mut theirs = gisel_tests::llvm::simulator(&theirs).unwrap();
        let mut ours = Simulator::load(&self.compile().map_err(|it| it.to_string())?).unwrap();
        let is_recursive = self.name.contains("recursion");
        let element = if is_recursive { Element::Depth } else { Element::of(&self.text) };
        let mut lack = Some("LLVM's code writes and prints nothing".to_owned());
        for launch in self.given_launches().unwrap_or_else(|| self.made_launches(element)) {
            let expected = match Outcome::of(&mut theirs, &launch) {
                Ok(outcome) => outcome,
                // Not every guess suits the kernel.
                Err(error) => {
                    lack = lack.and(Some(format!("LLVM's code: {error}")));
                    continue;
                }
            };
            let found = Outcome::of(&mut ours, &launch)?;
            if !reads_a_clock {
                found.agrees_with(&expected, element)?;
            }
            if expected.has_done_something(&launch) && found.has_done_something(&launch) {
                lack = None;
            }
        }
        lack.map_or(Ok(()), Err)
    }
}

#[test]
fn front_ends_kernels_write_what_llvms_code_does() {
    let Some(llvm) = Llvm::find() else { return };
    check_folder("frontends", |client| client.agrees_with(&llvm));
}

/// What a client's kernel prints from LLVM's code and from ours, and whether it traps.
fn printed(module: &str, arguments: Vec<Arg>, items: u32) -> Vec<(bool, String)> {
    let (Some(root), Some(llvm)) = (clients(), Llvm::find()) else { return Vec::new() };
    let client = Client::read(root.join(module).with_extension("ll"));
    let theirs = fs::read(client.path.with_extension("llvm.hsaco"));
    let theirs = theirs.or_else(|_| llvm.compile(&for_llvm_22(&client.text), client.processor()));
    let start = client.made_launches(Element::Int).remove(0);
    let mut launch = Launch::new(&start.kernel, [items, 1, 1], [items, 1, 1], arguments);
    launch.lds = 4096;
    let run = |mut simulator: Simulator| {
        let outcome = Outcome::of(&mut simulator, &launch).unwrap();
        let [stdout, stderr] =
            outcome.lines().map(|lines| String::from_utf8(lines.concat()).unwrap());
        (outcome.has_trapped, format!("{stdout}|{stderr}"))
    };
    let theirs = run(gisel_tests::llvm::simulator(&theirs.unwrap()).unwrap());
    vec![theirs, run(Simulator::load(&client.compile().unwrap()).unwrap())]
}

#[test]
fn the_device_libraries_print_and_say_why_an_assertion_failed() {
    let floats = || Arg::Buffer(Buffer::new([2.5f32; 512].map(f32::to_le_bytes).concat()));
    for module in ["frontends/hip_printf_O2_gfx942", "frontends/opencl_printf_O2_gfx1100"] {
        for outcome in printed(module, vec![floats()], 2) {
            assert_eq!(outcome, (false, "0 2.500000\n1 2.500000\n|".into()), "{module}");
        }
    }
    let bound = Arg::Value(1u32.to_le_bytes().to_vec());
    for (has_trapped, text) in printed("frontends/hip_assert_O2_gfx942", vec![floats(), bound], 2) {
        let ending = ": void k(float *, int): Device-side assertion `i < n' failed.\n";
        assert!(
            has_trapped && text.starts_with("|src/assert.hip:") && text.ends_with(ending),
            "{text}"
        );
    }
    for (has_trapped, text) in printed("production/device_print_gfx1100", vec![floats(); 3], 128) {
        assert!(!has_trapped && text.starts_with("pid (0, 0, 0) idx ("), "{text:.200}");
        assert!(
            text.lines().filter(|line| line.ends_with(" 2.500000")).count() >= 128,
            "{text:.200}"
        );
    }
}
