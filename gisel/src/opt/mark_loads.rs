//! Finds the loads of an entry point that nothing can have written before.
//!
//! Memory is divided into classes: one for each `noalias` parameter whose pointers can all be
//! traced, and one for the rest. All that is earlier in the layout, or in a loop with a load, is
//! taken to precede it.

use crate::ir::{
    Block, Body, Entity, Function, Inst, MemFlags, MemOperand, Operand, ParamFlags, Props, Reg,
    SideTable, op,
};
use crate::opt::infer_spaces::addresses;

/// A set of classes.
type Classes = u64;
const OTHER: Classes = 1 << 63;

#[derive(Clone, Copy)]
enum Event {
    Load(Inst, Classes),
    Write(Classes),
    /// From here on, the writes of other lanes may be visible, wherever they are in the code.
    Synchronize,
    /// The start or the end of an outermost loop.
    Boundary,
}

#[derive(Default)]
pub(super) struct LoadMarker {
    /// The parameter that each pointer is derived from. It is empty if no parameter is `noalias`.
    roots: SideTable<Reg, Classes>,
    escaped: Classes,
    /// The last block that branches back to each one.
    latches: SideTable<Block, Block>,
    events: Vec<Event>,
}

impl LoadMarker {
    pub(super) fn run(&mut self, function: &mut Function) -> bool {
        if !function.convention.is_entry {
            return false;
        }
        self.trace_parameters(function);
        let body = &mut function.body;
        self.collect_events(body);
        let written = self.events.iter().fold(0, |all, event| match event {
            Event::Write(classes) => all | classes,
            _ => all,
        });
        let clobbers = |event: &Event| match *event {
            Event::Write(classes) => classes,
            Event::Synchronize => written,
            _ => 0,
        };
        let (mut clobbered, mut is_loop, mut changed) = (0, false, false);
        // Straight code and loops alternate.
        for stretch in self.events.split(|event| matches!(event, Event::Boundary)) {
            if is_loop {
                clobbered = stretch.iter().map(clobbers).fold(clobbered, |all, more| all | more);
            }
            for event in stretch {
                clobbered |= clobbers(event);
                if let Event::Load(load, class) = *event
                    && class & clobbered == 0
                    && let Some(Operand::Mem(mem)) = body.uses_mut(load).last_mut()
                {
                    let old = mem.flags;
                    mem.flags |= MemFlags::UNCLOBBERED;
                    if class & (written | OTHER) == 0 {
                        mem.flags |= MemFlags::INVARIANT;
                    }
                    changed |= mem.flags != old;
                }
            }
            is_loop = !is_loop;
        }
        changed
    }

    fn trace_parameters(&mut self, function: &Function) {
        let body = &function.body;
        self.roots.clear();
        self.escaped = 0;
        if !function.params.iter().any(|param| param.flags.contains(ParamFlags::NO_ALIAS)) {
            return;
        }
        self.roots.reset(body.reg_count(), 0);
        let insts = || body.blocks().flat_map(|block| body.insts(block).iter().copied());
        for inst in insts() {
            let root = match body.opcode(inst) {
                op::G_ARGUMENT => {
                    let number = body.uses(inst)[0].imm() as usize;
                    let is_alone = function.params[number].flags.contains(ParamFlags::NO_ALIAS);
                    if is_alone && number < 63 { 1 << number } else { 0 }
                }
                // A guess from the first root that is there, which the next walk checks.
                _ if passes_pointers(body, inst) => {
                    body.used_regs(inst).map(|reg| self.roots[reg]).find(|&it| it != 0).unwrap_or(0)
                }
                _ => continue,
            };
            self.roots[body.result(inst)] = root;
        }
        for inst in insts() {
            if passes_pointers(body, inst) {
                let root = self.roots[body.result(inst)];
                let pointers = body.used_regs(inst).filter(|&reg| body.ty(reg).is_pointer());
                for other in pointers.map(|reg| self.roots[reg]).filter(|&other| other != root) {
                    self.escaped |= root | other;
                }
            } else if body.opcode(inst) != op::G_ICMP {
                for (position, operand) in body.uses(inst).iter().enumerate() {
                    if !addresses(body, inst).iter().any(|address| address.0 == position) {
                        self.escaped |= operand.as_reg().map_or(0, |reg| self.roots[reg]);
                    }
                }
            }
        }
    }

    fn class(&self, pointer: Operand) -> Classes {
        let root = self.roots.get(pointer.reg()).map_or(0, |root| root & !self.escaped);
        if root == 0 { OTHER } else { root }
    }

    fn collect_events(&mut self, body: &Body) {
        self.events.clear();
        self.latches.reset(body.block_count(), Block::NONE);
        for block in body.blocks().skip(1) {
            for header in body.successors(block).filter(|&target| target <= block) {
                self.latches[header] = block;
            }
        }
        let mut loop_end = None;
        for block in body.blocks() {
            if self.latches[block] != Block::NONE {
                if loop_end.is_none() {
                    self.events.push(Event::Boundary);
                }
                loop_end = loop_end.max(Some(self.latches[block].index()));
            }
            for &inst in body.insts(block) {
                if body.props(inst).intersects(Props::LOADS | Props::STORES | Props::EFFECTS) {
                    self.note(body, inst);
                }
            }
            if loop_end.take_if(|end| *end == block.index()).is_some() {
                self.events.push(Event::Boundary);
            }
        }
    }

    fn note(&mut self, body: &Body, inst: Inst) {
        let (uses, addresses) = (body.uses(inst), addresses(body, inst));
        if addresses.is_empty() {
            if body.props(inst).contains(Props::STORES) {
                self.events.push(Event::Write(OTHER));
            }
            if body.has_effects(inst) {
                self.events.push(Event::Synchronize);
            }
        }
        for &(pointer, mem) in addresses {
            let (class, mem) = (self.class(uses[pointer]), uses[mem].mem());
            let is_shared = may_be_given(body, mem);
            if !mem.is_simple() {
                self.events.push(Event::Synchronize);
                // It may also be how the host, or another launch, hands over data.
                self.events.extend(is_shared.then_some(Event::Write(class | OTHER)));
            } else if mem.flags.contains(MemFlags::STORE) {
                self.events.extend(is_shared.then_some(Event::Write(class)));
            } else if addresses.len() == 1 && mem.space == body.dialect.entry_pointer_space {
                self.events.push(Event::Load(inst, class));
            }
        }
    }
}

fn passes_pointers(body: &Body, inst: Inst) -> bool {
    let passes = [op::G_PTR_ADD, op::G_ADDRSPACE_CAST, op::COPY, op::G_SELECT, op::PHI];
    passes.contains(&body.opcode(inst)) && body.ty(body.result(inst)).is_pointer()
}

/// Whether an access may touch the memory that an entry point is given. A space with narrower
/// pointers is a memory of its own.
fn may_be_given(body: &Body, mem: MemOperand) -> bool {
    let bits = |space| body.dialect.space(space).pointer_bits;
    bits(mem.space) >= bits(body.dialect.entry_pointer_space)
}
