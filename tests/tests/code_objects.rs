//! The steps from allocated code to a code object, on small cases.

use gisel_amdgpu::{Context, ErrorKind, Stage, Target};
use gisel_amdgpu_sim::{CaseFile, Simulator};
use gisel_tests::EXECUTED;
use gisel_tests::llvm::Llvm;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};

fn context(processor: &str) -> Context {
    Context::new(&Target::new(processor).unwrap())
}

/// The instructions whose mnemonics start with one of `prefixes`; only waits keep their operands.
fn outline(processor: &str, ir: &str, prefixes: &[&str]) -> Vec<String> {
    let text = context(processor).compile_assembly(ir).unwrap().text;
    let lines = text.lines().map(str::trim);
    let lines = lines.filter(|line| prefixes.iter().any(|prefix| line.starts_with(prefix)));
    let shorten = |line: &str| match line.split_once(' ') {
        Some((mnemonic, _)) if !mnemonic.starts_with("s_wait") => mnemonic.into(),
        _ => line.into(),
    };
    lines.map(shorten).collect()
}

/// Runs one work-item of `kernel` for each number and the word that it should write, as our code object
/// and as LLVM assembles our assembly. Gives that assembly.
#[track_caller]
fn assert_writes(processor: &str, ir: &str, kernel: &str, runs: [(u32, u32); 2]) -> String {
    let mut context = context(processor);
    context.set_verify_each(false);
    let module = context.compile(ir, Stage::Selected).unwrap();
    let assembly = context.emit_assembly(module.clone()).unwrap().text;
    let assembled = Llvm::find().map(|llvm| llvm.assemble(&assembly, processor).unwrap());
    for object in [context.emit_object(module).unwrap().bytes].into_iter().chain(assembled) {
        let mut simulator = Simulator::load(&object).unwrap();
        for (number, expected) in runs.map(|run| (run.0.swap_bytes(), run.1.swap_bytes())) {
            let cases = format!(
                r#"{{"cases": [{{
                    "name": "one", "kernel": {kernel:?}, "grid": [1, 1, 1], "group": [1, 1, 1],
                    "args": [
                      {{"kind": "buffer", "size": 4, "expect": {{"type": "i32", "hex": "{expected:08x}"}}}},
                      {{"kind": "value", "hex": "{number:08x}"}}]}}]}}"#
            );
            let verdict = CaseFile::parse(&cases).unwrap().cases[0].run(&mut simulator);
            assert!(verdict.passed(), "{processor}: {verdict}");
        }
    }
    assembly
}

#[test]
fn a_comparison_narrows_exec_itself_and_scc_is_not_tested_twice() {
    let ir = "
        define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
          %bits = and i32 %n, 12
          %none = icmp eq i32 %bits, 0
          %choice = select i1 %none, i32 50, i32 %bits
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %inside = icmp ult i32 %id, %n
          br i1 %inside, label %write, label %end
        write:
          store i32 %choice, ptr addrspace(1) %out
          br label %end
        end:
          ret void
        }";
    for processor in EXECUTED {
        let assembly = assert_writes(processor, ir, "k", [(3, 50), (5, 4)]);
        let has_cmpx = processor.starts_with("gfx1") && processor != "gfx1010";
        assert_eq!(assembly.contains("v_cmpx"), has_cmpx, "{assembly}");
        assert!(!assembly.contains("s_cmp"), "{assembly}");
    }
}

#[test]
fn only_the_costly_hidden_arguments_that_are_read_are_listed() {
    let listed = |offset: &str| {
        let ir = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %n) {{
               %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
               %at = getelementptr i8, ptr addrspace(4) %hidden, i64 {offset}
               %word = load i32, ptr addrspace(4) %at
               store i32 %word, ptr addrspace(1) %out
               ret void
             }}"
        );
        let text = context("gfx1100").compile_assembly(ir).unwrap().text;
        ["hidden_block_count_x", "hidden_hostcall_buffer", "hidden_heap_v1"]
            .map(|it| text.contains(it))
    };
    assert_eq!(listed("0"), [true, false, false]);
    assert_eq!(listed("84"), [true, true, false]);
    assert_eq!(listed("%n"), [true, true, true]);
}

#[test]
fn the_descriptor_has_the_denormal_modes_of_either_spelling() {
    for (attributes, modes) in [
        ("", [3, 3]),
        ("denormal_fpenv(preservesign)", [0, 0]),
        ("denormal_fpenv(float: preservesign|ieee)", [1, 3]),
        ("denormal_fpenv(ieee|preservesign, float: dynamic)", [3, 2]),
        ("\"denormal-fp-math-f32\"=\"preserve-sign,ieee\"", [1, 3]),
    ] {
        let inline = format!("define amdgpu_kernel void @k() {attributes} {{ ret void }}");
        let grouped = format!(
            "define amdgpu_kernel void @k() #0 {{ ret void }} attributes #0 = {{ {attributes} }}"
        );
        for ir in [inline, grouped] {
            let text = context("gfx942").compile_assembly(ir).unwrap().text;
            assert!(text.contains(&format!("denorm_mode_32 {}", modes[0])), "{attributes}");
            assert!(text.contains(&format!("denorm_mode_16_64 {}", modes[1])), "{attributes}");
        }
    }
}

/// tinygrad sets up no other user SGPRs than the scratch buffer and the dispatch and argument pointers.
#[test]
fn a_kernel_with_a_stack_asks_for_no_user_sgprs_that_it_does_not_read() {
    let ir = "
        define amdgpu_kernel void @k(ptr %out, i32 %n) {
          %array = alloca [100 x i32]
          %at = getelementptr i32, ptr %array, i32 %n
          store i32 %n, ptr %at
          %first = load i32, ptr %array
          store i32 %first, ptr %out
          ret void
        }";
    for processor in EXECUTED {
        let target = Target::new(processor).unwrap().with_features("+cumode").unwrap();
        let text = Context::new(&target).compile_assembly(ir).unwrap().text;
        for unwanted in ["queue_ptr 1", "dispatch_id 1", "flat_scratch_init 1"] {
            assert!(!text.contains(unwanted), "{processor}: {unwanted}");
        }
    }
}

#[test]
fn a_trap_is_passed_by_where_no_lane_takes_it() {
    let ir = "
        define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %fails = icmp eq i32 %id, %n
          br i1 %fails, label %trap, label %end
        trap:
          call void @llvm.trap()
          br label %end
        end:
          store i32 %n, ptr addrspace(1) %out
          ret void
        }";
    for processor in EXECUTED {
        let assembly = assert_writes(processor, ir, "k", [(1, 1), (5, 5)]);
        assert!(assembly.contains("s_trap 2"));
        assert_eq!(assembly.contains("s_sethalt 5"), processor == "gfx1100");
    }
}

#[test]
fn branches_reach_over_more_than_128_kilobytes() {
    const STEPS: u32 = 9000;
    let mut ir = String::from(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
         entry:
           %skips = icmp eq i32 %n, 0
           br i1 %skips, label %end, label %loop
         loop:
           %i = phi i32 [0, %entry], [%next, %loop]
           %x0 = phi i32 [1, %entry], [%x9000, %loop]\n",
    );
    for step in 0..STEPS {
        ir += &format!("%m{step} = mul i32 %x{step}, 1000003\n");
        ir += &format!("%x{} = xor i32 %m{step}, {}\n", step + 1, 100_000 + step);
    }
    ir += "%next = add i32 %i, 1
           %more = icmp ult i32 %next, %n
           br i1 %more, label %loop, label %end
         end:
           %v = phi i32 [7, %entry], [%x9000, %loop]
           store i32 %v, ptr addrspace(1) %out
           ret void
         }";
    let round = |x: u32| (0..STEPS).fold(x, |x, step| x.wrapping_mul(1000003) ^ (100_000 + step));
    for processor in ["gfx700", "gfx900", "gfx1010", "gfx1100", "gfx1200"] {
        let assembly = assert_writes(processor, &ir, "k", [(0, 7), (2, round(round(1)))]);
        assert!(assembly.matches("s_setpc").count() >= 2);
    }
}

#[test]
fn branches_reach_over_code_that_has_few_operands() {
    let fences = "fence seq_cst\ncall void @llvm.amdgcn.s.barrier()\n".repeat(12_000);
    let kernel = |body: String| {
        format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {{\n{body}\nret void\n}}"
        )
    };
    let skipped = kernel(format!(
        "%skips = icmp eq i32 %n, 0
         br i1 %skips, label %end, label %long
         long: {fences} br label %end
         end: store i32 %n, ptr addrspace(1) %out"
    ));
    for processor in ["gfx900", "gfx1100", "gfx1200"] {
        let assembly = assert_writes(processor, &skipped, "k", [(0, 0), (2, 2)]);
        assert!(assembly.contains("s_setpc"), "{processor}");
    }
    let trapping = kernel(format!("call void @llvm.trap()\n{fences}"));
    assert_eq!(outline("gfx1100", &trapping, &["s_setpc"]), ["s_setpc_b64"]);
}

#[test]
fn a_negated_literal_double_is_spelt_as_the_assembler_takes_it() {
    let high = |value: f64| (value.to_bits() >> 32) as u32;
    let values = [3.0, -3.0, -0.0, 1048576e100, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 1e-310];
    for bits in values.map(|value| u64::from(high(value)) << 32) {
        let ir = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {{
               %x = uitofp i32 %n to double
               %difference = fsub double %x, 0x{bits:016X}
               %is_less = fcmp olt double %difference, 0.0
               %word = zext i1 %is_less to i32
               store i32 %word, ptr addrspace(1) %out
               ret void
             }}"
        );
        let runs = [0, 5].map(|n| (n, u32::from(f64::from(n) < f64::from_bits(bits))));
        for processor in ["gfx1030", "gfx1100", "gfx1200"] {
            assert_writes(processor, &ir, "k", runs);
        }
    }
}

const VARIABLES: &str = r#"
    @table = internal addrspace(1) constant [3 x i32] [i32 10, i32 20, i32 30], align 8192
    @"odd \22name; #1" = addrspace(1) global i32 400
    @zeros = addrspace(1) global [100000 x i32] zeroinitializer
    @unused = internal addrspace(1) global [100000 x i8] zeroinitializer
    @pointers = internal addrspace(1) constant [2 x ptr addrspace(1)] [
      ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @table, i64 2),
      ptr addrspace(1) @"odd \22name; #1"]
    define amdgpu_kernel void @"1 k"(ptr addrspace(1) %out, i32 %"n: #") {
      %slot = getelementptr ptr addrspace(1), ptr addrspace(1) @pointers, i32 %"n: #"
      %pointer = load ptr addrspace(1), ptr addrspace(1) %slot
      %a = load i32, ptr addrspace(1) %pointer
      %b = load i32, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @zeros, i64 99999)
      store i32 1, ptr addrspace(1) @zeros
      %sum = add i32 %a, %b
      store i32 %sum, ptr addrspace(1) %out
      ret void
    }"#;

#[test]
fn variables_keep_their_values_pointers_and_names() {
    for processor in EXECUTED {
        assert_writes(processor, VARIABLES, "1 k", [(0, 30), (1, 400)]);
    }
}

#[test]
fn rodata_starts_with_the_descriptor_and_zeros_take_no_room() {
    let object = context("gfx1100").compile_object(VARIABLES).unwrap().bytes;
    let file = ElfFile64::<LittleEndian>::parse(&*object).unwrap();
    let descriptor = file.symbol_by_name("1 k.kd").unwrap().address();
    assert_eq!(descriptor, file.section_by_name(".rodata").unwrap().address());
    assert_eq!(file.section_by_name(".bss").unwrap().size(), 400_000);
    assert!(object.len() < 20_000);
}

#[test]
fn statistics_tell_of_local_and_private_memory() {
    let ir = "
        @shared = internal addrspace(3) global [8192 x i32] poison
        define amdgpu_kernel void @k(i32 %n) \"amdgpu-flat-work-group-size\"=\"1,256\" {
          %array = alloca [100 x i32], addrspace(5)
          %at = getelementptr i32, ptr addrspace(5) %array, i32 %n
          store volatile i32 %n, ptr addrspace(5) %at
          store volatile i32 %n, ptr addrspace(3) @shared
          ret void
        }";
    let kernel = context("gfx900").compile_object(ir).unwrap().kernels.remove(0);
    assert_eq!((kernel.lds_bytes, kernel.scratch_bytes, kernel.occupancy), (32768, 400, 2));
}

#[test]
fn a_reused_context_gives_the_same_bytes() {
    let mut context = context("gfx900");
    let first = context.compile_object(VARIABLES).unwrap();
    context.compile_assembly(include_str!("../kernels/collatz.ll")).unwrap();
    assert_eq!(context.compile_object(VARIABLES).unwrap(), first);
}

#[test]
fn what_no_code_object_can_hold_is_an_error() {
    let kernel = "define amdgpu_kernel void @k() { ret void }\n";
    for (processor, more, cause) in [
        (
            "gfx900",
            "define amdgpu_kernel void @z() denormal_fpenv(positivezero) { ret void }",
            "positive zeros",
        ),
        ("gfx900", "@k.kd = addrspace(1) global i32 0", "is also a kernel descriptor's name"),
        ("gfx900", "@\"a\\0Ab\" = addrspace(1) global i32 0", "cannot be written in assembly"),
        ("gfx900", "define amdgpu_ps void @shader() { ret void }", "are not supported"),
    ] {
        let error = context(processor).compile_assembly([kernel, more].concat()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn gfx6_has_assembly_but_no_code_objects() {
    let kernel = "define amdgpu_kernel void @k() { ret void }";
    let error = context("gfx600").compile_object(kernel).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert_eq!(error.message(), "gfx600 has no HSA, and so no code objects; use --emit asm or mir");
    assert_eq!(outline("gfx600", kernel, &["s_"]), ["s_endpgm"]);
}
