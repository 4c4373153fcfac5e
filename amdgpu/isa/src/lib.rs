//! AMDGPU opcodes, operands, encoder, decoder, printer and assembler, all from one instruction table.
//!
//! This crate is internal to gisel. Nothing in it is a stable interface.
//!
//! The table has two views. [`Opcode`] and [`Instruction`] are the hardware's, which [`encode`] and
//! [`decode`] use. [`Pseudo`] is that of LLVM 22's MIR, which the selector emits;
//! [`Pseudo::instruction`] leads from it to the first.

#![doc(hidden)]

mod assemble;
mod conversion;
mod decode;
mod encode;
mod features;
mod image;
mod image_traits;
mod instruction;
mod layout;
mod layouts;
mod lower;
mod opcode;
mod operand;
mod pools;
mod print;
mod processor;
mod processors;
mod product;
mod pseudo;
mod site;
mod timing;
mod traits;
mod wait;
mod word_formats;

pub use assemble::*;
pub use conversion::Conversion;
pub use decode::*;
pub use encode::*;
pub use features::*;
pub use image::*;
pub use image_traits::*;
pub use instruction::*;
pub use lower::*;
pub use opcode::*;
pub use operand::*;
pub use pools::*;
pub use processor::*;
pub use processors::*;
pub use product::{Element, PRODUCTS, Product};
pub use pseudo::*;
pub use timing::*;
pub use traits::*;
pub use wait::*;
pub use word_formats::WordFormat;
