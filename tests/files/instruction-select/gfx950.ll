; gfx950 converts two floats at once, and has any logic and IEEE's minimum on three sources.
define <2 x bfloat> @sum(<2 x bfloat> %a, <2 x bfloat> %b) {
  %sum = fadd <2 x bfloat> %a, %b
  ret <2 x bfloat> %sum
}

define <3 x half> @narrow(<3 x float> %x) {
  %halves = fptrunc <3 x float> %x to <3 x half>
  ret <3 x half> %halves
}

define i32 @majority(i32 %a, i32 %b, i32 %c) {
  %ab = and i32 %a, %b
  %either = xor i32 %a, %b
  %rest = and i32 %either, %c
  %most = or i32 %ab, %rest
  ret i32 %most
}

define float @least(float %a, float %b, float %c) {
  %ab = call float @llvm.minimum.f32(float %a, float %b)
  %all = call float @llvm.minimum.f32(float %ab, float %c)
  ret float %all
}

; RUN: gisel compile - --mcpu gfx950 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "sum"
; bb.0:
;     liveins: $vgpr0, $vgpr1
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = V_LSHLREV_B32_e64 16, %0, implicit $exec
;   %3:vgpr_32 = V_LSHLREV_B32_e64 16, %1, implicit $exec
;   %4:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %2, 0, %3, 0, 0, implicit $mode, implicit $exec
;   %5:vgpr_32 = V_AND_B32_e32 -65536, %0, implicit $exec
;   %6:vgpr_32 = V_AND_B32_e32 -65536, %1, implicit $exec
;   %7:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %5, 0, %6, 0, 0, implicit $mode, implicit $exec
;   %8:vgpr_32 = V_CVT_PK_BF16_F32_e64 0, %4, 0, %7, 0, 0, implicit $exec
;   $vgpr0 = COPY %8
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "narrow"
; bb.0:
;     liveins: $vgpr0, $vgpr1, $vgpr2
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = COPY $vgpr2
;   %3:vgpr_32 = V_CVT_PK_F16_F32_e64 0, %0, 0, %1, 0, 0, implicit $exec
;   %4:vgpr_32 = V_CVT_PK_F16_F32_e64 0, %2, 0, 0, 0, 0, implicit $exec
;   $vgpr0 = COPY %3
;   $vgpr1 = COPY %4
;   SI_RETURN implicit $vgpr0, implicit $vgpr1
; # After instruction-select, in "majority"
; bb.0:
;     liveins: $vgpr0, $vgpr1, $vgpr2
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = COPY $vgpr2
;   %3:vgpr_32 = V_BITOP3_B32_e64 %0, %1, %2, 232, implicit $exec
;   $vgpr0 = COPY %3
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "least"
; bb.0:
;     liveins: $vgpr0, $vgpr1, $vgpr2
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = COPY $vgpr1
;   %2:vgpr_32 = COPY $vgpr2
;   %3:vgpr_32 = V_MINIMUM3_F32_e64 0, %0, 0, %1, 0, %2, 0, 0, implicit $exec
;   $vgpr0 = COPY %3
;   SI_RETURN implicit $vgpr0
