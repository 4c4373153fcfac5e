; Nothing reads the high word of the index. Its register is left alone while the load is in flight,
; so the scalar sum does not wait.
define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, ptr addrspace(4) inreg %in) {
  %wide = load i64, ptr addrspace(4) %in
  %index = trunc i64 %wide to i32
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %product = mul i32 %group, %group
  %other = xor i32 %product, %group
  %sum = add i32 %other, %index
  store i32 %sum, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after waits
; # After waits, in "k"
; bb.0:
;     s_load_dwordx2 s[0:1], s[4:5], 0x0
;     s_mul_i32 s4, s6, s6
;     s_xor_b32 s4, s4, s6
;     s_waitcnt lgkmcnt(0)
;     s_add_i32 s0, s4, s0
;     v_mov_b32_e32 v0, 0
;     v_mov_b32_e32 v1, s0
;     global_store_dword v0, v1, s[2:3]
;     s_endpgm
