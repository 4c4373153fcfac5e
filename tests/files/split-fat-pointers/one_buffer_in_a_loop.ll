; Lanes walk one buffer by different steps. Only the offset needs phis, so no waterfall loop is made.
define amdgpu_kernel void @walk(ptr addrspace(8) %resource, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %start = addrspacecast ptr addrspace(8) %resource to ptr addrspace(7)
  br label %loop
loop:
  %p = phi ptr addrspace(7) [%start, %entry], [%next, %loop]
  %far = getelementptr inbounds i32, ptr addrspace(7) %p, i32 4
  %step = load i32, ptr addrspace(7) %far
  %near = getelementptr i32, ptr addrspace(7) %p, i32 %step
  %is_near = icmp ult i32 %step, %id
  %next = select i1 %is_near, ptr addrspace(7) %near, ptr addrspace(7) %far
  %again = icmp ne i32 %step, %n
  br i1 %again, label %loop, label %done
done:
  store i32 %id, ptr addrspace(7) %next
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after split-fat-pointers
; # After split-fat-pointers, in "walk"
; bb.0:
;   %0:_(p8) = G_ARGUMENT 0
;   %1:_(i32) = G_ARGUMENT 1
;   %2:_(i160) = G_CONSTANT 16, 0, 0
;   %3:_(i160) = G_CONSTANT 2, 0, 0
;   %4:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %5:_(p7) = G_ADDRSPACE_CAST %0
;   %6:_(i32) = G_CONSTANT 0
;   G_BR %bb.1
; bb.1:
;   %7:_(i32) = PHI %6, %bb.0, %23, %bb.1
;   %8:_(i160) = G_ZEXT %7
;   %9:_(p7) = nuw G_PTR_ADD %5, %8
;   %10:_(i32) = G_CONSTANT 16
;   %11:_(i32) = nuw G_ADD %7, %10
;   %12:_(i160) = G_ZEXT %11
;   %13:_(p7) = nuw G_PTR_ADD %5, %12
;   %14:_(i32) = G_LOAD %13 :: (load (i32), align 4, addrspace 7)
;   %15:_(i160) = G_SEXT %14
;   %16:_(i160) = G_SHL %15, %3
;   %17:_(i32) = G_CONSTANT 2
;   %18:_(i32) = G_SHL %14, %17
;   %19:_(i32) = G_ADD %7, %18
;   %20:_(i160) = G_ZEXT %19
;   %21:_(p7) = nuw G_PTR_ADD %5, %20
;   %22:_(i1) = G_ICMP intpred(ult), %14, %4
;   %23:_(i32) = G_SELECT %22, %19, %11
;   %24:_(i160) = G_ZEXT %23
;   %25:_(p7) = nuw G_PTR_ADD %5, %24
;   %26:_(i1) = G_ICMP intpred(ne), %14, %1
;   G_BRCOND %26, %bb.1, %bb.2
; bb.2:
;   G_STORE %4, %25 :: (store (i32), align 4, addrspace 7)
;   G_RETURN
