//! Elements of long vectors that a variable chooses.

use crate::select;
use gisel_amdgpu_sim::{Arg, Buffer, Launch};
use gisel_tests::compare::{context, simulate};

const LANES: u32 = 32;

/// Each trip adds one element to another. The indices start at `start`, and pass the end of the vector
/// in trips that then drop their result.
fn kernel(length: usize, element: &str, start: &str) -> String {
    let ty = format!("<{length} x {element}>");
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {{
         entry:
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           %own = getelementptr [32 x i32], ptr addrspace(1) %p, i32 %lane
           %first = load {ty}, ptr addrspace(1) %own, align 4
           br label %loop
         loop:
           %trip = phi i32 [0, %entry], [%next, %loop]
           %i = phi i32 [0, %entry], [%j, %loop]
           %v = phi {ty} [%first, %entry], [%kept, %loop]
           %step = add i32 {start}, 5
           %far = add i32 %i, %step
           %j = and i32 %far, 31
           %back = sub i32 {length}, %trip
           %before = add i32 %back, -1
           %from = call i32 @llvm.smax.i32(i32 %before, i32 0)
           %x = extractelement {ty} %v, i32 %from
           %y = extractelement {ty} %v, i32 %i
           %sum = add {element} %x, %y
           %w = insertelement {ty} %v, {element} %sum, i32 %i
           %is_within = icmp ult i32 %i, {length}
           %kept = select i1 %is_within, {ty} %w, {ty} %v
           %next = add i32 %trip, 1
           %again = icmp ult i32 %next, %n
           br i1 %again, label %loop, label %done
         done:
           store {ty} %kept, ptr addrspace(1) %own, align 4
           ret void
         }}"
    )
}

#[test]
fn a_scalar_index_addresses_registers() {
    for processor in ["gfx803", "gfx942", "gfx1100"] {
        select(processor, &kernel(16, "i32", "0"))
            .has("k", "SI_INDIRECT_SRC_V16")
            .has("k", "SI_INDIRECT_DST_V16");
    }
    select("gfx1100", &kernel(16, "i32", "%lane")).lacks("k", "SI_INDIRECT_DST");
}

#[test]
fn indexed_elements_are_the_interpreters() {
    let shapes = [
        (16, "i32", "0"),
        (11, "i32", "0"),
        (16, "i64", "0"),
        (13, "i32", "%lane"),
        (5, "i64", "%lane"),
    ];
    let bytes: Vec<u8> = (0..128 * LANES).map(|it| (it * it / 7) as u8).collect();
    let args = vec![Arg::Buffer(Buffer::new(bytes)), Arg::Value(vec![12, 0, 0, 0])];
    let launch = Launch::new("k", [LANES, 1, 1], [LANES, 1, 1], args);
    let processors = ["gfx803", "gfx942", "gfx1100", "gfx1201", "gfx1030"];
    for (index, (length, element, start)) in shapes.into_iter().enumerate() {
        for (processor, spills) in
            [(processors[index], false), (processors[(index + 1) % 5], index == 0)]
        {
            let outcome = simulate(
                &mut context(processor, "", spills),
                &kernel(length, element, start),
                &launch,
            );
            assert_eq!(outcome, Ok(()), "{length} x {element} from {start} on {processor}");
        }
    }
}
