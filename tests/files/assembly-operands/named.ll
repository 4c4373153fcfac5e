; A named register is taken only at its statement: the work-item's number leaves `v0` just before.
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %sum = call i32 asm "v_add_u32 $0, $1, $2", "={v0},{s20},{v3},~{v1}"(i32 %n, i32 %id)
  %mine = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %sum, ptr addrspace(1) %mine
  ret void
}

; RUN: gisel compile - --mcpu gfx900 --print-after instruction-select,assembly-operands,flatten,hazards
; # After instruction-select, in "k"
; bb.0:
;     liveins: $sgpr4_sgpr5, $vgpr0
;   %0:sgpr_64 = COPY $sgpr4_sgpr5
;   %1:vgpr_32 = COPY $vgpr0
;   %2:sgpr_64 = S_LOAD_DWORDX2_IMM %0, 0, 0 :: (invariant load (i64), align 16, addrspace 4)
;   %3:sgpr_32 = S_LOAD_DWORD_IMM %0, 8, 0 :: (invariant load (i32), align 8, addrspace 4)
;   %4:sgpr_32 = COPY %3
;   $sgpr20 = COPY %4
;   $vgpr3 = COPY %1
;   $vgpr0 = INLINEASM_PURE $sgpr20, $vgpr3, "={vgpr0},{sgpr20},{vgpr3},~{vgpr1}", "v_add_u32 $0, $1, $2"
;   %5:vgpr_32 = COPY $vgpr0
;   %6:vgpr_32 = V_LSHLREV_B32_e64 2, %1, implicit $exec
;   GLOBAL_STORE_DWORD_SADDR %6, %5, %2, 0, 0, implicit $exec :: (store (i32), align 4, addrspace 1)
;   S_ENDPGM 0
; # After assembly-operands, in "k"
; bb.0:
;     liveins: $sgpr4_sgpr5, $vgpr0
;   %0:sgpr_64 = COPY $sgpr4_sgpr5
;   %1:vgpr_32 = COPY $vgpr0
;   %2:sgpr_64 = S_LOAD_DWORDX2_IMM %0, 0, 0 :: (invariant load (i64), align 16, addrspace 4)
;   %3:sgpr_32 = S_LOAD_DWORD_IMM %0, 8, 0 :: (invariant load (i32), align 8, addrspace 4)
;   %4:sgpr_32 = COPY %3
;   %5:vgpr_32 = INLINEASM_PURE %4, %1, "={vgpr0},{sgpr20},{vgpr3},~{vgpr1}", "v_add_u32 $0, $1, $2"
;   %6:vgpr_32 = V_LSHLREV_B32_e64 2, %1, implicit $exec
;   GLOBAL_STORE_DWORD_SADDR %6, %5, %2, 0, 0, implicit $exec :: (store (i32), align 4, addrspace 1)
;   S_ENDPGM 0
; # After flatten, in "k"
; bb.0:
;   %s0 in $sgpr4, %s1 in $sgpr5, %v2 in $vgpr0 = INPUTS
;   [%s3, %s4] = S_LOAD_DWORDX2_IMM [%s0, %s1], 0, 0
;   %s5 = S_LOAD_DWORD_IMM [%s0, %s1], 8, 0
;   %v6 in $vgpr0, %s7 in $sgpr20, %v8 in $vgpr3, %v9 in $vgpr1 = INLINEASM_PURE %s5 in $sgpr20, %v2 in $vgpr3
;   %v10 = V_LSHLREV_B32_e64 2, %v2
;   GLOBAL_STORE_DWORD_SADDR %v10, %v6, [%s3, %s4], 0, 0
;   S_ENDPGM 0
; # After hazards, in "k"
; bb.0:
;     s_load_dword s0, s[4:5], 0x8
;     s_load_dwordx2 s[2:3], s[4:5], 0x0
;     s_waitcnt lgkmcnt(0)
;     s_mov_b32 s20, s0
;     v_mov_b32_e32 v2, v0
;     v_mov_b32_e32 v3, v0
;     v_add_u32_e32 v0, s20, v3
;     v_lshlrev_b32_e32 v1, 2, v2
;     global_store_dword v1, v0, s[2:3]
;     s_endpgm
