//! Constant folding, value numbering and dead-code removal, on generic code of any type.

mod address;
mod dead_code;

pub use dead_code::DeadCode;

use crate::Result;
use crate::fold::{Code, Emit, Fold, Known, Op, simplify};
use crate::ir::{Body, Inst, Operand, Reg, SideTable, Type, op};

/// Needs translated code. Leaves the same blocks, with each value computed once on any path and
/// constants at the head of the entry block.
#[derive(Default)]
pub struct Combiner {
    builder: Builder,
    dead_code: DeadCode,
    /// The new value of each old register.
    values: SideTable<Reg, Reg>,
    /// Old phis whose new twins have no inputs yet.
    phis: Vec<Inst>,
    operands: Vec<Operand>,
}

#[derive(Default)]
struct Builder {
    code: Code,
}

impl Emit for Builder {
    fn ty(&self, reg: Reg) -> Type {
        self.code.body.ty(reg)
    }

    fn emit(&mut self, op: &Op<'_>) -> Reg {
        if let Some(simpler) = simplify(self, op) {
            return simpler;
        }
        if op.opcode == op::G_PTR_ADD
            && let Some((base, index, constant)) = address::hoist_constant(self, op)
        {
            let uses = [base.into(), index.into()];
            let sum = Op::new(op::G_PTR_ADD, op.ty, &uses);
            let sum = self.code.value_of(&sum, self.code.infer(&sum));
            return self.offset(sum, constant);
        }
        self.code.value_of(op, self.code.infer(op))
    }
}

impl Fold for Builder {
    fn code(&self) -> &Code {
        &self.code
    }
}

impl Combiner {
    pub fn run(&mut self, body: &mut Body) -> Result<()> {
        let _span = tracing::debug_span!("combine").entered();
        self.builder.code.begin(body);
        self.values.reset(body.reg_count(), Reg::NONE);
        self.phis.clear();
        for block in body.blocks() {
            self.builder.code.block = block;
            for &inst in body.insts(block) {
                self.builder.code.loc = body.loc(inst);
                if body.opcode(inst) == op::PHI {
                    self.values[body.result(inst)] = self.open_phi(body, inst);
                } else {
                    self.copy(body, inst);
                }
            }
        }
        for index in 0..self.phis.len() {
            let old = self.phis[index];
            self.rename_operands(body, old);
            let new = &mut self.builder.code.body;
            new.set_uses(new.def(self.values[body.result(old)]), &self.operands);
        }
        self.builder.code.body.check_size(self.builder.code.loc)?;
        self.builder.code.finish(body);
        self.dead_code.run(body);
        Ok(())
    }

    fn rename_operands(&mut self, old: &Body, inst: Inst) {
        self.operands.clear();
        self.operands.extend(old.uses(inst).iter().map(|&operand| match operand {
            Operand::Reg(reg) => Operand::Reg(self.values[reg]),
            other => other,
        }));
    }

    fn copy(&mut self, old: &Body, inst: Inst) {
        self.rename_operands(old, inst);
        let defs = old.defs(inst);
        let ty = defs.first().map_or(Type::I1, |def| old.ty(def.reg()));
        let op = Op { opcode: old.opcode(inst), flags: old.flags(inst), ty, uses: &self.operands };
        if let [def] = defs {
            self.values[def.reg()] = self.builder.emit(&op);
        } else {
            let code = &mut self.builder.code;
            let new = code.inst_of(&op, old.defined_regs(inst).map(|reg| old.ty(reg)));
            for (old, new) in old.defined_regs(inst).zip(code.body.defined_regs(new)) {
                self.values[old] = new;
            }
        }
    }

    fn open_phi(&mut self, old: &Body, phi: Inst) -> Reg {
        let result = old.result(phi);
        let code = &mut self.builder.code;
        let others = || old.used_regs(phi).filter(|&reg| reg != result).map(|reg| self.values[reg]);
        let first = others().next().unwrap_or(Reg::NONE);
        // An input that is not there yet comes round a back edge.
        let is_ready = first != Reg::NONE && others().all(|value| value != Reg::NONE);
        if is_ready && others().all(|value| value == first) {
            return first;
        }
        let known = is_ready.then(|| others().map(|value| code.known(value)).reduce(Known::either));
        self.phis.push(phi);
        let known = known.flatten().filter(|known| known.constant().is_none());
        code.phi(old.ty(result), known.unwrap_or(Known::nothing(old.ty(result))))
    }
}
