//! The generic opcodes that AMDGPU adds: its intrinsics, and operations that legalization needs.
//!
//! `rules/amdgpu/intrinsics.txt` declares and describes them.

use gisel::Type;
use gisel::ir::Shape::*;

include!(concat!(env!("OUT_DIR"), "/opcodes.rs"));
