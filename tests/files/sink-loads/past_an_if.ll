; The loads of a tile from local memory move down past an `if` that writes nothing.
@shared = addrspace(3) global [64 x float] undef, align 16

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %early = load <32 x float>, ptr addrspace(3) @shared, align 16
  %is_first = icmp eq i32 %lane, 0
  br i1 %is_first, label %first, label %rest
first:
  %far = load float, ptr addrspace(1) %in
  br label %rest
rest:
  %x = phi float [0.0, %entry], [%far, %first]
  %sum = insertelement <32 x float> %early, float %x, i32 0
  store <32 x float> %sum, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after sink-loads
; # After sink-loads, in "k"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(f32) = G_FCONSTANT 0x00000000
;   %2:_(p1) = G_ARGUMENT 0
;   %3:_(p1) = G_ARGUMENT 1
;   %4:_(p3) = G_GLOBAL_VALUE @shared
;   %5:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %6:_(i1) = G_ICMP intpred(eq), %5, %0
;   G_BRCOND %6, %bb.1, %bb.2
; bb.1:
;   %7:_(f32) = G_LOAD %3 :: (unclobbered load (f32), align 4, addrspace 1)
;   G_BR %bb.2
; bb.2:
;   %8:_(f32) = PHI %1, %bb.0, %7, %bb.1
;   %9:_(<32 x f32>) = G_LOAD %4 :: (load (<32 x f32>), align 16, addrspace 3)
;   %10:_(<32 x f32>) = G_INSERT_VECTOR_ELT %9, %8, %0
;   G_STORE %10, %2 :: (store (<32 x f32>), align 128, addrspace 1)
;   G_RETURN
