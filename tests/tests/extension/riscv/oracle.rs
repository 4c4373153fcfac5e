//! Runs our code under QEMU, and the same IR under `lli`.

use gisel_riscv::{Rv32, Rv64, compile_for};
use gisel_tests::{llvm_tool, tool};
use std::process::Command;

/// Each `@fN(ptr %in, ptr %out)` reads `x` and `y` from two fields of this size, and fills one.
pub const FIELD: usize = 16;

pub struct Machine {
    xlen: u32,
    compile: fn(&str) -> gisel::Result<String>,
    /// For `llc`.
    options: &'static [&'static str],
}

pub const RV32: Machine = Machine {
    xlen: 32,
    compile: |text| compile_for(Rv32, text),
    options: &["-mtriple=riscv32", "-mattr=+m"],
};

pub const RV64: Machine = Machine {
    xlen: 64,
    compile: |text| compile_for(Rv64, text),
    options: &["-mtriple=riscv64", "-mattr=+m,+f,+d", "-target-abi=lp64d"],
};

/// Pairs of fields: each pair of some edge values, then random ones.
fn inputs() -> Vec<u8> {
    let signs = [1u128 << 7, 1 << 15, 1 << 31, 1 << 46, 1 << 63, 1 << 127];
    let edges = [0, 1, u128::MAX, u32::MAX.into()].into_iter().chain(signs);
    let pairs = edges.clone().flat_map(|x| edges.clone().flat_map(move |y| [x, y]));
    let mut random = fastrand::Rng::with_seed(1);
    let random = (0..200).map(|_| random.u128(..) >> [0, 0, 70, 100][random.usize(..4)]);
    let floats = [0.0, -0.0, 0.5, -2.5, 3.5, 255.9, -3e9, 1e19, f64::INFINITY, f64::NAN];
    let singles =
        floats.map(|it| u128::from((it as f32).to_bits()) * (u128::MAX / u128::from(u32::MAX)));
    let doubles = floats.map(|it| u128::from(it.to_bits()) * (1 << 64 | 1));
    let floats = [singles, doubles].into_iter().flat_map(|values| {
        (0..30).flat_map(move |index| [values[index % 10], values[(index + index / 10) % 10]])
    });
    pairs.chain(floats).chain(random).flat_map(u128::to_le_bytes).collect()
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
const ON_RISCV: &str = r#"
    define void @print(ptr %p, i32 %n) {
      %end = getelementptr i8, ptr null, i32 %n
      call xlen asm sideeffect "ecall", "={x10},{x10},{x11},{x12},{x17},~{memory}"(xlen 1, ptr %p, ptr %end, xlen 64)
      ret void
    }
    define void @_start() {
      call i32 @main()
      call void asm sideeffect "ecall", "{x10},{x17}"(xlen 0, xlen 93)
      unreachable
    }"#;

fn run(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// We compile `ours`. LLVM compiles `callers` on both sides, with `declarations` of ours on RISC-V.
pub fn compare(
    machine: &Machine,
    ours: &str,
    callers: &str,
    declarations: &str,
    subjects: &[String],
) {
    let mir = (machine.compile)(ours)
        .unwrap_or_else(|error| panic!("{error} at {:?}", error.loc().line_and_column(ours)));
    let llc = || llvm_tool("llc");
    let (Some(mut finish), Some(mut build), Some(mut link), Some(mut lli), Some(mut qemu)) = (
        llc(),
        llc(),
        llvm_tool("ld.lld"),
        llvm_tool("lli"),
        tool(&format!("qemu-riscv{}", machine.xlen)),
    ) else {
        return;
    };
    let (folder, inputs, count) = (tempfile::tempdir().unwrap(), inputs(), subjects.len());
    let write = |name, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("ours.mir", &mir);
    let on_riscv = driver(count, &inputs, !callers.is_empty());
    write(
        "llvm.ll",
        &[
            callers,
            declarations,
            &on_riscv,
            &ON_RISCV.replace("xlen", &format!("i{}", machine.xlen)),
        ]
        .concat(),
    );
    write("host.ll", &[ours, callers, &driver(count, &inputs, true), ON_HOST].concat());
    for command in [&mut finish, &mut build, &mut link, &mut lli, &mut qemu] {
        command.current_dir(folder.path());
    }
    let options = [machine.options, &["-verify-machineinstrs", "-filetype=obj"]].concat();
    let from_mir = ["-global-isel", "-global-isel-abort=1", "-start-after=instruction-select"];
    run(finish.args(&options).args(from_mir).args(["ours.mir", "-o", "ours.o"]));
    run(build.args(&options).args(["llvm.ll", "-o", "llvm.o"]));
    run(link.args(["ours.o", "llvm.o", "-o", "program"]));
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
