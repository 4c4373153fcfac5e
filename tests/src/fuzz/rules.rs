//! The rule compiler, on texts that may be anything.

use super::Finding;
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu_isa::{OperandKind as Kind, Pseudo, PseudoFlags, PseudoOperand};
use gisel_rulegen::{File, Instruction, IntrinsicTable, Operand, OperandKind, Target, compile};
use gisel_rules::{AMDGPU_INTRINSICS, AMDGPU_RULES};
use std::sync::LazyLock;

/// AMDGPU, with operands of any width so that more mutants are accepted.
static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let operand = |operand: &PseudoOperand| {
        let kind = match operand.kind {
            Kind::Field { default } => OperandKind::Field { default: default.into() },
            Kind::Immediate => OperandKind::Immediate,
            Kind::Agpr | Kind::Block | Kind::Symbol => OperandKind::Other,
            Kind::LaneMask | Kind::Sgpr | Kind::ScalarSource => OperandKind::Scalar { bits: None },
            _ => OperandKind::Vector { bits: None },
        };
        Operand { name: operand.name.name().into(), kind }
    };
    let instruction = |pseudo: Pseudo| {
        let info = pseudo.info();
        let (results, operands) = info.operands.split_at(info.defs.into());
        Instruction {
            name: info.name.as_str().into(),
            index: pseudo.index(),
            results: results.iter().map(operand).collect(),
            operands: operands.iter().map(operand).collect(),
            accesses_memory: info.flags.intersects(PseudoFlags::MAY_LOAD | PseudoFlags::MAY_STORE),
        }
    };
    let spaces = DIALECT.spaces.iter().map(|space| (space.name.into(), space.pointer_bits));
    let files = AMDGPU_INTRINSICS.iter().map(|file| File { name: file.path, text: file.text });
    let (spaces, files): (Vec<_>, Vec<_>) = (spaces.collect(), files.collect());
    Target {
        rust_type: "Amdgpu".into(),
        opcodes: IntrinsicTable::read(&files, &spaces).expect("a sound table").signatures(),
        spaces,
        instructions: Pseudo::all().map(instruction).collect(),
    }
});

pub fn rule_seeds() -> Vec<String> {
    AMDGPU_RULES.iter().map(|file| file.text.to_owned()).collect()
}

/// Compiles a text by itself, and after the files that declare what the others use. An error must
/// name its file. Gives whether the text was accepted.
pub fn compile_rules(text: &[u8]) -> Result<bool, Finding> {
    let text = String::from_utf8_lossy(text);
    let declares = |path: &str| path.ends_with("common.rules") || path.ends_with("fragments.rules");
    let shared = AMDGPU_RULES.iter().filter(|file| declares(file.path));
    let mut files: Vec<File> =
        shared.map(|file| File { name: file.path, text: file.text }).collect();
    files.push(File { name: "input.rules", text: &text });
    let mut accepted = false;
    for files in [&files[files.len() - 1..], &files] {
        match compile(&TARGET, files).map_err(|errors| errors.to_string()) {
            Ok(_) => accepted = true,
            Err(report) if report.contains(".rules:") => {}
            Err(report) => return Err(format!("an error has no place: {report}")),
        }
    }
    Ok(accepted)
}
