//! The addresses of a kernel's variables in local and region memory.

use crate::target::dialect::space;
use gisel::ir::op::G_GLOBAL_VALUE;
use gisel::ir::{Function, Globals, Initializer, Reg};
use gisel::legalize::Lowering;
use gisel::rewrite::{Emit, Op};
use gisel::{Error, GlobalId, Result};
use gisel_amdgpu_isa::Processor;
use hashbrown::HashMap;
use std::cmp::Reverse;

const LOCAL_SIZE: &str = "amdgpu-lds-size";
const REGION_SIZE: &str = "amdgpu-gds-size";
/// M0 gives the size in 16 bits.
const MOST_REGION_BYTES: u64 = 0xffff;

#[derive(Default)]
pub struct Layout {
    addresses: HashMap<GlobalId, u64>,
    /// In order of first use.
    used: Vec<GlobalId>,
}

impl Layout {
    /// Places the variables that `function` uses, and records their total size in its attributes.
    pub fn place(
        &mut self,
        globals: &Globals,
        function: &mut Function,
        processor: &Processor,
    ) -> Result<()> {
        self.addresses.clear();
        self.used.clear();
        if function.body.may_have(G_GLOBAL_VALUE) {
            self.find_variables(globals, function)?;
        }
        // Those sized at launch come last, and all start at one address.
        self.used.sort_by_key(|&id| (globals[id].bytes == 0, Reverse(globals[id].align)));
        function.attributes.retain(|(key, _)| key != LOCAL_SIZE);
        let limit = processor.resources.lds_bytes.into();
        self.place_in(space::LOCAL, LOCAL_SIZE, limit, globals, function)?;
        self.place_in(space::REGION, REGION_SIZE, MOST_REGION_BYTES, globals, function)
    }

    /// The variables follow the bytes that the attribute `key` already sets aside.
    fn place_in(
        &mut self,
        space: u8,
        key: &str,
        limit: u64,
        globals: &Globals,
        function: &mut Function,
    ) -> Result<()> {
        let mut variables = self.used.iter().filter(|&&id| globals[id].space == space).peekable();
        if variables.peek().is_none() {
            return Ok(());
        }
        let reserved = function.attribute(key).and_then(|size| size.parse::<u32>().ok());
        let mut end = u64::from(reserved.unwrap_or(0));
        for &id in variables {
            let address = end.next_multiple_of(globals[id].align.bytes());
            self.addresses.insert(id, address);
            end = address + globals[id].bytes;
        }
        if end > limit {
            let name = function.body.dialect.space(space).name;
            let message =
                format!("the kernel needs {end} bytes of {name} memory, and the limit is {limit}");
            return Err(Error::limit(function.loc, message));
        }
        if end != 0 {
            function.attributes.retain(|(other, _)| other != key);
            function.attributes.push((key.into(), end.to_string()));
        }
        Ok(())
    }

    fn find_variables(&mut self, globals: &Globals, function: &Function) -> Result<()> {
        let body = &function.body;
        let insts = body.blocks().flat_map(|block| body.insts(block));
        for &inst in insts.filter(|&&inst| body.opcode(inst) == G_GLOBAL_VALUE) {
            let id = body.uses(inst)[0].global();
            let global = &globals[id];
            if !matches!(global.space, space::LOCAL | space::REGION) {
                continue;
            }
            let refuse = |why| {
                Err(Error::unsupported(
                    body.loc(inst),
                    format!(
                        "the {} variable `{}` {why}",
                        body.dialect.space(global.space).name,
                        global.name
                    ),
                ))
            };
            if !function.convention.is_entry {
                return refuse(
                    "is used by a callable function that is visible outside the module: make that function `internal`",
                );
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
