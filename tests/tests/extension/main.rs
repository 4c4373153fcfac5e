//! The stable interfaces by which others extend gisel: custom passes, targets and stored files.

mod passes;
mod released;
mod riscv;
