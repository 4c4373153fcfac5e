; Strategy 0 puts two LDS accesses before each MFMA. Without the hint, all the reads come first.
define amdgpu_kernel void @k(ptr addrspace(3) %tile, ptr addrspace(1) %out) {
  call void @llvm.amdgcn.iglp.opt(i32 0)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %p0 = getelementptr float, ptr addrspace(3) %tile, i32 %id
  %p1 = getelementptr float, ptr addrspace(3) %p0, i32 1001
  %p2 = getelementptr float, ptr addrspace(3) %p0, i32 2002
  %p3 = getelementptr float, ptr addrspace(3) %p0, i32 3003
  %a0 = load float, ptr addrspace(3) %p0
  %b0 = load float, ptr addrspace(3) %p1
  %a1 = load float, ptr addrspace(3) %p2
  %b1 = load float, ptr addrspace(3) %p3
  %c0 = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %a0, float %b0, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
  %c1 = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %a1, float %b1, <4 x float> %c0, i32 0, i32 0, i32 0)
  store <4 x float> %c1, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after lower
; # After lower, in "k"
; bb.0:
;     s_load_dwordx4 s[0:3], s[0:1], 0x0
;     v_lshl_add_u32 v0, v0, 2, s0
;     v_mov_b32_e32 v1, 0
;     ds_read_b32 v2, v0
;     ds_read_b32 v3, v0 offset:4004
;     v_mfma_f32_16x16x4_f32 v[2:5], v2, v3, 0
;     ds_read_b32 v6, v0 offset:8008
;     ds_read_b32 v7, v0 offset:12012
;     v_mfma_f32_16x16x4_f32 v[2:5], v6, v7, v[2:5]
;     global_store_dwordx4 v1, v[2:5], s[2:3]
;     s_endpgm
