//! Exports, rays, ordered counts, and the changes of a shader's lanes.

use super::call::{Outcome, join, packed_words, spread, tuple};
use crate::target::isa_facts::IsaFacts;
use crate::target::opcodes::*;
use gisel::Type;
use gisel::ir::op::G_ZEXT;
use gisel::ir::{Operand, Reg};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op, Results};
use gisel_amdgpu_isa::{Processor, Pseudo};

/// `None` for another opcode, or for one that is legal as it is.
pub fn lower(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Option<Outcome<Results>> {
    match op.opcode {
        G_AMDGPU_EXP | G_AMDGPU_EXP_COMPR | G_AMDGPU_EXP_ROW => Some(export(b, op, processor)),
        G_AMDGPU_IMAGE_BVH_INTERSECT_RAY => Some(intersect(b, op, processor)),
        G_AMDGPU_KILL | G_AMDGPU_WQM_DEMOTE => {
            b.code.value(op.reg(0)).filter(|&stays| stays != 0).map(|_| Ok(Results::NONE))
        }
        // `llc` moves the definition to the start, where only an argument is known.
        G_AMDGPU_INIT_EXEC_FROM_INPUT => {
            let argument = b.code.body.defined_by(op.reg(0), G_AMDGPU_ARGUMENT_SGPR);
            argument.is_none().then_some(Err("the counts must be an `inreg` argument"))
        }
        _ => None,
    }
}

fn export(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Outcome<Results> {
    let is_compressed = op.opcode == G_AMDGPU_EXP_COMPR;
    let (fields, rest) = op.uses.split_at(2);
    let (sources, flags) = rest.split_at(rest.len() - 2);
    if is_compressed && !IsaFacts::of(processor).compresses_exports {
        return Err("this processor has no compressed exports");
    } else if !(0..64).contains(&fields[0].imm()) || !(0..16).contains(&fields[1].imm()) {
        return Err("a target has six bits, and a mask four");
    } else if b.ty(sources[0].reg()).bits() != 32 {
        return Err("each source must have 32 bits");
    }
    let mut uses = fields.to_vec();
    uses.extend(sources.iter().map(|source| Operand::Reg(b.words(source.reg())[0])));
    uses.resize(fields.len() + 4, b.undefined(Type::I32).into());
    uses.extend_from_slice(flags);
    if op.opcode == G_AMDGPU_EXP_ROW {
        return Ok(b.legal(&Op::new(G_AMDGPU_EXPORT_ROW, Type::I1, &uses)));
    }
    uses.push(Operand::Imm(is_compressed.into()));
    Ok(b.legal(&Op::new(G_AMDGPU_EXPORT, Type::I1, &uses)))
}

/// The descriptor, which is the last argument, and then `address`.
fn ray_operands(b: &mut Lowering<'_>, op: &Op<'_>, address: &[Reg]) -> Vec<Operand> {
    let descriptor = b.words(op.reg(op.uses.len() - 1));
    [&[join(b, &descriptor)], address].concat().into_iter().map(Operand::Reg).collect()
}

fn intersect(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Outcome<Results> {
    let is_one_tuple = Pseudo::IMAGE_BVH_INTERSECT_RAY_sa_gfx10.is_on(processor);
    let (node, ty) = (b.ty(op.reg(0)), b.ty(op.reg(3)));
    if !is_one_tuple && Pseudo::IMAGE_BVH_INTERSECT_RAY_nsa_gfx11.on(processor).is_none() {
        return Err("this processor traces no rays");
    } else if !matches!(node, Type::I32 | Type::I64)
        || ty != Type::F32.times(3) && ty != Type::F16.times(3)
    {
        return Err("a node is an i32 or an i64, and a direction three floats or halves");
    }
    let mut address: Regs = (0..3).flat_map(|index| b.words(op.reg(index))).collect();
    let [direction, inverse] = [3, 4].map(|index| b.lanes(op.reg(index)));
    let lanes = if ty.element() == Type::F16 && !is_one_tuple {
        direction.iter().zip(&inverse).flat_map(|(&low, &high)| [low, high]).collect()
    } else {
        [direction, inverse].concat()
    };
    address.extend(packed_words(b, &lanes));
    let uses = ray_operands(b, op, &address);
    let hits = b.legal(&Op::new(G_AMDGPU_INTERSECT, tuple(4), &uses)).0;
    let words = spread(b, hits);
    Ok(b.value_from(op.ty, &words).into())
}

/// The intersections that also give the ray back, as an instance has transformed it.
pub fn intersect_wide(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    results: &[Type],
    processor: &Processor,
) -> Outcome<Regs> {
    if !Pseudo::IMAGE_BVH8_INTERSECT_RAY_gfx12.is_on(processor) {
        return Err("this processor has no such instruction");
    }
    let mut values: Regs = (0..op.uses.len() - 1).map(|index| op.reg(index)).collect();
    values[2] = b.resize(G_ZEXT, Type::I32, values[2]);
    let address: Regs = values.into_iter().flat_map(|value| b.words(value)).collect();
    let (uses, tuples) = (ray_operands(b, op, &address), [10, 3, 3].map(tuple));
    let given = b.legal_with(&Op::new(G_AMDGPU_INTERSECT_WIDE, tuples[0], &uses), &tuples);
    let value = |(register, &ty)| {
        let words = spread(b, register);
        b.value_from(ty, &words)
    };
    Ok(given.into_iter().zip(results).map(value).collect())
}

/// `ds.ordered.add` or `ds.ordered.swap`, in a function of this calling convention.
pub fn ordered_count(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    convention: &str,
    processor: &Processor,
) -> Outcome<Results> {
    const COUNT_SHIFT: u32 = 24;
    let facts = IsaFacts::of(processor);
    let [mut counter, release, done] = [5, 6, 7].map(|index| op.uses[index].imm());
    let mut control = release | done << 1 | i64::from(op.opcode == G_AMDGPU_DS_ORDERED_SWAP) << 4;
    if facts.orders_several_words {
        let words @ 1..=4 = counter >> COUNT_SHIFT else { return Err("it counts 1 to 4 words") };
        (control, counter) = (control | (words - 1) << 6, counter - (words << COUNT_SHIFT));
    }
    if !(0..64).contains(&counter) {
        return Err("there are 64 counters");
    } else if done > release {
        return Err("a wave that is done must also release the counter");
    }
    let stage = match convention {
        _ if !facts.orders_by_stage => 0,
        "amdgpu_ps" => 1,
        "amdgpu_vs" => 2,
        "amdgpu_gs" => 3,
        "amdgpu_hs" | "amdgpu_ls" | "amdgpu_es" => return Err("this stage has no ordered counts"),
        _ => 0,
    };
    let offset = Operand::Imm((control | stage << 2) << 8 | counter << 2);
    let uses = [b.words(op.reg(0))[0].into(), op.uses[1], offset];
    Ok(b.legal(&Op::new(G_AMDGPU_ORDERED_COUNT, Type::I32, &uses)))
}
