//! Loads straight to LDS, and the waits for them.

use crate::*;
use gisel_amdgpu_run::Runner;

const LDS: &str = "target triple = \"amdgcn-amd-amdhsa\"
    @lds = addrspace(3) global [2048 x i32] poison, align 16\n";

fn read_back(stride: u32, offset: u32) -> String {
    format!(
        "%row = getelementptr [{stride} x i8], ptr addrspace(3) @lds, i32 %id
         %at = getelementptr i8, ptr addrspace(3) %row, i32 {offset}
         %word = load i32, ptr addrspace(3) %at
         store i32 %word, ptr addrspace(1) %mine"
    )
}

/// Each lane loads `size` bytes from 16 bytes of its own, and gives the last word that arrives.
fn each_source_loads(processor: &str, size: u32) {
    let (input, target) = (scrambled(300), Target::new(processor).unwrap());
    let target = target.with_features("+wavefrontsize64").unwrap();
    let last = size.saturating_sub(4);
    let word =
        |id: usize| input[4 * id + 8 + last as usize / 4] & u32::MAX >> (32 - 8 * size.min(4));
    let cases = one_case(&input, &(0..64).map(word).collect::<Vec<_>>());
    let operands = format!("ptr addrspace(3) @lds, i32 {size}");
    for call in [
        format!("global.load.lds(ptr addrspace(1) %from, {operands}, i32 32, i32 0)"),
        format!(
            "raw.ptr.buffer.load.lds(ptr addrspace(8) %buffer, {operands}, i32 %bytes, i32 0, i32 32, i32 1)"
        ),
    ] {
        let body = format!(
            "%bytes = shl i32 %id, 4
             %from = getelementptr i8, ptr addrspace(1) %in, i32 %bytes
             %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr addrspace(1) %in, i16 0, i64 1200, i32 FLAGS)
             call void @llvm.amdgcn.{call}
             {}",
            read_back(size.next_power_of_two().max(4), 32 + last)
        );
        let text =
            kernel(&body).replace("%in) {", "%in) \"target-features\"=\"+wavefrontsize64\" {");
        agrees_with_llvm(&target, &with_flags(&format!("{LDS}{text}"), processor), &cases);
    }
}

#[test]
fn words_and_less_arrive_on_gfx9_and_gfx10() {
    for (processor, size) in [("gfx900", 1), ("gfx90a", 4), ("gfx942", 2), ("gfx1030", 4)] {
        each_source_loads(processor, size);
    }
}

#[test]
fn tuples_arrive_on_gfx950() {
    each_source_loads("gfx950", 12);
    each_source_loads("gfx950", 16);
}

fn load(kind: &str, size: u32, offset: u32) -> String {
    format!(
        "call void @llvm.amdgcn.{kind}(ptr addrspace(1) %from, ptr addrspace(3) @lds, i32 {size}, i32 {offset}, i32 0)\n"
    )
}

fn with_source(body: &str) -> String {
    let source = "%from = getelementptr i32, ptr addrspace(1) %in, i32 %id";
    format!("{LDS}{}", kernel(&format!("{source}\n{body}")))
}

#[test]
fn an_offset_beyond_the_field_counts_in_both_addresses() {
    let (input, body) = (scrambled(1400), load("load.to.lds.p1", 4, 5000) + &read_back(4, 5000));
    passes("gfx942", &with_source(&body), &one_case(&input, &input[1250..1314]));
}

#[test]
fn a_wait_covers_the_loads_before_its_mark_and_no_others() {
    let input = scrambled(256);
    let stage =
        |offset| load("global.load.async.lds", 4, offset) + "call void @llvm.amdgcn.asyncmark()\n";
    for (left, read, is_covered) in
        [(2, 0, true), (1, 1, true), (0, 2, true), (2, 1, false), (3, 0, false)]
    {
        let wait = format!("call void @llvm.amdgcn.wait.asyncmark(i16 {left})\n");
        let body = [stage(0), stage(256), stage(512), wait, read_back(4, 256 * read)].concat();
        let cases = CaseFile::parse(&one_case(&input, &input[64 * read as usize..][..64])).unwrap();
        let runner = Runner::load(with_source(&body).as_bytes(), &Target::new("gfx950").unwrap());
        let verdict = runner.unwrap().run(&cases).unwrap().remove(0);
        assert_eq!(verdict.passed(), is_covered, "{verdict}");
        assert!(is_covered || verdict.to_string().contains("a wait is missing"), "{verdict}");
    }
}

#[test]
fn what_a_processor_lacks_is_refused() {
    refuses("gfx942", &with_source(&load("global.load.lds", 16, 0)), "at most 4 bytes");
    refuses("gfx950", &with_source(&load("global.load.lds", 8, 0)), "1, 2, 4, 12 or 16");
    refuses("gfx1100", &with_source(&load("global.load.lds", 4, 0)), "gfx1100 has no");
}

#[test]
fn gfx950_has_160_kib() {
    let text = kernel(
        "%at = getelementptr i32, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @lds, i32 163584), i32 %id
         store volatile i32 %id, ptr addrspace(3) %at
         %word = load volatile i32, ptr addrspace(3) %at
         store i32 %word, ptr addrspace(1) %mine",
    );
    let (text, ids) = (LDS.replace("2048", "40960") + &text, (0..64).collect::<Vec<_>>());
    agrees_with_llvm(&Target::new("gfx950").unwrap(), &text, &one_case(&[0], &ids));
}
