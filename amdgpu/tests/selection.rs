//! What selection does beyond its rules: operand repair, shared moves, views and addresses.

use gisel::Stage;
use gisel::mir::{parse_body, print_inst_for};
use gisel::notes::Notes;
use gisel_amdgpu::mir::Syntax;
use gisel_amdgpu::select::InstructionSelector;
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu_isa::{GFX900, GFX1100, Processor};

/// %0 is a VGPR, %1 and %2 are SGPRs, and %3 is a constant-space pointer in SGPRs.
const INPUTS: &str = "
    %0:vgpr(i32) = G_AMDGPU_WORKITEM_ID_X
    %1:sgpr(i32) = G_AMDGPU_WORKGROUP_ID_X
    %2:sgpr(i32) = G_AMDGPU_WORKGROUP_ID_Y
    %3:sgpr(p4) = G_AMDGPU_DISPATCH_PTR
";

/// The instructions for `code`, without classes, implicit and memory operands, inputs and returns.
fn select(processor: &'static Processor, code: &str) -> Vec<String> {
    let mut module = parse_body(&[INPUTS, code].concat(), &DIALECT, Stage::BanksSelected).unwrap();
    let (id, wave) = (module.function_ids()[0], processor.default_wave);
    let function = &mut module.functions[id];
    let mut selector = InstructionSelector::default();
    selector
        .run(
            &mut Default::default(),
            processor,
            wave,
            &module.globals,
            function,
            &mut Notes::default(),
        )
        .unwrap();

    let (body, syntax) = (&function.body, Syntax::new(processor, wave));
    let brief = |line: &str| {
        let line = line.split(" :: ").next().unwrap().split(", implicit").next().unwrap().trim();
        let words = line.split(' ').map(|word| word.split(':').next().unwrap());
        words.filter(|&word| word != "nofpexcept").collect::<Vec<_>>().join(" ")
    };
    let insts = body.blocks().flat_map(|block| body.insts(block));
    let lines = insts.map(|&inst| brief(&print_inst_for(body, inst, &syntax)));
    let is_boundary =
        |line: &str| ["$", "%0 =", "S_ENDPGM", "SI_RETURN"].iter().any(|text| line.contains(text));
    lines.filter(|line| !is_boundary(line)).collect()
}

#[track_caller]
fn check(processor: &'static Processor, code: &str, expected: &str) {
    let expected: Vec<_> = expected.trim().lines().map(str::trim).collect();
    let actual = select(processor, code);
    assert_eq!(actual, expected, "{}:\n{}\n", processor.name, actual.join("\n"));
}

#[test]
fn the_constant_bus_takes_one_scalar_on_gfx9_and_two_later() {
    let code = "%4:vgpr(i32) = G_AMDGPU_PERM %1, %2, %1
                G_RETURN %4";
    check(
        GFX900,
        code,
        "%5 = COPY %2
         %4 = V_PERM_B32_e64 %1, %5, %1",
    );
    check(GFX1100, code, "%4 = V_PERM_B32_e64 %1, %2, %1");
}

#[test]
fn a_wide_shift_reads_one_scalar_everywhere() {
    let code = "%4:sgpr(i64) = G_PTRTOINT %3
                %5:vgpr(i64) = G_SHL %4, %1
                %6:vgpr(i32), %7:vgpr(i32) = G_UNMERGE_VALUES %5
                G_RETURN %6";
    check(
        GFX1100,
        code,
        "%8 = COPY %3
         %5 = V_LSHLREV_B64_e64 %1, %8",
    );
}

#[test]
fn a_literal_takes_the_short_form_where_vop3_has_none() {
    let code = "%4:sgpr(i32) = G_CONSTANT 1000
                %5:vgpr(i32) = G_AND %0, %4
                %6:vgpr(i32) = G_SUB %5, %4
                G_RETURN %6";
    check(
        GFX900,
        code,
        "%5 = V_AND_B32_e32 1000, %0
         %7 = S_MOV_B32 1000
         %6 = V_SUB_U32_e64 %5, %7, 0",
    );
    check(
        GFX1100,
        code,
        "%5 = V_AND_B32_e64 %0, 1000
         %6 = V_SUB_U32_e64 %5, 1000, 0",
    );
}

#[test]
fn a_fused_multiply_add_of_two_literals_holds_only_the_addend() {
    let code = "%4:sgpr(f32) = G_FCONSTANT 3.0
                %5:sgpr(f32) = G_FCONSTANT 5.0
                %6:vgpr(f32) = G_BITCAST %0
                %7:vgpr(f32) = G_FMA %6, %4, %5
                %8:vgpr(i32) = G_BITCAST %7
                G_RETURN %8";
    check(
        GFX1100,
        code,
        "%9 = S_MOV_B32 1077936128
         %7 = V_FMAAK_F32 %9, %0, 1084227584",
    );
}

#[test]
fn users_in_one_block_share_a_move() {
    let code = "%4:vgpr(p3) = G_INTTOPTR %0
                %5:sgpr(i32) = G_CONSTANT 7
                G_STORE %5, %4 :: (volatile store (i32), align 4, addrspace 3)
                G_STORE %5, %4 :: (volatile store (i32), align 4, addrspace 3)
                G_BR %bb.1
              bb.1:
                G_STORE %5, %4 :: (volatile store (i32), align 4, addrspace 3)
                G_RETURN";
    check(
        GFX900,
        code,
        "%7 = V_MOV_B32_e32 7
         DS_WRITE_B32_gfx9 %0, %7, 0, 0
         DS_WRITE_B32_gfx9 %0, %7, 0, 0
         S_BRANCH %bb.1
         %6 = V_MOV_B32_e32 7
         DS_WRITE_B32_gfx9 %0, %6, 0, 0",
    );
}

#[test]
fn merging_neighbours_costs_nothing_unless_they_are_misaligned() {
    let code = "%4:sgpr(<4 x i32>) = G_LOAD %3 :: (load (<4 x i32>), align 16, addrspace 4)
                %5:sgpr(i32), %6:sgpr(i32), %7:sgpr(i32), %8:sgpr(i32) = G_UNMERGE_VALUES %4
                %9:sgpr(p1) = G_MERGE_VALUES %7, %8
                %10:sgpr(p1) = G_MERGE_VALUES %6, %7
                G_STORE %0, %9 :: (store (i32), align 4, addrspace 1)
                G_STORE %0, %10 :: (store (i32), align 4, addrspace 1)
                G_RETURN";
    check(
        GFX900,
        code,
        "%4 = S_LOAD_DWORDX4_IMM %3, 0, 0
         %10 = REG_SEQUENCE %4.sub1, %subreg.sub0, %4.sub2, %subreg.sub1
         %11 = V_MOV_B32_e32 0
         GLOBAL_STORE_DWORD_SADDR %11, %0, %4.sub2_sub3, 0, 0
         GLOBAL_STORE_DWORD_SADDR %11, %0, %10, 0, 0",
    );
}

#[test]
fn a_global_access_adds_an_unsigned_index_and_a_small_offset() {
    let code = |high: &str, offset: i64| {
        format!(
            "%4:sgpr(i32) = G_CONSTANT 0
             %5:sgpr(i64) = G_CONSTANT {offset}
             %6:vgpr(i64) = G_MERGE_VALUES %0, {high}
             %7:vgpr(p4) = G_PTR_ADD %3, %6
             %8:vgpr(p4) = G_PTR_ADD %7, %5
             %9:vgpr(i32) = G_LOAD %8 :: (load (i32), align 4, addrspace 4)
             G_RETURN %9"
        )
    };
    let load = |high, offset| select(GFX900, &code(high, offset)).pop().unwrap();
    assert_eq!(load("%4", -4096), "%9 = GLOBAL_LOAD_DWORD_SADDR %3, %0, -4096, 0");
    assert_eq!(load("%4", 4096), "%9 = GLOBAL_LOAD_DWORD %8, 0, 0");
    assert_eq!(load("%0", 4092), "%9 = GLOBAL_LOAD_DWORD %7, 4092, 0");
}

#[test]
fn a_scalar_load_takes_only_parts_that_are_aligned_and_not_negative() {
    let load = |shift: i64, offset: i64| {
        let code = format!(
            "%4:sgpr(i32) = G_CONSTANT 0
             %5:sgpr(i32) = G_CONSTANT {shift}
             %6:sgpr(i64) = G_CONSTANT {offset}
             %7:sgpr(i32) = G_SHL %1, %5
             %8:sgpr(i64) = G_MERGE_VALUES %7, %4
             %9:sgpr(p4) = G_PTR_ADD %3, %8
             %10:sgpr(p4) = G_PTR_ADD %9, %6
             %11:sgpr(i32) = G_LOAD %10 :: (load (i32), align 4, addrspace 4)
             G_RETURN %11"
        );
        select(GFX1100, &code).pop().unwrap()
    };
    assert_eq!(load(2, 8), "%11 = S_LOAD_DWORD_SGPR_IMM %3, %7, 8, 0");
    assert_eq!(load(1, 8), "%11 = S_LOAD_DWORD_IMM %9, 8, 0");
    assert_eq!(load(2, 1 << 20), "%11 = S_LOAD_DWORD_SGPR_IMM %9, %12, 0, 0");
    for offset in [-4, 2] {
        assert_eq!(load(2, offset), "%11 = S_LOAD_DWORD_IMM %10, 0, 0");
    }
}

#[test]
fn an_offset_needs_a_flag_where_the_base_alone_must_be_valid() {
    let load = |space: u8, bits: u32, flag: &str| {
        let base = if bits == 32 { "G_INTTOPTR %0" } else { "G_MERGE_VALUES %0, %0" };
        let code = format!(
            "%4:sgpr(i{bits}) = G_CONSTANT 16
             %5:vgpr(p{space}) = {base}
             %6:vgpr(p{space}) = {flag} G_PTR_ADD %5, %4
             %7:vgpr(i32) = G_LOAD %6 :: (load (i32), align 4, addrspace {space})
             G_RETURN %7"
        );
        select(GFX1100, &code).pop().unwrap()
    };
    assert_eq!(load(5, 32, "nuw"), "%7 = SCRATCH_LOAD_DWORD %0, 16, 0");
    assert_eq!(load(5, 32, ""), "%7 = SCRATCH_LOAD_DWORD %6, 0, 0");
    assert_eq!(load(0, 64, "inbounds"), "%7 = FLAT_LOAD_DWORD %5, 16, 0");
    assert_eq!(load(0, 64, ""), "%7 = FLAT_LOAD_DWORD %6, 0, 0");
    assert_eq!(load(3, 32, ""), "%7 = DS_READ_B32_gfx9 %0, 16, 0");
}

#[test]
fn an_atomic_returns_nothing_if_nothing_reads_it() {
    let code = "%4:vgpr(p1) = G_MERGE_VALUES %0, %0
                %5:vgpr(i32) = G_ATOMICRMW_ADD %4, %0 :: (load store monotonic (i32), align 4, addrspace 1)
                %6:vgpr(i32) = G_ATOMICRMW_ADD %4, %5 :: (load store monotonic (i32), align 4, addrspace 1)
                G_RETURN";
    check(
        GFX900,
        code,
        "%4 = REG_SEQUENCE %0, %subreg.sub0, %0, %subreg.sub1
         %5 = GLOBAL_ATOMIC_ADD_RTN %4, %0, 0, 1
         GLOBAL_ATOMIC_ADD %4, %5, 0, 0",
    );
}

#[test]
fn a_lane_copy_of_a_scalar_is_a_move_that_reads_exec() {
    let code = "%4:vgpr(p4) = G_LANE_COPY %3
                %5:vgpr(i32) = G_LOAD %4 :: (load (i32), align 4, addrspace 4)
                G_RETURN %5";
    check(
        GFX900,
        code,
        "%6 = V_MOV_B32_e32 %3.sub0
         %7 = V_MOV_B32_e32 %3.sub1
         %4 = REG_SEQUENCE %6, %subreg.sub0, %7, %subreg.sub1
         %5 = GLOBAL_LOAD_DWORD %4, 0, 0",
    );
}

#[test]
fn a_wide_scalar_constant_is_two_moves() {
    let code = "%4:sgpr(p1) = G_CONSTANT 4294967298
                G_STORE %0, %4 :: (store (i32), align 4, addrspace 1)
                G_RETURN";
    let lines = select(GFX900, code).join("\n");
    assert!(lines.contains("S_MOV_B32 2\n") && lines.contains("S_MOV_B32 1\n"), "{lines}");
}

#[test]
fn opposite_tests_of_one_bit_do_not_share_an_and() {
    let code = "%4:sgpr(i32) = G_CONSTANT 0
                %5:sgpr(i32) = G_CONSTANT 4
                %6:sgpr(i32) = G_AND %1, %5
                %7:sgpr(i32) = G_FREEZE %6
                %8:sgpr(i1) = G_ICMP intpred(ne), %7, %4
                %9:sgpr(i1) = G_ICMP intpred(eq), %7, %4
                %10:sgpr(i32) = G_SELECT %8, %1, %2
                %11:sgpr(i32) = G_SELECT %9, %10, %2
                G_RETURN %11";
    check(
        GFX1100,
        code,
        "S_BITCMP1_B32 %1, 2
         %10 = S_CSELECT_B32 %1, %2
         S_BITCMP0_B32 %1, 2
         %11 = S_CSELECT_B32 %10, %2",
    );
}
