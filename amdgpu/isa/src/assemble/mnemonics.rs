//! From a mnemonic to a row of the instruction table.

use std::sync::LazyLock;

use crate::*;

/// The encodings that a mnemonic's suffix leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Suffix {
    None,
    E32,
    E64,
    Sdwa,
    Dpp,
    E64Dpp,
    /// `v_dual_`, which is a prefix.
    Dual,
}

const SUFFIXES: [(&str, Suffix); 5] = [
    ("_e64_dpp", Suffix::E64Dpp),
    ("_e32", Suffix::E32),
    ("_e64", Suffix::E64),
    ("_sdwa", Suffix::Sdwa),
    ("_dpp", Suffix::Dpp),
];

/// The other names that LLVM accepts, which no family has in the table.
const ALIASES: &[(&str, &str)] =
    &[("v_accvgpr_read", "v_accvgpr_read_b32"), ("v_accvgpr_write", "v_accvgpr_write_b32")];

/// Each row's mnemonic on each family that has it. For one name, the latest family is first.
static MNEMONICS: LazyLock<Vec<(&str, Family, Opcode)>> = LazyLock::new(|| {
    let mut all = Vec::new();
    for family in MAIN_PROCESSORS.iter().rev().map(|it| it.family) {
        let named =
            |it: Opcode| Some((it.info().edition_in(family)?.mnemonic.as_str(), family, it));
        all.extend(Opcode::all().filter_map(named));
    }
    all.sort_by_key(|it| it.0);
    all
});

/// A processor takes its own name for an operation, and else the latest earlier family's.
fn row_named(processor: &Processor, name: &str) -> Option<Opcode> {
    let name = ALIASES.iter().find(|it| it.0 == name).map_or(name, |it| it.1);
    let named = MNEMONICS[MNEMONICS.partition_point(|it| it.0 < name)..].iter();
    let earlier = named.take_while(|it| it.0 == name).filter(|it| it.1 <= processor.family);
    earlier.map(|it| it.2).find(|opcode| opcode.info().edition(processor).is_some())
}

pub(super) fn look_up(processor: &Processor, mnemonic: &str) -> Option<(Opcode, Suffix)> {
    let name = mnemonic.to_ascii_lowercase();
    if let Some(rest) = name.strip_prefix("v_dual_") {
        return Some((row_named(processor, &format!("v_{rest}"))?, Suffix::Dual));
    }
    let suffixed = SUFFIXES.iter().find_map(|it| Some((name.strip_suffix(it.0)?, it.1)));
    let (name, suffix) = suffixed.unwrap_or((&name, Suffix::None));
    Some((row_named(processor, name)?, suffix))
}
