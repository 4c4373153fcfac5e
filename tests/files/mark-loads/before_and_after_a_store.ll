; Only a load that no store can have reached may use the scalar cache.
define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %q, ptr addrspace(1) noalias %own) {
  %before = load i32, ptr addrspace(1) %q
  store i32 %before, ptr addrspace(1) %p
  %next = getelementptr i32, ptr addrspace(1) %q, i32 1
  %after = load i32, ptr addrspace(1) %next
  %apart = load i32, ptr addrspace(1) %own
  %sum = add i32 %after, %apart
  store i32 %sum, ptr addrspace(1) %p
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after mark-loads
; # After mark-loads, in "k"
; bb.0:
;   %0:_(p1) = G_ARGUMENT 0
;   %1:_(p1) = G_ARGUMENT 1
;   %2:_(p1) = G_ARGUMENT 2
;   %3:_(i64) = G_CONSTANT 4
;   %4:_(i32) = G_LOAD %1 :: (unclobbered load (i32), align 4, addrspace 1)
;   G_STORE %4, %0 :: (store (i32), align 4, addrspace 1)
;   %5:_(p1) = G_PTR_ADD %1, %3
;   %6:_(i32) = G_LOAD %5 :: (load (i32), align 4, addrspace 1)
;   %7:_(i32) = G_LOAD %2 :: (invariant unclobbered load (i32), align 4, addrspace 1)
;   %8:_(i32) = G_ADD %6, %7
;   G_STORE %8, %0 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
