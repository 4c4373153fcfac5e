; Each lane goes to a depth of its own.
  %n = and i32 %v, 7
  %a = call i32 @fibonacci(i32 %n)
  %result = call i32 @even(i32 %n, i32 %a)

define i32 @even(i32 %n, i32 %sum) {
  %slot = alloca i32, addrspace(5)
  store volatile i32 %n, ptr addrspace(5) %slot
  %last = icmp eq i32 %n, 0
  br i1 %last, label %done, label %more
more:
  %less = sub i32 %n, 1
  %below = call i32 @odd(i32 %less, i32 %sum)
  %kept = load volatile i32, ptr addrspace(5) %slot
  %r = mul i32 %below, %kept
  ret i32 %r
done:
  ret i32 %sum
}
; The callees.
define i32 @odd(i32 %n, i32 %sum) noinline {
  %half = lshr i32 %n, 1
  %more = add i32 %sum, 3
  %r = tail call i32 @even(i32 %half, i32 %more)
  ret i32 %r
}
define i32 @fibonacci(i32 %n) {
  %small = icmp ult i32 %n, 2
  br i1 %small, label %done, label %more
more:
  %n1 = sub i32 %n, 1
  %n2 = sub i32 %n, 2
  %a = call i32 @fibonacci(i32 %n1)
  %b = call i32 @fibonacci(i32 %n2)
  %r = add i32 %a, %b
  ret i32 %r
done:
  ret i32 %n
}
