//! The errata that are not a distance between two instructions, each beside its nearest right code.

#[path = "support/elf.rs"]
mod elf;
mod support;

use gisel_amdgpu_isa::{Processor, sgpr};
use gisel_amdgpu_sim::bench::Bench;
use gisel_amdgpu_sim::{Error, Simulator};
use support::assemble;

/// Each line is `processor | instructions | erratum`, with `-` for none. Where the assembler
/// refuses the erratum, `as` names a processor for which it gives the same bytes.
const TABLE: &str = "
    gfx600 | buffer_store_dword v4, off, s[0:3], 0; v_mov_b32_e32 v4, 0 | store-expcnt
    gfx600 | buffer_store_dword v4, off, s[0:3], 0; buffer_store_dword v5, off, s[0:3], 0; s_waitcnt expcnt(1); v_mov_b32_e32 v4, 0 | -
    gfx600 | buffer_store_dword v5, off, s[0:3], 0; buffer_store_dword v4, off, s[0:3], 0; s_waitcnt expcnt(1); v_mov_b32_e32 v4, 0 | store-expcnt
    gfx700 | buffer_store_dword v4, off, s[0:3], 0; v_mov_b32_e32 v4, 0 | -
    gfx600 | buffer_store_dwordx4 v[4:7], off, s[0:3], 0; v_mov_b32_e32 v4, 0 | store-expcnt
    gfx700 | s_buffer_load_dword s4, s[0:3], 0x0; s_waitcnt lgkmcnt(0); s_cbranch_vccz 0 | smem-vccz
    gfx700 | s_buffer_load_dword s4, s[0:3], 0x0; s_mov_b64 vcc, vcc; s_waitcnt lgkmcnt(0); s_cbranch_vccz 0 | smem-vccz
    gfx700 | s_buffer_load_dword s4, s[0:3], 0x0; s_waitcnt lgkmcnt(0); s_mov_b64 vcc, vcc; s_cbranch_vccz 0 | -
    gfx1010 | global_store_dword v1, v0, s[2:3]; s_nop 7; s_mov_b32 s2, 0 | vmem-scalar-write
    gfx1010 | global_store_dword v1, v0, s[2:3]; s_waitcnt vmcnt(0); s_mov_b32 s2, 0 | vmem-scalar-write
    gfx1010 | global_store_dword v1, v0, s[2:3]; s_mov_b32 s4, 0 | -
    gfx1010 | global_store_dword v1, v0, s[2:3]; v_nop; s_mov_b32 s2, 0 | -
    gfx1010 | global_store_dword v1, v0, s[2:3]; s_waitcnt_depctr depctr_vm_vsrc(0); s_mov_b32 s2, 0 | -
    gfx1010 | ds_write_b32 v1, v0; s_mov_b32 exec_lo, 0 | vmem-scalar-write
    gfx1010 | ds_write_b32 v1, v0; s_and_saveexec_b32 s0, s1 | vmem-scalar-write-all
    gfx1030 as gfx1010 | global_store_dword v1, v0, s[2:3]; s_mov_b32 s2, 0 | -
    gfx1010 | s_buffer_load_dword s4, s[0:3], 0x0; s_nop 7; v_readfirstlane_b32 s1, v1 | smem-vector-write
    gfx1010 | s_buffer_load_dword s4, s[0:3], 0x0; s_mov_b32 null, 0; v_readfirstlane_b32 s1, v1 | -
    gfx1010 | s_buffer_load_dword s4, s[0:3], 0x0; s_waitcnt lgkmcnt(0); v_readfirstlane_b32 s1, v1 | -
    gfx1010 | s_mov_b32 s0, exec_lo; v_nop; v_cmpx_eq_u32_e32 v0, v0 | cmpx-exec
    gfx1010 | s_mov_b32 s0, exec_lo; s_waitcnt_depctr depctr_sa_sdst(0); v_cmpx_eq_u32_e32 v0, v0 | -
    gfx1010 | s_mov_b32 s0, exec_lo; v_cmp_eq_u32_e32 vcc_lo, 2, v0; v_cmpx_eq_u32_e32 v0, v0 | -
    gfx1010 | ds_write_b32 v1, v0; s_branch 0; global_store_dword v1, v0, s[2:3] | lds-branch-vmem
    gfx1010 | global_store_dword v1, v0, s[2:3]; s_cbranch_execnz 0; ds_write_b32 v1, v0 | lds-branch-vmem
    gfx1010 | global_store_dword v1, v0, s[2:3]; s_branch 0; s_waitcnt_vscnt null, 0x0; ds_write_b32 v1, v0 | -
    gfx1010 | global_store_dword v1, v0, s[2:3]; ds_write_b32 v1, v0; s_branch 0; ds_write_b32 v1, v0 | -
    gfx1010 | ds_write_b32 v1, v0; s_call_b64 s[8:9], 0; global_store_dword v1, v0, s[2:3] | lds-call-vmem
    gfx1010 | s_cbranch_execnz 63 | offset-3f
    gfx1010 | s_cbranch_execnz 64 | -
    gfx1010 | s_inst_prefetch 0x1 | inst-prefetch
    gfx1010 | flat_store_dword v[1:2], v0 offset:4 | flat-offset
    gfx1030 as gfx1010 | flat_store_dword v[1:2], v0 offset:4 | -
    gfx1010 | scratch_store_byte v1, v0, off offset:-3 | scratch-unaligned
    gfx1010 | scratch_store_byte v1, v0, off offset:-4 | -
    gfx1010 | s_clause 0x1; image_load v0, [v1, v3], s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_2D | nsa-clause
    gfx1100 | v_dual_mul_f32 v0, v2, v5 :: v_dual_mul_f32 v1, v4, v6 | vopd-parity
    gfx1100 | v_dual_mul_f32 v0, v2, v5 :: v_dual_mul_f32 v1, v3, v7 | vopd-parity
    gfx1100 | v_dual_mul_f32 v0, v2, v5 :: v_dual_mul_f32 v1, v3, v6 | -
    gfx1200 | v_dual_mul_f32 v0, v2, v5 :: v_dual_mul_f32 v1, v4, v7 | -
    gfx1200 | v_dual_mul_f32 v0, v2, v5 :: v_dual_mul_f32 v1, v0, v7 | vopd-overwrite
    gfx1200 | s_getpc_b64 s[0:1]; s_add_co_u32 s1, s1, 4 | getpc
    gfx1200 | s_getpc_b64 s[0:1]; s_sext_i32_i16 s1, s1; s_add_co_u32 s1, s1, 4 | -
    gfx900 | v_lshlrev_b32_dpp v0, v1, v2 row_mirror row_mask:0xf bank_mask:0xf | dpp-reversed
    gfx1030 | v_ashrrev_i32_dpp v0, v1, v2 row_mirror row_mask:0xf bank_mask:0xf | dpp-reversed
    gfx1100 | v_lshlrev_b32_dpp v0, v1, v2 row_mirror row_mask:0xf bank_mask:0xf | -
    gfx1200 | v_subrev_nc_u32_dpp v0, v1, v2 row_mirror row_mask:0xf bank_mask:0xf | dpp-reversed
    gfx942 | v_cvt_f32_fp8_e32 v0, v1 | fp8-vop1
    gfx950 | v_cvt_f32_fp8_e32 v0, v1 | -
    gfx950 | v_pk_add_f32 v[0:1], v[2:3], v[4:5] op_sel:[0,1] | pk-f32-op-sel
    gfx950 | v_pk_add_f32 v[0:1], v[2:3], v[4:5] op_sel:[1,1] | -
    gfx950 | v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[6:7] op_sel:[0,0,1] | pk-f32-op-sel
    gfx942 | v_pk_add_f32 v[0:1], v[2:3], v[4:5] op_sel:[0,1] | -
    gfx942 as gfx90a | v_dot2_f32_f16 v0, v1, v2, v3 op_sel:[1,0,0] | dot-op-sel
    gfx90a | v_dot2_f32_f16 v0, v1, v2, v3 op_sel:[1,0,0] | -
    gfx908 as gfx90a | v_mfma_f32_16x16x4f32 v[0:3], v0, v1, 0 | mfma-constant
    gfx1100 | s_clause 0x20 | clause-length
    gfx1030 | s_clause 0x20 | -
    gfx1100 | s_sendmsg sendmsg(MSG_DEALLOC_VGPRS) | dealloc-vgprs
    gfx1100 | s_nop 0; s_sendmsg sendmsg(MSG_DEALLOC_VGPRS) | -
    gfx900 | s_mov_b32 vcc_lo, 0; s_cbranch_vccz 0 | vccz
    gfx900 | s_mov_b32 vcc_lo, 0; s_mov_b64 vcc, vcc; s_cbranch_vccz 0 | -
    gfx900 | global_store_dword v1, v0, s[2:3]; s_barrier | barrier
    gfx900 | global_store_dword v1, v0, s[2:3]; s_waitcnt vmcnt(0); s_barrier | -
    gfx90a | global_store_dword v1, v0, s[2:3]; s_barrier | -
    gfx908 | v_mov_b32_e32 v1, 0; v_accvgpr_read_b32 v2, a3; ds_write_b32 v1, v0 | mfma-memory
    gfx908 | v_mov_b32_e32 v1, 0; v_accvgpr_read_b32 v2, a3; s_nop 0; ds_write_b32 v1, v0 | -
    gfx90a | v_mov_b32_e32 v1, 0; v_mfma_f64_4x4x4f64 a[0:1], v[4:5], v[6:7], 0; ds_write_b32 v1, v0 | mfma-memory
    gfx1200 | global_store_b32 v1, v0, s[2:3]; buffer_store_b32 v0, off, s[4:7], null scope:SCOPE_SYS | system-store
    gfx1200 | global_load_b32 v2, v1, s[2:3]; buffer_store_b32 v0, off, s[4:7], null scope:SCOPE_SYS | system-store
    gfx1200 | global_store_b32 v1, v0, s[2:3]; s_wait_storecnt 0x0; buffer_store_b32 v0, off, s[4:7], null scope:SCOPE_SYS | -
    gfx1200 | global_store_b32 v1, v0, s[2:3]; buffer_store_b32 v0, off, s[4:7], null scope:SCOPE_DEV | -";

/// Runs `text` on zeros. Unless it has an MFMA, no lane is active, so accesses need no addresses.
fn erratum(target: &str, text: &str) -> &'static str {
    let (name, assembled_as) = target.split_once(" as ").unwrap_or((target, target));
    let [processor, assembled_as] =
        [name, assembled_as].map(|it| Processor::from_name(it).unwrap());
    let mut bench = Bench::new(processor, processor.default_wave);
    bench.check_hazards(false);
    (0..=sgpr::M0).for_each(|index| bench.set_sgpr(index, 0));
    if !text.contains("mfma") {
        [sgpr::EXEC, sgpr::EXEC + 1].into_iter().for_each(|index| bench.set_sgpr(index, 0));
    }
    match bench.run(&assemble(assembled_as, text)) {
        Ok(_) => "-",
        Err(Error::Fault(fault)) => fault.erratum.unwrap_or_else(|| panic!("{fault}")),
        Err(error) => panic!("{error}"),
    }
}

#[test]
fn each_erratum_is_told_from_right_code() {
    for line in TABLE.trim().lines().map(str::trim) {
        let [name, text, expected] = line.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        assert_eq!(erratum(name, text), expected, "{line}");
    }
}

#[test]
fn a_wide_shift_must_not_have_its_amount_in_the_last_register() {
    // The bench's waves have AGPRs after their VGPRs, so this needs a descriptor.
    for (name, amount, is_met) in [("gfx942", 7, true), ("gfx950", 7, true), ("gfx942", 6, false)] {
        let processor = Processor::from_name(name).unwrap();
        let code =
            assemble(processor, &format!("v_lshlrev_b64 v[0:1], v{amount}, v[0:1]; s_endpgm"));
        let mut object = elf::code_object(processor, &code);
        // Eight VGPRs in all, and the AGPRs start after them.
        let rsrc1 = elf::ENTRY as usize - 16;
        (object[rsrc1], object[rsrc1 - 4]) = (0x40, 1);
        let found = Simulator::load(&object).unwrap().check();
        assert_eq!(
            matches!(&found, Err(Error::Fault(it)) if it.erratum == Some("shift64")),
            is_met
        );
        assert_eq!(found.is_err(), is_met);
    }
}

#[test]
fn a_trap_that_may_do_nothing_must_be_followed_by_its_emulation() {
    let code = assemble(Processor::from_name("gfx1100").unwrap(), "s_trap 2; s_endpgm");
    for (name, is_met) in [("gfx1101", true), ("gfx1150", false)] {
        let object = elf::code_object(Processor::from_name(name).unwrap(), &code);
        match Simulator::load(&object).unwrap().check() {
            Err(Error::Fault(fault)) => assert!(is_met && fault.erratum == Some("trap-nop")),
            result => assert!(!is_met && result.is_ok(), "{result:?}"),
        }
    }
}
