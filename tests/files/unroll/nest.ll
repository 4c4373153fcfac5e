; A loop that ends with another is unrolled.
define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %latch]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, 3
  br i1 %more, label %inner, label %done
inner:
  %j = phi i32 [0, %head], [%j1, %work]
  %j1 = add i32 %j, 1
  %again = icmp ult i32 %j, 2
  br i1 %again, label %work, label %latch
work:
  %cell = getelementptr [2 x i32], ptr addrspace(1) %p, i32 %i, i32 %j
  store i32 %n, ptr addrspace(1) %cell
  br label %inner
latch:
  br label %head
done:
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after legalizer
; # After legalizer, in "k"
; bb.0:
;   %0:_(i64) = G_CONSTANT 8
;   %1:_(i64) = G_CONSTANT 16
;   %2:_(p4) = G_AMDGPU_KERNARG_SEGMENT_PTR
;   %3:_(i64) = G_LOAD %2 :: (invariant load (i64), align 16, addrspace 4)
;   %4:_(p1) = G_INTTOPTR %3
;   %5:_(p4) = G_PTR_ADD %2, %0
;   %6:_(i32) = G_LOAD %5 :: (invariant load (i32), align 8, addrspace 4)
;   %7:_(<4 x i32>) = G_MERGE_VALUES %6, %6, %6, %6
;   G_STORE %7, %4 :: (store (<4 x i32>), align 4, addrspace 1)
;   %8:_(p1) = G_PTR_ADD %4, %1
;   %9:_(i64) = G_MERGE_VALUES %6, %6
;   G_STORE %9, %8 :: (store (i64), align 4, addrspace 1)
;   G_RETURN
