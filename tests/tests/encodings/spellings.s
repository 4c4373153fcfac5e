# Each line gives llvm-mc's bytes on each processor, or is refused by both.
# One that starts with `?` may also be accepted where llvm-mc refuses it.

# The choice of an encoding
v_add_f32 v0, s1, v2
v_add_f32 v0, v1, s2
v_add_f32 v0, -v1, v2
v_add_f32 v0, |v1|, -|v2| clamp mul:2
v_add_f32 v0, abs(v1), neg(v2) div:2
v_add_f32_e32 v0, v1, s2
v_add_f32_e64 v0, v1, v2
v_add_f32 v0 v1 v2
V_ADD_F32 v0, v1, v2
v_cmp_lt_f32 v0, v1
v_cmp_lt_f32 vcc, v0, v1
v_cmp_lt_f32 vcc_lo, v0, v1
v_cmp_lt_f32 s[2:3], v0, v1
v_cmp_lt_f32 s2, v0, v1
v_cmpx_eq_u32 v0, v1
v_cndmask_b32 v0, v1, v2
v_cndmask_b32 v0, 0, 1, vcc
v_cndmask_b32 v0, v1, v2, s[4:5]
v_add_co_u32 v0, vcc, v1, v2
v_add_co_u32 v0, s[4:5], v1, v2
? v_add_u32 v0, v1, v2
v_fma_f32_e64 v0, v1, v2, v3
v_readfirstlane_b32_e32 s0, v0
v_nop_e64
s_endpgm
s_endpgm 1
v_mov_b32 v0, v1 dst_sel:WORD_1
v_mov_b32_sdwa v0, sext(v1) src0_sel:BYTE_2
v_mov_b32 v0, v1 quad_perm:[1,0,3,2]
v_add_f32 v0, -v1, v2 row_shr:1 bound_ctrl:0
v_add_f32 v0, v1, v2 row_bcast:15 row_mask:0xa
v_add_f32 v0, v1, v2 row_bcast:16
v_add_f32 v0, v1, v2 wave_shr:1
v_add_f32 v0, v1, v2 row_xmask:3 fi:1
v_fma_f32 v0, v1, v2, v3 row_mirror
v_mov_b32 v0, v1 dpp8:[7,6,5,4,3,2,1,0]
v_add_f32_e64_dpp v0, v1, s2 row_mirror
v_mov_b32_dpp v0, v1
v_pk_fma_f16 v0, v1, v2, v3 op_sel:[1,0,0] op_sel_hi:[0,1,1] neg_lo:[0,0,1]
v_pk_mul_f32 v[0:1], v[2:3], 2.0 op_sel_hi:[1,0]
v_fma_mix_f32 v0, -v1, |v2|, v3 op_sel_hi:[1,0,0]
v_mad_u32_u16 v0, v1, v2, v3 op_sel:[1,0,0,0]
v_dual_mul_f32 v0, v1, v2 :: v_dual_add_f32 v3, v4, v5
v_dual_mul_f32 v0, v1, v2 :: v_dual_add_f32 v2, v4, v5
v_dual_mul_f32 v0, v1, v2 :: v_dual_add_f32 v3, v5, v4
v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v3, v5
v_accvgpr_read v0, a1
v_accvgpr_write acc2, 1.0
? v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]
? v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], 1.0
? v_mfma_f32_32x32x8bf16 a[0:15], v[0:1], v[2:3], a[0:15]
? v_mfma_f32_4x4x4bf16 a[0:3], v[0:1], v[2:3], a[0:3]
v_mfma_f32_16x16x1f32 a[0:15], v0, v1, a[2:17]
? s_add_u64 s[0:1], s[2:3], 1
? v_dot4_i32_i8 v0, v1, v2, v3

# Registers
v_mov_b16 v0.l, s0.h
s_load_dword m0, s[0:1], 0
s_load_dwordx2 exec, s[0:1], 0
? scratch_load_dword v0, v1, null
s_mov_b64 [s2,s3], exec
s_mov_b64 [s2,s4], 0
s_mov_b64 s[1:2], 0
s_mov_b32 s[3], vcc_hi
s_mov_b32 s[1+2:3], exec_lo
s_mov_b32 s0, scc
s_mov_b32 s103, m0
s_mov_b64 null, 0
s_mov_b32 ttmp1, flat_scratch_lo
v_mov_b32 v256, 0
v_mov_b32 s0, 0
s_mov_b32 s0, v0
v_add_f64 v[1:2], v[3:4], 1.0
v_add_f32 v0, s0, s1
v_fma_f32 v0, s0, s0, s0
v_fma_f32 v0, s0, s1, s2
v_div_fmas_f32 v0, s0, v1, v2
v_writelane_b32 v0, s1, m0

# Constants
v_mov_b32 v0, 64
v_mov_b32 v0, -17
v_mov_b32 v0, 0xffffffff
v_mov_b32 v0, 0x100000000
v_mov_b32 v0, 0x3f800000
v_mov_b32 v0, -4.0
v_mov_b32 v0, .5
v_mov_b32 v0, 1e-3
v_mov_b32 v0, 1e60
v_mov_b32 v0, 0.15915494
v_mov_b32 v0, lit(1)
v_mov_b32 v0, 0b101 + 010 + 'a'
v_mov_b32 v0, 1 + 2 & 2 * 3 | 64
v_mov_b32 v0, (1 + 2) * -(3 - ~4) % 7
v_mov_b32 v0, (-8 >> 60) + (1 << 9) + (5 == 5) + (2 && 3) + !7
v_add_f32 v0, neg(1.0), v1
v_add_f32 v0, -|2|, v1
v_add_f32_e64 v0, neg(1.0), v1
v_add_f32 v0, v1, 1.5
v_fma_f32 v0, 1.5, 2.5, v1
v_add_f16 v0, 1.5, v1
v_add_f16 v0, 0x3c00, v1
v_add_f16 v0, -100, v1
v_add_f16 v0, 0xffff, v1
v_add_f16 v0, 0.1, v1
v_add_f16 v0, 65504.0, v1
v_add_f16 v0, 65520.0, v1
v_add_f16 v0, 1e-7, v1
v_add_f16 v0, 0x10000, v1
v_max_u16 v0, -100, v1
v_max_u16 v0, 0xffff, v1
v_max_u16 v0, 0x3c00, v1
v_pk_add_f16 v0, 0x3c00, v1
v_pk_add_f16 v0, 0x3c003c00, v1
v_pk_add_f16 v0, 1.5, v1
v_pk_add_u16 v0, -100, v1
v_fmaak_f32 v0, v1, v2, 1.0
v_fract_f64 v[0:1], 0x3ff00000
v_fract_f64 v[0:1], 0x4010000000000000
v_fract_f64 v[0:1], 0x40140000
v_fract_f64 v[0:1], 1.1
v_fract_f64 v[0:1], -3
v_fract_f64 v[0:1], neg(1)
v_fract_f64 v[0:1], neg(1.0)
s_mov_b64 s[0:1], 0xffffffff
s_mov_b64 s[0:1], -100
s_mov_b64 s[0:1], 1.5
s_mov_b64 s[0:1], 0x123456789
s_movk_i32 s0, 0xffff
s_movk_i32 s0, 0x10000

# Fields with names
s_waitcnt 0
s_waitcnt vmcnt(1) & lgkmcnt(2)
s_waitcnt lgkmcnt(0), expcnt(3)
s_waitcnt vmcnt(40)
s_waitcnt vmcnt_sat(400)
s_waitcnt frobcnt(0)
s_waitcnt_vscnt null, 0x0
s_waitcnt_depctr depctr_sa_sdst(0) depctr_va_vdst(3)
? s_wait_alu depctr_vm_vsrc(0)
s_delay_alu instid0(VALU_DEP_2) | instskip(SKIP_1) | instid1(SALU_CYCLE_1)
s_getreg_b32 s0, hwreg(HW_REG_MODE, 4, 2)
s_getreg_b32 s0, hwreg(5)
s_getreg_b32 s0, hwreg(HW_REG_HW_ID)
s_getreg_b32 s0, hwreg(HW_REG_HW_ID1, 8, 2)
s_getreg_b32 s0, hwreg(HW_REG_XCC_ID)
s_getreg_b32 s0, hwreg(HW_REG_SHADER_CYCLES, 0, 20)
s_getreg_b32 s0, hwreg(HW_REG_SHADER_CYCLES_HI)
s_getreg_b32 s0, hwreg(HW_REG_TRAPSTS)
? s_getreg_b32 s0, hwreg(HW_REG_WAVE_MODE)
s_setreg_b32 hwreg(HW_REG_MODE, 0, 33), s0
s_setreg_imm32_b32 hwreg(1, 0, 2), 3
s_sendmsg sendmsg(MSG_INTERRUPT)
s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)
s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 1)
s_sendmsg_rtn_b64 s[0:1], sendmsg(MSG_RTN_GET_REALTIME)
s_sendmsg_rtn_b32 s0, sendmsg(MSG_RTN_GET_SE_AID_ID)
s_set_gpr_idx_on s0, gpr_idx(SRC0,DST)
ds_swizzle_b32 v0, v1 offset:swizzle(QUAD_PERM, 1, 0, 3, 2)
ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM, "01pip")
ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST, 8, 3)
ds_swizzle_b32 v0, v1 offset:swizzle(SWAP, 16)
ds_swizzle_b32 v0, v1 offset:swizzle(SWAP, 3)
ds_swizzle_b32 v0, v1 offset:swizzle(REVERSE, 4)
? ds_swizzle_b32 v0, v1 offset:swizzle(FFT, 5)
? ds_swizzle_b32 v0, v1 offset:swizzle(ROTATE, 1, 5)

# Memory
s_load_dword s0, s[0:1]
s_load_dwordx2 s[0:1], s[2:3], 4 * 4
s_load_dword s0, s[0:1], s2 offset:8
ds_read2_b32 v[0:1], v2 offset1:3
ds_write_b32 v0, v1 offset:65536
global_load_dword v0, v[2:3], off offset:-8
global_load_dword v0, v2, s[0:1] glc slc
global_load_dword v0, v2, s[0:1] sc0 sc1 nt
global_load_dword v0, v2, off
global_load_dword v0, v[2:3], off noglc
global_load_b32 v0, v[2:3], off th:TH_LOAD_NT scope:SCOPE_DEV
global_load_b32 v0, v[2:3], off th:TH_STORE_NT
global_atomic_add v0, v[2:3], v4, off
global_atomic_add v[2:3], v4, off
global_atomic_add v0, v[2:3], v4, off th:TH_ATOMIC_RETURN
buffer_load_dword v0, v1, s[0:3], 0 offen offset:16
buffer_load_dword v0, off, s[0:3], s4
buffer_load_dword v0, v1, s[0:3], s4
? ds_cmpst_b32 v0, v1, v2
? global_load_dword v[2:3], off lds
tbuffer_load_format_x v0, off, s[0:3], s4 format:[BUF_FMT_32_32_32_32_FLOAT]
tbuffer_load_format_x v0, off, s[0:3], s4 format:[BUF_FMT_10_11_11_UINT]
tbuffer_load_format_x v0, off, s[0:3], s4 format:[BUF_NUM_FORMAT_SINT, BUF_DATA_FORMAT_16_16]
tbuffer_load_format_x v0, off, s[0:3], s4 format:[BUF_NUM_FORMAT_FLOAT]

# Operands that are written as modifiers
v_bitop3_b32 v0, v1, v2, s3 bitop3:0x96
v_bitop3_b32 v0, v1, v2, v3, 0x96
v_permlane16_swap_b32 v0, v1
v_permlane32_swap_b32 v0, v1 bound_ctrl:0 fi:1
v_cvt_f32_fp8 v0, v1 byte_sel:2
v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[12:15], 0, v16, v17 op_sel:[0,1,0] blgp:4
v_mfma_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[12:15], 0
