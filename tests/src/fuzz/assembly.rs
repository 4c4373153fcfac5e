//! The assembler, on texts that may be anything.

use super::Finding;
use gisel_amdgpu_isa::{
    Instruction, MAIN_PROCESSORS, Processor, assemble, decode, encode, operations,
};

const PROGRAM: &str = ".set n, 2\n.rept n\n1: s_cbranch_scc0 1f\n.if n > 1\ns_branch 1b\n.else\n\
    .long 0xbf800000\n.endif\nn = n - 1\n.endr\n1: s_cbranch_execz end ; a\n/* b */ end:\n";

/// Mostly one line each, since one mistake refuses a whole text.
pub fn assembly_seeds() -> Vec<String> {
    let lines = include_str!("../../tests/encodings/spellings.s").lines();
    let lines = lines.filter(|it| !it.is_empty() && !it.starts_with('#'));
    lines.map(|it| it.trim_start_matches("? ")).chain([PROGRAM]).map(String::from).collect()
}

fn bytes(processor: &Processor, instruction: &Instruction) -> Result<Vec<u8>, Finding> {
    let mut bytes = Vec::new();
    encode(processor, instruction, &mut bytes).map_err(|it| format!("no encoding: {it}"))?;
    Ok(bytes)
}

/// An error must lie in the text. An instruction must have an encoding, which decodes, and its
/// printed text must give the same bytes. Gives whether any processor accepted the text.
pub fn assemble_text(text: &[u8]) -> Result<bool, Finding> {
    let mut accepted = false;
    for processor in MAIN_PROCESSORS {
        let wave = processor.default_wave;
        operations(processor, text);
        let all = match assemble(processor, wave, text) {
            Ok(all) => all,
            Err(error) if error.offset <= text.len() => continue,
            Err(error) => return Err(format!("an error has no place: {error}")),
        };
        accepted = true;
        for it in all.iter().take(64) {
            let (own, printed) =
                (bytes(processor, &it.instruction)?, it.instruction.display(processor).to_string());
            let fail = |fault: String| format!("{fault}\n{}: {printed}", processor.name);
            decode(processor, wave, &own).map_err(|it| fail(it.to_string()))?;
            let again =
                assemble(processor, wave, printed.as_bytes()).map_err(|it| fail(it.to_string()))?;
            if bytes(processor, &again[0].instruction)? != own {
                return Err(fail("its printed text gives other bytes".into()));
            }
        }
    }
    Ok(accepted)
}
