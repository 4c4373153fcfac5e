//! Stack colouring: objects that are never in use at once share their memory.
//!
//! An object is in use from the first access through an address made from its own to the last, and
//! throughout the loops that those are in. If such an address goes anywhere but into arithmetic or an
//! access, the object is always in use. So no lifetime markers are needed.

use super::instructions::pseudo_of;
use super::nesting::Nesting;
use gisel::analysis::cfg::{Cfg, Groups, find_root, reset_roots};
use gisel::ir::{Block, Body, Entity, Inst, MemFlags, Operand, Reg, SideTable, Slot, StackSlot};
use gisel_amdgpu_isa::{OperandName, PseudoFlags};
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

/// The first and the last position at which something is in use.
type Lifetime = (u32, u32);
const NEVER: Lifetime = (u32::MAX, 0);
const ALWAYS: Lifetime = (0, u32::MAX);

/// Memory for objects that take turns.
pub struct Area {
    pub needs: StackSlot,
    pub objects: Vec<Slot>,
}

/// Gives an area to each of `objects`.
pub fn color(body: &Body, objects: &[Slot]) -> Vec<Area> {
    if let [only] = *objects {
        return vec![Area { needs: body.slots[only], objects: vec![only] }];
    }
    let lifetimes = find_lifetimes(body, objects);
    let mut objects = objects.to_vec();
    objects.sort_by_key(|&object| lifetimes[object].0);
    let mut areas = Vec::<Area>::new();
    let (mut busy, mut free) = (BinaryHeap::new(), BTreeSet::new());
    for object in objects {
        let (needs, (start, end)) = (body.slots[object], lifetimes[object]);
        while let Some(&Reverse((_, area))) =
            busy.peek().filter(|it: &&Reverse<(u32, usize)>| it.0.0 < start)
        {
            free.insert((areas[area].needs.bytes, area));
            busy.pop();
        }
        // The smallest that is large enough, or else the largest.
        let best = free.range((needs.bytes, 0)..).next().or(free.last()).copied();
        let index = best.and_then(|best| free.take(&best)).map_or(areas.len(), |best| best.1);
        if index == areas.len() {
            areas.push(Area { needs, objects: Vec::new() });
        }
        let area = &mut areas[index];
        area.needs.bytes = area.needs.bytes.max(needs.bytes);
        area.needs.align = area.needs.align.max(needs.align);
        area.objects.push(object);
        busy.push(Reverse((end, index)));
    }
    areas
}

/// A place where an object, or a register, is an operand.
#[derive(Clone, Copy)]
struct Use {
    inst: Inst,
    operand: usize,
    /// That of the instruction, with the loops around it.
    lifetime: Lifetime,
}

/// Objects whose addresses meet in one register get the same lifetime.
fn find_lifetimes(body: &Body, objects: &[Slot]) -> SideTable<Slot, Lifetime> {
    let (of_objects, of_registers) = find_uses(body);
    let mut lifetimes = SideTable::filled(body.slots.len(), NEVER);
    let mut parents = SideTable::<Slot, Slot>::default();
    reset_roots(&mut parents, body.slots.len());
    let mut origins = SideTable::<Reg, Option<Slot>>::filled(body.reg_count(), None);
    let mut stack = Vec::new();
    // Each object is the root of its set while its addresses are followed.
    for &object in objects {
        stack.extend(of_objects.get(object));
        while let Some(Use { inst, operand, mut lifetime }) = stack.pop() {
            match flow(body, inst, operand) {
                Flow::Access => {}
                Flow::Escape => lifetime = ALWAYS,
                Flow::Results => {
                    lifetime = NEVER;
                    for result in body.defined_regs(inst) {
                        if let Some(other) = origins[result].replace(object) {
                            let other = find_root(&mut parents, other);
                            (parents[other], lifetime) = (object, hull(lifetime, lifetimes[other]));
                        } else {
                            stack.extend(of_registers.get(result));
                        }
                    }
                }
            }
            lifetimes[object] = hull(lifetimes[object], lifetime);
        }
    }
    for &object in objects {
        lifetimes[object] = lifetimes[find_root(&mut parents, object)];
    }
    lifetimes
}

fn hull(one: Lifetime, other: Lifetime) -> Lifetime {
    (one.0.min(other.0), one.1.max(other.1))
}

fn find_uses(body: &Body) -> (Groups<Slot, Use>, Groups<Reg, Use>) {
    let (mut cfg, mut nesting) = (Cfg::default(), Nesting::default());
    cfg.compute(body);
    nesting.compute(&cfg);
    let mut starts = vec![0];
    for block in body.blocks() {
        starts.push(starts[block.index()] + body.insts(block).len() as u32);
    }
    let span = |(first, last): (Block, Block)| (starts[first.index()], starts[last.index() + 1]);
    let (mut of_objects, mut of_registers) = (Groups::default(), Groups::default());
    for block in body.blocks() {
        let loops = nesting.outermost(block).map(span);
        for (&inst, position) in body.insts(block).iter().zip(starts[block.index()]..) {
            let lifetime = loops.unwrap_or((position, position));
            for (operand, &used) in body.uses(inst).iter().enumerate() {
                match (used, used.as_reg()) {
                    (Operand::Slot(slot), _) => {
                        of_objects.add(slot, Use { inst, operand, lifetime })
                    }
                    (_, Some(reg)) => of_registers.add(reg, Use { inst, operand, lifetime }),
                    _ => {}
                }
            }
        }
    }
    of_objects.finish(body.slots.len());
    of_registers.finish(body.reg_count());
    (of_objects, of_registers)
}

/// Where an address goes that is an operand.
enum Flow {
    Results,
    Access,
    Escape,
}

fn flow(body: &Body, inst: Inst, operand: usize) -> Flow {
    let defs = body.defs(inst);
    if let Some(info) = pseudo_of(body, inst).map(|it| it.info())
        && info.flags.intersects(PseudoFlags::MAY_LOAD | PseudoFlags::MAY_STORE)
    {
        let name = info.operands.get(defs.len() + operand).map(|it| it.name);
        // The scheduler may move an invariant load past the next object's stores.
        let is_ordered = body.mem(inst).is_some_and(|it| !it.flags.contains(MemFlags::INVARIANT));
        return match name {
            Some(OperandName::Vaddr | OperandName::Saddr) if is_ordered => Flow::Access,
            _ => Flow::Escape,
        };
    }
    let has_results = !defs.is_empty() && defs.iter().all(|def| def.as_reg().is_some());
    if has_results && !body.has_effects(inst) { Flow::Results } else { Flow::Escape }
}
