; A read of LDS and a release wait for a plain load to LDS. Only marks order asynchronous ones: here two
; stages stay outstanding around the loop.
define i32 @plain(ptr addrspace(1) %p, ptr addrspace(3) inreg %lds) {
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) %lds, i32 4, i32 0, i32 0)
  %word = load i32, ptr addrspace(3) %lds
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) %lds, i32 4, i32 4, i32 0)
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) %lds, i32 4, i32 8, i32 0)
  fence syncscope("workgroup-one-as") release
  call void @llvm.amdgcn.s.barrier()
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) %lds, i32 4, i32 12, i32 0)
  fence syncscope("workgroup") release, !mmra !0
  call void @llvm.amdgcn.s.barrier()
  ret i32 %word
}

define i32 @staged(ptr addrspace(1) %p, ptr addrspace(3) inreg %lds, i32 inreg %n) {
entry:
  call void @llvm.amdgcn.global.load.async.lds(ptr addrspace(1) %p, ptr addrspace(3) %lds, i32 16, i32 0, i32 0)
  call void @llvm.amdgcn.asyncmark()
  call void @llvm.amdgcn.global.load.async.lds(ptr addrspace(1) %p, ptr addrspace(3) %lds, i32 16, i32 1024, i32 0)
  call void @llvm.amdgcn.asyncmark()
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  call void @llvm.amdgcn.global.load.async.lds(ptr addrspace(1) %p, ptr addrspace(3) %lds, i32 16, i32 2048, i32 0)
  call void @llvm.amdgcn.global.load.async.lds(ptr addrspace(1) %p, ptr addrspace(3) %lds, i32 16, i32 3072, i32 0)
  call void @llvm.amdgcn.asyncmark()
  call void @llvm.amdgcn.wait.asyncmark(i16 2)
  %word = load i32, ptr addrspace(3) %lds
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %word
  br i1 %more, label %loop, label %end
end:
  ret i32 %word
}

!0 = !{!"amdgpu-synchronize-as", !"local"}

; RUN: gisel compile - --mcpu gfx950 --print-after waits
; # After waits, in "plain"
; bb.0:
;     s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;     s_mov_b32 m0, s0
;     global_load_lds_dword v[0:1], off
;     v_mov_b32_e32 v2, s0
;     s_waitcnt vmcnt(0)
;     ds_read_b32 v2, v2
;     s_mov_b32 m0, s0
;     global_load_lds_dword v[0:1], off offset:4
;     s_waitcnt vmcnt(0) lgkmcnt(0)
;     s_barrier ; after all of: local
;     s_mov_b32 m0, s0
;     global_load_lds_dword v[0:1], off offset:8
;     s_waitcnt vmcnt(0)
;     s_barrier
;     s_mov_b32 m0, s0
;     global_load_lds_dword v[0:1], off offset:12
;     s_waitcnt vmcnt(0)
;     s_barrier ; after all of: local
;     v_mov_b32_e32 v0, v2
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample
; # After waits, in "staged"
; bb.0:
;     s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;     s_mov_b32 m0, s0
;     global_load_lds_dwordx4 v[0:1], off
;     s_mov_b32 m0, s0
;     global_load_lds_dwordx4 v[0:1], off offset:1024
;     s_mov_b32 s1, 0
;     ; falls through to bb.1
; bb.1:
;     s_mov_b32 m0, s0
;     global_load_lds_dwordx4 v[0:1], off offset:2048
;     s_mov_b32 m0, s0
;     global_load_lds_dwordx4 v[0:1], off offset:3072
;     s_waitcnt vmcnt(3)
;     v_mov_b32_e32 v2, s0
;     ds_read_b32 v2, v2
;     s_add_i32 s1, s1, 1
;     s_waitcnt lgkmcnt(0)
;     v_cmp_lt_u32_e32 vcc, s1, v2
;     s_and_b64 s[2:3], vcc, exec
;     s_cbranch_scc1 bb.1
;     ; falls through to bb.2
; bb.2:
;     v_mov_b32_e32 v0, v2
;     s_waitcnt vmcnt(0)
;     s_setpc_b64 s[30:31] ; after all of: load local scalar sample
