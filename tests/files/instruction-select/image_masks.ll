; A sample's mask and result shrink to the components that are used: 10 for the second and the fourth of all, and 4 for the
; second of 0b1101. A load and a store keep theirs. From gfx10 on, the words of an address need not be in one tuple.
define amdgpu_ps float @shrink(<8 x i32> inreg %r, <4 x i32> inreg %s, float %u, float %v) {
  %all = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32 15, float %u, float %v, <8 x i32> %r, <4 x i32> %s, i1 false, i32 0, i32 0)
  %some = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32 13, float %u, float %v, <8 x i32> %r, <4 x i32> %s, i1 false, i32 0, i32 0)
  %a = extractelement <4 x float> %all, i32 1
  %b = extractelement <4 x float> %all, i32 3
  %c = extractelement <4 x float> %some, i32 1
  %sum = call float @llvm.fma.f32(float %a, float %b, float %c)
  ret float %sum
}

define amdgpu_cs void @copy(<8 x i32> inreg %r, i32 %x, i32 %y, i32 %z) {
  %t = call <4 x float> @llvm.amdgcn.image.load.mip.2darray.v4f32.i32(i32 15, i32 %x, i32 %y, i32 %z, i32 1, <8 x i32> %r, i32 0, i32 1)
  call void @llvm.amdgcn.image.store.1d.v4f32.i32(<4 x float> %t, i32 15, i32 %x, <8 x i32> %r, i32 0, i32 0)
  ret void
}

; RUN: gisel compile - --mcpu gfx600 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "shrink"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $sgpr6, $sgpr7, $sgpr8, $sgpr9, $sgpr10, $sgpr11, $vgpr0, $vgpr1
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:sgpr_32 = COPY $sgpr6
;   %7:sgpr_32 = COPY $sgpr7
;   %8:sgpr_32 = COPY $sgpr8
;   %9:sgpr_32 = COPY $sgpr9
;   %10:sgpr_32 = COPY $sgpr10
;   %11:sgpr_32 = COPY $sgpr11
;   %12:vgpr_32 = COPY $vgpr0
;   %13:vgpr_32 = COPY $vgpr1
;   %14:sgpr_256 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3, %4, %subreg.sub4, %5, %subreg.sub5, %6, %subreg.sub6, %7, %subreg.sub7
;   %15:sgpr_128 = REG_SEQUENCE %8, %subreg.sub0, %9, %subreg.sub1, %10, %subreg.sub2, %11, %subreg.sub3
;   %16:vreg_64 = REG_SEQUENCE %12, %subreg.sub0, %13, %subreg.sub1
;   %17:vreg_64 = IMAGE_SAMPLE_V2_V2 %16, %14, %15, 10, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %18:vgpr_32 = COPY %17.sub0
;   %19:vgpr_32 = COPY %17.sub1
;   %20:vreg_64 = REG_SEQUENCE %12, %subreg.sub0, %13, %subreg.sub1
;   %21:vgpr_32 = IMAGE_SAMPLE_V1_V2 %20, %14, %15, 4, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (<3 x i32>), align 1, addrspace 8)
;   %22:vgpr_32 = COPY %21
;   %23:vgpr_32 = nofpexcept V_FMA_F32_e64 0, %18, 0, %19, 0, %22, 0, 0, implicit $mode, implicit $exec
;   $vgpr0 = COPY %23
;   SI_RETURN_TO_EPILOG implicit $vgpr0
; # After instruction-select, in "copy"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $sgpr6, $sgpr7, $vgpr0, $vgpr1, $vgpr2
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:sgpr_32 = COPY $sgpr6
;   %7:sgpr_32 = COPY $sgpr7
;   %8:vgpr_32 = COPY $vgpr0
;   %9:vgpr_32 = COPY $vgpr1
;   %10:vgpr_32 = COPY $vgpr2
;   %11:sgpr_256 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3, %4, %subreg.sub4, %5, %subreg.sub5, %6, %subreg.sub6, %7, %subreg.sub7
;   %12:vgpr_32 = V_MOV_B32_e32 1, implicit $exec
;   %13:vreg_128 = REG_SEQUENCE %8, %subreg.sub0, %9, %subreg.sub1, %10, %subreg.sub2, %12, %subreg.sub3
;   %14:vreg_128 = IMAGE_LOAD_MIP_V4_V4 %13, %11, 15, 1, 1, 0, 0, 0, 1, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %15:vgpr_32 = COPY %14.sub0
;   %16:vgpr_32 = COPY %14.sub1
;   %17:vgpr_32 = COPY %14.sub2
;   %18:vgpr_32 = COPY %14.sub3
;   %19:vreg_128 = REG_SEQUENCE %15, %subreg.sub0, %16, %subreg.sub1, %17, %subreg.sub2, %18, %subreg.sub3
;   IMAGE_STORE_V4_V1 %19, %8, %11, 15, 1, 0, 0, 0, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   S_ENDPGM 0

; RUN: gisel compile - --mcpu gfx700 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "shrink"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $sgpr6, $sgpr7, $sgpr8, $sgpr9, $sgpr10, $sgpr11, $vgpr0, $vgpr1
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:sgpr_32 = COPY $sgpr6
;   %7:sgpr_32 = COPY $sgpr7
;   %8:sgpr_32 = COPY $sgpr8
;   %9:sgpr_32 = COPY $sgpr9
;   %10:sgpr_32 = COPY $sgpr10
;   %11:sgpr_32 = COPY $sgpr11
;   %12:vgpr_32 = COPY $vgpr0
;   %13:vgpr_32 = COPY $vgpr1
;   %14:sgpr_256 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3, %4, %subreg.sub4, %5, %subreg.sub5, %6, %subreg.sub6, %7, %subreg.sub7
;   %15:sgpr_128 = REG_SEQUENCE %8, %subreg.sub0, %9, %subreg.sub1, %10, %subreg.sub2, %11, %subreg.sub3
;   %16:vreg_64 = REG_SEQUENCE %12, %subreg.sub0, %13, %subreg.sub1
;   %17:vreg_64 = IMAGE_SAMPLE_V2_V2 %16, %14, %15, 10, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %18:vgpr_32 = COPY %17.sub0
;   %19:vgpr_32 = COPY %17.sub1
;   %20:vreg_64 = REG_SEQUENCE %12, %subreg.sub0, %13, %subreg.sub1
;   %21:vgpr_32 = IMAGE_SAMPLE_V1_V2 %20, %14, %15, 4, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (<3 x i32>), align 1, addrspace 8)
;   %22:vgpr_32 = COPY %21
;   %23:vgpr_32 = nofpexcept V_FMA_F32_e64 0, %18, 0, %19, 0, %22, 0, 0, implicit $mode, implicit $exec
;   $vgpr0 = COPY %23
;   SI_RETURN_TO_EPILOG implicit $vgpr0
; # After instruction-select, in "copy"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $sgpr6, $sgpr7, $vgpr0, $vgpr1, $vgpr2
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:sgpr_32 = COPY $sgpr6
;   %7:sgpr_32 = COPY $sgpr7
;   %8:vgpr_32 = COPY $vgpr0
;   %9:vgpr_32 = COPY $vgpr1
;   %10:vgpr_32 = COPY $vgpr2
;   %11:sgpr_256 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3, %4, %subreg.sub4, %5, %subreg.sub5, %6, %subreg.sub6, %7, %subreg.sub7
;   %12:vgpr_32 = V_MOV_B32_e32 1, implicit $exec
;   %13:vreg_128 = REG_SEQUENCE %8, %subreg.sub0, %9, %subreg.sub1, %10, %subreg.sub2, %12, %subreg.sub3
;   %14:vreg_128 = IMAGE_LOAD_MIP_V4_V4 %13, %11, 15, 1, 1, 0, 0, 0, 1, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %15:vgpr_32 = COPY %14.sub0
;   %16:vgpr_32 = COPY %14.sub1
;   %17:vgpr_32 = COPY %14.sub2
;   %18:vgpr_32 = COPY %14.sub3
;   %19:vreg_128 = REG_SEQUENCE %15, %subreg.sub0, %16, %subreg.sub1, %17, %subreg.sub2, %18, %subreg.sub3
;   IMAGE_STORE_V4_V1 %19, %8, %11, 15, 1, 0, 0, 0, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   S_ENDPGM 0

; RUN: gisel compile - --mcpu gfx803 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "shrink"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $sgpr6, $sgpr7, $sgpr8, $sgpr9, $sgpr10, $sgpr11, $vgpr0, $vgpr1
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:sgpr_32 = COPY $sgpr6
;   %7:sgpr_32 = COPY $sgpr7
;   %8:sgpr_32 = COPY $sgpr8
;   %9:sgpr_32 = COPY $sgpr9
;   %10:sgpr_32 = COPY $sgpr10
;   %11:sgpr_32 = COPY $sgpr11
;   %12:vgpr_32 = COPY $vgpr0
;   %13:vgpr_32 = COPY $vgpr1
;   %14:sgpr_256 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3, %4, %subreg.sub4, %5, %subreg.sub5, %6, %subreg.sub6, %7, %subreg.sub7
;   %15:sgpr_128 = REG_SEQUENCE %8, %subreg.sub0, %9, %subreg.sub1, %10, %subreg.sub2, %11, %subreg.sub3
;   %16:vreg_64 = REG_SEQUENCE %12, %subreg.sub0, %13, %subreg.sub1
;   %17:vreg_64 = IMAGE_SAMPLE_V2_V2 %16, %14, %15, 10, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %18:vgpr_32 = COPY %17.sub0
;   %19:vgpr_32 = COPY %17.sub1
;   %20:vreg_64 = REG_SEQUENCE %12, %subreg.sub0, %13, %subreg.sub1
;   %21:vgpr_32 = IMAGE_SAMPLE_V1_V2 %20, %14, %15, 4, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (<3 x i32>), align 1, addrspace 8)
;   %22:vgpr_32 = COPY %21
;   %23:vgpr_32 = nofpexcept V_FMA_F32_e64 0, %18, 0, %19, 0, %22, 0, 0, implicit $mode, implicit $exec
;   $vgpr0 = COPY %23
;   SI_RETURN_TO_EPILOG implicit $vgpr0
; # After instruction-select, in "copy"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $sgpr6, $sgpr7, $vgpr0, $vgpr1, $vgpr2
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:sgpr_32 = COPY $sgpr6
;   %7:sgpr_32 = COPY $sgpr7
;   %8:vgpr_32 = COPY $vgpr0
;   %9:vgpr_32 = COPY $vgpr1
;   %10:vgpr_32 = COPY $vgpr2
;   %11:sgpr_256 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3, %4, %subreg.sub4, %5, %subreg.sub5, %6, %subreg.sub6, %7, %subreg.sub7
;   %12:vgpr_32 = V_MOV_B32_e32 1, implicit $exec
;   %13:vreg_128 = REG_SEQUENCE %8, %subreg.sub0, %9, %subreg.sub1, %10, %subreg.sub2, %12, %subreg.sub3
;   %14:vreg_128 = IMAGE_LOAD_MIP_V4_V4 %13, %11, 15, 1, 1, 0, 0, 0, 1, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %15:vgpr_32 = COPY %14.sub0
;   %16:vgpr_32 = COPY %14.sub1
;   %17:vgpr_32 = COPY %14.sub2
;   %18:vgpr_32 = COPY %14.sub3
;   %19:vreg_128 = REG_SEQUENCE %15, %subreg.sub0, %16, %subreg.sub1, %17, %subreg.sub2, %18, %subreg.sub3
;   IMAGE_STORE_V4_V1 %19, %8, %11, 15, 1, 0, 0, 0, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   S_ENDPGM 0

; RUN: gisel compile - --mcpu gfx900 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "shrink"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $sgpr6, $sgpr7, $sgpr8, $sgpr9, $sgpr10, $sgpr11, $vgpr0, $vgpr1
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:sgpr_32 = COPY $sgpr6
;   %7:sgpr_32 = COPY $sgpr7
;   %8:sgpr_32 = COPY $sgpr8
;   %9:sgpr_32 = COPY $sgpr9
;   %10:sgpr_32 = COPY $sgpr10
;   %11:sgpr_32 = COPY $sgpr11
;   %12:vgpr_32 = COPY $vgpr0
;   %13:vgpr_32 = COPY $vgpr1
;   %14:sgpr_256 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3, %4, %subreg.sub4, %5, %subreg.sub5, %6, %subreg.sub6, %7, %subreg.sub7
;   %15:sgpr_128 = REG_SEQUENCE %8, %subreg.sub0, %9, %subreg.sub1, %10, %subreg.sub2, %11, %subreg.sub3
;   %16:vreg_64 = REG_SEQUENCE %12, %subreg.sub0, %13, %subreg.sub1
;   %17:vreg_64 = IMAGE_SAMPLE_V2_V2 %16, %14, %15, 10, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %18:vgpr_32 = COPY %17.sub0
;   %19:vgpr_32 = COPY %17.sub1
;   %20:vreg_64 = REG_SEQUENCE %12, %subreg.sub0, %13, %subreg.sub1
;   %21:vgpr_32 = IMAGE_SAMPLE_V1_V2 %20, %14, %15, 4, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (<3 x i32>), align 1, addrspace 8)
;   %22:vgpr_32 = COPY %21
;   %23:vgpr_32 = nofpexcept V_FMA_F32_e64 0, %18, 0, %19, 0, %22, 0, 0, implicit $mode, implicit $exec
;   $vgpr0 = COPY %23
;   SI_RETURN_TO_EPILOG implicit $vgpr0
; # After instruction-select, in "copy"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $sgpr6, $sgpr7, $vgpr0, $vgpr1, $vgpr2
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:sgpr_32 = COPY $sgpr6
;   %7:sgpr_32 = COPY $sgpr7
;   %8:vgpr_32 = COPY $vgpr0
;   %9:vgpr_32 = COPY $vgpr1
;   %10:vgpr_32 = COPY $vgpr2
;   %11:sgpr_256 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3, %4, %subreg.sub4, %5, %subreg.sub5, %6, %subreg.sub6, %7, %subreg.sub7
;   %12:vgpr_32 = V_MOV_B32_e32 1, implicit $exec
;   %13:vreg_128 = REG_SEQUENCE %8, %subreg.sub0, %9, %subreg.sub1, %10, %subreg.sub2, %12, %subreg.sub3
;   %14:vreg_128 = IMAGE_LOAD_MIP_V4_V4 %13, %11, 15, 1, 1, 0, 0, 0, 1, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %15:vgpr_32 = COPY %14.sub0
;   %16:vgpr_32 = COPY %14.sub1
;   %17:vgpr_32 = COPY %14.sub2
;   %18:vgpr_32 = COPY %14.sub3
;   %19:vreg_128 = REG_SEQUENCE %15, %subreg.sub0, %16, %subreg.sub1, %17, %subreg.sub2, %18, %subreg.sub3
;   IMAGE_STORE_V4_V1 %19, %8, %11, 15, 1, 0, 0, 0, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   S_ENDPGM 0

; RUN: gisel compile - --mcpu gfx1030 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "shrink"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $sgpr6, $sgpr7, $sgpr8, $sgpr9, $sgpr10, $sgpr11, $vgpr0, $vgpr1
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:sgpr_32 = COPY $sgpr6
;   %7:sgpr_32 = COPY $sgpr7
;   %8:sgpr_32 = COPY $sgpr8
;   %9:sgpr_32 = COPY $sgpr9
;   %10:sgpr_32 = COPY $sgpr10
;   %11:sgpr_32 = COPY $sgpr11
;   %12:vgpr_32 = COPY $vgpr0
;   %13:vgpr_32 = COPY $vgpr1
;   %14:sgpr_256 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3, %4, %subreg.sub4, %5, %subreg.sub5, %6, %subreg.sub6, %7, %subreg.sub7
;   %15:sgpr_128 = REG_SEQUENCE %8, %subreg.sub0, %9, %subreg.sub1, %10, %subreg.sub2, %11, %subreg.sub3
;   %16:vreg_64 = IMAGE_SAMPLE_V2_V2_nsa_gfx10 %12, %13, %14, %15, 10, 1, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %17:vgpr_32 = COPY %16.sub0
;   %18:vgpr_32 = COPY %16.sub1
;   %19:vgpr_32 = IMAGE_SAMPLE_V1_V2_nsa_gfx10 %12, %13, %14, %15, 4, 1, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (<3 x i32>), align 1, addrspace 8)
;   %20:vgpr_32 = COPY %19
;   %21:vgpr_32 = nofpexcept V_FMA_F32_e64 0, %17, 0, %18, 0, %20, 0, 0, implicit $mode, implicit $exec
;   $vgpr0 = COPY %21
;   SI_RETURN_TO_EPILOG implicit $vgpr0
; # After instruction-select, in "copy"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $sgpr6, $sgpr7, $vgpr0, $vgpr1, $vgpr2
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:sgpr_32 = COPY $sgpr6
;   %7:sgpr_32 = COPY $sgpr7
;   %8:vgpr_32 = COPY $vgpr0
;   %9:vgpr_32 = COPY $vgpr1
;   %10:vgpr_32 = COPY $vgpr2
;   %11:sgpr_256 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3, %4, %subreg.sub4, %5, %subreg.sub5, %6, %subreg.sub6, %7, %subreg.sub7
;   %12:vgpr_32 = V_MOV_B32_e32 1, implicit $exec
;   %13:vreg_128 = IMAGE_LOAD_MIP_V4_V4_nsa_gfx10 %8, %9, %10, %12, %11, 15, 5, 1, 1, 0, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %14:vgpr_32 = COPY %13.sub0
;   %15:vgpr_32 = COPY %13.sub1
;   %16:vgpr_32 = COPY %13.sub2
;   %17:vgpr_32 = COPY %13.sub3
;   %18:vreg_128 = REG_SEQUENCE %14, %subreg.sub0, %15, %subreg.sub1, %16, %subreg.sub2, %17, %subreg.sub3
;   IMAGE_STORE_V4_V1_gfx10 %18, %8, %11, 15, 0, 1, 0, 0, 0, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   S_ENDPGM 0

; RUN: gisel compile - --mcpu gfx1100 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "shrink"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $sgpr6, $sgpr7, $sgpr8, $sgpr9, $sgpr10, $sgpr11, $vgpr0, $vgpr1
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:sgpr_32 = COPY $sgpr6
;   %7:sgpr_32 = COPY $sgpr7
;   %8:sgpr_32 = COPY $sgpr8
;   %9:sgpr_32 = COPY $sgpr9
;   %10:sgpr_32 = COPY $sgpr10
;   %11:sgpr_32 = COPY $sgpr11
;   %12:vgpr_32 = COPY $vgpr0
;   %13:vgpr_32 = COPY $vgpr1
;   %14:sgpr_256 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3, %4, %subreg.sub4, %5, %subreg.sub5, %6, %subreg.sub6, %7, %subreg.sub7
;   %15:sgpr_128 = REG_SEQUENCE %8, %subreg.sub0, %9, %subreg.sub1, %10, %subreg.sub2, %11, %subreg.sub3
;   %16:vreg_64 = IMAGE_SAMPLE_V2_V2_nsa_gfx11 %12, %13, %14, %15, 10, 1, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %17:vgpr_32 = COPY %16.sub0
;   %18:vgpr_32 = COPY %16.sub1
;   %19:vgpr_32 = IMAGE_SAMPLE_V1_V2_nsa_gfx11 %12, %13, %14, %15, 4, 1, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (<3 x i32>), align 1, addrspace 8)
;   %20:vgpr_32 = COPY %19
;   %21:vgpr_32 = nofpexcept V_FMA_F32_e64 0, %17, 0, %18, 0, %20, 0, 0, implicit $mode, implicit $exec
;   $vgpr0 = COPY %21
;   SI_RETURN_TO_EPILOG implicit $vgpr0
; # After instruction-select, in "copy"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $sgpr6, $sgpr7, $vgpr0, $vgpr1, $vgpr2
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:sgpr_32 = COPY $sgpr6
;   %7:sgpr_32 = COPY $sgpr7
;   %8:vgpr_32 = COPY $vgpr0
;   %9:vgpr_32 = COPY $vgpr1
;   %10:vgpr_32 = COPY $vgpr2
;   %11:sgpr_256 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3, %4, %subreg.sub4, %5, %subreg.sub5, %6, %subreg.sub6, %7, %subreg.sub7
;   %12:vgpr_32 = V_MOV_B32_e32 1, implicit $exec
;   %13:vreg_128 = IMAGE_LOAD_MIP_V4_V4_nsa_gfx11 %8, %9, %10, %12, %11, 15, 5, 1, 1, 0, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %14:vgpr_32 = COPY %13.sub0
;   %15:vgpr_32 = COPY %13.sub1
;   %16:vgpr_32 = COPY %13.sub2
;   %17:vgpr_32 = COPY %13.sub3
;   %18:vreg_128 = REG_SEQUENCE %14, %subreg.sub0, %15, %subreg.sub1, %16, %subreg.sub2, %17, %subreg.sub3
;   IMAGE_STORE_V4_V1_gfx11 %18, %8, %11, 15, 0, 1, 0, 0, 0, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   S_ENDPGM 0

; RUN: gisel compile - --mcpu gfx1200 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "shrink"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $sgpr6, $sgpr7, $sgpr8, $sgpr9, $sgpr10, $sgpr11, $vgpr0, $vgpr1
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:sgpr_32 = COPY $sgpr6
;   %7:sgpr_32 = COPY $sgpr7
;   %8:sgpr_32 = COPY $sgpr8
;   %9:sgpr_32 = COPY $sgpr9
;   %10:sgpr_32 = COPY $sgpr10
;   %11:sgpr_32 = COPY $sgpr11
;   %12:vgpr_32 = COPY $vgpr0
;   %13:vgpr_32 = COPY $vgpr1
;   %14:sgpr_256 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3, %4, %subreg.sub4, %5, %subreg.sub5, %6, %subreg.sub6, %7, %subreg.sub7
;   %15:sgpr_128 = REG_SEQUENCE %8, %subreg.sub0, %9, %subreg.sub1, %10, %subreg.sub2, %11, %subreg.sub3
;   %16:vreg_64 = IMAGE_SAMPLE_V2_V2_gfx12 %12, %13, %14, %15, 10, 1, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %17:vgpr_32 = COPY %16.sub0
;   %18:vgpr_32 = COPY %16.sub1
;   %19:vgpr_32 = IMAGE_SAMPLE_V1_V2_gfx12 %12, %13, %14, %15, 4, 1, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (<3 x i32>), align 1, addrspace 8)
;   %20:vgpr_32 = COPY %19
;   %21:vgpr_32 = nofpexcept V_FMA_F32_e64 0, %17, 0, %18, 0, %20, 0, 0, implicit $mode, implicit $exec
;   $vgpr0 = COPY %21
;   SI_RETURN_TO_EPILOG implicit $vgpr0
; # After instruction-select, in "copy"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $sgpr6, $sgpr7, $vgpr0, $vgpr1, $vgpr2
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:sgpr_32 = COPY $sgpr6
;   %7:sgpr_32 = COPY $sgpr7
;   %8:vgpr_32 = COPY $vgpr0
;   %9:vgpr_32 = COPY $vgpr1
;   %10:vgpr_32 = COPY $vgpr2
;   %11:sgpr_256 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3, %4, %subreg.sub4, %5, %subreg.sub5, %6, %subreg.sub6, %7, %subreg.sub7
;   %12:vgpr_32 = V_MOV_B32_e32 1, implicit $exec
;   %13:vreg_128 = IMAGE_LOAD_MIP_V4_V4_gfx12 %8, %9, %10, %12, %11, 15, 5, 1, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %14:vgpr_32 = COPY %13.sub0
;   %15:vgpr_32 = COPY %13.sub1
;   %16:vgpr_32 = COPY %13.sub2
;   %17:vgpr_32 = COPY %13.sub3
;   %18:vreg_128 = REG_SEQUENCE %14, %subreg.sub0, %15, %subreg.sub1, %16, %subreg.sub2, %17, %subreg.sub3
;   IMAGE_STORE_V4_V1_gfx12 %18, %8, %11, 15, 0, 0, 0, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   S_ENDPGM 0
