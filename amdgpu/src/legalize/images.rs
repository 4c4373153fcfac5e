//! Loads, samples and stores of images.

use super::call::{Arguments, Outcome, WRONG_ARGUMENTS, access, join, tuple};
use crate::target::intrinsics::{MemberKind, member_kind};
use crate::target::opcodes::*;
use gisel::Type;
use gisel::ir::{MemFlags, Operand};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op, Results};
use gisel_amdgpu_isa::{Features, Processor};

const MOST_ADDRESS_WORDS: usize = 4;

pub fn lower(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Outcome<Results> {
    if !processor.has(Features::IMAGES) || processor.has(Features::ALIGNED_VGPRS) {
        return Err("images are not available on this processor");
    }
    let (member, mut arguments) = (op.uses[0], Arguments::of(op));
    let samples = member_kind(op.opcode, member.imm()) == Some(MemberKind::Sample);
    let data = (op.opcode == G_AMDGPU_CALL_IMAGE_STORE).then(|| arguments.value()).transpose()?;
    let mask = arguments.constant(b)?;
    // All end with a descriptor, the reports of failure and the policy. A sample also has a
    // sampler and `unorm`.
    let address_words = arguments.left().checked_sub(if samples { 5 } else { 3 });
    let address_words = address_words.filter(|&words| words > 0).ok_or(WRONG_ARGUMENTS)?;
    let address = (0..address_words).map(|_| arguments.words(b, 1)).collect::<Outcome<Regs>>()?;
    let mut uses = vec![Operand::Reg(arguments.words(b, 8)?)];
    let mut counts_texels = 1;
    if samples {
        uses.push(arguments.words(b, 4)?.into());
        counts_texels = arguments.constant(b)?;
    }
    let (reports_failure, policy) = (arguments.constant(b)?, arguments.constant(b)?);
    arguments.end()?;

    let ty = data.map_or(op.ty, |data| b.ty(data));
    let components = mask.count_ones() as usize;
    if reports_failure != 0 {
        return Err("reports of failed fetches are not available");
    } else if ty.element_bits() != 32 || ty.lanes() > 4 || address_words > MOST_ADDRESS_WORDS {
        return Err("data and addresses must each be up to four values of 32 bits");
    } else if !(0..16).contains(&mask) || components > ty.lanes() as usize {
        return Err("the mask names more components than the data has");
    } else if mask == 0 {
        return if data.is_some() { Err("the mask is empty") } else { Ok(b.undefined(ty).into()) };
    }

    uses.extend([member, Operand::Imm(mask), Operand::Imm(counts_texels), Operand::Imm(policy)]);
    if let Some(data) = data {
        let words = b.words(data);
        uses.push(join(b, &words[..components]).into());
    }
    uses.extend(address.into_iter().map(Operand::Reg));
    let flags = if data.is_some() { MemFlags::STORE } else { MemFlags::LOAD };
    uses.push(access(flags, tuple(components), policy).into());
    if data.is_some() {
        return Ok(b.legal(&Op::new(G_AMDGPU_IMAGE_STORE, Type::I1, &uses)));
    }
    // Each component is a result of its own, so that selection sees which are used.
    let opcode = if samples { G_AMDGPU_IMAGE_SAMPLE } else { G_AMDGPU_IMAGE_LOAD };
    let results = std::iter::repeat_n(Type::I32, components);
    let inst = b.code.inst_of(&Op::new(opcode, Type::I32, &uses), results);
    let mut words: Regs = b.code.body.defined_regs(inst).collect();
    words.resize(ty.lanes() as usize, b.undefined(Type::I32));
    Ok(b.value_from(ty, &words).into())
}
