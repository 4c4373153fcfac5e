; A flat pointer into one address space gets that space. One that may point into two stays flat.
@shared = addrspace(3) global [64 x float] undef, align 16

define amdgpu_kernel void @k(ptr %out, i1 %c) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %flat = addrspacecast ptr addrspace(3) @shared to ptr
  %from = getelementptr float, ptr %flat, i32 %lane
  %x = load float, ptr %from
  store float %x, ptr %out
  %either = select i1 %c, ptr %out, ptr %flat
  store float 1.0, ptr %either
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after infer-spaces
; # After infer-spaces, in "k"
; bb.0:
;   %0:_(p0) = G_ARGUMENT 0
;   %1:_(p1) = G_ADDRSPACE_CAST %0
;   %2:_(i1) = G_ARGUMENT 1
;   %3:_(p3) = G_GLOBAL_VALUE @shared
;   %4:_(i64) = G_CONSTANT 2
;   %5:_(f32) = G_FCONSTANT 0x3F800000
;   %6:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %7:_(p0) = G_ADDRSPACE_CAST %3
;   %8:_(i64) = G_SEXT %6
;   %9:_(i64) = G_SHL %8, %4
;   %10:_(i32) = G_TRUNC %9
;   %11:_(p3) = G_PTR_ADD %3, %10
;   %12:_(f32) = G_LOAD %11 :: (load (f32), align 4, addrspace 3)
;   G_STORE %12, %1 :: (store (f32), align 4, addrspace 1)
;   %13:_(p0) = G_SELECT %2, %0, %7
;   G_STORE %5, %13 :: (store (f32), align 4)
;   G_RETURN
