//! Emits the instructions that rules ask for, with operands that the instruction table allows.

use super::generations::Limits;
use super::moves::is_short_literal;
use super::source::{self, Source};
use super::{Amdgpu, opcode};
use gisel::ir::{Bank, Flags, Opcode, Operand, Reg, SubReg, op};
use gisel::select::Selection;
use gisel::{Error, Result};
use gisel_amdgpu_isa::{
    self as isa, Features, Form, Generation, ImplicitReg, OperandKind, OperandName, Pseudo,
    PseudoFlags, PseudoInfo, PseudoOperand, ValueType, is_inline_constant,
};
use smallvec::SmallVec;

type Operands = SmallVec<[Operand; 16]>;

/// These read one scalar at most, even where other instructions may read two.
const NARROW_BUS: [Pseudo; 4] = [
    Pseudo::V_LSHLREV_B64_e64,
    Pseudo::V_LSHLREV_B64_pseudo_e64,
    Pseudo::V_LSHRREV_B64_e64,
    Pseudo::V_ASHRREV_I64_e64,
];

/// How many SGPRs and literals a vector instruction may read.
#[inline]
pub(crate) fn constant_bus(processor: &isa::Processor, pseudo: Pseudo) -> usize {
    if NARROW_BUS.contains(&pseudo) { 1 } else { Limits::of(processor.generation).constant_bus }
}

/// The scalar values that one instruction reads: its share of the constant bus, and its literal.
struct ScalarReads {
    free_slots: usize,
    may_take_literal: bool,
    /// Reading one of these again is free.
    taken: SmallVec<[(Source, u8, Operand); 3]>,
}

#[inline]
fn sources(info: &PseudoInfo) -> &'static [PseudoOperand] {
    &info.operands.as_slice()[info.defs.into()..]
}

/// The low bits of `value` that an operand reads, sign-extended.
fn as_read(value: i64, ty: ValueType) -> i64 {
    let unused = 64u32.saturating_sub(ty.bits());
    value << unused >> unused
}

pub(crate) fn fits_literal(value: i64, ty: ValueType) -> bool {
    match ty {
        ValueType::F64 => value as u32 == 0,
        _ => ty.bits() <= 32 || ty.bits() == 64 && is_short_literal(value),
    }
}

impl Amdgpu<'_> {
    /// `operands` are those of `named`, which may be another generation's variant.
    pub(super) fn emit_pseudo(
        &mut self,
        cx: &mut Selection,
        named: Pseudo,
        results: &mut [Reg],
        operands: &mut [Operand],
    ) -> Result<()> {
        if self.defer_to_operand(cx, results)? {
            return Ok(());
        }
        if let Some(value) = trivial_value(cx, named, operands) {
            results[0] = self.result(cx, results[0], Bank::Vector, 1)?;
            return self.move_to(cx, results[0], value).map(drop);
        }
        if named.info().flags.contains(PseudoFlags::MAY_STORE)
            && matches!(*results, [old] if !cx.is_read(old))
            && let Some(silent) = without_result(named)
        {
            // Returning the old value is all that the cache policy asks for.
            let policy =
                sources(named.info()).iter().position(|slot| slot.name == OperandName::Cpol);
            policy.into_iter().for_each(|index| operands[index] = Operand::Imm(0));
            return self.emit_pseudo(cx, silent, &mut [], operands);
        }
        let Some(mut pseudo) = named.on(self.processor) else {
            let cause = format!("{} has no {named:?}", self.processor.name);
            return Err(Error::unsupported(cx.loc(), cause));
        };
        let reads_m0 = self.set_data_share_limit(cx, named, pseudo, operands);
        if reads_m0 && named.is_on(self.processor) {
            pseudo = named;
        }
        let info = pseudo.info();
        // A carry that nothing reads need not leave SCC.
        if matches!(pseudo, Pseudo::S_CSELECT_B32 | Pseudo::S_CSELECT_B64)
            && !cx.is_read(results[0])
        {
            return Ok(());
        }
        self.emitted.count(pseudo, operands.last());

        let mut rearranged;
        let mut operands = operands;
        if sources(info).len() != sources(named.info()).len() {
            rearranged = by_name(named, pseudo, operands);
            operands = &mut rearranged;
        }
        // From gfx10 on, LLVM has no pseudo for region memory that names M0 by itself.
        let mut with_m0;
        if reads_m0 && pseudo != named {
            with_m0 = Operands::from_slice(operands);
            with_m0.insert(sources(info).len(), Operand::Phys(crate::registers::M0));
            operands = &mut with_m0;
        }
        self.modify_output(cx, pseudo, results, operands)?;
        let has_other_forms = self.exchanges.exist
            || self.processor.generation < Generation::Gfx11
            || pseudo == Pseudo::V_FMA_F32_e64;
        if has_other_forms && info.form == Form::E64 {
            return self.emit_best_form(cx, pseudo, results, operands);
        }
        self.emit_as_it_is(cx, pseudo, results, operands)
    }

    /// Emits a VOP3 instruction, or another form of it that saves work.
    #[inline(never)]
    fn emit_best_form(
        &mut self,
        cx: &mut Selection,
        pseudo: Pseudo,
        results: &mut [Reg],
        operands: &mut [Operand],
    ) -> Result<()> {
        if let Some(short) = &mut self.fma_with_literal_addend(cx, pseudo, operands)? {
            return self.emit_as_it_is(cx, Pseudo::V_FMAAK_F32, results, short);
        }
        if self.exchanges.exist
            && let Some((dpp, operands)) = &mut self.dpp_form(cx, pseudo, operands)?
        {
            return self.emit_as_it_is(cx, *dpp, results, operands);
        }
        if self.processor.has(Features::SDWA)
            && let Some((sdwa, operands)) = &mut self.sdwa_form(cx, pseudo, operands)?
        {
            return self.emit_as_it_is(cx, *sdwa, results, operands);
        }
        match &mut self.short_form_for_literal(cx, pseudo, operands) {
            Some((short, pair)) => self.emit_as_it_is(cx, *short, results, pair),
            None => self.emit_as_it_is(cx, pseudo, results, operands),
        }
    }

    fn emit_as_it_is(
        &mut self,
        cx: &mut Selection,
        pseudo: Pseudo,
        results: &mut [Reg],
        operands: &mut [Operand],
    ) -> Result<()> {
        self.repair(cx, pseudo, operands)?;

        // A value, and perhaps a carry.
        let mut defs = [Operand::Imm(0); 2];
        for (index, (result, slot)) in results.iter_mut().zip(pseudo.info().operands).enumerate() {
            let bank = match slot.kind {
                OperandKind::Vgpr => Bank::Vector,
                OperandKind::LaneMask => Bank::Mask,
                _ => Bank::Scalar,
            };
            *result = self.result(cx, *result, bank, slot.ty.dwords(self.wave))?;
            defs[index] = (*result).into();
        }
        cx.push(opcode(pseudo), Flags::empty(), &defs[..results.len()], operands);
        Ok(())
    }

    /// `given` with its class, or a new register if there is none.
    #[inline]
    fn result(&self, cx: &mut Selection, given: Reg, bank: Bank, words: u8) -> Result<Reg> {
        if given == Reg::NONE {
            return self.temporary(cx, bank, words);
        }
        self.classify(cx, given).map(|()| given)
    }

    /// The operands of `v_fmaak_f32` for a register times a literal plus another, as in the first
    /// step of a polynomial. Only the factor then needs a move.
    #[inline]
    fn fma_with_literal_addend(
        &mut self,
        cx: &mut Selection,
        pseudo: Pseudo,
        operands: &[Operand],
    ) -> Result<Option<[Operand; 3]>> {
        const NONE: Operand = Operand::Imm(0);
        let (Pseudo::V_FMA_F32_e64, &[NONE, a, NONE, b, NONE, c, NONE, NONE]) = (pseudo, operands)
        else {
            return Ok(None);
        };
        let is_literal = |value| !self.processor.is_inline_constant(value, ValueType::F32);
        match [a, b, c].map(|operand| Source::of(cx, operand)) {
            [variable, factor @ Source::Constant(value), Source::Constant(addend)]
                if is_literal(value)
                    && is_literal(addend)
                    && variable.is_vector(cx)
                    && self.limits.constant_bus > 1 =>
            {
                Ok(Some([self.moved(cx, factor, Bank::Scalar, 1)?, a, Operand::Imm(addend)]))
            }
            _ => Ok(None),
        }
    }

    /// Where VOP3 has no literals, the VOP2 form that can hold this one, with its operands.
    fn short_form_for_literal(
        &self,
        cx: &Selection,
        pseudo: Pseudo,
        operands: &[Operand],
    ) -> Option<(Pseudo, [Operand; 2])> {
        let info = pseudo.info();
        if info.form != Form::E64 || pseudo.allows_literal(self.processor) {
            return None;
        }
        // Pseudos are in the order of their names, so `_e32` comes just before `_e64`.
        let short = Pseudo::from_index(pseudo.index().checked_sub(1)?)?;
        let short_info = short.info();
        let [first, _] = sources(short_info) else { return None };
        if (short_info.opcode, short_info.form, short_info.defs)
            != (info.opcode, Form::Native, info.defs)
            || !short.is_on(self.processor)
            || short_info.implicit_uses.contains(&ImplicitReg::Vcc)
        {
            return None;
        }
        let mut values = SmallVec::<[Operand; 2]>::new();
        for (slot, &operand) in sources(info).iter().zip(operands) {
            match slot.kind {
                OperandKind::Field { default } if operand == Operand::Imm(default.into()) => {}
                OperandKind::AnySource => values.push(operand),
                _ => return None,
            }
        }
        let [a, b] = values.into_inner().ok()?;
        let (a_source, b_source) = (Source::of(cx, a), Source::of(cx, b));
        let is_literal = |source| matches!(source, Source::Constant(value) if !self.processor.is_inline_constant(value, first.ty));
        if is_literal(a_source) && b_source.is_vector(cx) {
            return Some((short, [a, b]));
        }
        let commutes = info.flags.contains(PseudoFlags::COMMUTABLE);
        (commutes && is_literal(b_source) && a_source.is_vector(cx)).then_some((short, [b, a]))
    }

    fn repair(
        &mut self,
        cx: &mut Selection,
        pseudo: Pseudo,
        operands: &mut [Operand],
    ) -> Result<()> {
        let info = pseudo.info();
        let is_vector_alu = info.flags.contains(PseudoFlags::VALU);
        // Most instructions read no literal and no SGPR, and never need these.
        let mut reads = None;
        let has_two_literals = is_fma_of_two_literals(cx, info, operands);
        for (slot, operand) in sources(info).iter().zip(operands) {
            let bank = match slot.kind {
                OperandKind::Vgpr => Bank::Vector,
                OperandKind::AnySource if is_vector_alu => Bank::Vector,
                OperandKind::AnySource | OperandKind::ScalarSource | OperandKind::Sgpr => {
                    Bank::Scalar
                }
                OperandKind::LaneMask => Bank::Mask,
                _ => continue,
            };
            let source = Source::of(cx, *operand).defined();
            let takes_constants =
                matches!(slot.kind, OperandKind::AnySource | OperandKind::ScalarSource);
            *operand = match source {
                Source::Register(register) if source.is_vector(cx) == (bank == Bank::Vector) => {
                    register
                }
                Source::Fixed(fixed) => fixed,
                Source::Constant(value)
                    if takes_constants && self.processor.is_inline_constant(value, slot.ty) =>
                {
                    Operand::Imm(as_read(value, slot.ty))
                }
                _ if takes_constants && !source.is_vector(cx) => {
                    let reads = reads.get_or_insert_with(|| ScalarReads {
                        free_slots: if is_vector_alu { self.bus_slots(pseudo) } else { usize::MAX },
                        may_take_literal: pseudo.allows_literal(self.processor)
                            && !has_two_literals,
                        taken: SmallVec::new(),
                    });
                    self.read_scalar(cx, reads, source, slot.ty)?
                }
                _ => self.moved(cx, source, bank, slot.ty.dwords(self.wave))?,
            };
        }
        Ok(())
    }

    /// What is left of the constant bus once a vector instruction has read its lane mask.
    fn bus_slots(&self, pseudo: Pseudo) -> usize {
        let info = pseudo.info();
        let reads_mask = info.implicit_uses.contains(&ImplicitReg::Vcc)
            || sources(info).iter().any(|slot| slot.kind == OperandKind::LaneMask);
        constant_bus(self.processor, pseudo) - usize::from(reads_mask)
    }

    /// An SGPR, or a constant that is not inline: as it is if there is room, and else moved.
    fn read_scalar(
        &mut self,
        cx: &mut Selection,
        reads: &mut ScalarReads,
        source: Source,
        ty: ValueType,
    ) -> Result<Operand> {
        let (words, bits) = (ty.dwords(self.wave), ty.bits() as u8);
        if let Some(&(.., operand)) =
            reads.taken.iter().find(|read| (read.0, read.1) == (source, bits))
        {
            return Ok(operand);
        }
        if reads.free_slots == 0 {
            return self.moved(cx, source, Bank::Vector, words);
        }
        let operand = match source {
            Source::Register(register) => register,
            Source::Constant(value) if reads.may_take_literal && fits_literal(value, ty) => {
                reads.may_take_literal = false;
                Operand::Imm(as_read(value, ty))
            }
            _ => self.moved(cx, source, Bank::Scalar, words)?,
        };
        reads.free_slots -= 1;
        reads.taken.push((source, bits, operand));
        Ok(operand)
    }

    /// Emits a `COPY`, an `IMPLICIT_DEF`, or a `REG_SEQUENCE` of `operands`.
    pub(super) fn emit_common(
        &mut self,
        cx: &mut Selection,
        opcode: Opcode,
        result: &mut Reg,
        operands: &[Operand],
    ) -> Result<()> {
        if *result != Reg::NONE && !cx.is_read(*result) {
            return Ok(());
        }
        let any_vector = operands.iter().any(|&operand| Source::of(cx, operand).is_vector(cx));
        let words = operands.iter().map(|&operand| source::width(cx, operand)).sum::<u8>();
        let bank = if any_vector { Bank::Vector } else { Bank::Scalar };
        *result = self.result(cx, *result, bank, words.max(1))?;
        if opcode != op::REG_SEQUENCE {
            let source =
                operands.first().map_or(Source::Undefined, |&from| Source::of(cx, from).defined());
            return self.move_to(cx, *result, source).map(drop);
        }

        let to_vector = source::is_vector(cx, *result);
        let bank = if to_vector { Bank::Vector } else { Bank::Scalar };
        let (mut uses, mut first) = (Operands::new(), 0);
        for &operand in operands {
            let (source, words) = (Source::of(cx, operand).defined(), source::width(cx, operand));
            uses.push(match source {
                Source::Register(register) if source.is_vector(cx) == to_vector => register,
                _ => self.moved(cx, source, bank, words)?,
            });
            uses.push(Operand::SubReg(SubReg { first, words }));
            first += words;
        }
        cx.push(op::REG_SEQUENCE, Flags::empty(), &[(*result).into()], &uses);
        Ok(())
    }
}

/// LLVM 22 folds a moved constant into a fused multiply-add even if that has a literal already.
#[inline]
fn is_fma_of_two_literals(cx: &Selection, info: &PseudoInfo, operands: &[Operand]) -> bool {
    let is_literal = |&(slot, &operand): &(&PseudoOperand, &Operand)| {
        slot.kind == OperandKind::AnySource
            && matches!(Source::of(cx, operand), Source::Constant(value) if !is_inline_constant(value, slot.ty))
    };
    matches!(info.opcode, Some(isa::Opcode::VFmaF32 | isa::Opcode::VFmaF16))
        && sources(info).iter().zip(operands).filter(is_literal).count() > 1
}

/// The form of an atomic operation that does not return the old value, and so needs no wait.
fn without_result(pseudo: Pseudo) -> Option<Pseudo> {
    let (before, after) = pseudo.info().name.split_once("_RTN")?;
    Pseudo::from_name(&[before, after].concat())
}

/// The operands of `named`, in the order that its variant has them.
fn by_name(named: Pseudo, variant: Pseudo, operands: &[Operand]) -> Operands {
    let given = sources(named.info());
    let operand = |slot: &PseudoOperand| match (
        given.iter().position(|other| other.name == slot.name),
        slot.kind,
    ) {
        (Some(index), _) => operands[index],
        (None, OperandKind::Field { default }) => Operand::Imm(default.into()),
        (None, _) => Operand::Imm(0),
    };
    sources(variant.info())
        .iter()
        .map(operand)
        .chain(operands[given.len()..].iter().copied())
        .collect()
}

/// The result of an operation that a constant makes trivial, as often on one half of a 64-bit value.
#[inline]
fn trivial_value(cx: &Selection, pseudo: Pseudo, operands: &[Operand]) -> Option<Source> {
    let (neutral, absorbing) = match pseudo {
        Pseudo::V_AND_B32_e64 => (-1, Some(0)),
        Pseudo::V_OR_B32_e64 => (0, Some(-1)),
        Pseudo::V_XOR_B32_e64 => (0, None),
        Pseudo::V_CNDMASK_B32_e64 => {
            let &[Operand::Imm(0), no @ Operand::Part(..), Operand::Imm(0), yes, _] = operands
            else {
                return None;
            };
            let no = Source::of(cx, no).defined();
            return (no == Source::of(cx, yes).defined()).then_some(no);
        }
        _ => return None,
    };
    let (a, b) = (Source::of(cx, operands[0]).defined(), Source::of(cx, operands[1]).defined());
    [(a, b), (b, a)].into_iter().find_map(|(constant, other)| match constant {
        Source::Constant(value) if value == neutral => Some(other),
        Source::Constant(value) if Some(value) == absorbing => Some(constant),
        _ => None,
    })
}
