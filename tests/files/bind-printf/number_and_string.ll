; A record has the format's number, then the arguments. A constant string is written in place.
@format = private addrspace(4) constant [7 x i8] c"%d %s\0A\00"
@word = private addrspace(4) constant [3 x i8] c"ok\00"
declare i32 @printf(ptr addrspace(4), ...)
define amdgpu_kernel void @k(i32 %n) {
  call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @format, i32 %n, ptr addrspace(4) @word)
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after bind-printf
; # After bind-printf, in "k"
; bb.0:
;   %0:_(i32) = G_ARGUMENT 0
;   %1:_(p4) = G_GLOBAL_VALUE @format
;   %2:_(p4) = G_GLOBAL_VALUE @word
;   %3:_(i32) = G_CALL @gisel.printf.1, %0
;   G_RETURN
; # After bind-printf, in "gisel.printf.alloc"
; bb.0:
;   %0:_(i32) = G_ARGUMENT 0
;   %1:_(p4) = G_AMDGPU_IMPLICITARG_PTR
;   %2:_(i64) = G_CONSTANT 72
;   %3:_(p4) = G_PTR_ADD %1, %2
;   %4:_(p1) = G_LOAD %3 :: (load (p1), align 8, addrspace 4)
;   %5:_(i64) = G_CONSTANT 4
;   %6:_(p1) = G_PTR_ADD %4, %5
;   %7:_(i32) = G_LOAD %6 :: (load (i32), align 4, addrspace 1)
;   %8:_(i32) = G_LOAD %4 :: (load syncscope("agent") monotonic (i32), align 4, addrspace 1)
;   G_BR %bb.1
; bb.1:
;   %9:_(i32) = PHI %8, %bb.0, %14, %bb.2
;   %10:_(i32) = G_ADD %9, %0
;   %11:_(i32) = G_CONSTANT 8
;   %12:_(i32) = G_ADD %10, %11
;   %13:_(i1) = G_ICMP intpred(ule), %12, %7
;   G_BRCOND %13, %bb.2, %bb.4
; bb.2:
;   %14:_(i32) = G_ATOMIC_CMPXCHG %4, %9, %10 :: (load store syncscope("agent") monotonic monotonic (i32), align 4, addrspace 1)
;   %15:_(i1) = G_ICMP intpred(eq), %14, %9
;   G_BRCOND %15, %bb.3, %bb.1
; bb.3:
;   %16:_(i64) = G_CONSTANT 8
;   %17:_(p1) = G_PTR_ADD %4, %16
;   %18:_(i64) = G_ZEXT %9
;   %19:_(p1) = G_PTR_ADD %17, %18
;   G_RETURN %19
; bb.4:
;   %20:_(p1) = G_CONSTANT 0
;   G_RETURN %20
; # After bind-printf, in "gisel.printf.1"
; bb.0:
;   %0:_(i32) = G_ARGUMENT 0
;   %1:_(i32) = G_CONSTANT 12
;   %2:_(p1) = G_CALL @gisel.printf.alloc, %1
;   %3:_(p1) = G_CONSTANT 0
;   %4:_(i1) = G_ICMP intpred(ne), %2, %3
;   G_BRCOND %4, %bb.1, %bb.2
; bb.1:
;   %5:_(i32) = G_CONSTANT 1
;   G_STORE %5, %2 :: (store (i32), align 4, addrspace 1)
;   %6:_(i64) = G_CONSTANT 4
;   %7:_(p1) = G_PTR_ADD %2, %6
;   G_STORE %0, %7 :: (store (i32), align 4, addrspace 1)
;   %8:_(i32) = G_CONSTANT 27503
;   %9:_(i64) = G_CONSTANT 8
;   %10:_(p1) = G_PTR_ADD %2, %9
;   G_STORE %8, %10 :: (store (i32), align 4, addrspace 1)
;   %11:_(i32) = G_CONSTANT 0
;   G_RETURN %11
; bb.2:
;   %12:_(i32) = G_CONSTANT -1
;   G_RETURN %12
