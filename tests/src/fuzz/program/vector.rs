//! Operations that move elements, regroup bits or reduce a vector.

use super::Generator;
use super::types::FLOATS;
use gisel::Type;
use gisel::ir::{Flags, Opcode, Operand, op};

impl Generator<'_, '_> {
    pub(super) fn across_elements(&mut self) {
        let kind = self.below(12);
        if kind < 3 {
            return self.regroup();
        }
        if kind < 5 {
            return self.reduce();
        }
        let ty = self.choose_type(Type::is_vector, Self::any_element);
        let result = match kind {
            5 => {
                let elements: Vec<Operand> =
                    (0..ty.lanes()).map(|_| self.operand(ty.element()).into()).collect();
                self.emit(op::G_BUILD_VECTOR, ty, &elements)
            }
            6 | 7 => {
                let uses = [self.operand(ty).into(), self.index(ty)];
                self.emit(op::G_EXTRACT_VECTOR_ELT, ty.element(), &uses)
            }
            8 | 9 => {
                let uses =
                    [self.operand(ty).into(), self.operand(ty.element()).into(), self.index(ty)];
                self.emit(op::G_INSERT_VECTOR_ELT, ty, &uses)
            }
            _ => {
                let lanes = self.lane_count(ty);
                let mut uses = vec![self.operand(ty).into(), self.operand(ty).into()];
                let (start, is_run) = (self.below(2 * ty.lanes()), self.one_in(3));
                for lane in 0..lanes {
                    let source = if is_run {
                        (start + lane) % (2 * ty.lanes())
                    } else {
                        self.below(2 * ty.lanes())
                    };
                    let is_undefined = self.one_in(12);
                    self.is_defined &= !is_undefined;
                    uses.push(Operand::Imm(if is_undefined { -1 } else { source.into() }));
                }
                self.emit(op::G_SHUFFLE_VECTOR, ty.times(lanes), &uses)
            }
        };
        self.offer(result);
    }

    fn index(&mut self, vector: Type) -> Operand {
        let ty = if self.one_in(3) { self.int_element() } else { Type::I32 };
        self.bounded(ty, vector.lanes()).into()
    }

    /// A bitcast, a merge or an unmerge.
    fn regroup(&mut self) {
        let ty = self.choose_type(
            |ty| !ty.is_pointer(),
            |this| match this.below(4) {
                0..3 => this.int_element(),
                _ => this.pick(&FLOATS),
            },
        );
        let count = 2 + self.below(3);
        let (opcode, operands, bits, results) = match self.below(8) {
            6 if ty.bits() * count <= 2048 => (op::G_MERGE_VALUES, count, ty.bits() * count, 1),
            7 if ty.bits().is_multiple_of(count) => {
                (op::G_UNMERGE_VALUES, 1, ty.bits() / count, count)
            }
            _ => (op::G_BITCAST, 1, ty.bits(), 1),
        };
        let uses: Vec<Operand> = (0..operands).map(|_| self.operand(ty).into()).collect();
        let Some(to) = self.type_of_size(bits).filter(|&to| to != ty) else {
            return self.offer(uses[0].reg());
        };
        for result in self.instruction(opcode, Flags::empty(), &vec![to; results as usize], &uses) {
            self.offer(result);
        }
    }

    fn reduce(&mut self) {
        let count = op::G_VECREDUCE_SEQ_FMUL.0 - op::G_VECREDUCE_ADD.0 + 1;
        let opcode = Opcode(op::G_VECREDUCE_ADD.0 + self.below(count.into()) as u16);
        let ty = if opcode >= op::G_VECREDUCE_FMIN {
            self.is_defined = false;
            self.choose_type(|ty| ty.is_vector() && ty.is_float(), |this| this.pick(&FLOATS))
        } else {
            self.choose_type(|ty| ty.is_vector() && ty.is_int(), Self::int_element)
        };
        let start = (opcode >= op::G_VECREDUCE_SEQ_FADD).then(|| self.operand(ty.element()).into());
        let uses: Vec<Operand> = start.into_iter().chain([self.operand(ty).into()]).collect();
        let result = self.emit(opcode, ty.element(), &uses);
        self.offer(result);
    }
}
