; The caller may put an offset in that SGPR and access memory at once, so the wait is here.
define i32 @f(i32 %x) {
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
  ret i32 %first
}

; RUN: gisel compile - --mcpu gfx900 --print-after hazards
; # After hazards, in "f"
; bb.0:
;     s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;     v_readfirstlane_b32 s4, v0
;     v_mov_b32_e32 v0, s4
;     s_nop 2
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample
