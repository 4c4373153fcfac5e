//! Corpus runs, checks against LLVM and benchmarks.
