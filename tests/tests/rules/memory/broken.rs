//! The test of a rule fails if the rule's result is written with a mistake.

use crate::rule_of;
use gisel::ir::{Block, Body, Inst, Operand};
use gisel_amdgpu::select::{EXAMPLES, opcode};
use gisel_amdgpu_isa::OperandName::{self, *};
use gisel_amdgpu_isa::Pseudo;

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
    let failure = super::check(examples, &damage).expect_err(name);
    let message = failure.message().unwrap();
    assert!(message.starts_with(name) && message.contains("\ninputs ["), "{message}");
}

fn index(pseudo: Pseudo, name: OperandName) -> Option<usize> {
    pseudo.info().position(name)?.checked_sub(pseudo.info().defs.into())
}

/// Each is wrong only for offsets that are larger than its example's, or negative.
pub fn wrong_offsets_fail() {
    for (name, field, kept) in [
        ("load_b32_global", Offset, 0x3ff),
        ("store_b8_global_saddr", Offset, 0x3ff),
        ("atomic_add32_flat", Offset, 0x3ff),
        ("load_u16_ds", Offset, 0x7fff),
        ("store_b64_gds", Offset, 0x7fff),
        ("load_pair32_ds", Offset1, 0x7f),
        ("store_b32_scratch", Offset, 0x7ff),
        ("load_b32_buffer", Offset, 0x7ff),
        ("s_load_b128_imm", Offset, 0x7f),
        ("buffer_load_i32_bothen", Offset, 0x7ff),
        ("format_store_1_1_idxen", Offset, 0x7ff),
        ("s_buffer_load_b32_imm", Offset, 0x7f),
        ("global_to_lds_i32", Offset, 0x7ff),
    ] {
        assert_caught(name, |body, inst, pseudo| {
            if let Some(index) = index(pseudo, field) {
                body.uses_mut(inst)[index] = Operand::Imm(body.uses(inst)[index].imm() & kept);
            }
        });
    }
}

pub fn wrong_accesses_fail() {
    for (name, right, wrong) in [
        ("load_i8_global", "SBYTE", "UBYTE"),
        ("load_u8_flat", "UBYTE", "USHORT"),
        ("store_b8_scratch", "BYTE", "SHORT"),
        ("store_b16_ds", "B16", "B32"),
        ("store_high_b16_global", "_D16_HI", ""),
        ("atomic_umin32_global", "UMIN", "SMIN"),
        ("atomic_max64_ds", "_I64", "_U64"),
        ("atomic_inc32_flat", "INC", "DEC"),
        ("atomic_fmin32_ds", "MIN", "MAX"),
        ("buffer_sub_i32_offen", "SUB", "ADD"),
        ("buffer_store_i32_idxen", "IDXEN", "OFFEN"),
        ("DS_APPEND_region", "APPEND", "CONSUME"),
    ] {
        assert_caught(name, |body, inst, pseudo| {
            let wanted = pseudo.info().name.as_str().replace(right, wrong);
            let mut all = (0..Pseudo::COUNT as u16).filter_map(Pseudo::from_index);
            if body.mem(inst).is_some() {
                let other = all.find(|it| it.info().name.as_str() == wanted).expect(&wanted);
                body.set_opcode(inst, opcode(other));
            }
        });
    }
}

pub fn wrong_operands_fail() {
    for name in ["atomic_cmpst32_ds", "atomic_cmpstore64_ds", "store_pair32_ds"] {
        assert_caught(name, |body, inst, pseudo| {
            if let Some((first, second)) = index(pseudo, Data0).zip(index(pseudo, Data1)) {
                body.uses_mut(inst).swap(first, second);
            }
        });
    }
    for (name, field) in
        [("load_b32_gds", Gds), ("atomic_or32_gds", Gds), ("load_pair64_ds", Offset0)]
    {
        assert_caught(name, |body, inst, pseudo| {
            index(pseudo, field)
                .into_iter()
                .for_each(|it| body.uses_mut(inst)[it] = Operand::Imm(0));
        });
    }
    // M0 is left too small for the access, or is not the counter's.
    for name in ["store_b32_gds", "DS_CONSUME_region", "buffer_to_lds_i32_offen"] {
        assert_caught(name, |body, inst, pseudo| {
            if pseudo == Pseudo::SI_INIT_M0 || matches!(body.defs(inst), [Operand::Phys(_)]) {
                body.uses_mut(inst)[0] = Operand::Imm(16);
            }
        });
    }
}
