//! gfx11's 16×16×16 matrix multiplications.
//!
//! Each row of 16 lanes holds all of A and B: a lane has one row of A and one column of B. The
//! accumulator's rows go round the rows of lanes, one VGPR after another.

use super::not_modelled;
use crate::bits::{Bits, low_bits};
use crate::code::Step;
use crate::error::Outcome;
use crate::float::{Format, Mode};
use crate::wave::{Wave, dwords};
use gisel_amdgpu_isa::{Modifiers, Opcode, Operand, ValueType};

/// The formats of the factors and of the accumulator, or the width of integer factors.
#[derive(Clone, Copy)]
enum Elements {
    Float(Format, Format),
    Integer(u32),
}

pub fn execute(wave: &mut Wave, step: &Step, active: u64) -> Outcome {
    let instruction = &step.instruction;
    let elements = match instruction.opcode {
        Opcode::VWmmaF3216x16x16F16 => Elements::Float(Format::F16, Format::F32),
        Opcode::VWmmaF3216x16x16Bf16 => Elements::Float(Format::Bf16, Format::F32),
        Opcode::VWmmaF1616x16x16F16 => Elements::Float(Format::F16, Format::F16),
        Opcode::VWmmaBf1616x16x16Bf16 => Elements::Float(Format::Bf16, Format::Bf16),
        Opcode::VWmmaI3216x16x16Iu8 => Elements::Integer(8),
        Opcode::VWmmaI3216x16x16Iu4 => Elements::Integer(4),
        _ => return not_modelled("this instruction"),
    };
    let Operand::Vgpr { index: destination, dwords: registers } = instruction.defs[0] else {
        return not_modelled("this destination");
    };
    if active != low_bits(wave.lanes()) {
        return not_modelled("matrix instructions with inactive lanes");
    }
    let (factor_width, width, constant_type) = match elements {
        Elements::Float(_, Format::F16) => (16, 16, ValueType::F16),
        Elements::Float(_, Format::Bf16) => (16, 16, ValueType::Bf16),
        Elements::Float(..) => (16, 32, ValueType::F32),
        Elements::Integer(width) => (width, 32, ValueType::I32),
    };
    let low = if width == 16 && instruction.modifiers.op_sel & 4 != 0 { 16 } else { 0 };
    let [a, b, c, _] = instruction.srcs;
    let vector = |operand, lane| -> [Bits; 16] {
        std::array::from_fn(|k| {
            let position = k as u32 * factor_width;
            wave.dword(operand, (position / 32) as u8, lane).field(position % 32, factor_width)
        })
    };
    let mut results = Vec::new();
    for lane in 0..wave.lanes() {
        let column = vector(b, lane);
        for register in 0..registers {
            let row = u32::from(register) * (wave.lanes() / 16) + lane / 16;
            let start = match dwords(c) {
                0 => wave.read(c, constant_type, 0).zext(width),
                _ => wave.dword(c, register, lane).field(low, width),
            };
            let factors = [vector(a, lane & !15 | row), column];
            results.push((register, lane, dot(elements, factors, start, instruction.modifiers)));
        }
    }
    for (register, lane, bits) in results {
        wave.set_vgpr_field(destination + register, lane, low, width, bits);
    }
    Ok(())
}

fn dot(elements: Elements, [a, b]: [[Bits; 16]; 2], start: Bits, modifiers: Modifiers) -> Bits {
    let has = |mask: u8, source: u32| mask >> source & 1 != 0;
    match elements {
        Elements::Integer(width) => {
            let factor = |bits: Bits, source| bits.extend(width, has(modifiers.neg, source));
            let sum =
                (0..16).fold(start.sext(32), |sum, k| sum + factor(a[k], 0) * factor(b[k], 1));
            if modifiers.clamp { sum.saturate(32, true) } else { sum }
        }
        Elements::Float(factor, result) => {
            if let Some(bits) = a.iter().chain(&b).chain([&start]).find(|bits| bits.undefined != 0)
            {
                return Bits::undefined_from(bits.origin);
            }
            let product = |k: usize| {
                let neg = [modifiers.neg, modifiers.neg_hi][k % 2];
                let product = factor.value(a[k].value) * factor.value(b[k].value);
                if has(neg, 0) != has(neg, 1) { -product } else { product }
            };
            let start = result.value(start.value);
            let start = if has(modifiers.neg_hi, 2) { start.abs() } else { start };
            let start = if has(modifiers.neg, 2) { -start } else { start };
            Bits::of(
                Mode::DEFAULT
                    .arithmetic(result)
                    .result((0..16).map(product).fold(start, |sum, term| sum + term)),
            )
        }
    }
}
