//! Joins two vector instructions into one of VOPD, which a wave of 32 lanes issues at once.
//!
//! The rules are those of "Dual Issue VALU" in AMD's manuals for RDNA 3 and RDNA 4. An instruction
//! waits in a short list for a partner; then it sinks to the partner, or the partner rises to it.

use super::code::{Code, Op, Span};
use super::shrink::mirror;
use gisel_amdgpu_isa::{
    Class, Dual, Encoding, Extension, Generation, ImplicitReg, Instruction, Opcode, Operand,
    Processor,
};
use smallvec::SmallVec;

/// How many instructions wait for a partner at once, and how far one may move.
const MOST_WAITING: usize = 6;
const MOST_DISTANCE: usize = 24;
/// The operations with numbers from this on can only be the second half.
const FIRST_Y_ONLY: u8 = 16;

/// An instruction that can be half of a pair.
#[derive(Clone, Copy)]
struct Half {
    index: usize,
    can_be_x: bool,
    is_odd: bool,
    /// For each of the three ports, four bits for the banks that it keeps the other half from.
    ports: u16,
    /// The same with the first two sources exchanged, if they can be.
    mirrored_ports: Option<u16>,
    sgpr: Option<Operand>,
    literal: Option<u32>,
}

/// The last instructions that wrote a register, and that wrote or read it.
#[derive(Clone, Copy, Default)]
struct Uses {
    written: u32,
    touched: u32,
}

#[derive(Default)]
pub struct Pairs {
    waiting: SmallVec<[Half; MOST_WAITING]>,
    /// By register. Instructions are noted only while another waits.
    uses: Vec<Uses>,
    /// The time of the function's first instruction. Times grow, so that `uses` is seldom cleared.
    origin: u32,
}

impl Half {
    fn of(instruction: &Instruction, index: usize, processor: &Processor) -> Option<Half> {
        let &Instruction { opcode, defs: [Operand::Vgpr { index: result, .. }, _], .. } =
            instruction
        else {
            return None;
        };
        let number = opcode.info().edition(processor)?.dual_number?;
        if !matches!(instruction.extension, Extension::None) || !instruction.modifiers.is_empty() {
            return None;
        }
        let (mut banks, mut sgpr, mut literal) = ([0; 3], None, None);
        for (port, (bank, &source)) in banks.iter_mut().zip(&instruction.srcs).enumerate() {
            match source {
                // The third port tells only odd from even.
                Operand::Vgpr { index, .. } => *bank = 1 << (index % if port == 2 { 2 } else { 4 }),
                Operand::Sgpr { .. } if sgpr.is_none() => sgpr = Some(source),
                Operand::Sgpr { .. } | Operand::Special(_) => return None,
                Operand::Literal(value) => literal = Some(value),
                _ => {}
            }
        }
        let [a, b, c] = banks;
        let can_mirror = a != 0 && b != 0 && mirror(opcode).is_some();
        Some(Half {
            index,
            can_be_x: number < FIRST_Y_ONLY,
            is_odd: result % 2 != 0,
            ports: a | b << 4 | c << 8,
            mirrored_ports: can_mirror.then_some(b | a << 4 | c << 8),
            sgpr,
            literal,
        })
    }

    /// Whether the two fit in one instruction, if their banks allow it.
    fn suits(&self, other: &Half) -> bool {
        if self.is_odd == other.is_odd || !self.can_be_x && !other.can_be_x {
            return false;
        }
        let literals = match (self.literal, other.literal) {
            (Some(one), Some(another)) if one != another => return false,
            (one, another) => u8::from(one.or(another).is_some()),
        };
        // LLVM counts VCC once for each half that reads it.
        let is_shared = self.sgpr == other.sgpr && self.sgpr.and_then(Span::of) != Some(VCC_LOW);
        let sgprs = u8::from(self.sgpr.is_some()) + u8::from(other.sgpr.is_some() && !is_shared);
        literals + sgprs <= 2
    }
}

const VCC_LOW: Span = Span::new(Span::VCC.start, 1);

fn mirrored(mut instruction: Instruction) -> Instruction {
    instruction.srcs.swap(0, 1);
    instruction.opcode = mirror(instruction.opcode).unwrap_or(instruction.opcode);
    instruction
}

/// The pair of two independent instructions, the earlier first.
fn join(halves: [&Half; 2], ops: [&Op; 2], processor: &Processor) -> Option<Instruction> {
    let is_gfx12 = processor.generation >= Generation::Gfx12;
    let [mut first, mut second] = ops.map(|op| op.instruction);
    // There the second of two moves reads through the third port.
    let has_own_port = is_gfx12 && [first.opcode, second.opcode] == [Opcode::VMovB32; 2];
    let [one, other] = halves;
    if one.ports & other.ports != 0 && !has_own_port {
        if other.mirrored_ports.is_some_and(|ports| ports & one.ports == 0) {
            second = mirrored(second);
        } else if one.mirrored_ports? & other.ports == 0 {
            first = mirrored(first);
        } else {
            return None;
        }
    }
    let (x, y) = if one.can_be_x { (first, second) } else { (second, first) };
    if is_gfx12 && y.srcs.contains(&x.defs[0]) {
        return None;
    }
    let [a, b, c, _] = y.srcs;
    let extension = Extension::Dual(Dual { opcode: y.opcode, def: y.defs[0], srcs: [a, b, c] });
    Some(Instruction { encoding: Encoding::Vopd, extension, ..x })
}

impl Pairs {
    pub fn run(&mut self, processor: &Processor, code: &mut Code) {
        let count = code.ops.len() as u32;
        if self.uses.is_empty() || self.origin > u32::MAX - count {
            (self.uses, self.origin) = (vec![Uses::default(); Span::LIMIT], 1);
        }
        for index in 0..code.ops.len() {
            let op = &code.ops[index];
            // Every block ends in a branch, so nothing leaves its block.
            let is_barrier = match op.class() {
                Class::Branch | Class::Wait | Class::Message | Class::Control => true,
                // It may reach any register.
                Class::Valu => {
                    op.instruction.opcode.info().implicit_uses.contains(&ImplicitReg::M0)
                }
                _ => false,
            };
            if is_barrier || self.waiting.last().is_some_and(|it| index - it.index > MOST_DISTANCE)
            {
                self.waiting.clear();
            }
            let is_short = matches!(op.instruction.encoding, Encoding::Vop1 | Encoding::Vop2)
                && !op.is_removed;
            match (is_short && !is_barrier).then(|| Half::of(&op.instruction, index, processor)) {
                Some(Some(half)) => self.offer(half, processor, code),
                _ if self.waiting.is_empty() || op.is_removed => {}
                _ => self.note(op, index),
            }
        }
        self.origin += count;
    }

    fn time(&self, index: usize) -> u32 {
        self.origin + index as u32
    }

    fn note(&mut self, op: &Op, index: usize) {
        let time = self.time(index);
        for span in op.writes() {
            for uses in &mut self.uses[span.numbers()] {
                *uses = Uses { written: uses.written.max(time), touched: uses.touched.max(time) };
            }
        }
        // No half writes a scalar register.
        for span in op.reads().iter().filter(|span| span.start >= Span::VGPRS.start) {
            for uses in &mut self.uses[span.numbers()] {
                uses.touched = uses.touched.max(time);
            }
        }
    }

    /// The last instruction that `op` depends on for an operand, and the last for its result's register.
    /// Each operand of a half is one register.
    fn bounds(&self, op: &Op) -> [u32; 2] {
        let at = |span: &Span| self.uses[usize::from(span.start)];
        let written = op.reads().iter().map(|span| at(span).written).fold(0, u32::max);
        [written, at(&op.writes()[0]).touched]
    }

    fn offer(&mut self, half: Half, processor: &Processor, code: &mut Code) {
        let op = &code.ops[half.index];
        let found = self.waiting.iter().enumerate().find_map(|(position, earlier)| {
            let (time, other) = (self.time(earlier.index), &code.ops[earlier.index]);
            if !earlier.suits(&half)
                || half.index - earlier.index > MOST_DISTANCE
                || op.reads().contains(&other.writes()[0])
            {
                return None;
            }
            let is_free = |bounds: [u32; 2]| bounds[0].max(bounds[1]) <= time;
            // Sinking is better, since it never brings a wait forward.
            let [kept, dropped] = match () {
                () if is_free(self.bounds(other)) => [half.index, earlier.index],
                () if is_free(self.bounds(op)) => [earlier.index, half.index],
                () => return None,
            };
            Some((position, kept, dropped, join([earlier, &half], [other, op], processor)?))
        });
        let Some((position, kept, dropped, pair)) = found else {
            self.note(op, half.index);
            if self.waiting.len() == MOST_WAITING {
                self.waiting.remove(0);
            }
            return self.waiting.push(half);
        };
        self.waiting.remove(position);
        code.ops[kept].replace(pair);
        code.ops[dropped].is_removed = true;
        if !self.waiting.is_empty() {
            self.note(&code.ops[kept], kept);
        }
    }
}
