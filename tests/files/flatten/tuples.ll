; A wide register is a list of words, so exchanging two needs no instruction yet.
define amdgpu_kernel void @k(ptr addrspace(1) noalias align 32 %out, ptr addrspace(1) noalias align 32 %in) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr <2 x i32>, ptr addrspace(1) %in, i32 %lane
  %x = load <2 x i32>, ptr addrspace(1) %from
  %y = shufflevector <2 x i32> %x, <2 x i32> poison, <2 x i32> <i32 1, i32 0>
  store <2 x i32> %y, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after flatten
; # After flatten, in "k"
; bb.0:
;   %s0 in $sgpr0, %s1 in $sgpr1, %v2 in $vgpr0 = INPUTS
;   [%s3, %s4, %s5, %s6] = S_LOAD_DWORDX4_IMM [%s0, %s1], 0, 0
;   %v7 = V_LSHLREV_B32_e64 3, %v2
;   [%v8, %v9] = GLOBAL_LOAD_DWORDX2_SADDR [%s5, %s6], %v7, 0, 0
;   %v10 = V_MOV_B32_e32 0
;   %v11 = COPY %v9
;   %v12 = COPY %v8
;   GLOBAL_STORE_DWORDX2_SADDR %v10, [%v11, %v12], [%s3, %s4], 0, 0
;   S_ENDPGM 0
