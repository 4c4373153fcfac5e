; A wide sum is a carry chain, and a narrow shift first extends its operand.
define i96 @wide(i96 %x, i96 %y) {
  %z = add i96 %x, %y
  ret i96 %z
}

define i5 @narrow(i5 %x, i5 %y) {
  %z = ashr i5 %x, %y
  ret i5 %z
}

; RUN: gisel compile - --mcpu gfx1100 --print-after legalizer
; # After legalizer, in "wide"
; bb.0:
;   %0:_(i32) = G_AMDGPU_ARGUMENT_WORD 0
;   %1:_(i32) = G_AMDGPU_ARGUMENT_WORD 1
;   %2:_(i32) = G_AMDGPU_ARGUMENT_WORD 2
;   %3:_(i32) = G_AMDGPU_ARGUMENT_WORD 3
;   %4:_(i32) = G_AMDGPU_ARGUMENT_WORD 4
;   %5:_(i32) = G_AMDGPU_ARGUMENT_WORD 5
;   %6:_(i32), %7:_(i1) = G_UADDO %0, %3
;   %8:_(i32), %9:_(i1) = G_UADDE %1, %4, %7
;   %10:_(i32), %11:_(i1) = G_UADDE %2, %5, %9
;   G_RETURN %6, %8, %10
; # After legalizer, in "narrow"
; bb.0:
;   %0:_(i32) = G_CONSTANT 31
;   %1:_(i32) = G_AMDGPU_ARGUMENT_WORD 0
;   %2:_(i32) = G_AMDGPU_ARGUMENT_WORD 1
;   %3:_(i32) = G_AND %2, %0
;   %4:_(i32) = G_SEXT_INREG %1, 5
;   %5:_(i32) = G_ASHR %4, %3
;   G_RETURN %5
