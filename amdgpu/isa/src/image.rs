//! What only image instructions have.

use crate::{
    Features, Form, ImageDim, ImageTraits, MemoryFields, Opcode, Operand, Processor, Pseudo,
};

/// The fields of an image instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ImageFields {
    /// Only its cache policy has a meaning.
    pub policy: MemoryFields,
    /// The components to move.
    pub dmask: u8,
    /// From gfx10; before that, the descriptor alone says it.
    pub dim: ImageDim,
    /// The coordinates count texels.
    pub unorm: bool,
    /// Before gfx10: the address has an array index.
    pub da: bool,
    /// The coordinates have 16 bits.
    pub a16: bool,
    /// The components of the data have 16 bits.
    pub d16: bool,
    /// A word after the data says whether the fetch has failed.
    pub tfe: bool,
    /// That word says whether the level of detail was clamped.
    pub lwe: bool,
    pub later_addresses: LaterAddresses,
}

impl ImageFields {
    pub fn data_dwords(self, opcode: Opcode, processor: &Processor) -> u8 {
        let gathers = opcode.image_traits().contains(ImageTraits::GATHER);
        let components = if gathers { 4 } else { self.dmask.count_ones().max(1) as u8 };
        let is_packed = self.d16 && processor.has(Features::PACKED_D16);
        components.div_ceil(1 + u8::from(is_packed)) + u8::from(self.tfe)
    }

    /// Before gfx10, this is only the least size.
    pub fn address_dwords(self, opcode: Opcode, processor: &Processor) -> u8 {
        opcode.image_traits().address_dwords(self.dim, self.a16, processor.has(Features::G16))
    }
}

/// The operands of an address after its first, if it is not one tuple. Only the last may be a tuple.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaterAddresses {
    /// The first register of each, and then zeros.
    pub(crate) vgprs: [u8; 4],
    count: u8,
    more_in_last: u8,
}

impl LaterAddresses {
    /// Those of an address of `dwords` that has up to `most` operands, which start at `vgprs`.
    pub fn new(mut vgprs: [u8; 4], dwords: u8, most: u8) -> Self {
        let count = dwords.min(most) - 1;
        vgprs[count.into()..].fill(0);
        Self { vgprs, count, more_in_last: if count == 0 { 0 } else { dwords - 1 - count } }
    }

    pub fn is_empty(self) -> bool {
        self.count == 0
    }

    pub(crate) fn ends_in_tuple(self) -> bool {
        self.more_in_last != 0
    }

    /// `None` if there is no place for it.
    pub(crate) fn push(&mut self, operand: Operand) -> Option<()> {
        let (Operand::Vgpr { index, dwords }, 0) = (operand, self.more_in_last) else {
            return None;
        };
        index.checked_add(dwords.checked_sub(1)?)?;
        *self.vgprs.get_mut(usize::from(self.count))? = index;
        (self.count, self.more_in_last) = (self.count + 1, dwords - 1);
        Some(())
    }

    /// Then [`Operand::None`] to the end.
    pub fn operands(self) -> [Operand; 4] {
        [0, 1, 2, 3].map(|at| match (self.vgprs[usize::from(at)], self.count.saturating_sub(at)) {
            (_, 0) => Operand::None,
            (index, 1) => Operand::Vgpr { index, dwords: 1 + self.more_in_last },
            (index, _) => Operand::Vgpr { index, dwords: 1 },
        })
    }
}

impl Pseudo {
    /// For an image pseudo of no size, the least of the processor's forms that has room for so many
    /// words of data and of address.
    pub fn sized(self, processor: &Processor, data: u8, address: u8) -> Option<Self> {
        // The forms are neighbours, and the variant is the first.
        let first = self.on(processor)?;
        let sizes = |pseudo: Pseudo| match pseudo.info() {
            info if (info.opcode, info.defs) != (self.info().opcode, self.info().defs) => None,
            info if let Form::Image { data, address } = info.form => Some((address, data, pseudo)),
            _ => None,
        };
        let forms = (first.index()..).map_while(|index| sizes(Self::from_index(index)?));
        let fitting = forms.filter(|it| it.0 >= address && it.1 >= data && it.2.is_for(processor));
        fitting.min().map(|it| it.2)
    }
}
