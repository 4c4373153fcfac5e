//! The registers that a function may use, and those that it does.

use super::budget::{Budget, LEAST_WITH_CALLS};
use super::code::{FILE_SIZE, PerFile, Pressure};
use crate::Target;
use crate::target::function_info::FunctionInfo;
use gisel::ir::{Function, PhysReg};

/// How many registers of each kind a function may use, where that is fewer than its attributes allow.
///
/// Values are spilled to stay within it. A limit that is too low for the widest instruction and for the
/// registers that spill code sets aside is raised, so every limit compiles. So is one that is
/// below the 48 SGPRs and VGPRs that calls need.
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
        let counts = [self.sgprs, self.vgprs, self.agprs];
        let mut limit = PerFile(counts.map(|count| count.min(FILE_SIZE as u32)));
        if FunctionInfo::of(function).has_calls {
            limit.raise(LEAST_WITH_CALLS);
        }
        limit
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
    /// The stack may grow past that, by an amount that is not known.
    pub has_dynamic_stack: bool,
    /// How many instructions store a register of each kind to a spill slot.
    pub sgpr_spills: u32,
    pub vgpr_spills: u32,
    /// How many waves its registers and local memory allow on a SIMD.
    pub occupancy: u32,
    /// SGPRs that hold nothing, in a function so long that a branch may need them.
    pub long_branch_pair: Option<PhysReg>,
}

impl Allocation {
    /// All the registers that `kernel` may have, for a callee of which nothing is known.
    pub fn all_of(target: &Target, kernel: &Function) -> Allocation {
        let [sgprs, vgprs, agprs] = Budget::new(target, kernel).allowed.0.map(|set| set.end());
        Allocation { sgprs, vgprs, agprs, uses_vcc: true, ..Allocation::default() }
    }

    /// How many waves of `kernel` these registers allow on a SIMD, if they allow a whole work-group.
    pub fn occupancy_of(&self, target: &Target, kernel: &Function) -> Option<u32> {
        let (budget, counts) =
            (Budget::new(target, kernel), PerFile([self.sgprs, self.vgprs, self.agprs]));
        budget.holds_a_group(counts).then(|| budget.occupancy(counts))
    }
}
