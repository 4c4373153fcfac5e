; The cases that only choose a value become selects. The one that stores keeps its branch.
define i32 @f(i32 %x, <2 x i32> %v, ptr addrspace(1) %p) {
entry:
  switch i32 %x, label %join [i32 0, label %low i32 1, label %high i32 2, label %sum i32 7, label %store]
low:
  %a = extractelement <2 x i32> %v, i32 0
  br label %join
high:
  %b = extractelement <2 x i32> %v, i32 1
  br label %join
sum:
  %c = add i32 %x, %x
  br label %join
store:
  store i32 %x, ptr addrspace(1) %p
  br label %join
join:
  %r = phi i32 [%x, %entry], [%a, %low], [%b, %high], [%c, %sum], [1, %store]
  ret i32 %r
}

; RUN: gisel compile - --mcpu gfx1100 --print-after irtranslator
; # After irtranslator, in "f"
; bb.0:
;   %0:_(i32) = G_CONSTANT 7
;   %1:_(i32) = G_ARGUMENT 0
;   %2:_(<2 x i32>) = G_ARGUMENT 1
;   %3:_(p1) = G_ARGUMENT 2
;   %4:_(i32) = G_CONSTANT 0
;   %5:_(i32) = G_CONSTANT 1
;   %6:_(i32) = G_CONSTANT 2
;   %7:_(i32) = G_CONSTANT 7
;   %8:_(i1) = G_ICMP intpred(eq), %1, %0
;   G_BRCOND %8, %bb.2, %bb.1
; bb.1:
;   %9:_(i32) = G_ADD %1, %1
;   %10:_(i32) = G_EXTRACT_VECTOR_ELT %2, %4
;   %11:_(i32) = G_EXTRACT_VECTOR_ELT %2, %5
;   %12:_(i1) = G_ICMP intpred(eq), %1, %4
;   %13:_(i1) = G_ICMP intpred(eq), %1, %5
;   %14:_(i1) = G_ICMP intpred(eq), %1, %6
;   %15:_(i32) = G_SELECT %12, %10, %1
;   %16:_(i32) = G_SELECT %13, %11, %15
;   %17:_(i32) = G_SELECT %14, %9, %16
;   G_BR %bb.3
; bb.2:
;   G_STORE %1, %3 :: (store (i32), align 4, addrspace 1)
;   G_BR %bb.3
; bb.3:
;   %18:_(i32) = PHI %17, %bb.1, %5, %bb.2
;   G_RETURN %18
