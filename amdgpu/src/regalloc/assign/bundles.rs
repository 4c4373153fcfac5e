//! Decides which values would best share registers, or have neighbouring ones.
//!
//! A web is a set of values that phis and ties want in one register. A bundle is a row of slots,
//! each for the values that are to pass through one register: it starts as a web or a group, and
//! takes in others where their lives do not clash. All of this is advice, and binds nothing.

use crate::regalloc::code::*;
use gisel::ir::Block;

/// How many more slots a bundle may have than its widest group.
const OVERHANG: i16 = 3;

/// The positions `from..until`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub from: u32,
    pub until: u32,
}

impl Span {
    const EMPTY: Span = Span { from: NONE, until: 0 };

    #[inline]
    pub fn of(value: &ValueData) -> Span {
        Span { from: value.born, until: value.end.max(value.born + 1) }
    }

    fn hull(self, other: Span) -> Span {
        Span { from: self.from.min(other.from), until: self.until.max(other.until) }
    }

    fn overlaps(self, other: Span) -> bool {
        self.from < other.until && other.from < self.until
    }
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub span: Span,
    web: u32,
}

#[derive(Clone, Copy)]
pub struct Bundle {
    /// The bundle that took it in, or itself, and the number there of its slot 0.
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
    /// The register of its first slot.
    pub base: u16,
}

impl Bundle {
    #[inline]
    pub fn may_start_at(&self, base: u16) -> bool {
        (base as i16 + self.aligned - self.low) & (self.align - 1) == 0
    }
}

/// A value that is in a web. Its mark is its index.
#[derive(Clone, Copy)]
struct Strand {
    value: Value,
    parent: u32,
    /// For the root of a web: the last block that was found to have a phi in it, and its bundle.
    block: Block,
    span: Span,
    bundle: u32,
}

#[derive(Default)]
pub struct Bundles {
    pub all: Vec<Bundle>,
    slots: Vec<Slot>,
    strands: Vec<Strand>,
}

impl Bundles {
    /// Needs annotated code. The groups that have no affinities get their bundles later.
    pub fn find(&mut self, code: &mut Code) {
        self.all.clear();
        self.slots.clear();
        self.strands.clear();
        let affinities = std::mem::take(&mut code.affinities);
        let holds = |code: &Code, it: &Affinity, reason| {
            it.reason == reason && {
                let (source, result) = (&code.values[it.source], &code.values[it.result]);
                source.end == result.born && source.origin != Origin::ScalarInput
            }
        };
        for block in code.block_ids().skip(1) {
            self.join_phis(code, block);
        }
        for affinity in &affinities {
            if holds(code, affinity, Reason::Accumulates) {
                let webs = [affinity.source, affinity.result].map(|it| self.web(code, it));
                self.join_webs(webs[0], webs[1]);
            }
        }
        self.bundle_webs(code);
        for affinity in affinities.iter().rev() {
            if holds(code, affinity, Reason::Copies) || holds(code, affinity, Reason::Shrinks) {
                self.follow(code, affinity);
            }
        }
        code.affinities = affinities;
    }

    fn strand(&self, code: &Code, value: Value) -> Option<u32> {
        let index = code.values[value].mark;
        self.strands.get(index as usize).filter(|it| it.value == value).map(|_| index)
    }

    fn root_strand(&mut self, mut index: u32) -> u32 {
        while self.strands[index as usize].parent != index {
            let next = self.strands[self.strands[index as usize].parent as usize].parent;
            (self.strands[index as usize].parent, index) = (next, next);
        }
        index
    }

    /// The root of the web of `value`, which may be new.
    fn web(&mut self, code: &mut Code, value: Value) -> u32 {
        if let Some(index) = self.strand(code, value) {
            return self.root_strand(index);
        }
        let (parent, span) = (self.strands.len() as u32, Span::of(&code.values[value]));
        code.values[value].mark = parent;
        self.strands.push(Strand { value, parent, block: Block::NONE, span, bundle: NONE });
        parent
    }

    fn join_webs(&mut self, root: u32, other: u32) {
        let span = self.strands[other as usize].span.hull(self.strands[root as usize].span);
        self.strands[other as usize].parent = root;
        self.strands[root as usize].span = span;
    }

    /// The phis of one block keep to different webs, which take in no value that lives past them.
    fn join_phis(&mut self, code: &mut Code, block: Block) {
        let phis = code.phis(block);
        for joins in [false, true] {
            for position in phis.clone() {
                let op = code.ops[position];
                if op.has(Effects::DEAD) {
                    continue;
                }
                let web = self.web(code, code.result(&op).value);
                self.strands[web as usize].block = block;
                for index in op.uses().filter(|_| joins) {
                    let input = code.words[index].value;
                    // Live-ins are in descending order.
                    let lives = &code.live_ins[code.blocks[block].live_ins.clone()];
                    if input != Value::NONE
                        && lives.binary_search_by(|it| input.cmp(&it.value)).is_err()
                    {
                        let other = self.web(code, input);
                        if self.strands[other as usize].block != block {
                            self.join_webs(web, other);
                        }
                    }
                }
            }
        }
    }

    fn bundle_webs(&mut self, code: &mut Code) {
        for index in 0..self.strands.len() as u32 {
            let (root, value) = (self.root_strand(index), self.strands[index as usize].value);
            let Strand { span, bundle, .. } = &mut self.strands[root as usize];
            if *bundle == NONE {
                *bundle = self.all.len() as u32;
                self.slots.push(Slot { span: *span, web: root });
                self.push(code, code.values[value].file, 1);
            }
            if code.values[value].group == NONE {
                code.values[value].bundle = self.strands[root as usize].bundle;
            }
        }
        for index in 0..self.strands.len() {
            let ValueData { group, bundle, .. } = code.values[self.strands[index].value];
            if bundle != NONE {
                continue;
            }
            let bundle = self.bundle_group(code, group);
            let start = self.all[bundle as usize].start as usize;
            let mut webs = smallvec::SmallVec::<[(i16, u32); 16]>::new();
            for (slot, &member) in code.members(group).iter().enumerate() {
                if let Some(strand) = self.strand(code, member) {
                    self.slots[start + slot].web = self.root_strand(strand);
                    webs.push((slot as i16, self.slots[start + slot].web));
                }
            }
            for (slot, web) in webs {
                self.merge((self.strands[web as usize].bundle, 0), (bundle, slot));
            }
        }
    }

    /// Lets the source of a copy or of a multiply-add aim for the register that its result wants.
    fn follow(&mut self, code: &mut Code, &Affinity { source, result, reason }: &Affinity) {
        let is_lone = |it: &ValueData| it.bundle == NONE && it.group == NONE;
        let follows = is_lone(&code.values[source]);
        if is_lone(&code.values[result]) || !follows && reason == Reason::Shrinks {
            return;
        }
        let [source_place, (bundle, slot)] = [source, result].map(|value| {
            let ValueData { bundle, group, .. } = code.values[value];
            if bundle == NONE && group != NONE {
                self.bundle_group(code, group);
            }
            (code.values[value].bundle, i16::from(code.values[value].slot))
        });
        if !follows {
            return self.merge(source_place, (bundle, slot));
        }
        let data = &mut code.values[source];
        (data.bundle, data.slot) = (bundle, slot as u8);
        let (root, slot) = self.locate(data);
        let slot = &mut self.slots[self.all[root].start as usize + usize::from(slot)];
        slot.span = slot.span.hull(Span::of(data));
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
            self.slots.push(Slot { span: Span::of(data), web: NONE });
        }
        self.push(code, file, width)
    }

    /// A bundle of one slot that has its register.
    pub fn pinned(&mut self, code: &Code, (file, at): (File, u16), span: Span) -> u32 {
        self.slots.push(Slot { span, web: NONE });
        let bundle = self.push(code, file, 1);
        self.all[bundle as usize].base = at;
        bundle
    }

    /// The bundle that a slot is part of by now, and its number there.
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

    /// Lays two slots on each other, if their bundles then agree.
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
        let clashes = |(theirs, number): (&Slot, i16)| {
            let ours = self.slots(index).get((number - host.low) as usize);
            ours.is_some_and(|it| {
                it.span.overlaps(theirs.span) && (it.web != theirs.web || it.web == NONE)
            })
        };
        if index == guest_index
            || end - low > i16::from(widest_group) + OVERHANG
            || (guest.aligned + shift - host.aligned) & (host.align.min(guest.align) - 1) != 0
            || self.slots(guest_index).iter().zip(guest_low..).any(clashes)
        {
            return;
        }
        let (mut start, width) = (host.start as usize, (end - low) as u8);
        if width > host.width {
            start = self.slots.len();
            self.slots.resize(start + usize::from(width), Slot { span: Span::EMPTY, web: NONE });
            let old = host.start as usize..host.start as usize + usize::from(host.width);
            self.slots.copy_within(old, start + (host.low - low) as usize);
        }
        for offset in 0..usize::from(guest.width) {
            let theirs = self.slots[guest.start as usize + offset];
            let ours = &mut self.slots[start + (guest_low - low) as usize + offset];
            *ours = Slot { span: ours.span.hull(theirs.span), web: ours.web.min(theirs.web) };
        }
        let (align, aligned) = (host.align, host.aligned).max((guest.align, guest.aligned + shift));
        let start = start as u32;
        self.all[index] = Bundle { low, start, width, widest_group, align, aligned, ..host };
        self.all[guest_index] = Bundle { parent: index as u32, shift, ..guest };
    }
}
