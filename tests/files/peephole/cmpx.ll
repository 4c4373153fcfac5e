; A compare that only narrows EXEC becomes `v_cmpx`.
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

; RUN: gisel compile - --mcpu gfx1100 --print-after lower,peephole
; # After lower, in "k"
; bb.0:
;     s_load_b64 s[2:3], s[0:1], 0x0
;     s_load_b32 s0, s[0:1], 0x8
;     s_mov_b32 s1, 0
;     ; falls through to bb.1
; bb.1:
;     s_add_i32 s4, s1, 1
;     v_cmp_eq_u32_e32 vcc_lo, s1, v0
;     s_and_saveexec_b32 s5, vcc_lo
;     s_cbranch_execz bb.3
;     ; falls through to bb.2
; bb.2:
;     v_mov_b32_e32 v1, 0
;     v_mov_b32_e32 v2, s1
;     global_store_b32 v1, v2, s[2:3] dlc
;     ; falls through to bb.3 ; after all of: store
; bb.3:
;     s_or_b32 exec_lo, exec_lo, s5
;     s_cmp_lt_u32 s4, s0
;     s_mov_b32 s1, s4
;     s_cbranch_scc1 bb.1
;     ; falls through to bb.4
; bb.4:
;     s_endpgm
; # After peephole, in "k"
; bb.0:
;     s_load_b64 s[2:3], s[0:1], 0x0
;     s_load_b32 s0, s[0:1], 0x8
;     s_mov_b32 s1, 0
;     ; falls through to bb.1
; bb.1:
;     s_add_i32 s4, s1, 1
;     s_mov_b32 s5, exec_lo
;     v_cmpx_eq_u32_e32 s1, v0
;     s_cbranch_execz bb.3
;     ; falls through to bb.2
; bb.2:
;     v_mov_b32_e32 v1, 0
;     v_mov_b32_e32 v2, s1
;     global_store_b32 v1, v2, s[2:3] dlc
;     ; falls through to bb.3 ; after all of: store
; bb.3:
;     s_or_b32 exec_lo, exec_lo, s5
;     s_cmp_lt_u32 s4, s0
;     s_mov_b32 s1, s4
;     s_cbranch_scc1 bb.1
;     ; falls through to bb.4
; bb.4:
;     s_endpgm
