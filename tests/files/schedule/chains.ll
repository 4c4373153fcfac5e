; Independent chains are interleaved where the ALU has a pipeline, and left alone where it has none.
define float @f(float %a, float %b, float %c) {
  %a1 = fmul float %a, %a
  %a2 = fmul float %a1, %a
  %a3 = fmul float %a2, %a
  %b1 = fmul float %b, %b
  %b2 = fmul float %b1, %b
  %b3 = fmul float %b2, %b
  %c1 = fmul float %c, %c
  %c2 = fmul float %c1, %c
  %c3 = fmul float %c2, %c
  %sum = call float @llvm.fma.f32(float %a3, float %b3, float %c3)
  ret float %sum
}

; RUN: gisel compile - --mcpu gfx1100 --print-after schedule
; # After schedule, in "f"
; bb.0:  ; pressure: 6 VGPRs
;   %v0 in $vgpr0, %v1 in $vgpr1, %v2 in $vgpr2 = INPUTS
;   %v3 = V_MUL_F32_e64 0, %v0, 0, %v0, 0, 0
;   %v6 = V_MUL_F32_e64 0, %v1, 0, %v1, 0, 0
;   %v9 = V_MUL_F32_e64 0, %v2, 0, %v2, 0, 0
;   %v4 = V_MUL_F32_e64 0, killed %v3, 0, %v0, 0, 0
;   %v7 = V_MUL_F32_e64 0, killed %v6, 0, %v1, 0, 0
;   %v10 = V_MUL_F32_e64 0, killed %v9, 0, %v2, 0, 0
;   %v5 = V_MUL_F32_e64 0, killed %v4, 0, killed %v0, 0, 0
;   %v8 = V_MUL_F32_e64 0, killed %v7, 0, killed %v1, 0, 0
;   %v11 = V_MUL_F32_e64 0, killed %v10, 0, killed %v2, 0, 0
;   %v12 = V_FMA_F32_e64 0, killed %v5, 0, killed %v8, 0, killed %v11, 0, 0
;   SI_RETURN $vgpr0, killed %v12 in $vgpr0

; RUN: gisel compile - --mcpu gfx900 --print-after schedule
; # After schedule, in "f"
; bb.0:  ; pressure: 4 VGPRs
;   %v0 in $vgpr0, %v1 in $vgpr1, %v2 in $vgpr2 = INPUTS
;   %v3 = V_MUL_F32_e64 0, %v0, 0, %v0, 0, 0
;   %v4 = V_MUL_F32_e64 0, killed %v3, 0, %v0, 0, 0
;   %v5 = V_MUL_F32_e64 0, killed %v4, 0, killed %v0, 0, 0
;   %v6 = V_MUL_F32_e64 0, %v1, 0, %v1, 0, 0
;   %v7 = V_MUL_F32_e64 0, killed %v6, 0, %v1, 0, 0
;   %v8 = V_MUL_F32_e64 0, killed %v7, 0, killed %v1, 0, 0
;   %v9 = V_MUL_F32_e64 0, %v2, 0, %v2, 0, 0
;   %v10 = V_MUL_F32_e64 0, killed %v9, 0, %v2, 0, 0
;   %v11 = V_MUL_F32_e64 0, killed %v10, 0, killed %v2, 0, 0
;   %v12 = V_FMA_F32_e64 0, killed %v5, 0, killed %v8, 0, killed %v11, 0, 0
;   SI_RETURN $vgpr0, killed %v12 in $vgpr0
