; A load from a constant is its value, unless the host sets that constant.
@table = addrspace(4) constant [3 x i32] [i32 11, i32 2222, i32 33]
@setting = addrspace(4) externally_initialized constant i32 2222

define i32 @known() {
  %from = getelementptr i32, ptr addrspace(4) @table, i32 1
  %x = load i32, ptr addrspace(4) %from
  ret i32 %x
}

define i32 @set_by_host() {
  %x = load i32, ptr addrspace(4) @setting
  ret i32 %x
}

; RUN: gisel compile - --mcpu gfx1100 --print-after combine
; # After combine, in "known"
; bb.0:
;   %0:_(i32) = G_CONSTANT 2222
;   G_RETURN %0
; # After combine, in "set_by_host"
; bb.0:
;   %0:_(p4) = G_GLOBAL_VALUE @setting
;   %1:_(i32) = G_LOAD %0 :: (load (i32), align 4, addrspace 4)
;   G_RETURN %1
