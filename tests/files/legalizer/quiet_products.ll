; The sums of a matrix product are never signalling NaNs, so their maximum needs no quieting.
define float @f(float %a, <4 x float> %c) {
  %sums = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %a, float %a, <4 x float> %c, i32 0, i32 0, i32 0)
  %x = extractelement <4 x float> %sums, i32 0
  %y = extractelement <4 x float> %sums, i32 1
  %most = call float @llvm.maxnum.f32(float %x, float %y)
  ret float %most
}

; RUN: gisel compile - --mcpu gfx942 --print-after hazards
; # After hazards, in "f"
; bb.0:
;     s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;     v_mov_b32_e32 v5, v4
;     v_mov_b32_e32 v4, v3
;     v_mov_b32_e32 v3, v2
;     v_mov_b32_e32 v2, v1
;     s_nop 1
;     v_mfma_f32_16x16x4_f32 v[2:5], v0, v0, v[2:5]
;     s_nop 7
;     s_nop 1
;     v_max_f32_e32 v0, v2, v3
;     s_nop 1
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample
