; Code reaches a callee PC-relatively, so the loader may not replace it.
define void @called() noinline {
  call void @llvm.amdgcn.s.barrier()
  ret void
}

define void @caller() {
  call void @called()
  ret void
}

; RUN: gisel compile - --mcpu gfx1100 --emit asm
