//! The parts of the ILP32 and LP64D calling conventions that need no memory.

use gisel::code::Function;
use gisel::target::PhysReg;
use gisel::{Error, Result, Type};

pub struct Convention {
    pub xlen: u32,
    /// `a0` to `a7`.
    pub integers: [PhysReg; 8],
    /// `fa0` to `fa7`, as they hold an `f32` and an `f64`.
    pub floats: Option<[[PhysReg; 8]; 2]>,
}

impl Convention {
    pub fn arguments(&self, function: Function<'_>) -> Result<Vec<PhysReg>> {
        self.assign(function, function.parameters(), 8)
    }

    /// More than two registers' worth is returned through memory, even if their kinds differ.
    pub fn results(&self, function: Function<'_>) -> Result<Vec<PhysReg>> {
        let taken = self.assign(function, function.results(), 2)?;
        if taken.len() > 2 {
            let message = format!("{:?} returns more than two registers hold", function.name());
            return Err(Error::unsupported(function.loc(), message));
        }
        Ok(taken)
    }

    /// A float takes the next float register while there is one. Any other scalar of up to two
    /// words takes the next one or two integer registers. There are `count` of each kind.
    fn assign(
        &self,
        function: Function<'_>,
        types: impl Iterator<Item = Type>,
        count: usize,
    ) -> Result<Vec<PhysReg>> {
        let refuse = |what: String| {
            Err(Error::unsupported(function.loc(), format!("{:?} passes {what}", function.name())))
        };
        if function.convention() != "ccc" {
            return refuse(format!("values by the convention {}", function.convention()));
        }
        let (mut taken, mut words, mut floats, widest) = (Vec::new(), 0, 0, 2 * self.xlen);
        for ty in types {
            if ty.is_vector() || ty.bits() > widest {
                return refuse(format!("{ty}, which is not a scalar of up to {widest} bits"));
            }
            match self.floats.filter(|_| ty.is_float()) {
                Some(_) if ty.bits() < 32 => return refuse(format!("{ty}, which needs Zfh")),
                Some(registers) if floats < count => {
                    taken.push(registers[usize::from(ty == Type::F64)][floats]);
                    floats += 1;
                }
                _ => {
                    let needed = ty.bits().div_ceil(self.xlen) as usize;
                    taken.extend(self.integers.iter().skip(words).take(needed));
                    words += needed;
                }
            }
        }
        if words > count {
            refuse(format!("{words} words, and only {count} fit"))
        } else {
            Ok(taken)
        }
    }
}
