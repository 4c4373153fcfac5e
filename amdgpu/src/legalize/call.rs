//! Takes the arguments of an intrinsic apart, and joins words into the tuples of its instruction.

use crate::target::dialect::space::BUFFER_RESOURCE;
use crate::target::intrinsics::VOLATILE;
use gisel::Type;
use gisel::ir::{Align, MemFlags, MemOperand, Operand, Reg};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op};

/// What has been built, or why the call cannot be.
pub type Outcome<T> = Result<T, &'static str>;

pub const WRONG_ARGUMENTS: &str = "its arguments are not those of the intrinsic";

/// The arguments that follow a family member's number.
pub struct Arguments<'a>(std::slice::Iter<'a, Operand>);

impl<'a> Arguments<'a> {
    pub fn of(op: &Op<'a>) -> Arguments<'a> {
        Arguments(op.uses[1..].iter())
    }

    pub fn left(&self) -> usize {
        self.0.len()
    }

    pub fn value(&mut self) -> Outcome<Reg> {
        self.0.next().and_then(|operand| operand.as_reg()).ok_or(WRONG_ARGUMENTS)
    }

    /// An argument of any type that is this many words wide, in one register.
    pub fn words(&mut self, b: &mut Lowering<'_>, count: usize) -> Outcome<Reg> {
        let value = self.value()?;
        if b.ty(value).bits() as usize != 32 * count {
            return Err("an argument has a size that is not supported");
        }
        let words = b.words(value);
        Ok(join(b, &words))
    }

    pub fn constant(&mut self, b: &Lowering<'_>) -> Outcome<i64> {
        let value = b.code.value(self.value()?);
        value.map(|bits| bits as i64).ok_or("an argument that must be a constant is not one")
    }

    pub fn end(mut self) -> Outcome<()> {
        self.0.next().map_or(Ok(()), |_| Err(WRONG_ARGUMENTS))
    }
}

/// The type of a register of so many words.
pub fn tuple(words: usize) -> Type {
    if words <= 2 { Type::int(32 * words as u32) } else { Type::I32.times(words as u32) }
}

pub fn join(b: &mut Lowering<'_>, words: &[Reg]) -> Reg {
    if let [word] = *words { word } else { b.merge_words(tuple(words.len()), words) }
}

/// The inverse of [`join`].
pub fn spread(b: &mut Lowering<'_>, register: Reg) -> Regs {
    if b.ty(register).is_vector() { b.unmerge(register) } else { b.words(register) }
}

/// An access through a descriptor, under an intrinsic's cache policy.
pub fn access(mut flags: MemFlags, ty: Type, policy: i64) -> MemOperand {
    flags.set(MemFlags::VOLATILE, policy & VOLATILE != 0);
    MemOperand::new(flags, ty, BUFFER_RESOURCE, Align::ONE)
}
