//! `docs/user/processors.md` says what the code does: its tables are made again here, by compiling.

use gisel_amdgpu::{Context, ErrorKind, Stage, Target};
use gisel_amdgpu_isa::{PROCESSORS, Processor};
use gisel_tests::llvm::Llvm;

const PAGE: &str = include_str!("../../docs/user/processors.md");

fn select(target: &Target, text: &str) -> Option<String> {
    let mut context = Context::new(target);
    let module = context.compile(text, Stage::Selected).ok()?;
    Some(context.print_mir(&module))
}

fn row(processor: &Processor) -> String {
    let target = Target::new(processor.name).unwrap();
    let yes_if = |holds: bool| if holds { "yes" } else { "no" };
    let accepts = |features| target.clone().with_features(features).is_ok();
    // The family of the instruction that loads from an address space.
    let load = |space: u8| {
        let text = format!(
            "define i32 @f(ptr addrspace({space}) %p) {{ %v = load i32, ptr addrspace({space}) %p ret i32 %v }}"
        );
        let Some(mir) = select(&target, &text) else { return "no".to_owned() };
        let line = mir.lines().find(|line| line.contains(":: (load")).unwrap();
        format!("`{}`", line.split(" = ").nth(1).unwrap().split('_').next().unwrap())
    };
    let selects = |ty: &str, operation: &str, pseudo: &str| {
        let text = format!("define {ty} @f({ty} %x, {ty} %y) {{ %r = {operation} ret {ty} %r }}");
        yes_if(select(&target, &text).is_some_and(|mir| mir.contains(pseudo)))
    };
    let cells = [
        if accepts("+wavefrontsize32") { "32, 64" } else { "64" },
        yes_if(accepts("+xnack")),
        &load(0),
        &load(1),
        &load(2),
        &load(5),
        selects("half", "fadd half %x, %y", "V_ADD_F16"),
        selects("<2 x half>", "fadd <2 x half> %x, %y", "V_PK_ADD_F16"),
        selects("i32", "call i32 @llvm.amdgcn.sdot4(i32 %x, i32 %y, i32 0, i1 false)", "V_DOT4"),
        &format!("{} KB", processor.resources.lds_bytes >> 10),
    ];
    cells.join(" | ")
}

#[test]
fn the_table_says_what_each_processor_supports() {
    let mut rows: Vec<(Vec<&str>, String)> = Vec::new();
    for processor in PROCESSORS {
        let cells = row(processor);
        match rows.iter_mut().find(|row| row.1 == cells) {
            Some((names, _)) => names.push(processor.name),
            None => rows.push((vec![processor.name], cells)),
        }
    }
    let lines = rows.iter().map(|(names, cells)| format!("| {} | {cells} |\n", names.join(", ")));
    let table: String = lines.collect();
    assert!(PAGE.contains(&format!("--- |\n{table}\n")), "the table should be\n{table}");
    assert!(Target::processors().eq(PROCESSORS.iter().map(|processor| processor.name)));
}

#[test]
fn older_names_are_listed_and_accepted() {
    for processor in PROCESSORS {
        for alias in processor.aliases {
            assert_eq!(Target::new(alias).unwrap().processor(), processor.name);
            assert!(PAGE.contains(&format!("`{alias}`")), "{alias}");
        }
    }
}

#[test]
fn features_have_llcs_spellings() {
    let target = |cpu, features| Target::new(cpu).unwrap().with_features(features);
    for (features, lanes) in [
        ("", 32),
        ("+wavefrontsize64", 64),
        ("-wavefrontsize32,+wavefrontsize64", 64),
        ("+wavefrontsize64,+wavefrontsize32,+cumode,-xnack", 32),
    ] {
        assert_eq!(target("gfx1100", features).unwrap().wave_size(), lanes, "{features}");
    }
    for (cpu, features, message) in [
        ("gfx900", "+wavefrontsize32", "gfx900 cannot have +wavefrontsize32"),
        ("gfx1100", "+xnack", "gfx1100 cannot have +xnack"),
        ("gfx1100", "+dpp", "unknown feature \"+dpp\""),
    ] {
        let error = target(cpu, features).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.message().starts_with(message), "{error}");
    }
}

#[test]
fn without_xnack_a_scalar_load_may_overwrite_its_address() {
    let text = "define amdgpu_kernel void @k(ptr addrspace(4) %p, ptr addrspace(1) %q) {
        %v = load i64, ptr addrspace(4) %p, align 4
        store i64 %v, ptr addrspace(1) %q
        ret void }";
    for (features, is_replayed) in [("", true), ("+xnack", true), ("-xnack", false)] {
        let target = Target::new("gfx900").unwrap().with_features(features).unwrap();
        let mir = select(&target, text).unwrap();
        assert_eq!(mir.contains("S_LOAD_DWORDX2_IMM_ec"), is_replayed, "{features}");
    }
}

/// It reads every kind of input, diverges, waits, traps, and reaches its stack through a flat pointer.
const VARIED: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %n) {
    %slot = alloca [4 x i32], addrspace(5)
    %x = call i32 @llvm.amdgcn.workitem.id.y()
    %y = call i32 @llvm.amdgcn.workgroup.id.y()
    %z = call i32 @llvm.amdgcn.workgroup.id.z()
    %flat = addrspacecast ptr addrspace(5) %slot to ptr
    %other = inttoptr i64 %n to ptr
    %c = icmp ult i32 %x, %y
    %p = select i1 %c, ptr %flat, ptr %other
    store i32 %z, ptr %p
    call void @llvm.amdgcn.s.barrier()
    br i1 %c, label %bad, label %good
  bad:
    call void @llvm.trap()
    unreachable
  good:
    %v = load i32, ptr addrspace(5) %slot
    store i32 %v, ptr addrspace(1) %out
    ret void }";

#[test]
fn llvm_finishes_a_kernel_for_every_processor_and_feature() {
    let llvm = Llvm::find();
    let usual = Target::processors().filter(|cpu| !cpu.starts_with("gfx6")).map(|cpu| (cpu, ""));
    let others = [
        ("gfx1030", "+wavefrontsize64"),
        ("gfx1100", "+wavefrontsize64,+cumode"),
        ("gfx1200", "+wavefrontsize64"),
        ("gfx90a", "+xnack"),
        ("gfx900", "-xnack"),
    ];
    for (cpu, features) in usual.chain(others) {
        let target = Target::new(cpu).unwrap().with_features(features).unwrap();
        let mir = select(&target, VARIED).unwrap_or_else(|| panic!("{cpu} {features}"));
        assert!(mir.contains(features));
        let is_architected =
            ["gfx942", "gfx950", "gfx9-4", "gfx11", "gfx12"].iter().any(|it| cpu.starts_with(it));
        assert_eq!(mir.contains("flatScratchInit"), !is_architected, "{cpu}");
        assert_eq!(mir.contains("$ttmp7"), cpu.starts_with("gfx12"), "{cpu}");
        if let Some(Err(complaint)) = llvm.as_ref().map(|llvm| llvm.finish_mir(&mir, cpu)) {
            panic!("{cpu} {features}: {complaint}");
        }
    }
}
