//! The scheduler, on random blocks with loads, stores, fences and hints.

use crate::{LANES, UNLIMITED, allocate, listing};
use fastrand::Rng;
use gisel_amdgpu::RegisterLimit;
use gisel_amdgpu_sim::{Arg, Buffer, Launch};
use gisel_tests::EXECUTED;
use gisel_tests::compare::{context, seeds, simulate};
use std::fmt::Write;

/// How many words each lane has in each memory.
const WORDS: u32 = 64;

/// The start of a kernel in which `%out`, `%in` and `%local` point to a lane's own words.
fn prologue() -> String {
    let row = format!("getelementptr [{WORDS} x i32], ptr");
    format!(
        "@tile = internal addrspace(3) global [{LANES} x [{WORDS} x i32]] undef, align 16
        define amdgpu_kernel void @k(ptr addrspace(1) noalias %outs, ptr addrspace(1) noalias %ins, i32 %n)
            \"amdgpu-flat-work-group-size\"=\"{LANES},{LANES}\" {{
        entry:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %out = {row} addrspace(1) %outs, i32 %id
          %in = {row} addrspace(1) %ins, i32 %id
          %local = {row} addrspace(3) @tile, i32 %id\n"
    )
}

fn launch(rng: &mut Rng) -> Launch {
    let mut buffer = || {
        let bytes = std::iter::repeat_with(|| rng.u8(..)).take((4 * WORDS * LANES) as usize);
        Arg::Buffer(Buffer::new(bytes.collect()))
    };
    let args = vec![buffer(), buffer(), Arg::Value(3u32.to_le_bytes().into())];
    Launch::new("k", [LANES, 1, 1], [LANES, 1, 1], args)
}

/// A loop of one long block. Few addresses are used, so that many accesses alias.
fn random_loop(rng: &mut Rng) -> String {
    let (mut text, count) = (prologue(), rng.usize(20..300));
    for word in 0..8 {
        writeln!(text, "%first{word} = getelementptr i32, ptr addrspace(3) %local, i32 {word}")
            .unwrap();
        writeln!(text, "store i32 {word}, ptr addrspace(3) %first{word}").unwrap();
    }
    text += "br label %loop\nloop:\n%trip = phi i32 [0, %entry], [%next, %loop]\n";
    writeln!(text, "%v0 = phi i32 [%id, %entry], [%v{count}, %loop]").unwrap();
    let reach = rng.usize(1..100);
    for new in 1..=count {
        let [a, b] = [(); 2].map(|()| format!("%v{}", rng.usize(new.saturating_sub(reach)..new)));
        let (space, base) = [(1, "%out"), (3, "%local")][rng.usize(..2)];
        let at = format!("ptr addrspace({space}) %at{new}");
        let address = format!(
            "%at# = getelementptr i32, ptr addrspace({space}) {base}, i32 {}",
            rng.u32(..8)
        );
        let half = |name, index| {
            format!(
                "%{name}#.at = getelementptr i16, ptr addrspace(1) %in, i32 {index}
                %{name}# = load i16, ptr addrspace(1) %{name}#.at"
            )
        };
        let (mask, size) = (1 << rng.u32(..11), rng.u32(..5));
        let lines = match rng.u32(..40) {
            0..4 => format!("{address}\n%x# = load i32, {at}"),
            4..6 => format!("{address}\nstore i32 {b}, {at}\n%x# = add i32 {b}, 1"),
            6 => format!("{address}\n%x# = atomicrmw add {at}, i32 {b} monotonic"),
            7..12 => format!(
                "%i# = and i32 {b}, 63\n%at# = getelementptr i32, ptr addrspace(1) %in, i32 %i#
                %x# = load i32, ptr addrspace(1) %at#"
            ),
            12..14 => String::from(
                "%i# = add i32 %trip, #\n%at# = getelementptr i32, ptr addrspace(1) %ins, i32 %i#
                %x# = load i32, ptr addrspace(1) %at#",
            ),
            14..17 => format!(
                "{}\n{}\n%p# = insertelement <2 x i16> poison, i16 %low#, i32 0
                %q# = insertelement <2 x i16> %p#, i16 %high#, i32 1
                %x# = bitcast <2 x i16> %q# to i32",
                half("low", rng.u32(..60)),
                half("high", rng.u32(64..128))
            ),
            17..20 => format!("%c# = icmp ult i32 {a}, {b}\n%x# = select i1 %c#, i32 #, i32 {b}"),
            20..22 => "%c# = icmp ult i32 %trip, 1\n%x# = select i1 %c#, i32 #, i32 %n".into(),
            22 => format!(
                "fence syncscope(\"workgroup\") release\ncall void @llvm.amdgcn.s.barrier()
                fence syncscope(\"workgroup\") acquire\n%x# = add i32 {b}, 1"
            ),
            23 => format!(
                "call void @llvm.amdgcn.sched.barrier(i32 {})\n%x# = add i32 {b}, 1",
                size % 2
            ),
            26 => {
                format!("call void @llvm.amdgcn.iglp.opt(i32 {})\n%x# = add i32 {b}, 1", size % 4)
            }
            24..26 => format!(
                "call void @llvm.amdgcn.sched.group.barrier(i32 {mask}, i32 {size}, i32 0)
                %x# = add i32 {b}, 1"
            ),
            _ => format!("%x# = mul i32 {b}, {}", 2 * new + 1),
        };
        let lines = format!("{lines}\n%y# = add i32 %x#, #\n%v# = xor i32 %y#, {a}");
        writeln!(text, "{}", lines.replace('#', &new.to_string())).unwrap();
    }
    text += "%next = add i32 %trip, 1\n%more = icmp ult i32 %next, %n\n";
    text += "br i1 %more, label %loop, label %done\ndone:\n";
    for (word, value) in (8..WORDS).zip((0..=count).rev().step_by(3)) {
        writeln!(text, "%to{word} = getelementptr i32, ptr addrspace(1) %out, i32 {word}").unwrap();
        writeln!(text, "store i32 %v{value}, ptr addrspace(1) %to{word}").unwrap();
    }
    text + "ret void\n}"
}

#[test]
fn random_blocks_compute_the_same_in_any_number_of_registers() {
    let mut contexts = EXECUTED.map(|processor| context(processor, "", false));
    for seed in seeds(0..42) {
        let mut rng = Rng::with_seed(seed);
        let (text, launch) = (random_loop(&mut rng), launch(&mut rng));
        let context = &mut contexts[seed as usize % EXECUTED.len()];
        let vgprs = [24, 64, u32::MAX][rng.usize(..3)];
        context.set_register_limit(RegisterLimit { vgprs, ..UNLIMITED });
        assert_eq!(simulate(context, &text, &launch), Ok(()), "seed {seed}");
    }
}

/// Four times a load, a product and `between`, and then `hints`.
fn four_loads(between: &str, hints: &str) -> String {
    let mut text = prologue() + "%sum0 = add i32 %id, 0\n";
    for n in 0..4 {
        writeln!(
            text,
            "%at{n} = getelementptr i32, ptr addrspace(1) %in, i32 {}
            %x{n} = load i32, ptr addrspace(1) %at{n}
            %sum{} = mul i32 %sum{n}, %x{n}\n{between}",
            8 * n,
            n + 1
        )
        .unwrap();
    }
    text + hints + "\nstore i32 %sum4, ptr addrspace(1) %out\nret void\n}"
}

/// `L` for each vector load, and `m` for each product.
fn order(text: &str) -> String {
    let letter = |line: &String| match line {
        _ if line.starts_with("global_load") => Some('L'),
        _ => line.starts_with("v_mul_lo").then_some('m'),
    };
    listing("gfx1100", text).iter().filter_map(letter).collect()
}

#[test]
fn loads_are_batched_unless_a_hint_says_otherwise() {
    let barrier = "call void @llvm.amdgcn.sched.barrier(i32 0)";
    let pair = "call void @llvm.amdgcn.sched.group.barrier(i32 32, i32 2, i32 0)
        call void @llvm.amdgcn.sched.group.barrier(i32 2, i32 2, i32 0)\n";
    assert_eq!(order(&four_loads("", "")), "LLLLmmmm");
    assert_eq!(order(&four_loads("", "call void @llvm.amdgcn.iglp.opt(i32 0)")), "LLLLmmmm");
    assert_eq!(order(&four_loads(barrier, "")), "LmLmLmLm");
    assert_eq!(order(&four_loads("", &pair.repeat(2))), "LLmmLLmm");
}

#[test]
fn values_that_are_unpacked_for_a_loop_are_not_spilled() {
    let (mut text, values) = (prologue(), 8 * 40);
    for word in 0..values / 8 {
        writeln!(text, "%at{word} = getelementptr i32, ptr addrspace(1) %in, i32 {word}").unwrap();
        writeln!(text, "%w{word} = load i32, ptr addrspace(1) %at{word}").unwrap();
    }
    for n in 0..values {
        writeln!(text, "%s{n} = lshr i32 %w{}, {}", n / 8, 4 * (n % 8)).unwrap();
        writeln!(text, "%v{n} = and i32 %s{n}, 15").unwrap();
    }
    text += "br label %loop\nloop:\n%trip = phi i32 [0, %entry], [%next, %loop]\n";
    writeln!(text, "%h0 = phi i32 [%id, %entry], [%h{values}, %loop]").unwrap();
    for n in 0..values {
        writeln!(text, "%m{n} = mul i32 %h{n}, 33\n%h{} = xor i32 %m{n}, %v{n}", n + 1).unwrap();
    }
    text += "%next = add i32 %trip, 1\n%more = icmp ult i32 %next, %n\n";
    text += "br i1 %more, label %loop, label %done\ndone:\n";
    writeln!(text, "store i32 %h{values}, ptr addrspace(1) %out\nret void\n}}").unwrap();
    assert_eq!(allocate("gfx1100", &text, UNLIMITED).unwrap().vgpr_spills, 0);
    let launch = launch(&mut Rng::with_seed(0));
    assert_eq!(simulate(&mut context("gfx1100", "", false), &text, &launch), Ok(()));
}

#[test]
fn a_spilled_sum_has_one_slot_in_its_loop_and_after_it() {
    const SUMS: usize = 48;
    let mut text =
        prologue() + "br label %loop\nloop:\n%trip = phi i32 [0, %entry], [%next, %loop]\n";
    for n in 0..SUMS {
        writeln!(text, "%old{n} = phi i32 [{n}, %entry], [%new{n}, %loop]").unwrap();
    }
    for n in 0..SUMS {
        writeln!(text, "%new{n} = mul i32 %old{n}, %id").unwrap();
    }
    text += "%next = add i32 %trip, 1\n%more = icmp ult i32 %next, %n\n";
    text += "br i1 %more, label %loop, label %done\ndone:\n%all0 = add i32 %id, 0\n";
    for n in 0..SUMS {
        writeln!(text, "%all{} = xor i32 %all{n}, %new{n}", n + 1).unwrap();
    }
    writeln!(text, "store i32 %all{SUMS}, ptr addrspace(1) %out\nret void\n}}").unwrap();
    let limit = RegisterLimit { vgprs: 16, ..UNLIMITED };
    let slots = allocate("gfx1100", &text, limit).unwrap().scratch_bytes as usize / 4;
    assert!((SUMS - 16..=SUMS).contains(&slots), "{slots}");
    let mut context = context("gfx1100", "", false);
    context.set_register_limit(limit);
    assert_eq!(simulate(&mut context, &text, &launch(&mut Rng::with_seed(0))), Ok(()));
}

/// A kernel with two arrays. In `body`, `put a` and `get a` write and read an element of `%a`.
fn two_arrays(body: &str) -> String {
    let mut text = prologue()
        + "%a = alloca [256 x i32], addrspace(5)\n%b = alloca [256 x i32], addrspace(5)\n";
    for (n, line) in body.lines().enumerate() {
        let lines = match line.trim().split_once(' ') {
            Some(("put", array)) => format!(
                "%e# = getelementptr i32, ptr addrspace(5) %{array}, i32 %id
                store volatile i32 #, ptr addrspace(5) %e#"
            ),
            Some(("get", array)) => format!(
                "%e# = getelementptr i32, ptr addrspace(5) %{array}, i32 %id
                %x# = load volatile i32, ptr addrspace(5) %e#
                %to# = getelementptr i32, ptr addrspace(1) %out, i32 #
                store volatile i32 %x#, ptr addrspace(1) %to#"
            ),
            _ => line.into(),
        };
        writeln!(text, "{}", lines.replace('#', &n.to_string())).unwrap();
    }
    text + "ret void\n}"
}

#[test]
fn stack_objects_share_memory_only_if_they_take_turns() {
    let in_a_loop = "put a\nbr label %loop\nloop:\n%trip = phi i32 [0, %entry], [%next, %loop]
        get a\nput b\nget b
        %next = add i32 %trip, 1\n%more = icmp ult i32 %next, %n
        br i1 %more, label %loop, label %done\ndone:";
    let stored = "put a\nstore volatile ptr addrspace(5) %a, ptr addrspace(3) %local\nput b\nget b
        %c = load volatile ptr addrspace(5), ptr addrspace(3) %local\nget c";
    let chosen = "put a\nput b\n%is = icmp ult i32 %id, %n
        %c = select i1 %is, ptr addrspace(5) %a, ptr addrspace(5) %b\nget c";
    for (body, arrays) in [
        ("put a\nget a\nput b\nget b", 1),
        ("put a\nput b\nget b\nget a", 2),
        (in_a_loop, 2),
        (stored, 2),
        (chosen, 2),
    ] {
        let (text, launch) = (two_arrays(body), launch(&mut Rng::with_seed(0)));
        for processor in ["gfx900", "gfx1100"] {
            let bytes = allocate(processor, &text, UNLIMITED).unwrap().scratch_bytes;
            assert_eq!(bytes, 1024 * arrays, "{processor}: {body}");
            assert_eq!(
                simulate(&mut context(processor, "", false), &text, &launch),
                Ok(()),
                "{body}"
            );
        }
    }
}
