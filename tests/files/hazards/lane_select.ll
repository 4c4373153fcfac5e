; A vector instruction writes the SGPR by which the next chooses a lane.
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %lane)
  %v = call i32 @llvm.amdgcn.readlane.i32(i32 %lane, i32 %first)
  store i32 %v, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx900 --print-after hazards
; # After hazards, in "k"
; bb.0:
;     s_load_dwordx2 s[0:1], s[4:5], 0x0
;     v_readfirstlane_b32 s2, v0
;     s_nop 3
;     v_readlane_b32 s2, v0, s2
;     v_mov_b32_e32 v0, 0
;     v_mov_b32_e32 v1, s2
;     s_waitcnt lgkmcnt(0)
;     global_store_dword v0, v1, s[0:1]
;     s_endpgm
