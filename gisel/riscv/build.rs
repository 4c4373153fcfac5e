//! Describes RV32IM under LLVM's names, and compiles the selection rules against that.

use gisel_rulegen::Description;
use std::path::Path;
use std::process::ExitCode;

fn describe() -> Description {
    let mut rv32 = Description::new("Rv32", "riscv32-unknown-elf", "gpr");
    for number in 0..32 {
        rv32.register(&format!("x{number}"));
    }
    let twelve_bits = || -2048..=2047;
    let base = ["ADD", "SUB", "AND", "OR", "XOR", "SLL", "SRL", "SRA", "SLT", "SLTU"];
    for name in base.into_iter().chain(["MUL", "MULH", "MULHU", "DIV", "DIVU", "REM", "REMU"]) {
        rv32.instruction(name).result("rd").register("rs1").register("rs2");
    }
    for name in ["ADDI", "ANDI", "ORI", "XORI", "SLTI", "SLTIU"] {
        rv32.instruction(name).result("rd").register("rs1").immediate("imm", twelve_bits());
    }
    for name in ["SLLI", "SRLI", "SRAI"] {
        rv32.instruction(name).result("rd").register("rs1").immediate("shamt", 0..=31);
    }
    for name in ["LB", "LBU", "LH", "LHU", "LW"] {
        rv32.instruction(name).result("rd").register("rs1").immediate("imm", twelve_bits()).loads();
    }
    for name in ["SB", "SH", "SW"] {
        let store = rv32.instruction(name).register("rs2").register("rs1");
        store.immediate("imm", twelve_bits()).stores();
    }
    for name in ["BEQ", "BNE", "BLT", "BGE", "BLTU", "BGEU"] {
        rv32.instruction(name).register("rs1").register("rs2").block("target");
    }
    rv32.instruction("LUI").result("rd").immediate("imm", 0..=0xf_ffff);
    rv32.instruction("UNIMP").has_effects();
    rv32.instruction("PseudoLLA").result("rd").symbol("global");
    rv32.instruction("PseudoBR").block("target");
    rv32.instruction("PseudoRET").returns();
    rv32
}

fn main() -> std::io::Result<ExitCode> {
    println!("cargo::rerun-if-changed=rv32.rules");
    match describe().compile(&[("rv32.rules", &std::fs::read_to_string("rv32.rules")?)]) {
        Ok(code) => {
            let folder = std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
            std::fs::write(Path::new(&folder).join("rules.rs"), code).map(|()| ExitCode::SUCCESS)
        }
        Err(errors) => {
            eprintln!("{errors}");
            Ok(ExitCode::FAILURE)
        }
    }
}
