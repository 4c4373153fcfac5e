//! Describes RV32IM and RV64IMFD under LLVM's names, and compiles the selection rules against them.

use gisel_rulegen::Description;
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::ExitCode;

fn twelve_bits() -> RangeInclusive<i64> {
    -2048..=2047
}

/// The base integer instructions and the M extension.
fn integers(rust_type: &str, xlen: u32) -> Description {
    let mut machine = Description::new(rust_type, &format!("riscv{xlen}-unknown-elf"), "gpr");
    machine.word_bits(xlen);
    for number in 0..32 {
        machine.register(&format!("x{number}"));
    }
    let base = ["ADD", "SUB", "AND", "OR", "XOR", "SLL", "SRL", "SRA", "SLT", "SLTU"];
    for name in base.into_iter().chain(["MUL", "MULH", "MULHU", "DIV", "DIVU", "REM", "REMU"]) {
        machine.instruction(name).result("rd").register("rs1").register("rs2");
    }
    for name in ["ADDI", "ANDI", "ORI", "XORI", "SLTI", "SLTIU"] {
        machine.instruction(name).result("rd").register("rs1").immediate("imm", twelve_bits());
    }
    for name in ["SLLI", "SRLI", "SRAI"] {
        machine
            .instruction(name)
            .result("rd")
            .register("rs1")
            .immediate("shamt", 0..=i64::from(xlen) - 1);
    }
    let (loads, stores): (&[_], &[_]) =
        if xlen == 64 { (&["LWU", "LD"], &["SD"]) } else { (&[], &[]) };
    for name in ["LB", "LBU", "LH", "LHU", "LW"].iter().chain(loads) {
        machine
            .instruction(name)
            .result("rd")
            .register("rs1")
            .immediate("imm", twelve_bits())
            .loads();
    }
    for name in ["SB", "SH", "SW"].iter().chain(stores) {
        let store = machine.instruction(name).register("rs2").register("rs1");
        store.immediate("imm", twelve_bits()).stores();
    }
    for name in ["BEQ", "BNE", "BLT", "BGE", "BLTU", "BGEU"] {
        machine.instruction(name).register("rs1").register("rs2").block("target");
    }
    if xlen == 64 {
        machine.instruction("ADDIW").result("rd").register("rs1").immediate("imm", twelve_bits());
    }
    machine.instruction("LUI").result("rd").immediate("imm", 0..=0xf_ffff);
    machine.instruction("UNIMP").has_effects();
    machine.instruction("PseudoLLA").result("rd").symbol("global");
    machine.instruction("PseudoBR").block("target");
    machine.instruction("PseudoRET").returns();
    machine
}

/// The F or the D extension. Arithmetic is named by the `format`, and moves by the `width`.
fn floats(machine: &mut Description, bits: u32, format: char, width: char) {
    let class = &format!("fpr{bits}");
    machine.float_class(class, bits);
    for number in 10..18 {
        machine.register(&format!("f{number}_{}", if bits == 32 { 'f' } else { 'd' }));
    }
    // The result's class, the operands' classes, and whether a rounding mode follows.
    let rows: [(&[&str], &str, &[&str], bool); 10] = [
        (&["FADD_?", "FSUB_?", "FMUL_?", "FDIV_?"], class, &[class, class], true),
        (&["FSQRT_?"], class, &[class], true),
        (&["FMADD_?"], class, &[class, class, class], true),
        (&["FSGNJ_?", "FSGNJN_?", "FSGNJX_?", "FMIN_?", "FMAX_?"], class, &[class, class], false),
        (&["FEQ_?", "FLT_?", "FLE_?"], "gpr", &[class, class], false),
        (&["FCLASS_?", &format!("FMV_X_{width}")], "gpr", &[class], false),
        (&[&format!("FMV_{width}_X")], class, &["gpr"], false),
        (&["FCVT_?_L", "FCVT_?_LU"], class, &["gpr"], true),
        (&["FCVT_L_?", "FCVT_LU_?"], "gpr", &[class], true),
        match bits {
            32 => (&["FCVT_S_D"], class, &["fpr64"], true),
            _ => (&["FCVT_D_S"], class, &["fpr32"], true),
        },
    ];
    for (names, result, operands, rounds) in rows {
        for name in names {
            let signature = machine.instruction(&name.replace('?', &format.to_string()));
            signature.result_in("rd", result);
            for (name, class) in ["rs1", "rs2", "rs3"].into_iter().zip(operands) {
                signature.register_in(name, class);
            }
            if rounds {
                signature.immediate("frm", 0..=4);
            }
        }
    }
    let load = machine.instruction(&format!("FL{width}")).result_in("rd", class).register("rs1");
    load.immediate("imm", twelve_bits()).loads();
    let store =
        machine.instruction(&format!("FS{width}")).register_in("rs2", class).register("rs1");
    store.immediate("imm", twelve_bits()).stores();
}

macro_rules! rules {
    ($($name:literal),*) => { &[$(($name, include_str!($name))),*] };
}

fn main() -> std::io::Result<ExitCode> {
    println!("cargo::rerun-if-changed=build.rs");
    let (rv32, mut rv64) = (integers("Rv32", 32), integers("Rv64", 64));
    floats(&mut rv64, 32, 'S', 'W');
    floats(&mut rv64, 64, 'D', 'D');
    let compiled = [
        ("rv32.rs", rv32.compile(rules!["rules/rv32.rules", "rules/base.rules"])),
        (
            "rv64.rs",
            rv64.compile(rules!["rules/rv64.rules", "rules/base.rules", "rules/float.rules"]),
        ),
    ];
    let folder = std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    for (name, code) in compiled {
        match code {
            Ok(code) => std::fs::write(Path::new(&folder).join(name), code)?,
            Err(errors) => {
                eprintln!("{errors}");
                return Ok(ExitCode::FAILURE);
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}
