//! Writes the `Opcode` enum, its rows and the index by number.

use std::collections::BTreeMap;

use crate::family::Family;
use crate::pools::{Pool, Pools};
use crate::table::{ENCODINGS, Edition, Kind, Row, Slot};
use crate::traits::Traits;
use crate::{camel_case, implicit_registers};

pub fn generate(rows: &[Row], pools: &mut Pools) -> Result<String, String> {
    let rows: Vec<_> = rows.iter().filter(|row| !row.editions.is_empty()).collect();
    let variants: String = rows.iter().map(|row| camel_case(row.name) + ",\n").collect();
    let mut editions = Pool::default();
    let infos: String = rows.iter().map(|row| opcode_info(row, pools, &mut editions)).collect();
    let images = rows.iter().filter(|row| !row.image.is_empty());
    let arm = |row: &&Row| format!("Self::{} => {:#x},\n", camel_case(row.name), row.image.bits());
    let image_traits: String = images.map(arm).collect();
    Ok(format!(
        "/// A hardware operation, the same in every generation and encoding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Opcode {{\n{variants}}}
        impl Opcode {{
            pub const COUNT: usize = {};
            /// None unless it is an image operation.
            pub const fn image_traits(self) -> ImageTraits {{
                ImageTraits::from_bits_retain(match self {{\n{image_traits}_ => 0 }})
            }}
        }}
        static OPCODES: [OpcodeInfo; Opcode::COUNT] = [\n{infos}];
        {}
        /// Sorted.
        static BY_NUMBER: &[(Family, Encoding, u16, Opcode)] = &[\n{}];\n",
        rows.len(),
        editions.to_rust("EDITIONS", "Edition"),
        index_by_number(&rows)?,
    ))
}

fn opcode_info(row: &Row, pools: &mut Pools, editions: &mut Pool) -> String {
    let masks = [&row.defs, &row.srcs].map(|slots| slots.iter().position(|it| it.ty == "mask"));
    let is_half = |slot: &Slot| matches!(slot.ty, "b16" | "i16" | "u16" | "f16" | "bf16");
    let has_halves = row.defs.iter().chain(&row.srcs).any(is_half);
    let by_family = Family::ALL.map(|family| {
        let own = row.editions.iter().find(|it| it.family == family);
        own.map_or(u16::MAX.into(), |own| editions.add(vec![edition(own, pools)]))
    });
    format!(
        "OpcodeInfo {{ opcode: Opcode::{}, name: {}, defs: {}, srcs: {}, \
         implicit_uses: {}, implicit_defs: {}, class: Class::{}, \
         traits: Traits::from_bits_retain({:#x}), semantics: Semantics::{}, \
         masks: {masks:?}, has_halves: {has_halves}, editions: {by_family:?} }},\n",
        camel_case(row.name),
        pools.name(row.name),
        pools.slots(slots(&row.defs)),
        pools.slots(slots(&row.srcs)),
        implicit_registers(&row.implicit_uses),
        implicit_registers(&row.implicit_defs),
        camel_case(row.class),
        (row.traits - Traits::SDWA - Traits::EXEC_ONLY - Traits::FAKE16).bits(),
        semantics(row),
    )
}

fn slots(slots: &[Slot]) -> Vec<String> {
    let slot = |Slot { kind, ty, .. }: &Slot| {
        let kind = if *kind == Kind::Inline { Kind::Scalar } else { *kind };
        format!("Slot {{ kind: SlotKind::{kind:?}, ty: ValueType::{} }}", value_type(ty))
    };
    slots.iter().map(slot).collect()
}

pub fn value_type(name: &str) -> String {
    camel_case(&name.replace("v2", "v2_"))
}

fn semantics(row: &Row) -> String {
    if let Some(condition) = row.condition {
        return format!("Compare(Condition::{})", camel_case(condition));
    }
    let access = &row.access;
    if access.bytes == 0 {
        return "Other".into();
    }
    let operation = match access.atomic {
        Some(atomic) => format!("Atomic(AtomicOp::{})", camel_case(atomic)),
        None if row.traits.contains(Traits::TO_LDS) => "LoadToLds".into(),
        None if row.traits.contains(Traits::LOADS) => "Load".into(),
        None => "Store".into(),
    };
    format!(
        "Memory(Access {{ operation: MemoryOp::{operation}, bytes: {}, signed: {}, \
         part: RegisterPart::{}, pair_stride: {} }})",
        access.bytes,
        access.signed,
        camel_case(access.part.unwrap_or("whole")),
        access.stride,
    )
}

fn edition(edition: &Edition, pools: &mut Pools) -> String {
    format!(
        "Edition {{ needs: {}, mnemonic: {}, \
         encoding: Encoding::{}, number: {:#x}, dual_number: {:?}, \
         traits: Traits::from_bits_retain({:#x}) }}",
        pools.needs(edition.needs),
        pools.name(edition.mnemonic),
        camel_case(edition.encoding),
        edition.number,
        edition.dual_number,
        edition.traits.bits(),
    )
}

/// Two rows may share a number only if different features tell them apart.
fn index_by_number(rows: &[&Row]) -> Result<String, String> {
    let mut index = BTreeMap::new();
    for row in rows {
        for edition in &row.editions {
            let own = (edition.encoding != "vopd").then_some((edition.encoding, edition.number));
            let dual = edition.dual_number.map(|number| ("vopd", number));
            for (encoding, number) in own.into_iter().chain(dual) {
                let order = ENCODINGS.split(' ').position(|name| name == encoding);
                let key = (edition.family, order, encoding, number, edition.needs);
                if let Some(other) = index.insert(key, row) {
                    return Err(format!("{}: {} has the same number", row.place, other.name));
                }
            }
        }
    }
    let entries = index.into_iter().map(|((family, _, encoding, number, _), row)| {
        let (encoding, opcode) = (camel_case(encoding), camel_case(row.name));
        format!("(Family::{family:?}, Encoding::{encoding}, {number}, Opcode::{opcode}),\n")
    });
    Ok(entries.collect())
}
