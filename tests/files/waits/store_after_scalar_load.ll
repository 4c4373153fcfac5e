; A store waits for a scalar load that it could overtake.
define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %old = load i32, ptr addrspace(1) %p
  store i32 0, ptr addrspace(1) %p
  store i32 %old, ptr addrspace(1) %q
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after waits
; # After waits, in "k"
; bb.0:
;     s_load_b128 s[0:3], s[0:1], 0x0
;     s_waitcnt lgkmcnt(0)
;     s_load_b32 s4, s[0:1], 0x0
;     s_waitcnt lgkmcnt(0)
;     v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1, s4
;     global_store_b32 v0, v0, s[0:1]
;     global_store_b32 v0, v1, s[2:3]
;     s_endpgm
