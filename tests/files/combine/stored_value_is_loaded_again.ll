; An overlapping store, one that may alias, a barrier and an acquire may each change the word.
define amdgpu_kernel void @across(ptr addrspace(1) %out, ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %n) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %lane
  store i32 %n, ptr addrspace(1) %at
  %across = getelementptr i8, ptr addrspace(1) %at, i32 3
  store i8 1, ptr addrspace(1) %across
  %again = load i32, ptr addrspace(1) %at
  store i32 %again, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @may_alias(ptr addrspace(1) %out, ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %n) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %lane
  store i32 %n, ptr addrspace(1) %at
  store i8 1, ptr addrspace(1) %q
  %again = load i32, ptr addrspace(1) %at
  store i32 %again, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @barrier(ptr addrspace(1) %out, ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %n) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %lane
  store i32 %n, ptr addrspace(1) %at
  call void @llvm.amdgcn.s.barrier()
  %again = load i32, ptr addrspace(1) %at
  store i32 %again, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @acquire(ptr addrspace(1) %out, ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %n) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %lane
  store i32 %n, ptr addrspace(1) %at
  fence acquire
  %again = load i32, ptr addrspace(1) %at
  store i32 %again, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after combine
; # After combine, in "across"
; bb.0:
;   %0:_(i32) = G_CONSTANT 2
;   %1:_(i64) = G_CONSTANT 3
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
;   %11:_(i32) = G_LOAD %9 :: (load (i32), align 4, addrspace 1)
;   G_STORE %11, %3 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
; # After combine, in "may_alias"
; bb.0:
;   %0:_(i32) = G_CONSTANT 2
;   %1:_(i8) = G_CONSTANT 1
;   %2:_(p1) = G_ARGUMENT 0
;   %3:_(p1) = G_ARGUMENT 1
;   %4:_(p1) = G_ARGUMENT 2
;   %5:_(i32) = G_ARGUMENT 3
;   %6:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %7:_(i32) = G_SHL %6, %0
;   %8:_(i64) = G_ZEXT %7
;   %9:_(p1) = G_PTR_ADD %3, %8
;   G_STORE %5, %9 :: (store (i32), align 4, addrspace 1)
;   G_STORE %1, %4 :: (store (i8), align 1, addrspace 1)
;   %10:_(i32) = G_LOAD %9 :: (load (i32), align 4, addrspace 1)
;   G_STORE %10, %2 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
; # After combine, in "barrier"
; bb.0:
;   %0:_(i32) = G_CONSTANT 2
;   %1:_(p1) = G_ARGUMENT 0
;   %2:_(p1) = G_ARGUMENT 1
;   %3:_(i32) = G_ARGUMENT 3
;   %4:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %5:_(i32) = G_SHL %4, %0
;   %6:_(i64) = G_ZEXT %5
;   %7:_(p1) = G_PTR_ADD %2, %6
;   G_STORE %3, %7 :: (store (i32), align 4, addrspace 1)
;   G_AMDGPU_S_BARRIER
;   %8:_(i32) = G_LOAD %7 :: (load (i32), align 4, addrspace 1)
;   G_STORE %8, %1 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
; # After combine, in "acquire"
; bb.0:
;   %0:_(i32) = G_CONSTANT 2
;   %1:_(p1) = G_ARGUMENT 0
;   %2:_(p1) = G_ARGUMENT 1
;   %3:_(i32) = G_ARGUMENT 3
;   %4:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %5:_(i32) = G_SHL %4, %0
;   %6:_(i64) = G_ZEXT %5
;   %7:_(p1) = G_PTR_ADD %2, %6
;   G_STORE %3, %7 :: (store (i32), align 4, addrspace 1)
;   G_FENCE 4, 1
;   %8:_(i32) = G_LOAD %7 :: (load (i32), align 4, addrspace 1)
;   G_STORE %8, %1 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
