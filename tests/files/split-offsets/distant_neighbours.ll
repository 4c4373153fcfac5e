; Accesses whose offsets are too large for an instruction share one base.
define amdgpu_kernel void @small_index(ptr addrspace(1) %out, i32 %n) "amdgpu-flat-work-group-size"="1,64" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %i0 = add nsw i32 %lane, 65536
  %to0 = getelementptr i32, ptr addrspace(1) %out, i32 %i0
  store i32 %n, ptr addrspace(1) %to0
  %i1 = add nsw i32 %lane, 65600
  %to1 = getelementptr i32, ptr addrspace(1) %out, i32 %i1
  store i32 %n, ptr addrspace(1) %to1
  %i2 = add nsw i32 %lane, 65664
  %to2 = getelementptr i32, ptr addrspace(1) %out, i32 %i2
  store i32 %n, ptr addrspace(1) %to2
  ret void
}

define amdgpu_kernel void @any_index(ptr addrspace(1) %out, i32 %n) "amdgpu-flat-work-group-size"="1,64" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %any = add i32 %lane, %n
  %i0 = add nsw i32 %any, 65536
  %to0 = getelementptr i32, ptr addrspace(1) %out, i32 %i0
  store i32 %n, ptr addrspace(1) %to0
  %i1 = add nsw i32 %any, 65600
  %to1 = getelementptr i32, ptr addrspace(1) %out, i32 %i1
  store i32 %n, ptr addrspace(1) %to1
  %i2 = add nsw i32 %any, 65664
  %to2 = getelementptr i32, ptr addrspace(1) %out, i32 %i2
  store i32 %n, ptr addrspace(1) %to2
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after split-offsets,instruction-select
; # After split-offsets, in "small_index"
; bb.0:
;   %0:_(i32) = G_CONSTANT 2
;   %1:_(i32) = G_CONSTANT 262144
;   %2:_(i64) = G_CONSTANT 256
;   %3:_(i64) = G_CONSTANT 512
;   %4:_(i64) = G_CONSTANT 8
;   %5:_(i32) = G_CONSTANT 0
;   %6:_(p4) = G_AMDGPU_KERNARG_SEGMENT_PTR
;   %7:_(i64) = G_LOAD %6 :: (invariant load (i64), align 16, addrspace 4)
;   %8:_(p1) = G_INTTOPTR %7
;   %9:_(p4) = G_PTR_ADD %6, %4
;   %10:_(i32) = G_LOAD %9 :: (invariant load (i32), align 8, addrspace 4)
;   %11:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %12:_(i32) = G_SHL %11, %0
;   %13:_(i32) = G_ADD %12, %1
;   %14:_(i64) = G_MERGE_VALUES %13, %5
;   %15:_(p1) = G_PTR_ADD %8, %14
;   G_STORE %10, %15 :: (store (i32), align 4, addrspace 1)
;   %16:_(p1) = G_PTR_ADD %15, %2
;   G_STORE %10, %16 :: (store (i32), align 4, addrspace 1)
;   %17:_(p1) = G_PTR_ADD %15, %3
;   G_STORE %10, %17 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
; # After instruction-select, in "small_index"
; bb.0:
;     liveins: $sgpr0_sgpr1, $vgpr0
;   %0:sgpr_64 = COPY $sgpr0_sgpr1
;   %1:vgpr_32 = COPY $vgpr0
;   %2:sgpr_64 = S_LOAD_DWORDX2_IMM %0, 0, 0 :: (invariant load (i64), align 16, addrspace 4)
;   %3:sgpr_32 = S_LOAD_DWORD_IMM %0, 8, 0 :: (invariant load (i32), align 8, addrspace 4)
;   %4:vgpr_32 = V_LSHL_ADD_U32_e64 %1, 2, 262144, implicit $exec
;   %5:vgpr_32 = COPY %3
;   GLOBAL_STORE_DWORD_SADDR %4, %5, %2, 0, 0, implicit $exec :: (store (i32), align 4, addrspace 1)
;   GLOBAL_STORE_DWORD_SADDR %4, %5, %2, 256, 0, implicit $exec :: (store (i32), align 4, addrspace 1)
;   GLOBAL_STORE_DWORD_SADDR %4, %5, %2, 512, 0, implicit $exec :: (store (i32), align 4, addrspace 1)
;   S_ENDPGM 0
; # After split-offsets, in "any_index"
; bb.0:
;   %0:_(i64) = G_CONSTANT 262144
;   %1:_(i64) = G_CONSTANT 256
;   %2:_(i64) = G_CONSTANT 512
;   %3:_(i32) = G_CONSTANT 2
;   %4:_(i64) = G_CONSTANT 262144
;   %5:_(i64) = G_CONSTANT 262400
;   %6:_(i64) = G_CONSTANT 262656
;   %7:_(i64) = G_CONSTANT 8
;   %8:_(i32) = G_CONSTANT 31
;   %9:_(p4) = G_AMDGPU_KERNARG_SEGMENT_PTR
;   %10:_(i64) = G_LOAD %9 :: (invariant load (i64), align 16, addrspace 4)
;   %11:_(p1) = G_INTTOPTR %10
;   %12:_(p4) = G_PTR_ADD %9, %7
;   %13:_(i32) = G_LOAD %12 :: (invariant load (i32), align 8, addrspace 4)
;   %14:_(i32) = G_AMDGPU_WORKITEM_ID_X
;   %15:_(i32) = G_ADD %14, %13
;   %16:_(i32) = G_ASHR %15, %8
;   %17:_(i64) = G_MERGE_VALUES %15, %16
;   %18:_(i64) = G_SHL %17, %3
;   %19:_(p1) = G_PTR_ADD %11, %18
;   %20:_(p1) = G_PTR_ADD %19, %4
;   %21:_(p1) = G_PTR_ADD %19, %0
;   G_STORE %13, %21 :: (store (i32), align 4, addrspace 1)
;   %22:_(p1) = G_PTR_ADD %19, %5
;   %23:_(p1) = G_PTR_ADD %21, %1
;   G_STORE %13, %23 :: (store (i32), align 4, addrspace 1)
;   %24:_(p1) = G_PTR_ADD %19, %6
;   %25:_(p1) = G_PTR_ADD %21, %2
;   G_STORE %13, %25 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
; # After instruction-select, in "any_index"
; bb.0:
;     liveins: $sgpr0_sgpr1, $vgpr0
;   %0:sgpr_64 = COPY $sgpr0_sgpr1
;   %1:vgpr_32 = COPY $vgpr0
;   %2:sgpr_64 = S_LOAD_DWORDX2_IMM %0, 0, 0 :: (invariant load (i64), align 16, addrspace 4)
;   %3:sgpr_32 = S_LOAD_DWORD_IMM %0, 8, 0 :: (invariant load (i32), align 8, addrspace 4)
;   %4:vgpr_32 = V_ADD_U32_e64 %1, %3, 0, implicit $exec
;   %5:vreg_64, %6:sreg_32_xm0_xexec = V_MAD_I64_I32_gfx11_e64 %4, 4, %2, 0, implicit $exec
;   %7:vgpr_32, %8:sreg_32_xm0_xexec = V_ADD_CO_U32_e64 %5.sub0, 262144, 0, implicit $exec
;   %9:vgpr_32, %10:sreg_32_xm0_xexec = V_ADDC_U32_e64 %5.sub1, 0, %8, 0, implicit $exec
;   %11:vreg_64 = REG_SEQUENCE %7, %subreg.sub0, %9, %subreg.sub1
;   %12:vgpr_32 = COPY %3
;   GLOBAL_STORE_DWORD %11, %12, 0, 0, implicit $exec :: (store (i32), align 4, addrspace 1)
;   GLOBAL_STORE_DWORD %11, %12, 256, 0, implicit $exec :: (store (i32), align 4, addrspace 1)
;   GLOBAL_STORE_DWORD %11, %12, 512, 0, implicit $exec :: (store (i32), align 4, addrspace 1)
;   S_ENDPGM 0
