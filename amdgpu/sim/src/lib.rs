//! A strict simulator that runs AMDGPU code objects on the CPU.
