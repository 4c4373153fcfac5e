//! Valid IR that few front ends write.

use crate::*;

#[track_caller]
fn all_compute(text: &str, input: &[u32], output: &[u32]) {
    agrees_with_llvm(&Target::new("gfx942").unwrap(), text, &one_case(input, output));
}

#[test]
fn an_unknown_address_space_is_flat_and_a_cluster_is_within_the_agent() {
    let body = r#"%other = addrspacecast ptr addrspace(1) %in to ptr addrspace(999)
        %flat = addrspacecast ptr addrspace(999) %other to ptr
        %one = bitcast ptr %flat to <1 x ptr>
        %same = bitcast <1 x ptr> %one to ptr
        %at = getelementptr i32, ptr %same, i32 %id
        %x = load atomic i32, ptr %at syncscope("cluster") acquire, align 4
        %y = call coldcc i32 @next(i32 %x) sspstrong nosanitize_bounds
        store i32 %y, ptr addrspace(1) %mine"#;
    let callee = "define internal coldcc i32 @next(i32 %x) { %y = xor i32 %x, 1 ret i32 %y }";
    let text = kernel(body).replace("amdgpu_kernel", "spir_kernel") + callee;
    let input = scrambled(64);
    all_compute(&text, &input, &input.iter().map(|word| word ^ 1).collect::<Vec<_>>());
}

#[test]
fn what_is_undefined_may_stand_in_code_that_does_not_run() {
    let body = "store i32 %id, ptr addrspace(1) %mine
        %never = icmp eq i32 %id, 99
        br i1 %never, label %wrong, label %done
      wrong:
        %constant = addrspacecast ptr addrspace(1) %in to ptr addrspace(4)
        store i32 1, ptr addrspace(4) %constant
        %local = addrspacecast ptr addrspace(1) %in to ptr addrspace(3)
        store i32 2, ptr addrspace(3) %local
        br label %done
      done:";
    all_compute(&kernel(body), &[0], &(0..64).collect::<Vec<_>>());
}

#[test]
fn a_null_pointer_in_an_initial_value_is_that_of_its_space() {
    let table =
        "@table = addrspace(4) constant { ptr addrspace(3), ptr addrspace(5), ptr addrspace(3) } {
        ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3)),
        ptr addrspace(5) addrspacecast (ptr null to ptr addrspace(5)),
        ptr addrspace(3) null }\n";
    let body = "%index = urem i32 %id, 3
        %at = getelementptr i32, ptr addrspace(4) @table, i32 %index
        %x = load i32, ptr addrspace(4) %at
        store i32 %x, ptr addrspace(1) %mine";
    let output: Vec<_> = (0..64).map(|id| [u32::MAX, u32::MAX, 0][id % 3]).collect();
    all_compute(&(table.to_owned() + &kernel(body)), &[0], &output);
}

#[test]
fn llvm_finishes_a_fence_of_one_address_space() {
    let body = r#"%slot = getelementptr i32, ptr addrspace(3) @tile, i32 %id
        store i32 %id, ptr addrspace(3) %slot
        fence syncscope("workgroup") release, !mmra !{!"amdgpu-synchronize-as", !"local"}
        call void @llvm.amdgcn.s.barrier()
        fence syncscope("cluster") acquire, !mmra !{!"amdgpu-synchronize-as", !"global"}
        fence syncscope("workgroup") acquire, !mmra !{!"amdgpu-synchronize-as", !"local"}
        %mirrored = xor i32 %id, 63
        %other = getelementptr i32, ptr addrspace(3) @tile, i32 %mirrored
        %x = load i32, ptr addrspace(3) %other
        store i32 %x, ptr addrspace(1) %mine"#;
    let text = "@tile = addrspace(3) global [64 x i32] poison\n".to_owned() + &kernel(body);
    select("gfx1100", &text);
    passes("gfx1100", &text, &one_case(&[0], &(0..64).rev().collect::<Vec<_>>()));
}

/// They are later than LLVM 22.
#[test]
fn byte_types_hold_integers_and_pointers() {
    let body = "%bytes = bitcast ptr addrspace(1) %in to <2 x b32>
        %pointer = bitcast <2 x b32> %bytes to ptr addrspace(1)
        %at = getelementptr b32, ptr addrspace(1) %pointer, i32 %id
        %x = load b32, ptr addrspace(1) %at
        %y = bitcast b32 %x to float
        store float %y, ptr addrspace(1) %mine";
    let input = scrambled(64);
    passes("gfx1100", &kernel(body), &one_case(&input, &input));
    let integer = context(&Target::new("gfx1100").unwrap())
        .compile_object(kernel(&body.replace("b32", "i32")));
    assert_eq!(integer.map(drop).unwrap_err().kind(), ErrorKind::Invalid);
}
