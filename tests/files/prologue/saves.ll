; The return address, and a value that lives across a call, need registers that the caller keeps.
define i32 @f(i32 %x) {
  %y = call i32 @f(i32 %x)
  %z = add i32 %x, %y
  ret i32 %z
}

; RUN: gisel compile - --mcpu gfx1100 --print-after prologue
; # After prologue, in "f"
; bb.0:
;     liveins: $vgpr0
;   $vcc_lo = S_OR_SAVEEXEC_B32 -1, implicit-def $exec, implicit-def dead $scc, implicit $exec
;   SCRATCH_STORE_DWORD_SADDR $vgpr41, $sgpr32, 0, 0, implicit $exec, implicit $flat_scr :: (store (i32), align 4, addrspace 5)
;   $exec_lo = S_MOV_B32 $vcc_lo
;   SCRATCH_STORE_DWORD_SADDR $vgpr40, $sgpr32, 4, 0, implicit $exec, implicit $flat_scr :: (store (i32), align 4, addrspace 5)
;   $vgpr41 = V_WRITELANE_B32 $sgpr30, 0, $vgpr41
;   $vgpr41 = V_WRITELANE_B32 $sgpr31, 1, $vgpr41
;   $vgpr41 = V_WRITELANE_B32 $sgpr33, 2, $vgpr41
;   $sgpr33 = S_MOV_B32 $sgpr32
;   $sgpr32 = S_ADD_I32 $sgpr32, 16, implicit-def dead $scc
;   $vgpr40 = V_MOV_B32_e32 $vgpr0, implicit $exec
;   $sgpr16_sgpr17 = SI_PC_ADD_REL_OFFSET target-flags(amdgpu-rel32-lo) @f, target-flags(amdgpu-rel32-hi) @f, implicit-def dead $scc
;   $vgpr0 = V_MOV_B32_e32 $vgpr40, implicit $exec
;   $sgpr30_sgpr31 = SI_CALL $sgpr16_sgpr17, @f, csr_amdgpu, implicit $vgpr0, implicit-def $vgpr0
;   $vgpr0 = V_ADD_U32_e64 $vgpr40, $vgpr0, 0, implicit $exec
;   $sgpr32 = S_MOV_B32 $sgpr33
;   $sgpr30 = V_READLANE_B32 $vgpr41, 0
;   $sgpr31 = V_READLANE_B32 $vgpr41, 1
;   $sgpr33 = V_READLANE_B32 $vgpr41, 2
;   $vcc_lo = S_OR_SAVEEXEC_B32 -1, implicit-def $exec, implicit-def dead $scc, implicit $exec
;   $vgpr41 = SCRATCH_LOAD_DWORD_SADDR $sgpr32, 0, 0, implicit $exec, implicit $flat_scr :: (load (i32), align 4, addrspace 5)
;   $exec_lo = S_MOV_B32 $vcc_lo
;   $vgpr40 = SCRATCH_LOAD_DWORD_SADDR $sgpr32, 4, 0, implicit $exec, implicit $flat_scr :: (load (i32), align 4, addrspace 5)
;   SI_RETURN implicit $vgpr0
