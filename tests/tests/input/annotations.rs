//! The table of annotations: the manual shows it, a hint changes nothing, and a refusal is an error.

use crate::linking::{context, mir};
use gisel::ir::{Annotation, Treatment};
use gisel_amdgpu::target::annotations::ANNOTATIONS;
use gisel_amdgpu::{ErrorKind, Stage};
use std::fmt::Write;

/// A module that has one annotation, or `None` for one that has no spelling of its own here.
type Spell = fn(&str) -> Option<String>;

fn kernel(params: &str, attributes: &str, call: &str, rest: &str) -> Option<String> {
    Some(format!(
        "define internal void @f(ptr addrspace(1) {params} %p) {{ store i32 1, ptr addrspace(1) %p ret void }}
         define amdgpu_kernel void @k(ptr addrspace(1) %p) {attributes} {{
           call void @f(ptr addrspace(1) %p) {call}
           ret void
         }}
         {rest}"
    ))
}

fn symbol(name: &str) -> Option<String> {
    match name {
        "alias" | "ifunc" => kernel("", "", "", &format!("@a = {name} void (), ptr @f")),
        "personality" | "prefix" | "prologue" => kernel("", &format!("{name} i32 0"), "", ""),
        "gc" | "partition" => kernel("", &format!("{name} \"x\""), "", ""),
        "comdat" => kernel("", name, "", "$k = comdat any"),
        "code_model" => kernel("", "", "", "@v = internal global i32 0, code_model \"large\""),
        "llvm.global.annotations" => {
            kernel("", "", "", &format!("@{name} = appending global [1 x ptr] [ptr @f]"))
        }
        _ => kernel("", "", "", &format!("@v = internal {name} global i32 0")),
    }
}

#[rustfmt::skip]
fn places() -> [(&'static str, &'static [Annotation], Spell); 12] {
    let table = &ANNOTATIONS;
    [
        ("Triples", table.triples, |_| None),
        ("Data layout", table.data_layout, |it| kernel("", "", "", &format!("target datalayout = \"{it}\""))),
        ("Functions and variables", table.symbols, symbol),
        ("Function attributes", table.function_keywords, |it| kernel("", "#0", "", &format!("attributes #0 = {{ {it} }}"))),
        ("String attributes", table.function_strings, |it| kernel("", &format!("\"{it}\"=\"1\""), "", "")),
        ("`\"target-features\"`", table.features, |it| kernel("", &format!("\"target-features\"=\"+{it}\""), "", "")),
        ("Parameter attributes", table.parameters, |it| kernel(&if it.contains('-') { format!("\"{it}\"") } else { it.into() }, "", "", "")),
        ("Calls", table.calls, |it| match it {
            "convergencectrl" | "deopt" => kernel("", "", &format!("[ \"{it}\"() ]"), ""),
            "noinline" | "convergent" => kernel("", "", it, ""),
            _ => kernel("", "", "", "").map(|text| text.replace("call void", &format!("{it} call void"))),
        }),
        ("Metadata on functions", table.function_metadata, |it| kernel("", &format!("!{it} !{{}}"), "", "")),
        ("Other metadata", table.other_metadata, |it| kernel("", "", &format!(", !{it} !{{}}"), "")),
        ("Named metadata", table.named_metadata, |it| kernel("", "", "", &format!("!{it} = !{{}}"))),
        ("Module flags", table.module_flags, |it| kernel("", "", "", &format!("!llvm.module.flags = !{{!0}} !0 = !{{i32 1, !\"{it}\", i32 1}}"))),
    ]
}

#[test]
fn hints_change_nothing_and_refusals_are_errors() {
    let mut context = context("gfx1100");
    let plain = context.compile_object(kernel("", "", "", "").unwrap());
    assert!(plain.is_ok());
    for (place, rows, spell) in places() {
        for row in rows.iter().filter(|row| row.treatment != Treatment::Honoured) {
            for name in row.names {
                let outcome = context.compile_object(spell(&name.replace('*', "0")).unwrap());
                match row.treatment {
                    Treatment::Refused => {
                        assert_eq!(
                            outcome.map(drop).map_err(|it| it.kind()),
                            Err(ErrorKind::Unsupported),
                            "{place}: {name}"
                        );
                    }
                    _ => assert!(outcome == plain, "{place}: {name}: {:?}", outcome.err()),
                }
            }
        }
    }
}

#[test]
fn no_name_has_two_treatments() {
    for (place, rows, _) in places() {
        for (row, name) in rows.iter().flat_map(|row| row.names.iter().map(move |name| (row, name)))
        {
            for other in
                [Treatment::Honoured, Treatment::Hint, Treatment::Dropped, Treatment::Refused]
            {
                let found = Annotation::find(rows, other, name.as_bytes());
                assert_eq!(found.is_some(), other == row.treatment, "{place}: {name}");
            }
        }
    }
}

#[test]
fn what_cannot_be_honoured_is_an_error() {
    let store = |rest| {
        format!(
            "define amdgpu_kernel void @k() {{ store volatile i32 1, ptr addrspace(1) @v ret void }}\n@v = addrspace(1) global i32 0, {rest}"
        )
    };
    let attributes = |text| kernel("", text, "", "").unwrap();
    let cases = [
        (store("section \"table\""), "the section \"table\""),
        (store("!absolute_symbol !{i64 8, i64 9}"), "only local and region"),
        (store("!absolute_symbol !{i64 8, i64 16}"), "more than one address"),
        (attributes("section \"hot\""), "the section \"hot\""),
        (attributes("align 512"), "aligned to at most 256"),
        (attributes(r#""amdgpu-flat-work-group-size"="64""#), "cannot be \"64\""),
        (attributes(r#""denormal-fp-math"="flush""#), "cannot be \"flush\""),
        (attributes(r#""amdgpu-lds-size"="70000""#), "70000 bytes of local"),
        (attributes(r#""amdgpu-dynamic-vgpr-block-size"="16""#), "dynamic VGPRs"),
        (r#"target datalayout = "e-i64:32""#.into(), "`i64:32`"),
        (r#"target datalayout = "e-v96:32""#.into(), "`v96:32`"),
        (
            r#"define void @f() "target-features"="+enable-flat-scratch" { ret void }"#.into(),
            "+enable-flat-scratch",
        ),
        ("define amdgpu_gfx inreg i32 @f() { ret i32 0 }".into(), "`inreg` result"),
        (
            r#"target triple = "amdgcn--"
               define amdgpu_kernel void @k(ptr addrspace(1) %p) {
                 %v = load volatile <128 x i32>, ptr addrspace(1) %p
                 store volatile <128 x i32> %v, ptr addrspace(1) %p
                 ret void
               }"#
            .into(),
            "the kernel spills",
        ),
    ];
    for (ir, cause) in cases {
        let error = context("gfx900").compile_object(&ir).map(drop).unwrap_err();
        assert!(
            error.to_string().contains(cause) && error.loc().offset().is_some(),
            "{ir}: {error}"
        );
    }
}

#[test]
fn in_mir_an_attribute_that_cannot_be_honoured_counts_for_nothing() {
    let ir = r#"define amdgpu_kernel void @k() "first" { ret void }
                define float @f(float %x) "second" { ret float %x }"#;
    let xnack = [r#""target-features"="+xnack""#, r#""target-features"="-xnack""#];
    let alike = [
        r#""amdgpu-flat-work-group-size"="64""#,
        r#""amdgpu-waves-per-eu"="many""#,
        r#""amdgpu-max-num-workgroups"="3""#,
        r#""amdgpu-ieee"="0""#,
        r#""denormal-fp-math"="flush""#,
        r#""amdgpu-dynamic-vgpr-block-size"="16""#,
        r#""target-features"="+precise-memory,+wavefrontsize16""#,
        r#""target-features"="+enable-flat-scratch""#,
    ];
    let mut context = context("gfx90a");
    let plain = context.compile_object(ir).unwrap();
    let spell = |text: &str, [first, second]: [&str; 2]| {
        text.replace("\"first\"", first).replace("\"second\"", second)
    };
    for stage in [Stage::Input, Stage::Translated, Stage::Legalized, Stage::Selected] {
        let text = mir(&mut context, ir, stage);
        let disputed = Some(xnack).filter(|_| stage != Stage::Selected);
        for pair in alike.into_iter().map(|it| [it; 2]).chain(disputed) {
            assert!(context.compile_object(spell(ir, pair)).is_err(), "{pair:?}");
            assert!(context.compile_object(spell(&text, pair)).unwrap() == plain, "{pair:?}");
        }
    }
}

#[test]
fn the_last_of_two_attributes_holds() {
    let ir = kernel("", r#""denormal-fp-math"="ieee" "denormal-fp-math"="preserve-sign""#, "", "");
    let module = context("gfx900").read(ir.unwrap()).unwrap();
    let kernel = module.functions.values().find(|it| it.name == "k").unwrap();
    assert_eq!(kernel.attribute("denormal-fp-math"), Some("preserve-sign"));
}

#[test]
fn the_manual_shows_the_table() {
    const START: &str = "| Where | Name | Treatment | Note |\n| --- | --- | --- | --- |\n";
    let mut table = String::new();
    for (mut place, rows, _) in places() {
        for row in rows {
            let names = row.names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>();
            let (place, treatment) = (std::mem::take(&mut place), row.treatment);
            writeln!(table, "| {place} | {} | {treatment:?} | {} |", names.join(", "), row.note)
                .unwrap();
        }
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/user/input.md");
    let page = std::fs::read_to_string(path).unwrap().replace('\r', "");
    let (before, rest) = page.split_once(START).unwrap();
    let expected = [before, START, &table, &rest[rest.find("\n## ").unwrap()..]].concat();
    if std::env::var_os("GISEL_BLESS").is_some() {
        return std::fs::write(path, expected).unwrap();
    }
    assert!(
        page == expected,
        "docs/user/input.md is out of date; run this test with GISEL_BLESS=1"
    );
}
