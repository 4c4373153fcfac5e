; A long loop is unrolled in part, and computes its row once.
define amdgpu_kernel void @k(ptr addrspace(1) noalias align 32 %out, ptr addrspace(1) noalias align 32 %in) "amdgpu-flat-work-group-size"="1,64" {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = alloca float, addrspace(5)
  store float 0.0, ptr addrspace(5) %slot
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %trip]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, 1024
  br i1 %more, label %trip, label %done
trip:
  %row = shl i32 %lane, 10
  %column = add nsw i32 %row, %i
  %start = shl i32 %group, 16
  %index = add nsw i32 %column, %start
  %from = getelementptr float, ptr addrspace(1) %in, i32 %index
  %term = load float, ptr addrspace(1) %from
  %old = load float, ptr addrspace(5) %slot
  %new = fadd float %old, %term
  store float %new, ptr addrspace(5) %slot
  br label %head
done:
  %total = load float, ptr addrspace(5) %slot
  store float %total, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after instruction-select
; # After instruction-select, in "k"
; bb.0:
;     liveins: $sgpr0_sgpr1, $sgpr15, $vgpr0
;   %0:sgpr_64 = COPY $sgpr0_sgpr1
;   %1:sgpr_32 = COPY $sgpr15
;   %2:vgpr_32 = COPY $vgpr0
;   %3:sgpr_128 = S_LOAD_DWORDX4_IMM %0, 0, 0 :: (invariant load (<4 x i32>), align 16, addrspace 4)
;   %4:sgpr_32 = S_LSHL_B32 %1, 16, implicit-def dead $scc
;   %5:sgpr_32 = S_ASHR_I32 %4, 31, implicit-def dead $scc
;   %6:sgpr_64 = REG_SEQUENCE %4, %subreg.sub0, %5, %subreg.sub1
;   %7:sgpr_64 = S_LSHL_B64 %6, 2, implicit-def dead $scc
;   %8:sgpr_32 = S_ADD_U32 %3.sub2, %7.sub0, implicit-def $scc
;   %9:sgpr_32 = S_ADDC_U32 %3.sub3, %7.sub1, implicit-def dead $scc, implicit $scc
;   %10:sgpr_64 = REG_SEQUENCE %8, %subreg.sub0, %9, %subreg.sub1
;   %11:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
;   %12:sgpr_32 = S_MOV_B32 0
;   S_BRANCH %bb.1
; bb.1:
;   %13:vgpr_32 = PHI %11, %bb.0, %56, %bb.1
;   %14:sgpr_32 = PHI %12, %bb.0, %57, %bb.1
;   %15:sgpr_32 = S_LSHL_B32 %14, 2, implicit-def dead $scc
;   %16:vgpr_32 = V_LSHL_ADD_U32_e64 %2, 12, %15, implicit $exec
;   %17:vreg_128 = GLOBAL_LOAD_DWORDX4_SADDR %10, %16, 0, 0, implicit $exec :: (invariant unclobbered load (<4 x i32>), align 16, addrspace 1)
;   %18:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %13, 0, %17.sub0, 0, 0, implicit $mode, implicit $exec
;   %19:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %18, 0, %17.sub1, 0, 0, implicit $mode, implicit $exec
;   %20:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %19, 0, %17.sub2, 0, 0, implicit $mode, implicit $exec
;   %21:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %20, 0, %17.sub3, 0, 0, implicit $mode, implicit $exec
;   %22:vreg_128 = GLOBAL_LOAD_DWORDX4_SADDR %10, %16, 16, 0, implicit $exec :: (invariant unclobbered load (<4 x i32>), align 16, addrspace 1)
;   %23:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %21, 0, %22.sub0, 0, 0, implicit $mode, implicit $exec
;   %24:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %23, 0, %22.sub1, 0, 0, implicit $mode, implicit $exec
;   %25:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %24, 0, %22.sub2, 0, 0, implicit $mode, implicit $exec
;   %26:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %25, 0, %22.sub3, 0, 0, implicit $mode, implicit $exec
;   %27:vreg_128 = GLOBAL_LOAD_DWORDX4_SADDR %10, %16, 32, 0, implicit $exec :: (invariant unclobbered load (<4 x i32>), align 16, addrspace 1)
;   %28:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %26, 0, %27.sub0, 0, 0, implicit $mode, implicit $exec
;   %29:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %28, 0, %27.sub1, 0, 0, implicit $mode, implicit $exec
;   %30:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %29, 0, %27.sub2, 0, 0, implicit $mode, implicit $exec
;   %31:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %30, 0, %27.sub3, 0, 0, implicit $mode, implicit $exec
;   %32:vreg_128 = GLOBAL_LOAD_DWORDX4_SADDR %10, %16, 48, 0, implicit $exec :: (invariant unclobbered load (<4 x i32>), align 16, addrspace 1)
;   %33:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %31, 0, %32.sub0, 0, 0, implicit $mode, implicit $exec
;   %34:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %33, 0, %32.sub1, 0, 0, implicit $mode, implicit $exec
;   %35:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %34, 0, %32.sub2, 0, 0, implicit $mode, implicit $exec
;   %36:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %35, 0, %32.sub3, 0, 0, implicit $mode, implicit $exec
;   %37:vreg_128 = GLOBAL_LOAD_DWORDX4_SADDR %10, %16, 64, 0, implicit $exec :: (invariant unclobbered load (<4 x i32>), align 16, addrspace 1)
;   %38:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %36, 0, %37.sub0, 0, 0, implicit $mode, implicit $exec
;   %39:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %38, 0, %37.sub1, 0, 0, implicit $mode, implicit $exec
;   %40:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %39, 0, %37.sub2, 0, 0, implicit $mode, implicit $exec
;   %41:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %40, 0, %37.sub3, 0, 0, implicit $mode, implicit $exec
;   %42:vreg_128 = GLOBAL_LOAD_DWORDX4_SADDR %10, %16, 80, 0, implicit $exec :: (invariant unclobbered load (<4 x i32>), align 16, addrspace 1)
;   %43:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %41, 0, %42.sub0, 0, 0, implicit $mode, implicit $exec
;   %44:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %43, 0, %42.sub1, 0, 0, implicit $mode, implicit $exec
;   %45:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %44, 0, %42.sub2, 0, 0, implicit $mode, implicit $exec
;   %46:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %45, 0, %42.sub3, 0, 0, implicit $mode, implicit $exec
;   %47:vreg_128 = GLOBAL_LOAD_DWORDX4_SADDR %10, %16, 96, 0, implicit $exec :: (invariant unclobbered load (<4 x i32>), align 16, addrspace 1)
;   %48:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %46, 0, %47.sub0, 0, 0, implicit $mode, implicit $exec
;   %49:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %48, 0, %47.sub1, 0, 0, implicit $mode, implicit $exec
;   %50:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %49, 0, %47.sub2, 0, 0, implicit $mode, implicit $exec
;   %51:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %50, 0, %47.sub3, 0, 0, implicit $mode, implicit $exec
;   %52:vreg_128 = GLOBAL_LOAD_DWORDX4_SADDR %10, %16, 112, 0, implicit $exec :: (invariant unclobbered load (<4 x i32>), align 16, addrspace 1)
;   %53:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %51, 0, %52.sub0, 0, 0, implicit $mode, implicit $exec
;   %54:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %53, 0, %52.sub1, 0, 0, implicit $mode, implicit $exec
;   %55:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %54, 0, %52.sub2, 0, 0, implicit $mode, implicit $exec
;   %56:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %55, 0, %52.sub3, 0, 0, implicit $mode, implicit $exec
;   %57:sgpr_32 = S_ADD_I32 %14, 32, implicit-def dead $scc
;   S_CMP_LG_U32 %57, 1024, implicit-def $scc
;   S_CBRANCH_SCC1 %bb.1, implicit $scc
;   S_BRANCH %bb.2
; bb.2:
;   %58:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
;   GLOBAL_STORE_DWORD_SADDR %58, %56, %3.sub0_sub1, 0, 0, implicit $exec :: (store (f32), align 16, addrspace 1)
;   S_ENDPGM 0
