//! Each hazard is reported up to its distance, and no further.

mod support;

use gisel_amdgpu_isa::{Processor, WaveSize, sgpr};
use gisel_amdgpu_sim::bench::{Bench, hazard_names};
use gisel_amdgpu_sim::{Error, Fault, FaultKind};
use support::assemble;

/// Runs `text` on zeros. `target` is a processor, then perhaps `wave64` or `xnack`.
fn fault(target: &str, text: &str) -> Option<Fault> {
    let processor = Processor::from_name(target.split_whitespace().next().unwrap()).unwrap();
    let wave = if target.contains("wave64") { WaveSize::Wave64 } else { processor.default_wave };
    let mut bench = Bench::new(processor, wave);
    bench.check_hazards(target.contains("xnack"));
    (0..=sgpr::M0).for_each(|index| bench.set_sgpr(index, 0));
    for (index, lane) in (0..64).flat_map(|index| (0..wave.lanes()).map(move |lane| (index, lane)))
    {
        bench.set_vgpr(index, lane, 0);
    }
    // With no lane active, memory instructions need no addresses.
    if !text.contains("mfma") && !text.contains("wmma") {
        bench.set_sgpr(sgpr::EXEC, 0);
        bench.set_sgpr(sgpr::EXEC + 1, 0);
    }
    match bench.run(&assemble(processor, text)) {
        Ok(_) => None,
        Err(Error::Fault(fault)) => Some(*fault),
        Err(error) => panic!("{error}"),
    }
}

fn hazard(target: &str, text: &str) -> Option<String> {
    fault(target, text).filter(|fault| fault.kind == FaultKind::Hazard).map(|fault| fault.detail)
}

/// Each line is `target | first | second | count | filler`. That many fillers between the two cure a
/// hazard, and one fewer do not. Gives the messages.
fn check(table: &str) -> Vec<String> {
    let mut messages = Vec::new();
    for line in table.trim().lines() {
        let [target, first, second, count, filler] =
            line.trim().split(" | ").collect::<Vec<_>>()[..]
        else {
            panic!("{line}")
        };
        let count: usize = count.parse().unwrap();
        let with = |count| format!("{first}; {}{second}", format!("{filler}; ").repeat(count));
        // Only the last instruction may be one that cannot run here.
        if let Some(fault) = fault(target, &with(count)) {
            assert!(
                fault.kind != FaultKind::Hazard && second.ends_with(&fault.instruction),
                "{line}: {fault}"
            );
        }
        if count > 0 {
            messages.push(hazard(target, &with(count - 1)).unwrap_or_else(|| panic!("{line}")));
        }
    }
    messages
}

const PAIRS: &str = "
    gfx900 | s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 10), 0 | s_getreg_b32 s0, hwreg(HW_REG_MODE) | 2 | s_nop 0
    gfx900 | s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 10), 0 | s_getreg_b32 s0, hwreg(HW_REG_STATUS) | 0 | s_nop 0
    gfx900 | v_cmp_eq_u32_e32 vcc, 2, v0 | v_mov_b32_e32 v0, src_vccz | 5 | s_nop 0
    gfx900 | v_readfirstlane_b32 s1, v1 | v_readlane_b32 s0, v1, s1 | 4 | s_nop 0
    gfx900 | v_readfirstlane_b32 s1, v1 | v_readlane_b32 s0, v1, s1 | 1 | s_nop 3
    gfx900 | v_readfirstlane_b32 s1, v1 | v_readlane_b32 s0, v1, s1 | 4 | s_branch 0
    gfx900 | v_cmp_eq_u32_e32 vcc, 2, v0 | v_div_fmas_f32 v0, v1, v2, v3 | 4 | s_nop 0
    gfx803 | flat_store_dwordx4 v[0:1], v[4:7] | v_mov_b32_e32 v6, 0 | 1 | s_nop 0
    gfx803 | flat_store_dwordx2 v[0:1], v[6:7] | v_mov_b32_e32 v6, 0 | 0 | s_nop 0
    gfx803 | buffer_store_dwordx4 v[4:7], off, s[0:3], s4 | v_mov_b32_e32 v6, 0 | 0 | s_nop 0
    gfx803 | v_readfirstlane_b32 s4, v1 | buffer_store_dwordx4 v[4:7], off, s[0:3], s4 | 5 | s_nop 0
    gfx803 | s_mov_b32 m0, s1 | s_ttracedata | 1 | s_nop 0
    gfx803 | s_mov_b32 m0, s1 | s_movrels_b32 s0, s1 | 0 | s_nop 0
    gfx900 | s_mov_b32 m0, s1 | s_movrels_b32 s0, s1 | 1 | s_nop 0
    gfx900 | s_setreg_imm32_b32 hwreg(HW_REG_MODE, 28, 1), 0 | v_mov_b32_e32 v1, 0 | 2 | s_nop 0
    gfx900 | s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 10), 0 | v_mov_b32_e32 v1, 0 | 0 | s_nop 0
    gfx900 | v_mov_b32_e32 v1, 0 | v_mov_b32_dpp v0, v1 wave_shr:1 row_mask:0xf bank_mask:0xf | 2 | s_nop 0
    gfx900 | v_cmpx_eq_u32_e32 vcc, v0, v0 | v_mov_b32_dpp v0, v1 wave_shr:1 row_mask:0xf bank_mask:0xf | 5 | s_nop 0

    gfx700 | s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 10), 0 | s_getreg_b32 s0, hwreg(HW_REG_MODE) | 2 | s_nop 0
    gfx700 | v_readfirstlane_b32 s4, v1 | buffer_store_dwordx4 v[4:7], off, s[0:3], s4 | 5 | s_nop 0
    gfx700 | s_mov_b32 m0, s1 | s_ttracedata | 1 | s_nop 0
    gfx700 | buffer_store_dwordx4 v[4:7], off, s[0:3], 0 | v_mov_b32_e32 v6, 0 | 1 | s_nop 0
    gfx700 | v_readfirstlane_b32 s1, v1 | s_load_dword s4, s[0:1], 0x0 | 0 | s_nop 0
    gfx600 | v_readfirstlane_b32 s1, v1 | s_load_dword s4, s[0:1], 0x0 | 4 | s_nop 0
    gfx600 | s_mov_b32 s1, 0 | s_buffer_load_dword s4, s[0:3], 0x0 | 4 | s_nop 0
    gfx600 | s_mov_b32 s1, 0 | s_load_dword s4, s[0:1], 0x0 | 0 | s_nop 0
    gfx1010 | v_writelane_b32 v2, s0, 0 | image_load v0, [v1, v3], s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_2D | 1 | s_nop 0

    gfx90a | v_dot4_u32_u8 v0, v1, v2, v3 | v_mov_b32_e32 v1, v0 | 3 | s_nop 0
    gfx90a | v_dot4_u32_u8 v0, v1, v2, v3 | v_dot4_u32_u8 v0, v0, v2, v3 | 3 | s_nop 0
    gfx90a | v_dot4_u32_u8 v0, v1, v2, v3 | v_dot4_u32_u8 v0, v1, v2, v0 | 0 | s_nop 0
    gfx942 | global_store_dwordx4 v[0:1], v[4:7], off | v_mov_b32_e32 v6, 0 | 2 | s_nop 0
    gfx942 | v_cmp_eq_u32_e32 vcc, 2, v0 | v_cndmask_b32_e32 v3, v0, v5, vcc | 2 | s_nop 0
    gfx942 | v_cmp_eq_u32_e32 vcc, 2, v0 | v_addc_co_u32_e32 v3, vcc, v0, v5, vcc | 0 | s_nop 0
    gfx942 | v_cmpx_eq_u32_e32 vcc, v0, v0 | v_readfirstlane_b32 s0, v6 | 4 | s_nop 0
    gfx942 | v_mov_b32_e32 v6, 0 | v_readfirstlane_b32 s0, v6 | 1 | s_nop 0
    gfx942 | v_mad_u16 v0, v1, v2, v3 op_sel:[1,0,0,1] | v_mov_b32_e32 v1, v0 | 1 | s_nop 0
    gfx942 | v_mov_b32_sdwa v0, v1 dst_sel:BYTE_2 dst_unused:UNUSED_PAD src0_sel:BYTE_0 | v_mov_b32_e32 v1, v0 | 1 | s_nop 0
    gfx942 | v_fma_mixlo_f16 v0, v1, v2, v3 | v_mov_b32_e32 v1, v0 | 1 | s_nop 0
    gfx942 | buffer_store_dwordx4 v[4:7], off, s[0:3], s4 | v_mov_b32_e32 v6, 0 | 1 | s_nop 0
    gfx942 | v_cvt_pk_fp8_f32 v0, v1, v2 | v_cvt_pk_fp8_f32 v0, v1, v2 op_sel:[0,0,1] | 1 | s_nop 0
    gfx950 | v_cvt_scalef32_pk_fp4_f32 v0, v1, v2, v3 op_sel:[0,0,1,0] | v_mov_b32_e32 v1, v0 | 1 | s_nop 0
    gfx950 | v_mov_b32_e32 v1, v0 | v_permlane16_swap_b32_e32 v2, v1 | 2 | s_nop 0
    gfx950 | v_cmpx_eq_u32_e32 vcc, v0, v0 | v_permlane16_swap_b32_e32 v2, v1 | 4 | s_nop 0
    gfx950 | s_mov_b32 m0, s1 | global_load_lds_dword v[2:3], off | 1 | s_nop 0
    gfx942 | v_rcp_f32_e32 v0, v0 | v_mov_b32_e32 v1, v0 | 1 | s_nop 0
    gfx942 | v_rcp_f32_e32 v0, v0 | v_rcp_f32_e32 v0, v0 | 0 | s_nop 0

    gfx1030 | s_setreg_b32 hwreg(HW_REG_MODE), s0 | s_setreg_b32 hwreg(HW_REG_MODE), s0 | 1 | s_nop 0
    gfx1030 | global_atomic_fmin v[0:1], v2, off | s_denorm_mode 15 | 3 | s_nop 0
    gfx1030 | global_atomic_fmin v[0:1], v2, off | s_denorm_mode 15 | 1 | v_nop
    gfx1030 | v_cmpx_eq_u32_e32 v0, v0; s_nop 0 | v_permlane16_b32 v0, v1, s0, s0 | 1 | v_nop
    gfx1100 | v_rcp_f32_e32 v0, v1 | v_mov_b32_e32 v1, v0 | 6 | v_nop
    gfx1100 | v_rcp_f32_e32 v0, v1 | v_mov_b32_e32 v1, v0 | 2 | v_rcp_f32_e32 v2, v3
    gfx1100 | v_rcp_f32_e32 v0, v1; s_nop 7 | v_mov_b32_e32 v1, v0 | 1 | s_waitcnt_depctr depctr_va_vdst(0)
    gfx1100 | v_rcp_f32_e32 v0, v1 | v_mov_b32_e32 v1, v0 | 1 | ds_store_b32 v2, v3
    gfx1200 | v_rcp_f32_e32 v0, v1 | v_mov_b32_e32 v1, v0 | 0 | v_nop
    gfx1100 | v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[8:15], v[0:7] | v_wmma_f32_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23] | 1 | v_nop

    gfx942 | v_mov_b32_e32 v6, 0 | v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3] | 2 | s_nop 0
    gfx942 | v_cmpx_eq_u32_e32 vcc, v0, v0 | v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3] | 4 | s_nop 0
    gfx942 | v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3] | v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3] | 0 | s_nop 0
    gfx942 | v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3] | v_mfma_f32_16x16x16_f16 v[8:11], v[6:7], v[6:7], v[2:5] | 5 | s_nop 0
    gfx942 | v_mfma_f32_16x16x16_f16 v[4:7], v[8:9], v[8:9], v[0:3] | v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3] | 7 | s_nop 0
    gfx942 | v_mfma_f32_16x16x16_f16 v[4:7], v[8:9], v[8:9], v[0:3] | v_mov_b32_e32 v6, 0 | 7 | s_nop 0
    gfx942 | v_mfma_f32_16x16x16_f16 v[4:7], v[8:9], v[8:9], v[0:3] | v_mov_b32_e32 v1, v0 | 3 | s_nop 0
    gfx942 | v_mfma_f32_4x4x4_16b_f16 v[0:3], v[4:5], v[6:7], v[0:3] | v_mfma_f32_4x4x4_16b_f16 v[0:3], v[4:5], v[6:7], v[0:3] | 2 | s_nop 0
    gfx942 | v_mfma_f32_32x32x8_f16 a[0:15], v[4:5], v[6:7], 0 | v_accvgpr_read_b32 v0, a3 | 11 | s_nop 0
    gfx942 | v_mfma_f32_32x32x4_2b_f16 a[0:31], v[4:5], v[6:7], 0 | ds_write_b32 v0, a3 | 19 | s_nop 0
    gfx942 | v_mfma_f32_32x32x2_f32 a[0:15], v4, v6, 0 | v_accvgpr_read_b32 v0, a3 | 18 | s_nop 0
    gfx942 | v_mfma_f64_16x16x4_f64 a[0:7], v[4:5], v[6:7], 0 | v_accvgpr_read_b32 v0, a3 | 11 | s_nop 0
    gfx942 | v_mfma_f64_16x16x4_f64 a[0:7], v[4:5], v[6:7], 0 | ds_write_b32 v0, a3 | 18 | s_nop 0
    gfx942 | v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3] | v_mfma_f32_16x16x16_bf16 v[0:3], v[4:5], v[6:7], v[0:3] | 5 | s_nop 0
    gfx950 | v_mfma_f32_16x16x32_f16 v[0:3], v[4:7], v[4:7], v[0:3] | v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3] | 6 | s_nop 0
    gfx950 | v_mfma_f32_32x32x8_f16 a[0:15], v[4:5], v[6:7], 0 | v_accvgpr_read_b32 v0, a3 | 12 | s_nop 0
    gfx90a | v_mfma_f32_32x32x8f16 a[0:15], v[4:5], v[6:7], 0 | v_accvgpr_read_b32 v0, a3 | 19 | s_nop 0

    gfx908 | v_mov_b32_e32 v1, 0 | v_accvgpr_write_b32 a3, v1 | 2 | s_nop 0
    gfx908 | v_cmpx_eq_u32_e32 vcc, v0, v0 | v_accvgpr_write_b32 a3, v1 | 4 | s_nop 0
    gfx908 | v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[4:7] | v_mfma_f32_16x16x4f32 a[8:11], v0, v1, a[2:5] | 2 | s_nop 0
    gfx908 | v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[4:7] | v_mfma_f32_16x16x4f32 a[8:11], a3, v1, a[8:11] | 4 | s_nop 0
    gfx908 | v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[4:7] | v_accvgpr_read_b32 v0, a3 | 10 | s_nop 0
    gfx908 | v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[4:7] | v_accvgpr_write_b32 a3, v1 | 7 | s_nop 0
    gfx908 | v_mfma_f32_16x16x4f32 a[8:11], v0, v1, a[2:5] | v_accvgpr_write_b32 a3, v1 | 5 | s_nop 0
    gfx908 | v_accvgpr_write_b32 a3, v1 | v_mfma_f32_16x16x4f32 a[8:11], v0, v1, a[2:5] | 1 | s_nop 0
    gfx908 | v_accvgpr_write_b32 a3, v1 | v_accvgpr_read_b32 v0, a3 | 3 | s_nop 0
    gfx908 | v_accvgpr_read_b32 v0, a3 | ds_write_b32 v1, v0 | 2 | s_nop 0";

#[test]
fn every_pair_has_its_distance() {
    let messages: Vec<String> = PAIRS.split("\n\n").flat_map(check).collect();
    for (name, source) in hazard_names() {
        let start = format!("{name} ({source})");
        assert!(messages.iter().any(|message| message.starts_with(&start)), "untested: {start}");
    }
}

#[test]
fn a_hazard_names_both_instructions_and_the_cure() {
    let text = "v_cmp_eq_u32_e32 vcc, 2, v0; s_nop 0; v_div_fmas_f32 v0, v1, v2, v3";
    assert_eq!(
        fault("gfx900", text).unwrap().to_string(),
        "hardware hazard: `v_div_fmas_f32 v0, v1, v2, v3` at 0x8, group (0, 0, 0), wave 0: \
         `v_div_fmas` reads VCC after the VALU writes it (Vega manual, 4.5); \
         after `v_cmp_eq_u32_e32 vcc, 2, v0` at 0x0, it needs 3 more of 4 wait states"
    );
}

#[test]
fn xnack_forbids_a_run_to_overwrite_its_sources() {
    check("
        gfx900 xnack | global_load_dword v2, v1, s[2:3] | global_load_dword v1, v3, s[2:3] | 1 | s_nop 0
        gfx900 xnack | global_load_dword v2, v1, s[2:3] | global_load_dword v6, v1, s[2:3] | 0 | s_nop 0
        gfx900 xnack | global_load_dword v3, v3, s[2:3] | global_load_dword v6, v1, s[2:3] | 1 | s_nop 0
        gfx1010 xnack | global_load_dword v2, v1, s[2:3] | global_load_dword v1, v3, s[2:3] | 1 | s_nop 0
        gfx900 | global_load_dword v2, v1, s[2:3] | global_load_dword v1, v3, s[2:3] | 0 | s_nop 0");
}

#[test]
fn wave64_on_gfx11_has_hazards_of_its_own() {
    check("
        gfx1100 wave64 | v_mov_b32_e32 v1, 0; s_mov_b32 exec_lo, 6; v_mov_b32_e32 v2, 0 | v_and_b32_e32 v0, v1, v2 | 5 | v_nop
        gfx1100 wave64 | v_mov_b32_e32 v1, 0; s_mov_b32 exec_lo, 6 | v_mov_b32_e32 v2, 0; v_and_b32_e32 v0, v1, v2 | 3 | v_nop
        gfx1100 wave64 | v_mov_b32_e32 v1, 0; s_mov_b32 exec_lo, 6; v_mov_b32_e32 v2, 0 | v_and_b32_e32 v0, v1, v2 | 1 | s_waitcnt_depctr depctr_va_vdst(0)
        gfx1100 wave64 | v_mov_b32_e32 v1, 0; v_mov_b32_e32 v2, 0; s_mov_b32 exec_lo, 6 | v_and_b32_e32 v0, v1, v2 | 0 | v_nop
        gfx1100 wave64 | v_mov_b32_e32 v1, 0; s_mov_b32 exec_lo, 6; v_mov_b32_e32 v2, 0 | v_cvt_f32_f64_e32 v0, v[1:2] | 5 | v_nop
        gfx1100 | v_mov_b32_e32 v1, 0; s_mov_b32 exec_lo, 6; v_mov_b32_e32 v2, 0 | v_and_b32_e32 v0, v1, v2 | 0 | v_nop
        gfx1100 wave64 | v_cndmask_b32_e64 v0, v1, v2, s6; s_mov_b32 s6, 8 | s_mov_b32 s0, s6 | 1 | s_waitcnt_depctr depctr_sa_sdst(0)
        gfx1100 wave64 | v_cndmask_b32_e64 v0, v1, v2, s6 | s_mov_b32 s6, 8; s_mov_b32 s0, s6 | 1 | v_mov_b32_e32 v2, s5
        gfx1100 wave64 | v_cndmask_b32_e64 v0, v1, v2, s6; v_readfirstlane_b32 s6, v1 | v_cndmask_b32_e64 v0, v1, v2, s6 | 1 | s_waitcnt_depctr depctr_va_sdst(0)
        gfx1100 | v_cndmask_b32_e64 v0, v1, v2, s6; s_mov_b32 s6, 8 | s_mov_b32 s0, s6 | 0 | v_nop");
}

#[test]
fn gfx12_waits_for_new_values_of_a_pair_that_the_valu_read() {
    check("
        gfx1200 | v_mov_b32_e32 v0, s1; s_mov_b32 s0, 0x42 | s_mov_b32 s2, s0 | 1 | s_wait_alu depctr_sa_sdst(0)
        gfx1200 | v_mov_b32_e32 v0, s2; s_mov_b32 s0, 0x42 | s_mov_b32 s2, s0 | 0 | v_nop
        gfx1200 | v_mov_b32_e32 v0, s1; v_readfirstlane_b32 s1, v1; s_wait_alu depctr_va_vcc(0) | v_mov_b32_e32 v0, s1 | 1 | s_wait_alu depctr_va_sdst(0)
        gfx1200 | v_mov_b32_e32 v0, s1; v_readfirstlane_b32 s0, v1 | s_mov_b32 s2, s0 | 0 | v_nop
        gfx1200 | v_mov_b32_e32 v0, s2; v_readfirstlane_b32 s2, v1 | v_mov_b32_e32 v0, s2 | 1 | s_mov_b32 s4, s0
        gfx1200 | v_mov_b32_e32 v0, vcc_lo; v_cmp_eq_u32_e32 vcc_lo, 2, v0; s_wait_alu depctr_va_sdst(0) | v_mov_b32_e32 v0, vcc_lo | 1 | s_wait_alu depctr_va_vcc(0)");
}

/// Each line is `target | instructions | part of the message`, with `-` if they are right.
#[test]
fn forbidden_operands_and_clauses_are_reported() {
    let table = "
        gfx1100 | s_clause 0x1; global_load_b32 v2, v1, s[2:3]; global_load_b32 v2, v1, s[2:3] | -
        gfx1100 | s_clause 0x1; global_load_b32 v2, v1, s[2:3]; global_store_b32 v1, v0, s[2:3] | a clause holds
        gfx1100 | s_clause 0x1; global_load_b32 v2, v1, s[2:3]; s_waitcnt vmcnt(0) | a clause holds
        gfx1100 | v_mad_u64_u32 v[0:1], null, v1, v2, 0 | overlap a factor
        gfx1200 | v_mad_co_u64_u32 v[0:1], null, v1, v2, 0 | -
        gfx1100 | s_mov_b32 exec_lo, 6; v_mov_b32_e32 v1, 3; scratch_store_b8 v1, v0, s0 offset:1 | carries out of bit 1
        gfx1100 wave64 | v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v0 | needs wave32
        gfx900 | scratch_store_dword off, v0, s0 offset:-4 | negative offset
        gfx1010 | s_mov_b32 exec_lo, 1; v_mov_b32_e32 v1, 4; ds_read_b64 v[2:3], v1 | aligned to its size
        gfx1010 | s_mov_b32 exec_lo, 1; v_mov_b32_e32 v1, 4; ds_read2_b32 v[2:3], v1 offset1:1 | -
        gfx600 | s_mov_b32 exec_lo, 1; s_mov_b32 m0, -1; v_mov_b32_e32 v1, -4; ds_read_b32 v2, v1 offset:4 | negative local
        gfx700 | s_mov_b32 exec_lo, 1; s_mov_b32 m0, -1; v_mov_b32_e32 v1, -4; ds_read_b32 v2, v1 offset:4 | -
        gfx1200 | s_barrier_wait 0xffff | before signalling";
    for line in table.trim().lines() {
        let [target, text, part] = line.trim().split(" | ").collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let detail = fault(target, text).map_or("-".to_owned(), |fault| fault.detail);
        assert!(
            if part == "-" { detail == part } else { detail.contains(part) },
            "{line}: {detail}"
        );
    }
}

/// The assembler refuses these, so each is a legal instruction with the byte of source 0 changed.
#[test]
fn operands_that_no_assembler_takes_are_reported() {
    let rows = [
        ("gfx900", "v_add_f32_e64 v0, s1, s1", 4, 2, "constant bus"),
        ("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v0", 0, 4, "one VGPR bank"),
    ];
    for (name, text, place, byte, part) in rows {
        let processor = Processor::from_name(name).unwrap();
        let mut code = assemble(processor, text);
        let mut bench = Bench::new(processor, processor.default_wave);
        bench.run(&code).unwrap();
        code[place] = byte;
        let message = bench.run(&code).unwrap_err().to_string();
        assert!(message.starts_with("illegal instruction") && message.contains(part), "{message}");
    }
}
