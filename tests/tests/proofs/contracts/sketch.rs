//! Small pieces of generic code for hooks to look at, and what they compute.

use crate::logic::Term;
use crate::meaning::Value;
use crate::meaning::generic::{self, Operation};
use crate::meaning::machine::Machine;
use fastrand::Rng;
use gisel::Stage;
use gisel::ir::{Bank, Function, Module, Opcode, Operand, Reg, Type, op};
use gisel::rewrite::{Code, Emit, Fold, Known, Op};
use gisel::select::Selection;
use gisel::select::example::Built;
use gisel_amdgpu::select::Amdgpu;
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu::target::opcodes::G_AMDGPU_PERM;
use gisel_tests::values::draw;
use std::collections::HashMap;

const V2F16: Type = Type::F16.times(2);
const V2I16: Type = Type::I16.times(2);

/// It simplifies nothing, and knows of each value what the compiler would.
pub struct Sketch {
    pub code: Code,
    pub machine: Machine,
    /// Of what is built next. Constants are scalar.
    pub bank: Bank,
    arguments: Vec<Reg>,
    values: HashMap<Reg, Value>,
}

impl Emit for Sketch {
    fn ty(&self, reg: Reg) -> Type {
        self.code.body.ty(reg)
    }

    fn emit(&mut self, op: &Op<'_>) -> Reg {
        let known = if op.opcode.0 < Opcode::FIRST_TARGET {
            self.code.infer(op)
        } else {
            Known::nothing(op.ty)
        };
        let reg = self.code.phi(op.ty, known);
        let (inst, body) = (self.code.body.def(reg), &mut self.code.body);
        body.set_opcode(inst, op.opcode);
        body.set_flags(inst, op.flags);
        body.set_uses(inst, op.uses);
        body.set_bank(reg, if op.opcode == op::G_CONSTANT { Bank::Scalar } else { self.bank });
        reg
    }
}

impl Fold for Sketch {
    fn code(&self) -> &Code {
        &self.code
    }

    fn fired(&mut self, _: &'static str) {}
}

impl Sketch {
    /// It takes the place of all terms before it.
    pub fn new(machine: Machine) -> Sketch {
        Term::start_afresh();
        let mut code = Code::default();
        code.body.dialect = &DIALECT;
        code.block = code.body.new_block();
        Sketch { code, machine, bank: Bank::Vector, arguments: Vec::new(), values: HashMap::new() }
    }

    pub fn argument(&mut self, ty: Type) -> Reg {
        let reg = self.op(op::G_ARGUMENT, ty, &[Operand::Imm(self.arguments.len() as i64)]);
        self.arguments.push(reg);
        reg
    }

    pub fn apply(&mut self, opcode: Opcode, ty: Type, operands: &[Reg]) -> Reg {
        self.op(opcode, ty, &operands.iter().map(|&reg| reg.into()).collect::<Vec<_>>())
    }

    fn leaf(&mut self, rng: &mut Rng, ty: Type) -> Reg {
        let earlier: Vec<Reg> =
            self.arguments.iter().copied().filter(|&it| self.ty(it) == ty).collect();
        rng.choice(earlier).filter(|_| rng.u8(..4) > 0).unwrap_or_else(|| self.argument(ty))
    }

    /// Masks, shifts and logic.
    pub fn integer(&mut self, rng: &mut Rng, ty: Type, depth: u32) -> Reg {
        use op::*;
        let choice = if depth == 0 { rng.u8(..4) } else { rng.u8(3..16) };
        let (width, mask) = (u64::from(ty.bits()), draw(rng, ty, &[]));
        let x = match choice {
            0..=2 => return self.leaf(rng, ty),
            3 => return self.constant(ty, if rng.bool() { mask } else { 1 << rng.u64(..width) }),
            _ => self.integer(rng, ty, depth - 1),
        };
        let (opcodes, y) = match choice {
            4..=7 => (&[G_AND, G_AND, G_AND, G_OR][..], self.constant(ty, mask)),
            8..=10 => (
                &[G_SHL, G_LSHR, G_LSHR, G_ASHR][..],
                self.constant(ty, [rng.u64(..width), width / 2, width / 4][rng.usize(..3)]),
            ),
            11 if width > 1 => {
                return self.op(
                    G_SEXT_INREG,
                    ty,
                    &[x.into(), Operand::Imm(rng.i64(1..width as i64))],
                );
            }
            12 => {
                let operands = [self.leaf(rng, Type::I1), x, self.integer(rng, ty, depth - 1)];
                return self.apply(G_SELECT, ty, &operands);
            }
            _ => (&[G_AND, G_OR, G_XOR, G_XOR, G_SHL][..], self.integer(rng, ty, depth - 1)),
        };
        self.apply(opcodes[rng.usize(..opcodes.len())], ty, &[x, y])
    }

    /// Two masked parts of one value, which are often moved by the same distance.
    pub fn fields(&mut self, rng: &mut Rng, ty: Type) -> [Reg; 2] {
        let (source, mask, width) = (self.argument(ty), draw(rng, ty, &[]), u64::from(ty.bits()));
        let [up, down] = [(); 2].map(|()| rng.u64(..width));
        [mask, !mask].map(|mask| {
            let mut steps = [(op::G_SHL, up), (op::G_LSHR, down), (op::G_AND, mask)];
            if rng.bool() {
                rng.shuffle(&mut steps);
            }
            steps.into_iter().fold(source, |x, (opcode, number)| {
                let number = self.constant(ty, number);
                self.apply(opcode, ty, &[x, number])
            })
        })
    }

    /// What source modifiers can stand for, and much that looks like it.
    pub fn source(&mut self, rng: &mut Rng, ty: Type, depth: u32) -> Reg {
        use op::*;
        if depth == 0 {
            return self.leaf(rng, ty);
        }
        let (opcode, from) = match (ty, rng.u8(..8)) {
            (Type::I16, 0) => (G_BITCAST, Type::F16),
            (Type::I16, _) => (G_TRUNC, Type::I32),
            (Type::I32, 0) => (G_BITCAST, [Type::F32, V2F16][rng.usize(..2)]),
            (Type::I32, 1 | 2) => (G_ANYEXT, Type::I16),
            (Type::I32, 3) => {
                return self.constant(
                    ty,
                    0x1_0001 * draw(rng, [Type::F16, Type::I16][depth as usize % 2], &[]),
                );
            }
            (Type::I32, choice) => {
                let x = self.source(rng, ty, depth - 1);
                let y = if rng.bool() { x } else { self.argument(ty) };
                let mut half = || [0x0100, 0x0302, 0x0504, 0x0706, 0x0201][rng.usize(..5)];
                let (selector, amount) = (half() << 16 | half(), [16, 16, 16, 8][rng.usize(..4)]);
                let [selector, amount] = [selector, amount].map(|it| self.constant(ty, it));
                return match choice {
                    4 => self.apply(G_AMDGPU_PERM, ty, &[x, y, selector]),
                    5 => self.apply(G_FSHR, ty, &[x, y, amount]),
                    _ => self.apply(G_LSHR, ty, &[x, amount]),
                };
            }
            (V2I16, choice) => (G_BITCAST, if choice < 3 { V2F16 } else { Type::I32 }),
            (_, 0 | 1) => (G_FNEG, ty),
            (_, 2) => (G_FABS, ty),
            (_, 3) => (G_FCANONICALIZE, ty),
            (Type::F16, 4) => (G_FPTRUNC, Type::F32),
            (Type::F16, _) => (G_BITCAST, Type::I16),
            (Type::F32, 4) => (G_BITCAST, V2F16),
            (Type::F32, _) => (G_FPEXT, Type::F16),
            (V2F16, 4) => (G_BITCAST, Type::F32),
            (V2F16, _) => (G_BITCAST, Type::I32),
            _ => return self.leaf(rng, ty),
        };
        let operand = self.source(rng, from, depth - 1);
        self.apply(opcode, ty, &[operand])
    }

    pub fn value(&mut self, reg: Reg) -> Value {
        if let Some(value) = self.values.get(&reg) {
            return value.clone();
        }
        let (inst, ty) = (self.code.body.def(reg), self.ty(reg));
        let value = match (self.code.body.opcode(inst), self.code.body.uses(inst).to_vec()) {
            (op::G_ARGUMENT, _) => Value::new(ty, Term::variable(reg.to_string(), ty.bits())),
            (op::G_CONSTANT, uses) => {
                Value::new(ty, Term::constant(ty.bits(), uses[0].imm() as u128))
            }
            (opcode, uses) => {
                let operands = uses.into_iter().map(|operand| match operand {
                    Operand::Reg(reg) => self.value(reg).into(),
                    _ => generic::Operand::Number(Term::constant(64, operand.imm() as u128)),
                });
                let operation = Operation::new(opcode, ty, operands);
                operation.meaning(self.machine.reading(true)).expect("a meaning").remove(0)
            }
        };
        self.values.insert(reg, value.clone());
        value
    }

    /// What an instruction finds in an operand.
    pub fn register(&mut self, operand: Operand) -> Term {
        match operand {
            Operand::Reg(reg) => {
                self.value(reg).bits().padded(self.ty(reg).bits().next_multiple_of(32))
            }
            Operand::Part(reg, part) => self
                .register(reg.into())
                .field(32 * u32::from(part.first), 32 * u32::from(part.words)),
            _ => Term::constant(64, operand.imm() as u128),
        }
    }

    /// Looks at the code as hooks do while the instruction that defines `root` is selected.
    pub fn inspect<R>(&self, root: Reg, look: impl FnOnce(&mut Amdgpu, &mut Selection) -> R) -> R {
        let (mut module, mut function) =
            (Module::new(&DIALECT), Function::new("f".into(), &DIALECT));
        (module.stage, function.body) = (Stage::BanksSelected, self.code.body.clone());
        let (function, inputs) = (module.add_function(function), self.arguments.clone());
        let built =
            Built { module, function, root: self.code.body.def(root), inputs, results: vec![root] };
        let Machine { processor, wave } = self.machine;
        built.inspect(
            &mut Amdgpu::new(processor, wave, built.function(), &built.module.globals),
            look,
        )
    }

    pub fn text(&self) -> String {
        gisel::mir::print_body(&self.code.body)
    }
}
