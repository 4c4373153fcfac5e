//! AMDGPU opcodes, operands, encoder, decoder and printer.
