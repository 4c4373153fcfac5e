//! The pseudos that LLVM 22 has for a row: their suffixes, and their operands in MIR order.

pub mod image;
mod matrix;
mod memory;

use crate::family::Family;
use crate::table::{Edition, Kind, Row, Slot};
use crate::traits::Traits;

type Word = &'static str;

/// One pseudo of a row, on one family.
#[derive(Clone, Default, PartialEq)]
pub struct Form {
    /// What follows the stem in the neutral name.
    pub suffix: String,
    /// The suffix of this family's own name, where it is another.
    pub spelling: Option<String>,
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
/// By their number of registers, less one.
const TUPLES: [Word; 12] =
    ["b32", "b64", "b96", "b128", "b160", "b192", "b224", "b256", "b288", "b320", "b352", "b384"];
const OP_SEL_HI_MODIFIER: i16 = 8;
const SDWA_DWORD: i16 = 6;
/// The suffix and the kind of a form that is for one size of wave.
const WAVES: [(Word, Word); 2] =
    [("_w32", "Matrix(WaveSize::Wave32)"), ("_w64", "Matrix(WaveSize::Wave64)")];

pub fn of_edition(row: &Row, edition: &Edition) -> Vec<Form> {
    let start = Builder::new(row, edition.family, edition.traits);
    let builders = match edition.encoding {
        "vop1" | "vop2" | "vopc" | "vop3" | "vop3p" => vector_forms(start, edition.encoding),
        _ if row.is_memory() => memory::forms(start, edition.encoding),
        _ => vec![start.plain()],
    };
    builders.into_iter().map(|builder| builder.form).collect()
}

/// The one form of a pseudo that has no encoding.
pub fn of_expanded(row: &Row) -> Form {
    let start = Builder::new(row, Family::default(), row.traits);
    if start.has(Traits::MODS) { start.e64().kind("Native").form } else { start.plain().form }
}

/// The one form of a pseudo that only `llc` can encode. Its operands are just its signature.
pub fn for_llc(row: &Row, edition: &Edition) -> Form {
    let start = Builder::new(row, edition.family, row.traits).kind("ForLlc");
    let mut this = (0..row.defs.len()).fold(start, Builder::def);
    let mut unnamed = SOURCES.into_iter();
    for (index, slot) in row.srcs.iter().enumerate() {
        this = this.source(slot.name.or_else(|| unnamed.next()).unwrap_or("src3"), index);
    }
    Form { needs: edition.needs, ..this.form }
}

#[derive(Clone)]
struct Builder<'a> {
    row: &'a Row,
    family: Family,
    traits: Traits,
    form: Form,
}

impl<'a> Builder<'a> {
    fn new(row: &'a Row, family: Family, traits: Traits) -> Self {
        let form = Form {
            kind: "Native",
            implicit_uses: row.implicit_uses.clone(),
            implicit_defs: row.implicit_defs.clone(),
            ..Form::default()
        };
        Self { row, family, traits, form }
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
            Kind::Tied if self.row.is_vector_alu() || self.row.is_memory() => "Vgpr",
            Kind::Vgpr | Kind::Absent => "Vgpr",
            Kind::Agpr => "Agpr",
            Kind::Sgpr | Kind::Tied => "Sgpr",
            Kind::Any => "AnySource",
            Kind::Scalar => "ScalarSource",
            Kind::Literal | Kind::Inline | Kind::Immediate => "Immediate",
            Kind::Label => "Block",
            Kind::Symbol => "Symbol",
            Kind::Field(default) => return self.field(name, default as i16),
        };
        self.push(name, kind, slot.ty, place).adjust(|last| last.tied = slot.kind == Kind::Tied)
    }

    /// Adds result `index`, if the row has it.
    fn def(mut self, index: usize) -> Self {
        let Some(&slot) = self.row.defs.get(index) else { return self };
        self.form.defs += usize::from(!self.has(Traits::INDIRECT_DEF));
        let name = match slot.kind {
            Kind::Vgpr if index == 1 => "src0_out",
            Kind::Vgpr | Kind::Agpr => "vdst",
            _ => "sdst",
        };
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
        let literal_is_free = row.srcs.iter().all(|slot| slot.kind != Kind::Literal);
        for (index, slot) in row.srcs.iter().enumerate() {
            let name = match slot.kind {
                Kind::Label => "target",
                Kind::Immediate if !row.editions.is_empty() => "simm16",
                _ => SOURCES.get(index).unwrap_or(&"src3"),
            };
            self.form.literal |= literal_is_free && matches!(slot.kind, Kind::Scalar | Kind::Any);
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
        self.form.literal = !self.has(Traits::NO_LITERAL)
            && row.srcs.iter().any(|slot| matches!(slot.kind, Kind::Any | Kind::Scalar));
        let has_defs = !self.has(Traits::EXEC_ONLY);
        self = self.kind("E64").when(has_defs, |this| this.def(0).def(1));
        let default = if self.has(Traits::NEG_HALVES) && self.has(Traits::MODS) {
            OP_SEL_HI_MODIFIER
        } else {
            0
        };
        for (index, slot) in row.srcs.iter().enumerate().take(SOURCES.len()) {
            let is_kept =
                self.has(Traits::KEEPS_HALF | Traits::PERMLANE) && slot.kind == Kind::Tied;
            let modified = self.has(Traits::MODS) && slot.ty != "mask" && !is_kept
                || self.has(Traits::SRC0_MODS) && index == 0
                || self.has(Traits::SRC2_MODS) && index == 2;
            self = self
                .when(modified, |this| this.field(SOURCE_MODIFIERS[index], default))
                .source(SOURCES[index], index);
        }
        let last = if self.has(Traits::TRUTH_TABLE) { "bitop3" } else { "vdst_in" };
        self.field_if(Traits::CLAMP, "clamp")
            .source(last, SOURCES.len())
            .field_if(Traits::BYTE_SEL, "byte_sel")
            .field_if(Traits::SWAPS, "fi")
            .field_if(Traits::SWAPS, "bound_ctrl")
            .field_if(Traits::OMOD, "omod")
            .field_if(Traits::OP_SEL, "op_sel")
            .field_if(Traits::OP_SEL_HI, "op_sel_hi")
            .field_if(Traits::NEG_HALVES, "neg_lo")
            .field_if(Traits::NEG_HALVES, "neg_hi")
    }

    fn sdwa(self) -> Self {
        let row = self.row;
        let compares = row.condition.is_some();
        let has_result = !self.has(Traits::EXEC_ONLY);
        let is_whole = compares || self.has(Traits::WHOLE_RESULT);
        let mut this = if compares && has_result { self.def(0) } else { self.short_defs() };
        if row.condition == Some("class") && has_result {
            // LLVM declares this def, although the result is explicit.
            this.form.implicit_defs.insert(0, "vcc");
        }
        this.kind("Sdwa")
            .short_sources(2, ["AnyRegister"; 2])
            .when(has_result, |this| this.field("clamp", 0))
            .when(row.defs[0].ty.contains('f'), |this| this.field("omod", 0))
            .when(!is_whole, |this| this.field("dst_sel", SDWA_DWORD).field("dst_unused", 0))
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
        "vop3p" if start.row.class == "matrix" => matrix::forms(start),
        "vop3p" if start.has(Traits::MODS | Traits::SRC2_MODS) => vec![start.e64()],
        "vop3p" | "vop3" => vec![named("_e64").e64()],
        // The lane moves have one pseudo, though they are VOP2 before gfx8.
        _ if start.has(Traits::NO_LITERAL) => vec![start.e64()],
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
