; Floats and 64-bit words in loops, in memory and in the calling convention.

@weights = internal constant [4 x double] [double 0.5, double -1.25, double 3.0, double 1.0e-3]

; The ninth and tenth floats are passed in integer registers.
define float @many(float %a, double %b, i64 %n, float %c, float %d, double %e, float %f, float %g, float %h, float %i, double %j) {
  %narrow = fptrunc double %b to float
  %count = sitofp i64 %n to float
  %wide = fadd double %e, %j
  %both = fptrunc double %wide to float
  %s1 = fsub float %a, %narrow
  %s2 = call float @llvm.fma.f32(float %s1, float %c, float %count)
  %s3 = fdiv float %s2, %d
  %s4 = fadd float %s3, %both
  %s5 = fmul float %s4, %f
  %s6 = fsub float %s5, %g
  %s7 = fmul float %h, %i
  %s8 = fadd float %s6, %s7
  ret float %s8
}

define i128 @widen(i64 %x, i128 %y) {
  %wide = sext i64 %x to i128
  %product = mul i128 %wide, %y
  ret i128 %product
}

; Two results take a register of each kind. The flag is a constant on each edge.
define {float, i1} @clip(float %x) {
entry:
  %is.large = fcmp ogt float %x, 100.0
  br i1 %is.large, label %large, label %done
large:
  %root = call float @llvm.sqrt.f32(float %x)
  %share = fdiv float %x, %root
  br label %done
done:
  %y = phi float [ %x, %entry ], [ %share, %large ]
  %flag = phi i1 [ false, %entry ], [ true, %large ]
  %first = insertvalue {float, i1} poison, float %y, 0
  %both = insertvalue {float, i1} %first, i1 %flag, 1
  ret {float, i1} %both
}

define zeroext i1 @always() {
  ret i1 true
}

; A weighted sum of 0 to 31 bytes, with an invariant to hoist.
define double @dot(ptr %in, i64 %n, float %scale) {
entry:
  %is.empty = icmp eq i64 %n, 0
  br i1 %is.empty, label %done, label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi double [ 0.0, %entry ], [ %more, %loop ]
  %at = getelementptr i8, ptr %in, i64 %i
  %byte = load i8, ptr %at
  %x = sitofp i8 %byte to double
  %which = and i64 %i, 3
  %weight.at = getelementptr double, ptr @weights, i64 %which
  %weight = load double, ptr %weight.at
  %wide = fpext float %scale to double
  %scaled = fmul double %weight, %wide
  %more = call double @llvm.fma.f64(double %x, double %scaled, double %sum)
  %next = add nuw i64 %i, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %done
done:
  %r = phi double [ -0.0, %entry ], [ %more, %loop ]
  ret double %r
}

; A vector that goes round a loop and through a stack slot, and is stored misaligned.
define void @relax(ptr %in, ptr %out, i32 %n) {
entry:
  %slot = alloca [3 x float]
  %bytes = load <3 x i16>, ptr %in, align 2
  %start = uitofp <3 x i16> %bytes to <3 x float>
  br label %loop
loop:
  %v = phi <3 x float> [ %start, %entry ], [ %next, %loop ]
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  store <3 x float> %v, ptr %slot, align 4
  %lane = urem i32 %i, 3
  %at = getelementptr float, ptr %slot, i32 %lane
  %one = load float, ptr %at
  %root = call float @llvm.sqrt.f32(float %one)
  %turned = shufflevector <3 x float> %v, <3 x float> poison, <3 x i32> <i32 2, i32 0, i32 1>
  %mixed = insertelement <3 x float> %turned, float %root, i32 %lane
  %next = fadd <3 x float> %mixed, splat (float 0.25)
  %i.next = add i32 %i, 1
  %again = icmp ult i32 %i, %n
  br i1 %again, label %loop, label %done
done:
  %odd = getelementptr i8, ptr %out, i64 1
  store <3 x float> %next, ptr %odd, align 1
  %total = call float @llvm.vector.reduce.fadd.v3f32(float 1.0, <3 x float> %next)
  %whole = fptoui float %total to i24
  %last = getelementptr i8, ptr %out, i64 13
  store i24 %whole, ptr %last, align 1
  ret void
}

; Callers, which LLVM compiles.

define void @f0(ptr %in, ptr %out) {
  %n = load i64, ptr %in
  %short = trunc i64 %n to i16
  %x = sitofp i16 %short to float
  %y = uitofp i16 %short to double
  %r = call float @many(float %x, double 2.5, i64 %n, float 3.0, float -7.0, double %y, float 0.5, float 9.0, float %x, float 1.5, double -4.0)
  store float %r, ptr %out
  ret void
}

define void @f1(ptr %in, ptr %out) {
  %second = getelementptr i8, ptr %in, i64 16
  %x = load i64, ptr %in
  %y = load i128, ptr %second
  %r = call i128 @widen(i64 %x, i128 %y)
  store i128 %r, ptr %out
  ret void
}

define void @f2(ptr %in, ptr %out) {
  %x = load i64, ptr %in
  %n = and i64 %x, 31
  %r = call double @dot(ptr %in, i64 %n, float 1.5)
  store double %r, ptr %out
  ret void
}

define void @f3(ptr %in, ptr %out) {
  %x = load i32, ptr %in
  %n = and i32 %x, 7
  call void @relax(ptr %in, ptr %out, i32 %n)
  ret void
}

define void @f4(ptr %in, ptr %out) {
  %n = load i16, ptr %in
  %x = sitofp i16 %n to float
  %both = call {float, i1} @clip(float %x)
  %y = extractvalue {float, i1} %both, 0
  %flag = extractvalue {float, i1} %both, 1
  %one = call zeroext i1 @always()
  %words = insertelement <2 x i1> <i1 false, i1 false>, i1 %flag, i32 0
  %flags = insertelement <2 x i1> %words, i1 %one, i32 1
  %wide = zext <2 x i1> %flags to <2 x i32>
  store <2 x i32> %wide, ptr %out, align 4
  %last = getelementptr i8, ptr %out, i64 8
  store float %y, ptr %last
  ret void
}
