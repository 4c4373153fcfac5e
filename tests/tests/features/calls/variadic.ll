  %long = zext i32 %id to i64
  %result = call i32 (i32, ...) @sum(i32 3, i32 %v, i64 %long, double 2.0)

; The callees.
define i32 @sum(i32 %factor, ...) {
  %slot = alloca ptr, addrspace(5)
  %list = addrspacecast ptr addrspace(5) %slot to ptr
  call void @llvm.va_start.p0(ptr %list)
  %first = load ptr, ptr %list
  %a = load i32, ptr %first
  %second = getelementptr i8, ptr %first, i32 4
  %long = load i64, ptr %second, align 4
  %third = getelementptr i8, ptr %first, i32 12
  %real = load double, ptr %third, align 4
  call void @llvm.va_end.p0(ptr %list)
  %b = trunc i64 %long to i32
  %c = fptoui double %real to i32
  %d = mul i32 %a, %factor
  %e = shl i32 %b, %c
  %r = add i32 %d, %e
  ret i32 %r
}
