//! SGPRs that the VALU has read, and of which it may keep a stale copy.

use super::facts::{SA_SDST, VA_SDST, VA_VCC, is_salu, is_valu, sources, waits_for};
use super::{Found, table};
use crate::registers::registers;
use crate::step::Step;
use gisel_amdgpu_isa::{Class, Encoding, Opcode, Operand, sgpr};

const VCC: u128 = 3 << sgpr::VCC;

/// A bit for each SGPR. M0 and EXEC have paths of their own.
fn set_of(registers: impl Iterator<Item = usize>) -> u128 {
    let sgprs = registers.filter(|&register| register < sgpr::M0.into());
    sgprs.fold(0, |set, register| set | 1 << register)
}

/// SGPRs that are not yet safe to read.
#[derive(Clone, Default)]
struct Unsettled {
    set: u128,
    /// Each write's registers and address.
    writes: Vec<(u128, u32)>,
}

impl Unsettled {
    fn add(&mut self, set: u128, address: u32) {
        if set != 0 {
            self.remove(set);
            self.set |= set;
            self.writes.push((set, address));
        }
    }

    fn remove(&mut self, set: u128) {
        if self.set & set != 0 {
            self.set &= !set;
            self.writes.iter_mut().for_each(|(written, _)| *written &= !set);
            self.writes.retain(|&(written, _)| written != 0);
        }
    }

    /// The address of an unsettled write to one of `set`.
    fn writer(&self, set: u128) -> Option<u32> {
        self.writes.iter().find(|(written, _)| written & set != 0).map(|&(_, address)| address)
    }
}

/// The writes to SGPRs that the VALU may hold, until a wait settles them.
#[derive(Clone, Default)]
struct Writes {
    by_salu: Unsettled,
    by_valu: Unsettled,
}

impl Writes {
    /// Applies `step` as a wait, and gives the write that it reads too early, with the cure.
    fn read_too_early(&mut self, step: &Step, reads: u128) -> Option<(u32, String)> {
        if waits_for(step, SA_SDST) {
            self.by_salu.remove(u128::MAX);
        }
        for (field, set) in [(VA_VCC, VCC), (VA_SDST, !VCC)] {
            // To read any SGPR, the SALU waits for all that the VALU is writing.
            if waits_for(step, field) || is_salu(step) && reads & set != 0 {
                self.by_valu.remove(set);
            }
        }
        let unsettled = [
            (self.by_salu.writer(reads), "sa_sdst"),
            (self.by_valu.writer(reads & VCC), "va_vcc"),
            (self.by_valu.writer(reads), "va_sdst"),
        ];
        let first = unsettled.into_iter().find_map(|(writer, counter)| Some((writer?, counter)));
        first.map(|(writer, counter)| (writer, format!("a wait for {counter}(0)")))
    }

    fn add(&mut self, step: &Step, written: u128, address: u32) {
        let (own, other) = match is_valu(step) {
            true => (&mut self.by_valu, &mut self.by_salu),
            false => (&mut self.by_salu, &mut self.by_valu),
        };
        own.add(written, address);
        // VCC has one latest writer, whichever half that wrote.
        other.remove(if written & VCC != 0 { written | VCC } else { written });
    }
}

/// The SGPRs that an ALU instruction reads and writes. Memory instructions have no part in this.
fn alu_registers(step: &Step) -> [u128; 2] {
    match is_salu(step) || is_valu(step) {
        true => [&step.reads, &step.writes].map(|registers| set_of(registers.iter().copied())),
        false => [0; 2],
    }
}

/// gfx11 in wave64: the VALU reads a lane mask, which is then overwritten and read again.
#[derive(Clone, Default)]
pub struct LaneMasks {
    read: u128,
    writes: Writes,
}

impl LaneMasks {
    pub fn advance(&mut self, step: &Step, address: u32) -> Result<(), Found> {
        let [reads, writes] = alu_registers(step);
        if let Some((earlier, cure)) = self.writes.read_too_early(step, reads) {
            let name = "a lane mask that the VALU has read is written and read again";
            return Err(Found { name, source: table::LLVM, earlier, cure });
        }
        self.writes.add(step, writes & self.read, address);
        // LLVM does not follow a mask into or out of a call, so its code breaks the rule there.
        let leaves = matches!(step.instruction.opcode, Opcode::SSwappcB64 | Opcode::SSetpcB64);
        self.read &= if leaves || waits_for(step, SA_SDST) { 0 } else { !writes };
        // Any other scalar source takes the place of the masks read so far.
        let is_scalar =
            |source| matches!(source, Operand::Literal(_) | Operand::Sgpr { index: sgpr::M0, .. });
        if matches!(step.instruction.opcode, Opcode::VDivFmasF32 | Opcode::VDivFmasF64) {
            self.read = VCC;
        } else if is_valu(step) && (reads != 0 || step.instruction.srcs.into_iter().any(is_scalar))
        {
            let masks = sources(step).filter(|&(_, is_mask)| is_mask);
            self.read = set_of(masks.flat_map(|(mask, _)| registers(mask)));
        }
        Ok(())
    }
}

/// gfx12: once the VALU has read either SGPR of a pair, each new value of either needs a wait.
#[derive(Clone, Default)]
pub struct ReadPairs {
    read: u128,
    writes: Writes,
}

impl ReadPairs {
    pub fn advance(&mut self, step: &Step, address: u32) -> Result<(), Found> {
        use Encoding::{Mimg, Mtbuf, Mubuf, Vsample};
        const EVEN: u128 = u128::MAX / 3;
        // The manual has no exceptions. LLVM knows of instructions that wait by themselves.
        if step.class == Class::Smem
            || matches!(step.instruction.encoding, Mubuf | Mtbuf | Mimg | Vsample)
        {
            self.writes = Writes::default();
        }
        let [reads, writes] = alu_registers(step);
        if let Some((earlier, cure)) = self.writes.read_too_early(step, reads) {
            let name = "an SGPR of a pair that the VALU has read is written and read again";
            return Err(Found { name, source: "RDNA4 manual, 5.7", earlier, cure });
        }
        if is_valu(step) {
            self.read |= ((reads | reads >> 1) & EVEN) * 3;
        }
        // LLVM's callees read their return address with no wait.
        if step.instruction.opcode != Opcode::SSwappcB64 {
            self.writes.add(step, writes & self.read, address);
        }
        Ok(())
    }
}
