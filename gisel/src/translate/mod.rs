//! The IRTranslator: from code as it was read or built to generic opcodes alone.

mod cheap_cases;
mod expand;
mod intrinsics;
mod signature;
mod switch;
mod words;

pub(crate) use intrinsics::Meaning;
pub use intrinsics::MemoryIntrinsic;

use crate::analysis::cfg::BlockSorter;
use crate::ir::{Block, Body, FuncId, Inst, Module, SideTable, Stage, op};
use crate::opt::{Cursor, Pending};
use crate::{Error, Result};
use slotmap::SecondaryMap;
use switch::SwitchLowering;

/// Needs a verified module at [`Stage::Input`]. Leaves it at [`Stage::Translated`], with no calls
/// to intrinsics, no switches, and only reachable blocks, in reverse postorder.
#[derive(Debug, Default)]
pub struct Translator {
    /// Each declared intrinsic's meaning, or its name if it has none. That is an error once it is called.
    declared: SecondaryMap<FuncId, std::result::Result<Meaning, String>>,
    switches: SwitchLowering,
    /// Whether any of those becomes several operations.
    has_expansions: bool,
    sorter: BlockSorter,
}

impl Translator {
    /// Translates every function of the module.
    pub fn run(&mut self, module: &mut Module) -> Result<()> {
        // A fresh map, since one that has seen another module's keys may refuse this one's.
        self.declared = SecondaryMap::with_capacity(module.functions.capacity());
        self.has_expansions = false;
        for (id, function) in &module.functions {
            if function.is_declaration() && function.name.starts_with("llvm.") {
                let meaning = Meaning::of(module.dialect, &function.name);
                tracing::trace!(name = function.name, ?meaning, "an intrinsic is declared");
                self.has_expansions |= meaning.is_some_and(Meaning::is_expanded);
                self.declared.insert(id, meaning.ok_or_else(|| function.name.clone()));
            }
        }
        for index in 0..module.function_ids().len() {
            let id = module.function_ids()[index];
            self.translate(&mut module.functions[id].body)?;
        }
        module.retain_functions(|id, _| !self.declared.contains_key(id));
        module.stage = Stage::Translated;
        Ok(())
    }

    fn translate(&mut self, body: &mut Body) -> Result<()> {
        // First, since code that cannot run need not even be in SSA form.
        self.sorter.run(body);
        if self.switches.run(body)? {
            self.sorter.run(body);
        }
        if self.declared.is_empty() || !body.may_have(op::G_CALL) {
            return Ok(());
        }
        if self.has_expansions {
            self.expand_calls(body)?;
        }
        for block in body.blocks() {
            let mut has_gaps = false;
            for position in 0..body.insts(block).len() {
                let inst = body.insts(block)[position];
                if body.opcode(inst) == op::G_CALL && !self.replace_call(body, inst)? {
                    body.insts_mut(block)[position] = Inst::NONE;
                    has_gaps = true;
                }
            }
            if has_gaps {
                body.insts_mut(block).retain(|&inst| inst != Inst::NONE);
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn expand_calls(&self, body: &mut Body) -> Result<()> {
        let expansion = |body: &Body, inst| {
            let callee =
                (body.opcode(inst) == op::G_CALL).then(|| body.uses(inst)[0].function())?;
            self.declared.get(callee)?.as_ref().ok().copied().filter(|it| it.is_expanded())
        };
        // The block that now ends with each old block's terminator.
        let (mut tails, mut pending) = (SideTable::<Block, Block>::default(), Pending::default());
        let mut b = Cursor::new(body, &mut pending);
        for block in b.body.blocks() {
            let mut outcome = Ok(());
            b.rewrite(block, |b, inst| match expansion(b.body, inst) {
                Some(meaning) if outcome.is_ok() => outcome = meaning.expand(b, inst),
                _ => b.keep(inst),
            })?;
            outcome?;
            tails.push(b.block);
        }
        for block in tails.keys() {
            for position in 0..b.body.phis(block).len() {
                b.body.rename_phi_inputs(b.body.insts(block)[position], |from| Some(tails[from]));
            }
        }
        b.commit();
        Ok(())
    }

    /// Says whether the instruction stays.
    fn replace_call(&self, body: &mut Body, call: Inst) -> Result<bool> {
        match self.declared.get(body.uses(call)[0].function()) {
            None => Ok(true),
            Some(Ok(meaning)) => meaning.replace_call(body, call),
            Some(Err(name)) => Err(unknown_intrinsic(name, body.loc(call))),
        }
    }
}

#[cold]
pub(crate) fn unknown_intrinsic(name: &str, loc: crate::Loc) -> Error {
    let mut words = name.split('!').map(str::escape_debug);
    let mut message = words.next().map_or(String::new(), |name| format!("the intrinsic `{name}` "));
    message.extend(words.next().map(|word| format!("with `{word}` ")));
    Error::unsupported(loc, message + "is not supported")
}
