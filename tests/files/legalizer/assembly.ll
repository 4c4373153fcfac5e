; Each constraint keeps one alternative, and each operand becomes an immediate or a tuple of words.
define void @f(ptr addrspace(1) %out, <3 x i16> %three, i1 %bit, i64 %wide) {
  %pair = call { <5 x i32>, i64 } asm "; $0 $1 $2 $3", "=&v,=s,vi,vi,1,{v8},A,~{s[4:5]},~{dirflag}"(i32 7, <3 x i16> %three, i64 %wide, i1 %bit, half 1.0)
  %five = extractvalue { <5 x i32>, i64 } %pair, 0
  %scalar = extractvalue { <5 x i32>, i64 } %pair, 1
  call void asm sideeffect "; ${0:n} $$ ${:uid}\0A", "n,a,r,~{memory}"(i8 -100, <5 x i32> %five, i64 %scalar)
  ret void
}

; RUN: gisel compile - --mcpu gfx942 --print-after legalizer
; # After legalizer, in "f"
; bb.0:
;   %0:_(i32) = G_CONSTANT 1
;   %1:_(i32) = G_CONSTANT 0
;   %2:_(i32) = G_AMDGPU_ARGUMENT_WORD 2
;   %3:_(i32) = G_AMDGPU_ARGUMENT_WORD 3
;   %4:_(i32) = G_AMDGPU_ARGUMENT_WORD 4
;   %5:_(i32) = G_AND %4, %0
;   %6:_(i1) = G_ICMP intpred(ne), %5, %1
;   %7:_(i32) = G_AMDGPU_ARGUMENT_WORD 5
;   %8:_(i32) = G_AMDGPU_ARGUMENT_WORD 6
;   %9:_(i64) = G_MERGE_VALUES %2, %3
;   %10:_(i32) = G_AMDGPU_READFIRSTLANE %7
;   %11:_(i32) = G_AMDGPU_READFIRSTLANE %8
;   %12:_(i64) = G_MERGE_VALUES %10, %11
;   %13:_(i32) = G_SELECT %6, %0, %1
;   %14:_(<5 x i32>), %15:_(i64) = INLINEASM_PURE 7, %9, %12, %13, 15360, "=&v,=s,i,v,1,{vgpr8},i,~{sgpr4},~{sgpr5}", "; $0 $1 $2 $3"
;   %16:_(i32), %17:_(i32) = G_UNMERGE_VALUES %15
;   %18:_(i32) = G_AMDGPU_READFIRSTLANE %16
;   %19:_(i32) = G_AMDGPU_READFIRSTLANE %17
;   %20:_(i64) = G_MERGE_VALUES %18, %19
;   INLINEASM -100, %14, %20, "i,a,r,~{memory}", "; ${0:n} $$ ${:uid}\0A"
;   G_RETURN

; RUN: gisel compile - --mcpu gfx942 --emit mir
; --- |
;   ; gisel MIR 1, selected, gfx942
;   target triple = "amdgcn-amd-amdhsa"
;   define ccc void @f(ptr addrspace(1) %out, <3 x i16> %three, i1 %bit, i64 %wide) "amdgpu-no-implicitarg-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-flat-scratch-init" "amdgpu-no-workgroup-id-x" "amdgpu-no-cluster-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-cluster-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-cluster-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-lds-kernel-id" { unreachable }
; ...
; ---
; name: f
; legalized: true
; regBankSelected: true
; selected: true
; tracksRegLiveness: true
; machineFunctionInfo:
;   frameOffsetReg: '$sgpr33'
;   stackPtrOffsetReg: '$sgpr32'
; body: |
;   bb.0:
;     liveins: $vgpr2, $vgpr3, $vgpr4, $vgpr5, $vgpr6
;     %0:vgpr_32 = COPY $vgpr2
;     %1:vgpr_32 = COPY $vgpr3
;     %2:vgpr_32 = COPY $vgpr4
;     %3:vgpr_32 = COPY $vgpr5
;     %4:vgpr_32 = COPY $vgpr6
;     %5:vgpr_32 = V_AND_B32_e64 %2, 1, implicit $exec
;     %6:sreg_64_xexec = V_CMP_NE_U32_e64 %5, 0, implicit $exec
;     %7:vreg_64_align2 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1
;     %8:sgpr_32 = V_READFIRSTLANE_B32 %3, implicit $exec
;     %9:sgpr_32 = V_READFIRSTLANE_B32 %4, implicit $exec
;     %10:sgpr_64 = REG_SEQUENCE %8, %subreg.sub0, %9, %subreg.sub1
;     %11:vgpr_32 = V_CNDMASK_B32_e64 0, 0, 0, 1, %6, implicit $exec
;     $vgpr8 = COPY %11
;     INLINEASM &"; $0 $1 $2 $3", 32, 10485771, def early-clobber %12:vreg_160_align2, 4653066, def %13:sgpr_64, 13, 7, 3080201, %7, 2147549193, %10(tied-def 5), 9, $vgpr8, 13, 15360, 12, implicit-def early-clobber $sgpr4, 12, implicit-def early-clobber $sgpr5
;     %14:sgpr_32 = COPY %13.sub0
;     %15:sgpr_32 = COPY %13.sub1
;     %16:sgpr_64 = REG_SEQUENCE %14, %subreg.sub0, %15, %subreg.sub1
;     %17:areg_160_align2 = COPY %12
;     INLINEASM &"; ${0:n} $$ ${:uid}\0A", 57, 13, -100, 11337737, %17, 4653065, %16
;     SI_RETURN
; ...
