//! Runs an access on the interpreter and its selected code on the simulator, and compares their
//! results and all of their memory.

mod broken;
mod cases;
mod census;

use crate::assemble::Program;
use crate::{Machine, Outcome, rule_of, within};
use cases::{Case, SCRATCH_BYTES, Window};
use fastrand::Rng;
use gisel::ir::{Body, Reg};
use gisel::select::example::Example;
use gisel_amdgpu::target::dialect::{DIALECT, space};
use gisel_amdgpu_isa::sgpr;
use gisel_amdgpu_run::Interpreter;
use gisel_amdgpu_sim::bench::{Bench, Space};
use gisel_interp::{Byte, LaneState, Memory, Region, Strictness, Value};
use gisel_tests::is_full_run;
use std::collections::BTreeMap;

pub use census::is_access;

pub const TESTS: &[(&str, fn())] = &[
    ("broken::wrong_offsets_fail", broken::wrong_offsets_fail),
    ("broken::wrong_accesses_fail", broken::wrong_accesses_fail),
    ("broken::wrong_operands_fail", broken::wrong_operands_fail),
    ("census::every_access_is_executed", census::every_access_is_executed),
];

/// `damage` changes the selected code before it runs.
pub fn check(examples: &[Example], damage: &dyn Fn(&mut Body)) -> Outcome {
    let seed = std::env::var("GISEL_SEED").map_or(Ok(0), |seed| seed.parse())?;
    for example in examples.iter().filter(|example| is_access(example)) {
        let (built, rule) = (example.build(&DIALECT), rule_of(example));
        let mut rng = Rng::with_seed(
            rule.name
                .bytes()
                .fold(seed, |sum: u64, byte| sum.wrapping_mul(31).wrapping_add(byte.into())),
        );
        let mut machines: Vec<Machine> = Machine::with_code_objects().collect();
        rng.shuffle(&mut machines);
        for machine in machines {
            if machine.choice(&built)? != Some(rule.name)
                || census::is_legalized_away(example, machine)
            {
                continue;
            }
            let place = || format!("{rule}: {}, on {machine}", example.text);
            let mut bench = Bench::new(machine.processor, machine.wave);
            bench.ignore_waits();
            let mut was_chosen = false;
            for case in cases::around(&mut rng, machine, &built)? {
                was_chosen = was_chosen || machine.choice(&case.built)? == Some(rule.name);
                within(compare(machine, &mut bench, &case, damage), place)?;
            }
            if !was_chosen {
                return Err(format!("{}\nno case is selected by the rule", place()).into());
            }
            if !is_full_run() {
                break;
            }
        }
    }
    Ok(())
}

/// What a run leaves: each lane's results, and memory by address.
struct Ending {
    results: Vec<Vec<Value>>,
    memory: BTreeMap<(Space, u64), Byte>,
}

fn compare(
    machine: Machine,
    bench: &mut Bench,
    case: &Case,
    damage: &dyn Fn(&mut Body),
) -> Outcome {
    let generic = || gisel::mir::print_body(&case.built.function().body);
    let program = machine.select(&case.built).and_then(|mut selected| {
        damage(&mut selected);
        Program::new(machine, &selected)
    });
    let program = within(program, generic)?;
    let mut agree = || -> Outcome {
        let (expected, found) = (interpret(machine, case)?, simulate(bench, &program, case)?);
        for (lane, (found, expected)) in found.results.iter().zip(&expected.results).enumerate() {
            if !found.iter().zip(expected).all(|(found, expected)| found.refines(expected)) {
                return Err(format!("lane {lane} gets {found:?}, not {expected:?}").into());
            }
        }
        if let Some(place) = found.memory.keys().find(|it| !expected.memory.contains_key(it)) {
            return Err(format!("it writes at {place:x?}, beyond the guard bytes").into());
        }
        for (place, &expected) in &expected.memory {
            let found = found.memory.get(place).copied().unwrap_or(Byte::UNDEFINED);
            if !found.refines(expected) {
                return Err(format!("it leaves {found:x?} at {place:x?}, not {expected:x?}").into());
            }
        }
        Ok(())
    };
    within(agree(), || {
        let inputs = &case.lanes[..case.lanes.len().min(3)];
        format!("{}is selected as\n{}inputs {inputs:x?}", generic(), program.listing)
    })
}

fn interpret(machine: Machine, case: &Case) -> Outcome<Ending> {
    let function = case.built.function();
    let start = |inputs: &Vec<u128>| {
        let value = |(&reg, bits): (&Reg, &u128)| {
            Value::from_bytes(function.body.ty(reg), &bits.to_le_bytes())
        };
        let values = case.built.inputs.iter().zip(inputs).map(value).collect();
        LaneState { values, stack: Memory::default() }
    };
    let (mut lanes, mut shared): (Vec<_>, _) =
        (case.lanes.iter().map(start).collect(), Memory::default());
    for window in &case.windows {
        let (memory, space) = holder(window, &mut lanes, &mut shared);
        memory.map(space, window.start, Region::new("the window", &window.bytes));
    }
    let mut interpreter = Interpreter::new(&case.built.module, machine.processor);
    (interpreter.wave, interpreter.strictness) = (machine.wave, Strictness::Cautious);
    let mut lanes = interpreter.call_in_lanes(&function.name, lanes, &mut shared)?;
    let mut bytes = BTreeMap::new();
    for window in &case.windows {
        let (memory, space) = holder(window, &mut lanes, &mut shared);
        let region = memory.remove(space, window.start).ok_or("a window is lost")?;
        bytes.extend((window.start..).map(|address| (window.space, address)).zip(region.bytes));
    }
    Ok(Ending { results: lanes.iter().map(|lane| lane.values.to_vec()).collect(), memory: bytes })
}

/// The interpreter's memory and address space for a window.
fn holder<'a>(
    window: &Window,
    lanes: &'a mut [LaneState],
    shared: &'a mut Memory,
) -> (&'a mut Memory, u8) {
    match window.space {
        Space::Global => (shared, space::GLOBAL),
        Space::Local => (shared, space::LOCAL),
        Space::Region => (shared, space::REGION),
        Space::Private(lane) => (&mut lanes[lane as usize].stack, space::PRIVATE),
    }
}

fn simulate(bench: &mut Bench, program: &Program, case: &Case) -> Outcome<Ending> {
    let (body, lanes) = (&case.built.function().body, case.lanes.len() as u32);
    let has_scratch = case.windows.iter().any(|it| matches!(it.space, Space::Private(_)));
    bench.reset_registers();
    let descriptor = bench.reset_memory(if has_scratch { SCRATCH_BYTES } else { 4 });
    let exec = u64::MAX >> (64 - lanes);
    (0..4).for_each(|word| bench.set_sgpr(word, (descriptor >> (32 * word)) as u32));
    (0..2).for_each(|word| bench.set_sgpr(sgpr::EXEC + word, (exec >> (32 * word)) as u32));
    case.windows.iter().for_each(|it| bench.write(it.space, it.start, &it.bytes));
    for (index, &input) in case.built.inputs.iter().enumerate() {
        program.write(bench, input, lanes, |lane| case.lanes[lane as usize][index])?;
    }
    bench.run(&program.code)?;
    let results = (0..lanes).map(|lane| {
        case.built.results.iter().map(|&reg| program.read(bench, reg, body.ty(reg), lane)).collect()
    });
    let memory = bench.defined_bytes().into_iter().map(|(space, at, it)| ((space, at), it.into()));
    Ok(Ending { results: results.collect::<Outcome<_>>()?, memory: memory.collect() })
}
