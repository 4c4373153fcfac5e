//! The analyses against their definitions, on random graphs.

use super::*;
use crate::Loc;
use crate::ir::{Dialect, Flags, Operand, Type, op};

fn random_body(rng: &mut fastrand::Rng) -> Body {
    let mut body = Body::new(&Dialect::PLAIN);
    let count = rng.usize(2..14);
    let condition = body.new_reg(Type::I1);
    for _ in 0..count {
        let block = body.new_block();
        let mut target = || Operand::Block(Block::new(rng.usize(1..count)));
        let uses = [condition.into(), target(), target()];
        let (opcode, uses) = match rng.u32(..8) {
            0 => (op::G_RETURN, &uses[..0]),
            1 | 2 => (op::G_BR, &uses[2..]),
            _ => (op::G_BRCOND, &uses[..]),
        };
        let inst = body.new_inst(opcode, Flags::empty(), &[], uses, Loc::UNKNOWN);
        body.append(block, inst);
    }
    body
}

/// Whether a path of at least one edge leads from `from` to `to` through blocks that are `open`.
fn reaches(cfg: &Cfg, from: Block, to: Block, open: impl Fn(Block) -> bool) -> bool {
    let (mut seen, mut work) = (Vec::new(), vec![from]);
    while let Some(block) = work.pop() {
        for &succ in cfg.succs(block) {
            if open(succ) && !seen.contains(&succ) {
                seen.push(succ);
                work.push(succ);
            }
        }
    }
    seen.contains(&to)
}

#[test]
fn a_block_dominates_those_that_cannot_be_reached_without_it() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut cfg, mut tree) = (Cfg::default(), Dominators::default());
    for round in 0..4000 {
        let mut body = random_body(&mut rng);
        // Sorted blocks take the sweep, if their loops are natural.
        if round % 2 == 0 {
            BlockSorter::default().run(&mut body);
        }
        cfg.compute(&body);
        tree.compute(&cfg);
        for (a, b) in cfg.blocks().flat_map(|a| cfg.blocks().map(move |b| (a, b))) {
            let avoidable = b == Block::ENTRY || reaches(&cfg, Block::ENTRY, b, |on| on != a);
            assert_eq!(tree.dominates(a, b), a == Block::ENTRY || !avoidable);
            if tree.is_reachable(a) && tree.is_reachable(b) {
                let both = cfg.blocks().filter(|&c| tree.dominates(c, a) && tree.dominates(c, b));
                assert_eq!(Some(tree.common(a, b)), both.max_by_key(|&c| tree.depth(c)));
            }
        }
    }
}

#[test]
fn sorted_loops_are_contiguous_cycles_and_other_edges_go_forward() {
    let mut rng = fastrand::Rng::with_seed(2);
    let (mut cfg, mut loops, mut sorter) = <(Cfg, Loops, BlockSorter)>::default();
    for _ in 0..2000 {
        let mut body = random_body(&mut rng);
        sorter.run(&mut body);
        cfg.compute(&body);
        loops.compute(&cfg);
        let holds = |header, block| {
            std::iter::successors(loops.innermost(block), |&inner| loops.outer(inner))
                .any(|around| around == header)
        };
        for block in cfg.blocks() {
            assert!(loops.is_reachable(block));
            for &succ in cfg.succs(block) {
                assert_eq!(succ <= block, holds(succ, block));
            }
        }
        for header in cfg.blocks().filter(|&block| loops.is_header(block)) {
            let size = cfg.blocks().filter(|&block| holds(header, block)).count();
            for member in (header.index()..header.index() + size).map(Block::new) {
                assert!(reaches(&cfg, header, member, |on| holds(header, on)));
                assert!(reaches(&cfg, member, header, |on| holds(header, on)));
            }
        }
        let terminators =
            |body: &Body| body.blocks().map(|block| body.terminator(block)).collect::<Vec<_>>();
        let sorted = terminators(&body);
        sorter.run(&mut body);
        assert_eq!(terminators(&body), sorted);
    }
}
