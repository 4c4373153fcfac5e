//! The errata of `docs/contributor/errata.md`: each one's trigger is compiled, and the simulator judges the code.

mod clients;
mod ledger;
mod occupancy;
mod rdna1;

use gisel_amdgpu::{Context, Target};
use gisel_amdgpu_sim::{Arg, Buffer, Error, Launch, Simulator};
use gisel_tests::llvm::Llvm;

/// `setting` is a processor, then perhaps features, as in `gfx1100+cumode`.
fn context(setting: &str) -> Context {
    let (processor, features) = setting.split_at(setting.find('+').unwrap_or(setting.len()));
    Context::new(&Target::new(processor).unwrap().with_features(features).unwrap())
}

/// The erratum that a static check of `object` finds.
fn erratum_in(object: &[u8]) -> Option<&'static str> {
    match Simulator::load(object).unwrap().check() {
        Ok(()) => None,
        Err(Error::Fault(fault)) => Some(fault.erratum.unwrap_or_else(|| panic!("{fault}"))),
        Err(error) => panic!("{error}"),
    }
}

fn instructions(assembly: &str) -> Vec<String> {
    let lines = assembly.lines().take_while(|line| !line.contains(".amdgpu_metadata"));
    let lines = lines.filter_map(|line| line.strip_prefix('\t'));
    lines.filter(|line| !line.starts_with('.')).map(String::from).collect()
}

/// The instructions for `source`, whose code object has passed the simulator's static check.
#[track_caller]
fn checked(mut context: Context, source: &str) -> Vec<String> {
    let text = context.compile_assembly(source).unwrap().text;
    assert_eq!(erratum_in(&context.compile_object(source).unwrap().bytes), None, "{text}");
    instructions(&text)
}

fn count(lines: &[String], part: &str) -> usize {
    lines.iter().filter(|line| line.contains(part)).count()
}

/// A kernel whose `body` can use the work-item's `%id`, and its own 64 bytes at `%at`.
fn kernel(body: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p) {{
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %at = getelementptr [16 x i32], ptr addrspace(1) %p, i32 %id
           {body}
           ret void
         }}"
    )
}

/// The code object of a kernel with these instructions.
fn assembled(llvm: &Llvm, processor: &str, instructions: &str) -> Vec<u8> {
    let empty = context(processor).compile_assembly(kernel("")).unwrap().text;
    let text = empty.replace("\ts_endpgm", instructions).replace(".size k, 4", ".size k, . - k");
    llvm.assemble(&text, processor).unwrap()
}

/// Runs a [`kernel`] on 64 work-items, and gives each one's words.
fn run(setting: &str, ir: &str, word: impl Fn(usize, usize) -> u32) -> Vec<[u32; 16]> {
    let bytes = (0..64 * 16).flat_map(|index| word(index / 16, index % 16).to_le_bytes());
    let args = vec![Arg::Buffer(Buffer::new(bytes.collect()))];
    let mut launch = Launch::new("k", [64, 1, 1], [64, 1, 1], args);
    let object = context(setting).compile_object(ir).unwrap().bytes;
    Simulator::load(&object).unwrap().run(&mut launch).unwrap();
    let (words, _) = launch.buffer(0).unwrap().bytes.as_chunks();
    words.as_chunks::<16>().0.iter().map(|item| item.map(u32::from_le_bytes)).collect()
}

/// Products of loaded words, whose registers have every relation of parity.
fn products() -> String {
    kernel(
        "%v = load <8 x float>, ptr addrspace(1) %at
         %a = shufflevector <8 x float> %v, <8 x float> poison, <8 x i32> <i32 0, i32 2, i32 1, i32 3, i32 4, i32 6, i32 5, i32 7>
         %squares = fmul <8 x float> %a, %a
         %sums = fadd <8 x float> %squares, %v
         store <8 x float> %sums, ptr addrspace(1) %at",
    )
}

#[test]
fn vopd_sources_differ_in_parity_on_gfx11() {
    for processor in ["gfx1100", "gfx1102", "gfx1150", "gfx1153"] {
        let lines = checked(context(processor), &products());
        assert!(count(&lines, "v_dual_mul") >= 3, "{processor}: {lines:#?}");
        let results = run(processor, &products(), |_, word| (word as f32).to_bits());
        assert_eq!(results[9].map(f32::from_bits)[..8], [0., 5., 3., 12., 20., 41., 31., 56.]);
    }
}

#[test]
fn the_simulator_finds_a_pair_of_one_parity_unless_told_to_tolerate_it() {
    let Some(llvm) = Llvm::find() else { return };
    for (processor, erratum) in [("gfx1100", Some("vopd-parity")), ("gfx1200", None)] {
        // The pair is where no launch would reach it.
        let pair =
            "\ts_branch 2\n\tv_dual_mul_f32 v0, v0, v0 :: v_dual_mul_f32 v1, v2, v2\n\ts_endpgm";
        let object = assembled(&llvm, processor, pair);
        assert_eq!(erratum_in(&object), erratum);
        gisel_tests::llvm::simulator(&object).unwrap().check().unwrap();
    }
}

#[test]
fn the_static_check_follows_branches() {
    let Some(llvm) = Llvm::find() else { return };
    for (padding, erratum) in [("s_nop 1", Some("lane-select")), ("s_nop 2", None)] {
        let body = format!(
            "again:\nv_readlane_b32 s0, v0, s1\nv_readfirstlane_b32 s1, v0\n{padding}\n\
             s_cbranch_scc1 again\ns_endpgm"
        );
        let object = assembled(&llvm, "gfx900", &body);
        assert_eq!(erratum_in(&object), erratum);
    }
}

#[test]
fn dpp_is_not_folded_into_a_reversed_operation() {
    type Operation = (&'static str, fn(u32, u32) -> u32);
    let operations: [Operation; 4] = [
        ("shl", |x, n| x << n),
        ("lshr", |x, n| x >> n),
        ("ashr", |x, n| (x as i32 >> n) as u32),
        ("sub", u32::wrapping_sub),
    ];
    let word = |item: usize, word| if word == 0 { 0x8765_4321 } else { item as u32 % 32 };
    for processor in ["gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1200"] {
        for (name, meaning) in operations {
            let ir = kernel(&format!(
                "%v = load <2 x i32>, ptr addrspace(1) %at
                 %x = extractelement <2 x i32> %v, i32 0
                 %n = extractelement <2 x i32> %v, i32 1
                 %neighbour = call i32 @llvm.amdgcn.update.dpp.i32(i32 poison, i32 %n, i32 177, i32 15, i32 15, i1 true)
                 %result = {name} i32 %x, %neighbour
                 store i32 %result, ptr addrspace(1) %at"
            ));
            let folds = name != "sub" && ["gfx1100", "gfx1200"].contains(&processor);
            let moves = count(&checked(context(processor), &ir), "v_mov_b32_dpp");
            assert_eq!(moves, usize::from(!folds), "{name} on {processor}");
            for (item, words) in run(processor, &ir, word).into_iter().enumerate() {
                assert_eq!(words[0], meaning(word(item, 0), word(item ^ 1, 1)));
            }
        }
    }
}

#[test]
fn no_wide_shift_has_its_amount_in_the_last_vgpr() {
    // With each count of live words, the amount lands in another register.
    for live in 0..10 {
        let loads =
            (0..=live).map(|it| format!("%w{it} = load volatile i32, ptr addrspace(1) %at\n"));
        let stores =
            (0..=live).map(|it| format!("store volatile i32 %w{it}, ptr addrspace(1) %at\n"));
        let (loads, stores): (String, String) = (loads.collect(), stores.collect());
        let ir = kernel(&format!(
            "%x = load volatile i64, ptr addrspace(1) %at
             {loads} %n = zext i32 %w{live} to i64
             %shifted = shl i64 %x, %n
             %out = getelementptr i64, ptr addrspace(1) %at, i32 1
             store volatile i64 %shifted, ptr addrspace(1) %out
             {stores}"
        ));
        for processor in ["gfx942", "gfx950"] {
            let results = run(processor, &ir, |item, _| item as u32);
            assert_eq!(results[33][..4], [33, 33, 0, 33 << 1], "{processor} {live}");
        }
    }
}

#[test]
fn different_mfmas_wait_for_a_shared_accumulator() {
    let chain = |second: &str| {
        kernel(&format!(
            "%h = load volatile <4 x half>, ptr addrspace(1) %at
             %f = load volatile float, ptr addrspace(1) %at
             %b = load volatile <4 x i16>, ptr addrspace(1) %at
             %c = load volatile <4 x float>, ptr addrspace(1) %at
             %d = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %h, <4 x half> %h, <4 x float> %c, i32 0, i32 0, i32 0)
             %e = call <4 x float> @llvm.amdgcn.mfma.f32.{second}, <4 x float> %d, i32 0, i32 0, i32 0)
             store <4 x float> %e, ptr addrspace(1) %at"
        ))
    };
    let between = |processor, second| {
        let lines = checked(context(processor), &chain(second));
        let after = lines.into_iter().skip_while(|it| !it.starts_with("v_mfma")).skip(1);
        after.take_while(|it| !it.starts_with("v_mfma")).collect::<Vec<_>>()
    };
    let bf16 = "16x16x16bf16.1k(<4 x i16> %b, <4 x i16> %b";
    for (processor, nop) in [("gfx90a", "s_nop 7"), ("gfx942", "s_nop 4"), ("gfx950", "s_nop 5")] {
        assert_eq!(between(processor, bf16), [nop], "{processor}");
        assert_eq!(between(processor, "16x16x16f16(<4 x half> %h, <4 x half> %h"), [""; 0]);
    }
    assert_eq!(between("gfx908", "16x16x4f32(float %f, float %f"), ["s_nop 1"]);
}

#[test]
fn a_store_at_system_scope_waits_for_earlier_accesses_on_gfx12() {
    let stores = |policy: u32| {
        let ir = kernel(&format!(
            "%buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %p, i16 0, i64 4096, i32 822243328)
             store i32 1, ptr addrspace(1) %at
             call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %id, ptr addrspace(8) %buffer, i32 0, i32 0, i32 {policy})"
        ));
        count(&checked(context("gfx1201"), &ir), "s_wait_storecnt")
    };
    // The scope is in bits 3 and 4.
    assert_eq!([0, 16, 24, 25].map(stores), [0, 0, 1, 1]);
}

#[test]
fn a_dot_product_has_no_op_sel() {
    let ir = kernel(
        "%v = load <2 x half>, ptr addrspace(1) %at
         %swapped = shufflevector <2 x half> %v, <2 x half> poison, <2 x i32> <i32 1, i32 0>
         %sum = call float @llvm.amdgcn.fdot2(<2 x half> %swapped, <2 x half> %v, float 1.0, i1 true)
         store float %sum, ptr addrspace(1) %at",
    );
    for processor in ["gfx942", "gfx1100", "gfx1200"] {
        assert_eq!(count(&checked(context(processor), &ir), "v_dot2"), 1);
    }
}

#[test]
fn a_function_does_not_return_with_a_hazard_open() {
    let ir = "define float @f(float %x) {
                %r = call float @llvm.amdgcn.rcp.f32(float %x)
                ret float %r
              }";
    let waits = |processor| {
        count(&instructions(&context(processor).compile_assembly(ir).unwrap().text), "depctr")
    };
    assert_eq!(["gfx1100", "gfx1150"].map(waits), [1, 0]);
}

#[test]
fn a_barrier_waits_for_memory_unless_it_can_back_off() {
    let ir = kernel("store i32 1, ptr addrspace(1) %at\ncall void @llvm.amdgcn.s.barrier()");
    for (processor, waits) in [("gfx803", 1), ("gfx908", 1), ("gfx90a", 0)] {
        assert_eq!(count(&checked(context(processor), &ir), "vmcnt(0)"), waits, "{processor}");
    }
}

#[test]
fn kernels_meet_the_errata_of_a_waves_set_up() {
    // The simulator refuses to load the first two with a wrong count, and to pass the others.
    for processor in ["gfx802", "gfx805", "gfx1100", "gfx1102"] {
        checked(context(processor), &kernel(""));
    }
    let Some(llvm) = Llvm::find() else { return };
    let few = context("gfx1101").compile_assembly(kernel("")).unwrap().text;
    let object = llvm.assemble(&few.replace("gfx1101", "gfx1100"), "gfx1100").unwrap();
    let mut simulator = Simulator::load(&object).unwrap();
    let mut launch = Launch::new("k", [1; 3], [1; 3], vec![Arg::Buffer(Buffer::new(vec![0; 64]))]);
    for error in [simulator.check().unwrap_err(), simulator.run(&mut launch).unwrap_err()] {
        assert!(error.to_string().contains("user-sgpr-init16"), "{error}");
    }
}

#[test]
fn single_instructions_avoid_their_errata() {
    let wide_mad = kernel(
        "%x = load i32, ptr addrspace(1) %at
         %w = zext i32 %x to i64
         %square = mul i64 %w, %w
         store i64 %square, ptr addrspace(1) %at",
    );
    assert_eq!(count(&checked(context("gfx1100"), &wide_mad), "v_mad_u64_u32"), 1);
    let from_fp8 = kernel(
        "%f = call float @llvm.amdgcn.cvt.f32.fp8(i32 %id, i32 0)
         store float %f, ptr addrspace(1) %at",
    );
    assert_eq!(count(&checked(context("gfx942"), &from_fp8), "v_cvt_f32_fp8_sdwa"), 1);
    let from_zero = kernel(
        "%d = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float 1.0, float 1.0, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
         store <4 x float> %d, ptr addrspace(1) %at",
    );
    assert_eq!(count(&checked(context("gfx908"), &from_zero), "v_accvgpr_write"), 4);
    let trap = kernel("call void @llvm.trap()");
    assert_eq!(
        ["gfx1100", "gfx1150"].map(|it| count(&checked(context(it), &trap), "s_sethalt")),
        [1, 0]
    );
    let address = "@x = addrspace(1) global i32 0\n".to_owned()
        + &kernel("store ptr addrspace(1) @x, ptr addrspace(1) %at");
    assert_eq!(
        ["gfx1200", "gfx1100"].map(|it| count(&checked(context(it), &address), "s_sext")),
        [1, 0]
    );
}

#[test]
fn scratch_addresses_avoid_their_errata() {
    // The index is odd or even by lane, and the constant leads below the scalar part.
    let ir = kernel(
        "%array = alloca [256 x i8], addrspace(5)
         %uniform = load i32, ptr addrspace(1) %p
         %base = getelementptr i8, ptr addrspace(5) %array, i32 %uniform
         %below = getelementptr i8, ptr addrspace(5) %base, i32 -4
         store volatile i8 7, ptr addrspace(5) %below
         %own = getelementptr i8, ptr addrspace(5) %base, i32 %id
         store volatile i8 9, ptr addrspace(5) %own
         %x = load volatile i8, ptr addrspace(5) %below
         %y = load volatile i8, ptr addrspace(5) %own
         %sum = add i8 %x, %y
         %out = getelementptr i8, ptr addrspace(1) %at, i32 4
         store i8 %sum, ptr addrspace(1) %out",
    );
    for processor in ["gfx803", "gfx942", "gfx1100"] {
        assert!(run(processor, &ir, |_, _| 7).iter().all(|words| words[1] == 16), "{processor}");
    }
}

#[test]
fn a_scalar_load_across_pages_keeps_its_address_for_a_replay() {
    // The simulator starts a buffer 256 bytes before the end of a page.
    let ir = "define amdgpu_kernel void @k(ptr addrspace(4) %p) {
          %at = getelementptr i8, ptr addrspace(4) %p, i32 252
          %pair = load <2 x i32>, ptr addrspace(4) %at, align 4
          %first = extractelement <2 x i32> %pair, i32 0
          %second = extractelement <2 x i32> %pair, i32 1
          %equal = icmp eq i32 %first, %second
          br i1 %equal, label %done, label %wrong
        wrong:
          call void @llvm.trap()
          unreachable
        done:
          ret void
        }";
    let launch = |object: &[u8]| {
        let args = vec![Arg::Buffer(Buffer::new(vec![7; 512]))];
        Simulator::load(object).unwrap().run(&mut Launch::new("k", [1; 3], [1; 3], args)).map(drop)
    };
    for processor in ["gfx900", "gfx942"] {
        launch(&context(processor).compile_object(ir).unwrap().bytes).unwrap();
    }
    let unreplayed = Target::new("gfx942").unwrap().with_features("-xnack").unwrap();
    let mut object = Context::new(&unreplayed).compile_object(ir).unwrap().bytes;
    launch(&object).unwrap();
    // This bit of the ELF flags turns XNACK on.
    object[49] |= 1;
    assert!(launch(&object).unwrap_err().to_string().contains("spans two pages"));
}
