; Each instruction takes its shortest encoding.
define float @literal_addend(float %x, float %y) {
  %v = call float @llvm.fma.f32(float %x, float %y, float 10.0)
  ret float %v
}

define float @in_place(float %z, float %x, float %y) {
  %v = call float @llvm.fma.f32(float %x, float %y, float %z)
  ret float %v
}

define float @reversed(float %x) {
  %v = fsub float 10.0, %x
  ret float %v
}

define i32 @sign() {
  ret i32 -2147483648
}

; RUN: gisel compile - --mcpu gfx1100 --print-after lower
; # After lower, in "literal_addend"
; bb.0:
;     s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;     v_fmaak_f32 v0, v0, v1, 0x41200000
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample
; # After lower, in "in_place"
; bb.0:
;     s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;     v_fmac_f32_e32 v0, v1, v2
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample
; # After lower, in "reversed"
; bb.0:
;     s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;     v_sub_f32_e32 v0, 0x41200000, v0
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample
; # After lower, in "sign"
; bb.0:
;     s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;     v_bfrev_b32_e32 v0, 1
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample
