//! Moves from and to the VGPR that an index chooses: by `v_movrel`, or on gfx9 in its indexing mode.

use super::code::{Op, Span, instruction, sgprs, vgpr};
use crate::target::registers;
use gisel::Loc;
use gisel::ir::{self, Bank};
use gisel_amdgpu_isa::{Encoding, Features, Opcode, Operand, Processor, sgpr};
use smallvec::{SmallVec, smallvec};

/// The bits of `s_set_gpr_idx_on` that add the index to source 0 and to the result.
const INDEX_SOURCE: i32 = 1;
const INDEX_RESULT: i32 = 8;

/// The instructions of an `SI_INDIRECT_SRC` or an `SI_INDIRECT_DST` with these operands.
pub fn expand(
    processor: &Processor,
    operands: &[ir::Operand],
    loc: Loc,
) -> Option<SmallVec<[Op; 3]>> {
    let numbers = |position: usize, bank| match *operands.get(position)? {
        ir::Operand::Phys(reg) => registers::numbers(reg).filter(|it| it.0 == bank).map(|it| it.1),
        _ => None,
    };
    let (result, tuple) = (numbers(0, Bank::Vector)?, numbers(1, Bank::Vector)?);
    let index = sgprs(numbers(2, Bank::Scalar)?.start as u8, 1);
    (operands[3] == ir::Operand::Imm(0)).then_some(())?;
    let writes = result.len() > 1;
    let source = if writes { numbers(4, Bank::Vector)?.start } else { tuple.start };
    let mov = |opcode| {
        let (to, from) = ([vgpr(result.start as u8)], [vgpr(source as u8)]);
        let mut op = Op::new(instruction(opcode, Encoding::Vop1, &to, &from), loc);
        op.reach(Span::new(Span::VGPRS.start + tuple.start as u16, tuple.len() as u16), writes);
        op
    };
    Some(if processor.has(Features::MOVREL) {
        let set = instruction(Opcode::SMovB32, Encoding::Sop1, &[sgprs(sgpr::M0, 1)], &[index]);
        smallvec![
            Op::new(set, loc),
            mov(if writes { Opcode::VMovreldB32 } else { Opcode::VMovrelsB32 })
        ]
    } else {
        let mode = Operand::Immediate(if writes { INDEX_RESULT } else { INDEX_SOURCE });
        let on = instruction(Opcode::SSetGprIdxOn, Encoding::Sopc, &[], &[index, mode]);
        let off = instruction(Opcode::SSetGprIdxOff, Encoding::Sopp, &[], &[]);
        smallvec![Op::new(on, loc), mov(Opcode::VMovB32), Op::new(off, loc)]
    })
}
