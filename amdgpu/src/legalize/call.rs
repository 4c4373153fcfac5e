//! Takes the arguments of an intrinsic apart, and joins words into the tuples of its instruction.

use crate::target::dialect::space::BUFFER_RESOURCE;
use crate::target::intrinsics::VOLATILE;
use gisel::Type;
use gisel::ir::{Align, MemFlags, MemOperand, Operand, Reg};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op};
use gisel_amdgpu_isa::{Features, Processor};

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

/// Whether two 16-bit components of a texel share a register.
pub fn packs_components(processor: &Processor) -> Outcome<bool> {
    match processor.has(Features::UNPACKED_D16) {
        true => Ok(false),
        false if processor.has(Features::PACKED_D16) => Ok(true),
        false => Err("this processor has no components of 16 bits"),
    }
}

/// The words of a texel. Unless it `is_packed`, each component starts a word.
pub fn texel_words(b: &mut Lowering<'_>, texel: Reg, is_packed: bool) -> Regs {
    if is_packed || !b.ty(texel).is_vector() {
        return b.words(texel);
    }
    b.lanes(texel).into_iter().map(|lane| b.words(lane)[0]).collect()
}

/// The inverse of [`texel_words`]. Components for which there are no words are undefined.
pub fn texel_from(b: &mut Lowering<'_>, ty: Type, words: &[Reg], is_packed: bool) -> Reg {
    let mut words = Regs::from_slice(words);
    let count = if is_packed { ty.bits().div_ceil(32) } else { ty.lanes() };
    words.resize(count as usize, b.undefined(Type::I32));
    if is_packed || !ty.is_vector() {
        return b.value_from(ty, &words);
    }
    let lanes: Regs = words.iter().map(|&word| b.value_from(ty.element(), &[word])).collect();
    b.vector_of(ty, &lanes)
}

/// Values of one type as words. Those of 16 bits share them in pairs.
pub fn packed_words(b: &mut Lowering<'_>, values: &[Reg]) -> Regs {
    let Some(ty) = values.first().map(|&first| b.ty(first)) else { return Regs::new() };
    let word = |group: &[Reg]| {
        let whole = if let [one] = *group { one } else { b.vector_of(ty.times(2), group) };
        b.words(whole)[0]
    };
    values.chunks(if ty.bits() == 16 { 2 } else { 1 }).map(word).collect()
}

/// The type of a load's data, and whether a word of status follows it.
pub fn data_and_status(results: &[Type]) -> Outcome<(Type, bool)> {
    match *results {
        [data] => Ok((data, false)),
        [data, Type::I32] => Ok((data, true)),
        _ => Err("it returns its data, and at most an i32 of status"),
    }
}
