//! The part of the ILP32 calling convention that needs no memory.

use crate::registers::{X10, X11, X12, X13, X14, X15, X16, X17};
use gisel::code::Function;
use gisel::target::PhysReg;
use gisel::{Error, Result, Type};

/// `a0` to `a7`. Results come back in the first two.
pub const ARGUMENTS: [PhysReg; 8] = [X10, X11, X12, X13, X14, X15, X16, X17];

/// A scalar of up to 64 bits takes the next one or two of `registers`.
pub fn assign(
    function: Function<'_>,
    types: impl Iterator<Item = Type>,
    registers: &[PhysReg],
) -> Result<Vec<PhysReg>> {
    let refuse = |what: String| {
        Error::unsupported(function.loc(), format!("{:?} passes {what}", function.name()))
    };
    if function.convention() != "ccc" {
        return Err(refuse(format!("values by the convention {}", function.convention())));
    }
    let mut words = 0;
    for ty in types {
        if ty.is_vector() || ty.bits() > 64 {
            return Err(refuse(format!("{ty}, which is not a scalar of up to 64 bits")));
        }
        words += ty.bits().div_ceil(32) as usize;
    }
    let taken = registers.get(..words).map(<[PhysReg]>::to_vec);
    taken.ok_or_else(|| refuse(format!("{words} words, and only {} fit", registers.len())))
}
