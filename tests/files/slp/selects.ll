; Halves that one condition chooses are chosen as a word.
define <2 x bfloat> @f(<2 x bfloat> %v, i1 %c) {
  %low = extractelement <2 x bfloat> %v, i32 0
  %high = extractelement <2 x bfloat> %v, i32 1
  %a = select i1 %c, bfloat 1.0, bfloat %low
  %b = select i1 %c, bfloat 2.0, bfloat %high
  %first = insertelement <2 x bfloat> poison, bfloat %a, i32 0
  %both = insertelement <2 x bfloat> %first, bfloat %b, i32 1
  ret <2 x bfloat> %both
}

; RUN: gisel compile - --mcpu gfx1100 --print-after slp
; # After slp, in "f"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(i32) = G_CONSTANT 1
;   %2:_(<2 x bf16>) = G_IMPLICIT_DEF
;   %3:_(i32) = G_CONSTANT 0
;   %4:_(i32) = G_CONSTANT 1
;   %5:_(bf16) = G_FCONSTANT 0x3F80
;   %6:_(bf16) = G_FCONSTANT 0x4000
;   %7:_(<2 x bf16>) = G_ARGUMENT 0
;   %8:_(i1) = G_ARGUMENT 1
;   %9:_(bf16) = G_EXTRACT_VECTOR_ELT %7, %3
;   %10:_(bf16) = G_EXTRACT_VECTOR_ELT %7, %4
;   %11:_(<2 x bf16>) = G_BUILD_VECTOR %5, %6
;   %12:_(<2 x bf16>) = G_BUILD_VECTOR %9, %10
;   %13:_(<2 x bf16>) = G_SELECT %8, %11, %12
;   %14:_(bf16) = G_EXTRACT_VECTOR_ELT %13, %0
;   %15:_(bf16) = G_EXTRACT_VECTOR_ELT %13, %1
;   %16:_(<2 x bf16>) = G_INSERT_VECTOR_ELT %2, %14, %3
;   %17:_(<2 x bf16>) = G_INSERT_VECTOR_ELT %16, %15, %4
;   G_RETURN %17
