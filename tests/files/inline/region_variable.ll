; Only a kernel gives a region variable its address, so `noinline` gives way.
@counter = internal addrspace(2) global i32 poison

define internal void @reset() noinline {
  store i32 0, ptr addrspace(2) @counter
  ret void
}

define amdgpu_kernel void @k() {
  call void @reset()
  ret void
}

; RUN: gisel compile - --mcpu gfx900 --print-after inline
; # After inline, in "k"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   G_BR %bb.1
; bb.1:
;   %1:_(p2) = G_GLOBAL_VALUE @counter
;   G_STORE %0, %1 :: (store (i32), align 4, addrspace 2)
;   G_BR %bb.2
; bb.2:
;   G_RETURN
