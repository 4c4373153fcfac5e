  %a = call i32 @jumps(i32 %v, i32 %id)
  %result = call i32 @restores_first(i32 %a, i32 %v)

define i32 @jumps(i32 %a, i32 %b) noinline {
  %r = musttail call i32 @subtract(i32 %b, i32 %a)
  ret i32 %r
}
define i32 @restores_first(i32 %a, i32 %b) noinline {
  %slot = alloca i32, addrspace(5)
  store volatile i32 %a, ptr addrspace(5) %slot
  %c = call i32 @subtract(i32 %a, i32 7)
  %d = load volatile i32, ptr addrspace(5) %slot
  %e = mul i32 %d, %b
  %r = tail call i32 @subtract(i32 %e, i32 %c)
  ret i32 %r
}
; The callees.
define i32 @subtract(i32 %a, i32 %b) noinline {
  %r = sub i32 %a, %b
  ret i32 %r
}
