; From gfx9 on, a register offset comes with an immediate, even if that is zero.
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) %in, i32 %i) {
  %index = and i32 %i, 255
  %p = getelementptr i32, ptr addrspace(4) %in, i32 %index
  %x = load i32, ptr addrspace(4) %p
  store i32 %x, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after encode
; # After encode, in "k"
; bb.0:
;     s_load_dword s2, s[0:1], 0x10
;     s_load_dwordx4 s[4:7], s[0:1], 0x0
;     s_waitcnt lgkmcnt(0)
;     s_and_b32 s0, s2, 0xff
;     s_lshl_b32 s0, s0, 2
;     s_load_dword s0, s[6:7], s0 offset:0
;     v_mov_b32_e32 v0, 0
;     s_waitcnt lgkmcnt(0)
;     v_mov_b32_e32 v1, s0
;     global_store_dword v0, v1, s[4:5]
;     s_endpgm
