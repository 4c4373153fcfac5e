//! Lets inline assembly read and write virtual registers where its constraints name physical ones.

use crate::target::assembly::run_of;
use gisel::ir::{Body, Inst, Operand, op};

/// Drops the copies to and from each named register, and gives the statement their values. Its
/// constraints still have the names, so the allocator needs those registers only at the statement.
pub fn fold_named_copies(body: &mut Body) {
    for block in body.blocks() {
        let mut list = std::mem::take(body.insts_mut(block));
        // The positions of the last statement, and of the copies to registers since then.
        let (mut last, mut copies) = (None, Vec::<usize>::new());
        for position in 0..list.len() {
            let inst = list[position];
            match (body.opcode(inst), body.defs(inst), body.uses(inst)) {
                (op::COPY, &[Operand::Phys(to)], [from])
                    if run_of(to).and(from.as_reg()).is_some() =>
                {
                    copies.push(position);
                }
                (op::COPY, &[to @ Operand::Reg(_)], &[from @ Operand::Phys(register)])
                    if let Some(statement) = last.filter(|_| run_of(register).is_some())
                        && let Some(output) =
                            body.defs(list[statement]).iter().position(|&it| it == from) =>
                {
                    list[statement] = with_output(body, list[statement], output, to);
                    list[position] = Inst::NONE;
                }
                (opcode, ..) if opcode.is_inline_asm() => {
                    for copy in copies.drain(..).rev() {
                        let (register, value) =
                            (body.defs(list[copy])[0], body.uses(list[copy])[0]);
                        if let Some(input) =
                            body.uses_mut(inst).iter_mut().find(|it| **it == register)
                        {
                            (*input, list[copy]) = (value, Inst::NONE);
                        }
                    }
                    last = Some(position);
                }
                _ => {}
            }
        }
        list.retain(|&inst| inst != Inst::NONE);
        *body.insts_mut(block) = list;
    }
}

/// A new instruction, since only that becomes the definition of `value`.
fn with_output(body: &mut Body, statement: Inst, output: usize, value: Operand) -> Inst {
    let (mut defs, uses) = (body.defs(statement).to_vec(), body.uses(statement).to_vec());
    defs[output] = value;
    body.new_inst(body.opcode(statement), body.flags(statement), &defs, &uses, body.loc(statement))
}
