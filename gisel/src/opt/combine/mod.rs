//! Constant folding, value numbering and dead-code removal, on generic code of any type.

mod address;
mod idioms;
mod memory;
mod variance;

use super::{DeadCode, Tuning};
use crate::analysis::induction::known_zeros;
use crate::ir::{
    Align, Block, Body, Globals, Inst, MemFlags, MemOperand, Opcode, Operand, Param, Reg,
    SideTable, Type, op,
};
use crate::notes::{Notes, Topic};
use crate::rewrite::{Code, Emit, Fold, Known, Op, low_mask, simplify};
use crate::{Loc, Result};
use memory::{Contents, build_constant, constant_elements};
use variance::Variance;

/// No access gains from more, and no loader is trusted with more.
const MAX_ALIGN_LOG2: u32 = 4;

/// Needs translated code. Leaves the same blocks, with each value computed once on any path and
/// constants at the head of the entry block.
#[derive(Default)]
pub struct Combiner {
    state: State,
    dead_code: DeadCode,
    /// The new value of each old register.
    values: SideTable<Reg, Reg>,
    /// Old phis whose new twins have no inputs yet.
    phis: Vec<Inst>,
    operands: Vec<Operand>,
}

/// What a body does not say about itself.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub params: &'a [Param],
    pub globals: &'a Globals,
    pub tuning: &'a dyn Tuning,
    /// In layout order.
    pub repeats: &'a [Repeat],
}

/// A block that was a loop, and whose trips are to be written out one after the other. It ends in
/// a jump, but its phis still have their inputs from itself.
#[derive(Clone, Copy)]
pub struct Repeat {
    pub jump: Inst,
    pub trips: u64,
    /// The loop's test, if only the last trip can need it.
    pub test: Inst,
}

/// The new code, and what is known about it.
#[derive(Default)]
struct State {
    code: Code,
    variance: Variance,
    contents: Contents,
    /// The rules that have applied, until they are reported.
    fired: Vec<(Loc, &'static str)>,
}

/// Builds simplified code.
pub struct Builder<'a> {
    state: &'a mut State,
    surroundings: Option<Surroundings<'a>>,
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
                self.surroundings.and_then(|it| it.tuning.float_idiom(self, op))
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
        match (op.opcode, self.surroundings.filter(|_| nothing.is_tracked())) {
            (op::G_ARGUMENT, Some(Surroundings { params, .. })) => {
                let pointee = params[op.uses[0].imm() as usize].pointee;
                pointee.map_or(nothing, |it| low_zeros(it.align.log2().min(MAX_ALIGN_LOG2)))
            }
            (op::G_GLOBAL_VALUE, Some(Surroundings { globals, .. })) => {
                low_zeros(globals[op.uses[0].global()].align.log2().min(MAX_ALIGN_LOG2))
            }
            (op::G_ADDRSPACE_CAST, Some(_)) if self.ty(op.reg(0)).bits() == op.ty.bits() => {
                low_zeros(code.known(op.reg(0)).zeros.trailing_ones().min(MAX_ALIGN_LOG2))
            }
            (opcode, Some(it)) if opcode.0 >= Opcode::FIRST_TARGET && op.uses.is_empty() => {
                it.tuning.known_input(op)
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
        let State { code, contents, .. } = &*self.state;
        let globals = self.surroundings.map(|it| it.globals).filter(|it| !it.is_empty());
        if let Some(bits) = globals.and_then(|it| constant_elements(code, it, pointer, op.ty)) {
            return Some(build_constant(self, op.ty, &bits));
        }
        if op.ty == Type::I1 {
            let stored = contents.find(code, pointer, mem);
            return stored.or_else(|| {
                let byte = self.load(pointer, MemOperand { ty: Type::I8, ..mem });
                Some(self.cast(op::G_TRUNC, Type::I1, byte))
            });
        }
        // Value numbering shares these, across blocks too.
        if mem.flags.intersects(MemFlags::INVARIANT | MemFlags::UNCLOBBERED) {
            return None;
        }
        contents.find(code, pointer, mem).or_else(|| {
            let value = self.append(op);
            self.state.contents.remember(&self.state.code, pointer, mem, value);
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

    pub fn run(&mut self, body: &mut Body, surroundings: Option<Surroundings>) -> Result<()> {
        let _span = tracing::debug_span!("combine").entered();
        self.state.code.begin(body);
        self.state.variance.begin(body);
        self.values.reset(body.reg_count(), Reg::NONE);
        self.phis.clear();
        let mut repeats = surroundings.map_or(&[][..], |it| it.repeats).iter().peekable();
        for block in body.blocks() {
            self.state.code.block = block;
            self.state.variance.enter(&self.state.code.body, block);
            self.state.contents.forget();
            if let Some(&repeat) = repeats.next_if(|it| it.jump == body.terminator(block)) {
                self.write_out(body, block, repeat, surroundings);
                continue;
            }
            for &inst in body.insts(block) {
                self.state.code.loc = body.loc(inst);
                if body.opcode(inst) == op::PHI {
                    self.values[body.result(inst)] = self.open_phi(body, inst);
                } else {
                    self.copy(body, inst, surroundings);
                }
            }
        }
        for index in 0..self.phis.len() {
            let old = self.phis[index];
            self.rename_operands(body, old);
            let new = &mut self.state.code.body;
            new.set_uses(new.def(self.values[body.result(old)]), &self.operands);
        }
        self.state.code.body.check_size(self.state.code.loc)?;
        self.state.code.finish(body);
        self.dead_code.run(body);
        Ok(())
    }

    fn write_out(
        &mut self,
        old: &Body,
        block: Block,
        repeat: Repeat,
        around: Option<Surroundings>,
    ) {
        let (phis, rest) = old.insts(block).split_at(old.phis(block).len());
        for trip in 0..repeat.trips {
            let inputs = phis.iter().flat_map(|&phi| old.phi_inputs(phi));
            let inputs = inputs.filter(|&(_, from)| (from == block) == (trip > 0));
            self.operands.clear();
            self.operands.extend(inputs.map(|(input, _)| Operand::Reg(self.values[input])));
            for (&phi, value) in phis.iter().zip(&self.operands) {
                self.values[old.result(phi)] = value.reg();
            }
            for &inst in rest {
                if trip + 1 == repeat.trips || inst != repeat.jump && inst != repeat.test {
                    self.state.code.loc = old.loc(inst);
                    self.copy(old, inst, around);
                }
            }
        }
    }

    #[inline]
    fn rename_operands(&mut self, old: &Body, inst: Inst) {
        self.operands.clear();
        self.operands.extend(old.uses(inst).iter().map(|&operand| match operand {
            Operand::Reg(reg) => Operand::Reg(self.values[reg]),
            other => other,
        }));
    }

    fn copy(&mut self, old: &Body, inst: Inst, surroundings: Option<Surroundings>) {
        if let ([Operand::Reg(result)], op::G_CONSTANT | op::G_FCONSTANT, &[Operand::Imm(bits)]) =
            (old.defs(inst), old.opcode(inst), old.uses(inst))
            && old.ty(*result).bits() <= 64
        {
            self.values[*result] = self.state.code.constant(old.ty(*result), bits as u64);
            return;
        }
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
        self.state.contents.note(&self.state.code, &op);
        if let [def] = defs {
            self.values[def.reg()] = Builder { state: &mut self.state, surroundings }.emit(&op);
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
        let code = &mut self.state.code;
        let others = || old.used_regs(phi).filter(|&reg| reg != result).map(|reg| self.values[reg]);
        let first = others().next().unwrap_or(Reg::NONE);
        // An input that is not there yet comes round a back edge.
        let is_ready = first != Reg::NONE && others().all(|value| value != Reg::NONE);
        if is_ready && others().all(|value| value == first) {
            return first;
        }
        let known = is_ready.then(|| others().map(|value| code.known(value)).reduce(Known::either));
        self.phis.push(phi);
        let with_zeros = |zeros| Known::new(old.ty(result).bits(), zeros, 0);
        let known = known.flatten().or_else(|| known_zeros(old, code.block, phi).map(with_zeros));
        let known = known.filter(|known| known.constant().is_none());
        code.phi(old.ty(result), known.unwrap_or(Known::nothing(old.ty(result))))
    }
}
