//! Random types, and data that is rich in edge cases.

use super::{Generator, pointer};
use gisel::Type;
use gisel::ir::Kind;
use gisel_amdgpu::target::dialect::space;
use gisel_interp::Format;

pub const FLOATS: [Type; 4] = [Type::F32, Type::F16, Type::F64, Type::BF16];

impl Generator<'_, '_> {
    pub(super) fn int_element(&mut self) -> Type {
        Type::int(match self.below(32) {
            0..20 => self.pick(&[32, 8, 16, 64, 8, 1]),
            20..29 => 1 + self.below(64),
            29 => self.pick(&[128, 96, 24, 48]),
            _ if self.one_in(24) => 1 + self.below(1024),
            _ => 65 + self.below(96),
        })
    }

    pub(super) fn pointer_element(&mut self) -> Type {
        pointer(self.pick(&[
            space::GLOBAL,
            space::FLAT,
            space::LOCAL,
            space::CONSTANT,
            space::PRIVATE,
        ]))
    }

    pub(super) fn any_element(&mut self) -> Type {
        match self.below(8) {
            0..5 => self.int_element(),
            5 | 6 => self.pick(&FLOATS),
            _ => self.pointer_element(),
        }
    }

    /// A number of elements. Great numbers are rare, and of narrow elements only.
    pub(super) fn lane_count(&mut self, element: Type) -> u32 {
        let (lanes, most_bits) = match self.below(16) {
            0..12 => (self.pick(&[2, 3, 4, 1]), 1024),
            12..15 => (1 + self.below(9), 512),
            _ if self.one_in(64) => (1 + self.below(1024), 8192),
            _ => (1 + self.below(34), 1024),
        };
        lanes.min(most_bits / element.element_bits()).max(1)
    }

    /// A type of elements from `fresh`, or more often that of an earlier value that `suits`.
    pub(super) fn choose_type(
        &mut self,
        suits: impl Fn(Type) -> bool,
        fresh: impl Fn(&mut Self) -> Type,
    ) -> Type {
        let earlier: Vec<Type> =
            self.known.iter().map(|known| self.ty(known.reg)).filter(|&ty| suits(ty)).collect();
        if !earlier.is_empty() && !self.one_in(4) {
            return self.pick(&earlier);
        }
        let element = fresh(self);
        if suits(element) && self.below(5) < 2 {
            element
        } else {
            element.times(self.lane_count(element))
        }
    }

    pub(super) fn any_type(&mut self) -> Type {
        self.choose_type(|_| true, Self::any_element)
    }

    /// A type with that many bits, and no pointer.
    pub(super) fn type_of_size(&mut self, bits: u32) -> Option<Type> {
        let fits = |width: u32| bits.is_multiple_of(width) && bits / width <= 1024;
        let ints = (1..=bits.min(1024)).filter(|&width| fits(width) && (width >= 8 || bits <= 64));
        let floats = FLOATS.into_iter().filter(|float| fits(float.bits()));
        let elements: Vec<Type> = ints.map(Type::int).chain(floats).collect();
        let element = (!elements.is_empty()).then(|| self.pick(&elements))?;
        Some(if element.bits() == bits && !self.one_in(8) {
            element
        } else {
            element.times(bits / element.bits())
        })
    }
}

/// The bits of one element of `ty`, in words from the low end. Those past its width mean nothing.
pub fn element(ty: Type, rng: &mut fastrand::Rng) -> Vec<u64> {
    if matches!(ty.kind(), Kind::Float | Kind::BFloat) {
        return vec![float(Format::of(ty), rng)];
    }
    let width = ty.element_bits();
    let mut words: Vec<u64> = (0..width.div_ceil(64)).map(|_| rng.u64(..)).collect();
    let below = |count: u32, index: usize| {
        u64::MAX.unbounded_shr((64 * (index as u32 + 1)).saturating_sub(count))
    };
    let (kind, place, small) =
        (rng.u32(0..8), rng.u32(0..=width), rng.u64(0..=u64::from(width) + 1));
    let invert = if rng.u32(0..3) == 0 { u64::MAX } else { 0 };
    for (index, word) in words.iter_mut().enumerate() {
        *word = invert
            ^ match kind {
                0 if index == 0 => small,
                1 if index == 0 => small % 3,
                0 | 1 => 0,
                2 => below(width - 1, index),
                3 => below(place, index),
                4 => below(place, index) ^ below(place + 1, index),
                5 => *word & below(place, index),
                _ => *word,
            };
    }
    words
}

fn float(format: Format, rng: &mut fastrand::Rng) -> u64 {
    let (infinity, least_normal) = (format.infinity(), 1 << format.fraction_bits);
    let magnitude = match rng.u32(0..8) {
        0 => {
            let nans = [infinity | format.quiet_bit(), infinity | 1];
            let edges =
                [0, 0, 1, least_normal - 1, least_normal, infinity - 1, infinity, nans[0], nans[1]];
            edges[rng.usize(..edges.len())]
        }
        1 => format.encode(f64::from(rng.u32(0..40)) / 2.0),
        2 => format.encode(2f64.powi(rng.i32(-2..66))) + rng.u64(0..3) - 1,
        3 | 4 => format.encode(rng.f64() * 2f64.powi(rng.i32(-4..9))),
        5 => rng.u64(..infinity) & u64::MAX << rng.u32(0..format.fraction_bits),
        _ => rng.u64(..infinity),
    };
    magnitude | if rng.u32(0..3) == 0 { format.sign_bit() } else { 0 }
}

/// A random value of `ty`, as a store would leave it.
pub fn data(ty: Type, rng: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = vec![0; ty.bytes() as usize];
    let width = ty.element_bits() as usize;
    for lane in 0..ty.lanes() as usize {
        let words = element(ty, rng);
        for bit in 0..width {
            let position = lane * width + bit;
            bytes[position / 8] |= ((words[bit / 64] >> (bit % 64) & 1) as u8) << (position % 8);
        }
    }
    bytes
}
