//! What the checker knows: which symbols each register and spill slot holds.

use crate::regalloc::code::{File, allocatable};
use gisel::ir::{Operand, Reg};
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

/// What a word was before allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    Word(Reg, u8),
    Constant(i32),
    Input(Location),
    Argument(i64),
    Exec,
    Undefined,
}

/// Somewhere that holds a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Location {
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
/// Which symbols are where, sorted.
pub type Facts = Vec<(Symbol, Location)>;

#[derive(Clone, Default)]
pub struct State(pub HashMap<Location, Symbols>);

impl State {
    pub fn holds(&self, location: Location, symbol: Symbol) -> bool {
        let is_in = |location| self.0.get(&location).is_some_and(|held| held.contains(&symbol));
        symbol == Symbol::Undefined || is_in(location) || is_in(Location::Anywhere)
    }

    pub fn get(&self, location: Location) -> Symbols {
        self.0.get(&location).cloned().unwrap_or_default()
    }

    pub fn set(&mut self, location: Location, symbols: Symbols) {
        if let Location::Vgpr(number) = location
            && self.0.remove(&Location::Lane(number, ANY_LANE)).is_some()
        {
            self.0.retain(
                |location, _| !matches!(*location, Location::Lane(vgpr, _) if vgpr == number),
            );
        }
        if let Location::Lane(vgpr, _) = location {
            self.0.remove(&Location::Vgpr(vgpr));
            self.0.insert(Location::Lane(vgpr, ANY_LANE), smallvec![Symbol::Undefined]);
        }
        match location {
            Location::Scratch(offset) => _ = self.0.remove(&Location::WaveScratch(offset)),
            Location::WaveScratch(offset) => _ = self.0.remove(&Location::Scratch(offset)),
            _ => {}
        }
        self.0.insert(location, symbols);
    }

    pub fn facts(&self) -> impl Iterator<Item = (Symbol, Location)> {
        self.0
            .iter()
            .flat_map(|(&location, held)| held.iter().map(move |&symbol| (symbol, location)))
    }
}

/// Marks a VGPR that has SGPRs in its lanes.
const ANY_LANE: i64 = -1;

pub fn locations(operand: Operand) -> impl Iterator<Item = Location> + Clone {
    let regs = if let Operand::Phys(reg) = operand { allocatable(reg) } else { None };
    let (file, numbers) = regs.unwrap_or((File::Scalar, 0..0));
    numbers.map(match file {
        File::Scalar => Location::Sgpr,
        File::Vector => Location::Vgpr,
        File::Accumulator => Location::Agpr,
    })
}

pub fn locations_of(
    facts: &[(Symbol, Location)],
    symbol: Symbol,
) -> impl Iterator<Item = Location> {
    let from = &facts[facts.partition_point(|fact| fact.0 < symbol)..];
    from.iter().take_while(move |fact| fact.0 == symbol).map(|fact| fact.1)
}

/// What is true on both of two paths.
pub fn meet(a: &Facts, b: &Facts) -> Facts {
    let kept = |these: &Facts, other: &Facts| {
        let has = |fact| other.binary_search(&fact).is_ok();
        let is_shared =
            |&(symbol, location): &_| has((symbol, location)) || has((symbol, Location::Anywhere));
        these.iter().copied().filter(is_shared).collect::<Facts>()
    };
    let mut facts = [kept(a, b), kept(b, a)].concat();
    facts.sort_unstable();
    facts.dedup();
    facts
}
