//! Which processors the rules' examples are tried on.

use gisel::ir::{Bank, Block, op};
use gisel::legalize::{Rules, check};
use gisel::select::example::Built;
use gisel::target::Lanes;
use gisel_amdgpu::banks::Banks;
use gisel_amdgpu::legalize::legality;
use gisel_amdgpu::target::dialect::DIALECT;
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

/// Whether an example can reach selection. On the oldest processors the passes before it remove
/// some operations, so the rules for those need no predicate.
pub fn can_occur(built: &Built, processor: &Processor) -> bool {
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
