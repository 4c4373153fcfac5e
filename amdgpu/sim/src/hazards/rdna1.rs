//! The hazards of gfx1010 to gfx1013 in which a write overtakes an earlier read. No count of wait
//! states ends them.

use super::Found;
use super::facts::{
    SA_SDST, immediate, is_scalar, is_valu, is_vector_memory, waits_for, writes_exec,
};
use super::sequences::found;
use crate::step::Step;
use gisel_amdgpu_isa::Opcode::*;
use gisel_amdgpu_isa::{Class, Generation, ImplicitReg, Processor, Traits, WaitCounts, sgpr};

/// The field of `s_waitcnt_depctr` for the sources of vector memory.
const VM_VSRC: u32 = 0x001c;
const EXEC: u128 = 0b11 << sgpr::EXEC;

/// Whether it is one of gfx1010 to gfx1013, or stands for them.
pub fn is_rdna1(processor: &Processor) -> bool {
    processor.name.starts_with("gfx101") || processor.name == "gfx10-1-generic"
}

/// How far a hazard is followed. LLVM 22 looks at one function, and at the results that an
/// instruction names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Llvm,
    Aco,
}

/// A bit for each scalar register among `registers`.
fn scalars(registers: &[usize]) -> u128 {
    registers.iter().filter(|it| is_scalar(it)).fold(0, |bits, register| bits | 1 << register)
}

fn scalars_read(step: &Step) -> u128 {
    let unnamed = &step.instruction.opcode.info().implicit_uses;
    let bits = |register, bits: u128| if unnamed.contains(&register) { bits } else { 0 };
    scalars(&step.reads) | bits(ImplicitReg::Exec, EXEC) | bits(ImplicitReg::M0, 1 << sgpr::M0)
}

fn is_jump(step: &Step) -> bool {
    matches!(step.instruction.opcode, SSetpcB64 | SSwappcB64 | SCallB64)
}

/// Whether it waits until `vmcnt`, `lgkmcnt` and `vscnt` are zero.
fn drained(step: &Step) -> [bool; 3] {
    let WaitCounts { vm, lgkm, .. } = WaitCounts::decode(Generation::Gfx10, immediate(step) as u16);
    let is_zero = immediate(step) == 0 && step.reads.is_empty();
    match step.instruction.opcode {
        SWaitcnt => [vm == 0, lgkm == 0, false],
        SWaitcntVmcnt => [is_zero, false, false],
        SWaitcntLgkmcnt => [false, is_zero, false],
        SWaitcntVscnt => [false, false, is_zero],
        opcode => [opcode == SWaitIdle; 3],
    }
}

/// Scalar registers that instructions may not have read yet, with the address of the latest of those.
#[derive(Clone, Copy, Default)]
struct Unread {
    registers: u128,
    reader: u32,
}

impl Unread {
    fn add(&mut self, step: &Step, address: u32) {
        *self = Unread { registers: self.registers | scalars_read(step), reader: address };
    }
}

/// What vector memory has to read, by the counters of [`drained`].
#[derive(Clone, Default)]
pub struct VectorReads([Unread; 3]);

impl VectorReads {
    pub fn advance(&mut self, step: &Step, address: u32, reach: Reach) -> Result<(), Found> {
        let waits_for_all = step.instruction.opcode == SWaitcnt && immediate(step) == 0;
        if is_valu(step)
            || waits_for(step, VM_VSRC)
            || reach == Reach::Llvm && (waits_for_all || is_jump(step))
        {
            *self = VectorReads::default();
        } else if is_vector_memory(step) {
            let (is_local, loads) = (step.class == Class::Lds, !step.writes.is_empty());
            let counters = [!is_local && loads, step.class != Class::Vmem, !is_local && !loads];
            let counted = self.0.iter_mut().zip(counters).filter(|it| it.1);
            counted.for_each(|(unread, _)| unread.add(step, address));
        } else {
            let unnamed = if reach == Reach::Aco && writes_exec(step) { EXEC } else { 0 };
            let written = scalars(&step.writes) | unnamed;
            for (unread, is_drained) in self.0.iter_mut().zip(drained(step)) {
                if is_drained {
                    *unread = Unread::default();
                } else if unread.registers & written != 0 {
                    let name = "the scalar unit overwrites a register that vector memory reads";
                    return found(name, unread.reader, "a wait for vm_vsrc(0)");
                }
            }
        }
        Ok(())
    }
}

/// What scalar memory has to read.
#[derive(Clone, Default)]
pub struct ScalarReads(Unread);

impl ScalarReads {
    pub fn advance(&mut self, step: &Step, address: u32) -> Result<(), Found> {
        let is_scalar_work = step.class == Class::Salu
            || is_jump(step)
            || matches!(step.instruction.opcode, SGetregB32 | SSetregB32 | SSetregImm32B32);
        if step.class == Class::Smem {
            self.0.add(step, address);
        } else if is_scalar_work || drained(step)[1] {
            self.0 = Unread::default();
        } else if is_valu(step) && self.0.registers & scalars(&step.writes) != 0 {
            let name = "the VALU overwrites an SGPR that a scalar load reads";
            return found(name, self.0.reader, "an instruction of the scalar ALU between them");
        }
        Ok(())
    }
}

/// The address of an instruction outside the VALU that may not have read EXEC yet.
#[derive(Clone, Default)]
pub struct ExecRead(Option<u32>);

impl ExecRead {
    pub fn advance(&mut self, step: &Step, address: u32) -> Result<(), Found> {
        match (is_valu(step), self.0) {
            (true, Some(earlier)) if writes_exec(step) => {
                let name = "the VALU overwrites EXEC, which another unit reads";
                return found(name, earlier, "a wait for sa_sdst(0)");
            }
            (true, _) => {
                let writes_mask = step.instruction.opcode.info().masks[0].is_some();
                self.0.take_if(|_| writes_mask || scalars(&step.writes) != 0);
            }
            _ if scalars_read(step) & EXEC != 0 => self.0 = Some(address),
            _ if waits_for(step, SA_SDST) => self.0 = None,
            _ => {}
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Access {
    is_local: bool,
    address: u32,
    precedes_branch: bool,
}

/// The latest access of LDS or of vector memory, unless stores have been waited for since.
#[derive(Clone, Default)]
pub struct LastAccess(Option<Access>);

impl LastAccess {
    pub fn advance(&mut self, step: &Step, address: u32, reach: Reach) -> Result<(), Found> {
        // LLVM takes a flat access for one of vector memory, and ACO for one of neither kind.
        if is_vector_memory(step) && (step.class != Class::Flat || reach == Reach::Llvm) {
            let is_local = step.class == Class::Lds;
            let earlier = self.0.replace(Access { is_local, address, precedes_branch: false });
            if let Some(earlier) =
                earlier.filter(|it| it.precedes_branch && it.is_local != is_local)
            {
                let name = "a branch stands between an access of LDS and one of vector memory";
                return found(name, earlier.address, "a wait for vscnt(0)");
            }
        } else if drained(step)[2] || is_jump(step) && reach == Reach::Llvm {
            self.0 = None;
        } else if let Some(access) = &mut self.0 {
            let is_branch = step.instruction.opcode.info().traits.contains(Traits::BRANCH);
            access.precedes_branch |= is_branch || is_jump(step);
        }
        Ok(())
    }
}
