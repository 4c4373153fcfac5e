; Once the loop is unrolled, the array has only constant indices, and no stack slot is left.
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %array = alloca [4 x float], addrspace(5)
  %slot = alloca float, addrspace(5)
  store float 0.0, ptr addrspace(5) %slot
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %trip]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, 4
  br i1 %more, label %trip, label %done
trip:
  %at = getelementptr float, ptr addrspace(5) %array, i32 %i
  %float = uitofp i32 %lane to float
  store float %float, ptr addrspace(5) %at
  %half = lshr i32 %i, 1
  %from = getelementptr float, ptr addrspace(5) %array, i32 %half
  %term = load float, ptr addrspace(5) %from
  %old = load float, ptr addrspace(5) %slot
  %new = fadd float %old, %term
  store float %new, ptr addrspace(5) %slot
  br label %head
done:
  %total = load float, ptr addrspace(5) %slot
  store float %total, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after legalizer
; # After legalizer, in "k"
; bb.0:
;   %0:_(f32) = G_FCONSTANT 0x00000000
;   %1:_(p4) = G_AMDGPU_KERNARG_SEGMENT_PTR
;   %2:_(i64) = G_LOAD %1 :: (invariant load (i64), align 16, addrspace 4)
;   %3:_(p1) = G_INTTOPTR %2
;   %4:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %5:_(f32) = G_UITOFP %4
;   %6:_(f32) = G_FADD %5, %0
;   %7:_(f32) = G_FADD %6, %5
;   %8:_(f32) = G_FADD %7, %5
;   %9:_(f32) = G_FADD %8, %5
;   G_STORE %9, %3 :: (store (f32), align 4, addrspace 1)
;   G_RETURN
