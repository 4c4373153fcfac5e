//! What a linker, a loader and a runtime are told, against what LLVM tells them.

use gisel_amdgpu::{Context, ErrorKind, Stage, Target};
use gisel_amdgpu_sim::{CaseFile, Simulator};
use gisel_tests::llvm::Llvm;
use gisel_tests::llvm_tool;

pub fn context(processor: &str) -> Context {
    Context::new(&Target::new(processor).unwrap())
}

/// The MIR of a stage, where each pass reads the text that the last one printed.
pub fn mir(context: &mut Context, ir: &str, last: Stage) -> String {
    let stages = [Stage::Input, Stage::Translated, Stage::Legalized, Stage::Selected];
    stages.into_iter().filter(|&stage| stage <= last).fold(ir.to_owned(), |text, stage| {
        let module = context.compile(&text, stage).unwrap_or_else(|it| panic!("{it}\n{text}"));
        let printed = context.print_mir(&module);
        let again = context.read(&printed).unwrap_or_else(|it| panic!("{it}\n{printed}"));
        assert_eq!(context.print_mir(&again), printed);
        printed
    })
}

/// Our code object, made directly and by way of MIR, then LLVM's from our assembly and from our MIR.
fn our_objects(llvm: &Llvm, ir: &str, cpu: &str) -> [Vec<u8>; 3] {
    let mut context = context(cpu);
    let (object, mir) =
        (context.compile_object(ir).unwrap(), mir(&mut context, ir, Stage::Selected));
    assert_eq!(context.compile_object(&mir).unwrap(), object);
    let assembly = context.compile_assembly(ir).unwrap().text;
    [object.bytes, llvm.assemble(&assembly, cpu).unwrap(), llvm.finish_mir(&mir, cpu).unwrap()]
}

fn readelf(flag: &str, object: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, object).unwrap();
    let output = llvm_tool("llvm-readobj")
        .unwrap()
        .args(["--elf-output-style=GNU", flag])
        .arg(file.path())
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The metadata, without what depends on register allocation.
fn metadata(object: &[u8]) -> String {
    let notes = readelf("--notes", object);
    let lines = notes.lines().skip_while(|line| !line.contains("amdhsa.kernels"));
    lines.filter(|line| !line.contains("gpr_count")).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_metadata_is_llvms(ir: &str, cpu: &str, expected: &[&str]) {
    let Some(llvm) = Llvm::find() else { return };
    let ir = format!("target triple = \"amdgcn-amd-amdhsa\"\n{ir}");
    let flags = [&format!("-mcpu={cpu}"), "-passes=amdgpu-attributor", "-S"];
    let attributed =
        String::from_utf8(llvm.run("opt", &flags, ir.as_bytes(), "ll").unwrap()).unwrap();
    let theirs = metadata(&llvm.compile(&attributed, cpu).unwrap());
    let words = theirs.split_whitespace().collect::<Vec<_>>().join(" ");
    expected.iter().for_each(|it| assert!(words.contains(it), "{it} in {theirs}"));
    for object in our_objects(&llvm, &ir, cpu) {
        assert_eq!(metadata(&object), theirs);
    }
}

fn reading_hidden(offset: u32) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
           %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
           %field = getelementptr inbounds i8, ptr addrspace(4) %hidden, i64 {offset}
           %value = load i32, ptr addrspace(4) %field
           store i32 %value, ptr addrspace(1) %out
           ret void
         }}\n"
    )
}

#[test]
fn hidden_arguments_are_listed_as_llvm_lists_them() {
    let formats = "!llvm.printf.fmts = !{!0, !1}\n!0 = !{!\"1:0:a\\5Cn\"}\n!1 = !{!\"2:1:4:%d\"}";
    let printf = ["hidden_printf_buffer", "amdhsa.printf", "2:1:4:%d"];
    assert_metadata_is_llvms(&(reading_hidden(72) + formats), "gfx942", &printf);
    assert_metadata_is_llvms(&reading_hidden(200), "gfx1100", &["hidden_queue_ptr"]);
    assert_metadata_is_llvms(&reading_hidden(96), "gfx900", &["hidden_heap_v1"]);
}

#[test]
fn every_hidden_argument_that_a_kernel_reads_is_listed() {
    let mut context = context("gfx900");
    let kinds = [
        (72, "printf_buffer"),
        (120, "dynamic_lds_size"),
        (196, "shared_base"),
        (204, "queue_ptr"),
    ];
    for (offset, _) in kinds {
        let text = mir(&mut context, &reading_hidden(offset), Stage::Selected);
        let assembly = context.compile_assembly(text).unwrap().text;
        for (at, kind) in kinds {
            assert_eq!(assembly.contains(&format!("\"hidden_{kind}\"")), at == offset, "{kind}");
        }
    }
}

#[test]
fn opencl_arguments_are_described_as_llvm_describes_them() {
    let ir = r#"
        define amdgpu_kernel void @k(ptr addrspace(4) %image, ptr addrspace(4) %sampler,
            ptr addrspace(1) %pipe, ptr addrspace(1) %queue, ptr addrspace(1) noalias writeonly %out,
            ptr addrspace(3) align 8 %scratch, { i8, i64 } %pair)
            !kernel_arg_access_qual !0 !kernel_arg_type !1 !kernel_arg_base_type !1
            !kernel_arg_type_qual !2 !kernel_arg_name !3 !vec_type_hint !{<4 x i16> poison, i32 0}
            !work_group_size_hint !{i32 8, i32 4, i32 1} { ret void }
        !0 = !{!"write_only", !"none", !"read_only", !"none", !"none", !"none", !"none"}
        !1 = !{!"image2d_t", !"sampler_t", !"int", !"queue_t", !"float*", !"char*", !"struct pair"}
        !2 = !{!"", !"", !"pipe", !"", !"restrict volatile", !"const", !""}
        !3 = !{!"a", !"b", !"c", !"d", !"e", !"f", !"g"}
        !opencl.ocl.version = !{!4}
        !4 = !{i32 2, i32 0}"#;
    let kinds =
        ["kind: image", "kind: sampler", "kind: pipe", "kind: queue", "ushort4", "OpenCL C"];
    assert_metadata_is_llvms(ir, "gfx1030", &kinds);
}

#[test]
fn a_kernels_attributes_reach_its_metadata() {
    let ir = r#"
        define amdgpu_kernel void @a() "device-init" "target-features"="+cumode" { ret void }
        define amdgpu_kernel void @b() "device-fini" "amdgpu-lds-size"="68" { ret void }
        define amdgpu_kernel void @c() "amdgpu-max-num-workgroups"="4,5,4294967295"
            "amdgpu-cluster-dims"="1,1,1" "uniform-work-group-size"="true" { ret void }"#;
    let expected =
        ["kind: init", "kind: fini", "size: 68", "mode: 0", "mode: 1", "workgroups_y: 5"];
    assert_metadata_is_llvms(ir, "gfx1100", &expected);
    let ir = r#"define amdgpu_kernel void @k() "target-features"="+sramecc,-xnack" { ret void }"#;
    let Some(llvm) = Llvm::find() else { return };
    let ours = metadata(&context("gfx90a").compile_object(ir).unwrap().bytes);
    assert!(ours.contains("gfx90a:sramecc+:xnack-"));
    let text = mir(&mut context("gfx90a"), ir, Stage::Selected);
    assert_eq!(metadata(&llvm.finish_mir(&text, "gfx90a").unwrap()), ours);
}

#[test]
fn a_function_runs_in_its_own_modes_unless_the_caller_chooses() {
    let kernel = |name: &str, features: &str| {
        format!(
            r#"define amdgpu_kernel void @{name}(ptr addrspace(1) %p) "target-features"="{features}" {{
                 %v = load atomic i32, ptr addrspace(1) %p syncscope("workgroup") acquire, align 4
                 store i32 %v, ptr addrspace(1) %p
                 ret void
               }}"#
        )
    };
    let assembly = |cpu, features, ir: &str| {
        let target = Target::new(cpu).unwrap().with_features(features).unwrap();
        Context::new(&target).compile_assembly(ir).map(|it| it.text)
    };
    for (cpu, on, off) in [
        ("gfx1100", "+cumode", "-cumode"),
        ("gfx942", "+tgsplit", "-tgsplit"),
        ("gfx900", "-xnack", "+xnack"),
    ] {
        let asked = assembly(cpu, on, &kernel("k", ""));
        assert_eq!(assembly(cpu, "", &kernel("k", on)), asked);
        assert_eq!(assembly(cpu, on, &kernel("k", off)), asked);
        assert_ne!(assembly(cpu, "", &kernel("k", "")), asked);
    }
    let both = assembly("gfx1100", "", &(kernel("a", "+cumode") + &kernel("b", ""))).unwrap();
    let (first, second) = both.split_once("\nb:").unwrap();
    assert!(!first.contains("buffer_gl0_inv") && second.contains("buffer_gl0_inv"));

    let flag = "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdgpu.xnack\", i32 0}";
    assert_eq!(
        assembly("gfx900", "", &(kernel("k", "") + flag)),
        assembly("gfx900", "-xnack", &kernel("k", ""))
    );
    let mixed = assembly("gfx900", "", &(kernel("a", "+xnack") + &kernel("b", "-xnack")));
    assert!(mixed.unwrap_err().to_string().contains("xnack setting differs"));
}

#[test]
fn symbols_bind_as_they_do_after_llc_and_a_linker() {
    let Some(llvm) = Llvm::find() else { return };
    let ir = r#"
        target triple = "amdgcn-amd-amdhsa"
        @x_plain = addrspace(1) global i32 1
        @x_weak = weak addrspace(1) global i32 2
        @x_once = linkonce_odr protected addrspace(1) global i32 3
        @x_once_used = linkonce_odr addrspace(4) constant i32 4
        @x_internal = internal addrspace(1) global i32 5
        @x_hidden = hidden addrspace(1) global i32 6
        @x_common = common addrspace(1) global i32 0
        @x_maybe = extern_weak addrspace(1) global i32
        @llvm.used = appending global [3 x ptr] [ptr addrspacecast (ptr addrspace(1) @x_internal to ptr),
            ptr addrspacecast (ptr addrspace(4) @x_once_used to ptr), ptr @x_listed], section "llvm.metadata"
        define hidden i32 @x_twice(i32 %x) { %r = add i32 %x, %x ret i32 %r }
        define weak_odr void @x_weak_function() { ret void }
        define internal void @x_listed() { ret void }
        define linkonce_odr amdgpu_kernel void @x_kernel() {
          store ptr addrspace(1) @x_maybe, ptr addrspace(1) @x_hidden
          ret void
        }"#;
    let symbols = |object: &[u8]| {
        let table = readelf("--symbols", object);
        let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let ours = rows.filter(|it| it.len() == 8 && it[7].starts_with("x_") && it[6] != "ABS");
        let mut symbols: Vec<_> = ours.map(|it| [it[7], it[3], it[4]].join(" ")).collect();
        symbols.sort();
        symbols
    };
    let theirs = symbols(&llvm.compile(ir, "gfx900").unwrap());
    assert!(
        theirs.contains(&"x_twice FUNC LOCAL".into())
            && theirs.contains(&"x_once OBJECT WEAK".into())
    );
    for object in our_objects(&llvm, ir, "gfx900") {
        assert_eq!(symbols(&object), theirs);
    }
    assert!(
        mir(&mut context("gfx900"), ir, Stage::Selected).contains("define hidden ccc i32 @x_twice")
    );
}

#[test]
fn a_hidden_function_that_uses_local_memory_is_only_inlined() {
    let ir = "@tile = internal addrspace(3) global i32 poison
              define hidden void @fill() { store volatile i32 1, ptr addrspace(3) @tile ret void }
              define amdgpu_kernel void @k() { call void @fill() ret void }";
    let text = mir(&mut context("gfx900"), ir, Stage::Selected);
    assert!(text.contains("DS_WRITE_B32") && !text.contains("@fill"));
}

/// Runs `@k`, and checks the words that it writes to its one argument.
#[track_caller]
fn assert_writes(ir: &str, words: &[u32]) {
    let mut context = context("gfx900");
    let text = mir(&mut context, ir, Stage::Selected);
    let mut simulator = Simulator::load(&context.compile_object(text).unwrap().bytes).unwrap();
    let hex: String = words.iter().map(|word| format!("{:08x}", word.swap_bytes())).collect();
    let cases = format!(
        r#"{{"cases": [{{"name": "one", "kernel": "k", "grid": [1, 1, 1], "group": [1, 1, 1], "args": [
             {{"kind": "buffer", "size": {}, "expect": {{"type": "i32", "hex": "{hex}"}}}}]}}]}}"#,
        4 * words.len()
    );
    let verdict = CaseFile::parse(&cases).unwrap().cases[0].run(&mut simulator);
    assert!(verdict.passed(), "{verdict}");
}

#[test]
fn local_variables_keep_their_absolute_addresses() {
    let ir = r#"
        @fixed = internal addrspace(3) global i32 poison, !absolute_symbol !{i32 64, i32 65}
        @free = internal addrspace(3) global i32 poison
        @dynamic = external addrspace(3) global [0 x i32]
        define amdgpu_kernel void @k(ptr addrspace(1) %out) "amdgpu-lds-size"="100,200" {
          store <3 x ptr addrspace(3)> <ptr addrspace(3) @fixed, ptr addrspace(3) @free, ptr addrspace(3) @dynamic>, ptr addrspace(1) %out, align 4
          ret void
        }"#;
    assert_writes(ir, &[64, 68, 100]);
    assert_eq!(context("gfx900").compile_object(ir).unwrap().kernels[0].lds_bytes, 100);
}

#[test]
fn constructors_run_by_priority_and_destructors_in_reverse() {
    let list = "appending global [2 x { i32, ptr, ptr }] [
        { i32, ptr, ptr } { i32 9, ptr @late, ptr null }, { i32, ptr, ptr } { i32 1, ptr @early, ptr null }]";
    let ir = format!(
        "@llvm.global_ctors = {list}
         @llvm.global_dtors = {list}
         declare void @llvm.amdgcn.s.sleep(i32)
         define internal void @early() {{ call void @llvm.amdgcn.s.sleep(i32 1) ret void }}
         define internal void @late() {{ call void @llvm.amdgcn.s.sleep(i32 9) ret void }}"
    );
    let text = mir(&mut context("gfx900"), &ir, Stage::Selected);
    let assembly = context("gfx900").compile_assembly(text).unwrap().text;
    let is_shown =
        |line: &&str| ["amdgcn.", "s_sleep", ".kind"].iter().any(|it| line.starts_with(it));
    let outline: Vec<_> = assembly.lines().map(str::trim).filter(is_shown).collect();
    let expected = r#"amdgcn.device.init: s_sleep 1 s_sleep 9 amdgcn.device.fini: s_sleep 9 s_sleep 1 .kind: !str "init" .kind: !str "fini""#;
    assert_eq!(outline.join(" "), expected);
}

#[test]
fn arguments_are_where_the_triple_puts_them() {
    let Some(llvm) = Llvm::find() else { return };
    let offsets = |assembly: &[u8]| -> Vec<String> {
        let lines =
            str::from_utf8(assembly).unwrap().lines().filter(|line| line.contains("s_load_dword"));
        let mut offsets: Vec<_> = lines.map(|it| it.rsplit(' ').next().unwrap().into()).collect();
        offsets.sort();
        offsets
    };
    let cases = [
        ("amdgcn--", ["0x24", "0x58"]),
        ("amdgcn-unknown-linux", ["0x24", "0x58"]),
        ("amdgcn-mesa-mesa3d", ["0x0", "0x34"]),
        ("amdgcn-amd-amdpal", ["0x0", "0x34"]),
        ("amdgcn-amd-amdhsa-unknown", ["0x0", "0x38"]),
    ];
    for (triple, expected) in cases {
        let kernel = reading_hidden(40).replace("%out) {", "%out, i32 %unused) {");
        let ir = format!("target triple = \"{triple}\"\n{kernel}");
        let text = mir(&mut context("gfx900"), &ir, Stage::Selected);
        let finishing = [
            "-mcpu=gfx900",
            "-global-isel",
            "-start-after=instruction-select",
            "-verify-machineinstrs",
        ];
        assert_eq!(
            offsets(&llvm.run("llc", &finishing[..1], ir.as_bytes(), "ll").unwrap()),
            expected,
            "{triple}"
        );
        assert_eq!(
            offsets(&llvm.run("llc", &finishing, text.as_bytes(), "mir").unwrap()),
            expected,
            "{triple}"
        );
    }
    let store = "define amdgpu_kernel void @k(ptr addrspace(1) %out) { store i32 7, ptr addrspace(1) %out ret void }";
    assert_writes(&format!("target triple = \"amdgcn--\"\n{store}"), &[7]);
    let mesa = format!("target triple = \"amdgcn-mesa-mesa3d\"\n{}", reading_hidden(0));
    assert_eq!(context("gfx900").compile_object(mesa).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn llc_finishes_a_kernel_that_only_traps() {
    let Some(llvm) = Llvm::find() else { return };
    let ir = "define amdgpu_kernel void @stop() { call void @llvm.trap() unreachable }";
    llvm.finish_mir(&mir(&mut context("gfx1100"), ir, Stage::Selected), "gfx1100").unwrap();
}

#[test]
fn without_a_trap_handler_a_trap_ends_the_wave() {
    let ir = r#"target triple = "amdgcn--"
        define amdgpu_kernel void @k(ptr addrspace(1) %p) {
          store volatile i32 1, ptr addrspace(1) %p
          call void @llvm.trap()
          store volatile i32 2, ptr addrspace(1) %p
          ret void
        }"#;
    for cpu in ["gfx803", "gfx942", "gfx1100"] {
        let text = mir(&mut context(cpu), ir, Stage::Selected);
        let assembly = context(cpu).compile_assembly(&text).unwrap().text;
        let (_, rest) = assembly.split_once("s_cbranch_execnz ").expect(&assembly);
        let label = format!("{}:", rest.lines().next().unwrap());
        let (_, target) = rest.split_once(&label).unwrap();
        assert!(target.contains("s_endpgm") && !target.contains("_store_"), "{assembly}");
        assert!(!assembly.contains("s_trap"), "{assembly}");
        if let Some(llvm) = Llvm::find() {
            let cpu = format!("-mcpu={cpu}");
            let flags =
                [&cpu, "-global-isel", "-start-after=instruction-select", "-verify-machineinstrs"];
            let theirs =
                String::from_utf8(llvm.run("llc", &flags, text.as_bytes(), "mir").unwrap());
            let theirs = theirs.unwrap();
            assert!(theirs.contains("s_cbranch_execnz") && !theirs.contains("s_trap"), "{theirs}");
        }
    }
}

#[test]
fn the_size_of_dynamic_local_memory_is_listed_as_llvm_lists_it() {
    let store = "store i32 %value, ptr addrspace(3) @sized_at_launch ret void";
    let ir = reading_hidden(120).replace("ret void", store)
        + "@sized_at_launch = external addrspace(3) global [0 x i32]";
    assert_metadata_is_llvms(&ir, "gfx1100", &["hidden_dynamic_lds_size"]);
}

#[test]
fn numbers_and_features_in_attributes_are_read_as_llvm_reads_them() {
    let ir = r#"define amdgpu_kernel void @k() "amdgpu-flat-work-group-size"="0b1,0100"
        "amdgpu-waves-per-eu"="2," "target-features"="+wavefrontsize64,-wavefrontsize64" { ret void }"#;
    assert_metadata_is_llvms(
        ir,
        "gfx1100",
        &[".max_flat_workgroup_size: 64", ".wavefront_size: 32"],
    );
}

#[test]
fn llc_takes_the_float_mode_from_our_mir() {
    let Some(llvm) = Llvm::find() else { return };
    let ir = r#"define amdgpu_kernel void @k() "amdgpu-ieee"="false" "amdgpu-dx10-clamp"="false" { ret void }"#;
    let flags = ["-mcpu=gfx900", "-global-isel", "-start-after=instruction-select"];
    let text = mir(&mut context("gfx900"), ir, Stage::Selected);
    let assembly =
        String::from_utf8(llvm.run("llc", &flags, text.as_bytes(), "mir").unwrap()).unwrap();
    assert!(assembly.contains("ieee_mode 0") && assembly.contains("dx10_clamp 0"));
}
