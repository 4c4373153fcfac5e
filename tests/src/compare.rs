//! A kernel's code object on the simulator, beside its input on the interpreter.

use gisel_amdgpu::{Context, RegisterLimit, Stage, Target};
use gisel_amdgpu_run::Runner;
use gisel_amdgpu_sim::{Device, Launch, Simulator};
use std::ops::Range;

/// The seeds that `GISEL_FLOW_SEEDS=FIRST..END` asks for, if it is set.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("GISEL_FLOW_SEEDS") else { return usual };
    let (first, end) = text.split_once("..").expect("a range");
    first.parse().expect("a number")..end.parse().expect("a number")
}

/// So low that nearly every value spills, and that spilled SGPRs and VGPRs overflow to scratch.
pub const FEWEST_REGISTERS: RegisterLimit = RegisterLimit { sgprs: 1, vgprs: 1, agprs: 6 };

/// [`FEWEST_REGISTERS`] or no limit.
pub fn register_limit(spills: bool) -> RegisterLimit {
    if spills { FEWEST_REGISTERS } else { RegisterLimit::NONE }
}

/// A context that checks every pass.
pub fn context(processor: &str, features: &str, spills: bool) -> Context {
    let mut context =
        Context::new(&Target::new(processor).unwrap().with_features(features).unwrap());
    context.set_verify_each(true);
    context.set_register_limit(register_limit(spills));
    context
}

/// Checks that the code object leaves the same in the first buffer as the interpreter does.
pub fn simulate(context: &mut Context, text: &str, launch: &Launch) -> Result<(), String> {
    let run = |device: &mut dyn Device| {
        let mut launch = launch.clone();
        device.launch(&mut launch).map_err(|error| error.to_string())?;
        let output = launch.buffer(0).unwrap();
        match output.undefined.first() {
            Some(bytes) => Err(format!("{:?} are undefined: {}", bytes.range, bytes.cause)),
            None => Ok(output.bytes.clone()),
        }
    };
    let input = context.compile(text, Stage::Translated).unwrap();
    let expected = run(&mut Runner::interpret(input.clone(), context.target()).unwrap()).unwrap();
    let object = context.emit_object(input).map_err(|error| error.to_string())?;
    let found = run(&mut Simulator::load(&object.bytes).unwrap())?;
    match found.iter().zip(&expected).position(|(found, expected)| found != expected) {
        Some(byte) => Err(format!("byte {byte} differs")),
        None => Ok(()),
    }
}
