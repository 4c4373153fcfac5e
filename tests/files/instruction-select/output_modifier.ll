; Only a shader that flushes subnormals and ignores the signs of zeros scales by a modifier.
define amdgpu_vs float @scales(float %x, float %y) "denormal-fp-math-f32"="preserve-sign" {
  %first = fadd float %x, %y
  %sum = fmul nsz float %first, 4.0
  %above = call float @llvm.maxnum.f32(float %sum, float 0.0)
  %v = call float @llvm.minnum.f32(float %above, float 1.0)
  ret float %v
}

define amdgpu_vs float @signed(float %x, float %y) "denormal-fp-math-f32"="preserve-sign" {
  %first = fadd float %x, %y
  %sum = fmul float %first, 4.0
  %above = call float @llvm.maxnum.f32(float %sum, float 0.0)
  %v = call float @llvm.minnum.f32(float %above, float 1.0)
  ret float %v
}

define amdgpu_vs float @subnormal(float %x, float %y) "denormal-fp-math-f32"="ieee" {
  %first = fadd float %x, %y
  %sum = fmul nsz float %first, 4.0
  %above = call float @llvm.maxnum.f32(float %sum, float 0.0)
  %v = call float @llvm.minnum.f32(float %above, float 1.0)
  ret float %v
}

define float @ieee(float %x, float %y) "denormal-fp-math-f32"="preserve-sign" {
  %first = fadd float %x, %y
  %sum = fmul nsz float %first, 4.0
  %above = call float @llvm.maxnum.f32(float %sum, float 0.0)
  %v = call float @llvm.minnum.f32(float %above, float 1.0)
  ret float %v
}

; RUN: gisel compile - --mcpu gfx700 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "scales"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 1, 2, implicit $mode, implicit $exec
;   %3:vgpr_32 = COPY %2
;   %4:vgpr_32 = COPY %3
;   $vgpr0 = COPY %4
;   SI_RETURN_TO_EPILOG implicit $vgpr0
; # After instruction-select, in "signed"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 0, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = nofpexcept V_MUL_F32_e64 0, %2, 0, 1082130432, 1, 0, implicit $mode, implicit $exec
;   %4:vgpr_32 = COPY %3
;   $vgpr0 = COPY %4
;   SI_RETURN_TO_EPILOG implicit $vgpr0
; # After instruction-select, in "subnormal"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 0, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = nofpexcept V_MUL_F32_e64 0, %2, 0, 1082130432, 1, 0, implicit $mode, implicit $exec
;   %4:vgpr_32 = COPY %3
;   $vgpr0 = COPY %4
;   SI_RETURN_TO_EPILOG implicit $vgpr0
; # After instruction-select, in "ieee"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 0, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = nofpexcept V_MUL_F32_e64 0, %2, 0, 1082130432, 1, 0, implicit $mode, implicit $exec
;   %4:vgpr_32 = COPY %3
;   $vgpr0 = COPY %4
;   SI_RETURN implicit $vgpr0

; RUN: gisel compile - --mcpu gfx1100 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "scales"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 1, 2, implicit $mode, implicit $exec
;   %3:vgpr_32 = COPY %2
;   %4:vgpr_32 = COPY %3
;   $vgpr0 = COPY %4
;   SI_RETURN_TO_EPILOG implicit $vgpr0
; # After instruction-select, in "signed"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 0, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = nofpexcept V_MUL_F32_e64 0, %2, 0, 1082130432, 1, 0, implicit $mode, implicit $exec
;   %4:vgpr_32 = COPY %3
;   $vgpr0 = COPY %4
;   SI_RETURN_TO_EPILOG implicit $vgpr0
; # After instruction-select, in "subnormal"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 0, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = nofpexcept V_MUL_F32_e64 0, %2, 0, 1082130432, 1, 0, implicit $mode, implicit $exec
;   %4:vgpr_32 = COPY %3
;   $vgpr0 = COPY %4
;   SI_RETURN_TO_EPILOG implicit $vgpr0
; # After instruction-select, in "ieee"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %0, 0, %1, 0, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = nofpexcept V_MUL_F32_e64 0, %2, 0, 1082130432, 1, 0, implicit $mode, implicit $exec
;   %4:vgpr_32 = COPY %3
;   $vgpr0 = COPY %4
;   SI_RETURN implicit $vgpr0
