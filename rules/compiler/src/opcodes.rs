//! The signatures of generic opcodes, read from rows in the notation of `gisel::opcode_table!`.
//!
//! A dependency on `gisel` would make each change to that crate rebuild every target's rules.

use crate::types::{Family, Type};
use std::collections::BTreeMap;

const GENERIC: &str = include_str!("generic.txt");

/// An instruction with one of these properties runs where it stands, and once.
const PINNING: [&str; 5] = ["LOADS", "STORES", "EFFECTS", "TERMINATOR", "CONVERGENT"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    /// A register. Within an instruction, one name is one type.
    Var(String, Option<Family>),
    Is(Type),
    Imm,
    Label,
    IntCondition,
    FloatCondition,
    Mem,
    Global,
    Function,
    Slot,
    Rest,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Opcode {
    pub name: String,
    pub is_dialects: bool,
    pub defs: Vec<Shape>,
    pub uses: Vec<Shape>,
    props: Vec<String>,
}

impl Opcode {
    pub fn has(&self, prop: &str) -> bool {
        self.props.iter().any(|own| own == prop)
    }

    pub fn is_pinned(&self) -> bool {
        PINNING.iter().any(|prop| self.has(prop))
    }

    pub fn accesses_memory(&self) -> bool {
        self.uses.contains(&Shape::Mem)
    }

    /// Each word that it loads is a result of its own.
    pub fn has_result_per_word(&self) -> bool {
        self.accesses_memory() && self.defs.contains(&Shape::Rest)
    }

    /// It loads or stores one value, so it may extend or truncate, and may be atomic or not.
    pub fn is_load_or_store(&self) -> bool {
        self.accesses_memory() && self.uses.len() + self.defs.len() == 3
    }
}

pub(crate) fn read(dialect: &str, spaces: &[(String, u32)]) -> BTreeMap<String, Opcode> {
    let generic = GENERIC.lines().filter_map(|line| row(line, false, spaces));
    let own = dialect.lines().filter_map(|line| row(line, true, spaces));
    generic.chain(own).map(|opcode| (opcode.name.clone(), opcode)).collect()
}

fn row(line: &str, is_dialects: bool, spaces: &[(String, u32)]) -> Option<Opcode> {
    let (name, rest) = line.trim().split_once(": [")?;
    let (defs, rest) = rest.split_once("] = [")?;
    let (uses, rest) = rest.split_once(']')?;
    let shapes = |list: &str| list.split_terminator(',').map(|s| shape(s.trim(), spaces)).collect();
    let props = rest.split([',', ';']).next()?.split_whitespace().map(String::from).collect();
    let (defs, uses) = (shapes(defs), shapes(uses));
    (!name.contains([' ', '/'])).then(|| Opcode {
        name: name.into(),
        is_dialects,
        defs,
        uses,
        props,
    })
}

fn shape(name: &str, spaces: &[(String, u32)]) -> Shape {
    let var = |family| Shape::Var(name.into(), family);
    match name {
        "I" | "J" => var(Some(Family::Int)),
        "F" | "G" => var(Some(Family::Float)),
        "P" | "Q" => var(Some(Family::Pointer)),
        "B" => Shape::Is(Type::int(1)),
        "Imm" => Shape::Imm,
        "Label" => Shape::Label,
        "IntCondition" => Shape::IntCondition,
        "FloatCondition" => Shape::FloatCondition,
        "Mem" => Shape::Mem,
        "Global" => Shape::Global,
        "Function" => Shape::Function,
        "Slot" => Shape::Slot,
        "Rest" => Shape::Rest,
        // A dialect's constant that is named after a type, such as `I32`, is that type.
        _ => Type::parse(&name.to_lowercase(), spaces).map_or(var(None), Shape::Is),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use gisel::ir::{Props, op};

    #[test]
    fn generic_signatures_are_gisels() {
        let ignored = Props::ELEMENTWISE | Props::TRAPS | Props::DIVERGENT | Props::UNIFORM;
        let rows = op::TABLE.iter().map(|info| {
            let props = (info.props - ignored).iter_names().map(|(name, _)| format!(" {name}"));
            format!(
                "{}: {:?} = {:?}{};",
                info.name,
                info.defs,
                info.uses,
                props.collect::<String>()
            )
        });
        let rows: Vec<String> = rows.collect();
        for line in GENERIC.lines().skip(1) {
            assert!(rows.iter().any(|row| row == line), "gisel has no opcode `{line}`");
            assert!(row(line, false, &[]).is_some(), "`{line}` is not read");
        }
    }
}
