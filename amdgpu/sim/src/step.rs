//! A decoded instruction, as the checks and the timing model see it.

use crate::legality;
use crate::registers::{FIRST_AGPR, SGPR_SLOTS, registers};
use gisel_amdgpu_isa::{
    Class, Encoding, Extension, Features, Generation, ImplicitReg, Instruction, Opcode, Operand,
    Processor, WaveSize, sgpr,
};

/// The message of `s_sendmsg` that frees the wave's VGPRs.
pub const DEALLOCATE_VGPRS: u16 = 3;

/// The hazard checks that concern an instruction, as a bit for each.
#[derive(Clone, Copy, Default)]
pub struct Roles {
    /// The rules in which it can come first, and second.
    pub first: u64,
    pub second: u64,
    /// The errata of single instructions that it meets.
    pub errata: u64,
    pub sequences: u64,
}

/// An instruction, with the registers that it touches.
pub struct Step {
    pub instruction: Instruction,
    pub size: u32,
    pub class: Class,
    /// Registers, as the scoreboard numbers them.
    pub reads: Vec<usize>,
    pub writes: Vec<usize>,
    /// How many VGPRs and AGPRs the instruction needs the wave to have.
    pub vgprs: [u32; 2],
    /// Likewise ordinary SGPRs, and the special ones that gfx9 allocates after them.
    pub sgprs: [u32; 2],
    /// The rule of the instruction set that its operands break.
    pub illegal: Option<&'static str>,
    pub roles: Roles,
}

impl Step {
    pub fn new(instruction: Instruction, size: u32, processor: &Processor, wave: WaveSize) -> Self {
        let info = instruction.opcode.info();
        let parts = parts(instruction);
        let mut sources: Vec<Operand> = parts.iter().flat_map(|part| part.srcs).collect();
        if info.implicit_uses.contains(&ImplicitReg::Vcc) {
            sources.push(Operand::Sgpr { index: sgpr::VCC, dwords: wave.mask_dwords() });
        }
        if let Extension::Mfma(fields) = instruction.extension {
            sources.extend(fields.scales);
        }
        let reads: Vec<usize> = sources.into_iter().flat_map(registers).collect();
        let writes: Vec<usize> =
            parts.iter().flat_map(|part| part.defs).flat_map(registers).collect();
        let (vgprs, sgprs) = demand(reads.iter().chain(&writes).copied(), processor);

        let illegal = legality::broken_rule(&parts, processor, wave);
        let (class, roles) = (info.class, Roles::default());
        Step { instruction, size, class, reads, writes, vgprs, sgprs, illegal, roles }
    }

    /// Whether it is more than a wait, a delay, a no-op or a clause mark.
    pub fn is_working(&self) -> bool {
        self.class != Class::Wait && self.instruction.opcode != Opcode::VNop
    }

    /// Whether it executes lane by lane.
    pub fn is_vector(&self) -> bool {
        use Class::*;
        matches!(self.class, Valu | Trans | Matrix | Lds | Vmem | Flat)
    }
}

fn demand(registers: impl Iterator<Item = usize>, processor: &Processor) -> ([u32; 2], [u32; 2]) {
    let old = processor.generation < Generation::Gfx10;
    // Where the hardware sets FLAT_SCRATCH up, it does so for every wave.
    let mut special = if old && processor.has(Features::ARCHITECTED_FLAT_SCRATCH) { 6 } else { 0 };
    let (mut vgprs, mut agprs, mut ordinary) = (0, 0, 0);
    for register in registers {
        match (register.checked_sub(SGPR_SLOTS), register as u8 & !1) {
            _ if register >= FIRST_AGPR => agprs = agprs.max((register - FIRST_AGPR) as u32 + 1),
            (Some(vgpr), _) => vgprs = vgprs.max(vgpr as u32 + 1),
            (_, sgpr::VCC) => special = special.max(2),
            // gfx7 has FLAT_SCRATCH where its successors have XNACK_MASK.
            (_, sgpr::XNACK_MASK) if old => special = special.max(4),
            (_, sgpr::FLAT_SCRATCH) if old && processor.generation >= Generation::Gfx8 => {
                special = 6
            }
            (_, ..sgpr::VCC) => ordinary = ordinary.max(register as u32 + 1),
            _ => {}
        }
    }
    ([vgprs, agprs], [ordinary, special])
}

/// The instruction, or the two halves of a VOPD pair.
pub fn parts(instruction: Instruction) -> Vec<Instruction> {
    let mut parts = vec![instruction];
    if let Extension::Dual(dual) = instruction.extension {
        let mut second = Instruction::new(dual.opcode, Encoding::Vopd);
        second.defs[0] = dual.def;
        second.srcs[..3].copy_from_slice(&dual.srcs);
        parts.push(second);
    }
    parts
}
