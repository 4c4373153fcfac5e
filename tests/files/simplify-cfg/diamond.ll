; A cheap diamond becomes a select, and a branch on a constant goes.
define i32 @f(i32 %x, i1 %c) {
  br i1 true, label %test, label %never
never:
  ret i32 0
test:
  br i1 %c, label %up, label %down
up:
  %more = add i32 %x, 1
  br label %join
down:
  %less = sub i32 %x, 1
  br label %join
join:
  %v = phi i32 [%more, %up], [%less, %down]
  ret i32 %v
}

; RUN: gisel compile - --mcpu gfx1100 --print-after simplify-cfg
; # After simplify-cfg, in "f"
; bb.0:
;   %0:_(i32) = G_ARGUMENT 0
;   %1:_(i1) = G_ARGUMENT 1
;   %2:_(i1) = G_CONSTANT 1
;   %3:_(i32) = G_CONSTANT 0
;   %4:_(i32) = G_CONSTANT 1
;   %5:_(i32) = G_ADD %0, %4
;   %6:_(i32) = G_SUB %0, %4
;   %7:_(i32) = G_SELECT %1, %5, %6
;   G_RETURN %7
