; Addresses from a table and from code, the same in a wave and not.
  %index = urem i32 %v, 3
  %slot = getelementptr ptr, ptr addrspace(4) @table, i32 %index
  %each = load ptr, ptr addrspace(4) %slot
  %a = call i32 %each(i32 %v)
  %is_first = icmp eq i32 %group, 0
  %same = select i1 %is_first, ptr @square, ptr @negate
  %b = call i32 %same(i32 %a)
  %result = call i32 @twice(ptr %each, i32 %b)

@table = addrspace(4) constant [3 x ptr] [ptr @square, ptr @negate, ptr @local]
define internal i32 @local(i32 %x) {
  %r = add i32 %x, 99
  ret i32 %r
}
; The callees.
define i32 @square(i32 %x) {
  %r = mul i32 %x, %x
  ret i32 %r
}
define i32 @negate(i32 %x) {
  %r = sub i32 0, %x
  ret i32 %r
}
define i32 @twice(ptr %f, i32 %x) noinline {
  %a = call i32 %f(i32 %x)
  %b = xor i32 %a, %x
  %r = tail call i32 %f(i32 %b)
  ret i32 %r
}
