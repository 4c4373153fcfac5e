; Lanes walk one buffer by different steps. Only the offset needs phis, so no waterfall loop is made.
define amdgpu_kernel void @walk(ptr addrspace(8) %resource, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %start = addrspacecast ptr addrspace(8) %resource to ptr addrspace(7)
  br label %loop
loop:
  %p = phi ptr addrspace(7) [%start, %entry], [%next, %loop]
  %far = getelementptr inbounds i32, ptr addrspace(7) %p, i32 4
  %step = load i32, ptr addrspace(7) %far
  %near = getelementptr i32, ptr addrspace(7) %p, i32 %step
  %is_near = icmp ult i32 %step, %id
  %next = select i1 %is_near, ptr addrspace(7) %near, ptr addrspace(7) %far
  %again = icmp ne i32 %step, %n
  br i1 %again, label %loop, label %done
done:
  store i32 %id, ptr addrspace(7) %next
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after split-fat-pointers
