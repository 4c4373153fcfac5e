; Arguments stay whole until the Legalizer gives them their registers.
define <4 x i8> @f(<4 x i8> %x) {
  ret <4 x i8> %x
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %x) {
  store i64 %x, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after calling-conventions,legalizer
; # After calling-conventions, in "f"
; bb.0:
;   %0:_(<4 x i8>) = G_ARGUMENT 0
;   G_RETURN %0
; # After calling-conventions, in "k"
; bb.0:
;   %0:_(p1) = G_ARGUMENT 0
;   %1:_(i64) = G_ARGUMENT 1
;   G_STORE %1, %0 :: (store (i64), align 8, addrspace 1)
;   G_RETURN
; # After legalizer, in "f"
; bb.0:
;   %0:_(i32) = G_AMDGPU_ARGUMENT_WORD 0
;   %1:_(i32) = G_AMDGPU_ARGUMENT_WORD 1
;   %2:_(i32) = G_AMDGPU_ARGUMENT_WORD 2
;   %3:_(i32) = G_AMDGPU_ARGUMENT_WORD 3
;   G_RETURN %0, %1, %2, %3
; # After legalizer, in "k"
; bb.0:
;   %0:_(p4) = G_AMDGPU_KERNARG_SEGMENT_PTR
;   %1:_(<4 x i32>) = G_LOAD %0 :: (invariant load (<4 x i32>), align 16, addrspace 4)
;   %2:_(i32), %3:_(i32), %4:_(i32), %5:_(i32) = G_UNMERGE_VALUES %1
;   %6:_(i64) = G_MERGE_VALUES %2, %3
;   %7:_(p1) = G_INTTOPTR %6
;   %8:_(i64) = G_MERGE_VALUES %4, %5
;   G_STORE %8, %7 :: (store (i64), align 8, addrspace 1)
;   G_RETURN
