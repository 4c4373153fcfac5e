//! The registers that a function may use, and those that it does.

use super::code::{FILE_SIZE, PerFile, Pressure};
use gisel::ir::{Function, PhysReg};

/// How many registers of each kind a function may use, where that is fewer than its attributes allow.
///
/// Values are spilled to stay within it. A limit that is too low for the widest instruction and for the
/// registers that spill code sets aside is raised, so every limit compiles. The SGPRs of a callable
/// function cannot be spilled, and are not limited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterLimit {
    /// The numbered scalar registers, without VCC and the other special ones.
    pub sgprs: u32,
    /// Vector registers.
    pub vgprs: u32,
    /// Accumulation registers.
    pub agprs: u32,
}

impl RegisterLimit {
    /// No limit but that of the function's attributes. It is the default.
    pub const NONE: RegisterLimit =
        RegisterLimit { sgprs: u32::MAX, vgprs: u32::MAX, agprs: u32::MAX };

    pub(super) fn for_function(self, function: &Function) -> Pressure {
        let sgprs = if function.convention.is_entry { self.sgprs } else { u32::MAX };
        PerFile([sgprs, self.vgprs, self.agprs].map(|count| count.min(FILE_SIZE as u32)))
    }
}

impl Default for RegisterLimit {
    fn default() -> RegisterLimit {
        RegisterLimit::NONE
    }
}

/// What a function needs of the machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Allocation {
    /// The numbered SGPRs, without VCC, FLAT_SCRATCH and XNACK_MASK.
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub uses_vcc: bool,
    pub uses_flat_scratch: bool,
    /// The private memory of each lane.
    pub scratch_bytes: u32,
    /// How many instructions store a register of each kind to a spill slot.
    pub sgpr_spills: u32,
    pub vgpr_spills: u32,
    /// How many waves its registers and local memory allow on a SIMD.
    pub occupancy: u32,
    /// SGPRs that hold nothing, in a function so long that a branch may need them.
    pub long_branch_pair: Option<PhysReg>,
}
