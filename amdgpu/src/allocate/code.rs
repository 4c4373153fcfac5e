//! The allocator's view of a function, in which every value is one register wide.
//!
//! A wide operand is a run of words that must be neighbours when it is read or written. So copies
//! and sequences vanish, and each word of a tuple is freed, spilled and reloaded by itself.

use gisel::ir::{Bank, Block, Body, Entity, Inst, PhysReg, SideTable};
use gisel_amdgpu_isa::Pseudo;
use std::ops::{Index, IndexMut, Range};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum File {
    Scalar,
    Vector,
}

pub const FILES: [File; 2] = [File::Scalar, File::Vector];

impl File {
    #[inline]
    pub fn of(bank: Bank) -> File {
        if bank == Bank::Vector { File::Vector } else { File::Scalar }
    }
}

/// A `T` for each register file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PerFile<T>(pub [T; 2]);

impl<T> Index<File> for PerFile<T> {
    type Output = T;

    #[inline]
    fn index(&self, file: File) -> &T {
        &self.0[file as usize]
    }
}

impl<T> IndexMut<File> for PerFile<T> {
    #[inline]
    fn index_mut(&mut self, file: File) -> &mut T {
        &mut self.0[file as usize]
    }
}

/// How many registers of each file are needed at once.
pub type Pressure = PerFile<u32>;

impl Pressure {
    #[inline]
    pub fn raise(&mut self, to: Pressure) {
        self.0 = [self.0[0].max(to.0[0]), self.0[1].max(to.0[1])];
    }
}

/// 32 bits, of the wave or of each lane. Only reloads give a value a second definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    /// Also stands for an undefined input of a phi.
    pub const NONE: Value = Value(u32::MAX);
}

impl Entity for Value {
    #[inline]
    fn new(index: usize) -> Value {
        Value(index as u32)
    }

    #[inline]
    fn index(self) -> usize {
        self.0 as usize
    }
}

/// In place of a register's number.
pub const NOWHERE: u16 = u16::MAX;
/// The number of VCC's first word among the scalar registers.
pub const VCC: u16 = gisel_amdgpu_isa::sgpr::VCC as u16;
/// The end of a value that outlives its block.
pub const FOREVER: u32 = u32::MAX;
pub const NO_GROUP: u32 = u32::MAX;
/// The operand number of a word that the instruction does not name.
pub const IMPLICIT: u8 = u8::MAX;

/// How a value can be had again without a spill slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Computed,
    /// It arrives in a register that later code may count on.
    ScalarInput,
    Constant(i32),
    /// The word at this offset in the kernel's arguments.
    Argument(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct ValueData {
    pub file: File,
    /// Its place in its group.
    pub offset: u8,
    /// The register that holds it now.
    pub at: u16,
    /// For a phi, the register that its inputs must arrive in.
    pub home: u16,
    pub group: u32,
    pub block: Block,
    /// A phi that it is an input of, or the result that it is tied to.
    pub feeds: Value,
    /// The positions of its first definition and its last use.
    pub born: u32,
    pub end: u32,
    pub origin: Origin,
}

/// Values that some operand needs side by side.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    /// Where its members start in [`Code::members`].
    pub start: u32,
    pub len: u16,
    /// The register chosen for its first member. This is a hint, and binds nothing.
    pub base: u16,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Role: u8 {
        /// A last use, or a result that is never used.
        const DIES = 1 << 0;
        /// A result that may share no register with a source.
        const EARLY = 1 << 1;
        /// A result and a source that share their registers.
        const TIED = 1 << 2;
        /// It must be in the register that `at` names.
        const FIXED = 1 << 3;
        /// A lane mask that a vector instruction writes, and for which VCC gives shorter code.
        const MASK = 1 << 4;
        /// A source whose register gives shorter code if the result has it too.
        const REUSED = 1 << 5;
    }
}

/// One word of one operand.
#[derive(Clone, Copy, Debug)]
pub struct Word {
    pub value: Value,
    pub at: u16,
    pub file: File,
    pub role: Role,
    /// The index of the instruction's result or source.
    pub operand: u8,
    /// How many words the operand has from this one on.
    pub width: u8,
}

impl Word {
    #[inline]
    pub fn single(value: Value, file: File) -> Word {
        Word { value, at: NOWHERE, file, role: Role::empty(), operand: IMPLICIT, width: 1 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Machine,
    /// A machine instruction that wakes lanes up. No VGPR may be touched before it in its block.
    Widen,
    /// One that puts lanes to sleep. No VGPR may be touched after it in its block.
    Narrow,
    /// Defines what is in registers on entry.
    Inputs,
    /// Its sources are in the order of the block's predecessors.
    Phi,
    Copy,
    Undefined,
    /// Makes its result from its [`Origin`].
    Remake,
    /// To and from a spill slot.
    Store(u32),
    Load(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub kind: Kind,
    /// It does nothing but define its results.
    pub is_pure: bool,
    /// It writes or reads VCC, whatever registers its operands get.
    pub needs_vcc: bool,
    /// The instruction that it is, or that it was made for.
    pub inst: Inst,
    /// Results are `start..middle` in [`Code::words`], and sources `middle..end`.
    pub start: u32,
    pub middle: u32,
    pub end: u32,
}

impl Op {
    #[inline]
    pub fn defs(&self) -> Range<usize> {
        self.start as usize..self.middle as usize
    }

    #[inline]
    pub fn uses(&self) -> Range<usize> {
        self.middle as usize..self.end as usize
    }

    #[inline]
    pub fn words(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Phis come first. Branches are not among them.
    pub ops: Range<usize>,
    pub phis: usize,
    /// In [`Code::live_ins`]. The results of its phis are not among them.
    pub live_ins: Range<usize>,
    /// The most registers that it needs, if no result reuses the register of a source.
    pub pressure: Pressure,
}

#[derive(Clone, Copy, Debug)]
pub struct LiveIn {
    pub value: Value,
    pub at: u16,
}

#[derive(Debug, Default)]
pub struct Code {
    pub values: SideTable<Value, ValueData>,
    pub groups: Vec<Group>,
    pub members: Vec<Value>,
    pub words: Vec<Word>,
    /// In layout order. An index here is a position.
    pub ops: Vec<Op>,
    pub blocks: SideTable<Block, BlockData>,
    pub live_ins: Vec<LiveIn>,
    /// Whether tuples of VGPRs start at even numbers.
    pub aligns_vectors: bool,
    /// Whether VCC carries something that is not a value from one instruction to another.
    pub names_vcc: bool,
    spare_ops: Vec<Op>,
}

impl Code {
    pub fn clear(&mut self) {
        self.values.clear();
        self.groups.clear();
        self.members.clear();
        self.words.clear();
        self.ops.clear();
        self.blocks.clear();
        self.live_ins.clear();
        self.names_vcc = false;
    }

    #[inline]
    pub fn new_value(&mut self, file: File, block: Block) -> Value {
        self.values.push(ValueData {
            file,
            offset: 0,
            at: NOWHERE,
            home: NOWHERE,
            group: NO_GROUP,
            block,
            feeds: Value::NONE,
            born: 0,
            end: 0,
            origin: Origin::Computed,
        })
    }

    /// Takes the values out of any other group.
    pub fn new_group(&mut self, values: &[Value]) {
        for (offset, &value) in values.iter().enumerate() {
            self.values[value].group = self.groups.len() as u32;
            self.values[value].offset = offset as u8;
        }
        let (start, len) = (self.members.len() as u32, values.len() as u16);
        self.groups.push(Group { start, len, base: NOWHERE });
        self.members.extend_from_slice(values);
    }

    #[inline]
    pub fn members(&self, group: u32) -> &[Value] {
        let group = self.groups[group as usize];
        &self.members[group.start as usize..][..group.len.into()]
    }

    /// An operation of the allocator's own, in no block yet.
    pub fn new_op(
        &mut self,
        kind: Kind,
        inst: Inst,
        def: Option<Value>,
        used: Option<Value>,
    ) -> Op {
        let start = self.words.len() as u32;
        for value in def.into_iter().chain(used) {
            self.words.push(Word::single(value, self.values[value].file));
        }
        let (middle, end) = (start + u32::from(def.is_some()), self.words.len() as u32);
        Op { kind, is_pure: def.is_some(), needs_vcc: false, inst, start, middle, end }
    }

    /// Defines `to` as `from`, which may be undefined or a constant.
    pub fn new_copy(&mut self, inst: Inst, to: Value, from: Value) -> Op {
        match self.values.get(from).map(|from| from.origin) {
            None => self.new_op(Kind::Undefined, inst, Some(to), None),
            Some(constant @ Origin::Constant(_)) => {
                self.values[to].origin = constant;
                self.new_op(Kind::Remake, inst, Some(to), None)
            }
            Some(_) => self.new_op(Kind::Copy, inst, Some(to), Some(from)),
        }
    }

    /// What the number of the first register of a tuple must be a multiple of.
    #[inline]
    pub fn alignment(&self, file: File, width: u16) -> u16 {
        match (file, width) {
            (_, 1) => 1,
            (File::Scalar, 2) => 2,
            (File::Scalar, _) => 4,
            (File::Vector, _) => 1 + u16::from(self.aligns_vectors),
        }
    }

    #[inline]
    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        self.blocks.keys()
    }

    #[inline]
    pub fn phis(&self, block: Block) -> Range<usize> {
        let block = &self.blocks[block];
        block.ops.start..block.ops.start + block.phis
    }

    /// The result of the phi at `position`, and its input from the predecessor numbered `pred`.
    #[inline]
    pub fn phi(&self, position: usize, pred: usize) -> (Word, Value) {
        let start = self.ops[position].start as usize;
        (self.words[start], self.words[start + 1 + pred].value)
    }

    #[inline]
    pub fn live_into(&self, block: Block) -> impl Iterator<Item = Value> {
        self.live_ins[self.blocks[block].live_ins.clone()].iter().map(|live| live.value)
    }

    pub fn retain_live_ins(&mut self, block: Block, mut keep: impl FnMut(Value) -> bool) {
        let all = self.blocks[block].live_ins.clone();
        let mut end = all.start;
        for index in all {
            self.live_ins[end] = self.live_ins[index];
            end += usize::from(keep(self.live_ins[index].value));
        }
        self.blocks[block].live_ins.end = end;
    }

    /// Calls `fill` with each block's operations, for it to push the new ones on [`Code::ops`].
    pub fn rebuild(&mut self, mut fill: impl FnMut(&mut Code, Block, &[Op])) {
        let old = std::mem::replace(&mut self.ops, std::mem::take(&mut self.spare_ops));
        self.ops.clear();
        for block in self.block_ids() {
            let start = self.ops.len();
            fill(self, block, &old[self.blocks[block].ops.clone()]);
            self.blocks[block].ops = start..self.ops.len();
        }
        self.spare_ops = old;
    }
}

/// The operations of a block that all its lanes run, so that VGPRs may be moved among them.
pub fn full_span(ops: &[Op], phis: usize) -> Range<usize> {
    let start = ops.iter().rposition(|op| op.kind == Kind::Widen).map_or(phis, |widen| widen + 1);
    start..ops.iter().position(|op| op.kind == Kind::Narrow).unwrap_or(ops.len())
}

/// The index of `pred` among `preds`, which are in layout order.
#[inline]
pub fn pred_index(preds: &[Block], pred: Block) -> usize {
    preds.partition_point(|&other| other < pred)
}

#[inline]
pub fn pseudo_of(body: &Body, inst: Inst) -> Option<Pseudo> {
    body.opcode(inst).machine_index().and_then(Pseudo::from_index)
}

/// The name of some neighbouring registers.
#[inline]
pub fn physical(file: File, first: u16, width: u8) -> PhysReg {
    use crate::registers;
    match (file, first, width) {
        (File::Vector, ..) => registers::vgprs(first, width),
        (_, VCC, 1) => registers::VCC_LO,
        (_, VCC, 2) => registers::VCC,
        _ => registers::sgprs(first, width),
    }
}

/// The registers that `reg` names, if they are ones that a value can have.
#[inline]
pub fn allocatable(reg: PhysReg) -> Option<(File, Range<u16>)> {
    use crate::registers;
    match reg {
        registers::VCC_LO => Some((File::Scalar, VCC..VCC + 1)),
        registers::VCC => Some((File::Scalar, VCC..VCC + 2)),
        _ => {
            let (bank, numbers) = registers::numbers(reg)?;
            let end = if bank == Bank::Vector { super::set::FILE_SIZE as u16 } else { VCC + 2 };
            let numbers = numbers.start as u16..numbers.end as u16;
            (numbers.end <= end).then_some((File::of(bank), numbers))
        }
    }
}
