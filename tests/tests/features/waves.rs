use crate::*;
use gisel_tests::{corpus, modules_in};
use std::fs;

fn exchange(call: &str) -> String {
    kernel(&format!(
        "%at = getelementptr i32, ptr addrspace(1) %in, i32 %id
         %x = load i32, ptr addrspace(1) %at
         %v = {call}
         store i32 %v, ptr addrspace(1) %mine"
    ))
}

fn update(control: u32) -> String {
    exchange(&format!(
        "call i32 @llvm.amdgcn.update.dpp.i32(i32 %id, i32 %x, i32 {control}, i32 15, i32 15, i1 false)"
    ))
}

#[test]
fn a_row_shift_keeps_the_old_value_where_no_lane_gives_one() {
    let input = scrambled(64);
    let word = |id: usize| if id % 16 < 3 { id as u32 } else { input[id - 3] };
    computes(&update(0x113), &input, &(0..64).map(word).collect::<Vec<_>>());
    for processor in &FAMILIES[2..] {
        select(processor, &update(0x113)).has("k", "V_MOV_B32_dpp %, %, 275, 15, 15, 0");
    }
    refuses("gfx700", &update(0x113), "gfx700 has no V_MOV_B32_dpp");
    refuses("gfx1100", &update(0x142), "no such pattern");
}

#[test]
fn rows_are_permuted_from_gfx10() {
    let text = exchange(
        "call i32 @llvm.amdgcn.permlanex16.i32(i32 poison, i32 %x, i32 1985229328, i32 %id, i1 true, i1 false)",
    );
    for processor in &FAMILIES[6..] {
        select(processor, &text)
            .has("k", "V_PERMLANEX16_B32_e64 4, %, 0, ")
            .has("k", "READFIRSTLANE");
    }
    refuses("gfx900", &text, "gfx900 has no V_PERMLANEX16_B32");
}

#[test]
fn tritons_kernels_and_tinygrads_matrix_products_give_their_results() {
    let Some(corpus) = corpus() else { return };
    let mut count = 0;
    for path in ["triton", "tinygrad"].iter().flat_map(|folder| modules_in(&corpus.join(folder))) {
        let text = fs::read_to_string(&path).unwrap();
        let is_tritons = path.file_stem().unwrap().to_str().unwrap().ends_with("_gfx1100");
        if is_tritons || !text.contains("target triple") && text.contains("@llvm.amdgcn.wmma.") {
            println!("{}", path.display());
            passes("gfx1100", &text, &fs::read_to_string(path.with_extension("json")).unwrap());
            count += 1;
        }
    }
    assert!(count > 10);
}
