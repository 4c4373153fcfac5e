; A divergent `if` saves EXEC and restores it.
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %trip
trip:
  %i = phi i32 [0, %entry], [%next, %latch]
  %next = add i32 %i, 1
  %mine = icmp eq i32 %i, %lane
  br i1 %mine, label %write, label %latch
write:
  store volatile i32 %i, ptr addrspace(1) %out
  br label %latch
latch:
  %more = icmp ult i32 %next, %n
  br i1 %more, label %trip, label %done
done:
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after lower-exec
; # After lower-exec, in "k"
; bb.0:
;     liveins: $sgpr0_sgpr1, $vgpr0
;   %0:sgpr_64 = COPY $sgpr0_sgpr1
;   %1:vgpr_32 = COPY $vgpr0
;   %2:sgpr_64 = S_LOAD_DWORDX2_IMM %0, 0, 0 :: (invariant load (i64), align 16, addrspace 4)
;   %3:sgpr_32 = S_LOAD_DWORD_IMM %0, 8, 0 :: (invariant load (i32), align 8, addrspace 4)
;   %4:sgpr_32 = S_MOV_B32 0
;   S_BRANCH %bb.1
; bb.1:
;   %5:sgpr_32 = PHI %4, %bb.0, %6, %bb.3
;   %6:sgpr_32 = S_ADD_I32 %5, 1, implicit-def dead $scc
;   %7:sreg_32_xm0_xexec = V_CMP_EQ_U32_e64 %5, %1, implicit $exec
;   %8:sreg_32_xm0_xexec = S_AND_SAVEEXEC_B32 %7, implicit-def $exec, implicit-def dead $scc, implicit $exec
;   S_CBRANCH_EXECZ %bb.3, implicit $exec
;   S_BRANCH %bb.2
; bb.2:
;   %9:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
;   %10:vgpr_32 = COPY %5
;   GLOBAL_STORE_DWORD_SADDR %9, %10, %2, 0, 0, implicit $exec :: (volatile store (i32), align 4, addrspace 1)
;   S_BRANCH %bb.3
; bb.3:
;   $exec_lo = S_OR_B32 $exec_lo, %8, implicit-def dead $scc
;   S_CMP_LT_U32 %6, %3, implicit-def $scc
;   S_CBRANCH_SCC1 %bb.1, implicit $scc
;   S_BRANCH %bb.4
; bb.4:
;   S_ENDPGM 0
