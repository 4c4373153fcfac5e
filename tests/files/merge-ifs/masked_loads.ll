; The third load joins the first, past one with another mask. The last stays behind the store.
define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %near = icmp ult i32 %lane, %n
  %later = icmp ne i32 %lane, 0
  br i1 %near, label %side0, label %join0
side0:
  %a = load i32, ptr addrspace(1) %p
  br label %join0
join0:
  %x = phi i32 [0, %entry], [%a, %side0]
  %p1 = getelementptr i32, ptr addrspace(1) %p, i32 9
  br i1 %later, label %side1, label %join1
side1:
  %b = load i32, ptr addrspace(1) %p1
  br label %join1
join1:
  %y = phi i32 [0, %join0], [%b, %side1]
  %p2 = getelementptr i32, ptr addrspace(1) %p, i32 1
  br i1 %near, label %side2, label %join2
side2:
  %c = load i32, ptr addrspace(1) %p2
  br label %join2
join2:
  %z = phi i32 [0, %join1], [%c, %side2]
  store i32 %y, ptr addrspace(1) %p
  br i1 %near, label %side3, label %join3
side3:
  %d = load i32, ptr addrspace(1) %p1
  br label %join3
join3:
  %w = phi i32 [%z, %join2], [%d, %side3]
  %sum = add i32 %x, %w
  store i32 %sum, ptr addrspace(1) %p2
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after merge-ifs
; # After merge-ifs, in "k"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(i64) = G_CONSTANT 36
;   %2:_(i64) = G_CONSTANT 4
;   %3:_(p1) = G_ARGUMENT 0
;   %4:_(i32) = G_ARGUMENT 1
;   %5:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %6:_(i1) = G_ICMP intpred(ult), %5, %4
;   %7:_(i1) = G_ICMP intpred(ne), %5, %0
;   G_BRCOND %6, %bb.1, %bb.2
; bb.1:
;   %8:_(i32) = G_LOAD %3 :: (unclobbered load (i32), align 4, addrspace 1)
;   G_BR %bb.2
; bb.2:
;   %9:_(i32) = PHI %0, %bb.0, %8, %bb.1
;   %10:_(p1) = G_PTR_ADD %3, %1
;   G_BRCOND %7, %bb.3, %bb.4
; bb.3:
;   %11:_(i32) = G_LOAD %10 :: (unclobbered load (i32), align 4, addrspace 1)
;   G_BR %bb.4
; bb.4:
;   %12:_(i32) = PHI %0, %bb.2, %11, %bb.3
;   %13:_(p1) = G_PTR_ADD %3, %2
;   G_BRCOND %6, %bb.5, %bb.6
; bb.5:
;   %14:_(i32) = G_LOAD %13 :: (unclobbered load (i32), align 4, addrspace 1)
;   G_BR %bb.6
; bb.6:
;   %15:_(i32) = PHI %0, %bb.4, %14, %bb.5
;   G_STORE %12, %3 :: (store (i32), align 4, addrspace 1)
;   G_BRCOND %6, %bb.7, %bb.8
; bb.7:
;   %16:_(i32) = G_LOAD %10 :: (load (i32), align 4, addrspace 1)
;   G_BR %bb.8
; bb.8:
;   %17:_(i32) = PHI %15, %bb.6, %16, %bb.7
;   %18:_(i32) = G_ADD %9, %17
;   G_STORE %18, %13 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
; # After merge-ifs, in "k"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(i64) = G_CONSTANT 36
;   %2:_(i64) = G_CONSTANT 4
;   %3:_(p1) = G_ARGUMENT 0
;   %4:_(i32) = G_ARGUMENT 1
;   %5:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %6:_(i1) = G_ICMP intpred(ult), %5, %4
;   %7:_(i1) = G_ICMP intpred(ne), %5, %0
;   %8:_(p1) = G_PTR_ADD %3, %2
;   G_BRCOND %6, %bb.1, %bb.2
; bb.1:
;   %9:_(i32) = G_LOAD %3 :: (unclobbered load (i32), align 4, addrspace 1)
;   %10:_(i32) = G_LOAD %8 :: (unclobbered load (i32), align 4, addrspace 1)
;   G_BR %bb.2
; bb.2:
;   %11:_(i32) = PHI %0, %bb.0, %9, %bb.1
;   %12:_(i32) = PHI %0, %bb.0, %10, %bb.1
;   %13:_(p1) = G_PTR_ADD %3, %1
;   G_BRCOND %7, %bb.3, %bb.4
; bb.3:
;   %14:_(i32) = G_LOAD %13 :: (unclobbered load (i32), align 4, addrspace 1)
;   G_BR %bb.4
; bb.4:
;   %15:_(i32) = PHI %0, %bb.2, %14, %bb.3
;   G_BRCOND %6, %bb.5, %bb.6
; bb.5:
;   G_BR %bb.6
; bb.6:
;   G_STORE %15, %3 :: (store (i32), align 4, addrspace 1)
;   G_BRCOND %6, %bb.7, %bb.8
; bb.7:
;   %16:_(i32) = G_LOAD %13 :: (load (i32), align 4, addrspace 1)
;   G_BR %bb.8
; bb.8:
;   %17:_(i32) = PHI %12, %bb.6, %16, %bb.7
;   %18:_(i32) = G_ADD %11, %17
;   G_STORE %18, %8 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
