; Aliases, a weak callee, and a call that passes more than the callee takes.
  %a = call i32 @other_name(i32 %v)
  %b = call i32 @replaceable(i32 %a)
  %c = call i32 @triple(i32 %b, i32 %id)
  %d = load i32, ptr addrspace(1) @second
  %result = add i32 %c, %d

@pair = addrspace(1) global [2 x i32] [i32 5, i32 6]
@second = alias i32, getelementptr (i32, ptr addrspace(1) @pair, i32 1)
@other_name = alias i32 (i32), ptr @triple
define hidden i32 @triple(i32 %x) {
  %r = mul i32 %x, 3
  ret i32 %r
}
define weak i32 @replaceable(i32 %x) {
  %r = xor i32 %x, 1234
  ret i32 %r
}
