; A uniform descriptor in VGPRs is read from one lane, with no waterfall loop.
define i32 @f(ptr addrspace(8) inreg %r, i32 inreg %s, i32 %x, i32 %y) {
  %f = uitofp i32 %s to float
  %n = fptoui float %f to i64
  %made = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) null, i16 4, i64 %n, i32 0)
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %made, i32 %x, i32 0, i32 0)
  ret i32 %v
}

; RUN: gisel compile - --mcpu gfx900 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "f"
; bb.0:
;     liveins: $sgpr20, $vgpr0
;   %0:sgpr_32 = COPY $sgpr20
;   %1:vgpr_32 = COPY $vgpr0
;   %2:vgpr_32 = V_CVT_F32_U32_e64 %0, 0, 0, implicit $mode, implicit $exec
;   %3:vgpr_32 = nofpexcept V_TRUNC_F32_e64 2, %2, 0, 0, implicit $mode, implicit $exec
;   %4:vgpr_32 = nofpexcept V_MUL_F32_e32 796917760, %3, implicit $mode, implicit $exec
;   %5:vgpr_32 = nofpexcept V_FLOOR_F32_e64 0, %4, 0, 0, implicit $mode, implicit $exec
;   %6:sgpr_32 = S_MOV_B32 -813694976
;   %7:vgpr_32 = nofpexcept V_FMA_F32_e64 0, %5, 0, %6, 0, %3, 0, 0, implicit $mode, implicit $exec
;   %8:vgpr_32 = nofpexcept V_CVT_U32_F32_e64 0, %7, 0, 0, implicit $mode, implicit $exec
;   %9:sgpr_32 = V_READFIRSTLANE_B32 %8, implicit $exec
;   %10:sgpr_32 = S_MOV_B32 0
;   %11:sgpr_32 = S_MOV_B32 262144
;   %12:sgpr_128 = REG_SEQUENCE %10, %subreg.sub0, %11, %subreg.sub1, %9, %subreg.sub2, %10, %subreg.sub3
;   %13:vgpr_32 = BUFFER_LOAD_DWORD_OFFEN %1, %12, 0, 0, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %13
;   SI_RETURN implicit $vgpr0
