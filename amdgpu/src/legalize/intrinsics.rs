//! Legalizes AMDGPU's own opcodes, as their rows in the intrinsic table say.

use super::call::{Outcome, join, spread, tuple};
use super::{buffers, float_modes, images, lanes, lds_loads, matrix, reduce, shaders, waves};
use crate::target::dialect::DIALECT;
use crate::target::intrinsics::{self, LEGALITY, Legality, Need};
use crate::target::opcodes::*;
use gisel::Type;
use gisel::ir::op::{G_ADDRSPACE_CAST, G_FSHR};
use gisel::ir::{Align, MemFlags, MemOperand, Opcode, Operand, Props, Reg};
use gisel::legalize::{Lowering, Query, Regs, Rules};
use gisel::rewrite::{Emit, Op, Results};
use gisel_amdgpu_isa::{Processor, WaveSize};
use smallvec::SmallVec;

type Operands = SmallVec<[Operand; 8]>;

/// Adds each row's rules. An opcode that the processor lacks goes to [`lower`], which refuses it.
pub fn add_rules(rules: &mut Rules, processor: &Processor, wave: WaveSize) {
    for row in &LEGALITY {
        let opcode = [row.opcode];
        let mut list = rules.for_opcodes(&opcode);
        if lacks_intrinsic(row.opcode, processor, wave) {
            list.custom();
            continue;
        }
        let is_in_words = row.lowering == Some(intrinsics::Lowering::InWords);
        list = list.when(row.lowers_first && !is_in_words).custom();
        for case in row.cases.iter().filter(|case| case.needs.is_met(processor, wave)) {
            list = list.when(is_in_words).custom_if(|query| matches(case.given, query));
            list = list.legal_if(|query| matches(case.held, query));
        }
        list.when(row.lowering.is_some() && !row.lowers_first).custom();
    }
}

/// Whether the opcode's row names processors, and this is not one of them.
pub fn lacks_intrinsic(opcode: Opcode, processor: &Processor, wave: WaveSize) -> bool {
    Legality::of(opcode).is_some_and(|row| !row.needs.is_met(processor, wave))
}

fn matches([ty, other]: [Option<Type>; 2], query: Query) -> bool {
    ty.is_none_or(|ty| ty == query.ty) && other.is_none_or(|other| other == query.other)
}

/// `None` for an opcode that is not AMDGPU's, or whose lowering depends on the function.
#[inline]
pub fn lower(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    processor: &Processor,
    wave: WaveSize,
) -> Option<Results> {
    follow_row(b, op, Legality::of(op.opcode)?, processor, wave)
}

fn follow_row(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    row: &Legality,
    processor: &Processor,
    wave: WaveSize,
) -> Option<Results> {
    let name = processor.name;
    match row.needs {
        needs if needs.is_met(processor, wave) => {}
        Need::Instruction(pseudo) => {
            return Some(b.unsupported(op, &format!("{name} has no {pseudo:?}")));
        }
        _ => return Some(b.unsupported(op, &format!("{name} has no such instruction"))),
    }
    Some(match row.lowering? {
        intrinsics::Lowering::InWords => in_words(b, op, row.address),
        intrinsics::Lowering::PerWord => per_word(b, op),
        intrinsics::Lowering::Custom => {
            custom(b, op, processor, wave)?.unwrap_or_else(|why| b.unsupported(op, why))
        }
    })
}

fn custom(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    processor: &Processor,
    wave: WaveSize,
) -> Option<Outcome<Results>> {
    Some(match op.opcode {
        G_AMDGPU_MAKE_BUFFER_RSRC => buffers::make_resource(b, op),
        G_AMDGPU_CALL_BUFFER_STORE => buffers::store(b, op, processor),
        G_AMDGPU_CALL_BUFFER_ATOMIC => buffers::atomic(b, op, processor),
        G_AMDGPU_CALL_FORMAT_STORE => buffers::formatted_store(b, op, processor),
        G_AMDGPU_CALL_S_BUFFER_LOAD => buffers::scalar_load(b, op, processor),
        G_AMDGPU_CALL_IMAGE_PREFETCH => images::prefetch(b, op, processor),
        G_AMDGPU_CALL_IMAGE_STORE => images::store(b, op, processor),
        G_AMDGPU_CALL_IMAGE_ATOMIC => images::atomic(b, op, processor),
        G_AMDGPU_CALL_WMMA | G_AMDGPU_CALL_MFMA => matrix::product(b, op, processor, wave),
        G_AMDGPU_CALL_LOAD_TO_LDS => lds_loads::lower(b, op, processor),
        G_AMDGPU_DEAD => Ok(b.undefined(op.ty).into()),
        G_AMDGPU_ADDRSPACECAST_NONNULL => Ok(b.cast(G_ADDRSPACE_CAST, op.ty, op.reg(0)).into()),
        G_AMDGPU_MQSAD_U32_U8 => Ok(sliding_sums(b, op).into()),
        _ if let Some(outcome) = shaders::lower(b, op, processor) => outcome,
        _ if let Some(outcome) = waves::lower(b, op, processor) => outcome,
        _ if let Some(outcome) = float_modes::lower(b, op, processor) => outcome,
        _ if let Some(outcome) = lanes::lower(b, op, processor, wave) => outcome,
        _ => reduce::lower(b, op, processor, wave)?,
    })
}

/// The custom steps of the opcodes that have more than two results, or any number.
pub fn with_results(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    results: &[Type],
    processor: &Processor,
) -> Outcome<Regs> {
    match op.opcode {
        G_AMDGPU_CALL_BUFFER_LOAD => buffers::load(b, op, results, processor),
        G_AMDGPU_CALL_FORMAT_LOAD => buffers::formatted_load(b, op, results, processor),
        G_AMDGPU_CALL_IMAGE_LOAD => images::load(b, op, results, processor),
        G_AMDGPU_IMAGE_BVH8_INTERSECT_RAY | G_AMDGPU_IMAGE_BVH_DUAL_INTERSECT_RAY => {
            shaders::intersect_wide(b, op, results, processor)
        }
        _ => Err("it has too many results"),
    }
}

/// `mqsad.u32.u8`: a masked sum of distances for each of four places in eight bytes.
fn sliding_sums(b: &mut Lowering<'_>, op: &Op<'_>) -> Reg {
    let ([low, high], mut sums) = (b.halves(op.reg(0)), b.words(op.reg(2)));
    for (byte, sum) in (0..).zip(&mut sums) {
        let shift = b.constant(Type::I32, 8 * byte);
        let window = b.ternary(G_FSHR, high, low, shift);
        *sum = b.ternary(G_AMDGPU_MSAD_U8, window, op.reg(1), *sum);
    }
    b.value_from(op.ty, &sums)
}

/// The same operation, with a tuple of words for each value that no register holds as it is.
fn in_words(b: &mut Lowering<'_>, op: &Op<'_>, address: Option<usize>) -> Results {
    let mut uses = Operands::from_slice(op.uses);
    if let Some(address) = address {
        uses.truncate(DIALECT.info(op.opcode).uses.len() - 1);
        uses.push(access_at(b, &Op { uses: &uses, ..*op }, address).into());
    }
    for operand in &mut uses {
        if let Some(reg) = operand.as_reg().filter(|&reg| !b.is_register(b.ty(reg))) {
            let words = b.words(reg);
            *operand = join(b, &words).into();
        }
    }
    if b.is_register(op.ty) {
        return b.legal(&Op { uses: &uses, ..*op });
    }
    let ty = tuple(op.ty.bits().div_ceil(32) as usize);
    let Results(first, second) = b.legal(&Op { ty, uses: &uses, ..*op });
    let words = spread(b, first);
    Results(b.value_from(op.ty, &words), second)
}

/// What an intrinsic accesses through an operand: its result, or else its last other value.
fn access_at(b: &Lowering<'_>, op: &Op<'_>, address: usize) -> MemOperand {
    let (info, pointer) = (DIALECT.info(op.opcode), op.reg(address));
    let values = op.uses.iter().filter_map(|operand| operand.as_reg());
    let data = values.filter(|&reg| reg != pointer).map(|reg| b.ty(reg)).next_back();
    let ty = if info.defs.is_empty() { data.unwrap_or(Type::I8) } else { op.ty };
    let mut flags = MemFlags::empty();
    flags.set(MemFlags::LOAD, info.props.contains(Props::LOADS));
    flags.set(MemFlags::STORE, info.props.contains(Props::STORES));
    MemOperand::new(flags, ty, b.ty(pointer).space(), Align::ONE)
}

/// The same operation on each word of the operands that have the type of the result.
pub fn per_word(b: &mut Lowering<'_>, op: &Op<'_>) -> Results {
    let info = b.code.body.dialect.info(op.opcode);
    let positions = (0..info.uses.len()).filter(|&at| info.defs.first() == Some(&info.uses[at]));
    let split: SmallVec<[(usize, Regs); 2]> =
        positions.map(|position| (position, b.words(op.reg(position)))).collect();
    let (mut uses, mut words) = (Operands::from_slice(op.uses), Regs::new());
    for index in 0..op.ty.bits().div_ceil(32) as usize {
        for (position, words) in &split {
            uses[*position] = words[index].into();
        }
        words.push(b.legal(&Op::new(op.opcode, Type::I32, &uses)).0);
    }
    b.value_from(op.ty, &words).into()
}
