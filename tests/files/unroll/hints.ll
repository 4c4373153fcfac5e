; A hint on the latch decides, and survives the passes before this one.
define amdgpu_kernel void @stays(ptr addrspace(1) %out) {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %trip]
  %more = icmp ult i32 %i, 4
  br i1 %more, label %trip, label %done
trip:
  store volatile i32 %i, ptr addrspace(1) %out
  %next = add i32 %i, 1
  br label %head, !llvm.loop !1
done:
  ret void
}
define amdgpu_kernel void @in_part(ptr addrspace(1) %out) {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %trip]
  %more = icmp ult i32 %i, 8
  br i1 %more, label %trip, label %done
trip:
  store volatile i32 %i, ptr addrspace(1) %out
  %next = add i32 %i, 1
  br label %head, !llvm.loop !3
done:
  ret void
}
define amdgpu_kernel void @count_covers_all(ptr addrspace(1) %out) {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %trip]
  %more = icmp ult i32 %i, 2
  br i1 %more, label %trip, label %done
trip:
  store volatile i32 %i, ptr addrspace(1) %out
  %next = add i32 %i, 1
  br label %head, !llvm.loop !5
done:
  ret void
}
!0 = !{!"llvm.loop.mustprogress"}
!1 = distinct !{!1, !0, !2}
!2 = !{!"llvm.loop.unroll.disable"}
!3 = distinct !{!3, !0, !4}
!4 = !{!"llvm.loop.unroll.count", i32 3}
!5 = distinct !{!5, !0, !6}
!6 = !{!"llvm.loop.unroll.count", i32 2}

; RUN: gisel compile - --mcpu gfx1100 --print-after sink
; # After sink, in "stays"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(i32) = G_CONSTANT 4
;   %2:_(i32) = G_CONSTANT 1
;   %3:_(p1) = G_ARGUMENT 0
;   G_BR %bb.1
; bb.1:
;   %4:_(i32) = PHI %0, %bb.0, %5, %bb.1
;   G_STORE %4, %3 :: (volatile store (i32), align 4, addrspace 1)
;   %5:_(i32) = G_ADD %4, %2
;   %6:_(i1) = G_ICMP intpred(ult), %5, %1
;   unroll(1) G_BRCOND %6, %bb.1, %bb.2
; bb.2:
;   G_RETURN
; # After sink, in "in_part"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(i32) = G_CONSTANT 1
;   %2:_(i32) = G_CONSTANT 8
;   %3:_(i32) = G_CONSTANT 2
;   %4:_(i32) = G_CONSTANT 3
;   %5:_(p1) = G_ARGUMENT 0
;   G_STORE %0, %5 :: (volatile store (i32), align 4, addrspace 1)
;   G_STORE %1, %5 :: (volatile store (i32), align 4, addrspace 1)
;   G_BR %bb.1
; bb.1:
;   %6:_(i32) = PHI %3, %bb.0, %9, %bb.1
;   G_STORE %6, %5 :: (volatile store (i32), align 4, addrspace 1)
;   %7:_(i32) = G_ADD %6, %1
;   G_STORE %7, %5 :: (volatile store (i32), align 4, addrspace 1)
;   %8:_(i32) = G_ADD %6, %3
;   G_STORE %8, %5 :: (volatile store (i32), align 4, addrspace 1)
;   %9:_(i32) = G_ADD %6, %4
;   %10:_(i1) = G_ICMP intpred(ne), %9, %2
;   unroll(1) G_BRCOND %10, %bb.1, %bb.2
; bb.2:
;   G_RETURN
; # After sink, in "count_covers_all"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(i32) = G_CONSTANT 1
;   %2:_(p1) = G_ARGUMENT 0
;   G_STORE %0, %2 :: (volatile store (i32), align 4, addrspace 1)
;   G_STORE %1, %2 :: (volatile store (i32), align 4, addrspace 1)
;   G_RETURN
