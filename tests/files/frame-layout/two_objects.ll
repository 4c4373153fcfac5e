; Each object gets an aligned offset, which folds into its accesses.
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
  %bytes = alloca [3 x i8], addrspace(5)
  %words = alloca [8 x i32], align 16, addrspace(5)
  %byte = getelementptr i8, ptr addrspace(5) %bytes, i32 %n
  store volatile i8 1, ptr addrspace(5) %byte
  %word = getelementptr i32, ptr addrspace(5) %words, i32 2
  store volatile i32 %n, ptr addrspace(5) %word
  store volatile i8 2, ptr addrspace(5) %byte
  ret void
}

; RUN: gisel compile - --mcpu gfx900 --print-after frame-layout
; # After frame-layout, in "k"
; stack:
;   - { id: 0, size: 3, alignment: 1 }
;   - { id: 1, size: 32, alignment: 16 }
; bb.0:
;     liveins: $sgpr4_sgpr5
;   %0:sgpr_64 = COPY $sgpr4_sgpr5
;   %1:sgpr_32 = S_LOAD_DWORD_IMM %0, 8, 0 :: (invariant load (i32), align 8, addrspace 4)
;   %2:sgpr_32 = S_MOV_B32 0
;   %3:sgpr_32 = S_ADD_I32 %2, %1, implicit-def dead $scc
;   %4:vgpr_32 = V_MOV_B32_e32 1, implicit $exec
;   %5:vgpr_32 = COPY %3
;   BUFFER_STORE_BYTE_OFFEN %4, %5, $sgpr0_sgpr1_sgpr2_sgpr3, 0, 0, 0, 0, implicit $exec :: (volatile store (i8), align 1, addrspace 5)
;   %6:vgpr_32 = COPY %1
;   BUFFER_STORE_DWORD_OFFSET %6, $sgpr0_sgpr1_sgpr2_sgpr3, 0, 24, 0, 0, implicit $exec :: (volatile store (i32), align 8, addrspace 5)
;   %7:vgpr_32 = V_MOV_B32_e32 2, implicit $exec
;   BUFFER_STORE_BYTE_OFFEN %7, %5, $sgpr0_sgpr1_sgpr2_sgpr3, 0, 0, 0, 0, implicit $exec :: (volatile store (i8), align 1, addrspace 5)
;   S_ENDPGM 0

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
;   SCRATCH_STORE_DWORD_ST %5, 24, 0, implicit $exec, implicit $flat_scr :: (volatile store (i32), align 8, addrspace 5)
;   %6:vgpr_32 = V_MOV_B32_e32 2, implicit $exec
;   SCRATCH_STORE_BYTE_SADDR %6, %3, 0, 0, implicit $exec, implicit $flat_scr :: (volatile store (i8), align 1, addrspace 5)
;   S_ENDPGM 0
