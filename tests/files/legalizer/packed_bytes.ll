; Byte vectors stay packed in words.
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %x = load <4 x i8>, ptr addrspace(1) %p
  %y = add <4 x i8> %x, <i8 1, i8 2, i8 3, i8 4>
  %z = shufflevector <4 x i8> %y, <4 x i8> %x, <2 x i32> <i32 3, i32 4>
  store <2 x i8> %z, ptr addrspace(1) %p
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after legalizer
; # After legalizer, in "k"
; bb.0:
;   %0:_(i32) = G_CONSTANT 67109376
;   %1:_(i32) = G_CONSTANT 202114051
;   %2:_(p4) = G_AMDGPU_KERNARG_SEGMENT_PTR
;   %3:_(i64) = G_LOAD %2 :: (invariant load (i64), align 16, addrspace 4)
;   %4:_(p1) = G_INTTOPTR %3
;   %5:_(i32) = G_LOAD %4 :: (unclobbered load (i32), align 4, addrspace 1)
;   %6:_(<2 x i16>) = G_BITCAST %5
;   %7:_(<2 x i16>) = G_BITCAST %0
;   %8:_(<2 x i16>) = G_ADD %6, %7
;   %9:_(i32) = G_BITCAST %8
;   %10:_(i32) = G_AMDGPU_PERM %5, %9, %1
;   G_STORE %10, %4 :: (store (i16), align 2, addrspace 1)
;   G_RETURN
