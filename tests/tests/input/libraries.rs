//! A target's libraries.

use gisel::ir::Linkage;
use gisel_amdgpu::{Context, Error, ErrorKind, FpContract, Options, Stage, Target};
use gisel_amdgpu_run::{CaseFile, Runner};
use gisel_tests::is_full_run;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn target(processor: &str, libraries: &[&str]) -> Target {
    libraries.iter().try_fold(Target::new(processor).unwrap(), Target::with_library).unwrap()
}

/// A kernel that stores `@f(7)`, after `rest`.
fn caller(rest: &str) -> String {
    format!(
        "{rest}
         define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
           %x = call i32 @f(i32 7)
           store i32 %x, ptr addrspace(1) %out
           ret void
         }}"
    )
}

const DECLARED: &str = "declare i32 @f(i32)";

#[track_caller]
fn check(target: &Target, module: &str, expected: u32) {
    let hex = format!("{:08x}", expected.swap_bytes());
    let cases = format!(
        r#"{{"cases": [{{"name": "", "kernel": "k", "grid": [1, 1, 1], "group": [1, 1, 1], "args":
            [{{"kind": "buffer", "size": 4, "expect": {{"type": "i32", "hex": "{hex}"}}}}]}}]}}"#
    );
    let mut runner = Runner::load(module.as_bytes(), target).unwrap();
    let verdict = runner.run(&CaseFile::parse(&cases).unwrap()).unwrap().remove(0);
    assert!(verdict.passed(), "{verdict}");
}

fn refusal(libraries: &[&str], module: &str) -> Error {
    Context::new(&target("gfx1100", libraries)).compile_object(module).unwrap_err()
}

/// `@name` gives its argument's `@callee`, or that itself, plus `addend`.
fn adder(linkage: &str, name: &str, callee: Option<&str>, addend: u32) -> String {
    let first = callee.map_or("add i32 %x, 0".into(), |it| format!("call i32 @{it}(i32 %x)"));
    format!(
        "define {linkage} i32 @{name}(i32 %x) {{ %y = {first} %z = add i32 %y, {addend} ret i32 %z }}\n"
    )
}

#[test]
fn a_compile_takes_only_what_it_reaches_and_hides_it() {
    let library = adder("", "f", Some("g"), 1)
        + &adder("", "g", None, 10)
        + &adder("", "h", None, 0)
        + "@unused = addrspace(1) global i32 1";
    let target = target("gfx1100", &[&library]);
    let module = Context::new(&target).compile(caller(DECLARED), Stage::Translated).unwrap();
    let functions = module.function_ids().iter().map(|&id| &module.functions[id]);
    let found: Vec<_> = functions.map(|it| (&*it.name, it.linkage)).collect();
    assert_eq!(
        found,
        [("k", Linkage::External), ("f", Linkage::Internal), ("g", Linkage::Internal)]
    );
    assert!(module.globals.is_empty());
    check(&target, &caller(DECLARED), 18);
}

#[test]
fn the_module_comes_first_and_then_strong_definitions_in_order() {
    let f = adder("", "f", Some("g"), 0) + "declare i32 @g(i32)";
    let g = |linkage, addend| adder(linkage, "g", None, addend);
    let module = caller(DECLARED);
    check(&target("gfx900", &[&g("", 1), &f, &g("", 2)]), &module, 8);
    check(&target("gfx900", &[&g("weak", 1), &f, &g("", 2)]), &module, 9);
    check(&target("gfx900", &[&g("internal", 1), &f, &g("weak", 3)]), &module, 10);
    let both = target("gfx900", &[&(adder("", "f", Some("g"), 0) + &g("linkonce_odr", 1))]);
    check(&both, &(g("", 4) + &module), 11);
    check(&both, &(g("internal", 4) + &module), 8);
}

#[test]
fn the_module_comes_first_also_by_an_alias_and_when_kernels_are_chosen() {
    let library = adder("", "f", Some("g"), 0) + &adder("weak", "g", None, 1);
    let constant = "
        @__oclc_daz_opt = external addrspace(4) constant i8
        define i32 @f(i32 %x) {
          %on = load i8, ptr addrspace(4) @__oclc_daz_opt
          %y = zext i8 %on to i32
          ret i32 %y
        }";
    let alias = |linkage| {
        format!("@g = {linkage} alias i32 (i32), ptr @own\n") + &adder("internal", "own", None, 4)
    };
    let chooser = |library: &str| {
        let (mut context, mut options) =
            (Context::new(&target("gfx900", &[library])), Options::default());
        options.kernels = Some(vec!["k".into()]);
        context.set_options(options);
        context
    };
    for (library, own, expected) in [
        (&*library, adder("", "g", None, 4), 11),
        (&*library, alias(""), 11),
        (&*library, alias("linkonce_odr"), 11),
        (&*library, alias("internal"), 8),
        (constant, "@__oclc_daz_opt = linkonce_odr addrspace(4) constant i8 1\n".into(), 1),
    ] {
        let module = own + &caller(DECLARED);
        let linked = chooser(library).compile(&module, Stage::Translated).unwrap();
        assert!(linked.aliases.iter().all(|alias| alias.linkage == Linkage::External));
        check(&target("gfx900", &[library]), &module, expected);
        check(&target("gfx900", &[]), &chooser(library).print_mir(&linked), expected);
    }

    // What the library names but does not use is not kept.
    let unused = adder("", "f", None, 0) + "declare i32 @g(i32)";
    let module = adder("", "g", None, 4) + &caller(DECLARED);
    let linked = chooser(&unused).compile(module, Stage::Translated).unwrap();
    assert_eq!(linked.function_named("g"), None);

    let refused = caller(DECLARED) + "define i32 @g(i32 swiftself %x) { ret i32 %x }";
    let error = chooser(&library).compile_object(refused).unwrap_err();
    assert!(error.message().contains("swiftself"), "{error}");

    let inner = "
        @all = addrspace(4) constant [2 x i8] [i8 0, i8 1]
        @__oclc_daz_opt = alias i8, getelementptr (i8, ptr addrspace(4) @all, i32 1)";
    let error = refusal(&[constant], &(caller(DECLARED) + inner));
    assert!(error.message().contains("an alias with an offset"), "{error}");
}

#[test]
fn a_refused_definition_keeps_its_rank() {
    let refused =
        |linkage| format!("define {linkage} i32 @f(i32 %x) gc \"shadow-stack\" {{ ret i32 %x }}");
    let (weak, module) = (adder("weak", "f", None, 1), caller(DECLARED));
    let error = refusal(&[&weak, &refused("")], &module);
    assert!(error.message().contains("`gc`"), "{error}");
    check(&target("gfx900", &[&weak, &refused("weak")]), &module, 8);
    check(&target("gfx900", &[&refused("internal"), &weak]), &module, 8);
}

#[test]
fn private_names_stay_apart_and_aliases_tables_and_recursion_are_followed() {
    let first = "
        @f = linkonce_odr alias i32 (i32), ptr @start
        @table = internal addrspace(4) constant [1 x ptr] [ptr @helper]
        @count = addrspace(1) global i32 100
        define internal i32 @start(i32 %x) {
          %callee = load ptr, ptr addrspace(4) @table
          %y = call i32 %callee(i32 %x)
          ret i32 %y
        }
        declare i32 @sum(i32)"
        .to_owned()
        + &adder("internal", "helper", Some("sum"), 1000);
    let second = "
        @count = external addrspace(1) global i32
        define i32 @sum(i32 %n) {
          %last = icmp eq i32 %n, 0
          br i1 %last, label %end, label %more
        more:
          %less = call i32 @helper(i32 %n)
          %rest = call i32 @sum(i32 %less)
          %all = add i32 %rest, %n
          ret i32 %all
        end:
          %count = load i32, ptr addrspace(1) @count
          ret i32 %count
        }"
    .to_owned()
        + &adder("internal", "helper", None, u32::MAX).replace(") {", ") noinline {");
    let module = caller(DECLARED) + &adder("", "helper", None, 5);
    check(&target("gfx1100", &[&first, &second]), &module, 1128);
}

#[test]
fn errors_name_the_symbol_at_the_call_that_reached_it() {
    let module = caller(DECLARED);
    let calls_g = adder("", "f", Some("g"), 0);
    let rows = [
        (adder("", "other", None, 0), ErrorKind::Unsupported, "`f` is called but not defined"),
        (calls_g.clone() + "declare i32 @g(i32)", ErrorKind::Unsupported, "`g` is called but not"),
        ("define i32 @f(i64 %x) { ret i32 0 }".into(), ErrorKind::Invalid, "`f` has another type"),
        ("@f = addrspace(1) global i32 0".into(), ErrorKind::Invalid, "`f` has another type"),
        (
            calls_g + "define internal i32 @g(i32 %x) { %y = sitofp i32 %x to fp128 ret i32 0 }",
            ErrorKind::Unsupported,
            "`fp128` is not supported (in a library's `g`)",
        ),
    ];
    for (library, kind, cause) in rows {
        let error = refusal(&[&library], &module);
        assert_eq!((error.kind(), error.loc().offset()), (kind, module.find("%x =")), "{error}");
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn what_is_refused_in_a_library_matters_only_if_it_is_reached() {
    let library = "
        %long = type { fp128 }
        @local = thread_local global i32 0
        define void @a(%long %x) { ret void }
        define void @b() #0 { call void @a(%long undef) ret void }
        define float @c(float %x) {
          %y = fdiv float %x, %x, !fpmath !{float 2.5}
          indirectbr ptr null, []
        }
        define void @d() #0 { ret void }
        attributes #0 = { naked }"
        .to_owned()
        + &adder("", "f", None, 1);
    check(&target("gfx1100", &[&library]), &caller(DECLARED), 8);
    let error =
        refusal(&[&library], "declare void @d() define void @e() { call void @d() ret void }");
    assert!(error.message().starts_with("`naked` is not supported"), "{error}");

    let constructor = "@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }]
        [{ i32, ptr, ptr } { i32 1, ptr @c, ptr null }] define void @c() { ret void }";
    let old = "declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr() !llvm.module.flags = !{!0}
        !0 = !{i32 1, !\"amdhsa_code_object_version\", i32 400}";
    let prints = "!llvm.printf.fmts = !{!0} !0 = !{!\"1:0:hello\"}";
    let others = ["target triple = \"x86_64\"", "define void @f() { ret i32 0 }"];
    for whole in [constructor, old, prints].into_iter().chain(others) {
        let error = Target::new("gfx1100").unwrap().with_library(whole).unwrap_err();
        assert!(error.loc().offset().is_some(), "{error}");
    }
}

#[test]
fn control_constants_follow_the_target_unless_they_are_defined() {
    let reader = |name: &str, ty: &str| {
        format!(
            "@__oclc_{name} = external addrspace(4) constant {ty}
             define i32 @f(i32 %x) {{
               %value = load {ty}, ptr addrspace(4) @__oclc_{name}
               %wide = zext {ty} %value to i64
               %word = trunc i64 %wide to i32
               ret i32 %word
             }}"
        )
    };
    let rows = [
        ("gfx90a", "ISA_version", "i32", 9010),
        ("gfx1201", "ISA_version", "i32", 12001),
        ("gfx9-4-generic", "ISA_version", "i32", 9402),
        ("gfx942", "ABI_version", "i32", 500),
        ("gfx12-generic", "ABI_version", "i32", 600),
        ("gfx942", "wavefrontsize64", "i8", 1),
        ("gfx1100", "wavefrontsize64", "i8", 0),
        ("gfx1100", "wavefrontsize_log2", "i32", 5),
        ("gfx1100", "finite_only_opt", "i8", 0),
        ("gfx1100", "correctly_rounded_sqrt32", "i8", 1),
        ("gfx1100", "daz_opt", "i8", 0),
    ];
    for (processor, name, ty, value) in rows {
        check(&target(processor, &[&reader(name, ty)]), &caller(DECLARED), value);
    }
    let flushing =
        caller(DECLARED).replace("%out) {", "%out) \"denormal-fp-math-f32\"=\"preserve-sign\" {");
    check(&target("gfx1100", &[&reader("daz_opt", "i8")]), &flushing, 1);
    let library = reader("finite_only_opt", "i8");
    let on = "@__oclc_finite_only_opt = linkonce_odr addrspace(4) constant i8 1\n";
    check(&target("gfx1100", &[&library, on]), &caller(DECLARED), 1);
    check(&target("gfx1100", &[&library]), &caller(&[on, DECLARED].concat()), 1);
}

#[test]
fn a_library_keeps_its_rounding_and_takes_the_modules_features() {
    let library = "define float @f(float %x) \"target-features\"=\"+wavefrontsize64\" {
        %y = fmul float %x, %x %z = fadd float %y, %x ret float %z }";
    let module = "declare float @f(float) define float @g(float %x) { %y = call float @f(float %x) ret float %y }";
    let (mut context, mut options) =
        (Context::new(&target("gfx1100", &[library])), Options::default());
    options.fp_contract = FpContract::Fast;
    context.set_options(options);
    let translated = context.compile(module, Stage::Translated).unwrap();
    let code = context.emit_assembly(translated).unwrap().text;
    assert!(code.contains("v_mul_f32") && !code.contains("v_fma"), "{code}");
}

/// The folder of ROCm's device libraries: `GISEL_DEVICE_LIBS`, or where Debian has them.
fn device_libraries() -> Option<PathBuf> {
    let debian = || format!("/usr/lib/{}-linux-gnu/amdgcn/bitcode", env::consts::ARCH).into();
    let folder: PathBuf = env::var_os("GISEL_DEVICE_LIBS").unwrap_or_else(debian).into();
    let is_there = folder.join("ocml.bc").is_file();
    assert!(is_there || env::var_os("GISEL_REQUIRE_ORACLES").is_none(), "ocml.bc is required");
    is_there.then_some(folder)
}

#[test]
fn ocml_gives_numpys_values() {
    let Some(folder) = device_libraries() else { return };
    let ocml = fs::read(folder.join("ocml.bc")).unwrap();
    let ours = Path::new(env!("CARGO_MANIFEST_DIR")).join("libraries");
    let module = fs::read(ours.join("maths.ll")).unwrap();
    let cases = CaseFile::parse(&fs::read_to_string(ours.join("maths.json")).unwrap()).unwrap();
    let some = &["gfx942", "gfx1100"][..];
    for processor in if is_full_run() { &gisel_tests::EXECUTED[..] } else { some } {
        let target = Target::new(processor).unwrap().with_library(&ocml).unwrap();
        for verdict in Runner::load(&module, &target).unwrap().run(&cases).unwrap() {
            assert!(verdict.passed(), "{processor}: {verdict}");
        }
    }
}
