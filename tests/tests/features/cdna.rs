//! Preloaded arguments, the results of MFMAs, and the registers that a state machine takes.

use crate::{context, one_case, passes, run, scrambled};
use gisel_amdgpu::Target;
use std::fmt::Write;

/// Stores its arguments and the work-group's id.
const PRELOADING: &str = "
define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, ptr addrspace(1) inreg %in, i32 inreg %word, i32 %late) {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %loaded = load i32, ptr addrspace(1) %in
  %a = insertelement <4 x i32> poison, i32 %loaded, i32 0
  %b = insertelement <4 x i32> %a, i32 %word, i32 1
  %c = insertelement <4 x i32> %b, i32 %late, i32 2
  %d = insertelement <4 x i32> %c, i32 %group, i32 3
  store <4 x i32> %d, ptr addrspace(1) %out
  ret void
}";

#[test]
fn arguments_arrive_whether_the_firmware_preloads_them_or_not() {
    let values =
        r#", {"kind": "value", "hex": "05000000"}, {"kind": "value", "hex": "06000000"}]}]}"#;
    let cases = one_case(&[4], &[4, 5, 6, 0]).replace("]}]}", values);
    for processor in ["gfx90a", "gfx942", "gfx950"] {
        let target = Target::new(processor).unwrap();
        let mut object = context(&target).compile_object(PRELOADING).unwrap().bytes;
        run(&object, &[], &cases, processor);

        // Without its count of five preloaded words, the descriptor is what old firmware sees.
        let properties = if processor == "gfx90a" { 0b1001 } else { 0b1000 };
        let end = [properties, 0, 5, 0, 0, 0, 0, 0];
        let descriptor = object.chunks_exact_mut(64).find(|chunk| chunk.ends_with(&end));
        descriptor.expect("a descriptor that preloads five words")[58] = 0;
        run(&object, &[], &cases, processor);
    }
}

/// Each state mixes its number into a hash, and two bits of that choose the next state.
#[test]
fn a_divergent_state_machine_does_not_spill() {
    const STATES: u32 = 80;
    const STEPS: u32 = 6;
    let next = |state: u32, side: u32| {
        (state * [7, 13, 1][side as usize] + [3, 11, 1][side as usize]) % STATES
    };
    let mut body = "%hash = alloca i32, addrspace(5)
        %left = alloca i32, addrspace(5)
        %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
        %seed = load i32, ptr addrspace(1) %from
        store i32 %seed, ptr addrspace(5) %hash\n"
        .to_owned();
    writeln!(body, "store i32 {STEPS}, ptr addrspace(5) %left\n br label %s0").unwrap();
    for state in 0..STATES {
        let [first, second, other] = [0, 1, 2].map(|side| next(state, side));
        let text = format!(
            "s#:
               %old# = load i32, ptr addrspace(5) %hash
               %product# = mul i32 %old#, 5
               %new# = add i32 %product#, #
               store i32 %new#, ptr addrspace(5) %hash
               %count# = load i32, ptr addrspace(5) %left
               %less# = sub i32 %count#, 1
               store i32 %less#, ptr addrspace(5) %left
               %ends# = icmp eq i32 %less#, 0
               br i1 %ends#, label %done, label %t#
             t#:
               %bits# = lshr i32 %new#, 30
               switch i32 %bits#, label %s{other} [i32 0, label %s{first} i32 1, label %s{second}]\n"
        );
        body += &text.replace('#', &state.to_string());
    }
    body += "done:
        %result = load i32, ptr addrspace(5) %hash
        store i32 %result, ptr addrspace(1) %mine";
    let text = crate::kernel(&body);

    let scan = |&seed: &u32| {
        let step = |(state, hash): (u32, u32), _| {
            let hash = hash.wrapping_mul(5).wrapping_add(state);
            (next(state, (hash >> 30).min(2)), hash)
        };
        (0..STEPS).fold((0, seed), step).1
    };
    let input = scrambled(64);
    let cases = one_case(&input, &input.iter().map(scan).collect::<Vec<_>>());
    let object = context(&Target::new("gfx942").unwrap()).compile_object(&text).unwrap();
    run(&object.bytes, &[], &cases, "gfx942");
    assert_eq!((object.kernels[0].sgpr_spills, object.kernels[0].vgpr_spills), (0, 0));
}

/// A product's sum needs no quieting, but the bits of an integer product may be a signalling NaN.
#[test]
fn a_maximum_ignores_a_signalling_nan_from_an_integer_product() {
    let body = "%bits = load i32, ptr addrspace(1) %in
        %sum = insertelement <4 x i32> zeroinitializer, i32 %bits, i32 0
        %product = call <4 x i32> @llvm.amdgcn.mfma.i32.16x16x32.i8(i64 0, i64 0, <4 x i32> %sum, i32 0, i32 0, i32 0)
        %word = extractelement <4 x i32> %product, i32 0
        %nan = bitcast i32 %word to float
        %most = call float @llvm.maximumnum.f32(float %nan, float 2.0)
        store float %most, ptr addrspace(1) %mine";
    passes("gfx942", &crate::kernel(body), &one_case(&[0x7f80_0001], &[2f32.to_bits(); 64]));
}
