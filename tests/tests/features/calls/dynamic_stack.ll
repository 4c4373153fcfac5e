; Sizes that differ by lane, in a kernel and in a loop of a realigned frame.
  %low = and i32 %v, 15
  %count = add i32 %low, 1
  %array = alloca i32, i32 %count, align 64, addrspace(5)
  %last = getelementptr i32, ptr addrspace(5) %array, i32 %low
  store volatile i32 %v, ptr addrspace(5) %last
  %a = call i32 @grows(i32 %low)
  %b = load volatile i32, ptr addrspace(5) %last
  %result = add i32 %a, %b

define i32 @grows(i32 %low) noinline {
entry:
  %aligned = alloca i32, align 128, addrspace(5)
  store volatile i32 %low, ptr addrspace(5) %aligned
  %count = add i32 %low, 1
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %top = call ptr addrspace(5) @llvm.stacksave.p5()
  %array = alloca i32, i32 %count, addrspace(5)
  %last = getelementptr i32, ptr addrspace(5) %array, i32 %low
  store volatile i32 %i, ptr addrspace(5) %last
  %a = call i32 @misalignment(ptr addrspace(5) %aligned)
  %b = load volatile i32, ptr addrspace(5) %last
  %c = add i32 %a, %b
  %more = add i32 %sum, %c
  call void @llvm.stackrestore.p5(ptr addrspace(5) %top)
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 3
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}
; The callees.
define i32 @misalignment(ptr addrspace(5) %p) noinline {
  %own = alloca i32, align 256, addrspace(5)
  %kept = alloca ptr addrspace(5), addrspace(5)
  store volatile ptr addrspace(5) %own, ptr addrspace(5) %kept
  %a = load volatile i32, ptr addrspace(5) %kept
  %b = ptrtoint ptr addrspace(5) %p to i32
  %c = and i32 %a, 255
  %d = and i32 %b, 127
  %e = add i32 %c, %d
  %f = load i32, ptr addrspace(5) %p
  %r = add i32 %e, %f
  ret i32 %r
}
