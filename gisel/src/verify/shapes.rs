//! Checks an instruction against its row in the opcode table.

use super::{Check, require};
use crate::ir::{Body, Inst, OpcodeInfo, Operand, Props, Shape, Type, op};

/// The types that an instruction's letters have taken so far.
struct Letters {
    bound: [Option<Type>; 11],
    is_elementwise: bool,
    /// In an elementwise instruction, the first type that was seen.
    model: Option<Type>,
}

#[inline]
pub(super) fn check_shapes(body: &Body, inst: Inst) -> Check {
    let info = body.info(inst);
    let is_elementwise = info.props.contains(Props::ELEMENTWISE);
    if is_elementwise && is_all_of_one_type(body, inst, info) {
        return Ok(());
    }
    let mut letters = Letters { bound: [None; 11], is_elementwise, model: None };
    letters.check_all(body, inst, "result", info.defs, body.defs(inst))?;
    letters.check_all(body, inst, "operand", info.uses, body.uses(inst))?;
    if let [.., Some(vector), Some(element)] = letters.bound {
        require!(vector.element() == element, "needs an element of {vector}, not {element}");
    }
    Ok(())
}

/// Whether an elementwise row has just one letter, as most have, and the instruction fits it.
#[inline]
fn is_all_of_one_type(body: &Body, inst: Inst, info: &OpcodeInfo) -> bool {
    let (&[letter], &[Operand::Reg(result)]) = (info.defs, body.defs(inst)) else { return false };
    let (ty, uses) = (body.ty(result), body.uses(inst));
    let fits = |(shape, operand): (&Shape, &Operand)| {
        *shape == letter && matches!(*operand, Operand::Reg(reg) if body.ty(reg) == ty)
    };
    (letter == Shape::I && ty.is_int() || letter == Shape::F && ty.is_float())
        && uses.len() == info.uses.len()
        && info.uses.iter().zip(uses).all(fits)
}

impl Letters {
    #[inline]
    fn check_all(
        &mut self,
        body: &Body,
        inst: Inst,
        role: &str,
        shapes: &[Shape],
        operands: &[Operand],
    ) -> Check {
        let is_open = matches!(shapes.last(), Some(Shape::Rest));
        let count = shapes.len() - usize::from(is_open);
        if operands.len() != count && !(is_open && operands.len() > count) {
            let least = if is_open { "at least " } else { "" };
            let plural = if count == 1 { "" } else { "s" };
            return Err(format!("needs {least}{count} {role}{plural}, not {}", operands.len()));
        }
        for (index, (&shape, &operand)) in shapes[..count].iter().zip(operands).enumerate() {
            let fits = match (shape, operand) {
                (Shape::B, Operand::Reg(reg)) if body.opcode(inst) == op::G_SELECT => {
                    body.ty(reg) == Type::I1 || self.admits(shape, body.ty(reg))
                }
                (_, Operand::Reg(reg)) => self.admits(shape, body.ty(reg)),
                (Shape::Imm, Operand::Imm(_))
                | (Shape::Label, Operand::Block(_))
                | (Shape::IntCondition, Operand::IntPredicate(_))
                | (Shape::FloatCondition, Operand::FloatPredicate(_))
                | (Shape::Mem, Operand::Mem(_))
                | (Shape::Global, Operand::Global(_))
                | (Shape::Function, Operand::Function(_))
                | (Shape::Slot, Operand::Slot(_)) => true,
                _ => false,
            };
            if !fits {
                let found = operand.as_reg().map(|reg| format!(", not {}", body.ty(reg)));
                let (wanted, found) = (self.describe(shape), found.unwrap_or_default());
                return Err(format!("needs {wanted} as {role} {}{found}", index + 1));
            }
        }
        Ok(())
    }

    /// Whether a register of type `ty` fits `shape`, whose letter then stands for that type.
    #[inline]
    fn admits(&mut self, shape: Shape, ty: Type) -> bool {
        let slot = letter_slot(shape);
        if let Some(bound) = slot.and_then(|slot| self.bound[slot]) {
            return bound == ty;
        }
        let has_kind = match shape {
            Shape::I | Shape::J => ty.is_int(),
            Shape::F | Shape::G => ty.is_float(),
            Shape::P | Shape::Q => ty.is_pointer(),
            Shape::B => ty.element() == Type::I1,
            Shape::X | Shape::Y | Shape::Z | Shape::E => true,
            Shape::V => ty.is_vector(),
            Shape::Is(wanted) => return ty == wanted,
            Shape::Words(words) => return ty != Type::I1 && ty.bits().div_ceil(32) == words,
            _ => false,
        };
        let has_lanes = if self.is_elementwise {
            self.model.get_or_insert(ty).with_element(ty) == ty
        } else {
            !ty.is_vector() || matches!(shape, Shape::X | Shape::Y | Shape::Z | Shape::V)
        };
        if let Some(slot) = slot.filter(|_| has_kind && has_lanes) {
            self.bound[slot] = Some(ty);
        }
        has_kind && has_lanes
    }

    #[cold]
    fn describe(&self, shape: Shape) -> String {
        if let Some(ty) = letter_slot(shape).and_then(|slot| self.bound[slot]) {
            return ty.to_string();
        }
        let element = match shape {
            Shape::Is(ty) => return ty.to_string(),
            Shape::Words(words) => return format!("a value of up to {} bits", 32 * words),
            Shape::I | Shape::J => "an integer",
            Shape::F | Shape::G => "a float",
            Shape::P | Shape::Q => "a pointer",
            Shape::B => "i1",
            Shape::X | Shape::Y | Shape::Z | Shape::Rest => "a value",
            Shape::V => "a vector",
            Shape::E => "a scalar",
            Shape::Imm => "an immediate",
            Shape::Label => "a block",
            Shape::IntCondition => "an integer predicate",
            Shape::FloatCondition => "a float predicate",
            Shape::Mem => "a memory operand",
            Shape::Global => "a variable",
            Shape::Function => "a function",
            Shape::Slot => "a stack slot",
        };
        let is_value = letter_slot(shape).is_some() || shape == Shape::B;
        match self.model.filter(|model| model.is_vector() && is_value) {
            Some(model) => format!("{element} in each of {} elements", model.lanes()),
            None => element.into(),
        }
    }
}

#[inline]
fn letter_slot(shape: Shape) -> Option<usize> {
    Some(match shape {
        Shape::I => 0,
        Shape::J => 1,
        Shape::F => 2,
        Shape::G => 3,
        Shape::P => 4,
        Shape::Q => 5,
        Shape::X => 6,
        Shape::Y => 7,
        Shape::Z => 8,
        Shape::V => 9,
        Shape::E => 10,
        _ => return None,
    })
}
