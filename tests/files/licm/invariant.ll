; A load from memory that nothing writes leaves a loop of any length, with the root of its value.
define amdgpu_kernel void @k(ptr addrspace(1) noalias align 32 %out, ptr addrspace(1) noalias align 32 %in, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = alloca float, addrspace(5)
  store float 0.0, ptr addrspace(5) %slot
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %trip]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %n
  br i1 %more, label %trip, label %done
trip:
  %from = getelementptr float, ptr addrspace(1) %in, i32 %lane
  %x = load float, ptr addrspace(1) %from
  %term = call afn float @llvm.sqrt.f32(float %x)
  %old = load float, ptr addrspace(5) %slot
  %new = fadd float %old, %term
  store float %new, ptr addrspace(5) %slot
  br label %head
done:
  %total = load float, ptr addrspace(5) %slot
  store float %total, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after licm
; # After licm, in "k"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(i32) = G_CONSTANT 1
;   %2:_(f32) = G_FCONSTANT 0x00000000
;   %3:_(i32) = G_CONSTANT 2
;   %4:_(i64) = G_CONSTANT 16
;   %5:_(p4) = G_AMDGPU_KERNARG_SEGMENT_PTR
;   %6:_(<4 x i32>) = G_LOAD %5 :: (invariant load (<4 x i32>), align 16, addrspace 4)
;   %7:_(i32), %8:_(i32), %9:_(i32), %10:_(i32) = G_UNMERGE_VALUES %6
;   %11:_(i64) = G_MERGE_VALUES %7, %8
;   %12:_(p1) = G_INTTOPTR %11
;   %13:_(i64) = G_MERGE_VALUES %9, %10
;   %14:_(p1) = G_INTTOPTR %13
;   %15:_(p4) = G_PTR_ADD %5, %4
;   %16:_(i32) = G_LOAD %15 :: (invariant load (i32), align 16, addrspace 4)
;   %17:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %18:_(i1) = G_ICMP intpred(ugt), %16, %0
;   G_BRCOND %18, %bb.1, %bb.3
; bb.1:
;   %19:_(i32) = G_SHL %17, %3
;   %20:_(i64) = G_MERGE_VALUES %19, %0
;   %21:_(p1) = G_PTR_ADD %14, %20
;   %22:_(f32) = G_LOAD %21 :: (invariant unclobbered load (f32), align 4, addrspace 1)
;   %23:_(f32) = afn G_AMDGPU_SQRT %22
;   G_BR %bb.2
; bb.2:
;   %24:_(f32) = PHI %2, %bb.1, %26, %bb.2
;   %25:_(i32) = PHI %0, %bb.1, %27, %bb.2
;   %26:_(f32) = G_FADD %24, %23
;   %27:_(i32) = G_ADD %25, %1
;   %28:_(i1) = G_ICMP intpred(ult), %27, %16
;   G_BRCOND %28, %bb.2, %bb.3
; bb.3:
;   %29:_(f32) = PHI %2, %bb.0, %26, %bb.2
;   G_STORE %29, %12 :: (store (f32), align 16, addrspace 1)
;   G_RETURN
