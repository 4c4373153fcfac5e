//! Lane masks, exchanges, reductions and whole-wave mode, in a branch that only some lanes take.

use crate::rows::*;
use crate::*;

const WAVES: [&str; 4] = ["gfx803", "gfx942", "gfx1100", "gfx1200/64"];

fn or_zero(lane: Lane) -> u32 {
    if lane.is_active() { lane.x } else { 0 }
}

#[test]
fn masks() {
    let quads = |mask: u64| (0..16).filter(move |quad| mask >> (4 * quad) & 15 != 0);
    let rows: &[Row] = &[
        ("%wide = call i64 @llvm.amdgcn.icmp.i64.i32(i32 %x, i32 %y, i32 40)\nFOLD", &|l| {
            folded(l.ballot(|l| (l.x as i32) < l.y as i32))
        }),
        ("%wide = call i64 @llvm.amdgcn.fcmp.i64.f32(float %f, float 2.0, i32 3)\nFOLD", &|l| {
            folded(l.ballot(|l| l.f() >= 2.0))
        }),
        (
            "%bits = sext i32 %s to i64
             %mask = trunc i64 %bits to i33
             %all = sext i33 %mask to i64
             %wide = call i64 @llvm.amdgcn.s.wqm.i64(i64 %all)\nFOLD",
            &|l| folded(quads(l.s as i32 as u64).map(|quad| 15 << (4 * quad)).sum()),
        ),
        (
            "%few = and i32 %s, 252641535
             %v = call i32 @llvm.amdgcn.s.quadmask.i32(i32 %few)",
            &|l| quads((l.s & 0x0f0f_00ff).into()).map(|quad| 1 << quad).sum(),
        ),
        (
            "%odd = trunc i32 %x to i1
             %mask = call MASK @llvm.amdgcn.ballot(i1 %odd)
             %next = lshr MASK %mask, 1
             %bit = call i1 @llvm.amdgcn.inverse.ballot(MASK %next)
             %v = select i1 %bit, i32 5, i32 9",
            &|l| if l.ballot(|l| l.x & 1 != 0) >> 1 >> l.number() & 1 != 0 { 5 } else { 9 },
        ),
        (
            "%high = icmp ugt i32 %x, 3500000000
             %any = call i1 @llvm.amdgcn.wqm.vote(i1 %high)
             %v = zext i1 %any to i32",
            &|l| (l.ballot(|l| l.x > 3_500_000_000) >> (l.number() & !3) & 15 != 0).into(),
        ),
        ("%v = call i32 @llvm.read_register.i32(metadata !{!\"exec_lo\"})", &|l| {
            l.ballot(|_| true) as u32
        }),
    ];
    hold_as_in_llvm(&WAVES, rows);
}

#[test]
fn exchanges() {
    let all: &[Row] = &[
        ("%v = call i32 @llvm.amdgcn.writelane.i32(i32 %s, i32 4, i32 %x)", &|l| {
            if l.number() == 4 { l.s } else { l.x }
        }),
        (
            "%lane = and i32 %s, 31
             %v = call i32 @llvm.amdgcn.writelane.i32(i32 %s, i32 %lane, i32 %x)",
            &|l| if l.number() == l.s & 31 { l.s } else { l.x },
        ),
        (
            "%v = call i32 @llvm.amdgcn.mov.dpp.i32(i32 %x, i32 177, i32 15, i32 15, i1 true)",
            &|l| or_zero(l.at(l.number() ^ 1)),
        ),
    ];
    hold_as_in_llvm(&WAVES, all);
    let newest: &[Row] = &[
        ("%v = call i32 @llvm.amdgcn.mov.dpp8.i32(i32 %x, i32 342391)", &|l| {
            or_zero(l.at(l.number() ^ 7))
        }),
        ("%v = call i32 @llvm.amdgcn.permlane16.var(i32 7, i32 %x, i32 %y, i1 0, i1 1)", &|l| {
            or_zero(l.at(l.number() & !15 | l.y & 15))
        }),
        ("%v = call i32 @llvm.amdgcn.permlanex16.var(i32 7, i32 %x, i32 %y, i1 0, i1 0)", &|l| {
            Some(l.at(l.number() & !15 ^ 16 | l.y & 15))
                .filter(|l| l.is_active())
                .map_or(7, |l| l.x)
        }),
        ("%v = call i32 @llvm.amdgcn.ds.bpermute.fi.b32(i32 %y, i32 %id)", &|l| l.at(l.y >> 2).id),
        ("%wide = call i64 @llvm.amdgcn.s.bitreplicate(i32 %s)\nFOLD", &|l| {
            folded((0..32).map(|bit| (u64::from(l.s >> bit & 1) * 3) << (2 * bit)).sum())
        }),
    ];
    hold_as_in_llvm(&["gfx1200", "gfx1200/64"], newest);
    // Active lanes are three apart, so each reads an active one.
    let shuffle: Row = (
        "%far = add i32 %id, 33
         %near = urem i32 %far, 30
         %high = and i32 %y, 1
         %step = mul i32 %high, 33
         %lane = add i32 %near, %step
         %v = call i32 @llvm.amdgcn.wave.shuffle.i32(i32 %x, i32 %lane)",
        &|l| l.at((l.id + 33) % 30 + 33 * (l.y & 1)).x,
    );
    hold_as_in_llvm(&["gfx942", "gfx1200/64"], &[shuffle]);
    hold(&["gfx1100/64"], &[shuffle]);
}

#[test]
fn reductions() {
    let of =
        |name: &str| format!("%v = call i32 @llvm.amdgcn.wave.reduce.{name}.i32(i32 %x, i32 0)");
    let wide = |name: &str| {
        format!(
            "%long = sext i32 %x to i64
             %wide = call i64 @llvm.amdgcn.wave.reduce.{name}.i64(i64 %long, i32 0)\nFOLD"
        )
    };
    let float = |name: &str| {
        format!(
            "%all = call float @llvm.amdgcn.wave.reduce.{name}.f32(float %f, i32 0)
             %v = bitcast float %all to i32"
        )
    };
    let xs = |l: Lane| l.active().map(|l| l.x);
    let longs = |l: Lane| l.active().map(|l| i64::from(l.x as i32));
    let fs = |l: Lane| l.active().map(Lane::f);
    let rows: &[Row] = &[
        (&of("add"), &|l| xs(l).fold(0, u32::wrapping_add)),
        (&of("sub"), &|l| xs(l).fold(0, u32::wrapping_sub)),
        (&of("and"), &|l| xs(l).fold(!0, |all, x| all & x)),
        (&of("or"), &|l| xs(l).fold(0, |all, x| all | x)),
        (&of("xor"), &|l| xs(l).fold(0, |all, x| all ^ x)),
        (&of("umin"), &|l| xs(l).min().unwrap()),
        (&of("umax"), &|l| xs(l).max().unwrap()),
        (&of("min"), &|l| longs(l).min().unwrap() as u32),
        (&of("max"), &|l| longs(l).max().unwrap() as u32),
        (&wide("add"), &|l| folded(longs(l).sum::<i64>() as u64)),
        (&wide("min"), &|l| folded(longs(l).min().unwrap() as u64)),
        (&float("fadd"), &|l| fs(l).sum::<f32>().to_bits()),
        (&float("fsub"), &|l| (0.0 - fs(l).sum::<f32>()).to_bits()),
        (&float("fmin"), &|l| fs(l).fold(f32::MAX, f32::min).to_bits()),
        (&float("fmax"), &|l| fs(l).fold(f32::MIN, f32::max).to_bits()),
    ];
    hold_as_in_llvm(&["gfx942", "gfx1100"], rows);
    hold(&["gfx803", "gfx1200/64"], rows);
}

#[test]
fn whole_wave_mode() {
    let or = |other: u32| move |l: Lane| if l.is_active() { l.x } else { other };
    let lane_number = "%low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
        %number = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)";
    let swap = |x| {
        format!(
            "call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 {x}, i32 177, i32 15, i32 15, i1 0)"
        )
    };
    let rows: &[Row] = &[
        // A scan, with an old value that stays, and a result that both kinds of code read.
        (
            "%all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 1000)
             %left = call i32 @llvm.amdgcn.update.dpp.i32(i32 77, i32 %all, i32 273, i32 15, i32 15, i1 0)
             %sum = sub i32 %all, %left
             %far = call i32 @llvm.amdgcn.update.dpp.i32(i32 %sum, i32 %sum, i32 274, i32 15, i32 15, i1 0)
             %kept = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %far)
             %v = xor i32 %kept, %all",
            &|l| {
                let left = |l: Lane| if l.id.is_multiple_of(16) { 77 } else { or(1000)(l.at(l.number() - 1)) };
                let from = if l.id % 16 < 2 { l } else { l.at(l.number() - 2) };
                or(1000)(from).wrapping_sub(left(from)) ^ l.x
            },
        ),
        // Values from before the branch and values with no operands are computed by all lanes too.
        (
            &format!(
                "{lane_number}
                 %mix = mul i32 %number, %id
                 %near = {}
                 %v = call i32 @llvm.amdgcn.wwm.i32(i32 %near)",
                swap("%mix")
            ),
            &|l| (l.number() ^ 1) * (l.id ^ 1),
        ),
        // Compares, carries and the scalar unit.
        (
            "%all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 -5)
             %high = icmp ugt i32 %all, 3000000000
             %mask = call MASK @llvm.amdgcn.ballot(i1 %high)
             %count = call MASK @llvm.ctpop(MASK %mask)
             %byte = trunc MASK %count to i8
             %word = zext i8 %byte to i32
             %v = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %word)",
            &|l| l.wave().filter(|&l| or(!4)(l) > 3_000_000_000).count() as u32,
        ),
        (
            "%long = zext i32 %x to i64
             %all = call i64 @llvm.amdgcn.set.inactive.i64(i64 %long, i64 81985529216486895)
             %more = add i64 %all, 4000000000
             %near = call i64 @llvm.amdgcn.update.dpp.i64(i64 0, i64 %more, i32 177, i32 15, i32 15, i1 1)
             %wide = call i64 @llvm.amdgcn.strict.wwm.i64(i64 %near)\nFOLD",
            &|l| {
                let near = Some(l.at(l.number() ^ 1)).filter(|l| l.is_active());
                folded(near.map_or(0x0123_4567_89ab_cdef, |l| l.x.into()) + 4_000_000_000)
            },
        ),
        // A load.
        (
            &format!(
                "{lane_number}
                 %at = getelementptr i32, ptr addrspace(1) %in, i32 %number
                 %word = load i32, ptr addrspace(1) %at
                 %near = {}
                 %v = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %near)",
                swap("%word")
            ),
            &|l| scrambled(64)[l.number() as usize ^ 1],
        ),
        // With nothing to read the inactive lanes, it is a copy.
        ("%v = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 3)", &|l| l.x),
    ];
    hold_as_in_llvm(&["gfx900", "gfx1100"], rows);
    hold(&WAVES, rows);
}

/// Lanes leave the loop at different times, and each keeps the sum of its own last trip.
#[test]
fn whole_wave_mode_in_a_divergent_loop() {
    let text = kernel(
        "br label %loop
       loop:
         %trip = phi i32 [ 0, %entry ], [ %next, %loop ]
         %next = add i32 %trip, 1
         %all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %next, i32 100)
         %near = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %all, i32 177, i32 15, i32 15, i1 1)
         %sum = add i32 %all, %near
         %kept = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %sum)
         %trips = and i32 %id, 3
         %again = icmp ult i32 %trip, %trips
         br i1 %again, label %loop, label %after
       after:
         %twice = shl i32 %all, 16
         %late = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %twice)
         %v = or i32 %kept, %late
         store i32 %v, ptr addrspace(1) %mine",
    );
    let sums = [0x1_0002, 0x2_0066, 0x3_0006, 0x4_0068].repeat(16);
    for processor in ["gfx942", "gfx1100"] {
        let mut context = context(&Target::new(processor).unwrap());
        let module = context.compile(&text, Stage::Selected).unwrap();
        run(&context.emit_object(module).unwrap().bytes, &[], &one_case(&[0], &sums), processor);
    }
}

#[test]
fn whole_wave_mode_with_two_results_and_with_assembly() {
    let swap = "%all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 9)
        %pair = call { i32, i32 } @llvm.amdgcn.permlane32.swap(i32 %all, i32 %all, i1 0, i1 0)
        %low = extractvalue { i32, i32 } %pair, 0
        %high = extractvalue { i32, i32 } %pair, 1
        %both = sub i32 %low, %high
        %v = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %both)";
    let or_nine = |l: Lane| if l.is_active() { l.x } else { 9 };
    let halves = |l: Lane| or_nine(l.at(l.id & 31)).wrapping_sub(or_nine(l.at(l.id | 32)));
    hold(&["gfx950"], &[(swap, &halves)]);
    let text = kernel(
        "%same = call i32 asm \"v_mov_b32 $0, $1\", \"=v,v\"(i32 %id)
         %v = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %same)
         store i32 %v, ptr addrspace(1) %mine",
    );
    let error = context(&Target::new("gfx900").unwrap()).compile_object(&text).unwrap_err();
    assert!(error.message().contains("whole-wave mode"), "{error}");
}

#[test]
fn whole_wave_mode_refuses_a_call_and_reduces_its_result() {
    let compile = |reader: &str| {
        let text = kernel(&format!(
            "%result = call i32 @triple(i32 %id)
             %v = call i32 @llvm.amdgcn.{reader}
             store i32 %v, ptr addrspace(1) %mine"
        ));
        let callee =
            "define internal i32 @triple(i32 %x) noinline { %y = mul i32 %x, 3 ret i32 %y }";
        context(&Target::new("gfx900").unwrap()).compile_object(format!("{text}\n{callee}"))
    };
    let error = compile("strict.wwm.i32(i32 %result)").unwrap_err();
    assert!(
        error.kind() == ErrorKind::Unsupported && error.message().contains("a call"),
        "{error}"
    );
    let object = compile("wave.reduce.umax.i32(i32 %result, i32 0)").unwrap();
    run(&object.bytes, &[], &one_case(&[0], &[189; 64]), "gfx900");
}

/// The prologue reads inputs that no selected instruction names.
#[test]
fn whole_wave_mode_beside_a_flat_stack() {
    let rows: &[Row] = &[(
        "%slot = alloca i32, addrspace(5)
         %flat = addrspacecast ptr addrspace(5) %slot to ptr
         %hidden = call ptr @llvm.amdgcn.set.inactive.p0(ptr %flat, ptr %flat)
         store volatile i32 %x, ptr %hidden
         %back = load volatile i32, ptr %hidden
         %v = call i32 @llvm.amdgcn.wave.reduce.umax.i32(i32 %back, i32 0)",
        &|l| l.active().map(|l| l.x).max().unwrap(),
    )];
    hold(&["gfx900", "gfx1030"], rows);
}

#[test]
fn counters_in_local_memory() {
    let rows: &[Row] = &[(
        "%number = and i32 %id, 32
         %own = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %number)
         %at = getelementptr i8, ptr addrspace(3) @counters, i32 %own
         store i32 100, ptr addrspace(3) %at
         %first = call i32 @llvm.amdgcn.ds.append.p3(ptr addrspace(3) %at, i1 false)
         %second = call i32 @llvm.amdgcn.ds.append.p3(ptr addrspace(3) %at, i1 false)
         %third = call i32 @llvm.amdgcn.ds.consume.p3(ptr addrspace(3) %at, i1 false)
         %last = load i32, ptr addrspace(3) %at
         %size = call i32 @llvm.amdgcn.groupstaticsize()
         %one = add i32 %first, %second
         %two = add i32 %third, %last
         %both = add i32 %one, %two
         %v = add i32 %both, %size",
        &|l| 436 + 4 * l.active().count() as u32,
    )];
    for processor in ["gfx803", "gfx942", "gfx1100"] {
        let target = Target::new(processor).unwrap();
        let (text, cases) = module(&target, rows);
        agrees_with_llvm(
            &target,
            &(text + "\n@counters = addrspace(3) global [9 x i32] poison"),
            &cases,
        );
    }
}

#[test]
fn a_wave_ends_only_if_some_lane_asks() {
    let text = kernel(
        "store i32 1, ptr addrspace(1) %mine
         %stops = icmp eq i32 %id, 40
         br i1 %stops, label %stop, label %on
       stop:
         call void @llvm.amdgcn.endpgm()
         unreachable
       on:
         call void @llvm.amdgcn.s.sendmsg(i32 1, i32 %id)
         call void @llvm.amdgcn.s.waitcnt(i32 0)
         call void @llvm.debugtrap()
         %is_first = icmp ult i32 %id, 32
         %v = select i1 %is_first, i32 2, i32 1
         store i32 %v, ptr addrspace(1) %mine",
    );
    passes("gfx1100", &text, &one_case(&[0], &[[2; 32], [1; 32]].concat()));
}
