//! The allocator's form of a function: SSA in which every value is one 32-bit register, as in NAK.
//!
//! A wide operand is a *tuple*: a run of values that must be in consecutive registers while it is
//! read or written. So copies and `REG_SEQUENCE`s only rename values, and each word of a tuple is
//! freed, spilled and reloaded by itself.

mod file;
mod op;
mod print;
mod set;

pub use file::*;
use gisel::ir::{Block, Entity, Inst, SideTable};
pub use op::*;
pub use print::Listing;
pub use set::{FILE_SIZE, RegSet};
use std::ops::Range;

/// 32 bits, of the wave or of each lane. It has one definition until reloads give it more.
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

/// No group, bundle or position.
pub const NONE: u32 = u32::MAX;

/// Where a value comes from. Constants and arguments are rematerialised instead of spilled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Computed,
    /// It is precoloured: the ABI puts it in an SGPR, which is never coalesced with a tuple.
    ScalarInput,
    Constant(i32),
    /// The word at this offset in the kernel's arguments.
    Argument(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct ValueData {
    pub file: File,
    /// Its index in its group.
    pub offset: u8,
    /// Its slot in its bundle.
    pub slot: u8,
    /// Whether it leaves its register, and is reloaded or rematerialised.
    pub is_reloaded: bool,
    /// The register that holds it at the current point of the assignment.
    pub at: u16,
    /// For a phi, the register that its inputs must arrive in.
    pub phi_register: u16,
    /// The group whose members it must lie beside, or [`NONE`].
    pub group: u32,
    /// The bundle that it was coalesced into, or [`NONE`].
    pub bundle: u32,
    /// The block that defines it.
    pub block: Block,
    /// Its live range, without holes: from the position of its first definition to that of its last
    /// use, or to the end of the last block that it is live out of.
    pub born: u32,
    pub end: u32,
    /// Scratch space for the running pass, mostly to mark the members of a set.
    pub mark: u32,
    pub origin: Origin,
}

/// Values that some operand needs in consecutive registers, as a range of [`Code::members`].
#[derive(Clone, Copy, Debug)]
struct Group {
    start: u32,
    end: u32,
}

/// What is known of a block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Phis come first. Branches are not among them.
    pub ops: Range<usize>,
    pub phis: usize,
    /// In [`Code::live_ins`]. The results of its phis are not among them.
    pub live_ins: Range<usize>,
    /// Its register pressure if no result takes the register of a killed source.
    pub max_pressure: Pressure,
    /// Its register pressure if every result that may does so. It cannot do with fewer registers.
    pub min_pressure: Pressure,
    /// How many values are live out of it.
    pub live_out: Pressure,
    pub loaded_words: u32,
    pub changes_exec: bool,
    pub branches_on_scc: bool,
    /// Whether some operation has [`Effects::NEEDS_TIED_COPY`].
    pub needs_tied_copies: bool,
}

/// A value that is live into a block, and the register that holds it there.
#[derive(Clone, Copy, Debug)]
pub struct LiveIn {
    pub value: Value,
    pub at: u16,
}

/// Why a result should be coalesced with a source, if that source is killed there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// They are tied, or are the accumulator and the result of an MFMA.
    Tied,
    /// The result is a copy of the source.
    Copy,
    /// The instruction then has a shorter encoding, as `v_fmac` is for `v_fma`.
    ShortEncoding,
}

/// Two values that would best share a register.
#[derive(Clone, Copy, Debug)]
pub struct Affinity {
    pub source: Value,
    pub result: Value,
    pub reason: Reason,
}

/// One function. Its tables keep their memory from one function to the next.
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
    /// Whether instructions pass something in VCC that the allocator does not track.
    pub has_untracked_vcc: bool,
    /// The registers that every call in the function preserves, if it has any [`Kind::Call`].
    pub preserved: Option<PerFile<RegSet>>,
    /// With more words than this, the finished function would pass the limit on its size.
    pub max_words: usize,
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
        self.has_untracked_vcc = false;
        self.preserved = None;
    }

    #[inline]
    pub fn is_too_large(&self) -> bool {
        self.words.len() > self.max_words
    }

    #[inline]
    pub fn new_value(&mut self, file: File, block: Block) -> Value {
        self.values.push(ValueData {
            file,
            offset: 0,
            slot: 0,
            is_reloaded: false,
            at: NOWHERE,
            phi_register: NOWHERE,
            group: NONE,
            bundle: NONE,
            block,
            born: 0,
            end: 0,
            mark: 0,
            origin: Origin::Computed,
        })
    }

    /// Makes a group of `values`, which leave any group that they were in.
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

    /// Makes one of the allocator's own operations. The caller puts it in a block.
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

    pub fn new_remat(&mut self, inst: Inst, value: Value) -> Op {
        let mut op = self.new_op(Kind::Remat, inst, Some(value), None);
        op.effects.set(Effects::PAIRS, self.values[value].file == File::Vector);
        op
    }

    /// Defines `to` as `from`, which may be undefined or a constant.
    pub fn new_copy(&mut self, inst: Inst, to: Value, from: Value) -> Op {
        match self.values.get(from).map(|from| (from.origin, from.file)) {
            None => self.new_op(Kind::Undefined, inst, Some(to), None),
            Some((constant @ Origin::Constant(_), _)) => {
                self.values[to].origin = constant;
                self.new_remat(inst, to)
            }
            Some((_, file)) => {
                let mut op = self.new_op(Kind::Copy, inst, Some(to), Some(from));
                if file == self.values[to].file {
                    op.effects |= Effects::REUSED;
                    self.words[op.start as usize].role = Role::REUSED;
                    let reason = Reason::Copy;
                    self.affinities.push(Affinity { source: from, result: to, reason });
                } else if file == File::Scalar {
                    op.effects.set(Effects::PAIRS, self.values[to].file == File::Vector);
                }
                op
            }
        }
    }

    /// The alignment of a tuple's first register: 1, 2 or 4.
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

    /// The position and the result of each phi of `block` that is not dead.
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

    /// The positions in `block`, after its phis, at which all its lanes are active.
    pub fn all_lanes_span(&self, block: Block) -> Range<usize> {
        let BlockData { ref ops, phis, changes_exec, .. } = self.blocks[block];
        if !changes_exec {
            return ops.start + phis..ops.end;
        }
        let span = all_lanes_span(&self.ops[ops.clone()], phis);
        ops.start + span.start..ops.start + span.end
    }

    /// Rewrites every block: `fill` gets its old operations, and pushes the new on [`Code::ops`].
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

/// The indices in a block's `ops` at which all its lanes are active, so that VGPRs may be copied.
pub fn all_lanes_span(ops: &[Op], phis: usize) -> Range<usize> {
    let start =
        ops.iter().rposition(|op| op.kind == Kind::EnableLanes).map_or(phis, |enable| enable + 1);
    start..ops.iter().position(|op| op.kind == Kind::DisableLanes).unwrap_or(ops.len())
}

/// The index of `pred` among `preds`, which are in layout order.
#[inline]
pub fn pred_index(preds: &[Block], pred: Block) -> usize {
    preds.partition_point(|&other| other < pred)
}
