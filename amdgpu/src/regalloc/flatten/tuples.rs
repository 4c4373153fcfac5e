//! The map from virtual registers to values, and how values become tuples.

use crate::regalloc::code::*;
use crate::target::registers::class_info;
use gisel::ir::{Block, Body, Entity, Inst, Operand, Reg, SideTable};
use smallvec::SmallVec;

pub type Values = SmallVec<[Value; 16]>;

/// The values of a virtual register or a part of one, as a range of [`Names::words`].
#[derive(Clone, Copy)]
pub struct Name {
    pub start: u32,
    pub width: u8,
    /// The file of the register's class. The values of a vector register may also be in AGPRs.
    pub file: File,
    /// Whether all its values are known to be defined, and in that file.
    pub is_in_file: bool,
    /// Whether they are also known to be a tuple: see [`is_tuple`].
    pub is_tuple: bool,
}

#[derive(Default)]
pub struct Names {
    pub of: SideTable<Reg, Name>,
    pub words: Vec<Value>,
}

impl Names {
    pub fn reset(&mut self, body: &Body) {
        let nothing =
            Name { start: 0, width: 0, file: File::Scalar, is_in_file: false, is_tuple: false };
        self.of.reset(body.reg_count(), nothing);
        self.words.clear();
    }

    /// The name of a virtual register, or of a part of one.
    #[inline]
    pub fn get(&self, code: &Code, operand: Operand) -> Option<Name> {
        match operand {
            Operand::Reg(reg) => Some(self.of[reg]),
            Operand::Part(reg, part) => {
                let whole = self.of[reg];
                let is_tuple = match part.words {
                    1 => whole.is_in_file,
                    _ => {
                        whole.is_tuple
                            && code.is_aligned(whole.file, part.first.into(), part.words.into())
                    }
                };
                let start = whole.start + u32::from(part.first);
                Some(Name { start, width: part.words, is_tuple, ..whole })
            }
            _ => None,
        }
    }

    #[inline]
    pub fn values(&self, name: Name) -> &[Value] {
        &self.words[name.start as usize..][..name.width.into()]
    }

    #[inline]
    pub fn values_mut(&mut self, name: Name) -> &mut [Value] {
        &mut self.words[name.start as usize..][..name.width.into()]
    }

    pub fn values_of(&self, code: &Code, operand: Operand) -> &[Value] {
        self.get(code, operand).map_or(&[], |name| self.values(name))
    }
}

/// The file and the width of a register's class.
#[inline]
pub fn class_of(body: &Body, reg: Reg) -> (File, u8) {
    body.class(reg).map(class_info).map_or((File::Scalar, 1), |it| (File::of(it.bank), it.words))
}

/// The block that is being flattened.
#[inline]
pub fn current(code: &Code) -> Block {
    Block::new(code.blocks.len())
}

/// Whether `values` can be an operand as they are: consecutive and aligned in a group of `file`.
#[inline]
pub fn is_tuple(code: &Code, file: File, values: &[Value]) -> bool {
    let Some(first) = values.first().and_then(|&first| code.values.get(first)) else {
        return false;
    };
    first.file == file
        && (values.len() == 1
            || first.group != NONE
                && code.is_aligned(file, first.offset.into(), values.len() as u16)
                && code.members(first.group)[first.offset.into()..].starts_with(values))
}

pub fn copy(code: &mut Code, inst: Inst, file: File, from: Value) -> Value {
    let to = code.new_value(file, current(code));
    let op = code.new_copy(inst, to, from);
    code.ops.push(op);
    to
}

/// Replaces `values` by a tuple of copies that nothing else reads.
pub fn copy_all(code: &mut Code, inst: Inst, file: File, values: &mut [Value]) {
    values.iter_mut().for_each(|value| *value = copy(code, inst, file, *value));
    if values.len() > 1 {
        code.new_group(values);
    }
}

/// Makes a group of `values`, with copies of those that cannot join it.
pub fn make_group(code: &mut Code, inst: Inst, file: File, values: &mut [Value]) {
    let mut index = 0;
    while index < values.len() {
        let value = values[index];
        let joining = match code.values.get(value) {
            Some(data) if data.file != file || values[..index].contains(&value) => 0,
            // It is precoloured, and its register seldom suits the tuple.
            Some(data) if data.origin == Origin::ScalarInput => 0,
            Some(data) if data.group == NONE => 1,
            Some(data) => {
                let members = code.members(data.group);
                let fits = values[index..].starts_with(members)
                    && code.is_aligned(file, index as u16, members.len() as u16);
                if fits { members.len() } else { 0 }
            }
            None => 0,
        };
        if joining == 0 {
            values[index] = copy(code, inst, file, value);
        }
        index += joining.max(1);
    }
    if values.len() > 1 {
        code.new_group(values);
    }
}
