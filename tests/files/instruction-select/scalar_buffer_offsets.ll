; The offset of a scalar buffer load is an immediate up to 1020 on gfx6, of any size on gfx7, below 2^20 from gfx8 on and below 2^23
; on gfx12. From gfx9 on, an SGPR and an immediate are added if the sum cannot wrap. A divergent offset needs the vector unit.
define amdgpu_ps float @offsets(<4 x i32> inreg %r, i32 inreg %s, i32 inreg %t, i32 %x) {
  %sum = add nuw i32 %s, 16
  %wraps = add i32 %t, 16
  %v0 = call i32 @llvm.amdgcn.s.buffer.load.i32(<4 x i32> %r, i32 1020, i32 0)
  %v1 = call i32 @llvm.amdgcn.s.buffer.load.i32(<4 x i32> %r, i32 1024, i32 0)
  %v2 = call i32 @llvm.amdgcn.s.buffer.load.i32(<4 x i32> %r, i32 1048572, i32 0)
  %v3 = call i32 @llvm.amdgcn.s.buffer.load.i32(<4 x i32> %r, i32 1048576, i32 0)
  %v4 = call i32 @llvm.amdgcn.s.buffer.load.i32(<4 x i32> %r, i32 %sum, i32 0)
  %v5 = call i32 @llvm.amdgcn.s.buffer.load.i32(<4 x i32> %r, i32 %wraps, i32 0)
  %wide = call <16 x i32> @llvm.amdgcn.s.buffer.load.v16i32(<4 x i32> %r, i32 %s, i32 0)
  %lanes = call <8 x i32> @llvm.amdgcn.s.buffer.load.v8i32(<4 x i32> %r, i32 %x, i32 0)
  %v6 = extractelement <16 x i32> %wide, i32 15
  %v7 = extractelement <8 x i32> %lanes, i32 0
  %v8 = extractelement <8 x i32> %lanes, i32 7
  %x1 = xor i32 %v0, %v1
  %x2 = xor i32 %x1, %v2
  %x3 = xor i32 %x2, %v3
  %x4 = xor i32 %x3, %v4
  %x5 = xor i32 %x4, %v5
  %x6 = xor i32 %x5, %v6
  %x7 = xor i32 %x6, %v7
  %x8 = xor i32 %x7, %v8
  %result = bitcast i32 %x8 to float
  ret float %result
}

; RUN: gisel compile - --mcpu gfx600 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "offsets"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $vgpr0
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:vgpr_32 = COPY $vgpr0
;   %7:sgpr_32 = S_ADD_I32 %4, 16, implicit-def dead $scc
;   %8:sgpr_32 = S_ADD_I32 %5, 16, implicit-def dead $scc
;   %9:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %10:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %9, 255, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %11:sgpr_32 = S_MOV_B32 1024
;   %12:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR %9, %11, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %13:sgpr_32 = S_MOV_B32 1048572
;   %14:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR %9, %13, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %15:sgpr_32 = S_MOV_B32 1048576
;   %16:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR %9, %15, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %17:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR %9, %7, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %18:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR %9, %8, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %19:sgpr_512 = S_BUFFER_LOAD_DWORDX16_SGPR %9, %4, 0 :: (invariant load (<16 x i32>), align 4, addrspace 8)
;   %20:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %6, %9, 0, 0, 0, 0, implicit $exec :: (invariant load (<8 x i32>), align 4, addrspace 8)
;   %21:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %6, %9, 0, 16, 0, 0, implicit $exec :: (invariant load (<8 x i32>), align 4, addrspace 8)
;   %22:vreg_256 = REG_SEQUENCE %20, %subreg.sub0_sub1_sub2_sub3, %21, %subreg.sub4_sub5_sub6_sub7
;   %23:sgpr_32 = S_XOR_B32 %10, %12, implicit-def dead $scc
;   %24:sgpr_32 = S_XOR_B32 %23, %14, implicit-def dead $scc
;   %25:sgpr_32 = S_XOR_B32 %24, %16, implicit-def dead $scc
;   %26:sgpr_32 = S_XOR_B32 %25, %17, implicit-def dead $scc
;   %27:sgpr_32 = S_XOR_B32 %26, %18, implicit-def dead $scc
;   %28:sgpr_32 = S_XOR_B32 %27, %19.sub15, implicit-def dead $scc
;   %29:vgpr_32 = V_XOR_B32_e64 %28, %22.sub0, implicit $exec
;   %30:vgpr_32 = V_XOR_B32_e64 %29, %22.sub7, implicit $exec
;   $vgpr0 = COPY %30
;   SI_RETURN_TO_EPILOG implicit $vgpr0

; RUN: gisel compile - --mcpu gfx700 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "offsets"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $vgpr0
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:vgpr_32 = COPY $vgpr0
;   %7:sgpr_32 = S_ADD_I32 %4, 16, implicit-def dead $scc
;   %8:sgpr_32 = S_ADD_I32 %5, 16, implicit-def dead $scc
;   %9:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %10:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %9, 255, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %11:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM_ci %9, 256, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %12:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM_ci %9, 262143, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %13:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM_ci %9, 262144, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %14:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR %9, %7, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %15:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR %9, %8, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %16:sgpr_512 = S_BUFFER_LOAD_DWORDX16_SGPR %9, %4, 0 :: (invariant load (<16 x i32>), align 4, addrspace 8)
;   %17:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %6, %9, 0, 0, 0, 0, implicit $exec :: (invariant load (<8 x i32>), align 4, addrspace 8)
;   %18:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %6, %9, 0, 16, 0, 0, implicit $exec :: (invariant load (<8 x i32>), align 4, addrspace 8)
;   %19:vreg_256 = REG_SEQUENCE %17, %subreg.sub0_sub1_sub2_sub3, %18, %subreg.sub4_sub5_sub6_sub7
;   %20:sgpr_32 = S_XOR_B32 %10, %11, implicit-def dead $scc
;   %21:sgpr_32 = S_XOR_B32 %20, %12, implicit-def dead $scc
;   %22:sgpr_32 = S_XOR_B32 %21, %13, implicit-def dead $scc
;   %23:sgpr_32 = S_XOR_B32 %22, %14, implicit-def dead $scc
;   %24:sgpr_32 = S_XOR_B32 %23, %15, implicit-def dead $scc
;   %25:sgpr_32 = S_XOR_B32 %24, %16.sub15, implicit-def dead $scc
;   %26:vgpr_32 = V_XOR_B32_e64 %25, %19.sub0, implicit $exec
;   %27:vgpr_32 = V_XOR_B32_e64 %26, %19.sub7, implicit $exec
;   $vgpr0 = COPY %27
;   SI_RETURN_TO_EPILOG implicit $vgpr0

; RUN: gisel compile - --mcpu gfx803 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "offsets"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $vgpr0
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:vgpr_32 = COPY $vgpr0
;   %7:sgpr_32 = S_ADD_I32 %4, 16, implicit-def dead $scc
;   %8:sgpr_32 = S_ADD_I32 %5, 16, implicit-def dead $scc
;   %9:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %10:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %9, 1020, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %11:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %9, 1024, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %12:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %9, 1048572, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %13:sgpr_32 = S_MOV_B32 1048576
;   %14:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR %9, %13, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %15:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR %9, %7, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %16:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR %9, %8, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %17:sgpr_512 = S_BUFFER_LOAD_DWORDX16_SGPR %9, %4, 0 :: (invariant load (<16 x i32>), align 4, addrspace 8)
;   %18:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %6, %9, 0, 0, 0, 0, implicit $exec :: (invariant load (<8 x i32>), align 4, addrspace 8)
;   %19:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %6, %9, 0, 16, 0, 0, implicit $exec :: (invariant load (<8 x i32>), align 4, addrspace 8)
;   %20:vreg_256 = REG_SEQUENCE %18, %subreg.sub0_sub1_sub2_sub3, %19, %subreg.sub4_sub5_sub6_sub7
;   %21:sgpr_32 = S_XOR_B32 %10, %11, implicit-def dead $scc
;   %22:sgpr_32 = S_XOR_B32 %21, %12, implicit-def dead $scc
;   %23:sgpr_32 = S_XOR_B32 %22, %14, implicit-def dead $scc
;   %24:sgpr_32 = S_XOR_B32 %23, %15, implicit-def dead $scc
;   %25:sgpr_32 = S_XOR_B32 %24, %16, implicit-def dead $scc
;   %26:sgpr_32 = S_XOR_B32 %25, %17.sub15, implicit-def dead $scc
;   %27:vgpr_32 = V_XOR_B32_e64 %26, %20.sub0, implicit $exec
;   %28:vgpr_32 = V_XOR_B32_e64 %27, %20.sub7, implicit $exec
;   $vgpr0 = COPY %28
;   SI_RETURN_TO_EPILOG implicit $vgpr0

; RUN: gisel compile - --mcpu gfx900 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "offsets"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $vgpr0
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:vgpr_32 = COPY $vgpr0
;   %7:sgpr_32 = S_ADD_I32 %5, 16, implicit-def dead $scc
;   %8:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %9:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %8, 1020, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %10:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %8, 1024, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %11:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %8, 1048572, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %12:sgpr_32 = S_MOV_B32 1048576
;   %13:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR_IMM %8, %12, 0, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %14:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR_IMM %8, %4, 16, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %15:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR_IMM %8, %7, 0, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %16:sgpr_512 = S_BUFFER_LOAD_DWORDX16_SGPR_IMM_ec %8, %4, 0, 0 :: (invariant load (<16 x i32>), align 4, addrspace 8)
;   %17:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %6, %8, 0, 0, 0, 0, implicit $exec :: (invariant load (<8 x i32>), align 4, addrspace 8)
;   %18:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %6, %8, 0, 16, 0, 0, implicit $exec :: (invariant load (<8 x i32>), align 4, addrspace 8)
;   %19:vreg_256 = REG_SEQUENCE %17, %subreg.sub0_sub1_sub2_sub3, %18, %subreg.sub4_sub5_sub6_sub7
;   %20:sgpr_32 = S_XOR_B32 %9, %10, implicit-def dead $scc
;   %21:sgpr_32 = S_XOR_B32 %20, %11, implicit-def dead $scc
;   %22:sgpr_32 = S_XOR_B32 %21, %13, implicit-def dead $scc
;   %23:sgpr_32 = S_XOR_B32 %22, %14, implicit-def dead $scc
;   %24:sgpr_32 = S_XOR_B32 %23, %15, implicit-def dead $scc
;   %25:sgpr_32 = S_XOR_B32 %24, %16.sub15, implicit-def dead $scc
;   %26:vgpr_32 = V_XOR_B32_e64 %25, %19.sub0, implicit $exec
;   %27:vgpr_32 = V_XOR_B32_e64 %26, %19.sub7, implicit $exec
;   $vgpr0 = COPY %27
;   SI_RETURN_TO_EPILOG implicit $vgpr0

; RUN: gisel compile - --mcpu gfx942 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "offsets"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $vgpr0
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:vgpr_32 = COPY $vgpr0
;   %7:sgpr_32 = S_ADD_I32 %5, 16, implicit-def dead $scc
;   %8:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %9:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %8, 1020, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %10:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %8, 1024, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %11:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %8, 1048572, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %12:sgpr_32 = S_MOV_B32 1048576
;   %13:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR_IMM %8, %12, 0, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %14:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR_IMM %8, %4, 16, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %15:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR_IMM %8, %7, 0, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %16:sgpr_512 = S_BUFFER_LOAD_DWORDX16_SGPR_IMM_ec %8, %4, 0, 0 :: (invariant load (<16 x i32>), align 4, addrspace 8)
;   %17:vreg_128_align2 = BUFFER_LOAD_DWORDX4_OFFEN %6, %8, 0, 0, 0, 0, implicit $exec :: (invariant load (<8 x i32>), align 4, addrspace 8)
;   %18:vreg_128_align2 = BUFFER_LOAD_DWORDX4_OFFEN %6, %8, 0, 16, 0, 0, implicit $exec :: (invariant load (<8 x i32>), align 4, addrspace 8)
;   %19:vreg_256_align2 = REG_SEQUENCE %17, %subreg.sub0_sub1_sub2_sub3, %18, %subreg.sub4_sub5_sub6_sub7
;   %20:sgpr_32 = S_XOR_B32 %9, %10, implicit-def dead $scc
;   %21:sgpr_32 = S_XOR_B32 %20, %11, implicit-def dead $scc
;   %22:sgpr_32 = S_XOR_B32 %21, %13, implicit-def dead $scc
;   %23:sgpr_32 = S_XOR_B32 %22, %14, implicit-def dead $scc
;   %24:sgpr_32 = S_XOR_B32 %23, %15, implicit-def dead $scc
;   %25:sgpr_32 = S_XOR_B32 %24, %16.sub15, implicit-def dead $scc
;   %26:vgpr_32 = V_XOR_B32_e64 %25, %19.sub0, implicit $exec
;   %27:vgpr_32 = V_XOR_B32_e64 %26, %19.sub7, implicit $exec
;   $vgpr0 = COPY %27
;   SI_RETURN_TO_EPILOG implicit $vgpr0

; RUN: gisel compile - --mcpu gfx1030 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "offsets"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $vgpr0
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:vgpr_32 = COPY $vgpr0
;   %7:sgpr_32 = S_ADD_I32 %5, 16, implicit-def dead $scc
;   %8:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %9:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %8, 1020, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %10:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %8, 1024, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %11:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %8, 1048572, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %12:sgpr_32 = S_MOV_B32 1048576
;   %13:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR_IMM %8, %12, 0, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %14:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR_IMM %8, %4, 16, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %15:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR_IMM %8, %7, 0, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %16:sgpr_512 = S_BUFFER_LOAD_DWORDX16_SGPR_IMM %8, %4, 0, 0 :: (invariant load (<16 x i32>), align 4, addrspace 8)
;   %17:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %6, %8, 0, 0, 0, 0, implicit $exec :: (invariant load (<8 x i32>), align 4, addrspace 8)
;   %18:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %6, %8, 0, 16, 0, 0, implicit $exec :: (invariant load (<8 x i32>), align 4, addrspace 8)
;   %19:vreg_256 = REG_SEQUENCE %17, %subreg.sub0_sub1_sub2_sub3, %18, %subreg.sub4_sub5_sub6_sub7
;   %20:sgpr_32 = S_XOR_B32 %9, %10, implicit-def dead $scc
;   %21:sgpr_32 = S_XOR_B32 %20, %11, implicit-def dead $scc
;   %22:sgpr_32 = S_XOR_B32 %21, %13, implicit-def dead $scc
;   %23:sgpr_32 = S_XOR_B32 %22, %14, implicit-def dead $scc
;   %24:sgpr_32 = S_XOR_B32 %23, %15, implicit-def dead $scc
;   %25:sgpr_32 = S_XOR_B32 %24, %16.sub15, implicit-def dead $scc
;   %26:vgpr_32 = V_XOR3_B32_e64 %25, %19.sub0, %19.sub7, implicit $exec
;   $vgpr0 = COPY %26
;   SI_RETURN_TO_EPILOG implicit $vgpr0

; RUN: gisel compile - --mcpu gfx1100 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "offsets"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $vgpr0
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:vgpr_32 = COPY $vgpr0
;   %7:sgpr_32 = S_ADD_I32 %5, 16, implicit-def dead $scc
;   %8:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %9:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %8, 1020, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %10:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %8, 1024, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %11:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %8, 1048572, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %12:sgpr_32 = S_MOV_B32 1048576
;   %13:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR_IMM %8, %12, 0, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %14:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR_IMM %8, %4, 16, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %15:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR_IMM %8, %7, 0, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %16:sgpr_512 = S_BUFFER_LOAD_DWORDX16_SGPR_IMM %8, %4, 0, 0 :: (invariant load (<16 x i32>), align 4, addrspace 8)
;   %17:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %6, %8, 0, 0, 0, 0, implicit $exec :: (invariant load (<8 x i32>), align 4, addrspace 8)
;   %18:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %6, %8, 0, 16, 0, 0, implicit $exec :: (invariant load (<8 x i32>), align 4, addrspace 8)
;   %19:vreg_256 = REG_SEQUENCE %17, %subreg.sub0_sub1_sub2_sub3, %18, %subreg.sub4_sub5_sub6_sub7
;   %20:sgpr_32 = S_XOR_B32 %9, %10, implicit-def dead $scc
;   %21:sgpr_32 = S_XOR_B32 %20, %11, implicit-def dead $scc
;   %22:sgpr_32 = S_XOR_B32 %21, %13, implicit-def dead $scc
;   %23:sgpr_32 = S_XOR_B32 %22, %14, implicit-def dead $scc
;   %24:sgpr_32 = S_XOR_B32 %23, %15, implicit-def dead $scc
;   %25:sgpr_32 = S_XOR_B32 %24, %16.sub15, implicit-def dead $scc
;   %26:vgpr_32 = V_XOR3_B32_e64 %25, %19.sub0, %19.sub7, implicit $exec
;   $vgpr0 = COPY %26
;   SI_RETURN_TO_EPILOG implicit $vgpr0

; RUN: gisel compile - --mcpu gfx1200 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "offsets"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr4, $sgpr5, $vgpr0
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr4
;   %5:sgpr_32 = COPY $sgpr5
;   %6:vgpr_32 = COPY $vgpr0
;   %7:sgpr_32 = S_ADD_I32 %5, 16, implicit-def dead $scc
;   %8:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %9:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %8, 1020, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %10:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %8, 1024, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %11:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %8, 1048572, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %12:sgpr_32 = S_BUFFER_LOAD_DWORD_IMM %8, 1048576, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %13:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR_IMM %8, %4, 16, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %14:sgpr_32 = S_BUFFER_LOAD_DWORD_SGPR_IMM %8, %7, 0, 0 :: (invariant load (i32), align 4, addrspace 8)
;   %15:sgpr_512 = S_BUFFER_LOAD_DWORDX16_SGPR_IMM %8, %4, 0, 0 :: (invariant load (<16 x i32>), align 4, addrspace 8)
;   %16:sgpr_32 = S_MOV_B32 0
;   %17:vreg_128 = BUFFER_LOAD_DWORDX4_VBUFFER_OFFEN %6, %8, %16, 0, 0, 0, implicit $exec :: (invariant load (<8 x i32>), align 4, addrspace 8)
;   %18:vreg_128 = BUFFER_LOAD_DWORDX4_VBUFFER_OFFEN %6, %8, %16, 16, 0, 0, implicit $exec :: (invariant load (<8 x i32>), align 4, addrspace 8)
;   %19:vreg_256 = REG_SEQUENCE %17, %subreg.sub0_sub1_sub2_sub3, %18, %subreg.sub4_sub5_sub6_sub7
;   %20:sgpr_32 = S_XOR_B32 %9, %10, implicit-def dead $scc
;   %21:sgpr_32 = S_XOR_B32 %20, %11, implicit-def dead $scc
;   %22:sgpr_32 = S_XOR_B32 %21, %12, implicit-def dead $scc
;   %23:sgpr_32 = S_XOR_B32 %22, %13, implicit-def dead $scc
;   %24:sgpr_32 = S_XOR_B32 %23, %14, implicit-def dead $scc
;   %25:sgpr_32 = S_XOR_B32 %24, %15.sub15, implicit-def dead $scc
;   %26:vgpr_32 = V_XOR3_B32_e64 %25, %19.sub0, %19.sub7, implicit $exec
;   $vgpr0 = COPY %26
;   SI_RETURN_TO_EPILOG implicit $vgpr0
