//! The Legalizer: from any operation on any type to those that a target can execute.
//!
//! It is one walk that builds the function afresh. A value whose type fits no register is a
//! handle to its parts, so merges and unmerges cancel before they exist. An illegal operation is
//! replaced by building others, each of which is looked up in the [`Rules`] in its turn.
//!
//! # Termination
//!
//! Order operations by (vector or scalar, opcode, width). Scalarizing and packing leave the
//! vectors. Widening goes once to a multiple of the word and narrowing once to the word, and
//! neither applies to its own result. The build checks that the rules in `rules/generic` and a
//! target's own lower nothing in a circle, and what is lowered in Rust (division, byte swaps,
//! classes and powers) builds only simpler opcodes. So the nesting is bounded by a constant,
//! whatever the input. A target's custom steps can break that order; the walk then stops at a fixed
//! depth with an error.

mod check;
mod demand;
mod divide;
mod loops;
mod lower;
pub(crate) mod lower_hooks;
mod lowering;
mod memory;
mod merge;
mod narrow;
mod parts;
mod rules;
mod structure;
mod widen;

pub use check::check;
pub use lowering::Lowering;
pub use parts::Regs;
pub use rules::{Query, RuleList, Rules};

use crate::analysis::Analyses;
use crate::analysis::induction::known_zeros;
use crate::ir::{
    Align, Body, Function, Inst, MemOperand, Opcode, Operand, Reg, Shape, SideTable, Type, op,
};
use crate::notes::Notes;
use crate::opt::DeadCode;
use crate::rewrite::{Code, Emit, Known, Op, Results};
use crate::{Error, Result};
use smallvec::SmallVec;
use std::ops::Range;

/// What the Legalizer asks of a target, for one function.
pub trait LegalizerInfo {
    /// Carries out a custom rule. `None` passes the operation to the next rule.
    fn custom(&self, b: &mut Lowering<'_>, op: &Op<'_>) -> Option<Results>;

    /// Builds a `G_CALL` or a `G_CALL_INDIRECT`, and gives a value for each of its results. `None` if
    /// the target has no calls.
    fn call(&self, _b: &mut Lowering<'_>, _op: &Op<'_>) -> Option<Result<Regs>> {
        None
    }

    /// Builds one of the target's own operations whose signature has more than two results, or any
    /// number. It gives a value of each of these types, or the reason to refuse it.
    fn many_results(
        &self,
        _b: &mut Lowering<'_>,
        _op: &Op<'_>,
        _results: &[Type],
    ) -> std::result::Result<Regs, &'static str> {
        Err("it has too many results")
    }

    /// What is known about the result of one of the target's own opcodes.
    fn known(&self, _code: &Code, op: &Op<'_>) -> Known {
        Known::nothing(op.ty)
    }

    /// The most of `bytes` that one access can move: a power of two, or a whole number of words.
    fn widest_access(&self, space: u8, align: Align, bytes: u32) -> u32;

    /// Builds a plain or a native atomic access through a pointer of more than 64 bits.
    fn access_through_wide_pointer(
        &self,
        _b: &mut Lowering<'_>,
        _op: &Op<'_>,
        _mem: MemOperand,
    ) -> Option<Results> {
        None
    }

    /// How many bytes, a power of two, one load like this can read if all lanes share its address.
    /// Zero if that makes no difference.
    fn widest_shared_load(&self, _mem: &MemOperand) -> u32 {
        0
    }

    /// One word from the low `bits` of each of `lanes`, if the target beats shifts and masks.
    fn pack(&self, _b: &mut Lowering<'_>, _lanes: &[Reg], _bits: u32) -> Option<Reg> {
        None
    }

    /// The word at a variable `index`, or with a `new` one for that place all the words, if the target
    /// beats selects. Any result is right for an index past the end.
    fn index_words(
        &self,
        _b: &mut Lowering<'_>,
        _words: &[Reg],
        _index: Reg,
        _new: Option<Reg>,
    ) -> Option<Regs> {
        None
    }

    /// Whether an atomic operation on 32 bits or more needs no compare-and-swap loop. By default
    /// the selection rules decide.
    fn has_atomic(&self, _opcode: Opcode, _mem: &MemOperand) -> bool {
        true
    }

    /// If this atomic access fails where it lands on the stack, the opcode that tests its address.
    fn stack_test(&self, _mem: &MemOperand) -> Option<Opcode> {
        None
    }

    /// Builds a statement of inline assembly whose outputs have these types, and gives their values.
    fn inline_assembly(
        &self,
        b: &mut Lowering<'_>,
        _op: &Op<'_>,
        _outputs: &[Type],
    ) -> Result<Regs> {
        Err(Error::unsupported(b.code.loc, "inline assembly is not supported on this target"))
    }

    /// Records in the legal function what later passes need to know of it.
    fn finish(&self, _function: &mut Function) {}
}

/// Needs translated code. Leaves code that passes `check`.
#[derive(Default)]
pub(crate) struct Legalizer {
    code: Code,
    parts: parts::Parts,
    loops: loops::Expander,
    dead_code: DeadCode,
    walk: Walk,
}

#[derive(Default)]
struct Walk {
    /// The new value of each old register.
    values: SideTable<Reg, Reg>,
    demands: demand::Demands,
    merger: merge::Merger,
    /// Each old phi, with its new ones in `phi_parts`.
    phis: Vec<(Inst, Range<usize>)>,
    phi_parts: Vec<Reg>,
    operands: Vec<Operand>,
}

impl Legalizer {
    pub(crate) fn run(
        &mut self,
        function: &mut Function,
        rules: &Rules,
        target: &dyn LegalizerInfo,
        analyses: &mut Analyses,
        notes: &mut Notes,
    ) -> Result<()> {
        let body = &mut function.body;
        self.loops.run(body, target, notes)?;
        self.code.begin(body, analyses);
        self.walk
            .run(body, &mut Lowering::new(&mut self.code, &mut self.parts, rules, target, notes))?;
        self.code.finish(body);
        self.dead_code.run(body);
        target.finish(function);
        Ok(())
    }

    /// The body that the next run builds in, which then trades places with the function's.
    pub fn spare_body(&mut self) -> &mut Body {
        &mut self.code.body
    }
}

impl Walk {
    fn run(&mut self, old: &Body, b: &mut Lowering<'_>) -> Result<()> {
        self.values.reset(old.reg_count(), Reg::NONE);
        self.phis.clear();
        self.phi_parts.clear();
        self.demands.compute(old);
        self.merger.plan(old, b.target);
        for block in old.blocks() {
            b.code.block = block;
            for &inst in old.insts(block) {
                b.code.loc = old.loc(inst);
                if old.opcode(inst) == op::PHI {
                    self.open_phi(old, inst, b);
                } else if !self.merger.build(old, inst, &mut self.values, b) {
                    self.legalize(old, inst, b);
                }
                b.finish_instruction()?;
            }
        }
        for index in 0..self.phis.len() {
            self.close_phi(old, index, b)?;
        }
        Ok(())
    }

    fn legalize(&mut self, old: &Body, inst: Inst, b: &mut Lowering<'_>) {
        self.operands.clear();
        self.operands.extend(old.uses(inst).iter().map(|&operand| match operand {
            Operand::Reg(reg) => Operand::Reg(self.values[reg]),
            other => other,
        }));
        let defs = old.defs(inst);
        let ty = defs.first().map_or(Type::I1, |def| old.ty(def.reg()));
        let flags = self.demands.flags(old, inst);
        let mut op = Op { opcode: old.opcode(inst), flags, ty, uses: &self.operands };
        match op.opcode {
            op::G_UNMERGE_VALUES => {
                let words = b.words(op.reg(0));
                for (index, def) in (0..).zip(defs) {
                    self.values[def.reg()] = b.field(&words, index * ty.bits(), ty);
                }
                return;
            }
            op::INLINEASM | op::INLINEASM_PURE => {
                let types: Vec<Type> = old.defined_regs(inst).map(|reg| old.ty(reg)).collect();
                for (def, value) in old.defined_regs(inst).zip(b.inline_assembly(&op, &types)) {
                    self.values[def] = value;
                }
                return;
            }
            op::G_CALL | op::G_CALL_INDIRECT => {
                let values = b.call(&op);
                defs.iter().zip(values).for_each(|(def, value)| self.values[def.reg()] = value);
                return;
            }
            Opcode(Opcode::FIRST_TARGET..)
                if matches!(old.info(inst).defs, [_, _, _, ..] | [.., Shape::Rest]) =>
            {
                let types: SmallVec<[Type; 4]> = defs.iter().map(|it| old.ty(it.reg())).collect();
                let values = b.many_results(&op, &types);
                defs.iter().zip(values).for_each(|(def, value)| self.values[def.reg()] = value);
                return;
            }
            op::G_LOAD
                if matches!(ty, Type::I8 | Type::I16 | Type::I32)
                    && ty != b.word_type()
                    && self.demands.is_signed(defs[0].reg()) =>
            {
                op.opcode = op::G_SEXTLOAD;
            }
            // A copy for each of a chain of insertions would take quadratic time.
            op::G_INSERT_VECTOR_ELT
                if self.demands.is_single_use_insert(old, old.uses(inst)[0].reg())
                    && b.overwrite_lane(op.reg(0), op.reg(1), op.reg(2)) =>
            {
                self.values[defs[0].reg()] = op.reg(0);
                return;
            }
            _ if ty.element() == Type::I64
                && b.word_type() == Type::I32
                && self.demands.is_within_i32(defs[0].reg()) =>
            {
                if let Some(low) = b.low_words_of(&op) {
                    self.values[defs[0].reg()] = low;
                    return;
                }
            }
            _ => {}
        }
        let Results(first, second) = b.build(&op);
        if let Some(def) = defs.first() {
            self.values[def.reg()] = first;
            if ty.is_vector() && defs.len() == 1 && op.uses.len() <= 2 {
                // In no block: it lets custom rules match whole vector expressions.
                b.code.body.new_inst(op.opcode, op.flags, &[first.into()], op.uses, b.code.loc);
            }
        }
        if let Some(def) = defs.get(1).filter(|_| second != Reg::NONE) {
            // An exponent is made as a word, whatever its type.
            self.values[def.reg()] = b.resize(op::G_SEXT, old.ty(def.reg()), second);
        }
    }

    fn open_phi(&mut self, old: &Body, phi: Inst, b: &mut Lowering<'_>) {
        let (result, first) = (old.result(phi), self.phi_parts.len());
        let ty = old.ty(result);
        // An input that is not there yet comes round a back edge.
        let known_of = |reg| match self.values[reg] {
            Reg::NONE => Known::nothing(ty),
            value => b.code.known(value),
        };
        let counted = known_zeros(old, b.code.block, phi).map(|it| Known::new(ty.bits(), it, 0));
        let known = counted.or_else(|| old.used_regs(phi).map(known_of).reduce(Known::either));
        let known = known.filter(|known| known.constant().is_none());
        self.values[result] = b.assemble(ty, &mut |b, part| {
            let known = known.filter(|_| part == ty).unwrap_or(Known::nothing(part));
            let reg = b.code.phi(part, known);
            self.phi_parts.push(reg);
            reg
        });
        self.phis.push((phi, first..self.phi_parts.len()));
    }

    fn close_phi(&mut self, old: &Body, index: usize, b: &mut Lowering<'_>) -> Result<()> {
        let (phi, parts) = self.phis[index].clone();
        b.code.loc = old.loc(phi);
        let mut inputs = Regs::new();
        for (value, from) in old.phi_inputs(phi) {
            // Taking a value apart may need instructions, which go before the branch.
            b.code.block = from;
            let terminator = b.code.body.insts_mut(from).pop();
            b.take_apart(self.values[value], &mut inputs);
            b.code.body.insts_mut(from).extend(terminator);
            b.finish_instruction()?;
        }
        for (part, &reg) in self.phi_parts[parts.clone()].iter().enumerate() {
            self.operands.clear();
            for (&input, (_, from)) in
                inputs[part..].iter().step_by(parts.len()).zip(old.phi_inputs(phi))
            {
                self.operands.extend([Operand::Reg(input), from.into()]);
            }
            b.code.body.set_uses(b.code.body.def(reg), &self.operands);
        }
        b.code.body.check_size(b.code.loc)
    }
}
