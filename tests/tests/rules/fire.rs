//! Each rule is chosen for its examples, and not for their near misses.

use crate::{Machine, Outcome, rule_of, within};
use gisel::ir::{Align, Block, Body, MemOperand, Ordering, Props, Type, op};
use gisel::select::example::{Built, Example};
use gisel_amdgpu::mir::{Syntax, check_instructions};
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu::target::dialect::space::{
    BUFFER_RESOURCE, CONSTANT, FLAT, GLOBAL, LOCAL, PRIVATE, REGION,
};
use gisel_amdgpu_isa::{Access, Form, OperandName, Pseudo, Traits, WaveSize};

/// What each family of instructions may read, and may write. The rules' own lists are not consulted.
const REACH: [(&str, &[u8], &[u8]); 7] = [
    ("FLAT_", &[FLAT, GLOBAL, CONSTANT], &[FLAT, GLOBAL]),
    ("GLOBAL_", &[GLOBAL, CONSTANT], &[GLOBAL]),
    ("S_LOAD_", &[GLOBAL, CONSTANT], &[]),
    ("DS_", &[LOCAL, REGION], &[LOCAL, REGION]),
    ("SCRATCH_", &[PRIVATE], &[PRIVATE]),
    ("BUFFER_", &[PRIVATE, GLOBAL, CONSTANT, BUFFER_RESOURCE], &[PRIVATE, GLOBAL, BUFFER_RESOURCE]),
    ("S_BUFFER_LOAD_", &[BUFFER_RESOURCE], &[]),
];

pub fn check(examples: &[Example]) -> Outcome {
    examples.iter().try_for_each(|example| {
        within(check_example(example), || format!("{}: {}", rule_of(example), example.text))
    })
}

fn check_example(example: &Example) -> Outcome {
    let (built, name) = (example.build(&DIALECT), rule_of(example).name);
    let mut choices = Vec::new();
    for machine in Machine::all() {
        let choice = machine.choice(&built)?;
        if choice == Some(name) && !example.is_miss {
            within(check_result(machine, &built, name), || format!("on {machine}"))?;
        }
        choices.push(choice);
    }
    if choices.contains(&Some(name)) == example.is_miss {
        return Err(format!("the rules that are chosen are {choices:?}").into());
    }
    Ok(())
}

fn check_result(machine: Machine, built: &Built, name: &str) -> Outcome {
    let selected = machine.select(built)?;
    check_instructions(&selected, &Syntax::new(machine.processor, machine.wave))?;
    let Some(mem) = built.function().body.mem(built.root) else { return Ok(()) };
    if let Some(components) =
        image_components(&selected).or_else(|| formatted_words(&selected, machine))
    {
        let is_whole = 32 * components == mem.ty.bits();
        return is_whole.then_some(()).ok_or(format!("it moves {components} components").into());
    }
    if let Some(space) = counter_space(&selected) {
        return match (space, Type::I32) == (mem.space, mem.ty) {
            true => Ok(()),
            false => Err(format!("a counter in address space {space} is not {mem:?}").into()),
        };
    }
    let accesses = accesses(&selected, mem);
    check_accesses(built, mem, &accesses)?;
    for (what, miss) in near_misses(built, mem, accesses[0]) {
        if machine.choice(&miss)? == Some(name) {
            return Err(format!("it is also chosen with {what}").into());
        }
    }
    Ok(())
}

/// How many components the image instruction moves, if there is one.
fn image_components(body: &Body) -> Option<u32> {
    body.insts(Block::ENTRY).iter().find_map(|&inst| {
        let info = Pseudo::from_index(body.opcode(inst).machine_index()?)?.info();
        let dmask = info.position(OperandName::Dmask)? - usize::from(info.defs);
        Some(body.uses(inst)[dmask].imm().count_ones())
    })
}

/// How many registers the formatted buffer instruction moves, if there is one.
fn formatted_words(body: &Body, machine: Machine) -> Option<u32> {
    body.insts(Block::ENTRY).iter().find_map(|&inst| {
        let info = Pseudo::from_index(body.opcode(inst).machine_index()?)?.info();
        let data = info.operands[info.position(OperandName::Vdata)?];
        info.name.as_str().contains("_FORMAT_").then(|| data.ty.dwords(machine.wave).into())
    })
}

/// The address space of the counter that `ds_append` or `ds_consume` changes, if there is one.
fn counter_space(body: &Body) -> Option<u8> {
    body.insts(Block::ENTRY).iter().find_map(|&inst| {
        let pseudo = Pseudo::from_index(body.opcode(inst).machine_index()?)?;
        let info =
            matches!(pseudo, Pseudo::DS_APPEND | Pseudo::DS_CONSUME).then(|| pseudo.info())?;
        let gds = body.uses(inst)[info.position(OperandName::Gds)? - usize::from(info.defs)];
        Some(if gds.imm() == 0 { LOCAL } else { REGION })
    })
}

/// The selected instructions that were handed the memory operand.
fn accesses(body: &Body, mem: MemOperand) -> Vec<(Pseudo, Access)> {
    let insts = body.insts(Block::ENTRY).iter();
    let insts =
        insts.filter(|&&inst| body.mem(inst).is_some_and(|own| own.ordering == mem.ordering));
    let pseudos = insts.filter_map(|&inst| Pseudo::from_index(body.opcode(inst).machine_index()?));
    pseudos.filter_map(|pseudo| Some((pseudo, pseudo.info().opcode?.info().access()?))).collect()
}

/// The instruction table must agree with the example on the size, the extension and the space.
fn check_accesses(built: &Built, mem: MemOperand, accesses: &[(Pseudo, Access)]) -> Outcome {
    let size = |access: &Access| u32::from(access.bytes) << u32::from(access.pair_stride != 0);
    let opcode = built.function().body.opcode(built.root);
    let agrees = |(pseudo, access): &(Pseudo, Access)| {
        let extends = opcode == op::G_LOAD || access.signed == (opcode == op::G_SEXTLOAD);
        extends && reach(built, *pseudo).contains(&mem.space)
    };
    // In wave64 a transposing load shares what 32 lanes read among all.
    let is_shared = |pseudo: &Pseudo| pseudo.info().form == Form::Matrix(WaveSize::Wave64);
    let bytes: u32 =
        accesses.iter().map(|(it, access)| size(access) >> u32::from(is_shared(it))).sum();
    if bytes != mem.ty.bytes() || !accesses.iter().all(agrees) {
        return Err(format!("{accesses:?} is not the access {mem:?}").into());
    }
    Ok(())
}

fn reach(built: &Built, pseudo: Pseudo) -> &'static [u8] {
    let writes = built.function().body.props(built.root).contains(Props::STORES);
    // The memory operand of a load to LDS is that of its store.
    if pseudo.info().opcode.is_some_and(|it| it.info().traits.contains(Traits::TO_LDS)) {
        return &[LOCAL];
    }
    let family = REACH.iter().find(|(prefix, ..)| pseudo.info().name.starts_with(prefix));
    family.map_or(&[], |&(_, reads, stores)| if writes { stores } else { reads })
}

/// The example with one fact of its access changed, so that its instruction would be wrong.
fn near_misses(built: &Built, mem: MemOperand, first: (Pseudo, Access)) -> Vec<(String, Built)> {
    let (opcode, (pseudo, access)) = (built.function().body.opcode(built.root), first);
    let mut misses = Vec::new();
    let mut add = |what: String, opcode, mem: MemOperand| {
        let mut miss = built.clone();
        let body = &mut miss.module.functions[miss.function].body;
        body.set_opcode(miss.root, opcode);
        *body.uses_mut(miss.root).last_mut().unwrap() = mem.into();
        misses.push((what, miss));
    };
    // An operand chooses among the memories that a DS or a buffer instruction can reach.
    let is_apart = |space| {
        space != mem.space
            && [space, mem.space].iter().any(|it| [PRIVATE, REGION, BUFFER_RESOURCE].contains(it))
    };
    for space in (0..DIALECT.spaces.len() as u8)
        .filter(|&s| is_apart(s) || !reach(built, pseudo).contains(&s))
    {
        add(format!("address space {space}"), opcode, MemOperand { space, ..mem });
    }
    if !matches!(opcode, op::G_LOAD | op::G_ZEXTLOAD | op::G_SEXTLOAD | op::G_STORE) {
        return misses;
    }
    for ty in [8, 16, 32, 64].map(Type::int).into_iter().filter(|ty| ty.bits() != mem.ty.bits()) {
        add(format!("memory type {ty}"), opcode, MemOperand { ty, ..mem });
    }
    let ordering = if mem.is_atomic() { Ordering::NotAtomic } else { Ordering::Monotonic };
    add(format!("ordering {ordering:?}"), opcode, MemOperand { ordering, ..mem });
    if opcode != op::G_STORE && mem.ty.bits() < 32 {
        let other = if access.signed { op::G_ZEXTLOAD } else { op::G_SEXTLOAD };
        add("the other extension".into(), other, mem);
    }
    let least = match pseudo.info().name.as_str() {
        _ if mem.align.bytes() < mem.ty.bytes().min(4).into() => None,
        name if name.starts_with("DS_") => Align::new(u64::from(access.bytes).next_power_of_two()),
        name if name.starts_with("S_LOAD_") => Align::new(u64::from(access.bytes).min(4)),
        _ => None,
    };
    if let Some(align) = least.and_then(|least| Align::new(least.bytes() / 2)) {
        add(format!("alignment {}", align.bytes()), opcode, MemOperand { align, ..mem });
    }
    misses
}
