; Values of several shapes go in and come out, also where only some lanes call.
  %wide = zext i32 %v to i64
  %byte = trunc i32 %v to i8
  %odd = trunc i32 %v to i1
  %pair = bitcast i32 %v to <2 x i16>
  %all = call { i64, i1, i16 } @shapes(i8 signext %byte, i64 %wide, i1 %odd, <2 x i16> %pair)
  %long = extractvalue { i64, i1, i16 } %all, 0
  %flag = extractvalue { i64, i1, i16 } %all, 1
  %short = extractvalue { i64, i1, i16 } %all, 2
  %high = lshr i64 %long, 13
  %a = trunc i64 %high to i32
  %b = zext i16 %short to i32
  br i1 %flag, label %some, label %join
some:
  %c = call i32 @nested(i32 %a, i32 %b)
  br label %join
join:
  %d = phi i32 [ %c, %some ], [ %b, %entry ]
  %result = add i32 %d, %a

define i32 @nested(i32 %a, i32 %b) noinline {
entry:
  %count = and i32 %b, 3
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %a, %entry ], [ %mixed, %loop ]
  %mixed = call i32 @mix(i32 %sum, i32 %i)
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %count
  br i1 %more, label %loop, label %done
done:
  %r = xor i32 %mixed, %a
  ret i32 %r
}
; The callees.
define { i64, i1, i16 } @shapes(i8 signext %byte, i64 %wide, i1 %odd, <2 x i16> %pair) noinline {
  %factor = sext i8 %byte to i64
  %long = mul i64 %wide, %factor
  %flag = xor i1 %odd, true
  %short = extractelement <2 x i16> %pair, i32 1
  %a = insertvalue { i64, i1, i16 } poison, i64 %long, 0
  %b = insertvalue { i64, i1, i16 } %a, i1 %flag, 1
  %c = insertvalue { i64, i1, i16 } %b, i16 %short, 2
  ret { i64, i1, i16 } %c
}
define i32 @mix(i32 %a, i32 %b) noinline {
  %c = mul i32 %a, 77
  %d = add i32 %c, %b
  ret i32 %d
}
