; Only a store that a barrier follows can be seen by another wave. So the first kernel's load is
; unclobbered, and the second's is not: another wave may be at the later barrier.
define amdgpu_kernel void @stores_last(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  call void @llvm.amdgcn.s.barrier()
  %x = load i32, ptr addrspace(1) %in
  store i32 %x, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @publishes(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  call void @llvm.amdgcn.s.barrier()
  %x = load i32, ptr addrspace(1) %in
  store i32 %x, ptr addrspace(1) %out
  call void @llvm.amdgcn.s.barrier()
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after mark-loads
; # After mark-loads, in "stores_last"
; bb.0:
;   %0:_(p1) = G_ARGUMENT 0
;   %1:_(p1) = G_ARGUMENT 1
;   G_AMDGPU_S_BARRIER
;   %2:_(i32) = G_LOAD %1 :: (unclobbered load (i32), align 4, addrspace 1)
;   G_STORE %2, %0 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
; # After mark-loads, in "publishes"
; bb.0:
;   %0:_(p1) = G_ARGUMENT 0
;   %1:_(p1) = G_ARGUMENT 1
;   G_AMDGPU_S_BARRIER
;   %2:_(i32) = G_LOAD %1 :: (load (i32), align 4, addrspace 1)
;   G_STORE %2, %0 :: (store (i32), align 4, addrspace 1)
;   G_AMDGPU_S_BARRIER
;   G_RETURN
