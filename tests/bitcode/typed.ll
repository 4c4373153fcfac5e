; Typed pointers and the constant expressions that later releases dropped. LLVM 15 writes both.
target triple = "amdgcn-amd-amdhsa"

%list = type { i32, %link addrspace(1)* }
%link = type { %list }

@first = addrspace(1) global %list zeroinitializer, align 8

define amdgpu_kernel void @k(%list addrspace(1)* %p, i32 addrspace(1)* %out) {
  %at = getelementptr %list, %list addrspace(1)* %p, i32 1, i32 1
  %link = load %link addrspace(1)*, %link addrspace(1)* addrspace(1)* %at, align 8
  %word = bitcast %link addrspace(1)* %link to i32 addrspace(1)*
  %x = load i32, i32 addrspace(1)* %word, align 4
  %y = add i32 %x, select (i1 icmp ult (i64 ptrtoint (%list addrspace(1)* @first to i64), i64 4096), i32 3, i32 5)
  store i32 %y, i32 addrspace(1)* %out, align 4
  ret void
}
