; Code reaches a callee PC-relatively, so the loader may not replace it.
define void @called() noinline {
  call void @llvm.amdgcn.s.barrier()
  ret void
}

define void @caller() {
  call void @called()
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after bind-callees --stop-after legalizer
; # After bind-callees, in "called"
; bb.0:
;   G_AMDGPU_S_BARRIER
;   G_RETURN
; # After bind-callees, in "caller"
; bb.0:
;   G_CALL @called
;   G_RETURN
; --- |
;   ; gisel MIR 1, legalized, gfx1100
;   target triple = "amdgcn-amd-amdhsa"
;   define protected ccc void @called() "amdgpu-no-implicitarg-ptr" { unreachable }
;   define ccc void @caller() "amdgpu-no-implicitarg-ptr" { unreachable }
; ...
; ---
; name: called
; body: |
;   bb.0:
;     G_AMDGPU_S_BARRIER
;     G_RETURN
; ...
; ---
; name: caller
; body: |
;   bb.0:
;     G_CALL @called
;     G_RETURN
; ...
