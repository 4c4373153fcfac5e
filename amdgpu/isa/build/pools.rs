//! Gathers the names and lists that rows refer to, each once.

use std::collections::BTreeMap;

/// Lists of expressions, laid end to end.
#[derive(Default)]
pub struct Pool {
    items: Vec<String>,
    starts: BTreeMap<Vec<String>, usize>,
}

impl Pool {
    /// Gives where `list` starts.
    pub fn add(&mut self, list: Vec<String>) -> usize {
        *self.starts.entry(list).or_insert_with_key(|list| {
            self.items.extend_from_slice(list);
            self.items.len() - list.len()
        })
    }

    pub fn to_rust(&self, name: &str, item_type: &str) -> String {
        let (count, items) = (self.items.len(), self.items.join(",\n"));
        format!("pub(crate) static {name}: [{item_type}; {count}] = [\n{items}];\n")
    }
}

/// Each method gives the expression that refers to what it has added.
#[derive(Default)]
pub struct Pools {
    names: String,
    name_starts: BTreeMap<String, usize>,
    slots: Pool,
    operands: Pool,
    needs: Pool,
    variants: Pool,
    /// The number of each type and expression.
    constants: BTreeMap<(&'static str, String), usize>,
}

impl Pools {
    pub fn new() -> Self {
        let mut pools = Self::default();
        pools.needs(None);
        pools
    }

    pub fn name(&mut self, name: &str) -> String {
        let start = self.name_starts.entry(name.into()).or_insert_with(|| {
            self.names += name;
            self.names.len() - name.len()
        });
        format!("Name::new({start}, {})", name.len())
    }

    pub fn slots(&mut self, slots: Vec<String>) -> String {
        let len = slots.len();
        format!("Slots::new({}, {len})", self.slots.add(slots))
    }

    pub fn operands(&mut self, operands: Vec<String>) -> String {
        let len = operands.len();
        format!("PseudoOperands::new({}, {len})", self.operands.add(operands))
    }

    pub fn needs(&mut self, feature: Option<&str>) -> String {
        let feature = feature.map_or("empty()".into(), str::to_uppercase);
        format!("Needs({})", self.needs.add(vec![format!("Features::{feature}")]))
    }

    pub fn variants(&mut self, distances: &[u16]) -> usize {
        self.variants.add(vec![format!("{distances:?}")])
    }

    /// The compiler evaluates an expression once if it has a name. Only `pseudos.rs` sees these.
    pub fn constant(&mut self, ty: &'static str, expression: String) -> String {
        let next = self.constants.len();
        format!("C{}", self.constants.entry((ty, expression)).or_insert(next))
    }

    pub fn constants_in_rust(&self) -> String {
        let constants = self.constants.iter();
        constants
            .map(|((ty, value), number)| format!("const C{number}: {ty} = {value};\n"))
            .collect()
    }

    pub fn to_rust(&self) -> String {
        format!("static NAMES: &str = {:?};\n", self.names)
            + &self.slots.to_rust("SLOTS", "Slot")
            + &self.operands.to_rust("OPERANDS", "PseudoOperand")
            + &self.needs.to_rust("NEEDS", "Features")
            + &self.variants.to_rust("VARIANTS", "[u16; crate::Family::COUNT]")
    }
}
