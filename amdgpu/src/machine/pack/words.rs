//! The 32-bit words of a function's registers, and which of them share an aligned pair.

use crate::target::registers::class_info;
use gisel::ir::{Bank, Block, Body, Inst, Operand, Reg, SideTable, SubReg, Type, op};
use std::ops::{Index, IndexMut, Range};

/// How many of a phi's last inputs are taken to be its back edges.
const MAX_BACK_EDGES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word(u32);

impl Word {
    const NONE: Word = Word(u32::MAX);
}

/// The other word of an aligned pair.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mate {
    pub word: Word,
    /// Whether the word that has this mate is the high one.
    pub is_high: bool,
}

#[derive(Clone, Copy)]
pub struct WordData {
    /// How an instruction reads it.
    pub operand: Operand,
    pub def: Inst,
    pub block: Block,
    pub is_scalar: bool,
    /// A word whose neighbour in its tuple is missing or a copy is its own mate.
    pub mate: Option<Mate>,
    /// The mate that would suit the tuples which are computed from it.
    pub wish: Option<Mate>,
    /// The last phi of a join that was seen to take it.
    phi: Option<Word>,
}

#[derive(Default)]
pub struct Words {
    all: Vec<WordData>,
    /// Each register's range of `names`. Copies and sequences only name words again.
    ranges: SideTable<Reg, Range<u32>>,
    names: Vec<Word>,
    pending: Vec<[Word; 2]>,
}

impl Index<Word> for Words {
    type Output = WordData;

    fn index(&self, word: Word) -> &WordData {
        &self.all[word.0 as usize]
    }
}

impl IndexMut<Word> for Words {
    fn index_mut(&mut self, word: Word) -> &mut WordData {
        &mut self.all[word.0 as usize]
    }
}

fn mates([low, high]: [Word; 2]) -> [Option<Mate>; 2] {
    [Some(Mate { word: high, is_high: false }), Some(Mate { word: low, is_high: true })]
}

impl Words {
    pub fn find(&mut self, body: &Body) {
        self.all.clear();
        self.names.clear();
        self.ranges.reset(body.reg_count(), 0..0);
        for block in body.blocks() {
            for &inst in body.insts(block) {
                body.defined_regs(inst).for_each(|reg| self.define(body, block, inst, reg));
            }
        }
        for block in body.blocks().rev() {
            body.insts(block).iter().rev().for_each(|&inst| self.pass_wishes_up(body, inst));
        }
    }

    fn define(&mut self, body: &Body, block: Block, def: Inst, reg: Reg) {
        let Some(class) = body.class(reg).map(class_info) else { return };
        let (start, is_scalar) = (self.names.len(), class.bank != Bank::Vector);
        self.names.resize(start + usize::from(class.words), Word::NONE);
        self.ranges[reg] = start as u32..self.names.len() as u32;
        if matches!(body.opcode(def), op::COPY | op::REG_SEQUENCE) {
            for pair in body.uses(def).chunks(2) {
                let first = if let [_, Operand::SubReg(part)] = pair { part.first } else { 0 };
                for (from, to) in
                    self.range(pair[0]).zip(start + usize::from(first)..self.names.len())
                {
                    let word = self.names[from];
                    if word != Word::NONE && self[word].is_scalar == is_scalar {
                        self.names[to] = word;
                    }
                }
            }
        }
        for first in 0..class.words {
            if self.names[start + usize::from(first)] == Word::NONE {
                self.names[start + usize::from(first)] = Word(self.all.len() as u32);
                let part = Operand::Part(reg, SubReg { first, words: 1 });
                let operand = if class.words == 1 { reg.into() } else { part };
                self.all.push(WordData {
                    operand,
                    def,
                    block,
                    is_scalar,
                    mate: None,
                    wish: None,
                    phi: None,
                });
            }
        }
        if class.words > 1 && !matches!(body.opcode(def), op::COPY | op::REG_SEQUENCE) {
            self.pair_tuple(body, reg);
        }
    }

    fn range(&self, operand: Operand) -> Range<usize> {
        let whole = operand.as_reg().and_then(|reg| self.ranges.get(reg)).cloned().unwrap_or(0..0);
        let (start, end) = (whole.start as usize, whole.end as usize);
        match operand {
            Operand::Part(_, part) => {
                let start = start + usize::from(part.first);
                start..end.min(start + usize::from(part.words))
            }
            _ => start..end,
        }
    }

    /// The word that `operand` reads, if it reads just one.
    pub fn single(&self, operand: Operand) -> Option<Word> {
        let range = self.range(operand);
        (range.len() == 1).then(|| self.names[range.start])
    }

    /// What the instruction that defines a low word wishes for, it wishes for its sources too, if the
    /// high word is made in the same way. A word of two halves says nothing of its sources' order.
    fn pass_wishes_up(&mut self, body: &Body, inst: Inst) {
        let Some(&result) = body.defs(inst).first() else { return };
        if body.opcode(inst) == op::REG_SEQUENCE {
            for index in self.range(result).skip(1).step_by(2) {
                self.wish([self.names[index - 1], self.names[index]]);
            }
        } else if let Some(low) = self.single(result).filter(|&it| self[it].def == inst)
            && let Some(Mate { word: high, is_high: false }) = self[low].wish
            && body.opcode(self[high].def) == body.opcode(inst)
            && body.ty(body.result(inst)) == Type::F32
        {
            for (&low, &high) in body.uses(inst).iter().zip(body.uses(self[high].def)) {
                if let (Some(low), Some(high)) = (self.single(low), self.single(high)) {
                    self.wish([low, high]);
                }
            }
        }
    }

    fn wish(&mut self, pair @ [low, high]: [Word; 2]) {
        if low != high && pair.iter().all(|&it| self[it].wish.is_none()) {
            [self[low].wish, self[high].wish] = mates(pair);
        }
    }

    /// Pairs the words that the block puts in tuples. Those of later blocks give way to it.
    pub fn pair_sequences(&mut self, body: &Body, block: Block) {
        self.pair_phis(body, block);
        for &inst in body.insts(block).iter().filter(|&&it| body.opcode(it) == op::REG_SEQUENCE) {
            body.defined_regs(inst).for_each(|reg| self.pair_tuple(body, reg));
        }
    }

    /// The phis of a join are mates if their inputs are. Any other pairing would take moves on an edge,
    /// and so a wait for a masked load.
    fn pair_phis(&mut self, body: &Body, block: Block) {
        for &inst in body.phis(block) {
            let Some(phi) = self.single(body.defs(inst)[0]) else { continue };
            if body.phi_inputs(inst).any(|(_, from)| from >= block) {
                return;
            }
            for (input, _) in body.phi_inputs(inst) {
                let Some(input) = self.single(input.into()) else { continue };
                self[input].phi = Some(phi);
                if let Some(Mate { word, is_high }) = self[input].mate
                    && let Some(other) = self[word].phi.filter(|&it| self[it].block == block)
                {
                    self.pair(body, if is_high { [other, phi] } else { [phi, other] });
                }
            }
        }
    }

    fn pair_tuple(&mut self, body: &Body, reg: Reg) {
        let range = self.range(reg.into());
        for index in range.clone().skip(1).step_by(2) {
            self.pair(body, [self.names[index - 1], self.names[index]]);
        }
        for index in range {
            let word = self.names[index];
            self[word].mate.get_or_insert(Mate { word, is_high: false });
        }
    }

    pub fn are_mates(&self, [one, other]: [Word; 2]) -> bool {
        one != other && self[one].mate.is_some_and(|mate| mate.word == other)
    }

    fn are_free(&self, [one, other]: [Word; 2]) -> bool {
        let (first, second) = (&self[one], &self[other]);
        one != other && first.mate.or(second.mate).is_none() && first.is_scalar == second.is_scalar
    }

    /// Whether the two can become mates without a move, here or on a loop's back edge.
    pub fn can_pair(&self, body: &Body, pair: [Word; 2]) -> bool {
        self.are_free(pair)
            && self.next_values(body, pair).all(|it| self.are_free(it) || self.are_mates(it))
    }

    /// Makes mates of a low and a high word, if both are free.
    pub fn pair(&mut self, body: &Body, pair: [Word; 2]) {
        let mut pending = std::mem::take(&mut self.pending);
        pending.push(pair);
        while let Some(pair @ [low, high]) = pending.pop() {
            if self.are_free(pair) {
                [self[low].mate, self[high].mate] = mates(pair);
                pending.extend(self.next_values(body, pair));
            }
        }
        self.pending = pending;
    }

    /// What two phis of one loop header get on the back edges.
    fn next_values(&self, body: &Body, pair: [Word; 2]) -> impl Iterator<Item = [Word; 2]> {
        let [low, high] = pair.map(|word| self[word]);
        let inputs = |data: WordData| {
            let is_phi = low.block == high.block && body.opcode(data.def) == op::PHI;
            if is_phi { body.uses(data.def) } else { &[] }.chunks_exact(2)
        };
        let edges = inputs(low).zip(inputs(high)).rev().take(MAX_BACK_EDGES);
        edges
            .filter(move |(one, other)| one[1] == other[1] && one[1].block() >= low.block)
            .filter_map(|(one, other)| Some([self.single(one[0])?, self.single(other[0])?]))
    }
}
