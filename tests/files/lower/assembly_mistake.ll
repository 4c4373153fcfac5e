; The place is that of the operand, past the escapes and the placeholders before it.
define void @f(i32 %x) {
  call void asm sideeffect "v_mov_b32 v7, $0\0A\09v_add_f32 v7, v[8:9], $0", "v,~{v7}"(i32 %x)
  ret void
}

; RUN: gisel compile - --mcpu gfx1100
; error: expected 1 registers here, not 2
;  --> <stdin>:3:65
;   |
; 3 |   call void asm sideeffect "v_mov_b32 v7, $0\0A\09v_add_f32 v7, v[8:9], $0", "v,~{v7}"(i32 %x)
;   |                                                                 ^^^^^^
;   |
;   = kind: invalid
; status 1
