; A kernel and its callees agree on where LDS variables are, dynamic LDS too.
  %own = getelementptr i32, ptr addrspace(3) @own, i32 %local
  store i32 %id, ptr addrspace(3) %own
  %late = getelementptr i32, ptr addrspace(3) @dynamic, i32 %local
  store volatile i32 0, ptr addrspace(3) %late
  call void @publish(i32 %local, i32 %v)
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %other = xor i32 %local, 33
  %at = getelementptr i32, ptr addrspace(3) @shared, i32 %other
  %a = load i32, ptr addrspace(3) %at
  %b = call i32 @fetch(i32 %other)
  %c = load volatile i32, ptr addrspace(3) %own
  %d = mul i32 %a, %b
  %result = add i32 %c, %d

@own = internal addrspace(3) global [64 x i32] poison
@shared = internal addrspace(3) global [64 x i32] poison
@dynamic = external addrspace(3) global [0 x i32]
define internal void @publish(i32 %i, i32 %v) noinline {
  %a = getelementptr i32, ptr addrspace(3) @shared, i32 %i
  store i32 %v, ptr addrspace(3) %a
  %b = getelementptr i32, ptr addrspace(3) @dynamic, i32 %i
  %w = xor i32 %v, 21
  store i32 %w, ptr addrspace(3) %b
  ret void
}
define internal i32 @fetch(i32 %i) noinline {
  %a = getelementptr i32, ptr addrspace(3) @dynamic, i32 %i
  %r = load i32, ptr addrspace(3) %a
  ret i32 %r
}
