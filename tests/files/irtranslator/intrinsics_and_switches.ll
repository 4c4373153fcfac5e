; An intrinsic becomes an opcode, and a switch becomes compares and branches.
define i32 @f(i32 %x, i32 %y) {
  switch i32 %x, label %other [i32 1, label %low i32 2, label %low i32 9, label %high]
low:
  %least = call i32 @llvm.smin.i32(i32 %x, i32 %y)
  ret i32 %least
high:
  %bits = call i32 @llvm.ctpop.i32(i32 %y)
  ret i32 %bits
other:
  ret i32 0
}

; RUN: gisel compile - --mcpu gfx1100 --print-after irtranslator
; # After irtranslator, in "f"
; bb.0:
;   %0:_(i32) = G_CONSTANT 1
;   %1:_(i32) = G_CONSTANT 1
;   %2:_(i32) = G_CONSTANT 9
;   %3:_(i32) = G_ARGUMENT 0
;   %4:_(i32) = G_ARGUMENT 1
;   %5:_(i32) = G_CONSTANT 1
;   %6:_(i32) = G_CONSTANT 2
;   %7:_(i32) = G_CONSTANT 9
;   %8:_(i32) = G_CONSTANT 0
;   %9:_(i32) = G_SUB %3, %0
;   %10:_(i1) = G_ICMP intpred(ule), %9, %1
;   G_BRCOND %10, %bb.1, %bb.2
; bb.1:
;   %11:_(i32) = G_SMIN %3, %4
;   G_RETURN %11
; bb.2:
;   %12:_(i1) = G_ICMP intpred(eq), %3, %2
;   G_BRCOND %12, %bb.4, %bb.3
; bb.3:
;   G_RETURN %8
; bb.4:
;   %13:_(i32) = G_CTPOP %4
;   G_RETURN %13
