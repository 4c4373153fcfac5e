; A hint tells the hardware how far back an operand was computed.
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %x = uitofp i32 %lane to float
  %y = fmul float %x, %x
  %z = fadd float %y, %x
  store float %z, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after hints
; # After hints, in "k"
; bb.0:
;     s_load_b64 s[0:1], s[0:1], 0x0
;     v_cvt_f32_u32_e32 v0, v0
;     s_delay_alu 0x91
;     v_dual_mul_f32 v1, v0, v0 :: v_dual_mov_b32 v2, 0
;     v_add_f32_e32 v0, v1, v0
;     s_waitcnt lgkmcnt(0)
;     global_store_b32 v2, v0, s[0:1]
;     s_endpgm
