//! Runs single operations on the interpreter and single instructions on the simulator. That ties
//! their meanings to those, and replays a failure.

use crate::Outcome;
use crate::logic::{Assignment, Function, Op, Term, low_bits};
use crate::meaning::generic::{Operand, Operation};
use crate::meaning::machine::{Instruction, Machine};
use crate::meaning::{Lane, Value};
use fastrand::Rng;
use gisel::ir::{self, Block, Flags, Module, Opcode, Param, Type, op};
use gisel::{Loc, Stage};
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu::target::opcodes::G_AMDGPU_FMED3;
use gisel_amdgpu_isa::{
    GFX900, MirOperand, OperandKind, Processor, ValueType, WaveSize, encode, sgpr,
};
use gisel_amdgpu_run::Interpreter;
use gisel_amdgpu_sim::bench::Bench;
use gisel_interp::{Byte, Strictness};
use gisel_tests::values::draw;
use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

/// How many sets of operands each form of an operation is run on. Integers have many forms.
const SAMPLES: u64 = 48;
const INTEGER_SAMPLES: u64 = 12;
/// The manuals do not give the low bits of an `f64` estimate.
const ESTIMATE_ULPS: u128 = 1 << 29;

#[derive(Clone)]
pub enum Step {
    Generic(Operation),
    Machine(Instruction),
}

fn known(term: Term) -> u128 {
    term.value().expect("a constant")
}

/// The bits of an element, those that are undefined, and whether it is poison.
type Element = (u128, u128, bool);

/// The operands are constants.
fn interpret(operation: &Operation, processor: &'static Processor) -> Outcome<Vec<Vec<Element>>> {
    let mut function = ir::Function::new("step".into(), &DIALECT);
    let (body, mut arguments) = (&mut function.body, Vec::new());
    body.new_block();
    let mut operand = |operand: &Operand| match operand {
        Operand::Value(value) => {
            let element = |lane: &Lane| {
                let poison = 0xff * known(lane.poison) as u8;
                let bytes = known(lane.bits).to_le_bytes().map(|bits| Byte {
                    bits: bits & !poison,
                    undefined: poison,
                    poison,
                });
                gisel_interp::Value::from_bytes(value.ty.element(), &bytes).elements()[0].clone()
            };
            let number = ir::Operand::Imm(arguments.len() as i64);
            arguments.push(gisel_interp::Value::from_elements(
                value.ty,
                &value.lanes.iter().map(element).collect::<Vec<_>>(),
            ));
            let (inst, reg) = body.new_value(op::G_ARGUMENT, value.ty, &[number], Loc::UNKNOWN);
            body.append(Block::ENTRY, inst);
            reg.into()
        }
        &Operand::Number(number) => ir::Operand::Imm(known(number) as i64),
        &Operand::IntPredicate(predicate) => predicate.into(),
        &Operand::FloatPredicate(predicate) => predicate.into(),
    };
    let uses: Vec<ir::Operand> = operation.operands.iter().map(&mut operand).collect();
    let defs: Vec<ir::Operand> =
        operation.results.iter().map(|&ty| body.new_reg(ty).into()).collect();
    let flags = operation.flags.iter().filter(|it| known(it.1) == 1).map(|it| it.0).collect();
    for inst in [
        body.new_inst(operation.opcode, flags, &defs, &uses, Loc::UNKNOWN),
        body.new_inst(op::G_RETURN, Flags::empty(), &[], &defs, Loc::UNKNOWN),
    ] {
        body.append(Block::ENTRY, inst);
    }
    function.params = arguments.iter().map(|it| Param::new(it.ty())).collect();
    function.results.clone_from(&operation.results);
    let mut module = Module::new(&DIALECT);
    module.stage = Stage::Translated;
    module.add_function(function);
    let mut interpreter = Interpreter::new(&module, processor);
    // A cautious run leaves poison in what these give.
    if ![op::G_FREEZE, G_AMDGPU_FMED3].contains(&operation.opcode) {
        interpreter.strictness = Strictness::Cautious;
    }
    let elements = |value: &gisel_interp::Value| {
        let (ty, mask) = (value.ty().element(), low_bits(value.ty().element_bits()));
        let element = |scalar| {
            let bytes =
                gisel_interp::Value::from_elements(ty, std::slice::from_ref(scalar)).to_bytes();
            let join = |part: fn(&Byte) -> u8| {
                bytes.iter().rfold(0, |all, it| all << 8 | u128::from(part(it))) & mask
            };
            (join(|it| it.bits), join(|it| it.undefined), join(|it| it.poison) != 0)
        };
        value.elements().iter().map(element).collect()
    };
    Ok(interpreter.call("step", &arguments)?.iter().map(elements).collect())
}

pub fn interpret_function(function: &Function, values: &[u128]) -> u128 {
    let operand = |(ty, &value): (&Option<Type>, &u128)| match *ty {
        Some(ty) => Value::new(ty, Term::constant(ty.bits(), value)).into(),
        None => Operand::Number(Term::constant(64, value)),
    };
    let operands = function.operands.iter().zip(values).map(operand).collect();
    let operation = Operation {
        opcode: function.opcode,
        flags: Vec::new(),
        results: function.results.clone(),
        operands,
    };
    let processor = Processor::from_name(function.processor).expect("a processor");
    let results =
        interpret(&operation, processor).unwrap_or_else(|why| panic!("{function:?}: {why:?}"));
    let ty = function.results[function.index];
    results[function.index].iter().rfold(0, |all, &(bits, undefined, _)| {
        // A float that is partly undefined is a NaN.
        let bits = if ty.is_float() { bits | undefined } else { bits };
        all << ty.element_bits() | if function.is_undefined_bits { undefined } else { bits }
    })
}

fn check_operation(operation: &Operation) -> Outcome<String> {
    let reading = Machine { processor: GFX900, wave: WaveSize::Wave64 }.reading(true);
    let (own, mut none) = (operation.meaning(reading).ok_or("no meaning")?, Assignment::random(0));
    let show = |operand: &Operand| match operand {
        Operand::Value(value) => value.show(&mut Assignment::random(0)),
        &Operand::Number(number) => known(number).to_string(),
        Operand::IntPredicate(predicate) => predicate.name().into(),
        Operand::FloatPredicate(predicate) => predicate.name().into(),
    };
    let flags: Flags =
        operation.flags.iter().filter(|it| known(it.1) == 1).map(|it| it.0).collect();
    let text = format!(
        "{}{} ({}) gives {}",
        DIALECT.info(operation.opcode).name,
        flags.iter_names().map(|it| format!(".{}", it.0.to_lowercase())).collect::<String>(),
        operation.operands.iter().map(show).collect::<Vec<_>>().join("; "),
        own.iter().map(|it| it.show(&mut none)).collect::<Vec<_>>().join("; "),
    );
    let results = match interpret(operation, GFX900) {
        // A division that faults is taken for poison.
        Err(_) if known(own[0].whole().poison) == 1 => return Ok(text),
        results => results.map_err(|why| format!("{text}, but the interpreter says {why:?}"))?,
    };
    // The interpreter gives one NaN for a target's opcode and keeps the sign of a zero. For floats it
    // leaves open what the machines do not.
    let may_be_freer = operation.opcode.0 >= Opcode::FIRST_TARGET
        || flags.contains(Flags::NSZ)
        || operation.opcode == op::G_FREEZE;
    let agrees = |ty: Type, lane: &Lane, &(bits, undefined, is_poison): &Element| {
        let free = known(lane.free);
        let is_ours = known(lane.poison) == 1;
        // It does not hold every opcode to these promises, as LLVM does.
        (is_poison == is_ours || is_ours && flags.intersects(Flags::NNAN | Flags::NINF))
            && (is_ours
                || (bits ^ known(lane.bits)) & !free & !undefined == 0
                    && (free & !undefined == 0 || may_be_freer)
                    && (undefined & !free == 0
                        || ty.is_float()
                        || operation.values().all(|it| it.ty.is_float()) && may_be_freer))
    };
    let mut pairs = own.iter().zip(&results);
    match pairs.all(|(own, other)| {
        own.lanes.iter().zip(other).all(|(lane, other)| agrees(own.ty, lane, other))
    }) {
        true => Ok(text),
        false => Err(format!("{text}, but the interpreter gives {results:x?}").into()),
    }
}

/// The bits of a term that has no variables but open ones, and the bits that those can change.
pub fn with_open_bits(term: Term) -> (u128, u128) {
    let variables =
        Term::within(&[term]).into_iter().filter(|it| matches!(it.op(), Op::Variable(_)));
    let variables: Vec<Term> = variables.collect();
    let [zeros, ones] = [0, u128::MAX].map(|bits| {
        Assignment::with(variables.iter().map(|&it| (it, bits & low_bits(it.width()))), 0).of(term)
    });
    (zeros, zeros ^ ones)
}

fn check_instruction(instruction: &Instruction) -> Outcome<String> {
    let (state, pseudo) = (&instruction.state, instruction.variant());
    let (Machine { processor, wave }, info) = (state.machine, pseudo.info());
    let (own, lane) = (instruction.meaning().ok_or("no meaning")?, known(state.lane()) as u32);
    let mut bench = Bench::new(processor, wave);
    bench.set_scc(known(state.scc) == 1);
    (0..2).for_each(|word| {
        bench.set_sgpr(sgpr::VCC + word, (known(state.vcc) as u32).wrapping_neg())
    });
    let is_scalar = info.defs == 0 || info.operands[0].kind == OperandKind::Sgpr;
    let mut places = Vec::new();
    for (index, operand) in (0u8..).zip(info.operands.iter()) {
        let first = 4 * operand.tied_to.unwrap_or(index);
        let place = match operand.kind {
            OperandKind::Immediate | OperandKind::Field { .. } => {
                MirOperand::Imm(known(instruction.field(operand.name)) as i64)
            }
            OperandKind::LaneMask => MirOperand::Sgpr(first),
            _ if is_scalar => MirOperand::Sgpr(first),
            _ => MirOperand::Vgpr(first),
        };
        for (word, bits) in
            (0..).zip(instruction.given(operand.name).iter().flat_map(|it| it.parts(32)))
        {
            match place {
                MirOperand::Sgpr(first) => bench.set_sgpr(first + word, known(bits) as u32),
                MirOperand::Vgpr(first) => bench.set_vgpr(first + word, lane, known(bits) as u32),
                _ => {}
            }
        }
        places.push(place);
    }
    let (real, mut code) = (pseudo.instruction(processor, wave, &places)?, Vec::new());
    encode(processor, &real, &mut code)?;
    bench.run(&code)?;
    let expected: Vec<_> = own.results.iter().map(|&it| with_open_bits(it)).collect();
    let operands: Vec<u128> = instruction.sources().iter().map(|it| known(it.0)).collect();
    let results: Vec<u128> = expected.iter().map(|it| it.0).collect();
    let text = format!(
        "{} on {} with {operands:x?} gives {results:x?}",
        real.display(processor),
        state.machine
    );
    let is_estimate = instruction
        .name()
        .is_some_and(|it| it.bits == 64 && ["rcp", "rsq", "sqrt"].contains(&it.stem));
    for ((term, (bits, free)), place) in own.results.iter().zip(expected).zip(places) {
        let (value, defined) =
            (0..term.width() as u8 / 32).rfold((0, 0), |(value, defined), word| {
                let register = match place {
                    MirOperand::Vgpr(first) => bench.vgpr(first + word, lane),
                    MirOperand::Sgpr(first) => bench.sgpr(first + word),
                    _ => unreachable!("a result is in a register"),
                };
                (
                    value << 32 | u128::from(register.value),
                    defined << 32 | u128::from(register.defined),
                )
            });
        let differs = (value ^ bits | !defined) & !free & low_bits(term.width()) != 0;
        if differs && !(is_estimate && value.abs_diff(bits) <= ESTIMATE_ULPS) {
            return Err(format!(
                "{text}, but the simulator gives {value:x}, defined in {defined:x}"
            )
            .into());
        }
    }
    match own.scc.value() {
        Some(scc) if bench.scc() != Some(scc == 1) => {
            Err(format!("{text} and SCC {scc}, but not on the simulator").into())
        }
        _ => Ok(text),
    }
}

impl Step {
    pub fn on(&self, machine: Machine) -> Step {
        let mut step = self.clone();
        if let Step::Machine(instruction) = &mut step {
            instruction.state.machine = machine;
        }
        step
    }

    /// Runs it on the operands that `assignment` gives it, and says what it did.
    pub fn replay(&self, assignment: &mut Assignment) -> Outcome<String> {
        let mut fix = |term: Term| Term::constant(term.width(), assignment.of(term));
        match self.clone() {
            Step::Generic(mut operation) => {
                operation.flags.iter_mut().for_each(|it| it.1 = fix(it.1));
                for operand in &mut operation.operands {
                    match operand {
                        Operand::Value(value) => {
                            *value =
                                value.map(|it| Lane::from(fix(it.bits)).poisoned_if(fix(it.poison)))
                        }
                        Operand::Number(number) => *number = fix(*number),
                        _ => {}
                    }
                }
                check_operation(&operation)
            }
            Step::Machine(mut instruction) => {
                instruction.operands.iter_mut().for_each(|it| it.1 = fix(it.1));
                instruction.state = instruction.state.map(fix);
                check_instruction(&instruction)
            }
        }
    }

    /// What tells its form from others.
    fn form(&self) -> String {
        match self {
            Step::Generic(operation) => {
                let kind = |operand: &Operand| match operand {
                    Operand::Value(value) => value.ty.to_string(),
                    Operand::Number(number) => format!("{:?}", number.value()),
                    Operand::IntPredicate(predicate) => predicate.name().into(),
                    Operand::FloatPredicate(predicate) => predicate.name().into(),
                };
                let flags: Vec<Flags> = operation.flags.iter().map(|it| it.0).collect();
                let operands: Vec<String> = operation.operands.iter().map(kind).collect();
                format!("{:?}", (operation.opcode, flags, &operation.results, operands))
            }
            Step::Machine(instruction) => {
                let is_field = |it: &&(_, Term)| instruction.is_field(it.0);
                let shape = |term: Term| term.parts(1).take(8).map(Term::value).collect::<Vec<_>>();
                let fields: Vec<_> = instruction
                    .operands
                    .iter()
                    .filter(is_field)
                    .map(|it| (it.0, shape(it.1)))
                    .collect();
                let machine = instruction.state.machine;
                format!(
                    "{:?}",
                    (instruction.variant(), machine.processor.family, machine.wave, fields)
                )
            }
        }
    }

    /// The same step with new operands, which favour the edges of their types.
    fn with_other_operands(&self, rng: &mut Rng) -> Step {
        let (mut step, mut drawn) = (self.clone(), Vec::<(Type, u64)>::new());
        let mut next = |rng: &mut Rng, ty: Type| {
            let peers: Vec<u64> = drawn.iter().filter(|it| it.0 == ty).map(|it| it.1).collect();
            drawn.push((ty, draw(rng, ty, &peers)));
            u128::from(drawn[drawn.len() - 1].1)
        };
        match &mut step {
            Step::Generic(operation) => {
                let may_be_poison =
                    operation.opcode.0 < Opcode::FIRST_TARGET && operation.opcode != op::G_BITCAST;
                for operand in &mut operation.operands {
                    match operand {
                        Operand::Value(value) => {
                            let ty = value.ty.element();
                            *value = value.map(|_| {
                                let lane = Lane::from(Term::constant(ty.bits(), next(rng, ty)));
                                lane.poisoned_if(Term::truth(may_be_poison && rng.u8(..16) == 0))
                            });
                        }
                        Operand::Number(number) if operation.opcode == op::G_SEXT_INREG => {
                            *number = number
                                .number(rng.i128(1..operation.results[0].element_bits().into()));
                        }
                        _ => {}
                    }
                }
            }
            Step::Machine(instruction) => {
                let (before, mut same) = (instruction.clone(), HashMap::new());
                for (name, term) in
                    instruction.operands.iter_mut().filter(|it| !before.is_field(it.0))
                {
                    let ty = match before.info(*name).map(|it| it.ty) {
                        Some(ValueType::F16 | ValueType::V2F16) if rng.u8(..4) > 0 => {
                            Type::F16.times(2)
                        }
                        Some(ValueType::F16 | ValueType::F32) => Type::F32,
                        Some(ValueType::F64) => Type::F64,
                        Some(ValueType::V2I16 | ValueType::V2U16 | ValueType::I16) => {
                            Type::I16.times(2)
                        }
                        Some(ValueType::B32 | ValueType::I32 | ValueType::U32) => Type::I32,
                        _ => Type::I64,
                    };
                    // An instruction may need two sources to be the same.
                    let bits = Term::constant(64, next(rng, ty));
                    *term = if before.name().is_some_and(|it| it.stem == "div_scale") {
                        *same.entry(*term).or_insert(bits)
                    } else {
                        bits
                    };
                }
                instruction.state =
                    instruction.state.map(|it| Term::constant(it.width(), rng.u128(..)));
            }
        }
        step
    }

    /// Compares its meaning with the interpreter or the simulator, unless its form has been compared.
    pub fn tie(&self) -> Outcome {
        static TIED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        if !TIED.lock().unwrap().insert(self.form()) {
            return Ok(());
        }
        let is_generic_integer = matches!(self, Step::Generic(it)
            if it.opcode.0 < Opcode::FIRST_TARGET && it.values().all(|it| !it.ty.is_float()));
        let mut rng = Rng::with_seed(crate::seed());
        for _ in 0..if is_generic_integer { INTEGER_SAMPLES } else { SAMPLES } {
            self.with_other_operands(&mut rng).replay(&mut Assignment::random(rng.u64(..)))?;
        }
        Ok(())
    }
}
