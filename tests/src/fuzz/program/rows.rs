//! Rows of like `f32` operations, as tensor compilers write them. They are long enough to be packed,
//! scheduled and spilled, and their masked loads to be merged.

use super::{Accuracy, Generator};
use gisel::ir::{Align, Operand, ParamFlags, Reg, op};
use gisel::{FloatPredicate, IntPredicate, Type};
use gisel_amdgpu_sim::Arg;

type Row = Vec<Reg>;

/// A multiple of 1/8 near zero, so that few results overflow.
fn moderate(rng: &mut fastrand::Rng) -> [u8; 4] {
    (rng.i32(-20..=20) as f32 / 8.0).to_le_bytes()
}

impl Generator<'_, '_> {
    pub(super) fn rows_of_floats(&mut self) {
        let width = self.pick(&[4, 2, 3, 8]);
        let mut rows = vec![self.new_row(width)];
        for _ in 0..2 + self.below(8) {
            self.row_step(&mut rows, true);
        }
        for _ in 0..2 {
            rows.pop().into_iter().for_each(|row| self.store_row(&row));
        }
        let leading = self.below(self.kernel.params.len() as u32 + 1) as usize;
        self.kernel.params[..leading].iter_mut().for_each(|it| it.flags |= ParamFlags::IN_REG);
    }

    fn row_step(&mut self, rows: &mut Vec<Row>, may_loop: bool) {
        let row = match self.below(12) {
            0..7 => self.row_arithmetic(rows),
            7 => {
                let row = self.row_operand(rows);
                return self.store_row(&row);
            }
            8 => self.row_selects(rows),
            9 if may_loop => self.row_loop(rows),
            _ => self.masked_row(rows),
        };
        rows.push(row);
    }

    fn load_floats(&mut self, count: usize) -> Row {
        let fill = |rng: &mut fastrand::Rng| (0..count).flat_map(|_| moderate(rng)).collect();
        let area = self.input_area(Align::from_log2(4), fill);
        (0..count).map(|index| self.load(area, 4 * index, Type::F32)).collect()
    }

    fn float_argument(&mut self) -> Reg {
        self.value_arguments.push(Arg::Value(moderate(&mut self.rng).into()));
        self.argument(Type::F32)
    }

    fn new_row(&mut self, width: usize) -> Row {
        match self.below(8) {
            0..3 => self.load_floats(width),
            3 => (0..width).map(|_| self.load_floats(1)[0]).collect(),
            4 => vec![self.load_floats(1)[0]; width],
            5 => vec![self.float_argument(); width],
            6 => (0..width).map(|_| self.float_argument()).collect(),
            _ => {
                let bits = u32::from_le_bytes(moderate(&mut self.rng));
                vec![self.splat(Type::F32, &[bits.into()]); width]
            }
        }
    }

    /// A new row or an earlier one, at times in another order or with other signs.
    fn row_operand(&mut self, rows: &[Row]) -> Row {
        let mut row = match self.below(4) {
            0 | 1 => rows[rows.len() - 1].clone(),
            2 => rows[self.below(rows.len() as u32) as usize].clone(),
            _ => self.new_row(rows[0].len()),
        };
        match self.below(12) {
            7 => row.reverse(),
            8 => self.rng.shuffle(&mut row),
            9 => row = vec![self.pick(&row); row.len()],
            10 | 11 => {
                for value in &mut row {
                    let opcode = if self.one_in(8) { op::G_FABS } else { op::G_FNEG };
                    if self.one_in(2) {
                        *value = self.emit(opcode, Type::F32, &[(*value).into()]);
                    }
                }
            }
            _ => {}
        }
        row
    }

    fn row_arithmetic(&mut self, rows: &[Row]) -> Row {
        let opcodes = [op::G_FMA, op::G_FMUL, op::G_FADD, op::G_FSUB, op::G_FMA, op::G_FMAXNUM];
        let opcode = self.pick(&opcodes);
        let count = if opcode == op::G_FMA { 3 } else { 2 };
        let sources: Vec<Row> = (0..count).map(|_| self.row_operand(rows)).collect();
        let mut row = Row::new();
        for index in 0..rows[0].len() {
            let mut uses: Vec<Operand> = sources.iter().map(|row| row[index].into()).collect();
            // Neighbours that depend on each other cannot be packed.
            if self.one_in(16) {
                uses[0] = row.last().map_or(uses[0], |&it| it.into());
            }
            row.push(self.emit(opcode, Type::F32, &uses));
        }
        row
    }

    fn row_selects(&mut self, rows: &[Row]) -> Row {
        let pairs = self.row_operand(rows).into_iter().zip(self.row_operand(rows));
        let choose = |(x, y): (Reg, Reg)| {
            let uses = [FloatPredicate::Olt.into(), x.into(), y.into()];
            let condition = self.emit(op::G_FCMP, Type::I1, &uses);
            self.emit(op::G_SELECT, Type::F32, &[condition.into(), x.into(), y.into()])
        };
        pairs.map(choose).collect()
    }

    /// An `if` for each element. Most have the same condition.
    fn masked_row(&mut self, rows: &[Row]) -> Row {
        let (mut condition, mut row) = (self.load_input(Type::I1), self.row_operand(rows));
        for index in 0..row.len() {
            if self.one_in(8) {
                condition = self.load_input(Type::I1);
            }
            let (head, earlier) = (self.block, row[index.saturating_sub(1)]);
            let [side, join] = [(); 2].map(|()| self.kernel.body.new_block());
            self.effect(op::G_BRCOND, &[condition.into(), side.into(), join.into()]);
            self.block = side;
            let mut taken = self.load_floats(1)[0];
            match self.below(8) {
                6 => taken = self.binary(op::G_FADD, taken, earlier),
                7 => self.store_result(earlier, Accuracy::Exact),
                _ => {}
            }
            self.effect(op::G_BR, &[join.into()]);
            self.block = join;
            let skipped = if self.one_in(8) { earlier } else { row[index] };
            let uses = [skipped.into(), head.into(), taken.into(), side.into()];
            row[index] = self.emit(op::PHI, Type::F32, &uses);
            match self.below(8) {
                5 => row[index] = self.binary(op::G_FMUL, row[index], earlier),
                6 => self.store_result(earlier, Accuracy::Exact),
                7 if index + 1 < row.len() => row[index + 1] = self.load_floats(1)[0],
                _ => {}
            }
        }
        row
    }

    fn row_loop(&mut self, rows: &[Row]) -> Row {
        let (starts, before) = (self.row_operand(rows), self.block);
        let [zero, one] = [0, 1].map(|value| self.splat(Type::I32, &[value]));
        let last = if self.one_in(3) { self.lane_id } else { self.opaque(Type::I32, 2) };
        let header = self.kernel.body.new_block();
        self.effect(op::G_BR, &[header.into()]);
        self.block = header;
        let trip = self.emit(op::PHI, Type::I32, &[]);
        let phis: Row = starts.iter().map(|_| self.emit(op::PHI, Type::F32, &[])).collect();
        let mut inner = [rows, std::slice::from_ref(&phis)].concat();
        for _ in 0..=self.below(4) {
            self.row_step(&mut inner, false);
        }
        let next = self.row_arithmetic(&inner);
        let next_trip = self.binary(op::G_ADD, trip, one);
        let again = self.compare(IntPredicate::Ult, trip, last);
        let (latch, exit) = (self.block, self.kernel.body.new_block());
        self.effect(op::G_BRCOND, &[again.into(), header.into(), exit.into()]);
        let carried = (0..phis.len()).map(|index| (phis[index], starts[index], next[index]));
        for (phi, start, next) in carried.chain([(trip, zero, next_trip)]) {
            let body = &mut self.kernel.body;
            body.set_uses(body.def(phi), &[start.into(), before.into(), next.into(), latch.into()]);
        }
        self.block = exit;
        next
    }

    fn store_row(&mut self, row: &[Reg]) {
        if self.one_in(3) {
            return row.iter().for_each(|&value| self.store_result(value, Accuracy::Exact));
        }
        let uses: Vec<Operand> = row.iter().map(|&value| value.into()).collect();
        let vector = self.emit(op::G_BUILD_VECTOR, Type::F32.times(row.len() as u32), &uses);
        self.store_result(vector, Accuracy::Exact);
    }
}
