//! Joins loads, and stores, of neighbouring bytes into one access.
//!
//! A joint load stands where the first of its members did, and a joint store where the last did.
//! Within a block, accesses from one base gather in a group until something comes that they may
//! not cross. The group is then cut into runs that the target can move at once.

use super::parts::Regs;
use super::{LegalizerInfo, Lowering};
use crate::analysis::alias::base_and_offset;
use crate::analysis::alias::{is_unclobbered, spaces_may_alias};
use crate::ir::{Align, Body, Flags, Inst, MemFlags, MemOperand, Props, Reg, SideTable, Type, op};
use crate::rewrite::{Emit, Op};
use std::ops::Range;

/// Wide accesses are made of pieces of this size.
const DWORD: u32 = 4;
/// These two bound the work for each access.
const MAX_GROUPS: usize = 12;
const MAX_MEMBERS: usize = 256;
/// No target moves more for each lane at once.
const MAX_LANE_BYTES: i64 = 16;
/// A uniform load may span a gap of this many unused bytes.
const MAX_GAP: i64 = 12;
/// How many definitions an address is followed through, to show that it is uniform.
const SHARED_DEPTH: u32 = 5;
const NO_RUN: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Member {
    inst: Inst,
    offset: i64,
    bytes: u32,
    align: Align,
}

impl Member {
    fn end(&self) -> i64 {
        self.offset + i64::from(self.bytes)
    }
}

struct Group {
    base: Reg,
    /// The space and the flags are those of all members.
    mem: MemOperand,
    members: Vec<Member>,
}

struct Run {
    base: Reg,
    mem: MemOperand,
    /// In the order of their offsets.
    members: Range<usize>,
    bytes: u32,
    /// It is a uniform load, which is split into pieces whose sizes are powers of two.
    is_shared: bool,
    /// How many members the walk has yet to meet.
    left: usize,
    /// Where the words of a load start in `Merger::words`, once it is built.
    first_word: usize,
}

#[derive(Default)]
pub(super) struct Merger {
    open: Vec<Group>,
    spare_lists: Vec<Vec<Member>>,
    runs: Vec<Run>,
    members: Vec<Member>,
    words: Vec<Reg>,
    /// Empty if there are no runs.
    run_of: SideTable<Inst, u32>,
}

/// Whether the order of two accesses may matter, whatever their addresses.
fn may_conflict(body: &Body, a: &MemOperand, b: &MemOperand) -> bool {
    (a.flags | b.flags).contains(MemFlags::STORE)
        && spaces_may_alias(body.dialect, a.space, b.space)
        && !is_unclobbered(body.dialect, a)
        && !is_unclobbered(body.dialect, b)
}

/// A guess that decides only how wide a load is made.
fn seems_shared(body: &Body, reg: Reg, depth: u32) -> bool {
    let inst = body.def(reg);
    depth > 0
        && body.opcode(inst) != op::PHI
        && !body.props(inst).contains(Props::DIVERGENT)
        && body.used_regs(inst).all(|reg| seems_shared(body, reg, depth - 1))
}

fn address(body: &Body, access: Inst) -> Reg {
    body.uses(access)[usize::from(body.opcode(access) == op::G_STORE)].reg()
}

/// The base of a plain access of whole bytes, and its place from there.
fn as_member(body: &Body, inst: Inst, mem: &MemOperand) -> Option<(Reg, Member)> {
    let value = match body.opcode(inst) {
        op::G_LOAD => body.result(inst),
        op::G_STORE => body.uses(inst)[0].reg(),
        _ => return None,
    };
    let (ty, pointer) = (body.ty(value), address(body, inst));
    let pointer_bits = body.ty(pointer).bits();
    if !mem.is_simple() || ty != mem.ty || !ty.element_bits().is_multiple_of(8) || pointer_bits > 64
    {
        return None;
    }
    let (base, offset) = match base_and_offset(body, pointer) {
        (base, offset) if i32::try_from(offset).is_ok() => (base, offset),
        _ => (pointer, 0),
    };
    Some((base, Member { inst, offset, bytes: ty.bytes(), align: mem.align }))
}

/// The longest start of `members` that one access can stand for: its count, size and alignment.
/// `suits` is given the same three.
fn longest_run(
    members: &[Member],
    most_bytes: i64,
    gaps: Range<i64>,
    suits: impl Fn(usize, u32, Align) -> bool,
) -> Option<(usize, u32, Align)> {
    let start = members[0].offset;
    let (mut end, mut align, mut best) = (members[0].end(), members[0].align, None);
    for (count, member) in (2..).zip(&members[1..]) {
        let from_start = (member.offset - start) as u64;
        let unit = member.bytes.next_power_of_two().min(DWORD);
        if !gaps.contains(&(member.offset - end)) || !from_start.is_multiple_of(unit.into()) {
            break;
        }
        (end, align) = (end.max(member.end()), align.max(member.align.at_offset(from_start)));
        if end - start > most_bytes {
            break;
        }
        let run = (count, (end - start) as u32, align);
        if suits(run.0, run.1, run.2) {
            best = Some(run);
        }
    }
    best
}

impl Merger {
    pub fn plan(&mut self, body: &Body, target: &dyn LegalizerInfo) {
        self.runs.clear();
        self.members.clear();
        self.words.clear();
        self.run_of.clear();
        let stops = Props::LOADS | Props::STORES | Props::EFFECTS | Props::TERMINATOR;
        for &inst in body.blocks().flat_map(|block| body.insts(block)) {
            if body.props(inst).intersects(stops) {
                self.meet(body, target, inst);
            }
        }
    }

    fn meet(&mut self, body: &Body, target: &dyn LegalizerInfo, inst: Inst) {
        let is_access = matches!(body.opcode(inst), op::G_LOAD | op::G_STORE);
        let Some(mem) = body.mem(inst).filter(|mem| is_access && !mem.is_atomic()) else {
            return self.close_if(body, target, |_| true);
        };
        let member = as_member(body, inst, &mem);
        let is_own = |group: &Group| {
            member.is_some_and(|(base, _)| base == group.base) && group.mem.flags == mem.flags
        };
        let overwrites = |other: &Member| {
            member.is_some_and(|(_, new)| new.offset < other.end() && other.offset < new.end())
        };
        self.close_if(body, target, |group| match is_own(group) {
            true if group.members.len() == MAX_MEMBERS => true,
            true => mem.flags.contains(MemFlags::STORE) && group.members.iter().any(overwrites),
            false => may_conflict(body, &group.mem, &mem),
        });
        let Some((base, member)) = member else { return };
        if let Some(group) = self.open.iter_mut().find(|group| is_own(group)) {
            return group.members.push(member);
        }
        if self.open.len() == MAX_GROUPS {
            self.close(body, target, 0);
        }
        let mut members = self.spare_lists.pop().unwrap_or_default();
        members.push(member);
        self.open.push(Group { base, mem, members });
    }

    #[inline]
    fn close_if(
        &mut self,
        body: &Body,
        target: &dyn LegalizerInfo,
        must_close: impl Fn(&Group) -> bool,
    ) {
        for index in (0..self.open.len()).rev() {
            if must_close(&self.open[index]) {
                self.close(body, target, index);
            }
        }
    }

    fn close(&mut self, body: &Body, target: &dyn LegalizerInfo, index: usize) {
        let mut group = self.open.remove(index);
        if group.members.len() > 1 {
            group.members.sort_by_key(|member| member.offset);
            self.cut_into_runs(body, target, &group);
        }
        group.members.clear();
        self.spare_lists.push(group.members);
    }

    fn cut_into_runs(&mut self, body: &Body, target: &dyn LegalizerInfo, group: &Group) {
        let Group { base, mem, .. } = *group;
        let is_load = mem.flags.contains(MemFlags::LOAD);
        let shared_bytes = match target.widest_shared_load(&mem) {
            bytes @ 1.. if is_load && seems_shared(body, base, SHARED_DEPTH) => bytes.into(),
            _ => 0,
        };
        let saves_loads = |count: usize, bytes: u32, align: Align| {
            let is_words = bytes.is_multiple_of(DWORD) && align.bytes() >= DWORD.into();
            is_words && (bytes.count_ones() as usize) < count
        };
        let is_one_access =
            |_, bytes, align| target.widest_access(mem.space, align, bytes) == bytes;
        let mut rest = &group.members[..];
        while rest.len() > 1 {
            let shared = longest_run(rest, shared_bytes, i64::MIN..MAX_GAP + 1, saves_loads);
            let run = shared.or_else(|| longest_run(rest, MAX_LANE_BYTES, 0..1, is_one_access));
            let Some((count, bytes, align)) = run else {
                rest = &rest[1..];
                continue;
            };
            if self.runs.is_empty() {
                self.run_of.reset(body.inst_count(), NO_RUN);
            }
            let first = self.members.len();
            for &member in &rest[..count] {
                self.run_of[member.inst] = self.runs.len() as u32;
                self.members.push(member);
            }
            self.runs.push(Run {
                base,
                mem: MemOperand { align, ..mem },
                members: first..first + count,
                bytes,
                is_shared: shared.is_some(),
                left: count,
                first_word: 0,
            });
            rest = &rest[count..];
        }
    }

    /// Builds a load or a store as a part of its run, if it is in one.
    #[inline]
    pub fn build(
        &mut self,
        old: &Body,
        inst: Inst,
        values: &mut SideTable<Reg, Reg>,
        b: &mut Lowering<'_>,
    ) -> bool {
        let Some(&index) = self.run_of.get(inst).filter(|&&index| index != NO_RUN) else {
            return false;
        };
        let run = &mut self.runs[index as usize];
        let members = &self.members[run.members.clone()];
        let is_first = run.left == members.len();
        run.left -= 1;
        b.remark(|| format!("joined with its neighbours into {} bytes", run.bytes));
        if old.opcode(inst) == op::G_STORE {
            if run.left == 0 {
                let pointer = b.start_of(old, values[run.base], &members[0]);
                let value = |member: &Member| values[old.uses(member.inst)[0].reg()];
                b.store_together(&members.iter().map(value).collect::<Regs>(), pointer, run.mem);
            }
            return true;
        }
        if is_first {
            run.first_word = self.words.len();
            let pointer = b.start_of(old, values[run.base], &members[0]);
            b.load_run(pointer, run, &mut self.words);
        }
        let offset = members.iter().find(|it| it.inst == inst).map_or(0, |it| it.offset);
        let (result, first_bit) = (old.result(inst), 8 * (offset - members[0].offset) as u32);
        values[result] = b.field(&self.words[run.first_word..], first_bit, old.ty(result));
        true
    }
}

impl Lowering<'_> {
    /// The address of a run's lowest member, whose own may not be computed yet.
    fn start_of(&mut self, old: &Body, base: Reg, lowest: &Member) -> Reg {
        let (ty, sum) = (self.ty(base), old.def(address(old, lowest.inst)));
        let flags = if lowest.offset == 0 { Flags::empty() } else { old.flags(sum) };
        let uses = [base.into(), self.constant(ty.as_int(), lowest.offset as u64).into()];
        self.emit(&Op { opcode: op::G_PTR_ADD, flags, ty, uses: &uses })
    }

    fn load_run(&mut self, pointer: Reg, run: &Run, words: &mut Vec<Reg>) {
        let mut offset = 0;
        while offset < run.bytes {
            let left = run.bytes - offset;
            let bytes = if run.is_shared { 1 << left.ilog2() } else { left };
            let address = self.piece_address(pointer, offset);
            let piece = run.mem.part(super::memory::piece_type(bytes), offset.into());
            let loaded = self.load(address, piece);
            words.extend(self.words(loaded));
            offset += bytes;
        }
    }

    /// Stores values end to end, as a vector of the widest elements that they all consist of.
    fn store_together(&mut self, values: &[Reg], pointer: Reg, mem: MemOperand) {
        let sizes =
            values.iter().fold(self.word_bits(), |sizes, &value| sizes | self.ty(value).bits());
        let (element, mut lanes) = (Type::int(1 << sizes.trailing_zeros()), Regs::new());
        for &value in values {
            let words = self.words(value);
            for first in (0..self.ty(value).bits()).step_by(element.bits() as usize) {
                lanes.push(self.field(&words, first, element));
            }
        }
        let ty = element.times(lanes.len() as u32);
        let uses =
            [self.vector_of(ty, &lanes).into(), pointer.into(), MemOperand { ty, ..mem }.into()];
        self.build(&Op::new(op::G_STORE, Type::I1, &uses));
    }
}
