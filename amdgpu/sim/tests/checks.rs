//! Each strict check fires where it should, and only there.

#[path = "support/elf.rs"]
mod elf;
mod support;

use gisel_amdgpu_isa::{GFX803, GFX900, GFX942, GFX1030, GFX1100, GFX1200, Generation, Processor};
use gisel_amdgpu_sim::{Arg, Buffer, Counts, Device, Error, Fault, FaultKind, Launch, Simulator};
use support::assemble;

/// The buffer's address in s[2:3], and four times the work-item's id in v1.
fn prologue(processor: &Processor) -> Vec<u8> {
    let load = match processor.generation < Generation::Gfx11 {
        true => "s_load_dwordx2 s[2:3], s[0:1], 0x0",
        false => "s_load_b64 s[2:3], s[0:1], 0x0",
    };
    let wait = if processor == GFX1200 { "s_wait_kmcnt 0x0" } else { "s_waitcnt lgkmcnt(0)" };
    assemble(processor, &format!("{load}; v_lshlrev_b32_e32 v1, 2, v0; {wait}"))
}

fn object(processor: &Processor, body: &str) -> Vec<u8> {
    let code = [prologue(processor), assemble(processor, body), assemble(processor, "s_endpgm")];
    elf::code_object(processor, &code.concat())
}

fn launch(items: u32, bytes: usize) -> Launch {
    Launch::new("k", [items, 1, 1], [items, 1, 1], vec![Arg::Buffer(Buffer::new(vec![7; bytes]))])
}

/// Runs four work-items on a buffer of 16 bytes.
fn run(processor: &Processor, body: &str) -> Result<Buffer, Fault> {
    run_on(processor, body, launch(4, 16))
}

fn run_on(processor: &Processor, body: &str, mut launch: Launch) -> Result<Buffer, Fault> {
    let mut simulator = Simulator::load(&object(processor, body)).unwrap();
    simulator.set_step_limit(10_000);
    match simulator.run(&mut launch) {
        Ok(_) => Ok(launch.buffer(0).unwrap().clone()),
        Err(Error::Fault(fault)) => Err(*fault),
        Err(error) => panic!("{error}"),
    }
}

fn misses_a_wait(processor: &Processor, body: &str) -> bool {
    let fault = run(processor, body).err();
    fault.inspect(|fault| assert_eq!(fault.kind, FaultKind::MissingWait, "{fault}")).is_some()
}

#[test]
fn a_missing_wait_names_the_use_the_load_and_the_cure() {
    let fault = run(GFX900, "global_load_dword v2, v1, s[2:3]; v_mov_b32_e32 v3, v2").unwrap_err();
    assert_eq!(
        fault.to_string(),
        "a wait is missing: `v_mov_b32_e32 v3, v2` at 0x818, group (0, 0, 0), wave 0, lane 0: \
         v2 is read while `global_load_dword v2, v1, s[2:3]` at 0x810 may be outstanding; \
         it needs vmcnt(0)"
    );
}

#[test]
fn a_nonzero_count_covers_only_what_cannot_be_overtaken() {
    let gfx900 = |first: &str, second: &str, wait: &str| {
        let flat_address = "v_mov_b32_e32 v4, s2; v_mov_b32_e32 v5, s3";
        misses_a_wait(
            GFX900,
            &format!("{flat_address}; {first}; {second}; {wait}; v_add_u32_e32 v3, s4, v2"),
        )
    };
    let (vm, lgkm) = ("s_waitcnt vmcnt(1)", "s_waitcnt lgkmcnt(1)");
    let (global, other_global) =
        ("global_load_dword v2, v1, s[2:3]", "global_load_dword v6, v1, s[2:3]");
    let (lds, other_lds) = ("ds_read_b32 v2, v1", "ds_read_b32 v6, v1");
    let (scalar, other_scalar) = ("s_load_dword s4, s[2:3], 0x0", "s_load_dword s5, s[2:3], 0x0");
    assert!(!gfx900(global, other_global, vm));
    assert!(gfx900(other_global, global, vm));
    assert!(gfx900(global, other_global, "s_waitcnt lgkmcnt(0)"));
    assert!(!gfx900(global, "global_store_dword v1, v0, s[2:3]", vm));
    assert!(!gfx900(lds, other_lds, lgkm));
    assert!(gfx900(lds, other_scalar, lgkm));
    assert!(gfx900(scalar, other_scalar, lgkm));
    assert!(!gfx900(scalar, other_scalar, "s_waitcnt lgkmcnt(0)"));
    assert!(gfx900("flat_load_dword v2, v[4:5]", other_global, vm));
}

#[test]
fn gfx1100_does_not_count_stores_in_vmcnt() {
    assert!(misses_a_wait(
        GFX1100,
        "global_load_b32 v2, v1, s[2:3]; global_store_b32 v1, v0, s[2:3]; s_waitcnt vmcnt(1);
         v_mov_b32_e32 v3, v2"
    ));
}

#[test]
fn gfx12_has_a_counter_for_each_kind_of_load() {
    let misses =
        |body: &str| misses_a_wait(GFX1200, &format!("{body}; v_add_nc_u32_e32 v3, s4, v2"));
    let (global, lds) = ("global_load_b32 v2, v1, s[2:3]", "ds_load_b32 v2, v1");
    let scalar = "s_load_u8 s4, s[2:3], 0x1";
    for (load, right, wrong) in [
        (global, "s_wait_loadcnt 0x0", "s_wait_storecnt_dscnt 0x0"),
        (lds, "s_wait_loadcnt_dscnt 0x100", "s_wait_kmcnt 0x0"),
        (scalar, "s_wait_kmcnt 0x0", "s_wait_dscnt 0x0"),
    ] {
        assert!(
            !misses(&format!("{load}; {right}")) && misses(&format!("{load}; {wrong}")),
            "{load}"
        );
    }
    assert!(!misses(&format!("{global}; global_inv scope:SCOPE_DEV; s_wait_loadcnt 0x1")));
    assert!(misses(&format!("{global}; {global}; s_wait_loadcnt 0x0")));
}

#[test]
fn each_generation_needs_its_own_set_up() {
    use FaultKind::*;
    let private =
        "s_mov_b64 s[4:5], src_private_base; v_mov_b32_e32 v2, s5; flat_store_dword v[1:2], v0";
    let rows = [
        (GFX803, "ds_write_b32 v1, v0", Uninitialised, "register m0"),
        (GFX803, "s_mov_b32 m0, 8; ds_write_b32 v1, v0", OutOfBounds, "M0 is 8"),
        (GFX803, "s_mov_b32 m0, -1; ds_write_b64 v1, v[0:1]", Misaligned, "no multiple of 8"),
        (GFX1030, private, Uninitialised, "register flat_scratch"),
        (GFX942, "v_mov_b32_e32 v4, 0", RegisterCount, "has 4 VGPRs"),
        (GFX942, "v_accvgpr_write_b32 a12, v1", RegisterCount, "has 12 AGPRs"),
        (GFX942, "s_mov_b32 s10, 0", RegisterCount, "6 SGPRs for VCC"),
        (GFX1200, "s_cmp_eq_u32 ttmp7, 0; s_cbranch_scc1 0", Uninitialised, "register ttmp7"),
    ];
    for (processor, body, kind, detail) in rows {
        let fault = run(processor, body).unwrap_err();
        assert!(fault.kind == kind && fault.detail.contains(detail), "{body}: {fault}");
    }
}

#[test]
fn a_split_barrier_holds_a_wave_only_where_it_waits() {
    let run = |early, late| {
        let body = format!(
            "ds_store_b32 v1, v0; s_wait_dscnt 0x0; s_barrier_signal -1; {early}; v_xor_b32_e32 v2, 0x80, v1;
             ds_load_b32 v2, v2; s_wait_dscnt 0x0; {late}; global_store_b32 v1, v2, s[2:3]"
        );
        run_on(GFX1200, &body, launch(64, 256)).unwrap().undefined.len()
    };
    assert_eq!(run("s_barrier_wait 0xffff", "s_nop 0"), 0);
    assert_eq!(run("s_nop 0", "s_barrier_wait 0xffff"), 32);
}

#[test]
fn two_reads_of_an_unwritten_word_are_equal_and_no_others() {
    let compare = |between: &str| {
        let body = format!(
            "ds_load_b32 v2, v1; s_waitcnt lgkmcnt(0); {between}; ds_load_b32 v3, v1; s_waitcnt lgkmcnt(0);
             v_cmp_eq_u32_e32 vcc_lo, v2, v3; s_cbranch_vccz 0"
        );
        run(GFX1100, &body).err().map(|fault| fault.kind)
    };
    assert_eq!(compare("s_nop 0"), None);
    assert_eq!(compare("ds_store_b32 v1, v2"), None);
    for between in [
        "ds_store_b32 v1, v5",
        "ds_store_b8 v1, v2 offset:1",
        "v_add_nc_u32_e32 v1, 4, v1",
        "v_xor_b32_e32 v2, 0x80, v2",
    ] {
        assert_eq!(compare(between), Some(FaultKind::Uninitialised), "{between}");
    }
}

#[test]
fn a_flat_load_from_lds_needs_lgkmcnt() {
    let load = "s_mov_b64 s[4:5], src_shared_base; v_mov_b32_e32 v2, s5; flat_load_b32 v2, v[1:2]";
    let misses = |wait| misses_a_wait(GFX1100, &format!("{load}; {wait}; v_mov_b32_e32 v3, v2"));
    assert!(misses("s_waitcnt vmcnt(0)"));
    assert!(!misses("s_waitcnt lgkmcnt(0)"));
}

#[test]
fn only_a_later_load_of_the_same_kind_may_overwrite_an_outstanding_one() {
    let load = "global_load_dword v2, v1, s[2:3]";
    assert!(misses_a_wait(GFX900, &format!("{load}; v_mov_b32_e32 v2, 0")));
    assert!(misses_a_wait(GFX900, &format!("{load}; ds_read_b32 v2, v1")));
    assert!(!misses_a_wait(GFX900, &format!("{load}; {load}")));
}

#[test]
fn faults_name_the_instruction_and_lane() {
    use FaultKind::*;
    let rows = [
        (
            "global_store_b32 v1, v0, s[2:3] offset:4",
            OutOfBounds,
            Some(3),
            "offset 16 of argument 0",
        ),
        (
            "global_load_b32 v2, v1, s[2:3] offset:-4",
            OutOfBounds,
            Some(0),
            "offset -4 of argument 0",
        ),
        (
            "global_load_b32 v2, v1, s[2:3] offset:8",
            OutOfBounds,
            Some(2),
            "offset 16 of argument 0",
        ),
        ("ds_store_b32 v1, v0 offset:248", OutOfBounds, Some(2), "offset 256 of LDS"),
        ("scratch_store_b32 v1, v0, off offset:12", OutOfBounds, Some(1), "the lane's scratch"),
        ("s_load_b32 s4, s[2:3], 0x10", OutOfBounds, None, "offset 16 of argument 0"),
        ("s_load_b32 s4, s[2:3], -0x4", OutOfBounds, None, "offsets add up to -4"),
        ("v_mov_b32_e32 v2, 0; global_store_b32 v2, v0, s[0:1]", OutOfBounds, Some(0), "read-only"),
        (
            "v_mov_b32_e32 v2, 0; flat_load_b32 v2, v[1:2]",
            OutOfBounds,
            Some(0),
            "nothing is allocated",
        ),
        ("s_branch 9", OutOfBounds, None, "no code at"),
        ("global_atomic_add_u32 v0, v1, s[2:3]", Misaligned, Some(1), "no multiple of 4"),
        ("s_load_b32 s4, s[2:3], 0x2", Misaligned, None, "no multiple of 4"),
        (
            "v_mov_b32_e32 v3, v2; global_store_b32 v3, v0, s[2:3]",
            Uninitialised,
            Some(0),
            "register v2",
        ),
        ("s_cmp_eq_u32 s9, 0; s_cbranch_scc1 0", Uninitialised, None, "register s9"),
        ("s_mov_b32 exec_lo, s9; v_mov_b32_e32 v2, 0", Uninitialised, Some(0), "EXEC depends"),
        ("v_mov_b32_e32 v8, 0", RegisterCount, Some(0), "v8, and the wave has 8"),
        (
            "s_nop 0; s_sendmsg sendmsg(MSG_DEALLOC_VGPRS); v_mov_b32_e32 v2, 0",
            RegisterCount,
            Some(0),
            "has 0",
        ),
        ("ds_gws_sema_v gds", UnknownInstruction, Some(0), "does not model"),
        ("s_trap 2", Trap, None, "ended itself"),
    ];
    for (body, kind, lane, detail) in rows {
        let fault = run(GFX1100, body).unwrap_err();
        let last = body.rsplit("; ").next().unwrap();
        assert_eq!(
            (fault.kind, fault.lane, fault.instruction.as_str()),
            (kind, lane, last),
            "{fault}"
        );
        assert!(fault.detail.contains(detail), "{fault}");
    }
}

#[test]
fn an_endless_loop_meets_the_step_limit() {
    let fault = run(GFX1100, "s_branch 65535").unwrap_err();
    assert_eq!((fault.kind, fault.address), (FaultKind::StepLimit, elf::ENTRY + 16));
}

#[test]
fn vcc_takes_the_last_sgprs_on_gfx900() {
    assert!(run(GFX900, "s_mov_b32 s15, 0").is_ok());
    for body in ["s_mov_b32 s16, 0", "s_mov_b32 s15, 0; s_mov_b64 vcc, 0"] {
        assert_eq!(run(GFX900, body).unwrap_err().kind, FaultKind::RegisterCount);
    }
}

#[test]
fn bytes_that_are_no_instruction_are_shown() {
    let mut simulator = Simulator::load(&elf::code_object(GFX1100, &[0xff; 8])).unwrap();
    let message = simulator.run(&mut launch(1, 4)).unwrap_err().to_string();
    assert!(message.starts_with("unknown instruction: `.long 0xffffffff` at 0x800"), "{message}");
}

#[test]
fn a_result_names_the_uninitialised_register_that_it_depends_on() {
    let body = "v_cmp_eq_u32_e32 vcc, 2, v0; v_cndmask_b32_e32 v3, v0, v5, vcc;
                global_store_dword v1, v3, s[2:3]";
    let undefined = run(GFX900, body).unwrap().undefined;
    assert_eq!((undefined.len(), undefined[0].range.clone()), (1, 8..12));
    assert_eq!(
        undefined[0].cause,
        "`global_store_dword v1, v3, s[2:3]` at 0x818, lane 2, stored bits that depend on \
         uninitialised register v5, which `v_cndmask_b32_e32 v3, v0, v5, vcc` at 0x814 read"
    );
}

#[test]
fn padding_can_be_read_but_not_relied_on() {
    let body = "global_load_dword v2, v1, s[2:3]; s_waitcnt vmcnt(0); v_mov_b32_e32 v1, 0;
                global_store_dword v1, v2, s[2:3]";
    let undefined = run_on(GFX900, body, launch(4, 14)).unwrap().undefined;
    assert_eq!(undefined[0].range, 2..4);
    assert!(undefined[0].cause.contains("bytes out of bounds, which `global_load_dword"));
}

#[test]
fn a_barrier_lets_waves_exchange_through_lds() {
    let run = |barrier| {
        let body = format!(
            "ds_store_b32 v1, v0; s_waitcnt lgkmcnt(0); {barrier}; v_xor_b32_e32 v2, 0x80, v1;
             ds_load_b32 v2, v2; s_waitcnt lgkmcnt(0); global_store_b32 v1, v2, s[2:3]"
        );
        run_on(GFX1100, &body, launch(64, 256)).unwrap()
    };
    let buffer = run("s_barrier");
    let expected: Vec<u8> = (0..64_u32).flat_map(|id| (id ^ 32).to_le_bytes()).collect();
    assert_eq!((buffer.bytes, buffer.undefined.len()), (expected, 0));
    assert!(run("s_nop 0").undefined[0].cause.contains("uninitialised memory"));
}

#[test]
fn a_buffer_descriptor_drops_what_is_out_of_range() {
    let body = "s_mov_b64 s[4:5], s[2:3]; s_mov_b32 s6, 8; s_mov_b32 s7, 0x31004000;
                buffer_load_b32 v2, v1, s[4:7], 0 offen offset:4; s_waitcnt vmcnt(0);
                v_add_nc_u32_e32 v2, 1, v2; buffer_store_b32 v2, v1, s[4:7], 0 offen";
    assert_eq!(run(GFX1100, body).unwrap().bytes, [8, 7, 7, 7, 1, 0, 0, 0, 7, 7, 7, 7, 7, 7, 7, 7]);
}

#[test]
fn a_trace_shows_every_step_that_is_counted() {
    let mut simulator = Simulator::load(&object(GFX1100, "s_nop 0; v_mov_b32_e32 v3, v2")).unwrap();
    let mut lines = Vec::new();
    let counts = simulator.traced(|step| lines.push(step.to_string())).launch(&mut launch(2, 8));
    assert_eq!((counts.unwrap(), lines.len()), (Counts::new(6, 4), 6));
    assert_eq!(
        lines[1],
        "(0, 0, 0) wave 0 0x808: v_lshlrev_b32_e32 v1, 2, v0 ; v1 = 00000000 00000004"
    );
    assert_eq!(lines[4], "(0, 0, 0) wave 0 0x814: v_mov_b32_e32 v3, v2 ; v3 = ????????");
}

#[test]
fn a_launch_that_does_not_fit_is_refused() {
    let mut simulator = Simulator::load(&object(GFX900, "s_nop 0")).unwrap();
    let mut refusal = |change: fn(&mut Launch)| {
        let mut launch = launch(1, 4);
        change(&mut launch);
        simulator.run(&mut launch).unwrap_err().to_string()
    };
    assert!(refusal(|launch| launch.kernel.push('x')).ends_with("no such kernel"));
    assert!(refusal(|launch| launch.args.clear()).ends_with("takes 1 arguments, not 0"));
    assert!(refusal(|launch| launch.args[0] = Arg::Value(vec![0])).ends_with("8 bytes, not 1"));
    assert!(refusal(|launch| launch.group[1] = 257).ends_with("256 work-items, not 257"));
    assert!(refusal(|launch| launch.grid = [u32::MAX; 3]).contains("a grid has"));
    assert!(refusal(|launch| launch.lds = 65536).contains("65792 bytes of LDS"));
}

#[test]
fn damaged_objects_give_errors_and_no_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut refused, mut stopped) = (0, 0);
    let body = "v_mov_b32_e32 v2, 0; v_mov_b32_e32 v3, v2; s_nop 0; s_nop 0";
    let objects = [GFX803, GFX900, GFX942, GFX1030, GFX1100, GFX1200].map(|cpu| object(cpu, body));
    for round in 0..20_000 {
        let mut bytes = objects[round / 3 % objects.len()].clone();
        let start = [0, 0x7c0, elf::ENTRY as usize + 16][round % 3];
        for _ in 0..8 {
            let place = random.usize(start..bytes.len());
            bytes[place] = [random.u8(..), random.u8(..4), random.u8(0xd0..)][random.usize(..3)];
        }
        let Ok(mut simulator) = Simulator::load(&bytes) else {
            refused += 1;
            continue;
        };
        simulator.set_step_limit(100);
        stopped += u32::from(simulator.run(&mut launch(4, 16)).is_err());
    }
    assert!(refused > 1000 && stopped > 1000, "{refused} {stopped}");
}
