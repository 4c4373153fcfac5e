//! The register files, and the names of their registers.

use crate::target::registers;
use gisel::ir::{Bank, PhysReg};
use std::ops::{Index, IndexMut, Range};

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum File {
    Scalar,
    Vector,
    /// The AGPRs. Only matrix instructions and moves reach them.
    Accumulator,
}

pub const FILES: [File; 3] = [File::Scalar, File::Vector, File::Accumulator];

/// No register.
pub const NOWHERE: u16 = u16::MAX;
/// The number of VCC's first word among the scalar registers.
pub const VCC: u16 = gisel_amdgpu_isa::sgpr::VCC as u16;

impl File {
    #[inline]
    pub fn of(bank: Bank) -> File {
        if bank == Bank::Vector { File::Vector } else { File::Scalar }
    }

    /// Whether a write leaves the lanes that are not active as they were.
    #[inline]
    pub fn is_per_lane(self) -> bool {
        self != File::Scalar
    }
}

/// A `T` for each register file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PerFile<T>(pub [T; FILES.len()]);

impl<T> PerFile<T> {
    #[inline]
    pub fn from_fn(mut make: impl FnMut(File) -> T) -> Self {
        PerFile([make(File::Scalar), make(File::Vector), make(File::Accumulator)])
    }
}

impl<T> Index<File> for PerFile<T> {
    type Output = T;

    #[inline]
    fn index(&self, file: File) -> &T {
        &self.0[file as usize]
    }
}

impl<T> IndexMut<File> for PerFile<T> {
    #[inline]
    fn index_mut(&mut self, file: File) -> &mut T {
        &mut self.0[file as usize]
    }
}

/// Register pressure: how many registers of each file are live at once.
pub type Pressure = PerFile<u32>;

impl Pressure {
    /// Takes the greater count for each file.
    #[inline]
    pub fn raise(&mut self, to: Pressure) {
        *self = PerFile::from_fn(|file| self[file].max(to[file]));
    }

    /// The lesser count for each file.
    pub fn lowered(self, to: Pressure) -> Pressure {
        PerFile::from_fn(|file| self[file].min(to[file]))
    }

    #[inline]
    pub fn total(self) -> u32 {
        self.0[0] + self.0[1] + self.0[2]
    }

    #[inline]
    pub fn exceeds(self, limit: Pressure) -> bool {
        FILES.into_iter().any(|file| self[file] > limit[file])
    }
}

/// The physical register for a run of `width` registers.
#[inline]
pub fn physical(file: File, first: u16, width: u8) -> PhysReg {
    let reg = registers::run_in(file as u8, first, width);
    match (first, file, width) {
        (VCC, File::Scalar, 1) => registers::VCC_LO,
        (VCC, File::Scalar, 2) => registers::VCC,
        _ => reg,
    }
}

/// The file and the numbers of `reg`, if the allocator gives such registers out.
#[inline]
pub fn allocatable(reg: PhysReg) -> Option<(File, Range<u16>)> {
    let (file, numbers) = match (reg, registers::numbers(reg)) {
        (_, Some((bank, numbers))) => (File::of(bank), numbers),
        (registers::VCC_LO, _) => return Some((File::Scalar, VCC..VCC + 1)),
        (registers::VCC, _) => return Some((File::Scalar, VCC..VCC + 2)),
        _ => (File::Accumulator, registers::agpr_numbers(reg)?),
    };
    let end = if file.is_per_lane() { super::set::FILE_SIZE as u16 } else { VCC + 2 };
    let numbers = numbers.start as u16..numbers.end as u16;
    (numbers.end <= end).then_some((file, numbers))
}
