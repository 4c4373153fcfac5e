; A wait leaves later loads outstanding around a loop. On gfx12 a load also waits for the last one into its
; register.
define i32 @f(ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %a = load atomic i32, ptr addrspace(1) %p monotonic, align 4
  %b = load atomic i32, ptr addrspace(1) %q monotonic, align 4
  %next = add i32 %i, %a
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret i32 %b
}

; RUN: gisel compile - --mcpu gfx803 --print-after waits
; # After waits, in "f"
; bb.0:
;     s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;     s_mov_b64 s[4:5], 0
;     v_mov_b32_e32 v5, 0
;     ; falls through to bb.1
; bb.1:
;     flat_load_dword v6, v[0:1] glc
;     flat_load_dword v7, v[2:3] glc
;     s_waitcnt vmcnt(1)
;     v_add_u32_e32 v5, vcc, v5, v6
;     v_cmp_ge_u32_e32 vcc, v5, v4
;     s_or_b64 s[4:5], vcc, s[4:5]
;     s_andn2_b64 exec, exec, s[4:5]
;     s_cbranch_execnz bb.1
;     ; falls through to bb.2
; bb.2:
;     s_or_b64 exec, exec, s[4:5]
;     s_waitcnt vmcnt(0)
;     v_mov_b32_e32 v0, v7
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample

; RUN: gisel compile - --mcpu gfx1100 --print-after waits
; # After waits, in "f"
; bb.0:
;     s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;     s_mov_b32 s0, 0
;     v_mov_b32_e32 v5, 0
;     ; falls through to bb.1
; bb.1:
;     global_load_b32 v6, v[0:1], off glc
;     global_load_b32 v7, v[2:3], off glc
;     s_waitcnt vmcnt(1)
;     v_add_nc_u32_e32 v5, v5, v6
;     v_cmp_ge_u32_e32 vcc_lo, v5, v4
;     s_or_b32 s0, vcc_lo, s0
;     s_and_not1_b32 exec_lo, exec_lo, s0
;     s_cbranch_execnz bb.1
;     ; falls through to bb.2
; bb.2:
;     s_or_b32 exec_lo, exec_lo, s0
;     s_waitcnt vmcnt(0)
;     v_mov_b32_e32 v0, v7
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample

; RUN: gisel compile - --mcpu gfx1200 --print-after waits
; # After waits, in "f"
; bb.0:
;     s_wait_loadcnt_dscnt 0
;     s_wait_expcnt 0
;     s_wait_samplecnt 0
;     s_wait_bvhcnt 0
;     s_wait_kmcnt 0
;     s_mov_b32 s0, 0
;     v_mov_b32_e32 v5, 0
;     ; falls through to bb.1
; bb.1:
;     global_load_b32 v6, v[0:1], off scope:SCOPE_SYS
;     s_wait_loadcnt 1
;     global_load_b32 v7, v[2:3], off scope:SCOPE_SYS
;     s_wait_loadcnt 1
;     v_add_nc_u32_e32 v5, v5, v6
;     v_cmp_ge_u32_e32 vcc_lo, v5, v4
;     s_or_b32 s0, vcc_lo, s0
;     s_and_not1_b32 exec_lo, exec_lo, s0
;     s_cbranch_execnz bb.1
;     ; falls through to bb.2
; bb.2:
;     s_or_b32 exec_lo, exec_lo, s0
;     s_wait_loadcnt 0
;     v_mov_b32_e32 v0, v7
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample
