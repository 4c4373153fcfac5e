; Lanes that skip the last `if` need not wake only to end.
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %is_first = icmp eq i32 %lane, 0
  br i1 %is_first, label %first, label %end
first:
  store i32 1, ptr addrspace(1) %out
  br label %end
end:
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after assign,block-layout
; # After assign, in "k"
; bb.0:
;     liveins: $sgpr0_sgpr1, $vgpr0
;   $sgpr0_sgpr1 = S_LOAD_DWORDX2_IMM $sgpr0_sgpr1, 0, 0 :: (invariant load (i64), align 16, addrspace 4)
;   $vcc_lo = V_CMP_EQ_U32_e64 $vgpr0, 0, implicit $exec
;   $sgpr2 = S_AND_SAVEEXEC_B32 $vcc_lo, implicit-def $exec, implicit-def dead $scc, implicit $exec
;   S_CBRANCH_EXECZ %bb.2, implicit $exec
;   S_BRANCH %bb.1
; bb.1:
;   $vgpr0 = V_MOV_B32_e32 0, implicit $exec
;   $vgpr1 = V_MOV_B32_e32 1, implicit $exec
;   GLOBAL_STORE_DWORD_SADDR $vgpr0, $vgpr1, $sgpr0_sgpr1, 0, 0, implicit $exec :: (store (i32), align 4, addrspace 1)
;   S_BRANCH %bb.2
; bb.2:
;   $exec_lo = S_OR_B32 $exec_lo, $sgpr2, implicit-def dead $scc
;   S_ENDPGM 0
; # After block-layout, in "k"
; bb.0:
;     liveins: $sgpr0_sgpr1, $vgpr0
;   $sgpr0_sgpr1 = S_LOAD_DWORDX2_IMM $sgpr0_sgpr1, 0, 0 :: (invariant load (i64), align 16, addrspace 4)
;   $vcc_lo = V_CMP_EQ_U32_e64 $vgpr0, 0, implicit $exec
;   $sgpr2 = S_AND_SAVEEXEC_B32 $vcc_lo, implicit-def $exec, implicit-def dead $scc, implicit $exec
;   S_CBRANCH_EXECZ %bb.2, implicit $exec
;   S_BRANCH %bb.1
; bb.1:
;   $vgpr0 = V_MOV_B32_e32 0, implicit $exec
;   $vgpr1 = V_MOV_B32_e32 1, implicit $exec
;   GLOBAL_STORE_DWORD_SADDR $vgpr0, $vgpr1, $sgpr0_sgpr1, 0, 0, implicit $exec :: (store (i32), align 4, addrspace 1)
;   S_BRANCH %bb.2
; bb.2:
;   S_ENDPGM 0
