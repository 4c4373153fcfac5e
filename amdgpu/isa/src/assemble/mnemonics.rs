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
const ALIASES: &[(&str, &str)] = &[
    ("v_accvgpr_read", "v_accvgpr_read_b32"),
    ("v_accvgpr_write", "v_accvgpr_write_b32"),
    ("s_add_u64", "s_add_nc_u64"),
    ("s_sub_u64", "s_sub_nc_u64"),
    ("flat_atomic_csub_u32", "flat_atomic_sub_clamp_u32"),
    ("v_dot4_i32_i8", "v_dot4_i32_iu8"),
    ("v_dot8_i32_i4", "v_dot8_i32_iu4"),
];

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
fn row_in_table(processor: &Processor, name: &str) -> Option<Opcode> {
    let named = MNEMONICS[MNEMONICS.partition_point(|it| it.0 < name)..].iter();
    let earlier = named.take_while(|it| it.0 == name).filter(|it| it.1 <= processor.family);
    let is_plain = |edition: &Edition| !edition.traits.contains(Traits::LDS_BIT);
    earlier.map(|it| it.2).find(|opcode| opcode.info().edition(processor).is_some_and(is_plain))
}

/// The row that a load becomes with `lds` after its operands.
pub(super) fn row_to_lds(
    processor: &Processor,
    load: &Edition,
) -> Option<(&'static OpcodeInfo, &'static Edition)> {
    let mut rows = Opcode::all().filter_map(|it| Some((it.info(), it.info().edition(processor)?)));
    rows.find(|(_, it)| {
        it.traits.contains(Traits::LDS_BIT) && it.mnemonic.as_str() == load.mnemonic.as_str()
    })
}

/// The name of a matrix product as gfx908 would write it, with no underscores and no count of blocks.
fn compact(name: &str) -> String {
    let counts_blocks =
        |part: &str| part.strip_suffix('b').is_some_and(|it| it.parse::<u8>().is_ok());
    name.split('_').filter(|part| !counts_blocks(part)).collect()
}

fn row_named(processor: &Processor, name: &str) -> Option<Opcode> {
    let by_alias = || row_in_table(processor, ALIASES.iter().find(|it| it.0 == name)?.1);
    let by_shape = || {
        let wanted = name.contains("mfma").then(|| compact(name))?;
        Opcode::all().filter(|it| it.info().class == Class::Matrix).find(|it| {
            it.info().edition(processor).is_some_and(|it| compact(&it.mnemonic) == wanted)
        })
    };
    row_in_table(processor, name).or_else(by_alias).or_else(by_shape)
}

pub(super) fn look_up(processor: &Processor, mnemonic: &str) -> Option<(Opcode, Suffix)> {
    let name = mnemonic.to_ascii_lowercase();
    if let Some(rest) = name.strip_prefix("v_dual_") {
        return Some((row_named(processor, &format!("v_{rest}"))?, Suffix::Dual));
    }
    let suffixed = SUFFIXES.iter().find_map(|it| Some((name.strip_suffix(it.0)?, it.1)));
    let (name, suffix) = suffixed.unwrap_or((&name, Suffix::None));
    // Before gfx8, the later names of these three stand for their long encodings.
    let carrying = [Opcode::VAddCoU32, Opcode::VSubCoU32, Opcode::VSubrevCoU32];
    if processor.family < Family::Gfx8
        && matches!(suffix, Suffix::None | Suffix::E64)
        && let Some(opcode) = carrying.into_iter().find(|it| it.info().name.as_str() == name)
    {
        return Some((opcode, Suffix::E64));
    }
    Some((row_named(processor, name)?, suffix))
}
