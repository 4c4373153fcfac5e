; The argument chooses a register. An index in a VGPR chooses by selects.
define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %i) {
entry:
  %v = load volatile <9 x i32>, ptr addrspace(1) %p
  %x = extractelement <9 x i32> %v, i32 %i
  %y = extractelement <9 x i32> %v, i32 %x
  store i32 %y, ptr addrspace(1) %p
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after expand-indexing
; # After expand-indexing, in "k"
; bb.0:
;   %0:sgpr(i64) = G_CONSTANT 8
;   %1:sgpr(i64) = G_CONSTANT 16
;   %2:sgpr(i64) = G_CONSTANT 32
;   %3:sgpr(i32) = G_IMPLICIT_DEF
;   %4:sgpr(i32) = G_CONSTANT 15
;   %5:sgpr(p4) = G_AMDGPU_KERNARG_SEGMENT_PTR
;   %6:sgpr(i64) = G_LOAD %5 :: (invariant load (i64), align 16, addrspace 4)
;   %7:sgpr(p1) = G_INTTOPTR %6
;   %8:sgpr(p4) = G_PTR_ADD %5, %0
;   %9:sgpr(i32) = G_LOAD %8 :: (invariant load (i32), align 8, addrspace 4)
;   %10:vgpr(<4 x i32>) = G_LOAD %7 :: (volatile load (<4 x i32>), align 64, addrspace 1)
;   %11:vgpr(i32), %12:vgpr(i32), %13:vgpr(i32), %14:vgpr(i32) = G_UNMERGE_VALUES %10
;   %15:sgpr(p1) = nuw inbounds G_PTR_ADD %7, %1
;   %16:vgpr(<4 x i32>) = G_LOAD %15 :: (volatile load (<4 x i32>), align 16, addrspace 1)
;   %17:vgpr(i32), %18:vgpr(i32), %19:vgpr(i32), %20:vgpr(i32) = G_UNMERGE_VALUES %16
;   %21:sgpr(p1) = nuw inbounds G_PTR_ADD %7, %2
;   %22:vgpr(i32) = G_LOAD %21 :: (volatile load (i32), align 32, addrspace 1)
;   %23:sgpr(i32) = G_UMIN %9, %4
;   %24:vgpr(<16 x i32>) = G_MERGE_VALUES %11, %12, %13, %14, %17, %18, %19, %20, %22, %3, %3, %3, %3, %3, %3, %3
;   %25:vgpr(i32) = G_AMDGPU_INDEXED_READ %24, %23, 9
;   %26:vgpr(i32) = G_UMIN %25, %4
;   %27:vgpr(i32), %28:vgpr(i32), %29:vgpr(i32), %30:vgpr(i32), %31:vgpr(i32), %32:vgpr(i32), %33:vgpr(i32), %34:vgpr(i32), %35:vgpr(i32), %36:vgpr(i32), %37:vgpr(i32), %38:vgpr(i32), %39:vgpr(i32), %40:vgpr(i32), %41:vgpr(i32), %42:vgpr(i32) = G_UNMERGE_VALUES %24
;   %43:sgpr(i32) = G_CONSTANT 1
;   %44:vgpr(i32) = G_AND %26, %43
;   %45:sgpr(i32) = G_CONSTANT 0
;   %46:vcc(i1) = G_ICMP intpred(ne), %44, %45
;   %47:vgpr(i32) = G_SELECT %46, %28, %27
;   %48:vgpr(i32) = G_SELECT %46, %30, %29
;   %49:vgpr(i32) = G_SELECT %46, %32, %31
;   %50:vgpr(i32) = G_SELECT %46, %34, %33
;   %51:sgpr(i32) = G_CONSTANT 2
;   %52:vgpr(i32) = G_AND %26, %51
;   %53:sgpr(i32) = G_CONSTANT 0
;   %54:vcc(i1) = G_ICMP intpred(ne), %52, %53
;   %55:vgpr(i32) = G_SELECT %54, %48, %47
;   %56:vgpr(i32) = G_SELECT %54, %50, %49
;   %57:sgpr(i32) = G_CONSTANT 4
;   %58:vgpr(i32) = G_AND %26, %57
;   %59:sgpr(i32) = G_CONSTANT 0
;   %60:vcc(i1) = G_ICMP intpred(ne), %58, %59
;   %61:vgpr(i32) = G_SELECT %60, %56, %55
;   %62:sgpr(i32) = G_CONSTANT 8
;   %63:vgpr(i32) = G_AND %26, %62
;   %64:sgpr(i32) = G_CONSTANT 0
;   %65:vcc(i1) = G_ICMP intpred(ne), %63, %64
;   %66:vgpr(i32) = G_SELECT %65, %35, %61
;   %67:vgpr(i32) = COPY %66
;   G_STORE %67, %7 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
