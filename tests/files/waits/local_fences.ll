; A barrier between fences of LDS alone lets a global load stay in flight, and invalidates no cache.
define amdgpu_kernel void @prefetch(ptr addrspace(1) %p, ptr addrspace(3) %tile) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i32, ptr addrspace(1) %p, i32 %id
  %next = load i32, ptr addrspace(1) %mine
  store i32 %id, ptr addrspace(3) %tile
  fence syncscope("workgroup") release, !mmra !0
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire, !mmra !0
  %shared = load i32, ptr addrspace(3) %tile
  %sum = add i32 %shared, %next
  store i32 %sum, ptr addrspace(1) %mine
  fence syncscope("workgroup") release, !mmra !{!0, !1}
  ret void
}
!0 = !{!"amdgpu-synchronize-as", !"local"}
!1 = !{!"amdgpu-synchronize-as", !"global"}

; RUN: gisel compile - --mcpu gfx1100 --print-after waits
; # After waits, in "prefetch"
; bb.0:
;     s_load_b64 s[2:3], s[0:1], 0x0
;     s_load_b32 s0, s[0:1], 0x8
;     s_waitcnt lgkmcnt(0)
;     v_dual_mov_b32 v2, s0 :: v_dual_lshlrev_b32 v1, 2, v0
;     global_load_b32 v3, v1, s[2:3]
;     ds_store_b32 v2, v0
;     s_waitcnt lgkmcnt(0)
;     s_barrier ; after all of: local
;     ds_load_b32 v0, v2 ; after all of: local
;     s_waitcnt vmcnt(0) lgkmcnt(0)
;     v_add_nc_u32_e32 v0, v0, v3
;     global_store_b32 v1, v0, s[2:3]
;     s_waitcnt_vscnt null, 0
;     s_endpgm ; after all of: load store local sample
