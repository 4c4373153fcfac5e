; Another wave may have written even `noalias` memory before an acquire. So both loads in the loop stay there,
; and neither uses the scalar cache.
define amdgpu_kernel void @load(ptr addrspace(1) noalias align 32 %out, ptr addrspace(1) noalias align 32 %in, ptr addrspace(1) %p) {
entry:
  %first = load i64, ptr addrspace(1) %in
  br label %spin
spin:
  %total = phi i64 [%first, %entry], [%sum, %spin]
  %again = load i64, ptr addrspace(1) %in
  %flag = load atomic i32, ptr addrspace(1) %p acquire, align 4
  %next = getelementptr i64, ptr addrspace(1) %in, i32 1
  %data = load i64, ptr addrspace(1) %next
  %both = xor i64 %again, %data
  %sum = add i64 %total, %both
  %waits = icmp eq i32 %flag, 0
  br i1 %waits, label %spin, label %done
done:
  store i64 %sum, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @exchange(ptr addrspace(1) noalias align 32 %out, ptr addrspace(1) noalias align 32 %in, ptr addrspace(1) %p) {
entry:
  %first = load i64, ptr addrspace(1) %in
  br label %spin
spin:
  %total = phi i64 [%first, %entry], [%sum, %spin]
  %again = load i64, ptr addrspace(1) %in
  %flag = atomicrmw xchg ptr addrspace(1) %p, i32 0 acquire
  %next = getelementptr i64, ptr addrspace(1) %in, i32 1
  %data = load i64, ptr addrspace(1) %next
  %both = xor i64 %again, %data
  %sum = add i64 %total, %both
  %waits = icmp eq i32 %flag, 0
  br i1 %waits, label %spin, label %done
done:
  store i64 %sum, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @fence(ptr addrspace(1) noalias align 32 %out, ptr addrspace(1) noalias align 32 %in, ptr addrspace(1) %p) {
entry:
  %first = load i64, ptr addrspace(1) %in
  br label %spin
spin:
  %total = phi i64 [%first, %entry], [%sum, %spin]
  %again = load i64, ptr addrspace(1) %in
  %flag = load atomic i32, ptr addrspace(1) %p monotonic, align 4
  fence acquire
  %next = getelementptr i64, ptr addrspace(1) %in, i32 1
  %data = load i64, ptr addrspace(1) %next
  %both = xor i64 %again, %data
  %sum = add i64 %total, %both
  %waits = icmp eq i32 %flag, 0
  br i1 %waits, label %spin, label %done
done:
  store i64 %sum, ptr addrspace(1) %out
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after regbankselect
; # After regbankselect, in "load"
; bb.0:
;   %0:sgpr(i64) = G_CONSTANT 8
;   %1:sgpr(i32) = G_CONSTANT 0
;   %2:sgpr(i64) = G_CONSTANT 16
;   %3:sgpr(p4) = G_AMDGPU_KERNARG_SEGMENT_PTR
;   %4:sgpr(<4 x i32>) = G_LOAD %3 :: (invariant load (<4 x i32>), align 16, addrspace 4)
;   %5:sgpr(i32), %6:sgpr(i32), %7:sgpr(i32), %8:sgpr(i32) = G_UNMERGE_VALUES %4
;   %9:sgpr(i64) = G_MERGE_VALUES %5, %6
;   %10:sgpr(p1) = G_INTTOPTR %9
;   %11:sgpr(i64) = G_MERGE_VALUES %7, %8
;   %12:sgpr(p1) = G_INTTOPTR %11
;   %13:sgpr(p4) = G_PTR_ADD %3, %2
;   %14:sgpr(i64) = G_LOAD %13 :: (invariant load (i64), align 16, addrspace 4)
;   %15:sgpr(p1) = G_INTTOPTR %14
;   %16:sgpr(i64) = G_LOAD %12 :: (unclobbered load (i64), align 16, addrspace 1)
;   %17:sgpr(p1) = G_PTR_ADD %12, %0
;   G_BR %bb.1
; bb.1:
;   %18:vgpr(i64) = PHI %16, %bb.0, %23, %bb.1
;   %19:vgpr(i64) = G_LOAD %12 :: (load (i64), align 16, addrspace 1)
;   %20:vgpr(i32) = G_LOAD %15 :: (load acquire (i32), align 4, addrspace 1)
;   %21:vgpr(i64) = G_LOAD %17 :: (load (i64), align 8, addrspace 1)
;   %22:vgpr(i64) = G_XOR %19, %21
;   %23:vgpr(i64) = G_ADD %18, %22
;   %24:vcc(i1) = G_ICMP intpred(eq), %20, %1
;   G_BRCOND %24, %bb.1, %bb.2
; bb.2:
;   G_STORE %23, %10 :: (store (i64), align 16, addrspace 1)
;   G_RETURN
; # After regbankselect, in "exchange"
; bb.0:
;   %0:sgpr(i1) = G_CONSTANT 0
;   %1:sgpr(i32) = G_CONSTANT 0
;   %2:sgpr(i64) = G_CONSTANT 8
;   %3:sgpr(i64) = G_CONSTANT 16
;   %4:sgpr(p4) = G_AMDGPU_KERNARG_SEGMENT_PTR
;   %5:sgpr(<4 x i32>) = G_LOAD %4 :: (invariant load (<4 x i32>), align 16, addrspace 4)
;   %6:sgpr(i32), %7:sgpr(i32), %8:sgpr(i32), %9:sgpr(i32) = G_UNMERGE_VALUES %5
;   %10:sgpr(i64) = G_MERGE_VALUES %6, %7
;   %11:sgpr(p1) = G_INTTOPTR %10
;   %12:sgpr(i64) = G_MERGE_VALUES %8, %9
;   %13:sgpr(p1) = G_INTTOPTR %12
;   %14:sgpr(p4) = G_PTR_ADD %4, %3
;   %15:sgpr(i64) = G_LOAD %14 :: (invariant load (i64), align 16, addrspace 4)
;   %16:sgpr(p1) = G_INTTOPTR %15
;   %17:sgpr(i64) = G_LOAD %13 :: (unclobbered load (i64), align 16, addrspace 1)
;   %18:sgpr(p1) = G_PTR_ADD %13, %2
;   G_BR %bb.1
; bb.1:
;   %19:vcc(i1) = PHI %0, %bb.0, %28, %bb.1
;   %20:vgpr(i64) = PHI %17, %bb.0, %25, %bb.1
;   %21:vgpr(i64) = G_LOAD %13 :: (load (i64), align 16, addrspace 1)
;   %22:vgpr(i32) = G_ATOMICRMW_XCHG %16, %1 :: (load store acquire (i32), align 4, addrspace 1)
;   %23:vgpr(i64) = G_LOAD %18 :: (load (i64), align 8, addrspace 1)
;   %24:vgpr(i64) = G_XOR %21, %23
;   %25:vgpr(i64) = G_ADD %20, %24
;   %26:vcc(i1) = G_ICMP intpred(eq), %22, %1
;   %27:vcc(i1) = G_ICMP intpred(ne), %22, %1
;   %28:vcc(i1) = G_DIVERGE_BREAK %27, %19
;   %29:vgpr(i64) = G_LANE_COPY %25
;   G_DIVERGE_LOOP %28, %bb.1, %bb.2
; bb.2:
;   G_RECONVERGE %28
;   G_STORE %29, %11 :: (store (i64), align 16, addrspace 1)
;   G_RETURN
; # After regbankselect, in "fence"
; bb.0:
;   %0:sgpr(i64) = G_CONSTANT 8
;   %1:sgpr(i32) = G_CONSTANT 0
;   %2:sgpr(i64) = G_CONSTANT 16
;   %3:sgpr(p4) = G_AMDGPU_KERNARG_SEGMENT_PTR
;   %4:sgpr(<4 x i32>) = G_LOAD %3 :: (invariant load (<4 x i32>), align 16, addrspace 4)
;   %5:sgpr(i32), %6:sgpr(i32), %7:sgpr(i32), %8:sgpr(i32) = G_UNMERGE_VALUES %4
;   %9:sgpr(i64) = G_MERGE_VALUES %5, %6
;   %10:sgpr(p1) = G_INTTOPTR %9
;   %11:sgpr(i64) = G_MERGE_VALUES %7, %8
;   %12:sgpr(p1) = G_INTTOPTR %11
;   %13:sgpr(p4) = G_PTR_ADD %3, %2
;   %14:sgpr(i64) = G_LOAD %13 :: (invariant load (i64), align 16, addrspace 4)
;   %15:sgpr(p1) = G_INTTOPTR %14
;   %16:sgpr(i64) = G_LOAD %12 :: (unclobbered load (i64), align 16, addrspace 1)
;   %17:sgpr(p1) = G_PTR_ADD %12, %0
;   G_BR %bb.1
; bb.1:
;   %18:vgpr(i64) = PHI %16, %bb.0, %23, %bb.1
;   %19:vgpr(i64) = G_LOAD %12 :: (load (i64), align 16, addrspace 1)
;   %20:vgpr(i32) = G_LOAD %15 :: (load monotonic (i32), align 4, addrspace 1)
;   G_FENCE 4, 1
;   %21:vgpr(i64) = G_LOAD %17 :: (load (i64), align 8, addrspace 1)
;   %22:vgpr(i64) = G_XOR %19, %21
;   %23:vgpr(i64) = G_ADD %18, %22
;   %24:vcc(i1) = G_ICMP intpred(eq), %20, %1
;   G_BRCOND %24, %bb.1, %bb.2
; bb.2:
;   G_STORE %23, %10 :: (store (i64), align 16, addrspace 1)
;   G_RETURN
