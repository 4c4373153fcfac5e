//! The families of processors, which are the columns of the table.

use crate::traits::Traits;

/// The crate's `Family`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    #[default]
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
    Gfx90a,
    Gfx942,
    Gfx10,
    Gfx11,
    Gfx12,
}

use Family::*;

impl Family {
    pub const ALL: [Self; 9] = [Gfx6, Gfx7, Gfx8, Gfx9, Gfx90a, Gfx942, Gfx10, Gfx11, Gfx12];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The family whose column holds where this one has none.
    pub fn parent(self) -> Option<Self> {
        match self {
            Gfx6 => None,
            Gfx10 => Some(Gfx9),
            _ => Some(Self::ALL[self as usize - 1]),
        }
    }

    /// The traits that mean nothing in `encoding` here, so that a row need not take them back.
    pub fn ignored_traits(self, encoding: &str) -> Traits {
        let has_vgpr_result = matches!(encoding, "vop1" | "vop2");
        let is_short = has_vgpr_result || encoding == "vopc";
        let ignored = [
            (Traits::SDWA, !is_short || !(Gfx8..=Gfx10).contains(&self)),
            (Traits::DPP, self < Gfx8 || self < Gfx11 && !has_vgpr_result),
            (Traits::EXEC_ONLY, self < Gfx10),
            (Traits::FAKE16, self < Gfx11),
        ];
        ignored.into_iter().filter(|entry| entry.1).map(|entry| entry.0).collect()
    }
}
