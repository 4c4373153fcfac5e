use crate::{Context, Target};

const SELECTED: &str = r#"--- |
  ; gisel MIR 1, selected, gfx900
  target triple = "amdgcn-amd-amdhsa"
  @table = internal addrspace(4) constant [1 x i8] c"a", align 1
  define amdgpu_kernel void @k(i32 %n) "denormal-fp-math-f32"="preserve-sign,ieee" "amdgpu-lds-size"="64" "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-flat-scratch-init" "amdgpu-no-workgroup-id-y" "amdgpu-no-cluster-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-cluster-id-z" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-lds-kernel-id" { unreachable }
...
---
name: k
legalized: true
regBankSelected: true
selected: true
tracksRegLiveness: true
machineFunctionInfo:
  ldsSize: 64
  mode:
    fp32-output-denormals: false
  isEntryFunction: true
  scratchRSrcReg: '$sgpr0_sgpr1_sgpr2_sgpr3'
  argumentInfo:
    privateSegmentBuffer: { reg: '$sgpr0_sgpr1_sgpr2_sgpr3' }
    kernargSegmentPtr: { reg: '$sgpr4_sgpr5' }
    workGroupIDX: { reg: '$sgpr6' }
    privateSegmentWaveByteOffset: { reg: '$sgpr7' }
    workItemIDX: { reg: '$vgpr0' }
body: |
  bb.0:
    liveins: $sgpr6, $vgpr0
    %0:sgpr_32 = COPY $sgpr6
    %1:vgpr_32 = COPY $vgpr0
    %2:sgpr_64 = SI_PC_ADD_REL_OFFSET target-flags(amdgpu-rel32-lo) @table + 4, target-flags(amdgpu-rel32-hi) @table + 4, implicit-def dead $scc
    %3:sgpr_32 = S_ADD_U32 %2.sub0, %0, implicit-def $scc
    %4:sgpr_32 = S_ADDC_U32 %2.sub1, 0, implicit-def dead $scc, implicit $scc
    %5:vreg_64 = REG_SEQUENCE %3, %subreg.sub0, %4, %subreg.sub1
    %6:vgpr_32 = GLOBAL_LOAD_DWORD %5, 0, 0, implicit $exec :: ("amdgpu-noclobber" load (s32), align 1, addrspace 1)
    %7:vgpr_32 = nnan nofpexcept V_ADD_F32_e64 0, %6, 0, %1, 0, 0, implicit $mode, implicit $exec
    S_ENDPGM 0
...
"#;

fn context(processor: &str) -> Context {
    Context::new(&Target::new(processor).unwrap())
}

#[test]
fn selected_code_prints_as_it_was_read() {
    let mut context = context("gfx900");
    let module = context.read(SELECTED).unwrap();
    assert_eq!(context.print_mir(&module), SELECTED);
}

#[test]
fn code_for_another_processor_is_refused() {
    let error = context("gfx1100").read(SELECTED).unwrap_err();
    assert_eq!(error.message(), "this code is for gfx900, not gfx1100");
}

#[test]
fn operands_are_checked_against_the_table() {
    for (from, to, fault) in [
        ("%2.sub0, %0", "%2.sub0, %1", "S_ADD_U32 needs src1 to be"),
        ("%2.sub0, %0", "%2, %0", "S_ADD_U32 needs src0 to be"),
        ("%2.sub0, %0", "%2.sub2, %0", "S_ADD_U32 names a part that its register does not have"),
        ("%2.sub0, %0", "%0", "S_ADD_U32 needs 1 results and 2 operands"),
        ("COPY $sgpr6", "COPY $vgpr0", "COPY moves a VGPR to an SGPR"),
        ("%4, %subreg", "%2, %subreg", "REG_SEQUENCE moves 2 words to 1"),
        ("V_ADD_F32_e64", "V_ADD_F16_fake16_e64", "is not an instruction of gfx900"),
    ] {
        let error = context("gfx900").read(SELECTED.replace(from, to)).unwrap_err();
        assert!(error.message().contains(fault), "{to}: {error}");
    }
}
