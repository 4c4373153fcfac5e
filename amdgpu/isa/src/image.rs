//! What only image instructions have.

use crate::{Instruction, MemoryFields, OpcodeInfo, Traits, WaveSize};

/// The fields of an image instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ImageFields {
    /// Only its cache policy has a meaning.
    pub policy: MemoryFields,
    /// The components to move, each in a register of the data.
    pub dmask: u8,
    /// From gfx10; before that, the descriptor alone says it.
    pub dim: ImageDim,
    /// The coordinates count texels.
    pub unorm: bool,
    /// Before gfx10: the address has an array index.
    pub da: bool,
    /// The VGPRs of the address after its first, and then zeros, if they are not one tuple.
    pub more_addresses: Option<[u8; 3]>,
}

impl ImageFields {
    pub fn data_dwords(self) -> u8 {
        self.dmask.count_ones().max(1) as u8
    }

    /// The size of the address of the operation `info`. Before gfx10, this is only its least.
    pub fn address_dwords(self, info: &OpcodeInfo) -> u8 {
        let least = info.source(Instruction::ADDRESS).ty.dwords(WaveSize::Wave64);
        let has_coordinates = info.traits.intersects(Traits::LOADS | Traits::STORES);
        if has_coordinates { least + self.dim.coordinates() - 1 } else { least }
    }
}

/// The shape of an image, in the order of its encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ImageDim {
    #[default]
    D1,
    D2,
    D3,
    Cube,
    D1Array,
    D2Array,
    D2Msaa,
    D2MsaaArray,
}

impl ImageDim {
    pub const ALL: [Self; 8] = [
        Self::D1,
        Self::D2,
        Self::D3,
        Self::Cube,
        Self::D1Array,
        Self::D2Array,
        Self::D2Msaa,
        Self::D2MsaaArray,
    ];

    pub const fn coordinates(self) -> u8 {
        [1, 2, 3, 3, 2, 3, 3, 4][self as usize]
    }
}
