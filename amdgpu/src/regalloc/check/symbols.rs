//! The symbols that the operands stood for before allocation.

use super::Checker;
use super::state::*;
use crate::machine::instructions::pseudo_of;
use crate::regalloc::code::VCC;
use crate::target::registers::class_info;
use gisel::ir::{Inst, Operand, Reg, SideTable, op};
use gisel_amdgpu_isa::{self as isa, ImplicitReg, Pseudo, PseudoFlags};
use hashbrown::HashMap;
use smallvec::smallvec;

/// The symbols of each virtual register's words, seen through copies and sequences.
pub struct OperandSymbols {
    pub words: SideTable<Reg, Symbols>,
    /// What an instruction must find in registers that are not its operands.
    pub expected: HashMap<Inst, Vec<(Location, Symbol)>>,
    /// What a call leaves in the registers of its results.
    pub results: HashMap<Inst, Vec<(Location, Symbol)>>,
    /// The invariant loads, by the first word of their address.
    pub loads: HashMap<Symbol, Vec<Inst>>,
    pub inputs: Facts,
}

impl OperandSymbols {
    pub fn of(&self, operand: Operand) -> &[Symbol] {
        match operand {
            Operand::Reg(reg) => &self.words[reg],
            Operand::Part(reg, part) => &self.words[reg][part.first.into()..][..part.words.into()],
            _ => &[],
        }
    }
}

impl Checker<'_> {
    pub(super) fn symbols(&self) -> OperandSymbols {
        let body = self.before;
        let words = SideTable::filled(body.reg_count(), Symbols::new());
        let mut symbols = OperandSymbols {
            words,
            expected: HashMap::new(),
            results: HashMap::new(),
            loads: HashMap::new(),
            inputs: Facts::new(),
        };
        let (mut pending, mut last_call) = (Vec::new(), None);
        for &inst in body.blocks().flat_map(|block| body.insts(block)) {
            let (defs, uses) = (body.defs(inst), body.uses(inst));
            if let Some(info) = pseudo_of(body, inst).map(Pseudo::info) {
                let is_vcc =
                    |&operand| locations(operand).any(|location| location == Location::Sgpr(VCC));
                let is_call = pseudo_of(body, inst) == Some(Pseudo::SI_CALL);
                let is_branch = info.flags.contains(PseudoFlags::TERMINATOR);
                last_call = if is_call { Some(inst) } else { last_call.filter(|_| !is_branch) };
                if is_call || info.flags.contains(PseudoFlags::RETURN) {
                    symbols.expected.insert(inst, std::mem::take(&mut pending));
                } else if info.implicit_uses.contains(&ImplicitReg::Vcc) || uses.iter().any(is_vcc)
                {
                    let masks = pending.extract_if(.., |it| matches!(it.0, Location::Sgpr(VCC..)));
                    symbols.expected.insert(inst, masks.collect());
                }
            } else if let (op::COPY, &[to @ Operand::Phys(_)], &[from, ..]) =
                (body.opcode(inst), defs, uses)
            {
                pending.retain(|(location, _)| locations(to).all(|other| other != *location));
                pending.extend(locations(to).zip(symbols.of(from).iter().copied()));
            } else if let (Some(call), &[Operand::Reg(reg)], &[from @ Operand::Phys(_), ..]) =
                (last_call, defs, uses)
                && matches!(locations(from).next(), Some(Location::Vgpr(_)))
            {
                let words =
                    locations(from).zip(0..).map(|(at, word)| (at, Symbol::Word(reg, word)));
                symbols.words[reg] = words.clone().map(|it| it.1).collect();
                symbols.results.entry(call).or_default().extend(words);
                continue;
            }
            if self.is_invariant_load(inst)
                && let Some(&base) = symbols.of(uses[0]).first()
            {
                symbols.loads.entry(base).or_default().push(inst);
            }
            for reg in body.defined_regs(inst) {
                let width = body.class(reg).map_or(1, |class| class_info(class).words);
                let words = self.made_by(inst, width, &mut symbols);
                symbols.words[reg] = words
                    .unwrap_or_else(|| (0..width).map(|word| Symbol::Word(reg, word)).collect());
            }
        }
        symbols.inputs.sort_unstable();
        symbols
    }

    /// The symbols of an instruction's result, if it computes nothing new.
    fn made_by(&self, inst: Inst, width: u8, symbols: &mut OperandSymbols) -> Option<Symbols> {
        use isa::Opcode::*;
        let (body, uses) = (self.before, self.before.uses(inst));
        let pseudo = pseudo_of(body, inst);
        let operation = pseudo.and_then(|pseudo| pseudo.info().opcode);
        let is_wide_move =
            matches!(pseudo, Some(Pseudo::V_MOV_B64_PSEUDO | Pseudo::S_MOV_B64_IMM_PSEUDO));
        let is_move = is_wide_move || matches!(operation, Some(SMovB32 | SMovB64 | VMovB32));
        let is_load =
            matches!(operation, Some(SLoadB32 | SLoadB64 | SLoadB128 | SLoadB256 | SLoadB512));
        match (body.opcode(inst), uses) {
            (_, &[Operand::Imm(bits)]) if is_move => Some(
                (0..width).map(|word| Symbol::Constant((bits >> (32 * word)) as i32)).collect(),
            ),
            (_, &[base, Operand::Imm(offset), Operand::Imm(0), Operand::Mem(mem)]) if is_load => {
                let pointer = locations(Operand::Phys(self.kernarg_pointer?)).map(Symbol::Input);
                let words = (0..width.into()).map(|word: i64| Symbol::Argument(offset + 4 * word));
                let is_pointer = pointer.eq(symbols.of(base).iter().copied());
                (is_pointer && mem.is_simple()).then(|| words.collect())
            }
            (op::COPY, &[from @ Operand::Phys(_), ..]) => {
                let inputs =
                    locations(from).filter(|location| !matches!(location, Location::Sgpr(VCC..)));
                symbols
                    .inputs
                    .extend(inputs.clone().map(|location| (Symbol::Input(location), location)));
                Some(inputs.map(Symbol::Input).collect::<Symbols>()).filter(|it| !it.is_empty())
            }
            (opcode, _)
                if is_wide_move
                    || matches!(opcode, op::COPY | op::REG_SEQUENCE | op::IMPLICIT_DEF) =>
            {
                let mut words = smallvec![Symbol::Undefined; width.into()];
                for pair in uses.chunks(2) {
                    let first =
                        if let Some(Operand::SubReg(it)) = pair.get(1) { it.first } else { 0 };
                    let from = symbols.of(pair[0]);
                    words[first.into()..][..from.len()].copy_from_slice(from);
                }
                Some(words)
            }
            _ => None,
        }
    }
}
