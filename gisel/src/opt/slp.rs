//! SLP vectorisation: computes two 16-bit values at once, where they end up side by side in a vector or in memory.
//!
//! From such a pair it walks up both expressions for as long as they do the same. The scalar
//! instructions stay, and go as dead code.

use super::cursor::Cursor;
use crate::Result;
use crate::analysis::alias::base_and_offset;
use crate::ir::{Block, Body, Flags, Inst, Operand, Reg, SideTable, Type, op};
use crate::rewrite::{Emit, Op};
use smallvec::SmallVec;

/// How deep the expressions are followed, and so how deep the pass recurses.
const MAX_DEPTH: u32 = 12;
/// A pair with so many users is packed once for them all, which costs each next to nothing.
const MANY_USES: u32 = 4;

/// An operand that takes one of the pair: its instruction's place in the block, and its own there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Sink {
    position: usize,
    operand: usize,
}

/// Two expressions that are worth computing as one, before the instruction at `position`.
struct Tree {
    position: usize,
    roots: [Reg; 2],
    /// Each root's user, and its place among that one's operands.
    users: [(Inst, usize); 2],
}

#[derive(Clone, Copy)]
struct Value {
    uses: u32,
    block: Block,
    position: usize,
}

#[derive(Default)]
pub(super) struct Slp {
    values: SideTable<Reg, Value>,
    seeds: Vec<[Sink; 2]>,
    /// The 16-bit stores of a block, by base and offset.
    stores: Vec<(Reg, i64, usize)>,
}

fn is_half(ty: Type) -> bool {
    matches!(ty, Type::I16 | Type::F16 | Type::BF16)
}

impl Slp {
    /// Says whether it has changed anything.
    pub(super) fn run(&mut self, cursor: &mut Cursor) -> Result<bool> {
        self.values.clear();
        let mut changed = false;
        for block in cursor.body.blocks() {
            self.find_seeds(cursor.body, block);
            if self.seeds.is_empty() {
                continue;
            }
            if self.values.is_empty() {
                self.count_uses(cursor.body);
            }
            let body = &*cursor.body;
            let mut trees: Vec<_> =
                self.seeds.iter().filter_map(|&it| self.tree(body, block, it)).collect();
            if trees.is_empty() {
                continue;
            }
            changed = true;
            trees.sort_by_key(|tree| tree.position);
            let (mut trees, mut position) = (trees.iter().peekable(), 0);
            cursor.rewrite(block, |cursor, inst| {
                while let Some(tree) = trees.next_if(|it| it.position == position) {
                    self.vectorize(cursor, tree);
                }
                position += 1;
                cursor.keep(inst);
            })?;
        }
        cursor.commit();
        Ok(changed)
    }

    fn find_seeds(&mut self, body: &Body, block: Block) {
        self.seeds.clear();
        self.stores.clear();
        let insts = body.insts(block);
        let is_root = |reg| is_half(body.ty(reg)) && has_packed_form(body, reg);
        for (position, &inst) in insts.iter().enumerate() {
            let opcode = body.opcode(inst);
            if !matches!(opcode, op::G_STORE | op::G_BUILD_VECTOR | op::G_INSERT_VECTOR_ELT) {
                continue;
            }
            let uses = body.uses(inst);
            let sink = |position, operand| Sink { position, operand };
            match opcode {
                op::G_STORE if is_half(body.ty(uses[0].reg())) && uses[2].mem().is_simple() => {
                    let (base, offset) = base_and_offset(body, uses[1].reg());
                    self.stores.push((base, offset, position));
                }
                op::G_BUILD_VECTOR if body.used_regs(inst).any(is_root) => {
                    let pair = |word| [0, 1].map(|half| sink(position, 2 * word + half));
                    self.seeds.extend((0..uses.len() / 2).map(pair));
                }
                op::G_INSERT_VECTOR_ELT if is_root(uses[1].reg()) && position > 0 => {
                    let before = body.defined_by(uses[0].reg(), op::G_INSERT_VECTOR_ELT);
                    if before.is_some_and(|before| are_word_lanes(body, before[2], uses[2]))
                        && insts[position - 1] == body.def(uses[0].reg())
                    {
                        self.seeds.push([sink(position - 1, 1), sink(position, 1)]);
                    }
                }
                _ => {}
            }
        }
        self.stores.sort_unstable();
        let mut rest = &self.stores[..];
        while let [(base, offset, low), (next_base, next_offset, high), ..] = *rest {
            let are_neighbours = base == next_base && next_offset.wrapping_sub(offset) == 2;
            if are_neighbours && is_root(body.uses(insts[low])[0].reg()) {
                self.seeds.push([low, high].map(|position| Sink { position, operand: 0 }));
            }
            rest = &rest[1 + usize::from(are_neighbours)..];
        }
    }

    fn count_uses(&mut self, body: &Body) {
        self.values.reset(body.reg_count(), Value { uses: 0, block: Block::NONE, position: 0 });
        for block in body.blocks() {
            for (position, &inst) in body.insts(block).iter().enumerate() {
                body.used_regs(inst).for_each(|reg| self.values[reg].uses += 1);
                for reg in body.defined_regs(inst) {
                    self.values[reg] = Value { block, position, ..self.values[reg] };
                }
            }
        }
    }

    fn tree(&self, body: &Body, block: Block, sinks: [Sink; 2]) -> Option<Tree> {
        let users = sinks.map(|sink| (body.insts(block)[sink.position], sink.operand));
        let roots = users.map(|(user, operand)| body.uses(user)[operand].reg());
        let position = sinks[0].position.min(sinks[1].position);
        let is_ready = |reg| self.values.get(reg).is_some_and(|it| it.position < position);
        if !roots.into_iter().all(is_ready) || !self.are_alike(body, block, roots, MAX_DEPTH) {
            return None;
        }
        let saving = self.saving(body, block, roots, MAX_DEPTH);
        tracing::trace!(?roots, saving, is_paired = saving >= 0, "like expressions");
        (saving >= 0).then_some(Tree { position, roots, users })
    }

    fn vectorize(&self, cursor: &mut Cursor, tree: &Tree) {
        let vector = self.build(cursor, tree.roots, MAX_DEPTH);
        for (half, (user, operand)) in (0..).zip(tree.users) {
            cursor.loc = cursor.body.loc(user);
            let uses = [vector.into(), cursor.constant(Type::I32, half).into()];
            let element = cursor.op(op::G_EXTRACT_VECTOR_ELT, cursor.ty(tree.roots[0]), &uses);
            cursor.body.uses_mut(user)[operand] = element.into();
        }
    }

    /// Whether one packed instruction can take the place of both definitions.
    fn are_alike(&self, body: &Body, block: Block, [low, high]: [Reg; 2], depth: u32) -> bool {
        let is_free =
            |reg| self.values.get(reg).is_some_and(|it| it.uses == 1 && it.block == block);
        let opcode = body.opcode(body.def(low));
        depth > 0
            && has_packed_form(body, low)
            && opcode == body.opcode(body.def(high))
            && [low, high].into_iter().all(is_free)
            && condition(body, low) == condition(body, high)
            && operand_pairs(body, [low, high]).flatten().all(|reg| body.ty(reg) == body.ty(low))
    }

    /// The instructions that the packed form of a pair saves over computing its halves apart.
    fn saving(&self, body: &Body, block: Block, pair: [Reg; 2], depth: u32) -> i32 {
        if !self.are_alike(body, block, pair, depth) {
            let is_shared = |&reg| self.values.get(reg).is_some_and(|it| it.uses >= MANY_USES);
            let is_free = is_packed_already(body, pair) || pair.iter().all(is_shared);
            return if is_free { 0 } else { -1 };
        }
        let own = i32::from(body.opcode(body.def(pair[0])) != op::G_FNEG);
        own + operand_pairs(body, pair)
            .map(|it| self.saving(body, block, it, depth - 1))
            .sum::<i32>()
    }

    fn build(&self, cursor: &mut Cursor, pair: [Reg; 2], depth: u32) -> Reg {
        let body = &*cursor.body;
        let (ty, [low, high]) = (body.ty(pair[0]).times(2), pair.map(|reg| body.def(reg)));
        let (opcode, loc) = (body.opcode(low), body.loc(low));
        if !self.are_alike(body, cursor.block, pair, depth) {
            cursor.loc = loc;
            return cursor.op(op::G_BUILD_VECTOR, ty, &pair.map(Operand::Reg));
        }
        // Where one half overflows, the other must still be right.
        let flags = body.flags(low) & body.flags(high) & (Flags::CONTRACT | Flags::NSZ);
        let operands: SmallVec<[[Reg; 2]; 3]> = operand_pairs(body, pair).collect();
        let mut uses: SmallVec<[Operand; 3]> = condition(body, pair[0]).into_iter().collect();
        uses.extend(operands.into_iter().map(|it| self.build(cursor, it, depth - 1).into()));
        cursor.loc = loc;
        cursor.emit(&Op { opcode, flags, ty, uses: &uses })
    }
}

fn has_packed_form(body: &Body, value: Reg) -> bool {
    use op::*;
    let opcode = body.opcode(body.def(value));
    let is_integer = matches!(opcode, G_ADD | G_SUB | G_MUL | G_SMIN | G_SMAX | G_UMIN | G_UMAX);
    let is_bitwise = matches!(opcode, G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR);
    let is_float =
        matches!(opcode, G_FADD | G_FSUB | G_FMUL | G_FMA | G_FNEG | G_FMINNUM | G_FMAXNUM);
    opcode == G_SELECT || is_integer || is_bitwise || is_float && body.ty(value) == Type::F16
}

/// That of a select, which both halves must share.
fn condition(body: &Body, value: Reg) -> Option<Operand> {
    body.defined_by(value, op::G_SELECT).map(|uses| uses[0])
}

fn operand_pairs(body: &Body, [low, high]: [Reg; 2]) -> impl Iterator<Item = [Reg; 2]> {
    let pairs = body.used_regs(body.def(low)).zip(body.used_regs(body.def(high)));
    pairs.skip(condition(body, low).is_some().into()).map(Into::into)
}

/// Whether two indices name the halves of one word.
fn are_word_lanes(body: &Body, low: Operand, high: Operand) -> bool {
    let lanes = body.constant(low.reg()).zip(body.constant(high.reg()));
    lanes.is_some_and(|(low, high)| low % 2 == 0 && high == low + 1)
}

/// Whether a pair is a constant, or will come from one word.
fn is_packed_already(body: &Body, [low, high]: [Reg; 2]) -> bool {
    let both = |opcode| body.defined_by(low, opcode).zip(body.defined_by(high, opcode));
    if let Some((low, high)) = both(op::G_EXTRACT_VECTOR_ELT) {
        return low[0] == high[0] && are_word_lanes(body, low[1], high[1]);
    }
    if let Some((low, high)) = both(op::G_LOAD) {
        let [(base, offset), next] = [low, high].map(|uses| base_and_offset(body, uses[0].reg()));
        return next == (base, offset.wrapping_add(2));
    }
    body.constant(low).is_some() && body.constant(high).is_some()
}
