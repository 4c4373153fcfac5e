; Each type is moved in the widest pieces that cover it. gfx6 has no access of three words.
define amdgpu_cs void @copy(ptr addrspace(8) inreg %r, i32 %x, i32 %y) {
  %v0 = call i8 @llvm.amdgcn.raw.ptr.buffer.load.i8(ptr addrspace(8) %r, i32 %x, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.i8(i8 %v0, ptr addrspace(8) %r, i32 %y, i32 0, i32 0)
  %v1 = call half @llvm.amdgcn.raw.ptr.buffer.load.f16(ptr addrspace(8) %r, i32 %x, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.f16(half %v1, ptr addrspace(8) %r, i32 %y, i32 0, i32 0)
  %v2 = call <3 x i8> @llvm.amdgcn.raw.ptr.buffer.load.v3i8(ptr addrspace(8) %r, i32 %x, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.v3i8(<3 x i8> %v2, ptr addrspace(8) %r, i32 %y, i32 0, i32 0)
  %v3 = call <4 x i8> @llvm.amdgcn.raw.ptr.buffer.load.v4i8(ptr addrspace(8) %r, i32 %x, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.v4i8(<4 x i8> %v3, ptr addrspace(8) %r, i32 %y, i32 0, i32 0)
  %v4 = call ptr @llvm.amdgcn.raw.ptr.buffer.load.p0(ptr addrspace(8) %r, i32 %x, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.p0(ptr %v4, ptr addrspace(8) %r, i32 %y, i32 0, i32 0)
  %v5 = call <3 x float> @llvm.amdgcn.raw.ptr.buffer.load.v3f32(ptr addrspace(8) %r, i32 %x, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.v3f32(<3 x float> %v5, ptr addrspace(8) %r, i32 %y, i32 0, i32 0)
  %v6 = call <8 x bfloat> @llvm.amdgcn.raw.ptr.buffer.load.v8bf16(ptr addrspace(8) %r, i32 %x, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.v8bf16(<8 x bfloat> %v6, ptr addrspace(8) %r, i32 %y, i32 0, i32 0)
  %v7 = call <5 x double> @llvm.amdgcn.raw.ptr.buffer.load.v5f64(ptr addrspace(8) %r, i32 %x, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.v5f64(<5 x double> %v7, ptr addrspace(8) %r, i32 %y, i32 0, i32 0)
  ret void
}

; RUN: gisel compile - --mcpu gfx600 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "copy"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $vgpr0, $vgpr1
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:vgpr_32 = COPY $vgpr0
;   %5:vgpr_32 = COPY $vgpr1
;   %6:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %7:vgpr_32 = BUFFER_LOAD_UBYTE_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i8), align 1, addrspace 8)
;   BUFFER_STORE_BYTE_OFFEN %7, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i8), align 1, addrspace 8)
;   %8:vgpr_32 = BUFFER_LOAD_USHORT_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i16), align 1, addrspace 8)
;   BUFFER_STORE_SHORT_OFFEN %8, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i16), align 1, addrspace 8)
;   %9:vgpr_32 = BUFFER_LOAD_USHORT_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i16), align 1, addrspace 8)
;   %10:vgpr_32 = BUFFER_LOAD_UBYTE_OFFEN %4, %6, 0, 2, 0, 0, implicit $exec :: (load (i8), align 1, addrspace 8)
;   %11:vgpr_32 = V_LSHLREV_B32_e64 16, %10, implicit $exec
;   %12:vgpr_32 = V_OR_B32_e64 %9, %11, implicit $exec
;   BUFFER_STORE_SHORT_OFFEN %12, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i16), align 1, addrspace 8)
;   %13:vgpr_32 = V_LSHRREV_B32_e64 16, %12, implicit $exec
;   BUFFER_STORE_BYTE_OFFEN %13, %5, %6, 0, 2, 0, 0, implicit $exec :: (store (i8), align 1, addrspace 8)
;   %14:vgpr_32 = BUFFER_LOAD_DWORD_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   BUFFER_STORE_DWORD_OFFEN %14, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i32), align 1, addrspace 8)
;   %15:vreg_64 = BUFFER_LOAD_DWORDX2_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i64), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX2_OFFEN %15, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i64), align 1, addrspace 8)
;   %16:vreg_64 = BUFFER_LOAD_DWORDX2_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i64), align 1, addrspace 8)
;   %17:vgpr_32 = BUFFER_LOAD_DWORD_OFFEN %4, %6, 0, 8, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX2_OFFEN %16, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i64), align 1, addrspace 8)
;   BUFFER_STORE_DWORD_OFFEN %17, %5, %6, 0, 8, 0, 0, implicit $exec :: (store (i32), align 1, addrspace 8)
;   %18:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX4_OFFEN %18, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   %19:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %20:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %4, %6, 0, 16, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %21:vreg_64 = BUFFER_LOAD_DWORDX2_OFFEN %4, %6, 0, 32, 0, 0, implicit $exec :: (load (i64), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX4_OFFEN %19, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX4_OFFEN %20, %5, %6, 0, 16, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX2_OFFEN %21, %5, %6, 0, 32, 0, 0, implicit $exec :: (store (i64), align 1, addrspace 8)
;   S_ENDPGM 0

; RUN: gisel compile - --mcpu gfx700 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "copy"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $vgpr0, $vgpr1
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:vgpr_32 = COPY $vgpr0
;   %5:vgpr_32 = COPY $vgpr1
;   %6:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %7:vgpr_32 = BUFFER_LOAD_UBYTE_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i8), align 1, addrspace 8)
;   BUFFER_STORE_BYTE_OFFEN %7, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i8), align 1, addrspace 8)
;   %8:vgpr_32 = BUFFER_LOAD_USHORT_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i16), align 1, addrspace 8)
;   BUFFER_STORE_SHORT_OFFEN %8, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i16), align 1, addrspace 8)
;   %9:vgpr_32 = BUFFER_LOAD_USHORT_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i16), align 1, addrspace 8)
;   %10:vgpr_32 = BUFFER_LOAD_UBYTE_OFFEN %4, %6, 0, 2, 0, 0, implicit $exec :: (load (i8), align 1, addrspace 8)
;   %11:vgpr_32 = V_LSHLREV_B32_e64 16, %10, implicit $exec
;   %12:vgpr_32 = V_OR_B32_e64 %9, %11, implicit $exec
;   BUFFER_STORE_SHORT_OFFEN %12, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i16), align 1, addrspace 8)
;   %13:vgpr_32 = V_LSHRREV_B32_e64 16, %12, implicit $exec
;   BUFFER_STORE_BYTE_OFFEN %13, %5, %6, 0, 2, 0, 0, implicit $exec :: (store (i8), align 1, addrspace 8)
;   %14:vgpr_32 = BUFFER_LOAD_DWORD_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   BUFFER_STORE_DWORD_OFFEN %14, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i32), align 1, addrspace 8)
;   %15:vreg_64 = BUFFER_LOAD_DWORDX2_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i64), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX2_OFFEN %15, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i64), align 1, addrspace 8)
;   %16:vreg_96 = BUFFER_LOAD_DWORDX3_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (<3 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX3_OFFEN %16, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (<3 x i32>), align 1, addrspace 8)
;   %17:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX4_OFFEN %17, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   %18:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %19:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %4, %6, 0, 16, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %20:vreg_64 = BUFFER_LOAD_DWORDX2_OFFEN %4, %6, 0, 32, 0, 0, implicit $exec :: (load (i64), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX4_OFFEN %18, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX4_OFFEN %19, %5, %6, 0, 16, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX2_OFFEN %20, %5, %6, 0, 32, 0, 0, implicit $exec :: (store (i64), align 1, addrspace 8)
;   S_ENDPGM 0

; RUN: gisel compile - --mcpu gfx942 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "copy"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $vgpr0, $vgpr1
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:vgpr_32 = COPY $vgpr0
;   %5:vgpr_32 = COPY $vgpr1
;   %6:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %7:vgpr_32 = BUFFER_LOAD_UBYTE_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i8), align 1, addrspace 8)
;   BUFFER_STORE_BYTE_OFFEN %7, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i8), align 1, addrspace 8)
;   %8:vgpr_32 = BUFFER_LOAD_USHORT_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i16), align 1, addrspace 8)
;   BUFFER_STORE_SHORT_OFFEN %8, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i16), align 1, addrspace 8)
;   %9:vgpr_32 = BUFFER_LOAD_USHORT_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i16), align 1, addrspace 8)
;   %10:vgpr_32 = BUFFER_LOAD_UBYTE_OFFEN %4, %6, 0, 2, 0, 0, implicit $exec :: (load (i8), align 1, addrspace 8)
;   %11:vgpr_32 = V_LSHL_OR_B32_e64 %10, 16, %9, implicit $exec
;   BUFFER_STORE_SHORT_OFFEN %11, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i16), align 1, addrspace 8)
;   %12:vgpr_32 = V_LSHRREV_B32_e64 16, %11, implicit $exec
;   BUFFER_STORE_BYTE_OFFEN %12, %5, %6, 0, 2, 0, 0, implicit $exec :: (store (i8), align 1, addrspace 8)
;   %13:vgpr_32 = BUFFER_LOAD_DWORD_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   BUFFER_STORE_DWORD_OFFEN %13, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i32), align 1, addrspace 8)
;   %14:vreg_64_align2 = BUFFER_LOAD_DWORDX2_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i64), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX2_OFFEN %14, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i64), align 1, addrspace 8)
;   %15:vreg_96_align2 = BUFFER_LOAD_DWORDX3_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (<3 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX3_OFFEN %15, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (<3 x i32>), align 1, addrspace 8)
;   %16:vreg_128_align2 = BUFFER_LOAD_DWORDX4_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX4_OFFEN %16, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   %17:vreg_128_align2 = BUFFER_LOAD_DWORDX4_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %18:vreg_128_align2 = BUFFER_LOAD_DWORDX4_OFFEN %4, %6, 0, 16, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %19:vreg_64_align2 = BUFFER_LOAD_DWORDX2_OFFEN %4, %6, 0, 32, 0, 0, implicit $exec :: (load (i64), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX4_OFFEN %17, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX4_OFFEN %18, %5, %6, 0, 16, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX2_OFFEN %19, %5, %6, 0, 32, 0, 0, implicit $exec :: (store (i64), align 1, addrspace 8)
;   S_ENDPGM 0

; RUN: gisel compile - --mcpu gfx1100 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "copy"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $vgpr0, $vgpr1
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:vgpr_32 = COPY $vgpr0
;   %5:vgpr_32 = COPY $vgpr1
;   %6:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %7:vgpr_32 = BUFFER_LOAD_UBYTE_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i8), align 1, addrspace 8)
;   BUFFER_STORE_BYTE_OFFEN %7, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i8), align 1, addrspace 8)
;   %8:vgpr_32 = BUFFER_LOAD_USHORT_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i16), align 1, addrspace 8)
;   BUFFER_STORE_SHORT_OFFEN %8, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i16), align 1, addrspace 8)
;   %9:vgpr_32 = BUFFER_LOAD_USHORT_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i16), align 1, addrspace 8)
;   %10:vgpr_32 = BUFFER_LOAD_UBYTE_OFFEN %4, %6, 0, 2, 0, 0, implicit $exec :: (load (i8), align 1, addrspace 8)
;   %11:vgpr_32 = V_LSHL_OR_B32_e64 %10, 16, %9, implicit $exec
;   BUFFER_STORE_SHORT_OFFEN %11, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i16), align 1, addrspace 8)
;   %12:vgpr_32 = V_LSHRREV_B32_e64 16, %11, implicit $exec
;   BUFFER_STORE_BYTE_OFFEN %12, %5, %6, 0, 2, 0, 0, implicit $exec :: (store (i8), align 1, addrspace 8)
;   %13:vgpr_32 = BUFFER_LOAD_DWORD_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   BUFFER_STORE_DWORD_OFFEN %13, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i32), align 1, addrspace 8)
;   %14:vreg_64 = BUFFER_LOAD_DWORDX2_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (i64), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX2_OFFEN %14, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (i64), align 1, addrspace 8)
;   %15:vreg_96 = BUFFER_LOAD_DWORDX3_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (<3 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX3_OFFEN %15, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (<3 x i32>), align 1, addrspace 8)
;   %16:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX4_OFFEN %16, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   %17:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %4, %6, 0, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %18:vreg_128 = BUFFER_LOAD_DWORDX4_OFFEN %4, %6, 0, 16, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %19:vreg_64 = BUFFER_LOAD_DWORDX2_OFFEN %4, %6, 0, 32, 0, 0, implicit $exec :: (load (i64), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX4_OFFEN %17, %5, %6, 0, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX4_OFFEN %18, %5, %6, 0, 16, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX2_OFFEN %19, %5, %6, 0, 32, 0, 0, implicit $exec :: (store (i64), align 1, addrspace 8)
;   S_ENDPGM 0

; RUN: gisel compile - --mcpu gfx1200 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "copy"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $vgpr0, $vgpr1
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:vgpr_32 = COPY $vgpr0
;   %5:vgpr_32 = COPY $vgpr1
;   %6:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %7:sgpr_32 = S_MOV_B32 0
;   %8:vgpr_32 = BUFFER_LOAD_UBYTE_VBUFFER_OFFEN %4, %6, %7, 0, 0, 0, implicit $exec :: (load (i8), align 1, addrspace 8)
;   BUFFER_STORE_BYTE_VBUFFER_OFFEN %8, %5, %6, %7, 0, 0, 0, implicit $exec :: (store (i8), align 1, addrspace 8)
;   %9:vgpr_32 = BUFFER_LOAD_USHORT_VBUFFER_OFFEN %4, %6, %7, 0, 0, 0, implicit $exec :: (load (i16), align 1, addrspace 8)
;   BUFFER_STORE_SHORT_VBUFFER_OFFEN %9, %5, %6, %7, 0, 0, 0, implicit $exec :: (store (i16), align 1, addrspace 8)
;   %10:vgpr_32 = BUFFER_LOAD_USHORT_VBUFFER_OFFEN %4, %6, %7, 0, 0, 0, implicit $exec :: (load (i16), align 1, addrspace 8)
;   %11:vgpr_32 = BUFFER_LOAD_UBYTE_VBUFFER_OFFEN %4, %6, %7, 2, 0, 0, implicit $exec :: (load (i8), align 1, addrspace 8)
;   %12:vgpr_32 = V_LSHL_OR_B32_e64 %11, 16, %10, implicit $exec
;   BUFFER_STORE_SHORT_VBUFFER_OFFEN %12, %5, %6, %7, 0, 0, 0, implicit $exec :: (store (i16), align 1, addrspace 8)
;   %13:vgpr_32 = V_LSHRREV_B32_e64 16, %12, implicit $exec
;   BUFFER_STORE_BYTE_VBUFFER_OFFEN %13, %5, %6, %7, 2, 0, 0, implicit $exec :: (store (i8), align 1, addrspace 8)
;   %14:vgpr_32 = BUFFER_LOAD_DWORD_VBUFFER_OFFEN %4, %6, %7, 0, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   BUFFER_STORE_DWORD_VBUFFER_OFFEN %14, %5, %6, %7, 0, 0, 0, implicit $exec :: (store (i32), align 1, addrspace 8)
;   %15:vreg_64 = BUFFER_LOAD_DWORDX2_VBUFFER_OFFEN %4, %6, %7, 0, 0, 0, implicit $exec :: (load (i64), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX2_VBUFFER_OFFEN %15, %5, %6, %7, 0, 0, 0, implicit $exec :: (store (i64), align 1, addrspace 8)
;   %16:vreg_96 = BUFFER_LOAD_DWORDX3_VBUFFER_OFFEN %4, %6, %7, 0, 0, 0, implicit $exec :: (load (<3 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX3_VBUFFER_OFFEN %16, %5, %6, %7, 0, 0, 0, implicit $exec :: (store (<3 x i32>), align 1, addrspace 8)
;   %17:vreg_128 = BUFFER_LOAD_DWORDX4_VBUFFER_OFFEN %4, %6, %7, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX4_VBUFFER_OFFEN %17, %5, %6, %7, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   %18:vreg_128 = BUFFER_LOAD_DWORDX4_VBUFFER_OFFEN %4, %6, %7, 0, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %19:vreg_128 = BUFFER_LOAD_DWORDX4_VBUFFER_OFFEN %4, %6, %7, 16, 0, 0, implicit $exec :: (load (<4 x i32>), align 1, addrspace 8)
;   %20:vreg_64 = BUFFER_LOAD_DWORDX2_VBUFFER_OFFEN %4, %6, %7, 32, 0, 0, implicit $exec :: (load (i64), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX4_VBUFFER_OFFEN %18, %5, %6, %7, 0, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX4_VBUFFER_OFFEN %19, %5, %6, %7, 16, 0, 0, implicit $exec :: (store (<4 x i32>), align 1, addrspace 8)
;   BUFFER_STORE_DWORDX2_VBUFFER_OFFEN %20, %5, %6, %7, 32, 0, 0, implicit $exec :: (store (i64), align 1, addrspace 8)
;   S_ENDPGM 0
