//! The assembler, against `llvm-mc`.

use std::collections::BTreeSet;

use gisel_amdgpu_isa::*;
use gisel_tests::llvm_tool;

use crate::instructions::encodings_by_sample;
use crate::samples::samples;
use crate::{Target, assemble as llvm_mc};

fn bytes(Target { processor, wave }: Target, text: &str) -> Result<Vec<u8>, AssembleError> {
    let mut bytes = Vec::new();
    for it in assemble(processor, wave, text.as_bytes())? {
        encode(processor, &it.instruction, &mut bytes).unwrap();
    }
    Ok(bytes)
}

/// `instructions` shows that LLVM gives these very bytes for these very texts.
#[test]
fn every_form_assembles_from_its_text() {
    Target::check_all(|target @ Target { processor, .. }| {
        let fault = |sample: Instruction| {
            let (text, mut wanted) = (sample.display(processor).to_string(), Vec::new());
            encode(processor, &sample, &mut wanted).unwrap();
            let found = bytes(target, &text);
            (found.as_ref() != Ok(&wanted)).then(|| format!("{text}: {found:02x?}\n"))
        };
        samples(target).into_iter().filter_map(fault).collect()
    });
}

/// What LLVM makes of each line, if it accepts it.
fn by_llvm(Target { processor, wave }: Target, lines: &[String]) -> Option<Vec<Option<Vec<u8>>>> {
    let text: String = lines.iter().zip(0..).map(|(it, at)| format!("label{at}: {it}\n")).collect();
    let features = format!("+wavefrontsize{}", wave.lanes());
    let mut found =
        encodings_by_sample(&llvm_mc(llvm_tool("llvm-mc")?, processor, &features, &text).0);
    Some((0..lines.len()).map(|index| found.remove(&index)).collect())
}

/// Whatever LLVM accepts gives its bytes. With `is_exact`, all else is refused.
fn differences(target: Target, lines: &[String], is_exact: bool) -> String {
    let fault = |(line, theirs): (&String, Option<Vec<u8>>)| {
        let ours = bytes(target, line);
        let agrees = ours.as_ref().ok() == theirs.as_ref() || theirs.is_none() && !is_exact;
        (!agrees).then(|| format!("{line}: ours {ours:02x?}, LLVM's {theirs:02x?}\n"))
    };
    lines.iter().zip(by_llvm(target, lines).unwrap_or_default()).filter_map(fault).collect()
}

/// Each row's first sample, under each name that the row has on any processor, with no suffix.
#[test]
fn other_names_mean_what_they_do_to_llvm() {
    Target::check_all(|target @ Target { processor, .. }| {
        let mut firsts = samples(target);
        firsts.dedup_by_key(|it| it.opcode);
        let mut lines = Vec::new();
        for sample in firsts.iter().filter(|it| it.encoding != Encoding::Vopd) {
            let text = sample.display(processor).to_string();
            let operands = text.split_once(' ').map_or("", |it| it.1);
            let editions = PROCESSORS.iter().filter_map(|it| sample.opcode.info().edition(it));
            let names: BTreeSet<_> = editions.map(|it| it.mnemonic.as_str()).collect();
            lines.extend(names.iter().map(|name| format!("{name} {operands}")));
        }
        differences(target, &lines, false)
    });
}

#[test]
fn spellings_and_mistakes_are_judged_as_by_llvm() {
    let lines =
        include_str!("spellings.s").lines().filter(|it| !it.is_empty() && !it.starts_with('#'));
    let lines: Vec<String> = lines.map(String::from).collect();
    Target::check_all(|target| {
        let (mut for_all, mut lenient): (Vec<_>, Vec<_>) = (Vec::new(), Vec::new());
        for line in &lines {
            match line.strip_prefix("? ") {
                Some(line) => lenient.push(line.into()),
                None => for_all.push(line.clone()),
            }
        }
        differences(target, &for_all, true) + &differences(target, &lenient, false)
    });
}

const GFX942_WAVE64: Target = Target { processor: GFX942, wave: WaveSize::Wave64 };

#[test]
fn labels_and_directives_give_the_instructions_that_they_stand_for() {
    for (text, plain) in [
        (
            "a: s_nop 0\ns_branch a\ns_cbranch_scc0 b\ns_mov_b32 s0, 99\nb:",
            "s_nop 0\ns_branch -2\ns_cbranch_scc0 2\ns_mov_b32 s0, 99",
        ),
        ("1: s_branch 1f\n1: s_branch 1b\ns_branch 1f\n1:", "s_branch 0\ns_branch -1\ns_branch 0"),
        (
            ".set n, 1\n.rept 2\n.rept n\ns_nop n\n.endr\nn = n + 1\n.endr",
            "s_nop 1\ns_nop 2\ns_nop 2",
        ),
        (".rept 0\n.rept 2\nwrong\n.endr\n.endr\ns_nop 3", "s_nop 3"),
        (
            ".if 0\n.if 1\nwrong\n.else\nwrong\n.endif\n.elseif 2 > 1\ns_nop 1\n.else\nwrong\n.endif",
            "s_nop 1",
        ),
        (".ifndef k\n.equ k, 4\n.endif\nv_mov_b32 v[k], s[k + 1]", "v_mov_b32 v4, s5"),
        (
            ".long 0xbf800001, 0xbf800002\n.short 3\n.byte 0x80, 0xbf\n.p2align 4",
            "s_nop 1\ns_nop 2\ns_nop 3",
        ),
        ("# a\r\n\ts_nop /* b\n */ 1 // c\r\n; d\n\n", "s_nop 1"),
    ] {
        assert_eq!(bytes(GFX942_WAVE64, text), Ok(bytes(GFX942_WAVE64, plain).unwrap()), "{text}");
    }
}

/// `«` marks the place of the error.
#[test]
fn errors_have_their_places() {
    for (marked, is_unsupported, cause) in [
        ("s_nop 0\n «v_frob v0", true, "not a known instruction"),
        ("v_add_f32 v0, v1, «v[2:3]", false, "expected 1 registers"),
        ("v_mov_b32 v0, v1, «v2", false, "takes 2 operands"),
        ("«v_add_f32 v0, s1, s2", false, "constant bus"),
        ("v_fma_f32 v0, «1.5, v1, v2", false, "literal"),
        ("s_mov_b32 «s102, 0", false, "no such registers"),
        ("global_load_dword v0, «v[1:2], off", false, "alignment"),
        ("ds_read_b32 v0, v1 «offset:-4", false, "from 0 to 65535"),
        ("ds_read_b32 v0, v1 «glc", false, "no modifier"),
        ("s_mov_b32 s0, 1 «/ 0", false, "division by zero"),
        ("s_add_u32 s0, s0, «table@rel32@lo+4", true, "addresses"),
        ("s_branch «nowhere", true, "no label"),
        ("a:\n«a:", false, "already defined"),
        ("«.macro m", true, "directive"),
        ("«.rept 2\ns_nop 0", false, "no end"),
        (".rept 1 << 40\n«.endr", true, "tokens"),
        ("«.long 0xffffffff", true, "known instructions"),
    ] {
        let error = bytes(GFX942_WAVE64, &marked.replace('«', "")).unwrap_err();
        assert!(error.message.contains(cause), "{marked}: {error}");
        assert_eq!(
            (Some(error.offset), error.is_unsupported),
            (marked.find('«'), is_unsupported),
            "{marked}: {error}"
        );
    }
}
