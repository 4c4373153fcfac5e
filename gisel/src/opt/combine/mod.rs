//! Constant folding, value numbering and dead-code removal, on generic code of any type.

mod address;
mod convergent;
mod idioms;
mod joins;
mod memory;
mod rank;

use super::{DeadCode, Tuning};
use crate::analysis::Analyses;
use crate::analysis::alias::is_unclobbered;
use crate::analysis::induction::known_zeros;
use crate::ir::{
    Align, Block, Body, Globals, Inst, MemOperand, Opcode, Operand, Param, Reg, SideTable, Type, op,
};
use crate::notes::{Notes, Topic};
use crate::rewrite::{Code, Emit, Fold, Known, Op, low_mask, simplify};
use crate::{Loc, Result};
use convergent::Convergent;
use joins::Joins;
use memory::{AvailableLoads, build_constant, constant_elements};
use rank::Ranks;

/// No access gains from more, and no loader is trusted with more.
const MAX_ALIGN_LOG2: u32 = 4;

/// Needs translated code. Leaves the same blocks, with each value computed once on any path and
/// constants at the head of the entry block.
#[derive(Default)]
pub(super) struct Combiner {
    state: State,
    dead_code: DeadCode,
    /// The new value of each old register.
    values: SideTable<Reg, Reg>,
    /// Old phis whose new counterparts have no inputs yet.
    phis: Vec<Inst>,
    joins: Joins,
    operands: Vec<Operand>,
}

/// What a body does not say about itself.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub params: &'a [Param],
    pub globals: &'a Globals,
    pub tuning: &'a dyn Tuning,
}

/// A block that was a loop, and whose trips are to be written out one after the other. It ends in
/// a jump, but its phis still have their inputs from itself.
#[derive(Clone, Copy)]
pub(super) struct Repeat {
    pub jump: Inst,
    pub trips: u64,
    /// The loop's test, if only the last trip can need it.
    pub test: Inst,
}

/// The new code, and what is known about it.
#[derive(Default)]
struct State {
    code: Code,
    ranks: Ranks,
    bases: address::Bases,
    available: AvailableLoads,
    convergent: Convergent,
    /// The rules that have applied, until they are reported.
    fired: Vec<(Loc, &'static str)>,
}

/// The combiner's folding builder, on which a target writes its idioms with [`Emit`] and [`Fold`].
pub struct Builder<'a> {
    state: &'a mut State,
    context: Context<'a>,
}

impl Emit for Builder<'_> {
    fn ty(&self, reg: Reg) -> Type {
        self.state.code.body.ty(reg)
    }

    fn emit(&mut self, op: &Op<'_>) -> Reg {
        if let Some(simpler) = simplify(self, op) {
            return simpler;
        }
        let better = match op.opcode {
            op::G_PTR_ADD => address::reassociate(self, op),
            op::G_LOAD => self.known_load(op),
            op::G_FDIV | op::G_FEXP2 | op::G_FLOG2 | op::G_SELECT if op.ty.is_float() => {
                { self.context.tuning }.float_idiom(self, op)
            }
            Opcode(Opcode::FIRST_TARGET..) if Convergent::covers(&self.state.code, op) => {
                return self.state.convergent.find(&self.state.code, op).unwrap_or_else(|| {
                    let value = self.append(op);
                    self.state.convergent.remember(value);
                    value
                });
            }
            _ => None,
        };
        better.or_else(|| idioms::idioms(self, op)).unwrap_or_else(|| self.append(op))
    }
}

impl Fold for Builder<'_> {
    fn code(&self) -> &Code {
        &self.state.code
    }

    fn fired(&mut self, rule: &'static str) {
        self.state.fired.push((self.state.code.loc, rule));
    }
}

impl Builder<'_> {
    fn append(&mut self, op: &Op<'_>) -> Reg {
        let known = self.known(op);
        self.state.code.value_of(op, known)
    }

    fn known(&self, op: &Op<'_>) -> Known {
        let (code, nothing) = (&self.state.code, Known::nothing(op.ty));
        let low_zeros = |count| Known::new(op.ty.bits(), low_mask(count), 0);
        let Context { params, globals, tuning } = self.context;
        match op.opcode {
            _ if !nothing.is_tracked() => nothing,
            op::G_ARGUMENT => {
                let pointee = params[op.uses[0].imm() as usize].pointee;
                pointee.map_or(nothing, |it| low_zeros(it.align.log2().min(MAX_ALIGN_LOG2)))
            }
            op::G_GLOBAL_VALUE => {
                low_zeros(globals[op.uses[0].global()].align.log2().min(MAX_ALIGN_LOG2))
            }
            op::G_ADDRSPACE_CAST if self.ty(op.reg(0)).bits() == op.ty.bits() => {
                low_zeros(code.known(op.reg(0)).zeros.trailing_ones().min(MAX_ALIGN_LOG2))
            }
            Opcode(Opcode::FIRST_TARGET..) if op.uses.is_empty() => tuning.known_input(op),
            Opcode(Opcode::FIRST_TARGET..) if tuning.copies_a_lane(op.opcode) => {
                code.known(op.reg(0))
            }
            _ => code.infer(op),
        }
    }

    /// A plain load, or the value that it must give.
    fn known_load(&mut self, op: &Op<'_>) -> Option<Reg> {
        let (pointer, mem) = (op.reg(0), op.uses[1].mem());
        if !mem.is_simple() || mem.ty != op.ty {
            return None;
        }
        let State { code, available, .. } = &*self.state;
        let globals = Some(self.context.globals).filter(|it| !it.is_empty());
        if let Some(bits) = globals.and_then(|it| constant_elements(code, it, pointer, op.ty)) {
            tracing::trace!(%pointer, "folded the load of a constant");
            return Some(build_constant(self, op.ty, &bits));
        }
        if op.ty == Type::I1 {
            let stored = available.find(code, pointer, mem);
            return stored.or_else(|| {
                let byte = self.load(pointer, MemOperand { ty: Type::I8, ..mem });
                Some(self.cast(op::G_TRUNC, Type::I1, byte))
            });
        }
        // Value numbering shares these, across blocks too.
        if is_unclobbered(code.body.dialect, &mem) {
            return None;
        }
        available.find(code, pointer, mem).or_else(|| {
            let value = self.append(op);
            self.state.available.remember(&self.state.code, pointer, mem, value);
            Some(value)
        })
    }
}

impl Combiner {
    /// The body that the next run builds in, which then trades places with the function's.
    pub fn spare_body(&mut self) -> &mut Body {
        &mut self.state.code.body
    }

    /// Hands over the names of the rules that have applied.
    pub fn report(&mut self, notes: &mut Notes) {
        if !self.state.fired.is_empty() && notes.wanted() {
            for &(loc, rule) in &self.state.fired {
                notes.add(loc, Topic::Combine, || format!("rule {rule}"));
            }
        }
        self.state.fired.clear();
    }

    /// `repeats` are in layout order.
    pub fn run(
        &mut self,
        body: &mut Body,
        context: Context,
        repeats: &[Repeat],
        analyses: &mut Analyses,
    ) -> Result<()> {
        self.state.code.begin(body, analyses);
        self.state.code.hoist_common_code(body, analyses);
        self.state.ranks.begin();
        self.values.reset(body.reg_count(), Reg::NONE);
        self.phis.clear();
        self.joins.begin(body, analyses);
        let (loops, mut repeats) = (analyses.loops(body), repeats.iter().peekable());
        for block in body.blocks() {
            self.state.code.block = block;
            self.state.ranks.enter(&self.state.code.body, block, loops);
            self.state.bases.forget();
            self.state.available.forget();
            self.state.convergent.forget();
            if let Some(&repeat) = repeats.next_if(|it| it.jump == body.terminator(block)) {
                self.write_out(body, block, repeat, context);
                continue;
            }
            for &inst in body.insts(block) {
                self.copy(body, inst, context);
            }
        }
        let phis = std::mem::take(&mut self.phis);
        for &old in &phis {
            self.rename_operands(body, old);
            let new = &mut self.state.code.body;
            new.set_uses(new.def(self.values[body.result(old)]), &self.operands);
        }
        self.phis = phis;
        self.state.code.body.check_size(self.state.code.loc)?;
        self.state.code.finish(body);
        self.dead_code.run(body);
        Ok(())
    }

    fn write_out(&mut self, old: &Body, block: Block, repeat: Repeat, context: Context) {
        let (phis, rest) = old.insts(block).split_at(old.phis(block).len());
        for trip in 0..repeat.trips {
            let inputs = phis.iter().flat_map(|&phi| old.phi_inputs(phi));
            let inputs = inputs.filter(|&(_, from)| (from == block) == (trip > 0));
            self.operands.clear();
            for (input, _) in inputs {
                let value = self.value(old, input);
                self.operands.push(value.into());
            }
            for (&phi, value) in phis.iter().zip(&self.operands) {
                self.values[old.result(phi)] = value.reg();
            }
            for &inst in rest {
                if trip + 1 == repeat.trips || inst != repeat.jump && inst != repeat.test {
                    self.copy(old, inst, context);
                }
            }
        }
    }

    #[inline]
    fn value(&mut self, old: &Body, reg: Reg) -> Reg {
        new_value(&mut self.values, &mut self.state.code, old, reg)
    }

    #[inline]
    fn rename_operands(&mut self, old: &Body, inst: Inst) {
        let Combiner { operands, values, state, .. } = self;
        operands.clear();
        operands.extend(old.uses(inst).iter().map(|&operand| match operand {
            Operand::Reg(reg) => Operand::Reg(new_value(values, &mut state.code, old, reg)),
            other => other,
        }));
    }

    #[inline]
    fn copy(&mut self, old: &Body, inst: Inst, context: Context) {
        self.state.code.loc = old.loc(inst);
        match old.opcode(inst) {
            op::G_CONSTANT | op::G_FCONSTANT if old.uses(inst).len() == 1 => {}
            op::COPY => self.values[old.result(inst)] = self.value(old, old.uses(inst)[0].reg()),
            op::PHI => self.values[old.result(inst)] = self.open_phi(old, inst),
            _ => self.fold(old, inst, context),
        }
    }

    fn fold(&mut self, old: &Body, inst: Inst, context: Context) {
        self.rename_operands(old, inst);
        if let (op::G_LOAD | op::G_STORE, [.., Operand::Reg(pointer), Operand::Mem(mem)]) =
            (old.opcode(inst), &mut self.operands[..])
        {
            let zeros = self.state.code.known(*pointer).zeros.trailing_ones();
            mem.align = mem.align.max(Align::from_log2(zeros.min(MAX_ALIGN_LOG2)));
        }
        let defs = old.defs(inst);
        let ty = defs.first().map_or(Type::I1, |def| old.ty(def.reg()));
        let op = Op { opcode: old.opcode(inst), flags: old.flags(inst), ty, uses: &self.operands };
        self.state.available.note(&self.state.code, &op);
        self.state.convergent.note(&self.state.code, &op);
        if let Some(phi) = self.joins.phi_for(&op) {
            self.values[old.result(inst)] = phi;
        } else if let [def] = defs {
            self.values[def.reg()] = Builder { state: &mut self.state, context }.emit(&op);
        } else if defs.is_empty() {
            self.state.code.effect(&op);
        } else {
            let code = &mut self.state.code;
            let new = code.inst_of(&op, defs.iter().map(|def| old.ty(def.reg())));
            for (old, new) in old.defined_regs(inst).zip(code.body.defined_regs(new)) {
                self.values[old] = new;
            }
        }
    }

    fn open_phi(&mut self, old: &Body, phi: Inst) -> Reg {
        let result = old.result(phi);
        let (mut first, mut is_trivial, mut known) = (Reg::NONE, true, None::<Known>);
        for input in old.used_regs(phi).filter(|&reg| reg != result) {
            let value = self.value(old, input);
            if value == Reg::NONE {
                (is_trivial, known) = (false, None);
                break;
            }
            first = if first == Reg::NONE { value } else { first };
            is_trivial &= value == first;
            let bits = self.state.code.known(value);
            known = Some(known.map_or(bits, |known| known.either(bits)));
        }
        if is_trivial && first != Reg::NONE {
            return first;
        }
        let code = &mut self.state.code;
        self.phis.push(phi);
        let with_zeros = |zeros| Known::new(old.ty(result).bits(), zeros, 0);
        let known = known.or_else(|| known_zeros(old, code.block, phi).map(with_zeros));
        let known = known.filter(|known| known.constant().is_none());
        let new = code.phi(old.ty(result), known.unwrap_or(Known::nothing(old.ty(result))));
        let (block, values) = (code.block, &mut self.values);
        self.joins.note(old, block, phi, new, |reg| new_value(values, code, old, reg));
        new
    }
}

/// The new value of an old register, or [`Reg::NONE`] if it comes round a back edge.
///
/// Small constants are made only here, since earlier passes leave many that are not used.
#[inline(always)]
fn new_value(values: &mut SideTable<Reg, Reg>, code: &mut Code, old: &Body, reg: Reg) -> Reg {
    let value = &mut values[reg];
    if *value == Reg::NONE
        && let Some(bits) = old.constant(reg)
    {
        *value = code.constant(old.ty(reg), bits);
    }
    *value
}
