; Loads return in order, so each user waits only for its own.
define amdgpu_kernel void @k(ptr addrspace(1) noalias align 32 %out, ptr addrspace(1) noalias align 32 %in) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %p0 = getelementptr float, ptr addrspace(1) %in, i32 %lane
  %x0 = load float, ptr addrspace(1) %p0
  %p1 = getelementptr float, ptr addrspace(1) %p0, i32 64
  %x1 = load float, ptr addrspace(1) %p1
  %square = fmul float %x0, %x0
  %sum = fadd float %square, %x1
  store float %sum, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx900 --print-after waits
; # After waits, in "k"
; bb.0:
;     s_load_dwordx4 s[0:3], s[4:5], 0x0
;     v_lshlrev_b32_e32 v0, 2, v0
;     s_waitcnt lgkmcnt(0)
;     global_load_dword v1, v0, s[2:3]
;     global_load_dword v2, v0, s[2:3] offset:256
;     s_waitcnt vmcnt(1)
;     v_mul_f32_e32 v0, v1, v1
;     s_waitcnt vmcnt(0)
;     v_add_f32_e32 v0, v0, v2
;     v_mov_b32_e32 v1, 0
;     global_store_dword v1, v0, s[0:1]
;     s_endpgm

; RUN: gisel compile - --mcpu gfx1200 --print-after waits
; # After waits, in "k"
; bb.0:
;     s_load_b128 s[0:3], s[0:1], 0x0
;     v_dual_mov_b32 v1, 0 :: v_dual_lshlrev_b32 v0, 2, v0
;     s_wait_kmcnt 0
;     global_load_b32 v2, v0, s[2:3]
;     global_load_b32 v0, v0, s[2:3] offset:256
;     s_wait_loadcnt 1
;     v_mul_f32_e32 v2, v2, v2
;     s_wait_loadcnt 0
;     v_add_f32_e32 v0, v2, v0
;     global_store_b32 v1, v0, s[0:1]
;     s_endpgm
