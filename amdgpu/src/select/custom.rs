//! Custom selection, for what no rule can describe: phis, copies, merges and returns, and what
//! names registers or symbols.

use super::inputs::Wanted;
use super::rules::Hooks;
use super::source::{self, Source, part_of};
use super::{Amdgpu, opcode};
use crate::target::abi::Input;
use crate::target::convention::MOST_VGPRS;
use crate::target::dialect::space;
use crate::target::opcodes::*;
use crate::target::registers::{PRIVATE_BASE, SHARED_BASE, numbers, relocation, sgprs, vgprs};
use gisel::ir::{
    Align, Bank, Flags, Initializer, Inst, MemFlags, MemOperand, Operand, Reg, Type, op,
};
use gisel::select::Selection;
use gisel::{Error, Result};
use gisel_amdgpu_isa::Pseudo;
use smallvec::SmallVec;

type Operands = SmallVec<[Operand; 8]>;

impl Amdgpu<'_> {
    pub(super) fn select_custom(&mut self, cx: &mut Selection, inst: Inst) -> Result<bool> {
        if self.want_input(cx, inst)? {
            return Ok(true);
        }
        let uses = Operands::from_slice(cx.body.uses(inst));
        let mut result = cx.body.defined_regs(inst).next().unwrap_or(Reg::NONE);
        let is_whole_words = |cx: &Selection, reg: Reg| cx.body.ty(reg).bits().is_multiple_of(32);
        match cx.body.opcode(inst) {
            op::PHI => {
                self.classify(cx, result)?;
                cx.push(op::PHI, Flags::empty(), &[result.into()], &uses);
            }
            op::COPY => self.select_copy(cx, result, uses[0])?,
            op::G_BITCAST
            | op::G_PTRTOINT
            | op::G_INTTOPTR
            | op::G_FREEZE
            | op::G_TRUNC
            | op::G_ANYEXT
                if self.is_view(cx.body.ty(result), cx.body.ty(uses[0].reg())) =>
            {
                self.emit_common(cx, op::COPY, &mut result, &uses)?;
            }
            op::G_MERGE_VALUES if is_whole_words(cx, uses[0].reg()) => {
                self.select_merge(cx, result, &uses)?
            }
            op::G_UNMERGE_VALUES if is_whole_words(cx, result) => {
                let words = self.words(cx.body.ty(result));
                for index in 0..cx.body.defs(inst).len() {
                    let part = part_of(uses[0], index as u8 * words, words);
                    self.emit_common(cx, op::COPY, &mut cx.body.defs(inst)[index].reg(), &[part])?;
                }
            }
            op::G_CONSTANT | op::G_FCONSTANT | op::G_IMPLICIT_DEF if uses.len() <= 1 => {
                let value = cx.constant(result).unwrap_or(0);
                self.emit_common(cx, op::COPY, &mut result, &[value.into()])?;
            }
            op::INLINEASM | op::INLINEASM_PURE => self.select_assembly(cx, inst)?,
            op::G_LANE_COPY => self.select_lane_copy(cx, result, uses[0])?,
            op::G_GLOBAL_VALUE if cx.body.ty(result).bits() == 64 => {
                self.select_global(cx, result, uses[0])?
            }
            G_AMDGPU_APERTURE => self.select_aperture(cx, result, uses[0].imm())?,
            G_AMDGPU_S_GET_WAVEID => {
                self.emit_pseudo(cx, Pseudo::S_GET_WAVEID_IN_WORKGROUP, &mut [result], &mut [])?
            }
            op::G_TRAP if self.is_for_pal => {
                self.emit_pseudo(cx, Pseudo::ENDPGM_TRAP, &mut [], &mut [])?
            }
            op::G_TRAP => self.select_trap_with_queue(cx)?,
            op::G_RETURN if self.ends_in_tail_call(cx, &uses) => {}
            op::G_RETURN | op::G_UNREACHABLE => self.select_return(cx, &uses)?,
            _ if cx.mem().is_some_and(|mem| mem.space == space::REGION) && !self.has_region() => {
                let cause = format!("{} has no region address space", self.processor.name);
                return Err(Error::unsupported(cx.loc(), cause));
            }
            _ => return self.select_call_or_stack(cx, inst, (result, &uses)),
        }
        Ok(true)
    }

    fn is_view(&self, to: Type, from: Type) -> bool {
        self.words(to) == self.words(from) && (to == Type::I1) == (from == Type::I1)
    }

    /// An undefined input of a phi needs no instruction. A lane mask is the exception, since
    /// merging masks reads all of it.
    fn select_copy(&mut self, cx: &mut Selection, result: Reg, from: Operand) -> Result<()> {
        let source = Source::of(cx, from);
        let is_unfrozen = cx.body.defined_by(cx.storage(from.reg()), op::G_IMPLICIT_DEF).is_some();
        let source =
            if is_unfrozen && cx.body.ty(result) != Type::I1 { source } else { source.defined() };
        self.classify(cx, result)?;
        self.move_to(cx, result, source).map(drop)
    }

    fn select_merge(
        &mut self,
        cx: &mut Selection,
        mut result: Reg,
        pieces: &[Operand],
    ) -> Result<()> {
        let source = Source::of(cx, result.into());
        if source == Source::Register(result.into()) {
            return self.emit_common(cx, op::REG_SEQUENCE, &mut result, pieces);
        }
        self.classify(cx, result)?;
        self.move_to(cx, result, source).map(drop)
    }

    /// LLVM folds a `COPY` from an SGPR into users beyond the loop. A move reads EXEC, so it stays.
    fn select_lane_copy(
        &mut self,
        cx: &mut Selection,
        mut result: Reg,
        from: Operand,
    ) -> Result<()> {
        if !source::is_vector(cx, result) {
            return Err(Error::invalid(cx.loc(), "the result of G_LANE_COPY must be in a VGPR"));
        }
        if Source::of(cx, from).is_vector(cx) {
            return self.emit_common(cx, op::COPY, &mut result, &[from]);
        }
        let words = self.words(cx.body.ty(result));
        if words == 1 {
            return self.emit_pseudo(cx, Pseudo::V_MOV_B32_e32, &mut [result], &mut [from]);
        }
        let mut pieces = Operands::new();
        for word in 0..words {
            let mut piece = [Reg::NONE];
            self.emit_pseudo(cx, Pseudo::V_MOV_B32_e32, &mut piece, &mut [part_of(from, word, 1)])?;
            pieces.push(piece[0].into());
        }
        self.emit_common(cx, op::REG_SEQUENCE, &mut result, &pieces)
    }

    fn select_global(&mut self, cx: &mut Selection, result: Reg, global: Operand) -> Result<()> {
        let global = global.global();
        let is_defined =
            self.globals.get(global).is_none_or(|it| it.initializer != Initializer::External);
        self.select_address(cx, result, is_defined, |kind| Operand::Relocated {
            global,
            offset: 0,
            kind,
        })
    }

    /// A symbol of this code object is at a known distance. The loader puts the others in the GOT.
    pub(super) fn select_address(
        &mut self,
        cx: &mut Selection,
        result: Reg,
        is_defined: bool,
        relocated: impl Fn(u8) -> Operand,
    ) -> Result<()> {
        if is_defined {
            let mut distance = [relocation::REL32_LO, relocation::REL32_HI].map(relocated);
            return self.emit_pseudo(
                cx,
                Pseudo::SI_PC_ADD_REL_OFFSET,
                &mut [result],
                &mut distance,
            );
        }
        let mut entry = [Reg::NONE];
        let mut distance = [relocation::GOTPCREL32_LO, relocation::GOTPCREL32_HI].map(relocated);
        self.emit_pseudo(cx, Pseudo::SI_PC_ADD_REL_OFFSET, &mut entry, &mut distance)?;
        let flags = MemFlags::LOAD | MemFlags::INVARIANT;
        let mem = MemOperand::new(flags, Type::I64, space::CONSTANT, Align::natural(Type::I64));
        let mut operands = [entry[0].into(), Operand::Imm(0), Operand::Imm(0), mem.into()];
        self.emit_pseudo(cx, Pseudo::S_LOAD_DWORDX2_IMM, &mut [result], &mut operands)
    }

    /// The aperture registers can only be read whole, at 64 bits.
    fn select_aperture(&mut self, cx: &mut Selection, mut result: Reg, space: i64) -> Result<()> {
        let base = match u8::try_from(space) {
            Ok(space::LOCAL) => SHARED_BASE,
            Ok(space::PRIVATE) => PRIVATE_BASE,
            _ => {
                return Err(Error::invalid(
                    cx.loc(),
                    format!("address space {space} has no aperture"),
                ));
            }
        };
        self.uses_flat_scratch |= base == PRIVATE_BASE;
        let whole = self.temporary(cx, Bank::Scalar, 2)?;
        self.move_to(cx, whole, Source::Fixed(Operand::Phys(base)))?;
        self.emit_common(cx, op::COPY, &mut result, &[part_of(whole.into(), 1, 1)])
    }

    /// Before gfx9 the trap handler is told the queue in `s[0:1]`.
    fn select_trap_with_queue(&mut self, cx: &mut Selection) -> Result<()> {
        let (queue, place) = (self.temporary(cx, Bank::Scalar, 2)?, Operand::Phys(sgprs(0, 2)));
        self.wanted.push((Wanted::Input(Input::QueuePtr), queue));
        cx.push(op::COPY, Flags::empty(), &[place], &[queue.into()]);
        cx.push(opcode(Pseudo::S_TRAP), Flags::empty(), &[], &[Operand::Imm(2), place]);
        Ok(())
    }

    /// `word` in a register that can be copied to `place`. An SGPR gets the first lane's value.
    pub(super) fn word_for(
        &mut self,
        cx: &mut Selection,
        place: Operand,
        word: Operand,
    ) -> Result<Operand> {
        let is_scalar =
            matches!(place, Operand::Phys(reg) if matches!(numbers(reg), Some((Bank::Scalar, _))));
        match Source::of(cx, word).defined() {
            source if is_scalar && source.is_vector(cx) => {
                let mut first = [Reg::NONE];
                self.emit_pseudo(cx, Pseudo::V_READFIRSTLANE_B32, &mut first, &mut [word])?;
                Ok(first[0].into())
            }
            Source::Register(register) => Ok(register),
            constant => {
                self.moved(cx, constant, if is_scalar { Bank::Scalar } else { Bank::Vector }, 1)
            }
        }
    }

    fn select_return(&mut self, cx: &mut Selection, words: &[Operand]) -> Result<()> {
        if self.is_kernel && (words.is_empty() || self.shader_results.is_empty()) {
            return self.emit_pseudo(cx, Pseudo::S_ENDPGM, &mut [], &mut [Operand::Imm(0)]);
        }
        let (pseudo, places): (_, Operands) = if self.is_kernel {
            let places = self.shader_results.iter().take(words.len());
            (Pseudo::SI_RETURN_TO_EPILOG, places.map(|&place| Operand::Phys(place)).collect())
        } else {
            let numbers = (0..MOST_VGPRS).take(words.len());
            (Pseudo::SI_RETURN, numbers.map(|number| Operand::Phys(vgprs(number, 1))).collect())
        };
        if places.len() < words.len() {
            let cause = format!("this function can return at most {} 32-bit words", places.len());
            return Err(Error::unsupported(cx.loc(), cause));
        }
        for (&place, &word) in places.iter().zip(words) {
            let value = self.word_for(cx, place, word)?;
            cx.push(op::COPY, Flags::empty(), &[place], &[value]);
        }
        cx.push(opcode(pseudo), Flags::empty(), &[], &places);
        Ok(())
    }
}
