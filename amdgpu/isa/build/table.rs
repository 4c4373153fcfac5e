//! Reads the instruction table. `docs/contributor/instruction-table.md` describes its syntax.

use gisel_rules::TableFile;

use crate::family::Family;
use crate::image_traits::ImageTraits;
use crate::traits::Traits;

/// The words that name variants of the crate's enums. `ENCODINGS` is in the enum's order.
pub const ENCODINGS: &str = "sop1 sop2 sopc sopk sopp smem vop1 vop2 vopc vop3 vop3p vopd ds flat global scratch \
    mubuf mtbuf mimg vsample";
const CLASSES: &str = "salu branch wait message control valu trans matrix smem lds vmem flat";
const TYPES: &str = "b16 i16 u16 f16 bf16 b32 i32 u32 f32 v2i16 v2u16 v2f16 v2bf16 b64 i64 u64 \
    f64 v2b32 v2f32 b96 b128 b160 b192 b224 b256 b288 b320 b352 b384 b512 b1024 mask \
    tile half_tile acc_f32 acc_i32 acc_f16 acc_bf16";
const REGISTERS: &str = "exec mode scc vcc m0 flat_scr";
const CONDITIONS: &str =
    "false lt eq le gt lg ge ordered unordered nge nlg ngt nle neq nlt true class";
const ATOMICS: &str = "swap cmp_swap f_cmp_swap add sub rsub csub s_min u_min s_max u_max and or \
    cond_sub xor mask_or inc dec wrap f_add f_min f_max";

/// In a family's column, in place of an encoding and a number.
const FOR_LLC: Word = "llc";

type Word = &'static str;

#[derive(Default)]
pub struct Row {
    /// `file:line`
    pub place: String,
    pub name: Word,
    pub defs: Vec<Slot>,
    pub srcs: Vec<Slot>,
    pub class: Word,
    pub traits: Traits,
    pub implicit_uses: Vec<Word>,
    pub implicit_defs: Vec<Word>,
    pub condition: Option<Word>,
    pub access: Access,
    pub image: ImageTraits,
    pub llvm_name: Option<Word>,
    /// Each link's name, and the row that it leads to.
    pub links: Vec<(Word, Word)>,
    /// One for each family that has the operation; none for a pseudo with no encoding.
    pub editions: Vec<Edition>,
    /// In place of those, if only `llc` can encode it.
    pub for_llc: Vec<Edition>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Slot {
    pub kind: Kind,
    pub ty: Word,
    /// Only in a row for `llc`.
    pub name: Option<Word>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Absent,
    Vgpr,
    Agpr,
    Sgpr,
    Any,
    Scalar,
    Tied,
    Literal,
    /// A scalar source that the pseudo fixes to an inline constant.
    Inline,
    Immediate,
    Label,
    Symbol,
    /// An immediate with this default.
    Field(u16),
}

/// Describes a memory access if `bytes` is not zero.
#[derive(Default)]
pub struct Access {
    pub atomic: Option<Word>,
    pub bytes: u16,
    pub signed: bool,
    pub part: Option<Word>,
    pub stride: u16,
}

#[derive(Clone, Default)]
pub struct Edition {
    pub family: Family,
    pub encoding: Word,
    pub number: u16,
    pub mnemonic: Word,
    pub llvm_name: Option<Word>,
    pub dual_number: Option<u16>,
    pub needs: Option<Word>,
    pub traits: Traits,
}

pub fn read(files: &[TableFile]) -> Result<Vec<Row>, String> {
    let mut rows = Vec::new();
    for file in files {
        for (index, line) in file.text.lines().map(str::trim).enumerate() {
            if !line.is_empty() && !line.starts_with('#') {
                let place = format!("{}:{}", file.path, index + 1);
                let row = Row::parse(line).map_err(|cause| format!("{place}: {cause}"))?;
                rows.push(Row { place, ..row });
            }
        }
    }
    Ok(rows)
}

impl Row {
    fn parse(line: Word) -> Result<Self, String> {
        let columns: Vec<_> = line.split('|').map(str::trim).collect();
        let [name, signature, properties, families @ ..] = columns.as_slice() else {
            return Err("a row needs a name, a signature and a class".into());
        };
        let mut row = Row { name, ..Row::default() };
        let mut properties = properties.split_whitespace();
        row.class = one_of(CLASSES, properties.next().unwrap_or_default())?;
        properties.try_for_each(|property| row.add_property(property))?;
        let (defs, srcs) = signature.split_once('=').ok_or("a signature needs `=`")?;
        row.defs = row.parse_slots(defs)?;
        row.srcs = row.parse_slots(srcs)?;
        let editions = row.parse_editions(families)?.into_iter();
        (row.for_llc, row.editions) = editions.partition(|it| it.encoding == FOR_LLC);
        if row.for_llc.is_empty() && (row.defs.len() > 2 || row.srcs.len() > 4) {
            return Err("an instruction has at most 2 results and 4 sources".into());
        } else if !row.for_llc.is_empty() && !row.editions.is_empty() {
            return Err("a row is for `llc` in all of its families, or in none".into());
        }
        Ok(row)
    }

    pub fn is_vector_alu(&self) -> bool {
        matches!(self.class, "valu" | "trans" | "matrix")
    }

    pub fn is_memory(&self) -> bool {
        matches!(self.class, "smem" | "lds" | "vmem" | "flat")
    }

    fn add_property(&mut self, property: Word) -> Result<(), String> {
        let registers = |list: Word| -> Result<Vec<_>, _> {
            list.split(',').map(|name| one_of(REGISTERS, name)).collect()
        };
        match property.split_once(':').unwrap_or((property, "")) {
            ("uses", list) => self.implicit_uses = registers(list)?,
            ("defs", list) => self.implicit_defs = registers(list)?,
            ("llvm", name) => self.llvm_name = Some(name),
            ("compare", condition) => self.condition = Some(one_of(CONDITIONS, condition)?),
            ("atomic", operation) => {
                self.access.atomic = Some(one_of(ATOMICS, operation)?);
                self.traits |= Traits::LOADS | Traits::STORES;
            }
            ("image", list) => {
                for word in list.split(',') {
                    let known = ImageTraits::from_name(&word.to_uppercase());
                    self.image |= known.ok_or_else(|| format!("`{word}` is no trait of images"))?;
                }
            }
            ("bytes", count) => self.access.bytes = number(count)?,
            ("stride", count) => self.access.stride = number(count)?,
            ("part", part) => self.access.part = Some(one_of("low16 high16", part)?),
            ("signed", "") => self.access.signed = true,
            (link, row) if crate::links::is_written(link) => self.links.push((link, row)),
            _ => self.traits |= parse_trait(property)?,
        }
        Ok(())
    }

    fn parse_slots(&self, slots: Word) -> Result<Vec<Slot>, String> {
        let parse = |slot: Word| {
            let (name, slot) = slot.split_once('=').map_or((None, slot), |it| (Some(it.0), it.1));
            let (kind, ty) = match slot.split_once(':') {
                None if slot == "-" => (Kind::Absent, "b32"),
                None if slot == "label" => (Kind::Label, "i16"),
                None if self.is_vector_alu() => (Kind::Any, slot),
                None => (Kind::Scalar, slot),
                Some(("v", ty)) => (Kind::Vgpr, ty),
                Some(("a", ty)) => (Kind::Agpr, ty),
                Some(("inline", ty)) => (Kind::Inline, ty),
                Some(("s", ty)) => (Kind::Sgpr, ty),
                Some(("scalar", ty)) => (Kind::Scalar, ty),
                Some(("tied", ty)) => (Kind::Tied, ty),
                Some(("literal", ty)) => (Kind::Literal, ty),
                Some(("imm", ty)) => (Kind::Immediate, ty),
                Some(("symbol", ty)) => (Kind::Symbol, ty),
                Some(("field", default)) => (Kind::Field(number(default)?), "i32"),
                Some((kind, _)) => return Err(format!("`{kind}` is no kind of operand")),
            };
            Ok(Slot { kind, ty: one_of(TYPES, ty)?, name })
        };
        slots.split_whitespace().map(parse).collect()
    }

    /// A family with no column is as its parent.
    fn parse_editions(&self, columns: &[Word]) -> Result<Vec<Edition>, String> {
        let mut columns = columns.iter().peekable();
        let mut stated: Vec<Option<Edition>> = Vec::new();
        for family in Family::ALL {
            let label = family.name() + " ";
            stated.push(match columns.next_if(|column| column.starts_with(&label)) {
                Some(column) => self.parse_edition(column[label.len()..].trim())?,
                None => family.parent().and_then(|parent| stated[parent as usize].clone()),
            });
        }
        if let Some(column) = columns.next() {
            return Err(format!("`{column}`: the family is unknown or out of order"));
        }
        let complete = |(family, edition): (Family, Option<Edition>)| {
            let edition = edition?;
            let traits = edition.traits - family.ignored_traits(edition.encoding);
            Some(Edition { family, traits, ..edition })
        };
        Ok(Family::ALL.into_iter().zip(stated).filter_map(complete).collect())
    }

    fn parse_edition(&self, column: Word) -> Result<Option<Edition>, String> {
        if column == "none" {
            return Ok(None);
        }
        let mut words = column.split_whitespace();
        let (encoding, number_in_it) = match words.next().unwrap_or_default() {
            FOR_LLC => (FOR_LLC, 0),
            word => (one_of(ENCODINGS, word)?, number(words.next().unwrap_or_default())?),
        };
        let mut edition = Edition {
            encoding,
            number: number_in_it,
            mnemonic: self.name,
            traits: self.traits,
            ..Edition::default()
        };
        for word in words {
            match word.split_once(':') {
                Some(("as", mnemonic)) => edition.mnemonic = mnemonic,
                Some(("llvm", name)) => edition.llvm_name = Some(name),
                Some(("dual", value)) => edition.dual_number = Some(number(value)?),
                Some(("needs", feature)) => edition.needs = Some(feature),
                _ => match word.strip_prefix('-') {
                    Some(lacking) => edition.traits -= parse_trait(lacking)?,
                    None => edition.traits |= parse_trait(word)?,
                },
            }
        }
        Ok(Some(edition))
    }
}

fn one_of(choices: &str, word: Word) -> Result<Word, String> {
    let known = choices.split(' ').any(|choice| choice == word);
    if known { Ok(word) } else { Err(format!("`{word}` is not one of: {choices}")) }
}

fn parse_trait(word: &str) -> Result<Traits, String> {
    Traits::from_name(&word.to_uppercase()).ok_or_else(|| format!("`{word}` is no property"))
}

fn number(word: &str) -> Result<u16, String> {
    let parsed = word.strip_prefix("0x").map_or(word.parse(), |hex| u16::from_str_radix(hex, 16));
    parsed.map_err(|_| format!("`{word}` is no number"))
}
