; Only a kernel knows its size of LDS, so all on the way to it is inlined.
define internal i32 @size() noinline {
  %size = call i32 @llvm.amdgcn.groupstaticsize()
  ret i32 %size
}

define internal i32 @between() noinline {
  %size = call i32 @size()
  ret i32 %size
}

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %size = call i32 @between()
  store i32 %size, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after inline
; # After inline, in "k"
; bb.0:
;   %0:_(p1) = G_ARGUMENT 0
;   G_BR %bb.1
; bb.1:
;   G_BR %bb.2
; bb.2:
;   %1:_(i32) = G_AMDGPU_GROUPSTATICSIZE
;   G_BR %bb.3
; bb.3:
;   %2:_(i32) = PHI %1, %bb.2
;   G_BR %bb.4
; bb.4:
;   %3:_(i32) = PHI %2, %bb.3
;   G_STORE %3, %0 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
