; Turns BGRA pixels into RGBA, and brightens them by an amount from a table without overflow.
target triple = "amdgcn-amd-amdhsa"

@amounts = internal addrspace(4) constant [2 x <4 x i8>] [<4 x i8> <i8 16, i8 16, i8 16, i8 0>, <4 x i8> <i8 96, i8 64, i8 32, i8 0>], align 4

define amdgpu_kernel void @brighten(ptr addrspace(1) %pixels, i32 %level) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr inbounds <4 x i8>, ptr addrspace(1) %pixels, i32 %item
  %bgra = load <4 x i8>, ptr addrspace(1) %at, align 4
  %rgba = shufflevector <4 x i8> %bgra, <4 x i8> poison, <4 x i32> <i32 2, i32 1, i32 0, i32 3>
  %amount.at = getelementptr inbounds <4 x i8>, ptr addrspace(4) @amounts, i32 %level
  %amount = load <4 x i8>, ptr addrspace(4) %amount.at, align 4
  %bright = call <4 x i8> @llvm.uadd.sat.v4i8(<4 x i8> %rgba, <4 x i8> %amount)
  store <4 x i8> %bright, ptr addrspace(1) %at, align 4
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare <4 x i8> @llvm.uadd.sat.v4i8(<4 x i8>, <4 x i8>)
