//! Every row of the instruction table, in every form, against `llvm-mc`.

use std::collections::HashMap;

use gisel_amdgpu_isa::*;
use gisel_tests::llvm_tool;

use crate::samples::samples;
use crate::{Target, assemble};

#[test]
fn every_form_decodes_back() {
    Target::check_all(|target @ Target { processor, wave }| {
        let fault = |sample: Instruction| {
            let decoded =
                encoded(processor, &sample).map(|it| (decode(processor, wave, &it), it.len()));
            match decoded {
                Ok((decoded, size)) if decoded == Ok((sample, size)) => None,
                wrong => Some(format!("{}: {wrong:?}\n", sample.display(processor))),
            }
        };
        samples(target).into_iter().filter_map(fault).collect()
    });
}

#[test]
fn every_form_encodes_as_llvm_does() {
    Target::check_all(|target| {
        let with_text = |it: Instruction| (it, it.display(target.processor).to_string());
        let (halves, others): (Vec<_>, Vec<_>) = samples(target)
            .into_iter()
            .map(with_text)
            .partition(|(_, text)| text.contains(".l") || text.contains(".h"));
        let is_gfx12 = target.processor.family == Family::Gfx12;
        differences(target, &others, "")
            + &differences(target, &halves, if is_gfx12 { ",+real-true16" } else { "" })
    });
}

/// `llvm-mc` says why it refuses a mnemonic, so the table can be checked for what it leaves out.
#[test]
fn siblings_have_the_operations_that_llvm_gives_them() {
    for &processor in PROCESSORS {
        let Some(assembler) = llvm_tool("llvm-mc") else { return };
        let family = || PROCESSORS.iter().filter(|it| it.family == processor.family);
        let optional: Vec<_> = Opcode::all()
            .map(Opcode::info)
            .filter_map(|info| Some((info, family().find_map(|it| info.edition(it))?)))
            // gfx1010 is a generation older than the rest of its family, so all its rows are asked for.
            .filter(|(_, it)| !it.needs.is_empty() || processor == GFX1010)
            // A load to LDS has the mnemonic of one that all have.
            .filter(|(_, it)| !it.traits.contains(Traits::LDS_BIT))
            .collect();
        if optional.is_empty() {
            continue;
        }
        let source: String = optional.iter().map(|(_, it)| format!("{}\n", it.mnemonic)).collect();
        let (_, errors) = assemble(assembler, processor, "", &source);
        for &(info, edition) in &optional {
            // Two rows may share a mnemonic, each for some of the processors.
            let mut namesakes = optional.iter().filter(|it| it.1.mnemonic == edition.mnemonic);
            let refusal = format!("not supported on this GPU\n{}\n", edition.mnemonic);
            assert_eq!(
                namesakes.all(|it| it.0.edition(processor).is_none()),
                errors.contains(&refusal),
                "{} on {}",
                info.name,
                processor.name
            );
        }
    }
}

fn differences(
    Target { processor, wave }: Target,
    samples: &[(Instruction, String)],
    features: &str,
) -> String {
    let Some(assembler) = llvm_tool("llvm-mc") else { return String::new() };
    let lines =
        samples.iter().enumerate().map(|(index, (_, text))| format!("label{index}: {text}\n"));
    let features = format!("+wavefrontsize{}{features}", wave.lanes());
    let (listing, mut faults) =
        assemble(assembler, processor, &features, &lines.collect::<String>());
    let theirs = encodings_by_sample(&listing);
    for (index, (sample, text)) in samples.iter().enumerate() {
        let ours = encoded(processor, sample);
        if let Some(theirs) = theirs.get(&index).filter(|&theirs| Ok(theirs) != ours.as_ref()) {
            faults += &format!("{text}: ours {ours:02x?}, LLVM's {theirs:02x?}\n");
        }
    }
    assert!(theirs.len() == samples.len() || !faults.is_empty());
    println!("{} {wave:?}: {} instructions", processor.name, samples.len());
    faults
}

fn encoded(processor: &Processor, instruction: &Instruction) -> Result<Vec<u8>, EncodeError> {
    let mut bytes = Vec::new();
    encode(processor, instruction, &mut bytes).map(|()| bytes)
}

pub fn encodings_by_sample(listing: &str) -> HashMap<usize, Vec<u8>> {
    let parse = |text: &str| {
        let (index, rest) = text.split_once(':')?;
        let bytes = rest.split_once("encoding: [")?.1.split_once(']')?.0.split(',');
        let bytes = bytes.map(|byte| u8::from_str_radix(byte.trim_start_matches("0x"), 16).ok());
        Some((index.parse().ok()?, bytes.collect::<Option<_>>()?))
    };
    listing.split("label").filter_map(parse).collect()
}
