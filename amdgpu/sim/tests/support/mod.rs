//! Assembles instructions without LLVM.
//!
//! The `.s` files, one for each processor, are what `llvm-mc -show-encoding` prints for the instructions that the
//! tests use. To add one, append it and pass the file through llvm-mc again.

use gisel_amdgpu_isa::Processor;

/// The bytes of instructions that are separated by `;`.
pub fn assemble(processor: &Processor, text: &str) -> Vec<u8> {
    let path = format!("{}/tests/support/{}.s", env!("CARGO_MANIFEST_DIR"), processor.name);
    let listing = std::fs::read_to_string(path).unwrap();
    let encode = |instruction: &str| {
        let mut lines = listing.lines().filter_map(|line| line.split_once("; encoding: ["));
        let found = lines.find(|(text, _)| text.trim() == instruction.trim());
        let (_, bytes) = found.unwrap_or_else(|| panic!("{instruction:?} is not in the listing"));
        hex::decode(bytes.replace("0x", "").replace([',', ']'], "")).unwrap()
    };
    text.split(';').flat_map(encode).collect()
}
