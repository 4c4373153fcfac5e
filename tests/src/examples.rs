//! Which processors the rules' examples are tried on.

use gisel::ir::{Bank, Block, Props, op};
use gisel::legalize::{Rules, check};
use gisel::notes::Notes;
use gisel::select::example::{Argument, Built, Example, Node};
use gisel::target::Lanes;
use gisel_amdgpu::banks::Banks;
use gisel_amdgpu::legalize::{lacks_intrinsic, legality};
use gisel_amdgpu::select::Amdgpu;
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu::target::opcodes::*;
use gisel_amdgpu_isa::{GFX600, GFX700, GFX803, GFX900, Processor, WaveSize};
use std::sync::LazyLock;

/// By generation.
static LEGAL_RULES: LazyLock<[Rules; 3]> = LazyLock::new(|| {
    [GFX600, GFX700, GFX803].map(|processor| {
        let mut rules = Rules::new(&DIALECT);
        legality(processor, WaveSize::Wave64, &mut rules);
        rules
    })
});

/// Whether each lane's results follow from its own inputs alone.
pub fn is_arithmetic(example: &Example) -> bool {
    let beyond_lane = Props::LOADS | Props::STORES | Props::EFFECTS | Props::TERMINATOR;
    let beyond_lane = beyond_lane | Props::CONVERGENT | Props::DIVERGENT;
    let is_pure = |node: &Node| {
        let is_address = |operand: &Argument| matches!(operand, Argument::Slot | Argument::Global);
        !DIALECT.info(node.opcode).props.intersects(beyond_lane)
            && !node.operands.iter().any(is_address)
            // The emitter expands these. `features::indexing` runs them.
            && ![G_AMDGPU_INDEXED_READ, G_AMDGPU_INDEXED_WRITE].contains(&node.opcode)
    };
    // A sample has at most 64 bits. Whole kernels test the wider conversions.
    let is_narrow = || {
        let built = example.build(&DIALECT);
        built.inputs.iter().all(|&input| built.function().body.ty(input).bits() <= 64)
    };
    !example.is_miss
        && example.nodes.iter().all(|node| is_pure(node) || node.opcode == op::G_MASK_MERGE)
        && is_narrow()
}

/// Whether an example can reach selection. On the oldest processors the passes before it remove
/// some operations, so the rules for those need no predicate.
pub fn can_occur(built: &Built, processor: &'static Processor, wave: WaveSize) -> bool {
    if is_refused(built, processor, wave) {
        return false;
    }
    let Some(rules) = LEGAL_RULES.get(processor.generation as usize) else { return true };
    let mut body = built.function().body.clone();
    for block in body.blocks() {
        body.retain(block, |body, inst| {
            !matches!(body.opcode(inst), op::G_ARGUMENT | op::G_RETURN)
        });
    }
    let loses_scalar_form = |&inst| {
        let is_scalar = body.defined_regs(inst).any(|reg| body.bank(reg) == Some(Bank::Scalar));
        let has_form = |processor| Banks::new(processor).has_scalar_form(&body, inst);
        is_scalar && has_form(GFX900) && !has_form(processor)
    };
    check(&body, rules).is_ok() && !body.insts(Block::ENTRY).iter().any(loses_scalar_form)
}

/// Whether the example is of an intrinsic that is an error on this processor, whatever the rules.
fn is_refused(built: &Built, processor: &'static Processor, wave: WaveSize) -> bool {
    match built.function().body.opcode(built.root) {
        // These stand for many instructions, so only selection can tell.
        G_AMDGPU_BUFFER_ATOMIC
        | G_AMDGPU_BUFFER_LOAD_TFE
        | G_AMDGPU_IMAGE_LOAD
        | G_AMDGPU_IMAGE_SAMPLE
        | G_AMDGPU_IMAGE_PREFETCH
        | G_AMDGPU_IMAGE_STORE
        | G_AMDGPU_IMAGE_ATOMIC
        | G_AMDGPU_INTERSECT
        | G_AMDGPU_INTERSECT_WIDE
        | G_AMDGPU_FORMAT_LOAD
        | G_AMDGPU_FORMAT_STORE
        | G_AMDGPU_MFMA
        | G_AMDGPU_WMMA
        | G_AMDGPU_MFMA_SCALE
        | G_AMDGPU_SMFMAC
        | G_AMDGPU_SWMMAC
        | G_AMDGPU_GLOBAL_LOAD_LDS
        | G_AMDGPU_BUFFER_LOAD_LDS => {
            let mut target = Amdgpu::new(processor, wave, built.function(), &built.module.globals);
            let lack = format!("{} has no ", processor.name);
            let selected = built.select(&mut target, &mut Notes::default());
            selected.is_err_and(|error| error.message().starts_with(&lack))
        }
        opcode => lacks_intrinsic(opcode, processor, wave),
    }
}
