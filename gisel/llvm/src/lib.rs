//! Reads LLVM IR text into gisel's machine IR.
