//! The builder that accepts any operation and appends only legal ones.

use super::LegalizerInfo;
use super::parts::{Parts, Regs};
use super::rules::{Action, Query, Rules};
use crate::ir::{Flags, Opcode, Operand, Reg, Shape, Type, op};
use crate::limits::{MAX_INSTRUCTIONS, MAX_OPERANDS};
use crate::notes::{Notes, Topic};
use crate::rewrite::{Code, Emit, Fold, Op, Results, simplify};
use crate::{Error, Result};
use smallvec::SmallVec;

/// Far deeper than the generic steps nest.
const MAX_DEPTH: u32 = 48;
/// Operations that fold away add no code, but their time needs a bound too.
const MAX_STEPS: usize = 2 * MAX_INSTRUCTIONS;

pub(super) type Operands = SmallVec<[Operand; 4]>;

/// Builds legal code. After a failure it goes on with undefined values, and the walk stops at the
/// end of the instruction, so lowerings need no error paths.
pub struct Lowering<'a> {
    /// The function that is being built.
    pub code: &'a mut Code,
    pub(super) parts: &'a mut Parts,
    pub(super) target: &'a dyn LegalizerInfo,
    pub(super) rules: &'a Rules,
    pub(super) word: Type,
    pub(super) word_bits: u32,
    notes: &'a mut Notes,
    /// The steps taken for this instruction, if anyone wants them.
    trail: Option<Vec<String>>,
    error: Option<Error>,
    depth: u32,
    steps: usize,
}

impl Emit for Lowering<'_> {
    #[inline]
    fn ty(&self, reg: Reg) -> Type {
        self.code.body.ty(reg)
    }

    #[inline]
    fn emit(&mut self, op: &Op<'_>) -> Reg {
        self.build(op).0
    }

    fn constant(&mut self, ty: Type, value: u64) -> Reg {
        if self.rules.is_register(ty) {
            return self.code.constant(ty, value);
        }
        self.constant_by_word(ty, |word| if word == 0 { value } else { 0 })
    }
}

impl Fold for Lowering<'_> {
    #[inline]
    fn code(&self) -> &Code {
        self.code
    }

    #[inline]
    fn fired(&mut self, rule: &'static str) {
        if self.trail.is_some() {
            self.note_rule(rule);
        }
    }

    fn is_legal(&self, opcode: Opcode, ty: Type) -> bool {
        self.rules.is_legal(opcode, Query::on(ty))
    }

    #[inline]
    fn word_type(&self) -> Type {
        self.word
    }
}

impl<'a> Lowering<'a> {
    /// Whether one register holds a value of this type.
    #[inline]
    pub fn is_register(&self, ty: Type) -> bool {
        self.rules.is_register(ty)
    }

    pub(super) fn new(
        code: &'a mut Code,
        parts: &'a mut Parts,
        rules: &'a Rules,
        target: &'a dyn LegalizerInfo,
        notes: &'a mut Notes,
    ) -> Lowering<'a> {
        parts.clear();
        let (word, word_bits, trail) =
            (rules.word, rules.word.bits(), notes.wanted().then(Vec::new));
        Lowering {
            code,
            parts,
            target,
            rules,
            word,
            word_bits,
            notes,
            trail,
            error: None,
            depth: 0,
            steps: 0,
        }
    }

    /// Builds an operation with any number of results up to two.
    pub fn build(&mut self, op: &Op<'_>) -> Results {
        if self.depth == MAX_DEPTH {
            let message = format!("the rules for {} never reach legal code", self.describe(op));
            return self.fail(Error::internal(self.code.loc, message), op);
        }
        self.steps += 1;
        self.depth += 1;
        let results = self.follow_rules(op);
        self.depth -= 1;
        results
    }

    /// Builds a call. After a failure it gives no values.
    #[cold]
    pub(super) fn call(&mut self, op: &Op<'_>) -> Regs {
        let none = Error::unsupported(self.code.loc, "the target has no calls");
        self.target.call(self, op).unwrap_or(Err(none)).unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            Regs::new()
        })
    }

    /// After a failure it gives no values.
    pub(super) fn many_results(&mut self, op: &Op<'_>, results: &[Type]) -> Regs {
        let info = self.code.body.dialect.info(op.opcode);
        if self.rules.is_legal(op.opcode, Query::of(&self.code.body, info, op)) {
            return self.legal_with(op, results);
        }
        { self.target }.many_results(self, op, results).unwrap_or_else(|reason| {
            self.unsupported(op, reason);
            Regs::new()
        })
    }

    /// Appends an operation that is legal as it stands, and has results of these types.
    pub fn legal_with(&mut self, op: &Op<'_>, results: &[Type]) -> Regs {
        let inst = self.code.inst_of(op, results.iter().copied());
        self.code.body.defined_regs(inst).collect()
    }

    /// Builds an operation with two results.
    pub fn pair(&mut self, opcode: Opcode, ty: Type, uses: &[Operand]) -> (Reg, Reg) {
        let Results(first, second) = self.build(&Op::new(opcode, ty, uses));
        (first, second)
    }

    #[inline]
    fn follow_rules(&mut self, op: &Op<'_>) -> Results {
        let rules = self.rules.of(op.opcode);
        if !rules.is_empty() {
            let info = self.code.body.dialect.info(op.opcode);
            let query = Query::of(&self.code.body, info, op);
            if info.defs.len() == 1
                && self.rules.is_register(query.ty)
                && (query.other == query.ty || self.rules.is_register(query.other))
                && let Some(simpler) = simplify(self, op)
            {
                return simpler.into();
            }
            for rule in rules.iter().filter(|rule| (rule.applies)(&query)) {
                let mark = self.mark_trail();
                let results = match rule.action {
                    Action::Legal => Some(self.legal(op)),
                    action => self.apply(action, op, query),
                };
                if let Some(results) = results {
                    if let Some(mark) = mark {
                        self.note(mark, op, rule.action.description());
                    }
                    return results;
                }
            }
        }
        let mark = self.mark_trail();
        let Some(results) = self.restructure(op) else {
            return self.unsupported(op, "the target has no instructions for it");
        };
        if let Some(mark) = mark.filter(|_| self.depth == 1) {
            self.note(mark, op, self.holding(op));
        }
        results
    }

    // Out of line, so that the path of a legal operation stays short.
    #[inline(never)]
    fn apply(&mut self, action: Action, op: &Op<'_>, query: Query) -> Option<Results> {
        match action {
            Action::Legal => Some(self.legal(op)),
            Action::Pack => self.by_packed_word(op).map(Results::from),
            Action::Scalarize => Some(self.by_lane(op, query.ty.lanes())),
            Action::Bitcast => Some(self.by_word(op).into()),
            Action::Widen if query.ty.is_float() => Some(self.widen_float(op, query.ty)),
            Action::Widen => self.widen_int(op, query.ty).map(Results::from),
            Action::Narrow => self.narrow(op).map(Results::from),
            Action::NarrowIfCheap => self.narrow_if_cheap(op).map(Results::from),
            Action::Lower => self.lower(op),
            Action::Custom => self.target.custom(self, op),
        }
    }

    /// Appends an operation that is legal as it stands.
    #[inline]
    pub fn legal(&mut self, op: &Op<'_>) -> Results {
        match self.code.body.dialect.info(op.opcode).defs.len() {
            0 => {
                self.code.effect(op);
                Results::NONE
            }
            1 if op.opcode.0 < Opcode::FIRST_TARGET => {
                self.code.value_of(op, self.code.infer(op)).into()
            }
            1 => self.code.value_of(op, self.target.known(self.code, op)).into(),
            _ => {
                let second = match self.code.body.dialect.info(op.opcode).defs[1] {
                    Shape::Is(ty) => ty,
                    _ => Type::I1,
                };
                let inst = self.code.inst_of(op, [op.ty, second].into_iter());
                let defs = self.code.body.defs(inst);
                Results(defs[0].reg(), defs[1].reg())
            }
        }
    }

    /// `op`'s operands, with each register replaced.
    pub(super) fn map_operands(
        &mut self,
        op: &Op<'_>,
        mut replace: impl FnMut(&mut Self, Reg) -> Reg,
    ) -> Operands {
        let mut uses = Operands::from_slice(op.uses);
        for operand in &mut uses {
            if let Operand::Reg(reg) = operand {
                *reg = replace(self, *reg);
            }
        }
        uses
    }

    fn by_lane(&mut self, op: &Op<'_>, lanes: u32) -> Results {
        let (mut firsts, mut seconds) = (Regs::new(), Regs::new());
        let mut uses = Operands::from_slice(op.uses);
        for lane in 0..lanes {
            if self.must_stop() {
                return self.undefined_results(op);
            }
            for (operand, whole) in uses.iter_mut().zip(op.uses) {
                if let Operand::Reg(vector) = *whole {
                    *operand = self.lane(vector, lane).into();
                }
            }
            let Results(first, second) =
                self.build(&Op { ty: op.ty.element(), uses: &uses, ..*op });
            firsts.push(first);
            seconds.extend((second != Reg::NONE).then_some(second));
        }
        let first = self.vector_of(op.ty, &firsts);
        match seconds.first() {
            Some(&second) => Results(first, self.vector_of(self.ty(second).times(lanes), &seconds)),
            None => first.into(),
        }
    }

    /// Builds the result from `each` of the operands' words in turn.
    fn map_words(
        &mut self,
        op: &Op<'_>,
        mut each: impl FnMut(&mut Self, &[Operand]) -> Reg,
    ) -> Reg {
        let operands: SmallVec<[Regs; 3]> = op.uses.iter().map(|x| self.words(x.reg())).collect();
        let words: Regs = (0..operands[0].len())
            .map(|index| {
                let uses: Operands = operands.iter().map(|words| words[index].into()).collect();
                each(self, &uses)
            })
            .collect();
        self.value_from(op.ty, &words)
    }

    pub(super) fn by_word(&mut self, op: &Op<'_>) -> Reg {
        self.map_words(op, |b, uses| b.op(op.opcode, b.word, uses))
    }

    fn by_packed_word(&mut self, op: &Op<'_>) -> Option<Reg> {
        // Only scalars fold.
        if op.uses.iter().all(|operand| self.is_constant(operand.reg())) {
            return None;
        }
        let ty = op.ty.times(self.word_bits / op.ty.element_bits());
        // Padding lanes keep no promises.
        let flags = op.flags & (Flags::CONTRACT | Flags::NSZ);
        Some(self.map_words(op, |b, words| {
            let view = |word: &Operand| b.view(op::G_BITCAST, ty, word.reg()).into();
            let uses: Operands = words.iter().map(view).collect();
            let packed = b.legal(&Op { opcode: op.opcode, flags, ty, uses: &uses }).0;
            b.view(op::G_BITCAST, b.word, packed)
        }))
    }

    /// The values of a statement's outputs.
    #[cold]
    pub(super) fn inline_assembly(&mut self, op: &Op<'_>, outputs: &[Type]) -> Regs {
        { self.target }.inline_assembly(self, op, outputs).unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            Regs::new()
        })
    }

    /// Refuses `op`, for this reason.
    #[cold]
    pub fn unsupported(&mut self, op: &Op<'_>, reason: &str) -> Results {
        let message = format!("{} is not supported: {reason}", self.describe(op));
        self.fail(Error::unsupported(self.code.loc, message), op)
    }

    #[cold]
    fn fail(&mut self, error: Error, op: &Op<'_>) -> Results {
        self.error.get_or_insert(error);
        self.undefined_results(op)
    }

    fn undefined_results(&mut self, op: &Op<'_>) -> Results {
        let second = match self.code.body.dialect.info(op.opcode).defs.len() {
            2 if op.opcode == op::G_FFREXP => self.undefined_value(op.ty.with_element(Type::I32)),
            2 => self.undefined_value(op.ty.with_element(Type::I1)),
            _ => Reg::NONE,
        };
        Results(self.undefined_value(op.ty), second)
    }

    /// Whether there has been a failure, or the function has grown past a limit.
    #[inline]
    fn must_stop(&mut self) -> bool {
        let is_large = self.code.body.inst_count() > MAX_INSTRUCTIONS
            || self.code.body.operand_count() > MAX_OPERANDS
            || self.steps > MAX_STEPS
            || self.parts.len() > MAX_OPERANDS;
        if is_large {
            self.refuse_size();
        }
        self.error.is_some()
    }

    #[cold]
    fn refuse_size(&mut self) {
        let message = format!("legalizing the function takes over {MAX_STEPS} steps, the limit");
        let error = self.code.body.check_size(self.code.loc).err();
        self.error.get_or_insert(error.unwrap_or(Error::limit(self.code.loc, message)));
    }

    /// Counts work that builds no operation.
    #[inline]
    pub(super) fn charge(&mut self, parts: usize) {
        self.steps += parts / 8;
    }

    #[inline]
    pub(super) fn finish_instruction(&mut self) -> Result<()> {
        if self.trail.is_some() {
            self.note_trail();
        }
        if self.must_stop() { self.error.take().map_or(Ok(()), Err) } else { Ok(()) }
    }

    #[cold]
    fn note_trail(&mut self) {
        let mut seen = hashbrown::HashSet::new();
        let steps = self.trail.iter_mut().flat_map(|trail| trail.drain(..));
        for step in steps.filter(|step| seen.insert(step.clone())) {
            self.notes.add(self.code.loc, Topic::Legalize, || step);
        }
    }

    #[inline]
    fn mark_trail(&self) -> Option<usize> {
        self.trail.as_ref().map(Vec::len)
    }

    /// Records a step that no rule took.
    #[inline]
    pub(super) fn remark(&mut self, step: impl FnOnce() -> String) {
        if let Some(trail) = &mut self.trail {
            trail.push(step());
        }
    }

    #[cold]
    fn note_rule(&mut self, rule: &str) {
        let indent = "  ".repeat(self.depth as usize);
        self.remark(|| format!("{indent}rule {rule}"));
    }

    /// Records a step, before those that it led to.
    #[cold]
    fn note(&mut self, mark: usize, op: &Op<'_>, outcome: &str) {
        let indent = "  ".repeat(self.depth as usize - 1);
        let step = format!("{indent}{}: {outcome}", self.describe(op));
        if let Some(trail) = &mut self.trail {
            trail.insert(mark, step);
        }
    }

    fn holding(&self, op: &Op<'_>) -> &'static str {
        let query = Query::of(&self.code.body, self.code.body.dialect.info(op.opcode), op);
        let stored = op.uses.last().and_then(|operand| operand.as_mem()).map(|mem| mem.ty);
        let is_whole = |ty| self.rules.is_register(ty);
        match stored.unwrap_or(query.ty) {
            ty if is_whole(ty) && is_whole(query.other) => "kept in whole registers",
            ty if super::parts::is_packed(ty) => "kept packed in words",
            _ => "done on the words that hold it",
        }
    }

    /// The operation as a user knows it, such as `G_FSIN (llvm.sin) f64`.
    #[cold]
    fn describe(&self, op: &Op<'_>) -> String {
        let info = self.code.body.dialect.info(op.opcode);
        let query = Query::of(&self.code.body, info, op);
        let mut text = info.name.to_owned();
        if !info.intrinsic.is_empty() {
            text += &format!(" ({})", info.intrinsic);
        }
        match op.uses.last().and_then(|operand| operand.as_mem()) {
            Some(mem) => {
                text += &format!(
                    " {} in {} memory",
                    mem.ty,
                    self.code.body.dialect.space(mem.space).name
                )
            }
            None if info.defs.is_empty() => {}
            None if query.ty == query.other => text += &format!(" {}", query.ty),
            None => text += &format!(" {}, {}", query.ty, query.other),
        }
        text
    }
}
