//! What the checker knows: which symbols each register and spill slot holds.

use crate::regalloc::code::{File, allocatable};
use gisel::ir::{Operand, Reg};
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symbol {
    Word(Reg, u8),
    Constant(i32),
    Input(Place),
    Argument(i64),
    Exec,
    Undefined,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// Holds the phis that are undefined on every path so far: any register will do for them.
    Anywhere,
    Sgpr(u16),
    Vgpr(u16),
    Agpr(u16),
    Lane(u16, i64),
    Scratch(i64),
    /// A word of lane 0's scratch that holds an SGPR, whichever lanes are active.
    WaveScratch(i64),
}

pub type Symbols = SmallVec<[Symbol; 2]>;
/// Sorted.
pub type Facts = Vec<(Symbol, Place)>;

#[derive(Clone, Default)]
pub struct State(pub HashMap<Place, Symbols>);

impl State {
    pub fn holds(&self, place: Place, symbol: Symbol) -> bool {
        let is_in = |place| self.0.get(&place).is_some_and(|held| held.contains(&symbol));
        symbol == Symbol::Undefined || is_in(place) || is_in(Place::Anywhere)
    }

    pub fn get(&self, place: Place) -> Symbols {
        self.0.get(&place).cloned().unwrap_or_default()
    }

    pub fn set(&mut self, place: Place, symbols: Symbols) {
        if let Place::Vgpr(number) = place
            && self.0.remove(&Place::Lane(number, ANY_LANE)).is_some()
        {
            self.0.retain(|place, _| !matches!(*place, Place::Lane(holder, _) if holder == number));
        }
        if let Place::Lane(holder, _) = place {
            self.0.remove(&Place::Vgpr(holder));
            self.0.insert(Place::Lane(holder, ANY_LANE), smallvec![Symbol::Undefined]);
        }
        match place {
            Place::Scratch(offset) => _ = self.0.remove(&Place::WaveScratch(offset)),
            Place::WaveScratch(offset) => _ = self.0.remove(&Place::Scratch(offset)),
            _ => {}
        }
        self.0.insert(place, symbols);
    }

    pub fn facts(&self) -> impl Iterator<Item = (Symbol, Place)> {
        self.0.iter().flat_map(|(&place, held)| held.iter().map(move |&symbol| (symbol, place)))
    }
}

/// Marks a VGPR that has SGPRs in its lanes.
const ANY_LANE: i64 = -1;

pub fn places(operand: Operand) -> impl Iterator<Item = Place> + Clone {
    let regs = if let Operand::Phys(reg) = operand { allocatable(reg) } else { None };
    let (file, numbers) = regs.unwrap_or((File::Scalar, 0..0));
    numbers.map(match file {
        File::Scalar => Place::Sgpr,
        File::Vector => Place::Vgpr,
        File::Accumulator => Place::Agpr,
    })
}

pub fn places_of(facts: &[(Symbol, Place)], symbol: Symbol) -> impl Iterator<Item = Place> {
    let from = &facts[facts.partition_point(|fact| fact.0 < symbol)..];
    from.iter().take_while(move |fact| fact.0 == symbol).map(|fact| fact.1)
}

/// What is true on both of two paths.
pub fn meet(a: &Facts, b: &Facts) -> Facts {
    let kept = |these: &Facts, other: &Facts| {
        let has = |fact| other.binary_search(&fact).is_ok();
        let is_shared =
            |&(symbol, place): &_| has((symbol, place)) || has((symbol, Place::Anywhere));
        these.iter().copied().filter(is_shared).collect::<Facts>()
    };
    let mut facts = [kept(a, b), kept(b, a)].concat();
    facts.sort_unstable();
    facts.dedup();
    facts
}
