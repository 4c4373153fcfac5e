; Ten indices from one value are made after the loop. With 16 waves, they are a tenth of the registers.
define void @f(ptr addrspace(3) %p, i32 %x) "amdgpu-waves-per-eu"="16" {
entry:
  %i0 = xor i32 %x, 1
  %i1 = xor i32 %x, 2
  %i2 = xor i32 %x, 3
  %i3 = xor i32 %x, 4
  %i4 = xor i32 %x, 5
  %i5 = xor i32 %x, 6
  %i6 = xor i32 %x, 7
  %i7 = xor i32 %x, 8
  %i8 = xor i32 %x, 9
  %i9 = xor i32 %x, 10
  br label %loop
loop:
  %flag = load volatile i1, ptr addrspace(3) %p
  br i1 %flag, label %loop, label %done
done:
  store volatile i32 %i0, ptr addrspace(3) %p
  store volatile i32 %i1, ptr addrspace(3) %p
  store volatile i32 %i2, ptr addrspace(3) %p
  store volatile i32 %i3, ptr addrspace(3) %p
  store volatile i32 %i4, ptr addrspace(3) %p
  store volatile i32 %i5, ptr addrspace(3) %p
  store volatile i32 %i6, ptr addrspace(3) %p
  store volatile i32 %i7, ptr addrspace(3) %p
  store volatile i32 %i8, ptr addrspace(3) %p
  store volatile i32 %i9, ptr addrspace(3) %p
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after sink-indices
; # After sink-indices, in "f"
; bb.0:
;   %0:_(i32) = G_CONSTANT 1
;   %1:_(i32) = G_CONSTANT 2
;   %2:_(i32) = G_CONSTANT 3
;   %3:_(i32) = G_CONSTANT 4
;   %4:_(i32) = G_CONSTANT 5
;   %5:_(i32) = G_CONSTANT 6
;   %6:_(i32) = G_CONSTANT 7
;   %7:_(i32) = G_CONSTANT 8
;   %8:_(i32) = G_CONSTANT 9
;   %9:_(i32) = G_CONSTANT 10
;   %10:_(p3) = G_ARGUMENT 0
;   %11:_(i32) = G_ARGUMENT 1
;   G_BR %bb.1
; bb.1:
;   %12:_(i1) = G_LOAD %10 :: (volatile load (i1), align 1, addrspace 3)
;   G_BRCOND %12, %bb.1, %bb.2
; bb.2:
;   %13:_(i32) = G_XOR %11, %0
;   %14:_(i32) = G_XOR %11, %1
;   %15:_(i32) = G_XOR %11, %2
;   %16:_(i32) = G_XOR %11, %3
;   %17:_(i32) = G_XOR %11, %4
;   %18:_(i32) = G_XOR %11, %5
;   %19:_(i32) = G_XOR %11, %6
;   %20:_(i32) = G_XOR %11, %7
;   %21:_(i32) = G_XOR %11, %8
;   %22:_(i32) = G_XOR %11, %9
;   G_STORE %13, %10 :: (volatile store (i32), align 4, addrspace 3)
;   G_STORE %14, %10 :: (volatile store (i32), align 4, addrspace 3)
;   G_STORE %15, %10 :: (volatile store (i32), align 4, addrspace 3)
;   G_STORE %16, %10 :: (volatile store (i32), align 4, addrspace 3)
;   G_STORE %17, %10 :: (volatile store (i32), align 4, addrspace 3)
;   G_STORE %18, %10 :: (volatile store (i32), align 4, addrspace 3)
;   G_STORE %19, %10 :: (volatile store (i32), align 4, addrspace 3)
;   G_STORE %20, %10 :: (volatile store (i32), align 4, addrspace 3)
;   G_STORE %21, %10 :: (volatile store (i32), align 4, addrspace 3)
;   G_STORE %22, %10 :: (volatile store (i32), align 4, addrspace 3)
;   G_RETURN
