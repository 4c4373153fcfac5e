//! The errata whose triggers need particular registers, or instructions that no IR selects.

use super::{emit, module};
use crate::Target;
use gisel::Result;

/// The instructions for a kernel of these MIR lines, without its `s_endpgm`.
fn finished(processor: &str, lines: &[&str]) -> Result<Vec<String>> {
    let target = Target::new(processor).unwrap();
    let body = [&["bb.0:"], lines, &["S_ENDPGM 0"]].concat().into_iter().map(String::from);
    let mut lines = emit(&target, &module(&target, &[body.collect()]))?.remove(0);
    lines.pop();
    Ok(lines)
}

fn count(lines: &[String], part: &str) -> usize {
    lines.iter().filter(|line| line.contains(part)).count()
}

#[test]
fn mir_with_dpp_on_a_reversed_operation_is_refused() {
    let line = |name| {
        format!("$vgpr0 = {name}_dpp $vgpr0, $vgpr1, $vgpr2, 177, 15, 15, 1, implicit $exec")
    };
    for (processor, name) in [("gfx900", "V_LSHLREV_B32"), ("gfx1100", "V_SUBREV_U32")] {
        let error = finished(processor, &[&line(name)]).unwrap_err().to_string();
        assert!(error.contains("wrongly with DPP"), "{error}");
    }
    assert_eq!(finished("gfx1100", &[&line("V_LSHLREV_B32")]).unwrap().len(), 1);
}

#[test]
fn packed_f32_keeps_a_high_half_in_its_first_source_on_gfx950() {
    const TAIL: &str = "0, 0, 0, 0, 0, implicit $mode, implicit $exec";
    // 8 takes the usual halves, 12 the high one twice, and 1 negates the low result's.
    let add = format!("$vgpr0_vgpr1 = V_PK_ADD_F32 9, $vgpr2_vgpr3, 12, $vgpr4_vgpr5, {TAIL}");
    let commuted = "v_pk_add_f32 v[0:1], v[4:5], v[2:3] op_sel:[1,0] neg_lo:[0,1]";
    let plain = |lines: Vec<String>| lines[0].replace(" op_sel_hi:[1,1]", "");
    assert_eq!(plain(finished("gfx950", &[&add]).unwrap()), commuted);
    assert!(finished("gfx942", &[&add]).unwrap()[0].contains("v[2:3], v[4:5] op_sel:[0,1]"));

    let fma = format!(
        "$vgpr0_vgpr1 = V_PK_FMA_F32 8, $vgpr2_vgpr3, 8, $vgpr2_vgpr3, 12, $vgpr4_vgpr5, {TAIL}"
    );
    assert!(finished("gfx950", &[&fma]).unwrap_err().to_string().contains("op_sel"));
    assert!(finished("gfx942", &[&fma]).is_ok());
}

#[test]
fn vector_instructions_wait_after_a_change_of_vskip() {
    for (bit, nops) in [(28, 1), (27, 0)] {
        let field = bit << 6 | 1;
        let set = format!("S_SETREG_B32 $sgpr0, {field}, implicit-def $mode, implicit $mode");
        let lines = finished("gfx900", &[&set, "$vgpr0 = V_MOV_B32_e32 0, implicit $exec"]);
        assert_eq!(count(&lines.unwrap(), "s_nop 1"), nops);
    }
}

#[test]
fn the_denormal_mode_waits_after_a_float_atomic_on_gfx10() {
    let atomic = "GLOBAL_ATOMIC_FMIN $vgpr0_vgpr1, $vgpr2, 0, 0, implicit $exec";
    let lines = [atomic, "S_DENORM_MODE 15, implicit-def $mode, implicit $mode"];
    assert_eq!(count(&finished("gfx1030", &lines).unwrap(), "s_nop 2"), 1);
    assert_eq!(count(&finished("gfx1100", &lines).unwrap(), "s_nop"), 0);
}

#[test]
fn freeing_the_vgprs_follows_a_nop() {
    let message = "S_SENDMSG 3, implicit $exec, implicit $m0";
    assert_eq!(finished("gfx1100", &[message]).unwrap()[0], "s_nop 0");
    assert_eq!(finished("gfx1030", &[message]).unwrap().len(), 1);
}

#[test]
fn a_branch_on_vcc_follows_a_whole_write_before_gfx10() {
    let branch = ["$vcc_lo = S_MOV_B32 0", "S_CBRANCH_VCCZ %bb.0, implicit $vcc"];
    assert_eq!(finished("gfx900", &branch).unwrap()[1], "s_mov_b64 vcc, vcc");
}

#[test]
fn a_long_run_of_loads_is_several_clauses() {
    let load =
        |it| format!("$vgpr{} = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0, implicit $exec", it + 2);
    let loads: Vec<_> = (0..40).map(load).collect();
    let lines = finished("gfx1100", &loads.iter().map(String::as_str).collect::<Vec<_>>()).unwrap();
    let clauses: Vec<_> = lines.iter().filter(|it| it.starts_with("s_clause")).collect();
    assert_eq!(clauses, ["s_clause 31", "s_clause 7"]);
}

#[test]
fn a_wide_shift_gets_its_amount_out_of_the_last_vgpr() {
    let shift = |to, value| format!("{to} = V_LSHLREV_B64_e64 $vgpr7, {value}, implicit $exec");
    let (apart, in_place) =
        (shift("$vgpr6_vgpr7", "$vgpr0_vgpr1"), shift("$vgpr0_vgpr1", "$vgpr0_vgpr1"));
    let swaps = ["v_swap_b32 v2, v6", "v_swap_b32 v3, v7"];
    for processor in ["gfx90a", "gfx942", "gfx950"] {
        let copied = ["v_mov_b32_e32 v6, v7", "v_lshlrev_b64 v[6:7], v6, v[0:1]"];
        assert_eq!(finished(processor, &[&apart]).unwrap(), copied);
        let swapped = [&swaps[..], &["v_lshlrev_b64 v[0:1], v3, v[0:1]"], &swaps].concat();
        assert_eq!(finished(processor, &[&in_place]).unwrap(), swapped);
        let next = "$vgpr8 = V_MOV_B32_e32 0, implicit $exec";
        assert_eq!(finished(processor, &[&apart, next]).unwrap().len(), 2);
    }
    assert_eq!(finished("gfx908", &[&apart]).unwrap().len(), 1);
}

#[test]
fn mir_with_op_sel_on_a_dot_product_is_refused() {
    let dot = "$vgpr0 = V_DOT2_F32_F16 12, $vgpr1, 8, $vgpr2, 8, $vgpr3, 0, 0, 0, 0, 0, implicit $mode, implicit $exec";
    for processor in ["gfx942", "gfx1100", "gfx1200"] {
        assert!(finished(processor, &[dot]).unwrap_err().to_string().contains("op_sel"));
    }
    assert!(finished("gfx1030", &[dot]).is_ok());
}

#[test]
fn a_wave_does_not_end_right_after_a_global_wave_sync() {
    let signal = "DS_GWS_SEMA_V 0, implicit $m0, implicit $exec";
    let lines = finished("gfx900", &[signal]).unwrap();
    assert_eq!(lines[1..], ["s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)", "s_nop 0"]);
}

#[test]
fn gfx12_waits_for_a_mask_though_the_scalar_unit_has_read_another_register() {
    let lines = [
        "$vgpr0 = V_ADD_U32_e64 $sgpr2, $sgpr4, 0, implicit $exec",
        "$sgpr2 = V_CMP_LT_U32_e64 $vgpr0, $vgpr1, implicit $exec",
        "$sgpr6 = S_MOV_B32 $sgpr4",
        "$vgpr0 = V_CNDMASK_B32_e64 0, $vgpr0, 0, $vgpr1, $sgpr2, implicit $exec",
    ];
    let lines = finished("gfx1200", &lines).unwrap();
    let mut waits = lines.iter().filter(|it| it.starts_with("v_") || it.starts_with("s_wait_alu"));
    assert_eq!(waits.nth(2).unwrap(), "s_wait_alu 0xf19f");
}

#[test]
fn the_halves_of_one_source_wait_across_a_change_of_exec() {
    let lines = [
        "bb.0:",
        "$vgpr2 = V_MOV_B32_e32 0, implicit $exec",
        "$exec = S_MOV_B64 -1",
        "$vgpr3 = V_MOV_B32_e32 0, implicit $exec",
        "$vgpr0 = V_CVT_F32_F64_e32 $vgpr2_vgpr3, implicit $mode, implicit $exec",
        "S_ENDPGM 0",
    ];
    for (processor, waits) in [("gfx1100", 1), ("gfx1151", 1), ("gfx1200", 0)] {
        let target = Target::new(processor).unwrap().with_features("+wavefrontsize64").unwrap();
        let emitted = emit(&target, &module(&target, &[lines.map(String::from).into()])).unwrap();
        assert_eq!(count(&emitted[0], "s_wait"), waits, "{emitted:?}");
    }
}

#[test]
fn gfx6_waits_before_it_overwrites_the_data_of_a_store() {
    let store = |data| {
        format!(
            "BUFFER_STORE_DWORD_OFFSET {data}, $sgpr0_sgpr1_sgpr2_sgpr3, 0, 0, 0, 0, implicit $exec"
        )
    };
    let lines = [
        &store("$vgpr0"),
        &store("$vgpr1"),
        "$vgpr2 = V_MOV_B32_e32 $vgpr0, implicit $exec",
        "$vgpr0 = V_MOV_B32_e32 0, implicit $exec",
    ];
    assert_eq!(finished("gfx600", &lines).unwrap()[3], "s_waitcnt expcnt(1)");
    assert_eq!(finished("gfx700", &lines).unwrap().len(), 4);
}

#[test]
fn a_branch_on_vcc_waits_for_scalar_loads_before_gfx8() {
    let lines = [
        "$sgpr4 = S_LOAD_DWORD_IMM $sgpr0_sgpr1, 0, 0",
        "$vcc = S_MOV_B64 0",
        "S_CBRANCH_VCCZ %bb.0, implicit $vcc",
    ];
    let cure = ["s_waitcnt lgkmcnt(0)", "s_mov_b64 vcc, vcc"];
    assert_eq!(finished("gfx700", &lines).unwrap()[2..4], cure);
    assert_eq!(count(&finished("gfx803", &lines).unwrap(), "vcc, vcc"), 0);
}

#[test]
fn mir_with_an_offset_that_gfx1010_mishandles_is_refused() {
    for (access, wrong, right) in
        [("FLAT_LOAD_DWORD $vgpr0_vgpr1", 4, 0), ("SCRATCH_LOAD_UBYTE $vgpr0", -3, -4)]
    {
        let line =
            |offset| format!("$vgpr2 = {access}, {offset}, 0, implicit $exec, implicit $flat_scr");
        let error = finished("gfx1010", &[&line(wrong)]).unwrap_err().to_string();
        assert!(error.contains("wrongly with"), "{error}");
        assert!(finished("gfx1010", &[&line(right)]).is_ok());
        assert!(finished("gfx1030", &[&line(wrong)]).is_ok());
    }
}
