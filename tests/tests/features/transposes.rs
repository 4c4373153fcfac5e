//! Transposing loads, and swaps of rows of lanes.

use crate::*;

const TRIPLE: &str = "target triple = \"amdgcn-amd-amdhsa\"\n";

/// The first word that each lane gets, if `source` gives the lane and the place of each element.
fn first_words(input: &[u32], bits: u32, source: impl Fn(u32, u32) -> (u32, u32)) -> Vec<u32> {
    let bit = |lane: u32, at: u32| {
        let (from, element) = source(lane, at / bits);
        let position = 128 * from + element * bits + at % bits;
        (input[position as usize / 32] >> (position % 32) & 1) << at
    };
    (0..64).map(|lane| (0..32).map(|at| bit(lane, at)).sum()).collect()
}

#[test]
fn sixteen_lanes_read_a_matrix_from_lds() {
    let input = scrambled(256);
    for (bits, words) in [(4, 2), (6, 3), (8, 2), (16, 2)] {
        let ty = if bits == 16 { "<4 x i16>".into() } else { format!("<{words} x i32>") };
        let body = format!(
            "%from = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %id
             %row = load <4 x i32>, ptr addrspace(1) %from
             %at = getelementptr <4 x i32>, ptr addrspace(3) @lds, i32 %id
             store <4 x i32> %row, ptr addrspace(3) %at
             %column = call {ty} @llvm.amdgcn.ds.read.tr{bits}.b{}(ptr addrspace(3) %at)
             %words = bitcast {ty} %column to <{words} x i32>
             %first = extractelement <{words} x i32> %words, i32 0
             store i32 %first, ptr addrspace(1) %mine",
            32 * words
        );
        let text = format!(
            "{TRIPLE}@lds = addrspace(3) global [256 x i32] poison, align 16\n{}",
            kernel(&body)
        );
        // The group's elements, in order, are the rows of a matrix that is 16 wide.
        let each = 32 * words / bits;
        let place =
            |lane: u32, row: u32| (lane / 16 * 16 + (16 * row + lane % 16) / each, lane % each);
        let cases = one_case(&input, &first_words(&input, bits, place));
        agrees_with_llvm(&Target::new("gfx950").unwrap(), &text, &cases);
    }
}

#[test]
fn eight_lanes_read_a_matrix_from_global_memory() {
    let input = scrambled(256);
    for (bits, ty, words) in [(8, "<2 x i32>", 2), (16, "<8 x i16>", 4)] {
        let body = format!(
            "%from = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %id
             %column = call {ty} @llvm.amdgcn.global.load.tr.b{}(ptr addrspace(1) %from)
             %words = bitcast {ty} %column to <{words} x i32>
             %first = extractelement <{words} x i32> %words, i32 0
             store i32 %first, ptr addrspace(1) %mine",
            32 * words
        );
        let output = first_words(&input, bits, |lane, row| (lane / 8 * 8 + row, lane % 8));
        let text = format!("{TRIPLE}{}", kernel(&body));
        agrees_with_llvm(&Target::new("gfx1200").unwrap(), &text, &one_case(&input, &output));
    }
}

#[test]
fn rows_of_lanes_change_places() {
    for (row, second, flag) in [(16, "%other", false), (32, "%other", true), (32, "%id", false)] {
        let body = format!(
            "%other = add i32 %id, 64
             %pair = call {{i32, i32}} @llvm.amdgcn.permlane{row}.swap(i32 %id, i32 {second}, i1 {flag}, i1 false)
             %a = extractvalue {{i32, i32}} %pair, 0
             %b = extractvalue {{i32, i32}} %pair, 1
             %high = shl i32 %b, 8
             %both = or i32 %a, %high
             store i32 %both, ptr addrspace(1) %mine"
        );
        let more = if second == "%id" { 0 } else { 64 };
        let both = |id: u32| match id & row {
            0 => id | (id + row) << 8,
            _ => (id - row + more) | (id + more) << 8,
        };
        let cases = one_case(&[0], &(0..64).map(both).collect::<Vec<_>>());
        agrees_with_llvm(
            &Target::new("gfx950").unwrap(),
            &format!("{TRIPLE}{}", kernel(&body)),
            &cases,
        );
    }
}
