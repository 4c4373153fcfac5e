//! Names the pseudos of every row and writes their table.

use std::collections::BTreeMap;

use crate::family::Family;
use crate::forms::{self, Form, Operand, Place};
use crate::opcodes::value_type;
use crate::pools::Pools;
use crate::table::{Edition, Kind, Row};
use crate::traits::{PseudoFlags, Traits};
use crate::{camel_case, implicit_registers};

struct Pseudo<'a> {
    row: &'a Row,
    form: Form,
    families: Vec<Family>,
}

#[derive(Default)]
struct Pseudos<'a> {
    by_name: BTreeMap<String, Pseudo<'a>>,
    /// The name to use for a row, a suffix and a family.
    variants: BTreeMap<(&'a str, String, Family), String>,
}

pub fn generate(rows: &[Row], pools: &mut Pools) -> Result<String, String> {
    let mut pseudos = Pseudos::default();
    for row in rows {
        pseudos.add_row(row)?;
    }
    Ok(pseudos.to_rust(pools) + &pseudos.links() + &pools.constants_in_rust())
}

impl<'a> Pseudos<'a> {
    fn add_row(&mut self, row: &'a Row) -> Result<(), String> {
        if !row.for_llc.is_empty() {
            let mut editions = row.for_llc.iter();
            return editions.try_for_each(|it| {
                self.add(row, it.llvm_name.unwrap_or(row.name), forms::for_llc(row, it), it.family)
            });
        }
        let Some(oldest) = row.editions.first() else {
            return Family::ALL
                .into_iter()
                .try_for_each(|family| self.add(row, row.name, forms::of_expanded(row), family));
        };
        let neutral = row.llvm_name.map_or_else(|| oldest.mnemonic.to_uppercase(), str::to_owned);
        if matches!(oldest.encoding, "mimg" | "vsample") {
            return row.editions.iter().try_for_each(|it| self.add_images(row, it, &neutral));
        }
        let editions = row.editions.iter().filter(|it| !it.traits.contains(Traits::NO_PSEUDO));
        for edition in editions.clone() {
            for form in forms::of_edition(row, edition) {
                self.add_form(row, edition, &neutral, form)?;
            }
        }
        // The neutral name leads to the variants even where no family uses it.
        for edition in editions {
            for form in forms::of_edition(row, edition) {
                let name = format!("{neutral}{}", form.suffix);
                self.by_name.entry(name).or_insert(Pseudo { row, form, families: Vec::new() });
            }
        }
        Ok(())
    }

    /// A form of no size has the first of its sizes for a variant.
    fn add_images(&mut self, row: &'a Row, edition: &Edition, neutral: &str) -> Result<(), String> {
        for (form, sizes) in forms::image::forms(row, edition) {
            let first = sizes.iter().map(|it| format!("{neutral}{}", it.suffix)).min();
            let key = (row.name, form.suffix.clone(), edition.family);
            self.variants.extend(first.map(|first| (key, first)));
            let name = format!("{neutral}{}", form.suffix);
            self.by_name.entry(name).or_insert(Pseudo { row, form, families: Vec::new() });
            sizes.into_iter().try_for_each(|form| self.add(row, neutral, form, edition.family))?;
        }
        Ok(())
    }

    fn add_form(
        &mut self,
        row: &'a Row,
        edition: &Edition,
        neutral: &str,
        form: Form,
    ) -> Result<(), String> {
        let mut stem = edition.llvm_name.unwrap_or(neutral).to_owned();
        if edition.traits.contains(Traits::M0_VARIANT) {
            // LLVM has both pseudos on gfx9, the first generation to ignore M0.
            if edition.family < Family::Gfx10 {
                let mut with_m0 = form.clone();
                with_m0.implicit_uses.insert(0, "m0");
                self.add(row, &stem, with_m0, edition.family)?;
            }
            if edition.family < Family::Gfx9 {
                return Ok(());
            }
            stem += "_gfx9";
        }
        for (flag, infix) in [(Traits::FAKE16, "_fake16"), (Traits::EXEC_ONLY, "_nosdst")] {
            if edition.traits.contains(flag) {
                stem += infix;
            }
        }
        self.add(row, &stem, form, edition.family)
    }

    /// The pseudo added last for a family is that family's variant.
    fn add(&mut self, row: &'a Row, stem: &str, form: Form, family: Family) -> Result<(), String> {
        let name = format!("{stem}{}", form.spelling.as_ref().unwrap_or(&form.suffix));
        self.variants.insert((row.name, form.suffix.clone(), family), name.clone());
        let fresh = || Pseudo { row, form: form.clone(), families: Vec::new() };
        let pseudo = self.by_name.entry(name.clone()).or_insert_with(fresh);
        if pseudo.row.name != row.name || pseudo.form != form {
            return Err(format!("{}: {name} differs from that of {}", row.place, pseudo.row.place));
        }
        pseudo.families.push(family);
        Ok(())
    }

    /// The name of the DPP form of a VOP3 pseudo.
    fn dpp_form(&self, pseudo: &Pseudo) -> Option<&String> {
        let mut families = pseudo.families.iter().filter(|_| pseudo.form.kind == "E64");
        families.find_map(|&family| self.variants.get(&(pseudo.row.name, "_dpp".into(), family)))
    }

    fn to_rust(&self, pools: &mut Pools) -> String {
        let names: Vec<_> = self.by_name.keys().collect();
        let (mut constants, mut infos) = (String::new(), String::new());
        for (index, (name, pseudo)) in self.by_name.iter().enumerate() {
            let Pseudo { row, form, families } = pseudo;
            if !form.kind.starts_with("Image") {
                constants += &format!("pub const {name}: Self = Self({index});\n");
            }

            let variants: Vec<_> = Family::ALL
                .into_iter()
                .map(|family| self.variants.get(&(row.name, form.suffix.clone(), family)))
                .map(|name| name.and_then(|name| names.binary_search(&name).ok()))
                .map(|variant| variant.map_or(0x8000, |it| it.wrapping_sub(index) as u16))
                .collect();
            let variants = pools.variants(&variants);
            let without_address = [("_OFFEN", "_OFFSET"), ("_SADDR", "_ST")]
                .into_iter()
                .find_map(|(with, without)| Some([name.strip_suffix(with)?, without].concat()))
                .and_then(|name| names.binary_search(&&name).ok())
                .unwrap_or(u16::MAX.into());
            let dpp = self.dpp_form(pseudo).and_then(|name| names.binary_search(&name).ok());
            let dpp = dpp.unwrap_or(u16::MAX.into());
            let opcode = match row.editions.is_empty() {
                true => "None".into(),
                false => format!("Some(Opcode::{})", camel_case(row.name)),
            };
            infos += &format!(
                "PseudoInfo {{ name: {}, opcode: {opcode}, form: Form::{}, defs: {}, \
                 operands: {}, implicit_defs: {}, implicit_uses: {}, \
                 flags: {}, families: {:#b}, needs: {}, variants: {variants}, \
                 without_address: {without_address}, dpp: {dpp} }},\n",
                pools.name(name),
                form.kind,
                form.defs,
                pools.operands(operands(row, form)),
                pools.constant("ImplicitRegs", implicit_registers(&form.implicit_defs)),
                pools.constant("ImplicitRegs", implicit_registers(&form.implicit_uses)),
                pools.constant("PseudoFlags", flags(row, form)),
                families.iter().fold(0, |bits, &family| bits | 1 << family as u16),
                pools.needs(form.needs),
            );
        }
        let count = names.len();
        format!(
            "#[allow(non_upper_case_globals)]\nimpl Pseudo {{\n\
             pub const COUNT: usize = {count};\n{constants}}}\n\
             static PSEUDOS: [PseudoInfo; {count}] = [\n{infos}];\n"
        )
    }
}

/// The links between forms: a method, its documentation, and the suffixes of the two forms.
const LINKS: [(&str, &str, [&str; 2]); 4] = [
    ("e32_form", "The `_e32` form of an `_e64` pseudo.", ["_e64", "_e32"]),
    ("sdwa_form", "The `_sdwa` form of an `_e64` pseudo.", ["_e64", "_sdwa"]),
    ("without_result", "The form of an atomic operation that returns nothing.", ["_RTN", ""]),
    ("image_without_result", "The same for an image operation of no size.", ["", "_NORTN"]),
];

impl Pseudos<'_> {
    fn links(&self) -> String {
        let method = |(method, documentation, [from, to]): (&str, &str, [&str; 2])| {
            let other = |name: &String| match from {
                "" => format!("{name}{to}"),
                _ => name.replacen(from, to, 1),
            };
            let others = self.by_name.keys().map(|name| (name, other(name)));
            let linked = others.filter(|(name, it)| *name != it && self.by_name.contains_key(it));
            let arms: String =
                linked.map(|(name, it)| format!("Self::{name} => Some(Self::{it}),\n")).collect();
            format!(
                "/// {documentation}\n\
                 pub const fn {method}(self) -> Option<Self> {{ match self {{\n{arms}_ => None }} }}\n"
            )
        };
        format!("impl Pseudo {{\n{}}}\n", LINKS.map(method).concat())
    }
}

fn operands(row: &Row, form: &Form) -> Vec<String> {
    let operand = |Operand { name, kind, ty, tied, early_clobber, place }: &Operand| {
        // A compare-and-swap writes less than its pseudo says.
        let held = match place {
            Place::Def(index) if !form.kind.starts_with("Image") && form.kind != "WithStatus" => {
                row.defs.get(*index).map_or(*ty, |slot| slot.ty)
            }
            _ => ty,
        };
        let result = match place {
            Place::Source(index) if row.traits.contains(Traits::SWAPS) => *index,
            // The tied sources take the last results, in order.
            Place::Source(index) if *tied && !row.for_llc.is_empty() => {
                row.defs.len()
                    - row.srcs[*index..].iter().filter(|it| it.kind == Kind::Tied).count()
            }
            _ => 0,
        };
        format!(
            "PseudoOperand {{ name: OperandName::{}, kind: OperandKind::{kind}, \
             ty: ValueType::{}, dwords: ValueType::{}.dwords_by_wave(), tied_to: {:?}, early_clobber: {early_clobber}, \
             place: Place::{place:?} }}",
            camel_case(name),
            value_type(ty),
            value_type(held),
            tied.then_some(result),
        )
    };
    form.operands.iter().map(operand).collect()
}

fn flags(row: &Row, form: &Form) -> String {
    let has = |traits| row.traits.contains(traits);
    let flags = [
        (PseudoFlags::VALU, row.is_vector_alu()),
        (PseudoFlags::SALU, !row.is_vector_alu() && !row.is_memory()),
        (PseudoFlags::MAY_LOAD, has(Traits::LOADS)),
        (PseudoFlags::MAY_STORE, has(Traits::STORES)),
        (PseudoFlags::SIDE_EFFECTS, has(Traits::SIDE_EFFECTS)),
        (PseudoFlags::TERMINATOR, has(Traits::TERMINATOR)),
        (PseudoFlags::BRANCH, has(Traits::BRANCH)),
        (PseudoFlags::BARRIER, has(Traits::BARRIER)),
        (PseudoFlags::RETURN, has(Traits::RETURN)),
        (PseudoFlags::CONVERGENT, has(Traits::CONVERGENT) || form.kind == "Dpp"),
        (PseudoFlags::MAY_RAISE_FP_EXCEPTION, has(Traits::FP_EXCEPTION)),
        (PseudoFlags::COMMUTABLE, has(Traits::COMMUTES) && form.kind != "Dpp"),
        (PseudoFlags::LITERAL, form.literal),
        (PseudoFlags::COMPARE, row.name.starts_with("v_cmp_")),
    ];
    let set: PseudoFlags = flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0).collect();
    format!("PseudoFlags::from_bits_retain({:#x})", set.bits())
}
