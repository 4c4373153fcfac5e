//! Metadata. A node is put only if something names it, after the function that first does.

use super::constants::{Typed, ValueId};
use super::printer::{Printer, Put, Quoted, entry, escaped, is_part_of_word, put};
use super::stream::{Bits, Contents, Record, string};
use super::types::TypeId;
use super::{Fault, Result};
use hashbrown::HashMap;
use std::collections::VecDeque;
use std::rc::Rc;

const VALUE: u32 = 2;
const TUPLE: u32 = 3;
const NAME: u32 = 4;
const DISTINCT_TUPLE: u32 = 5;
const KIND: u32 = 6;
const LOCATION: u32 = 7;
const NAMED_LIST: u32 = 10;
const FILE: u32 = 16;
const SUBPROGRAM: u32 = 21;
const LEXICAL_BLOCK: u32 = 22;
const LEXICAL_BLOCK_FILE: u32 = 23;
const STRINGS: u32 = 35;
const GLOBAL_ATTACHMENTS: u32 = 36;
const INDEX_OFFSET: u32 = 38;
const INDEX: u32 = 39;

/// How a field of debug information is stored.
#[derive(Clone, Copy)]
enum Field {
    Number,
    /// A node's number plus one, or zero for none.
    Optional,
    Required,
}

/// The name of a kind of node, and the position of each field that source lines need.
type Layout = (&'static str, &'static [(&'static str, usize, Field)]);

fn layout(code: u32) -> Layout {
    use Field::*;
    match code {
        LOCATION => (
            "DILocation",
            &[
                ("line", 1, Number),
                ("column", 2, Number),
                ("scope", 3, Required),
                ("inlinedAt", 4, Optional),
            ],
        ),
        FILE => ("DIFile", &[("filename", 1, Optional), ("directory", 2, Optional)]),
        SUBPROGRAM => {
            ("DISubprogram", &[("name", 2, Optional), ("file", 4, Optional), ("line", 5, Number)])
        }
        LEXICAL_BLOCK => ("DILexicalBlock", &[("scope", 1, Optional), ("file", 2, Optional)]),
        LEXICAL_BLOCK_FILE => {
            ("DILexicalBlockFile", &[("scope", 1, Optional), ("file", 2, Optional)])
        }
        _ => ("DINode", &[]),
    }
}

#[derive(Clone)]
enum Node {
    String(Rc<[u8]>),
    Value(Typed),
    /// A record's code and operands.
    Record(u32, Rc<[u64]>),
}

#[derive(Clone, Copy)]
pub struct NodeId(pub u64);

#[derive(Default)]
pub struct Nodes {
    /// The module's, and then the current function's. Each has its number in the text once it is named.
    all: Vec<(Node, Option<u64>)>,
    numbered: u64,
    /// Those that are named and not yet put.
    pending: VecDeque<usize>,
    kinds: HashMap<u64, Box<str>>,
    /// By a global's number: kinds and nodes in turn.
    pub of_globals: HashMap<u64, Vec<u64>>,
    named: Vec<(Vec<u8>, Vec<u64>)>,
}

impl Nodes {
    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// Forgets the nodes of a function.
    pub fn truncate(&mut self, count: usize) {
        self.all.truncate(count);
    }

    /// A node for the location that follows an instruction. Its scopes are optional nodes.
    pub fn add_location(&mut self, [line, column, scope, inlined_at]: [u64; 4]) -> NodeId {
        let operands = [0, line, column, scope.wrapping_sub(1), inlined_at];
        self.all.push((Node::Record(LOCATION, operands.into()), None));
        NodeId(self.all.len() as u64 - 1)
    }

    fn add_strings(&mut self, mut record: Record) -> Result<()> {
        let wrong = Fault::Malformed("the strings of metadata are cut short");
        let [count, start] = record.take()?;
        let start = usize::try_from(start).or(Err(wrong))?;
        let (lengths, mut rest) = record.blob.split_at_checked(start).ok_or(wrong)?;
        let mut lengths = Bits::new(lengths);
        for _ in 0..count {
            let len = usize::try_from(lengths.variable(6)?).or(Err(wrong))?;
            self.all.push((Node::String(rest.split_off(..len).ok_or(wrong)?.into()), None));
        }
        Ok(())
    }
}

impl Put for NodeId {
    fn put(self, p: &mut Printer) -> Result<()> {
        let (node, number) = entry(&p.nodes.all, self.0)?;
        match (node, *number) {
            (Node::String(bytes), _) => {
                let bytes = bytes.clone();
                put!(p, "!", Quoted(&bytes));
            }
            (&Node::Value(value), _) => put!(p, value),
            (_, Some(number)) => put!(p, "!", number),
            (_, None) => {
                let number = p.nodes.numbered;
                p.nodes.numbered += 1;
                p.nodes.all[self.0 as usize].1 = Some(number);
                p.nodes.pending.push_back(self.0 as usize);
                put!(p, "!", number);
            }
        }
        Ok(())
    }
}

fn put_name(p: &mut Printer, name: &[u8]) -> Result<()> {
    format_args!("!{}", escaped(name, is_part_of_word)).put(p)
}

impl Printer {
    /// Takes a block of nodes, or of kinds.
    pub fn metadata(&mut self, contents: &Contents) -> Result<()> {
        let mut name = Vec::new();
        for mut record in contents.records() {
            self.stream.byte = record.byte;
            match record.code {
                STRINGS => {
                    self.stream.spend_records(record.rest.first().copied().unwrap_or(0))?;
                    self.nodes.add_strings(record)?;
                }
                VALUE => {
                    let [ty, value] = record.take()?;
                    self.nodes.all.push((Node::Value(Typed(TypeId(ty), ValueId(value))), None));
                }
                KIND => {
                    let kind = record.next()?;
                    let name = self.capture(|p| put_name(p, &string(record.rest)))?;
                    self.nodes.kinds.insert(kind, name);
                }
                NAME => name = string(record.rest),
                NAMED_LIST => {
                    self.nodes.named.push((std::mem::take(&mut name), record.rest.into()))
                }
                GLOBAL_ATTACHMENTS => {
                    let global = record.next()?;
                    self.nodes.of_globals.insert(global, record.rest.into());
                }
                INDEX_OFFSET | INDEX => {}
                code => self.nodes.all.push((Node::Record(code, record.rest.into()), None)),
            }
        }
        Ok(())
    }

    /// Puts kinds and nodes that come in turn, each pair after `separator`.
    pub fn attachments(&mut self, separator: &str, pairs: &[u64]) -> Result<()> {
        for &[kind, node] in pairs.as_chunks().0 {
            let name = self.nodes.kinds.get(&kind);
            let name = name.ok_or(Fault::Malformed("a kind of metadata is not defined"))?;
            self.out.extend([separator, name, " "]);
            put!(self, NodeId(node));
            self.check_size()?;
        }
        Ok(())
    }

    pub fn named_metadata(&mut self) -> Result<()> {
        for (name, nodes) in std::mem::take(&mut self.nodes.named) {
            put_name(self, &name)?;
            put!(self, " = !{");
            self.list(nodes, |p, node| NodeId(node).put(p))?;
            put!(self, "}\n");
        }
        self.pending_nodes()
    }

    /// Puts the nodes that have been named, and those that they name.
    pub fn pending_nodes(&mut self) -> Result<()> {
        while let Some(index) = self.nodes.pending.pop_front() {
            if let (Node::Record(code, operands), Some(number)) = self.nodes.all[index].clone() {
                put!(self, "!", number, " = ");
                self.node(code, &operands)?;
                self.check_size()?;
            }
        }
        Ok(())
    }

    fn node(&mut self, code: u32, operands: &[u64]) -> Result<()> {
        let optional = |p: &mut Printer, operand: u64| match operand.checked_sub(1) {
            Some(node) => NodeId(node).put(p),
            None => "null".put(p),
        };
        if let TUPLE | DISTINCT_TUPLE = code {
            put!(self, if code == TUPLE { "!{" } else { "distinct !{" });
            self.list(operands, |p, &operand| optional(p, operand))?;
            return "}\n".put(self);
        }
        let (name, fields) = layout(code);
        put!(self, "!", name, "(");
        self.list(fields, |p, &(name, position, field)| {
            put!(p, name, ": ");
            match (field, *entry(operands, position as u64)?) {
                (Field::Number, number) => number.put(p),
                (Field::Required, node) => NodeId(node).put(p),
                (Field::Optional, operand) => match entry(&p.nodes.all, operand.wrapping_sub(1)) {
                    // A field's string has no `!`.
                    Ok((Node::String(bytes), _)) => Quoted(&bytes.clone()).put(p),
                    _ => optional(p, operand),
                },
            }
        })?;
        ")\n".put(self)
    }
}
