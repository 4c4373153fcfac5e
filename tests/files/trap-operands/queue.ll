; Before gfx9 the trap handler takes the queue in `s[0:1]`. No copy pins that pair while registers are
; allocated.
define amdgpu_kernel void @k() {
  call void @llvm.trap()
  ret void
}

; RUN: gisel compile - --mcpu gfx803 --print-after instruction-select,trap-operands
; # After instruction-select, in "k"
; bb.0:
;     liveins: $sgpr4_sgpr5
;   %0:sgpr_64 = COPY $sgpr4_sgpr5
;   $sgpr0_sgpr1 = COPY %0
;   S_TRAP 2, implicit $sgpr0_sgpr1
;   S_ENDPGM 0
; # After trap-operands, in "k"
; bb.0:
;     liveins: $sgpr4_sgpr5
;   %0:sgpr_64 = COPY $sgpr4_sgpr5
;   S_TRAP 2, implicit %0
;   S_ENDPGM 0
