//! The pseudos that LLVM 22 has for a row: their suffixes, and their operands in MIR order.

use crate::table::{Edition, Kind, Row, Slot};
use crate::traits::Traits;

type Word = &'static str;

/// One pseudo of a row, on one generation.
#[derive(Clone, Default, PartialEq)]
pub struct Form {
    pub suffix: String,
    /// A variant of the crate's `Form`.
    pub kind: Word,
    pub defs: usize,
    pub operands: Vec<Operand>,
    pub implicit_uses: Vec<Word>,
    pub implicit_defs: Vec<Word>,
    pub literal: bool,
    pub needs: Option<Word>,
}

#[derive(Clone, PartialEq)]
pub struct Operand {
    pub name: Word,
    /// A variant of the crate's `OperandKind`.
    pub kind: String,
    pub ty: Word,
    pub tied: bool,
    pub early_clobber: bool,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Def(usize),
    Source(usize),
    Named,
}

const SOURCES: [Word; 3] = ["src0", "src1", "src2"];
const SOURCE_MODIFIERS: [Word; 3] = ["src0_modifiers", "src1_modifiers", "src2_modifiers"];
const OP_SEL_HI_MODIFIER: i16 = 8;
const SDWA_DWORD: i16 = 6;

// The places of a memory instruction's sources.
const ADDRESS: usize = 0;
const DATA: usize = 1;
const BASE: usize = 2;
const SOFFSET: usize = 3;

pub fn of_edition(row: &Row, edition: &Edition) -> Vec<Form> {
    let start = Builder::new(row, edition.traits);
    let builders = match edition.encoding {
        "vop1" | "vop2" | "vopc" | "vop3" | "vop3p" => vector_forms(start, edition.encoding),
        "smem" => scalar_memory_forms(start),
        "ds" => vec![ds_form(start)],
        "flat" | "global" | "scratch" => flat_forms(start, edition.encoding),
        "mubuf" => buffer_forms(start),
        _ => vec![start.plain()],
    };
    builders.into_iter().map(|builder| builder.form).collect()
}

/// The one form of a pseudo that has no encoding.
pub fn of_expanded(row: &Row) -> Form {
    Builder::new(row, row.traits).plain().form
}

#[derive(Clone)]
struct Builder<'a> {
    row: &'a Row,
    traits: Traits,
    form: Form,
}

impl<'a> Builder<'a> {
    fn new(row: &'a Row, traits: Traits) -> Self {
        let form = Form {
            kind: "Native",
            implicit_uses: row.implicit_uses.clone(),
            implicit_defs: row.implicit_defs.clone(),
            ..Form::default()
        };
        Self { row, traits, form }
    }

    fn has(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    fn suffix(mut self, suffix: &str) -> Self {
        self.form.suffix += suffix;
        self
    }

    fn kind(mut self, kind: Word) -> Self {
        self.form.kind = kind;
        self
    }

    fn when(self, condition: bool, add: impl FnOnce(Self) -> Self) -> Self {
        if condition { add(self) } else { self }
    }

    /// Changes the operand added last.
    fn adjust(mut self, change: impl FnOnce(&mut Operand)) -> Self {
        self.form.operands.last_mut().map(change);
        self
    }

    fn push(mut self, name: Word, kind: &str, ty: Word, place: Place) -> Self {
        let kind = kind.into();
        let operand = Operand { name, kind, ty, tied: false, early_clobber: false, place };
        self.form.operands.push(operand);
        self
    }

    fn field(self, name: Word, default: i16) -> Self {
        self.push(name, &format!("Field {{ default: {default} }}"), "i32", Place::Named)
    }

    fn field_if(self, traits: Traits, name: Word) -> Self {
        let present = self.has(traits);
        self.when(present, |this| this.field(name, 0))
    }

    fn value(self, name: Word, slot: Slot, place: Place) -> Self {
        let kind = match slot.kind {
            _ if slot.ty == "mask" => "LaneMask",
            Kind::Tied if self.row.is_vector_alu() => "Vgpr",
            Kind::Vgpr | Kind::Absent => "Vgpr",
            Kind::Sgpr | Kind::Tied => "Sgpr",
            Kind::Any => "AnySource",
            Kind::Scalar => "ScalarSource",
            Kind::Literal | Kind::Immediate => "Immediate",
            Kind::Label => "Block",
            Kind::Symbol => "Symbol",
        };
        self.push(name, kind, slot.ty, place).adjust(|last| last.tied = slot.kind == Kind::Tied)
    }

    /// Adds result `index`, if the row has it.
    fn def(mut self, index: usize) -> Self {
        let Some(&slot) = self.row.defs.get(index) else { return self };
        self.form.defs += usize::from(!self.has(Traits::INDIRECT_DEF));
        let name = if slot.kind == Kind::Vgpr { "vdst" } else { "sdst" };
        let early_clobber = index == 0 && self.has(Traits::EARLY_CLOBBER);
        self.value(name, slot, Place::Def(index)).adjust(|last| last.early_clobber = early_clobber)
    }

    /// Adds source `index`, if the row has it.
    fn source(self, name: Word, index: usize) -> Self {
        match self.row.srcs.get(index) {
            Some(&slot) if slot.kind != Kind::Absent => {
                self.value(name, slot, Place::Source(index))
            }
            _ => self,
        }
    }

    /// Adds the value that the result's register has before the instruction.
    fn preserved(self, name: Word) -> Self {
        let ty = self.row.defs[0].ty;
        self.push(name, "Vgpr", ty, Place::Named).adjust(|last| last.tied = true)
    }

    /// Adds the preserved register of a load that writes half of it.
    fn preserved_half(self, name: Word) -> Self {
        let partial = self.row.access.part.is_some() && !self.row.defs.is_empty();
        self.when(partial, |this| this.preserved(name))
    }

    /// Just the signature.
    fn plain(mut self) -> Self {
        let row = self.row;
        self = self.def(0).def(1);
        for (index, slot) in row.srcs.iter().enumerate() {
            let name = match slot.kind {
                Kind::Label => "target",
                Kind::Immediate if !row.editions.is_empty() => "simm16",
                _ => SOURCES[index],
            };
            self.form.literal |= matches!(slot.kind, Kind::Scalar | Kind::Any);
            self = self.source(name, index);
        }
        self
    }

    /// Adds the results of a short encoding, which has VCC for a mask.
    fn short_defs(mut self) -> Self {
        for (index, slot) in self.row.defs.iter().enumerate() {
            if slot.ty != "mask" {
                self = self.def(index);
            } else if !self.has(Traits::EXEC_ONLY) {
                self.form.implicit_defs.insert(0, "vcc");
            }
        }
        self
    }

    /// Adds the sources of a short encoding, the first `modified` of them with modifiers.
    /// `any_kinds` is what the encoding leaves of a source that could be anything.
    fn short_sources(mut self, modified: usize, any_kinds: [Word; 2]) -> Self {
        for (index, slot) in self.row.srcs.iter().enumerate() {
            if slot.ty == "mask" {
                self.form.implicit_uses.insert(0, "vcc");
                continue;
            }
            self = self
                .when(index < modified, |this| this.field(SOURCE_MODIFIERS[index], 0))
                .source(SOURCES[index], index)
                .when(slot.kind == Kind::Any, |this| {
                    this.adjust(|last| last.kind = any_kinds[index].into())
                });
        }
        self
    }

    fn e32(mut self) -> Self {
        self.form.literal = self.row.srcs.iter().any(|slot| slot.kind == Kind::Any)
            && self.row.srcs.iter().all(|slot| slot.kind != Kind::Literal);
        self.short_defs().short_sources(0, ["AnySource", "Vgpr"])
    }

    fn e64(mut self) -> Self {
        let row = self.row;
        self.form.literal = !self.has(Traits::NO_LITERAL) && !row.srcs.is_empty();
        let has_defs = !self.has(Traits::EXEC_ONLY);
        self = self.kind("E64").when(has_defs, |this| this.def(0).def(1));
        let default = if self.has(Traits::NEG_HALVES) { OP_SEL_HI_MODIFIER } else { 0 };
        for (index, slot) in row.srcs.iter().enumerate().take(SOURCES.len()) {
            let modified = self.has(Traits::MODS) && slot.ty != "mask"
                || self.has(Traits::SRC0_MODS) && index == 0;
            self = self
                .when(modified, |this| this.field(SOURCE_MODIFIERS[index], default))
                .source(SOURCES[index], index);
        }
        self.field_if(Traits::CLAMP, "clamp")
            .source("vdst_in", SOURCES.len())
            .field_if(Traits::OMOD, "omod")
            .field_if(Traits::OP_SEL, "op_sel")
            .field_if(Traits::OP_SEL_HI, "op_sel_hi")
            .field_if(Traits::NEG_HALVES, "neg_lo")
            .field_if(Traits::NEG_HALVES, "neg_hi")
    }

    fn sdwa(self) -> Self {
        let row = self.row;
        let compares = row.condition.is_some();
        let mut this = if compares { self.def(0) } else { self.short_defs() };
        if row.condition == Some("class") {
            // LLVM declares this def, although the result is explicit.
            this.form.implicit_defs.insert(0, "vcc");
        }
        this.kind("Sdwa")
            .short_sources(2, ["AnyRegister"; 2])
            .field("clamp", 0)
            .when(row.defs[0].ty.starts_with('f'), |this| this.field("omod", 0))
            .when(!compares, |this| this.field("dst_sel", SDWA_DWORD).field("dst_unused", 0))
            .field("src0_sel", SDWA_DWORD)
            .when(row.srcs.len() > 1, |this| this.field("src1_sel", SDWA_DWORD))
    }

    fn dpp(self) -> Self {
        let accumulates = self.row.srcs.iter().any(|slot| slot.kind == Kind::Tied);
        let modified = if self.has(Traits::MODS) || accumulates { 2 } else { 0 };
        self.kind("Dpp")
            .short_defs()
            .when(!accumulates, |this| this.preserved("old"))
            .short_sources(modified, ["Vgpr"; 2])
            .push("dpp_ctrl", "Immediate", "i32", Place::Named)
            .field("row_mask", 0xf)
            .field("bank_mask", 0xf)
            .field("bound_ctrl", 0)
    }
}

fn vector_forms<'a>(start: Builder<'a>, encoding: &str) -> Vec<Builder<'a>> {
    let named = |suffix| start.clone().when(!start.has(Traits::BARE), |this| this.suffix(suffix));
    match encoding {
        "vop3p" if start.row.class == "matrix" => matrix_forms(&start),
        "vop3p" => vec![start.e64()],
        "vop3" => vec![named("_e64").e64()],
        _ => {
            let mut forms = vec![named("_e32").e32()];
            if !start.has(Traits::SHORT_ONLY) {
                forms.push(named("_e64").e64());
            }
            if start.has(Traits::SDWA) {
                forms.push(named("_sdwa").sdwa());
            }
            if start.has(Traits::DPP) && encoding != "vopc" {
                forms.push(named("_dpp").dpp());
            }
            forms
        }
    }
}

/// The `twoaddr` forms accumulate in place.
fn matrix_forms<'a>(start: &Builder<'a>) -> Vec<Builder<'a>> {
    let mut forms = Vec::new();
    for (wave, kind) in [("_w32", "Matrix(WaveSize::Wave32)"), ("_w64", "Matrix(WaveSize::Wave64)")]
    {
        for (suffix, tied) in [("_threeaddr", false), ("_twoaddr", true)] {
            let mut this = start.clone().e64().kind(kind).suffix(suffix).suffix(wave);
            for operand in this.form.operands.iter_mut().filter(|operand| operand.name == "src2") {
                // LLVM's verifier takes the wrong type for a constant here, so none is offered.
                (operand.tied, operand.kind) = (tied, "Vgpr".into());
            }
            forms.push(this);
        }
    }
    forms
}

/// The forms with and without a result, for an atomic; else the one that the row describes.
fn with_and_without_result<'a>(
    start: &Builder<'a>,
    operands: impl Fn(Builder<'a>, bool) -> Builder<'a>,
) -> Vec<Builder<'a>> {
    if start.row.access.atomic.is_none() {
        return vec![operands(start.clone(), !start.row.defs.is_empty())];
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
    if start.row.srcs.is_empty() {
        return vec![start.plain()];
    }
    let mut forms = Vec::new();
    for (suffix, soffset, offset) in
        [("_IMM", false, true), ("_SGPR", true, false), ("_SGPR_IMM", true, true)]
    {
        let operands = |this: Builder<'a>, returns| {
            this.suffix(suffix)
                .shared_data(returns, "sdst", "sdata", "sdata")
                .source("sbase", BASE)
                .when(soffset, |this| this.source("soffset", SOFFSET))
                .when(offset, |this| this.field("offset", 0))
                .field("cpol", 0)
        };
        forms.extend(with_and_without_result(&start, operands));
        if !start.has(Traits::STORES) && start.row.defs[0].ty != "b32" {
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
    let stores = start.has(Traits::STORES);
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
                this.form.needs = Some("scratch_svs_and_st");
            }
            this.field("offset", 0).field("cpol", 0).preserved_half("vdst_in")
        }));
    }
    forms
}

fn buffer_forms(start: Builder<'_>) -> Vec<Builder<'_>> {
    if start.row.srcs.is_empty() {
        return vec![start];
    }
    let modes = [
        ("_OFFSET", None, "Buffer { offen: false, idxen: false }"),
        ("_OFFEN", Some("u32"), "Buffer { offen: true, idxen: false }"),
        ("_IDXEN", Some("u32"), "Buffer { offen: false, idxen: true }"),
        ("_BOTHEN", Some("b64"), "Buffer { offen: true, idxen: true }"),
    ];
    let swizzles = start.row.access.atomic.is_none();
    let forms = modes.into_iter().flat_map(|(suffix, address, kind)| {
        with_and_without_result(&start, |this, returns| {
            let mut this =
                this.suffix(suffix).kind(kind).shared_data(returns, "vdata", "vdata", "vdata_in");
            if let Some(ty) = address {
                this = this.source("vaddr", ADDRESS).adjust(|last| last.ty = ty);
            }
            this.source("srsrc", BASE)
                .source("soffset", SOFFSET)
                .field("offset", 0)
                .field("cpol", 0)
                .when(swizzles, |this| this.field("swz", 0))
                .preserved_half("vdata_in")
        })
    });
    forms.collect()
}
