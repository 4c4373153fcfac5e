; The second read of a lane is the first. After an effect, other lanes may be running.
define void @f(ptr addrspace(1) %p, i32 %x) {
  %low = and i32 %x, 7
  %a = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %low)
  %b = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %low)
  call void asm sideeffect "", ""()
  %c = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %low)
  %sum = add i32 %a, %b
  %fits = and i32 %c, 15
  %all = mul i32 %sum, %fits
  store i32 %all, ptr addrspace(1) %p
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after combine
; # After combine, in "f"
; bb.0:
;   %0:_(i32) = G_CONSTANT 7
;   %1:_(p1) = G_ARGUMENT 0
;   %2:_(i32) = G_ARGUMENT 1
;   %3:_(i32) = G_AND %2, %0
;   %4:_(i32) = G_AMDGPU_READFIRSTLANE %3
;   INLINEASM "", ""
;   %5:_(i32) = G_AMDGPU_READFIRSTLANE %3
;   %6:_(i32) = G_ADD %4, %4
;   %7:_(i32) = G_MUL %6, %5
;   G_STORE %7, %1 :: (store (i32), align 4, addrspace 1)
;   G_RETURN
