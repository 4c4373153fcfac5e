; The amount arrives in v7, the last of a block of eight. From gfx90a on it must leave that register.
define i64 @f(i64 %x, <5 x i32> %unused, i32 %amount) {
  %wide = zext i32 %amount to i64
  %shifted = shl i64 %x, %wide
  ret i64 %shifted
}

; RUN: gisel compile - --mcpu gfx908 --print-after errata
; # After errata, in "f"
; bb.0:
;     s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;     v_lshlrev_b64 v[0:1], v7, v[0:1]
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample

; RUN: gisel compile - --mcpu gfx942 --print-after errata
; # After errata, in "f"
; bb.0:
;     s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;     v_swap_b32 v2, v6
;     v_swap_b32 v3, v7
;     v_lshlrev_b64 v[0:1], v3, v[0:1]
;     v_swap_b32 v2, v6
;     v_swap_b32 v3, v7
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample
