; Independent operations issue in pairs, if their registers are in different banks.
define amdgpu_kernel void @k(ptr addrspace(1) noalias align 32 %out, ptr addrspace(1) noalias align 32 %in) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr <4 x float>, ptr addrspace(1) %in, i32 %lane
  %x = load <4 x float>, ptr addrspace(1) %from
  %y = fmul <4 x float> %x, %x
  %z = fadd <4 x float> %y, %x
  store <4 x float> %z, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after vopd
; # After vopd, in "k"
; bb.0:
;     s_load_b128 s[0:3], s[0:1], 0x0
;     v_dual_mov_b32 v1, 0 :: v_dual_lshlrev_b32 v0, 4, v0
;     global_load_b128 v[2:5], v0, s[2:3]
;     v_dual_mul_f32 v7, v2, v2 :: v_dual_mul_f32 v0, v3, v3
;     v_dual_mul_f32 v9, v4, v4 :: v_dual_mul_f32 v6, v5, v5
;     v_dual_add_f32 v2, v7, v2 :: v_dual_add_f32 v3, v0, v3
;     v_dual_add_f32 v4, v9, v4 :: v_dual_add_f32 v5, v6, v5
;     global_store_b128 v1, v[2:5], s[0:1]
;     s_endpgm
