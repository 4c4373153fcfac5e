//! Attributes. A group has those of one parameter, result or function, and a list has groups.

use super::codes::ATTRIBUTES;
use super::printer::{Printer, Put, Quoted, entry, put, word};
use super::stream::{Contents, Record, string};
use super::types::TypeId;
use super::{Fault, Result};
use hashbrown::HashMap;

/// What a group is for. A parameter's slot is its position plus one.
pub const RESULT: u64 = 0;
pub const FUNCTION: u64 = u32::MAX as u64;

#[derive(Default)]
pub struct Attributes {
    /// Each one's slot and text, which has a space after each attribute.
    groups: Vec<(u64, Box<str>)>,
    /// Their indices, by the numbers that lists have for them.
    numbers: HashMap<u64, usize>,
    /// The slot and index of each group, in order.
    lists: Vec<Vec<(u64, usize)>>,
}

/// The attributes that a list, counted from 1, has for a slot. Those of a function are ` #N`.
pub struct Slot(pub u64, pub u64);

impl Put for Slot {
    fn put(self, p: &mut Printer) -> Result<()> {
        let (Some(list), slot) = (self.0.checked_sub(1), self.1) else { return Ok(()) };
        let list = entry(&p.attributes.lists, list)?;
        match list.binary_search_by_key(&slot, |group| group.0).map(|found| list[found].1) {
            Ok(group) if slot == FUNCTION => put!(p, " #", group as u64),
            Ok(group) => p.out.push_str(&p.attributes.groups[group].1),
            Err(_) => {}
        }
        p.check_size()
    }
}

fn terminated_string(record: &mut Record) -> Result<Vec<u8>> {
    let len = record.rest.iter().take_while(|&&byte| byte != 0).count();
    let text = string(record.take_many(len as u64)?);
    record.next().map(|_| text)
}

impl Printer {
    pub fn attribute_groups(&mut self, contents: &Contents) -> Result<()> {
        for mut record in contents.records() {
            self.stream.byte = record.byte;
            let [number, slot] = record.take()?;
            let text = self.capture(|p| {
                while !record.rest.is_empty() {
                    p.attribute(&mut record)?;
                }
                Ok(())
            })?;
            self.attributes.numbers.insert(number, self.attributes.groups.len());
            self.attributes.groups.push((slot, text));
        }
        Ok(())
    }

    fn attribute(&mut self, record: &mut Record) -> Result<()> {
        let form = record.next()?;
        if let 3 | 4 = form {
            put!(self, Quoted(&terminated_string(record)?));
            if form == 4 {
                put!(self, "=", Quoted(&terminated_string(record)?));
            }
            return " ".put(self);
        }
        // A number says nothing of whether it is a hint, so one that is not known is an error.
        let name = word(ATTRIBUTES, record.next()?, "the attribute")?;
        match form {
            0 | 5 => put!(self, name, " "),
            1 => match (name, record.next()?) {
                ("align", bytes) => put!(self, "align ", bytes, " "),
                ("dereferenceable" | "dereferenceable_or_null" | "alignstack", bytes) => {
                    put!(self, name, "(", bytes, ") ")
                }
                ("denormal_fpenv", bits) => {
                    let modes = ["ieee", "preservesign", "positivezero", "dynamic"];
                    let [a, b, c, d] = [0, 2, 4, 6].map(|low| modes[(bits >> low & 3) as usize]);
                    put!(self, name, "(", a, "|", b, ", float: ", c, "|", d, ") ")
                }
                _ => put!(self, name, " "),
            },
            6 => put!(self, name, "(", TypeId(record.next()?), ") "),
            7 | 8 => {
                let count = if form == 8 { record.next()? } else { 1 };
                let bits = record.next()?;
                (0..count).try_for_each(|_| record.skip_range(bits))?;
                put!(self, name, " ");
            }
            _ => return Err(Fault::Unknown("an attribute of the form", form)),
        }
        Ok(())
    }

    pub fn attribute_lists(&mut self, contents: &Contents) -> Result<()> {
        let Attributes { groups, numbers, lists } = &mut self.attributes;
        for record in contents.records() {
            self.stream.byte = record.byte;
            let group = |number| numbers.get(number).map(|&index| (groups[index].0, index));
            let list: Option<Vec<_>> = record.rest.iter().map(group).collect();
            let mut list = list.ok_or(Fault::Malformed("a group of attributes is not defined"))?;
            list.sort_unstable();
            if list.windows(2).any(|pair| pair[0].0 == pair[1].0) {
                return Err(Fault::Malformed("a list of attributes has two groups for one thing"));
            }
            lists.push(list);
        }
        Ok(())
    }

    /// Puts the groups that functions and calls name by number.
    pub fn attribute_definitions(&mut self) -> Result<()> {
        let groups = std::mem::take(&mut self.attributes.groups);
        for (index, (_, text)) in (0u64..).zip(&groups).filter(|(_, group)| group.0 == FUNCTION) {
            put!(self, "attributes #", index, " = { ", &**text, "}\n");
        }
        Ok(())
    }
}
