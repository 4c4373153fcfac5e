; A load that the loop may change stays in it.
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %n) {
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
  %from = getelementptr float, ptr addrspace(1) %p, i32 %lane
  %term = load float, ptr addrspace(1) %from
  %into = getelementptr float, ptr addrspace(1) %q, i32 %i
  store float 1.0, ptr addrspace(1) %into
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
;   %4:_(f32) = G_FCONSTANT 0x3F800000
;   %5:_(i64) = G_CONSTANT 16
;   %6:_(i64) = G_CONSTANT 24
;   %7:_(i32) = G_CONSTANT 31
;   %8:_(p4) = G_AMDGPU_KERNARG_SEGMENT_PTR
;   %9:_(<4 x i32>) = G_LOAD %8 :: (invariant load (<4 x i32>), align 16, addrspace 4)
;   %10:_(i32), %11:_(i32), %12:_(i32), %13:_(i32) = G_UNMERGE_VALUES %9
;   %14:_(i64) = G_MERGE_VALUES %10, %11
;   %15:_(p1) = G_INTTOPTR %14
;   %16:_(i64) = G_MERGE_VALUES %12, %13
;   %17:_(p1) = G_INTTOPTR %16
;   %18:_(p4) = G_PTR_ADD %8, %5
;   %19:_(i64) = G_LOAD %18 :: (invariant load (i64), align 16, addrspace 4)
;   %20:_(p1) = G_INTTOPTR %19
;   %21:_(p4) = G_PTR_ADD %8, %6
;   %22:_(i32) = G_LOAD %21 :: (invariant load (i32), align 8, addrspace 4)
;   %23:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %24:_(i1) = G_ICMP intpred(ugt), %22, %0
;   G_BRCOND %24, %bb.1, %bb.3
; bb.1:
;   %25:_(i32) = G_SHL %23, %3
;   %26:_(i64) = G_MERGE_VALUES %25, %0
;   %27:_(p1) = G_PTR_ADD %17, %26
;   G_BR %bb.2
; bb.2:
;   %28:_(f32) = PHI %2, %bb.1, %35, %bb.2
;   %29:_(i32) = PHI %0, %bb.1, %36, %bb.2
;   %30:_(f32) = G_LOAD %27 :: (load (f32), align 4, addrspace 1)
;   %31:_(i32) = G_ASHR %29, %7
;   %32:_(i64) = G_MERGE_VALUES %29, %31
;   %33:_(i64) = G_SHL %32, %3
;   %34:_(p1) = G_PTR_ADD %20, %33
;   G_STORE %4, %34 :: (store (f32), align 4, addrspace 1)
;   %35:_(f32) = G_FADD %28, %30
;   %36:_(i32) = G_ADD %29, %1
;   %37:_(i1) = G_ICMP intpred(ult), %36, %22
;   G_BRCOND %37, %bb.2, %bb.3
; bb.3:
;   %38:_(f32) = PHI %2, %bb.0, %35, %bb.2
;   G_STORE %38, %15 :: (store (f32), align 4, addrspace 1)
;   G_RETURN
