//! What the back end hands to its caller.

/// A code object of version 5, as `hipModuleLoadData` and the HSA loader take it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CodeObject {
    /// The ELF file.
    pub bytes: Vec<u8>,
    /// In the order of the module.
    pub kernels: Vec<KernelStats>,
}

/// Text that LLVM 22's assembler turns into the machine code of the [`CodeObject`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assembly {
    /// The code, the descriptors, the variables and the metadata.
    pub text: String,
    /// In the order of the module.
    pub kernels: Vec<KernelStats>,
}

/// What one kernel needs of the machine.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelStats {
    /// The kernel's name.
    pub name: String,
    /// The size of its machine code.
    pub code_bytes: usize,
    /// Scalar registers, with the special ones that come out of a wave's share.
    pub sgprs: u32,
    /// Vector registers.
    pub vgprs: u32,
    /// Accumulation registers.
    pub agprs: u32,
    /// The instructions that save a scalar register to make room.
    pub sgpr_spills: u32,
    /// The instructions that save a vector register to make room.
    pub vgpr_spills: u32,
    /// The local memory of a work-group, without what is sized at launch.
    pub lds_bytes: u32,
    /// The private memory of a work-item.
    pub scratch_bytes: u32,
    /// How many waves its registers and local memory allow on a SIMD.
    pub occupancy: u32,
}
