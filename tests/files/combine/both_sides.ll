; What both sides compute goes before the branch. What one side computes stays.
define void @f(ptr addrspace(1) %p, i32 %x, i1 %c) {
  br i1 %c, label %yes, label %no
yes:
  %square = mul i32 %x, %x
  %odd = or i32 %square, 1
  %more = add i32 %odd, %x
  store i32 %more, ptr addrspace(1) %p
  ret void
no:
  %again = mul i32 %x, %x
  %same = or i32 %again, 1
  store i32 %same, ptr addrspace(1) %p
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after combine
; # After combine, in "f"
; bb.0:
;   %0:_(i32) = G_CONSTANT 1
;   %1:_(p1) = G_ARGUMENT 0
;   %2:_(i32) = G_ARGUMENT 1
;   %3:_(i1) = G_ARGUMENT 2
;   %4:_(i32) = G_MUL %2, %2
;   %5:_(i32) = G_OR %4, %0
;   G_BRCOND %3, %bb.1, %bb.2
; bb.1:
;   %6:_(i32) = G_ADD %5, %2
;   G_STORE %6, %1 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
; bb.2:
;   G_STORE %5, %1 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
