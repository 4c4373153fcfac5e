//! Joins two vector instructions into one of VOPD, which a wave of 32 lanes issues at once.
//!
//! The rules are those of "Dual Issue VALU" in AMD's manuals for RDNA 3 and RDNA 4. An instruction
//! waits in a short list for a partner; then it sinks to the partner, or the partner rises to it.
//! The allocator has already arranged many such meetings, in `regalloc/assign/pairs.rs`.

use super::code::{Code, Op, Span};
use gisel_amdgpu_isa::{
    Class, Dual, Encoding, Extension, Features, ImplicitReg, Instruction, Opcode, Operand,
    Processor, sgpr,
};

/// How many instructions wait for a partner at once, and how far one may move.
const MOST_WAITING: usize = 6;
const MOST_DISTANCE: u32 = 24;
/// The operations with numbers from this on can only be the second half.
const FIRST_Y_ONLY: u8 = 16;

/// Stands for an operand that is no register. EXEC adds no dependence, since every half reads it.
const NO_REGISTER: u16 = Span::EXEC.start;

/// An instruction that can be half of a pair. Each of its operands is one register.
#[derive(Clone, Copy)]
struct Half {
    time: u32,
    opcode: Opcode,
    can_be_x: bool,
    result: u16,
    sources: [u16; 3],
    /// Four bits for each of the three source ports, of which one is set for the bank that it reads.
    ports: u16,
    sgpr: Option<u8>,
    literal: Option<u32>,
}

/// The last instructions that wrote a register, and that wrote or read it.
#[derive(Clone, Copy, Default)]
struct Uses {
    written: u32,
    touched: u32,
}

/// By register. Instructions are noted only while another waits.
struct History([Uses; Span::LIMIT]);

#[derive(Default)]
pub struct Pairing {
    waiting: Vec<Half>,
    history: Option<Box<History>>,
    /// The time of the function's first instruction. Times go on from one function to the next,
    /// so that `history` needs no clearing.
    origin: u32,
}

impl Half {
    #[inline]
    fn of(op: &Op, time: u32, processor: &Processor) -> Option<Half> {
        let Instruction { opcode, encoding, ref defs, ref srcs, modifiers, ref extension } =
            op.instruction;
        if !matches!(encoding, Encoding::Vop1 | Encoding::Vop2) {
            return None;
        }
        let number = opcode.info().edition(processor)?.dual_number?;
        let (&Operand::Vgpr { index: result, .. }, Extension::None, true) =
            (&defs[0], extension, modifiers.is_empty())
        else {
            return None;
        };
        let (mut sources, mut ports, mut sgpr, mut literal) = ([NO_REGISTER; 3], 0, None, None);
        for (port, source) in sources.iter_mut().enumerate() {
            match srcs[port] {
                Operand::Vgpr { index, .. } => {
                    *source = Span::VGPRS.start + u16::from(index);
                    // The third port tells only odd from even.
                    let banks = if port == 2 { 2 } else { processor.vopd_banks() };
                    ports |= 1 << (4 * port) << (index & (banks - 1));
                }
                Operand::Sgpr { index, .. } if sgpr.is_none() => {
                    (*source, sgpr) = (index.into(), Some(index))
                }
                Operand::Sgpr { .. } | Operand::Special(_) => return None,
                Operand::Literal(value) => literal = Some(value),
                _ => {}
            }
        }
        let (can_be_x, result) = (number < FIRST_Y_ONLY, Span::VGPRS.start + u16::from(result));
        Some(Half { time, opcode, can_be_x, result, sources, ports, sgpr, literal })
    }

    fn reads(&self, other: &Half) -> bool {
        self.sources.iter().fold(false, |reads, &source| reads | (source == other.result))
    }

    /// Whether the constant bus can feed both.
    fn shares_bus(&self, other: &Half) -> bool {
        let literals = match (self.literal, other.literal) {
            (Some(one), Some(another)) if one != another => return false,
            (one, another) => u8::from(one.or(another).is_some()),
        };
        // LLVM counts VCC once for each half that reads it.
        let is_shared = self.sgpr == other.sgpr && self.sgpr != Some(sgpr::VCC);
        let sgprs = u8::from(self.sgpr.is_some()) + u8::from(other.sgpr.is_some() && !is_shared);
        literals + sgprs <= 2
    }

    /// Whether it keeps out of the banks of `other` with its first two sources exchanged.
    fn fits_commuted(&self, other: &Half) -> bool {
        let (first, second) = (self.ports & 0xf, self.ports >> 4 & 0xf);
        (self.ports & 0xf00 | first << 4 | second) & other.ports == 0
            && first != 0
            && second != 0
            && self.opcode.commuted().is_some()
    }

    /// Which of this and a `later` half must be commuted, if one instruction can hold the two.
    fn arrange(&self, later: &Half, processor: &Processor) -> Option<[bool; 2]> {
        if !(self.can_be_x || later.can_be_x) || !self.shares_bus(later) {
            return None;
        }
        let x_overwrites_source = !self.can_be_x && self.reads(later);
        let are_moves = [self.opcode, later.opcode] == [Opcode::VMovB32; 2];
        match () {
            () if x_overwrites_source && processor.has(Features::VOPD_OVERWRITE_HAZARD) => None,
            () if are_moves && processor.has(Features::VOPD_MOV_SRC2) => Some([false; 2]),
            () if self.ports & later.ports == 0 => Some([false; 2]),
            () if later.fits_commuted(self) => Some([false, true]),
            () => self.fits_commuted(later).then_some([true, false]),
        }
    }
}

impl History {
    fn of(&mut self, register: u16) -> &mut Uses {
        &mut self.0[usize::from(register)]
    }

    /// For the latest instruction.
    fn note(&mut self, op: &Op, time: u32) {
        for span in op.writes() {
            span.for_each(|at| self.0[at] = Uses { written: time, touched: time });
        }
        // No half writes a scalar register.
        for span in op.reads().iter().filter(|span| span.start >= Span::VGPRS.start) {
            span.for_each(|at| self.0[at].touched = time);
        }
    }

    /// For a half that is, or has moved to, `time`.
    #[inline]
    fn note_half(&mut self, half: &Half, time: u32) {
        let result = self.of(half.result);
        *result = Uses { written: result.written.max(time), touched: result.touched.max(time) };
        for source in half.sources {
            self.of(source).touched = self.of(source).touched.max(time);
        }
    }

    /// The time of the last instruction that `half` cannot pass.
    #[inline]
    fn bound(&mut self, half: &Half) -> u32 {
        let bound = self.of(half.result).touched.max(self.of(Span::EXEC.start).written);
        half.sources.iter().fold(bound, |bound, &source| bound.max(self.of(source).written))
    }
}

fn operation(op: &Op, is_commuted: bool) -> Dual {
    let Instruction { opcode, defs: [def, _], srcs: [a, b, c, _], .. } = op.instruction;
    match is_commuted {
        true => Dual { opcode: opcode.commuted().unwrap_or(opcode), def, srcs: [b, a, c] },
        false => Dual { opcode, def, srcs: [a, b, c] },
    }
}

fn become_pair(op: &mut Op, x: &Dual, y: &Dual) {
    let pair = &mut op.instruction;
    (pair.opcode, pair.encoding, pair.defs[0]) = (x.opcode, Encoding::Vopd, x.def);
    pair.srcs[..3].copy_from_slice(&x.srcs);
    pair.extension = Extension::Dual(*y);
    op.update();
}

impl Pairing {
    pub fn run(&mut self, processor: &Processor, code: &mut Code) {
        let count = code.ops.len() as u32;
        let mut history =
            self.history.take().filter(|_| self.origin <= u32::MAX - count).unwrap_or_else(|| {
                self.origin = 1;
                Box::new(History([Uses::default(); Span::LIMIT]))
            });
        let mut pairs = 0;
        for index in 0..code.ops.len() {
            let (op, time) = (&code.ops[index], self.origin + index as u32);
            // Every block ends in a branch, so nothing leaves its block.
            let is_barrier = match op.class() {
                _ if op.is_verbatim => true,
                Class::Branch | Class::Wait | Class::Message | Class::Control => true,
                // An index in M0 may reach any register.
                Class::Valu => {
                    op.instruction.opcode.info().implicit_uses.contains(&ImplicitReg::M0)
                }
                _ => false,
            };
            if is_barrier || self.waiting.last().is_some_and(|it| time - it.time > MOST_DISTANCE) {
                self.waiting.clear();
            }
            if is_barrier {
                continue;
            }
            match Half::of(op, time, processor) {
                Some(half) => pairs += u32::from(self.offer(&half, &mut history, processor, code)),
                None if self.waiting.is_empty() => {}
                None => history.note(op, time),
            }
        }
        self.origin += count;
        self.history = Some(history);
        tracing::debug!(pairs, instructions = count, "formed VOPD pairs");
        if pairs != 0 {
            code.compact();
        }
    }

    /// Pairs `half` with one that waits, or else lets it wait. Tells whether it was paired.
    fn offer(
        &mut self,
        half: &Half,
        history: &mut History,
        processor: &Processor,
        code: &mut Code,
    ) -> bool {
        let own_bound = history.bound(half);
        let found = self.waiting.iter().enumerate().find_map(|(position, earlier)| {
            if (earlier.result % 2 == half.result % 2)
                | (half.time - earlier.time > MOST_DISTANCE)
                | half.reads(earlier)
            {
                return None;
            }
            // Sinking is better, since it never brings a wait forward.
            let sinks = history.bound(earlier) <= earlier.time;
            if !sinks && own_bound > earlier.time {
                return None;
            }
            Some((position, sinks, earlier.arrange(half, processor)?))
        });
        let Some((position, sinks, commutes)) = found else {
            history.note_half(half, half.time);
            if self.waiting.len() == MOST_WAITING {
                self.waiting.remove(0);
            }
            self.waiting.push(*half);
            return false;
        };
        let earlier = self.waiting.remove(position);
        let index = |half: &Half| (half.time - self.origin) as usize;
        let first = operation(&code.ops[index(&earlier)], commutes[0]);
        let second = operation(&code.ops[index(half)], commutes[1]);
        let (x, y) = if earlier.can_be_x { (&first, &second) } else { (&second, &first) };
        let (kept, dropped) = if sinks { (half, &earlier) } else { (&earlier, half) };
        become_pair(&mut code.ops[index(kept)], x, y);
        code.ops[index(dropped)].is_removed = true;
        if !self.waiting.is_empty() {
            history.note_half(&earlier, kept.time);
            history.note_half(half, kept.time);
        }
        true
    }
}
