; A clamp to the unit range is a modifier, and a clamp to another range is not.
define float @clamp(float %x, float %y) {
  %sum = fadd float %x, %y
  %above = call float @llvm.maxnum.f32(float %sum, float 0.0)
  %v = call float @llvm.minnum.f32(float %above, float 1.0)
  ret float %v
}

define float @median(float %x, float %y) {
  %sum = fadd float %x, %y
  %v = call float @llvm.amdgcn.fmed3.f32(float %sum, float 0.0, float 1.0)
  ret float %v
}

define float @other(float %x, float %y) {
  %sum = fadd float %x, %y
  %above = call float @llvm.maxnum.f32(float %sum, float 0.0)
  %v = call float @llvm.minnum.f32(float %above, float 2.0)
  ret float %v
}

; RUN: gisel compile - --mcpu gfx600 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "clamp"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 1, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = COPY %2
;   $vgpr0 = COPY %3
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "median"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 1, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = COPY %2
;   $vgpr0 = COPY %3
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "other"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 0, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = V_MED3_F32_e64 0, %2, 0, 0, 0, 1073741824, 0, 0, implicit $mode, implicit $exec
;   $vgpr0 = COPY %3
;   SI_RETURN implicit $vgpr0

; RUN: gisel compile - --mcpu gfx900 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "clamp"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 1, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = COPY %2
;   $vgpr0 = COPY %3
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "median"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 1, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = COPY %2
;   $vgpr0 = COPY %3
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "other"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 0, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = V_MED3_F32_e64 0, %2, 0, 0, 0, 1073741824, 0, 0, implicit $mode, implicit $exec
;   $vgpr0 = COPY %3
;   SI_RETURN implicit $vgpr0

; RUN: gisel compile - --mcpu gfx1200 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "clamp"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 1, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = COPY %2
;   $vgpr0 = COPY %3
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "median"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 1, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = COPY %2
;   $vgpr0 = COPY %3
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "other"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 0, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = V_MED3_F32_e64 0, %2, 0, 0, 0, 1073741824, 0, 0, implicit $mode, implicit $exec
;   $vgpr0 = COPY %3
;   SI_RETURN implicit $vgpr0
