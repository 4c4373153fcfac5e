//! Random kernels with any control flow, and the check that they keep their meaning.
//!
//! Variables are stack slots, so promoting them makes phis of each type, and values that are used
//! after their loops. Every back edge counts its trips, so every kernel ends.

use crate::llvm::Llvm;
use arbitrary::{Result, Unstructured};
use gisel::Stage;
use gisel_amdgpu::{Context, Target};
use gisel_amdgpu_isa::{Processor, WaveSize};
use gisel_amdgpu_run::Interpreter;
use gisel_amdgpu_sim::{Arg, Buffer, Device, Launch, Simulator};
use std::fmt::Write;
use std::ops::RangeInclusive;

/// More than one wave of either size, the last of them partly filled.
const LANES: u32 = 70;
/// The words of output that each lane has.
const WORDS: u32 = 12;

/// The variables. `s` and `t` are given only uniform values, though the path may make them differ.
const UNIFORM: [&str; 2] = ["s", "t"];
const INTEGERS: [&str; 4] = ["s", "t", "x", "y"];
const FLAGS: [&str; 2] = ["p", "q"];

/// A kernel as LLVM IR, and a launch of it.
pub struct Program {
    pub text: String,
    pub launch: Launch,
}

struct Generator<'a, 'b> {
    input: &'a mut Unstructured<'b>,
    text: String,
    values: usize,
    blocks: usize,
    /// Ranges of blocks that may branch back to the first.
    loops: Vec<RangeInclusive<usize>>,
    is_irreducible: bool,
    /// Nearly all branches jump far, so they nest.
    is_deep: bool,
    /// The targets of the branches so far.
    targets: Vec<String>,
    /// Out of eight.
    divergence: u8,
}

impl Program {
    pub fn generate(input: &mut Unstructured) -> Result<Program> {
        let seeds = [input.arbitrary::<u32>()?, input.arbitrary()?];
        let most = *input.choose(&[6, 10, 16, 24, 32])?;
        let is_deep = input.ratio(1, 8)?;
        let mut generator = Generator {
            blocks: input.int_in_range(2..=most)? + if is_deep { 44 } else { 0 },
            is_deep,
            is_irreducible: input.ratio(1, 3)?,
            divergence: input.int_in_range(if is_deep { 7 } else { 0 }..=8)?,
            input,
            text: String::new(),
            values: 0,
            loops: Vec::new(),
            targets: Vec::new(),
        };
        generator.kernel()?;
        let mut args = vec![Arg::Buffer(Buffer::new(vec![0; (4 * WORDS * LANES) as usize]))];
        args.extend(seeds.map(|seed| Arg::Value(seed.to_le_bytes().to_vec())));
        args.push(Arg::Value(vec![0; 4]));
        let launch = Launch::new("flow", [LANES, 1, 1], [LANES, 1, 1], args);
        Ok(Program { text: generator.text, launch })
    }

    /// Compares the interpreter's results for the input with those after RegBankSelect, and with
    /// the simulator's for our code object and, given LLVM, for the one that it finishes.
    pub fn check(&self, context: &mut Context, llvm: Option<&Llvm>) -> Result<(), String> {
        let target: Target = context.target().clone();
        let processor = Processor::from_name(target.processor()).ok_or("an unknown processor")?;
        let input = context.compile(&self.text, Stage::Translated).map_err(|e| e.to_string())?;
        // What the first lane holds depends on the size of the wave.
        let interpreter = |module| {
            let mut interpreter = Interpreter::new(module, processor);
            interpreter.wave =
                if target.wave_size() == 32 { WaveSize::Wave32 } else { WaveSize::Wave64 };
            interpreter
        };
        let expected = self.run(&mut interpreter(&input), "the input")?;
        let compare = |device: &mut dyn Device, what: &str| {
            let words = self.run(device, what)?;
            match words.iter().zip(&expected).position(|(word, expected)| word != expected) {
                None => Ok(()),
                Some(at) => Err(format!(
                    "{what}: lane {} word {} is {:#x}, not {:#x}",
                    at as u32 / WORDS,
                    at as u32 % WORDS,
                    words[at],
                    expected[at]
                )),
            }
        };
        context.set_verify_each(true);
        let banked =
            context.run_until(input.clone(), Stage::BanksSelected).map_err(|e| e.to_string())?;
        compare(&mut interpreter(&banked), "after RegBankSelect")?;
        let own = context.emit_object(banked.clone()).map_err(|error| error.to_string())?.bytes;
        compare(&mut Simulator::load(&own).map_err(|error| error.to_string())?, "our code object")?;
        let Some(llvm) = llvm else { return Ok(()) };
        let selected =
            context.select_instructions(banked.clone()).map_err(|error| error.to_string())?;
        let object = llvm.finish_mir(&context.print_mir(&selected), target.processor())?;
        compare(
            &mut crate::llvm::simulator(&object).map_err(|error| error.to_string())?,
            "simulated",
        )
    }

    fn run(&self, device: &mut dyn Device, what: &str) -> Result<Vec<u32>, String> {
        let mut launch = self.launch.clone();
        device.launch(&mut launch).map_err(|error| format!("{what}: {error}"))?;
        let output = launch.buffer(0).ok_or("no output")?;
        if let Some(bytes) = output.undefined.first() {
            return Err(format!("{what}: bytes {:?} are undefined: {}", bytes.range, bytes.cause));
        }
        Ok(output.bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
    }
}

impl Generator<'_, '_> {
    fn line(&mut self, line: impl AsRef<str>) {
        let _ = writeln!(self.text, "  {}", line.as_ref());
    }

    fn value(&mut self, expression: impl AsRef<str>) -> String {
        self.values += 1;
        let name = format!("%v{}", self.values);
        self.line(format!("{name} = {}", expression.as_ref()));
        name
    }

    fn load(&mut self, ty: &str, variable: &str) -> String {
        self.value(format!("load {ty}, ptr addrspace(5) %{variable}"))
    }

    fn store(&mut self, ty: &str, value: &str, variable: &str) {
        self.line(format!("store {ty} {value}, ptr addrspace(5) %{variable}"));
    }

    fn declare(&mut self, ty: &str, variable: &str, value: &str) {
        self.line(format!("%{variable} = alloca {ty}, addrspace(5)"));
        self.store(ty, value, variable);
    }

    fn output(&mut self, word: u32, value: &str) {
        let address = self.value(format!("getelementptr i32, ptr addrspace(1) %own, i32 {word}"));
        self.line(format!("store i32 {value}, ptr addrspace(1) {address}"));
    }

    fn kernel(&mut self) -> Result<()> {
        let most_loops = if self.is_deep { 2 } else { 7.min(self.blocks - 1) };
        for _ in 0..self.input.int_in_range(0..=most_loops)? {
            let first = self.input.int_in_range(1..=self.blocks - 1)?;
            let range = first..=self.input.int_in_range(first..=self.blocks - 1)?;
            let crosses = |a: &RangeInclusive<usize>, b: &RangeInclusive<usize>| {
                a.contains(b.start()) && (a.start() == b.start() || !a.contains(b.end()))
            };
            let is_nested = !self.loops.iter().any(|l| crosses(l, &range) || crosses(&range, l));
            if is_nested || self.is_irreducible {
                self.loops.push(range);
            }
        }
        self.text.push_str(
            "define amdgpu_kernel void @flow(ptr addrspace(1) %out, i32 %a, i32 %b, i32 %zero) {\n",
        );
        self.line("%lane = call i32 @llvm.amdgcn.workitem.id.x()");
        self.line(format!(
            "%own = getelementptr [{WORDS} x i32], ptr addrspace(1) %out, i32 %lane"
        ));
        self.line("%scaled = mul i32 %lane, -1640531527");
        self.line("%noise = xor i32 %scaled, %a");
        for (variable, value) in INTEGERS.into_iter().zip(["%a", "%b", "%noise", "%lane"]) {
            self.declare("i32", variable, value);
        }
        self.declare("i1", "p", "false");
        self.declare("i1", "q", "true");
        self.declare("i64", "wide", "4294967295");
        for index in 0..self.loops.len() {
            self.declare("i32", &format!("trips{index}"), "0");
        }
        self.line("br label %b0");
        for block in 0..=self.blocks {
            let _ = writeln!(self.text, "b{block}:");
            for index in 0..self.loops.len() {
                if *self.loops[index].start() == block + 1 {
                    self.store("i32", "0", &format!("trips{index}"));
                }
            }
            if self.is_deep {
                // Without effects, the blocks would be merged into few.
                self.output(WORDS - 1, &block.to_string());
            }
            for _ in 0..self.input.int_in_range(0..=3)? {
                self.statement()?;
            }
            self.terminator(block)?;
        }
        self.text.push_str("dead:\n  unreachable\nspin:\n  br label %spin\n}\n");
        self.text.push_str("declare i32 @llvm.amdgcn.workitem.id.x()\n");
        self.text.push_str("declare i32 @llvm.amdgcn.readfirstlane.i32(i32)\n");
        Ok(())
    }

    fn word(&mut self, may_diverge: bool) -> Result<String> {
        let (variables, inputs): (&[&str], &[&str]) = match may_diverge {
            true => (&INTEGERS, &["%noise", "%lane"]),
            false => (&UNIFORM, &["%a", "%b"]),
        };
        Ok(match self.input.ratio(2, 3)? {
            true => {
                let variable = self.input.choose(variables)?;
                self.load("i32", variable)
            }
            false => (*self.input.choose(inputs)?).to_owned(),
        })
    }

    fn condition(&mut self) -> Result<String> {
        let may_diverge = self.input.int_in_range(0..=7)? < self.divergence;
        let kind = self.input.int_in_range(u8::from(self.is_deep)..=7)?;
        if kind == 0 {
            let flag = self.input.choose(&FLAGS)?;
            return Ok(self.load("i1", flag));
        }
        let word =
            if self.is_deep && may_diverge { "%noise".to_owned() } else { self.word(may_diverge)? };
        let shift = self.input.int_in_range(0..=if self.is_deep { 27 } else { 12 })?;
        let shifted = self.value(format!("lshr i32 {word}, {shift}"));
        // Few lanes may leave at each level, or none would reach the last.
        let (mask, bound) =
            if self.is_deep { (31, 1) } else { (7, self.input.int_in_range(1..=7)?) };
        let bits = self.value(format!("and i32 {shifted}, {mask}"));
        Ok(if kind == 1 {
            // Only the vector unit compares floats, so this is a mask even where it is uniform.
            let float = self.value(format!("uitofp i32 {bits} to float"));
            self.value(format!("fcmp olt float {float}, {bound}.0"))
        } else {
            self.value(format!("icmp ult i32 {bits}, {bound}"))
        })
    }

    fn statement(&mut self) -> Result<()> {
        let (variable, flag) = (*self.input.choose(&INTEGERS)?, *self.input.choose(&FLAGS)?);
        let (may_diverge, constant) =
            (!UNIFORM.contains(&variable), self.input.arbitrary::<u16>()?);
        match self.input.int_in_range(0..=10)? {
            0..=2 => {
                let (old, other) = (self.load("i32", variable), self.word(may_diverge)?);
                let scaled = self.value(format!("mul i32 {old}, {}", constant | 1));
                let sum = self.value(format!("add i32 {scaled}, {other}"));
                self.store("i32", &sum, variable);
            }
            3 => self.store("i32", &constant.to_string(), variable),
            4 => {
                let other = self.word(may_diverge)?;
                self.store("i32", &other, variable);
            }
            5 => self.store("i1", if constant % 2 == 0 { "true" } else { "false" }, flag),
            6 => {
                let condition = self.condition()?;
                self.store("i1", &condition, flag);
            }
            7 => {
                let (old, condition) = (self.load("i1", flag), self.condition()?);
                let operation = self.input.choose(&["and", "or", "xor"])?;
                let combined = self.value(format!("{operation} i1 {old}, {condition}"));
                self.store("i1", &combined, flag);
            }
            8 => {
                let (old, other) = (self.load("i64", "wide"), self.word(may_diverge)?);
                let extended = self.value(format!("sext i32 {other} to i64"));
                let sum = self.value(format!("add i64 {old}, {extended}"));
                self.store("i64", &sum, "wide");
            }
            // This shows which lanes run together, which only reducible code defines.
            9 if !self.is_irreducible => {
                let word = self.word(true)?;
                let first =
                    self.value(format!("call i32 @llvm.amdgcn.readfirstlane.i32(i32 {word})"));
                self.store("i32", &first, variable);
            }
            _ => {
                let word = self.word(true)?;
                self.output(8 + u32::from(constant) % (WORDS - 8), &word);
            }
        }
        Ok(())
    }

    /// A later block, which in reducible code is in no loop that `block` is outside.
    fn forward_target(&mut self, block: usize) -> Result<String> {
        let reach = *self.input.choose(&[2, 2, 3, 5, self.blocks])?;
        let mut target = self.input.int_in_range(block + 1..=self.blocks.min(block + reach))?;
        if self.is_deep {
            target = target.max(self.blocks - self.input.int_in_range(0..=5)?);
        }
        for range in self.loops.iter().filter(|_| !self.is_irreducible) {
            if range.contains(&target) && !range.contains(&block) {
                target = *range.start();
            }
        }
        Ok(format!("b{target}"))
    }

    fn branch(&mut self, condition: &str, taken: &str, other: &str) -> Result<()> {
        if self.input.arbitrary()? {
            self.line(format!("br i1 {condition}, label %{taken}, label %{other}"));
        } else {
            let inverse = self.value(format!("xor i1 {condition}, true"));
            self.line(format!("br i1 {inverse}, label %{other}, label %{taken}"));
        }
        Ok(())
    }

    fn terminator(&mut self, block: usize) -> Result<()> {
        let (kind, next) = (self.input.int_in_range(0..=23)?, format!("b{}", block + 1));
        if block == self.blocks {
            return self.finish();
        }
        let may_repeat = |range: &RangeInclusive<usize>| {
            *range.end() == block && kind > 2 || range.contains(&block) && kind > 20
        };
        let repeatable: Vec<_> =
            (0..self.loops.len()).filter(|&i| may_repeat(&self.loops[i])).collect();
        if !repeatable.is_empty() {
            let index = *self.input.choose(&repeatable)?;
            return self.back_edge(index, &next);
        }
        let target = self.forward_target(block)?;
        // Jumping over a block that has another way in makes it an `else`.
        let may_skip = self.targets.contains(&next) && target != next;
        self.targets.push(target.clone());
        match kind {
            8..=19 if may_skip && !self.is_deep => self.line(format!("br label %{target}")),
            0 | 4 | 5 if self.is_deep && block < 40 => self.line(format!("br label %{next}")),
            0 if block > 1 => return self.finish(),
            1 => {
                let (word, nowhere) = (self.word(true)?, self.input.choose(&["dead", "spin"])?);
                let never = self.value(format!("icmp ult i32 {word}, %zero"));
                return self.branch(&never, nowhere, &next);
            }
            2 | 3 => {
                let (word, other) = (self.word(kind == 2)?, self.forward_target(block)?);
                let (key, last) =
                    (self.value(format!("and i32 {word}, 3")), self.forward_target(block)?);
                let cases =
                    format!("i32 0, label %{target} i32 1, label %{other} i32 2, label %{last}");
                self.line(format!("switch i32 {key}, label %{next} [ {cases} ]"));
            }
            4 | 5 => self.line(format!("br label %{target}")),
            _ => {
                let condition = self.condition()?;
                return self.branch(&condition, &target, &next);
            }
        }
        Ok(())
    }

    fn back_edge(&mut self, index: usize, next: &str) -> Result<()> {
        let (counter, most) = (format!("trips{index}"), self.input.int_in_range(2..=4)?);
        let old = self.load("i32", &counter);
        let trips = self.value(format!("add i32 {old}, 1"));
        self.store("i32", &trips, &counter);
        let mut again = self.value(format!("icmp ult i32 {trips}, {most}"));
        if self.input.arbitrary()? {
            let condition = self.condition()?;
            again = self.value(format!("and i1 {again}, {condition}"));
        }
        self.branch(&again, &format!("b{}", self.loops[index].start()), next)
    }

    /// Writes out most of the variables, and returns.
    fn finish(&mut self) -> Result<()> {
        let skipped = self.input.arbitrary::<u8>()? & self.input.arbitrary::<u8>()?;
        for word in (0..8).filter(|word| skipped >> word & 1 == 0) {
            let value = match word {
                0..4 => self.load("i32", INTEGERS[word]),
                4..6 => {
                    let flag = self.load("i1", FLAGS[word - 4]);
                    self.value(format!("zext i1 {flag} to i32"))
                }
                _ => {
                    let wide = self.load("i64", "wide");
                    let shifted = self.value(format!("lshr i64 {wide}, {}", 32 * (word - 6)));
                    self.value(format!("trunc i64 {shifted} to i32"))
                }
            };
            self.output(word as u32, &value);
        }
        self.line("ret void");
        Ok(())
    }
}
