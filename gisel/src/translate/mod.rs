//! The IRTranslator: from code as it was read or built to generic opcodes alone.

mod intrinsics;
mod switch;

pub use intrinsics::{Intrinsics, MemoryIntrinsic};

use crate::cfg::BlockSorter;
use crate::ir::{Body, FuncId, Module, Stage, op};
use crate::{Error, Result};
use intrinsics::Meaning;
use slotmap::SecondaryMap;
use switch::SwitchLowering;

/// Needs a verified module at [`Stage::Input`]. Leaves it at [`Stage::Translated`], with no calls
/// to intrinsics, no switches, and only reachable blocks, in reverse postorder.
#[derive(Debug, Default)]
pub struct Translator {
    intrinsics: Intrinsics,
    /// Each declared intrinsic's meaning, or its name if it has none. That is an error once it is called.
    declared: SecondaryMap<FuncId, std::result::Result<Meaning, String>>,
    switches: SwitchLowering,
    sorter: BlockSorter,
}

impl Translator {
    pub fn run(&mut self, module: &mut Module) -> Result<()> {
        let _span = tracing::debug_span!("irtranslator").entered();
        // A fresh map, since one that has seen another module's keys may refuse this one's.
        self.declared = SecondaryMap::with_capacity(module.functions.capacity());
        for (id, function) in &module.functions {
            if function.is_declaration() && function.name.starts_with("llvm.") {
                let meaning = self.intrinsics.meaning(module.dialect, &function.name);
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
        if self.declared.is_empty() {
            return Ok(());
        }
        let mut outcome = Ok(());
        for block in body.blocks() {
            body.retain(block, |body, inst| {
                if body.opcode(inst) != op::G_CALL || outcome.is_err() {
                    return true;
                }
                let is_kept = match self.declared.get(body.uses(inst)[0].function()) {
                    None => Ok(true),
                    Some(Ok(meaning)) => meaning.replace_call(body, inst),
                    Some(Err(name)) => Err(unknown_intrinsic(name, body.loc(inst))),
                };
                is_kept.map_err(|error| outcome = Err(error)).unwrap_or(true)
            });
        }
        outcome
    }
}

#[cold]
pub(crate) fn unknown_intrinsic(name: &str, loc: crate::Loc) -> Error {
    Error::unsupported(loc, format!("the intrinsic `{}` is not supported", name.escape_debug()))
}
