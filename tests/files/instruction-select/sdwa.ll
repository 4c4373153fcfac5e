; From gfx8 to gfx10 a byte or a half folds into its user. From gfx9 such an instruction also takes a clamp.
define i32 @byte(i32 %x) {
  %high = lshr i32 %x, 8
  %byte = and i32 %high, 255
  %v = shl i32 %byte, 2
  ret i32 %v
}

define i32 @both(i32 %x, i32 %y) {
  %a = ashr i32 %x, 16
  %b = and i32 %y, 255
  %v = sub i32 %a, %b
  ret i32 %v
}

define float @converted(<2 x half> %pair) {
  %h = extractelement <2 x half> %pair, i32 1
  %v = fpext half %h to float
  ret float %v
}

define half @clamped(<2 x half> %pair, half %y) {
  %x = extractelement <2 x half> %pair, i32 1
  %sum = fadd half %x, %y
  %above = call half @llvm.maxnum.f16(half %sum, half 0.0)
  %v = call half @llvm.minnum.f16(half %above, half 1.0)
  ret half %v
}

; RUN: gisel compile - --mcpu gfx803 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "byte"
; bb.0:
;     liveins: $vgpr0
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = V_MOV_B32_e32 2, implicit $exec
;   %2:vgpr_32 = V_LSHLREV_B32_sdwa 0, %1, 0, %0, 0, 6, 0, 6, 1, implicit $exec
;   $vgpr0 = COPY %2
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "both"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = V_ASHRREV_I32_e64 16, %0, implicit $exec
;   %3:vgpr_32 = V_AND_B32_e32 255, %1, implicit $exec
;   %4:vgpr_32, %5:sreg_64_xexec = V_SUB_CO_U32_e64 %2, %3, 0, implicit $exec
;   $vgpr0 = COPY %4
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "converted"
; bb.0:
;     liveins: $vgpr0
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = nofpexcept V_CVT_F32_F16_sdwa 0, %0, 0, 0, 6, 0, 5, implicit $mode, implicit $exec
;   $vgpr0 = COPY %1
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "clamped"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = V_LSHRREV_B32_e64 16, %0, implicit $exec
;   %3:vgpr_32 = nofpexcept V_ADD_F16_e64 0, %2, 0, %1, 1, 0, implicit $mode, implicit $exec
;   %4:vgpr_32 = COPY %3
;   $vgpr0 = COPY %4
;   SI_RETURN implicit $vgpr0

; RUN: gisel compile - --mcpu gfx900 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "byte"
; bb.0:
;     liveins: $vgpr0
;   %0:vgpr_32 = COPY $vgpr0
;   %1:sgpr_32 = S_MOV_B32 2
;   %2:vgpr_32 = V_LSHLREV_B32_sdwa 0, %1, 0, %0, 0, 6, 0, 6, 1, implicit $exec
;   $vgpr0 = COPY %2
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "both"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = V_SUB_U32_sdwa 16, %0, 0, %1, 0, 6, 0, 5, 0, implicit $exec
;   $vgpr0 = COPY %2
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "converted"
; bb.0:
;     liveins: $vgpr0
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = nofpexcept V_CVT_F32_F16_sdwa 0, %0, 0, 0, 6, 0, 5, implicit $mode, implicit $exec
;   $vgpr0 = COPY %1
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "clamped"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_ADD_F16_sdwa 0, %0, 0, %1, 1, 0, 6, 0, 5, 6, implicit $mode, implicit $exec
;   %3:vgpr_32 = COPY %2
;   $vgpr0 = COPY %3
;   SI_RETURN implicit $vgpr0

; RUN: gisel compile - --mcpu gfx1100 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "byte"
; bb.0:
;     liveins: $vgpr0
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = V_BFE_U32_e64 %0, 8, 8, implicit $exec
;   %2:vgpr_32 = V_LSHLREV_B32_e64 2, %1, implicit $exec
;   $vgpr0 = COPY %2
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "both"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = V_ASHRREV_I32_e64 16, %0, implicit $exec
;   %3:vgpr_32 = V_AND_B32_e64 %1, 255, implicit $exec
;   %4:vgpr_32 = V_SUB_U32_e64 %2, %3, 0, implicit $exec
;   $vgpr0 = COPY %4
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "converted"
; bb.0:
;     liveins: $vgpr0
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = nofpexcept V_FMA_MIX_F32 1, 0, 0, 0, 12, %0, 0, 0, 0, implicit $mode, implicit $exec
;   $vgpr0 = COPY %1
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "clamped"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = nofpexcept V_PK_ADD_F16 12, %0, 8, %1, 1, 0, 0, 0, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = COPY %2
;   $vgpr0 = COPY %3
;   SI_RETURN implicit $vgpr0
