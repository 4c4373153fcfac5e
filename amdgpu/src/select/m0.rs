//! M0, which holds an operand of some instructions, and the size of the memory that other DS
//! instructions may reach: local memory before gfx9, and region memory everywhere.

use super::source::Source;
use super::{Amdgpu, opcode};
use crate::target::function_info::FunctionInfo;
use crate::target::registers::M0;
use gisel::Result;
use gisel::ir::{Body, Flags, Function, Inst, Operand, Reg};
use gisel::select::Selection;
use gisel_amdgpu_isa::{ImplicitReg, OperandName, Pseudo};

/// The hardware then keeps to the work-group's own local memory.
const NO_LOCAL_LIMIT: i64 = -1;
/// The upper half of M0 is the base of region memory, which stays zero.
const MOST_REGION_BYTES: u16 = u16::MAX;

/// How much region memory `function` may reach.
pub fn region_bytes(function: &Function) -> u16 {
    let bytes = FunctionInfo::of(function).gds_bytes.and_then(|size| size.try_into().ok());
    bytes.unwrap_or(MOST_REGION_BYTES)
}

impl Amdgpu<'_> {
    /// Gives M0 an operand of the root's instruction.
    pub(super) fn move_to_m0(&mut self, cx: &mut Selection, value: Operand) -> Result<()> {
        let from = match Source::of(cx, value).defined() {
            source if source.is_vector(cx) => {
                let mut first = [Reg::NONE];
                self.emit_pseudo(cx, Pseudo::V_READFIRSTLANE_B32, &mut first, &mut [value])?;
                first[0].into()
            }
            Source::Constant(bits) => Operand::Imm((bits as i32).into()),
            Source::Register(from) | Source::Fixed(from) => from,
            Source::Undefined => Operand::Imm(0),
        };
        cx.push(opcode(Pseudo::S_MOV_B32), Flags::empty(), &[Operand::Phys(M0)], &[from]);
        self.m0_is_for = cx.root();
        Ok(())
    }

    /// Sets M0 if `named` is a DS instruction that needs it, and says whether it is one.
    #[inline]
    pub(super) fn set_m0_limit(
        &mut self,
        cx: &mut Selection,
        named: Pseudo,
        variant: Pseudo,
        operands: &[Operand],
    ) -> bool {
        let info = named.info();
        if self.m0_is_for == cx.root() {
            return false;
        }
        let limit = match info.position(OperandName::Gds).map(|at| at - usize::from(info.defs)) {
            Some(at) if operands[at] != Operand::Imm(0) => self.region_bytes.into(),
            Some(_) if variant == named && info.implicit_uses.contains(&ImplicitReg::M0) => {
                NO_LOCAL_LIMIT
            }
            _ => return false,
        };
        self.sets_m0 = true;
        cx.push(opcode(Pseudo::S_MOV_B32), Flags::empty(), &[Operand::Phys(M0)], &[limit.into()]);
        true
    }
}

/// Removes each move that gives M0 the constant that it has from earlier in its block.
pub fn remove_repeated_limits(body: &mut Body) {
    for block in body.blocks() {
        let mut known = None;
        body.retain(block, |body, inst| {
            if !writes_m0(body, inst) {
                return true;
            }
            let is_move = body.opcode(inst) == opcode(Pseudo::S_MOV_B32);
            let value = body.uses(inst).first().and_then(|it| it.as_imm()).filter(|_| is_move);
            std::mem::replace(&mut known, value) != value || value.is_none()
        });
    }
}

fn writes_m0(body: &Body, inst: Inst) -> bool {
    let pseudo = body.opcode(inst).machine_index().and_then(Pseudo::from_index);
    body.defs(inst).contains(&Operand::Phys(M0))
        || body.opcode(inst).is_inline_asm()
        || pseudo == Some(Pseudo::SI_CALL)
        || pseudo.is_some_and(|pseudo| pseudo.info().implicit_defs.contains(&ImplicitReg::M0))
}
