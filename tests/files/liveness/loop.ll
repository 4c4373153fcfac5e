; Each block lists what is live into it, and a last use is marked.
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

; RUN: gisel compile - --mcpu gfx1100 --print-after liveness
; # After liveness, in "k"
; bb.0:  ; pressure: 4 SGPRs, 1 VGPRs
;   %s0 in $sgpr0, %s1 in $sgpr1, %v2 in $vgpr0 = INPUTS
;   [%s3, %s4] = S_LOAD_DWORDX2_IMM [%s0, %s1], 0, 0
;   %s5 = S_LOAD_DWORD_IMM [killed %s0, killed %s1], 8, 0
;   %s6 = S_MOV_B32 0
;   S_BRANCH %bb.1
; bb.1:  ; pressure: 6 SGPRs, 1 VGPRs
;   live-in: %v2, %s3, %s4, %s5
;   %s7 = PHI %s6 (%bb.0), %s8 (%bb.3)
;   %s8 = S_ADD_I32 %s7, 1
;   %s9 = V_CMP_EQ_U32_e64 %s7, %v2
;   %s10 = S_AND_SAVEEXEC_B32 killed %s9
;   S_CBRANCH_EXECZ %bb.3
;   S_BRANCH %bb.2
; bb.2:  ; pressure: 6 SGPRs, 3 VGPRs
;   live-in: %v2, %s3, %s4, %s5, %s7, %s8, %s10
;   %v11 = V_MOV_B32_e32 0
;   %v12 = COPY killed %s7
;   GLOBAL_STORE_DWORD_SADDR killed %v11, killed %v12, [%s3, %s4], 0, 0
;   S_BRANCH %bb.3
; bb.3:  ; pressure: 5 SGPRs, 1 VGPRs
;   live-in: %v2, %s3, %s4, %s5, %s8, %s10
;   $exec_lo = S_OR_B32 $exec_lo, killed %s10
;   S_CMP_LT_U32 %s8, %s5
;   S_CBRANCH_SCC1 %bb.1
;   S_BRANCH %bb.4
; bb.4:
;   S_ENDPGM 0
