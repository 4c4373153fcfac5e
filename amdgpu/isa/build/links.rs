//! Writes the links between operations, each as a method of `Opcode`.

use crate::camel_case;
use crate::table::Row;
use crate::traits::Traits;

/// Each link's name and documentation.
const LINKS: [(&str, &str); 8] = [
    ("commuted", "The operation that gives the same result with sources 0 and 1 exchanged."),
    ("inverted", "The branch on the opposite condition."),
    ("sopk", "The same operation with a 16-bit field for its last source."),
    ("brev", "For a move, the one that reverses the bits."),
    ("mac", "For a multiply-add, the one that accumulates in place."),
    ("madak", "For a multiply-add, the one with a literal addend."),
    ("madmk", "For a multiply-add, the one with a literal factor."),
    ("cmpx", "For a vector comparison, the one that writes EXEC."),
];

/// The conditions that exchange places when the sources do.
const MIRRORED: [[&str; 2]; 4] = [["lt", "gt"], ["le", "ge"], ["nlt", "ngt"], ["nle", "nge"]];

/// Whether a row may have `name:ROW` among its properties.
pub fn is_written(name: &str) -> bool {
    LINKS.iter().any(|link| link.0 == name)
}

pub fn generate(rows: &[Row]) -> Result<String, String> {
    let rows: Vec<_> = rows.iter().filter(|row| !row.editions.is_empty()).collect();
    let mut methods = String::new();
    for (link, documentation) in LINKS {
        let mut arms = String::new();
        for row in &rows {
            if let Some(target) = follow(&rows, row, link)? {
                let [from, to] = [row.name, target.name].map(camel_case);
                arms += &format!("Self::{from} => Some(Self::{to}),\n");
            }
        }
        methods += &format!(
            "/// {documentation}
            #[inline]
            pub const fn {link}(self) -> Option<Self> {{ match self {{\n{arms}_ => None }} }}\n"
        );
    }
    Ok(format!("impl Opcode {{\n{methods}}}\n"))
}

/// The links of comparisons and of commutative operations follow from their other properties.
fn follow<'a>(rows: &[&'a Row], row: &'a Row, link: &str) -> Result<Option<&'a Row>, String> {
    if let Some((_, name)) = row.links.iter().find(|written| written.0 == link) {
        let target = rows.iter().copied().find(|other| other.name == *name);
        return target.map(Some).ok_or_else(|| format!("{}: there is no row `{name}`", row.place));
    }
    match (link, row.condition) {
        ("commuted", _) if row.traits.contains(Traits::COMMUTES) => Ok(Some(row)),
        ("commuted", Some(condition)) if row.is_vector_alu() => {
            let pair = MIRRORED.iter().find(|pair| pair.contains(&condition));
            let mirrored = pair.map(|pair| pair[usize::from(pair[0] == condition)]);
            mirrored.map_or(Ok(None), |it| comparison(rows, row, it, writes_exec(row)))
        }
        ("cmpx", Some(condition)) if !writes_exec(row) => comparison(rows, row, condition, true),
        _ => Ok(None),
    }
}

fn writes_exec(row: &Row) -> bool {
    row.implicit_defs.contains(&"exec")
}

/// The comparison with the operands of `like`.
fn comparison<'a>(
    rows: &[&'a Row],
    like: &Row,
    condition: &str,
    is_cmpx: bool,
) -> Result<Option<&'a Row>, String> {
    let mut found = rows.iter().copied().filter(|row| {
        (row.class, &row.srcs) == (like.class, &like.srcs)
            && (row.condition, writes_exec(row)) == (Some(condition), is_cmpx)
    });
    match (found.next(), found.next()) {
        (Some(one), Some(other)) => Err(format!("{}: {} compares alike", one.place, other.name)),
        (one, _) => Ok(one),
    }
}
