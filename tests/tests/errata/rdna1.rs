//! The errata of gfx1010 to gfx1013 that programs can meet.

use super::*;

fn statement(lines: &str) -> String {
    format!("call void asm sideeffect \"{}\", \"\"()", lines.replace('\n', "\\0A"))
}

#[test]
fn no_branch_has_the_offset_3f() {
    // The inner branch jumps over `inner` words. Its padding may give the outer one that offset.
    for (inner, outer, pads) in [(62, 10, 0), (63, 0, 1), (64, 0, 0), (60, 2, 1), (20, 41, 0)] {
        let fill = |count| format!(".rept {count}\ns_sleep 0\n.endr");
        let text = format!(
            "s_cbranch_scc0 2f\ns_cbranch_scc1 1f\n{}\n1:\n{}\n2:",
            fill(inner),
            fill(outer)
        );
        let ir = kernel(&statement(&text));
        assert_eq!(count(&checked(context("gfx1010"), &ir), "s_nop"), pads, "{inner} {outer}");
        assert_eq!(count(&checked(context("gfx1030"), &ir), "s_nop"), 0);
    }
    // Two branches overlap, and only the padding of the second gives the first that offset.
    let text = "s_cbranch_scc0 1f\ns_cbranch_scc1 2f\n.rept 61\ns_sleep 0\n.endr\n1:\ns_sleep 0\ns_sleep 0\n2:";
    let ir = kernel(&statement(text));
    assert_eq!(count(&checked(context("gfx1010"), &ir), "s_nop"), 2);
    let Some(llvm) = Llvm::find() else { return };
    let code = |object: Vec<u8>| {
        let file = object::File::parse(&*object).unwrap();
        use object::{Object, ObjectSection};
        file.section_by_name(".text").unwrap().data().unwrap().to_vec()
    };
    let assembly = context("gfx1010").compile_assembly(&ir).unwrap().text;
    let ours = context("gfx1010").compile_object(&ir).unwrap().bytes;
    assert_eq!(code(ours), code(llvm.assemble(&assembly, "gfx1010").unwrap()));
}

#[test]
fn the_prefetch_hint_is_dropped() {
    let ir = kernel(&statement("s_inst_prefetch 1"));
    let hints = |processor| count(&checked(context(processor), &ir), "s_inst_prefetch");
    assert_eq!(["gfx1010", "gfx10-1-generic", "gfx1030"].map(hints), [0, 0, 1]);
}

/// A flat pointer to the work-item's words, of which the compiler knows nothing.
const FLAT: &str = "%cast = addrspacecast ptr addrspace(1) %at to ptr
    %flat = call ptr asm \"\", \"=v,0\"(ptr %cast)";

#[test]
fn a_flat_access_has_no_offset() {
    let ir = kernel(&format!(
        "{FLAT}
         %next = getelementptr inbounds i32, ptr %flat, i32 1
         store i32 77, ptr %next"
    ));
    for (processor, offsets) in [("gfx1010", 0), ("gfx1030", 1)] {
        assert_eq!(count(&checked(context(processor), &ir), "offset:4"), offsets);
        assert_eq!(run(processor, &ir, |_, _| 1)[5][..3], [1, 77, 1]);
    }
}

#[test]
fn wide_local_and_flat_accesses_are_aligned_in_wgp_mode() {
    for (ty, words) in [("i64", 2), ("<3 x i32>", 3), ("<4 x i32>", 4)] {
        for align in [1, 4, 8] {
            let ir = "@lds = addrspace(3) global [64 x [32 x i8]] poison, align 16\n".to_owned()
                + &kernel(&format!(
                    "{FLAT}
                     %from = getelementptr i8, ptr %flat, i32 {align}
                     %v = load {ty}, ptr %from, align {align}
                     %local = getelementptr [32 x i8], ptr addrspace(3) @lds, i32 %id, i32 {align}
                     store volatile {ty} %v, ptr addrspace(3) %local, align {align}
                     %w = load volatile {ty}, ptr addrspace(3) %local, align {align}
                     %to = getelementptr i8, ptr %from, i32 32
                     store {ty} %w, ptr %to, align {align}"
                ));
            let word = |item: usize, word: usize| 0x0101_0101 * word as u32 + item as u32;
            for setting in ["gfx1010", "gfx1010+cumode"] {
                let bytes = run(setting, &ir, word)[7].map(u32::to_le_bytes).concat();
                assert_eq!(bytes[align..][..4 * words], bytes[32 + align..][..4 * words]);
            }
            let loads = |setting| count(&checked(context(setting), &ir), "flat_load");
            assert_eq!(loads("gfx1010+cumode"), 1);
            assert_eq!(loads("gfx1010"), words.div_ceil(align.max(4) / 4), "{ty} {align}");
        }
    }
}

#[test]
fn a_function_does_not_return_between_lds_and_vector_memory() {
    let ir = "define void @f(ptr addrspace(3) %p) { store i32 1, ptr addrspace(3) %p ret void }";
    let waits = |processor| {
        count(&instructions(&context(processor).compile_assembly(ir).unwrap().text), "vscnt")
    };
    assert_eq!(["gfx1010", "gfx1030"].map(waits), [1, 0]);
}
