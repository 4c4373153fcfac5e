//! Reassociates addresses into one form: a base, then a sum for each loop from the outermost in, then a constant.
//!
//! Neighbouring accesses then share all but the constant, which an instruction's offset can take,
//! and a loop computes only its own part. Where a pointer has several words, parts that are known to
//! be small are added in one. In a loop they come last if all lanes share the rest, which can then be
//! a scalar base. LLVM's SeparateConstOffsetFromGEP and Reassociate do the like.

use super::rank::Ranks;
use super::{Builder, State};
use crate::ir::{Flags, Inst, Opcode, Props, Reg, Type, op};
use crate::opt::split_offsets::far_part;
use crate::rewrite::{Code, Emit, Fold, Op, low_mask, sign_extend};
use smallvec::SmallVec;
use std::collections::VecDeque;

/// How many definitions of one index are looked into, and so how deep the walk recurses.
const MAX_OPENED: u32 = 14;
/// How many definitions are read to show that all lanes share a value.
const MAX_SHARED: u32 = 16;
/// How many of a block's latest bases are remembered.
const MAX_BASES: usize = 16;
/// Factors stay below this, so that their products with 32-bit numbers are exact.
const MAX_SCALE: i64 = 1 << 30;
const MAX_SMALL: u64 = i32::MAX as u64;

/// How a value counts towards an offset: as `outer * extension(inner * value)`, without overflow
/// within the extension.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Weight {
    outer: i64,
    /// `None` where the value is at least as wide as the pointer, so that it may wrap.
    extension: Option<Opcode>,
    inner: i64,
    /// A number for the outermost sum of two variables that it is part of, within its extension.
    sum: Option<u32>,
}

#[derive(Clone, Copy)]
struct Term {
    reg: Reg,
    weight: Weight,
    /// In how many of the innermost loops it varies.
    rank: u8,
    /// Lanes may differ in it, if the collector asks.
    is_divergent: bool,
}

impl Term {
    fn scale(&self) -> i64 {
        self.weight.outer * self.weight.inner
    }

    /// Its largest value times `scale`, if that is small and not negative.
    fn most(&self, code: &Code, scale: i64) -> Option<u64> {
        let known = code.known(self.reg);
        let is_unsigned = self.weight.extension != Some(op::G_SEXT) || known.is_non_negative();
        let most = known.max().checked_mul(u64::try_from(scale).ok()?)?;
        (is_unsigned && most <= MAX_SMALL).then_some(most)
    }

    fn is_in_sum_with(&self, other: &Term) -> bool {
        self.weight.sum.is_some() && self.weight.sum == other.weight.sum
    }
}

/// A value with its weight.
type Part = (Reg, Weight);
/// The definitions that an index was taken apart through, with the flags that allowed it.
type Opened = SmallVec<[(Inst, Flags); 8]>;
type Terms = SmallVec<[Term; 8]>;

/// Takes an index apart.
struct Collector<'a> {
    code: &'a Code,
    /// `None` puts all terms on one rank.
    ranks: Option<&'a Ranks>,
    /// What all lanes share is kept apart from the rest.
    parts_lanes: bool,
    pointer_bits: u32,
    /// In the order of their ranks.
    terms: Terms,
    constant: u64,
    /// Counts the constants and the truncations that were met, since these are worth the rewrite.
    finds: u32,
    /// A sum of variables has lost a negative constant, and so has grown.
    has_grown: bool,
    fuel: u32,
    opened: Opened,
}

/// What accesses share whose indices differ only by a constant.
struct Base {
    pointer: Reg,
    root: Part,
    /// Value numbering may later drop one of these flags, and the base is then of no more use.
    opened: Opened,
    /// The pointer with all large terms.
    large: Reg,
    small: Option<Reg>,
    constant: u64,
    /// What the last access added to `small`, and the address that this gave.
    last: Option<(u64, Reg)>,
}

/// The latest bases of the block in hand. Unrolled code has many accesses from each.
#[derive(Default)]
pub(super) struct Bases(VecDeque<Base>);

impl Bases {
    pub fn forget(&mut self) {
        self.0.clear();
    }

    fn take(&mut self, code: &Code, pointer: Reg, root: Part) -> Option<Base> {
        let index = self.0.iter().position(|it| it.pointer == pointer && it.root == root)?;
        let has_flags = |&(inst, flags): &(Inst, Flags)| code.body.flags(inst) == flags;
        self.0.remove(index).filter(|base| base.opened.iter().all(has_flags))
    }

    fn put(&mut self, base: Base) {
        self.0.truncate(MAX_BASES - 1);
        self.0.push_front(base);
    }
}

/// A scalar `G_PTR_ADD` in that form, if its index is variable.
pub(super) fn reassociate(b: &mut Builder<'_>, op: &Op<'_>) -> Option<Reg> {
    let (State { code, bases, .. }, index) = (&mut *b.state, op.reg(1));
    if !code.known(index).is_tracked() || code.value(index).is_some() {
        return None;
    }
    let (ty, mask) = (op.ty.as_int(), low_mask(op.ty.bits()));
    let (pointer, inner) = code.with_constant(op.reg(0), op::G_PTR_ADD).unwrap_or((op.reg(0), 0));
    let (root, outer) = Collector::new(code, None, ty).peel(index);
    let outer = outer.wrapping_add(inner);
    let (mut base, flags) = match bases.take(code, pointer, root) {
        Some(base) => (base, Flags::empty()),
        None => build_base(b, op, (pointer, root), outer)?,
    };
    let (mut address, mut constant) = (base.large, base.constant.wrapping_add(outer) & mask);
    if let Some(small) = base.small {
        // What an instruction has no room for is cheapest to add here.
        let range = b.context.tuning.immediate_offsets(op.ty.space());
        let far = Some(far_part(constant as i64, &range) as u64).filter(|&far| far <= MAX_SMALL);
        let far = far.unwrap_or(0);
        address = match base.last {
            Some((same, address)) if same == far => address,
            _ => {
                let offset = if far == 0 { small } else { b.binary_imm(op::G_ADD, small, far) };
                let uses = [address.into(), b.cast(op::G_ZEXT, ty, offset).into()];
                b.append(&Op { flags, uses: &uses, ..*op })
            }
        };
        (base.last, constant) = (Some((far, address)), constant.wrapping_sub(far));
    }
    // Another access would have to take the flags off.
    if flags.is_empty() {
        b.state.bases.put(base);
    }
    Some(b.offset(address, constant))
}

/// Builds the sums of a base. It also gives their flags: those of `op`, if one sum is all of it.
fn build_base(
    b: &mut Builder<'_>,
    op: &Op<'_>,
    (pointer, root): (Reg, Part),
    outer: u64,
) -> Option<(Base, Flags)> {
    let (State { code, ranks, .. }, ty) = (&mut *b.state, op.ty.as_int());
    ranks.update(&code.body);
    let mut parts = Collector::new(code, Some(ranks), ty).take_apart(root);
    let (mut large_count, mut address) = (parts.large_count(), pointer);
    if large_count > 0
        && parts.terms.last().is_some_and(|last| last.rank > 0)
        && b.context.tuning.has_scalar_base(op.ty.space())
        && is_shared(code, pointer)
        && let Some(split) = Collector::new(code, Some(ranks), ty).with_scalar_base(root)
    {
        (parts, large_count) = split;
    } else if parts.needs_another_extension() {
        parts = Collector::new(code, None, ty).take_apart(root);
        large_count = parts.large_count();
    }
    let Collector { terms, constant, has_grown, opened, .. } = parts;
    let (large, small) = terms.split_at(large_count);
    tracing::trace!(%pointer, large = large.len(), small = small.len(), "reassociated");
    let by_rank = large.chunk_by(|a, b| a.rank == b.rank);
    let is_whole = pointer == op.reg(0)
        && constant.wrapping_add(outer) & low_mask(ty.bits()) == 0
        && by_rank.clone().count() + usize::from(!small.is_empty()) == 1;
    let flags = if is_whole { op.flags } else { Flags::empty() };
    for rank in by_rank {
        let mut offset = None;
        for sum in rank.chunk_by(Term::is_in_sum_with) {
            let is_joined = sum.len() == 1 || fits_extension(b.code(), sum, &terms, has_grown);
            for part in sum.chunks(if is_joined { sum.len() } else { 1 }) {
                let part = wide_part(b, ty, part);
                offset = Some(offset.map_or(part, |offset| b.add(offset, part)));
            }
        }
        address = b.append(&Op { flags, uses: &[address.into(), offset?.into()], ..*op });
    }
    let small = small_sum(b, small);
    Some((Base { pointer, root, opened, large: address, small, constant, last: None }, flags))
}

/// Whether all lanes seem to have the same value. It is a guess, which only chooses a form.
fn is_shared(code: &Code, x: Reg) -> bool {
    fn visit(code: &Code, x: Reg, fuel: &mut u32) -> bool {
        let def = code.body.def(x);
        if code.value(x).is_some() || code.body.opcode(def) == op::PHI {
            // Of phis, mostly counters have a known sign.
            return code.value(x).is_some() || code.known(x).is_non_negative();
        }
        let Some(left) = fuel.checked_sub(1) else { return false };
        *fuel = left;
        !code.body.props(def).contains(Props::DIVERGENT)
            && code.body.used_regs(def).all(|reg| visit(code, reg, fuel))
    }
    visit(code, x, &mut { MAX_SHARED })
}

/// Where those last ranks start whose terms are small, even all together.
fn first_small(code: &Code, terms: &[Term]) -> usize {
    let (mut first, mut total) = (terms.len(), 0);
    for rank in terms.chunk_by(|a, b| a.rank == b.rank).rev() {
        let most: Option<u64> = rank.iter().map(|term| term.most(code, term.scale())).sum();
        let Some(most) = most.filter(|most| total + most <= MAX_SMALL) else { break };
        (first, total) = (first - rank.len(), total + most);
    }
    first
}

/// Whether some terms of a sum can be added before they are extended, as all of them could.
fn fits_extension(code: &Code, some: &[Term], all: &[Term], has_grown: bool) -> bool {
    let first = &some[0];
    if first.weight.extension.is_none() {
        return true;
    }
    // With one term of any value, they lie between that and the whole sum if the rest only add.
    let adds = |term: &&Term| term.weight.inner > 0 && code.known(term.reg).is_non_negative();
    let mut others = all.iter().filter(|term| term.is_in_sum_with(first) && !adds(term));
    let is_between = match (others.next(), others.next()) {
        (None, _) => true,
        (Some(any), None) => any.weight.inner == 1 && some.iter().any(|term| term.reg == any.reg),
        _ => false,
    };
    is_between && !has_grown
}

fn scaled(b: &mut impl Fold, x: Reg, scale: i64) -> Reg {
    match scale {
        1 => x,
        _ if scale > 0 && scale.count_ones() == 1 && scale.ilog2() < b.ty(x).bits() => {
            b.shl_by(x, scale.ilog2())
        }
        _ => b.binary_imm(op::G_MUL, x, scale as u64),
    }
}

/// One term, or several of one sum, as a number of the pointer's width.
fn wide_part(b: &mut impl Fold, ty: Type, terms: &[Term]) -> Reg {
    let Weight { outer, extension, .. } = terms[0].weight;
    let widen = |b: &mut _, x| Emit::resize(b, extension.unwrap_or(op::G_ZEXT), ty, x);
    if let [term] = terms {
        let wide = widen(b, term.reg);
        return scaled(b, wide, term.scale());
    }
    // An equal sum that is already there keeps its flag. Of three terms, the first two may overflow.
    let flags = match extension.filter(|_| terms.len() == 2) {
        Some(op::G_SEXT) => Flags::NSW,
        Some(_) => Flags::NUW,
        None => Flags::empty(),
    };
    let mut sum = Reg::NONE;
    for term in terms {
        let x = if extension.is_none() { widen(b, term.reg) } else { term.reg };
        let x = scaled(b, x, term.weight.inner);
        let uses = [sum.into(), x.into()];
        let op = Op { opcode: op::G_ADD, flags, ty: b.ty(x), uses: &uses };
        sum = if sum == Reg::NONE { x } else { b.emit(&op) };
    }
    let wide = widen(b, sum);
    scaled(b, wide, outer)
}

/// The bytes of small terms, as a word.
fn small_sum(b: &mut impl Fold, terms: &[Term]) -> Option<Reg> {
    let mut total = None;
    for sum in terms.chunk_by(|a, b| a.rank == b.rank && a.is_in_sum_with(b)) {
        let mut part = None;
        for term in sum {
            let word = b.resize(op::G_ZEXT, b.code().body.dialect.word, term.reg);
            let word =
                scaled(b, word, if sum.len() == 1 { term.scale() } else { term.weight.inner });
            part = Some(part.map_or(word, |part| b.add(part, word)));
        }
        let part = scaled(b, part?, if sum.len() == 1 { 1 } else { sum[0].weight.outer });
        total = Some(total.map_or(part, |total| b.add(total, part)));
    }
    total
}

impl<'a> Collector<'a> {
    fn new(code: &'a Code, ranks: Option<&'a Ranks>, index: Type) -> Collector<'a> {
        Collector {
            code,
            ranks,
            parts_lanes: false,
            pointer_bits: index.bits(),
            terms: Terms::new(),
            constant: 0,
            finds: 0,
            has_grown: false,
            fuel: MAX_OPENED,
            opened: Opened::new(),
        }
    }

    /// Takes the extensions, factors and constants off an index. Gives the rest, and the constant.
    fn peel(&mut self, index: Reg) -> (Part, u64) {
        let mut root = (index, Weight { outer: 1, extension: None, inner: 1, sum: None });
        while self.fuel > 0
            && let Some((left, right)) = self.open(root.0, root.1)
            && right.is_none_or(|(x, weight)| self.add_constant(x, weight))
        {
            (root, self.fuel) = (left, self.fuel - 1);
        }
        (root, self.constant)
    }

    fn take_apart(mut self, (root, weight): Part) -> Collector<'a> {
        self.collect(root, weight);
        self.terms.sort_by_key(|term| term.rank);
        self
    }

    /// The parts of an index with the large ones first, and their count, if lanes differ only in small ones.
    fn with_scalar_base(mut self, root: Part) -> Option<(Collector<'a>, usize)> {
        self.parts_lanes = true;
        let mut parts = self.take_apart(root);
        let most = |term: &Term| term.most(parts.code, term.scale());
        let divergent = parts.terms.iter().filter(|term| term.is_divergent);
        let mut total =
            divergent.map(most).sum::<Option<u64>>().filter(|it| (1..=MAX_SMALL).contains(it))?;
        let (mut large, mut small) = (Terms::new(), Terms::new());
        for &term in parts.terms.iter().rev() {
            let more = if term.is_divergent { Some(0) } else { most(&term) };
            match more.filter(|more| total + more <= MAX_SMALL) {
                Some(more) => {
                    total += more;
                    small.push(term);
                }
                None => large.push(term),
            }
        }
        let count = large.len();
        parts.terms = large.into_iter().rev().chain(small.into_iter().rev()).collect();
        Some((parts, count))
    }

    /// How many of the terms are added at the width of the pointer.
    fn large_count(&self) -> usize {
        let has_words = self.pointer_bits > self.code.body.dialect.word.bits();
        if has_words { first_small(self.code, &self.terms) } else { self.terms.len() }
    }

    /// Whether a loop's own part of a narrow sum would have to be extended in each trip, as the
    /// whole sum is. Nothing is then gained by dividing it.
    fn needs_another_extension(&self) -> bool {
        let Some((last, others)) = self.terms.split_last() else { return false };
        last.weight.extension.is_some()
            && others.iter().any(|term| term.rank < last.rank && term.is_in_sum_with(last))
            && self.large_count() == self.terms.len()
    }

    /// Says whether `x` is a constant.
    fn add_constant(&mut self, x: Reg, weight: Weight) -> bool {
        let Some(value) = self.number(x, weight) else { return false };
        let scale = weight.outer * weight.inner;
        self.constant = self.constant.wrapping_add(value.wrapping_mul(scale) as u64);
        self.has_grown |= weight.sum.is_some() && (value < 0) != (weight.inner < 0);
        self.finds += 1;
        true
    }

    fn collect(&mut self, x: Reg, weight: Weight) {
        if self.add_constant(x, weight) {
            return;
        }
        let (first, finds) = (self.terms.len(), self.finds);
        if self.fuel > 0 {
            self.fuel -= 1;
            if let Some((left, right)) = self.open(x, weight) {
                let def = self.code.body.def(x);
                self.opened.push((def, self.code.body.flags(def)));
                self.collect(left.0, left.1);
                if let Some((x, weight)) = right {
                    self.collect(x, weight);
                }
                let new = &self.terms[first..];
                let is_only_scaled = new.len() == 1 && weight.sum.is_none();
                let is_mixed = new.iter().any(|term| {
                    (term.rank, term.is_divergent) != (new[0].rank, new[0].is_divergent)
                });
                if self.finds != finds || is_only_scaled || is_mixed {
                    return;
                }
                self.terms.truncate(first);
            }
        }
        let (rank, is_divergent) =
            (self.ranks.map_or(0, |it| it.of(x)), self.parts_lanes && !is_shared(self.code, x));
        self.terms.push(Term { reg: x, weight, rank, is_divergent });
    }

    /// The value of a constant, as its extension reads it.
    fn number(&self, x: Reg, weight: Weight) -> Option<i64> {
        let value = self.code.value(x)?;
        Some(match weight.extension {
            Some(op::G_ZEXT) => value as i64,
            _ => sign_extend(value, self.code.body.ty(x).bits()),
        })
    }

    /// The one or two operands of `x`, if it is a linear function of them.
    fn open(&mut self, x: Reg, weight: Weight) -> Option<(Part, Option<Part>)> {
        let (code, def) = (self.code, self.code.body.def(x));
        let (opcode, flags, uses) =
            (code.body.opcode(def), code.body.flags(def), code.body.uses(def));
        let left = uses.first()?.as_reg().filter(|&left| code.known(left).is_tracked())?;
        match opcode {
            op::G_ADD | op::G_SUB | op::G_OR => {
                let right = uses[1].reg();
                self.is_exact(opcode, flags, left, right, weight.extension).then_some(())?;
                let is_variable = weight.sum.is_none() && code.value(right).is_none();
                let weight = Weight {
                    sum: if is_variable { Some(self.fuel) } else { weight.sum },
                    ..weight
                };
                let inner = if opcode == op::G_SUB { -weight.inner } else { weight.inner };
                Some(((left, weight), Some((right, Weight { inner, ..weight }))))
            }
            op::G_SHL | op::G_MUL => {
                let right = uses[1].reg();
                let factor = match opcode {
                    op::G_SHL => 1 << code.value(right).filter(|&amount| amount < 31)?,
                    _ => self.number(right, weight)?,
                };
                let scale = (weight.outer * weight.inner).checked_mul(factor)?;
                let is_exact = self.is_exact_product(flags, left, factor, weight.extension);
                (is_exact && scale != 0 && (-MAX_SCALE..=MAX_SCALE).contains(&scale))
                    .then_some(())?;
                let weight = match weight.sum {
                    None => Weight { outer: weight.outer * factor, ..weight },
                    _ => Weight { inner: weight.inner * factor, ..weight },
                };
                Some(((left, weight), None))
            }
            op::G_TRUNC | op::G_SEXT | op::G_ZEXT if weight.extension.is_none() => {
                if code.body.ty(left).bits() >= self.pointer_bits {
                    self.finds += u32::from(opcode != op::G_TRUNC);
                    return Some(((left, weight), None));
                }
                // Where both extensions give the same, the flags of the sum choose.
                let is_either = flags.contains(Flags::NNEG) || code.known(left).is_non_negative();
                let is_signed = code.body.flags(code.body.def(left)).contains(Flags::NSW);
                let extension = if is_either && is_signed { op::G_SEXT } else { opcode };
                let outer = weight.outer * weight.inner;
                Some((
                    (left, Weight { outer, extension: Some(extension), inner: 1, sum: None }),
                    None,
                ))
            }
            _ => None,
        }
    }

    /// Whether extending the operands of a sum gives what extending the sum does.
    fn is_exact(
        &self,
        opcode: Opcode,
        flags: Flags,
        x: Reg,
        y: Reg,
        extension: Option<Opcode>,
    ) -> bool {
        let all = low_mask(self.code.body.ty(x).bits());
        let (x, y) = (self.code.known(x), self.code.known(y));
        let stays_within = |most| {
            opcode == op::G_ADD && x.max().checked_add(y.max()).is_some_and(|sum| sum <= most)
        };
        match extension {
            _ if opcode == op::G_OR => flags.contains(Flags::DISJOINT) || x.zeros | y.zeros == all,
            None => true,
            Some(op::G_ZEXT) => flags.contains(Flags::NUW) || stays_within(all),
            Some(_) => {
                flags.contains(Flags::NSW)
                    || x.sign_bits() > 1 && y.sign_bits() > 1
                    || stays_within(all >> 1)
            }
        }
    }

    fn is_exact_product(
        &self,
        flags: Flags,
        x: Reg,
        factor: i64,
        extension: Option<Opcode>,
    ) -> bool {
        let all = low_mask(self.code.body.ty(x).bits());
        let most =
            u64::try_from(factor).ok().and_then(|it| self.code.known(x).max().checked_mul(it));
        match extension {
            None => true,
            Some(op::G_ZEXT) => flags.contains(Flags::NUW) || most.is_some_and(|most| most <= all),
            Some(_) => flags.contains(Flags::NSW) || most.is_some_and(|most| most <= all >> 1),
        }
    }
}
