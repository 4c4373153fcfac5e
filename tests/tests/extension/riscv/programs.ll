; Control flow, memory and the calling convention. Nothing depends on the size of a pointer.

@primes = internal constant [8 x i16] [i16 2, i16 3, i16 5, i16 7, i16 11, i16 13, i16 17, i16 -19]
@calls = internal global i64 4294967200

define i64 @gcd(i64 %a, i64 %b) {
entry:
  br label %test
test:
  %x = phi i64 [ %a, %entry ], [ %y, %step ]
  %y = phi i64 [ %b, %entry ], [ %rest, %step ]
  %is.done = icmp eq i64 %y, 0
  br i1 %is.done, label %done, label %step
step:
  %rest = urem i64 %x, %y
  br label %test
done:
  ret i64 %x
}

define internal i32 @square(i32 %x) {
  %y = mul i32 %x, %x
  ret i32 %y
}

; All eight argument registers, with a pair that starts at an odd one.
define signext i8 @mix(i1 %flag, i64 %a, i8 signext %b, i16 %c, ptr %p, i64 %d) {
  %wide = sext i16 %c to i64
  %chosen = select i1 %flag, i64 %a, i64 %wide
  %sum = add i64 %chosen, %d
  store i64 %sum, ptr %p, align 8
  %low = trunc i64 %sum to i32
  %squared = call i32 @square(i32 %low)
  %byte = trunc i32 %squared to i8
  %r = sub i8 %byte, %b
  ret i8 %r
}

define zeroext i1 @is_between(i32 %x, i32 %limit) {
entry:
  %is.negative = icmp slt i32 %x, 0
  br i1 %is.negative, label %done, label %count
count:
  %old = load volatile i64, ptr @calls
  %new = add i64 %old, 1
  store volatile i64 %new, ptr @calls
  %is.below = icmp ule i32 %x, %limit
  br label %done
done:
  %r = phi i1 [ false, %entry ], [ %is.below, %count ]
  ret i1 %r
}

define i64 @look_up(i32 %key) {
entry:
  %index = and i32 %key, 7
  %at = getelementptr [8 x i16], ptr @primes, i32 0, i32 %index
  %prime = load i16, ptr %at
  switch i16 %prime, label %other [ i16 2, label %even  i16 7, label %seven  i16 13, label %seven ]
even:
  %count = load i64, ptr @calls
  ret i64 %count
seven:
  ret i64 -81985529216486896
other:
  %r = sext i16 %prime to i64
  ret i64 %r
}

; An insertion sort of 16 bytes, in a stack slot.
define void @sort(ptr %in, ptr %out) {
entry:
  %slot = alloca [16 x i8]
  %end = getelementptr i8, ptr %in, i32 16
  br label %take
take:
  %from = phi ptr [ %in, %entry ], [ %from.next, %put ]
  %free = phi ptr [ %slot, %entry ], [ %free.next, %put ]
  %byte = load i8, ptr %from
  br label %search
search:
  %hole = phi ptr [ %free, %take ], [ %before, %shift ]
  %is.first = icmp eq ptr %hole, %slot
  br i1 %is.first, label %put, label %compare
compare:
  %before = getelementptr i8, ptr %hole, i32 -1
  %other = load i8, ptr %before
  %is.greater = icmp sgt i8 %other, %byte
  br i1 %is.greater, label %shift, label %put
shift:
  store i8 %other, ptr %hole
  br label %search
put:
  store i8 %byte, ptr %hole
  %from.next = getelementptr i8, ptr %from, i32 1
  %free.next = getelementptr i8, ptr %free, i32 1
  %is.left = icmp ult ptr %from.next, %end
  br i1 %is.left, label %take, label %done
done:
  call void @llvm.memcpy.p0.p0.i32(ptr %out, ptr %slot, i32 16, i1 false)
  ret void
}

; Misaligned accesses, a variable element, and a vector that goes round a loop.
define void @stir(ptr %in, ptr %out, i32 %n) {
entry:
  %odd = getelementptr i8, ptr %in, i32 3
  %start = load <5 x i16>, ptr %odd, align 1
  %trips = and i32 %n, 3
  br label %loop
loop:
  %v = phi <5 x i16> [ %start, %entry ], [ %next, %loop ]
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %turned = shufflevector <5 x i16> %v, <5 x i16> poison, <5 x i32> <i32 4, i32 0, i32 1, i32 2, i32 3>
  %total = call i16 @llvm.vector.reduce.add.v5i16(<5 x i16> %v)
  %next = insertelement <5 x i16> %turned, i16 %total, i32 %i
  %i.next = add i32 %i, 1
  %again = icmp ne i32 %i, %trips
  br i1 %again, label %loop, label %done
done:
  %to = getelementptr i8, ptr %out, i32 1
  store <5 x i16> %next, ptr %to, align 1
  %last = getelementptr i8, ptr %out, i32 11
  %element = extractelement <5 x i16> %v, i32 %trips
  %byte = trunc i16 %element to i8
  call void @llvm.memset.p0.i32(ptr %last, i8 %byte, i32 %i.next, i1 false)
  ret void
}

; The stack is ordinary memory: a slot whose address has escaped can be written through any pointer.
define void @escape(ptr %in, ptr %out, ptr %mailbox) {
entry:
  %slot = alloca [1200 x i32]
  %far = getelementptr i32, ptr %slot, i32 1100
  store volatile ptr %far, ptr %mailbox
  %alias = load volatile ptr, ptr %mailbox
  %x = load i32, ptr %in
  store i32 1, ptr %far
  store i32 %x, ptr %alias
  %seen = load i32, ptr %far
  store i32 %seen, ptr %out
  %bytes = load <4 x i8>, ptr %in
  %signs = icmp slt <4 x i8> %bytes, zeroinitializer
  %nibble = bitcast <4 x i1> %signs to i4
  %index = zext i4 %nibble to i32
  %both = insertelement <2 x i32> <i32 0, i32 5>, i32 %index, i32 0
  %places = getelementptr i8, ptr %in, <2 x i32> %both
  %place = extractelement <2 x ptr> %places, i32 0
  %moved = load double, ptr %place, align 1
  %after = getelementptr i8, ptr %out, i32 4
  store double %moved, ptr %after, align 4
  %is.null = icmp eq ptr %alias, null
  br i1 %is.null, label %fail, label %fork
fail:
  call void @llvm.trap()
  unreachable
fork:
  %anything = freeze i1 undef
  br i1 %anything, label %done, label %done
done:
  ret void
}

; Callers, which LLVM compiles.

define void @f0(ptr %in, ptr %out) {
  %second = getelementptr i8, ptr %in, i32 16
  %x = load i64, ptr %in
  %y = load i64, ptr %second
  %r = call i64 @gcd(i64 %x, i64 %y)
  store i64 %r, ptr %out
  ret void
}

define void @f1(ptr %in, ptr %out) {
  %second = getelementptr i8, ptr %in, i32 16
  %x = load i64, ptr %in
  %y = load i64, ptr %second
  %flag = trunc i64 %y to i1
  %b = trunc i64 %x to i8
  %c = trunc i64 %y to i16
  %r = call signext i8 @mix(i1 %flag, i64 %x, i8 signext %b, i16 %c, ptr %out, i64 %y)
  %wide = sext i8 %r to i32
  %after = getelementptr i8, ptr %out, i32 8
  store i32 %wide, ptr %after
  ret void
}

define void @f2(ptr %in, ptr %out) {
  %second = getelementptr i8, ptr %in, i32 16
  %x = load i32, ptr %in
  %y = load i32, ptr %second
  %r = call zeroext i1 @is_between(i32 %x, i32 %y)
  %wide = zext i1 %r to i32
  store i32 %wide, ptr %out
  %found = call i64 @look_up(i32 %x)
  %after = getelementptr i8, ptr %out, i32 8
  store i64 %found, ptr %after
  ret void
}

define void @f3(ptr %in, ptr %out) {
  call void @sort(ptr %in, ptr %out)
  ret void
}

define void @f4(ptr %in, ptr %out) {
  %n = load i32, ptr %in
  call void @stir(ptr %in, ptr %out, i32 %n)
  ret void
}

define void @f5(ptr %in, ptr %out) {
  %mailbox = alloca ptr
  call void @escape(ptr %in, ptr %out, ptr %mailbox)
  ret void
}
