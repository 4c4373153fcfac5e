//! What Triton and tinygrad write, on the processors that they write it for.

use crate::*;
use gisel_tests::{corpus, modules_in};
use std::fs;

/// `check` gets the processor, the text and the cases of each module that `takes` accepts.
fn each_module(folder: &str, takes: fn(&str) -> bool, check: fn(&str, &str, &str)) {
    let Some(corpus) = corpus() else { return };
    let mut count = 0;
    for path in modules_in(&corpus.join(folder)) {
        let text = fs::read_to_string(&path).unwrap();
        let cases = fs::read_to_string(path.with_extension("json")).unwrap();
        let needs = CaseFile::parse(&cases).unwrap().needs;
        let usual = needs.is_empty().then_some("gfx1100");
        for processor in needs.iter().map(String::as_str).chain(usual).filter(|_| takes(&text)) {
            println!("{} on {processor}", path.display());
            check(processor, &text, &cases);
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn tritons_own_text_gives_its_results() {
    each_module(
        "triton-verbatim",
        |_| true,
        |processor, text, cases| {
            let object = context(&Target::new(processor).unwrap()).compile_object(text);
            run(&object.unwrap().bytes, &[], cases, processor);
        },
    );
}

#[test]
fn tritons_kernels_give_their_results_whoever_finishes_them() {
    each_module("triton", |_| true, passes);
}

/// `code_objects_corpus` has tinygrad's other kernels.
#[test]
fn tinygrads_matrix_products_give_their_results() {
    each_module("tinygrad", |text| text.contains("mma.") || text.contains("mfma."), passes);
}

#[test]
fn dynamic_local_memory_follows_the_kernels_own() {
    let text = r#"
        target triple = "amdgpu9.42-amd-amdhsa"
        @own = internal addrspace(3) global [3 x i32] poison
        @global_smem = external addrspace(3) global [0 x i8], align 16
        define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, ptr addrspace(1) inreg %in) #0 {
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %at = getelementptr i32, ptr addrspace(1) %in, i32 %id
          %x = load i32, ptr addrspace(1) %at
          %slot = getelementptr i32, ptr addrspace(3) @global_smem, i32 %id
          store i32 %x, ptr addrspace(3) %slot
          store volatile float f0x3FB8AA3B, ptr addrspace(3) @own
          fence syncscope("workgroup") release
          call void @llvm.amdgcn.s.barrier()
          fence syncscope("workgroup") acquire
          %mirrored = xor i32 %id, 63
          %other = getelementptr i32, ptr addrspace(3) @global_smem, i32 %mirrored
          %y = load i32, ptr addrspace(3) %other
          %z = load volatile i32, ptr addrspace(3) @own
          %v = xor i32 %y, %z
          %mine = getelementptr i32, ptr addrspace(1) %out, i32 %id
          store i32 %v, ptr addrspace(1) %mine
          ret void
        }
        attributes #0 = { "amdgpu-no-workitem-id-x" "uniform-work-group-size" }"#;
    let input = scrambled(64);
    let output: Vec<_> = input.iter().rev().map(|word| word ^ 0x3fb8_aa3b).collect();
    let cases = one_case(&input, &output).replace("\"grid\"", "\"lds\": 256, \"grid\"");
    passes("gfx942", text, &cases);
    for processor in CLIENTS {
        passes(processor, &text.replace("amdgpu9.42", "amdgcn"), &cases);
    }
}
