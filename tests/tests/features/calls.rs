//! Real calls. Each program in `calls/` has a kernel `k` of an output and an input, and must leave
//! the same output on the interpreter at each stage, from llc, from us, and from the two mixed.

use crate::{LLVM_22, context, scrambled, select_for};
use gisel_amdgpu::{Context, ErrorKind, Stage, Target};
use gisel_amdgpu_run::Runner;
use gisel_amdgpu_sim::{Arg, Buffer, Device, Launch, Simulator};
use gisel_tests::compare::FEWEST_REGISTERS;
use gisel_tests::llvm::Llvm;
use gisel_tests::{is_full_run, modules_in};
use std::fmt::Write;
use std::num::NonZeroUsize;
use std::path::Path;

const PROCESSORS: [&str; 4] = ["gfx900", "gfx942", "gfx1100", "gfx1201"];
const MORE_PROCESSORS: [&str; 6] = ["gfx700", "gfx803", "gfx908", "gfx90a", "gfx1010", "gfx1030"];

/// The programs that llc-22 gets wrong where scratch is a buffer, and how the simulator stops them.
const LLC_FAULTS: [(&str, &str); 2] = [
    // It returns right after `v_readfirstlane`.
    ("far", "vector memory reads an SGPR that the VALU wrote"),
    // It takes the wave's stack pointer for a lane's address.
    ("dynamic_stack", "of the lane's scratch"),
];

/// What follows this line of a program can be compiled apart from what precedes it.
const CALLEES: &str = "; The callees.\n";

const TRIPLE: &str = "target triple = \"amdgcn-amd-amdhsa\"\n";

/// llc gives a kernel that calls out of its module the registers of the module's largest function.
/// The linker wants one version of code object.
const FOR_LINKING: &str = r#"
define void @large() "amdgpu-flat-work-group-size"="1,64" {
  call void asm sideeffect "", "~{v255},~{s99}"()
  ret void
}
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}"#;

fn output(device: &mut dyn Device) -> Result<Vec<u8>, String> {
    let input = scrambled(256).iter().flat_map(|word| word.to_le_bytes()).collect();
    let args = [vec![0; 1024], input].map(|bytes| Arg::Buffer(Buffer::new(bytes)));
    let mut launch = Launch::new("k", [32, 4, 1], [32, 2, 1], args.into());
    launch.lds = 256;
    device.launch(&mut launch).map_err(|error| error.to_string())?;
    let output = launch.buffer(0).unwrap();
    match output.undefined.first() {
        Some(bytes) => Err(format!("{:?} are undefined: {}", bytes.range, bytes.cause)),
        None => Ok(output.bytes.clone()),
    }
}

fn simulate(object: &[u8], tolerated: &[&str]) -> Result<Vec<u8>, String> {
    let mut simulator = Simulator::load(object).map_err(|error| error.to_string())?;
    simulator.tolerate(tolerated);
    output(&mut simulator)
}

fn interpret(context: &mut Context, text: &str, stage: Stage) -> Result<Vec<u8>, String> {
    let module = context.compile(text, stage).map_err(|error| error.to_string())?;
    output(&mut Runner::interpret(module, context.target()).map_err(|error| error.to_string())?)
}

fn ours(context: &mut Context, text: &str) -> Result<Vec<u8>, String> {
    simulate(&context.compile_object(text).map_err(|error| error.to_string())?.bytes, &[])
}

/// `own`, with declarations of the functions that `other` defines for it.
fn half(own: &str, other: &str) -> String {
    let mut text = format!("{TRIPLE}{}", own.replace(TRIPLE, ""));
    for header in other.lines().filter_map(|line| line.strip_prefix("define ")) {
        if !header.starts_with("internal") && !header.starts_with("amdgpu_kernel") {
            writeln!(text, "declare {}", header.trim_end_matches('{')).unwrap();
        }
    }
    text
}

/// Adds a line to `failures` for each way of running `text` that differs from the interpreter.
fn check(name: &str, text: &str, processor: &str, failures: &mut Vec<String>) {
    let target = Target::new(processor).unwrap();
    let mut context = context(&target);
    let expected = match interpret(&mut context, text, Stage::Translated) {
        Ok(expected) => expected,
        Err(error) => return failures.push(format!("{name}, {processor}: {error}")),
    };
    let mut compare = |way: &str, found: Result<Vec<u8>, String>| {
        let failure = match found {
            Ok(found) => (found.iter().zip(&expected).position(|(a, b)| a != b))
                .map(|byte| format!("word {} differs", byte / 4)),
            Err(error) => Some(error[error.find("*** Bad").unwrap_or(0)..].to_owned()),
        };
        failures.extend(failure.map(|it| format!("{name}, {processor}, {way}: {it:.500}")));
    };
    // The interpreter has no whole-wave mode, which a reduction is legalized to.
    if !text.contains("wave.reduce") {
        compare("legalized", interpret(&mut context, text, Stage::Legalized));
        compare("with banks", interpret(&mut context, text, Stage::BanksSelected));
    }
    compare("ours", ours(&mut context, text));
    let mut spilling = crate::context(&target);
    spilling.set_register_limit(FEWEST_REGISTERS);
    compare("spilling", ours(&mut spilling, text));
    let Ok(selected) = context.compile(text, Stage::Selected) else { return };
    let mir = context.print_mir(&selected);
    compare("from MIR", ours(&mut context, &mir));

    let Some(llvm) = Llvm::find() else { return };
    let is_llcs = |error: &str| LLC_FAULTS.iter().any(|it| it.0 == name && error.contains(it.1));
    let run = |object: Result<Vec<u8>, String>| match simulate(&object?, LLVM_22) {
        Err(error) if !PROCESSORS[1..].contains(&processor) && is_llcs(&error) => {
            Ok(expected.clone())
        }
        outcome => outcome,
    };
    compare("finished by llc", run(llvm.finish_mir(&mir, processor)));
    // Before gfx9, llc's callees read the apertures through a null pointer. On gfx7 it often fails.
    if ["gfx700", "gfx803"].contains(&processor) && text.contains("addrspacecast")
        || processor == "gfx700" && llvm.compile(text, processor).is_err()
    {
        return;
    }
    // llc makes no HSA code object with that convention.
    if !text.contains("amdgpu_gfx") {
        compare("by llc", run(llvm.compile(text, processor)));
    }
    let Some((callers, callees)) = text.split_once(CALLEES) else { return };
    for (way, own, other) in [("our caller", callers, callees), ("our callee", callees, callers)] {
        let assembly = context.compile_assembly(half(own, other)).map_err(|it| it.to_string());
        let ir = half(other, own) + FOR_LINKING;
        compare(way, run(assembly.and_then(|it| llvm.assemble_with(&it.text, &ir, processor))));
    }
}

/// A quick run takes each program on one processor with buffer scratch or one with flat scratch.
fn check_all(programs: &[(String, String)]) {
    let mut failures = Vec::new();
    for (index, (name, text)) in programs.iter().enumerate() {
        let all = [&PROCESSORS[..], &MORE_PROCESSORS].concat();
        let processors = if is_full_run() { &all } else { &PROCESSORS[index % 4..][..1] };
        processors.iter().for_each(|processor| check(name, text, processor, &mut failures));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// A program whose kernel has `%id`, `%mine`, its input word `%v`, and computes `%result`.
fn program(body: &str, rest: &str) -> String {
    format!(
        r#"{TRIPLE}
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) "amdgpu-flat-work-group-size"="1,64" {{
entry:
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %group = call i32 @llvm.amdgcn.workgroup.id.y()
  %row = shl i32 %y, 5
  %first = shl i32 %group, 6
  %local = add i32 %row, %x
  %id = add i32 %first, %local
  %mine = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %v = load i32, ptr addrspace(1) %from
{body}
  store i32 %result, ptr addrspace(1) %mine
  ret void
}}
{rest}"#
    )
}

/// A file has the body of a [`program`], an empty line, and the rest.
fn programs() -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/features/calls");
    let read = |path: &Path| {
        let text = std::fs::read_to_string(path).unwrap();
        let (body, rest) = text.split_once("\n\n").unwrap();
        (path.file_stem().unwrap().to_string_lossy().into_owned(), program(body, rest))
    };
    modules_in(&folder).iter().map(|path| read(path)).collect()
}

#[test]
fn programs_with_calls_compute_the_same_everywhere() {
    check_all(&programs());
}

#[test]
fn calls_work_on_the_older_processors() {
    let mut failures = Vec::new();
    for (index, (name, text)) in programs().iter().enumerate().step_by(3) {
        check(name, text, ["gfx700", "gfx1010"][index % 2], &mut failures);
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Loads `count` words through `pointer`, calls `callee`, and only then mixes them into `%result`.
fn across_a_call(pointer: &str, count: usize, callee: &str) -> String {
    let mut text = String::new();
    for n in 0..count {
        writeln!(text, "%p{n} = getelementptr i32, ptr addrspace(1) {pointer}, i32 {n}").unwrap();
        writeln!(text, "%w{n} = load volatile i32, ptr addrspace(1) %p{n}").unwrap();
        let scalar = format!("call i32 @llvm.amdgcn.readfirstlane.i32(i32 %u{n})");
        writeln!(text, "%q{n} = getelementptr i32, ptr addrspace(1) %in, i32 {n}").unwrap();
        writeln!(text, "%u{n} = load volatile i32, ptr addrspace(1) %q{n}\n%s{n} = {scalar}")
            .unwrap();
    }
    writeln!(text, "%m0 = {callee}").unwrap();
    for n in 0..count {
        writeln!(text, "%a{n} = mul i32 %m{n}, %w{n}\n%m{} = xor i32 %a{n}, %s{n}", n + 1).unwrap();
    }
    text + &format!("%result = add i32 %m{count}, 1")
}

#[test]
fn more_values_live_across_a_call_than_it_preserves() {
    let arguments = "(ptr addrspace(1) %in, ptr addrspace(1) %from, i32 %v)";
    let call = |name: &str| format!("call i32 @{name}{arguments}");
    let define = |name: &str, frame: &str, count, callee: &str| {
        let body = across_a_call("%from", count, callee);
        format!("define i32 @{name}{arguments} noinline {{\n{frame}\n{body}\nret i32 %result\n}}\n")
    };
    // Slots behind this are out of reach of an instruction's offset.
    let far =
        "%big = alloca [1100 x i32], addrspace(5)\nstore volatile i32 1, ptr addrspace(5) %big";
    let programs = [("near", ""), ("far", far)].map(|(name, frame)| {
        let middle = define("middle", frame, 70, &call("leaf"));
        let leaf = define("leaf", frame, 70, "add i32 %v, 1");
        let body = across_a_call("%from", 50, &call("middle"));
        (name.to_owned(), program(&body, &format!("{middle}{CALLEES}{leaf}")))
    });
    check_all(&programs);
}

#[test]
fn selected_calls_pass_through_text_at_each_stage() {
    for (index, (_, text)) in
        programs().iter().enumerate().filter(|it| is_full_run() || it.0 % 3 == 0)
    {
        select_for(&Target::new(PROCESSORS[index % 4]).unwrap(), text);
    }
}

#[test]
fn threads_make_the_same_bytes() {
    let target = Target::new("gfx1100").unwrap();
    for (name, text) in programs() {
        let mut context = Context::new(&target);
        let alone = context.compile_object(&text).unwrap().bytes;
        context.set_jobs(NonZeroUsize::new(3).unwrap());
        assert!(context.compile_object(&text).unwrap().bytes == alone, "{name}");
    }
}

#[test]
fn a_code_object_needs_every_callee() {
    let text = program("%result = call i32 @absent(i32 %v)", "declare i32 @absent(i32)");
    let mut context = context(&Target::new("gfx942").unwrap());
    let error = context.compile_object(&text).map(drop).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("`absent` is called but not defined"), "{error}");
    assert!(context.compile_assembly(&text).unwrap().text.contains("absent@gotpcrel32@lo"));
}

#[test]
fn a_deep_call_tree_stays_small() {
    let mut rest =
        "define internal i32 @f0(i32 %x) {\n%y = mul i32 %x, %x\nret i32 %y\n}\n".to_owned();
    for level in 1..=16 {
        let below = level - 1;
        writeln!(
            rest,
            "define internal i32 @f{level}(i32 %x) {{
               %a = call i32 @f{below}(i32 %x)
               %b = xor i32 %a, {level}
               %c = call i32 @f{below}(i32 %b)
               ret i32 %c
             }}"
        )
        .unwrap();
    }
    let text = program("%result = call i32 @f16(i32 %v)", &rest);
    let object = context(&Target::new("gfx942").unwrap()).compile_object(text).unwrap();
    assert!(object.bytes.len() < 10_000, "{} bytes", object.bytes.len());
}
