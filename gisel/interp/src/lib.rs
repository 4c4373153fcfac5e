//! The executable meaning of gisel's generic opcodes.
