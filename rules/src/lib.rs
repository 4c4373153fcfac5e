//! The selection rules and the instruction table of gisel's AMDGPU target, as text.
