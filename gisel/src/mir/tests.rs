use super::*;
use crate::ir::{Initializer, Stage};

static PLAIN: Dialect = Dialect::PLAIN;

const FILE: &str = r#"--- |
  ; gisel MIR 1, input
  target triple = "unknown"
  @table = internal addrspace(1) constant [4 x i8] c"a\00\22\FF", align 4
  @"odd \22name\0A" = protected addrspace(1) global <{ [1 x i8], ptr addrspace(1), [0 x i8], ptr, [0 x i8], i64, [2 x i8] }> <{ [1 x i8] c"x", ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @later, i64 -4), [0 x i8] c"", ptr addrspacecast (ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @table, i64 0) to ptr), [0 x i8] c"", i64 ptrtoint (ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @table, i64 1) to i64), [2 x i8] c"yz" }>, align 8
  @later = external addrspace(1) global [0 x i8], align 1
  @zero = internal global [64 x i8] zeroinitializer, align 16
  @unset = internal global [3 x i8] undef, align 1
  declare ccc { half, <2 x bfloat> } @callee(i7 signext)
  define spir_kernel void @"a: b\0A\C3\A9"(ptr addrspace(1) noalias readonly align 4 %out, ptr byref([12 x i8]) align 4 %"0") "key"="v;#" "flag" !reqd_work_group_size !{i32 64, i32 2, i32 1} { unreachable }
...
---
name: "a: b\U0000000A\U000000E9"
stack:
  - { id: 0, size: 16, alignment: 4 }
body: |
  bb.0:
    %0:_(p1) = G_ARGUMENT 0
    %1:_(i7) = G_CONSTANT -3
    %2:_(i128) = G_CONSTANT -1, 5
    %3:_(f16) = G_FCONSTANT 0x3C00
    %4:_(p2) = G_FRAME_INDEX %stack.0
    %5:_(p1) = G_GLOBAL_VALUE @"odd \22name\0A"
    %6:_(f16), %7:_(<2 x bf16>) = G_CALL @callee, %1
    G_BR %bb.1
  bb.1:
    %8:vector(i32) = PHI %10, %bb.1, %10, %bb.0
    %9:scalar(i32) = G_LOAD %0 :: (volatile invariant unclobbered load (i32), align 2, addrspace 1)
    %10:_(i32) = nuw nsw G_ADD %8, %9
    %11:_(i32) = G_ATOMIC_CMPXCHG %0, %8, %9 :: (load store syncscope("singlethread") acq_rel monotonic (i32), align 4, addrspace 1)
    G_MEMCPY %0, %4, %9 :: (store (i8), align 1, addrspace 1), (load (i8), align 4, addrspace 2)
    %12:mask(i1) = nnan G_FCMP floatpred(une), %3, %6
    %13:_(i1) = G_ICMP intpred(slt), %8, %9
    G_BRCOND %13, %bb.1, %bb.2
  bb.2:
    G_RETURN
...
"#;

fn only_body(module: &Module) -> &Body {
    &module.functions[module.function_ids()[0]].body
}

#[test]
fn a_file_prints_as_it_was_parsed() {
    let module = parse(FILE, &PLAIN).unwrap();
    assert_eq!(print(&module), FILE);
    assert!(module.function_named("a: b\né").is_some());
    let table = &module.globals[module.global_ids()[0]];
    let bytes = b"a\0\"\xff".to_vec();
    assert_eq!(table.initializer, Initializer::Data { bytes, relocations: Vec::new() });
}

#[test]
fn a_file_as_users_save_it_means_the_same() {
    let spaced = FILE.replace(", %", " ,\t%").replace("bb.2:", "bb.2.exit:  ; the end\n");
    let saved = format!("\u{feff}# comment\n\n{}", spaced.replace('\n', " \r\n").trim_end());
    assert!(is_mir(saved.as_bytes()));
    assert_eq!(print(&parse(&saved, &PLAIN).unwrap()), FILE);
}

#[test]
fn llvms_mir_is_named_as_such() {
    let function = "name: f\nbody: |\n  bb.0:\n    S_ENDPGM 0\n...\n";
    let module = "--- |\n  ; ModuleID = 'f.ll'\n  define void @f() { ret void }\n...\n---\n";
    for start in [
        "",
        "...\n",
        "; XFAIL: *\n---\n",
        "---\n",
        "# RUN: llc\n\n--- # f\n",
        "--- |\n...\n---\n",
        "--- |+\n",
        module,
    ] {
        let text = format!("{start}{function}");
        let error = parse(&text, &PLAIN).unwrap_err();
        assert!(is_mir(text.as_bytes()) && error.kind() == crate::ErrorKind::Unsupported, "{text}");
        assert!(error.message().starts_with("this looks like LLVM's MIR"), "{text}: {error}");
    }
}

#[test]
fn no_prefix_of_a_file_panics() {
    let failures = (0..FILE.len()).filter(|&end| parse(&FILE[..end], &PLAIN).is_err()).count();
    assert!(failures > FILE.len() / 2);
}

#[test]
fn a_bare_body_gets_a_signature_and_numbers() {
    let text = "%x:_(i64) = G_ARGUMENT 1\n%7:_(f32) = G_FCONSTANT float 1.5\n\
                %w:_(i72) = G_CONSTANT -2\nG_RETURN %x, %7";
    let module = parse_body(text, &PLAIN, Stage::Translated).unwrap();
    let function = &module.functions[module.function_ids()[0]];
    assert_eq!(function.params[1].ty, crate::Type::I64);
    assert_eq!(function.results, [crate::Type::I64, crate::Type::F32]);
    assert_eq!(
        print_body(only_body(&module)),
        "bb.0:\n  %0:_(i64) = G_ARGUMENT 1\n  %1:_(f32) = G_FCONSTANT 0x3FC00000\n  \
         %2:_(i72) = G_CONSTANT -2, 255\n  G_RETURN %0, %1\n"
    );
}

#[test]
fn selected_operands_print_as_they_were_parsed() {
    let text = "bb.0:\n  %0:class1 = COPY $r4, implicit $r9\n  \
                %1:class2 = REG_SEQUENCE %0.sub1_sub2, %subreg.sub0_sub1\n  $r0 = COPY %1\n";
    let module = parse_body(text, &PLAIN, Stage::Selected).unwrap();
    assert_eq!(print_body(only_body(&module)), text);
}

#[test]
fn errors_point_at_their_cause() {
    for (from, to, at, message) in [
        ("MIR 1", "MIR 2", "; gisel", "this is version 2 of the format, and 1 is known"),
        ("G_ADD", "G_PLUS", "G_PLUS", "expected an opcode"),
        ("G_BR %bb.1", "G_BR %bb.9", "9\n  bb.1", "no block has this number"),
        ("-3", "-65", "-65", "the number does not fit 7 bits"),
        ("@callee, ", "@caller, ", "@caller", "no symbol has this name"),
        ("(i7) =", "(i1025) =", "i1025", "expected a type"),
        ("align 2", "align 3", "3, addrspace", "an alignment is a power of two up to 2^32"),
        ("@zero", "@table", "@table = internal g", "another symbol has this name"),
        ("%13:", "%99999999999:", "99999999999", "expected a register number of at most"),
    ] {
        let text = FILE.replacen(from, to, 1);
        let error = parse(&text, &PLAIN).unwrap_err();
        assert!(error.message().starts_with(message), "{to}: {error}");
        assert_eq!(error.loc().offset(), text.find(at), "{to}");
    }
}
