; Moves in inline assembly stay as they are written.
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %x = call i64 asm "v_mov_b32 v2, 0\0Av_mov_b32 v3, 0", "={v[2:3]}"()
  store i64 %x, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after peephole
; # After peephole, in "k"
; bb.0:
;     s_load_dwordx2 s[0:1], s[0:1], 0x0
;     v_mov_b32_e32 v2, 0
;     v_mov_b32_e32 v3, 0
;     v_mov_b32_e32 v0, 0
;     global_store_dwordx2 v0, v[2:3], s[0:1]
;     s_endpgm
