//! The addresses of a kernel's variables in local and region memory.

use crate::target::dialect::space;
use crate::target::function_info::FunctionInfo;
use gisel::ir::op::G_GLOBAL_VALUE;
use gisel::ir::{Function, Global, Globals, Initializer, Reg};
use gisel::legalize::Lowering;
use gisel::rewrite::{Emit, Op};
use gisel::{Error, GlobalId, Result};
use gisel_amdgpu_isa::Processor;
use hashbrown::HashMap;
use std::cmp::Reverse;

/// M0 gives the size in 16 bits.
const MOST_REGION_BYTES: u32 = 0xffff;

#[derive(Default)]
pub struct Layout {
    addresses: HashMap<GlobalId, u64>,
    /// In order of first use.
    used: Vec<GlobalId>,
}

impl Layout {
    /// Places the variables that `function` uses, and records how much memory it needs.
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
        // Those sized at launch come last, and share one address. Those with an address come first.
        self.used.sort_by_key(|&id| {
            let global = &globals[id];
            (global.bytes == 0, global.address.is_none(), Reverse(global.align))
        });
        let &FunctionInfo { lds_bytes, gds_bytes, callee_lds_bytes, .. } =
            FunctionInfo::of(function);
        let lds_end = self.place_in(space::LOCAL, callee_lds_bytes, lds_bytes, globals);
        let gds_end = self.place_in(space::REGION, gds_bytes.unwrap_or(0), 0, globals);
        let check = |space: u8, end: u64, limit: u32| match u32::try_from(end) {
            Ok(end) if end <= limit => Ok(end),
            _ => {
                let name = function.body.dialect.space(space).name;
                let message = format!(
                    "the kernel needs {end} bytes of {name} memory, and the limit is {limit}"
                );
                Err(Error::limit(function.loc, message))
            }
        };
        let lds_bytes = check(space::LOCAL, lds_end, processor.resources.lds_bytes)?;
        let gds_bytes = match self.used.iter().any(|&id| globals[id].space == space::REGION) {
            true => Some(check(space::REGION, gds_end, MOST_REGION_BYTES)?).filter(|&it| it != 0),
            false => gds_bytes,
        };
        FunctionInfo::update(function, |info| {
            (info.lds_bytes, info.gds_bytes) = (lds_bytes, gds_bytes)
        });
        Ok(())
    }

    /// Places the variables of one address space from `start` on, and returns the size of its static
    /// part, which is at least `least`.
    fn place_in(&mut self, space: u8, start: u32, least: u32, globals: &Globals) -> u64 {
        let (mut end, least) = (u64::from(start), u64::from(least));
        for &id in self.used.iter().filter(|&&id| globals[id].space == space) {
            let Global { address, bytes, align, .. } = globals[id];
            let next = if bytes == 0 { end.max(least) } else { end };
            let address =
                address.or(next.checked_next_multiple_of(align.bytes())).unwrap_or(u64::MAX);
            self.addresses.insert(id, address);
            end = end.max(address.saturating_add(bytes));
        }
        end.max(least)
    }

    fn find_variables(&mut self, globals: &Globals, function: &Function) -> Result<()> {
        let body = &function.body;
        let insts = body.blocks().flat_map(|block| body.insts(block));
        for &inst in insts.filter(|&&inst| body.opcode(inst) == G_GLOBAL_VALUE) {
            let id = body.uses(inst)[0].global();
            let global = &globals[id];
            let is_allocated = matches!(global.space, space::LOCAL | space::REGION);
            if !is_allocated && global.address.is_none() {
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
            if !is_allocated {
                return refuse(
                    "has an `!absolute_symbol`, which only local and region variables can have",
                );
            }
            if !function.convention.is_entry && global.address.is_none() {
                return refuse("is used by a function that is not inlined into a kernel");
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
