//! Runs AMDGPU kernels, as IR or as code objects, against case files.
