//! What calls to `llvm.*` functions mean.

use super::expand::{self, Call, Expansion, Problem};
use super::signature::{Mismatch, Signature};
use super::words::Words;
use crate::ir::{
    Align, Body, Dialect, Entity, Inst, IntrinsicType, MemFlags, MemOperand, Opcode, Operand, Type,
    op,
};
use crate::opt::Cursor;
use crate::verify::check_operation;
use crate::{Error, Loc, Result};
use hashbrown::HashMap;
use smallvec::SmallVec;
use std::sync::LazyLock;

type Operands = SmallVec<[Operand; 6]>;

/// What a call to one intrinsic must look like, and what becomes of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Meaning {
    name: &'static str,
    /// `None` if it is that of the opcode.
    signature: Option<Signature>,
    effect: Effect,
    words: Words,
}

#[derive(Clone, Copy, Debug)]
enum Effect {
    /// The arguments are the opcode's operands.
    Operation(Opcode),
    /// The same, after the intrinsic's number in its family.
    Member(Opcode, u16),
    /// A last argument chooses the first opcode if it is zero, and else the second.
    Flagged(Opcode, Opcode),
    Memory(MemoryIntrinsic),
    /// It becomes several operations, and perhaps blocks.
    Expand(Expansion),
    /// It only informs optimizers. Any result is a token for other hints.
    Hint,
    /// It is that opcode where the stack pointer moves, and else a hint.
    Stack(Opcode),
    FirstArgument,
    True,
    IsConstant,
    ObjectSize,
}

const fn row(
    name: &'static str,
    results: &'static [IntrinsicType],
    params: &'static [IntrinsicType],
    effect: Effect,
) -> Meaning {
    Meaning { name, signature: Some(Signature { results, params }), effect, words: Words::NONE }
}

/// The generic intrinsics whose signature is not that of an opcode. Metadata is no argument here.
/// `Rest` stands for the arguments that older versions of LLVM wrote differently.
#[rustfmt::skip]
const IRREGULAR: &[Meaning] = {
    use {Effect::*, IntrinsicType::*};
    const I: IntrinsicType = Int(0);
    const F: IntrinsicType = Float(1);
    const P: IntrinsicType = Pointer(2);
    const Q: IntrinsicType = Pointer(3);
    const X: IntrinsicType = Any(4);
    const BOOL: IntrinsicType = Is(Type::I1);
    const FLAG: IntrinsicType = Imm(Type::I1);
    const WORD: IntrinsicType = Imm(Type::I32);
    const LONG: IntrinsicType = Is(Type::I64);
    &[
        row("llvm.abs", &[I], &[I, FLAG], Flagged(op::G_ABS, op::G_ABS)),
        row("llvm.ctlz", &[I], &[I, FLAG], Flagged(op::G_CTLZ, op::G_CTLZ_ZERO_UNDEF)),
        row("llvm.cttz", &[I], &[I, FLAG], Flagged(op::G_CTTZ, op::G_CTTZ_ZERO_UNDEF)),
        row("llvm.trap", &[], &[], Operation(op::G_TRAP)),
        row("llvm.ubsantrap", &[], &[Imm(Type::I8)], Flagged(op::G_TRAP, op::G_TRAP)),
        row("llvm.is.fpclass", &[I], &[F, WORD], Operation(op::G_IS_FPCLASS)),
        row("llvm.rint", &[F], &[F], Operation(op::G_INTRINSIC_ROUNDEVEN)),
        row("llvm.nearbyint", &[F], &[F], Operation(op::G_INTRINSIC_ROUNDEVEN)),
        row("llvm.expect", &[I], &[I, I], FirstArgument),
        row("llvm.expect.with.probability", &[I], &[I, I, Imm(Type::F64)], FirstArgument),
        row("llvm.annotation", &[I], &[I, P, P, Is(Type::I32)], FirstArgument),
        row("llvm.ptr.annotation", &[P], &[P, Q, Q, Is(Type::I32), Rest], FirstArgument),
        row("llvm.launder.invariant.group", &[P], &[P], FirstArgument),
        row("llvm.strip.invariant.group", &[P], &[P], FirstArgument),
        row("llvm.ssa.copy", &[X], &[X], FirstArgument),
        row("llvm.arithmetic.fence", &[F], &[F], Operation(op::G_STRICT_COPY)),
        row("llvm.allow.runtime.check", &[BOOL], &[], True),
        row("llvm.allow.ubsan.check", &[BOOL], &[Imm(Type::I8)], True),
        row("llvm.experimental.widenable.condition", &[BOOL], &[], True),
        row("llvm.is.constant", &[BOOL], &[X], IsConstant),
        row("llvm.objectsize", &[I], &[P, FLAG, Rest], ObjectSize),
        row("llvm.assume", &[], &[BOOL], Hint),
        row("llvm.codeview.annotation", &[], &[], Hint),
        row("llvm.dbg.assign", &[], &[], Hint),
        row("llvm.dbg.declare", &[], &[], Hint),
        row("llvm.dbg.label", &[], &[], Hint),
        row("llvm.dbg.value", &[], &[Rest], Hint),
        row("llvm.donothing", &[], &[], Hint),
        // A token is read as an `i1`.
        row("llvm.experimental.convergence.anchor", &[BOOL], &[], Hint),
        row("llvm.experimental.convergence.entry", &[BOOL], &[], Hint),
        row("llvm.experimental.convergence.loop", &[BOOL], &[], Hint),
        row("llvm.experimental.noalias.scope.decl", &[], &[], Hint),
        row("llvm.fake.use", &[], &[Rest], Hint),
        row("llvm.invariant.end", &[], &[P, Imm(Type::I64), Q], Hint),
        row("llvm.invariant.start", &[P], &[Imm(Type::I64), Q], Hint),
        row("llvm.lifetime.end", &[], &[X, Rest], Hint),
        row("llvm.lifetime.start", &[], &[X, Rest], Hint),
        row("llvm.prefetch", &[], &[P, WORD, WORD, WORD], Hint),
        row("llvm.pseudoprobe", &[], &[LONG, LONG, Is(Type::I32), LONG], Hint),
        row("llvm.sideeffect", &[], &[], Hint),
        row("llvm.stackrestore", &[], &[P], Stack(op::G_STACKRESTORE)),
        row("llvm.stacksave", &[P], &[], Stack(op::G_STACKSAVE)),
        row("llvm.var.annotation", &[], &[P, Q, Q, Is(Type::I32), Rest], Hint),
    ]
};

/// The intrinsics of every target.
static GENERIC: LazyLock<HashMap<&str, Meaning>> = LazyLock::new(|| {
    let plain = |name, effect| Meaning { name, signature: None, effect, words: Words::NONE };
    let opcodes = (0..).map(Opcode).zip(op::TABLE).filter(|(_, info)| !info.intrinsic.is_empty());
    let regular = opcodes.map(|(opcode, info)| plain(info.intrinsic, Effect::Operation(opcode)));
    let memory = MemoryIntrinsic::ALL.map(|(name, it)| plain(name, Effect::Memory(it)));
    let expanded = expand::ROWS.iter();
    let expanded =
        expanded.map(|it| row(it.name, it.results, it.params, Effect::Expand(it.expand)));
    let all = regular.chain(IRREGULAR.iter().copied()).chain(memory).chain(expanded);
    all.map(|it| (it.name, it)).collect()
});

/// The name, then the name with fewer and fewer type suffixes.
fn stems(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| {
        name.rsplit_once('.').filter(|(_, suffix)| is_type_suffix(suffix)).map(|(stem, _)| stem)
    })
    // No intrinsic has more, and each one costs a look-up of the whole name.
    .take(16)
}

/// As in LLVM, it need not be the right type or be spelt as a suffix: the call's own types decide.
/// LLVM takes any word, but here that could be the rest of the name of an unknown intrinsic.
fn is_type_suffix(suffix: &str) -> bool {
    match suffix.as_bytes() {
        [b'i' | b'f' | b'p' | b'v', b'0'..=b'9', ..] => true,
        // A struct, as in `sl_v4f32i32s`.
        [b's', b'l', b'_', ..] => true,
        b"bf16" | b"half" | b"bfloat" | b"float" | b"double" => true,
        // A linker numbers the declarations whose names collide.
        other => other.iter().all(u8::is_ascii_digit),
    }
}

impl Meaning {
    /// The intrinsic of exactly this name, or the overloaded one whose name it has before its suffixes.
    pub(crate) fn of(dialect: &Dialect, name: &str) -> Option<Meaning> {
        match name.split_once('!') {
            Some((name, words)) => Meaning::with_words(dialect, name, words),
            None => {
                Meaning::without_words(dialect, name).or_else(|| Meaning::renamed(dialect, name))
            }
        }
    }

    /// Before LLVM 17, `ldexp` was a target's own. The libraries of that time call it so.
    #[cold]
    fn renamed(dialect: &Dialect, name: &str) -> Option<Meaning> {
        let (architecture, rest) = name.strip_prefix("llvm.")?.split_once('.')?;
        let is_old = dialect.architectures.contains(&architecture) && rest.starts_with("ldexp.");
        Meaning::without_words(dialect, &format!("llvm.{rest}")).filter(|_| is_old)
    }

    /// A target has a row for each word that it knows, such as `llvm.read_register!exec`.
    #[cold]
    fn with_words(dialect: &Dialect, name: &str, words: &str) -> Option<Meaning> {
        let first = words.split('!').next()?;
        let own =
            stems(name).find_map(|stem| Meaning::exactly(dialect, &format!("{stem}!{first}")));
        own.or(Meaning::without_words(dialect, name))
            .map(|meaning| Meaning { words: Words::parse(words), ..meaning })
    }

    fn without_words(dialect: &Dialect, name: &str) -> Option<Meaning> {
        let found = stems(name).find_map(|stem| Meaning::exactly(dialect, stem))?;
        let is_overloaded = found.signature.is_none_or(Signature::is_overloaded);
        (is_overloaded || found.name.len() == name.len()).then_some(found)
    }

    fn exactly(dialect: &Dialect, name: &str) -> Option<Meaning> {
        GENERIC.get(name).copied().or_else(|| {
            let index = dialect.intrinsics.binary_search_by_key(&name, |it| it.name).ok()?;
            let it = &dialect.intrinsics[index];
            let member = it.member.map(|number| Effect::Member(it.opcode, number));
            let effect = member.unwrap_or(Effect::Operation(it.opcode));
            Some(row(it.name, it.results, it.params, effect))
        })
    }

    /// Whether a call is for [`Meaning::expand`], and not for [`Meaning::replace_call`].
    pub(crate) fn is_expanded(self) -> bool {
        matches!(self.effect, Effect::Expand(_))
    }

    /// A builder's handle to a block could not follow an expansion that splits it.
    pub(crate) fn require_one_block(self, loc: Loc) -> Result<()> {
        match self.name.starts_with("llvm.masked.") {
            true => Err(self.refusal(loc, "the builder has branches for a masked access")),
            false => Ok(()),
        }
    }

    #[inline]
    fn check_signature(self, body: &Body, call: Inst) -> Result<()> {
        match self.signature.map(|signature| signature.check(body, call)) {
            Some(Err(Mismatch::Invalid(problem))) => Err(self.misuse(body.loc(call), &problem)),
            Some(Err(Mismatch::Aggregate)) => {
                Err(self.refusal(body.loc(call), "it has more values than the signature"))
            }
            _ => Ok(()),
        }
    }

    /// Appends what a call that is in no block stands for.
    pub(crate) fn expand(self, b: &mut Cursor<'_>, call: Inst) -> Result<()> {
        let Effect::Expand(expansion) = self.effect else { return Ok(()) };
        self.check_signature(b.body, call)?;
        let (first, defs) = (b.body.inst_count(), Operands::from_slice(b.body.defs(call)));
        let call = Call {
            arguments: b.body.used_regs(call).collect(),
            results: defs.iter().map(|def| b.body.ty(def.reg())).collect(),
            flags: b.body.flags(call),
            words: self.words,
        };
        let results = expansion(b, &call).map_err(|problem| match problem {
            Problem::Invalid(problem) => self.misuse(b.loc, problem),
            Problem::Unsupported(cause) => self.refusal(b.loc, cause),
        })?;
        for (def, result) in defs.iter().zip(results) {
            b.define(def.reg(), op::COPY, &[result.into()]);
        }
        let mut added = (first..b.body.inst_count()).map(Inst::new);
        let checked = added.try_for_each(|inst| check_operation(b.body, inst));
        checked.map_err(|error| self.misuse(b.loc, error.message()))
    }

    /// Turns a call into the operation that it stands for, and says whether anything is left of it.
    pub(crate) fn replace_call(self, body: &mut Body, call: Inst) -> Result<bool> {
        let loc = body.loc(call);
        self.check_signature(body, call)?;
        let Some((opcode, uses)) = self.operation(body, call)? else { return Ok(false) };
        body.set_opcode(call, opcode);
        body.set_uses(call, &uses);
        // A target's opcode may take fewer types than LLVM's signature allows.
        check_operation(body, call).map_err(|error| match opcode.0 < Opcode::FIRST_TARGET {
            true => self.misuse(loc, error.message()),
            false => self.refusal(loc, error.message()),
        })?;
        Ok(true)
    }

    /// The opcode and the operands for a call that fits the signature.
    #[inline]
    fn operation(self, body: &Body, call: Inst) -> Result<Option<(Opcode, Operands)>> {
        let mut uses = Operands::from_slice(&body.uses(call)[1..]);
        let constant = |argument: Operand| body.constant(argument.reg());
        let only = |value: u64| Operands::from_elem(Operand::Imm(value as i64), 1);
        Ok(Some(match self.effect {
            Effect::Operation(opcode) => {
                let params = self.signature.map_or(&[][..], |signature| signature.params);
                for (argument, param) in uses.iter_mut().zip(params) {
                    if let IntrinsicType::Imm(_) = param {
                        *argument = Operand::Imm(constant(*argument).unwrap_or(0) as i64);
                    }
                }
                (opcode, uses)
            }
            Effect::Member(opcode, number) => {
                uses.insert(0, Operand::Imm(number.into()));
                (opcode, uses)
            }
            Effect::Flagged(clear, set) => {
                (if uses.pop().and_then(constant) == Some(0) { clear } else { set }, uses)
            }
            Effect::Memory(intrinsic) => intrinsic
                .operands(body, &uses, [Align::ONE; 2], body.loc(call))
                .map_err(|error| self.misuse(body.loc(call), error.message()))?,
            Effect::Stack(opcode) if body.may_have(op::G_DYN_STACKALLOC) => (opcode, uses),
            Effect::Hint | Effect::Stack(_) if body.defs(call).is_empty() => return Ok(None),
            Effect::Hint | Effect::Stack(_) => (op::G_IMPLICIT_DEF, Operands::new()),
            Effect::Expand(_) => return Ok(None),
            Effect::True => (op::G_CONSTANT, only(1)),
            Effect::FirstArgument => (op::COPY, Operands::from_elem(uses[0], 1)),
            Effect::IsConstant => (op::G_CONSTANT, only(constant(uses[0]).is_some().into())),
            Effect::ObjectSize => {
                // Unknown: zero as a lower bound, and all ones as an upper one.
                let all_ones = u64::MAX >> (64 - body.ty(body.result(call)).bits().min(64));
                (op::G_CONSTANT, only(if constant(uses[1]) == Some(0) { all_ones } else { 0 }))
            }
        }))
    }

    #[cold]
    fn misuse(self, loc: Loc, problem: &str) -> Error {
        Error::invalid(loc, format!("this call to `{}` is wrong: {problem}", self.name))
    }

    #[cold]
    fn refusal(self, loc: Loc, cause: &str) -> Error {
        Error::unsupported(loc, format!("this call to `{}` is not supported: {cause}", self.name))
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

    /// The one that has this name, with or without type suffixes.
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
