//! Registers chosen at run time, by `movrel` instructions or by gfx9's indexing mode.

use super::Machine;
use super::code::Prepared;
use crate::error::{FaultKind, Outcome, stop};
use crate::float::Mode;
use crate::step::Step;
use crate::wave::Wave;
use gisel_amdgpu_isa::{Class, Opcode, Operand, sgpr};

impl Machine<'_> {
    /// The plain instruction that `step` amounts to, if M0 chooses any of its registers.
    pub(super) fn indexed(&self, wave: &Wave, step: &Step) -> Outcome<Option<Prepared>> {
        use Opcode::*;
        let m0 = |low, width| self.require(wave.sgpr(sgpr::M0).field(low, width), "the index");
        let opcode = step.instruction.opcode;
        // The offsets of sources 0 to 2 and of the result.
        let offsets = match opcode {
            SMovrelsB32 | SMovrelsB64 | VMovrelsB32 => [m0(0, 32)?, 0, 0, 0],
            SMovreldB32 | SMovreldB64 | VMovreldB32 => [0, 0, 0, m0(0, 32)?],
            VMovrelsdB32 => [m0(0, 32)?, 0, 0, m0(0, 32)?],
            SMovrelsd2B32 | VMovrelsd2B32 | VSwaprelB32 => [m0(0, 10)?, 0, 0, m0(16, 10)?],
            _ if wave.mode.has(Mode::GPR_INDEXING)
                && matches!(step.class, Class::Valu | Class::Trans) =>
            {
                let (index, enabled) = (m0(0, 8)?, m0(12, 4)?);
                [0, 1, 2, 3].map(|operand| index * (enabled >> operand & 1))
            }
            _ => return Ok(None),
        };
        let mut instruction = step.instruction;
        instruction.opcode = match opcode {
            SMovrelsB32 | SMovreldB32 | SMovrelsd2B32 => SMovB32,
            SMovrelsB64 | SMovreldB64 => SMovB64,
            VMovrelsB32 | VMovreldB32 | VMovrelsdB32 | VMovrelsd2B32 => VMovB32,
            VSwaprelB32 => VSwapB32,
            _ => opcode,
        };
        let operands = instruction.srcs[..3].iter_mut().chain(&mut instruction.defs);
        for (operand, offset) in operands.zip(offsets).filter(|&(_, offset)| offset != 0) {
            let (index, dwords, limit) = match operand {
                Operand::Vgpr { index, dwords } => (index, *dwords, 256),
                Operand::Sgpr { index, dwords } if !step.is_vector() => {
                    (index, *dwords, sgpr::VCC.into())
                }
                _ => continue,
            };
            if u64::from(*index) + offset + u64::from(dwords) > limit {
                return stop(FaultKind::RegisterCount, format!("the index is {offset}"));
            }
            *index += offset as u8;
        }
        Ok(Some(Prepared::new(instruction, step.size, self.code.processor, wave.allocation.wave)))
    }
}
