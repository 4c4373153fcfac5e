//! What no simulation shows, beside LLVM 22: cache controls, waits, no-ops, descriptors and metadata.

use gisel_amdgpu::{Context, Stage, Target};
use gisel_tests::llvm::Llvm;
use gisel_tests::{EXECUTED, is_full_run, llvm_tool};
use std::collections::BTreeMap;

const TRIPLE: &str = "-mtriple=amdgcn-amd-amdhsa";
const VERSION_5: &str = "--amdhsa-code-object-version=5";
const VERSION_6: &str = "--amdhsa-code-object-version=6";

fn context(processor: &str, features: &str) -> Context {
    Context::new(&Target::new(processor).unwrap().with_features(features).unwrap())
}

/// Our assembly, and that which LLVM makes of our selected MIR.
fn both(llvm: &Llvm, processor: &str, features: &str, ir: &str) -> [String; 2] {
    let mut context = context(processor, features);
    let module = context.compile(ir, Stage::Selected).unwrap();
    let mir = context.print_mir(&module);
    let (cpu, attributes) = (format!("-mcpu={processor}"), format!("-mattr={features}"));
    let start = "-start-after=instruction-select";
    let version = if processor.ends_with("generic") { VERSION_6 } else { VERSION_5 };
    let flags = [TRIPLE, &cpu, &attributes, version, "-global-isel", start];
    let theirs = llvm.run("llc", &flags, mir.as_bytes(), "mir").unwrap();
    [context.emit_assembly(module).unwrap().text, String::from_utf8(theirs).unwrap()]
}

/// For each function, the lines that `keep` gives a summary of.
fn summaries(assembly: &str, keep: fn(&str) -> Option<String>) -> BTreeMap<String, Vec<String>> {
    let (mut functions, mut name) = (BTreeMap::<_, Vec<_>>::new(), "");
    for line in assembly.lines().take_while(|line| !line.contains(".amdgpu_metadata")) {
        let code = line.split(';').next().unwrap().trim();
        match code.strip_suffix(':') {
            Some(label) if !label.starts_with('.') => name = label,
            _ => functions.entry(name.into()).or_default().extend(keep(code)),
        }
    }
    functions.retain(|_, lines| !lines.is_empty());
    // The order of waits in a row means nothing.
    let both_wait = |a: &String, b: &String| a.starts_with("s_wait") && b.starts_with("s_wait");
    functions.values_mut().flat_map(|lines| lines.chunk_by_mut(both_wait)).for_each(<[_]>::sort);
    functions
}

#[track_caller]
fn assert_alike(both: &[String; 2], keep: fn(&str) -> Option<String>, setting: &str) {
    let [ours, theirs] = [summaries(&both[0], keep), summaries(&both[1], keep)];
    assert!(!theirs.is_empty() && ours.keys().eq(theirs.keys()), "{setting}\n{ours:?}\n{theirs:?}");
    let differences: Vec<_> =
        ours.iter().zip(theirs.values()).filter(|it| it.0.1 != it.1).collect();
    let lines: Vec<_> =
        differences.iter().map(|(ours, theirs)| format!("{ours:?}\n  not {theirs:?}")).collect();
    assert!(lines.is_empty(), "{setting}: {} differ\n{}", lines.len(), lines.join("\n"));
}

/// A wait whole, and a memory instruction as its mnemonic and cache bits.
fn memory_line(line: &str) -> Option<String> {
    let mut words = line.split(' ');
    let mnemonic = words.next()?;
    if mnemonic.starts_with("s_wait") && mnemonic != "s_wait_alu" || mnemonic == "s_barrier" {
        return Some(line.replace("0x0", "0"));
    }
    let units = ["global_", "flat_", "ds_", "buffer_", "scratch_"];
    let bits = words.filter(|word| {
        matches!(*word, "glc" | "slc" | "dlc" | "scc" | "sc0" | "sc1" | "nt")
            || word.starts_with("scope:")
            || word.starts_with("th:")
    });
    let is_memory = units.iter().any(|unit| mnemonic.starts_with(unit));
    is_memory.then(|| [mnemonic].into_iter().chain(bits).collect::<Vec<_>>().join(" "))
}

/// Each access or fence, while a global load, a global store and a local store are outstanding.
fn memory_model_functions() -> String {
    let mut operations = Vec::new();
    for scope in ["", "agent", "workgroup", "wavefront", "one-as", "workgroup-one-as"] {
        let sync = format!("syncscope(\"{scope}\")");
        for ordering in ["acquire", "release", "acq_rel", "seq_cst"] {
            operations.push((0, format!("fence {sync} {ordering}")));
        }
        for space in [0, 1, 3] {
            let at = format!("ptr addrspace({space}) %p");
            let mut add = |text| operations.push((space, text));
            for ordering in ["unordered", "monotonic", "acquire", "seq_cst"] {
                add(format!("%v = load atomic i32, {at} {sync} {ordering}, align 4"));
            }
            for ordering in ["monotonic", "release", "seq_cst"] {
                add(format!("store atomic i32 %x, {at} {sync} {ordering}, align 4"));
            }
            for ordering in ["monotonic", "acquire", "release", "seq_cst"] {
                add(format!("%v = atomicrmw add {at}, i32 %x {sync} {ordering}"));
                add(format!("%unused = atomicrmw add {at}, i32 %x {sync} {ordering}"));
            }
            for orderings in ["monotonic acquire", "release monotonic", "monotonic seq_cst"] {
                let swap = format!("%pair = cmpxchg {at}, i32 %x, i32 %y {sync} {orderings}");
                add(swap + "\n%v = extractvalue {i32, i1} %pair, 0");
            }
        }
    }
    for space in [0, 1, 3, 5] {
        for (volatile, hint) in
            [("volatile", ""), ("", ", !nontemporal !0"), ("volatile", ", !nontemporal !0")]
        {
            let at = format!("ptr addrspace({space}) %p{hint}");
            operations.push((space, format!("%v = load {volatile} i32, {at}")));
            operations.push((space, format!("store {volatile} i32 %x, {at}")));
        }
    }
    if !is_full_run() {
        operations = operations.into_iter().step_by(5).collect();
    }
    let mut ir = String::from("!0 = !{i32 1}\ndeclare void @llvm.amdgcn.wave.barrier()\n");
    for (space, operation) in operations {
        let name = operation.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        let result = if operation.contains("%v =") { "%v" } else { "%x" };
        ir += &format!(
            "define i32 @f{name}(i32 %x, i32 %y, ptr addrspace(1) %g, ptr addrspace(3) %l, ptr addrspace({space}) %p) {{
               %old = load i32, ptr addrspace(1) %g
               call void @llvm.amdgcn.wave.barrier()
               store i32 %x, ptr addrspace(1) %g
               call void @llvm.amdgcn.wave.barrier()
               store i32 %x, ptr addrspace(3) %l
               call void @llvm.amdgcn.wave.barrier()
               {operation}
               call void @llvm.amdgcn.wave.barrier()
               store i32 %y, ptr addrspace(3) %l
               br label %end
             end:
               call void @llvm.amdgcn.sched.barrier(i32 0)
               %sum = add i32 %old, {result}
               ret i32 %sum
             }}\n"
        );
    }
    ir
}

/// The lines up to the store that follows the operation. The waits after it depend on the schedule.
fn up_to_last_store(assembly: &str) -> String {
    let mut kept = String::new();
    for function in assembly.split("s_setpc_b64") {
        let last = function.rfind("\tds_").map_or(0, |at| at + function[at..].find('\n').unwrap());
        kept.extend([&function[..last], "\n"]);
    }
    kept
}

fn assert_orderings(settings: &[(&str, &str)]) {
    let Some(llvm) = Llvm::find() else { return };
    let ir = memory_model_functions();
    for &(processor, features) in settings {
        let mut both = both(&llvm, processor, features, &ir).map(|it| up_to_last_store(&it));
        // LLVM reaches global memory by flat accesses, and so invalidates only volatile lines.
        if processor == "gfx700" {
            both[1] = both[1].replace("buffer_wbinvl1_vol", "buffer_wbinvl1");
        }
        assert_alike(&both, memory_line, &format!("{processor}{features}"));
    }
}

#[test]
fn orderings_get_the_waits_and_cache_controls_of_llvm_on_gcn() {
    assert_orderings(&[("gfx700", ""), ("gfx803", ""), ("gfx900", "")]);
}

#[test]
fn orderings_get_the_waits_and_cache_controls_of_llvm_on_cdna() {
    assert_orderings(&[
        ("gfx90a", ""),
        ("gfx942", ""),
        ("gfx90a", "+tgsplit"),
        ("gfx942", "+tgsplit"),
    ]);
}

#[test]
fn orderings_get_the_waits_and_cache_controls_of_llvm_on_rdna() {
    assert_orderings(&[
        ("gfx1010", ""),
        ("gfx1030", ""),
        ("gfx1100", ""),
        ("gfx1030", "+cumode"),
        ("gfx1100", "+cumode"),
    ]);
}

#[test]
fn orderings_get_the_waits_and_cache_controls_of_llvm_on_gfx12() {
    assert_orderings(&[("gfx1200", ""), ("gfx1200", "+cumode")]);
}

/// Chains that leave a scheduler no freedom.
const HAZARDS: &str = "
    define i32 @scalar_address(ptr addrspace(1) %p, i32 %x) {
      %u = call ptr addrspace(1) @llvm.amdgcn.readfirstlane.p1(ptr addrspace(1) %p)
      %offset = zext i32 %x to i64
      %at = getelementptr i8, ptr addrspace(1) %u, i64 %offset
      %v = load i32, ptr addrspace(1) %at
      ret i32 %v
    }
    define i32 @lane_select(i32 %x, i32 %lane) {
      %u = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %lane)
      %v = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 %u)
      ret i32 %v
    }
    define i32 @dpp(i32 %x, i32 %y) {
      %sum = add i32 %x, %y
      %v = call i32 @llvm.amdgcn.update.dpp.i32(i32 %sum, i32 %sum, i32 273, i32 15, i32 15, i1 false)
      ret i32 %v
    }
    define float @transcendental(float %x) {
      %r = call float @llvm.amdgcn.rcp.f32(float %x)
      %v = fmul float %r, %r
      ret float %v
    }
    define float @independent(float %x) {
      %v = fmul float %x, %x
      ret float %v
    }";

#[test]
fn hazards_get_the_cures_of_llvm() {
    let Some(llvm) = Llvm::find() else { return };
    for processor in ["gfx900", "gfx906", "gfx1100", "gfx1103"] {
        let is_cure = |line: &str| {
            ["s_nop", "v_nop", "s_waitcnt_depctr"].iter().any(|it| line.starts_with(it))
        };
        let both = both(&llvm, processor, "", HAZARDS).map(|text| {
            // The printers spell one operand differently.
            let text = text.replace("depctr_va_vdst(0)", "0xf9f");
            // LLVM does not wait on its caller's behalf.
            let text = text.replace("\ts_nop 2\n\ts_setpc_b64", "\ts_setpc_b64");
            text.lines()
                .take_while(|it| !it.contains(".amdgpu_metadata"))
                .filter(|it| {
                    it.starts_with(char::is_alphabetic) && it.contains(':') || is_cure(it.trim())
                })
                .collect::<Vec<_>>()
                .join("\n")
        });
        assert_alike(
            &both,
            |line| (!line.starts_with('.') && !line.is_empty()).then(|| line.into()),
            processor,
        );
    }
}

#[test]
fn delays_and_clauses_are_those_of_llvm() {
    let Some(llvm) = Llvm::find() else { return };
    let ir = "
        define float @chain(float %x) {
          %a = fmul float %x, %x
          %b = fadd float %a, 1.0
          %c = fmul float %b, %b
          %d = call float @llvm.amdgcn.rcp.f32(float %c)
          %e = fadd float %d, 2.0
          ret float %e
        }
        define i32 @loads(ptr addrspace(1) %p) {
          %q = getelementptr i8, ptr addrspace(1) %p, i64 400
          %a = load i32, ptr addrspace(1) %p
          %b = load i32, ptr addrspace(1) %q
          %sum = add i32 %a, %b
          ret i32 %sum
        }";
    for processor in ["gfx1030", "gfx1100", "gfx1150"] {
        let [ours, theirs] = both(&llvm, processor, "", ir).map(|assembly| {
            let text = read("llvm-objdump", &["-d"], &llvm.assemble(&assembly, processor).unwrap());
            let lines =
                text.lines().filter(|it| it.contains("s_delay_alu") || it.contains("s_clause"));
            lines.map(|line| line.split("//").next().unwrap().trim().to_owned()).collect::<Vec<_>>()
        });
        assert!(!theirs.is_empty());
        assert_eq!(ours, theirs, "{processor}");
    }
}

const KERNELS: &str = r#"
    @table = addrspace(4) constant [2 x i32] [i32 1, i32 2]
    @pointers = addrspace(1) global [2 x ptr addrspace(4)] [ptr addrspace(4) @table, ptr addrspace(4) @outside]
    @outside = external addrspace(4) global i32
    @zeros = addrspace(1) global [100 x i32] zeroinitializer
    @fixed = internal addrspace(3) global [10 x i32] poison
    define amdgpu_kernel void @arguments(ptr addrspace(1) noalias readonly %in, i8 %byte, <3 x i32> %three,
        ptr addrspace(3) align 8 %local, ptr %flat, ptr addrspace(4) byref([3 x i64]) align 8 %struct,
        ptr addrspace(4) %constant, i1 %flag, <3 x i8> %bytes, i24 %odd) {
      %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
      %queue = call ptr addrspace(4) @llvm.amdgcn.queue.ptr()
      store volatile ptr addrspace(4) %hidden, ptr addrspace(3) @fixed
      store volatile ptr addrspace(4) %queue, ptr addrspace(3) %local
      store volatile ptr addrspace(4) @outside, ptr addrspace(3) %local
      ret void
    }
    define amdgpu_kernel void @heap(ptr addrspace(1) %out) {
      %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
      %at = getelementptr i8, ptr addrspace(4) %hidden, i64 100
      %half = load i32, ptr addrspace(4) %at
      store i32 %half, ptr addrspace(1) %out
      ret void
    }
    define amdgpu_kernel void @flat_scratch(ptr addrspace(1) %out) {
      %word = alloca i32, addrspace(5)
      %flat = addrspacecast ptr addrspace(5) %word to ptr
      store volatile ptr %flat, ptr addrspace(1) %out
      %same = load volatile ptr, ptr addrspace(1) %out
      store volatile i32 1, ptr %same
      ret void
    }
    define amdgpu_kernel void @empty() "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="1,64" {
      ret void
    }
    define amdgpu_kernel void @ids(ptr addrspace(1) %out, i8 %last) "denormal-fp-math-f32"="preserve-sign,ieee"
        "denormal-fp-math"="ieee,preserve-sign" {
      %group = call i32 @llvm.amdgcn.workgroup.id.z()
      %item = call i32 @llvm.amdgcn.workitem.id.y()
      %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
      %id = call i64 @llvm.amdgcn.dispatch.id()
      store volatile i32 %group, ptr addrspace(1) %out
      store volatile i32 %item, ptr addrspace(1) %out
      store volatile i64 %id, ptr addrspace(1) %out
      store volatile ptr addrspace(4) %packet, ptr addrspace(1) %out
      ret void
    }
    define amdgpu_kernel void @scratch(i32 %index) {
      %array = alloca [64 x i32], addrspace(5)
      %at = getelementptr i32, ptr addrspace(5) %array, i32 %index
      store volatile i32 1, ptr addrspace(5) %at
      ret void
    }"#;

/// What one of LLVM's readers prints, which must come without a warning.
fn read(tool: &str, flags: &[&str], object: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, object).unwrap();
    let output = llvm_tool(tool).unwrap().args(flags).arg(file.path()).output().unwrap();
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""));
    String::from_utf8(output.stdout).unwrap()
}

const DESCRIPTORS: [&str; 5] =
    ["arguments.kd", "flat_scratch.kd", "empty.kd", "ids.kd", "scratch.kd"];

fn disassembled(object: &[u8]) -> Vec<String> {
    let symbols = format!("--disassemble-symbols={}", DESCRIPTORS.join(","));
    let text = read("llvm-objdump", &["--section=.rodata", "--disassemble-all", &symbols], object);
    let lines: Vec<_> =
        text.lines().filter(|it| it.contains(".amdhsa_")).map(String::from).collect();
    assert!(lines.len() > 100);
    lines
}

/// The descriptors without the size of scratch, the entry point and the counts of registers.
fn in_words(object: &[u8]) -> Vec<String> {
    use object::{Object, ObjectSection, ObjectSymbol};
    let file = object::File::parse(object).unwrap();
    let words = |name: &str| {
        let address = file.symbol_by_name(name).unwrap().address();
        let section = file.section_by_name(".rodata").unwrap();
        let (words, _) = section.data_range(address, 64).unwrap().unwrap().as_chunks();
        let mut words: Vec<u32> = words.iter().copied().map(u32::from_le_bytes).collect();
        (words[1], words[4], words[5], words[12]) = (0, 0, 0, words[12] & !0x3ff);
        format!("{name}: {words:x?}")
    };
    DESCRIPTORS.map(words).into()
}

/// The header's ABI, the metadata and the descriptors, less what allocation decides.
fn description(object: &[u8], has_disassembler: bool) -> Vec<String> {
    let header = read("llvm-readelf", &["--file-header"], object);
    let header = header
        .lines()
        .filter(|it| ["ABI", "Flags", "Type", "Machine"].iter().any(|key| it.contains(key)));
    let notes = read("llvm-readelf", &["--notes"], object);
    let descriptors = if has_disassembler { disassembled(object) } else { in_words(object) };
    let descriptors = descriptors.iter().map(String::as_str);
    let free = ["gpr_count", "next_free", "inst_pref_size", "private_segment_fixed_size"];
    let is_fixed =
        |line: &&str| !free.iter().any(|it| line.contains(it)) || line.contains("user_sgpr_count");
    let notes = notes.lines().skip_while(|line| !line.contains("---"));
    header.chain(notes).chain(descriptors).filter(is_fixed).map(String::from).collect()
}

#[test]
fn descriptors_and_metadata_agree_with_llvm() {
    let Some(llvm) = Llvm::find() else { return };
    let modes = [
        ("gfx900", "-xnack"),
        ("gfx906", "+xnack,-sramecc"),
        ("gfx942", "-xnack,+sramecc"),
        ("gfx1012", "+wavefrontsize64,+cumode,-xnack"),
        ("gfx1103", "+wavefrontsize64,+cumode"),
        ("gfx1201", "+wavefrontsize64,+cumode"),
    ];
    let sample = ["gfx802", "gfx90a", "gfx11-generic"];
    let processors = Target::processors().filter(|name| {
        !name.starts_with("gfx6") && is_full_run()
            || sample.contains(name)
            || EXECUTED.contains(name)
    });
    for (processor, features) in processors.map(|name| (name, "")).chain(modes) {
        let object = context(processor, features).compile_object(KERNELS).unwrap().bytes;
        read("llvm-readobj", &["--all", "--dyn-syms", "--hash-table"], &object);
        // LLVM cannot disassemble for gfx7.
        let description = |object: &[u8]| description(object, !processor.starts_with("gfx7"));
        let ours = description(&object);
        for assembly in both(&llvm, processor, features, KERNELS) {
            let (cpu, attributes) = (format!("-mcpu={processor}"), format!("-mattr={features}"));
            let flags = ["-triple=amdgcn-amd-amdhsa", &cpu, &attributes, "-filetype=obj"];
            let assembled = llvm.run("llvm-mc", &flags, assembly.as_bytes(), "s").unwrap();
            let theirs = description(&llvm.run("ld.lld", &["-shared"], &assembled, "o").unwrap());
            let first = ours.iter().zip(&theirs).position(|(ours, theirs)| ours != theirs);
            let around = |lines: &[String]| {
                first.map(|at| {
                    lines[at.saturating_sub(3)..].iter().take(6).cloned().collect::<Vec<_>>()
                })
            };
            assert_eq!(around(&ours), around(&theirs), "{processor} {features}");
            assert_eq!(ours.len(), theirs.len());
        }
    }
}
