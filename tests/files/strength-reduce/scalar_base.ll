; What all lanes share of an address steps in the scalar unit, and each lane adds one word.
define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, i32 %stride, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%more, %loop]
  %row = mul nsw i32 %i, %stride
  %index = add nsw i32 %row, %lane
  %p = getelementptr i32, ptr addrspace(1) %in, i32 %index
  %x = load i32, ptr addrspace(1) %p
  %more = add i32 %sum, %x
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  store i32 %more, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --stop-after instruction-select
; --- |
;   ; gisel MIR 1, selected, gfx1100
;   target triple = "amdgcn-amd-amdhsa"
;   define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, i32 %stride, i32 %n) "amdgpu-no-implicitarg-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-flat-scratch-init" "amdgpu-no-workgroup-id-y" "amdgpu-no-cluster-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-cluster-id-z" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-lds-kernel-id" "target-features"="-real-true16" { unreachable }
; ...
; ---
; name: k
; legalized: true
; regBankSelected: true
; selected: true
; tracksRegLiveness: true
; machineFunctionInfo:
;   isEntryFunction: true
;   numKernargPreloadSGPRs: 13
;   argumentInfo:
;     firstKernArgPreloadReg: { reg: '$sgpr2' }
;     kernargSegmentPtr: { reg: '$sgpr0_sgpr1' }
;     workGroupIDX: { reg: '$sgpr15' }
;     workItemIDX: { reg: '$vgpr0' }
; body: |
;   bb.0:
;     liveins: $sgpr0_sgpr1, $vgpr0
;     %0:sgpr_64 = COPY $sgpr0_sgpr1
;     %1:vgpr_32 = COPY $vgpr0
;     %2:sgpr_128 = S_LOAD_DWORDX4_IMM %0, 0, 0 :: (invariant load (s128), addrspace 4)
;     %3:sgpr_64 = COPY %2.sub2_sub3
;     %4:sgpr_64 = S_LOAD_DWORDX2_IMM %0, 16, 0 :: (invariant load (s64), align 16, addrspace 4)
;     %5:sgpr_32 = S_ASHR_I32 %4.sub0, 31, implicit-def dead $scc
;     %6:sgpr_64 = REG_SEQUENCE %4.sub0, %subreg.sub0, %5, %subreg.sub1
;     %7:sgpr_64 = S_LSHL_B64 %6, 2, implicit-def dead $scc
;     %8:vgpr_32 = V_LSHLREV_B32_e64 2, %1, implicit $exec
;     %9:sgpr_32 = S_MOV_B32 0
;     %10:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
;     S_BRANCH %bb.1
;   bb.1:
;     %11:sgpr_64 = PHI %3, %bb.0, %19, %bb.1
;     %12:sgpr_32 = PHI %9, %bb.0, %16, %bb.1
;     %13:vgpr_32 = PHI %10, %bb.0, %15, %bb.1
;     %14:vgpr_32 = GLOBAL_LOAD_DWORD_SADDR %11, %8, 0, 0, implicit $exec :: (invariant "amdgpu-noclobber" load (s32), addrspace 1)
;     %15:vgpr_32 = V_ADD_U32_e64 %13, %14, 0, implicit $exec
;     %16:sgpr_32 = S_ADD_I32 %12, 1, implicit-def dead $scc
;     %17:sgpr_32 = S_ADD_U32 %11.sub0, %7.sub0, implicit-def $scc
;     %18:sgpr_32 = S_ADDC_U32 %11.sub1, %7.sub1, implicit-def dead $scc, implicit $scc
;     %19:sgpr_64 = REG_SEQUENCE %17, %subreg.sub0, %18, %subreg.sub1
;     S_CMP_LT_I32 %16, %4.sub1, implicit-def $scc
;     S_CBRANCH_SCC1 %bb.1, implicit $scc
;     S_BRANCH %bb.2
;   bb.2:
;     %20:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
;     GLOBAL_STORE_DWORD_SADDR %20, %15, %2.sub0_sub1, 0, 0, implicit $exec :: (store (s32), addrspace 1)
;     S_ENDPGM 0
; ...
