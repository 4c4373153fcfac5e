; A recursive call stays, as does one of a `noinline` or a `weak` function.
define void @f() {
  call void @f()
  call void @never()
  call void @replaceable()
  call void @small()
  ret void
}

define void @never() noinline {
  call void @llvm.amdgcn.s.barrier()
  ret void
}

define weak void @replaceable() {
  ret void
}

define internal void @small() {
  call void @llvm.amdgcn.s.barrier()
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --print-after inline
