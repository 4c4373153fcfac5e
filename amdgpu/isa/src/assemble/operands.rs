//! Fits the operands of a statement to the slots of its row, and reports what does not fit.

use super::constants::{Number, constant, literal};
use super::expression::within;
use super::statement::{Argument, Statement, Value};
use super::{AssembleError, Result};
use crate::*;

impl Statement<'_> {
    /// The operand that `argument` is in `slot`, apart from its modifiers.
    pub(super) fn operand(&self, argument: &Argument, slot: Slot) -> Result<Operand> {
        let place = argument.token;
        match (&argument.value, slot.kind) {
            (Value::Off, _) => Ok(Operand::None),
            (Value::Label, _) => Ok(Operand::Immediate(0)),
            (&Value::Number(Number::Int(value)), SlotKind::Immediate | SlotKind::Label) => {
                let bits = within(place, value, i16::MIN.into()..=u16::MAX.into())?;
                let is_signed = slot.ty.is_signed();
                Ok(Operand::Immediate(if is_signed {
                    (bits as i16).into()
                } else {
                    (bits as u16).into()
                }))
            }
            (&Value::Number(number), SlotKind::Literal) | (&Value::Literal(number), _) => {
                let bits = self.bits(argument, number, slot.ty)?;
                Ok(match number {
                    Number::Int(value) => Operand::Literal(value as u32),
                    Number::Real(_) => literal(bits, slot.ty),
                })
            }
            (&Value::Number(number), _) => {
                Ok(constant(self.bits(argument, number, slot.ty)?, slot.ty, self.processor))
            }
            (Value::Register(_) | Value::Registers(_), _) => match argument.register() {
                Some(Operand::Sgpr { index: sgpr::NULL, .. }) => {
                    Ok(Operand::Sgpr { index: sgpr::NULL, dwords: slot.ty.dwords(self.wave) })
                }
                Some(register) => Ok(register),
                None => place.invalid("the registers of a list must follow one another"),
            },
        }
    }

    pub(super) fn bits(&self, argument: &Argument, number: Number, ty: ValueType) -> Result<i64> {
        number
            .bits(ty)
            .map_or_else(|| argument.token.invalid("the number does not fit its operand"), Ok)
    }

    /// Whether the instruction has an encoding. An operand that has none is the error's place.
    pub(super) fn check_encoding(
        &self,
        instruction: &Instruction,
        placed: &[(Operand, usize)],
    ) -> Result<()> {
        let Err(EncodeError { cause, .. }) = encode(self.processor, instruction, &mut Vec::new())
        else {
            return Ok(());
        };
        let find =
            |is_it: &dyn Fn(Operand) -> bool| placed.iter().rfind(|it| is_it(it.0)).map(|it| it.1);
        let (name, processor) = (self.mnemonic.text, self.processor.name);
        let (place, message) = match cause {
            EncodeCause::Operand(operand) => (
                find(&|it| it == operand || it.in_other_file() == operand),
                format!("`{name}` cannot take this kind, width or alignment of operand here"),
            ),
            EncodeCause::Literal => (
                find(&|it| matches!(it, Operand::Literal(_))),
                format!("`{name}` cannot take this literal on {processor}"),
            ),
            EncodeCause::Field { field, value } => {
                (None, format!("the field {field:?} of `{name}` cannot hold {value}"))
            }
            _ => (None, format!("`{name}` has no such form on {processor}")),
        };
        Err(AssembleError::invalid(place.unwrap_or(self.mnemonic.offset), message))
    }
}
