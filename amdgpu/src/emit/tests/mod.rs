//! Tests that choose the physical registers, and so start after the allocator.

mod errata;
mod hazards;

use super::Emitter;
use crate::regalloc::Allocation;
use crate::{Context, Stage, Target};
use gisel::Result;

/// The MIR of kernels with these lines for their bodies.
fn module(target: &Target, bodies: &[Vec<String>]) -> String {
    let mut context = Context::new(target);
    let kernel = |index| format!("define amdgpu_kernel void @k{index}() {{ ret void }}\n");
    let empty = context.compile((0..bodies.len()).map(kernel).collect::<String>(), Stage::Selected);
    let empty = context.print_mir(&empty.unwrap());
    let mut pieces = empty.split("  bb.0:\n    S_ENDPGM 0\n");
    let mut text = String::from(pieces.next().unwrap());
    for (lines, rest) in bodies.iter().zip(pieces) {
        for line in lines {
            text.extend([if line.starts_with("bb.") { "  " } else { "    " }, line, "\n"]);
        }
        text += rest;
    }
    text
}

/// Each function's instructions. The steps that would merge or move some are left out.
fn emit(target: &Target, mir: &str) -> Result<Vec<Vec<String>>> {
    let (module, mut emitter) = (target.syntax().parse(mir)?, Emitter::default());
    let functions = module.functions.iter().map(|(id, function)| {
        emitter.lower(target, function)?;
        emitter.avoid_errata(target);
        emitter.insert_waits(target);
        emitter.fix_hazards(target);
        emitter.insert_hints(target);
        emitter.encode(target, id, Allocation::default())?;
        let text = emitter.display(target, &module).to_string();
        let lines = text.lines().filter_map(|line| line.strip_prefix("    ")?.split(';').next());
        Ok(lines.filter(|line| !line.is_empty()).map(|line| line.trim_end().into()).collect())
    });
    functions.collect()
}
