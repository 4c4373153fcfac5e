//! Writes a block again with its packed instructions.
//!
//! A packed instruction waits for the sources of both its lanes, and whatever depends on it waits
//! too. All else keeps its order.

use super::choose::{Pack, may_cross};
use super::lane::Input;
use super::levels::Levels;
use super::words::{Word, Words};
use crate::machine::instructions::build;
use crate::select::opcode;
use crate::target::registers;
use gisel::ir::{Bank, Block, Body, Flags, Inst, Opcode, Operand, Reg, SubReg, Type, op};
use gisel::{Loc, Result};
use gisel_amdgpu_isa::source_modifier::{NEG, NEG_HI, OP_SEL, OP_SEL_HI};
use gisel_amdgpu_isa::{OperandName, Processor, Pseudo, ValueType};
use hashbrown::HashMap;
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

const SOURCES: [(OperandName, OperandName); 3] = [
    (OperandName::Src0, OperandName::Src0Modifiers),
    (OperandName::Src1, OperandName::Src1Modifiers),
    (OperandName::Src2, OperandName::Src2Modifiers),
];

#[derive(Clone, Copy, Default)]
struct State {
    pack: Option<u32>,
    is_written: bool,
    /// A list of the positions that wait for this one: its head, and this one's link in another.
    first_waiter: Option<u32>,
    next_waiter: Option<u32>,
}

#[derive(Default)]
pub struct Rewriter {
    states: Vec<State>,
    ready: BinaryHeap<Reverse<u32>>,
    list: Vec<Inst>,
    /// The pairs that have a word as their low half, and nothing as their high one.
    widened: HashMap<Word, Reg>,
    /// The pairs that the current block has made by moves.
    gathered: HashMap<[Input; 2], Reg>,
}

/// A pair of registers, and whether each lane takes its high half.
type Halves = (Operand, [bool; 2]);

struct Writer<'a> {
    memory: &'a mut Rewriter,
    body: &'a mut Body,
    processor: &'a Processor,
    block: Block,
    levels: &'a Levels,
    words: &'a mut Words,
    loc: Loc,
}

impl Rewriter {
    pub fn reset(&mut self) {
        self.widened = HashMap::new();
    }

    pub fn run(
        &mut self,
        body: &mut Body,
        processor: &Processor,
        (block, levels): (Block, &Levels),
        words: &mut Words,
        packs: &[Pack],
    ) -> Result<()> {
        self.list.clear();
        self.ready.clear();
        self.gathered = HashMap::new();
        self.states.clear();
        self.states.resize(levels.nodes.len(), State::default());
        for (pack, index) in packs.iter().zip(0..) {
            pack.iter().for_each(|lane| self.states[lane.position as usize].pack = Some(index));
        }
        let loc = Loc::UNKNOWN;
        let mut writer = Writer { memory: self, body, processor, block, levels, words, loc };
        let mut position = 0;
        while (position as usize) < levels.nodes.len() {
            writer.memory.ready.push(Reverse(position));
            while let Some(Reverse(next)) = writer.memory.ready.pop() {
                writer.write_or_wait(next, packs)?;
            }
            position = levels.run(position).end;
        }
        std::mem::swap(body.insts_mut(block), &mut self.list);
        body.check_size(body.loc(levels.nodes[0].inst))
    }
}

impl Writer<'_> {
    fn write_or_wait(&mut self, position: u32, packs: &[Pack]) -> Result<()> {
        let (levels, states) = (self.levels, &mut self.memory.states);
        let pack = states[position as usize].pack.map(|index| &packs[index as usize]);
        let mut members: SmallVec<[u32; 2]> = match pack {
            Some(pack) => pack.iter().map(|lane| lane.position).collect(),
            None => levels.run(position).collect(),
        };
        members.sort_unstable();
        if position != members[0] {
            return Ok(());
        }
        let is_awaited =
            |&it: &u32| !states[it as usize].is_written && members.binary_search(&it).is_err();
        let before = members.iter().flat_map(|&member| levels.predecessors(self.body, member));
        if let Some(awaited) = before.filter(is_awaited).max() {
            states[position as usize].next_waiter =
                states[awaited as usize].first_waiter.replace(position);
            return Ok(());
        }
        match pack {
            Some(pack) => self.write_pack(pack)?,
            None => {
                self.memory.list.extend(members.iter().map(|&it| levels.nodes[it as usize].inst))
            }
        }
        let Rewriter { states, ready, .. } = &mut *self.memory;
        for member in members {
            states[member as usize].is_written = true;
            let mut next = states[member as usize].first_waiter;
            while let Some(waiter) = next {
                ready.push(Reverse(waiter));
                next = states[waiter as usize].next_waiter;
            }
        }
        Ok(())
    }

    fn write_pack(&mut self, pack @ [low, high]: &Pack) -> Result<()> {
        let insts = pack.each_ref().map(|lane| self.levels.nodes[lane.position as usize].inst);
        self.loc = self.body.loc(insts[0]);
        let result = self.new_reg(Bank::Vector, 2);
        let mut named = SmallVec::<[_; 7]>::from_slice(&[(OperandName::Vdst, result.into())]);
        let mut crossed = 0;
        for (index, (one, other)) in low.sources.iter().zip(&high.sources).enumerate() {
            let may_cross = may_cross(self.processor, crossed | 1 << index);
            let (operand, halves) = self.read([one.input, other.input], may_cross)?;
            crossed |= u8::from(halves[0]) << index;
            let bits = [
                (NEG, one.is_negated),
                (NEG_HI, other.is_negated),
                (OP_SEL, halves[0]),
                (OP_SEL_HI, halves[1]),
            ];
            let modifiers = bits.into_iter().filter(|bit| bit.1).map(|bit| bit.0).sum();
            named
                .extend([(SOURCES[index].0, operand), (SOURCES[index].1, Operand::Imm(modifiers))]);
        }
        self.push_named(low.packed, &named)?;
        for ((first, lane), inst) in (0..).zip(pack).zip(insts) {
            let half = Operand::Part(result, SubReg { first, words: 1 });
            self.push(op::COPY, self.body.result(inst), &[half]);
            self.words[lane.result].operand = half;
        }
        Ok(())
    }

    /// Unless it `may_cross`, the low lane takes the low half.
    fn read(&mut self, inputs: [Input; 2], may_cross: bool) -> Result<Halves> {
        let pair = match inputs {
            [Input::Word(low), Input::Word(high)] => [low, high],
            [Input::Constant(bits), _] | [_, Input::Constant(bits)] => {
                return Ok((self.constant(bits), [false; 2]));
            }
        };
        let halves = pair.map(|word| self.words[word].mate.is_some_and(|mate| mate.is_high));
        if (pair[0] == pair[1] || self.words.are_mates(pair))
            && (may_cross || !halves[0])
            && let Some(operand) = self.with_mate(pair[0])
        {
            return Ok((operand, halves));
        }
        if pair[0] == pair[1] {
            return Ok((self.widen(pair[0]).into(), [false; 2]));
        }
        let gathered = match self.memory.gathered.get(&inputs) {
            Some(&gathered) => gathered,
            None => self.gather(pair)?,
        };
        self.memory.gathered.insert(inputs, gathered);
        Ok((gathered.into(), [false, true]))
    }

    fn constant(&mut self, bits: i32) -> Operand {
        let (key, value) = ([Input::Constant(bits); 2], Operand::Imm(bits.into()));
        // The operand has 64 bits: an integer fills them, and a float only the low half.
        let forms = [i64::from(bits), i64::from(bits as u32)];
        let is_inline = |&form: &i64| self.processor.is_inline_constant(form, ValueType::V2F32);
        if let Some(inline) = forms.into_iter().find(is_inline) {
            return Operand::Imm(inline);
        }
        if !self.memory.gathered.contains_key(&key) {
            let low = self.new_reg(Bank::Scalar, 1);
            self.push(opcode(Pseudo::S_MOV_B32), low, &[value]);
            let pair = self.sequence(Bank::Scalar, &[low.into()]);
            self.memory.gathered.insert(key, pair);
        }
        self.memory.gathered[&key].into()
    }

    /// The pair that holds `word`, if its other half is defined by now.
    fn with_mate(&mut self, word: Word) -> Option<Operand> {
        let mate = self.words[word].mate.filter(|mate| mate.word != word)?;
        let [low, high] = if mate.is_high { [mate.word, word] } else { [word, mate.word] };
        let is_defined = |word: Word| {
            let position = self.levels.position_of_word(self.words, word);
            position.is_none_or(|it| self.memory.states[it as usize].is_written)
        };
        if self.words[low].block != self.words[high].block || !is_defined(mate.word) {
            return None;
        }
        Some(match [self.words[low].operand, self.words[high].operand] {
            [Operand::Part(reg, SubReg { first, .. }), high]
                if first % 2 == 0
                    && high == Operand::Part(reg, SubReg { first: first + 1, words: 1 }) =>
            {
                let is_whole = self.body.ty(reg).bits() == 64;
                if is_whole { reg.into() } else { Operand::Part(reg, SubReg { first, words: 2 }) }
            }
            halves => self.sequence(self.bank(word), &halves).into(),
        })
    }

    /// A pair that stands in the block which defines `word`, so that all blocks can share it.
    fn widen(&mut self, word: Word) -> Reg {
        if let Some(&pair) = self.memory.widened.get(&word) {
            return pair;
        }
        let (pair, block) =
            (self.sequence(self.bank(word), &[self.words[word].operand]), self.words[word].block);
        if block != self.block {
            let end = self.body.insts(block).len() - self.body.terminators(block).len();
            self.body.insts_mut(block).splice(end..end, self.memory.list.pop());
        }
        self.memory.widened.insert(word, pair);
        pair
    }

    /// Makes a pair of words that cannot stay where they are.
    fn gather(&mut self, pair: [Word; 2]) -> Result<Reg> {
        let is_free = |&word: &Word| self.words[word].mate.is_none();
        if self.bank(pair[0]) == Bank::Vector
            && !pair.iter().any(is_free)
            && !self.words.are_mates(pair)
            && let [Some(low), Some(high)] = pair.map(|word| self.with_mate(word))
        {
            let result = self.new_reg(Bank::Vector, 2);
            let mut named = SmallVec::<[_; 5]>::from_slice(&[(OperandName::Vdst, result.into())]);
            for ((names, word), operand) in SOURCES.into_iter().zip(pair).zip([low, high]) {
                let is_high = self.words[word].mate.is_some_and(|mate| mate.is_high);
                let modifiers = if is_high { OP_SEL | OP_SEL_HI } else { OP_SEL_HI };
                named.extend([(names.0, operand), (names.1, Operand::Imm(modifiers))]);
            }
            return self.push_named(Pseudo::V_PK_MOV_B32, &named).map(|()| result);
        }
        Ok(self.sequence(self.bank(pair[0]), &pair.map(|word| self.words[word].operand)))
    }

    fn bank(&self, word: Word) -> Bank {
        if self.words[word].is_scalar { Bank::Scalar } else { Bank::Vector }
    }

    fn new_reg(&mut self, bank: Bank, words: u8) -> Reg {
        let reg = self.body.new_reg(Type::int(32 * u32::from(words)));
        self.body.set_bank(reg, bank);
        registers::class(bank, words.into())
            .into_iter()
            .for_each(|it| self.body.set_class(reg, it));
        reg
    }

    fn sequence(&mut self, bank: Bank, halves: &[Operand]) -> Reg {
        let place = |(first, &half)| [half, Operand::SubReg(SubReg { first, words: 1 })];
        let uses: SmallVec<[Operand; 4]> = (0..).zip(halves).flat_map(place).collect();
        let pair = self.new_reg(bank, 2);
        self.push(op::REG_SEQUENCE, pair, &uses);
        pair
    }

    fn push(&mut self, opcode: Opcode, result: Reg, uses: &[Operand]) {
        let inst = self.body.new_inst(opcode, Flags::empty(), &[result.into()], uses, self.loc);
        self.memory.list.push(inst);
    }

    fn push_named(&mut self, pseudo: Pseudo, named: &[(OperandName, Operand)]) -> Result<()> {
        self.memory.list.push(build(self.body, self.processor, pseudo, named, None, self.loc)?);
        Ok(())
    }
}
