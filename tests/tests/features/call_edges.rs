//! What the simulator checks at calls and returns: hazards across them, and the counts of registers.

use crate::{context, scrambled};
use gisel_amdgpu::Target;
use gisel_amdgpu_sim::{Arg, Buffer, Device, Launch, Simulator};

const LANES: u32 = 32;

/// Runs a kernel that makes `%result` of its input `%x`, and compares each lane's with `expected`.
fn check(processors: &[&str], body: &str, callees: &str, expected: fn(&[u32], usize) -> u32) {
    let text = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %words) {{
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %mine = getelementptr i32, ptr addrspace(1) %words, i32 %id
           %x = load i32, ptr addrspace(1) %mine
           {body}
           store i32 %result, ptr addrspace(1) %mine
           ret void
         }}
         {callees}"
    );
    let input = scrambled(LANES);
    let bytes = |words: &[u32]| words.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<u8>>();
    let expected: Vec<u32> = (0..input.len()).map(|lane| expected(&input, lane)).collect();
    for processor in processors {
        let object = context(&Target::new(processor).unwrap()).compile_object(&text).unwrap();
        let args = vec![Arg::Buffer(Buffer::new(bytes(&input)))];
        let mut launch = Launch::new("k", [LANES, 1, 1], [LANES, 1, 1], args);
        let outcome = Simulator::load(&object.bytes).unwrap().launch(&mut launch);
        outcome.unwrap_or_else(|error| panic!("{processor}: {error}"));
        assert_eq!(launch.buffer(0).unwrap().bytes, bytes(&expected), "{processor}");
    }
}

const INCREMENT: &str =
    "define internal i32 @increment(i32 %x) noinline {\n%y = add i32 %x, 1\nret i32 %y\n}\n";

#[test]
fn a_callee_selects_a_lane_by_an_argument_that_the_valu_wrote() {
    check(
        &["gfx900", "gfx942"],
        "%low = and i32 %x, 15
         %lane = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %low)
         %result = call i32 @pick(i32 inreg %lane, i32 %x)",
        "define internal i32 @pick(i32 inreg %lane, i32 %x) noinline convergent {
           %y = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 %lane)
           ret i32 %y
         }",
        |input, _| input[input[0] as usize & 15],
    );
}

#[test]
fn a_caller_reads_a_dot_product() {
    check(
        &["gfx90a"],
        "%sum = call i32 @squares(i32 %x)\n%result = mul i32 %sum, %sum",
        "define internal i32 @squares(i32 %x) noinline {
           %y = call i32 @llvm.amdgcn.udot4(i32 %x, i32 %x, i32 1, i1 false)
           ret i32 %y
         }",
        |input, lane| {
            let squares = input[lane].to_le_bytes().map(|byte| u32::from(byte).pow(2));
            (1 + squares.iter().sum::<u32>()).wrapping_pow(2)
        },
    );
}

#[test]
fn a_caller_reads_a_result_through_dpp() {
    check(
        &["gfx900", "gfx942"],
        r#"%y = call i32 @increment(i32 %x)
           %result = call i32 asm "v_mov_b32 $0, $1 quad_perm:[1,0,3,2]", "=v,v"(i32 %y)"#,
        INCREMENT,
        |input, lane| input[lane ^ 1].wrapping_add(1),
    );
}

#[test]
fn a_short_callee_returns_to_a_function_that_saved_its_own_return_address() {
    let outer = "define internal i32 @outer(i32 %x) noinline {
                   %y = call i32 @increment(i32 %x)
                   %z = add i32 %y, %x
                   ret i32 %z
                 }";
    let (body, callees) = ("%result = call i32 @outer(i32 %x)", format!("{INCREMENT}{outer}"));
    check(&["gfx1200"], body, &callees, |input, lane| input[lane].wrapping_mul(2).wrapping_add(1));
}

#[test]
fn the_descriptor_counts_registers_that_are_only_saved() {
    let outer = "define internal amdgpu_gfx i32 @outer(i32 %x) noinline {
                   %y = call i32 @increment(i32 %x)
                   ret i32 %y
                 }";
    let body = "%result = call amdgpu_gfx i32 @outer(i32 %x)";
    let callees = format!("{INCREMENT}{outer}");
    check(&["gfx942"], body, &callees, |input, lane| input[lane].wrapping_add(1));
}
