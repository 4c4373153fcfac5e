; A recursive call stays, as does one of a `noinline` or a `weak` function.
define void @f() {
  call void @f()
  call void @never()
  call void @replaceable()
  call void @small()
  ret void
}

define void @never() noinline {
  call void @llvm.amdgcn.s.barrier()
  ret void
}

define weak void @replaceable() {
  ret void
}

define internal void @small() {
  call void @llvm.amdgcn.s.barrier()
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after inline
; # After inline, in "f"
; bb.0:
;   G_CALL @f
;   G_CALL @never
;   G_CALL @replaceable
;   G_BR %bb.1
; bb.1:
;   G_AMDGPU_S_BARRIER
;   G_BR %bb.2
; bb.2:
;   G_RETURN
; # After inline, in "never"
; bb.0:
;   G_AMDGPU_S_BARRIER
;   G_RETURN
; # After inline, in "replaceable"
; bb.0:
;   G_RETURN
