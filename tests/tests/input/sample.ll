; One of everything, for the tests that respell and damage it.
source_filename = "a;b.c"
target datalayout = "e-p:64:64-p3:32:32-p5:32:32-A5"
target triple = "amdgcn-amd-amdhsa"

$pick = comdat any
%outer = type { i8, %"in ner", %outer* }
%"in ner" = type <{ i8, i32 }>

@table = internal addrspace(4) constant [2 x %"in ner"] [%"in ner" <{ i8 1, i32 -2 }>, %"in ner" zeroinitializer], align 4
@link = addrspace(1) global { ptr addrspace(4), [3 x i8] } { ptr addrspace(4) getelementptr inbounds (i8, ptr addrspace(4) @"größe", i64 2), [3 x i8] c"a\22\00" }, section "s", !dbg !1
@"gr\C3\B6\C3\9Fe" = private unnamed_addr addrspace(4) constant <3 x i4> <i4 1, i4 -1, i4 3>
@llvm.used = appending addrspace(1) global [1 x ptr] [ptr @k], section "llvm.metadata"

define protected amdgpu_kernel void @k(ptr addrspace(1) noalias align 16 captures(none) %out, { i16, <2 x float> } %pair, i32 %0) #0 !reqd_work_group_size !2 {
  %slot = alloca %outer, align 8, addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %slot to %outer*
  call void @llvm.memset.p0.i64(ptr align 8 %flat, i8 0, i64 16, i1 false) nounwind
  %v = extractvalue { i16, <2 x float> } %pair, 1
    #dbg_value(<2 x float> %v, !1, !DIExpression(DW_OP_deref), !1)
  call void @llvm.dbg.value(metadata <2 x i8> <i8 1, i8 2>, metadata !1, metadata !DIExpression()), !dbg !1
  switch i32 %0, label %"the end" [ i32 1, label %2 i32 2, label %2 ]
2:
  %i = phi i32 [ 0, %1 ], [ 0, %1 ], [ %next, %2 ]
  %3 = shufflevector <2 x float> %v, <2 x float> splat (float 1.5), <3 x i32> <i32 3, i32 poison, i32 0>
  %4 = extractelement <3 x float> %3, i32 0
  %5 = fdiv nnan float %4, f0x40490FDB, !fpmath !3
  %6 = tail call noundef float @pick(float %5, i1 zeroext true) #1
  %at = getelementptr inbounds nuw [4 x float], ptr addrspace(1) %out, i32 %i, i64 1
  store volatile float %6, ptr addrspace(1) %at, align 4, !nontemporal !{i32 1}
  %old = cmpxchg weak ptr addrspace(1) %out, i32 %i, i32 7 syncscope("agent") acq_rel acquire, align 4
  atomicrmw fadd ptr addrspace(1) %at, float 0x3FF0000000000000 monotonic
  fence syncscope("workgroup") release
  %won = extractvalue { i32, i1 } %old, 1
  %next = add nuw nsw i32 %i, 1
  br i1 %won, label %"the end", label %2, !llvm.loop !4
"the end":
  ret void
}

define linkonce_odr hidden float @pick(float %x, i1 zeroext %c) comdat align 4 {
  %root = call afn float @llvm.sqrt.float(float %x)
  %y = select i1 %c, float %root, float -inf
  ret float %y
}

declare void @llvm.memset.p0.i64(ptr nocapture writeonly, i8, i64, i1 immarg) #1
declare i32 @printf(ptr, ...)

attributes #0 = { nounwind memory(argmem: readwrite) "amdgpu-no-workitem-id-x" "denormal-fp-math-f32"="preserve-sign" "uniform-work-group-size" }
attributes #1 = { nounwind }

!named = !{!1}
!1 = distinct !DILocation(line: 1, name: "})", scope: !1)
!2 = !{i32 8, i32 4, i32 2}
!3 = !{float 2.500000e+00}
!4 = distinct !{!4}
