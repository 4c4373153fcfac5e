//! What the address of an image operation holds. The build script shares this file.

bitflags::bitflags! {
    /// What sets an image operation apart. The first five are in the order of its address, which has
    /// the coordinates before the last of them.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ImageTraits: u16 {
        /// A word of packed texel offsets.
        const OFFSET = 1 << 0;
        const BIAS = 1 << 1;
        /// A depth to compare with.
        const COMPARE = 1 << 2;
        /// The derivatives of the coordinates, across and then down.
        const GRADIENTS = 1 << 3;
        /// A level of detail, or a bound on it.
        const LOD = 1 << 4;
        /// The gradients have 16 bits.
        const G16 = 1 << 5;
        const NO_COORDINATES = 1 << 6;
        /// It gives one component of four texels or samples, and `dmask` says which.
        const GATHER = 1 << 7;
        /// Only images with several samples to a texel have it.
        const MULTISAMPLED = 1 << 8;
        /// Its data always has 32 bits to a component.
        const NO_D16 = 1 << 9;
    }
}

impl ImageTraits {
    /// The words before the gradients, which are never packed together.
    pub const fn leading_words(self) -> u8 {
        self.intersection(Self::OFFSET.union(Self::BIAS).union(Self::COMPARE)).bits().count_ones()
            as u8
    }

    /// The derivatives in each direction.
    pub const fn gradients(self, dim: ImageDim) -> u8 {
        if self.contains(Self::GRADIENTS) { [1, 2, 3, 2, 1, 2, 2, 2][dim as usize] } else { 0 }
    }

    /// The coordinates, with any level of detail.
    pub const fn coordinates(self, dim: ImageDim) -> u8 {
        let own = if self.contains(Self::NO_COORDINATES) { 0 } else { dim.coordinates() };
        own + self.contains(Self::LOD) as u8
    }

    /// The size of the address. Where no operation `has_g16`, `a16` applies to gradients too.
    pub const fn address_dwords(self, dim: ImageDim, a16: bool, has_g16: bool) -> u8 {
        let g16 = self.contains(Self::G16) || a16 && !has_g16;
        self.leading_words()
            + 2 * self.gradients(dim).div_ceil(1 + g16 as u8)
            + self.coordinates(dim).div_ceil(1 + a16 as u8)
    }

    /// Whether an operation applies to images of this shape.
    pub const fn takes(self, dim: ImageDim, has_sampler: bool) -> bool {
        let is_multisampled = matches!(dim, ImageDim::D2Msaa | ImageDim::D2MsaaArray);
        if self.contains(Self::MULTISAMPLED) {
            is_multisampled
        } else if self.contains(Self::GATHER) {
            matches!(dim, ImageDim::D2 | ImageDim::Cube | ImageDim::D2Array)
        } else {
            !is_multisampled
                || self.contains(Self::NO_COORDINATES)
                || !has_sampler && !self.contains(Self::LOD)
        }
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

    /// Before gfx10, this is all that an instruction says of the shape.
    #[allow(dead_code, reason = "the build script has no use for it")]
    pub const fn is_array(self) -> bool {
        matches!(self, Self::Cube | Self::D1Array | Self::D2Array | Self::D2MsaaArray)
    }

    pub const fn coordinates(self) -> u8 {
        [1, 2, 3, 3, 2, 3, 3, 4][self as usize]
    }
}
