//! Has the hardware preload a kernel's first arguments into user SGPRs, if they are `inreg`.

use super::instructions::pseudo_of;
use crate::Target;
use crate::target::abi::{Abi, Input};
use crate::target::function_info::{FunctionInfo, Os};
use crate::target::kernarg;
use crate::target::registers::{self, sgprs};
use gisel::Result;
use gisel::ir::{
    Bank, Block, Body, Flags, Function, Inst, Operand, ParamFlags, Reg, SideTable, SubReg, Type, op,
};
use gisel_amdgpu_isa::Opcode;
use std::ops::Range;

const MOST_USER_SGPRS: u16 = 16;

/// The loads stay, for the words that are not preloaded. The allocator drops those that nothing reads.
pub fn run(target: &Target, function: &mut Function) -> Result<()> {
    let asked = words_asked_for(function)?;
    if asked == 0 {
        return Ok(());
    }
    let abi = Abi::new(function, target.processor, target.wave);
    let Some(pointer) = abi.place(Input::KernargPtr) else { return Ok(()) };
    let (first, body) = (abi.user_sgprs, &mut function.body);
    let count = asked.min(MOST_USER_SGPRS - first);
    tracing::debug!(asked, count, "preloaded words of the arguments");

    let mut loaded = SideTable::filled(body.reg_count(), None);
    for position in 0..body.insts(Block::ENTRY).len() {
        let inst = body.insts(Block::ENTRY)[position];
        // Later copies from SGPRs read what a call or inline assembly has left there.
        if body.has_effects(inst) {
            break;
        }
        move_system_sgpr(body, inst, first, count);
    }
    for &inst in body.blocks().flat_map(|block| body.insts(block)) {
        if let Some(words) = argument_words(body, inst, Operand::Phys(pointer.reg)) {
            body.defined_regs(inst).for_each(|reg| loaded[reg] = Some(words.clone()));
        }
    }
    let pairs = define_pairs(body, first, count);
    for block in body.blocks() {
        for position in 0..body.insts(block).len() {
            for operand in body.uses_mut(body.insts(block)[position]) {
                let words = operand.as_reg().and_then(|reg| loaded.get(reg)?.clone());
                if let Some(words) = words.map(|words| part_read(*operand, words))
                    && words.end <= count.into()
                {
                    *operand = in_pairs(&pairs, words, count).unwrap_or(*operand);
                }
            }
        }
    }
    FunctionInfo::update(function, |info| info.preloaded_words = count);
    Ok(())
}

/// How many words the leading `inreg` arguments take.
fn words_asked_for(function: &Function) -> Result<u16> {
    let is_asked = |flags: ParamFlags| flags.contains(ParamFlags::IN_REG);
    if !function.params.first().is_some_and(|param| is_asked(param.flags))
        || !function.convention.is_kernel()
        || FunctionInfo::of(function).os != Os::Hsa
    {
        return Ok(0);
    }
    let (mut end, mut goes_on) = (0, true);
    kernarg::lay_out(function, |param, argument| {
        goes_on &= is_asked(param.flags) && !argument.is_reference;
        if goes_on {
            end = argument.offset + argument.bytes;
        }
    })?;
    Ok(end.div_ceil(4) as u16)
}

/// The work-group ids follow the user SGPRs.
fn move_system_sgpr(body: &mut Body, inst: Inst, first: u16, count: u16) {
    if let (op::COPY, &[Operand::Phys(from)]) = (body.opcode(inst), body.uses(inst))
        && let Some((Bank::Scalar, numbers)) = registers::numbers(from)
        && (u32::from(first)..u32::from(2 * MOST_USER_SGPRS)).contains(&numbers.start)
    {
        body.uses_mut(inst)[0] =
            Operand::Phys(sgprs(numbers.start as u16 + count, numbers.len() as u8));
    }
}

/// The words of the argument segment that `inst` loads.
fn argument_words(body: &Body, inst: Inst, pointer: Operand) -> Option<Range<u32>> {
    let &[Operand::Reg(base), Operand::Imm(offset @ 0..256), Operand::Imm(0), _] = body.uses(inst)
    else {
        return None;
    };
    let count = match pseudo_of(body, inst)?.info().opcode? {
        Opcode::SLoadB32 => 1,
        Opcode::SLoadB64 => 2,
        Opcode::SLoadB128 => 4,
        Opcode::SLoadB256 => 8,
        Opcode::SLoadB512 => 16,
        _ => return None,
    };
    let first = offset as u32 / 4;
    (body.defined_by(base, op::COPY)? == [pointer]).then_some(first..first + count)
}

/// A register for each pair of preloaded words. The last may have only one.
fn define_pairs(body: &mut Body, first: u16, count: u16) -> Vec<Reg> {
    let loc = body.loc(body.insts(Block::ENTRY)[0]);
    let define = |word: u16| {
        let words = (count - word).min(2) as u8;
        let source = [Operand::Phys(sgprs(first + word, words))];
        let reg = body.new_reg(Type::int(32 * u32::from(words)));
        body.set_bank(reg, Bank::Scalar);
        registers::class(Bank::Scalar, words.into())
            .into_iter()
            .for_each(|it| body.set_class(reg, it));
        let copy = body.new_inst(op::COPY, Flags::empty(), &[reg.into()], &source, loc);
        body.insts_mut(Block::ENTRY).insert(0, copy);
        reg
    };
    (0..count).step_by(2).map(define).collect()
}

fn part_read(operand: Operand, whole: Range<u32>) -> Range<u32> {
    let Operand::Part(_, SubReg { first, words }) = operand else { return whole };
    let start = whole.start + u32::from(first);
    start..start + u32::from(words)
}

/// Wider operands are not aligned in the user SGPRs.
fn in_pairs(pairs: &[Reg], words: Range<u32>, count: u16) -> Option<Operand> {
    let (pair, first) = (pairs[words.start as usize / 2], words.start as u8 % 2);
    match (words.len(), first) {
        (1, 0) if words.end == count.into() => Some(pair.into()),
        (1, _) => Some(Operand::Part(pair, SubReg { first, words: 1 })),
        (2, 0) => Some(pair.into()),
        _ => None,
    }
}
