//! Which rules are executed, and why the others are not. `-- census --nocapture` prints the counts.

use crate::{Machine, execute, rule_of};
use gisel::ir::{Operand, Props};
use gisel::select::example::{Argument, Example, Node};
use gisel_amdgpu::select::EXAMPLES;
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu::target::opcodes::{
    G_AMDGPU_BUFFER_LOAD_TFE, G_AMDGPU_FORMAT_LOAD, G_AMDGPU_FORMAT_STORE,
};
use gisel_amdgpu_isa::Features;
use std::collections::BTreeMap;

fn root(example: &Example) -> &Node {
    &example.nodes[example.nodes.len() - 1]
}

fn is_graphics(example: &Example) -> bool {
    let name = DIALECT.info(root(example).opcode).name;
    ["IMAGE", "EXP", "INTERP", "PARAM"].iter().any(|word| name.contains(word))
}

/// Loads that also give a word of status, and gfx8's formats with a word for each half.
fn is_beyond_simulator(example: &Example) -> bool {
    const FIRST_UNPACKED_MEMBER: i64 = 32;
    match root(example).opcode {
        G_AMDGPU_FORMAT_LOAD | G_AMDGPU_FORMAT_STORE => {
            matches!(root(example).operands[5], Argument::Is(Operand::Imm(FIRST_UNPACKED_MEMBER..)))
        }
        opcode => opcode == G_AMDGPU_BUFFER_LOAD_TFE,
    }
}

/// RDNA1 needs several words of local memory to be aligned, and the Legalizer sees to that.
pub fn is_legalized_away(example: &Example, machine: Machine) -> bool {
    let Some(Argument::Is(Operand::Mem(mem))) = root(example).operands.last() else { return false };
    machine.processor.has(Features::LDS_MISALIGNED_BUG)
        && mem.ty.bytes() > 4
        && mem.align.bytes() < 4
}

pub fn is_access(example: &Example) -> bool {
    let has_memory = matches!(root(example).operands.last(), Some(Argument::Is(Operand::Mem(_))));
    has_memory && !example.is_miss && !is_graphics(example) && !is_beyond_simulator(example)
}

const WITHOUT_CODE_OBJECTS: &str = "not executed: only on processors without code objects";

fn kind(example: &Example) -> &'static str {
    let info = DIALECT.info(root(example).opcode);
    let is_chosen = || {
        let (built, name) = (example.build(&DIALECT), rule_of(example).name);
        Machine::with_code_objects().any(|it| it.choice(&built).unwrap() == Some(name))
    };
    match info.props {
        _ if execute::is_arithmetic(example) => "executed: arithmetic",
        _ if is_access(example) && is_chosen() => "executed: memory",
        _ if is_access(example) => WITHOUT_CODE_OBJECTS,
        _ if is_beyond_simulator(example) => "not executed: status words and unpacked halves",
        _ if is_graphics(example) => "not executed: images, exports and interpolation",
        _ if info.name.contains("MMA") || info.name.contains("MFMA") => "not executed: matrices",
        props if props.contains(Props::TERMINATOR) => "not executed: branches",
        props if props.intersects(Props::LOADS | Props::STORES | Props::EFFECTS) => {
            "not executed: fences, barriers, messages and the wave's state"
        }
        props if props.intersects(Props::CONVERGENT | Props::DIVERGENT) => {
            "not executed: across lanes"
        }
        _ => "not executed: operands of over 64 bits, and addresses that are laid out later",
    }
}

/// An access that no processor with code objects selects would be passed over in silence.
pub fn every_access_is_executed() {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for examples in EXAMPLES.chunk_by(|one, other| one.rule == other.rule) {
        let best = examples.iter().filter(|it| !it.is_miss).map(kind).min().unwrap();
        kinds.entry(best).or_default().push(rule_of(&examples[0]).name);
    }
    kinds.iter().for_each(|(kind, rules)| println!("{:5} {kind}", rules.len()));
    let has_addr64 = |it: Machine| it.processor.has(Features::ADDR64);
    if Machine::with_code_objects().any(has_addr64) {
        assert_eq!(kinds.get(WITHOUT_CODE_OBJECTS), None);
    }
}
