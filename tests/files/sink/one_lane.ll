; Work for one lane goes behind its branch, but a load does not pass a store to its memory.
@shared = addrspace(3) global [64 x float] undef, align 16

define amdgpu_kernel void @sunk(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %x = load float, ptr addrspace(3) @shared
  %is_first = icmp eq i32 %lane, 0
  br i1 %is_first, label %first, label %rest
first:
  store float %x, ptr addrspace(1) %out
  br label %rest
rest:
  ret void
}

define amdgpu_kernel void @kept(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %x = load float, ptr addrspace(3) @shared
  store float 1.0, ptr addrspace(3) @shared
  %is_first = icmp eq i32 %lane, 0
  br i1 %is_first, label %first, label %rest
first:
  store float %x, ptr addrspace(1) %out
  br label %rest
rest:
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after sink
; # After sink, in "sunk"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(p1) = G_ARGUMENT 0
;   %2:_(p3) = G_GLOBAL_VALUE @shared
;   %3:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %4:_(i1) = G_ICMP intpred(eq), %3, %0
;   G_BRCOND %4, %bb.1, %bb.2
; bb.1:
;   %5:_(f32) = G_LOAD %2 :: (load (f32), align 16, addrspace 3)
;   G_STORE %5, %1 :: (store (f32), align 4, addrspace 1)
;   G_BR %bb.2
; bb.2:
;   G_RETURN
; # After sink, in "kept"
; bb.0:
;   %0:_(f32) = G_FCONSTANT 0x3F800000
;   %1:_(i32) = G_CONSTANT 0
;   %2:_(p1) = G_ARGUMENT 0
;   %3:_(p3) = G_GLOBAL_VALUE @shared
;   %4:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %5:_(f32) = G_LOAD %3 :: (load (f32), align 16, addrspace 3)
;   G_STORE %0, %3 :: (store (f32), align 16, addrspace 3)
;   %6:_(i1) = G_ICMP intpred(eq), %4, %1
;   G_BRCOND %6, %bb.1, %bb.2
; bb.1:
;   G_STORE %5, %2 :: (store (f32), align 4, addrspace 1)
;   G_BR %bb.2
; bb.2:
;   G_RETURN
