//! How the checks number a wave's registers.

use gisel_amdgpu_isa::{Operand, WaveSize, sgpr};

/// Scalar register numbers, with the special ones. VGPRs follow them in the scoreboard.
pub const SGPR_SLOTS: usize = 128;
/// The scoreboard's number for the first AGPR.
pub const FIRST_AGPR: usize = SGPR_SLOTS + 256;

/// The registers that a kernel descriptor asks for.
#[derive(Clone, Copy)]
pub struct Allocation {
    pub wave: WaveSize,
    pub vgprs: u32,
    pub agprs: u32,
    /// With VCC and the like. From gfx10 on, a wave has them all.
    pub sgprs: Option<u32>,
    /// WGP mode: the work-group may spread over two compute units.
    pub is_in_wgp: bool,
}

/// How many registers an operand names.
pub fn dwords(operand: Operand) -> u8 {
    match operand {
        Operand::Vgpr { dwords, .. }
        | Operand::Agpr { dwords, .. }
        | Operand::Sgpr { dwords, .. } => dwords,
        _ => 0,
    }
}

/// The scoreboard's numbers for an operand's registers.
pub fn registers(operand: Operand) -> std::ops::Range<usize> {
    let first = match operand {
        Operand::Vgpr { index, .. } => SGPR_SLOTS + usize::from(index),
        Operand::Agpr { index, .. } => FIRST_AGPR + usize::from(index),
        Operand::Sgpr { index, .. } if index != sgpr::NULL => usize::from(index),
        _ => return 0..0,
    };
    first..first + usize::from(dwords(operand))
}

pub fn register_name(register: usize) -> String {
    if let Some(agpr) = register.checked_sub(FIRST_AGPR) {
        return format!("a{agpr}");
    }
    if let Some(vgpr) = register.checked_sub(SGPR_SLOTS) {
        return format!("v{vgpr}");
    }
    match register as u8 {
        index if index & !1 == sgpr::VCC => format!("vcc_{}", ["lo", "hi"][register % 2]),
        index if index & !1 == sgpr::EXEC => format!("exec_{}", ["lo", "hi"][register % 2]),
        sgpr::M0 => "m0".to_owned(),
        index if index >= sgpr::TTMP0 => format!("ttmp{}", index - sgpr::TTMP0),
        index => format!("s{index}"),
    }
}
