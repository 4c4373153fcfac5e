//! Decides which lanes to join, in one walk forwards.

use super::lane::{Input, Lane, PACKABLE, Source};
use super::levels::Levels;
use super::words::{Word, Words};
use crate::select;
use gisel::ir::{Body, op};
use gisel_amdgpu_isa::{Features, Processor, Pseudo};
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

/// How many of the next lanes of a level, and of the readers of a word, are tried as partners.
const CANDIDATES: usize = 8;
/// The cost of a move. Joining two lanes saves as much.
const MOVE: u32 = 64;
/// The commitment of a new pair of words, if later tuples wish for it and if not.
const WISHED: u32 = 1;
const UNWISHED: u32 = 3;

/// The low and the high lane of a packed instruction.
pub type Pack = [Lane; 2];

#[derive(Default)]
pub struct Chooser {
    pub packs: Vec<Pack>,
    /// The lanes by level and operation, and then in order.
    classes: Vec<(u32, Pseudo, u32)>,
    /// The same for each word that they read.
    readers: Vec<(Word, (u32, Pseudo, u32))>,
    /// How many lanes read each word.
    reads: HashMap<Word, u32>,
    is_joined: Vec<bool>,
    /// The pairs that are already made by moves.
    gathered: HashSet<[Word; 2]>,
}

/// Lower is better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    moves: u32,
    /// Each new pair of words may stand in the way of a better one.
    commitments: u32,
}

/// Whether the low lane may take the high halves of these sources. See `pk-f32-op-sel` in
/// `docs/contributor/errata.md`.
pub fn may_cross(processor: &Processor, sources: u8) -> bool {
    !processor.has(Features::PK_F32_OP_SEL_BUG) || sources <= 0b10
}

impl Chooser {
    /// Returns whether it has joined any.
    pub fn run(
        &mut self,
        body: &Body,
        processor: &Processor,
        levels: &Levels,
        words: &mut Words,
    ) -> bool {
        self.index(levels);
        for index in 0..levels.lanes.len() {
            if std::mem::replace(&mut self.is_joined[index], true) {
                continue;
            }
            let lane = &levels.lanes[index];
            let mut best: Option<(Score, u32, Pack)> = None;
            // No partner could do much better than one that needs no new pair of sources.
            let result = &words[lane.result];
            let least = result.mate.map_or(result.wish.map_or(UNWISHED, |_| WISHED), |_| 0);
            let good_enough = Score { moves: 0, commitments: least + 1 };
            'search: for other in self.candidates(levels, words, index as u32) {
                let partner = &levels.lanes[other as usize];
                for partner in [partner.clone(), partner.clone().commuted()] {
                    let pack = oriented(words, [lane.clone(), partner]);
                    if let Some(score) = self.score(body, processor, words, &pack)
                        && best.as_ref().is_none_or(|best| score < best.0)
                    {
                        best = Some((score, other, pack));
                        if score <= good_enough {
                            break 'search;
                        }
                    }
                }
            }
            if let Some((_, other, pack)) = best {
                self.is_joined[other as usize] = true;
                self.commit(body, words, pack);
            }
        }
        !self.packs.is_empty()
    }

    fn index(&mut self, levels: &Levels) {
        self.packs.clear();
        self.classes.clear();
        self.readers.clear();
        (self.reads, self.gathered) = Default::default();
        self.is_joined.clear();
        self.is_joined.resize(levels.lanes.len(), false);
        for (lane, index) in levels.lanes.iter().zip(0..) {
            let key = class(levels, index);
            self.classes.push(key);
            for word in lane.words() {
                self.readers.push((word, key));
                *self.reads.entry(word).or_default() += 1;
            }
        }
        self.classes.sort_unstable();
        self.readers.sort_unstable();
    }

    /// Later lanes of the same level and operation, the likeliest first.
    fn candidates(&self, levels: &Levels, words: &Words, index: u32) -> SmallVec<[u32; 32]> {
        let (lane, key) = (&levels.lanes[index as usize], class(levels, index));
        let result = &words[lane.result];
        let lane_of = |word| levels.nodes[levels.position_of_word(words, word)? as usize].lane;
        let mut all = SmallVec::<[u32; 32]>::new();
        let mut add = |other: (u32, Pseudo, u32)| {
            let is_alike = (other.0, other.1) == (key.0, key.1);
            if is_alike && !self.is_joined[other.2 as usize] && !all.contains(&other.2) {
                all.push(other.2);
            }
        };
        if let Some(other) = result.mate.or(result.wish).and_then(|mate| lane_of(mate.word)) {
            add(class(levels, other));
        }
        if result.mate.is_none() {
            for word in lane.words().map(|word| words[word].mate.map_or(word, |mate| mate.word)) {
                let next = &self.readers[self.readers.partition_point(|&it| it <= (word, key))..];
                next.iter().take(CANDIDATES).filter(|it| it.0 == word).for_each(|it| add(it.1));
            }
            let next = &self.classes[self.classes.partition_point(|&it| it <= key)..];
            next.iter().take(CANDIDATES).for_each(|&it| add(it));
        }
        all
    }

    /// `None` if the two cannot be joined, or that would save too little.
    fn score(
        &self,
        body: &Body,
        processor: &Processor,
        words: &Words,
        pack: &Pack,
    ) -> Option<Score> {
        let [low, high] = pack;
        let commitment = |[one, other]: [Word; 2]| match words[one].wish {
            Some(wish) if wish.word == other => WISHED,
            _ => UNWISHED,
        };
        let (results, mut score, mut crossed) = ([low.result, high.result], Score::default(), 0);
        if !words.are_mates(results) {
            score.commitments = words.can_pair(body, results).then(|| commitment(results))?;
        }
        for (index, (one, other)) in low.sources.iter().zip(&high.sources).enumerate() {
            let pair = match (one.input, other.input) {
                (Input::Constant(one), Input::Constant(other)) if one == other => continue,
                (Input::Word(one), Input::Word(other)) => [one, other],
                _ => return None,
            };
            if pair[0] == pair[1] || words.are_mates(pair) {
                score.commitments += u32::from(pair[0] == pair[1]);
                crossed |= u8::from(words[pair[0]].mate.is_some_and(|it| it.is_high)) << index;
            } else if words.can_pair(body, pair) {
                score.commitments += commitment(pair);
            } else if words[pair[0]].is_scalar != words[pair[1]].is_scalar {
                return None;
            } else if !self.gathered.contains(&pair) {
                let moves = if words[pair[0]].is_scalar { 2 * MOVE } else { MOVE };
                score.moves += moves / self.reads[&pair[0]].min(self.reads[&pair[1]]);
            }
        }
        (2 * score.moves <= MOVE && may_cross(processor, crossed)).then_some(score)
    }

    fn commit(&mut self, body: &Body, words: &mut Words, mut pack: Pack) {
        // The allocator gives a result the pair of its last source, which should be the running sum.
        let is_running = |source: &Source| match source.input {
            Input::Word(word) => {
                let opcode = body.opcode(words[word].def);
                opcode == op::PHI || PACKABLE.iter().any(|row| select::opcode(row.0) == opcode)
            }
            Input::Constant(_) => false,
        };
        if let [first, last] = &pack[0].sources[..]
            && is_running(first)
            && !is_running(last)
        {
            pack = pack.map(Lane::commuted);
        }
        let [low, high] = &pack;
        for pair in low.words().zip(high.words()).map(<[Word; 2]>::from) {
            if words.can_pair(body, pair) {
                words.pair(body, pair);
            } else if pair[0] != pair[1] && !words.are_mates(pair) {
                self.gathered.insert(pair);
            }
        }
        words.pair(body, [low.result, high.result]);
        self.packs.push(pack);
    }
}

fn class(levels: &Levels, index: u32) -> (u32, Pseudo, u32) {
    let lane = &levels.lanes[index as usize];
    (levels.nodes[lane.position as usize].level, lane.packed, index)
}

/// Puts first the lane whose result is the low one, or would best be.
fn oriented(words: &Words, [one, other]: Pack) -> Pack {
    let result = &words[one.result];
    let by_result = result.mate.or(result.wish).filter(|mate| mate.word == other.result);
    let by_sources = || {
        let mut pairs = one.words().zip(other.words());
        pairs.find(|&pair| words.are_mates(pair.into())).and_then(|pair| words[pair.0].mate)
    };
    match by_result.or_else(by_sources) {
        Some(mate) if mate.is_high => [other, one],
        _ => [one, other],
    }
}
