; The callee changes its copy, and the caller's stays.
  %own = alloca [3 x i32], addrspace(5)
  %answer = alloca [2 x i32], addrspace(5)
  %third = getelementptr i32, ptr addrspace(5) %own, i32 2
  store i64 0, ptr addrspace(5) %own, align 4
  store i32 %v, ptr addrspace(5) %third
  call void @changes(ptr addrspace(5) sret([2 x i32]) %answer, ptr addrspace(5) byval([3 x i32]) %own, i32 %id)
  %second = getelementptr i32, ptr addrspace(5) %answer, i32 1
  %a = load i32, ptr addrspace(5) %second
  %b = load i32, ptr addrspace(5) %third
  %flat = addrspacecast ptr addrspace(5) %third to ptr
  call void @doubles(ptr %flat)
  %c = load i32, ptr addrspace(5) %third
  %d = mul i32 %a, %b
  %result = add i32 %c, %d

; The callees.
define void @changes(ptr addrspace(5) sret([2 x i32]) %answer, ptr addrspace(5) byval([3 x i32]) %copy, i32 %x) noinline {
  %third = getelementptr i32, ptr addrspace(5) %copy, i32 2
  %flat = addrspacecast ptr addrspace(5) %third to ptr
  call void @doubles(ptr %flat)
  %a = load i32, ptr addrspace(5) %third
  %b = add i32 %a, %x
  %second = getelementptr i32, ptr addrspace(5) %answer, i32 1
  store i32 %b, ptr addrspace(5) %second
  ret void
}
define void @doubles(ptr %p) noinline {
  %a = load i32, ptr %p
  %b = shl i32 %a, 1
  store i32 %b, ptr %p
  ret void
}
