//! Runs a code object against a case file: `simulate X.hsaco X.json [--trace]`.

use gisel_amdgpu_sim::{CaseFile, Simulator};
use std::process::ExitCode;
use std::{env, fs};

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (object, cases, trace) = match &arguments[..] {
        [object, cases] => (object, cases, false),
        [object, cases, flag] if flag == "--trace" => (object, cases, true),
        _ => return Err("usage: simulate X.hsaco X.json [--trace]".into()),
    };
    let mut simulator = Simulator::load(&fs::read(object)?)?;
    let mut status = ExitCode::SUCCESS;
    for case in CaseFile::parse(&fs::read_to_string(cases)?)?.cases {
        let verdict = match trace {
            true => case.run(&mut simulator.traced(|step| println!("{step}"))),
            false => case.run(&mut simulator),
        };
        println!("{verdict}");
        if !verdict.passed() {
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}
