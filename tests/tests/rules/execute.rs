//! Runs an example on the interpreter and its selected code on the simulator, and compares them.

use crate::assemble::Program;
use crate::{Machine, Outcome, rule_of, vary, within};
use fastrand::Rng;
use gisel::ir::{Bank, Block, Body, Flags, Inst, Opcode, Reg, Type};
use gisel::select::example::{Built, Example};
use gisel_amdgpu::select::{EXAMPLES, opcode};
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu::target::opcodes::{G_AMDGPU_RCP, G_AMDGPU_RSQ, G_AMDGPU_SQRT};
use gisel_amdgpu_isa::{OperandName, Pseudo};
use gisel_amdgpu_run::Interpreter;
use gisel_amdgpu_sim::bench::Bench;
use gisel_interp::{Format, Strictness, Value};
pub use gisel_tests::examples::is_arithmetic;
use gisel_tests::values::{draw, mask};
use gisel_tests::{SIMULATED, is_full_run};

/// How many sets of inputs an example is run on, for each processor.
const SAMPLES: usize = 192;
/// How many neighbours of an example are run, and on how many sets of inputs each.
const NEIGHBOURS: usize = 8;
const NEIGHBOUR_SAMPLES: usize = 8;
/// How many different sets of vector inputs one wave holds.
const SAMPLES_IN_A_WAVE: usize = 4;

/// `damage` changes the selected code before it runs.
pub fn check(examples: &[Example], damage: &dyn Fn(&mut Body)) -> Outcome {
    let seed = std::env::var("GISEL_SEED").map_or(Ok(0), |seed| seed.parse())?;
    let mut rng = Rng::with_seed(seed);
    for example in examples.iter().filter(|example| is_arithmetic(example)) {
        let (built, rule) = (example.build(&DIALECT), rule_of(example));
        let (mut compared, mut previous) = (0, None);
        for machine in Machine::all() {
            // A second wave size is run only for the rules that are particular to it.
            let processor = Some(machine.processor.name);
            if previous == processor || machine.choice(&built)? != Some(rule.name) {
                continue;
            }
            // The other processors share most of their rules with the simulated ones.
            if compared > 0 && !SIMULATED.contains(&machine.processor.name) && !is_full_run() {
                break;
            }
            previous = processor;
            let place = || format!("{rule}: {}, on {machine}", example.text);
            compared += within(compare(&mut rng, machine, &built, SAMPLES, damage), place)?;
            for _ in 0..NEIGHBOURS {
                let neighbour = vary::neighbour(&mut rng, &built);
                within(compare(&mut rng, machine, &neighbour, NEIGHBOUR_SAMPLES, damage), place)?;
            }
        }
        if compared == 0 {
            return Err(format!("{rule}: {} never has a defined result", example.text).into());
        }
    }
    Ok(())
}

/// Returns how many results had defined bits.
fn compare(
    rng: &mut Rng,
    machine: Machine,
    built: &Built,
    samples: usize,
    damage: &dyn Fn(&mut Body),
) -> Outcome<usize> {
    let generic = || gisel::mir::print_body(&built.function().body);
    let program = machine.select(built).and_then(|mut selected| {
        damage(&mut selected);
        Program::new(machine, &selected)
    });
    let program = within(program, generic)?;
    let bench = Bench::new(machine.processor, machine.wave);
    let mut run = Run {
        machine,
        built,
        meanings: vary::meanings(built, machine.processor),
        program: &program,
        bench,
    };
    let per_wave =
        if built.inputs.iter().all(|&reg| run.is_scalar(reg)) { 1 } else { SAMPLES_IN_A_WAVE };
    let compared = (0..samples / per_wave).map(|_| run.wave(rng, per_wave)).sum();
    within(compared, || format!("{}is selected as\n{}", generic(), program.listing.trim_end()))
}

struct Run<'a> {
    machine: Machine,
    built: &'a Built,
    meanings: Vec<Built>,
    program: &'a Program,
    bench: Bench,
}

impl Run<'_> {
    fn ty(&self, reg: Reg) -> Type {
        self.built.function().body.ty(reg)
    }

    fn is_scalar(&self, reg: Reg) -> bool {
        self.built.function().body.bank(reg) == Some(Bank::Scalar)
    }

    /// Runs one wave, whose lanes take `count` sets of inputs in turn.
    fn wave(&mut self, rng: &mut Rng, count: usize) -> Outcome<usize> {
        let inputs = &self.built.inputs;
        let mut samples = vec![Vec::<u64>::new(); count];
        for &input in inputs {
            for sample in 0..count {
                let peers = samples[sample].iter().zip(inputs);
                let peers = peers.filter(|&(_, &peer)| self.ty(peer) == self.ty(input));
                let peers: Vec<u64> = peers.map(|(&bits, _)| bits).collect();
                let shared =
                    samples[0].last().copied().filter(|_| sample > 0 && self.is_scalar(input));
                samples[sample].push(shared.unwrap_or_else(|| draw(rng, self.ty(input), &peers)));
            }
            self.write(rng, input, |lane| *samples[lane as usize % count].last().unwrap())?;
        }
        self.bench.run(&self.program.code)?;
        let lanes = self.machine.wave.lanes();
        let (root, mut compared) = (self.built.function().body.opcode(self.built.root), 0);
        let body = &self.built.function().body;
        let ignores_sign =
            body.insts(Block::ENTRY).iter().any(|&it| body.flags(it).contains(Flags::NSZ));
        for (index, sample) in (0..).zip(&samples) {
            let allowed = self.interpret(sample)?;
            for lane in [index, lanes - count as u32 + index] {
                let results = self.built.results.iter().map(|&reg| self.read(reg, lane));
                let results = results.collect::<Outcome<Vec<_>>>()?;
                let allows = |expected: &Vec<Value>| {
                    results
                        .iter()
                        .zip(expected)
                        .all(|(r, e)| agrees(root, r, e) || ignores_sign && are_zeros(r, e))
                };
                if !allowed.iter().any(allows) {
                    let why = format!(
                        "inputs {sample:x?} give {results:?} in lane {lane}, not {allowed:?}"
                    );
                    return Err(why.into());
                }
            }
            let has_defined_bits = |value: &Value| !undefined(value.ty()).refines(value);
            compared += usize::from(allowed[0].iter().any(has_defined_bits));
        }
        Ok(compared)
    }

    fn interpret(&self, sample: &[u64]) -> Outcome<Vec<Vec<Value>>> {
        let value =
            |(&reg, bits): (&Reg, &u64)| Value::from_bytes(self.ty(reg), &bits.to_le_bytes());
        let arguments: Vec<Value> = self.built.inputs.iter().zip(sample).map(value).collect();
        let results = self.meanings.iter().map(|meaning| {
            let mut interpreter = Interpreter::new(&meaning.module, self.machine.processor);
            interpreter.strictness = Strictness::Cautious;
            Ok(interpreter.call(&meaning.function().name, &arguments)?)
        });
        results.collect()
    }

    /// The bits of a register beyond a narrow value are noise.
    fn write(&mut self, rng: &mut Rng, reg: Reg, value_in: impl Fn(u32) -> u64) -> Outcome {
        let (ty, lanes) = (self.ty(reg), 0..self.machine.wave.lanes());
        let noise = rng.u64(..) & !mask(ty.bits());
        let bits_in = |lane| match ty {
            Type::I1 => lanes.clone().map(|lane| value_in(lane) << lane).sum(),
            _ => value_in(lane) | noise,
        };
        self.program.write(&mut self.bench, reg, lanes.end, |lane| u64::into(bits_in(lane)))
    }

    fn read(&self, reg: Reg, lane: u32) -> Outcome<Value> {
        self.program.read(&self.bench, reg, self.ty(reg), lane)
    }
}

/// The manuals do not say which NaN a target opcode gives, nor the low bits of an `f64` estimate.
fn agrees(root: Opcode, result: &Value, expected: &Value) -> bool {
    const ESTIMATE_ULPS: u64 = 1 << 29;
    let ty = expected.ty();
    let is_estimate =
        ty == Type::F64 && matches!(root, G_AMDGPU_RCP | G_AMDGPU_RSQ | G_AMDGPU_SQRT);
    let is_near = |(result, expected): (u64, u64)| {
        [result, expected].into_iter().all(|bits| Format::of(ty).decode(bits).is_nan())
            || is_estimate && result.abs_diff(expected) <= ESTIMATE_ULPS
    };
    let is_targets_float = root.0 >= Opcode::FIRST_TARGET && ty.is_float();
    result.refines(expected)
        || is_targets_float && result.to_u64().zip(expected.to_u64()).is_some_and(is_near)
}

/// The interpreter keeps the sign of a zero, even with `nsz`.
fn are_zeros(result: &Value, expected: &Value) -> bool {
    [result, expected]
        .iter()
        .all(|it| it.to_u64().is_some_and(|bits| bits & mask(it.ty().bits() - 1) == 0))
}

fn undefined(ty: Type) -> Value {
    Value::from_bytes::<u8>(ty, &[])
}

pub const TESTS: &[(&str, fn())] = &[
    ("broken::swapped_operands_fail", swapped_operands_fail),
    ("broken::signed_for_unsigned_fails", signed_for_unsigned_fails),
];

/// Runs a rule's generated test as if its result had been written with a mistake.
fn assert_caught(name: &str, mistake: impl Fn(&mut Body, Inst, Pseudo)) {
    let mut rules = EXAMPLES.chunk_by(|one, other| one.rule == other.rule);
    let examples = rules.find(|examples| rule_of(&examples[0]).name == name).expect(name);
    let damage = |body: &mut Body| {
        for inst in body.insts(Block::ENTRY).to_vec() {
            if let Some(pseudo) = body.opcode(inst).machine_index().and_then(Pseudo::from_index) {
                mistake(body, inst, pseudo);
            }
        }
    };
    let failure = check(examples, &damage).expect_err(name);
    let message = failure.message().unwrap();
    assert!(message.starts_with(name) && message.contains("\ninputs ["), "{message}");
}

fn swapped_operands_fail() {
    for name in
        ["v_sub", "s_sub", "v_shl32", "s_sub64", "v_slt64", "v_select", "v_sub_f16", "v_pk_sub"]
    {
        assert_caught(name, |body, inst, pseudo| {
            let index =
                |name| Some(pseudo.info().position(name)? - usize::from(pseudo.info().defs));
            if let (Some(one), Some(other)) = (index(OperandName::Src0), index(OperandName::Src1)) {
                body.uses_mut(inst).swap(one, other);
            }
        });
    }
}

fn signed_for_unsigned_fails() {
    for (name, right, wrong) in [
        ("v_umin", Pseudo::V_MIN_U32_e64, Pseudo::V_MIN_I32_e64),
        ("s_umulh", Pseudo::S_MUL_HI_U32, Pseudo::S_MUL_HI_I32),
        ("v_ult64", Pseudo::V_CMP_LT_U64_e64, Pseudo::V_CMP_LT_I64_e64),
        ("v_lshr32", Pseudo::V_LSHRREV_B32_e64, Pseudo::V_ASHRREV_I32_e64),
        ("v_pk_umax", Pseudo::V_PK_MAX_U16, Pseudo::V_PK_MAX_I16),
        ("v_uitofp_f32", Pseudo::V_CVT_F32_U32_e64, Pseudo::V_CVT_F32_I32_e64),
    ] {
        assert_caught(name, |body, inst, pseudo| {
            if pseudo == right {
                body.set_opcode(inst, opcode(wrong));
            }
        });
    }
}
