; The words of a tuple are adjacent, at the cost of a move.
define amdgpu_kernel void @k(ptr addrspace(1) noalias align 32 %out, ptr addrspace(1) noalias align 32 %in) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr <2 x i32>, ptr addrspace(1) %in, i32 %lane
  %x = load <2 x i32>, ptr addrspace(1) %from
  %y = shufflevector <2 x i32> %x, <2 x i32> poison, <2 x i32> <i32 1, i32 0>
  store <2 x i32> %y, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after assign
; # After assign, in "k"
; bb.0:
;     liveins: $sgpr0_sgpr1, $vgpr0
;   $sgpr0_sgpr1_sgpr2_sgpr3 = S_LOAD_DWORDX4_IMM $sgpr0_sgpr1, 0, 0 :: (invariant load (<4 x i32>), align 16, addrspace 4)
;   $vgpr0 = V_LSHLREV_B32_e64 3, $vgpr0, implicit $exec
;   $vgpr1 = V_MOV_B32_e32 0, implicit $exec
;   $vgpr3_vgpr4 = GLOBAL_LOAD_DWORDX2_SADDR $sgpr2_sgpr3, $vgpr0, 0, 0, implicit $exec :: (invariant unclobbered load (i64), align 8, addrspace 1)
;   $vgpr2 = V_MOV_B32_e32 $vgpr4, implicit $exec
;   GLOBAL_STORE_DWORDX2_SADDR $vgpr1, $vgpr2_vgpr3, $sgpr0_sgpr1, 0, 0, implicit $exec :: (store (i64), align 16, addrspace 1)
;   S_ENDPGM 0
