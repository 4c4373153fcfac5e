; No other module can call a hidden function that uses a kernel's variable. Others stay.
@tile = internal addrspace(3) global i32 poison

define hidden void @fill() {
  store volatile i32 1, ptr addrspace(3) @tile
  ret void
}

define hidden i32 @same(i32 %x) {
  ret i32 %x
}

; RUN: gisel compile - --mcpu gfx1100 --print-after drop-uncallable
; # After drop-uncallable, in "same"
; bb.0:
;   %0:_(i32) = G_ARGUMENT 0
;   G_RETURN %0
