; The returns of a callee meet in a phi.
define internal i32 @clip(i32 %x) {
  %low = icmp slt i32 %x, 0
  br i1 %low, label %zero, label %same
zero:
  ret i32 0
same:
  ret i32 %x
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
  %v = call i32 @clip(i32 %n)
  store i32 %v, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after inline
; # After inline, in "k"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(p1) = G_ARGUMENT 0
;   %2:_(i32) = G_ARGUMENT 1
;   G_BR %bb.1
; bb.1:
;   %3:_(i1) = G_ICMP intpred(slt), %2, %0
;   G_BRCOND %3, %bb.2, %bb.3
; bb.2:
;   G_BR %bb.4
; bb.3:
;   G_BR %bb.4
; bb.4:
;   %4:_(i32) = PHI %0, %bb.2, %2, %bb.3
;   G_STORE %4, %1 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
