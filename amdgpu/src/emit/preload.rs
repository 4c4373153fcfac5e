//! The code before a kernel whose arguments are preloaded. Firmware that preloads skips it, and
//! older firmware runs it, to load the same words.

use super::code::{instruction, program, sgprs};
use crate::target::abi::Preload;
use gisel_amdgpu_isa::{Encoding, Extension, Instruction, MemoryFields, Opcode, Operand};

/// How far past the entry point the firmware starts.
const SKIPPED_DWORDS: usize = 64;
const LOAD_DWORDS: usize = 2;

pub fn prologue(Preload { pointer, first, words }: Preload) -> Vec<Instruction> {
    let load = |word: u8| {
        let (opcode, width) =
            if words - word > 1 { (Opcode::SLoadB64, 2) } else { (Opcode::SLoadB32, 1) };
        let sources = [Operand::None, Operand::None, sgprs(pointer, 2)];
        let mut load = instruction(opcode, Encoding::Smem, &[sgprs(first + word, width)], &sources);
        let offset = 4 * i32::from(word);
        load.extension = Extension::Memory(MemoryFields { offset, ..MemoryFields::default() });
        load
    };
    let mut code: Vec<_> = (0..words).step_by(2).map(load).collect();
    let padding = SKIPPED_DWORDS - LOAD_DWORDS * code.len() - 2;
    code.extend([program(Opcode::SWaitcnt, 0), program(Opcode::SBranch, padding as i32)]);
    code.extend(std::iter::repeat_n(program(Opcode::SNop, 0), padding));
    code
}
