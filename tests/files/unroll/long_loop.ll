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
;   %5:vgpr_32 = V_LSHL_ADD_U32_e64 %2, 10, %4, implicit $exec
;   %6:vreg_64, %7:sreg_32_xm0_xexec = V_MAD_I64_I32_gfx11_e64 %5, 4, %3.sub2_sub3, 0, implicit $exec
;   %8:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
;   %9:sgpr_32 = S_MOV_B32 0
;   S_BRANCH %bb.1
; bb.1:
;   %10:vgpr_32 = PHI %8, %bb.0, %37, %bb.1
;   %11:sgpr_32 = PHI %9, %bb.0, %38, %bb.1
;   %12:sgpr_32 = S_LSHL_B32 %11, 2, implicit-def dead $scc
;   %13:vgpr_32, %14:sreg_32_xm0_xexec = V_ADD_CO_U32_e64 %6.sub0, %12, 0, implicit $exec
;   %15:vgpr_32, %16:sreg_32_xm0_xexec = V_ADDC_U32_e64 %6.sub1, 0, %14, 0, implicit $exec
;   %17:vreg_64 = REG_SEQUENCE %13, %subreg.sub0, %15, %subreg.sub1
;   %18:vreg_128 = GLOBAL_LOAD_DWORDX4 %17, 0, 0, implicit $exec :: (invariant unclobbered load (<4 x i32>), align 16, addrspace 1)
;   %19:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %10, 0, %18.sub0, 0, 0, implicit $mode, implicit $exec
;   %20:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %19, 0, %18.sub1, 0, 0, implicit $mode, implicit $exec
;   %21:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %20, 0, %18.sub2, 0, 0, implicit $mode, implicit $exec
;   %22:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %21, 0, %18.sub3, 0, 0, implicit $mode, implicit $exec
;   %23:vreg_128 = GLOBAL_LOAD_DWORDX4 %17, 16, 0, implicit $exec :: (invariant unclobbered load (<4 x i32>), align 16, addrspace 1)
;   %24:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %22, 0, %23.sub0, 0, 0, implicit $mode, implicit $exec
;   %25:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %24, 0, %23.sub1, 0, 0, implicit $mode, implicit $exec
;   %26:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %25, 0, %23.sub2, 0, 0, implicit $mode, implicit $exec
;   %27:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %26, 0, %23.sub3, 0, 0, implicit $mode, implicit $exec
;   %28:vreg_128 = GLOBAL_LOAD_DWORDX4 %17, 32, 0, implicit $exec :: (invariant unclobbered load (<4 x i32>), align 16, addrspace 1)
;   %29:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %27, 0, %28.sub0, 0, 0, implicit $mode, implicit $exec
;   %30:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %29, 0, %28.sub1, 0, 0, implicit $mode, implicit $exec
;   %31:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %30, 0, %28.sub2, 0, 0, implicit $mode, implicit $exec
;   %32:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %31, 0, %28.sub3, 0, 0, implicit $mode, implicit $exec
;   %33:vreg_128 = GLOBAL_LOAD_DWORDX4 %17, 48, 0, implicit $exec :: (invariant unclobbered load (<4 x i32>), align 16, addrspace 1)
;   %34:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %32, 0, %33.sub0, 0, 0, implicit $mode, implicit $exec
;   %35:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %34, 0, %33.sub1, 0, 0, implicit $mode, implicit $exec
;   %36:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %35, 0, %33.sub2, 0, 0, implicit $mode, implicit $exec
;   %37:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %36, 0, %33.sub3, 0, 0, implicit $mode, implicit $exec
;   %38:sgpr_32 = S_ADD_I32 %11, 16, implicit-def dead $scc
;   S_CMP_LG_U32 %38, 1024, implicit-def $scc
;   S_CBRANCH_SCC1 %bb.1, implicit $scc
;   S_BRANCH %bb.2
; bb.2:
;   %39:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
;   GLOBAL_STORE_DWORD_SADDR %39, %37, %3.sub0_sub1, 0, 0, implicit $exec :: (store (f32), align 16, addrspace 1)
;   S_ENDPGM 0
