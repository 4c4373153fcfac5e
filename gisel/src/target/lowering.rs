//! A described target's side of the Legalizer.

use super::Target;
use super::table::own::G_ARGUMENT_WORD;
use crate::Type;
use crate::ir::{Align, Function, MemOperand, Opcode, Operand, ParamFlags, Reg, op};
use crate::legalize::{self, Regs, Rules, WORD_BITS};
use crate::rewrite::{Code, Emit, Known, Op, Results};

/// An operation that the Legalizer is about to build.
#[derive(Debug)]
pub struct Operation<'a>(&'a Op<'a>);

impl Operation<'_> {
    /// What it does.
    pub fn opcode(&self) -> Opcode {
        self.0.opcode
    }

    /// The type of its result.
    pub fn ty(&self) -> Type {
        self.0.ty
    }

    /// One of its operands, if that is a value.
    pub fn value(&self, index: usize) -> Option<Reg> {
        self.operand(index)?.as_reg()
    }

    /// One of its operands, of any kind.
    pub fn operand(&self, index: usize) -> Option<Operand> {
        self.0.uses.get(index).copied()
    }
}

/// Builds generic operations on any type, for [`Target::lower`]. Each is folded and legalized as it
/// is built. The operands must be those that its opcode takes; otherwise it may panic.
pub struct Lowering<'a, 'b>(&'a mut legalize::Lowering<'b>);

impl Lowering<'_, '_> {
    /// The type of a value.
    pub fn ty(&self, value: Reg) -> Type {
        self.0.ty(value)
    }

    /// These bits, truncated or zero-extended to each element of `ty`.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Reg {
        self.0.constant(ty, bits)
    }

    /// An operation with one result.
    pub fn build(&mut self, opcode: Opcode, ty: Type, operands: &[Operand]) -> Reg {
        self.0.op(opcode, ty, operands)
    }

    /// An operation on two values, whose result has the type of the first.
    pub fn binary(&mut self, opcode: Opcode, x: Reg, y: Reg) -> Reg {
        self.0.binary(opcode, x, y)
    }

    /// [`Lowering::binary`], with a constant for the second value.
    pub fn binary_with(&mut self, opcode: Opcode, x: Reg, bits: u64) -> Reg {
        self.0.binary_imm(opcode, x, bits)
    }
}

impl std::fmt::Debug for Lowering<'_, '_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Lowering").finish_non_exhaustive()
    }
}

/// The target's rules, after those that pass arguments and results in words.
pub(super) fn rules_of(target: &impl Target) -> Rules {
    let mut rules = Rules::new(&[Type::I32, Type::I1]);
    rules.for_opcodes(&[op::G_ARGUMENT, op::G_RETURN]).custom();
    rules.for_opcodes(&[G_ARGUMENT_WORD]).legal();
    target.legality(&mut rules);
    rules
}

pub(super) fn word_count(ty: Type) -> usize {
    ty.bits().div_ceil(WORD_BITS) as usize
}

/// The target, as one function sees it.
pub(super) struct Adapter<'a, T> {
    target: &'a T,
    rules: &'a Rules,
    /// For each parameter.
    first_words: Vec<usize>,
    result_flags: ParamFlags,
}

impl<'a, T> Adapter<'a, T> {
    pub fn new(target: &'a T, rules: &'a Rules, function: &Function) -> Self {
        let words = function.params.iter().map(|param| word_count(param.ty));
        let first_words = words.scan(0, |next, words| Some(std::mem::replace(next, *next + words)));
        let (first_words, result_flags) = (first_words.collect(), function.result_flags);
        Adapter { target, rules, first_words, result_flags }
    }

    fn argument(&self, b: &mut legalize::Lowering<'_>, op: &Op<'_>) -> Reg {
        let first = self.first_words[op.uses[0].imm() as usize];
        let word = |word| b.op(G_ARGUMENT_WORD, Type::I32, &[Operand::Imm(word as i64)]);
        let words: Regs = (first..first + word_count(op.ty)).map(word).collect();
        b.value_from(op.ty, &words)
    }

    fn give_results(&self, b: &mut legalize::Lowering<'_>, op: &Op<'_>) -> Results {
        let extend = match self.result_flags {
            flags if flags.contains(ParamFlags::SIGN_EXT) => op::G_SEXT,
            flags if flags.contains(ParamFlags::ZERO_EXT) => op::G_ZEXT,
            _ => op::G_ANYEXT,
        };
        let mut words = Vec::new();
        for mut value in op.uses.iter().map(|operand| operand.reg()) {
            let ty = b.ty(value);
            if ty.is_int() && !ty.is_vector() {
                value = b.resize(extend, Type::int(ty.bits().next_multiple_of(WORD_BITS)), value);
            }
            words.extend(b.words(value).into_iter().map(Operand::Reg));
        }
        b.legal(&Op { uses: &words, ..*op })
    }
}

impl<T: Target> legalize::Target for Adapter<'_, T> {
    fn rules(&self) -> &Rules {
        self.rules
    }

    fn custom(&self, b: &mut legalize::Lowering<'_>, op: &Op<'_>) -> Option<Results> {
        match op.opcode {
            op::G_ARGUMENT => Some(self.argument(b, op).into()),
            op::G_RETURN => Some(self.give_results(b, op)),
            opcode if T::dialect().info(opcode).defs.len() != 1 => None,
            _ => match self.target.lower(&mut Lowering(b), &Operation(op))? {
                value if b.ty(value) == op.ty => Some(value.into()),
                _ => Some(b.unsupported(op, "the target lowers it to a value of another type")),
            },
        }
    }

    fn known(&self, _: &Code, op: &Op<'_>) -> Known {
        Known::nothing(op.ty)
    }

    fn widest_access(&self, _: u8, align: Align, bytes: u32) -> u32 {
        let aligned = if self.target.allows_misalignment() { 4 } else { align.bytes().min(4) };
        1 << bytes.min(aligned as u32).ilog2()
    }

    fn pack(&self, _: &mut legalize::Lowering<'_>, _: &[Reg], _: u32) -> Option<Reg> {
        None
    }

    /// The selection rules decide.
    fn has_atomic(&self, _: Opcode, _: &MemOperand) -> bool {
        true
    }

    fn stack_test(&self, _: &MemOperand) -> Option<Opcode> {
        None
    }
}
