//! Coalescing: decides which values would best share a register, or have consecutive ones.
//!
//! A *web* is a set of values that phis and ties want in one register. A *bundle* is a row of
//! slots, each for the values that are to pass through one register. It starts as a web or a group,
//! and is merged with others where their live ranges do not interfere. Bundles are only hints: the
//! assigner may put a value elsewhere, at the cost of a copy.

use crate::regalloc::code::*;
use gisel::ir::Block;

/// How many more slots a bundle may have than its widest group.
const OVERHANG: i16 = 3;
/// A spilled value needs no register for most of its live range. It is guessed to keep its first
/// for this many operations.
const SPILLED_STAY: u32 = 64;

/// A live range without holes: the positions `from..until`.
#[derive(Clone, Copy, Debug, Default)]
pub struct LiveRange {
    pub from: u32,
    pub until: u32,
}

impl LiveRange {
    const EMPTY: LiveRange = LiveRange { from: NONE, until: 0 };

    #[inline]
    pub fn of(value: &ValueData) -> LiveRange {
        let end =
            if value.is_reloaded { value.end.min(value.born + SPILLED_STAY) } else { value.end };
        LiveRange { from: value.born, until: end.max(value.born + 1) }
    }

    fn hull(self, other: LiveRange) -> LiveRange {
        LiveRange { from: self.from.min(other.from), until: self.until.max(other.until) }
    }

    fn overlaps(self, other: LiveRange) -> bool {
        self.from < other.until && other.from < self.until
    }
}

/// The values that share one register of a bundle.
#[derive(Clone, Copy)]
pub struct Slot {
    pub range: LiveRange,
    web: u32,
}

#[derive(Clone, Copy)]
pub struct Bundle {
    /// Its parent in a union-find forest, and the number there of its slot 0.
    parent: u32,
    shift: i16,
    /// Its slots are numbered from `low`, and stored from `start`.
    low: i16,
    start: u32,
    pub width: u8,
    widest_group: u8,
    pub file: File,
    /// The register of the slot numbered `aligned` must be a multiple of `align`.
    align: i16,
    aligned: i16,
    /// The register of its first slot, or [`NOWHERE`] until it has one.
    pub base: u16,
}

impl Bundle {
    #[inline]
    pub fn may_start_at(&self, base: u16) -> bool {
        (base as i16 + self.aligned - self.low) & (self.align - 1) == 0
    }
}

/// A value in the union-find forest of webs. The value's mark is the node's index.
#[derive(Clone, Copy)]
struct WebNode {
    value: Value,
    parent: u32,
    /// For the root of a web: the last block that was found to have a phi in it, and its bundle.
    block: Block,
    range: LiveRange,
    bundle: u32,
}

#[derive(Default)]
pub struct Bundles {
    pub all: Vec<Bundle>,
    slots: Vec<Slot>,
    web_nodes: Vec<WebNode>,
}

impl Bundles {
    /// Needs annotated code. A group without affinities gets its bundle only when it is assigned.
    pub fn find(&mut self, code: &mut Code) {
        self.all.clear();
        self.slots.clear();
        self.web_nodes.clear();
        let affinities = std::mem::take(&mut code.affinities);
        let holds = |code: &Code, it: &Affinity, reason| {
            it.reason == reason && {
                let (source, result) = (&code.values[it.source], &code.values[it.result]);
                source.end == result.born && source.origin != Origin::ScalarInput
            }
        };
        for block in code.block_ids().skip(1) {
            self.coalesce_phis(code, block);
        }
        for affinity in &affinities {
            if holds(code, affinity, Reason::Tied) {
                let webs = [affinity.source, affinity.result].map(|it| self.web(code, it));
                self.join_webs(webs[0], webs[1]);
            }
        }
        self.bundle_webs(code);
        for affinity in affinities.iter().rev() {
            if holds(code, affinity, Reason::Copy) || holds(code, affinity, Reason::ShortEncoding) {
                self.coalesce_with_result(code, affinity);
            }
        }
        code.affinities = affinities;
    }

    fn web_node(&self, code: &Code, value: Value) -> Option<u32> {
        let index = code.values[value].mark;
        self.web_nodes.get(index as usize).filter(|it| it.value == value).map(|_| index)
    }

    fn web_root(&mut self, mut index: u32) -> u32 {
        while self.web_nodes[index as usize].parent != index {
            let next = self.web_nodes[self.web_nodes[index as usize].parent as usize].parent;
            (self.web_nodes[index as usize].parent, index) = (next, next);
        }
        index
    }

    /// The root of the web of `value`, which may be new.
    fn web(&mut self, code: &mut Code, value: Value) -> u32 {
        if let Some(index) = self.web_node(code, value) {
            return self.web_root(index);
        }
        let (parent, range) = (self.web_nodes.len() as u32, LiveRange::of(&code.values[value]));
        code.values[value].mark = parent;
        self.web_nodes.push(WebNode { value, parent, block: Block::NONE, range, bundle: NONE });
        parent
    }

    fn join_webs(&mut self, root: u32, other: u32) {
        let range = self.web_nodes[other as usize].range.hull(self.web_nodes[root as usize].range);
        self.web_nodes[other as usize].parent = root;
        self.web_nodes[root as usize].range = range;
    }

    /// Coalesces each phi with its inputs. It skips those that interfere with it: the webs of the
    /// block's other phis, and the values that are live into the block.
    fn coalesce_phis(&mut self, code: &mut Code, block: Block) {
        let phis = code.phis(block);
        for joins in [false, true] {
            for position in phis.clone() {
                let op = code.ops[position];
                if op.has(Effects::DEAD) {
                    continue;
                }
                let web = self.web(code, code.result(&op).value);
                self.web_nodes[web as usize].block = block;
                for index in op.uses().filter(|_| joins) {
                    let input = code.words[index].value;
                    // Live-ins are in descending order.
                    let lives = &code.live_ins[code.blocks[block].live_ins.clone()];
                    if input != Value::NONE
                        && lives.binary_search_by(|it| input.cmp(&it.value)).is_err()
                    {
                        let other = self.web(code, input);
                        if self.web_nodes[other as usize].block != block {
                            self.join_webs(web, other);
                        }
                    }
                }
            }
        }
    }

    /// Gives each web a bundle, and merges it with those of the groups that its values are in.
    fn bundle_webs(&mut self, code: &mut Code) {
        for index in 0..self.web_nodes.len() as u32 {
            let (root, value) = (self.web_root(index), self.web_nodes[index as usize].value);
            let WebNode { range, bundle, .. } = &mut self.web_nodes[root as usize];
            if *bundle == NONE {
                *bundle = self.all.len() as u32;
                self.slots.push(Slot { range: *range, web: root });
                self.push(code, code.values[value].file, 1);
            }
            if code.values[value].group == NONE {
                code.values[value].bundle = self.web_nodes[root as usize].bundle;
            }
        }
        for index in 0..self.web_nodes.len() {
            let ValueData { group, bundle, .. } = code.values[self.web_nodes[index].value];
            if bundle != NONE {
                continue;
            }
            let bundle = self.bundle_group(code, group);
            let start = self.all[bundle as usize].start as usize;
            let mut webs = smallvec::SmallVec::<[(i16, u32); 16]>::new();
            for (slot, &member) in code.members(group).iter().enumerate() {
                if let Some(web_node) = self.web_node(code, member) {
                    self.slots[start + slot].web = self.web_root(web_node);
                    webs.push((slot as i16, self.slots[start + slot].web));
                }
            }
            for (slot, web) in webs {
                self.merge((self.web_nodes[web as usize].bundle, 0), (bundle, slot));
            }
        }
    }

    /// Coalesces the source of a copy or of a multiply-add with the bundle of its result.
    fn coalesce_with_result(
        &mut self,
        code: &mut Code,
        &Affinity { source, result, reason }: &Affinity,
    ) {
        let is_lone = |it: &ValueData| it.bundle == NONE && it.group == NONE;
        let is_unbundled = is_lone(&code.values[source]);
        if is_lone(&code.values[result]) {
            return;
        }
        if !is_unbundled && reason == Reason::ShortEncoding {
            return self.adopt_pair(code, source, result);
        }
        let [source_slot, (bundle, slot)] = [source, result].map(|value| {
            let ValueData { bundle, group, .. } = code.values[value];
            if bundle == NONE && group != NONE {
                self.bundle_group(code, group);
            }
            (code.values[value].bundle, i16::from(code.values[value].slot))
        });
        if !is_unbundled {
            return self.merge(source_slot, (bundle, slot));
        }
        self.adopt(code, source, (bundle, slot as u8));
    }

    /// Puts the pair that a packed operation reads in the slots of its result, if that has a bundle
    /// or is part of a wider tuple.
    fn adopt_pair(&mut self, code: &mut Code, source: Value, result: Value) {
        let (from, to) = (code.values[source], code.values[result]);
        if from.bundle != NONE || to.group == NONE || (from.offset, to.offset % 2) != (0, 0) {
            return;
        }
        let &[low, high] = code.members(from.group) else { return };
        let is_packed = code.ops[to.born as usize].defs().len() == 2;
        if !is_packed || code.values[high].end > to.born {
            return;
        }
        if to.bundle == NONE && code.members(to.group).len() > 2 {
            self.bundle_group(code, to.group);
        }
        let ValueData { bundle, slot, .. } = code.values[result];
        let next = &code.values[code.members(to.group)[usize::from(to.offset) + 1]];
        if bundle != NONE && (next.bundle, next.slot) == (bundle, slot + 1) {
            self.adopt(code, low, (bundle, slot));
            self.adopt(code, high, (bundle, slot + 1));
        }
    }

    fn adopt(&mut self, code: &mut Code, value: Value, (bundle, slot): (u32, u8)) {
        let data = &mut code.values[value];
        (data.bundle, data.slot) = (bundle, slot);
        let (root, slot) = self.locate(data);
        let slot = &mut self.slots[self.all[root].start as usize + usize::from(slot)];
        slot.range = slot.range.hull(LiveRange::of(data));
    }

    /// Makes a bundle of the last `width` slots.
    #[inline]
    fn push(&mut self, code: &Code, file: File, width: usize) -> u32 {
        let (parent, start) = (self.all.len() as u32, (self.slots.len() - width) as u32);
        self.all.push(Bundle {
            parent,
            shift: 0,
            low: 0,
            start,
            width: width as u8,
            widest_group: width as u8,
            file,
            align: code.alignment(file, width as u16) as i16,
            aligned: 0,
            base: NOWHERE,
        });
        parent
    }

    /// Moves the members of a group to a new bundle of their own.
    #[inline]
    pub fn bundle_group(&mut self, code: &mut Code, group: u32) -> u32 {
        let (width, mut file) = (code.members(group).len(), File::Scalar);
        for slot in 0..width {
            let member = code.members(group)[slot];
            let data = &mut code.values[member];
            (data.bundle, data.slot, file) = (self.all.len() as u32, slot as u8, data.file);
            self.slots.push(Slot { range: LiveRange::of(data), web: NONE });
        }
        self.push(code, file, width)
    }

    /// Makes a precoloured bundle of one slot.
    pub fn pinned(&mut self, code: &Code, (file, at): (File, u16), range: LiveRange) -> u32 {
        self.slots.push(Slot { range, web: NONE });
        let bundle = self.push(code, file, 1);
        self.all[bundle as usize].base = at;
        bundle
    }

    /// The bundle that a slot has been merged into, and its number there.
    #[inline]
    fn root(&mut self, (mut index, mut slot): (u32, i16)) -> (usize, i16) {
        loop {
            let Bundle { parent, shift, .. } = self.all[index as usize];
            if parent == index {
                return (index as usize, slot);
            }
            let next = self.all[parent as usize];
            let bundle = &mut self.all[index as usize];
            (bundle.parent, bundle.shift) = (next.parent, shift + next.shift);
            (index, slot) = (bundle.parent, slot + bundle.shift);
        }
    }

    /// The bundle of a value that has one, and the index of its slot.
    #[inline]
    pub fn locate(&mut self, value: &ValueData) -> (usize, u16) {
        let (root, slot) = self.root((value.bundle, value.slot.into()));
        (root, (slot - self.all[root].low) as u16)
    }

    pub fn is_root(&self, index: usize) -> bool {
        self.all[index].parent as usize == index
    }

    #[inline]
    pub fn slots(&self, index: usize) -> &[Slot] {
        let bundle = &self.all[index];
        &self.slots[bundle.start as usize..][..bundle.width.into()]
    }

    pub fn slots_mut(&mut self, index: usize) -> &mut [Slot] {
        let bundle = &self.all[index];
        &mut self.slots[bundle.start as usize..][..bundle.width.into()]
    }

    /// Merges two bundles so that these slots coincide, unless that breaks alignment or live ranges
    /// interfere.
    fn merge(&mut self, one: (u32, i16), other: (u32, i16)) {
        let mut roots = [self.root(one), self.root(other)];
        if self.all[roots[0].0].width < self.all[roots[1].0].width {
            roots.reverse();
        }
        let [(index, slot), (guest_index, guest_slot)] = roots;
        let (host, guest, shift) = (self.all[index], self.all[guest_index], slot - guest_slot);
        let guest_low = guest.low + shift;
        let low = host.low.min(guest_low);
        let end = (host.low + i16::from(host.width)).max(guest_low + i16::from(guest.width));
        let widest_group = host.widest_group.max(guest.widest_group);
        let interferes = |(theirs, number): (&Slot, i16)| {
            let ours = self.slots(index).get((number - host.low) as usize);
            ours.is_some_and(|it| {
                it.range.overlaps(theirs.range) && (it.web != theirs.web || it.web == NONE)
            })
        };
        if index == guest_index
            || end - low > i16::from(widest_group) + OVERHANG
            || (guest.aligned + shift - host.aligned) & (host.align.min(guest.align) - 1) != 0
            || self.slots(guest_index).iter().zip(guest_low..).any(interferes)
        {
            return;
        }
        let (mut start, width) = (host.start as usize, (end - low) as u8);
        if width > host.width {
            start = self.slots.len();
            self.slots
                .resize(start + usize::from(width), Slot { range: LiveRange::EMPTY, web: NONE });
            let old = host.start as usize..host.start as usize + usize::from(host.width);
            self.slots.copy_within(old, start + (host.low - low) as usize);
        }
        for offset in 0..usize::from(guest.width) {
            let theirs = self.slots[guest.start as usize + offset];
            let ours = &mut self.slots[start + (guest_low - low) as usize + offset];
            *ours = Slot { range: ours.range.hull(theirs.range), web: ours.web.min(theirs.web) };
        }
        let (align, aligned) = (host.align, host.aligned).max((guest.align, guest.aligned + shift));
        let start = start as u32;
        self.all[index] = Bundle { low, start, width, widest_group, align, aligned, ..host };
        self.all[guest_index] = Bundle { parent: index as u32, shift, ..guest };
    }
}
