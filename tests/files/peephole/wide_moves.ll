; Moves into both halves of an aligned pair of VGPRs become one.
define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %x) {
  %v = insertelement <2 x i64> zeroinitializer, i64 %x, i32 0
  store <2 x i64> %v, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after peephole
; # After peephole, in "k"
; bb.0:
;     s_load_dwordx4 s[0:3], s[0:1], 0x0
;     v_mov_b32_e32 v0, 0
;     v_mov_b64_e32 v[2:3], s[2:3]
;     v_mov_b64_e32 v[4:5], 0
;     global_store_dwordx4 v0, v[2:5], s[0:1]
;     s_endpgm

; RUN: gisel compile - --mcpu gfx90a --print-after peephole
; # After peephole, in "k"
; bb.0:
;     s_load_dwordx4 s[0:3], s[4:5], 0x0
;     v_mov_b32_e32 v0, 0
;     v_pk_mov_b32 v[2:3], s[2:3], s[2:3] op_sel:[0,1]
;     v_pk_mov_b32 v[4:5], 0, 0
;     global_store_dwordx4 v0, v[2:5], s[0:1]
;     s_endpgm
