; How many Collatz steps take each number to 1. Lanes leave the loop at different times.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @collatz(ptr addrspace(1) %steps, i64 %first) {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %index = zext i32 %item to i64
  %start = add i64 %first, %index
  br label %test

test:
  %n = phi i64 [ %start, %entry ], [ %next, %step ]
  %count = phi i32 [ 0, %entry ], [ %count.next, %step ]
  %is.one = icmp eq i64 %n, 1
  br i1 %is.one, label %done, label %step

step:
  %is.odd = trunc i64 %n to i1
  %half = lshr i64 %n, 1
  %triple = mul i64 %n, 3
  %up = add i64 %triple, 1
  %next = select i1 %is.odd, i64 %up, i64 %half
  %count.next = add i32 %count, 1
  br label %test

done:
  %at = getelementptr inbounds i32, ptr addrspace(1) %steps, i64 %index
  store i32 %count, ptr addrspace(1) %at, align 4
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
