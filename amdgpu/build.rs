//! Compiles the selection rules against the instruction table.

use gisel_amdgpu_isa::{OperandKind as Kind, Pseudo, PseudoFlags, PseudoOperand};
use gisel_rulegen::{File, Instruction, Operand, OperandKind, Target};
use std::path::Path;
use std::process::ExitCode;

/// By number, with the width of a pointer, as in `src/target/dialect.rs`.
const SPACES: [(&str, u32); 7] = [
    ("flat", 64),
    ("global", 64),
    ("region", 32),
    ("local", 32),
    ("constant", 64),
    ("private", 32),
    ("constant32", 32),
];

fn instruction(pseudo: Pseudo) -> Instruction {
    let info = pseudo.info();
    let operand = |operand: &PseudoOperand| {
        let bits = Some(operand.ty.bits());
        let kind = match operand.kind {
            Kind::LaneMask => OperandKind::Scalar { bits: None },
            Kind::Sgpr | Kind::ScalarSource => OperandKind::Scalar { bits },
            Kind::AnySource if info.flags.contains(PseudoFlags::SALU) => {
                OperandKind::Scalar { bits }
            }
            Kind::Vgpr | Kind::AnySource | Kind::AnyRegister => OperandKind::Vector { bits },
            Kind::Immediate => OperandKind::Immediate,
            Kind::Field { default } => OperandKind::Field { default: default.into() },
            Kind::Agpr | Kind::Block | Kind::Symbol => OperandKind::Other,
        };
        Operand { name: operand.name.name().into(), kind }
    };
    let (results, operands) = info.operands.split_at(info.defs.into());
    Instruction {
        name: info.name.as_str().into(),
        index: pseudo.index(),
        results: results.iter().map(operand).collect(),
        operands: operands.iter().map(operand).collect(),
        accesses_memory: info.flags.intersects(PseudoFlags::MAY_LOAD | PseudoFlags::MAY_STORE),
    }
}

fn main() -> std::io::Result<ExitCode> {
    println!("cargo::rerun-if-changed=build.rs");
    let target = Target {
        rust_type: "Amdgpu<'_>".into(),
        spaces: SPACES.map(|(name, bits)| (name.into(), bits)).into(),
        opcodes: include_str!("src/target/opcodes.rs").into(),
        instructions: Pseudo::all().map(instruction).collect(),
    };
    let tables = gisel_rules::AMDGPU_RULES;
    let names: Vec<_> = tables.iter().map(|table| format!("rules/{}", table.path)).collect();
    let files: Vec<_> =
        names.iter().zip(tables).map(|(name, table)| File { name, text: table.text }).collect();
    match gisel_rulegen::compile(&target, &files) {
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
