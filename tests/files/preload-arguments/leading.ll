; The two leading `inreg` arguments are in s[2:4] on entry, so the work-group's id moves to s5. Only
; the last argument is loaded.
define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, i32 inreg %x, i64 %y) {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %sum = add i32 %x, %group
  %wide = zext i32 %sum to i64
  %all = xor i64 %wide, %y
  store i64 %all, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after hazards
; # After hazards, in "k"
; bb.0:
;     s_load_dwordx2 s[6:7], s[0:1], 0x10
;     s_add_i32 s0, s4, s5
;     s_waitcnt lgkmcnt(0)
;     s_xor_b32 s0, s0, s6
;     v_mov_b32_e32 v0, 0
;     v_mov_b32_e32 v2, s0
;     v_mov_b32_e32 v3, s7
;     global_store_dwordx2 v0, v[2:3], s[2:3]
;     s_endpgm
