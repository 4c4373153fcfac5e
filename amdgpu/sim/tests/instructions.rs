//! Single instructions, against values worked out from the ISA manuals.

mod support;

use gisel_amdgpu_isa::{GFX803, GFX900, GFX942, GFX1030, GFX1100, GFX1200, Processor, sgpr};
use gisel_amdgpu_sim::bench::{Bench, Register};
use support::assemble;

/// Eight hexadecimal digits, of which `?` is undefined.
fn register(digits: &str) -> Register {
    let number = |digits: String| u32::from_str_radix(&digits, 16).unwrap();
    let defined = digits.chars().map(|digit| if digit == '?' { '0' } else { 'f' }).collect();
    Register { value: number(digits.replace('?', "0")), defined: number(defined) }
}

/// Runs `text` with `inputs` in v1 and s1 onwards, and with dddddddd in v0.
fn run(processor: &'static Processor, text: &str, inputs: &str) -> Bench {
    let mut bench = Bench::new(processor, processor.default_wave);
    for (index, value) in (0..).zip(["dddddddd"].into_iter().chain(inputs.split_whitespace())) {
        bench.set_sgpr(index, register(value));
        (0..processor.default_wave.lanes())
            .for_each(|lane| bench.set_vgpr(index, lane, register(value)));
    }
    bench.run(&assemble(processor, text)).unwrap();
    bench
}

/// Each line is `instructions | inputs | v0`.
fn check(processor: &'static Processor, table: &str) {
    for line in table.trim().lines() {
        let [text, inputs, expected] = line.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let actual = run(processor, text, inputs).vgpr(0, 5);
        assert_eq!(actual, register(expected), "{line}: {actual:08x?}");
    }
}

#[test]
fn bytes_and_dot_products() {
    check(
        GFX1100,
        "
        v_sad_u8 v0, v1, v2, v3 | 01ff1000 05000f02 00000100 | 00000206
        v_sad_u8 v0, v1, v2, v3 clamp | 000000ff 00000000 ffffff80 | ffffffff
        v_sad_hi_u8 v0, v1, v2, v3 | 01ff1000 05000f02 00000007 | 01060007
        v_sad_u16 v0, v1, v2, v3 | ffff0001 00000003 00000001 | 00010002
        v_msad_u8 v0, v1, v2, v3 | 01ff1000 05000f02 00000100 | 00000107
        v_lerp_u8 v0, v1, v2, v3 | ffff0101 fefe0202 01000100 | fffe0201
        v_dot4_u32_u8 v0, v1, v2, v3 | ff020304 ff010203 00000001 | 0000fe16
        v_dot4_i32_iu8 v0, v1, v2, v3 neg_lo:[1,0,0] | ff000002 ff000003 00000000 | ffffff07
        v_dot4_i32_iu8 v0, v1, v2, v3 neg_lo:[1,1,0] clamp | 80000000 80000000 7ffffff0 | 7fffffff
        v_dot8_u32_u4 v0, v1, v2, v3 | f0000021 f0000034 00000001 | 000000ec
        v_dot2_f32_f16 v0, v1, v2, v3 | 40003c00 4400c200 3f800000 | 40c00000
        v_alignbyte_b32 v0, v1, v2, 1 | 11223344 55667788 | 44556677
        v_sat_pk_u8_i16_e32 v0.l, v1 | 0100ffff | ddddff00
        v_cvt_pk_u8_f32 v0, v1, 2, v2 | 43960000 11223344 | 11ff3344",
    );
}

#[test]
fn halves_and_modifiers() {
    check(GFX900, "
        v_add_u16_e32 v0, v1, v2 | 1111ffff 22220002 | 00000001
        v_mad_u16 v0, v1, v2, v3 op_sel:[1,0,0,1] | 00030000 00000004 00000005 | 0011dddd
        v_mad_legacy_u16 v0, v1, v2, v3 | 00000003 00000004 00000005 | 00000011
        v_pk_sub_u16 v0, v1, v2 op_sel:[1,0] op_sel_hi:[0,1] clamp | 00050001 00020003 | 00000002
        v_pk_add_f16 v0, v1, v2 neg_hi:[0,1] | 42003c00 3c003c00 | 40004000
        v_mad_mixhi_f16 v0, v1, v2, v3 op_sel:[1,0,0] op_sel_hi:[1,0,0] | 40000000 40400000 3f800000 | 4700dddd
        v_add_u32_sdwa v0, sext(v1), v2 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_2 src1_sel:WORD_1 | 00f00000 00010000 | fffff100
        v_mov_b32_sdwa v0, v1 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_0 | 11223344 | dd44dddd
        v_add_f32_e64 v0, -|v1|, v2 clamp | 3f000000 40000000 | 3f800000
        v_add_f32_e64 v0, v1, v2 clamp | 7fc00000 00000000 | 00000000
        s_set_gpr_idx_on s1, gpr_idx(SRC0); v_mov_b32_e32 v0, v2; s_set_gpr_idx_off | 00000001 22222222 33333333 | 33333333");
    check(GFX1100, "
        v_add_nc_u16 v0.l, v1.l, v2.l | 1111ffff 22220002 | dddd0001
        v_add_f16_e32 v0.h, v1.h, v2.l | 3c000000 00004000 | 4200dddd
        v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v0; v_sub_nc_u32_e32 v0, v1, v0 | 00000001 | dddddddc
        s_mov_b32 m0, s1; v_movrels_b32_e32 v0, v2 | 00000001 22222222 33333333 | 33333333");
}

#[test]
fn float_modes() {
    check(GFX1100, "
        v_add_f32_e32 v0, v1, v2 | 00000001 00000001 | 00000002
        s_denorm_mode 12; v_add_f32_e32 v0, v1, v2 | 00000001 00000001 | 00000000
        s_round_mode 0x1; v_add_f32_e32 v0, v1, v2 | 3f800000 00000001 | 3f800001
        v_rcp_f32_e32 v0, v1 | 00400000 | 7f800000
        v_div_fixup_f16 v0.l, v1.l, v2.l, v3.l | 000083ff 0000fbff 00008400 | dddd03ff
        v_max_f32_e32 v0, v1, v2 | 7f800001 3f800000 | 7fc00001
        v_max_f32_e32 v0, v1, v2 | 7fc00001 3f800000 | 3f800000
        v_add_f32_e64 v0, v1, v2 mul:4 | 3f800000 00000000 | 3f800000
        s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 10), 0; v_add_f32_e64 v0, v1, v2 mul:4 | 3f800000 00000000 | 40800000");
    check(GFX900, "v_mad_f32 v0, v1, v2, v3 | 00400000 4b000000 00000000 | 00000000");
}

#[test]
fn garbage_spreads_only_where_it_matters() {
    check(
        GFX1100,
        "
        v_and_b32_e32 v0, v1, v2 | ????1234 0f00ff0f | 0?001204
        v_or_b32_e32 v0, v1, v2 | ????1234 f0ff0000 | f?ff1234
        v_add_nc_u32_e32 v0, v1, v2 | ??????ff ??????02 | ??????01
        v_add_nc_u32_e32 v0, v1, v2 | 1000000? 10000000 | 2000000?
        v_mul_lo_u32 v0, v1, v2 | ??????03 ??????05 | ??????0f
        v_lshlrev_b32_e32 v0, v1, v2 | ??????08 ????1234 | ??123400
        v_bfe_i32 v0, v1, 8, 8 | ????80?? | ffffff80
        v_bfi_b32 v0, v1, v2, v3 | 0000ffff ????1234 5678???? | 56781234
        v_perm_b32 v0, v1, v2, v3 | ??????aa ????bb?? 0c040107 | 00aabb??
        v_pk_add_f16 v0, v1, v2 | ????3c00 ????3c00 | ????4000
        v_pk_add_u16 v0, v1, v2 | 0001???? 0002???? | 0003????
        v_cvt_f32_ubyte1_e32 v0, v1 | ????02?? | 40000000
        v_dot4_u32_u8 v0, v1, v2, v3 | ??000002 00000003 00000000 | 00000006
        v_add_f32_e32 v0, v1, v2 | 3f80000? 00000000 | ????????",
    );
}

#[test]
fn scalar_results_and_scc() {
    for (text, inputs, result, scc) in [
        ("s_add_u32 s0, s1, s2", "ffffffff 00000002", "00000001", Some(true)),
        ("s_add_i32 s0, s1, s2", "ffffffff 00000002", "00000001", Some(false)),
        ("s_sub_i32 s0, s1, s2", "80000000 00000001", "7fffffff", Some(true)),
        (
            "s_sub_u32 s0, s1, s2; s_subb_u32 s0, s3, 0",
            "00000000 00000001 00000000",
            "ffffffff",
            Some(true),
        ),
        ("s_lshl2_add_u32 s0, s1, s2", "80000001 00000001", "00000005", Some(true)),
        ("s_absdiff_i32 s0, s1, s2", "80000000 00000001", "7fffffff", Some(true)),
        ("s_bfe_i32 s0, s1, s2", "00000f00 00040008", "ffffffff", Some(true)),
        ("s_bfe_u32 s0, s1, s2", "ffffffff 00000008", "00000000", Some(false)),
        ("s_cls_i32 s0, s1", "ffff0000", "00000010", None),
        ("s_wqm_b32 s0, s1", "80000120", "f0000ff0", Some(true)),
        ("s_and_b32 s0, s1, s2", "???????1 ffffffff", "???????1", Some(true)),
    ] {
        let bench = run(GFX1100, text, inputs);
        assert_eq!((bench.sgpr(0), bench.scc()), (register(result), scc), "{text}");
    }
}

#[test]
fn inactive_lanes_keep_their_registers_and_clear_their_mask_bits() {
    let bench = run(GFX1100, "s_mov_b32 exec_lo, 6; v_add_co_u32 v0, vcc_lo, v1, v1", "80000001");
    assert_eq!([0, 1].map(|lane| bench.vgpr(0, lane).value), [0xdddd_dddd, 2]);
    assert_eq!(bench.sgpr(sgpr::VCC), 6.into());
}

/// What v0 holds in `lanes` after `text`, if v1 held each lane's number and v0 held 99.
fn sources<const N: usize>(processor: &'static Processor, text: &str, lanes: [u32; N]) -> [u32; N] {
    let mut bench = Bench::new(processor, processor.default_wave);
    for lane in 0..processor.default_wave.lanes() {
        bench.set_vgpr(0, lane, 99);
        bench.set_vgpr(1, lane, lane);
    }
    bench.run(&assemble(processor, text)).unwrap();
    lanes.map(|lane| bench.vgpr(0, lane).value)
}

#[test]
fn lanes_exchange_values() {
    for (text, expected) in [
        ("v_mov_b32_dpp v0, v1 quad_perm:[3,0,1,2] row_mask:0xf bank_mask:0xf", [0, 14, 19, 43]),
        ("v_mov_b32_dpp v0, v1 row_shl:2 row_mask:0xf bank_mask:0xf", [3, 99, 18, 42]),
        ("v_mov_b32_dpp v0, v1 row_shr:1 row_mask:0x3 bank_mask:0xf bound_ctrl:1", [0, 14, 0, 99]),
        ("v_mov_b32_dpp v0, v1 row_ror:2 row_mask:0xf bank_mask:0x1", [15, 99, 30, 99]),
        ("v_mov_b32_dpp v0, v1 wave_shr:1 row_mask:0xf bank_mask:0xf", [0, 14, 15, 39]),
        ("v_mov_b32_dpp v0, v1 row_bcast:15 row_mask:0xa bank_mask:0xf", [99, 99, 15, 99]),
        ("v_mov_b32_dpp v0, v1 row_bcast:31 row_mask:0xc bank_mask:0xf", [99, 99, 99, 31]),
        ("ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,16)", [17, 31, 0, 56]),
        ("v_lshlrev_b32_e32 v2, 2, v1; ds_bpermute_b32 v0, v2, v1 offset:128", [33, 47, 48, 8]),
        ("v_lshlrev_b32_e32 v2, 2, v1; ds_permute_b32 v0, v2, v1 offset:4", [0, 14, 15, 39]),
        ("v_mbcnt_lo_u32_b32 v0, -1, 0; v_mbcnt_hi_u32_b32 v0, -1, v0", [1, 15, 16, 40]),
        ("v_readlane_b32 s0, v1, 7; v_writelane_b32 v0, s0, 40", [99, 99, 99, 7]),
    ] {
        assert_eq!(sources(GFX900, text, [1, 15, 16, 40]), expected, "{text}");
    }
    for (text, expected) in [
        ("v_mov_b32_dpp v0, v1 dpp8:[7,6,5,4,3,2,1,0]", [6, 8, 23]),
        ("v_mov_b32_dpp v0, v1 row_xmask:3 row_mask:0xf bank_mask:0xf", [2, 12, 19]),
        ("v_mov_b32_dpp v0, v1 row_share:5 row_mask:0xf bank_mask:0xf", [5, 5, 21]),
        ("v_permlanex16_b32 v0, v1, 33, -1", [18, 31, 1]),
        (
            "s_mov_b32 exec_lo, 6; v_mov_b32_dpp v0, v1 row_shl:2 row_mask:0xf bank_mask:0xf",
            [99, 99, 99],
        ),
    ] {
        assert_eq!(sources(GFX1100, text, [1, 15, 16]), expected, "{text}");
    }
}

#[test]
fn later_and_earlier_generations() {
    check(
        GFX803,
        "
        v_mac_f16_e32 v0, v1, v2 | 00000000 00000000 | 0000dddd
        v_mad_u16 v0, v1, v2, v3 | 00000003 00000004 00000005 | 00000011",
    );
    check(GFX942, "
        v_pk_add_f32 v[0:1], v[2:3], v[4:5] op_sel:[1,0] neg_lo:[0,1] | 00000000 00000000 40400000 3f800000 00000000 | 40000000
        v_pk_mul_f32 v[6:7], v[2:3], 2.0 op_sel_hi:[1,0]; v_mov_b32_e32 v0, v7 | 00000000 00000000 40400000 | 40c00000
        v_pk_mov_b32 v[6:7], v[2:3], v[4:5] op_sel:[0,1]; v_mov_b32_e32 v0, v7 | 00000001 00000002 00000003 00000004 00000005 | 00000005
        v_lshl_add_u64 v[0:1], v[2:3], 4, 1 | 00000000 00000002 00000000 | 00000021
        v_lshl_add_u64 v[0:1], v[2:3], 5, 1 | 00000000 00000002 00000000 | 00000003
        v_accvgpr_write_b32 a3, v1; v_accvgpr_mov_b32 a0, a3; v_accvgpr_read_b32 v0, a0 | 12345678 | 12345678
        v_accvgpr_read_b32 v0, a3 | 12345678 | ????????
        v_dot2_i32_i16 v0, v1, v2, v3 | ffff0002 00030004 00000001 | 00000006
        v_dot2_u32_u16 v0, v1, v2, v3 | ffff0002 00030004 00000001 | 00030006
        v_dot8_i32_i4 v0, v1, v2, v3 | f0000002 20000003 00000001 | 00000005
        ds_write_b32 v1, v2; ds_pk_add_f16 v1, v3; ds_read_b32 v0, v1; s_waitcnt lgkmcnt(0) | 00000000 3c000000 00003c00 | 3c005400");
    check(
        GFX1030,
        "
        v_add_nc_u16 v0, v1, v2 | 1111ffff 22220002 | dddd0001
        v_dot4c_i32_i8 v0, v1, v2 | ff000000 02000000 | dddddddb",
    );
    check(GFX1200, "
        v_min_num_f32_e32 v0, v1, v2 | 7f800001 3f800000 | 3f800000
        v_minimum_f32 v0, v1, v2 | 3f800000 7f800001 | 7fc00001
        v_maximum_f32 v0, v1, v2 | 80000000 00000000 | 00000000
        v_minimummaximum_f32 v0, v1, v2, v3 | 40400000 40000000 3f800000 | 40000000
        v_add_f32_e64 v0, v1, v2 mul:4 | 3f800000 3f800000 | 41000000
        v_add_f32_e64 v0, v1, v2 clamp | 7fc00000 3f800000 | 00000000
        s_add_f16 s0, s1, s2; v_mov_b32_e32 v0, s0 | 11113c00 22223c00 | 00004000
        s_fmamk_f32 s0, s1, 0x40400000, s2; v_mov_b32_e32 v0, s0 | 40000000 3f800000 | 40e00000
        s_cvt_hi_f32_f16 s0, s1; v_mov_b32_e32 v0, s0 | 4000???? | 40000000
        s_cmp_nge_f32 s1, s2; s_cselect_b32 s0, 1, 0; v_mov_b32_e32 v0, s0 | 7fc00000 00000000 | 00000001
        s_mul_u64 s[0:1], s[2:3], s[2:3]; v_mov_b32_e32 v0, s1 | 00000000 00010000 00000001 | 00020001
        s_mov_b32 exec_lo, 0; v_s_rcp_f32 s0, s1; s_mov_b32 exec_lo, -1; v_mov_b32_e32 v0, s0 | 40000000 | 3f000000");
}
