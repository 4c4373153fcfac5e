; A callee that computes in inactive lanes gives them back to its caller.
  %kept = mul i32 %v, 7
  %odd = trunc i32 %v to i1
  br i1 %odd, label %some, label %join
some:
  %a = call i32 @reduces_twice(i32 %v)
  br label %join
join:
  %b = phi i32 [ %a, %some ], [ 0, %entry ]
  %result = add i32 %b, %kept

define i32 @reduces_twice(i32 %x) noinline {
  %a = call i32 @llvm.amdgcn.wave.reduce.umax.i32(i32 %x, i32 0)
  %b = call i32 @reduces(i32 %x)
  %r = sub i32 %a, %b
  ret i32 %r
}
; The callees.
define i32 @reduces(i32 %x) noinline {
  %r = call i32 @llvm.amdgcn.wave.reduce.umin.i32(i32 %x, i32 0)
  ret i32 %r
}
