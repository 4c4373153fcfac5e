//! The pseudos of matrix products.

use super::{Builder, OP_SEL_HI_MODIFIER, Place, SOURCE_MODIFIERS, SOURCES, WAVES, Word};
use crate::family::Family;
use crate::traits::Traits;

/// The place of a sparse product's indices among its sources.
const INDICES: usize = 3;

pub fn forms(start: Builder<'_>) -> Vec<Builder<'_>> {
    match (start.has(Traits::MFMA), start.has(Traits::SPARSE)) {
        (true, true) => vec![smfmac_form(start)],
        (true, false) if start.has(Traits::FORMATS) => formatted_forms(&start),
        (true, false) => mfma_forms(&start),
        (false, true) => WAVES.map(|wave| swmmac_form(start.clone(), wave)).into(),
        (false, false) => wmma_forms(&start),
    }
}

/// The `twoaddr` forms accumulate in place.
fn wmma_forms<'a>(start: &Builder<'a>) -> Vec<Builder<'a>> {
    let mut forms = Vec::new();
    for (wave, kind) in WAVES {
        for (suffix, tied) in [("_threeaddr", false), ("_twoaddr", true)] {
            let mut this = start.clone().e64().kind(kind);
            this = match start.family {
                Family::Gfx11 => this.suffix(suffix).suffix(wave),
                _ => this.suffix(wave).suffix(suffix),
            };
            for operand in this.form.operands.iter_mut().filter(|operand| operand.name == "src2") {
                // LLVM's verifier takes the wrong type for a constant here, so none is offered.
                (operand.tied, operand.kind) = (tied, "Vgpr".into());
            }
            // gfx12 has no operands for the modifiers that mean nothing with its narrowest factors.
            let lacking: &[Word] = match start.row.defs[0].ty {
                "acc_i32" if start.family == Family::Gfx12 => &["src2_modifiers", "neg_hi"],
                _ if start.row.srcs[0].ty == "half_tile" => &SOURCE_MODIFIERS[..2],
                _ => &[],
            };
            this.form.operands.retain(|operand| !lacking.contains(&operand.name));
            forms.push(this);
        }
    }
    forms
}

/// The `vgprcd` forms have their accumulator and result in VGPRs. Where a result may overlap no
/// source, the `mac` forms accumulate in place.
fn mfma_forms<'a>(start: &Builder<'a>) -> Vec<Builder<'a>> {
    let form = |(suffix, file, tied): (&str, &str, bool)| {
        let mut this = start.clone().e64().suffix(suffix);
        for index in [0, 3] {
            this.form.operands[index].kind = file.into();
        }
        this.form.operands[0].early_clobber &= !tied;
        this.form.operands[3].tied = tied;
        let has_abid = !start.has(Traits::FORMATS);
        this.field("cbsz", 0).when(has_abid, |this| this.field("abid", 0)).field("blgp", 0)
    };
    let all = [
        ("_e64", "Agpr", false),
        ("_mac_e64", "Agpr", true),
        ("_vgprcd_e64", "Vgpr", false),
        ("_mac_vgprcd_e64", "Vgpr", true),
    ];
    let exists = |&(_, file, tied): &(&str, &str, bool)| {
        (file == "Agpr" || start.family != Family::Gfx9)
            && (!tied || start.has(Traits::EARLY_CLOBBER))
    };
    all.into_iter().filter(exists).map(form).collect()
}

/// The forms of an MFMA for each pair of widths that its factors can have.
fn formatted_forms<'a>(start: &Builder<'a>) -> Vec<Builder<'a>> {
    // The suffix, the type, and the first format of that width.
    const WIDTHS: [(Word, Word, i16); 3] =
        [("_f8", "b256", 0), ("_f6", "b192", 2), ("_f4", "b128", 4)];
    let mut forms = Vec::new();
    for pair in WIDTHS.into_iter().flat_map(|a| WIDTHS.map(|b| [a, b])) {
        for mut this in mfma_forms(&start.clone().suffix(pair[0].0).suffix(pair[1].0)) {
            for (index, (_, ty, format)) in pair.into_iter().enumerate() {
                this.form.operands[1 + index].ty = ty;
                this.form.operands[4 + index].kind = format!("Field {{ default: {format} }}");
            }
            forms.push(this.when(start.has(Traits::SCALED), |this| {
                this.push("scale_src0", "Vgpr", "b32", Place::Named)
                    .push("scale_src1", "Vgpr", "b32", Place::Named)
                    .field(SOURCE_MODIFIERS[0], 0)
                    .field(SOURCE_MODIFIERS[1], 0)
            }));
        }
    }
    forms
}

fn smfmac_form(start: Builder<'_>) -> Builder<'_> {
    let this = start.suffix("_e64").kind("E64").def(0).source("src0", 0).source("src1", 1);
    this.source("idx", INDICES).field("cbsz", 0).field("abid", 0).source("src2", 2)
}

fn swmmac_form<'a>(start: Builder<'a>, (wave, kind): (Word, Word)) -> Builder<'a> {
    // In wave32, the indices of the deepest product fill their register.
    let has_key = wave != "_w32" || !start.row.name.contains("x64_");
    let (has_modifiers, is_integer) = (start.has(Traits::MODS), start.has(Traits::CLAMP));
    let mut this = start.suffix(wave).suffix("_twoaddr").kind(kind).def(0);
    for index in 0..2 {
        this = this
            .when(has_modifiers, |this| this.field(SOURCE_MODIFIERS[index], OP_SEL_HI_MODIFIER))
            .source(SOURCES[index], index);
    }
    this.source("src2", 2)
        .source("idx", INDICES)
        .when(has_key, |this| this.field("index_key", 0))
        .field_if(Traits::CLAMP, "clamp")
        .when(has_modifiers, |this| this.field("neg_lo", 0))
        .when(has_modifiers && !is_integer, |this| this.field("neg_hi", 0))
}
