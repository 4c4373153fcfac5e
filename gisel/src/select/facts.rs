//! What one walk over the generic code tells selection about it.

use super::SelectorInfo;
use crate::ir::{Body, Entity, Inst, Opcode, Operand, Reg, Type, op};

/// What is known of one register of the generic code.
#[derive(Clone, Copy)]
pub(super) struct Facts {
    pub origin: Reg,
    pub storage: Reg,
    /// The instruction whose first result is its origin.
    pub first_result_of: Inst,
    /// That of `first_result_of`.
    pub opcode: Opcode,
    /// Counted on origins, and without the copies and casts that lead to them.
    pub uses: u8,
    pub marks: Marks,
    /// If it is marked `SHORT_CONSTANT`.
    pub value: i32,
}

const _: () = assert!(size_of::<Facts>() == 20);

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub(super) struct Marks: u8 {
        /// A selected instruction reads it.
        const NEEDED = 1 << 0;
        /// Its definition computes nothing: it is a constant, or holds other registers' bits.
        const MOVED = 1 << 1;
        /// It is a constant whose sign-extended bits fit 32.
        const SHORT_CONSTANT = 1 << 2;
    }
}

impl Facts {
    #[inline]
    fn blank(index: usize) -> Facts {
        Facts {
            origin: Reg::new(index),
            storage: Reg::new(index),
            first_result_of: Inst::NONE,
            opcode: Opcode(u16::MAX),
            uses: 0,
            marks: Marks::empty(),
            value: 0,
        }
    }
}

/// A flag for each generic opcode.
pub(super) type OpcodeSet = [bool; Opcode::FIRST_MACHINE as usize];

pub(super) struct Survey {
    /// By register.
    pub facts: Vec<Facts>,
    pub opcodes: Box<OpcodeSet>,
}

impl Default for Survey {
    fn default() -> Survey {
        Survey { facts: Vec::new(), opcodes: Box::new([false; _]) }
    }
}

impl Survey {
    pub fn compute(&mut self, target: &impl SelectorInfo, body: &Body) {
        self.facts.clear();
        self.facts.extend((0..body.reg_count()).map(Facts::blank));
        self.opcodes.fill(false);
        let (facts, opcodes) = (&mut self.facts[..], &mut *self.opcodes);
        for block in body.blocks() {
            for &inst in body.insts(block) {
                opcodes[usize::from(body.opcode(inst).0) % opcodes.len()] = true;
                record(target, body, facts, inst);
            }
        }
    }
}

/// `None` for a type of over 64 bits.
#[inline]
pub(super) fn sign_extended(bits: i64, ty: Type) -> Option<i64> {
    let unused = 64u32.checked_sub(ty.bits())?;
    Some(bits << unused >> unused)
}

#[inline]
fn only_moves_bits(opcode: Opcode) -> bool {
    const SET: u128 = 1 << op::G_CONSTANT.0
        | 1 << op::G_FCONSTANT.0
        | 1 << op::G_IMPLICIT_DEF.0
        | 1 << op::COPY.0
        | 1 << op::G_FREEZE.0
        | 1 << op::G_BITCAST.0
        | 1 << op::G_PTRTOINT.0
        | 1 << op::G_INTTOPTR.0
        | 1 << op::G_TRUNC.0
        | 1 << op::G_ANYEXT.0
        | 1 << op::G_UNMERGE_VALUES.0
        | 1 << op::G_MERGE_VALUES.0;
    SET.checked_shr(opcode.0.into()).is_some_and(|bits| bits & 1 != 0)
}

/// Notes what `inst` defines and uses. All that it uses is recorded already, unless it is a phi.
#[inline]
fn record(target: &impl SelectorInfo, body: &Body, facts: &mut [Facts], inst: Inst) {
    let (opcode, defs, uses) = (body.opcode(inst), body.defs(inst), body.uses(inst));
    if let Some(&Operand::Reg(result)) = defs.first() {
        let own = &mut facts[result.index()];
        (own.first_result_of, own.opcode) = (inst, opcode);
        if let (op::G_CONSTANT | op::G_FCONSTANT, &[Operand::Imm(bits)]) = (opcode, uses) {
            own.marks = Marks::MOVED;
            if let Some(Ok(value)) = sign_extended(bits, body.ty(result)).map(i32::try_from) {
                (own.marks, own.value) = (Marks::MOVED | Marks::SHORT_CONSTANT, value);
            }
            return;
        }
        if only_moves_bits(opcode) {
            defs.iter().for_each(|def| facts[def.reg().index()].marks = Marks::MOVED);
            if let &[Operand::Reg(source)] = uses
                && record_view(target, body, facts, inst, result, source) == View::Transparent
            {
                return;
            }
        }
    }
    for operand in uses {
        if let Operand::Reg(reg) = operand {
            let origin = &mut facts[facts[reg.index()].origin.index()];
            origin.uses = origin.uses.saturating_add(1);
        }
    }
}

/// How an instruction's result shares its operand's register.
#[derive(Clone, Copy, PartialEq)]
enum View {
    None,
    /// Patterns stop at it.
    Opaque,
    /// Patterns look through it.
    Transparent,
}

fn record_view(
    target: &impl SelectorInfo,
    body: &Body,
    facts: &mut [Facts],
    inst: Inst,
    result: Reg,
    source: Reg,
) -> View {
    let from = facts[source.index()];
    let view = match body.opcode(inst) {
        _ if body.bank(result) != body.bank(source) => return View::None,
        op::COPY | op::G_BITCAST | op::G_PTRTOINT | op::G_INTTOPTR
            if body.ty(result).bits() == body.ty(source).bits() =>
        {
            View::Transparent
        }
        // Each reader of an undefined register may see other bits, which a freeze must prevent.
        op::G_FREEZE if body.defined_by(from.storage, op::G_IMPLICIT_DEF).is_none() => View::Opaque,
        op::G_TRUNC | op::G_ANYEXT if target.is_free_cast(body, inst) => View::Opaque,
        _ => return View::None,
    };
    let own = &mut facts[result.index()];
    own.storage = from.storage;
    if view == View::Transparent {
        // A phi earlier in the layout may have counted a use of the view.
        let counted = own.uses;
        *own = Facts { marks: from.marks | Marks::MOVED, ..from };
        let origin = &mut facts[from.origin.index()];
        origin.uses = origin.uses.saturating_add(counted);
    }
    view
}
