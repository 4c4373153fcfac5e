//! Line tables, as LLVM's tools read them.

use crate::options::{context, inspect};
use gisel_amdgpu::{Context, Options, Target, disassemble};
use gisel_tests::llvm::Llvm;
use gisel_tests::{clients, corpus, sample_in};

/// Each line of the source becomes an instruction of its own kind.
const SOURCE: &str = r#"
    define internal float @inner(float %x) !dbg !3 {
      %y = call float @llvm.floor.f32(float %x), !dbg !DILocation(line: 31, column: 1, scope: !3)
      ret float %y
    }
    define amdgpu_kernel void @k(ptr addrspace(1) inreg %p, i32 inreg %n) !dbg !2 {
    entry:
      br label %loop
    loop:
      %i = phi i32 [ 0, %entry ], [ %next, %loop ]
      %a = load volatile float, ptr addrspace(1) %p, !dbg !DILocation(line: 11, column: 2, scope: !2)
      %b = call float @inner(float %a), !dbg !DILocation(line: 12, scope: !2)
      %c = call float @outer(float %b), !dbg !DILocation(line: 13, scope: !4)
      %d = call float asm "v_fract_f32 $0, $1", "=v,v"(float %c), !dbg !DILocation(line: 14, scope: !2)
      %e = call float @outer(float %d), !dbg !DILocation(line: 15, scope: !2)
      store volatile float %e, ptr addrspace(1) %p, !dbg !DILocation(line: 16, scope: !2)
      %next = add i32 %i, 1
      %more = icmp ult i32 %next, %n
      br i1 %more, label %loop, label %end, !dbg !DILocation(line: 17, scope: !2)
    end:
      ret void, !dbg !DILocation(line: 18, scope: !2)
    }
    define amdgpu_kernel void @plain() { ret void }
    declare float @outer(float)
    !0 = !DIFile(filename: "k.c", directory: "/src")
    !1 = !DIFile(filename: "/include/\C3\A9.h", directory: "")
    !2 = distinct !DISubprogram(name: "k", file: !0, line: 10, flags: DIFlagA | DIFlagB)
    !3 = distinct !DISubprogram(name: "inner", file: !1, line: 30)
    !4 = distinct !DILexicalBlock(scope: !2, file: !0, line: 13)"#;

const LIBRARY: &str =
    "define float @outer(float %x) { %y = call float @llvm.ceil.f32(float %x) ret float %y }";

/// Each instruction's mnemonic, with the file and line that `llvm-objdump` shows before it.
fn attributed(object: &[u8]) -> Option<Vec<(String, String)>> {
    let (mut all, mut place) = (Vec::new(), "");
    let listing = inspect("llvm-objdump", &["-d", "-l"], object)?;
    for line in listing.lines() {
        match (line.strip_prefix("; /"), line.strip_prefix('\t')) {
            (Some(_), _) => place = &line[2..],
            (_, Some(code)) => all.push((code.split(' ').next()?.into(), place.into())),
            _ => {}
        }
    }
    Some(all)
}

#[test]
fn instructions_have_the_lines_that_made_them() {
    let expected = [
        ("global_load", "/src/k.c:11"),
        ("v_floor", "/include/é.h:31"),
        ("v_ceil", "/src/k.c:13"),
        ("v_fract", "/src/k.c:14"),
        ("v_ceil", "/src/k.c:15"),
        ("global_store", "/src/k.c:16"),
        ("s_cbranch", "/src/k.c:17"),
        ("s_endpgm", "/src/k.c:18"),
    ];
    for processor in ["gfx942", "gfx1100"] {
        let target = Target::new(processor).unwrap().with_library(LIBRARY).unwrap();
        let (mut context, mut options) = (Context::new(&target), Options::default());
        options.line_tables = true;
        context.set_options(options);
        let (object, assembly) = context.compile_object_and_assembly(SOURCE).unwrap();
        let Some(mut found) = attributed(&object.bytes) else { return };
        found.retain(|(mnemonic, _)| expected.iter().any(|it| mnemonic.starts_with(it.0)));
        assert!(found.len() >= expected.len());
        for ((mnemonic, place), (start, line)) in found.iter().zip(expected) {
            assert!(mnemonic.starts_with(start) && place == line, "{found:?}");
        }

        // The assembler makes the same rows of the `.loc` directives.
        let Some(llvm) = Llvm::find() else { return };
        let rows = |object: &[u8]| {
            let table = inspect("llvm-dwarfdump", &["--debug-line"], object).unwrap();
            let rows = table.lines().filter(|it| it.starts_with("0x") && !it.contains("end_seq"));
            // Both have the code at a multiple of 256.
            rows.map(|row| {
                row.split_whitespace().take(4).collect::<Vec<_>>().join(" ")[16..].into()
            })
            .collect::<Vec<String>>()
        };
        assert_eq!(rows(&llvm.assemble(&assembly.text, processor).unwrap()), rows(&object.bytes));
    }
}

#[test]
fn tables_verify_and_change_no_code() {
    let (Some(corpus), Some(clients)) = (corpus(), clients()) else { return };
    let mut checked = 0;
    for path in [corpus.join("triton-verbatim"), clients.join("production")]
        .iter()
        .flat_map(|it| sample_in(it))
    {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let processor = name.rfind("gfx").map_or("gfx1100", |start| &name[start..]);
        let text = std::fs::read_to_string(&path).unwrap();
        let Ok(plain) = context(processor, |_| {}).compile_object(&text) else { continue };
        let object = context(processor, |it| it.line_tables = true).compile_object(&text).unwrap();
        assert_eq!(disassemble(&object.bytes), disassemble(&plain.bytes), "{name}");
        assert_eq!(object.kernels, plain.kernels);
        let Some(report) = inspect("llvm-dwarfdump", &["--verify"], &object.bytes) else { return };
        assert!(
            report.ends_with("No errors.\n") && !report.contains("warning"),
            "{name}: {report}"
        );
        checked += usize::from(object.bytes.len() > plain.bytes.len());
    }
    assert!(checked >= 2, "{checked}");
}

#[test]
fn threads_give_the_same_tables() {
    let kernel = |number| {
        let store = |line| {
            format!(
                "store volatile i32 {line}, ptr %p, !dbg !DILocation(line: {line}, scope: !0)\n"
            )
        };
        let code: String = (1..600).map(store).collect();
        format!("define amdgpu_kernel void @k{number}(ptr %p) !dbg !0 {{ {code} ret void }}\n")
    };
    let text = (0..3).map(kernel).collect::<String>()
        + "!0 = !DISubprogram(file: !DIFile(filename: \"k.c\"), line: 1)";
    let mut context = context("gfx1100", |it| it.line_tables = true);
    let alone = context.compile_object_and_assembly(&text).unwrap();
    assert!(alone.1.text.split("\n\t.protected k").skip(1).all(|it| it.contains(".loc 1 599 ")));
    assert_eq!(alone.0.kernels.len(), 3);
    context.set_jobs(3.try_into().unwrap());
    assert!(context.compile_object_and_assembly(&text).unwrap() == alone);
}

#[test]
fn debug_information_that_makes_no_sense_gives_no_lines() {
    let kernel = "define amdgpu_kernel void @k() !dbg !0 { ret void, !dbg !0 }\n!0 = ";
    let nodes =
        ["!{}", "!DISubprogram(line: x)", "!DISubprogram(file: !0 line)", "!DILocation(scope: !9)"];
    for text in nodes.map(|node| [kernel, node].concat()) {
        let plain = context("gfx1100", |_| {}).compile_object(&text).unwrap();
        assert!(
            context("gfx1100", |it| it.line_tables = true).compile_object(&text).unwrap() == plain
        );
    }
}
