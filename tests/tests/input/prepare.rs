//! What each step of preparation achieves, and what it must leave alone.

use crate::{prepare, run};
use gisel::Module;
use gisel::ir::{Body, MemFlags, MemOperand, Opcode, op};

fn body(module: &Module) -> &Body {
    &module.functions[module.function_ids()[0]].body
}

fn accesses(module: &Module, opcode: Opcode) -> Vec<MemOperand> {
    let body = body(module);
    let insts = body.blocks().flat_map(|block| body.insts(block));
    insts.filter(|&&inst| body.opcode(inst) == opcode).filter_map(|&inst| body.mem(inst)).collect()
}

fn function(code: &str) -> Module {
    prepare(format!("define i32 @f(i32 %x) {{ {code} }}")).expect(code)
}

#[test]
fn slots_become_registers_unless_their_address_is_needed() {
    let rows = [
        ("store i32 %x, ptr %a", 0, 2),
        ("store <2 x i8> <i8 1, i8 1>, ptr %a", 0, 0x0707_0101),
        (
            "%e = getelementptr i16, ptr %a, i32 %x store i16 5, ptr %e store i8 1, ptr %a",
            0,
            0x0707_0701,
        ),
        ("%e = getelementptr i32, ptr %a, i32 %x store i32 5, ptr %e", 0, 0x0707_0707),
        ("%p = alloca ptr store ptr %a, ptr %p %q = load ptr, ptr %p store i32 3, ptr %q", 0, 3),
        ("store volatile i32 4, ptr %a", 1, 4),
        ("%n = ptrtoint ptr %a to i64 %q = inttoptr i64 %n to ptr store i32 6, ptr %q", 1, 6),
        ("call void @llvm.memset(ptr %a, i8 0, i32 %x, i1 0)", 1, 0x0707_0000),
    ];
    for (code, slots, value) in rows {
        let module = function(&format!(
            "%a = alloca [8 x i32] call void @llvm.memset(ptr %a, i8 7, i32 32, i1 0) \
             {code} %r = load i32, ptr %a ret i32 %r"
        ));
        assert_eq!((body(&module).slots.len(), run(&module, &[2])), (slots, value), "{code}");
    }
}

#[test]
fn only_cheap_and_harmless_branches_become_selects() {
    let rows = [("add i32 %x, 1", 1), ("udiv i32 9, %x", 3), ("load i32, ptr null", 3)];
    for (operation, blocks) in rows {
        let module = function(&format!(
            "e: %c = icmp ne i32 %x, 0 br i1 %c, label %a, label %b \
             a: %y = {operation} br label %j  b: br label %j \
             j: %r = phi i32 [ %y, %a ], [ 5, %b ] ret i32 %r"
        ));
        assert_eq!((body(&module).block_count(), run(&module, &[0])), (blocks, 5), "{operation}");
    }
}

#[test]
fn a_joined_condition_is_not_poisoned_by_the_test_that_was_skipped() {
    let module = function(
        "%small = icmp ult i32 %x, 32 br i1 %small, label %a, label %no \
         a: %bits = lshr i32 5, %x %odd = trunc i32 %bits to i1 br i1 %odd, label %yes, label %no \
         yes: ret i32 1  no: ret i32 0",
    );
    assert_eq!(body(&module).block_count(), 3);
    assert_eq!([0, 1, 2, 99].map(|x| run(&module, &[x])), [1, 0, 1, 0]);
}

#[test]
fn a_long_chain_of_calls_is_inlined() {
    let link = |n| {
        format!(
            "define internal i32 @g{n}(i32 %x) {{ %y = add i32 %x, 1 %r = call i32 @g{}(i32 %y) ret i32 %r }}",
            n + 1
        )
    };
    let module = prepare(format!(
        "define i32 @f() {{ %r = call i32 @g0(i32 0) ret i32 %r }} {} \
         define internal i32 @g20000(i32 %x) {{ ret i32 %x }}",
        (0..20_000).map(link).collect::<String>()
    ));
    let module = module.unwrap();
    assert_eq!((module.function_ids().len(), body(&module).block_count()), (1, 1));
    assert_eq!(run(&module, &[]), 20_000);
}

#[test]
fn flat_pointers_take_the_space_that_all_their_sources_share() {
    let text = "
        @lds = addrspace(3) global [8 x i32] undef
        define amdgpu_kernel void @k(ptr %given, i1 %c) {
        entry:
          %local = addrspacecast ptr addrspace(3) @lds to ptr
          %either = select i1 %c, ptr %given, ptr %local
          %loaded = load ptr, ptr %given
          br label %loop
        loop:
          %p = phi ptr [ %local, %entry ], [ %p1, %loop ]
          %q = phi ptr [ undef, %entry ], [ %q1, %loop ]
          %r = phi ptr [ %given, %entry ], [ %p, %loop ]
          %p1 = getelementptr i32, ptr %p, i64 1
          %q1 = select i1 %c, ptr %q, ptr %given
          store ptr %p, ptr %p1
          store i32 0, ptr %q1
          store i32 0, ptr %r
          store i32 0, ptr %either
          store i32 0, ptr %loaded
          br label %loop
        }";
    let spaces = |text: &str| -> Vec<u8> {
        accesses(&prepare(text).unwrap(), op::G_STORE).iter().map(|mem| mem.space).collect()
    };
    assert_eq!(spaces(text), [3, 1, 0, 0, 0]);
    assert_eq!(spaces(&text.replace("amdgpu_kernel", "")), [3, 0, 0, 0, 0]);
}

#[test]
fn loads_are_marked_only_where_no_write_can_precede() {
    const NONE: MemFlags = MemFlags::empty();
    const FRESH: MemFlags = MemFlags::UNCLOBBERED;
    const FIXED: MemFlags = FRESH.union(MemFlags::INVARIANT);
    let barrier = "call void @llvm.amdgcn.s.barrier()";
    let in_group = r#"fence syncscope("workgroup") acquire"#;
    let rows = [
        ("LOAD %p store i8 0, ptr %q", FRESH),
        ("store i8 0, ptr %q LOAD %p", NONE),
        ("store i8 0, ptr %own LOAD %p", FRESH),
        ("store i8 0, ptr %q LOAD %own", FIXED),
        ("LOAD %own store i8 0, ptr %own", FRESH),
        ("store i8 0, ptr %own LOAD %own", NONE),
        ("%s = select i1 %c, ptr %own, ptr %q store i8 0, ptr %s LOAD %own", NONE),
        ("store ptr %own, ptr %q LOAD %own", NONE),
        ("store i8 0, ptr addrspace(3) null LOAD %p", FRESH),
        ("br label %l l: LOAD %p store i8 0, ptr %q br i1 %c, label %l, label %e e:", NONE),
        ("br label %l l: LOAD %p br i1 %c, label %l, label %e e: store i8 0, ptr %q", FRESH),
        (&format!("{barrier} LOAD %p store i8 0, ptr %q"), FRESH),
        (&format!("{barrier} LOAD %p store i8 0, ptr %q {barrier}"), NONE),
        (&format!("{barrier} LOAD %p store i8 0, ptr %own"), FRESH),
        ("atomicrmw add ptr %own, i32 1 acquire LOAD %p", NONE),
        ("load atomic i32, ptr %q acquire, align 4 LOAD %own", NONE),
        ("load atomic i32, ptr %q acquire, align 4 LOAD %fixed", FIXED),
        ("load atomic i32, ptr %q monotonic, align 4 LOAD %own", FIXED),
        ("load atomic i32, ptr addrspace(3) null acquire, align 4 LOAD %own", NONE),
        ("LOAD %own load atomic i32, ptr %q acquire, align 4", FRESH),
        ("atomicrmw add ptr %q, i32 1 acq_rel LOAD %own", NONE),
        ("cmpxchg ptr %q, i32 1, i32 2 monotonic acquire LOAD %own", NONE),
        ("fence acquire LOAD %p", NONE),
        (r#"fence syncscope("agent") seq_cst LOAD %own"#, NONE),
        (r#"fence syncscope("agent-one-as") acquire LOAD %own"#, NONE),
        ("LOAD %own fence release", FRESH),
        ("br label %l l: LOAD %own fence acquire br i1 %c, label %l, label %e e:", NONE),
        (&format!("{barrier} LOAD %own fence acquire"), NONE),
        (&format!("{barrier} {in_group} LOAD %own"), FIXED),
        (&format!("load volatile i32, ptr %q {in_group} LOAD %own"), NONE),
    ];
    for (code, expected) in rows {
        let code = code.replace("LOAD", "%v = load i8, ptr");
        let text = format!(
            "define amdgpu_kernel void @k(ptr %p, ptr %q, ptr noalias %own, i1 %c, \
             ptr noalias readonly %fixed) {{ \
             {code} store i8 %v, ptr addrspace(3) null ret void }}"
        );
        let loads = accesses(&prepare(text).expect(&code), op::G_LOAD);
        let load = loads.iter().find(|mem| mem.is_simple()).unwrap();
        assert_eq!(load.flags & FIXED, expected, "{code}");
    }
}
