//! What a wave does as a whole: clocks, hardware registers and barriers.

use super::call::Outcome;
use crate::target::isa_facts::IsaFacts;
use crate::target::opcodes::*;
use gisel::ir::{Operand, Reg};
use gisel::legalize::Lowering;
use gisel::rewrite::{Emit, Op, Results};
use gisel::{IntPredicate, Type};
use gisel_amdgpu_isa::{Features, Processor, Pseudo};

/// The low bits of a hardware register.
#[derive(Clone, Copy)]
pub struct Field {
    pub register: i64,
    pub bits: i64,
}

const SHADER_CYCLES: i64 = 29;
const SHADER_CYCLES_HI: i64 = 30;
/// The message that is answered with the time.
const GET_REAL_TIME: i64 = 0x83;

impl Field {
    fn operand(self) -> Operand {
        Operand::Imm((self.bits - 1) << 11 | self.register)
    }

    pub fn read(self, b: &mut Lowering<'_>) -> Reg {
        b.op(G_AMDGPU_S_GETREG, Type::I32, &[self.operand()])
    }

    pub fn write(self, b: &mut Lowering<'_>, value: Reg) {
        b.build(&Op::new(G_AMDGPU_S_SETREG, Type::I1, &[self.operand(), value.into()]));
    }
}

/// `None` for an opcode that is none of this file's.
pub fn lower(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Option<Outcome<Results>> {
    Some(match op.opcode {
        G_AMDGPU_READCYCLECOUNTER => Ok(cycle_counter(b, processor).into()),
        G_AMDGPU_READSTEADYCOUNTER => Ok(steady_counter(b, processor).into()),
        G_AMDGPU_S_BARRIER_SIGNAL | G_AMDGPU_S_BARRIER_SIGNAL_ISFIRST | G_AMDGPU_S_BARRIER_WAIT => {
            split_barrier(b, op)
        }
        G_AMDGPU_S_PREFETCH_DATA | G_AMDGPU_S_BUFFER_PREFETCH_DATA => Ok(Results::NONE),
        G_AMDGPU_DS_GWS_INIT
        | G_AMDGPU_DS_GWS_BARRIER
        | G_AMDGPU_DS_GWS_SEMA_BR
        | G_AMDGPU_DS_GWS_SEMA_V
        | G_AMDGPU_DS_GWS_SEMA_P
        | G_AMDGPU_DS_GWS_SEMA_RELEASE_ALL => match IsaFacts::of(processor).replays_wave_sync {
            true => Ok(b.legal(op)),
            false => Err("this processor may drop it, and it is not retried"),
        },
        _ => return None,
    })
}

fn cycle_counter(b: &mut Lowering<'_>, processor: &Processor) -> Reg {
    let zero = b.constant(Type::I32, 0);
    if IsaFacts::of(processor).has_wide_cycle_counter {
        // If the high word changes meanwhile, the time at which it did is as good an answer.
        let [before, low, high] = [SHADER_CYCLES_HI, SHADER_CYCLES, SHADER_CYCLES_HI]
            .map(|register| Field { register, bits: 32 }.read(b));
        let is_steady = b.icmp(IntPredicate::Eq, before, high);
        let low = b.select(is_steady, low, zero);
        b.merge(low, high)
    } else if processor.has(Features::SHADER_CYCLES) {
        let low = Field { register: SHADER_CYCLES, bits: 20 }.read(b);
        b.merge(low, zero)
    } else {
        b.op(G_AMDGPU_S_MEMTIME, Type::I64, &[])
    }
}

/// Zero stands for a machine with no such clock.
fn steady_counter(b: &mut Lowering<'_>, processor: &Processor) -> Reg {
    if Pseudo::S_MEMREALTIME.is_on(processor) {
        b.op(G_AMDGPU_S_MEMREALTIME, Type::I64, &[])
    } else if Pseudo::S_SENDMSG_RTN_B64.is_on(processor) {
        b.op(G_AMDGPU_S_SENDMSG_RTN, Type::I64, &[Operand::Imm(GET_REAL_TIME)])
    } else {
        b.constant(Type::I64, 0)
    }
}

/// The signal or the wait of a split barrier.
fn split_barrier(b: &mut Lowering<'_>, op: &Op<'_>) -> Outcome<Results> {
    if op.uses[0].imm() as i16 != -1 {
        return Err("only barrier -1, the work-group's, is supported");
    }
    Ok(b.legal(&Op { uses: &[Operand::Imm(-1)], ..*op }))
}
