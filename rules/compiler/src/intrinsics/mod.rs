//! Reads a target's table of intrinsics and generic opcodes. `docs/user/intrinsics.md` describes it.

mod row;
mod rust;

use crate::error::{Error, Errors, Site};
use crate::{File, stamp};
use row::{Meaning, Prefixes, Row, Slot};
use std::collections::BTreeMap;

/// A dialect's opcodes lie between gisel's own and the machine instructions.
const MAX_OPCODES: usize = 768;

/// A checked table.
#[derive(Debug)]
pub struct IntrinsicTable {
    rows: Vec<(Site, Row)>,
}

impl IntrinsicTable {
    /// `spaces` are as in [`Target::spaces`](crate::Target::spaces).
    pub fn read(files: &[File], spaces: &[(String, u32)]) -> Result<IntrinsicTable, Errors> {
        let lines = stamp::expand(files)?;
        let mut prefixes = Prefixes::default();
        let rows = lines.into_iter().filter_map(|line| {
            if let ["prefixes", intrinsic, opcode] = line.text.split(' ').collect::<Vec<_>>()[..] {
                prefixes = Prefixes { intrinsic: intrinsic.into(), opcode: opcode.into() };
                return None;
            }
            Some(match Row::parse(&line.text, &prefixes, spaces) {
                Ok(row) => Ok((line.site, row)),
                Err(why) => Err(line.site.error(why)),
            })
        });
        let table = IntrinsicTable { rows: Errors::gather(rows)? };
        table.check_names()?;
        Ok(table)
    }

    /// The rows that declare an opcode.
    fn opcodes(&self) -> impl Iterator<Item = (&Site, &Row)> {
        let rows = self.rows.iter().map(|(site, row)| (site, row));
        rows.filter(|(_, row)| row.meaning == Meaning::Own)
    }

    fn check_names(&self) -> Result<(), Error> {
        let mut opcodes = BTreeMap::new();
        for (site, row) in self.opcodes() {
            if let Some((first, _)) = opcodes.insert(&row.opcode, (site, row)) {
                return Err(site.error(format!("{} is also declared at {first}", row.opcode)));
            }
            if opcodes.len() > MAX_OPCODES {
                return Err(site.error(format!("a target has at most {MAX_OPCODES} opcodes")));
            }
        }
        let mut intrinsics = BTreeMap::new();
        for (site, row) in &self.rows {
            let is_family = |&(_, family): &(_, &Row)| {
                matches!(family.operands[..], [Slot::Imm(None), Slot::Rest])
            };
            if row.meaning != Meaning::Own && !opcodes.get(&row.opcode).is_some_and(is_family) {
                let why = format!("{} is not an opcode whose operands are `imm ...`", row.opcode);
                return Err(site.error(why));
            }
            let Some(name) = &row.intrinsic else { continue };
            let (first, other) = *intrinsics.entry(name).or_insert((site, row));
            let are_editions = row.meaning != other.meaning
                && row.needs.is_some()
                && (&row.opcode, &row.results, &row.operands)
                    == (&other.opcode, &other.results, &other.operands);
            if !std::ptr::eq(row, other) && !are_editions {
                return Err(site.error(format!("`{name}` is also declared at {first}")));
            }
        }
        Ok(())
    }

    /// The opcodes as selection meets them, for [`Target::opcodes`](crate::Target::opcodes).
    pub fn signatures(&self) -> String {
        let line = |(_, row): (_, &Row)| {
            let shapes = |slots: &[Slot]| {
                slots.iter().map(|slot| row.legal_shape(slot)).collect::<Vec<_>>().join(", ")
            };
            let (results, operands) = (shapes(&row.results), shapes(&row.operands));
            let operands = if row.address.is_some() { operands + ", Mem" } else { operands };
            format!("{}: [{results}] = [{operands}] {};\n", row.opcode, row.props.join(" "))
        };
        self.opcodes().map(line).collect()
    }
}
