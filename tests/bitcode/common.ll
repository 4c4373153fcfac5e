; Every kind of record that LLVM 15 to 22 all write, and that we compile.
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-n32:64-S32-A5-G1"
target triple = "amdgcn-amd-amdhsa"
module asm "; only a comment"

%pair = type { i32, float }
%"odd name" = type <{ i8, %pair }>
%0 = type { [2 x half], <2 x i16> }
%hidden = type opaque

@table = internal addrspace(4) constant [4 x float] [float 1.5, float 0x7FF4000020000000, float -0.0, float 0x36A0000000000000], align 16
@0 = private addrspace(4) constant [6 x i8] c"a\22\5C\FFb\00"
@bytes = protected addrspace(1) global [3 x i8] c"xyz", section ".data.own"
@mixed = weak_odr addrspace(1) global %"odd name" <{ i8 -1, %pair { i32 -2147483648, float 2.0 } }>
@small = addrspace(1) global %0 { [2 x half] [half 0xH3C00, half 0xH7E01], <2 x i16> <i16 1, i16 undef> }
@wide = addrspace(1) global { i128, i64, double, bfloat } { i128 -170141183460469231731687303715884105727, i64 -9223372036854775808, double 0.1, bfloat 0xR3F80 }
@inner = addrspace(1) global ptr addrspace(1) getelementptr inbounds ([3 x i8], ptr addrspace(1) @bytes, i64 0, i64 2)
@number = addrspace(1) global i64 add (i64 ptrtoint (ptr addrspace(1) @bytes to i64), i64 1)
@text = addrspace(1) global ptr addrspace(4) @0
@host = addrspace(1) externally_initialized global i32 0
@other = external addrspace(1) global %hidden
@tile = internal addrspace(3) global [8 x i32] undef, !absolute_symbol !3
@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(4) @table to ptr)], section "llvm.metadata"

@same = alias [3 x i8], ptr addrspace(1) @bytes

define internal fastcc signext i16 @callee(i8 zeroext %x, ptr addrspace(5) byval(%pair) align 8 %p) noinline {
  %1 = load i16, ptr addrspace(5) %p, align 8
  %2 = sext i8 %x to i16
  %3 = add nuw nsw i16 %1, %2
  ret i16 %3
}

define internal i32 @variadic(i32 %n, ...) {
  %list = alloca ptr, align 8, addrspace(5)
  %x = va_arg ptr addrspace(5) %list, i32
  ret i32 %x
}

define amdgpu_kernel void @"arithmetic \C3\A9"(ptr addrspace(1) noalias %out, ptr addrspace(1) readonly %in, i32 %"1n", float %f) #0 !reqd_work_group_size !0 !dbg !13 {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x(), !dbg !14
  %at = getelementptr inbounds <4 x i32>, ptr addrspace(1) %in, i32 %id, !dbg !14
  %v = load <4 x i32>, ptr addrspace(1) %at, align 16, !nontemporal !1, !dbg !15
  call void @llvm.dbg.value(metadata <4 x i32> %v, metadata !20, metadata !DIExpression()), !dbg !15
  br label %loop

after:
  %half = lshr exact i32 %next, 1
  %picked = shufflevector <4 x i32> %v, <4 x i32> <i32 1, i32 2, i32 3, i32 -4>, <2 x i32> <i32 7, i32 0>
  %put = insertelement <2 x i32> %picked, i32 %half, i64 1
  %less = icmp slt <2 x i32> %put, zeroinitializer
  %chosen = select <2 x i1> %less, <2 x i32> %put, <2 x i32> %picked
  store volatile <2 x i32> %chosen, ptr addrspace(1) %out, align 8, !dbg !17
  %neg = fneg nnan float %grown
  %ratio = fdiv float %neg, %f, !fpmath !2
  %order = fcmp nsz uge float %ratio, 1.0
  %frozen = freeze i1 %order
  %pointers = getelementptr i32, ptr addrspace(1) %out, <2 x i32> %put
  %pointer = extractelement <2 x ptr addrspace(1)> %pointers, i32 1
  store i1 %frozen, ptr addrspace(1) %pointer, align 1
  switch i32 %"1n", label %0 [
    i32 -1, label %never
    i32 7, label %"the end"
  ]

0:
  %entry.at = getelementptr [4 x float], ptr addrspace(4) @table, i32 0, i32 %id
  %entry.x = load float, ptr addrspace(4) %entry.at, align 4
  store float %entry.x, ptr addrspace(1) @host, align 4
  br label %"the end"

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi fast float [ %f, %entry ], [ %grown, %loop ]
  %product = fmul contract float %sum, 3.0, !dbg !15
  %grown = fadd contract float %product, %f, !dbg !17
  %next = add i32 %i, 2
  %done = icmp eq i32 %next, 8
  br i1 %done, label %after, label %loop, !llvm.loop !4

never:
  unreachable

"the end":
  ret void, !dbg !14
}

define amdgpu_kernel void @memory(ptr addrspace(1) %out, i32 %n) !kernel_arg_type !6 {
  %slot = alloca %pair, align 8, addrspace(5)
  %many = alloca i32, i32 4, align 64, addrspace(5)
  store volatile i32 %n, ptr addrspace(5) %many, align 4
  %a = load atomic i32, ptr addrspace(1) %out syncscope("agent") acquire, align 4
  %b = atomicrmw volatile umax ptr addrspace(3) @tile, i32 %a syncscope("workgroup") monotonic, align 4
  %c = cmpxchg weak ptr addrspace(1) %out, i32 %a, i32 %b acq_rel monotonic, align 4
  fence syncscope("wavefront") seq_cst
  %old = extractvalue { i32, i1 } %c, 0
  %whole = insertvalue %pair { i32 undef, float 1.0 }, i32 %old, 0
  store %pair %whole, ptr addrspace(5) %slot, align 8
  %narrow = trunc i32 %n to i8
  %r = call fastcc signext i16 @callee(i8 zeroext %narrow, ptr addrspace(5) byval(%pair) align 8 %slot)
  %s = call i32 (i32, ...) @variadic(i32 1, i16 %r, double 2.0)
  %t = tail call i32 asm sideeffect "v_mov_b32 $0, $1\0A\09s_nop 0", "=v,v"(i32 %s)
  call void @llvm.assume(i1 true) [ "align"(ptr addrspace(1) %out, i32 4) ]
  %m0 = call i32 @llvm.read_register.i32(metadata !7)
  %u = xor i32 %t, %m0
  store atomic i32 %u, ptr addrspace(1) @same release, align 4
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.dbg.value(metadata, metadata, metadata)
declare void @llvm.assume(i1)
declare i32 @llvm.read_register.i32(metadata)

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="64,64" "denormal-fp-math-f32"="preserve-sign,preserve-sign" "no-value" }

!llvm.module.flags = !{!8}
!llvm.dbg.cu = !{!10}
!opencl.ocl.version = !{!9}

!0 = !{i32 64, i32 1, i32 1}
!1 = !{i32 1}
!2 = !{float 2.5}
!3 = !{i32 16, i32 17}
!4 = distinct !{!4, !14, !5}
!5 = !{!"llvm.loop.unroll.disable"}
!6 = !{!"int*", !"uint"}
!7 = !{!"exec_lo"}
!8 = !{i32 2, !"Debug Info Version", i32 3}
!9 = !{i32 2, i32 0}
!10 = distinct !DICompileUnit(language: DW_LANG_C, file: !11, emissionKind: FullDebug)
!11 = !DIFile(filename: "kernel.c", directory: "/work")
!12 = !DIFile(filename: "inner \22.h", directory: "")
!13 = distinct !DISubprogram(name: "arithmetic", file: !11, line: 10, type: !19, spFlags: DISPFlagDefinition, unit: !10)
!14 = !DILocation(line: 11, column: 3, scope: !13)
!15 = !DILocation(line: 12, column: 5, scope: !16)
!16 = distinct !DILexicalBlock(scope: !13, file: !11, line: 12)
!17 = !DILocation(line: 70, column: 1, scope: !18, inlinedAt: !14)
!18 = distinct !DILexicalBlockFile(scope: !13, file: !12, discriminator: 0)
!19 = !DISubroutineType(types: !{null})
!20 = !DILocalVariable(name: "v", scope: !13, file: !11, line: 12)
