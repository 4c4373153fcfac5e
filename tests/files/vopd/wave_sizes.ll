; Only a wave of 32 lanes issues two instructions at once.
define { float, float } @f(float %x, float %y, float %z, float %w) {
  %sum = fadd float %x, %z
  %product = fmul float %y, %w
  %first = insertvalue { float, float } poison, float %sum, 0
  %both = insertvalue { float, float } %first, float %product, 1
  ret { float, float } %both
}

; RUN: gisel compile - --mcpu gfx1100 --print-after encode
; # After encode, in "f"
; bb.0:
;     s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;     v_dual_add_f32 v0, v0, v2 :: v_dual_mul_f32 v1, v1, v3
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample

; RUN: gisel compile - --mcpu gfx1200 --print-after encode
; # After encode, in "f"
; bb.0:
;     s_wait_loadcnt_dscnt 0
;     s_wait_expcnt 0
;     s_wait_samplecnt 0
;     s_wait_bvhcnt 0
;     s_wait_kmcnt 0
;     v_dual_add_f32 v0, v0, v2 :: v_dual_mul_f32 v1, v1, v3
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample

; RUN: gisel compile - --mcpu gfx1100 --mattr +wavefrontsize64 --print-after encode
; # After encode, in "f"
; bb.0:
;     s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;     v_add_f32_e32 v0, v0, v2
;     v_mul_f32_e32 v1, v1, v3
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample
