; More words than registers, both ways.
  %wide = load <32 x i32>, ptr addrspace(1) %from, align 4
  %short = trunc i32 %id to i16
  %long = zext i32 %v to i64
  %a = call i32 @forwards(<32 x i32> %wide, i16 %short, i64 %long)
  %both = call { <32 x i32>, i32 } @large_result(<32 x i32> %wide, i32 %a)
  %vector = extractvalue { <32 x i32>, i32 } %both, 0
  %b = extractelement <32 x i32> %vector, i32 31
  %c = extractvalue { <32 x i32>, i32 } %both, 1
  %result = add i32 %b, %c

define i32 @forwards(<32 x i32> %wide, i16 %short, i64 %long) noinline {
  %same = call i32 @llvm.amdgcn.workgroup.id.y()
  %more = add i16 %short, 5
  %a = call i32 @reads(<32 x i32> %wide, i16 %more, i64 %long, i32 %same)
  %b = extractelement <32 x i32> %wide, i32 31
  %r = sub i32 %a, %b
  ret i32 %r
}
; The callees.
define i32 @reads(<32 x i32> %wide, i16 %short, i64 %long, i32 %same) noinline {
  %a = extractelement <32 x i32> %wide, i32 30
  %b = extractelement <32 x i32> %wide, i32 31
  %c = zext i16 %short to i32
  %d = trunc i64 %long to i32
  %e = mul i32 %a, %c
  %f = xor i32 %b, %d
  %g = add i32 %e, %f
  %r = add i32 %g, %same
  ret i32 %r
}
define { <32 x i32>, i32 } @large_result(<32 x i32> %wide, i32 %x) noinline {
  %y = mul i32 %x, 3
  %a = insertvalue { <32 x i32>, i32 } poison, <32 x i32> %wide, 0
  %r = insertvalue { <32 x i32>, i32 } %a, i32 %y, 1
  ret { <32 x i32>, i32 } %r
}
