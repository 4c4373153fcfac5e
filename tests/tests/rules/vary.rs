//! Other code that an example leads to.

use fastrand::Rng;
use gisel::Loc;
use gisel::ir::{Bank, Block, Body, Flags, Inst, Opcode, Operand, Reg, Type, op};
use gisel::select::example::Built;
use gisel_amdgpu_isa::{Features, Processor};
use gisel_tests::values::{draw, mask};

fn body_of(built: &mut Built) -> &mut Body {
    &mut built.module.functions[built.function].body
}

/// The example with some constants changed, and some inputs made scalar or constant. That probes
/// the edges of guards, and the legalization of operands.
pub fn neighbour(rng: &mut Rng, built: &Built) -> Built {
    let mut neighbour = built.clone();
    let body = body_of(&mut neighbour);
    for inst in body.insts(Block::ENTRY).to_vec() {
        match (body.opcode(inst), rng.u8(..3)) {
            (op::G_CONSTANT | op::G_FCONSTANT, 0 | 1) if inst != built.root => {
                let (ty, old) = (body.ty(body.result(inst)), body.uses(inst)[0].imm() as u64);
                let near = old.wrapping_add_signed(rng.i64(-2..=2)) & mask(ty.bits());
                let new = if rng.bool() { near } else { draw(rng, ty, &[old]) };
                body.uses_mut(inst)[0] = Operand::Imm(new as i64);
            }
            (op::G_ARGUMENT, 0) => body.set_bank(body.result(inst), Bank::Scalar),
            (op::G_ARGUMENT, 1) => make_constant(rng, body, inst),
            _ => {}
        }
    }
    neighbour
}

fn make_constant(rng: &mut Rng, body: &mut Body, argument: Inst) {
    let (reg, ty) = (body.result(argument), body.ty(body.result(argument)));
    let mut operand = Operand::Imm(draw(rng, ty, &[]) as i64);
    let mut opcode = if ty.is_float() { op::G_FCONSTANT } else { op::G_CONSTANT };
    if ty.is_vector() {
        let word = Type::int(ty.bits());
        (opcode, operand) =
            (op::G_BITCAST, insert(body, argument, op::G_CONSTANT, word, operand).into());
    }
    body.set_opcode(argument, opcode);
    body.set_uses(argument, &[operand]);
    body.set_bank(reg, Bank::Scalar);
}

fn insert(body: &mut Body, before: Inst, opcode: Opcode, ty: Type, operand: Operand) -> Reg {
    let (inst, reg) = body.new_value(opcode, ty, &[operand], Loc::UNKNOWN);
    body.set_bank(reg, Bank::Scalar);
    let list = body.insts_mut(Block::ENTRY);
    list.insert(list.iter().position(|&other| other == before).unwrap(), inst);
    reg
}

/// The example, and each way in which `contract` lets a sum in it be fused with a product.
pub fn meanings(built: &Built, processor: &Processor) -> Vec<Built> {
    let mut built = built.clone();
    if !processor.has(Features::IEEE_MODE) {
        ignore_signalling_nans(body_of(&mut built));
    }
    let sums = body_of(&mut built).insts(Block::ENTRY).to_vec().into_iter();
    let fused = sums.flat_map(|sum| [0, 1].map(|index| fuse(built.clone(), sum, index)));
    std::iter::once(built.clone()).chain(fused.flatten()).collect()
}

/// Without an IEEE mode, a minimum or a maximum takes every NaN for a quiet one. No lowering uses
/// what it gives for a signalling NaN.
fn ignore_signalling_nans(body: &mut Body) {
    for inst in body.insts(Block::ENTRY).to_vec() {
        match body.opcode(inst) {
            op::G_FMINNUM_IEEE => body.set_opcode(inst, op::G_FMINIMUMNUM),
            op::G_FMAXNUM_IEEE => body.set_opcode(inst, op::G_FMAXIMUMNUM),
            _ => {}
        }
    }
}

fn fuse(mut built: Built, root: Inst, index: usize) -> Option<Built> {
    let body = body_of(&mut built);
    let contracts = |inst| body.flags(inst).contains(Flags::CONTRACT);
    if !matches!(body.opcode(root), op::G_FADD | op::G_FSUB) || !contracts(root) {
        return None;
    }
    let product = body.uses(root)[index].reg();
    let factors = body.defined_by(product, op::G_FMUL).filter(|_| contracts(body.def(product)))?;
    let mut operands = [factors[0], factors[1], body.uses(root)[1 - index]];
    if body.opcode(root) == op::G_FSUB {
        let subtracted = &mut operands[if index == 0 { 2 } else { 0 }];
        *subtracted = insert(body, root, op::G_FNEG, body.ty(product), *subtracted).into();
    }
    body.set_opcode(root, op::G_FMA);
    body.set_uses(root, &operands);
    Some(built)
}
