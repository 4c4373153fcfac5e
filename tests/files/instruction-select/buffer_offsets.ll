; An offset folds up to its limit, and only if it cannot wrap. The last operand keeps the cache controls that
; the processor has.
define i32 @last(ptr addrspace(8) inreg %r, i32 inreg %s, i32 %x, i32 %y) {
  %o = add nuw i32 %x, 4095
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %r, i32 %o, i32 %s, i32 0)
  ret i32 %v
}

define i32 @past(ptr addrspace(8) inreg %r, i32 inreg %s, i32 %x, i32 %y) {
  %o = add nuw i32 %x, 4096
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %r, i32 %o, i32 %s, i32 0)
  ret i32 %v
}

define i32 @wraps(ptr addrspace(8) inreg %r, i32 inreg %s, i32 %x, i32 %y) {
  %o = add i32 %x, 16
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %r, i32 %o, i32 %s, i32 0)
  ret i32 %v
}

define i32 @fixed(ptr addrspace(8) inreg %r, i32 inreg %s, i32 %x, i32 %y) {
  %o = add i32 0, 20
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %r, i32 %o, i32 %s, i32 15)
  ret i32 %v
}

define i32 @index(ptr addrspace(8) inreg %r, i32 inreg %s, i32 %x, i32 %y) {
  %v = call i32 @llvm.amdgcn.struct.ptr.buffer.load.i32(ptr addrspace(8) %r, i32 %x, i32 8, i32 %s, i32 0)
  ret i32 %v
}

define i32 @both(ptr addrspace(8) inreg %r, i32 inreg %s, i32 %x, i32 %y) {
  %v = call i32 @llvm.amdgcn.struct.ptr.buffer.load.i32(ptr addrspace(8) %r, i32 %x, i32 %y, i32 %s, i32 0)
  ret i32 %v
}

; RUN: gisel compile - --mcpu gfx700 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "last"
; bb.0:
;     liveins: $sgpr16, $sgpr17, $sgpr18, $sgpr19, $sgpr20, $vgpr0
;   %0:sgpr_32 = COPY $sgpr16
;   %1:sgpr_32 = COPY $sgpr17
;   %2:sgpr_32 = COPY $sgpr18
;   %3:sgpr_32 = COPY $sgpr19
;   %4:sgpr_32 = COPY $sgpr20
;   %5:vgpr_32 = COPY $vgpr0
;   %6:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %7:vgpr_32 = BUFFER_LOAD_DWORD_OFFEN %5, %6, %4, 4095, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %7
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "past"
; bb.0:
;     liveins: $sgpr16, $sgpr17, $sgpr18, $sgpr19, $sgpr20, $vgpr0
;   %0:sgpr_32 = COPY $sgpr16
;   %1:sgpr_32 = COPY $sgpr17
;   %2:sgpr_32 = COPY $sgpr18
;   %3:sgpr_32 = COPY $sgpr19
;   %4:sgpr_32 = COPY $sgpr20
;   %5:vgpr_32 = COPY $vgpr0
;   %6:sgpr_32 = S_MOV_B32 4096
;   %7:vgpr_32, %8:sreg_64_xexec = V_ADD_CO_U32_e64 %5, %6, 0, implicit $exec
;   %9:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %10:vgpr_32 = BUFFER_LOAD_DWORD_OFFEN %7, %9, %4, 0, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %10
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "wraps"
; bb.0:
;     liveins: $sgpr16, $sgpr17, $sgpr18, $sgpr19, $sgpr20, $vgpr0
;   %0:sgpr_32 = COPY $sgpr16
;   %1:sgpr_32 = COPY $sgpr17
;   %2:sgpr_32 = COPY $sgpr18
;   %3:sgpr_32 = COPY $sgpr19
;   %4:sgpr_32 = COPY $sgpr20
;   %5:vgpr_32 = COPY $vgpr0
;   %6:vgpr_32, %7:sreg_64_xexec = V_ADD_CO_U32_e64 %5, 16, 0, implicit $exec
;   %8:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %9:vgpr_32 = BUFFER_LOAD_DWORD_OFFEN %6, %8, %4, 0, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %9
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "fixed"
; bb.0:
;     liveins: $sgpr16, $sgpr17, $sgpr18, $sgpr19, $sgpr20
;   %0:sgpr_32 = COPY $sgpr16
;   %1:sgpr_32 = COPY $sgpr17
;   %2:sgpr_32 = COPY $sgpr18
;   %3:sgpr_32 = COPY $sgpr19
;   %4:sgpr_32 = COPY $sgpr20
;   %5:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %6:vgpr_32 = BUFFER_LOAD_DWORD_OFFSET %5, %4, 20, 3, 1, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %6
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "index"
; bb.0:
;     liveins: $sgpr16, $sgpr17, $sgpr18, $sgpr19, $sgpr20, $vgpr0
;   %0:sgpr_32 = COPY $sgpr16
;   %1:sgpr_32 = COPY $sgpr17
;   %2:sgpr_32 = COPY $sgpr18
;   %3:sgpr_32 = COPY $sgpr19
;   %4:sgpr_32 = COPY $sgpr20
;   %5:vgpr_32 = COPY $vgpr0
;   %6:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %7:vgpr_32 = BUFFER_LOAD_DWORD_IDXEN %5, %6, %4, 8, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %7
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "both"
; bb.0:
;     liveins: $sgpr16, $sgpr17, $sgpr18, $sgpr19, $sgpr20, $vgpr0, $vgpr1
;   %0:sgpr_32 = COPY $sgpr16
;   %1:sgpr_32 = COPY $sgpr17
;   %2:sgpr_32 = COPY $sgpr18
;   %3:sgpr_32 = COPY $sgpr19
;   %4:sgpr_32 = COPY $sgpr20
;   %5:vgpr_32 = COPY $vgpr0
;   %6:vgpr_32 = COPY $vgpr1
;   %7:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %8:vreg_64 = REG_SEQUENCE %5, %subreg.sub0, %6, %subreg.sub1
;   %9:vgpr_32 = BUFFER_LOAD_DWORD_BOTHEN %8, %7, %4, 0, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %9
;   SI_RETURN implicit $vgpr0

; RUN: gisel compile - --mcpu gfx1100 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "last"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr16, $vgpr0
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr16
;   %5:vgpr_32 = COPY $vgpr0
;   %6:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %7:vgpr_32 = BUFFER_LOAD_DWORD_OFFEN %5, %6, %4, 4095, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %7
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "past"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr16, $vgpr0
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr16
;   %5:vgpr_32 = COPY $vgpr0
;   %6:vgpr_32 = V_ADD_U32_e64 %5, 4096, 0, implicit $exec
;   %7:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %8:vgpr_32 = BUFFER_LOAD_DWORD_OFFEN %6, %7, %4, 0, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %8
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "wraps"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr16, $vgpr0
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr16
;   %5:vgpr_32 = COPY $vgpr0
;   %6:vgpr_32 = V_ADD_U32_e64 %5, 16, 0, implicit $exec
;   %7:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %8:vgpr_32 = BUFFER_LOAD_DWORD_OFFEN %6, %7, %4, 0, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %8
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "fixed"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr16
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr16
;   %5:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %6:vgpr_32 = BUFFER_LOAD_DWORD_OFFSET %5, %4, 20, 7, 1, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %6
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "index"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr16, $vgpr0
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr16
;   %5:vgpr_32 = COPY $vgpr0
;   %6:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %7:vgpr_32 = BUFFER_LOAD_DWORD_IDXEN %5, %6, %4, 8, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %7
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "both"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr16, $vgpr0, $vgpr1
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr16
;   %5:vgpr_32 = COPY $vgpr0
;   %6:vgpr_32 = COPY $vgpr1
;   %7:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %8:vreg_64 = REG_SEQUENCE %5, %subreg.sub0, %6, %subreg.sub1
;   %9:vgpr_32 = BUFFER_LOAD_DWORD_BOTHEN %8, %7, %4, 0, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %9
;   SI_RETURN implicit $vgpr0

; RUN: gisel compile - --mcpu gfx1200 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "last"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr16, $vgpr0
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr16
;   %5:vgpr_32 = COPY $vgpr0
;   %6:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %7:vgpr_32 = BUFFER_LOAD_DWORD_VBUFFER_OFFEN %5, %6, %4, 4095, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %7
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "past"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr16, $vgpr0
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr16
;   %5:vgpr_32 = COPY $vgpr0
;   %6:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %7:vgpr_32 = BUFFER_LOAD_DWORD_VBUFFER_OFFEN %5, %6, %4, 4096, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %7
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "wraps"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr16, $vgpr0
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr16
;   %5:vgpr_32 = COPY $vgpr0
;   %6:vgpr_32 = V_ADD_U32_e64 %5, 16, 0, implicit $exec
;   %7:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %8:vgpr_32 = BUFFER_LOAD_DWORD_VBUFFER_OFFEN %6, %7, %4, 0, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %8
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "fixed"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr16
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr16
;   %5:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %6:vgpr_32 = BUFFER_LOAD_DWORD_VBUFFER_OFFSET %5, %4, 20, 15, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %6
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "index"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr16, $vgpr0
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr16
;   %5:vgpr_32 = COPY $vgpr0
;   %6:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %7:vgpr_32 = BUFFER_LOAD_DWORD_VBUFFER_IDXEN %5, %6, %4, 8, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %7
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "both"
; bb.0:
;     liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3, $sgpr16, $vgpr0, $vgpr1
;   %0:sgpr_32 = COPY $sgpr0
;   %1:sgpr_32 = COPY $sgpr1
;   %2:sgpr_32 = COPY $sgpr2
;   %3:sgpr_32 = COPY $sgpr3
;   %4:sgpr_32 = COPY $sgpr16
;   %5:vgpr_32 = COPY $vgpr0
;   %6:vgpr_32 = COPY $vgpr1
;   %7:sgpr_128 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1, %2, %subreg.sub2, %3, %subreg.sub3
;   %8:vreg_64 = REG_SEQUENCE %5, %subreg.sub0, %6, %subreg.sub1
;   %9:vgpr_32 = BUFFER_LOAD_DWORD_VBUFFER_BOTHEN %8, %7, %4, 0, 0, 0, implicit $exec :: (load (i32), align 1, addrspace 8)
;   $vgpr0 = COPY %9
;   SI_RETURN implicit $vgpr0
