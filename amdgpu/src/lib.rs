//! An AMDGPU back end for JIT compilers.
