; Lanes that leave a loop are gathered in a mask, and taken out of EXEC.
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %trip
trip:
  %i = phi i32 [0, %entry], [%next, %trip]
  store volatile i32 %i, ptr addrspace(1) %out
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %lane
  br i1 %more, label %trip, label %done
done:
  store i32 %next, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx900 --print-after lower-exec
; # After lower-exec, in "k"
; bb.0:
;     liveins: $sgpr4_sgpr5, $vgpr0
;   %0:sgpr_64 = COPY $sgpr4_sgpr5
;   %1:vgpr_32 = COPY $vgpr0
;   %2:sgpr_64 = S_LOAD_DWORDX2_IMM %0, 0, 0 :: (invariant load (i64), align 16, addrspace 4)
;   %3:sreg_64_xexec = S_MOV_B64 0
;   %4:sgpr_32 = S_MOV_B32 0
;   S_BRANCH %bb.1
; bb.1:
;   %5:sreg_64_xexec = PHI %3, %bb.0, %11, %bb.1
;   %6:sgpr_32 = PHI %4, %bb.0, %9, %bb.1
;   %7:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
;   %8:vgpr_32 = COPY %6
;   GLOBAL_STORE_DWORD_SADDR %7, %8, %2, 0, 0, implicit $exec :: (volatile store (i32), align 4, addrspace 1)
;   %9:sgpr_32 = S_ADD_I32 %6, 1, implicit-def dead $scc
;   %10:sreg_64_xexec = V_CMP_GE_U32_e64 %9, %1, implicit $exec
;   %11:sreg_64_xexec = S_OR_B64 %10, %5, implicit-def dead $scc
;   %12:vgpr_32 = V_MOV_B32_e32 %9, implicit $exec
;   $exec = S_ANDN2_B64 $exec, %11, implicit-def dead $scc
;   S_CBRANCH_EXECNZ %bb.1, implicit $exec
;   S_BRANCH %bb.2
; bb.2:
;   $exec = S_OR_B64 $exec, %11, implicit-def dead $scc
;   %13:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
;   GLOBAL_STORE_DWORD_SADDR %13, %12, %2, 0, 0, implicit $exec :: (store (i32), align 4, addrspace 1)
;   S_ENDPGM 0
