; Rounds of two trips run while more than two are left, and the loop itself does the rest.
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  store volatile i32 %i, ptr addrspace(1) %out
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 2}

; RUN: gisel compile - --mcpu gfx1100 --print-after sink
; # After sink, in "k"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(i32) = G_CONSTANT 1
;   %2:_(i32) = G_CONSTANT 2
;   %3:_(p1) = G_ARGUMENT 0
;   %4:_(i32) = G_ARGUMENT 1
;   G_BR %bb.1
; bb.1:
;   %5:_(i32) = PHI %0, %bb.0, %11, %bb.2
;   %6:_(i32) = G_ADD %5, %1
;   %7:_(i1) = G_ICMP intpred(slt), %6, %4
;   %8:_(i32) = G_SUB %4, %6
;   %9:_(i1) = G_ICMP intpred(ugt), %8, %1
;   %10:_(i1) = G_AND %7, %9
;   G_BRCOND %10, %bb.2, %bb.3
; bb.2:
;   G_STORE %5, %3 :: (volatile store (i32), align 4, addrspace 1)
;   G_STORE %6, %3 :: (volatile store (i32), align 4, addrspace 1)
;   %11:_(i32) = G_ADD %5, %2
;   unroll(1) G_BR %bb.1
; bb.3:
;   G_BR %bb.4
; bb.4:
;   %12:_(i32) = PHI %5, %bb.3, %13, %bb.4
;   G_STORE %12, %3 :: (volatile store (i32), align 4, addrspace 1)
;   %13:_(i32) = G_ADD %12, %1
;   %14:_(i1) = G_ICMP intpred(slt), %13, %4
;   unroll(1) G_BRCOND %14, %bb.4, %bb.5
; bb.5:
;   G_RETURN
