; Four products and sums of scalars become two packed multiply-adds. The factor that two lanes share
; is read from one half of its pair.
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr <4 x float>, ptr addrspace(1) %p, i32 %id
  %v = load <4 x float>, ptr addrspace(1) %mine
  %a0 = extractelement <4 x float> %v, i32 0
  %a1 = extractelement <4 x float> %v, i32 1
  %b0 = extractelement <4 x float> %v, i32 2
  %b1 = extractelement <4 x float> %v, i32 3
  %c0 = call float @llvm.fma.f32(float %a0, float %b0, float -1.0)
  %c1 = call float @llvm.fma.f32(float %a1, float %b0, float -1.0)
  %c2 = call float @llvm.fma.f32(float %b1, float %a0, float 10.0)
  %c3 = call float @llvm.fma.f32(float %a1, float %b1, float 10.0)
  %r0 = insertelement <4 x float> poison, float %c0, i32 0
  %r1 = insertelement <4 x float> %r0, float %c1, i32 1
  %r2 = insertelement <4 x float> %r1, float %c2, i32 2
  %r3 = insertelement <4 x float> %r2, float %c3, i32 3
  store <4 x float> %r3, ptr addrspace(1) %mine
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after pack-f32
; # After pack-f32, in "k"
; bb.0:
;     liveins: $sgpr0_sgpr1, $vgpr0
;   %0:sgpr_64 = COPY $sgpr0_sgpr1
;   %1:vgpr_32 = COPY $vgpr0
;   %2:sgpr_64 = S_LOAD_DWORDX2_IMM %0, 0, 0 :: (invariant load (i64), align 16, addrspace 4)
;   %3:vgpr_32 = V_LSHLREV_B32_e64 4, %1, implicit $exec
;   %4:vreg_128_align2 = GLOBAL_LOAD_DWORDX4_SADDR %2, %3, 0, 0, implicit $exec :: (unclobbered load (<4 x i32>), align 16, addrspace 1)
;   %5:vreg_64_align2 = nofpexcept V_PK_FMA_F32 8, %4.sub0_sub1, 0, %4.sub2_sub3, 0, 3212836864, 0, 0, 0, 0, 0, implicit $mode, implicit $exec
;   %6:vgpr_32 = COPY %5.sub0
;   %7:vgpr_32 = COPY %5.sub1
;   %8:sgpr_32 = S_MOV_B32 1092616192
;   %9:sgpr_64 = REG_SEQUENCE %8, %subreg.sub0
;   %10:vreg_64_align2 = nofpexcept V_PK_FMA_F32 12, %4.sub2_sub3, 8, %4.sub0_sub1, 0, %9, 0, 0, 0, 0, 0, implicit $mode, implicit $exec
;   %11:vgpr_32 = COPY %10.sub0
;   %12:vgpr_32 = COPY %10.sub1
;   %13:vreg_128_align2 = REG_SEQUENCE %6, %subreg.sub0, %7, %subreg.sub1, %11, %subreg.sub2, %12, %subreg.sub3
;   GLOBAL_STORE_DWORDX4_SADDR %3, %13, %2, 0, 0, implicit $exec :: (store (<4 x i32>), align 16, addrspace 1)
;   S_ENDPGM 0

; RUN: gisel compile - --mcpu gfx942 --print-after hazards
; # After hazards, in "k"
; bb.0:
;     s_load_dwordx2 s[0:1], s[0:1], 0x0
;     v_lshlrev_b32_e32 v0, 4, v0
;     s_waitcnt lgkmcnt(0)
;     global_load_dwordx4 v[2:5], v0, s[0:1]
;     s_waitcnt vmcnt(0)
;     v_pk_fma_f32 v[6:7], v[2:3], v[4:5], -1.0 op_sel_hi:[1,0,0]
;     s_mov_b32 s2, 0x41200000
;     v_pk_fma_f32 v[8:9], v[4:5], v[2:3], s[2:3] op_sel:[1,0,0] op_sel_hi:[1,1,0]
;     global_store_dwordx4 v0, v[6:9], s[0:1]
;     s_endpgm
