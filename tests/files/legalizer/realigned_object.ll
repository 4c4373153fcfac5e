; A caller aligns the stack to 16 bytes, so a function pads an object that needs more.
define hidden ptr addrspace(5) @f() {
  %object = alloca i32, align 128, addrspace(5)
  ret ptr addrspace(5) %object
}

; RUN: gisel compile - --mcpu gfx1100 --print-after legalizer
; # After legalizer, in "f"
; stack:
;   - { id: 0, size: 116, alignment: 16 }
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(i32) = G_CONSTANT 127
;   %2:_(p5) = G_FRAME_INDEX %stack.0
;   %3:_(i32) = G_PTRTOINT %2
;   %4:_(i32) = G_SUB %0, %3
;   %5:_(i32) = G_AND %4, %1
;   %6:_(p5) = nuw inbounds G_PTR_ADD %2, %5
;   %7:_(i32) = G_PTRTOINT %6
;   G_RETURN %7
