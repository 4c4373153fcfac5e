//! The passes that serve every target, and the order that they have by default.

use super::{Compiler, ModulePass, Pass, Pipeline, Target};
use crate::Result;
use crate::banks::BankSelector;
use crate::ir::{Body, Entity, Function, Module, Reg};
use crate::legalize::Legalizer;
use crate::opt::{Env, Optimizer};
use crate::select::Selector;
use crate::translate::Translator;

impl<T: Target> Pipeline<T> {
    /// From the input to selected code.
    #[rustfmt::skip]
    pub const STANDARD: Pipeline<T> = Pipeline {
        translate: &[ModulePass::IRTRANSLATOR],
        interprocedural: &[ModulePass::INLINE],
        optimize: &[
            Pass::until_unchanged(&[
                Pass::SIMPLIFY_CFG, Pass::INFER_SPACES, Pass::MEM2REG, Pass::MARK_LOADS,
                Pass::ROTATE, Pass::COMBINE, Pass::MERGE_IFS, Pass::UNROLL, Pass::STRENGTH_REDUCE,
            ]),
            Pass::SINK, Pass::SINK_LOADS,
        ],
        legalize: &[Pass::LEGALIZER, Pass::SPLIT_OFFSETS, Pass::LICM],
        select_banks: &[Pass::REGBANKSELECT],
        select: &[Pass::INSTRUCTION_SELECT],
        allocate: &[],
        emit: &[],
    };
}

/// What the passes keep between functions.
#[derive(Default)]
pub(super) struct Memory {
    translator: Box<Translator>,
    pub optimizer: Box<Optimizer>,
    legalizer: Box<Legalizer>,
    bank_selector: Box<BankSelector>,
    selector: Box<Selector>,
}

impl Memory {
    /// Empties a body. The next function is built in its memory, which is warm and large enough.
    pub fn recycle(&mut self, body: &mut Body) {
        body.vacate(self.legalizer.spare_body());
        body.vacate(self.optimizer.spare_body());
    }
}

impl<T: Target> ModulePass<T> {
    /// The IRTranslator.
    pub const IRTRANSLATOR: Self =
        Self::new("irtranslator", "intrinsics and switches become generic opcodes", |c, module| {
            c.memory.translator.run(module)
        });

    /// The inliner, for a target that has no calls.
    pub const INLINE: Self = Self::new("inline", "inlines every call", |c, module| {
        c.memory.optimizer.inline_all(module)
    });
}

impl<T: Target> Compiler<T> {
    /// The inliner, for the pass of a target that has calls. It inlines what is worth it, and the
    /// functions that the target cannot call.
    pub fn inline(
        &mut self,
        module: &mut Module,
        can_be_called: &dyn Fn(&Function) -> bool,
    ) -> Result<()> {
        self.memory.optimizer.inline(module, can_be_called)
    }
}

macro_rules! optimizations {
    ($($constant:ident = $method:ident, $name:literal, $purpose:literal;)*) => {$(
        #[doc = concat!("The pass `", $name, "`, which ", $purpose, ".")]
        pub const $constant: Self = Self::new($name, $purpose, |c, unit| {
            let (globals, function, notes) = unit.split();
            let changed = c.memory.optimizer.$method(function, Env { globals, tuning: &*c.tuning });
            c.memory.optimizer.report(notes);
            changed
        });
    )*};
}

impl<T: Target> Pass<T> {
    optimizations! {
        SIMPLIFY_CFG = simplify_cfg, "simplify-cfg", "folds branches, merges blocks and forms selects";
        INFER_SPACES = infer_spaces, "infer-spaces", "gives flat pointers their address space";
        MEM2REG = mem2reg, "mem2reg", "keeps stack slots in registers";
        MARK_LOADS = mark_loads, "mark-loads", "flags the loads that nothing can have written before";
        ROTATE = rotate, "rotate", "moves a loop's test to its end";
        COMBINE = combine, "combine", "folds, numbers values and removes dead code";
        MERGE_IFS = merge_ifs, "merge-ifs", "merges the ifs of a row that test one condition";
        UNROLL = unroll, "unroll", "unrolls counted loops";
        STRENGTH_REDUCE = strength_reduce, "strength-reduce", "turns addresses in loops into pointers that step";
        SLP = slp, "slp", "pairs 16-bit operations";
        SINK_INDICES = sink_indices, "sink-indices", "moves a tile's indices down to their users";
        SINK = sink, "sink", "moves code to the side of a branch that uses it";
        SINK_USERS = sink_users, "sink-users", "moves the users of masked loads below the next ones";
        SINK_LOADS = sink_loads, "sink-loads", "moves loads from fast memory down to their users";
        SPLIT_OFFSETS = split_offsets, "split-offsets", "gives far accesses a shared base";
        LICM = licm, "licm", "moves invariant code out of loops";
    }

    /// The Legalizer.
    pub const LEGALIZER: Self =
        Self::new("legalizer", "leaves only operations that the target has", |c, unit| {
            let (globals, function, notes) = unit.split();
            let info = c.target.legalizer_info(globals, function)?;
            let analyses = &mut c.memory.optimizer.analyses;
            c.memory.legalizer.run(function, &c.rules, &info, analyses, notes).map(|()| true)
        });

    /// RegBankSelect.
    pub const REGBANKSELECT: Self =
        Self::new("regbankselect", "gives each value a register bank", |c, unit| {
            let (_, function, notes) = unit.split();
            match c.target.lanes() {
                Some(lanes) => c.memory.bank_selector.run(function, &lanes, notes)?,
                None => assign_banks_by_type(&mut function.body),
            }
            Ok(true)
        });

    /// InstructionSelect.
    pub const INSTRUCTION_SELECT: Self =
        Self::new("instruction-select", "applies the target's selection rules", |c, unit| {
            c.target.select(&mut c.memory.selector, unit).map(|()| true)
        });
}

pub(super) fn assign_banks_by_type(body: &mut Body) {
    for reg in (0..body.reg_count()).map(Reg::new) {
        body.set_bank(reg, body.dialect.uniform_bank(body.ty(reg)));
    }
}
