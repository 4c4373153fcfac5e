; A barrier between fences of LDS alone lets a global load stay in flight, and invalidates no cache.
define amdgpu_kernel void @prefetch(ptr addrspace(1) %p, ptr addrspace(3) %tile) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i32, ptr addrspace(1) %p, i32 %id
  %next = load i32, ptr addrspace(1) %mine
  store i32 %id, ptr addrspace(3) %tile
  fence syncscope("workgroup") release, !mmra !0
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire, !mmra !0
  %shared = load i32, ptr addrspace(3) %tile
  %sum = add i32 %shared, %next
  store i32 %sum, ptr addrspace(1) %mine
  fence syncscope("workgroup") release, !mmra !{!0, !1}
  ret void
}
!0 = !{!"amdgpu-synchronize-as", !"local"}
!1 = !{!"amdgpu-synchronize-as", !"global"}

; RUN: gisel compile - --mcpu gfx1100 --print-after waits
