//! Scalar ALU instructions.

use crate::alu::compare_integers;
use crate::alu::scalar::{Meaning, Sources};
use crate::bits::Bits;
use crate::registers::dwords;
use crate::wave::Wave;
use gisel_amdgpu_isa::{Instruction, Operand, ValueType, sgpr};

pub fn execute(wave: &mut Wave, instruction: &Instruction, meaning: Meaning) {
    let info = instruction.opcode.info();
    let [a_type, b_type] = [0, 1].map(|i| info.srcs.get(i).map_or(ValueType::B32, |slot| slot.ty));
    let read = |operand, ty: ValueType| wave.read(operand, ty, 0).extend(ty.bits(), ty.is_signed());
    let result_type = info.defs.first().map_or(ValueType::B32, |slot| slot.ty);
    let destination = instruction.defs[0];
    let sources = Sources {
        a: read(instruction.srcs[0], a_type),
        b: read(instruction.srcs[1], b_type),
        scc: wave.scc(),
        old: read(destination, result_type),
        width: result_type.bits().max(a_type.bits()),
    };
    let Sources { a, b, width, .. } = sources;
    let holds = |condition| compare_integers(condition, a_type.is_signed(), a, b);
    let (result, scc) = match meaning {
        Meaning::Plain(function) => (function(&sources), wave.scc),
        Meaning::Nonzero(function) => {
            let result = function(&sources).zext(result_type.bits());
            (result, result.nonzero())
        }
        Meaning::Overflow(function) => {
            let exact = function(&sources);
            let signed = result_type.is_signed();
            (exact, if signed { exact.bit(32) ^ exact.bit(31) } else { (exact >> 32).nonzero() })
        }
        Meaning::Choose(condition) => (holds(condition).select(a, b), holds(condition)),
        Meaning::Compare(condition) => (Bits::ZERO, holds(condition)),
        Meaning::Test(function) => (Bits::ZERO, function(&sources).bit(0)),
        Meaning::SaveExec(function) | Meaning::WriteExec(function) => {
            let exec = Operand::Sgpr { index: sgpr::EXEC, dwords: dwords(destination) };
            let old = read(exec, result_type);
            let new = function(a, old).zext(width);
            wave.write(exec, 0, new);
            (if matches!(meaning, Meaning::SaveExec(_)) { old } else { new }, new.nonzero())
        }
    };
    wave.write(destination, 0, result);
    wave.scc = scc;
}
