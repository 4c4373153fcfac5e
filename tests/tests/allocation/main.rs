//! The register allocator, on random control flow and on kernels that strain it.
//!
//! The symbolic checker sees every allocation, and the code must also compute what the interpreter
//! does. `GISEL_FLOW_SEEDS=FIRST..END` tries other random programs.

mod assembly;
mod loads;
mod scheduling;

use arbitrary::Unstructured;
use gisel_amdgpu::{Context, Error, ErrorKind, KernelStats, RegisterLimit, Stage};
use gisel_amdgpu_sim::{Arg, Buffer, Device, Launch, Simulator};
use gisel_tests::compare::{FEWEST_REGISTERS, context, seeds, simulate};
use gisel_tests::control_flow::Program;
use gisel_tests::{EXECUTED, SIMULATED};
use std::fmt::Write;

const LANES: u32 = 64;
const UNLIMITED: RegisterLimit = RegisterLimit::NONE;

fn program(seed: u64) -> Program {
    let mut bytes = [0; 2048];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    Program::generate(&mut Unstructured::new(&bytes)).unwrap()
}

/// What the one kernel of `text` needs.
fn allocate(processor: &str, text: &str, limit: RegisterLimit) -> Result<KernelStats, Error> {
    let mut context = context(processor, "", false);
    context.set_register_limit(limit);
    Ok(context.compile_object(text)?.kernels.remove(0))
}

#[test]
fn random_control_flow_computes_the_same() {
    let settings = EXECUTED.map(|it| (it, "")).into_iter().chain([("gfx1100", "+wavefrontsize64")]);
    let contexts = |spills| {
        settings.clone().map(move |(processor, features)| context(processor, features, spills))
    };
    let mut contexts: Vec<Context> = [false, true].into_iter().flat_map(contexts).collect();
    let failures: Vec<String> = (seeds(0..140))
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
        for processor in ["gfx803", "gfx942", "gfx1200"].into_iter().filter(|_| count < 500) {
            let found = allocate(processor, &text, UNLIMITED).unwrap();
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
        let found = allocate("gfx900", &carousel(100, false, 1, attributes).0, UNLIMITED).unwrap();
        assert!(found.occupancy >= least_waves, "{attributes}: {found:?}");
        assert_eq!(found.vgpr_spills > 0, spills, "{attributes}: {found:?}");
    }
}

#[test]
fn a_frame_past_the_hardware_limit_is_refused() {
    let error = allocate("gfx900", &carousel(2, false, 40_000, "").0, UNLIMITED).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
}

/// The lines of a listing that are instructions.
fn listing(processor: &str, text: &str) -> Vec<String> {
    let text = context(processor, "", false).compile_assembly(text).unwrap().text;
    let is_instruction = |line: &&str| line.starts_with(char::is_lowercase) && !line.ends_with(':');
    text.lines().map(str::trim).filter(is_instruction).map(String::from).collect()
}

/// How many moves there are within a file.
fn copies(lines: &[String]) -> usize {
    let is_copy = |half: &&str| {
        let source = half.rsplit(' ').next().unwrap();
        half.contains("_mov_b") && !source.starts_with("vcc") && source[..1] == half[..1]
    };
    lines.iter().flat_map(|line| line.split(" :: ")).filter(is_copy).count()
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
        assert!(lines.len() > 10);
        assert_eq!(copies(&lines), 0, "{processor}: {lines:#?}");
    }
}

#[test]
fn a_callable_function_leaves_the_registers_of_its_caller_alone() {
    for (values, needs_them) in [(40, false), (60, true)] {
        let text = carousel(values, false, 4, "").0.replace("amdgpu_kernel ", "");
        let lines = context("gfx900", "", false).compile_assembly(&text).unwrap().text;
        let vgprs =
            lines.split([' ', ',', '\n']).filter_map(|word| word.strip_prefix('v')?.parse().ok());
        let kept: Vec<u32> = vgprs.filter(|&number| number >= 40 && number / 8 % 2 == 1).collect();
        assert_eq!(!kept.is_empty(), needs_them);
        for number in kept {
            let mut mentions = lines.lines().filter(|line| line.contains(&format!(" v{number},")));
            assert!(mentions.next().unwrap().contains("buffer_store_dword"), "v{number}");
            assert!(mentions.next_back().unwrap().contains("buffer_load_dword"), "v{number}");
        }
    }
}

#[test]
fn a_callable_function_leaves_the_last_sgprs_to_its_caller() {
    let function = |count: u32| {
        let mut text = String::from("define void @f() {\n");
        for index in 0..count {
            writeln!(text, "%r{index} = call i32 @llvm.amdgcn.s.getreg(i32 6145)").unwrap();
        }
        for index in 0..count {
            writeln!(text, "call void @llvm.amdgcn.s.setreg(i32 6145, i32 %r{index})").unwrap();
        }
        context("gfx1100", "", false).compile_assembly(text + "ret void\n}")
    };
    let mut highest = 0;
    for assembly in (56..68).filter_map(|count| function(count).ok()) {
        let words = assembly.text.split([' ', ',', '\n']);
        let sgprs = words.filter_map(|word| word.strip_prefix('s')?.parse::<u32>().ok());
        highest = sgprs.fold(highest, u32::max);
    }
    assert!((88..96).contains(&highest), "s{highest}");
}

#[test]
fn independent_chains_are_interleaved_for_dual_issue() {
    let mut text = String::from(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p) {
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %at = getelementptr <8 x float>, ptr addrspace(1) %p, i32 %id
          %r0 = load <8 x float>, ptr addrspace(1) %at\n",
    );
    for chain in 0..8 {
        writeln!(text, "%x{chain}.0 = extractelement <8 x float> %r0, i32 {chain}").unwrap();
        for (step, operation) in ["fmul", "fadd", "fmul", "fadd"].into_iter().enumerate() {
            let next = step + 1;
            writeln!(text, "%x{chain}.{next} = {operation} float %x{chain}.{step}, 3.0").unwrap();
        }
        let next = chain + 1;
        writeln!(
            text,
            "%r{next} = insertelement <8 x float> %r{chain}, float %x{chain}.4, i32 {chain}"
        )
        .unwrap();
    }
    text += "store <8 x float> %r8, ptr addrspace(1) %at\nret void\n}";
    let lines = listing("gfx1100", &text);
    let pairs = lines.iter().filter(|line| line.starts_with("v_dual_")).count();
    assert!(pairs >= 14 && copies(&lines) == 0, "{lines:#?}");
}

/// A kernel that loads `count` sums of 16 words, adds a product to each `%n` times, and stores them.
fn sums(count: u32) -> (String, Launch) {
    let mut text = String::from(
        r#"define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) "amdgpu-flat-work-group-size"="64,64" {
        entry:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %own = getelementptr <16 x float>, ptr addrspace(1) %p, i32 %id
        "#,
    );
    let each = |text: &mut String, line: &str| {
        for sum in 0..count {
            let line = line.replace("@K", &format!("{}.0", sum + 1)).replace('#', &sum.to_string());
            writeln!(text, "{}", line.replace("SUM", "<16 x float>")).unwrap();
        }
    };
    each(&mut text, "%at# = getelementptr [64 x SUM], ptr addrspace(1) %own, i32 #");
    each(&mut text, "%first# = load SUM, ptr addrspace(1) %at#");
    text += "br label %loop\nloop:\n%i = phi i32 [0, %entry], [%next, %loop]\n";
    each(&mut text, "%old# = phi SUM [%first#, %entry], [%new#, %loop]");
    each(
        &mut text,
        "%new# = call SUM @llvm.amdgcn.mfma.f32.32x32x2f32(float 1.0, float @K, SUM %old#, i32 0, i32 0, i32 0)",
    );
    text += "%next = add i32 %i, 1\n%more = icmp ult i32 %next, %n\n";
    text += "br i1 %more, label %loop, label %done\ndone:\n";
    each(&mut text, "store SUM %new#, ptr addrspace(1) %at#");
    text += "ret void\n}";
    let words = (0..count * 16 * LANES).flat_map(|index| (index as f32).to_le_bytes());
    let args =
        vec![Arg::Buffer(Buffer::new(words.collect())), Arg::Value(3u32.to_le_bytes().into())];
    (text, Launch::new("k", [LANES, 1, 1], [LANES, 1, 1], args))
}

#[test]
fn a_register_limit_is_met_by_spilling() {
    for processor in ["gfx900", "gfx942", "gfx1100"] {
        for (is_uniform, limit) in [
            (false, RegisterLimit { vgprs: 32, ..UNLIMITED }),
            (true, RegisterLimit { sgprs: 40, ..UNLIMITED }),
        ] {
            let (text, launch) = carousel(50, is_uniform, 1, "");
            let found = allocate(processor, &text, limit).unwrap();
            // The count of SGPRs has up to six special ones in it.
            assert!(
                found.vgprs <= limit.vgprs && found.sgprs.saturating_sub(6) <= limit.sgprs,
                "{found:?}"
            );
            assert!(found.vgpr_spills + found.sgpr_spills > 0, "{found:?}");
            let mut context = context(processor, "", false);
            context.set_register_limit(limit);
            assert_eq!(simulate(&mut context, &text, &launch), Ok(()), "{processor} {limit:?}");
        }
    }
}

#[test]
fn sums_go_in_agprs_where_they_must_or_vgprs_run_out() {
    // VGPRs spill to the AGPRs that the accumulators leave.
    let few_vgprs = RegisterLimit { vgprs: 1, ..UNLIMITED };
    for (processor, count, limit, uses_agprs, spills) in [
        ("gfx908", 2, UNLIMITED, true, false),
        ("gfx908", 17, UNLIMITED, true, true),
        ("gfx908", 3, FEWEST_REGISTERS, true, true),
        ("gfx908", 3, few_vgprs, true, true),
        ("gfx90a", 2, UNLIMITED, false, false),
        ("gfx90a", 16, UNLIMITED, true, false),
        ("gfx942", 20, UNLIMITED, true, false),
        ("gfx950", 3, FEWEST_REGISTERS, true, true),
    ] {
        let case = format!("{processor} with {count} sums");
        let (text, mut launch) = sums(count);
        let found = allocate(processor, &text, limit).unwrap();
        assert_eq!((found.agprs != 0, found.vgpr_spills != 0), (uses_agprs, spills), "{case}");
        let mut context = context(processor, "", false);
        context.set_register_limit(limit);
        let object = context.compile_object(&text).unwrap();
        Simulator::load(&object.bytes).unwrap().launch(&mut launch).unwrap();
        // Each of three rounds adds two products of 1 and the sum's number.
        let sum = |index: u32| (index + 6 * (index / (16 * LANES) + 1)) as f32;
        let expected = (0..count * 16 * LANES).flat_map(|index| sum(index).to_le_bytes());
        assert!(launch.buffer(0).unwrap().bytes.iter().copied().eq(expected), "{case}");
    }
}

#[test]
fn a_loop_of_matrix_instructions_moves_no_sum() {
    for (processor, count) in [("gfx908", 4), ("gfx942", 4), ("gfx942", 20)] {
        let lines = listing(processor, &sums(count).0);
        let is_product = |line: &String| line.starts_with("v_mfma");
        let (first, last) = (
            lines.iter().position(is_product),
            lines.iter().position(|it| it.starts_with("s_cbranch")),
        );
        let body = &lines[first.unwrap()..last.unwrap()];
        let has_move = body.iter().any(|line| line.starts_with("v_accvgpr"));
        assert!(!has_move && copies(body) == 0, "{processor}: {body:#?}");
    }
}

#[test]
fn vgprs_are_spilled_to_agprs_before_scratch() {
    let small = r#""amdgpu-flat-work-group-size"="64,64""#;
    for (processor, count, attributes, waves, overflows) in [
        ("gfx908", 70, "", 4, false),
        ("gfx908", 150, "", 4, true),
        ("gfx942", 270, small, 1, false),
    ] {
        let (text, launch) = carousel(count, false, 1, attributes);
        let found = allocate(processor, &text, UNLIMITED).unwrap();
        assert!(found.agprs != 0 && found.occupancy == waves, "{processor}: {found:?}");
        assert_eq!(found.scratch_bytes > 4, overflows, "{processor}: {found:?}");
        assert_eq!(simulate(&mut context(processor, "", false), &text, &launch), Ok(()));
    }
}

#[test]
fn a_vector_that_a_divergent_loop_loads_outlives_it() {
    let types = ["<2 x i16>", "<3 x i32>", "<4 x i32>", "<8 x i32>", "<16 x float>", "<4 x i64>"];
    for (ty, row) in types.into_iter().flat_map(|ty| [(ty, "%i"), (ty, "%own")]) {
        let text = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {{
             entry:
               %id = call i32 @llvm.amdgcn.workitem.id.x()
               br label %head
             head:
               %i = phi i32 [0, %entry], [%next, %latch]
               %own = xor i32 %i, %id
               %bit = and i32 %own, 1
               %is_turn = icmp eq i32 %bit, 0
               br i1 %is_turn, label %turn, label %latch
             turn:
               %from = getelementptr {ty}, ptr addrspace(1) %in, i32 {row}
               %v = load {ty}, ptr addrspace(1) %from
               %early = getelementptr {ty}, ptr addrspace(1) %out, i32 %id
               store volatile {ty} %v, ptr addrspace(1) %early
               %is_last = icmp uge i32 %i, %id
               br i1 %is_last, label %done, label %latch
             latch:
               %next = add i32 %i, 1
               br label %head
             done:
               %to = getelementptr {ty}, ptr addrspace(1) %out, i32 %id
               store {ty} %v, ptr addrspace(1) %to
               ret void
             }}"
        );
        let input = (0..64 * LANES).map(|byte| (byte % 251) as u8).collect();
        let buffers = [vec![0; 64 * LANES as usize], input].map(|it| Arg::Buffer(Buffer::new(it)));
        let launch = Launch::new("k", [LANES, 1, 1], [LANES, 1, 1], buffers.into());
        for processor in ["gfx900", "gfx1100"] {
            let mut context = context(processor, "", false);
            assert_eq!(simulate(&mut context, &text, &launch), Ok(()), "{ty} at {row}");
            let banked = gisel::mir::print(&context.compile(&text, Stage::BanksSelected).unwrap());
            let [direct, resumed] = [&text, &banked].map(|it| context.compile_object(it).unwrap());
            assert!(direct.bytes == resumed.bytes, "{ty} at {row}");
        }
    }
}
