; Adds up an array: each work-group of 128 folds its part in LDS, then adds that to the total.
target triple = "amdgcn-amd-amdhsa"

@partial = internal addrspace(3) global [128 x i32] poison, align 4

define amdgpu_kernel void @group_sum(ptr addrspace(1) %total, ptr addrspace(1) %values) !reqd_work_group_size !0 {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = shl i32 %group, 7
  %i = add i32 %first, %item
  %value.at = getelementptr inbounds i32, ptr addrspace(1) %values, i32 %i
  %value = load i32, ptr addrspace(1) %value.at, align 4
  %mine.at = getelementptr inbounds i32, ptr addrspace(3) @partial, i32 %item
  store i32 %value, ptr addrspace(3) %mine.at, align 4
  br label %round

round:
  %width = phi i32 [ 64, %entry ], [ %width.next, %next ]
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %folds = icmp ult i32 %item, %width
  br i1 %folds, label %fold, label %next

fold:
  %other.at = getelementptr inbounds i32, ptr addrspace(3) %mine.at, i32 %width
  %mine = load i32, ptr addrspace(3) %mine.at, align 4
  %other = load i32, ptr addrspace(3) %other.at, align 4
  %both = add i32 %mine, %other
  store i32 %both, ptr addrspace(3) %mine.at, align 4
  br label %next

next:
  %width.next = lshr i32 %width, 1
  %is.last = icmp eq i32 %width.next, 0
  br i1 %is.last, label %folded, label %round

folded:
  %leads = icmp eq i32 %item, 0
  br i1 %leads, label %publish, label %done

publish:
  %sum = load i32, ptr addrspace(3) @partial, align 4
  %old = atomicrmw add ptr addrspace(1) %total, i32 %sum syncscope("agent") monotonic
  br label %done

done:
  ret void
}

declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.amdgcn.s.barrier()

!0 = !{i32 128, i32 1, i32 1}
