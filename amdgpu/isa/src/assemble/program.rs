//! A whole text: its statements in turn, and then its branches.

use std::collections::HashMap;

use super::directives::Nesting;
use super::expression::Symbols;
use super::lexer::{Cursor, Kind, Token};
use super::mnemonics::Suffix;
use super::statement::{Statement, Value};
use super::{AssembleError, Assembled, MOST_ASSEMBLED, Result};
use crate::*;

/// A label. One that is a number can be defined again and again, and its definitions are counted.
type Label<'a> = (&'a str, usize);

pub(super) struct Program<'a> {
    pub processor: &'a Processor,
    pub wave: WaveSize,
    pub cursor: Cursor<'a>,
    pub symbols: Symbols<'a>,
    pub nesting: Nesting<'a>,
    /// Bytes that directives have given, until they are decoded, and where the first was.
    pub data: Vec<u8>,
    pub data_offset: usize,
    out: Vec<Assembled>,
    /// The index of the instruction that follows each label.
    labels: HashMap<Label<'a>, usize>,
    definitions: HashMap<&'a str, usize>,
    /// The index of each branch to a label.
    branches: Vec<(usize, Label<'a>, Token<'a>)>,
}

impl<'a> Program<'a> {
    pub fn new(processor: &'a Processor, wave: WaveSize, cursor: Cursor<'a>) -> Self {
        let (symbols, nesting, data, out, labels, definitions, branches) = Default::default();
        Self {
            processor,
            wave,
            cursor,
            symbols,
            nesting,
            data,
            data_offset: 0,
            out,
            labels,
            definitions,
            branches,
        }
    }

    pub fn run(mut self) -> Result<Vec<Assembled>> {
        while !self.cursor.is_finished() {
            let mut start = self.cursor;
            self.nesting.charge(start.peek(), start.skip_statement())?;
            if self.nesting.is_skipping() {
                self.skipped_statement()?;
            } else {
                self.statement()?;
                if !self.cursor.at_end() {
                    return self.cursor.expected("the end of the statement");
                }
            }
            self.cursor.skip_statement();
        }
        self.nesting.finish()?;
        self.decode_data()?;
        self.resolve()
    }

    fn statement(&mut self) -> Result<()> {
        while let Some(label) = self.cursor.label() {
            self.decode_data()?;
            self.define(label)?;
        }
        let first = self.cursor.peek();
        if first.kind == Kind::End {
            return Ok(());
        }
        if first.text.starts_with('.') || self.cursor.peek_second().text == "=" {
            return self.directive();
        }
        self.decode_data()?;
        let target = (self.processor, self.wave);
        let mut statement = Statement::parse(&mut self.cursor, target, &self.symbols)?;
        let instruction = if statement.suffix == Suffix::Dual {
            self.cursor.expect("::")?;
            statement.pair_with(&mut Statement::parse(&mut self.cursor, target, &self.symbols)?)?
        } else if statement.edition.encoding.is_memory() {
            statement.memory()?
        } else {
            statement.alu()?
        };
        if let Some(name) = statement.arguments.iter().find(|it| matches!(it.value, Value::Label)) {
            self.branches.push((self.out.len(), self.label_named(name.token), name.token));
        }
        self.push(instruction, first.offset)
    }

    fn push(&mut self, instruction: Instruction, offset: usize) -> Result<()> {
        if self.out.len() == MOST_ASSEMBLED {
            let cause = format!("the text stands for over {MOST_ASSEMBLED} instructions");
            return Err(AssembleError::unsupported(offset, cause));
        }
        self.out.push(Assembled { instruction, offset, target: None });
        Ok(())
    }

    /// Hazards depend on every instruction, so those that are written as numbers must be known too.
    fn decode_data(&mut self) -> Result<()> {
        let data = std::mem::take(&mut self.data);
        let mut rest = &data[..];
        while !rest.is_empty() {
            let (instruction, size) = decode(self.processor, self.wave, rest).map_err(|error| {
                let cause = format!("the data must be known instructions: {error}");
                AssembleError::unsupported(self.data_offset, cause)
            })?;
            let mut again = Vec::new();
            if encode(self.processor, &instruction, &mut again).is_err() || again != rest[..size] {
                let cause = "the data must be known instructions, with no other bits set";
                return Err(AssembleError::unsupported(self.data_offset, cause));
            }
            self.push(instruction, self.data_offset)?;
            rest = &rest[size..];
        }
        Ok(())
    }

    fn define(&mut self, label: Token<'a>) -> Result<()> {
        let count = self.definitions.entry(label.text).or_default();
        *count += 1;
        if *count > 1 && label.kind != Kind::Number {
            return label.invalid(format!("the label `{}` is already defined", label.text));
        }
        self.labels.insert((label.text, *count), self.out.len());
        Ok(())
    }

    /// `1b` is the latest `1:`, and `1f` the next.
    fn label_named(&self, name: Token<'a>) -> Label<'a> {
        let so_far = |number| self.definitions.get(number).copied().unwrap_or(0);
        match name.text.split_at(name.text.len() - 1) {
            (number, "b") if name.kind == Kind::Number => (number, so_far(number)),
            (number, "f") if name.kind == Kind::Number => (number, so_far(number) + 1),
            _ => (name.text, 1),
        }
    }

    /// Gives each branch both its distance and its target.
    fn resolve(mut self) -> Result<Vec<Assembled>> {
        let (mut starts, mut bytes) = (vec![0], Vec::new());
        for it in &self.out {
            bytes.clear();
            encode(self.processor, &it.instruction, &mut bytes)
                .map_err(|error| AssembleError::invalid(it.offset, error.to_string()))?;
            starts.push(starts[starts.len() - 1] + bytes.len() as i64 / 4);
        }
        let distance_field = |it: &Instruction| {
            it.opcode.info().srcs.iter().position(|slot| slot.kind == SlotKind::Label)
        };
        for &(index, label, name) in &self.branches {
            let Some(&target) = self.labels.get(&label) else {
                return name.unsupported(format!("the statement has no label `{}`", name.text));
            };
            let Ok(distance) = i16::try_from(starts[target] - starts[index + 1]) else {
                return name.invalid("the label is too far away");
            };
            let branch = &mut self.out[index].instruction;
            if let Some(field) = distance_field(branch) {
                branch.srcs[field] = Operand::Immediate(distance.into());
            }
        }
        for (it, end) in self.out.iter_mut().zip(&starts[1..]) {
            let distance = distance_field(&it.instruction).map(|field| it.instruction.srcs[field]);
            if let Some(Operand::Immediate(distance)) = distance {
                it.target = starts.binary_search(&(end + i64::from(distance))).ok();
            }
        }
        Ok(self.out)
    }
}
