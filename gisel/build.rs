//! Compiles the generic rewrites: simplifications, idioms and lowerings.

use gisel_rulegen::rewrite::{Function, Rewrites};
use gisel_rulegen::{Errors, File};
use gisel_rules::{GENERIC_LOWERINGS, GENERIC_SIMPLIFICATIONS, TableFile};
use std::path::Path;
use std::process::ExitCode;

fn read(tables: &[TableFile]) -> Result<Rewrites, Errors> {
    let names: Vec<_> = tables.iter().map(|table| format!("rules/{}", table.path)).collect();
    let files = names.iter().zip(tables).map(|(name, table)| File { name, text: table.text });
    Rewrites::read("", &files.collect::<Vec<_>>())
}

/// The name and the Rust of each set of rules.
fn generate() -> Result<[(&'static str, String); 3], Errors> {
    let (simplifications, lowerings) = (read(GENERIC_SIMPLIFICATIONS)?, read(GENERIC_LOWERINGS)?);
    let sets = [
        (&simplifications, "simplify", "impl Fold"),
        (&simplifications, "idioms", "impl Fold"),
        (&lowerings, "lower", "Lowering<'_>"),
    ];
    Ok(sets
        .map(|(rules, name, builder)| (name, rules.rust(Function { name, builder, facts: None }))))
}

fn main() -> std::io::Result<ExitCode> {
    println!("cargo::rerun-if-changed=build.rs");
    let sets = match generate() {
        Ok(sets) => sets,
        Err(errors) => {
            eprintln!("{errors}");
            return Ok(ExitCode::FAILURE);
        }
    };
    let folder = std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    for (name, code) in sets {
        std::fs::write(Path::new(&folder).join(name).with_extension("rs"), code)?;
    }
    Ok(ExitCode::SUCCESS)
}
