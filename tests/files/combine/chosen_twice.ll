; The phi has already chosen as the first select does. The second chooses the other way, and stays.
define i32 @f(ptr addrspace(1) %p, i32 %y, i1 %c) {
entry:
  br i1 %c, label %side, label %join
side:
  %x = load i32, ptr addrspace(1) %p
  br label %join
join:
  %phi = phi i32 [ %x, %side ], [ %y, %entry ]
  %same = select i1 %c, i32 %phi, i32 %y
  %other = select i1 %c, i32 %y, i32 %phi
  %both = sub i32 %same, %other
  ret i32 %both
}

; RUN: gisel compile - --mcpu gfx1100 --print-after combine
; # After combine, in "f"
; bb.0:
;   %0:_(p1) = G_ARGUMENT 0
;   %1:_(i32) = G_ARGUMENT 1
;   %2:_(i1) = G_ARGUMENT 2
;   G_BRCOND %2, %bb.1, %bb.2
; bb.1:
;   %3:_(i32) = G_LOAD %0 :: (load (i32), align 4, addrspace 1)
;   G_BR %bb.2
; bb.2:
;   %4:_(i32) = PHI %1, %bb.0, %3, %bb.1
;   %5:_(i32) = G_SELECT %2, %1, %4
;   %6:_(i32) = G_SUB %4, %5
;   G_RETURN %6
