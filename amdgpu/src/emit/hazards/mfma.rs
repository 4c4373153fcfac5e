//! The wait states around MFMA and the accumulation registers.
//!
//! The rows are from "Dependency Resolution" in the matrix chapters of AMD's CDNA 1 to 4 manuals.
//! Where LLVM 22's `GCNHazardRecognizer` asks for more, they have its figure.

use super::super::code::{Code, Op, Span};
use super::super::dataflow::{self, Analysis};
use bitflags::bitflags;
use gisel_amdgpu_isa::{Class, Element, Extension, Mfma, Opcode, Processor, Product, Traits};

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Kinds: u16 {
        /// An MFMA on factors narrower than `f32`.
        const XDL = 1 << 0;
        const SGEMM = 1 << 1;
        /// The 4 by 4 and the 16 by 16 MFMA on `f64`.
        const DGEMM4 = 1 << 2;
        const DGEMM16 = 1 << 3;
        /// Any other instruction of the vector ALU.
        const VALU = 1 << 4;
        const MEMORY = 1 << 5;
        const ACC_READ = 1 << 6;
        const ACC_WRITE = 1 << 7;
        const FMA_F64 = 1 << 8;
        const TO_FP8 = 1 << 9;

        const SINGLE = Self::XDL.bits() | Self::SGEMM.bits();
        const DGEMM = Self::DGEMM4.bits() | Self::DGEMM16.bits();
        const MFMA = Self::SINGLE.bits() | Self::DGEMM.bits();
        const OTHERS = Self::VALU.bits() | Self::MEMORY.bits();
        const ACC = Self::ACC_READ.bits() | Self::ACC_WRITE.bits();
        const ACC_WRITERS = Self::MFMA.bits() | Self::ACC_WRITE.bits();
    }
}

/// Which of an instruction's registers take part.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    /// Those of these that it writes.
    Writes(Span),
    Reads,
    /// With their scales, or the indices of a sparse one.
    Factors,
    Accumulator,
    /// The accumulator, if it is exactly the result of the same operation. Only then is it forwarded.
    Forwarded,
    /// The accumulator, in any other case.
    Overlap,
    Always,
}

/// A number of wait states.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Count {
    Fixed(u8),
    /// So many more than the first instruction has passes.
    Passes(i8),
    /// So many after an instruction of two passes, and none after others.
    Short(u8),
}

/// `first`, then `second` on one of the same registers, with a count for each `MatrixCore`.
struct Row((Kinds, Part), (Kinds, Part), [Count; 4]);

#[rustfmt::skip]
static ROWS: &[Row] = {
    use {Count::{Fixed as N, Passes as P, Short}, Kinds as K, Part::*};
    const NO: Count = N(0);
    const ANY: Part = Writes(Span { start: Span::VGPRS.start, end: Span::AGPRS.end });
    const VGPRS: Part = Writes(Span::VGPRS);
    const EXEC: Part = Writes(Span::EXEC);
    &[
        Row((K::VALU, VGPRS),        (K::ACC_WRITERS, Reads),  [N(2), NO, NO, NO]),
        Row((K::VALU, EXEC),         (K::ACC_WRITERS, Always), [N(4), NO, NO, NO]),
        Row((K::MFMA, ANY),          (K::MFMA, Overlap),       [N(2), NO, NO, NO]),
        Row((K::MFMA, ANY),          (K::MFMA, Factors),       [N(4), NO, NO, NO]),
        Row((K::MFMA, ANY),          (K::ACC_READ, Reads),     [P(2), NO, NO, NO]),
        Row((K::MFMA, ANY),          (K::ACC_WRITE, ANY),      [P(-1), NO, NO, NO]),
        Row((K::MFMA, Accumulator),          (K::ACC_WRITE, ANY),      [P(-3), NO, NO, NO]),
        Row((K::ACC_WRITE, ANY),     (K::MFMA, Accumulator),           [N(1), NO, NO, NO]),
        Row((K::ACC_WRITE, ANY),     (K::MFMA, Factors),       [N(3), NO, NO, NO]),
        Row((K::ACC_WRITE, ANY),     (K::ACC_READ, Reads),     [N(3), NO, NO, NO]),
        Row((K::ACC_WRITE, ANY),     (K::ACC_WRITE, ANY),      [N(3), NO, NO, NO]),
        Row((K::ACC_READ, ANY),      (K::MEMORY, Reads),       [N(2), NO, NO, NO]),
        // These two hold only if the vector ALU wrote the access's operand just before.
        Row((K::ACC, Always),        (K::MEMORY, Always),      [N(1), NO, NO, NO]),
        Row((K::DGEMM, Always),      (K::MEMORY, Always),      [NO, N(1), NO, NO]),

        Row((K::VALU, ANY),          (K::MFMA, Reads),         [NO, N(2), N(2), N(2)]),
        Row((K::VALU, EXEC),         (K::MFMA, Always),        [NO, N(4), N(4), N(4)]),
        Row((K::SINGLE, ANY),        (K::MFMA, Forwarded),     [NO, NO, Short(2), Short(2)]),
        Row((K::SINGLE, ANY),        (K::DGEMM, Overlap),      [NO, P(1), NO, NO]),
        Row((K::XDL, ANY),           (K::MFMA, Overlap),       [NO, P(0), P(1), P(2)]),
        Row((K::XDL, ANY),           (K::MFMA, Factors),       [NO, P(3), P(3), P(4)]),
        Row((K::XDL, ANY),           (K::OTHERS, Reads),       [NO, P(3), P(3), P(4)]),
        Row((K::XDL, ANY),           (K::OTHERS, ANY),         [NO, P(3), P(3), P(4)]),
        Row((K::XDL, Accumulator),           (K::OTHERS, ANY),         [NO, P(-1), P(-1), P(-1)]),
        Row((K::SGEMM, ANY),         (K::MFMA, Overlap),       [NO, P(0), P(0), P(0)]),
        Row((K::SGEMM, ANY),         (K::MFMA, Factors),       [NO, P(3), P(2), P(2)]),
        Row((K::SGEMM, ANY),         (K::OTHERS, Reads),       [NO, P(3), P(2), P(2)]),
        Row((K::SGEMM, ANY),         (K::OTHERS, ANY),         [NO, P(3), P(2), P(2)]),
        Row((K::SGEMM, Accumulator),         (K::OTHERS, ANY),         [NO, P(-1), NO, NO]),
        Row((K::DGEMM4, ANY),        (K::MFMA, Accumulator),           [NO, N(4), N(4), N(4)]),
        Row((K::DGEMM4, ANY),        (K::MFMA, Factors),       [NO, N(6), N(6), N(6)]),
        Row((K::DGEMM4, ANY),        (K::VALU, Reads),         [NO, N(6), N(6), N(6)]),
        Row((K::DGEMM4, ANY),        (K::OTHERS, ANY),         [NO, N(6), N(6), N(6)]),
        Row((K::DGEMM4, ANY),        (K::MEMORY, Reads),       [NO, N(9), N(9), N(9)]),
        Row((K::DGEMM16, ANY),       (K::MFMA, Overlap),       [NO, N(9), N(9), N(17)]),
        Row((K::DGEMM16, ANY),       (K::MFMA, Factors),       [NO, N(11), N(11), N(19)]),
        Row((K::DGEMM16, ANY),       (K::VALU, Reads),         [NO, N(11), N(11), N(19)]),
        Row((K::DGEMM16, ANY),       (K::OTHERS, ANY),         [NO, N(11), N(11), N(19)]),
        Row((K::DGEMM16, ANY),       (K::MEMORY, Reads),       [NO, N(18), N(18), N(18)]),
        Row((K::DGEMM, Always),      (K::FMA_F64, Always),     [NO, N(2), N(2), N(2)]),
        // From the manuals' section on 8-bit conversions.
        Row((K::TO_FP8, ANY),        (K::TO_FP8, ANY),         [NO, NO, N(1), N(1)]),
    ]
};

/// The first half of a row.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Cause {
    row: u8,
    registers: Span,
    operation: Operation,
}

/// An opcode, with the formats of its factors if those are fields.
type Operation = (Opcode, [u8; 2]);

fn operation(op: &Op) -> Operation {
    let opcode = op.instruction.opcode;
    match op.instruction.extension {
        Extension::Mfma(Mfma { cbsz, blgp, .. })
            if opcode.info().traits.contains(Traits::FORMATS) =>
        {
            (opcode, [cbsz, blgp])
        }
        _ => (opcode, [0; 2]),
    }
}

/// An instruction's unit and passes.
type Timing = (Kinds, u8);

/// Each cause, with the wait states that must still pass.
type Producers = Vec<(Cause, u8)>;

/// Tells whether the producer is new.
fn add(producers: &mut Producers, cause: Cause, left: u8) -> bool {
    match producers.iter_mut().find(|known| known.0 == cause) {
        Some(known) if known.1 >= left => return false,
        Some(known) => known.1 = left,
        None => producers.push((cause, left)),
    }
    true
}

struct Hazards<'a> {
    processor: &'a Processor,
    column: usize,
    now: Producers,
}

/// Raises the wait states that other hazards have given each instruction.
pub fn fix(processor: &Processor, code: &mut Code) {
    let is_involved = |op: &Op| {
        let kinds = timing(op, processor).0;
        kinds.intersects(Kinds::MFMA | Kinds::ACC | Kinds::TO_FP8)
    };
    if let Some(core) = processor.matrix_core
        && code.ops.iter().any(is_involved)
    {
        let mut hazards = Hazards { processor, column: core as usize, now: Vec::new() };
        dataflow::solve(&mut hazards, code, Vec::new());
    }
}

fn timing(op: &Op, processor: &Processor) -> Timing {
    let kinds = match (op.class(), op.instruction.opcode) {
        (Class::Matrix, _) if let Some(product) = Product::of_instruction(&op.instruction) => {
            let kind = match product.factors[0] {
                Element::F64 if product.size == 4 => Kinds::DGEMM4,
                Element::F64 => Kinds::DGEMM16,
                Element::F32 => Kinds::SGEMM,
                _ => Kinds::XDL,
            };
            return (kind, product.passes(processor));
        }
        (_, Opcode::VAccvgprReadB32) => Kinds::VALU | Kinds::ACC_READ,
        (_, Opcode::VAccvgprWriteB32) => Kinds::VALU | Kinds::ACC_WRITE,
        (_, Opcode::VFmaF64 | Opcode::VFmacF64) => Kinds::VALU | Kinds::FMA_F64,
        (_, Opcode::VCvtPkFp8F32 | Opcode::VCvtPkBf8F32) => Kinds::VALU | Kinds::TO_FP8,
        (Class::Valu | Class::Trans, _) => Kinds::VALU,
        (Class::Lds | Class::Vmem | Class::Flat, _) => Kinds::MEMORY,
        _ => Kinds::empty(),
    };
    (kinds, 0)
}

/// Whether `visit` accepts any of the registers that take part.
fn any(part: Part, op: &Op, mut visit: impl FnMut(Span) -> bool) -> bool {
    let sources = &op.instruction.srcs;
    match part {
        Part::Writes(among) => op.writes().iter().any(|&span| span.overlaps(among) && visit(span)),
        Part::Reads => op.reads().iter().copied().any(visit),
        Part::Factors => {
            let scales = match op.instruction.extension {
                Extension::Mfma(fields) => fields.scales,
                _ => Default::default(),
            };
            let others = [sources[0], sources[1], sources[3]];
            others.into_iter().chain(scales).filter_map(Span::of).any(visit)
        }
        Part::Accumulator | Part::Forwarded | Part::Overlap => {
            Span::of(sources[2]).is_some_and(visit)
        }
        Part::Always => visit(Span::new(0, Span::LIMIT as u16)),
    }
}

impl Cause {
    fn endangers(self, op: &Op, own: Kinds) -> bool {
        let Row(_, (kinds, part), _) = ROWS[usize::from(self.row)];
        let meets = |span: Span| {
            let is_forwarded = span == self.registers && operation(op) == self.operation;
            span.overlaps(self.registers)
                && part != if is_forwarded { Part::Overlap } else { Part::Forwarded }
        };
        own.intersects(kinds) && any(part, op, meets)
    }
}

impl Analysis for Hazards<'_> {
    type Entry = Producers;

    fn enter(&mut self, entry: &Producers) {
        self.now.clone_from(entry);
    }

    fn step(&mut self, op: &mut Op, flushes: bool) {
        let (kinds, passes) = timing(op, self.processor);
        // A caller does not know what its callee did last.
        let flushes = flushes || op.leaves_function();
        let met = self.now.iter().filter(|(cause, _)| flushes || cause.endangers(op, kinds));
        let needed = met.map(|producer| producer.1).max().unwrap_or(0);
        if needed != 0 {
            tracing::debug!(loc = ?op.loc, hazard = "mfma", wait_states = needed, "mitigated");
        }
        op.mitigations.nops += needed.saturating_sub(op.wait_states() - op.own_wait_states());
        self.now.retain_mut(|(_, left)| {
            *left = left.saturating_sub(op.wait_states());
            *left != 0
        });
        for (row, &Row(first, _, counts)) in (0..).zip(ROWS) {
            let left = match counts[self.column] {
                _ if !kinds.intersects(first.0) => continue,
                Count::Fixed(count) => count,
                Count::Passes(more) => passes.saturating_add_signed(more),
                Count::Short(count) => count * u8::from(passes == 2),
            };
            if left != 0 {
                any(first.1, op, |registers| {
                    add(&mut self.now, Cause { row, registers, operation: operation(op) }, left);
                    false
                });
            }
        }
    }

    fn merge_into(&mut self, entry: &mut Producers) -> bool {
        self.now.iter().fold(false, |is_new, &(cause, left)| add(entry, cause, left) | is_new)
    }
}
