//! Loads and stores under a mask: a branch around each element's access.

use super::{Call, Expanded, Problem, Regs, elements, one, require, require_mask, vector_of};
use crate::ir::op::*;
use crate::ir::{Align, Block, MemFlags, MemOperand, Reg};
use crate::opt::Cursor;
use crate::rewrite::Emit;

/// Where the elements are in memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// As in a vector.
    Vector,
    /// Each has a pointer.
    Scattered,
    /// The active ones are side by side.
    Compressed,
}

/// What one branch guards: an element, or the whole vector if its mask is all alike.
struct Access {
    is_active: Reg,
    pointer: Reg,
    /// What is stored, or what a load that is skipped gives.
    value: Reg,
    align: Align,
}

pub fn load(b: &mut Cursor<'_>, call: &Call, layout: Layout) -> Expanded {
    let ty = call.results[0];
    let (align, rest) = alignment(b, call, &call.arguments[1..], 2)?;
    require(b.ty(rest[1]) == ty, "its last argument must have the type of its result")?;
    let mut loaded = Regs::new();
    for access in accesses(b, layout, [call.arguments[0], rest[0], rest[1]], align)? {
        let (skipped, join) = branch(b, access.is_active);
        let value = b.load(access.pointer, access.mem(b, MemFlags::LOAD));
        let inputs = [access.value.into(), skipped.into(), value.into(), b.block.into()];
        b.jump(join);
        loaded.push(b.op(PHI, b.ty(value), &inputs));
    }
    one(if let [whole] = loaded[..] { whole } else { vector_of(b, ty, loaded) })
}

pub fn store(b: &mut Cursor<'_>, call: &Call, layout: Layout) -> Expanded {
    let (align, rest) = alignment(b, call, &call.arguments[2..], 1)?;
    for access in accesses(b, layout, [call.arguments[1], rest[0], call.arguments[0]], align)? {
        let (_, join) = branch(b, access.is_active);
        let mem = access.mem(b, MemFlags::STORE);
        b.effect(G_STORE, &[access.value.into(), access.pointer.into(), mem.into()]);
        b.jump(join);
    }
    Ok(Regs::new())
}

/// The alignment, and the last `count` arguments. Before LLVM 22 it was an argument before those.
fn alignment<'a>(
    b: &Cursor<'_>,
    call: &Call,
    rest: &'a [Reg],
    count: usize,
) -> Result<(Align, &'a [Reg]), Problem> {
    if rest.len() == count {
        return Ok((call.words.align.unwrap_or(Align::ONE), rest));
    }
    require(rest.len() == count + 1, "it has the wrong number of arguments")?;
    let align = b.body.constant(rest[0]).and_then(|bytes| Align::new(bytes.max(1)));
    Ok((
        align.ok_or(Problem::Invalid("its alignment must be a constant power of two"))?,
        &rest[1..],
    ))
}

fn accesses(
    b: &mut Cursor<'_>,
    layout: Layout,
    [pointer, mask, value]: [Reg; 3],
    align: Align,
) -> Result<Vec<Access>, Problem> {
    let (ty, address) = (b.ty(value), b.ty(pointer));
    require_mask(b.ty(mask), ty)?;
    let pointers = if layout == Layout::Scattered { ty.lanes() } else { 1 };
    require(address.is_pointer() && address.lanes() == pointers, "its address has the wrong type")?;
    if !ty.element_bits().is_multiple_of(8) {
        return Err(Problem::Unsupported("its elements are not whole bytes"));
    }
    let (size, masks) = (u64::from(ty.element().bytes()), elements(b, mask));
    if layout != Layout::Scattered && is_splat(b, mask) {
        return Ok(vec![Access { is_active: masks[0], pointer, value, align }]);
    }
    let (pointers, mut next, mut all) = (elements(b, pointer), pointer, Vec::new());
    for (index, (value, is_active)) in elements(b, value).into_iter().zip(masks).enumerate() {
        let offset = index as u64 * size;
        let (pointer, align) = match layout {
            Layout::Vector => (b.offset(pointer, offset), align.at_offset(offset)),
            Layout::Scattered => (pointers[index], align),
            Layout::Compressed => {
                let step = b.select_imm(address.as_int(), is_active, size, 0);
                let after = b.binary(G_PTR_ADD, next, step);
                (std::mem::replace(&mut next, after), align.at_offset(size))
            }
        };
        all.push(Access { is_active, pointer, value, align });
    }
    Ok(all)
}

fn is_splat(b: &Cursor<'_>, mask: Reg) -> bool {
    let lanes = b.body.defined_by(mask, G_SHUFFLE_VECTOR).map(|uses| &uses[2..]);
    let lanes = lanes.or(b.body.defined_by(mask, G_BUILD_VECTOR));
    lanes.is_some_and(|lanes| lanes.iter().all(|&lane| lane == lanes[0]))
}

/// Goes on in a block that runs if the condition holds. Gives the block before it and the one after.
fn branch(b: &mut Cursor<'_>, condition: Reg) -> (Block, Block) {
    let (before, [then, join]) = (b.block, [(); 2].map(|()| b.new_block_after(b.rewritten)));
    b.effect(G_BRCOND, &[condition.into(), then.into(), join.into()]);
    b.block = then;
    (before, join)
}

impl Access {
    fn mem(&self, b: &Cursor<'_>, direction: MemFlags) -> MemOperand {
        let (ty, address) = (b.ty(self.value), b.ty(self.pointer));
        MemOperand::new(direction, ty, address.space(), self.align)
    }
}
