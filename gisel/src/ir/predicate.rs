//! The conditions of integer and float comparisons.

/// The condition of an integer or pointer comparison: `U` compares unsigned and `S` signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IntPredicate {
    /// Equal.
    Eq,
    /// Not equal.
    Ne,
    /// Greater, unsigned.
    Ugt,
    /// Greater or equal, unsigned.
    Uge,
    /// Less, unsigned.
    Ult,
    /// Less or equal, unsigned.
    Ule,
    /// Greater, signed.
    Sgt,
    /// Greater or equal, signed.
    Sge,
    /// Less, signed.
    Slt,
    /// Less or equal, signed.
    Sle,
}

impl IntPredicate {
    /// In the order of their discriminants.
    pub const ALL: [IntPredicate; 10] = {
        use IntPredicate::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
    };

    /// As LLVM IR spells it.
    pub fn name(self) -> &'static str {
        ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"][self as usize]
    }

    /// The condition that LLVM IR spells so.
    pub fn from_name(name: &str) -> Option<IntPredicate> {
        Self::ALL.into_iter().find(|predicate| predicate.name() == name)
    }

    /// The condition that holds exactly when this one does not.
    pub fn inverse(self) -> IntPredicate {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The same condition with its operands exchanged.
    pub fn swapped(self) -> IntPredicate {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    /// The same order, on unsigned numbers.
    pub fn unsigned(self) -> IntPredicate {
        if self.is_signed() { Self::ALL[self as usize - 4] } else { self }
    }

    /// Whether it orders signed numbers.
    pub fn is_signed(self) -> bool {
        self as u8 >= IntPredicate::Sgt as u8
    }

    /// Whether it is `Eq` or `Ne`.
    pub fn is_equality(self) -> bool {
        matches!(self, IntPredicate::Eq | IntPredicate::Ne)
    }

    /// Whether it holds for operands that compare as `order`.
    pub fn holds(self, order: std::cmp::Ordering) -> bool {
        use IntPredicate::*;
        match self {
            Eq => order.is_eq(),
            Ne => order.is_ne(),
            Ugt | Sgt => order.is_gt(),
            Uge | Sge => order.is_ge(),
            Ult | Slt => order.is_lt(),
            Ule | Sle => order.is_le(),
        }
    }
}

/// The condition of a float comparison: if an operand is NaN, `O` forms fail and `U` forms hold.
// The bits of the discriminant say which outcomes pass: equal, greater, less, unordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatPredicate {
    /// Never.
    False,
    /// Equal.
    Oeq,
    /// Greater.
    Ogt,
    /// Greater or equal.
    Oge,
    /// Less.
    Olt,
    /// Less or equal.
    Ole,
    /// Less or greater.
    One,
    /// Neither is a NaN.
    Ord,
    /// Either is a NaN.
    Uno,
    /// Unordered or equal.
    Ueq,
    /// Unordered or greater.
    Ugt,
    /// Unordered, greater or equal.
    Uge,
    /// Unordered or less.
    Ult,
    /// Unordered, less or equal.
    Ule,
    /// Unordered or not equal.
    Une,
    /// Always.
    True,
}

impl FloatPredicate {
    /// In the order of their discriminants.
    pub const ALL: [FloatPredicate; 16] = {
        use FloatPredicate::*;
        [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True]
    };

    /// As LLVM IR spells it.
    pub fn name(self) -> &'static str {
        [
            "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge",
            "ult", "ule", "une", "true",
        ][self as usize]
    }

    /// The condition that LLVM IR spells so.
    pub fn from_name(name: &str) -> Option<FloatPredicate> {
        Self::ALL.into_iter().find(|predicate| predicate.name() == name)
    }

    /// The condition that holds exactly when this one does not.
    pub fn inverse(self) -> FloatPredicate {
        Self::ALL[self as usize ^ 15]
    }

    /// The same condition with its operands exchanged.
    pub fn swapped(self) -> FloatPredicate {
        let bits = self as usize;
        Self::ALL[bits & 9 | (bits & 2) << 1 | (bits & 4) >> 1]
    }

    /// Whether it holds for operands that compare as `order`.
    pub fn holds(self, order: Option<std::cmp::Ordering>) -> bool {
        use std::cmp::Ordering::*;
        let outcome = match order {
            Some(Equal) => 1,
            Some(Greater) => 2,
            Some(Less) => 4,
            None => 8,
        };
        self as u8 & outcome != 0
    }
}
