//! Types and classes of types: the sets that the checks reason with, and the tests that code runs.

use crate::types::{Element, Family, Type};
use std::ops::{BitAnd, BitOr, Not};

/// Integers of this many bits and more are not told apart.
const WIDEST: u32 = 120;
const F16: u32 = WIDEST + 1;
const BF16: u32 = WIDEST + 2;
const F32: u32 = WIDEST + 3;
const F64: u32 = WIDEST + 4;
const POINTER: u32 = WIDEST + 5;
const INTS: u128 = span(1, WIDEST);

/// The widths that a machine's word may have.
pub(super) const WORDS: [u32; 2] = [32, 64];

/// Stands for the tested type in [`Class::test`].
const SUBJECT: &str = "§";

const fn span(first: u32, last: u32) -> u128 {
    (2 << last) - (1 << first)
}

/// For each of [`WORDS`], a bit for each element type of scalars, and the same of vectors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct TypeSet([[u128; 2]; 2]);

impl TypeSet {
    pub const ALL: TypeSet = TypeSet::elements(span(1, POINTER));
    pub const NONE: TypeSet = TypeSet::elements(0);
    pub const TRUTHS: TypeSet = TypeSet::elements(1 << 1);

    const fn elements(bits: u128) -> TypeSet {
        TypeSet([[bits; 2]; 2])
    }

    fn scalars(for_word: impl Fn(u32) -> u128) -> TypeSet {
        TypeSet(WORDS.map(|word| [for_word(word), 0]))
    }

    pub fn of_family(family: Option<Family>) -> TypeSet {
        match family {
            Some(Family::Int) => TypeSet::elements(INTS),
            Some(Family::Float) => TypeSet::elements(span(F16, F64)),
            Some(Family::Pointer) => TypeSet::elements(1 << POINTER),
            None => TypeSet::ALL,
        }
    }

    /// All types of a machine with this word.
    pub fn for_word(bits: u32) -> TypeSet {
        TypeSet(WORDS.map(|word| [if word == bits { span(1, POINTER) } else { 0 }; 2]))
    }

    /// The types that are the word.
    pub fn word() -> TypeSet {
        TypeSet::scalars(|word| 1 << word)
    }

    pub fn is_empty(self) -> bool {
        self == TypeSet::NONE
    }

    fn zip(self, other: TypeSet, join: fn(u128, u128) -> u128) -> TypeSet {
        TypeSet([0, 1].map(|word| [0, 1].map(|it| join(self.0[word][it], other.0[word][it]))))
    }
}

impl BitAnd for TypeSet {
    type Output = TypeSet;
    fn bitand(self, other: TypeSet) -> TypeSet {
        self.zip(other, u128::bitand)
    }
}

impl BitOr for TypeSet {
    type Output = TypeSet;
    fn bitor(self, other: TypeSet) -> TypeSet {
        self.zip(other, u128::bitor)
    }
}

impl Not for TypeSet {
    type Output = TypeSet;
    fn not(self) -> TypeSet {
        self.zip(TypeSet::ALL, |own, all| !own & all)
    }
}

/// What may follow a `:` in a pattern.
#[derive(Clone)]
pub(super) struct Class {
    pub types: TypeSet,
    test: String,
    /// Its one member, as Rust, if it has just one.
    pub member: Option<String>,
}

impl Class {
    fn new(types: TypeSet, test: impl Into<String>) -> Class {
        Class { types, test: test.into(), member: None }
    }

    fn single(types: TypeSet, member: String) -> Class {
        Class { types, test: format!("{SUBJECT} == {member}"), member: Some(member) }
    }

    /// The class that a word names without being declared.
    pub fn built_in(name: &str) -> Option<Class> {
        let family = |family, test| Class::new(TypeSet::of_family(Some(family)), test);
        let beside_word = |operator: &str, for_word: fn(u32) -> u128| {
            let test = format!("is_scalar_int(§) && §.bits() {operator} b.word_type().bits()");
            Class::new(TypeSet::scalars(for_word), format!("({test})"))
        };
        Some(match name {
            "int" => family(Family::Int, "§.is_int()"),
            "float" => family(Family::Float, "§.is_float()"),
            "ptr" => family(Family::Pointer, "§.is_pointer()"),
            "vector" => Class::new(!TypeSet::scalars(|_| u128::MAX), "§.is_vector()"),
            "word" => Class::single(TypeSet::word(), "b.word_type()".into()),
            "subword" => beside_word("<", |word| span(1, word - 1)),
            "multiword" => beside_word(">", |word| span(word + 1, WIDEST)),
            _ => return Class::concrete(name).or(Class::range(name)).or(Class::vectors(name)),
        })
    }

    fn concrete(name: &str) -> Option<Class> {
        let ty = Type::parse(name, &[])?;
        let (bit, element) = match (ty.element, ty.element_bits) {
            (Element::Int, bits @ ..WIDEST) => (bits, format!("Type::int({bits})")),
            (Element::BFloat, _) => (BF16, "Type::BF16".into()),
            (Element::Float, 16) => (F16, "Type::F16".into()),
            (Element::Float, 32) => (F32, "Type::F32".into()),
            (Element::Float, _) => (F64, "Type::F64".into()),
            _ => return None,
        };
        Some(match ty.lanes {
            Some(lanes) => {
                Class::single(TypeSet([[0, 1 << bit]; 2]), format!("{element}.times({lanes})"))
            }
            None => Class::single(TypeSet::scalars(|_| 1 << bit), element),
        })
    }

    /// `i2..i31`: scalar integers, with both ends included.
    fn range(name: &str) -> Option<Class> {
        let (first, last) = name.strip_prefix('i')?.split_once("..i")?;
        let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
        let test = format!("(is_scalar_int(§) && ({first}..={last}).contains(&§.bits()))");
        (1 <= first && first <= last && last < WIDEST)
            .then(|| Class::new(TypeSet::scalars(|_| span(first, last)), test))
    }

    /// `vNi8`: vectors of any length.
    fn vectors(name: &str) -> Option<Class> {
        let element = Class::concrete(name.strip_prefix("vN")?)?;
        let test = format!("(§.is_vector() && §.element() == {})", element.member?);
        Some(Class::new(TypeSet(element.types.0.map(|[scalars, _]| [0, scalars])), test))
    }

    pub fn with(&self, other: &Class) -> Class {
        Class::new(self.types | other.types, format!("({} || {})", self.test, other.test))
    }

    pub fn without(&self, other: &Class) -> Class {
        Class::new(self.types & !other.types, format!("({} && !({}))", self.test, other.test))
    }

    /// The Rust that tests the type `subject`.
    pub fn test(&self, subject: &str) -> String {
        self.test.replace(SUBJECT, subject)
    }
}
