//! What LLVM makes of the parts of selected MIR that are not instructions.

use gisel_amdgpu::{Context, Stage, Target};
use gisel_amdgpu_sim::CaseFile;
use gisel_tests::llvm::Llvm;

const CPU: &str = "gfx1100";

fn select(ir: &str) -> String {
    let mut context = Context::new(&Target::new(CPU).unwrap());
    let module = context.compile(ir, Stage::Selected).unwrap();
    let mir = context.print_mir(&module);
    let again = context.read(&mir).unwrap();
    assert_eq!(context.print_mir(&again), mir);
    mir
}

/// The lines of assembly that hold one of `words`: from our MIR, and from LLVM's own selection.
fn assembly_lines(llvm: &Llvm, ir: &str, words: &[&str]) -> [Vec<String>; 2] {
    let flags = ["-mcpu=gfx1100", "-global-isel", "-start-after=instruction-select"];
    let ours = llvm.run("llc", &flags, select(ir).as_bytes(), "mir").unwrap();
    let ir = format!("target triple = \"amdgcn-amd-amdhsa\"\n{ir}");
    [String::from_utf8(ours).unwrap(), llvm.compile_to_assembly(&ir, CPU).unwrap()].map(|text| {
        let lines = text.lines().filter(|line| words.iter().any(|word| line.contains(word)));
        lines.map(|line| line.trim().to_owned()).collect()
    })
}

#[test]
fn odd_names_and_addresses_in_variables_survive() {
    let mir = select(
        r#"
        @"---\0A: x" = addrspace(1) global [2 x i32] [i32 5, i32 7]
        @"0" = addrspace(1) global { i8, ptr addrspace(1) }
            { i8 1, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @"---\0A: x", i64 1) }

        define amdgpu_kernel void @"k: é \22#\5C'\0A..."(ptr addrspace(1) %"a\0A; b") {
          %at = load ptr addrspace(1), ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @"0", i64 8)
          %value = load i32, ptr addrspace(1) %at
          store i32 %value, ptr addrspace(1) %"a\0A; b"
          ret void
        }"#,
    );
    let cases = r##"{"cases": [{
        "name": "seven", "kernel": "k: é \"#\\'\n...", "grid": [1, 1, 1], "group": [1, 1, 1],
        "args": [{"kind": "buffer", "size": 4, "expect": {"type": "i32", "hex": "07000000"}}]
    }]}"##;
    let Some(llvm) = Llvm::find() else { return };
    let mut simulator = gisel_tests::llvm::simulator(&llvm.finish_mir(&mir, CPU).unwrap()).unwrap();
    let verdict = CaseFile::parse(cases).unwrap().cases[0].run(&mut simulator);
    assert!(verdict.passed(), "{verdict}");
}

#[test]
fn a_fence_keeps_its_scope() {
    let Some(llvm) = Llvm::find() else { return };
    for (scope, invalidations) in
        [("", 2), ("agent", 2), ("workgroup", 1), ("wavefront", 0), ("workgroup-one-as", 1)]
    {
        // The atomic access comes first, so that its scope would otherwise get the first number.
        let ir = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %p) {{
               store atomic i32 0, ptr addrspace(1) %p syncscope(\"wavefront\") monotonic, align 4
               fence syncscope(\"{scope}\") acquire
               ret void
             }}"
        );
        let [ours, theirs] = assembly_lines(&llvm, &ir, &["buffer_gl"]);
        assert_eq!((ours.len(), &ours), (invalidations, &theirs), "{scope}");
    }
}

#[test]
fn the_descriptor_has_the_float_mode_and_the_lds_size() {
    let Some(llvm) = Llvm::find() else { return };
    for attributes in [
        "",
        r#""denormal-fp-math"="preserve-sign""#,
        r#""denormal-fp-math-f32"="preserve-sign,ieee""#,
        r#""denormal-fp-math"="ieee,preserve-sign" "denormal-fp-math-f32"="ieee""#,
    ] {
        let ir = format!(
            "@tile = addrspace(3) global [25 x i32] poison
             define amdgpu_kernel void @k() {attributes} {{
               store volatile i32 0, ptr addrspace(3) @tile
               ret void
             }}"
        );
        let fields = [".amdhsa_float_denorm_mode", ".amdhsa_group_segment_fixed_size"];
        let [ours, theirs] = assembly_lines(&llvm, &ir, &fields);
        assert_eq!((ours.len(), &ours), (3, &theirs), "{attributes}");
    }
}

#[test]
fn an_extra_operand_must_be_marked_implicit() {
    let mir = select(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p) { store i32 1, ptr addrspace(1) %p ret void }",
    );
    let changed = mir.replacen("implicit $exec", "$exec", 1);
    let error = Context::new(&Target::new("gfx1100").unwrap()).read(changed).unwrap_err();
    assert_eq!(error.message(), "expected an `implicit` operand here");
}
