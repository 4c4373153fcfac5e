; v0 and v2 are in different banks, but have one parity. Only gfx12 may read both through one port.
define <2 x float> @f(float %x, float %unused, float %y) {
  %xx = fmul float %x, %x
  %yy = fmul float %y, %y
  %first = insertelement <2 x float> poison, float %xx, i32 0
  %both = insertelement <2 x float> %first, float %yy, i32 1
  ret <2 x float> %both
}

; RUN: gisel compile - --mcpu gfx1100 --print-after vopd
; # After vopd, in "f"
; bb.0:
;     s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;     v_mul_f32_e32 v0, v0, v0
;     v_mul_f32_e32 v1, v2, v2
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample

; RUN: gisel compile - --mcpu gfx1200 --print-after vopd
; # After vopd, in "f"
; bb.0:
;     s_wait_loadcnt_dscnt 0
;     s_wait_expcnt 0
;     s_wait_samplecnt 0
;     s_wait_bvhcnt 0
;     s_wait_kmcnt 0
;     v_dual_mul_f32 v0, v0, v0 :: v_dual_mul_f32 v1, v2, v2
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample
