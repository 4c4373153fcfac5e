//! The example target. `llc` verifies and finishes its MIR, QEMU runs that, and the values must be
//! those that `lli` gets from the same IR.

use gisel::target::Compiler;
use gisel::{ErrorKind, Stage};
use gisel_riscv::{Rv32, compile};
use gisel_tests::{is_full_run, llvm_tool, tool};
use std::fmt::Write;
use std::process::Command;

const PROGRAMS: &str = include_str!("riscv.ll");
/// Each `@fN(ptr %in, ptr %out)` reads `x` and `y` from two fields of this size, and fills one.
const FIELD: usize = 16;

/// Each type, with its name in those of intrinsics.
const TYPES: [(&str, &str); 10] = [
    ("i1", "i1"),
    ("i8", "i8"),
    ("i32", "i32"),
    ("i47", "i47"),
    ("i64", "i64"),
    ("<3 x i8>", "v3i8"),
    ("i16", "i16"),
    ("i128", "i128"),
    ("<4 x i16>", "v4i16"),
    ("<2 x i64>", "v2i64"),
];

/// Lines that compute `%r` from `%x` and `%y`, where `T` is the type and `S` its suffix.
fn operations(ty: &str) -> Vec<String> {
    let (lanes, bits) = match ty.strip_prefix('<').and_then(|it| it.split_once(" x i")) {
        Some((lanes, bits)) => (Some(lanes), bits.trim_end_matches('>')),
        None => (None, &ty[1..]),
    };
    let bits: u32 = bits.parse().unwrap();
    let like = |bits: u32| lanes.map_or(format!("i{bits}"), |lanes| format!("<{lanes} x i{bits}>"));
    let all = |n: i64| lanes.map_or(n.to_string(), |_| format!("splat (i{bits} {n})"));
    let (mut lines, truth) = (Vec::new(), like(1));
    let mut each =
        |names: &str, line: &str| lines.extend(names.split(' ').map(|it| line.replace("OP", it)));
    each("add sub mul and or xor", "%r = OP T %x, %y");
    each(
        "eq ne ult ule ugt uge slt sle sgt sge",
        &format!(
            "%c = icmp OP T %x, %y\n%n = xor T %x, {}\n%r = select {truth} %c, T %n, T %y",
            all(-1)
        ),
    );
    each("smin umax uadd.sat sadd.sat usub.sat ssub.sat", "%r = call T @llvm.OP.S(T %x, T %y)");
    each("ctpop bitreverse", "%r = call T @llvm.OP.S(T %x)");
    each("ctlz cttz abs", "%r = call T @llvm.OP.S(T %x, i1 false)");
    each("fshl fshr", "%r = call T @llvm.OP.S(T %x, T %y, T %y)");
    let overflow = format!(
        "%p = call {{T, {truth}}} @llvm.OP.with.overflow.S(T %x, T %y)
         %c = extractvalue {{T, {truth}}} %p, 1\n%v = extractvalue {{T, {truth}}} %p, 0
         %r = select {truth} %c, T %y, T %v"
    );
    each("uadd ssub umul smul", &overflow);
    if bits > 1 {
        each("shl lshr ashr", &format!("%n = urem T %y, {}\n%r = OP T %x, %n", all(bits.into())));
        each("shl lshr ashr", &format!("%r = OP T %x, {}", all((bits - 3).into())));
        // The divisor is neither 0 nor -1.
        let divisor = format!("%o = or T %y, {}\n%d = and T %o, {}", all(2), all(-2));
        each("udiv sdiv urem srem", &format!("{divisor}\n%r = OP T %x, %d"));
        each("udiv sdiv urem srem add and", &format!("%r = OP T %x, {}", all(-7)));
        each("udiv srem", &format!("%r = OP T %x, {}", all(10)));
        for narrow in [like(1), like(bits - 3)] {
            each("zext sext", &format!("%t = trunc T %x to {narrow}\n%r = OP {narrow} %t to T"));
        }
    }
    if bits.is_multiple_of(16) {
        each("bswap", "%r = call T @llvm.OP.S(T %x)");
    }
    lines
}

/// A module of functions `@f0` and on, and what each is about.
fn arithmetic((ty, suffix): (&str, &str)) -> (String, Vec<String>) {
    // What lies past the end of an odd integer in memory is not defined, so those go by way of i64.
    let is_odd = matches!(ty, "i1" | "i47");
    let load = |name: &str, at: &str| match is_odd {
        true => format!("%w{name} = load i64, ptr {at}\n%{name} = trunc i64 %w{name} to T"),
        false => format!("%{name} = load T, ptr {at}"),
    };
    let store = if is_odd { "%w = zext T %r to i64\nstore i64 %w" } else { "store T %r" };
    let (mut text, operations) = (String::new(), operations(ty));
    for (index, lines) in operations.iter().enumerate() {
        let (x, y) = (load("x", "%in"), load("y", "%second"));
        let body =
            format!("%second = getelementptr i8, ptr %in, i32 {FIELD}\n{x}\n{y}\n{lines}\n{store}");
        let body = body.replace('T', ty).replace(".S(", &format!(".{suffix}("));
        writeln!(
            text,
            "define void @f{index}(ptr %in, ptr %out) {{\n{body}, ptr %out\nret void\n}}"
        )
        .unwrap();
    }
    (text, operations.iter().map(|lines| format!("{ty}: {lines}")).collect())
}

/// Pairs of fields: each pair of some edge values, then random ones.
fn inputs() -> Vec<u8> {
    let signs = [1u128 << 7, 1 << 15, 1 << 31, 1 << 46, 1 << 63, 1 << 127];
    let edges = [0, 1, u128::MAX, u32::MAX.into()].into_iter().chain(signs);
    let pairs = edges.clone().flat_map(|x| edges.clone().flat_map(move |y| [x, y]));
    let mut random = fastrand::Rng::with_seed(1);
    let random = (0..200).map(|_| random.u128(..) >> [0, 0, 70, 100][random.usize(..4)]);
    pairs.chain(random).flat_map(u128::to_le_bytes).collect()
}

/// `@main`, which calls each function on each input and writes all outputs.
fn driver(count: usize, inputs: &[u8], is_defined: bool) -> String {
    let (rows, row) = (inputs.len() / (2 * FIELD), count * FIELD);
    let bytes: String = inputs.iter().map(|byte| format!("\\{byte:02x}")).collect();
    let call = |index| {
        let at = format!("%o{index} = getelementptr i8, ptr %out, i32 {}", index * FIELD);
        format!("{at}\ncall void @f{index}(ptr %in, ptr %o{index})\n")
    };
    let declare = |index| format!("declare void @f{index}(ptr, ptr)\n");
    let declarations: String = (0..count).filter(|_| !is_defined).map(declare).collect();
    format!(
        "@inputs = constant [{} x i8] c\"{bytes}\", align 16
         @outputs = global [{rows} x [{row} x i8]] zeroinitializer, align 16
         {declarations}
         define i32 @main() {{
           br label %next
         next:
           %i = phi i32 [0, %0], [%j, %next]
           %in = getelementptr [{} x i8], ptr @inputs, i32 %i
           %out = getelementptr [{row} x i8], ptr @outputs, i32 %i
           {}
           %j = add i32 %i, 1
           %again = icmp ult i32 %j, {rows}
           br i1 %again, label %next, label %done
         done:
           call void @print(ptr @outputs, i32 {})
           ret i32 0
         }}\n",
        inputs.len(),
        2 * FIELD,
        (0..count).map(call).collect::<String>(),
        rows * row,
    )
}

const ON_HOST: &str = "declare i64 @write(i32, ptr, i64)
    define void @print(ptr %p, i32 %n) {
      %wide = zext i32 %n to i64
      call i64 @write(i32 1, ptr %p, i64 %wide)
      ret void
    }";

/// Linux's `write` and `exit`.
const ON_RV32: &str = r#"
    define void @print(ptr %p, i32 %n) {
      call i32 asm sideeffect "ecall", "={x10},{x10},{x11},{x12},{x17},~{memory}"(i32 1, ptr %p, i32 %n, i32 64)
      ret void
    }
    define void @_start() {
      %status = call i32 @main()
      call void asm sideeffect "ecall", "{x10},{x17}"(i32 %status, i32 93)
      unreachable
    }"#;

fn run(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// We compile `ours`. LLVM compiles `callers` on both sides, with `declarations` of ours on RV32.
fn compare(ours: &str, callers: &str, declarations: &str, subjects: &[String]) {
    let mir = compile(ours)
        .unwrap_or_else(|error| panic!("{error} at {:?}", error.loc().line_and_column(ours)));
    let llc = || llvm_tool("llc");
    let (Some(mut finish), Some(mut build), Some(mut link), Some(mut lli), Some(mut qemu)) =
        (llc(), llc(), llvm_tool("ld.lld"), llvm_tool("lli"), tool("qemu-riscv32"))
    else {
        return;
    };
    let (folder, inputs, count) = (tempfile::tempdir().unwrap(), inputs(), subjects.len());
    let write = |name, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("ours.mir", &mir);
    let on_rv32 = driver(count, &inputs, !callers.is_empty());
    write("rv32.ll", &[callers, declarations, &on_rv32, ON_RV32].concat());
    write("host.ll", &[ours, callers, &driver(count, &inputs, true), ON_HOST].concat());
    for command in [&mut finish, &mut build, &mut link, &mut lli, &mut qemu] {
        command.current_dir(folder.path());
    }
    let for_rv32 = ["-mtriple=riscv32", "-mattr=+m", "-verify-machineinstrs", "-filetype=obj"];
    let from_mir = ["-global-isel", "-global-isel-abort=1", "-start-after=instruction-select"];
    run(finish.args(for_rv32).args(from_mir).args(["ours.mir", "-o", "ours.o"]));
    run(build.args(for_rv32).args(["rv32.ll", "-o", "rv32.o"]));
    run(link.args(["ours.o", "rv32.o", "-o", "program"]));
    let (found, expected) = (run(qemu.arg("program")), run(lli.args(["-O0", "host.ll"])));
    assert_eq!([found.len(), expected.len()], [inputs.len() / 2 * count; 2]);
    for (index, (found, expected)) in found.chunks(FIELD).zip(expected.chunks(FIELD)).enumerate() {
        let input = &inputs[index / count * 2 * FIELD..][..2 * FIELD];
        assert!(
            found == expected,
            "{}\non {input:x?}\n{found:x?}\nfor {expected:x?}",
            subjects[index % count]
        );
    }
}

#[test]
fn arithmetic_on_each_type_agrees_with_lli() {
    for ty in TYPES.into_iter().take(if is_full_run() { TYPES.len() } else { 6 }) {
        let (text, subjects) = arithmetic(ty);
        compare(&text, "", "", &subjects);
    }
}

#[test]
fn programs_agree_with_lli() {
    let (ours, callers) = PROGRAMS.split_once("; Callers").unwrap();
    let defined = ours.lines().filter_map(|line| line.strip_prefix("define "));
    let defined: Vec<_> = defined.filter(|line| !line.starts_with("internal")).collect();
    let declare = |line: &&str| format!("declare {}\n", line.trim_end_matches('{'));
    let subjects: Vec<_> =
        (0..callers.matches("define ").count()).map(|it| format!("@f{it}")).collect();
    compare(
        ours,
        &format!(";{callers}"),
        &defined.iter().map(declare).collect::<String>(),
        &subjects,
    );
}

#[test]
fn a_custom_pass_runs_between_stages() {
    let mut compiler = Compiler::new(Rv32);
    let text = "define i32 @f(i32 %x) { %y = add i32 %x, 5  ret i32 %y }";
    let module = compiler.run_until(gisel_llvm::read::<Rv32>(text).unwrap(), Stage::Selected);
    let with_addend = |addend: i64| {
        let pass = module.clone().unwrap().rewrite(|editor| {
            let sum = editor.function().instructions().find(|it| it.opcode() == "ADDI").unwrap();
            assert_eq!(sum.operand(1).unwrap().name(), Some("imm"));
            editor.set_operand(sum, 1, addend);
            Ok(())
        });
        Compiler::new(Rv32).print_mir(&pass.unwrap())
    };
    assert!(with_addend(2047).unwrap().contains("ADDI %0, 2047"));
    assert!(with_addend(2048).unwrap_err().message().contains("from -2048 to 2047"));
}

#[test]
fn each_rule_is_chosen_for_its_examples() {
    assert!(Compiler::new(Rv32).check_examples().unwrap() > 70);
}

#[test]
fn mir_of_each_stage_is_read_back_and_finished() {
    let (ours, mut compiler) = (PROGRAMS.split_once("; Callers").unwrap().0, Compiler::new(Rv32));
    for stage in [Stage::Translated, Stage::Legalized, Stage::BanksSelected, Stage::Selected] {
        let module = compiler.run_until(gisel_llvm::read::<Rv32>(ours).unwrap(), stage).unwrap();
        let mir = compiler.print_mir(&module).unwrap();
        let module = compiler.read_mir(&mir).unwrap();
        assert_eq!(compiler.print_mir(&module).unwrap(), mir);
        let selected = compiler.run_until(module, Stage::Selected).unwrap();
        assert_eq!(compiler.print_mir(&selected).unwrap(), compile(ours).unwrap());
    }
}

#[test]
fn what_the_target_lacks_is_an_error() {
    for (text, cause) in [
        ("define float @f(float %x) { %y = fadd float %x, %x  ret float %y }", "G_FADD f32"),
        ("define void @f(i64, i64, i64, i64, i8) { ret void }", "9 words"),
        ("define void @f(<2 x i8>) { ret void }", "not a scalar"),
        ("declare void @g()  define void @f() { call void @g()  ret void }", "g"),
        // The stack shares its address space, so nothing there may be taken for private.
        (
            "define i32 @f(ptr %p) { %x = load atomic i32, ptr %p acquire, align 4  ret i32 %x }",
            "atomic",
        ),
        (
            "define i32 @f(ptr %p) { %x = atomicrmw add ptr %p, i32 1 seq_cst  ret i32 %x }",
            "ATOMIC",
        ),
        ("define void @f(ptr %p) { atomicrmw add ptr %p, i64 1 seq_cst  ret void }", "32 bits"),
        ("target triple = \"amdgcn-amd-amdhsa\"", "compile it for `riscv32"),
    ] {
        let error = compile(text).expect_err(text);
        assert!(
            error.kind() == ErrorKind::Unsupported && error.message().contains(cause),
            "{error}"
        );
        assert!(error.loc().offset().is_some(), "{error}");
    }
    let mut amdgpu = gisel_amdgpu::Context::new(&gisel_amdgpu::Target::new("gfx900").unwrap());
    let foreign = amdgpu.read("define void @f() { ret void }").unwrap();
    assert!(
        Compiler::new(Rv32).print_mir(&foreign).unwrap_err().message().contains("another target")
    );
}
