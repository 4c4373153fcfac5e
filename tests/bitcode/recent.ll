; What came after LLVM 16: flags, ranges in attributes, and new encodings of addresses.
target triple = "amdgcn-amd-amdhsa"

@grid = addrspace(1) global [4 x [4 x i32]] zeroinitializer, align 4
@cell = addrspace(1) global ptr addrspace(1) getelementptr inbounds inrange(-4, 8) ([4 x [4 x i32]], ptr addrspace(1) @grid, i32 0, i32 1, i32 1), align 8
@next = addrspace(1) global ptr addrspace(1) getelementptr nuw (i8, ptr addrspace(1) @grid, i64 4), align 8

define amdgpu_kernel void @k(ptr addrspace(1) initializes((0, 4), (8, 12)) %out, i32 range(i32 1, 5) %n, i128 range(i128 1, 18446744073709551617) %wide, float nofpclass(nan) %f) memory(readwrite) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = or disjoint i32 %id, 1024
  %index = zext nneg i32 %odd to i64
  %at = getelementptr nusw nuw i32, ptr addrspace(1) %out, i64 %index
  %low = trunc nuw i128 %wide to i32
  %old = atomicrmw uinc_wrap ptr addrspace(1) %at, i32 %low monotonic, align 4
  %float = uitofp nneg i32 %old to float
  store float %float, ptr addrspace(1) %out, align 4
  ret void
}
