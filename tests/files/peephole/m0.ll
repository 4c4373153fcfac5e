; The address of a load to LDS is computed in M0, unless something else needs it.
define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(3) %lds, i32 %offset) {
  %first = getelementptr i8, ptr addrspace(3) %lds, i32 %offset
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) %first, i32 4, i32 0, i32 0)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %second = getelementptr i8, ptr addrspace(3) %lds, i32 512
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) %second, i32 4, i32 0, i32 0)
  store ptr addrspace(3) %second, ptr addrspace(1) %p
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after peephole
; # After peephole, in "k"
; bb.0:
;     s_load_dwordx4 s[0:3], s[0:1], 0x0
;     s_add_i32 m0, s2, s3
;     v_mov_b32_e32 v0, 0
;     global_load_lds_dword v0, s[0:1]
;     s_addk_i32 s2, 0x200
;     s_mov_b32 m0, s2
;     global_load_lds_dword v0, s[0:1]
;     v_mov_b32_e32 v1, s2
;     global_store_dword v0, v1, s[0:1]
;     s_endpgm
