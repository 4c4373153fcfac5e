//! Emits the instructions that rules ask for, in the forms that suit the processor and the operands.

use super::desc::{Cases, InstrDesc, MOST_RESULTS};
use super::dpp::Exchanges;
use super::rules::Hooks;
use super::source::{self, Source};
use super::{Amdgpu, intrinsics, opcode};
use crate::target::dialect::space::GLOBAL;
use gisel::ir::{Bank, Flags, MemFlags, MemOperand, Opcode, Operand, Reg, SubReg, op};
use gisel::select::Selection;
use gisel::{Error, Result};
use gisel_amdgpu_isa::cache_policy::GLC;
use gisel_amdgpu_isa::{
    Features, Form, ImplicitReg, OperandKind, OperandName, Pseudo, PseudoFlags, PseudoInfo,
    PseudoOperand, Traits, ValueType,
};
use smallvec::SmallVec;

type Operands = SmallVec<[Operand; 16]>;

#[inline]
fn sources(info: &PseudoInfo) -> &'static [PseudoOperand] {
    &info.operands.as_slice()[info.defs.into()..]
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
        let desc = &self.descs.get(named);
        if desc.cases.intersects(Cases::TRIVIAL | Cases::UNREAD | Cases::ADAPTED) {
            return self.emit_special(cx, desc, results, operands);
        }
        self.emit_variant(cx, desc, results, operands)
    }

    #[inline(never)]
    fn emit_special(
        &mut self,
        cx: &mut Selection,
        desc: &InstrDesc,
        results: &mut [Reg],
        operands: &mut [Operand],
    ) -> Result<()> {
        if let Some(value) = trivial_value(cx, desc.pseudo, operands) {
            results[0] = self.result(cx, results[0], Bank::Vector, 1)?;
            return self.move_to(cx, results[0], value).map(drop);
        }
        if desc.cases.contains(Cases::UNREAD) {
            let silent = desc.pseudo.without_result();
            match (silent, &*results) {
                (Some(silent), _) if !cx.body.defined_regs(cx.root()).any(|it| cx.is_read(it)) => {
                    return self.emit_without_result(cx, silent, operands);
                }
                // A carry that nothing reads need not leave SCC.
                (None, &[carry]) if !cx.is_read(carry) => return Ok(()),
                _ => {}
            }
        }
        if desc.cases.contains(Cases::ADAPTED) {
            return self.emit_adapted(cx, desc, results, operands);
        }
        self.emit_variant(cx, desc, results, operands)
    }

    /// Emits the form of an atomic operation that does not return the old value, and so needs no wait.
    fn emit_without_result(
        &mut self,
        cx: &mut Selection,
        silent: Pseudo,
        operands: &mut [Operand],
    ) -> Result<()> {
        tracing::trace!(pseudo = ?silent, "nothing reads an atomic operation's result");
        if let Some(policy) = silent.info().position(OperandName::Cpol) {
            // GLC is what asks for the old value.
            operands[policy] = Operand::Imm(operands[policy].imm() & !GLC);
        }
        self.emit_pseudo(cx, silent, &mut [], operands)
    }

    /// Emits the processor's variant of a pseudo, after setting M0 if it needs that.
    #[inline(never)]
    fn emit_adapted(
        &mut self,
        cx: &mut Selection,
        desc: &InstrDesc,
        results: &mut [Reg],
        operands: &mut [Operand],
    ) -> Result<()> {
        let named = desc.pseudo;
        let Some(mut pseudo) = desc.variant else {
            let cause = format!("{} has no {named:?}", self.processor.name);
            return Err(Error::unsupported(cx.loc(), cause));
        };
        if named.info().form == Form::AnyImage {
            return self.emit_image(cx, named, operands);
        } else if matches!(named, Pseudo::V_INTERP_P1_F32 | Pseudo::V_INTERP_P1LL_F16)
            && self.processor.has(Features::LDS_16_BANKS)
        {
            return self.interpolate_with_few_banks(cx, named, results, operands);
        }
        let reads_m0 = self.set_m0_limit(cx, named, pseudo, operands);
        if reads_m0 && named.is_on(self.processor) {
            pseudo = named;
        }
        let info = pseudo.info();
        let mut rearranged;
        let mut operands = operands;
        if sources(info).len() != sources(named.info()).len() {
            rearranged = by_name(named, pseudo, operands);
            operands = &mut rearranged;
        }
        // LLVM's newer pseudos do not name M0, although they read it for region memory.
        let mut with_m0;
        if reads_m0 && !info.implicit_uses.contains(&ImplicitReg::M0) {
            with_m0 = Operands::from_slice(operands);
            with_m0.insert(sources(info).len(), Operand::Phys(crate::target::registers::M0));
            operands = &mut with_m0;
        }
        // LLVM's scheduler and waits must see both of its accesses.
        let mut with_load;
        if info.opcode.is_some_and(|it| it.info().traits.contains(Traits::TO_LDS))
            && let Some(&Operand::Mem(store)) = operands.last()
        {
            let flags = (store.flags - MemFlags::STORE) | MemFlags::LOAD;
            with_load = Operands::from_slice(operands);
            with_load
                .insert(operands.len() - 1, MemOperand { space: GLOBAL, flags, ..store }.into());
            operands = &mut with_load;
        }
        if let Some(access) = intrinsics::unnamed_access(info) {
            with_load = operands.iter().copied().chain([access.into()]).collect();
            operands = &mut with_load;
        }
        let variant = &self.descs.get(pseudo);
        self.emit_variant(cx, variant, results, operands)
    }

    /// Emits a pseudo that the processor has.
    #[inline(always)]
    pub(super) fn emit_variant(
        &mut self,
        cx: &mut Selection,
        desc: &InstrDesc,
        results: &mut [Reg],
        operands: &mut [Operand],
    ) -> Result<()> {
        let InstrDesc { pseudo, cases, .. } = *desc;
        if cases.contains(Cases::COUNTED) {
            self.emitted.count(pseudo, operands.last());
        }
        if self.outputs.are_wanted() {
            self.modify_output(cx, pseudo, results, operands)?;
        }
        if cases.contains(Cases::OTHER_FORMS) || Exchanges::exist(cx) && cases.contains(Cases::VOP3)
        {
            return self.emit_best_form(cx, desc, results, operands);
        }
        self.emit_as_it_is(cx, desc, results, operands)
    }

    /// Emits a VOP3 instruction, or another form of it that saves work.
    #[inline(never)]
    fn emit_best_form(
        &mut self,
        cx: &mut Selection,
        desc: &InstrDesc,
        results: &mut [Reg],
        operands: &mut [Operand],
    ) -> Result<()> {
        let pseudo = desc.pseudo;
        let mut emit = |target: &mut Self, cx: &mut Selection, form, operands: &mut [Operand]| {
            tracing::trace!(?pseudo, ?form, "another form saves an instruction");
            let desc = &target.descs.get(form);
            target.emit_as_it_is(cx, desc, results, operands)
        };
        if let Some(short) = &mut self.fma_with_literal_addend(cx, pseudo, operands)? {
            return emit(self, cx, Pseudo::V_FMAAK_F32, short);
        }
        if Exchanges::exist(cx)
            && let Some((dpp, operands)) = &mut self.dpp_form(cx, pseudo, operands)?
        {
            return emit(self, cx, *dpp, operands);
        }
        if self.processor.has(Features::SDWA)
            && let Some((sdwa, operands)) = &mut self.sdwa_form(cx, pseudo, operands)?
        {
            return emit(self, cx, *sdwa, operands);
        }
        if !desc.allows_literal
            && let Some((short, pair)) = &mut self.short_form_for_literal(cx, pseudo, operands)
        {
            return emit(self, cx, *short, pair);
        }
        self.emit_as_it_is(cx, desc, results, operands)
    }

    fn emit_as_it_is(
        &mut self,
        cx: &mut Selection,
        desc: &InstrDesc,
        results: &mut [Reg],
        operands: &mut [Operand],
    ) -> Result<()> {
        self.legalize_operands(cx, desc, operands)?;
        let opcode = opcode(desc.pseudo);
        if let [result] = results {
            let (bank, words) = desc.results[0];
            *result = self.result(cx, *result, bank, words)?;
            cx.push_needed(opcode, &[(*result).into()], operands);
            return Ok(());
        }
        let mut defs = [Operand::Imm(0); MOST_RESULTS];
        for ((result, def), (bank, words)) in results.iter_mut().zip(&mut defs).zip(desc.results) {
            *result = self.result(cx, *result, bank, words)?;
            *def = (*result).into();
        }
        cx.push_needed(opcode, &defs[..results.len()], operands);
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
        if let Source::Constant(addend) = Source::of(cx, c)
            && let factor @ Source::Constant(value) = Source::of(cx, b)
            && is_literal(value)
            && is_literal(addend)
            && Source::of(cx, a).is_vector(cx)
            && self.processor.constant_bus_limit() > 1
        {
            return Ok(Some([self.moved(cx, factor, Bank::Scalar, 1)?, a, Operand::Imm(addend)]));
        }
        Ok(None)
    }

    /// Where VOP3 has no literals, the VOP2 form that can hold this one, with its operands.
    fn short_form_for_literal(
        &self,
        cx: &Selection,
        pseudo: Pseudo,
        operands: &[Operand],
    ) -> Option<(Pseudo, [Operand; 2])> {
        let info = pseudo.info();
        let short = pseudo.e32_form()?;
        let short_info = short.info();
        let [first, _] = sources(short_info) else { return None };
        if short_info.defs != info.defs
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
            // Zeros for the padding of an indexed tuple would be moved in every trip of a loop.
            let is_padding = to_vector
                && operands.len() > 8
                && words == 1
                && operand.as_reg().is_some_and(|reg| self.is_implicit_def(cx, reg));
            uses.push(match source {
                _ if is_padding => self.undefined_word(cx)?,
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
