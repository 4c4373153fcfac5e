//! Invariant scalar loads are repeated where they would be spilled, but never in a loop.

use gisel_amdgpu::KernelStats;
use gisel_amdgpu_sim::{Arg, Buffer, Launch};
use gisel_tests::EXECUTED;
use gisel_tests::compare::{context, simulate};
use std::fmt::Write;

const TUPLES: usize = 20;

/// Loads 160 words from a table that a pointer in memory leads to, and reads them all before a loop.
/// It reads them again after the loop, or in it.
fn kernel(space: u8, is_read_in_loop: bool) -> (String, Launch) {
    let mix = |name: &str, first: &str| {
        let mut text = format!("%{name}0 = add i32 {first}, 1\n");
        for index in 0..8 * TUPLES {
            writeln!(text, "%{name}m{index} = mul i32 %{name}{index}, %id").unwrap();
            writeln!(text, "%{name}{} = xor i32 %{name}m{index}, %w{index}", index + 1).unwrap();
        }
        text + &format!("%{name} = add i32 %{name}{}, 1\n", 8 * TUPLES)
    };
    let mut loads = String::new();
    for tuple in 0..TUPLES {
        writeln!(
            loads,
            "%p{tuple} = getelementptr <8 x i32>, ptr addrspace({space}) %table, i32 {tuple}"
        )
        .unwrap();
        writeln!(loads, "%t{tuple} = load <8 x i32>, ptr addrspace({space}) %p{tuple}").unwrap();
        for word in 0..8 {
            writeln!(
                loads,
                "%w{} = extractelement <8 x i32> %t{tuple}, i32 {word}",
                8 * tuple + word
            )
            .unwrap();
        }
    }
    let (inside, after) = match is_read_in_loop {
        true => (mix("inner", "%sum"), "%last = add i32 %inner, 1".into()),
        false => ("%inner = mul i32 %sum, %sum".into(), mix("last", "%inner")),
    };
    let text = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace({space}) %in, i32 %n) {{
        entry:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %mine = getelementptr i32, ptr addrspace(1) %out, i32 %id
          %table = getelementptr <8 x i32>, ptr addrspace({space}) %in, i32 %n
          {loads} {}
          br label %loop
        loop:
          %i = phi i32 [0, %entry], [%next, %loop]
          %sum = phi i32 [%first, %entry], [%inner, %loop]
          {inside}
          store volatile i32 %inner, ptr addrspace(1) %mine
          %next = add i32 %i, 1
          %more = icmp ult i32 %i, %n
          br i1 %more, label %loop, label %done
        done:
          {after}
          store i32 %last, ptr addrspace(1) %mine
          ret void
        }}",
        mix("first", "%id"),
    );
    let mut table = vec![0; 32 * (TUPLES + 2)];
    fastrand::Rng::with_seed(1).fill(&mut table);
    let buffers = [vec![0; 4 * 64], table].map(|bytes| Arg::Buffer(Buffer::new(bytes)));
    let args = buffers.into_iter().chain([Arg::Value(2u32.to_le_bytes().into())]).collect();
    (text, Launch::new("k", [64, 1, 1], [64, 1, 1], args))
}

/// The kernel's needs, and how many words its wide scalar loads have, and how many loads its loop.
fn compile(processor: &str, (text, launch): &(String, Launch)) -> (KernelStats, usize, usize) {
    let mut context = context(processor, "", false);
    assert_eq!(simulate(&mut context, text, launch), Ok(()), "{processor}");
    let mut assembly = context.compile_assembly(text).unwrap();
    let code = assembly.text.split("s_endpgm").next().unwrap();
    let (before, branch) = code.rsplit_once("s_cbranch").unwrap();
    let header = format!("{}:", branch.split_whitespace().nth(1).unwrap());
    let in_loop = before.split_once(&header).unwrap().1.matches("s_load_").count();
    let sizes = [("dwordx8", 8), ("b256", 8), ("dwordx16", 16), ("b512", 16)];
    let words =
        |(name, words): &(&str, usize)| words * code.matches(&format!("s_load_{name}")).count();
    let wide = sizes.iter().map(words).sum();
    (assembly.kernels.remove(0), wide, in_loop)
}

#[test]
fn a_table_is_loaded_again_after_a_loop() {
    for processor in EXECUTED {
        let (stats, wide, in_loop) = compile(processor, &kernel(4, false));
        assert_eq!((stats.sgpr_spills, in_loop), (0, 0), "{processor}");
        assert!(wide > 8 * TUPLES, "{processor}: {wide}");
    }
}

#[test]
fn a_loop_gets_no_loads() {
    let (stats, wide, _) = compile("gfx900", &kernel(4, true));
    assert!(stats.sgpr_spills > 0 && wide == 8 * TUPLES, "{stats:?} {wide}");
}

#[test]
fn memory_that_a_store_may_change_is_loaded_once() {
    let (stats, wide, _) = compile("gfx1100", &kernel(1, false));
    assert!(stats.sgpr_spills > 0 && wide == 8 * TUPLES, "{stats:?} {wide}");
}
