//! A function's body: the names of its values and blocks, and what is attached to instructions.

use super::codes::{block, inst};
use super::constants::{Spelling, Value, ValueId};
use super::instructions::{Position, call_header};
use super::metadata::NodeId;
use super::printer::{Name, Printer, Put, put};
use super::stream::{Block, Contents, Record, string};
use super::types::{Shape, Signature, TypeId};
use super::{Fault, Result};
use hashbrown::HashMap;

const VALUE_NAME: u32 = 1;
const BLOCK_NAME: u32 = 2;

/// What a record of a function is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Value,
    Effect,
    Terminator,
    /// It is no instruction.
    Note,
}

/// The blocks that follow a function's instructions.
#[derive(Default)]
struct Trailers {
    /// By the code of their record, and the number of a value or a block.
    names: HashMap<(u32, u64), Vec<u8>>,
    /// Kinds and nodes in turn, by the position of an instruction or for the function itself.
    attachments: HashMap<Option<u64>, Vec<u64>>,
}

impl Printer {
    pub fn definition(
        &mut self,
        body: Block,
        signature: &Signature,
        header: &dyn Fn(&mut Printer) -> Result<()>,
    ) -> Result<()> {
        let (values, nodes) = (self.values.len(), self.nodes.count());
        let body = self.stream.read(body)?;
        let trailers = self.trailers(&body)?;
        let mut unnamed = 0;
        for &ty in signature.params.iter() {
            let key = (VALUE_NAME, self.values.len() as u64);
            let spelling = self.local_name(&trailers, key, &mut unnamed)?;
            self.values.push(Value { ty, spelling });
        }
        self.each_block(&body, block::CONSTANTS, Printer::constants)?;
        self.each_block(&body, block::METADATA, Printer::metadata)?;
        let next = self.values.len() as u64;
        let labels = self.name_locals(&body, &trailers, unnamed)?;

        header(self)?;
        self.attachments(" ", trailers.attachments.get(&None).map_or(&[], Vec::as_slice))?;
        put!(self, " {");
        self.instructions(&body, &trailers, Position { next, labels: &labels })?;
        put!(self, "\n}\n");
        self.pending_nodes()?;
        self.values.truncate(values);
        self.nodes.truncate(nodes);
        Ok(())
    }

    fn trailers(&mut self, body: &Contents) -> Result<Trailers> {
        let mut trailers = Trailers::default();
        for &inner in
            body.blocks.iter().filter(|it| matches!(it.id, block::NAMES | block::ATTACHMENTS))
        {
            for mut record in self.stream.read(inner)?.records() {
                if inner.id == block::NAMES {
                    let key = (record.code, record.next()?);
                    trailers.names.insert(key, string(record.rest));
                } else {
                    let position = (record.rest.len() % 2 == 1).then(|| record.next_or_zero());
                    trailers.attachments.insert(position, record.rest.into());
                }
            }
        }
        Ok(trailers)
    }

    fn local_name(&mut self, from: &Trailers, key: (u32, u64), next: &mut u64) -> Result<Spelling> {
        let Some(name) = from.names.get(&key) else {
            *next += 1;
            return Ok(Spelling::Number(*next - 1));
        };
        let sigil = if key.0 == VALUE_NAME { "%" } else { "" };
        self.capture(|p| sigil.put(p).and_then(|()| Name(name).put(p))).map(Spelling::Text)
    }

    fn role(&self, mut record: Record) -> Result<Role> {
        use inst::*;
        Ok(match record.code {
            RETURN | BRANCH | SWITCH | UNREACHABLE => Role::Terminator,
            STORE | ATOMIC_STORE | FENCE => Role::Effect,
            BLOCK_COUNT | LOCATION | SAME_LOCATION | BUNDLE | FIRST_NOTE..=LAST_NOTE => Role::Note,
            CALL => {
                let result = self.types.signature(call_header(&mut record)?.ty)?.result;
                if *self.types.shape(result)? == Shape::Void { Role::Effect } else { Role::Value }
            }
            _ => Role::Value,
        })
    }

    /// Adds the results of instructions to the values, as yet with no types, and gives the labels.
    /// Operands can name later ones, so this must come first.
    fn name_locals(
        &mut self,
        body: &Contents,
        from: &Trailers,
        mut next: u64,
    ) -> Result<Vec<Spelling>> {
        let (mut labels, mut is_open) = (Vec::new(), false);
        for record in body.records() {
            self.stream.byte = record.byte;
            let role = self.role(record)?;
            if role == Role::Note {
                continue;
            }
            let ends_block = inst::refused(record.code).map_or(role == Role::Terminator, |it| it.1);
            if !std::mem::replace(&mut is_open, !ends_block) {
                labels.push(self.local_name(from, (BLOCK_NAME, labels.len() as u64), &mut next)?);
            }
            if role == Role::Value {
                let spelling =
                    self.local_name(from, (VALUE_NAME, self.values.len() as u64), &mut next)?;
                self.values.push(Value { ty: TypeId(u64::MAX), spelling });
            }
        }
        Ok(labels)
    }

    /// Each starts its own line, since its location comes in the record after it.
    fn instructions(
        &mut self,
        body: &Contents,
        trailers: &Trailers,
        mut at: Position,
    ) -> Result<()> {
        let (mut blocks, mut is_open, mut position) = (0u64.., false, 0);
        let (mut locations, mut last_location) = (HashMap::new(), None::<NodeId>);
        let mut bundles = Vec::new();
        for mut record in body.records() {
            self.stream.byte = record.byte;
            self.check_size()?;
            if record.code == inst::LOCATION {
                let fields = record.take()?;
                let add = || self.nodes.add_location(fields);
                last_location = Some(*locations.entry(fields).or_insert_with(add));
            }
            let role = self.role(record)?;
            if role == Role::Note {
                match (record.code, last_location) {
                    (inst::BUNDLE, _) => bundles.push(record),
                    (inst::LOCATION | inst::SAME_LOCATION, Some(node)) => {
                        put!(self, ", !dbg ", node)
                    }
                    _ => {}
                }
                continue;
            }
            if let Some((opcode, _)) = inst::refused(record.code) {
                // Nothing after it is read, so its operands and its result do not matter.
                put!(self, "\n  ", opcode);
                return Ok(());
            }
            if !std::mem::replace(&mut is_open, role != Role::Terminator) {
                put!(self, "\n", at.label(blocks.next().unwrap_or_default())?, ":");
            }
            put!(self, "\n  ");
            if role == Role::Value {
                put!(self, ValueId(at.next), " = ");
            }
            let ty = self.instruction(record, at, &bundles)?;
            bundles.clear();
            if role == Role::Value {
                let ty = ty.ok_or(Fault::Malformed("an instruction has no result"))?;
                self.values[at.next as usize].ty = ty;
                at.next += 1;
            }
            if let Some(pairs) = trailers.attachments.get(&Some(position)) {
                self.attachments(", ", pairs)?;
            }
            position += 1;
        }
        Ok(())
    }
}
