//! Holds the instructions that we select to those that `llc` selects for the same shader.
//!
//! The simulator runs no shader, and a verifier cannot see operands in the wrong order. So both sides
//! become assembly, and each register is followed through moves to the value that it holds.

use crate::*;
use std::collections::{HashMap, HashSet};

/// What the mnemonics that are compared start with.
const WATCHED: [&str; 9] =
    ["image_", "buffer_", "tbuffer_", "exp", "v_interp_", "lds_", "ds_", "global_", "s_wait_event"];
/// A register that an instruction other than a move has computed.
const UNKNOWN: &str = "?";

/// A constant that no instruction has inline. Either half alone tells it from the others.
pub fn marker(number: u32, bits: u32) -> u32 {
    let half = 0x3d01 + number;
    if bits == 16 { half } else { (half + 0x1000) << 16 | half }
}

/// The registers that an operand names, or else the operand.
fn registers(operand: &str) -> Vec<String> {
    let range =
        operand.strip_suffix(']').and_then(|it| it.split_once('[')).and_then(|(file, it)| {
            let (first, last) = it.split_once(':')?;
            Some((file, first.parse::<u8>().ok()?..=last.parse().ok()?))
        });
    match range {
        Some((file, numbers)) => numbers.map(|number| format!("{file}{number}")).collect(),
        None => vec![operand.to_owned()],
    }
}

/// One function, as far as it has run.
#[derive(Default)]
struct Trace {
    values: HashMap<String, String>,
    /// Each watched instruction, with values in place of registers.
    steps: Vec<String>,
}

impl Trace {
    fn read(&self, operand: &str) -> Vec<String> {
        let plain = operand.trim_start_matches(['-', '|']).trim_end_matches('|');
        if !plain.starts_with(['v', 's', 'm']) {
            return vec![operand.to_owned()];
        }
        let value = |name: String| operand.replace(plain, self.values.get(&name).unwrap_or(&name));
        registers(plain).into_iter().map(value).collect()
    }

    fn write(&mut self, operand: &str, value: impl Fn(usize) -> String) {
        self.values
            .extend(registers(operand).into_iter().enumerate().map(|it| (it.1, value(it.0))));
    }

    fn run(&mut self, line: &str) {
        // The halves of a pair read their sources before either writes.
        let mut moved = Vec::new();
        for part in line.split(" :: ") {
            let words = part.split([' ', ',']).filter(|it| !it.is_empty());
            let words: Vec<&str> = words.map(without_list).collect();
            let (mnemonic, operands) = (words[0], &words[1..]);
            let is_move = ["v_mov_b", "v_dual_mov_b", "s_mov", "v_pk_mov_b"];
            match *operands {
                _ if WATCHED.iter().any(|it| mnemonic.starts_with(it)) => {
                    self.watch(mnemonic, operands)
                }
                [to, from, ..] if is_move.iter().any(|it| mnemonic.starts_with(it)) => {
                    moved.push((to, self.read(from)));
                }
                [to, ..] => moved.push((to, Vec::new())),
                [] => {}
            }
        }
        for (to, values) in moved {
            self.write(to, |index| values.get(index).map_or(UNKNOWN, |it| it).to_owned());
        }
    }

    fn watch(&mut self, mnemonic: &str, operands: &[&str]) {
        let has = |word| operands.contains(&word);
        let is_atomic = mnemonic.starts_with("image_atomic");
        let has_result = !["store", "exp", "s_wait"].iter().any(|it| mnemonic.contains(it));
        let accumulates = mnemonic.starts_with("v_interp_p2_f32") && operands.len() == 3;
        let reads_first = !has_result || is_atomic || accumulates || has("tfe") || has("lwe");
        let mut step = vec![mnemonic.to_owned()];
        for (index, operand) in operands.iter().enumerate() {
            // Waits are a matter of the schedule.
            if (index > 0 || reads_first) && !operand.starts_with("wait_") {
                step.extend(self.read(operand));
            }
        }
        if operands.iter().any(|it| it.starts_with("attr"))
            || ["row_en", "gds"].into_iter().any(has) && !mnemonic.contains("gs_reg")
            || mnemonic.contains("direct")
        {
            step.extend(self.read("m0"));
        }
        if has_result && !operands.is_empty() {
            let number = self.steps.len();
            self.write(operands[0], |index| format!("result{number}.{index}"));
        }
        self.steps.push(step.join(" "));
    }
}

/// An operand of a list such as `[v0, v[2:3]]`.
fn without_list(word: &str) -> &str {
    let word = word.trim_start_matches('[');
    let closes_list = word.matches(']').count() > word.matches('[').count();
    if closes_list { &word[..word.len() - 1] } else { word }
}

fn traces(assembly: &[u8]) -> Vec<Trace> {
    let function = |text: &str| {
        let mut trace = Trace::default();
        let code = text.split(".Lfunc_end").next().unwrap().lines();
        let lines = code.filter_map(|line| line.strip_prefix('\t')?.split(';').next());
        lines.filter(|it| it.starts_with(char::is_alphabetic)).for_each(|it| trace.run(it.trim()));
        trace
    };
    String::from_utf8_lossy(assembly).split(",@function\n").skip(1).map(function).collect()
}

/// A shader, and how many VGPRs hold its defined results.
pub struct Shader {
    pub text: String,
    pub results: usize,
}

/// The words of a step, without the undefined top of a lone half. A marker that comes again is in a
/// register that only pads a tuple.
fn essence(step: &str) -> Vec<String> {
    let is_marker = |half: u32| matches!(half, 0x3d01..0x3e00 | 0x4d01..0x4e00);
    let word = |word: &str| match word.strip_prefix("0x").map(|it| u32::from_str_radix(it, 16)) {
        Some(Ok(bits)) if is_marker(bits & 0xffff) && !is_marker(bits >> 16) => {
            format!("{:#x}", bits & 0xffff)
        }
        _ => word.to_owned(),
    };
    let mut words: Vec<String> = step.split(' ').map(word).collect();
    let mut seen = HashSet::new();
    words.retain(|it| it.len() < 6 || !it.starts_with("0x") || seen.insert(it.clone()));
    words
}

/// Compiles the shaders both ways, in one module. The words of each step that it `keeps` must agree.
pub fn select_as_llvm_does(processor: &str, shaders: &[Shader], keeps: fn(&str) -> bool) {
    let Some(llvm) = Llvm::find().filter(|_| !shaders.is_empty()) else { return };
    let numbered = shaders.iter().enumerate();
    let functions: String =
        numbered.map(|(at, it)| it.text.replace("@f(", &format!("@f{at}("))).collect();
    let text = format!("target triple = \"amdgcn-amd-amdpal\"\n{functions}");
    let mut context = context(&Target::new(processor).unwrap());
    let module = context.compile(&text, Stage::Selected).unwrap();
    let mir = context.print_mir(&module);
    context.read(&mir).unwrap();
    let cpu = format!("-mcpu={processor}");
    let finish = [&cpu, "-global-isel", "-start-after=instruction-select", "-verify-machineinstrs"];
    let ours = llvm.run("llc", &finish, mir.as_bytes(), "mir");
    let theirs = llvm.run("llc", &[&cpu, "-mattr=-real-true16"], text.as_bytes(), "ll");
    let [ours, theirs] = [ours, theirs].map(|listing| match listing {
        Ok(listing) => traces(&listing),
        Err(log) => panic!("{processor}: {:.900}", &log[log.find("*** Bad").unwrap_or(0)..]),
    });
    assert_eq!([ours.len(), theirs.len()], [shaders.len(); 2]);
    let mut report = String::new();
    for (shader, (ours, theirs)) in shaders.iter().zip(ours.iter().zip(&theirs)) {
        let [our_steps, their_steps] = [ours, theirs].map(|trace| {
            let words = |step: &String| essence(step).into_iter().filter(|it| keeps(it)).collect();
            trace.steps.iter().map(words).collect::<Vec<Vec<_>>>()
        });
        let [our_results, their_results] = [ours, theirs].map(|trace| {
            (0..shader.results).flat_map(|at| trace.read(&format!("v{at}"))).collect::<Vec<_>>()
        });
        let agree = |(a, b): (&String, &String)| a == b || a == UNKNOWN || b == UNKNOWN;
        if our_steps.is_empty()
            || our_steps != their_steps
            || !our_results.iter().zip(&their_results).all(agree)
        {
            report += &format!(
                "{}ours:   {:?} {our_results:?}\ntheirs: {:?} {their_results:?}\n\n",
                shader.text, ours.steps, theirs.steps
            );
        }
    }
    assert!(report.is_empty(), "{processor}:\n{report:.6000}");
}
