; Waits and wait states stand before, inside and after a statement. Its labels start blocks.
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %x = call i32 asm "global_load_dword $0, $1, off\0Aagain: v_lshrrev_b32 $0, 1, $0\0Av_cmp_lt_u32 vcc, 9, $0\0As_cbranch_vccnz again\0Av_mov_b32 $0, $0 row_mirror", "=v,v"(ptr addrspace(1) %mine)
  %y = call float asm "v_rcp_f32 $0, $1", "=v,v"(i32 %x)
  %z = fadd float %y, 1.0
  store float %z, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after hazards
; # After hazards, in "k"
; bb.0:
;     s_load_dwordx4 s[0:3], s[0:1], 0x0
;     v_lshlrev_b32_e32 v0, 2, v0
;     v_mov_b32_e32 v1, 0
;     s_waitcnt lgkmcnt(0)
;     v_lshl_add_u64 v[2:3], v[0:1], 0, s[2:3]
;     global_load_dword v0, v[2:3], off
;     ; falls through to bb.1
; bb.1:
;     s_waitcnt vmcnt(0)
;     v_lshrrev_b32_e32 v0, 1, v0
;     v_cmp_lt_u32_e32 vcc, 9, v0
;     s_cbranch_vccnz bb.1
;     v_mov_b32_dpp v0, v0 row_mirror row_mask:0xf bank_mask:0xf
;     v_rcp_f32_e32 v0, v0
;     s_nop 0
;     v_add_f32_e32 v0, 1.0, v0
;     global_store_dword v1, v0, s[0:1]
;     s_endpgm
