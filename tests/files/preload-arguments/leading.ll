; The two leading `inreg` arguments are in s[2:4] on entry, so the work-group's id moves to s5. Only
; the last argument is loaded.
define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, i32 inreg %x, i64 %y) {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %sum = add i32 %x, %group
  %wide = zext i32 %sum to i64
  %all = xor i64 %wide, %y
  store i64 %all, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after preload-arguments
; # After preload-arguments, in "k"
; bb.0:
;     liveins: $sgpr0_sgpr1, $sgpr2
;   %0:sgpr_32 = COPY $sgpr4
;   %1:sgpr_64 = COPY $sgpr2_sgpr3
;   %2:sgpr_64 = COPY $sgpr0_sgpr1
;   %3:sgpr_32 = COPY $sgpr5
;   %4:sgpr_128 = S_LOAD_DWORDX4_IMM %2, 0, 0 :: (invariant load (<4 x i32>), align 16, addrspace 4)
;   %5:sgpr_64 = S_LOAD_DWORDX2_IMM %2, 16, 0 :: (invariant load (i64), align 16, addrspace 4)
;   %6:sgpr_32 = S_ADD_I32 %0, %3, implicit-def dead $scc
;   %7:sgpr_32 = S_XOR_B32 %6, %5.sub0, implicit-def dead $scc
;   %8:sgpr_64 = REG_SEQUENCE %7, %subreg.sub0, %5.sub1, %subreg.sub1
;   %9:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
;   %10:vreg_64_align2 = COPY %8
;   GLOBAL_STORE_DWORDX2_SADDR %9, %10, %1, 0, 0, implicit $exec :: (store (i64), align 8, addrspace 1)
;   S_ENDPGM 0

; RUN: gisel compile - --mcpu gfx942 --print-after hazards
; # After hazards, in "k"
; bb.0:
;     s_load_dwordx2 s[6:7], s[0:1], 0x10
;     s_add_i32 s0, s4, s5
;     s_waitcnt lgkmcnt(0)
;     s_xor_b32 s0, s0, s6
;     v_mov_b32_e32 v0, 0
;     v_mov_b32_e32 v2, s0
;     v_mov_b32_e32 v3, s7
;     global_store_dwordx2 v0, v[2:3], s[2:3]
;     s_endpgm
