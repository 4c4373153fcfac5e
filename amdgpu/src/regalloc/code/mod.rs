//! The allocator's view of a function, in which every value is one register wide.
//!
//! A wide operand is a run of words that must be neighbours when it is read or written. So copies
//! and sequences vanish, and each word of a tuple is freed, spilled and reloaded by itself.

mod file;
mod print;
mod set;

pub use file::*;
use gisel::ir::{Block, Entity, Inst, SideTable};
pub use print::Listing;
pub use set::{FILE_SIZE, RegSet};
use std::ops::Range;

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

/// In place of the index of a group, a bundle or a position.
pub const NONE: u32 = u32::MAX;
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
    /// Its place in its group, and in its bundle.
    pub offset: u8,
    pub slot: u8,
    /// The register that holds it now.
    pub at: u16,
    /// For a phi, the register that its inputs must arrive in.
    pub home: u16,
    pub group: u32,
    pub bundle: u32,
    pub block: Block,
    /// The positions of its first definition, and of its last use or the end of the last block that
    /// it outlives.
    pub born: u32,
    pub end: u32,
    /// For the sets of the pass that is running.
    pub mark: u32,
    pub origin: Origin,
}

/// Values that some operand needs side by side, in [`Code::members`].
#[derive(Clone, Copy, Debug)]
struct Group {
    start: u32,
    end: u32,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Role: u8 {
        /// A last use, or a result that is never used.
        const DIES = 1 << 0;
        /// A result and a source that share their registers.
        const TIED = 1 << 1;
        /// It must be in the register whose number is its `operand`.
        const FIXED = 1 << 2;
        /// A lane mask of a vector instruction, for which VCC gives shorter code.
        const MASK = 1 << 3;
        /// A source whose register gives shorter code if the result has it too.
        const REUSED = 1 << 4;
        /// The sum or the result of an MFMA, which are both in VGPRs or both in AGPRs.
        const ACCUMULATES = 1 << 5;
        /// No word, but an immediate that needs the long encoding unless it is zero.
        const MODIFIES = 1 << 6;
    }

    /// What an operation does besides reading its sources and writing its results.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Effects: u16 {
        const READS_SCC = 1 << 0;
        const WRITES_SCC = 1 << 1;
        const READS_VCC = 1 << 2;
        /// It writes or reads VCC, whatever registers its operands get.
        const NEEDS_VCC = 1 << 3;
        /// A result may share no register with a source, unless they are tied.
        const EARLY = 1 << 4;
        /// Some word has the role of this name.
        const TIED = 1 << 5;
        const FIXED = 1 << 6;
        const REUSED = 1 << 7;
        /// It can be half of a dual-issue instruction.
        const PAIRS = 1 << 8;
        /// It does nothing but define its results.
        const PURE = 1 << 9;
        /// It is left out, because it is pure and nothing reads its results.
        const DEAD = 1 << 10;
        /// SCC is live into it, so nothing may come between it and the operation before.
        const GLUED = 1 << 11;
        /// It has run before its turn, and its result takes a register that pressure does not count.
        const AHEAD = 1 << 12;
        /// It would overwrite a tied source that lives on.
        const SHARES_TIE = 1 << 13;
    }
}

/// One word of one operand.
#[derive(Clone, Copy, Debug)]
pub struct Word {
    pub value: Value,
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
        Word { value, file, role: Role::empty(), operand: IMPLICIT, width: 1 }
    }

    pub fn fixed(value: Value, file: File, at: u16) -> Word {
        Word { value, file, role: Role::FIXED, operand: at as u8, width: 1 }
    }

    /// The register of a fixed word.
    pub fn at(self) -> u16 {
        self.operand.into()
    }

    #[inline]
    pub fn dies(self) -> bool {
        self.role.contains(Role::DIES)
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

/// Memories that do not overlap, a bit for each.
pub type Memories = u8;

/// What serves a load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Scalar,
    Local,
    Vector,
}

/// How an operation may move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freedom {
    Free,
    /// It stays between the stores to these memories.
    Load(Unit, Memories),
    Store(Memories),
    /// Nothing passes it.
    Barrier,
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub kind: Kind,
    pub effects: Effects,
    pub freedom: Freedom,
    /// The instruction that it is, or that it was made for.
    pub inst: Inst,
    /// Sources are `start..middle` in [`Code::words`], and results `middle..end`.
    pub start: u32,
    pub middle: u32,
    pub end: u32,
}

impl Op {
    #[inline]
    pub fn uses(&self) -> Range<usize> {
        self.start as usize..self.middle as usize
    }

    #[inline]
    pub fn defs(&self) -> Range<usize> {
        self.middle as usize..self.end as usize
    }

    #[inline]
    pub fn words(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn has(&self, effects: Effects) -> bool {
        self.effects.intersects(effects)
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Phis come first. Branches are not among them.
    pub ops: Range<usize>,
    pub phis: usize,
    /// In [`Code::live_ins`]. The results of its phis are not among them.
    pub live_ins: Range<usize>,
    /// The most registers that it needs, if no result reuses the register of a source and if all do.
    pub pressure: Pressure,
    pub least: Pressure,
    /// How many values outlive it.
    pub live_out: Pressure,
    /// For each [`Unit`], how many runs of loads it has.
    pub load_runs: [u32; 3],
    pub loaded_words: u32,
    pub changes_exec: bool,
    pub branches_on_scc: bool,
    /// Whether some operation has [`Effects::SHARES_TIE`].
    pub shares_ties: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct LiveIn {
    pub value: Value,
    pub at: u16,
}

/// Why a result is best put where a source was, if that source dies there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// They are tied, or the sum and the result of a matrix instruction.
    Accumulates,
    Copies,
    /// The instruction then has a shorter form.
    Shrinks,
}

#[derive(Clone, Copy, Debug)]
pub struct Affinity {
    pub source: Value,
    pub result: Value,
    pub reason: Reason,
}

#[derive(Debug, Default)]
pub struct Code {
    pub values: SideTable<Value, ValueData>,
    groups: Vec<Group>,
    members: Vec<Value>,
    pub words: Vec<Word>,
    /// In layout order. An index here is a position.
    pub ops: Vec<Op>,
    pub blocks: SideTable<Block, BlockData>,
    pub live_ins: Vec<LiveIn>,
    pub affinities: Vec<Affinity>,
    /// Whether tuples of VGPRs and AGPRs start at even numbers.
    pub aligns_vectors: bool,
    /// Whether VCC carries something that is not a value from one instruction to another.
    pub names_vcc: bool,
    /// With more words than this, the finished function would be past a limit on its size.
    pub most_words: usize,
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
        self.affinities.clear();
        self.names_vcc = false;
    }

    #[inline]
    pub fn is_overgrown(&self) -> bool {
        self.words.len() > self.most_words
    }

    #[inline]
    pub fn new_value(&mut self, file: File, block: Block) -> Value {
        self.values.push(ValueData {
            file,
            offset: 0,
            slot: 0,
            at: NOWHERE,
            home: NOWHERE,
            group: NONE,
            bundle: NONE,
            block,
            born: 0,
            end: 0,
            mark: 0,
            origin: Origin::Computed,
        })
    }

    /// Takes the values out of any other group.
    #[inline]
    pub fn new_group(&mut self, values: &[Value]) {
        let (group, start) = (self.groups.len() as u32, self.members.len() as u32);
        for (offset, &value) in values.iter().enumerate() {
            let data = &mut self.values[value];
            (data.group, data.offset) = (group, offset as u8);
            self.members.push(value);
        }
        self.groups.push(Group { start, end: self.members.len() as u32 });
    }

    pub fn group_count(&self) -> u32 {
        self.groups.len() as u32
    }

    #[inline]
    pub fn members(&self, group: u32) -> &[Value] {
        let group = self.groups[group as usize];
        &self.members[group.start as usize..group.end as usize]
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
        for value in used.into_iter().chain(def) {
            self.words.push(Word::single(value, self.values[value].file));
        }
        let (middle, end) = (start + u32::from(used.is_some()), self.words.len() as u32);
        let effects = if def.is_some() { Effects::PURE } else { Effects::empty() };
        Op { kind, effects, freedom: Freedom::Free, inst, start, middle, end }
    }

    pub fn new_remake(&mut self, inst: Inst, value: Value) -> Op {
        let mut op = self.new_op(Kind::Remake, inst, Some(value), None);
        op.effects.set(Effects::PAIRS, self.values[value].file == File::Vector);
        op
    }

    /// Defines `to` as `from`, which may be undefined or a constant.
    pub fn new_copy(&mut self, inst: Inst, to: Value, from: Value) -> Op {
        match self.values.get(from).map(|from| (from.origin, from.file)) {
            None => self.new_op(Kind::Undefined, inst, Some(to), None),
            Some((constant @ Origin::Constant(_), _)) => {
                self.values[to].origin = constant;
                self.new_remake(inst, to)
            }
            Some((_, file)) => {
                let mut op = self.new_op(Kind::Copy, inst, Some(to), Some(from));
                if file == self.values[to].file {
                    op.effects |= Effects::REUSED;
                    self.words[op.start as usize].role = Role::REUSED;
                    let reason = Reason::Copies;
                    self.affinities.push(Affinity { source: from, result: to, reason });
                } else if file == File::Scalar {
                    op.effects.set(Effects::PAIRS, self.values[to].file == File::Vector);
                }
                op
            }
        }
    }

    /// What the number of the first register of a tuple must be a multiple of: 1, 2 or 4.
    #[inline]
    pub fn alignment(&self, file: File, width: u16) -> u16 {
        match (file, width) {
            (_, 1) => 1,
            (File::Scalar, 2) => 2,
            (File::Scalar, _) => 4,
            _ => 1 + u16::from(self.aligns_vectors),
        }
    }

    #[inline]
    pub fn is_aligned(&self, file: File, first: u16, width: u16) -> bool {
        first & (self.alignment(file, width) - 1) == 0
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

    /// The first word of the first result of `op`.
    #[inline]
    pub fn result(&self, op: &Op) -> Word {
        self.words[op.middle as usize]
    }

    /// The result of the phi at `position`, and its input from the predecessor numbered `pred`.
    #[inline]
    pub fn phi(&self, position: usize, pred: usize) -> (Word, Value) {
        let op = &self.ops[position];
        (self.result(op), self.words[op.start as usize + pred].value)
    }

    /// The results of a block's phis that something reads, after their positions.
    #[inline]
    pub fn live_phis(&self, block: Block) -> impl Iterator<Item = (usize, Value)> {
        self.phis(block).filter_map(|position| {
            let result = self.result(&self.ops[position]);
            (!result.dies()).then_some((position, result.value))
        })
    }

    #[inline]
    pub fn live_into(&self, block: Block) -> impl Iterator<Item = Value> {
        self.live_ins[self.blocks[block].live_ins.clone()].iter().map(|live| live.value)
    }

    #[inline]
    pub fn retain_live_ins(&mut self, block: Block, keep: impl Fn(Value, &ValueData) -> bool) {
        let all = self.blocks[block].live_ins.clone();
        let mut end = all.start;
        for index in all {
            let live = self.live_ins[index];
            self.live_ins[end] = live;
            end += usize::from(keep(live.value, &self.values[live.value]));
        }
        self.blocks[block].live_ins.end = end;
    }

    /// The positions of the operations of `block` that all its lanes run.
    pub fn full_span(&self, block: Block) -> Range<usize> {
        let BlockData { ref ops, phis, changes_exec, .. } = self.blocks[block];
        if !changes_exec {
            return ops.start + phis..ops.end;
        }
        let span = full_span(&self.ops[ops.clone()], phis);
        ops.start + span.start..ops.start + span.end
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
