//! The waits that a program has written itself. What they wait for needs no second wait.

use super::{ANY, EXPORT, LOAD, LOCAL, SAMPLE, SCALAR, STORE, Wait};
use gisel_amdgpu_isa::{Features, Instruction, Opcode, Operand, Processor, WaitCounts, sgpr};

impl Wait {
    /// What `instruction` is known to wait for.
    pub(super) fn of(instruction: &Instruction, processor: &Processor) -> Wait {
        use Opcode::*;
        let field = match instruction.srcs {
            [Operand::Immediate(field), ..]
            | [Operand::Sgpr { index: sgpr::NULL, .. }, Operand::Immediate(field), ..] => {
                field as u16
            }
            _ => return Wait::NONE,
        };
        let ([high, low], whole) = (field.to_be_bytes(), u8::try_from(field).unwrap_or(ANY));
        let WaitCounts { vm, exp, lgkm } = WaitCounts::decode(processor.generation, field);
        let counts: &[(usize, u8)] = match instruction.opcode {
            SWaitcnt if !processor.has(Features::SPLIT_WAITS) => {
                &[(LOAD, vm), (LOCAL, lgkm), (EXPORT, exp)]
            }
            SWaitLoadcnt | SWaitcntVmcnt => &[(LOAD, whole)],
            SWaitStorecnt | SWaitcntVscnt => &[(STORE, whole)],
            SWaitDscnt | SWaitcntLgkmcnt => &[(LOCAL, whole)],
            SWaitKmcnt => &[(SCALAR, whole)],
            SWaitSamplecnt => &[(SAMPLE, whole)],
            SWaitLoadcntDscnt => &[(LOAD, high), (LOCAL, low)],
            SWaitStorecntDscnt => &[(STORE, high), (LOCAL, low)],
            _ => &[],
        };
        let mut wait = Wait::NONE;
        counts.iter().for_each(|&(counter, count)| wait.0[counter] = count);
        wait
    }
}
