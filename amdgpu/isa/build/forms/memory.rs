//! The pseudos of memory operations.

use super::{Builder, TUPLES, WAVES, Word};
use crate::family::Family;
use crate::table::Kind;
use crate::traits::Traits;

// The places of a memory instruction's sources.
pub const ADDRESS: usize = 0;
pub const DATA: usize = 1;
pub const BASE: usize = 2;
pub const SOFFSET: usize = 3;

pub fn forms<'a>(start: Builder<'a>, encoding: &str) -> Vec<Builder<'a>> {
    match encoding {
        "ds" => vec![ds_form(start)],
        _ if start.row.srcs.is_empty() => vec![start.plain().field_if(Traits::SCOPED, "cpol")],
        "smem" => scalar_memory_forms(start),
        "mubuf" | "mtbuf" => buffer_forms(start, encoding == "mtbuf"),
        _ if start.row.defs.first().is_some_and(|result| result.ty.ends_with("tile")) => {
            let forms = |(wave, kind)| flat_forms(start.clone().suffix(wave).kind(kind), encoding);
            WAVES.map(forms).concat()
        }
        _ => flat_forms(start, encoding),
    }
}

/// The forms with and without a result, for an atomic; else the one that the row describes.
fn with_and_without_result<'a>(
    start: &Builder<'a>,
    operands: impl Fn(Builder<'a>, bool) -> Builder<'a>,
) -> Vec<Builder<'a>> {
    if start.row.access.atomic.is_none() {
        return vec![operands(start.clone(), !start.row.defs.is_empty())];
    }
    if start.has(Traits::NO_RETURN) {
        return vec![operands(start.clone(), false)];
    }
    let mut returning = operands(start.clone(), true).suffix("_RTN");
    for operand in returning.form.operands.iter_mut().filter(|operand| operand.name == "cpol") {
        // GLC is what makes the hardware return the old value.
        operand.kind = "Field { default: 1 }".into();
    }
    vec![operands(start.clone(), false), returning]
}

impl Builder<'_> {
    /// Adds the result and data of a scalar or buffer access. An atomic's share their registers.
    fn shared_data(self, returns: bool, result: Word, data: Word, tied_data: Word) -> Self {
        let row = self.row;
        let this = self.when(returns, |this| this.def(0).adjust(|last| last.name = result));
        match row.access.atomic {
            Some(_) if returns => this
                .adjust(|last| last.ty = row.srcs[DATA].ty)
                .source(tied_data, DATA)
                .adjust(|last| last.tied = true),
            _ => this.source(data, DATA),
        }
    }
}

fn scalar_memory_forms<'a>(start: Builder<'a>) -> Vec<Builder<'a>> {
    let family = start.family;
    // The suffix, whether there is a register and an immediate offset, and whether it exists.
    let modes = [
        ("_IMM", false, true, true),
        ("_IMM_ci", false, true, family == Family::Gfx7),
        ("_SGPR", true, false, !matches!(family, Family::Gfx90a | Family::Gfx942 | Family::Gfx12)),
        ("_SGPR_IMM", true, true, family >= Family::Gfx9),
    ];
    let mut forms = Vec::new();
    for (suffix, soffset, offset, _) in modes.into_iter().filter(|mode| mode.3) {
        let operands = |this: Builder<'a>, returns| {
            this.suffix(suffix)
                .shared_data(returns, "sdst", "sdata", "sdata")
                .source("sbase", BASE)
                .when(soffset, |this| this.source("soffset", SOFFSET))
                .when(offset, |this| this.field("offset", 0))
                .field("cpol", 0)
        };
        forms.extend(with_and_without_result(&start, operands));
        if !start.has(Traits::STORES) && start.row.defs[0].ty != "b32" && suffix != "_IMM_ci" {
            // A load that may be replayed must leave its address intact.
            let traits = start.traits | Traits::EARLY_CLOBBER;
            forms.push(operands(Builder { traits, ..start.clone() }, true).suffix("_ec"));
        }
    }
    forms
}

fn ds_form(start: Builder<'_>) -> Builder<'_> {
    let paired = start.row.access.stride != 0;
    let has_offset = !paired && !start.has(Traits::NO_OFFSET);
    let has_gds = !start.has(Traits::NO_OFFSET | Traits::LDS_ONLY | Traits::GDS_ONLY);
    start
        .def(0)
        .source("addr", ADDRESS)
        .source("data0", DATA)
        .source("data1", BASE)
        .when(paired, |this| this.field("offset0", 0).field("offset1", 0))
        .when(has_offset, |this| this.field("offset", 0))
        .when(has_gds, |this| this.field("gds", 0))
        .preserved_half("vdst_in")
}

fn flat_forms<'a>(start: Builder<'a>, segment: &str) -> Vec<Builder<'a>> {
    // The suffix, and whether there is a vector and a scalar address.
    let modes: &[_] = match segment {
        "flat" => &[("", true, false)],
        "global" => &[("", true, false), ("_SADDR", true, true)],
        _ => &[
            ("", true, false),
            ("_SADDR", false, true),
            ("_SVS", true, true),
            ("_ST", false, false),
        ],
    };
    let stores = start.has(Traits::STORES) && !start.has(Traits::TO_LDS);
    let has_address = start.row.srcs[ADDRESS].kind != Kind::Absent;
    let mut forms = Vec::new();
    for &(suffix, has_vaddr, has_saddr) in modes {
        let vdata = |this: Builder<'a>| this.source("vdata", DATA);
        let saddr = |this: Builder<'a>| this.when(has_saddr, |this| this.source("saddr", BASE));
        let vaddr = |this: Builder<'a>| {
            this.when(has_vaddr && has_address, |this| {
                // Beside a scalar base it is only an offset.
                this.source("vaddr", ADDRESS)
                    .when(has_saddr, |this| this.adjust(|last| last.ty = "u32"))
            })
        };
        forms.extend(with_and_without_result(&start, |this, returns| {
            let mut this = this.suffix(suffix).when(returns, |this| this.def(0));
            this = match segment {
                "scratch" => saddr(vaddr(vdata(this))),
                _ if stores => saddr(vdata(vaddr(this))),
                _ => vaddr(saddr(this)),
            };
            if segment == "scratch" && has_vaddr == has_saddr {
                this.form.needs = Some(if has_vaddr { "scratch_svs_and_st" } else { "scratch_st" });
            }
            this.field("offset", 0).field("cpol", 0).preserved_half("vdst_in")
        }));
    }
    forms
}

fn buffer_forms(start: Builder<'_>, is_typed: bool) -> Vec<Builder<'_>> {
    let modes = [
        ("_OFFSET", None, "Buffer { offen: false, idxen: false }"),
        ("_OFFEN", Some("u32"), "Buffer { offen: true, idxen: false }"),
        ("_IDXEN", Some("u32"), "Buffer { offen: false, idxen: true }"),
        ("_BOTHEN", Some("b64"), "Buffer { offen: true, idxen: true }"),
    ];
    let addr64 = (start.family < Family::Gfx8).then_some(("_ADDR64", Some("u64"), "Addr64"));
    let swizzles = start.row.access.atomic.is_none();
    let forms = modes.into_iter().chain(addr64).flat_map(|(suffix, address, kind)| {
        with_and_without_result(&start, |this, returns| {
            let mut this =
                this.suffix(suffix).kind(kind).shared_data(returns, "vdata", "vdata", "vdata_in");
            if let Some(ty) = address {
                this = this.source("vaddr", ADDRESS).adjust(|last| last.ty = ty);
            }
            this.source("srsrc", BASE)
                .source("soffset", SOFFSET)
                .when(start.family == Family::Gfx12, |this| {
                    this.adjust(|last| last.kind = "Sgpr".into())
                })
                .field("offset", 0)
                .when(is_typed, |this| this.field("format", 0))
                .field("cpol", 0)
                .when(swizzles, |this| this.field("swz", 0))
                .preserved_half("vdata_in")
        })
    });
    let mut forms: Vec<_> = forms.collect();
    if start.family == Family::Gfx12 {
        for Builder { form, .. } in &mut forms {
            form.spelling = Some(format!("_VBUFFER{}", form.suffix));
        }
    }
    // These have given the bit to AGPRs.
    if start.has(Traits::TFE) && !matches!(start.family, Family::Gfx90a | Family::Gfx942) {
        let reporting: Vec<_> = forms[..modes.len()].iter().cloned().map(with_status).collect();
        forms.extend(reporting);
    }
    forms
}

fn with_status(mut load: Builder<'_>) -> Builder<'_> {
    let form = &mut load.form;
    form.suffix.insert_str(0, "_TFE");
    form.spelling.iter_mut().for_each(|spelling| spelling.insert_str(0, "_TFE"));
    let result = &mut form.operands[0].ty;
    *result = TUPLES.into_iter().skip_while(|ty| ty != result).nth(1).unwrap_or(result);
    load.kind("WithStatus")
}
