//! The questions that decision trees ask. None of them changes the code.

use super::table::{Answer, Path, Place, Probe};
use super::{Rules, Selection};
use crate::ir::{Bank, Flags, Inst, Opcode, Operand, Reg, Type};
use smallvec::SmallVec;

/// What a matcher binds, padded to the most that any can.
pub type Outputs = [Operand; 4];

pub(super) const CHECKED: &str = "a pattern's checks come before the uses of what they find";

/// The matchers that have run for this root, so that none runs twice on one register.
pub(super) type Memo = Vec<Match>;

pub(super) struct Match {
    matcher: u16,
    reg: Reg,
    holds: bool,
    pub outputs: Outputs,
}

#[inline]
pub(super) fn remembered(memo: &Memo, matcher: u16, reg: Reg) -> Option<usize> {
    memo.iter().position(|entry| (entry.matcher, entry.reg) == (matcher, reg))
}

/// The search for a rule that matches one root. An operand is named by its instruction and index.
pub struct Search<'a, T> {
    /// The target, which answers predicates.
    pub target: &'a T,
    /// The function that is being selected.
    pub cx: &'a Selection<'a>,
    memo: &'a mut Memo,
}

impl<'a, T: Rules> Search<'a, T> {
    #[inline]
    pub(super) fn new(target: &'a T, cx: &'a Selection<'a>, memo: &'a mut Memo) -> Self {
        memo.clear();
        Search { target, cx, memo }
    }

    /// The instruction's opcode.
    #[inline]
    pub fn opcode(&self, inst: Inst) -> Opcode {
        self.cx.body.opcode(inst)
    }

    /// How many operands it has, with any memory operand.
    #[inline]
    pub fn operand_count(&self, inst: Inst) -> usize {
        self.cx.body.uses(inst).len()
    }

    /// The type of its first result.
    #[inline]
    pub fn result_type(&self, inst: Inst) -> Type {
        self.cx.body.ty(self.cx.body.result(inst))
    }

    /// The bank of its first result.
    #[inline]
    pub fn result_bank(&self, inst: Inst) -> Option<Bank> {
        self.cx.body.bank(self.cx.body.result(inst))
    }

    /// Whether it has the flag.
    #[inline]
    pub fn has_flag(&self, inst: Inst, flag: Flags) -> bool {
        self.cx.body.flags(inst).contains(flag)
    }

    /// Whether one operand alone reads its result.
    #[inline]
    pub fn has_one_use(&self, inst: Inst) -> bool {
        self.cx.use_count(self.cx.body.result(inst)) == 1
    }

    /// The operand as it is.
    #[inline]
    pub fn operand(&self, inst: Inst, index: usize) -> Operand {
        self.cx.body.uses(inst)[index]
    }

    #[inline]
    fn reg(&self, inst: Inst, index: usize) -> Option<Reg> {
        self.operand(inst, index).as_reg()
    }

    /// The operand's definition. The rule compiler lets trees accept only opcodes that may be folded.
    #[inline(always)]
    pub fn def(&self, inst: Inst, index: usize) -> Option<(Inst, Opcode)> {
        self.cx.first_result_of(self.reg(inst, index)?)
    }

    /// The operand's type, if it is a register.
    #[inline]
    pub fn operand_type(&self, inst: Inst, index: usize) -> Option<Type> {
        Some(self.cx.body.ty(self.reg(inst, index)?))
    }

    /// The operand's bank, if it is a register.
    #[inline]
    pub fn operand_bank(&self, inst: Inst, index: usize) -> Option<Bank> {
        self.cx.body.bank(self.reg(inst, index)?)
    }

    /// Whether the operand has the type of its origin.
    #[inline]
    pub fn is_uncast(&self, inst: Inst, index: usize) -> bool {
        let ty = |reg| self.cx.body.ty(reg);
        self.reg(inst, index).is_some_and(|reg| ty(reg) == ty(self.cx.origin(reg)))
    }

    /// An immediate, or the bits of a constant.
    #[inline]
    pub fn number(&self, inst: Inst, index: usize) -> Option<i64> {
        self.cx.number(self.operand(inst, index))
    }

    /// Whether the operand is an immediate or a constant.
    #[inline]
    pub fn is_constant(&self, inst: Inst, index: usize) -> bool {
        self.number(inst, index).is_some()
    }

    /// Whether two operands have one origin.
    #[inline]
    pub fn is_same(&self, one: Path, other: Path) -> bool {
        let origin = |path| self.at(path).as_reg().map(|reg| self.cx.origin(reg));
        origin(one).is_some() && origin(one) == origin(other)
    }

    /// The type that the root accesses.
    #[inline]
    pub fn memory_type(&self) -> Option<Type> {
        Some(self.cx.mem()?.ty)
    }

    /// Whether memory is as wide as the value that is loaded or stored.
    #[inline]
    pub fn is_whole(&self) -> bool {
        let (body, root) = (&*self.cx.body, self.cx.root());
        let value = body.defs(root).first().unwrap_or(&body.uses(root)[0]).reg();
        self.memory_type().is_some_and(|ty| ty.bits() == body.ty(value).bits())
    }

    /// The address space of the root's access.
    #[inline]
    pub fn space(&self) -> Option<u8> {
        Some(self.cx.mem()?.space)
    }

    /// Whether the access has at least this alignment.
    #[inline]
    pub fn is_aligned_to(&self, bytes: u64) -> bool {
        self.cx.mem().is_some_and(|mem| mem.align.bytes() >= bytes)
    }

    /// Whether the access is atomic.
    #[inline]
    pub fn is_atomic(&self) -> bool {
        self.cx.mem().is_some_and(|mem| mem.is_atomic())
    }

    /// Whether a guard holds.
    pub fn guard(&mut self, guard: u16, places: &[Place]) -> bool {
        let arguments = self.arguments(places);
        self.target.call_guard(self.cx, guard, &arguments)
    }

    /// A query's answer.
    pub fn query(&mut self, query: u16, places: &[Place]) -> i64 {
        let arguments = self.arguments(places);
        self.target.call_query(self.cx, query, &arguments)
    }

    #[inline(always)]
    fn arguments(&mut self, places: &[Place]) -> SmallVec<[Operand; 4]> {
        places.iter().map(|&place| self.argument(place)).collect()
    }

    /// Whether a matcher accepts the operand.
    pub fn matches(&mut self, matcher: u16, path: Path) -> bool {
        self.outputs(matcher, path).is_some()
    }

    fn outputs(&mut self, matcher: u16, path: Path) -> Option<&Outputs> {
        let reg = self.at(path).as_reg()?;
        let index = remembered(self.memo, matcher, reg).unwrap_or_else(|| {
            let (index, outputs) = (self.memo.len(), [Operand::Imm(0); _]);
            self.memo.push(Match { matcher, reg, holds: false, outputs });
            let new = &mut self.memo[index];
            new.holds = self.target.call_matcher(self.cx, matcher, reg, &mut new.outputs);
            index
        });
        let found = &self.memo[index];
        found.holds.then_some(&found.outputs)
    }

    fn argument(&mut self, place: Place) -> Operand {
        match place {
            Place::Operand(path) => self.at(path),
            Place::Imm(number) => Operand::Imm(number),
            Place::Constant(path) => Operand::Imm(self.cx.number(self.at(path)).expect(CHECKED)),
            Place::Output { matcher, of, index } => {
                self.outputs(matcher, of).expect(CHECKED)[usize::from(index)]
            }
        }
    }

    #[inline(always)]
    fn at(&self, path: Path) -> Operand {
        *self.cx.operand_at(path)
    }

    fn inst_at(&self, path: Path) -> Option<Inst> {
        if path == Path(0) {
            return Some(self.cx.root());
        }
        let (inst, index) = self.cx.locate(path);
        Some(self.def(inst, index)?.0)
    }

    /// Asks a question from the table, as a decision tree would.
    pub(super) fn answer(&mut self, probe: Probe) -> Answer {
        self.try_answer(probe).unwrap_or(Answer::None)
    }

    fn try_answer(&mut self, probe: Probe) -> Option<Answer> {
        Some(match probe {
            Probe::Opcode(path) => Answer::Opcode(self.opcode(self.inst_at(path)?)),
            Probe::OperandCount(path) => {
                Answer::Number(self.operand_count(self.inst_at(path)?) as i64)
            }
            Probe::ResultType(path) => Answer::Type(self.result_type(self.inst_at(path)?)),
            Probe::ResultBank(path) => Answer::Bank(self.result_bank(self.inst_at(path)?)?),
            Probe::OperandType(path) => Answer::Type(self.cx.body.ty(self.at(path).as_reg()?)),
            Probe::OperandBank(path) => Answer::Bank(self.cx.body.bank(self.at(path).as_reg()?)?),
            Probe::Flag(path, flag) => Answer::Bool(self.has_flag(self.inst_at(path)?, flag)),
            Probe::OneUse(path) => Answer::Bool(self.has_one_use(self.inst_at(path)?)),
            Probe::Uncast(path) => {
                let (inst, index) = self.cx.locate(path);
                Answer::Bool(self.is_uncast(inst, index))
            }
            Probe::IsConstant(path) => {
                let (inst, index) = self.cx.locate(path);
                Answer::Bool(self.is_constant(inst, index))
            }
            Probe::Literal(path) => match self.at(path) {
                Operand::IntPredicate(condition) => Answer::Int(condition),
                Operand::FloatPredicate(condition) => Answer::Float(condition),
                Operand::Reg(reg) => Answer::Number(self.cx.constant(reg)?),
                other => Answer::Number(other.as_imm()?),
            },
            Probe::Same(one, other) => Answer::Bool(self.is_same(one, other)),
            Probe::MemoryType => Answer::Type(self.memory_type()?),
            Probe::Whole => Answer::Bool(self.is_whole()),
            Probe::Space => Answer::Number(self.space()?.into()),
            Probe::AlignedTo(bytes) => Answer::Bool(self.is_aligned_to(bytes)),
            Probe::Atomic => Answer::Bool(self.is_atomic()),
            Probe::Guard(guard, places) => {
                Answer::Bool(self.guard(guard, places.of(T::table().places)))
            }
            Probe::Query(query, places) => {
                Answer::Number(self.query(query, places.of(T::table().places)))
            }
            Probe::Matcher(matcher, path) => Answer::Bool(self.matches(matcher, path)),
        })
    }
}
