//! Compiles the intrinsic table, and the selection rules against it and the instruction table.

use gisel_amdgpu_isa::{
    Features, Form, OperandKind as Kind, Pseudo, PseudoFlags, PseudoOperand, WaveSize,
};
use gisel_rulegen::rewrite::{Function, Rewrites};
use gisel_rulegen::{Errors, File, Instruction, IntrinsicTable, Operand, OperandKind, Target};
use gisel_rules::TableFile;
use std::path::Path;
use std::process::ExitCode;

/// By number, with the width of a pointer, as in `src/target/dialect.rs`.
const SPACES: [(&str, u32); 10] = [
    ("flat", 64),
    ("global", 64),
    ("region", 32),
    ("local", 32),
    ("constant", 64),
    ("private", 32),
    ("constant32", 32),
    ("buffer_fat", 160),
    ("buffer_resource", 128),
    ("buffer_strided", 192),
];

fn instruction(pseudo: Pseudo) -> Instruction {
    let info = pseudo.info();
    let operand = |operand: &PseudoOperand| {
        let [narrow, wide] = [WaveSize::Wave32, WaveSize::Wave64].map(|it| operand.ty.dwords(it));
        let has_size = info.form != Form::AnyImage || operand.kind != Kind::Vgpr;
        let bits = (narrow == wide && has_size).then(|| operand.ty.bits());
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

/// The `Need` that a word of the intrinsic table names.
fn need(name: &str) -> Option<String> {
    match name {
        "wave32" => Some("Need::Wave(WaveSize::Wave32)".into()),
        "wave64" => Some("Need::Wave(WaveSize::Wave64)".into()),
        _ if Features::from_name(name).is_some() => {
            Some(format!("Need::Feature(&Features::{name})"))
        }
        _ if let Some(name) = name.strip_prefix('!') => {
            Features::from_name(name).map(|_| format!("Need::NoFeature(&Features::{name})"))
        }
        _ => Pseudo::from_name(name).map(|_| format!("Need::Instruction(Pseudo::{name})")),
    }
}

/// Runs `read` on the files, which messages name by their place in the repository.
fn with_files<T>(tables: &[TableFile], read: impl FnOnce(&[File]) -> T) -> T {
    let names: Vec<_> = tables.iter().map(|table| format!("rules/{}", table.path)).collect();
    let files = names.iter().zip(tables).map(|(name, table)| File { name, text: table.text });
    read(&files.collect::<Vec<_>>())
}

/// The name and the text of each generated file.
fn generate() -> Result<[(&'static str, String); 5], Errors> {
    let spaces: Vec<_> = SPACES.map(|(name, bits)| (name.into(), bits)).into();
    let intrinsics =
        with_files(gisel_rules::AMDGPU_INTRINSICS, |files| IntrinsicTable::read(files, &spaces))?;
    let target = Target {
        rust_type: "Amdgpu<'_>".into(),
        spaces,
        opcodes: intrinsics.signatures(),
        instructions: Pseudo::all().map(instruction).collect(),
    };
    let rules =
        with_files(gisel_rules::AMDGPU_RULES, |files| gisel_rulegen::compile(&target, files))?;
    let lowerings = [gisel_rules::GENERIC_LOWERINGS, gisel_rules::AMDGPU_LOWERINGS].concat();
    let lowerings = with_files(&lowerings, |files| Rewrites::read(&target.opcodes, files))?;
    let lower = Function { name: "amdgpu", builder: "Lowering<'_>", facts: Some("Facts") };
    let idioms = [gisel_rules::GENERIC_SIMPLIFICATIONS, gisel_rules::AMDGPU_IDIOMS].concat();
    let idioms = with_files(&idioms, |files| Rewrites::read(&target.opcodes, files))?;
    let combine = Function { name: "amdgpu_idioms", builder: "impl Fold", facts: Some("Facts") };
    Ok([
        ("idioms.rs", idioms.rust(combine)),
        ("lower.rs", lowerings.rust(lower)),
        ("opcodes.rs", intrinsics.opcodes_in_rust()),
        ("intrinsics.rs", intrinsics.facts_in_rust(&need)?),
        ("rules.rs", rules),
    ])
}

fn main() -> std::io::Result<ExitCode> {
    println!("cargo::rerun-if-changed=build.rs");
    let files = match generate() {
        Ok(files) => files,
        Err(errors) => {
            eprintln!("{errors}");
            return Ok(ExitCode::FAILURE);
        }
    };
    let folder = std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    for (name, code) in files {
        std::fs::write(Path::new(&folder).join(name), code)?;
    }
    Ok(ExitCode::SUCCESS)
}
