; A statement's own waits and wait states count, and are made up where they fall short.
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %pair = call { i32, i32 } asm sideeffect "global_load_dword $0, $2, $3\0Aglobal_load_dword $1, $2, $3 offset:4\0As_waitcnt vmcnt(1)", "=&v,=&v,v,s"(i32 0, ptr addrspace(1) %in)
  %x = extractvalue { i32, i32 } %pair, 0
  %y = extractvalue { i32, i32 } %pair, 1
  %a = call i32 asm sideeffect "v_not_b32 $0, $1\0As_nop 1\0Av_mov_b32 $0, $0 row_mirror", "=v,v"(i32 %x)
  %b = call i32 asm sideeffect "v_xor_b32 $0, $1, $2\0As_nop 0\0Av_mov_b32 $0, $0 row_mirror", "=v,v,v"(i32 %a, i32 %y)
  store i32 %b, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after hazards
; # After hazards, in "k"
; bb.0:
;     s_load_dwordx4 s[0:3], s[0:1], 0x0
;     v_mov_b32_e32 v0, 0
;     s_waitcnt lgkmcnt(0)
;     global_load_dword v1, v0, s[2:3]
;     global_load_dword v2, v0, s[2:3] offset:4
;     s_waitcnt vmcnt(1)
;     v_not_b32_e32 v1, v1
;     s_nop 1
;     v_mov_b32_dpp v1, v1 row_mirror row_mask:0xf bank_mask:0xf
;     s_waitcnt vmcnt(0)
;     v_xor_b32_e32 v1, v1, v2
;     s_nop 0
;     s_nop 0
;     v_mov_b32_dpp v1, v1 row_mirror row_mask:0xf bank_mask:0xf
;     global_store_dword v0, v1, s[0:1]
;     s_endpgm
