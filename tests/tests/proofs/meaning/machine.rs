//! Machine instructions, as one lane of a wave sees them.

use super::generic::Reading;
use super::{machine_float, machine_integer, opaque};
use crate::logic::Term;
use gisel_amdgpu_isa::{
    Features, OperandKind, OperandName, Processor, Pseudo, PseudoOperand, WaveSize,
};
use std::cell::Cell;
use std::fmt;

/// A processor, and one of its wave sizes.
#[derive(Clone, Copy)]
pub struct Machine {
    pub processor: &'static Processor,
    pub wave: WaveSize,
}

impl Machine {
    /// Of processors that differ only in their names and sizes, the first.
    pub fn all() -> Vec<Machine> {
        let mut all = Vec::<Machine>::new();
        for &processor in gisel_amdgpu_isa::PROCESSORS.iter().filter(|it| !it.is_generic()) {
            let kind = |it: &Processor| (it.family, it.features);
            if all.iter().all(|it| kind(it.processor) != kind(processor)) {
                let narrow = processor.has(Features::WAVE32).then_some(WaveSize::Wave32);
                all.extend(
                    narrow
                        .into_iter()
                        .chain([WaveSize::Wave64])
                        .map(|wave| Machine { processor, wave }),
                );
            }
        }
        all
    }

    pub fn reading(self, is_pattern: bool) -> Reading {
        let has_ieee_mode = self.processor.has(Features::IEEE_MODE);
        Reading { is_pattern, processor: self.processor, has_ieee_mode }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} wave{}", self.processor.name, self.wave.lanes())
    }
}

/// What an instruction reads beside its operands.
#[derive(Clone)]
pub struct State {
    pub machine: Machine,
    /// The lane's number, in 6 bits.
    lane: Term,
    pub scc: Term,
    /// The lane's bit of it.
    pub vcc: Term,
    /// Whether anything has depended on the size of the wave.
    pub reads_wave: Cell<bool>,
}

impl State {
    pub fn new(machine: Machine) -> State {
        let [scc, vcc] = ["scc", "vcc"].map(|name| Term::variable(name, 1));
        State { machine, lane: Term::variable("lane", 6), scc, vcc, reads_wave: false.into() }
    }

    pub fn map(&self, mut function: impl FnMut(Term) -> Term) -> State {
        State {
            lane: function(self.lane),
            scc: function(self.scc),
            vcc: function(self.vcc),
            ..self.clone()
        }
    }

    pub fn lanes(&self) -> u32 {
        self.reads_wave.set(true);
        self.machine.wave.lanes()
    }

    pub fn lane(&self) -> Term {
        self.lane.low(self.lanes().ilog2())
    }

    pub fn own_bit(&self, mask: Term) -> Term {
        mask.low(self.lanes()).shift_right(self.lane(), false).bit(0)
    }

    /// A mask with this bit for the lane, and any for the others.
    pub fn mask_with(&self, bit: Term) -> Term {
        let [own, set] =
            [Term::truth(true), bit].map(|it| it.resize(self.lanes()).shift_left(self.lane()));
        Term::fresh(self.lanes()) & !own | set
    }
}

/// An instruction as a rule writes it. A number has 64 bits.
#[derive(Clone)]
pub struct Instruction {
    pub pseudo: Pseudo,
    pub operands: Vec<(OperandName, Term)>,
    pub state: State,
}

/// The results, and SCC afterwards.
pub struct Effects {
    pub results: Vec<Term>,
    pub scc: Term,
}

/// An opcode's name in parts: `v_pk_min_i16` is packed, with the stem `min`, the letter `i` and 16 bits.
#[derive(Clone, Copy)]
pub struct Name {
    pub is_scalar: bool,
    pub is_packed: bool,
    pub stem: &'static str,
    pub letter: &'static str,
    pub bits: u32,
}

const SOURCES: [(OperandName, OperandName); 3] = [
    (OperandName::Src0, OperandName::Src0Modifiers),
    (OperandName::Src1, OperandName::Src1Modifiers),
    (OperandName::Src2, OperandName::Src2Modifiers),
];

impl Instruction {
    /// The pseudo that the processor has for it.
    pub fn variant(&self) -> Pseudo {
        self.pseudo.on(self.state.machine.processor).expect("the processor has the instruction")
    }

    pub fn given(&self, name: OperandName) -> Option<Term> {
        self.operands.iter().find(|it| it.0 == name).map(|it| it.1)
    }

    pub fn info(&self, name: OperandName) -> Option<&'static PseudoOperand> {
        self.variant().info().operands.iter().find(|it| it.name == name)
    }

    /// Whether it is a number in the instruction, and no register.
    pub fn is_field(&self, name: OperandName) -> bool {
        self.info(name)
            .is_none_or(|it| matches!(it.kind, OperandKind::Immediate | OperandKind::Field { .. }))
    }

    pub fn field(&self, name: OperandName) -> Term {
        let default = match self.info(name).map(|it| it.kind) {
            Some(OperandKind::Field { default }) => default,
            _ => 0,
        };
        self.given(name).unwrap_or(Term::constant(64, default as u128))
    }

    pub fn clamps(&self) -> Term {
        self.field(OperandName::Clamp).bit(0)
    }

    /// Each source's registers, and its modifiers.
    pub fn sources(&self) -> Vec<(Term, Term)> {
        let source = |&(name, modifiers): &(OperandName, OperandName)| {
            let (given, info) = (self.given(name)?, self.info(name)?);
            let width = match info.kind {
                OperandKind::LaneMask => self.state.lanes(),
                OperandKind::Immediate | OperandKind::Field { .. } => 32,
                _ => 32 * u32::from(info.dwords[0]),
            };
            Some((given.low(width), self.field(modifiers)))
        };
        SOURCES.iter().filter_map(source).collect()
    }

    pub fn name(&self) -> Option<Name> {
        let whole = self.variant().info().opcode?.info().name.as_str();
        let rest =
            ["v_s_", "v_pk_", "v_", "s_"].into_iter().find_map(|it| whole.strip_prefix(it))?;
        let (stem, ty) = rest.rsplit_once('_')?;
        let (letter, bits) = ty.split_at(ty.find(|c: char| c.is_ascii_digit())?);
        let (is_scalar, is_packed) = (whole.starts_with('s'), whole.starts_with("v_pk_"));
        Some(Name { is_scalar, is_packed, stem, letter, bits: bits.parse().ok()? })
    }

    /// `None` if the opcode has been given no meaning.
    pub fn meaning(&self) -> Option<Effects> {
        let (name, sources) = (self.name()?, self.sources());
        let info = self.variant().info();
        let scc = if info.implicit_defs.is_empty() { self.state.scc } else { Term::fresh(1) };
        let mut effects = Effects { results: Vec::new(), scc };
        let mut compute = |sources: &[(Term, Term)]| {
            let plain: Vec<Term> = sources.iter().map(|it| it.0).collect();
            opaque::results(self, name, sources)
                .or_else(|| machine_float::results(self, name, sources, &mut effects.scc))
                .or_else(|| machine_integer::results(self, name, &plain, &mut effects.scc))
        };
        let results = if name.is_packed {
            // Bits 0 and 1 of the modifiers negate for each half of the result, and 2 and 3 choose.
            let [low, high] = [0, 1].map(|index| {
                let half = |&(word, modifiers): &(Term, Term)| {
                    let half = modifiers.bit(2 + index).select(word.field(16, 16), word.low(16));
                    (half, modifiers.bit(index).resize(64))
                };
                compute(&sources.iter().map(half).collect::<Vec<_>>())
            });
            vec![low?[0].under(high?[0])]
        } else {
            compute(&sources)?
        };
        let register = |result: Term| match result.width() {
            1 => self.state.mask_with(result),
            width => result.padded(width.next_multiple_of(32)),
        };
        effects.results = results.into_iter().take(info.defs.into()).map(register).collect();
        Some(effects)
    }
}
