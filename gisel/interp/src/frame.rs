//! One call of one function in one lane: its registers, and how far it has come.

use crate::{Scalar, Value};
use gisel::ir::{Block, Body, Entity, Function, Inst, Reg, SideTable, Slot};
use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

/// What all calls of a function share.
pub(crate) struct Layout {
    /// Where each register's elements are.
    places: SideTable<Reg, Range<u32>>,
    pub elements: usize,
    pub flushes: bool,
    pub flushes_f32: bool,
    loops: OnceCell<SideTable<Block, Block>>,
}

impl Layout {
    pub fn new(function: &Function) -> Layout {
        let body = &function.body;
        let mut places = SideTable::filled(body.reg_count(), 0..0);
        let mut elements = 0;
        for &inst in body.blocks().flat_map(|block| body.insts(block)) {
            for reg in body.defined_regs(inst) {
                let start = elements;
                elements += body.ty(reg).lanes() as usize;
                places[reg] = start as u32..elements as u32;
            }
        }
        let flushes = |key| function.attribute(key).map(|mode| mode.starts_with("preserve-sign"));
        let by_default = flushes("denormal-fp-math").unwrap_or(false);
        let flushes_f32 = flushes("denormal-fp-math-f32").unwrap_or(by_default);
        Layout { places, elements, flushes: by_default, flushes_f32, loops: OnceCell::new() }
    }
}

/// For each block, the header of the innermost loop that holds it and is not headed by it.
///
/// The layout is a reverse postorder, so an edge that does not go forward closes a loop.
fn enclosing_loops(body: &Body) -> SideTable<Block, Block> {
    let mut predecessors = SideTable::filled(body.block_count(), Vec::new());
    for block in body.blocks() {
        body.successors(block).for_each(|successor| predecessors[successor].push(block));
    }
    let mut enclosing = SideTable::filled(body.block_count(), Block::NONE);
    for header in body.blocks().rev() {
        let mut pending = predecessors[header].clone();
        while let Some(mut block) = pending.pop() {
            while enclosing[block] != Block::NONE {
                block = enclosing[block];
            }
            if block > header {
                enclosing[block] = header;
                pending.extend(&predecessors[block]);
            }
        }
    }
    enclosing
}

pub(crate) struct Frame<'m> {
    pub function: &'m Function,
    pub layout: Rc<Layout>,
    pub arguments: Rc<[Value]>,
    pub registers: Vec<Scalar>,
    pub slots: SideTable<Slot, u64>,
    /// The number of stack regions that belong to callers.
    pub stack_base: usize,
    pub block: Block,
    pub position: usize,
    /// How often the lane has gone back to each block since it last came forward to it.
    pub trips: SideTable<Block, usize>,
}

impl Frame<'_> {
    pub fn inst(&self) -> Inst {
        self.function.body.insts(self.block)[self.position]
    }

    fn place(&self, reg: Reg) -> Range<usize> {
        let place = &self.layout.places[reg];
        place.start as usize..place.end as usize
    }

    #[inline]
    pub fn get(&self, reg: Reg) -> &[Scalar] {
        &self.registers[self.place(reg)]
    }

    pub fn value(&self, reg: Reg) -> Value {
        Value { ty: self.function.body.ty(reg), elements: self.get(reg).into() }
    }

    /// Gives the results of the current instruction their elements, and goes on to the next.
    pub fn complete(&mut self, elements: &mut impl Iterator<Item = Scalar>) {
        for reg in self.function.body.defined_regs(self.inst()) {
            let place = self.place(reg);
            self.registers[place].iter_mut().zip(&mut *elements).for_each(|(to, from)| *to = from);
        }
        self.position += 1;
    }

    /// Adds numbers that order lanes as lockstep execution would: by the trip of each loop around
    /// them, outermost first, and then by their place in the layout.
    pub fn progress(&self, numbers: &mut Vec<usize>) {
        let enclosing = self.layout.loops.get_or_init(|| enclosing_loops(&self.function.body));
        let start = numbers.len();
        let mut block = self.block;
        numbers.extend([self.position, 0]);
        while block != Block::NONE {
            numbers.extend([self.trips[block], block.index()]);
            block = enclosing[block];
        }
        numbers[start..].reverse();
    }
}
