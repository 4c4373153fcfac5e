//! The addresses of a kernel's variables in local memory.

use crate::dialect::space;
use gisel::fold::{Emit, Op};
use gisel::ir::op::G_GLOBAL_VALUE;
use gisel::ir::{Function, Globals, Initializer, Reg};
use gisel::legalize::Lowering;
use gisel::{Error, GlobalId, Result};
use hashbrown::HashMap;
use std::cmp::Reverse;

const SIZE_ATTRIBUTE: &str = "amdgpu-lds-size";
const MAX_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub struct Layout {
    addresses: HashMap<GlobalId, u64>,
    /// In order of first use.
    used: Vec<GlobalId>,
}

impl Layout {
    /// Places the variables that `function` uses, and records their total size in its attributes.
    pub fn place(&mut self, globals: &Globals, function: &mut Function) -> Result<()> {
        self.addresses.clear();
        self.used.clear();
        if !globals.is_empty() {
            self.find_variables(globals, function)?;
        }
        // Those sized at launch come last, and all start at one address.
        let is_dynamic = |id: GlobalId| {
            globals[id].initializer == Initializer::External && globals[id].bytes == 0
        };
        self.used.sort_by_key(|&id| (is_dynamic(id), Reverse(globals[id].align)));
        let mut end = 0u64;
        for &id in &self.used {
            let address = end.next_multiple_of(globals[id].align.bytes());
            self.addresses.insert(id, address);
            end = address + globals[id].bytes;
        }
        if end > MAX_BYTES {
            let message = format!(
                "the kernel needs {end} bytes of local memory, and the limit is {MAX_BYTES}"
            );
            return Err(Error::limit(function.loc, message));
        }
        function.attributes.retain(|(key, _)| key != SIZE_ATTRIBUTE);
        if end != 0 {
            function.attributes.push((SIZE_ATTRIBUTE.into(), end.to_string()));
        }
        Ok(())
    }

    fn find_variables(&mut self, globals: &Globals, function: &Function) -> Result<()> {
        let body = &function.body;
        let insts = body.blocks().flat_map(|block| body.insts(block));
        for &inst in insts.filter(|&&inst| body.opcode(inst) == G_GLOBAL_VALUE) {
            let id = body.uses(inst)[0].global();
            let global = &globals[id];
            if global.space != space::LOCAL {
                continue;
            }
            let refuse = |why| {
                Err(Error::unsupported(
                    body.loc(inst),
                    format!("the local variable `{}` {why}", global.name),
                ))
            };
            if !function.convention.is_entry {
                return refuse("is used by a callable function that is visible outside the module");
            }
            if !matches!(global.initializer, Initializer::Undefined | Initializer::External) {
                return refuse("has an initial value, which the hardware cannot give it");
            }
            if self.addresses.insert(id, 0).is_none() {
                self.used.push(id);
            }
        }
        Ok(())
    }

    pub fn address(&self, b: &mut Lowering<'_>, op: &Op<'_>) -> Option<Reg> {
        self.addresses.get(&op.uses[0].global()).map(|&address| b.constant(op.ty, address))
    }
}
