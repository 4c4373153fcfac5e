; On gfx12 a store at system scope waits for all that came before it.
define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  store i32 1, ptr addrspace(1) %p
  store volatile i32 2, ptr addrspace(1) %q
  ret void
}

; RUN: gisel compile - --mcpu gfx1200 --print-after errata,waits
; # After errata, in "k"
; bb.0:
;     s_load_b128 s[0:3], s[0:1], 0x0
;     v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1, 1
;     v_mov_b32_e32 v2, 2
;     global_store_b32 v0, v1, s[0:1]
;     global_store_b32 v0, v2, s[2:3] scope:SCOPE_SYS ; after all of: load store scalar sample
;     s_endpgm ; after all of: store
; # After waits, in "k"
; bb.0:
;     s_load_b128 s[0:3], s[0:1], 0x0
;     v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1, 1
;     v_mov_b32_e32 v2, 2
;     s_wait_kmcnt 0
;     global_store_b32 v0, v1, s[0:1]
;     s_wait_storecnt 0
;     global_store_b32 v0, v2, s[2:3] scope:SCOPE_SYS ; after all of: load store scalar sample
;     s_wait_storecnt 0
;     s_endpgm ; after all of: store
