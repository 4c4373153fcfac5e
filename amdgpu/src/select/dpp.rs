//! Folds a DPP move into the one instruction that reads its result, as LLVM's `GCNDPPCombine` does.

use super::Amdgpu;
use super::source::Source;
use crate::target::opcodes::G_AMDGPU_UPDATE_DPP;
use gisel::Result;
use gisel::ir::{Bank, Block, Inst, Operand};
use gisel::select::Selection;
use gisel_amdgpu_isa::{Opcode, OperandName::*, Pseudo, PseudoFlags};
use smallvec::SmallVec;

type Operands = SmallVec<[Operand; 16]>;

const ALL_ROWS_OR_BANKS: Operand = Operand::Imm(15);

/// The exchanges of one block. One in another block may have run with other lanes.
#[derive(Default)]
pub struct Exchanges {
    block: Option<Block>,
    sorted: Vec<Inst>,
}

impl Exchanges {
    /// Whether the function has any at all.
    #[inline]
    pub fn exist(cx: &Selection) -> bool {
        cx.has_opcode(G_AMDGPU_UPDATE_DPP)
    }

    fn has(&mut self, cx: &Selection, exchange: Inst) -> bool {
        if self.block.replace(cx.block()) != Some(cx.block()) {
            let insts = cx.body.insts(cx.block()).iter().copied();
            self.sorted.clear();
            self.sorted.extend(insts.filter(|&inst| cx.body.opcode(inst) == G_AMDGPU_UPDATE_DPP));
            self.sorted.sort_unstable();
        }
        self.sorted.binary_search(&exchange).is_ok()
    }
}

/// Whether no lane of an exchange with these operands keeps its old value.
fn writes_every_lane(uses: &[Operand]) -> bool {
    uses[3..5] == [ALL_ROWS_OR_BANKS; 2] && uses[5].imm() & 1 != 0
}

/// The operation's identity element.
fn identity(opcode: Opcode) -> Option<i32> {
    use Opcode::*;
    match opcode {
        VAddNcU32 | VOrB32 | VXorB32 | VMaxU32 => Some(0),
        VAndB32 | VMinU32 => Some(-1),
        VMinI32 => Some(i32::MAX),
        VMaxI32 => Some(i32::MIN),
        _ => None,
    }
}

/// The exchange that gives `operand`, if nothing else reads that.
#[inline]
fn exchange_of(cx: &Selection, operand: Operand) -> Option<Inst> {
    let Operand::Reg(reg) = operand else { return None };
    let inst = cx.body.def(cx.origin(reg));
    let is_exchange = inst != Inst::NONE && cx.body.opcode(inst) == G_AMDGPU_UPDATE_DPP;
    (is_exchange && cx.use_count(reg) == 1).then_some(inst)
}

impl Amdgpu<'_> {
    /// A register for a tied operand whose value does not matter.
    pub(super) fn undefined_word(&mut self, cx: &mut Selection) -> Result<Operand> {
        let word = self.temporary(cx, Bank::Vector, 1)?;
        self.move_to(cx, word, Source::Undefined).map(|_| word.into())
    }

    /// The `_dpp` form of `pseudo` and its operands, if that saves an exchange.
    #[inline]
    pub(super) fn dpp_form(
        &mut self,
        cx: &mut Selection,
        pseudo: Pseudo,
        operands: &[Operand],
    ) -> Result<Option<(Pseudo, Operands)>> {
        let mut exchanges = operands.iter().filter_map(|&operand| exchange_of(cx, operand));
        match (exchanges.next(), exchanges.next()) {
            (Some(exchange), None) if self.exchanges.has(cx, exchange) => {
                self.fold_exchange(cx, pseudo, operands, exchange)
            }
            _ => Ok(None),
        }
    }

    fn fold_exchange(
        &mut self,
        cx: &mut Selection,
        pseudo: Pseudo,
        operands: &[Operand],
        exchange: Inst,
    ) -> Result<Option<(Pseudo, Operands)>> {
        let Some(dpp) = self.dpp_sibling(pseudo) else { return Ok(None) };
        let info = pseudo.info();
        let given = |name| info.position(name).map(|index| operands[index - 1]);
        let mut sources = [[Src0, Src0Modifiers], [Src1, Src1Modifiers]].map(|it| it.map(given));
        let is_second = sources[0][0].and_then(|it| exchange_of(cx, it)).is_none();
        if is_second {
            sources.swap(0, 1);
        }
        let [[_, first_modifiers], [other, other_modifiers]] = sources;
        if is_second && !info.flags.contains(PseudoFlags::COMMUTABLE)
            || other.is_some_and(|other| !Source::of(cx, other).is_vector(cx))
            || [Clamp, Omod].into_iter().filter_map(given).any(|field| field != Operand::Imm(0))
        {
            return Ok(None);
        }
        let uses = SmallVec::<[Operand; 6]>::from_slice(cx.body.uses(exchange));
        let neutral = info.opcode.and_then(identity).map(|it| Source::Constant(it.into()));
        let old = match other {
            _ if writes_every_lane(&uses) => self.undefined_word(cx)?,
            // A lane that the exchange leaves alone would compute its other operand.
            Some(other) if neutral == Some(Source::of(cx, uses[0])) => other,
            _ => return Ok(None),
        };
        let operand = |name| match name {
            Old => Some(old),
            Src0 => Some(uses[1]),
            Src1 => other,
            Src0Modifiers => first_modifiers,
            Src1Modifiers => other_modifiers,
            DppCtrl => Some(uses[2]),
            RowMask => Some(uses[3]),
            BankMask => Some(uses[4]),
            _ => Some(uses[5]),
        };
        let slots = dpp.info().operands[1..].iter();
        Ok(slots.map(|slot| operand(slot.name)).collect::<Option<_>>().map(|list| (dpp, list)))
    }

    /// The `_dpp` form of an operation on one or two words. One with a mask is of no use here.
    fn dpp_sibling(&self, pseudo: Pseudo) -> Option<Pseudo> {
        let (dpp, info) = (pseudo.dpp_form(self.processor)?, pseudo.info().opcode?.info());
        let mut slots = info.defs.iter().chain(info.srcs);
        (info.srcs.len() <= 2 && slots.all(|slot| slot.ty.bits() == 32)).then_some(dpp)
    }
}
