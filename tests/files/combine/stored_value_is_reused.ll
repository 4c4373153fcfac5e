; A store beside the word, or to another address space, does not change it.
@shared = addrspace(3) global [64 x float] undef, align 16

define amdgpu_kernel void @beside(ptr addrspace(1) %out, ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %n) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %lane
  store i32 %n, ptr addrspace(1) %at
  %beside = getelementptr i8, ptr addrspace(1) %at, i32 4
  store i8 1, ptr addrspace(1) %beside
  %again = load i32, ptr addrspace(1) %at
  store i32 %again, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @other_space(ptr addrspace(1) %out, ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %n) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %lane
  store i32 %n, ptr addrspace(1) %at
  store i8 1, ptr addrspace(3) @shared
  %again = load i32, ptr addrspace(1) %at
  store i32 %again, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after combine
; # After combine, in "beside"
; bb.0:
;   %0:_(i32) = G_CONSTANT 2
;   %1:_(i64) = G_CONSTANT 4
;   %2:_(i8) = G_CONSTANT 1
;   %3:_(p1) = G_ARGUMENT 0
;   %4:_(p1) = G_ARGUMENT 1
;   %5:_(i32) = G_ARGUMENT 3
;   %6:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %7:_(i32) = G_SHL %6, %0
;   %8:_(i64) = G_ZEXT %7
;   %9:_(p1) = G_PTR_ADD %4, %8
;   G_STORE %5, %9 :: (store (i32), align 4, addrspace 1)
;   %10:_(p1) = G_PTR_ADD %9, %1
;   G_STORE %2, %10 :: (store (i8), align 1, addrspace 1)
;   G_STORE %5, %3 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
; # After combine, in "other_space"
; bb.0:
;   %0:_(i32) = G_CONSTANT 2
;   %1:_(i8) = G_CONSTANT 1
;   %2:_(p1) = G_ARGUMENT 0
;   %3:_(p1) = G_ARGUMENT 1
;   %4:_(i32) = G_ARGUMENT 3
;   %5:_(p3) = G_GLOBAL_VALUE @shared
;   %6:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %7:_(i32) = G_SHL %6, %0
;   %8:_(i64) = G_ZEXT %7
;   %9:_(p1) = G_PTR_ADD %3, %8
;   G_STORE %4, %9 :: (store (i32), align 4, addrspace 1)
;   G_STORE %1, %5 :: (store (i8), align 16, addrspace 3)
;   G_STORE %4, %2 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
