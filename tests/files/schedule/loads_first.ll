; Independent loads are issued before the first is used.
define amdgpu_kernel void @k(ptr addrspace(1) noalias align 32 %out, ptr addrspace(1) noalias align 32 %in) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %p0 = getelementptr float, ptr addrspace(1) %in, i32 %lane
  %x0 = load float, ptr addrspace(1) %p0
  %s0 = fmul float %x0, %x0
  %p1 = getelementptr float, ptr addrspace(1) %p0, i32 64
  %x1 = load float, ptr addrspace(1) %p1
  %s1 = fmul float %s0, %x1
  %p2 = getelementptr float, ptr addrspace(1) %p0, i32 128
  %x2 = load float, ptr addrspace(1) %p2
  %s2 = fmul float %s1, %x2
  %p3 = getelementptr float, ptr addrspace(1) %p0, i32 192
  %x3 = load float, ptr addrspace(1) %p3
  %s3 = fmul float %s2, %x3
  store float %s3, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after schedule
; # After schedule, in "k"
; bb.0:  ; pressure: 4 SGPRs, 4 VGPRs
;   %s0 in $sgpr0, %s1 in $sgpr1, %v2 in $vgpr0 = INPUTS
;   [%s3, %s4, %s5, %s6] = S_LOAD_DWORDX4_IMM [killed %s0, killed %s1], 0, 0
;   %v7 = V_LSHLREV_B32_e64 2, killed %v2
;   %v8 = GLOBAL_LOAD_DWORD_SADDR [%s5, %s6], %v7, 0, 0
;   %v10 = GLOBAL_LOAD_DWORD_SADDR [%s5, %s6], %v7, 256, 0
;   %v12 = GLOBAL_LOAD_DWORD_SADDR [%s5, %s6], %v7, 512, 0
;   %v14 = GLOBAL_LOAD_DWORD_SADDR [killed %s5, killed %s6], killed %v7, 768, 0
;   %v9 = V_MUL_F32_e64 0, killed %v8, 0, %v8, 0, 0
;   %v11 = V_MUL_F32_e64 0, killed %v9, 0, killed %v10, 0, 0
;   %v13 = V_MUL_F32_e64 0, killed %v11, 0, killed %v12, 0, 0
;   %v15 = V_MUL_F32_e64 0, killed %v13, 0, killed %v14, 0, 0
;   %v16 = V_MOV_B32_e32 0
;   GLOBAL_STORE_DWORD_SADDR killed %v16, killed %v15, [killed %s3, killed %s4], 0, 0
;   S_ENDPGM 0
