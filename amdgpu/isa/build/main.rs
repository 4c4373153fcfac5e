//! Turns the instruction table into static Rust data.

mod family;
mod forms;
#[path = "../src/image_traits.rs"]
mod image_traits;
mod links;
mod opcodes;
mod pools;
mod pseudos;
mod table;
#[path = "../src/traits.rs"]
mod traits;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    // Cargo sees a change to the table through the dependency on the crate that holds it.
    println!("cargo::rerun-if-changed=build");
    let rows = table::read(gisel_rules::AMDGPU_INSTRUCTIONS)?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut pools = pools::Pools::new();
    fs::write(out.join("opcodes.rs"), opcodes::generate(&rows, &mut pools)?)?;
    fs::write(out.join("links.rs"), links::generate(&rows)?)?;
    fs::write(out.join("pseudos.rs"), pseudos::generate(&rows, &mut pools)?)?;
    fs::write(out.join("pools.rs"), pools.to_rust())?;
    Ok(())
}

/// `s_load_b32` as `SLoadB32`.
fn camel_case(name: &str) -> String {
    let capitalise = |word: &str| {
        let mut letters = word.chars();
        letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
    };
    name.split('_').map::<String, _>(capitalise).collect()
}

/// An expression for the implicit registers called `names`.
fn implicit_registers(names: &[&str]) -> String {
    let registers: Vec<_> =
        names.iter().map(|name| format!("ImplicitReg::{}", camel_case(name))).collect();
    format!("ImplicitRegs::new(&[{}])", registers.join(", "))
}
