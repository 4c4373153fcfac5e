//! The pseudos of image operations. LLVM has one for each size of data and of address, and for each
//! way to give the address. Only one way for each size is kept.

use super::memory::{ADDRESS, BASE, DATA, SOFFSET};
use super::{Builder, Form, Place, TUPLES, Word};
use crate::family::Family;
use crate::image_traits::{ImageDim, ImageTraits};
use crate::table::{Edition, Row};
use crate::traits::Traits;
use std::collections::BTreeSet;

const ADDRESSES: [Word; 5] = ["vaddr0", "vaddr1", "vaddr2", "vaddr3", "vaddr4"];

/// Each form that has no size, with its sizes.
pub fn forms(row: &Row, edition: &Edition) -> Vec<(Form, Vec<Form>)> {
    let start = Builder::new(row, edition.family, edition.traits);
    let is_modern = edition.family >= Family::Gfx10;
    let data: &[u8] = match row.access.atomic {
        Some("cmp_swap") => &[2, 4],
        Some(_) => &[1, 2],
        None if row.defs.is_empty() => &[1, 2, 3, 4],
        None if row.image.contains(ImageTraits::GATHER) => &[2, 4, 5][usize::from(!is_modern)..],
        None => &[1, 2, 3, 4, 5],
    };
    let mut kinds = vec![("", !row.defs.is_empty(), data)];
    if row.access.atomic.is_some() {
        kinds.push(("_NORTN", false, data));
    } else if start.samples()
        && is_modern
        && !row.image.intersects(ImageTraits::GATHER | ImageTraits::NO_D16)
    {
        kinds.push(("_nortn", false, &[0]));
    }
    let addresses = start.address_sizes();
    let of_kind = |(suffix, returns, data): (&str, bool, &[u8])| {
        let start = start.clone().suffix(suffix);
        let sizes = data.iter().flat_map(|&data| addresses.iter().map(move |&it| (data, it)));
        let sized = sizes.map(|sizes| start.clone().sized(edition.encoding, returns, sizes).form);
        (start.clone().any_size(returns).form, sized.collect())
    };
    kinds.into_iter().map(of_kind).collect()
}

impl Builder<'_> {
    fn samples(&self) -> bool {
        self.row.srcs.len() > SOFFSET
    }

    fn address_sizes(&self) -> BTreeSet<u8> {
        let (traits, family) = (self.row.image, self.family);
        // gfx90a wants even a lone register to be even, which only a pair can ask for.
        let least = if family == Family::Gfx90a { 2 } else { 1 };
        let size = |dim, a16| traits.address_dwords(dim, a16, family >= Family::Gfx10).max(least);
        let dims = ImageDim::ALL.into_iter().filter(|&dim| traits.takes(dim, self.samples()));
        dims.flat_map(|dim| [size(dim, false), size(dim, family >= Family::Gfx9)]).collect()
    }

    /// The result and the data. An atomic's share their registers.
    fn texel(self, returns: bool, dwords: u8) -> Self {
        let mut this = self.when(returns, |this| this.def(0)).source("vdata", DATA);
        for (index, operand) in this.form.operands.iter_mut().enumerate() {
            (operand.ty, operand.tied) = (TUPLES[usize::from(dwords) - 1], index == 1);
        }
        this
    }

    fn descriptors(self) -> Self {
        self.source("srsrc", BASE).source("ssamp", SOFFSET)
    }

    fn any_size(self, returns: bool) -> Self {
        let this = self.kind("AnyImage").texel(returns, 1).descriptors();
        ["dmask", "dim", "flags", "cpol"].into_iter().fold(this, |this, name| this.field(name, 0))
    }

    fn sized(self, encoding: &str, returns: bool, (data, address): (u8, u8)) -> Self {
        let (row, family) = (self.row, self.family);
        let operands = match family {
            Family::Gfx10 if usize::from(address) > ADDRESSES.len() => 1,
            Family::Gfx10 | Family::Gfx11 => address.min(5),
            Family::Gfx12 => address.min(4),
            _ => 1,
        };
        let separate = if operands > 1 && family < Family::Gfx12 { "_nsa" } else { "" };
        let generation = match family {
            Family::Gfx6 | Family::Gfx7 if row.access.atomic.is_some() => "_si".into(),
            Family::Gfx8 | Family::Gfx9 if row.access.atomic.is_some() => "_vi".into(),
            _ if family <= Family::Gfx9 => String::new(),
            _ => format!("_{}", family.name()),
        };
        let data_size = if data == 0 { String::new() } else { format!("_V{data}") };
        let mut this = self
            .suffix(&format!("{data_size}_V{address}{separate}{generation}"))
            .kind(format!("Image {{ data: {data}, address: {address} }}").leak())
            .when(data > 0, |this| this.texel(returns, data));
        for index in 0..operands {
            let dwords = if index + 1 == operands { address - index } else { 1 };
            let name = if operands == 1 { "vaddr" } else { ADDRESSES[usize::from(index)] };
            let place = if index == 0 { Place::Source(ADDRESS) } else { Place::Named };
            this = this.push(name, "Vgpr", TUPLES[usize::from(dwords) - 1], place);
        }
        // Before gfx10, LLVM has one operand for `r128` and `a16`, which share a bit.
        let fields = match family {
            Family::Gfx12 if encoding == "mimg" => "dmask dim cpol r128 a16 tfe d16",
            _ if family >= Family::Gfx10 => "dmask dim unorm cpol r128 a16 tfe lwe d16",
            Family::Gfx90a => "dmask unorm cpol a16 lwe da d16",
            _ => "dmask unorm cpol a16 tfe lwe da d16",
        };
        // GLC is what makes the hardware return the old value.
        let glc = returns && this.has(Traits::STORES);
        let fields = fields.split(' ');
        fields
            .filter(|&name| name != "d16" || !row.image.contains(ImageTraits::NO_D16))
            .fold(this.descriptors(), |this, name| this.field(name, (name == "cpol" && glc).into()))
    }
}
