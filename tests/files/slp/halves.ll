; Neighbouring halves are computed together, with no instruction to pack them.
define amdgpu_kernel void @k(ptr addrspace(1) noalias align 32 %out, ptr addrspace(1) noalias align 32 %in) "amdgpu-flat-work-group-size"="1,64" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %first = shl i32 %lane, 1
  %i0 = add nsw i32 %first, 0
  %from0 = getelementptr i16, ptr addrspace(1) %in, i32 %i0
  %x0 = load i16, ptr addrspace(1) %from0
  %square0 = mul i16 %x0, %x0
  %less0 = icmp slt i16 %square0, 100
  %y0 = select i1 %less0, i16 100, i16 %square0
  %to0 = getelementptr i16, ptr addrspace(1) %out, i32 %i0
  %i1 = add nsw i32 %first, 1
  %from1 = getelementptr i16, ptr addrspace(1) %in, i32 %i1
  %x1 = load i16, ptr addrspace(1) %from1
  %square1 = mul i16 %x1, %x1
  %less1 = icmp slt i16 %square1, 100
  %y1 = select i1 %less1, i16 100, i16 %square1
  %to1 = getelementptr i16, ptr addrspace(1) %out, i32 %i1
  store i16 %y1, ptr addrspace(1) %to1
  store i16 %y0, ptr addrspace(1) %to0
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after slp,instruction-select
; # After slp, in "k"
; bb.0:
;   %0:_(i32) = G_CONSTANT 0
;   %1:_(i32) = G_CONSTANT 1
;   %2:_(i32) = G_CONSTANT 2
;   %3:_(i16) = G_CONSTANT 100
;   %4:_(i64) = G_CONSTANT 2
;   %5:_(p1) = G_ARGUMENT 0
;   %6:_(p1) = G_ARGUMENT 1
;   %7:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %8:_(i32) = G_SHL %7, %2
;   %9:_(i64) = G_ZEXT %8
;   %10:_(p1) = G_PTR_ADD %6, %9
;   %11:_(i16) = G_LOAD %10 :: (invariant unclobbered load (i16), align 4, addrspace 1)
;   %12:_(p1) = G_PTR_ADD %5, %9
;   %13:_(p1) = G_PTR_ADD %10, %4
;   %14:_(i16) = G_LOAD %13 :: (invariant unclobbered load (i16), align 2, addrspace 1)
;   %15:_(p1) = G_PTR_ADD %12, %4
;   %16:_(<2 x i16>) = G_BUILD_VECTOR %11, %14
;   %17:_(<2 x i16>) = G_BUILD_VECTOR %11, %14
;   %18:_(<2 x i16>) = G_MUL %16, %17
;   %19:_(<2 x i16>) = G_BUILD_VECTOR %3, %3
;   %20:_(<2 x i16>) = G_SMAX %18, %19
;   %21:_(i16) = G_EXTRACT_VECTOR_ELT %20, %0
;   %22:_(i16) = G_EXTRACT_VECTOR_ELT %20, %1
;   G_STORE %22, %15 :: (store (i16), align 2, addrspace 1)
;   G_STORE %21, %12 :: (store (i16), align 4, addrspace 1)
;   G_RETURN
; # After instruction-select, in "k"
; bb.0:
;     liveins: $sgpr0_sgpr1, $vgpr0
;   %0:sgpr_64 = COPY $sgpr0_sgpr1
;   %1:vgpr_32 = COPY $vgpr0
;   %2:sgpr_128 = S_LOAD_DWORDX4_IMM %0, 0, 0 :: (invariant load (<4 x i32>), align 16, addrspace 4)
;   %3:vgpr_32 = V_LSHLREV_B32_e64 2, %1, implicit $exec
;   %4:vgpr_32 = GLOBAL_LOAD_DWORD_SADDR %2.sub2_sub3, %3, 0, 0, implicit $exec :: (invariant unclobbered load (i32), align 4, addrspace 1)
;   %5:vgpr_32 = V_PK_MUL_LO_U16 8, %4, 8, %4, 0, 0, 0, 0, 0, implicit $exec
;   %6:vgpr_32 = V_PK_MAX_I16 8, %5, 8, 6553700, 0, 0, 0, 0, 0, implicit $exec
;   GLOBAL_STORE_DWORD_SADDR %3, %6, %2.sub0_sub1, 0, 0, implicit $exec :: (store (i32), align 4, addrspace 1)
;   S_ENDPGM 0
