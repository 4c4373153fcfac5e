; What strict.wwm reads gets VGPRs of its own. Each of its instructions names the SGPRs that will save EXEC.
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %lane, i32 0)
  %left = call i32 @llvm.amdgcn.update.dpp.i32(i32 7, i32 %all, i32 273, i32 15, i32 15, i1 false)
  %product = mul i32 %all, %left
  %kept = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %product)
  store i32 %kept, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx900 --print-after whole-wave
; # After whole-wave, in "k"
; bb.0:
;     liveins: $sgpr4_sgpr5, $vgpr0
;   %0:sgpr_64 = COPY $sgpr4_sgpr5
;   %1:vgpr_32 = COPY $vgpr0
;   %2:sgpr_64 = S_LOAD_DWORDX2_IMM %0, 0, 0 :: (invariant load (i64), align 16, addrspace 4)
;   %3:sreg_64_xexec = IMPLICIT_DEF
;   $vgpr1 = V_CNDMASK_B32_e64 0, 0, 0, %1, $sgpr8_sgpr9, implicit $exec
;   $vgpr2 = V_MOV_B32_e32 7, implicit $exec, implicit $sgpr8_sgpr9
;   $vgpr2 = V_MOV_B32_dpp $vgpr2, $vgpr1, 273, 15, 15, 0, implicit $exec, implicit $sgpr8_sgpr9
;   $vgpr3 = V_MUL_LO_U32_e64 $vgpr1, $vgpr2, implicit $exec, implicit $sgpr8_sgpr9
;   %4:vgpr_32 = V_MOV_B32_e32 $vgpr3, implicit $exec
;   %5:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
;   GLOBAL_STORE_DWORD_SADDR %5, %4, %2, 0, 0, implicit $exec :: (store (i32), align 4, addrspace 1)
;   S_ENDPGM 0
