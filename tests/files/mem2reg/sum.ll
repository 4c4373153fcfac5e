; A stack slot that a loop updates becomes a phi.
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
entry:
  %slot = alloca float, addrspace(5)
  store float 0.0, ptr addrspace(5) %slot
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %trip]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %n
  br i1 %more, label %trip, label %done
trip:
  %term = uitofp i32 %i to float
  %old = load float, ptr addrspace(5) %slot
  %new = fadd float %old, %term
  store float %new, ptr addrspace(5) %slot
  br label %head
done:
  %total = load float, ptr addrspace(5) %slot
  store float %total, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after mem2reg
; # After mem2reg, in "k"
; bb.0:
;   %0:_(p1) = G_ARGUMENT 0
;   %1:_(i32) = G_ARGUMENT 1
;   %2:_(f32) = G_FCONSTANT 0x00000000
;   %3:_(i32) = G_CONSTANT 0
;   %4:_(i32) = G_CONSTANT 1
;   G_BR %bb.1
; bb.1:
;   %5:_(f32) = PHI %2, %bb.0, %10, %bb.2
;   %6:_(i32) = PHI %3, %bb.0, %7, %bb.2
;   %7:_(i32) = G_ADD %6, %4
;   %8:_(i1) = G_ICMP intpred(ult), %6, %1
;   G_BRCOND %8, %bb.2, %bb.3
; bb.2:
;   %9:_(f32) = G_UITOFP %6
;   %10:_(f32) = G_FADD %5, %9
;   G_BR %bb.1
; bb.3:
;   G_STORE %5, %0 :: (store (f32), align 4, addrspace 1)
;   G_RETURN
