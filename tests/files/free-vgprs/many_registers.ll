; Only a kernel whose VGPRs limit its waves frees them before it ends.
define amdgpu_kernel void @many(ptr addrspace(1) %p) {
  %x = load volatile <40 x i32>, ptr addrspace(1) %p
  store volatile <40 x i32> %x, ptr addrspace(1) %p
  ret void
}
define amdgpu_kernel void @few(ptr addrspace(1) %p) {
  store i32 0, ptr addrspace(1) %p
  ret void
}

; RUN: gisel compile - --mcpu gfx1102 --mattr +wavefrontsize64 --print-after free-vgprs
; # After free-vgprs, in "many"
; bb.0:
;     liveins: $sgpr0_sgpr1
;   $sgpr0_sgpr1 = S_LOAD_DWORDX2_IMM $sgpr0_sgpr1, 0, 0 :: (invariant load (i64), align 16, addrspace 4)
;   $vgpr40 = V_MOV_B32_e32 0, implicit $exec
;   $vgpr0_vgpr1_vgpr2_vgpr3 = GLOBAL_LOAD_DWORDX4_SADDR $sgpr0_sgpr1, $vgpr40, 0, 0, implicit $exec :: (volatile load (<4 x i32>), align 256, addrspace 1)
;   $vgpr4_vgpr5_vgpr6_vgpr7 = GLOBAL_LOAD_DWORDX4_SADDR $sgpr0_sgpr1, $vgpr40, 16, 0, implicit $exec :: (volatile load (<4 x i32>), align 16, addrspace 1)
;   $vgpr8_vgpr9_vgpr10_vgpr11 = GLOBAL_LOAD_DWORDX4_SADDR $sgpr0_sgpr1, $vgpr40, 32, 0, implicit $exec :: (volatile load (<4 x i32>), align 32, addrspace 1)
;   $vgpr12_vgpr13_vgpr14_vgpr15 = GLOBAL_LOAD_DWORDX4_SADDR $sgpr0_sgpr1, $vgpr40, 48, 0, implicit $exec :: (volatile load (<4 x i32>), align 16, addrspace 1)
;   $vgpr16_vgpr17_vgpr18_vgpr19 = GLOBAL_LOAD_DWORDX4_SADDR $sgpr0_sgpr1, $vgpr40, 64, 0, implicit $exec :: (volatile load (<4 x i32>), align 64, addrspace 1)
;   $vgpr20_vgpr21_vgpr22_vgpr23 = GLOBAL_LOAD_DWORDX4_SADDR $sgpr0_sgpr1, $vgpr40, 80, 0, implicit $exec :: (volatile load (<4 x i32>), align 16, addrspace 1)
;   $vgpr24_vgpr25_vgpr26_vgpr27 = GLOBAL_LOAD_DWORDX4_SADDR $sgpr0_sgpr1, $vgpr40, 96, 0, implicit $exec :: (volatile load (<4 x i32>), align 32, addrspace 1)
;   $vgpr28_vgpr29_vgpr30_vgpr31 = GLOBAL_LOAD_DWORDX4_SADDR $sgpr0_sgpr1, $vgpr40, 112, 0, implicit $exec :: (volatile load (<4 x i32>), align 16, addrspace 1)
;   $vgpr32_vgpr33_vgpr34_vgpr35 = GLOBAL_LOAD_DWORDX4_SADDR $sgpr0_sgpr1, $vgpr40, 128, 0, implicit $exec :: (volatile load (<4 x i32>), align 128, addrspace 1)
;   $vgpr36_vgpr37_vgpr38_vgpr39 = GLOBAL_LOAD_DWORDX4_SADDR $sgpr0_sgpr1, $vgpr40, 144, 0, implicit $exec :: (volatile load (<4 x i32>), align 16, addrspace 1)
;   GLOBAL_STORE_DWORDX4_SADDR $vgpr40, $vgpr0_vgpr1_vgpr2_vgpr3, $sgpr0_sgpr1, 0, 0, implicit $exec :: (volatile store (<4 x i32>), align 256, addrspace 1)
;   GLOBAL_STORE_DWORDX4_SADDR $vgpr40, $vgpr4_vgpr5_vgpr6_vgpr7, $sgpr0_sgpr1, 16, 0, implicit $exec :: (volatile store (<4 x i32>), align 16, addrspace 1)
;   GLOBAL_STORE_DWORDX4_SADDR $vgpr40, $vgpr8_vgpr9_vgpr10_vgpr11, $sgpr0_sgpr1, 32, 0, implicit $exec :: (volatile store (<4 x i32>), align 32, addrspace 1)
;   GLOBAL_STORE_DWORDX4_SADDR $vgpr40, $vgpr12_vgpr13_vgpr14_vgpr15, $sgpr0_sgpr1, 48, 0, implicit $exec :: (volatile store (<4 x i32>), align 16, addrspace 1)
;   GLOBAL_STORE_DWORDX4_SADDR $vgpr40, $vgpr16_vgpr17_vgpr18_vgpr19, $sgpr0_sgpr1, 64, 0, implicit $exec :: (volatile store (<4 x i32>), align 64, addrspace 1)
;   GLOBAL_STORE_DWORDX4_SADDR $vgpr40, $vgpr20_vgpr21_vgpr22_vgpr23, $sgpr0_sgpr1, 80, 0, implicit $exec :: (volatile store (<4 x i32>), align 16, addrspace 1)
;   GLOBAL_STORE_DWORDX4_SADDR $vgpr40, $vgpr24_vgpr25_vgpr26_vgpr27, $sgpr0_sgpr1, 96, 0, implicit $exec :: (volatile store (<4 x i32>), align 32, addrspace 1)
;   GLOBAL_STORE_DWORDX4_SADDR $vgpr40, $vgpr28_vgpr29_vgpr30_vgpr31, $sgpr0_sgpr1, 112, 0, implicit $exec :: (volatile store (<4 x i32>), align 16, addrspace 1)
;   GLOBAL_STORE_DWORDX4_SADDR $vgpr40, $vgpr32_vgpr33_vgpr34_vgpr35, $sgpr0_sgpr1, 128, 0, implicit $exec :: (volatile store (<4 x i32>), align 128, addrspace 1)
;   GLOBAL_STORE_DWORDX4_SADDR $vgpr40, $vgpr36_vgpr37_vgpr38_vgpr39, $sgpr0_sgpr1, 144, 0, implicit $exec :: (volatile store (<4 x i32>), align 16, addrspace 1)
;   S_SENDMSG 3, implicit $exec, implicit $m0
;   S_ENDPGM 0
; # After free-vgprs, in "few"
; bb.0:
;     liveins: $sgpr0_sgpr1
;   $sgpr0_sgpr1 = S_LOAD_DWORDX2_IMM $sgpr0_sgpr1, 0, 0 :: (invariant load (i64), align 16, addrspace 4)
;   $vgpr0 = V_MOV_B32_e32 0, implicit $exec
;   GLOBAL_STORE_DWORD_SADDR $vgpr0, $vgpr0, $sgpr0_sgpr1, 0, 0, implicit $exec :: (store (i32), align 4, addrspace 1)
;   S_ENDPGM 0
