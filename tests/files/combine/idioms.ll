; Each takes one operation. Without `arcp` a root stays exact, since `v_rsq_f32` would flush a subnormal.
define i32 @rotate(i32 %v) {
  %a = shl i32 %v, 13
  %b = lshr i32 %v, 19
  %r = add i32 %a, %b
  ret i32 %r
}

define i1 @range(i32 %v) {
  %a = icmp sgt i32 %v, 2
  %b = icmp slt i32 %v, 9
  %r = and i1 %a, %b
  ret i1 %r
}

define i1 @signs_differ(i32 %v, i32 %n) {
  %a = icmp slt i32 %v, 0
  %b = icmp slt i32 %n, 0
  %r = icmp ne i1 %a, %b
  ret i1 %r
}

define float @maximum(float %x) {
  %a = fmul float %x, 3.0
  %b = fcmp olt float 0.0, %a
  %r = select i1 %b, float %a, float 0.0
  ret float %r
}

define float @inverse_root(float %x) {
  %a = call float @llvm.sqrt.f32(float %x)
  %r = fdiv afn arcp contract float 1.0, %a
  ret float %r
}

define float @exact_root(float %x) {
  %a = call float @llvm.sqrt.f32(float %x)
  %r = fdiv afn contract float 1.0, %a
  ret float %r
}

; RUN: gisel compile - --mcpu gfx1100 --print-after legalizer
; # After legalizer, in "rotate"
; bb.0:
;   %0:_(i32) = G_CONSTANT 19
;   %1:_(i32) = G_AMDGPU_ARGUMENT_WORD 0
;   %2:_(i32) = G_FSHR %1, %1, %0
;   G_RETURN %2
; # After legalizer, in "range"
; bb.0:
;   %0:_(i32) = G_CONSTANT -3
;   %1:_(i32) = G_CONSTANT 6
;   %2:_(i32) = G_CONSTANT 1
;   %3:_(i32) = G_CONSTANT 0
;   %4:_(i32) = G_AMDGPU_ARGUMENT_WORD 0
;   %5:_(i32) = G_ADD %4, %0
;   %6:_(i1) = G_ICMP intpred(ult), %5, %1
;   %7:_(i32) = G_SELECT %6, %2, %3
;   G_RETURN %7
; # After legalizer, in "signs_differ"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(i32) = G_CONSTANT 1
;   %2:_(i32) = G_AMDGPU_ARGUMENT_WORD 0
;   %3:_(i32) = G_AMDGPU_ARGUMENT_WORD 1
;   %4:_(i32) = G_XOR %2, %3
;   %5:_(i1) = G_ICMP intpred(slt), %4, %0
;   %6:_(i32) = G_SELECT %5, %1, %0
;   G_RETURN %6
; # After legalizer, in "maximum"
; bb.0:
;   %0:_(f32) = G_FCONSTANT 0x40400000
;   %1:_(f32) = G_FCONSTANT 0x00000000
;   %2:_(i32) = G_AMDGPU_ARGUMENT_WORD 0
;   %3:_(f32) = G_BITCAST %2
;   %4:_(f32) = G_FMUL %3, %0
;   %5:_(f32) = G_FMAXNUM_IEEE %4, %1
;   %6:_(i32) = G_BITCAST %5
;   G_RETURN %6
; # After legalizer, in "inverse_root"
; bb.0:
;   %0:_(i32) = G_AMDGPU_ARGUMENT_WORD 0
;   %1:_(f32) = G_BITCAST %0
;   %2:_(f32) = G_AMDGPU_RSQ %1
;   %3:_(i32) = G_BITCAST %2
;   G_RETURN %3
; # After legalizer, in "exact_root"
; bb.0:
;   %0:_(f32) = G_FCONSTANT 0x1F800000
;   %1:_(i32) = G_CONSTANT 64
;   %2:_(i32) = G_CONSTANT 0
;   %3:_(i32) = G_CONSTANT -1
;   %4:_(f32) = G_FCONSTANT 0x00000000
;   %5:_(i32) = G_CONSTANT 1
;   %6:_(i32) = G_CONSTANT -32
;   %7:_(i32) = G_CONSTANT 608
;   %8:_(i32) = G_AMDGPU_ARGUMENT_WORD 0
;   %9:_(f32) = G_BITCAST %8
;   %10:_(i1) = G_FCMP floatpred(olt), %9, %0
;   %11:_(i32) = G_SELECT %10, %1, %2
;   %12:_(f32) = G_FLDEXP %9, %11
;   %13:_(f32) = G_AMDGPU_SQRT %12
;   %14:_(i32) = G_BITCAST %13
;   %15:_(i32) = G_ADD %14, %3
;   %16:_(f32) = G_BITCAST %15
;   %17:_(f32) = G_FNEG %16
;   %18:_(f32) = G_FMA %17, %13, %12
;   %19:_(i1) = G_FCMP floatpred(ole), %18, %4
;   %20:_(f32) = G_SELECT %19, %16, %13
;   %21:_(i32) = G_ADD %14, %5
;   %22:_(f32) = G_BITCAST %21
;   %23:_(f32) = G_FNEG %22
;   %24:_(f32) = G_FMA %23, %13, %12
;   %25:_(i1) = G_FCMP floatpred(ogt), %24, %4
;   %26:_(f32) = G_SELECT %25, %22, %20
;   %27:_(i32) = G_SELECT %10, %6, %2
;   %28:_(f32) = G_FLDEXP %26, %27
;   %29:_(i1) = G_AMDGPU_CLASS %12, %7
;   %30:_(f32) = G_SELECT %29, %12, %28
;   %31:_(f32) = G_AMDGPU_RCP %30
;   %32:_(i32) = G_BITCAST %31
;   G_RETURN %32
