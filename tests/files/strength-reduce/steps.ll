; An address steps, unless its index may wrap.
define amdgpu_kernel void @unit(ptr addrspace(1) noalias align 32 %out, ptr addrspace(1) noalias align 32 %in, i32 %n) {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  br label %trip
trip:
  %i = phi i32 [0, %entry], [%next, %trip]
  %old = phi i32 [0, %entry], [%new, %trip]
  %row = mul nsw i32 %i, 1
  %index = add nsw i32 %row, %group
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %index
  %term = load i32, ptr addrspace(1) %from
  %new = xor i32 %old, %term
  %next = add nsw i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %trip, label %done
done:
  store i32 %new, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @strided(ptr addrspace(1) noalias align 32 %out, ptr addrspace(1) noalias align 32 %in, i32 %n) {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  br label %trip
trip:
  %i = phi i32 [0, %entry], [%next, %trip]
  %old = phi i32 [0, %entry], [%new, %trip]
  %row = mul nsw i32 %i, %n
  %index = add nsw i32 %row, %group
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %index
  %term = load i32, ptr addrspace(1) %from
  %new = xor i32 %old, %term
  %next = add nsw i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %trip, label %done
done:
  store i32 %new, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @may_wrap(ptr addrspace(1) noalias align 32 %out, ptr addrspace(1) noalias align 32 %in, i32 %n) {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  br label %trip
trip:
  %i = phi i32 [0, %entry], [%next, %trip]
  %old = phi i32 [0, %entry], [%new, %trip]
  %row = mul i32 %i, %n
  %index = add i32 %row, %group
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %index
  %term = load i32, ptr addrspace(1) %from
  %new = xor i32 %old, %term
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %trip, label %done
done:
  store i32 %new, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after strength-reduce
; # After strength-reduce, in "unit"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(i32) = G_CONSTANT 1
;   %2:_(i32) = G_CONSTANT 2
;   %3:_(p1) = G_ARGUMENT 0
;   %4:_(p1) = G_ARGUMENT 1
;   %5:_(i32) = G_ARGUMENT 2
;   %6:_(i32) = G_AMDGPU_WORKGROUP_ID_X
;   G_BR %bb.1
; bb.1:
;   %7:_(i32) = PHI %0, %bb.0, %15, %bb.1
;   %8:_(i32) = PHI %0, %bb.0, %14, %bb.1
;   %9:_(i32) = nsw G_ADD %7, %6
;   %10:_(i64) = G_SEXT %9
;   %11:_(i64) = G_SHL %10, %2
;   %12:_(p1) = G_PTR_ADD %4, %11
;   %13:_(i32) = G_LOAD %12 :: (invariant unclobbered load (i32), align 4, addrspace 1)
;   %14:_(i32) = G_XOR %8, %13
;   %15:_(i32) = nsw G_ADD %7, %1
;   %16:_(i1) = G_ICMP intpred(ne), %15, %5
;   G_BRCOND %16, %bb.1, %bb.2
; bb.2:
;   G_STORE %14, %3 :: (store (i32), align 16, addrspace 1)
;   G_RETURN
; # After strength-reduce, in "unit"
; bb.0:
;   %0:_(i64) = G_CONSTANT 2
;   %1:_(i64) = G_CONSTANT 0
;   %2:_(i32) = G_CONSTANT 0
;   %3:_(i32) = G_CONSTANT 1
;   %4:_(p1) = G_ARGUMENT 0
;   %5:_(p1) = G_ARGUMENT 1
;   %6:_(i32) = G_ARGUMENT 2
;   %7:_(i32) = G_AMDGPU_WORKGROUP_ID_X
;   %8:_(i64) = G_SEXT %2
;   %9:_(i64) = G_SEXT %3
;   %10:_(i64) = G_SEXT %7
;   %11:_(i64) = G_ADD %9, %1
;   %12:_(i64) = G_ADD %8, %10
;   %13:_(i64) = G_SHL %12, %0
;   %14:_(i64) = G_SHL %11, %0
;   %15:_(p1) = G_PTR_ADD %5, %13
;   G_BR %bb.1
; bb.1:
;   %16:_(p1) = PHI %15, %bb.0, %24, %bb.1
;   %17:_(i32) = PHI %2, %bb.0, %22, %bb.1
;   %18:_(i32) = PHI %2, %bb.0, %21, %bb.1
;   %19:_(p1) = COPY %16
;   %20:_(i32) = G_LOAD %19 :: (invariant unclobbered load (i32), align 4, addrspace 1)
;   %21:_(i32) = G_XOR %18, %20
;   %22:_(i32) = nsw G_ADD %17, %3
;   %23:_(i1) = G_ICMP intpred(ne), %22, %6
;   %24:_(p1) = G_PTR_ADD %16, %14
;   G_BRCOND %23, %bb.1, %bb.2
; bb.2:
;   G_STORE %21, %4 :: (store (i32), align 16, addrspace 1)
;   G_RETURN
; # After strength-reduce, in "strided"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(i32) = G_CONSTANT 2
;   %2:_(i32) = G_CONSTANT 1
;   %3:_(p1) = G_ARGUMENT 0
;   %4:_(p1) = G_ARGUMENT 1
;   %5:_(i32) = G_ARGUMENT 2
;   %6:_(i32) = G_AMDGPU_WORKGROUP_ID_X
;   G_BR %bb.1
; bb.1:
;   %7:_(i32) = PHI %0, %bb.0, %16, %bb.1
;   %8:_(i32) = PHI %0, %bb.0, %15, %bb.1
;   %9:_(i32) = nsw G_MUL %7, %5
;   %10:_(i32) = nsw G_ADD %9, %6
;   %11:_(i64) = G_SEXT %10
;   %12:_(i64) = G_SHL %11, %1
;   %13:_(p1) = G_PTR_ADD %4, %12
;   %14:_(i32) = G_LOAD %13 :: (invariant unclobbered load (i32), align 4, addrspace 1)
;   %15:_(i32) = G_XOR %8, %14
;   %16:_(i32) = nsw G_ADD %7, %2
;   %17:_(i1) = G_ICMP intpred(ne), %16, %5
;   G_BRCOND %17, %bb.1, %bb.2
; bb.2:
;   G_STORE %15, %3 :: (store (i32), align 16, addrspace 1)
;   G_RETURN
; # After strength-reduce, in "strided"
; bb.0:
;   %0:_(i64) = G_CONSTANT 2
;   %1:_(i64) = G_CONSTANT 0
;   %2:_(i32) = G_CONSTANT 0
;   %3:_(i32) = G_CONSTANT 1
;   %4:_(p1) = G_ARGUMENT 0
;   %5:_(p1) = G_ARGUMENT 1
;   %6:_(i32) = G_ARGUMENT 2
;   %7:_(i32) = G_AMDGPU_WORKGROUP_ID_X
;   %8:_(i64) = G_SEXT %6
;   %9:_(i64) = G_SEXT %2
;   %10:_(i64) = G_SEXT %3
;   %11:_(i64) = G_MUL %9, %8
;   %12:_(i64) = G_MUL %10, %8
;   %13:_(i64) = G_SEXT %7
;   %14:_(i64) = G_ADD %12, %1
;   %15:_(i64) = G_ADD %11, %13
;   %16:_(i64) = G_SHL %15, %0
;   %17:_(i64) = G_SHL %14, %0
;   %18:_(p1) = G_PTR_ADD %5, %16
;   G_BR %bb.1
; bb.1:
;   %19:_(p1) = PHI %18, %bb.0, %27, %bb.1
;   %20:_(i32) = PHI %2, %bb.0, %25, %bb.1
;   %21:_(i32) = PHI %2, %bb.0, %24, %bb.1
;   %22:_(p1) = COPY %19
;   %23:_(i32) = G_LOAD %22 :: (invariant unclobbered load (i32), align 4, addrspace 1)
;   %24:_(i32) = G_XOR %21, %23
;   %25:_(i32) = nsw G_ADD %20, %3
;   %26:_(i1) = G_ICMP intpred(ne), %25, %6
;   %27:_(p1) = G_PTR_ADD %19, %17
;   G_BRCOND %26, %bb.1, %bb.2
; bb.2:
;   G_STORE %24, %4 :: (store (i32), align 16, addrspace 1)
;   G_RETURN
; # After strength-reduce, in "may_wrap"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(i32) = G_CONSTANT 2
;   %2:_(i32) = G_CONSTANT 1
;   %3:_(p1) = G_ARGUMENT 0
;   %4:_(p1) = G_ARGUMENT 1
;   %5:_(i32) = G_ARGUMENT 2
;   %6:_(i32) = G_AMDGPU_WORKGROUP_ID_X
;   G_BR %bb.1
; bb.1:
;   %7:_(i32) = PHI %0, %bb.0, %16, %bb.1
;   %8:_(i32) = PHI %0, %bb.0, %15, %bb.1
;   %9:_(i32) = G_MUL %7, %5
;   %10:_(i32) = G_ADD %9, %6
;   %11:_(i64) = G_SEXT %10
;   %12:_(i64) = G_SHL %11, %1
;   %13:_(p1) = G_PTR_ADD %4, %12
;   %14:_(i32) = G_LOAD %13 :: (invariant unclobbered load (i32), align 4, addrspace 1)
;   %15:_(i32) = G_XOR %8, %14
;   %16:_(i32) = G_ADD %7, %2
;   %17:_(i1) = G_ICMP intpred(ne), %16, %5
;   G_BRCOND %17, %bb.1, %bb.2
; bb.2:
;   G_STORE %15, %3 :: (store (i32), align 16, addrspace 1)
;   G_RETURN
