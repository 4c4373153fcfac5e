//! What calls to `llvm.*` functions mean.

use crate::ir::{
    Align, Body, Dialect, Inst, MemFlags, MemOperand, Opcode, Operand, Shape, Type, op,
};
use crate::verify::check_operation;
use crate::{Error, Loc, Result};
use hashbrown::HashMap;
use smallvec::SmallVec;

type Operands = SmallVec<[Operand; 6]>;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Meaning {
    name: &'static str,
    effect: Effect,
}

#[derive(Clone, Copy, Debug)]
enum Effect {
    /// The arguments are the opcode's operands.
    Operation(Opcode),
    /// The same, after the intrinsic's number in its family.
    Member(Opcode, i64),
    /// A last argument chooses the first opcode if it is zero, and else the second.
    Flagged(Opcode, Opcode),
    Memory(MemoryIntrinsic),
    /// It only informs optimizers. Any result is a token for other hints.
    Hint,
    FirstArgument,
    IsConstant,
    ObjectSize,
}

/// The intrinsics that an opcode table's column cannot describe.
const IRREGULAR: &[(&str, Effect)] = {
    use Effect::*;
    &[
        ("llvm.abs", Flagged(op::G_ABS, op::G_ABS)),
        ("llvm.ctlz", Flagged(op::G_CTLZ, op::G_CTLZ_ZERO_UNDEF)),
        ("llvm.cttz", Flagged(op::G_CTTZ, op::G_CTTZ_ZERO_UNDEF)),
        ("llvm.ubsantrap", Flagged(op::G_TRAP, op::G_TRAP)),
        ("llvm.rint", Operation(op::G_INTRINSIC_ROUNDEVEN)),
        ("llvm.nearbyint", Operation(op::G_INTRINSIC_ROUNDEVEN)),
        ("llvm.expect", FirstArgument),
        ("llvm.expect.with.probability", FirstArgument),
        ("llvm.annotation", FirstArgument),
        ("llvm.ptr.annotation", FirstArgument),
        ("llvm.launder.invariant.group", FirstArgument),
        ("llvm.strip.invariant.group", FirstArgument),
        ("llvm.ssa.copy", FirstArgument),
        ("llvm.is.constant", IsConstant),
        ("llvm.objectsize", ObjectSize),
        ("llvm.assume", Hint),
        ("llvm.dbg.assign", Hint),
        ("llvm.dbg.declare", Hint),
        ("llvm.dbg.label", Hint),
        ("llvm.dbg.value", Hint),
        ("llvm.donothing", Hint),
        ("llvm.experimental.noalias.scope.decl", Hint),
        ("llvm.fake.use", Hint),
        ("llvm.invariant.end", Hint),
        ("llvm.invariant.start", Hint),
        ("llvm.lifetime.end", Hint),
        ("llvm.lifetime.start", Hint),
        ("llvm.prefetch", Hint),
        ("llvm.pseudoprobe", Hint),
        ("llvm.sideeffect", Hint),
        // With no dynamic allocas, the stack pointer never moves.
        ("llvm.stackrestore", Hint),
        ("llvm.stacksave", Hint),
        ("llvm.var.annotation", Hint),
    ]
};

/// Finds intrinsics by name.
#[derive(Debug, Default)]
pub struct Intrinsics {
    dialect: Option<&'static Dialect>,
    by_name: HashMap<&'static str, Effect>,
}

impl Intrinsics {
    pub(crate) fn meaning(&mut self, dialect: &'static Dialect, name: &str) -> Option<Meaning> {
        if !self.dialect.is_some_and(|known| std::ptr::eq(known, dialect)) {
            let rows = dialect.all_generic_opcodes().filter(|(_, info)| !info.intrinsic.is_empty());
            let regular = rows.map(|(opcode, info)| (info.intrinsic, Effect::Operation(opcode)));
            let memory = MemoryIntrinsic::ALL.map(|(name, it)| (name, Effect::Memory(it)));
            self.by_name = regular.chain(IRREGULAR.iter().copied()).chain(memory).collect();
            self.dialect = Some(dialect);
        }
        let found = stems(name).find_map(|stem| self.by_name.get_key_value(stem));
        found.map(|(&name, &effect)| Meaning { name, effect }).or_else(|| {
            let (opcode, number) = stems(name).find_map(dialect.family_member)?;
            let name = dialect.info(opcode).name;
            Some(Meaning { name, effect: Effect::Member(opcode, number) })
        })
    }
}

/// The name, then the name with fewer and fewer type suffixes.
fn stems(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| {
        name.rsplit_once('.').filter(|(_, suffix)| is_type_suffix(suffix)).map(|(stem, _)| stem)
    })
    // No intrinsic has more, and each one costs a look-up of the whole name.
    .take(16)
}

/// It need not be the right type, or spelt as LLVM would: the call's own types decide.
fn is_type_suffix(suffix: &str) -> bool {
    matches!(
        suffix.as_bytes(),
        [] | [b'0'..=b'9', ..]
            | [b'i' | b'f' | b'p' | b'v', b'0'..=b'9', ..]
            | b"bf16"
            | b"half"
            | b"bfloat"
            | b"float"
            | b"double"
    )
}

impl Meaning {
    /// Turns a call into the operation that it stands for, and says whether anything is left of it.
    pub(crate) fn replace_call(self, body: &mut Body, call: Inst) -> Result<bool> {
        let loc = body.loc(call);
        let misuse = |problem: &str| {
            Error::invalid(loc, format!("this call to `{}` is wrong: {problem}", self.name))
        };
        let mut uses = Operands::from_slice(&body.uses(call)[1..]);
        let constant = |argument: Option<&Operand>| {
            let bits = argument.and_then(|argument| body.constant(argument.reg()));
            bits.ok_or_else(|| {
                misuse("an argument that must be a constant is missing or is not one")
            })
        };
        let opcode = match self.effect {
            Effect::Operation(opcode) => {
                let shapes = body.dialect.info(opcode).uses;
                for (argument, _) in uses.iter_mut().zip(shapes).filter(|it| *it.1 == Shape::Imm) {
                    *argument = Operand::Imm(constant(Some(argument))? as i64);
                }
                opcode
            }
            Effect::Member(opcode, number) => {
                uses.insert(0, Operand::Imm(number));
                opcode
            }
            Effect::Flagged(clear, set) => {
                if constant(uses.pop().as_ref())? == 0 {
                    clear
                } else {
                    set
                }
            }
            Effect::Memory(intrinsic) => {
                let opcode;
                (opcode, uses) = intrinsic.operands(body, &uses, [Align::ONE; 2], loc)?;
                opcode
            }
            Effect::Hint if body.defs(call).is_empty() => return Ok(false),
            Effect::Hint => {
                uses.clear();
                op::G_IMPLICIT_DEF
            }
            Effect::FirstArgument => {
                uses.truncate(1);
                op::COPY
            }
            Effect::IsConstant => {
                uses = Operands::from_elem(Operand::Imm(constant(uses.first()).is_ok().into()), 1);
                op::G_CONSTANT
            }
            Effect::ObjectSize => {
                // Unknown: zero as a lower bound, and all ones as an upper one.
                let bits = body.defined_regs(call).next().map_or(64, |size| body.ty(size).bits());
                let size =
                    if constant(uses.get(1))? == 0 { u64::MAX >> (64 - bits.min(64)) } else { 0 };
                uses = Operands::from_elem(Operand::Imm(size as i64), 1);
                op::G_CONSTANT
            }
        };
        body.set_opcode(call, opcode);
        body.set_uses(call, &uses);
        check_operation(body, call).map_err(|error| misuse(error.message()))?;
        Ok(true)
    }
}

/// `llvm.memcpy`, `llvm.memmove` or `llvm.memset`.
#[derive(Clone, Copy, Debug)]
pub struct MemoryIntrinsic(Opcode);

impl MemoryIntrinsic {
    const ALL: [(&str, MemoryIntrinsic); 5] = [
        ("llvm.memcpy", MemoryIntrinsic(op::G_MEMCPY)),
        ("llvm.memcpy.inline", MemoryIntrinsic(op::G_MEMCPY)),
        ("llvm.memmove", MemoryIntrinsic(op::G_MEMMOVE)),
        ("llvm.memset", MemoryIntrinsic(op::G_MEMSET)),
        ("llvm.memset.inline", MemoryIntrinsic(op::G_MEMSET)),
    ];

    #[inline]
    pub fn named(name: &[u8]) -> Option<MemoryIntrinsic> {
        if !name.starts_with(b"llvm.mem") {
            return None;
        }
        let known = |stem| Self::ALL.iter().find(|row| row.0 == stem).map(|row| row.1);
        stems(str::from_utf8(name).ok()?).find_map(known)
    }

    /// The instruction for a call whose destination and source have these alignments.
    pub fn operands(
        self,
        body: &Body,
        arguments: &[Operand],
        aligns: [Align; 2],
        loc: Loc,
    ) -> Result<(Opcode, SmallVec<[Operand; 6]>)> {
        let volatile = arguments.get(3).and_then(|flag| body.constant(flag.reg()));
        let (4, Some(volatile)) = (arguments.len(), volatile) else {
            let expected = "a destination, a source or byte, a length and a constant `i1`";
            return Err(Error::invalid(loc, format!("this intrinsic takes {expected}")));
        };
        let mem = |index: usize, mut flags: MemFlags| {
            flags.set(MemFlags::VOLATILE, volatile != 0);
            let space = body.ty(arguments[index].reg()).space();
            Operand::Mem(MemOperand::new(flags, Type::I8, space, aligns[index]))
        };
        let mut uses = Operands::from_slice(&arguments[..3]);
        uses.push(mem(0, MemFlags::STORE));
        if self.0 != op::G_MEMSET {
            uses.push(mem(1, MemFlags::LOAD));
        }
        Ok((self.0, uses))
    }
}
