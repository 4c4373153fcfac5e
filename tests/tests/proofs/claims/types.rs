//! The types that a rule is proved for.

use super::{Case, Result};
use crate::book::{Kind, named_type};
use gisel::ir::{Shape, Type};
use gisel_amdgpu::target::dialect::DIALECT;

const SAMPLE_WIDTHS: [u32; 5] = [1, 8, 13, 32, 64];
const FLOATS: [Type; 4] = [Type::F16, Type::BF16, Type::F32, Type::F64];
const VECTORS: [Type; 4] =
    [Type::I16.times(2), Type::F16.times(2), Type::I8.times(4), Type::I8.times(6)];
const VECTOR_WIDTHS: [u32; 4] = [8, 9, 16, 32];

/// The types that the letters of one signature have been given.
#[derive(Default)]
pub struct Letters(Vec<(Shape, Type)>);

impl Letters {
    pub fn get(&self, shape: Shape) -> Option<Type> {
        match shape {
            Shape::Is(ty) => Some(ty),
            _ => self.0.iter().find(|it| it.0 == shape).map(|it| it.1),
        }
    }

    /// Says whether the type fits.
    pub fn set(&mut self, shape: Shape, ty: Type) -> bool {
        if !matches!(shape, Shape::B | Shape::Words(_)) {
            self.0.push((shape, ty));
        }
        fits(shape, ty) && self.get(shape).is_none_or(|first| first == ty)
    }
}

pub fn fits(shape: Shape, ty: Type) -> bool {
    match shape {
        Shape::I | Shape::J => ty.is_int(),
        Shape::F | Shape::G => ty.is_float(),
        Shape::P | Shape::Q => ty.is_pointer(),
        Shape::B => ty.element() == Type::I1,
        Shape::V => ty.is_vector(),
        Shape::E => !ty.is_vector(),
        Shape::Is(own) => ty == own,
        Shape::Words(words) => ty.bits().div_ceil(32) == words,
        _ => true,
    }
}

impl Case<'_> {
    pub(super) fn word(&mut self) -> u32 {
        if self.word.is_none() {
            let is_amdgpus = self.rule.set.starts_with("amdgpu");
            self.word = self.choose(if is_amdgpus { &[32][..] } else { &[32, 64] }).ok();
        }
        self.word.expect("there is a word")
    }

    pub(super) fn is_in(&mut self, ty: Type, class: &str) -> bool {
        if let Some(words) = self.rule.book().classes.get(class) {
            return words.iter().fold(
                false,
                |is_in, (removes, word)| if self.is_in(ty, word) { !removes } else { is_in },
            );
        }
        let is_scalar_int = ty.is_int() && !ty.is_vector();
        match class {
            "T" => ty == self.root,
            "int" => ty.is_int(),
            "float" => ty.is_float(),
            "ptr" => ty.is_pointer(),
            "vector" => ty.is_vector(),
            "vNi8" => ty.is_vector() && ty.element() == Type::I8,
            "word" => is_scalar_int && ty.bits() == self.word(),
            "subword" => is_scalar_int && ty.bits() < self.word(),
            "multiword" => is_scalar_int && ty.bits() > self.word(),
            _ if let Some((least, most)) = class.split_once("..") => {
                let [least, most] = [least, most].map(|it| named_type(it).expect(class).bits());
                is_scalar_int && (least..=most).contains(&ty.bits())
            }
            _ => ty == named_type(class).expect(class),
        }
    }

    /// The first integer takes every width. A second takes that one or a few others, and the rest
    /// take one of those two.
    fn integers(&self, is_amount: bool) -> Vec<u32> {
        let mut widths = match self.widths[..] {
            [] if self.setting.takes_every_width => (1..=64).collect(),
            [] => SAMPLE_WIDTHS.to_vec(),
            [first] if is_amount && !SAMPLE_WIDTHS.contains(&first) => vec![first, 32],
            [first] if is_amount && !self.setting.takes_every_width => vec![first, 32],
            [first] => vec![first, 1, 8, 32, 64],
            _ => self.widths[..2].to_vec(),
        };
        widths.sort();
        widths.dedup();
        widths
    }

    /// Some type of that shape and class, with so many elements if that is given.
    pub(super) fn choose_type(
        &mut self,
        shape: Shape,
        class: Option<&str>,
        lanes: Option<u32>,
        is_amount: bool,
    ) -> Result<Type> {
        let pointers =
            |spaces: &[u8]| spaces.iter().filter_map(|&it| DIALECT.pointer(it)).collect::<Vec<_>>();
        let exact = if class == Some("T") { Some(self.root) } else { class.and_then(named_type) };
        let all = match (exact, lanes) {
            (Some(ty), _) => vec![ty],
            _ if self.rule.kind == Kind::Selection => [
                &[Type::I32, Type::I64][..],
                &FLOATS,
                &VECTORS[..2],
                &pointers(&[0, 1, 2, 3, 4, 5, 6]),
            ]
            .concat(),
            (_, Some(lanes @ 2..)) => VECTOR_WIDTHS
                .map(Type::int)
                .iter()
                .chain(&FLOATS)
                .map(|it| it.times(lanes))
                .collect(),
            _ => {
                let integers = self.integers(is_amount).into_iter().map(Type::int).collect();
                [integers, FLOATS.into(), pointers(&[0, 3]), VECTORS.into()].concat()
            }
        };
        let mut options = Vec::new();
        for ty in all {
            if fits(shape, ty)
                && lanes.is_none_or(|it| it == ty.lanes())
                && class.is_none_or(|it| self.is_in(ty, it))
            {
                options.push(ty);
            }
        }
        let ty = self.choose(&options)?;
        if exact.is_none() && ty.is_int() && !ty.is_vector() {
            self.widths.push(ty.bits());
        }
        Ok(ty)
    }
}
