//! Estimates, the steps of a division, and narrow floats. The solver knows only which instruction
//! computes which generic opcode, and from which of its operands.

use super::Value;
use super::generic::{Operand, Operation};
use super::machine::{Instruction, Name};
use super::machine_float::{float_type, modified};
use crate::book;
use crate::logic::Term;
use gisel::ir::{Opcode, Shape, Type};
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu::target::opcodes::*;
use gisel_amdgpu_isa::OperandName::{self, *};

/// Each with the stems of the instructions that compute it.
const OPAQUE: [(Opcode, &[&str]); 33] = [
    (G_AMDGPU_RCP, &["rcp"]),
    (G_AMDGPU_RSQ, &["rsq"]),
    (G_AMDGPU_SQRT, &["sqrt"]),
    (G_AMDGPU_EXP2, &["exp"]),
    (G_AMDGPU_LOG2, &["log"]),
    (G_AMDGPU_SIN, &["sin"]),
    (G_AMDGPU_COS, &["cos"]),
    (G_AMDGPU_FRACT, &["fract"]),
    (G_AMDGPU_FREXP_MANT, &["frexp_mant"]),
    (G_AMDGPU_FREXP_EXP, &["frexp_exp_i32"]),
    (G_AMDGPU_FMUL_LEGACY, &["mul_dx9_zero"]),
    (G_AMDGPU_FMA_LEGACY, &["fma_dx9_zero"]),
    (G_AMDGPU_FMAD_FTZ, &["mad", "mad_legacy"]),
    (G_AMDGPU_TRIG_PREOP, &["trig_preop"]),
    (G_AMDGPU_CUBEID, &["cubeid"]),
    (G_AMDGPU_CUBESC, &["cubesc"]),
    (G_AMDGPU_CUBETC, &["cubetc"]),
    (G_AMDGPU_CUBEMA, &["cubema"]),
    (G_AMDGPU_DIV_SCALE, &["div_scale"]),
    (G_AMDGPU_DIV_FMAS, &["div_fmas"]),
    (G_AMDGPU_DIV_FIXUP, &["div_fixup", "div_fixup_legacy"]),
    (G_AMDGPU_CVT_PKRTZ, &["cvt_pk_rtz_f16"]),
    (G_AMDGPU_CVT_PKNORM_I16, &["cvt_pk_norm_i16"]),
    (G_AMDGPU_CVT_PKNORM_U16, &["cvt_pk_norm_u16"]),
    (G_AMDGPU_CVT_PK_U8_F32, &["cvt_pk_u8"]),
    (G_AMDGPU_CVT_OFF_F32_I4, &["cvt_off_f32"]),
    (G_AMDGPU_PRNG_B32, &["prng"]),
    (G_AMDGPU_FDOT2, &["dot2_f32"]),
    (G_AMDGPU_LOG_CLAMP, &["log_clamp"]),
    (G_AMDGPU_RCP_LEGACY, &["rcp_legacy"]),
    (G_AMDGPU_RSQ_LEGACY, &["rsq_legacy"]),
    (G_AMDGPU_RSQ_CLAMP, &[]),
    (G_AMDGPU_FDIV_FAST, &[]),
];

/// These have the names of their instructions.
fn is_narrow(opcode: Opcode) -> bool {
    let name = DIALECT.info(opcode).name;
    ["FP8", "BF8", "FP4", "CVT_SR_", "FDOT2"].iter().any(|part| name.contains(part))
}

pub fn is_opaque(opcode: Opcode) -> bool {
    is_narrow(opcode) || OPAQUE.iter().any(|it| it.0 == opcode)
}

/// Whether that immediate chooses one of four bytes, and is no flag.
pub fn chooses_byte(opcode: Opcode, index: usize) -> bool {
    let (name, uses) = (DIALECT.info(opcode).name, DIALECT.info(opcode).uses);
    let is_one_byte = (name.contains("FP8") || name.contains("BF8")) && !name.contains("PK");
    (is_one_byte || name.contains("FP4")) && uses[index - 1] != Shape::Imm
}

fn opcode_of(instruction: &Instruction, name: Name) -> Option<Opcode> {
    let whole = instruction.variant().info().opcode?.info().name["v_".len()..].to_uppercase();
    let by_name =
        ["", "F"].iter().find_map(|letter| book::opcode(&format!("G_AMDGPU_{letter}{whole}")));
    let is_float = name.letter == "f" || ["prng", "cvt_off_f32"].contains(&name.stem);
    let by_stem = OPAQUE.iter().find(|it| is_float && it.1.contains(&name.stem)).map(|it| it.0);
    by_name.filter(|&it| is_narrow(it)).or(by_stem)
}

/// The immediate at `index`, from the fields that hold it.
fn immediate(instruction: &Instruction, opcode: Opcode, index: usize, has_old: bool) -> Term {
    let (bit, info) =
        (|name: OperandName, bit| instruction.field(name).bit(bit), DIALECT.info(opcode));
    let is_of_result = has_old && index + 1 == info.uses.len();
    let field = [ByteSel, Src0Sel].into_iter().find(|&it| instruction.info(it).is_some());
    match (field, chooses_byte(opcode, index), is_of_result) {
        _ if info.name.contains("DOT") => instruction.clamps(),
        (Some(field), is_byte, _) => instruction.field(field).low(1 + u32::from(is_byte)),
        (_, true, true) => bit(Src2Modifiers, 2).under(bit(Src0Modifiers, 3)),
        (_, true, false) => bit(Src0Modifiers, 2).under(bit(Src1Modifiers, 2)),
        (_, false, true) => bit(Src0Modifiers, 3),
        (_, false, false) => bit(Src0Modifiers, 2),
    }
}

/// A result of one bit stands for a lane mask.
pub fn results(
    instruction: &Instruction,
    name: Name,
    sources: &[(Term, Term)],
) -> Option<Vec<Term>> {
    let (opcode, mut sources) = (opcode_of(instruction, name)?, sources.to_vec());
    let ty = float_type(&format!("{}{}", name.letter, name.bits)).unwrap_or(Type::I32);
    let (info, state) = (DIALECT.info(opcode), &instruction.state);
    let of_shape = |shape: &Shape| match *shape {
        Shape::Is(own) => own,
        Shape::B => Type::I1,
        Shape::I | Shape::J => Type::I32,
        Shape::Words(words) => Type::int(32 * words),
        _ => ty,
    };
    let source = |(shape, &source): (&Shape, &(Term, Term))| match of_shape(shape) {
        ty if ty.is_float() && !ty.is_vector() => Value::new(ty, modified(ty, source).bits),
        ty => Value::new(ty, source.0.low(ty.bits())),
    };
    let meaning = |operands: Vec<Operand>| {
        let results = info.defs.iter().map(of_shape).collect();
        let operation = Operation { opcode, flags: Vec::new(), results, operands };
        Some(
            operation
                .meaning(state.machine.reading(false))?
                .iter()
                .map(Value::bits)
                .collect::<Vec<_>>(),
        )
    };
    if opcode == G_AMDGPU_DIV_SCALE {
        // The first source repeats the one that is scaled. Of equal ones it is either.
        let [scaled, denominator, numerator] =
            [0, 1, 2].map(|index| modified(ty, sources[index]).bits);
        let [below, above] = [0, 1].map(|flag| {
            let [x, y] = [numerator, denominator].map(|it| Value::new(ty, it).into());
            meaning(vec![x, y, Operand::Number(Term::constant(64, flag))])
        });
        let choose = |(below, above): (Term, Term)| match scaled {
            _ if scaled == numerator => above,
            _ if scaled == denominator => below,
            _ => Term::fresh(below.width()),
        };
        return Some(below?.into_iter().zip(above?).map(choose).collect());
    }
    // The word of which a part is replaced comes first in gfx950's conversions, and else last.
    let has_old = instruction.variant().info().operands.iter().any(|it| it.tied_to.is_some());
    sources.extend(instruction.given(VdstIn).map(|word| (word.low(32), Term::constant(64, 0))));
    if has_old && (info.name.contains("SCALEF32") || info.name.contains("F16")) {
        sources.rotate_right(1);
    }
    let mut operands: Vec<Operand> =
        info.uses.iter().zip(&sources).map(|it| source(it).into()).collect();
    if opcode == G_AMDGPU_DIV_FMAS {
        operands.push(Value::new(Type::I1, state.vcc).into());
    }
    for index in operands.len()..info.uses.len() {
        operands.push(Operand::Number(immediate(instruction, opcode, index, has_old).resize(64)));
    }
    meaning(operands)
}
