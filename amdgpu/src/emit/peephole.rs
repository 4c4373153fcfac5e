//! Peepholes that need the final registers: dead scalar instructions, comparisons with zero whose
//! answer is already in SCC, `v_cmpx`, results for M0, 64-bit moves, and jumps to `s_endpgm`.
//!
//! One backward walk over each block carries the set of live SGPRs.

use super::code::{Code, Link, Op, Span, instruction, sgprs};
use super::shrink::shrink;
use super::wide_moves;
use crate::Target;
use gisel_amdgpu_isa::{
    Class, Encoding, Extension, Features, ImplicitReg, Opcode, Operand, Special, Traits, sgpr,
};

/// A set of scalar registers has a bit for each operand code, and SCC in the place of `null`.
const SCC: u128 = 1 << sgpr::NULL;
const EXEC: u128 = Span::EXEC.sgpr_bits();
const M0: u128 = Span::M0.sgpr_bits();
/// FLAT_SCRATCH and the trap registers, which instructions read without naming them.
const ALWAYS_LIVE: u128 = Span::new(sgpr::FLAT_SCRATCH as u16, 4).sgpr_bits()
    | Span::new(sgpr::TTMP0 as u16, 17).sgpr_bits();
/// How far back an instruction looks for the one that wrote its operand.
const REACH: usize = 8;
/// If liveness has not settled after this many passes, everything counts as live.
const MOST_SWEEPS: usize = 4;

#[derive(Default)]
pub struct Peephole {
    live_ins: Vec<u128>,
}

fn bits(spans: &[Span]) -> u128 {
    spans.iter().fold(0, |bits, span| bits | span.sgpr_bits())
}

fn writes_scc(op: &Op) -> bool {
    op.instruction.opcode.info().implicit_defs.contains(&ImplicitReg::Scc)
}

fn written(op: &Op) -> u128 {
    if op.leaves_function() {
        return u128::MAX;
    }
    bits(op.writes()) | if writes_scc(op) { SCC } else { 0 }
}

fn read(op: &Op) -> u128 {
    let reads_scc = op.instruction.opcode.info().implicit_uses.contains(&ImplicitReg::Scc)
        || op.instruction.srcs.iter().any(|it| matches!(it, Operand::Special(Special::Scc)));
    let named = bits(op.reads());
    match op.instruction.opcode {
        // A caller, a callee, a trap handler and an index in M0 can reach any register.
        Opcode::SSetpcB64 | Opcode::SSwappcB64 | Opcode::STrap => u128::MAX,
        _ if named & M0 != 0 && op.class() == Class::Salu && op.reads().contains(&Span::M0) => {
            u128::MAX
        }
        _ => named | if reads_scc { SCC } else { 0 },
    }
}

/// If `op` compares a register with zero, whether it asks for zero.
fn zero_test(op: &Op) -> Option<bool> {
    use Opcode::*;
    let asks_for_zero = match op.instruction.opcode {
        SCmpLgU32 | SCmpLgI32 | SCmpLgU64 => false,
        SCmpEqU32 | SCmpEqI32 | SCmpEqU64 => true,
        _ => return None,
    };
    matches!(op.instruction.srcs, [Operand::Sgpr { .. }, Operand::Int(0), ..])
        .then_some(asks_for_zero)
        .filter(|_| !op.is_verbatim)
}

/// Whether SCC says, after `op`, that its result is not zero.
fn leaves_nonzero_in_scc(op: &Op) -> bool {
    use Opcode::*;
    match op.instruction.opcode {
        SCselectB32 | SCselectB64 => {
            matches!(op.instruction.srcs, [Operand::Int(value), Operand::Int(0), ..] if value != 0)
        }
        opcode => opcode.info().traits.contains(Traits::SCC_NONZERO),
    }
}

fn saves_exec(op: &Op) -> bool {
    matches!(op.instruction.opcode, Opcode::SAndSaveexecB32 | Opcode::SAndSaveexecB64)
        && !op.is_verbatim
}

/// The last of `ops` that writes any of `registers`, if it is near.
fn last_writer(ops: &[Op], registers: u128) -> Option<usize> {
    (ops.len().saturating_sub(REACH)..ops.len()).rfind(|&at| written(&ops[at]) & registers != 0)
}

impl Peephole {
    pub fn run(&mut self, target: &Target, code: &mut Code) {
        if self.simplify_scalars(target, code) | wide_moves::run(target.processor, code) {
            code.compact();
        }
        shorten_exits(code);
    }

    /// Tells whether it removed any instruction.
    fn simplify_scalars(&mut self, target: &Target, code: &mut Code) -> bool {
        let is_redundant_test = |(index, op): (usize, &Op)| {
            zero_test(op).is_some() && test_is_known(&code.ops[..=index])
        };
        let sets_m0 = code.has_lds_loads;
        if !sets_m0
            && !code.ops.iter().enumerate().any(|it| saves_exec(it.1) || is_redundant_test(it))
        {
            return false;
        }
        let mut has_removed = false;
        self.find_live_ins(code);
        for block in (0..code.blocks.len()).rev() {
            let range = code.blocks[block].clone();
            // What is live after the instruction in hand, and after the next that reads SCC.
            let (mut live, mut user) = (0, None);
            for index in range.clone().rev() {
                let at_target = self.live_at_target(&code.ops[index], block);
                (live, user) = (live | at_target, user.filter(|_| at_target & SCC == 0));
                let ops = &mut code.ops[range.start..range.end];
                let at = index - range.start;
                if saves_exec(&ops[at]) {
                    compare_into_exec(target, &mut ops[..=at], live);
                }
                if sets_m0 {
                    compute_into_m0(&mut ops[..=at], live);
                }
                let written = written(&ops[at]);
                if ops[at].is_removed
                    || ops[at].class() == Class::Salu
                        && (is_dead(&ops[at], written, live) || drops_test(ops, at, user))
                {
                    tracing::trace!(loc = ?ops[at].loc, "removed a redundant scalar instruction");
                    (ops[at].is_removed, has_removed) = (true, true);
                    continue;
                }
                let read = read(&ops[at]);
                if (read | written) & SCC != 0 {
                    user = Some(at).filter(|_| read & (!live | written) & SCC != 0);
                }
                live = live & !written | read;
            }
            self.live_ins[block] = live;
        }
        has_removed
    }

    fn live_at_target(&self, op: &Op, block: usize) -> u128 {
        op.successor(block).map_or(0, |target| self.live_ins[target])
    }

    /// Only a backward branch needs these before its target has been visited.
    fn find_live_ins(&mut self, code: &Code) {
        self.live_ins.clear();
        self.live_ins.resize(code.blocks.len(), 0);
        let loops = |(block, range): (usize, &std::ops::Range<usize>)| {
            code.ops[range.clone()]
                .iter()
                .any(|op| op.successor(block).is_some_and(|it| it <= block))
        };
        if !code.blocks.iter().enumerate().any(loops) {
            return;
        }
        for _ in 0..MOST_SWEEPS {
            let mut is_settled = true;
            for (block, range) in code.blocks.iter().enumerate().rev() {
                let step =
                    |live, op| (live | self.live_at_target(op, block)) & !written(op) | read(op);
                let live = code.ops[range.clone()].iter().rfold(0, step);
                is_settled &= std::mem::replace(&mut self.live_ins[block], live) == live;
            }
            if is_settled {
                return;
            }
        }
        self.live_ins.fill(u128::MAX);
    }
}

/// Ends the program in place of each jump to its end.
fn shorten_exits(code: &mut Code) {
    for block in 0..code.blocks.len() {
        let last = code.blocks[block].end - 1;
        if let (Opcode::SBranch, Link::Block(target)) =
            (code.ops[last].instruction.opcode, code.ops[last].link)
            && let end = code.ops[code.blocks[target as usize].start]
            && end.instruction.opcode == Opcode::SEndpgm
        {
            let drains = code.ops[last].drains | end.drains;
            code.ops[last] = end;
            code.ops[last].drains = drains;
        }
    }
}

/// For an instruction of the scalar ALU.
fn is_dead(op: &Op, written: u128, live: u128) -> bool {
    let traits = op.instruction.opcode.info().traits;
    written & (live | ALWAYS_LIVE) == 0
        && written != 0
        && op.link == Link::None
        && !op.is_verbatim
        && !traits.intersects(Traits::SIDE_EFFECTS | Traits::INDIRECT_DEF)
}

/// Whether SCC already says that the register which the last of `ops` tests is not zero.
fn test_is_known(ops: &[Op]) -> bool {
    let [earlier @ .., test] = ops else { return false };
    let writer = last_writer(earlier, bits(test.reads()) | SCC).map(|at| &earlier[at]);
    writer.is_some_and(|op| {
        op.instruction.defs[0] == test.instruction.srcs[0] && leaves_nonzero_in_scc(op)
    })
}

/// Whether the instruction `at` is a redundant comparison with zero. `user` is the only reader of
/// its result, if it has just one, and is inverted if the comparison was for equality.
fn drops_test(ops: &mut [Op], at: usize, user: Option<usize>) -> bool {
    let Some(asks_for_zero) = zero_test(&ops[at]) else { return false };
    let is_known = test_is_known(&ops[..=at]);
    if !is_known || !asks_for_zero {
        return is_known;
    }
    let Some(user) = user else { return false };
    let instruction = &mut ops[user].instruction;
    match instruction.opcode {
        branch if let Some(inverted) = branch.inverted() => instruction.opcode = inverted,
        Opcode::SCselectB32 | Opcode::SCselectB64 => instruction.srcs.swap(0, 1),
        _ => return false,
    }
    true
}

/// If `ops` ends with the last use of a result, a move to M0, has that result computed there.
fn compute_into_m0(ops: &mut [Op], live: u128) -> Option<()> {
    let (copy, earlier) = ops.split_last_mut()?;
    let (m0, value) = (sgprs(sgpr::M0, 1), copy.instruction.srcs[0]);
    let is_copy = copy.instruction.opcode == Opcode::SMovB32 && copy.instruction.defs[0] == m0;
    let bit = Span::of(value).filter(|_| is_copy && !copy.is_verbatim)?.sgpr_bits();
    let at = last_writer(earlier, bit)?;
    let (writer, between) = earlier[at..].split_first_mut()?;
    let interferes =
        |op: &Op| read(op) & (bit | M0) != 0 || written(op) & M0 != 0 || op.link != Link::None;
    if (writer.instruction.encoding, writer.instruction.defs[0]) != (Encoding::Sop2, value)
        || writer.instruction.opcode.info().srcs.len() != 2
        || writer.is_verbatim
        || (live | ALWAYS_LIVE | EXEC) & bit != 0
        || between.iter().any(interferes)
    {
        return None;
    }
    writer.instruction.defs[0] = m0;
    writer.update();
    copy.is_removed = true;
    tracing::debug!(loc = ?copy.loc, "an address is computed in M0");
    Some(())
}

/// Turns a comparison and the `s_and_saveexec` that ends `ops` into a copy of EXEC and a `v_cmpx`,
/// which does not make the scalar ALU wait for the vector ALU.
fn compare_into_exec(target: &Target, ops: &mut [Op], live: u128) -> Option<()> {
    // There `v_cmpx` would have to wait for the copy of EXEC.
    if target.processor.has(Features::WAR_HAZARDS) {
        return None;
    }
    let (save, earlier) = ops.split_last()?;
    let (saved, mask) = (save.instruction.defs[0], save.instruction.srcs[0]);
    let [saved_bits, mask_bits] = [Span::of(saved)?, Span::of(mask)?].map(Span::sgpr_bits);
    let at = last_writer(earlier, mask_bits | EXEC)?;
    let (compare, between) = (earlier[at], &earlier[at + 1..]);
    // An older `v_cmpx` writes an SGPR too, and saves nothing.
    let cmpx = compare.instruction.opcode.cmpx();
    let cmpx = cmpx.filter(|cmpx| cmpx.traits_on(target.processor).contains(Traits::EXEC_ONLY))?;
    let interferes = |op: &Op| {
        read(op) & mask_bits != 0
            || op.class() == Class::Control
            || op.link != Link::None
            || op.writes().iter().any(|span| compare.reads().iter().any(|it| it.overlaps(*span)))
    };
    let (mut fused, is_saved) = (compare.instruction, saved_bits & live != 0);
    if (fused.defs[0], fused.extension) != (mask, Extension::None)
        || live & (SCC | mask_bits & !saved_bits) != 0
        || is_saved && bits(compare.reads()) & saved_bits != 0
        || !compare.drains.is_empty()
        || compare.is_verbatim
        || between.iter().any(interferes)
    {
        return None;
    }
    let exec = sgprs(sgpr::EXEC, target.wave.mask_dwords());
    (fused.opcode, fused.defs[0]) = (cmpx, exec);
    shrink(&mut fused, target.processor, target.wave);
    let copy = if target.wave.lanes() == 32 { Opcode::SMovB32 } else { Opcode::SMovB64 };
    let last = earlier.len();
    ops[at..last].rotate_left(1);
    ops[last - 1].replace(instruction(copy, Encoding::Sop1, &[saved], &[exec]));
    ops[last - 1].is_removed = !is_saved;
    ops[last].replace(fused);
    tracing::debug!(loc = ?compare.loc, "a comparison writes EXEC itself");
    Some(())
}
