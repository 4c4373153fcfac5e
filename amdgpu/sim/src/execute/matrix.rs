//! Products of matrices: MFMA and WMMA, dense and sparse.
//!
//! The places of the elements are those that AMD's matrix instruction calculator gives. Where both
//! factors order their common dimension alike, any order gives the same sums.

use super::not_modelled;
use crate::alu::fp8::Tiny;
use crate::bits::{Bits, low_bits, packed_field};
use crate::error::Outcome;
use crate::float::{Format, Mode, scale_of};
use crate::registers::dwords;
use crate::step::Step;
use crate::wave::Wave;
use gisel_amdgpu_isa::{
    Element, Extension, Family, Instruction, Mfma, Operand, Processor, Product, Traits, ValueType,
};

/// The bits of an `f32` that count in an `xf32`.
const XF32_BITS: u64 = !0x1fff;

/// One instruction, with its fields made sense of.
struct Multiplication<'a> {
    instruction: &'a Instruction,
    processor: &'a Processor,
    product: Product,
    lanes: u32,
    /// Which lanes supply the factors.
    broadcast: Mfma,
    /// For each source, whether its even and its odd elements are negated.
    negated: [[bool; 2]; 3],
}

/// A row of A or a column of B.
#[derive(Default)]
struct Line {
    /// Integers are exact here too.
    values: Vec<f64>,
    undefined: Option<Bits>,
}

impl Line {
    fn depend_on(&mut self, bits: Bits) {
        self.undefined = self.undefined.or((bits.undefined != 0).then_some(bits));
    }
}

/// Where an element of the sum is: its lane, and its first bit among that lane's registers.
type Place = (u32, u32);

pub fn execute(wave: &mut Wave, step: &Step, active: u64, processor: &Processor) -> Outcome {
    let instruction = &step.instruction;
    let Some(product) = Product::of_instruction(instruction) else {
        return not_modelled("this instruction");
    };
    // An MFMA ignores EXEC.
    if !product.is_mfma() && active != low_bits(wave.lanes()) {
        return not_modelled("WMMA with inactive lanes");
    }
    let multiplication = Multiplication::new(instruction, product, processor, wave.lanes())?;
    let (destination, width) = (instruction.defs[0], product.sum.bits());
    for ((lane, first), bits) in multiplication.results(wave) {
        let dword = (first / 32) as u8;
        match destination {
            Operand::Vgpr { index, .. } if width == 16 => {
                wave.set_vgpr_field(index + dword, lane, first % 32, width, bits);
            }
            _ => (0..width / 32).for_each(|at| {
                wave.set_dword(destination, dword + at as u8, lane, bits >> (32 * at));
            }),
        }
    }
    Ok(())
}

fn element(wave: &Wave, operand: Operand, (lane, first): Place, width: u32) -> Bits {
    let field = |first, width| packed_field(|at| wave.dword(operand, at, lane), first, width);
    if width == 64 { field(first, 32) | field(first + 32, 32) << 32 } else { field(first, width) }
}

fn format_of(element: Element) -> Format {
    Format::of_element(element).unwrap_or(Format::F32)
}

impl<'a> Multiplication<'a> {
    fn new(
        instruction: &'a Instruction,
        product: Product,
        processor: &'a Processor,
        lanes: u32,
    ) -> Outcome<Self> {
        let mut broadcast = Mfma::default();
        let mut signs = [instruction.modifiers.neg, instruction.modifiers.neg_hi];
        match instruction.extension {
            _ if product.has(Traits::FORMATS) || product.has(Traits::SPARSE) => {}
            Extension::Mfma(fields) if product.sum == Element::F64 => {
                signs = [if processor.family == Family::Gfx942 { fields.blgp } else { 0 }; 2];
            }
            Extension::Mfma(fields) => {
                if 1 << fields.cbsz > product.blocks() || fields.abid >> fields.cbsz != 0 {
                    return not_modelled("a broadcast of a block that does not exist");
                }
                broadcast = fields;
            }
            _ => {}
        }
        let negated = [0, 1, 2].map(|source| signs.map(|mask| mask >> source & 1 != 0));
        Ok(Self { instruction, processor, product, lanes, broadcast, negated })
    }

    /// gfx11 has the factors again in each row of 16 lanes, for the sums in those lanes.
    fn copies(&self) -> u32 {
        if self.processor.family == Family::Gfx11 { self.lanes / 16 } else { 1 }
    }

    fn place_of_sum(&self, block: u32, row: u32, column: u32) -> Place {
        let (size, width) = (self.product.size, self.product.sum.bits());
        match self.processor.family {
            Family::Gfx11 => {
                let half = if self.instruction.modifiers.op_sel & 4 != 0 { 32 - width } else { 0 };
                (row % self.copies() * 16 + column, row / self.copies() * 32 + half)
            }
            Family::Gfx12 if self.lanes == 32 => (row / 8 * 16 + column, row % 8 * width),
            Family::Gfx12 => (row / 4 % 2 * 32 + row / 8 * 16 + column, row % 4 * width),
            _ if width == 64 && size == 4 => (row * 16 + block * 4 + column, 0),
            _ => {
                // A lane has a column of each band of rows, and the bands go round the lanes.
                let height = if width == 64 { 1 } else { 4 };
                let (band, side_by_side) = ((block * size + row) / height, 64 / size);
                let index = band / side_by_side * height + row % height;
                (band % side_by_side * size + column, index * width)
            }
        }
    }

    /// The lane that stands in for `lane` as the source of a factor.
    fn supplier(&self, source: usize, lane: u32) -> u32 {
        let Mfma { cbsz, abid, blgp, .. } = self.broadcast;
        match (source, u32::from(blgp)) {
            (0, _) => {
                // Each group of blocks takes one of its own. The manuals tell only of one group.
                let size = self.product.size;
                lane & !(((1 << cbsz) - 1) * size) | (u32::from(abid) * size)
            }
            (_, 0) => lane,
            (_, half @ 1..=2) => lane % 32 + (half - 1) * 32,
            (_, 3) => (lane + 16) % 64,
            (_, quarter) => lane % 16 + (quarter - 4) * 16,
        }
    }

    /// Of a line with `count` elements that begins in lane `first`, the lane that holds element `k`,
    /// and its number among that lane's.
    fn place_in_line(&self, first: u32, k: u32, count: u32, width: u32) -> (u32, u32) {
        let stride = self.product.size * self.product.blocks();
        let shares = self.lanes / stride / self.copies();
        let per_lane = (count / shares).max(32 / width);
        // A share of more than 128 bits comes from both halves of the line, unless it has 6-bit floats.
        let run =
            if self.product.is_mfma() && width != 6 { per_lane.min(128 / width) } else { per_lane };
        let (mut share, index) = (k / run % shares, k / run / shares * run + k % run);
        if !self.product.is_mfma() && self.product.has(Traits::SPARSE) && count / per_lane == 4 {
            share = [0, 2, 1, 3][share as usize];
        }
        (first + share * stride, index)
    }

    /// The line of a factor that begins in lane `first`.
    fn line(&self, wave: &Wave, source: usize, first: u32) -> Line {
        let (width, depth) = (self.product.factors[source].bits(), self.product.depth);
        let is_sparse = source == 0 && self.product.has(Traits::SPARSE);
        let count = if is_sparse { depth / 2 } else { depth };
        let mut line = Line { values: vec![0.0; depth as usize], undefined: None };
        for k in 0..count {
            let (lane, index) = self.place_in_line(first, k, count, width);
            let place = (self.supplier(source, lane), index * width);
            let bits = element(wave, self.instruction.srcs[source], place, width);
            let position = if is_sparse { self.position(wave, lane, index) } else { Bits::ZERO };
            let exponent = self.exponent(wave, source, first + k / 32 * self.product.size);
            [bits, position, exponent].into_iter().for_each(|bits| line.depend_on(bits));
            let value = self.factor(source, k, bits) * scale_of(exponent.value as u8);
            match is_sparse {
                true => line.values[(k / 2 * 4) as usize + position.value as usize] += value,
                false => line.values[k as usize] = value,
            }
        }
        line
    }

    /// Where in its group of four an element of the sparse factor belongs.
    fn position(&self, wave: &Wave, lane: u32, index: u32) -> Bits {
        let set = match self.instruction.extension {
            Extension::Mfma(fields) if fields.cbsz & 3 == 0 => fields.abid,
            _ => self.instruction.modifiers.op_sel,
        };
        let elements =
            32 * u32::from(dwords(self.instruction.srcs[0])) / self.product.factors[0].bits();
        let first = 2 * (u32::from(set) * elements + index) % 32;
        wave.dword(self.instruction.srcs[3], 0, lane).field(first, 2)
    }

    /// The exponent by which `lane` scales 32 elements of a factor.
    fn exponent(&self, wave: &Wave, source: usize, lane: u32) -> Bits {
        match self.instruction.extension {
            Extension::Mfma(fields) if self.product.has(Traits::SCALED) => {
                let word = wave.read(fields.scales[source], ValueType::B32, lane);
                match fields.scales[source] {
                    Operand::Float(_) => word.field(23, 8),
                    _ => word.field(8 * u32::from(fields.scale_bytes[source]), 8),
                }
            }
            _ => Bits::of(127),
        }
    }

    fn factor(&self, source: usize, k: u32, bits: Bits) -> f64 {
        let value = match self.product.factors[source] {
            // For integers, the sign's modifier says whether there is a sign.
            kind @ (Element::I4 | Element::I8) => {
                let is_signed = self.product.is_mfma() || self.negated[source][0];
                return bits.extend(kind.bits(), is_signed).value as i64 as f64;
            }
            kind if kind.bits() <= 8 => Tiny::new(kind, self.processor).value(bits.value as u8),
            Element::Xf32 => Format::F32.value(bits.value & XF32_BITS),
            kind if kind.bits() == 16 && self.processor.family == Family::Gfx90a => {
                format_of(kind).flush(format_of(kind).value(bits.value))
            }
            kind => format_of(kind).value(bits.value),
        };
        if self.negated[source][k as usize % 2] { -value } else { value }
    }

    fn start(&self, wave: &Wave, place: Place) -> Bits {
        let (operand, width) = (self.instruction.srcs[2], self.product.sum.bits());
        let ty = match self.product.sum {
            Element::F16 => ValueType::F16,
            Element::Bf16 => ValueType::Bf16,
            Element::F64 => ValueType::F64,
            _ => ValueType::F32,
        };
        match operand.constant_bits(ty) {
            Some(bits) => Bits::of(bits).zext(width),
            None => element(wave, operand, place, width),
        }
    }

    fn results(&self, wave: &Wave) -> Vec<(Place, Bits)> {
        let (size, blocks) = (self.product.size, self.product.blocks());
        let lines = |source| -> Vec<Line> {
            (0..size * blocks * self.copies()).map(|lane| self.line(wave, source, lane)).collect()
        };
        let (rows, columns, mut results) = (lines(0), lines(1), Vec::new());
        for index in 0..blocks * size * size {
            let (block, row, column) = (index / size / size, index / size % size, index % size);
            let place = self.place_of_sum(block, row, column);
            let first = (block + row % self.copies()) * size;
            let factors = [&rows[(first + row) as usize], &columns[(first + column) as usize]];
            results.push((place, self.dot(factors, self.start(wave, place))));
        }
        results
    }

    fn dot(&self, [a, b]: [&Line; 2], start: Bits) -> Bits {
        if let Some(bits) = a.undefined.or(b.undefined).or((start.undefined != 0).then_some(start))
        {
            return Bits::undefined_from(bits.origin);
        }
        let pairs = a.values.iter().zip(&b.values);
        if self.product.sum == Element::I32 {
            let sum =
                start.sext(32) + Bits::of(pairs.map(|(a, b)| a * b).sum::<f64>() as i64 as u64);
            return if self.instruction.modifiers.clamp { sum.saturate(32, true) } else { sum };
        }
        let arithmetic = Mode::DEFAULT.arithmetic(format_of(self.product.sum));
        let start = arithmetic.source(start.value);
        // In WMMA, the second sign's bit of the sum takes its absolute value.
        let start = if self.negated[2][1] && !self.product.is_mfma() { start.abs() } else { start };
        let start = if self.negated[2][0] { -start } else { start };
        let sum = match self.product.factors[0] {
            Element::F32 | Element::F64 => {
                pairs.fold(start, |sum, (&a, &b)| arithmetic.fma(a, b, sum))
            }
            _ => pairs.fold(start, |sum, (a, b)| sum + a * b),
        };
        Bits::of(arithmetic.result(sum))
    }
}
