//! Just enough control flow to give phis and switches every type.

use super::Generator;
use gisel::ir::{Block, Operand, Reg, op};
use gisel::{IntPredicate, Type};

impl Generator<'_, '_> {
    pub(super) fn control(&mut self, depth: u32) {
        let ty = self.any_type();
        let result = if self.one_in(3) { self.repeat(ty, depth) } else { self.branch(ty, depth) };
        self.known.push(super::Known { reg: result, is_defined: false, is_used: false });
    }

    /// An operation in the current block and a value of `ty` after it. Its results end with it.
    fn arm(&mut self, ty: Type, first: usize, depth: u32) -> Reg {
        self.operation(depth);
        let value = self.operand(ty);
        self.keep_results(first);
        value
    }

    /// A branch or a switch around one arm.
    fn branch(&mut self, ty: Type, depth: u32) -> Reg {
        let skipped = self.operand(ty);
        let is_switch = self.one_in(3);
        let tested = if is_switch { self.int_element() } else { Type::I1 };
        let condition = self.defined_operand(tested);
        let (head, arm) = (self.block, self.kernel.body.new_block());
        self.block = arm;
        let taken = self.arm(ty, self.known.len(), depth);
        let (tail, join) = (self.block, self.kernel.body.new_block());
        self.effect(op::G_BR, &[join.into()]);

        self.block = head;
        if is_switch {
            let [zero, all_ones] =
                [0, u64::MAX].map(|word| Operand::from(self.splat(tested, &[word; 16])));
            self.effect(
                op::G_SWITCH,
                &[condition.into(), arm.into(), zero, join.into(), all_ones, join.into()],
            );
        } else {
            self.effect(op::G_BRCOND, &[condition.into(), arm.into(), join.into()]);
        }
        self.block = join;
        self.emit(op::PHI, ty, &[skipped.into(), head.into(), taken.into(), tail.into()])
    }

    /// A loop that carries a value, and that each lane goes round once more than the lane before.
    fn repeat(&mut self, ty: Type, depth: u32) -> Reg {
        let (start, zero, one) =
            (self.operand(ty), self.splat(Type::I32, &[0]), self.splat(Type::I32, &[1]));
        let (before, header): (Block, Block) = (self.block, self.kernel.body.new_block());
        self.effect(op::G_BR, &[header.into()]);
        self.block = header;
        let (carried, trip) = (self.emit(op::PHI, ty, &[]), self.emit(op::PHI, Type::I32, &[]));
        let first = self.known.len();
        self.known.push(super::Known { reg: carried, is_defined: false, is_used: false });
        let next = self.arm(ty, first, depth);

        let next_trip = self.binary(op::G_ADD, trip, one);
        let last = if self.one_in(2) { one } else { self.lane_id };
        let again =
            self.emit(op::G_ICMP, Type::I1, &[IntPredicate::Ult.into(), trip.into(), last.into()]);
        let (latch, exit) = (self.block, self.kernel.body.new_block());
        self.effect(op::G_BRCOND, &[again.into(), header.into(), exit.into()]);
        let body = &mut self.kernel.body;
        for (phi, entering, returning) in [(carried, start, next), (trip, zero, next_trip)] {
            body.set_uses(
                body.def(phi),
                &[entering.into(), before.into(), returning.into(), latch.into()],
            );
        }
        self.block = exit;
        if self.one_in(2) { carried } else { next }
    }
}
