//! The example target. `llc` verifies and finishes its MIR, QEMU runs that, and the values must be
//! those that `lli` gets from the same IR.

mod operations;
mod oracle;

use gisel::target::Compiler;
use gisel::{ErrorKind, Stage};
use gisel_riscv::{Rv32, Rv64, compile, compile_for};
use gisel_tests::is_full_run;
use operations::{FLOATS, INTEGERS, arithmetic, float_operations, integer_operations};
use oracle::{Machine, RV32, RV64, compare};

const PROGRAMS: &str = include_str!("programs.ll");
const FLOAT_PROGRAMS: &str = include_str!("floats.ll");

fn check_integers(machine: &Machine, sample: usize) {
    for ty in INTEGERS.into_iter().take(if is_full_run() { INTEGERS.len() } else { sample }) {
        let (text, subjects) = arithmetic(ty, integer_operations(ty.0));
        compare(machine, &text, "", "", &subjects);
    }
}

#[test]
fn integers_agree_with_lli_on_rv32() {
    check_integers(&RV32, 6);
}

#[test]
fn integers_agree_with_lli_on_rv64() {
    check_integers(&RV64, INTEGERS.len());
}

#[test]
fn floats_agree_with_lli() {
    for ty in FLOATS {
        let (text, subjects) = arithmetic(ty, float_operations(ty));
        compare(&RV64, &text, "", "", &subjects);
    }
}

#[test]
fn programs_agree_with_lli() {
    check_programs(&RV32, PROGRAMS);
    check_programs(&RV64, PROGRAMS);
    check_programs(&RV64, FLOAT_PROGRAMS);
}

fn check_programs(machine: &Machine, programs: &str) {
    let (ours, callers) = programs.split_once("; Callers").unwrap();
    let defined = ours.lines().filter_map(|line| line.strip_prefix("define "));
    let defined: Vec<_> = defined.filter(|line| !line.starts_with("internal")).collect();
    let declare = |line: &&str| format!("declare {}\n", line.trim_end_matches('{'));
    let subjects: Vec<_> =
        (0..callers.matches("define ").count()).map(|it| format!("@f{it}")).collect();
    compare(
        machine,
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
    assert!(Compiler::new(Rv64).check_examples().unwrap() > 160);
}

#[test]
fn the_optimiser_serves_rv64() {
    let text = "
        define double @cube(double %x) {
          br label %loop
        loop:
          %i = phi i64 [0, %0], [%next, %loop]
          %p = phi double [%x, %0], [%q, %loop]
          %q = fmul double %p, %x
          %next = add i64 %i, 1
          %again = icmp ult i64 %next, 2
          br i1 %again, label %loop, label %done
        done:
          ret double %q
        }";
    let mir = compile_for(Rv64, text).unwrap();
    assert!(mir.matches("FMUL_D").count() == 2 && !mir.contains("PHI"), "{mir}");
}

#[test]
fn a_word_of_rv64_has_64_bits() {
    let text = "define i128 @f(i128 %x, i128 %y) { %z = xor i128 %x, %y  ret i128 %z }";
    assert_eq!(compile_for(Rv64, text).unwrap().matches("XOR").count(), 2);
}

#[test]
fn mir_of_each_stage_is_read_back_and_finished() {
    let ours = FLOAT_PROGRAMS.split_once("; Callers").unwrap().0;
    let mut compiler = Compiler::new(Rv64);
    for stage in [Stage::Translated, Stage::Legalized, Stage::BanksSelected, Stage::Selected] {
        let module = compiler.run_until(gisel_llvm::read::<Rv64>(ours).unwrap(), stage).unwrap();
        let mir = compiler.print_mir(&module).unwrap();
        let module = compiler.read_mir(&mir).unwrap();
        assert_eq!(compiler.print_mir(&module).unwrap(), mir);
        let selected = compiler.run_until(module, Stage::Selected).unwrap();
        assert_eq!(compiler.print_mir(&selected).unwrap(), compile_for(Rv64, ours).unwrap());
    }
}

#[test]
fn results_that_llvm_returns_through_memory_are_an_error() {
    for ty in ["{double, double, double}", "{float, i128}", "{i64, i64, double}"] {
        let text = format!("define {ty} @f() {{ ret {ty} zeroinitializer }}");
        let error = compile_for(Rv64, &text).expect_err(ty);
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        assert!(error.message().contains("two registers"), "{error}");
    }
}

#[test]
fn what_the_target_lacks_is_an_error() {
    for (text, cause) in [
        ("define float @f(float %x) { %y = fadd float %x, %x  ret float %y }", "G_FADD f32"),
        ("define void @f(i64, i64, i64, i64, i8) { ret void }", "9 words"),
        ("define void @f(ptr nest %chain) { ret void }", "`nest`"),
        ("define void @f(ptr swiftself %self) { ret void }", "`swiftself`"),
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
