; The return address, and a value that lives across a call, need registers that the caller keeps.
define i32 @f(i32 %x) {
  %y = call i32 @f(i32 %x)
  %z = add i32 %x, %y
  ret i32 %z
}

; RUN: gisel compile - --mcpu gfx1100 --print-after prologue
