; A loop with few trips goes.
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
entry:
  %slot = alloca float, addrspace(5)
  store float 0.0, ptr addrspace(5) %slot
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %trip]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, 3
  br i1 %more, label %trip, label %done
trip:
  %from = getelementptr float, ptr addrspace(1) %in, i32 %i
  %term = load float, ptr addrspace(1) %from
  %old = load float, ptr addrspace(5) %slot
  %new = fadd float %old, %term
  store float %new, ptr addrspace(5) %slot
  br label %head
done:
  %total = load float, ptr addrspace(5) %slot
  store float %total, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after unroll
; # After unroll, in "k"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(i32) = G_CONSTANT 1
;   %2:_(i32) = G_CONSTANT 3
;   %3:_(f32) = G_FCONSTANT 0x00000000
;   %4:_(i32) = G_CONSTANT 2
;   %5:_(p1) = G_ARGUMENT 0
;   %6:_(p1) = G_ARGUMENT 1
;   G_BR %bb.1
; bb.1:
;   G_BR %bb.2
; bb.2:
;   %7:_(f32) = PHI %3, %bb.1, %13, %bb.4
;   %8:_(i32) = PHI %0, %bb.1, %14, %bb.4
;   G_BR %bb.3
; bb.3:
;   %9:_(i32) = G_SHL %8, %4
;   %10:_(i64) = G_ZEXT %9
;   %11:_(p1) = G_PTR_ADD %6, %10
;   %12:_(f32) = G_LOAD %11 :: (unclobbered load (f32), align 4, addrspace 1)
;   %13:_(f32) = G_FADD %7, %12
;   %14:_(i32) = G_ADD %8, %1
;   G_BR %bb.4
; bb.4:
;   %15:_(i1) = G_ICMP intpred(ult), %14, %2
;   G_BRCOND %15, %bb.2, %bb.5
; bb.5:
;   G_BR %bb.6
; bb.6:
;   G_STORE %13, %5 :: (store (f32), align 4, addrspace 1)
;   G_RETURN
; # After unroll, in "k"
; bb.0:
;   %0:_(f32) = G_FCONSTANT 0x00000000
;   %1:_(i64) = G_CONSTANT 4
;   %2:_(i64) = G_CONSTANT 8
;   %3:_(p1) = G_ARGUMENT 0
;   %4:_(p1) = G_ARGUMENT 1
;   G_BR %bb.1
; bb.1:
;   %5:_(f32) = G_LOAD %4 :: (unclobbered load (f32), align 4, addrspace 1)
;   %6:_(f32) = G_FADD %5, %0
;   %7:_(p1) = G_PTR_ADD %4, %1
;   %8:_(f32) = G_LOAD %7 :: (unclobbered load (f32), align 4, addrspace 1)
;   %9:_(f32) = G_FADD %6, %8
;   %10:_(p1) = G_PTR_ADD %4, %2
;   %11:_(f32) = G_LOAD %10 :: (unclobbered load (f32), align 4, addrspace 1)
;   %12:_(f32) = G_FADD %9, %11
;   G_BR %bb.2
; bb.2:
;   G_STORE %12, %3 :: (store (f32), align 4, addrspace 1)
;   G_RETURN
