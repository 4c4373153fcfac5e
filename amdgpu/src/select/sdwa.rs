//! Folds the extraction of a byte or a half into its user, as LLVM's `SIPeepholeSDWA` does.

use super::source::Source;
use super::{Amdgpu, opcode};
use crate::target::opcodes::{G_AMDGPU_SBFE, G_AMDGPU_UBFE};
use gisel::ir::{Bank, Block, Body, Entity, Flags, Inst, Operand, Reg, op};
use gisel::select::Selection;
use gisel::{Result, Type};
use gisel_amdgpu_isa::OperandName::*;
use gisel_amdgpu_isa::source_modifier::SEXT;
use gisel_amdgpu_isa::{Features, Form, OperandKind, Pseudo, PseudoOperand, ValueType};
use smallvec::SmallVec;

/// The selector of the low half. Those of the bytes are their numbers.
const WORD_0: i64 = 4;
/// How many registers one function may keep for the sake of SDWA in its loops.
const MOST_HOISTED: usize = 8;

type Operands = SmallVec<[Operand; 16]>;

/// A byte or a half of a VGPR.
#[derive(Clone, Copy)]
struct Field {
    register: Operand,
    selector: i64,
    is_signed: bool,
}

/// The values that loops need in a register, which are moved there once, where they are defined.
#[derive(Default)]
pub struct Hoisted {
    moves: Vec<(Source, Reg)>,
    /// By block. It is empty until it is first asked.
    is_in_loop: Vec<bool>,
}

/// The field that `operand` extracts, if nothing else needs it extracted.
fn field(cx: &Selection, operand: Operand) -> Option<Field> {
    let Operand::Reg(reg) = operand else { return None };
    let inst = cx.def(reg)?;
    let (opcode, uses) = (cx.body.opcode(inst), cx.body.uses(inst));
    let constant = |index: usize| cx.constant(uses[index].reg());
    let (mut offset, bits, is_signed) = match opcode {
        op::G_AND => (0, [8, 16].into_iter().find(|it| constant(1) == Some((1 << it) - 1))?, false),
        op::G_SEXT_INREG => (0, uses[1].imm(), true),
        op::G_LSHR | op::G_ASHR => (constant(1)?, 32 - constant(1)?, opcode == op::G_ASHR),
        G_AMDGPU_UBFE | G_AMDGPU_SBFE => (constant(1)?, constant(2)?, opcode == G_AMDGPU_SBFE),
        _ => return None,
    };
    let is_field = |offset: i64| matches!((offset, bits), (0 | 8 | 16 | 24, 8) | (0 | 16, 16));
    if !is_field(offset) || cx.body.ty(cx.body.result(inst)) != Type::I32 || cx.use_count(reg) != 1
    {
        return None;
    }
    let mut word = uses[0].reg();
    if offset == 0
        && let Some(&[whole, amount]) =
            cx.defined_by(word, op::G_LSHR).or_else(|| cx.defined_by(word, op::G_ASHR))
        && let Some(amount) = cx.constant(amount.reg()).filter(|&amount| is_field(amount))
    {
        (word, offset) = (whole.reg(), amount);
    }
    let source = Source::of(cx, word.into());
    let Source::Register(register) = source else { return None };
    let selector = if bits == 8 { offset / 8 } else { WORD_0 + offset / 16 };
    source.is_vector(cx).then_some(Field { register, selector, is_signed })
}

impl Amdgpu<'_> {
    /// The `_sdwa` form of `pseudo` and its operands, if that saves extracting a field.
    pub(super) fn sdwa_form(
        &mut self,
        cx: &mut Selection,
        pseudo: Pseudo,
        operands: &[Operand],
    ) -> Result<Option<(Pseudo, Operands)>> {
        let info = pseudo.info();
        if info.form != Form::E64 || info.defs != 1 || !self.processor.has(Features::SDWA) {
            return Ok(None);
        }
        let given =
            |name| info.position(name).map(|index| (&info.operands[index], operands[index - 1]));
        let fields = [Src0, Src1].map(|name| {
            let (slot, operand) = given(name)?;
            // A float's modifiers have no room for a sign extension.
            let is_float = matches!(slot.ty, ValueType::F16 | ValueType::F32);
            field(cx, operand).filter(|field| !(field.is_signed && is_float))
        });
        let Some(sdwa) = fields.iter().flatten().next().and_then(|_| self.usable_sdwa_form(pseudo))
        else {
            return Ok(None);
        };
        let takes_scalars = self.processor.has(Features::SDWA_SCALAR);
        let is_kept = |(slot, &operand): (&PseudoOperand, &Operand)| match slot.name {
            Src0 | Src1 | Src0Modifiers | Src1Modifiers => true,
            Clamp | Omod if takes_scalars && sdwa.info().position(slot.name).is_some() => true,
            _ => operand == Operand::Imm(0),
        };
        if !info.operands[1..].iter().zip(operands).all(is_kept) {
            return Ok(None);
        }

        let mut rewritten = Operands::new();
        for slot in &sdwa.info().operands[1..] {
            let field = fields[usize::from(matches!(slot.name, Src1 | Src1Sel | Src1Modifiers))];
            let old = given(slot.name).map(|(_, operand)| operand);
            rewritten.push(match (slot.name, field, old, slot.kind) {
                (Src0 | Src1, Some(field), ..) => field.register,
                (Src0 | Src1, None, Some(whole), _) => match self.whole_source(cx, whole)? {
                    Some(register) => register,
                    None => return Ok(None),
                },
                (Src0Sel | Src1Sel, Some(field), ..) => field.selector.into(),
                (Src0Modifiers | Src1Modifiers, Some(Field { is_signed: true, .. }), ..) => {
                    SEXT.into()
                }
                (_, _, Some(old), _) => old,
                (.., OperandKind::Field { default }) => Operand::Imm(default.into()),
                _ => return Ok(None),
            });
        }
        Ok(Some((sdwa, rewritten)))
    }

    /// Those that write a mask, or read VCC or their own result, are of no use here.
    fn usable_sdwa_form(&self, pseudo: Pseudo) -> Option<Pseudo> {
        let info = pseudo.info();
        let sdwa = pseudo.sdwa_form()?.on(self.processor)?;
        let is_plain = info.operands[0].kind == OperandKind::Vgpr && info.position(Src2).is_none();
        (is_plain && sdwa.info().implicit_defs.is_empty()).then_some(sdwa)
    }

    /// A register that SDWA can read: a VGPR on gfx8, and later an SGPR too. `None` if getting one
    /// would cost an instruction on every trip of a loop.
    fn whole_source(&mut self, cx: &mut Selection, operand: Operand) -> Result<Option<Operand>> {
        let source = Source::of(cx, operand).defined();
        let bank =
            if self.processor.has(Features::SDWA_SCALAR) { Bank::Scalar } else { Bank::Vector };
        match source {
            Source::Register(register) if bank == Bank::Scalar || source.is_vector(cx) => {
                return Ok(Some(register));
            }
            Source::Fixed(_) => return Ok(None),
            _ if !self.hoisted.is_in_loop(cx) => return self.moved(cx, source, bank, 1).map(Some),
            _ => {}
        }
        if let Some(known) = self.hoisted.moves.iter().find(|known| known.0 == source) {
            return Ok(Some(known.1.into()));
        }
        if self.hoisted.moves.len() == MOST_HOISTED {
            return Ok(None);
        }
        if let Some(scalar) = register_of(source) {
            // Where a phi stands, not all of the lanes that will need it may be active.
            let def = cx.body.def(scalar);
            if def == Inst::NONE || cx.body.opcode(def) == op::PHI {
                return Ok(None);
            }
            cx.need(scalar);
        }
        let register = self.temporary(cx, bank, 1)?;
        self.hoisted.moves.push((source, register));
        Ok(Some(register.into()))
    }
}

fn register_of(source: Source) -> Option<Reg> {
    if let Source::Register(operand) = source { operand.as_reg() } else { None }
}

impl Hoisted {
    fn is_in_loop(&mut self, cx: &Selection) -> bool {
        if self.is_in_loop.is_empty() {
            // Loops are contiguous, so a block is in one if it or a later one branches back over it.
            let mut earliest = usize::MAX;
            for block in cx.body.blocks().rev() {
                earliest = cx.body.successors(block).map(Block::index).fold(earliest, usize::min);
                self.is_in_loop.push(earliest <= block.index());
            }
            self.is_in_loop.reverse();
        }
        self.is_in_loop[cx.block().index()]
    }

    /// Puts each move after the definition of its SGPR, or for a constant before the first branch.
    pub fn place(&self, body: &mut Body) {
        for &(source, result) in &self.moves {
            let loc = body.loc(body.terminator(Block::ENTRY));
            let (opcode, from) = match (source, body.bank(result)) {
                (Source::Constant(value), bank) => {
                    let is_vector = bank == Some(Bank::Vector);
                    let pseudo = if is_vector { Pseudo::V_MOV_B32_e32 } else { Pseudo::S_MOV_B32 };
                    (opcode(pseudo), Operand::Imm((value as i32).into()))
                }
                (Source::Register(register), _) => (op::COPY, register),
                _ => continue,
            };
            let def = register_of(source).map(|scalar| body.def(scalar));
            let after_def = body.blocks().find_map(|block| {
                let position = body.insts(block).iter().position(|&inst| Some(inst) == def)?;
                Some((block, position + 1))
            });
            let entry_end = body.insts(Block::ENTRY).len() - body.terminators(Block::ENTRY).len();
            let (block, position) = after_def.unwrap_or((Block::ENTRY, entry_end));
            let inst = body.new_inst(opcode, Flags::empty(), &[result.into()], &[from], loc);
            body.insts_mut(block).insert(position, inst);
        }
    }
}
