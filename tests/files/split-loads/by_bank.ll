; A wide load stays whole only where it is scalar.
define amdgpu_kernel void @k(ptr addrspace(1) noalias align 32 %out, ptr addrspace(1) noalias align 32 %in) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %shared = load <8 x i32>, ptr addrspace(1) %in, align 4
  %at = getelementptr i32, ptr addrspace(1) %in, i32 %lane
  %own = load <8 x i32>, ptr addrspace(1) %at, align 4
  %v = xor <8 x i32> %shared, %own
  store <8 x i32> %v, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after split-loads
; # After split-loads, in "k"
; bb.0:
;   %0:sgpr(i32) = G_CONSTANT 2
;   %1:sgpr(i32) = G_CONSTANT 0
;   %2:sgpr(i64) = G_CONSTANT 16
;   %3:sgpr(p4) = G_AMDGPU_KERNARG_SEGMENT_PTR
;   %4:sgpr(<4 x i32>) = G_LOAD %3 :: (invariant load (<4 x i32>), align 16, addrspace 4)
;   %5:sgpr(i32), %6:sgpr(i32), %7:sgpr(i32), %8:sgpr(i32) = G_UNMERGE_VALUES %4
;   %9:sgpr(i64) = G_MERGE_VALUES %5, %6
;   %10:sgpr(p1) = G_INTTOPTR %9
;   %11:sgpr(i64) = G_MERGE_VALUES %7, %8
;   %12:sgpr(p1) = G_INTTOPTR %11
;   %13:vgpr(i32) = G_AMDGPU_WORKITEM_ID_X
;   %14:sgpr(<8 x i32>) = G_LOAD %12 :: (invariant unclobbered load (<8 x i32>), align 16, addrspace 1)
;   %15:sgpr(i32), %16:sgpr(i32), %17:sgpr(i32), %18:sgpr(i32), %19:sgpr(i32), %20:sgpr(i32), %21:sgpr(i32), %22:sgpr(i32) = G_UNMERGE_VALUES %14
;   %23:vgpr(i32) = G_SHL %13, %0
;   %24:vgpr(i64) = G_MERGE_VALUES %23, %1
;   %25:vgpr(p1) = G_PTR_ADD %12, %24
;   %26:vgpr(<4 x i32>) = G_LOAD %25 :: (invariant unclobbered load (<4 x i32>), align 4, addrspace 1)
;   %27:vgpr(i32), %28:vgpr(i32), %29:vgpr(i32), %30:vgpr(i32) = G_UNMERGE_VALUES %26
;   %31:sgpr(i64) = G_CONSTANT 16
;   %32:vgpr(p1) = G_PTR_ADD %25, %31
;   %33:vgpr(<4 x i32>) = G_LOAD %32 :: (invariant unclobbered load (<4 x i32>), align 4, addrspace 1)
;   %34:vgpr(i32), %35:vgpr(i32), %36:vgpr(i32), %37:vgpr(i32) = G_UNMERGE_VALUES %33
;   %38:vgpr(<8 x i32>) = G_MERGE_VALUES %27, %28, %29, %30, %34, %35, %36, %37
;   %39:vgpr(i32), %40:vgpr(i32), %41:vgpr(i32), %42:vgpr(i32), %43:vgpr(i32), %44:vgpr(i32), %45:vgpr(i32), %46:vgpr(i32) = G_UNMERGE_VALUES %38
;   %47:vgpr(i32) = G_XOR %15, %39
;   %48:vgpr(i32) = G_XOR %16, %40
;   %49:vgpr(i32) = G_XOR %17, %41
;   %50:vgpr(i32) = G_XOR %18, %42
;   %51:vgpr(i32) = G_XOR %19, %43
;   %52:vgpr(i32) = G_XOR %20, %44
;   %53:vgpr(i32) = G_XOR %21, %45
;   %54:vgpr(i32) = G_XOR %22, %46
;   %55:vgpr(<4 x i32>) = G_MERGE_VALUES %47, %48, %49, %50
;   G_STORE %55, %10 :: (store (<4 x i32>), align 32, addrspace 1)
;   %56:vgpr(<4 x i32>) = G_MERGE_VALUES %51, %52, %53, %54
;   %57:sgpr(p1) = nuw inbounds G_PTR_ADD %10, %2
;   G_STORE %56, %57 :: (store (<4 x i32>), align 16, addrspace 1)
;   G_RETURN
