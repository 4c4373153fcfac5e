; What a kernel is launched with reaches a callee through one that does not read it.
  %result = call i32 @between(i32 %v)

define i32 @between(i32 %v) noinline {
  %a = call i32 @ids()
  %b = call i32 @sizes()
  %c = mul i32 %a, %v
  %r = add i32 %b, %c
  ret i32 %r
}
; The callees.
define i32 @ids() noinline {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  %gx = call i32 @llvm.amdgcn.workgroup.id.x()
  %gy = call i32 @llvm.amdgcn.workgroup.id.y()
  %gz = call i32 @llvm.amdgcn.workgroup.id.z()
  %a = shl i32 %y, 8
  %b = shl i32 %gy, 16
  %c = add i32 %x, %a
  %d = add i32 %c, %b
  %e = add i32 %z, %gx
  %f = add i32 %e, %gz
  %r = add i32 %d, %f
  ret i32 %r
}
define i32 @sizes() noinline {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %grid = getelementptr i8, ptr addrspace(4) %packet, i32 12
  %groups = getelementptr i8, ptr addrspace(4) %hidden, i32 4
  %a = load i32, ptr addrspace(4) %grid
  %b = load i32, ptr addrspace(4) %groups
  %r = mul i32 %a, %b
  ret i32 %r
}
