; Recursion is an error at the call.
define void @f() {
  call void @f()
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after inline
; error: `f` calls itself, and recursion is not supported
;  --> <stdin>:3:3
;   |
; 3 |   call void @f()
;   |   ^^^^
; status 1
