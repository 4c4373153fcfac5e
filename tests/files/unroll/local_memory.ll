; Local memory is read with the alignment of its variable.
@shared = addrspace(3) global [64 x float] undef, align 16

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
entry:
  %slot = alloca float, addrspace(5)
  store float 0.0, ptr addrspace(5) %slot
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %trip]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, 8
  br i1 %more, label %trip, label %done
trip:
  %flat = addrspacecast ptr addrspace(3) @shared to ptr
  %from = getelementptr float, ptr %flat, i32 %i
  %term = load float, ptr %from
  %old = load float, ptr addrspace(5) %slot
  %new = fadd float %old, %term
  store float %new, ptr addrspace(5) %slot
  br label %head
done:
  %total = load float, ptr addrspace(5) %slot
  store float %total, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after instruction-select
; # After instruction-select, in "k"
; bb.0:
;     liveins: $sgpr0_sgpr1
;   %0:sgpr_64 = COPY $sgpr0_sgpr1
;   %1:sgpr_64 = S_LOAD_DWORDX2_IMM %0, 0, 0 :: (invariant load (i64), align 16, addrspace 4)
;   %2:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
;   %3:vreg_128 = DS_READ_B128_gfx9 %2, 0, 0, implicit $exec :: (load (<4 x i32>), align 16, addrspace 3)
;   %4:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %3.sub0, 0, 0, 0, 0, implicit $mode, implicit $exec
;   %5:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %4, 0, %3.sub1, 0, 0, implicit $mode, implicit $exec
;   %6:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %5, 0, %3.sub2, 0, 0, implicit $mode, implicit $exec
;   %7:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %6, 0, %3.sub3, 0, 0, implicit $mode, implicit $exec
;   %8:vreg_128 = DS_READ_B128_gfx9 %2, 16, 0, implicit $exec :: (load (<4 x i32>), align 16, addrspace 3)
;   %9:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %7, 0, %8.sub0, 0, 0, implicit $mode, implicit $exec
;   %10:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %9, 0, %8.sub1, 0, 0, implicit $mode, implicit $exec
;   %11:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %10, 0, %8.sub2, 0, 0, implicit $mode, implicit $exec
;   %12:vgpr_32 = nofpexcept V_ADD_F32_e64 0, %11, 0, %8.sub3, 0, 0, implicit $mode, implicit $exec
;   GLOBAL_STORE_DWORD_SADDR %2, %12, %1, 0, 0, implicit $exec :: (store (f32), align 4, addrspace 1)
;   S_ENDPGM 0
