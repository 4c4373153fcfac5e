; z[i] = a * x[i] + y[i], held between 0 and 6, for each i below n.
; The benchmark times it as a kernel of 20 instructions.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @clamped_axpy(ptr addrspace(1) %z, ptr addrspace(1) %x, ptr addrspace(1) %y, float %a, i32 %n) {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = shl i32 %group, 6
  %i = add i32 %first, %item
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %update, label %done

update:
  %index = zext i32 %i to i64
  %x.at = getelementptr inbounds float, ptr addrspace(1) %x, i64 %index
  %y.at = getelementptr inbounds float, ptr addrspace(1) %y, i64 %index
  %z.at = getelementptr inbounds float, ptr addrspace(1) %z, i64 %index
  %x.i = load float, ptr addrspace(1) %x.at, align 4
  %y.i = load float, ptr addrspace(1) %y.at, align 4
  %scaled = fmul float %a, %x.i
  %sum = fadd float %scaled, %y.i
  %positive = fcmp ogt float %sum, 0.0
  %raised = select i1 %positive, float %sum, float 0.0
  %clamped = call float @llvm.minnum.f32(float %raised, float 6.0)
  store float %clamped, ptr addrspace(1) %z.at, align 4
  br label %done

done:
  ret void
}

declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workitem.id.x()
declare float @llvm.minnum.f32(float, float)
