//! Emits a pseudo whose name is put together from parts, with operands given by their names.

use super::Amdgpu;
use gisel::ir::{Operand, Reg};
use gisel::select::Selection;
use gisel::{Error, Result};
use gisel_amdgpu_isa::{OperandKind, OperandName, Pseudo};
use smallvec::SmallVec;

impl Amdgpu<'_> {
    /// This processor's variant of the pseudo whose name has these parts.
    pub(super) fn pseudo_named(&self, cx: &Selection, parts: &[&str]) -> Result<Pseudo> {
        let name = parts.concat();
        Pseudo::from_name(&name).and_then(|pseudo| pseudo.on(self.processor)).ok_or_else(|| {
            Error::unsupported(cx.loc(), format!("{} has no {name}", self.processor.name))
        })
    }

    /// Fields that are not given take their defaults, and operands that the pseudo lacks are left
    /// out. It gets the root's memory operand. Returns the result, which may be given as `NONE`.
    pub(super) fn emit_named(
        &mut self,
        cx: &mut Selection,
        pseudo: Pseudo,
        result: Reg,
        given: &[(OperandName, Operand)],
    ) -> Result<Reg> {
        let (info, mut results) = (pseudo.info(), [result]);
        let mut operands = SmallVec::<[Operand; 16]>::new();
        for slot in &info.operands[info.defs.into()..] {
            operands.push(match (given.iter().find(|it| it.0 == slot.name), slot.kind) {
                (Some(&(_, Operand::Reg(reg))), _) => cx.storage(reg).into(),
                (Some(&(_, operand)), _) => operand,
                (None, OperandKind::Field { default }) => Operand::Imm(default.into()),
                (None, _) => {
                    let cause = format!("{pseudo:?} is given no {}", slot.name.name());
                    return Err(Error::internal(cx.loc(), cause));
                }
            });
        }
        operands.extend(cx.mem().map(Operand::Mem));
        self.emit_pseudo(cx, pseudo, &mut results[..info.defs.into()], &mut operands)?;
        Ok(results[0])
    }
}

/// The error for legal code, read as text, that the Legalizer would not have made.
pub fn malformed(cx: &Selection) -> Error {
    let name = cx.body.info(cx.root()).name;
    Error::invalid(cx.loc(), format!("no instruction takes these operands of {name}"))
}
