; A load into a high half follows its partner without a wait, except where loads write out of order.
define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %first = getelementptr i16, ptr addrspace(1) %in, i32 %lane
  %second = getelementptr i16, ptr addrspace(1) %first, i32 128
  %low = load i16, ptr addrspace(1) %first
  %high = load i16, ptr addrspace(1) %second
  %one = insertelement <2 x i16> poison, i16 %low, i32 0
  %both = insertelement <2 x i16> %one, i16 %high, i32 1
  store <2 x i16> %both, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after waits
; # After waits, in "k"
; bb.0:
;     s_load_b128 s[0:3], s[0:1], 0x0
;     v_dual_mov_b32 v1, 0 :: v_dual_lshlrev_b32 v0, 1, v0
;     s_waitcnt lgkmcnt(0)
;     global_load_u16 v2, v0, s[2:3]
;     global_load_d16_hi_b16 v2, v0, s[2:3] offset:256
;     s_waitcnt vmcnt(0)
;     global_store_b32 v1, v2, s[0:1]
;     s_endpgm

; RUN: gisel compile - --mcpu gfx1201 --print-after waits
; # After waits, in "k"
; bb.0:
;     s_load_b128 s[0:3], s[0:1], 0x0
;     v_dual_mov_b32 v1, 0 :: v_dual_lshlrev_b32 v0, 1, v0
;     s_wait_kmcnt 0
;     global_load_u16 v2, v0, s[2:3]
;     s_wait_loadcnt 0
;     global_load_d16_hi_b16 v2, v0, s[2:3] offset:256
;     s_wait_loadcnt 0
;     global_store_b32 v1, v2, s[0:1]
;     s_endpgm
