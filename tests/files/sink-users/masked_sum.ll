; The square of the first load moves below the second, so that both loads are in flight at once.
define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %m, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %has.x = icmp ult i32 %id, %m
  br i1 %has.x, label %load.x, label %between
load.x:
  %x = load float, ptr addrspace(1) %p
  br label %between
between:
  %a = phi float [0.0, %entry], [%x, %load.x]
  %square = fmul float %a, %a
  %has.y = icmp ult i32 %id, %n
  br i1 %has.y, label %load.y, label %end
load.y:
  %y = load float, ptr addrspace(1) %q
  br label %end
end:
  %b = phi float [0.0, %between], [%y, %load.y]
  %sum = fadd float %square, %b
  store float %sum, ptr addrspace(1) %p
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after sink-users
; # After sink-users, in "k"
; bb.0:
;   %0:_(f32) = G_FCONSTANT 0x00000000
;   %1:_(p1) = G_ARGUMENT 0
;   %2:_(p1) = G_ARGUMENT 1
;   %3:_(i32) = G_ARGUMENT 2
;   %4:_(i32) = G_ARGUMENT 3
;   %5:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %6:_(i1) = G_ICMP intpred(ult), %5, %3
;   G_BRCOND %6, %bb.1, %bb.2
; bb.1:
;   %7:_(f32) = G_LOAD %1 :: (unclobbered load (f32), align 4, addrspace 1)
;   G_BR %bb.2
; bb.2:
;   %8:_(f32) = PHI %0, %bb.0, %7, %bb.1
;   %9:_(i1) = G_ICMP intpred(ult), %5, %4
;   G_BRCOND %9, %bb.3, %bb.4
; bb.3:
;   %10:_(f32) = G_LOAD %2 :: (unclobbered load (f32), align 4, addrspace 1)
;   G_BR %bb.4
; bb.4:
;   %11:_(f32) = PHI %0, %bb.2, %10, %bb.3
;   %12:_(f32) = G_FMUL %8, %8
;   %13:_(f32) = G_FADD %12, %11
;   G_STORE %13, %1 :: (store (f32), align 4, addrspace 1)
;   G_RETURN
