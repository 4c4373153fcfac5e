//! The parts into which a matcher splits an address add up to it, in the way that the hardware adds.
//!
//! The compiler's own matchers are run on sums with constants at the edges of every offset field.
//! Each split is then proved for all bases and indices.

use super::properties::hook;
use super::sketch::Sketch;
use crate::logic::solver::{Answer, LIMIT, solve};
use crate::logic::{Assignment, Term};
use crate::meaning::machine::Machine;
use crate::{Outcome, seed};
use fastrand::Rng;
use gisel::ir::{Align, Bank, Flags, MemFlags, MemOperand, Operand, Reg, Type, op};
use gisel::rewrite::{Emit, Op};
use gisel::select::Rules;
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu_isa::{Features, Generation, Processor};
use gisel_tests::is_full_run;

/// The sizes of the offset fields, in bits.
const EDGES: [u32; 14] = [0, 3, 8, 10, 11, 12, 13, 16, 20, 21, 23, 24, 31, 32];

struct Matcher {
    name: &'static str,
    space: u8,
    /// Of the access, to which its address is aligned.
    bytes: u32,
    is_scalar: bool,
    is_on: fn(&Processor) -> bool,
    /// Some processor would go wrong but for the flags of the sums.
    needs_flags: bool,
}

fn matchers() -> [Matcher; 14] {
    let any = Matcher {
        name: "",
        space: 1,
        bytes: 4,
        is_scalar: false,
        is_on: |_| true,
        needs_flags: false,
    };
    let global = |it: &Processor| it.has(Features::FLAT_SEGMENTS);
    let addr64 = |it: &Processor| it.has(Features::ADDR64);
    [
        Matcher { name: "flat_address", space: 0, needs_flags: true, ..any },
        Matcher { name: "global_address", is_on: global, ..any },
        Matcher { name: "global_saddr", is_on: global, ..any },
        Matcher { name: "descriptor_address", is_on: addr64, is_scalar: true, ..any },
        Matcher { name: "addr64_address", is_on: addr64, needs_flags: true, ..any },
        Matcher { name: "scalar_address", is_scalar: true, ..any },
        Matcher { name: "scalar_literal", is_scalar: true, ..any },
        Matcher { name: "scalar_indexed", is_scalar: true, ..any },
        Matcher { name: "narrow_scalar_address", bytes: 2, is_scalar: true, ..any },
        Matcher { name: "local_address", space: 3, needs_flags: true, ..any },
        Matcher { name: "local_pair32", space: 3, ..any },
        Matcher { name: "local_pair64", space: 3, bytes: 8, ..any },
        Matcher { name: "buffer_address", space: 5, needs_flags: true, ..any },
        Matcher { name: "scratch_address", space: 5, needs_flags: true, is_on: global, ..any },
    ]
}

/// Where objects can lie. A flat one can lie anywhere.
fn is_valid(address: Term, space: u8) -> Term {
    match space {
        0 => Term::truth(true),
        1 => address.is_between(1 << 16, (1 << 47) - 1),
        _ => address.is_between(0, 1 << 24),
    }
}

fn is_in_aperture(address: Term) -> Term {
    address.field(32, 32).equals(Term::variable("aperture", 32))
}

/// Whether the hardware reaches `address`, given a matcher's outputs.
fn reaches(matcher: &Matcher, processor: &Processor, parts: &[Term], address: Term) -> Term {
    let part = |index: usize| parts[index].resize(address.width());
    let (base, index) = (part(0), parts[1].low(32).resize(address.width()));
    // Before these generations the base is checked by itself.
    let checks_base_before =
        |generation| Term::truth(processor.generation >= generation) | !base.sign();
    let aligned = |part: Term| part & !part.number((matcher.bytes - 1).into());
    let (sum, rest) = match matcher.name {
        "flat_address" => (base + part(1), is_in_aperture(base).equals(is_in_aperture(address))),
        "global_address" => (base + part(1), Term::truth(true)),
        "global_saddr" => (base + index + part(2), Term::truth(true)),
        "descriptor_address" | "addr64_address" => {
            (base.low(48).resize(64) + part(1) + part(2), Term::truth(true))
        }
        "scalar_indexed" => (aligned(base) + aligned(index) + aligned(part(2)), Term::truth(true)),
        _ if matcher.is_scalar => (aligned(base) + aligned(part(1)), !part(1).sign()),
        "local_address" => (base + part(1), checks_base_before(Generation::Gfx7)),
        "buffer_address" => (base + part(1), checks_base_before(Generation::Gfx9)),
        "scratch_address" => (base + part(1), checks_base_before(Generation::Gfx12)),
        _ => {
            let are_neighbours = (part(2) - part(1)).is(1) & part(1).is_between(0, 254);
            (
                base + part(1) * base.number(matcher.bytes.into()),
                are_neighbours & checks_base_before(Generation::Gfx7),
            )
        }
    };
    sum.equals(address) & rest
}

/// A sum of a base, perhaps an index, and constants. Also what its flags promise.
fn address(rng: &mut Rng, sketch: &mut Sketch, matcher: &Matcher) -> (Reg, Term) {
    let ty = DIALECT.pointer(matcher.space).expect("a pointer");
    let (mut promised, int) = (Term::truth(true), ty.as_int());
    sketch.bank = if matcher.is_scalar || rng.bool() { Bank::Scalar } else { Bank::Vector };
    let mut sum = sketch.argument(ty);
    let mut addends = Vec::new();
    if rng.bool() {
        sketch.bank = if matcher.is_scalar { Bank::Scalar } else { Bank::Vector };
        let (word, amount) =
            (sketch.argument(Type::I32), sketch.constant(Type::I32, rng.u64(1..4)));
        let scaled = sketch.apply(op::G_SHL, Type::I32, &[word, amount]);
        let high = if rng.u8(..4) == 0 { word } else { sketch.constant(Type::I32, 0) };
        addends.push(if int == Type::I32 {
            scaled
        } else {
            sketch.apply(op::G_MERGE_VALUES, int, &[scaled, high])
        });
    }
    for _ in 0..[0, 1, 1, 1, 2][rng.usize(..5)] {
        let edge =
            (1i64 << EDGES[rng.usize(..EDGES.len())]) + [-8, -4, -2, -1, 0, 0, 4][rng.usize(..7)];
        addends.push(sketch.constant(int, if rng.u8(..4) == 0 { -edge } else { edge } as u64));
    }
    for addend in addends {
        let flags = [Flags::empty(), Flags::NUW, Flags::INBOUNDS, Flags::NUW | Flags::INBOUNDS]
            [rng.usize(..4)];
        let before = sketch.value(sum).bits();
        sum = sketch.emit(&Op {
            opcode: op::G_PTR_ADD,
            flags,
            ty,
            uses: &[sum.into(), addend.into()],
        });
        let after = sketch.value(sum).bits();
        if flags.contains(Flags::NUW) {
            promised = promised & !after.below(before);
        }
        if flags.contains(Flags::INBOUNDS) && int == Type::I64 {
            promised = promised
                & is_valid(before, matcher.space)
                & is_in_aperture(before).equals(is_in_aperture(after));
        }
    }
    (sum, promised)
}

pub fn parts_add_up() -> Outcome {
    let mut rng = Rng::with_seed(seed());
    for matcher in &matchers() {
        let mut machines = Machine::all();
        machines.retain(|it| (matcher.is_on)(it.processor));
        machines.dedup_by_key(|it| it.processor.family);
        let (mut splits, mut needs_flags) = (0, false);
        for round in 0..if is_full_run() { 1000 } else { 150 } {
            let machine = machines[round % machines.len()];
            let mut sketch = Sketch::new(machine);
            let (reg, promised) = address(&mut rng, &mut sketch, matcher);
            let ty = Type::int(8 * matcher.bytes);
            let mem = MemOperand::new(MemFlags::LOAD, ty, matcher.space, Align::natural(ty));
            let (root, mut outputs) =
                (sketch.op(op::G_LOAD, ty, &[reg.into(), mem.into()]), [Operand::Imm(0); 4]);
            if !sketch.inspect(root, |target, cx| {
                target.call_matcher(cx, hook(matcher.name), reg, &mut outputs)
            }) {
                continue;
            }
            splits += usize::from(outputs[0] != reg.into());
            let (whole, parts) = (sketch.value(reg).bits(), outputs.map(|it| sketch.register(it)));
            let is_accessible =
                is_valid(whole, matcher.space) & whole.low(matcher.bytes.ilog2()).is(0);
            let wrong = is_accessible & !reaches(matcher, machine.processor, &parts, whole);
            if matcher.needs_flags && !needs_flags {
                needs_flags = matches!(solve(wrong, LIMIT).0, Answer::Possible(_));
            }
            let why = match solve(promised & wrong, LIMIT).0 {
                Answer::Impossible => continue,
                Answer::OutOfSteps => "is not proved".into(),
                Answer::Possible(model) => {
                    format!("misses {:#x}", Assignment::with(model, 0).of(whole))
                }
            };
            return Err(format!(
                "{} on {machine} gives {outputs:?}, which {why}, in\n{}",
                matcher.name,
                sketch.text()
            )
            .into());
        }
        // Otherwise the model of the hardware would be too kind, or the sums too few.
        if seed() == 0 && (splits == 0 || needs_flags != matcher.needs_flags) {
            return Err(format!(
                "{} splits {splits} sums, and none that needs flags",
                matcher.name
            )
            .into());
        }
    }
    Ok(())
}
