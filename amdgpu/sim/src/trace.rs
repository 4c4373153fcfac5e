//! What a trace shows of each instruction.

use crate::bits::{Bits, ones};
use crate::registers::{FIRST_AGPR, SGPR_SLOTS, register_name};
use crate::step::Step;
use crate::wave::Wave;
use gisel_amdgpu_isa::{ImplicitReg, Processor, sgpr};
use std::fmt;

pub(crate) type Tracer<'a> = &'a mut dyn FnMut(&TraceStep);

/// An instruction that a wave has just executed.
///
/// It prints as one line, which ends with the registers written. A VGPR shows its active lanes,
/// or one value if they agree; `?` stands for a hexadecimal digit with an undefined bit.
pub struct TraceStep<'a> {
    processor: &'static Processor,
    pub(crate) wave: &'a Wave,
    pub(crate) step: &'a Step,
    exec: u64,
}

impl<'a> TraceStep<'a> {
    pub(crate) fn new(
        processor: &'static Processor,
        wave: &'a Wave,
        step: &'a Step,
        exec: u64,
    ) -> Self {
        TraceStep { processor, wave, step, exec }
    }

    /// The instruction's address in the code object, as a disassembler shows it.
    pub fn address(&self) -> u64 {
        self.wave.current.into()
    }

    /// The instruction as assembly text.
    pub fn instruction(&self) -> String {
        self.step.instruction.display(self.processor).to_string()
    }

    /// The work-group's id.
    pub fn group(&self) -> [u32; 3] {
        self.wave.group
    }

    /// The wave's number in its work-group.
    pub fn wave(&self) -> u32 {
        self.wave.number
    }

    /// The lanes that were active when the instruction began.
    pub fn exec(&self) -> u64 {
        self.exec
    }
}

fn hexadecimal(bits: Bits, digits: u32) -> String {
    let digit = |place: u32| {
        let value = bits.field(4 * place, 4).get();
        value.and_then(|value| char::from_digit(value as u32, 16)).unwrap_or('?')
    };
    (0..digits).rev().map(digit).collect()
}

impl fmt::Display for TraceStep<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([x, y, z], wave) = (self.group(), self.wave);
        write!(
            f,
            "({x}, {y}, {z}) wave {} {:#x}: {}",
            wave.number,
            wave.current,
            self.instruction()
        )?;
        for &register in &self.step.writes {
            let lanes = ones(self.exec);
            let values: Vec<Bits> = match register {
                FIRST_AGPR.. => {
                    lanes.map(|lane| wave.agpr((register - FIRST_AGPR) as u8, lane)).collect()
                }
                SGPR_SLOTS.. => {
                    lanes.map(|lane| wave.vgpr((register - SGPR_SLOTS) as u8, lane)).collect()
                }
                _ => vec![wave.sgpr(register as u8)],
            };
            let mut values: Vec<_> = values.into_iter().map(|bits| hexadecimal(bits, 8)).collect();
            if values.windows(2).all(|pair| pair[0] == pair[1]) {
                values.truncate(1);
            }
            if !values.is_empty() {
                write!(f, " ; {} = {}", register_name(register), values.join(" "))?;
            }
        }
        let implicit = &self.step.instruction.opcode.info().implicit_defs;
        if implicit.contains(&ImplicitReg::Exec) {
            write!(f, " ; exec = {}", hexadecimal(wave.mask(sgpr::EXEC), wave.lanes() / 4))?;
        }
        if implicit.contains(&ImplicitReg::Scc) {
            write!(f, " ; scc = {}", hexadecimal(wave.scc, 1))?;
        }
        Ok(())
    }
}
