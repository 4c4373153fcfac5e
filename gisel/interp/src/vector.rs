//! Operations that move elements, regroup bits or reduce a vector.

use crate::value::{pack, unpack};
use crate::{Cause, Operation, Scalar};
use gisel::ir::{Opcode, op};

/// Each reduction, and the operation that it repeats.
const REDUCTIONS: [(Opcode, Opcode); 15] = [
    (op::G_VECREDUCE_ADD, op::G_ADD),
    (op::G_VECREDUCE_MUL, op::G_MUL),
    (op::G_VECREDUCE_AND, op::G_AND),
    (op::G_VECREDUCE_OR, op::G_OR),
    (op::G_VECREDUCE_XOR, op::G_XOR),
    (op::G_VECREDUCE_SMIN, op::G_SMIN),
    (op::G_VECREDUCE_SMAX, op::G_SMAX),
    (op::G_VECREDUCE_UMIN, op::G_UMIN),
    (op::G_VECREDUCE_UMAX, op::G_UMAX),
    (op::G_VECREDUCE_FMIN, op::G_FMINNUM),
    (op::G_VECREDUCE_FMAX, op::G_FMAXNUM),
    (op::G_VECREDUCE_FMINIMUM, op::G_FMINIMUM),
    (op::G_VECREDUCE_FMAXIMUM, op::G_FMAXIMUM),
    (op::G_VECREDUCE_SEQ_FADD, op::G_FADD),
    (op::G_VECREDUCE_SEQ_FMUL, op::G_FMUL),
];

impl Operation<'_> {
    pub(crate) fn across_elements(&self, results: &mut Vec<Scalar>) -> Result<(), Cause> {
        let (body, opcode) = (self.body(), self.opcode());
        if body.defs(self.inst).is_empty() {
            return Err(self.unsupported());
        }
        let ty = self.result_ty(0);
        let width = ty.element_bits();
        let mut elements = self.registers().flatten();
        match opcode {
            op::G_BUILD_VECTOR | op::G_BITCAST | op::G_MERGE_VALUES | op::G_UNMERGE_VALUES => {
                if self.ty(0).element_bits() == width {
                    results.extend(elements.cloned());
                } else {
                    let count = ty.lanes() * body.defs(self.inst).len() as u32;
                    results.extend(unpack(&pack(elements), width, count));
                }
            }
            op::G_EXTRACT_VECTOR_ELT => results.push(match self.index(1) {
                Ok(index) => self.value(0)[index].clone(),
                Err(instead) => instead,
            }),
            op::G_INSERT_VECTOR_ELT => match self.index(2) {
                Ok(index) => {
                    results.extend_from_slice(self.value(0));
                    results[index] = self.scalar(1).clone();
                }
                Err(instead) => results.resize(ty.lanes() as usize, instead),
            },
            op::G_SHUFFLE_VECTOR => {
                let (first, second) = (self.value(0), self.value(1));
                results.extend(self.uses()[2..].iter().map(|index| {
                    let pick = |index| first.get(index).or_else(|| second.get(index - first.len()));
                    let element = usize::try_from(index.imm()).ok().and_then(pick);
                    element.cloned().unwrap_or_else(|| Scalar::undefined(width))
                }));
            }
            _ => {
                let reduction = REDUCTIONS.iter().find(|reduction| reduction.0 == opcode);
                let (&(_, step), first) =
                    reduction.zip(elements.next()).ok_or_else(|| self.unsupported())?;
                let fold = |so_far: Scalar, next| self.apply(step, ty, &[&so_far, next]);
                results.push(elements.try_fold(first.clone(), fold)?);
            }
        }
        Ok(())
    }

    /// The element of the first operand that an operand numbers, or what each result is instead.
    fn index(&self, operand: usize) -> Result<usize, Scalar> {
        let (index, vector) = (self.scalar(operand), self.ty(0));
        if index.poison || index.highest() >= vector.lanes().into() {
            return Err(Scalar::poison(vector.element_bits()));
        }
        let undefined = || Scalar::undefined(vector.element_bits());
        index.to_u64().map(|index| index as usize).ok_or_else(undefined)
    }
}
