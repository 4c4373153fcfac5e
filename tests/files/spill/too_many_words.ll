; Two vectors of 32 words and an address are live at once, where the function may use 64 VGPRs.
define amdgpu_kernel void @k(ptr addrspace(1) %p) "amdgpu-waves-per-eu"="4" "amdgpu-flat-work-group-size"="1,1024" {
  %x0 = load volatile <32 x i32>, ptr addrspace(1) %p
  %x1 = load volatile <32 x i32>, ptr addrspace(1) %p
  store volatile <32 x i32> %x0, ptr addrspace(1) %p
  store volatile <32 x i32> %x1, ptr addrspace(1) %p
  ret void
}

; RUN: gisel compile - --mcpu gfx900 --print-after spill
; # After spill, in "k"
; bb.0:  ; pressure: 2 SGPRs, 61 VGPRs
;   %s0 in $sgpr4, %s1 in $sgpr5 = INPUTS
;   [%s2, %s3] = S_LOAD_DWORDX2_IMM [killed %s0, killed %s1], 0, 0
;   %v4 = V_MOV_B32_e32 0
;   [%v5, %v6, %v7, %v8] = GLOBAL_LOAD_DWORDX4_SADDR [%s2, %s3], %v4, 0, 0
;   [%v9, %v10, %v11, %v12] = GLOBAL_LOAD_DWORDX4_SADDR [%s2, %s3], %v4, 16, 0
;   [%v13, %v14, %v15, %v16] = GLOBAL_LOAD_DWORDX4_SADDR [%s2, %s3], %v4, 32, 0
;   [%v17, %v18, %v19, %v20] = GLOBAL_LOAD_DWORDX4_SADDR [%s2, %s3], %v4, 48, 0
;   [%v21, %v22, %v23, %v24] = GLOBAL_LOAD_DWORDX4_SADDR [%s2, %s3], %v4, 64, 0
;   [%v25, %v26, %v27, %v28] = GLOBAL_LOAD_DWORDX4_SADDR [%s2, %s3], %v4, 80, 0
;   [%v29, %v30, %v31, %v32] = GLOBAL_LOAD_DWORDX4_SADDR [%s2, %s3], %v4, 96, 0
;   [%v33, %v34, %v35, %v36] = GLOBAL_LOAD_DWORDX4_SADDR [%s2, %s3], %v4, 112, 0
;   [%v37, %v38, %v39, %v40] = GLOBAL_LOAD_DWORDX4_SADDR [%s2, %s3], %v4, 0, 0
;   [%v41, %v42, %v43, %v44] = GLOBAL_LOAD_DWORDX4_SADDR [%s2, %s3], %v4, 16, 0
;   [%v45, %v46, %v47, %v48] = GLOBAL_LOAD_DWORDX4_SADDR [%s2, %s3], %v4, 32, 0
;   [%v49, %v50, %v51, %v52] = GLOBAL_LOAD_DWORDX4_SADDR [%s2, %s3], %v4, 48, 0
;   [%v53, %v54, %v55, %v56] = GLOBAL_LOAD_DWORDX4_SADDR [%s2, %s3], %v4, 64, 0
;   [%v57, %v58, %v59, %v60] = GLOBAL_LOAD_DWORDX4_SADDR [%s2, %s3], %v4, 80, 0
;   SPILL killed %v57, slot 0
;   SPILL killed %v60, slot 3
;   %v57 = RELOAD slot 0
;   %v60 = RELOAD slot 3
;   [%v61, %v62, %v63, %v64] = GLOBAL_LOAD_DWORDX4_SADDR [%s2, %s3], %v4, 96, 0
;   SPILL killed %v61, slot 4
;   SPILL killed %v62, slot 5
;   SPILL killed %v63, slot 6
;   SPILL killed %v64, slot 7
;   [%v65, %v66, %v67, %v68] = GLOBAL_LOAD_DWORDX4_SADDR [%s2, %s3], %v4, 112, 0
;   GLOBAL_STORE_DWORDX4_SADDR %v4, [killed %v5, killed %v6, killed %v7, killed %v8], [%s2, %s3], 0, 0
;   %v61 = RELOAD slot 4
;   %v62 = RELOAD slot 5
;   %v63 = RELOAD slot 6
;   %v64 = RELOAD slot 7
;   GLOBAL_STORE_DWORDX4_SADDR %v4, [killed %v9, killed %v10, killed %v11, killed %v12], [%s2, %s3], 16, 0
;   GLOBAL_STORE_DWORDX4_SADDR %v4, [killed %v13, killed %v14, killed %v15, killed %v16], [%s2, %s3], 32, 0
;   GLOBAL_STORE_DWORDX4_SADDR %v4, [killed %v17, killed %v18, killed %v19, killed %v20], [%s2, %s3], 48, 0
;   GLOBAL_STORE_DWORDX4_SADDR %v4, [killed %v21, killed %v22, killed %v23, killed %v24], [%s2, %s3], 64, 0
;   GLOBAL_STORE_DWORDX4_SADDR %v4, [killed %v25, killed %v26, killed %v27, killed %v28], [%s2, %s3], 80, 0
;   GLOBAL_STORE_DWORDX4_SADDR %v4, [killed %v29, killed %v30, killed %v31, killed %v32], [%s2, %s3], 96, 0
;   GLOBAL_STORE_DWORDX4_SADDR %v4, [killed %v33, killed %v34, killed %v35, killed %v36], [%s2, %s3], 112, 0
;   GLOBAL_STORE_DWORDX4_SADDR %v4, [killed %v37, killed %v38, killed %v39, killed %v40], [%s2, %s3], 0, 0
;   GLOBAL_STORE_DWORDX4_SADDR %v4, [killed %v41, killed %v42, killed %v43, killed %v44], [%s2, %s3], 16, 0
;   GLOBAL_STORE_DWORDX4_SADDR %v4, [killed %v45, killed %v46, killed %v47, killed %v48], [%s2, %s3], 32, 0
;   GLOBAL_STORE_DWORDX4_SADDR %v4, [killed %v49, killed %v50, killed %v51, killed %v52], [%s2, %s3], 48, 0
;   GLOBAL_STORE_DWORDX4_SADDR %v4, [killed %v53, killed %v54, killed %v55, killed %v56], [%s2, %s3], 64, 0
;   GLOBAL_STORE_DWORDX4_SADDR %v4, [killed %v57, killed %v58, killed %v59, killed %v60], [%s2, %s3], 80, 0
;   GLOBAL_STORE_DWORDX4_SADDR %v4, [killed %v61, killed %v62, killed %v63, killed %v64], [%s2, %s3], 96, 0
;   GLOBAL_STORE_DWORDX4_SADDR killed %v4, [killed %v65, killed %v66, killed %v67, killed %v68], [killed %s2, killed %s3], 112, 0
;   S_ENDPGM 0
