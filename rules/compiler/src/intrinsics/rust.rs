//! Writes the intrinsic table as Rust.

use super::IntrinsicTable;
use super::row::{LETTERS, Meaning, Row, Slot, register};
use crate::error::{Error, Site};
use crate::types::Type;
use std::collections::{BTreeMap, BTreeSet};

/// Gives the Rust for something that a processor may have, if the target knows its name.
type Facts<'a> = &'a dyn Fn(&str) -> Option<String>;

impl IntrinsicTable {
    /// A constant for each opcode, and their `TABLE`.
    pub fn opcodes_in_rust(&self) -> String {
        let line = |(_, row): (_, &Row)| {
            let (results, operands) = (shapes(row, &row.results), shapes(row, &row.operands));
            let operands = if row.address.is_some() { operands + ", Rest" } else { operands };
            let intrinsic = row.intrinsic.as_ref().map(|name| format!(", {name:?}"));
            let (props, intrinsic) = (row.props.join(" "), intrinsic.unwrap_or_default());
            format!("{}: [{results}] = [{operands}] {props}{intrinsic};\n", row.opcode)
        };
        let rows: String = self.opcodes().map(line).collect();
        format!("gisel::opcode_table! {{ gisel::ir::Opcode::FIRST_TARGET;\n{rows}}}\n")
    }

    /// `INTRINSICS` for the IRTranslator, `LEGALITY`, `editions` and `member_kind` for the
    /// Legalizer, and the questions of RegBankSelect. The target declares the types that they name.
    pub fn facts_in_rust(&self, facts: Facts) -> Result<String, Error> {
        let (legality, editions) = (self.legality(facts)?, self.editions(facts)?);
        Ok([self.by_name(), legality, editions, self.kinds(), self.banks()].concat())
    }

    /// A name with several editions is translated to the one with the least number.
    fn by_name(&self) -> String {
        let mut sorted = BTreeMap::<&str, &Row>::new();
        for (_, row) in &self.rows {
            if let Some(name) = &row.intrinsic {
                let least = sorted.entry(name).or_insert(row);
                *least = std::cmp::min_by_key(*least, row, |row| number(row));
            }
        }
        let line = |(name, row): (&&str, &&Row)| {
            let (results, params) = (params(&row.results), params(&row.operands));
            let (opcode, member) = (&row.opcode, number(row));
            format!(
                "Intrinsic {{ name: {name:?}, results: &[{results}], params: &[{params}], \
                 opcode: {opcode}, member: {member:?} }},\n"
            )
        };
        let lines: String = sorted.iter().map(line).collect();
        format!("pub static INTRINSICS: [Intrinsic; {}] = [\n{lines}];\n", sorted.len())
    }

    /// In the order of the opcodes.
    fn legality(&self, facts: Facts) -> Result<String, Error> {
        let mut lines = Vec::new();
        for (site, row) in self.opcodes() {
            let mut cases = String::new();
            for case in &row.cases {
                let types = row.queried().map(|slot| match slot? {
                    Slot::Is(ty) if row.in_words(&Slot::Is(ty)).is_some() => Some(ty),
                    slot => row.type_in(case, slot),
                });
                let [given, held] = [types, types.map(|ty| ty.map(register))]
                    .map(|types| list(types, |ty| option(ty.map(Type::to_rust))));
                let needs = need(site, &case.needs, facts)?;
                cases += &format!("Case {{ given: [{given}], held: [{held}], needs: {needs} }}, ");
            }
            let lowering = option(row.lowering.map(|name| format!("Lowering::{name}")));
            lines.push(format!(
                "Legality {{ opcode: {}, needs: {}, cases: &[{cases}], lowering: {lowering}, \
                 lowers_first: {}, address: {:?} }},\n",
                row.opcode,
                need(site, &row.needs, facts)?,
                row.lowers_first,
                row.address,
            ));
        }
        Ok(format!("pub static LEGALITY: [Legality; {}] = [\n{}];\n", lines.len(), lines.concat()))
    }

    /// For a member that not all processors have: each number of its intrinsic, with what that needs.
    fn editions(&self, facts: Facts) -> Result<String, Error> {
        let mut by_name = BTreeMap::<_, BTreeSet<(u16, String)>>::new();
        let members = self.rows.iter().filter(|(_, row)| row.needs.is_some());
        let members = members.filter_map(|(site, row)| Some((site, row, number(row)?)));
        for (site, row, number) in members.clone() {
            let edition = (number, need(site, &row.needs, facts)?);
            by_name.entry(&row.intrinsic).or_default().insert(edition);
        }
        let mut by_number = BTreeMap::<_, BTreeSet<_>>::new();
        for (_, row, number) in members {
            by_number.entry((&row.opcode, number)).or_default().extend(&by_name[&row.intrinsic]);
        }
        let arms = by_number.iter().map(|((opcode, number), editions)| {
            let editions = list(editions, |(number, needs)| format!("({number}, {needs})"));
            format!("({opcode}, {number}) => &[{editions}],\n")
        });
        Ok(format!(
            "pub fn editions(family: Opcode, member: i64) -> &'static [(i64, Need)] {{\n\
             match (family, member) {{\n{}_ => &[],\n}} }}\n",
            arms.collect::<String>()
        ))
    }

    fn kinds(&self) -> String {
        let rows = self.rows.iter().map(|(_, row)| row);
        let members: BTreeMap<_, _> = rows
            .filter_map(|row| Some(((&row.opcode, number(row)?), row.kind.as_ref()?)))
            .collect();
        let variants = list(members.values().collect::<BTreeSet<_>>(), |kind| kind.to_string());
        let arms = members.iter().map(|((opcode, number), kind)| {
            format!("({opcode}, {number}) => Some(MemberKind::{kind}),\n")
        });
        format!(
            "#[derive(Clone, Copy, PartialEq)]\npub enum MemberKind {{ {variants} }}\n\
             pub fn member_kind(family: Opcode, member: i64) -> Option<MemberKind> {{\n\
             match (family, member) {{\n{}_ => None,\n}} }}\n",
            arms.collect::<String>()
        )
    }

    fn banks(&self) -> String {
        let function = |name: &str, ty: &str, default: &str, answer: &dyn Fn(&Row) -> String| {
            let arms = self.opcodes().map(|(_, row)| (&row.opcode, answer(row)));
            let arms = arms.filter(|arm| arm.1 != default);
            let arms: String = arms.map(|(opcode, it)| format!("{opcode} => {it},\n")).collect();
            format!(
                "#[inline]\n#[allow(clippy::match_like_matches_macro)]\n\
                 pub fn {name}(opcode: Opcode) -> {ty} {{ match opcode {{\n{arms}_ => {default},\n}} }}\n"
            )
        };
        let scalar_operand = |row: &Row| format!("{:?}", row.scalar_operand);
        function("has_scalar_form", "bool", "false", &|row| row.has_scalar_form.to_string())
            + &function("scalar_operand", "Option<usize>", "None", &scalar_operand)
            + &function("waterfall_operands", "usize", "0", &|it| it.waterfall_operands.to_string())
    }
}

fn number(row: &Row) -> Option<u16> {
    if let Meaning::Member(number) = row.meaning { Some(number) } else { None }
}

fn list<T>(items: impl IntoIterator<Item = T>, item: impl FnMut(T) -> String) -> String {
    items.into_iter().map(item).collect::<Vec<_>>().join(", ")
}

fn option(value: Option<String>) -> String {
    value.map_or("None".into(), |value| format!("Some({value})"))
}

fn need(site: &Site, name: &Option<String>, facts: Facts) -> Result<String, Error> {
    let Some(name) = name else { return Ok("Need::Nothing".into()) };
    facts(name).ok_or_else(|| site.error(format!("`{name}` is not an instruction or a feature")))
}

/// Variants of `gisel::ir::Shape`, where `Rest` also stands for a memory operand after it.
fn shapes(row: &Row, slots: &[Slot]) -> String {
    let end = slots.iter().position(|&slot| slot == Slot::Rest).map_or(slots.len(), |at| at + 1);
    list(&slots[..end], |slot| match (row.in_words(slot), row.narrowed(*slot)) {
        (Some(tuple), _) => format!("Words({})", tuple.bits() / 32),
        (_, Slot::Is(ty)) if ty == Type::int(1) => "B".into(),
        (_, Slot::Is(ty)) => format!("Is({})", ty.to_rust()),
        _ => row.legal_shape(slot),
    })
}

/// Variants of `gisel::ir::IntrinsicType`.
fn params(slots: &[Slot]) -> String {
    list(slots, |slot| match *slot {
        Slot::Is(ty) => format!("IntrinsicType::Is({})", ty.to_rust()),
        Slot::Imm(Some(ty)) => format!("IntrinsicType::Imm({})", ty.to_rust()),
        Slot::Letter(letter) => {
            let index = LETTERS.find(letter).unwrap_or_default();
            let class = ["Int", "Float", "Pointer"].get(index / 2).unwrap_or(&"Any");
            format!("IntrinsicType::{class}({index})")
        }
        Slot::Imm(None) | Slot::Mem | Slot::Rest => "IntrinsicType::Rest".into(),
    })
}
