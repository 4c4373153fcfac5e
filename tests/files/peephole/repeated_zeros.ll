; The sums are zeroed for the way past the outer test, and are still zero at the inner one.
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %a, i32 %n, i32 %m) {
entry:
  %any = icmp sgt i32 %n, 0
  br i1 %any, label %inner, label %end
inner:
  store volatile i32 %n, ptr addrspace(1) %out
  %more = icmp sgt i32 %m, 0
  br i1 %more, label %product, label %join
product:
  %c = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %a, float %a, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
  br label %join
join:
  %d = phi <4 x float> [zeroinitializer, %inner], [%c, %product]
  %e = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %a, float %a, <4 x float> %d, i32 0, i32 0, i32 0)
  br label %end
end:
  %sums = phi <4 x float> [zeroinitializer, %entry], [%e, %join]
  store <4 x float> %sums, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after peephole
; # After peephole, in "k"
; bb.0:
;     s_load_dwordx4 s[4:7], s[0:1], 0x0
;     s_load_dword s2, s[0:1], 0x10
;     v_mov_b64_e32 v[0:1], 0
;     v_mov_b64_e32 v[2:3], 0
;     s_cmp_gt_i32 s7, 0
;     s_cbranch_scc0 bb.4
;     ; falls through to bb.1
; bb.1:
;     v_mov_b32_e32 v4, 0
;     v_mov_b32_e32 v5, s7
;     global_store_dword v4, v5, s[4:5] sc0 sc1
;     s_cmp_gt_i32 s2, 0 ; after all of: store
;     s_cbranch_scc0 bb.3
;     ; falls through to bb.2
; bb.2:
;     v_mov_b32_e32 v4, s6
;     v_mfma_f32_16x16x4_f32 v[0:3], v4, v4, 0
;     ; falls through to bb.3
; bb.3:
;     v_mov_b32_e32 v4, s6
;     v_mfma_f32_16x16x4_f32 v[0:3], v4, v4, v[0:3]
;     ; falls through to bb.4
; bb.4:
;     v_mov_b32_e32 v4, 0
;     global_store_dwordx4 v4, v[0:3], s[4:5]
;     s_endpgm
