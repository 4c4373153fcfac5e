; Pseudos become instructions in their shortest encoding, with the cache controls that an ordering needs.
define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %sum = add i32 %lane, %n
  %old = atomicrmw add ptr addrspace(1) %p, i32 %sum syncscope("agent") acq_rel
  store i32 %old, ptr addrspace(1) %p
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after lower
; # After lower, in "k"
; bb.0:
;     s_load_dword s2, s[0:1], 0x8
;     s_load_dwordx2 s[4:5], s[0:1], 0x0
;     v_add_u32_e32 v0, s2, v0
;     v_mov_b32_e32 v1, 0
;     buffer_wbl2 sc1
;     global_atomic_add v0, v1, v0, s[4:5] sc0 ; after all of: load store local sample
;     buffer_inv sc1 ; after all of: load sample
;     global_store_dword v1, v0, s[4:5]
;     s_endpgm

; RUN: gisel compile - --mcpu gfx1100 --print-after lower
; # After lower, in "k"
; bb.0:
;     s_load_b32 s2, s[0:1], 0x8
;     s_load_b64 s[0:1], s[0:1], 0x0
;     v_add_nc_u32_e32 v0, s2, v0
;     v_mov_b32_e32 v1, 0
;     global_atomic_add_u32 v0, v1, v0, s[0:1] glc ; after all of: load store local sample
;     buffer_gl1_inv ; after all of: load sample
;     buffer_gl0_inv ; after all of: load
;     global_store_b32 v1, v0, s[0:1]
;     s_endpgm
