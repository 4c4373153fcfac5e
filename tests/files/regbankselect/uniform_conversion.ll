; A uniform conversion returns to the scalar unit, and so the load that it leads to is scalar.
define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(4) %in, float %x) {
  %index = fptoui float %x to i32
  %at = getelementptr i32, ptr addrspace(4) %in, i32 %index
  %value = load i32, ptr addrspace(4) %at
  store i32 %value, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after regbankselect
; # After regbankselect, in "k"
; bb.0:
;   %0:sgpr(i32) = G_CONSTANT 2
;   %1:sgpr(i64) = G_CONSTANT 16
;   %2:sgpr(i32) = G_CONSTANT 31
;   %3:sgpr(p4) = G_AMDGPU_KERNARG_SEGMENT_PTR
;   %4:sgpr(<4 x i32>) = G_LOAD %3 :: (invariant load (<4 x i32>), align 16, addrspace 4)
;   %5:sgpr(i32), %6:sgpr(i32), %7:sgpr(i32), %8:sgpr(i32) = G_UNMERGE_VALUES %4
;   %9:sgpr(i64) = G_MERGE_VALUES %5, %6
;   %10:sgpr(p1) = G_INTTOPTR %9
;   %11:sgpr(i64) = G_MERGE_VALUES %7, %8
;   %12:sgpr(p4) = G_INTTOPTR %11
;   %13:sgpr(p4) = G_PTR_ADD %3, %1
;   %14:sgpr(i32) = G_LOAD %13 :: (invariant load (i32), align 16, addrspace 4)
;   %15:sgpr(f32) = G_BITCAST %14
;   %16:vgpr(i32) = G_AMDGPU_CVT_U32 %15
;   %17:sgpr(i32) = G_AMDGPU_READFIRSTLANE %16
;   %18:sgpr(i32) = G_ASHR %17, %2
;   %19:sgpr(i64) = G_MERGE_VALUES %17, %18
;   %20:sgpr(i64) = G_SHL %19, %0
;   %21:sgpr(p4) = G_PTR_ADD %12, %20
;   %22:sgpr(i32) = G_LOAD %21 :: (load (i32), align 4, addrspace 4)
;   G_STORE %22, %10 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
