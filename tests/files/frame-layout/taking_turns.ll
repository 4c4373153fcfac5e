; Objects that are never in use at once get the same offset.
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
  %bytes = alloca [3 x i8], addrspace(5)
  %words = alloca [8 x i32], align 16, addrspace(5)
  %byte = getelementptr i8, ptr addrspace(5) %bytes, i32 %n
  store volatile i8 1, ptr addrspace(5) %byte
  %word = getelementptr i32, ptr addrspace(5) %words, i32 2
  store volatile i32 %n, ptr addrspace(5) %word
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after frame-layout
; # After frame-layout, in "k"
; stack:
;   - { id: 0, size: 3, alignment: 1 }
;   - { id: 1, size: 32, alignment: 16 }
; bb.0:
;     liveins: $sgpr0_sgpr1
;   %0:sgpr_64 = COPY $sgpr0_sgpr1
;   %1:sgpr_32 = S_LOAD_DWORD_IMM %0, 8, 0 :: (invariant load (i32), align 8, addrspace 4)
;   %2:sgpr_32 = S_MOV_B32 0
;   %3:sgpr_32 = S_ADD_I32 %2, %1, implicit-def dead $scc
;   %4:vgpr_32 = V_MOV_B32_e32 1, implicit $exec
;   SCRATCH_STORE_BYTE_SADDR %4, %3, 0, 0, implicit $exec, implicit $flat_scr :: (volatile store (i8), align 1, addrspace 5)
;   %5:vgpr_32 = COPY %1
;   SCRATCH_STORE_DWORD_ST %5, 8, 0, implicit $exec, implicit $flat_scr :: (volatile store (i32), align 8, addrspace 5)
;   S_ENDPGM 0
