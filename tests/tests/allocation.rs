//! The register allocator, on random control flow and on kernels that strain it.
//!
//! The symbolic checker sees every allocation. Where the simulator runs the processor, the code must
//! also compute what the interpreter does. `GISEL_FLOW_SEEDS=FIRST..END` tries other random programs.

use arbitrary::Unstructured;
use gisel_amdgpu::allocate::{Allocation, Allocator};
use gisel_amdgpu::{Context, Error, ErrorKind, Stage, Target};
use gisel_amdgpu_run::Runner;
use gisel_amdgpu_sim::{Arg, Buffer, Device, Launch, Simulator};
use gisel_tests::SIMULATED;
use gisel_tests::control_flow::Program;
use std::fmt::Write;
use std::ops::Range;

/// Their scratch, alignment rules and register files differ from those of the simulated ones.
const OTHERS: [&str; 4] = ["gfx803", "gfx942", "gfx1030", "gfx1200"];
const LANES: u32 = 64;

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("GISEL_FLOW_SEEDS") else { return usual };
    let (first, end) = text.split_once("..").expect("a range");
    first.parse().expect("a number")..end.parse().expect("a number")
}

fn program(seed: u64) -> Program {
    let mut bytes = [0; 2048];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    Program::generate(&mut Unstructured::new(&bytes)).unwrap()
}

fn context(processor: &str, features: &str, starved: bool) -> Context {
    let mut context =
        Context::new(&Target::new(processor).unwrap().with_features(features).unwrap());
    context.set_verify_each(true);
    context.set_starved(starved);
    context
}

/// Checks that the code object leaves the same in the first buffer as the interpreter does.
fn simulate(context: &mut Context, text: &str, launch: &Launch) -> Result<(), String> {
    let run = |device: &mut dyn Device| {
        let mut launch = launch.clone();
        device.launch(&mut launch).map_err(|error| error.to_string())?;
        let output = launch.buffer(0).unwrap();
        match output.undefined.first() {
            Some(bytes) => Err(format!("{:?} are undefined: {}", bytes.range, bytes.cause)),
            None => Ok(output.bytes.clone()),
        }
    };
    let input = context.compile(text, Stage::Translated).unwrap();
    let expected = run(&mut Runner::interpret(input.clone(), context.target()).unwrap()).unwrap();
    let object = context.emit_object(input).map_err(|error| error.to_string())?;
    let found = run(&mut Simulator::load(&object.bytes).unwrap())?;
    match found.iter().zip(&expected).position(|(found, expected)| found != expected) {
        Some(byte) => Err(format!("byte {byte} differs")),
        None => Ok(()),
    }
}

/// What the one function of `text` needs.
fn allocate(processor: &str, text: &str, starves: bool) -> Result<Allocation, Error> {
    let target = Target::new(processor).unwrap();
    let mut context = Context::new(&target);
    context.set_verify_each(false);
    let mut module = context.compile(text, Stage::Selected).unwrap();
    let mut allocator = Allocator::default();
    (allocator.checks, allocator.starves) = (true, starves);
    let id = module.function_ids()[0];
    allocator.run(&target, &mut module.functions[id])
}

#[test]
fn random_control_flow_computes_the_same() {
    let settings = [("gfx900", ""), ("gfx1100", ""), ("gfx1100", "+wavefrontsize64")];
    let starved =
        |starved| settings.map(|(processor, features)| context(processor, features, starved));
    let mut contexts: Vec<Context> = [false, true].into_iter().flat_map(starved).collect();
    let failures: Vec<String> = (seeds(0..120))
        .filter_map(|seed| {
            let (program, index) = (program(seed), seed as usize % contexts.len());
            let cause = simulate(&mut contexts[index], &program.text, &program.launch).err()?;
            let path = format!("{}/allocation_{seed}.ll", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&path, &program.text).unwrap();
            Some(format!("{path} in setting {index}: {cause}"))
        })
        .collect();
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn other_generations_pass_the_checker() {
    for seed in seeds(200..240) {
        let processor = OTHERS[seed as usize % OTHERS.len()];
        let result = allocate(processor, &program(seed).text, seed / 4 % 2 == 1);
        assert!(result.is_ok(), "seed {seed} on {processor}: {result:?}");
    }
}

/// A kernel that takes `count` values, uniform or not, through a divergent loop in which each takes
/// the place of its neighbour. It also has a stack object of `frame` words.
fn carousel(count: usize, is_uniform: bool, frame: u32, attributes: &str) -> (String, Launch) {
    let seed = if is_uniform { "%n" } else { "%id" };
    let mut text = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {attributes} {{
        entry:
          %object = alloca [{frame} x i32], addrspace(5)
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %last = getelementptr i32, ptr addrspace(5) %object, i32 {}
          store volatile i32 %id, ptr addrspace(5) %last
          %s0 = add i32 {seed}, 1\n",
        frame - 1
    );
    for index in 1..count {
        let before = index - 1;
        writeln!(text, "%m{index} = mul i32 %s{before}, %s{before}").unwrap();
        writeln!(text, "%s{index} = add i32 %m{index}, {index}").unwrap();
    }
    text += "br label %loop\nloop:\n%i = phi i32 [0, %entry], [%next, %loop]\n";
    text += "%h0 = phi i32 [%id, %entry], [%sum, %loop]\n";
    for index in 0..count {
        let other = (index + 1) % count;
        writeln!(text, "%p{index} = phi i32 [%s{index}, %entry], [%p{other}, %loop]").unwrap();
    }
    for index in 0..count {
        writeln!(text, "%t{index} = mul i32 %h{index}, 33").unwrap();
        writeln!(text, "%h{} = xor i32 %t{index}, %p{index}", index + 1).unwrap();
    }
    write!(
        text,
        "%sum = add i32 %h{count}, 7
          %next = add i32 %i, 1
          %rounds = and i32 %id, 3
          %more = icmp ult i32 %i, %rounds
          br i1 %more, label %loop, label %done
        done:
          %kept = load volatile i32, ptr addrspace(5) %last
          %result = add i32 %sum, %kept
          %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
          store i32 %result, ptr addrspace(1) %at
          ret void
        }}"
    )
    .unwrap();
    let out = Arg::Buffer(Buffer::new(vec![0; 4 * LANES as usize]));
    let args = vec![out, Arg::Value(5u32.to_le_bytes().into())];
    (text, Launch::new("k", [LANES, 1, 1], [LANES, 1, 1], args))
}

#[test]
fn cycles_spills_and_far_slots_keep_every_value() {
    // A cycle of copies, spills of each file, slots past the immediates, and more scalars than lanes.
    let tight = r#""amdgpu-waves-per-eu"="10""#;
    for (count, is_uniform, frame, attributes) in [
        (8, false, 1, ""),
        (8, true, 1, ""),
        (220, false, 1, ""),
        (150, true, 1, ""),
        (220, false, 2000, ""),
        (800, true, 2000, tight),
    ] {
        let (text, launch) = carousel(count, is_uniform, frame, attributes);
        for processor in SIMULATED {
            let result = simulate(&mut context(processor, "", false), &text, &launch);
            assert_eq!(result, Ok(()), "{processor}: {count} {is_uniform} {frame}");
        }
        for processor in OTHERS.into_iter().filter(|_| count < 500) {
            let found = allocate(processor, &text, false).unwrap();
            let spills = if is_uniform { found.sgpr_spills } else { found.vgpr_spills };
            assert_eq!(spills > 0, count > 8, "{processor}: {count} {is_uniform} {frame}");
            assert!(found.scratch_bytes >= 4 * frame);
        }
    }
}

#[test]
fn spilling_meets_the_occupancy_that_is_asked_for() {
    for (attributes, least_waves, spills) in [
        (r#""amdgpu-flat-work-group-size"="64,64""#, 2, false),
        (r#""amdgpu-flat-work-group-size"="1,1024""#, 4, true),
        (r#""amdgpu-waves-per-eu"="8""#, 8, true),
    ] {
        let found = allocate("gfx900", &carousel(100, false, 1, attributes).0, false).unwrap();
        assert!(found.occupancy >= least_waves, "{attributes}: {found:?}");
        assert_eq!(found.vgpr_spills > 0, spills, "{attributes}: {found:?}");
    }
}

#[test]
fn a_frame_past_the_hardware_limit_is_refused() {
    let error = allocate("gfx900", &carousel(2, false, 40_000, "").0, false).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
}

/// The lines of a listing that are instructions.
fn listing(processor: &str, text: &str) -> Vec<String> {
    let text = context(processor, "", false).compile_assembly(text).unwrap().text;
    let is_instruction = |line: &&str| line.starts_with(char::is_lowercase) && !line.ends_with(':');
    text.lines().map(str::trim).filter(is_instruction).map(String::from).collect()
}

#[test]
fn a_simple_loop_needs_no_copies() {
    let text = "
        define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {
        entry:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          br label %test
        test:
          %i = phi i32 [0, %entry], [%next, %body]
          %sum = phi <4 x float> [zeroinitializer, %entry], [%more, %body]
          %next = add i32 %i, 1
          %again = icmp ult i32 %i, %n
          br i1 %again, label %body, label %done
        body:
          %index = add i32 %i, %id
          %at = getelementptr <4 x float>, ptr addrspace(1) %p, i32 %index
          %x = load <4 x float>, ptr addrspace(1) %at
          %more = fadd <4 x float> %sum, %x
          br label %test
        done:
          %out = getelementptr <4 x float>, ptr addrspace(1) %p, i32 %id
          store <4 x float> %sum, ptr addrspace(1) %out
          ret void
        }";
    for processor in SIMULATED {
        let lines = listing(processor, text);
        let is_copy = |line: &&String| {
            let source = line.rsplit(' ').next().unwrap();
            line[1..].starts_with("_mov_b") && source[..1] == line[..1]
        };
        assert!(lines.len() > 10);
        assert_eq!(lines.iter().find(is_copy), None, "{processor}: {lines:#?}");
    }
}

#[test]
fn a_callable_function_leaves_the_registers_of_its_caller_alone() {
    let (kernel, _) = carousel(60, false, 4, "");
    let text = kernel.replace("amdgpu_kernel ", "");
    let lines = context("gfx900", "", false).compile_assembly(&text).unwrap().text;
    let vgprs =
        lines.split([' ', ',', '\n']).filter_map(|word| word.strip_prefix('v')?.parse().ok());
    let vgprs: Vec<u32> = vgprs.collect();
    assert!(vgprs.iter().any(|&number| number > 48));
    assert_eq!(vgprs.iter().find(|&&number| number >= 40 && number / 8 % 2 == 1), None);
}
