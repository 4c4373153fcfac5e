//! Bitcode gives what its text does.

use gisel::limits::MAX_NESTING;
use gisel_amdgpu::{Context, Error, ErrorKind, Options, Target, disassemble, text_of};
use gisel_tests::fuzz::{bitcode_files, bitcode_seeds};
use gisel_tests::llvm::Llvm;
use gisel_tests::respell::for_llvm_22;
use gisel_tests::{clients, corpus, sample_in};
use std::fs;

fn context(processor: &str) -> Context {
    let mut context = Context::new(&Target::new(processor).unwrap());
    let mut options = Options::default();
    options.line_tables = true;
    context.set_options(options);
    context
}

fn assemble(llvm: &Llvm, text: &str) -> Result<Vec<u8>, String> {
    llvm.run("llvm-as", &[], text.as_bytes(), "ll")
}

fn refusal(input: impl AsRef<[u8]>) -> Error {
    context("gfx1100").compile_object(input).unwrap_err()
}

#[test]
fn every_release_gives_the_object_of_its_text() {
    let mut context = context("gfx1100");
    for path in bitcode_files() {
        let text = fs::read(path.with_extension("").with_extension("ll")).unwrap();
        let expected = context.compile_object_and_assembly(text).unwrap();
        let found = context.compile_object_and_assembly(fs::read(&path).unwrap()).unwrap();
        assert_eq!(found.1.text, expected.1.text, "{path:?}");
        assert!(found.0 == expected.0, "{path:?}");
    }
}

#[test]
fn real_modules_give_the_code_of_their_text() {
    let (Some(llvm), Some(corpus), Some(clients)) = (Llvm::find(), corpus(), clients()) else {
        return;
    };
    let folders = [corpus, clients].into_iter().flat_map(|it| it.read_dir().unwrap());
    let folders = folders.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let (mut context, mut compiled) = (context("gfx942"), 0);
    for path in folders.flat_map(|folder| sample_in(&folder)) {
        let text = for_llvm_22(&fs::read_to_string(&path).unwrap());
        let Ok(bitcode) = assemble(&llvm, &text) else { continue };
        match (context.compile_object(&text), context.compile_object(&bitcode)) {
            (Ok(expected), Ok(found)) if expected == found => compiled += 1,
            (Err(expected), Err(found)) => assert_eq!(expected.kind(), found.kind(), "{path:?}"),
            // LLVM fills in alignments, and renames intrinsics. Its own text shows the module then.
            (_, found) => {
                let theirs = llvm.run("llvm-dis", &[], &bitcode, "bc").unwrap();
                assert!(context.compile_object(theirs) == found, "{path:?}");
            }
        }
    }
    assert!(compiled >= 10, "{compiled}");
}

#[test]
fn a_wrapper_and_padding_change_nothing() {
    let bitcode = &bitcode_seeds()[0];
    let header = [0x0B17_C0DE, 0, 20, bitcode.len() as u32, 0].map(u32::to_le_bytes);
    let expected = text_of(bitcode).unwrap();
    for file in [[header.as_flattened(), bitcode, b"other"], [&[], bitcode, &[0; 12]]] {
        assert!(text_of(&file.concat()).unwrap() == expected);
    }
}

#[test]
fn a_file_that_is_cut_short_is_invalid_at_a_byte() {
    let bitcode = &bitcode_seeds()[0];
    for len in (4..bitcode.len()).step_by(7) {
        let error = text_of(&bitcode[..len]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid, "{len}");
        assert!(error.message().starts_with("the bitcode is malformed at byte "), "{error}");
    }
}

#[test]
fn an_error_names_the_function_and_the_instruction_as_llvm_does() {
    let Some(llvm) = Llvm::find() else { return };
    let text = "
        define amdgpu_kernel void @first() { ret void }
        define amdgpu_kernel void @second(ptr addrspace(1), i32 %n) {
          add i32 %n, 1
          br label %3
          call i32 @absent(i32 %2), !hint !{}
          store i32 %4, ptr addrspace(1) %0
          ret void
        }
        declare i32 @absent(i32)";
    let bitcode = assemble(&llvm, text).unwrap();
    let (error, statement) = (refusal(&bitcode), "%4 = call i32 @absent(i32 %2)");
    assert!(error.message().ends_with(&format!("(in `@second`, at `{statement}`)")), "{error}");
    let theirs = llvm.run("llvm-dis", &[], &bitcode, "bc").unwrap();
    assert!(String::from_utf8(theirs).unwrap().contains(statement));

    let ours = disassemble(&bitcode).unwrap();
    let (line, column) = error.loc().line_and_column(&ours).unwrap();
    assert!(ours.lines().nth(line - 1).unwrap()[column - 1..].starts_with(statement));
}

#[test]
fn refusals_and_limits_are_those_of_text() {
    let Some(llvm) = Llvm::find() else { return };
    let function = |rest: &str, code: &str| format!("define void @f{rest} {{\n{code}\nret void }}");
    let deep =
        |depth| format!("@g = global {}i8{} undef", "[1 x ".repeat(depth), "]".repeat(depth));
    let texts = [
        "target triple = \"x86_64-linux\"".into(),
        "target datalayout = \"E\"".into(),
        "module asm \"s_nop 0\"".into(),
        "@g = thread_local global i32 0".into(),
        "@g = global fp128 0xL00000000000000000000000000000001".into(),
        "@g = global i2048 5".into(),
        "@g = ifunc void (), ptr @f define ptr @f() { ret ptr null }".into(),
        "declare void @f(target(\"spirv.Event\"))".into(),
        "declare void @f(<vscale x 2 x i32>)".into(),
        "define cc200 void @f() { ret void }".into(),
        function("() naked", ""),
        function("() gc \"shadow-stack\"", ""),
        function("() \"runtime-handle\"", ""),
        function("(ptr swiftself %p)", ""),
        function("()", "fence syncscope(\"galaxy\") acquire"),
        function("()", "call void @f() [ \"deopt\"(i32 1) ]"),
        function("(ptr %p)", "indirectbr ptr %p, [label %a]\na:"),
        function("(i1 %c)", "br i1 %c, label %a, label %b\na: indirectbr ptr null, []\nb:"),
        function(
            "(i1 %c)",
            "br i1 %c, label %a, label %b\na: callbr void asm \"\", \"\"() to label %b []\nb:",
        ),
        function("(ptr %p)", "store ptr blockaddress(@f, %a), ptr %p\nbr label %a\na:"),
        deep(MAX_NESTING + 1),
    ];
    for text in texts {
        let (expected, found) = (refusal(&text), refusal(assemble(&llvm, &text).unwrap()));
        assert_eq!(found.kind(), expected.kind(), "{text}");
        assert!(found.message().starts_with(expected.message()), "{text}\n{found}");
    }
}

/// A file whose one block has codes of 3 bits, and these values with their widths.
fn module_of(fields: &[(u64, u32)]) -> Vec<u8> {
    let bits = fields.iter().flat_map(|&(value, width)| (0..width).map(move |it| value >> it & 1));
    let mut bits: Vec<u64> = bits.chain([0; 3]).collect();
    bits.resize(bits.len().next_multiple_of(32), 0);
    let header = [1 | 8 << 2 | 3 << 10, bits.len() as u32 / 32].map(u32::to_le_bytes);
    let bytes = bits.chunks(8).map(|byte| byte.iter().rfold(0, |all, &bit| all << 1 | bit as u8));
    b"BC\xC0\xDE".iter().chain(header.as_flattened()).copied().chain(bytes).collect()
}

#[test]
fn a_small_file_cannot_stand_for_unbounded_work() {
    // An abbreviation whose array has literals, and a record with 2^40 of those.
    let mut fields = vec![(2, 3), (3, 5), (1, 1), (16, 8), (0, 1), (3, 3), (1, 1), (0, 8), (4, 3)];
    fields.extend([(32, 6); 8].into_iter().chain([(1, 6)]));
    assert_eq!(refusal(module_of(&fields)).kind(), ErrorKind::Limit);

    // Bitcode has a constant once, and text has it at each use.
    let Some(llvm) = Llvm::find() else { return };
    let name = "n".repeat(1 << 16);
    let uses = "call void @g()\n".repeat(1100);
    let text = format!("declare void @g() define void @f() {{ {uses} ret void }}");
    let rename = format!("function: {{ source: g, target: {name} }}");
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("map"), rename).unwrap();
    let map = format!("-rewrite-map-file={}", folder.path().join("map").display());
    let bitcode =
        llvm.run("opt", &["-passes=rewrite-symbols", &map], text.as_bytes(), "ll").unwrap();
    assert!(bitcode.len() < 1 << 18);
    assert_eq!(refusal(bitcode).kind(), ErrorKind::Limit);
}
