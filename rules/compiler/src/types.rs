//! Types, banks, and the inference of types within one pattern or example.

use crate::error::Result;
use std::collections::BTreeSet;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Element {
    Int,
    Float,
    BFloat,
    Pointer(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Type {
    pub element: Element,
    pub element_bits: u32,
    /// `None` for a scalar.
    pub lanes: Option<u32>,
}

pub(crate) type Types = BTreeSet<Type>;

impl Type {
    pub const fn int(bits: u32) -> Type {
        Type { element: Element::Int, element_bits: bits, lanes: None }
    }

    pub fn parse(name: &str, spaces: &[(String, u32)]) -> Option<Type> {
        let size = |digits: &str| digits.parse().ok().filter(|size| (1..=1024).contains(size));
        let (lanes, scalar) = match name.strip_prefix('v') {
            Some(rest) => {
                let (digits, scalar) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
                (Some(size(digits)?), scalar)
            }
            None => (None, name),
        };
        let (element, element_bits) = match scalar.split_at_checked(1)? {
            ("i", digits) => (Element::Int, size(digits)?),
            ("f", digits @ ("16" | "32" | "64")) => (Element::Float, size(digits)?),
            ("b", "f16") => (Element::BFloat, 16),
            ("p", digits) => {
                let space: u8 = digits.parse().ok()?;
                (Element::Pointer(space), spaces.get(usize::from(space))?.1)
            }
            _ => return None,
        };
        Some(Type { element, element_bits, lanes })
    }

    pub fn bits(self) -> u32 {
        self.element_bits * self.lanes.unwrap_or(1)
    }

    /// A constant expression for it as a `gisel::Type`.
    pub fn to_rust(self) -> String {
        let element = match self.element {
            Element::Int => format!("Type::int({})", self.element_bits),
            Element::Float => format!("Type::F{}", self.element_bits),
            Element::BFloat => "Type::BF16".into(),
            Element::Pointer(space) => format!("Type::pointer({space}, {})", self.element_bits),
        };
        element + &self.lanes.map(|lanes| format!(".times({lanes})")).unwrap_or_default()
    }

    pub fn family(self) -> Family {
        match self.element {
            Element::Int => Family::Int,
            Element::Float | Element::BFloat => Family::Float,
            Element::Pointer(_) => Family::Pointer,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(lanes) = self.lanes {
            write!(f, "v{lanes}")?;
        }
        match self.element {
            Element::Int => write!(f, "i{}", self.element_bits),
            Element::Float => write!(f, "f{}", self.element_bits),
            Element::BFloat => f.write_str("bf16"),
            Element::Pointer(space) => write!(f, "p{space}"),
        }
    }
}

/// "a", "a or b", "a, b or c".
pub(crate) fn alternatives(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} or {last}", items.join(", ")) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Bank {
    Scalar,
    Vector,
    Mask,
}

pub(crate) type Banks = BTreeSet<Bank>;

impl Bank {
    pub const ALL: [Bank; 3] = [Bank::Scalar, Bank::Vector, Bank::Mask];

    pub fn parse(letters: &str) -> Result<Banks> {
        let bank = |letter| "svm".find(letter).map(|index| Bank::ALL[index]);
        let banks: Option<Banks> = letters.chars().map(bank).collect();
        banks.ok_or_else(|| format!("`@{letters}` is not made of the banks `s`, `v` and `m`"))
    }

    pub fn name(self) -> &'static str {
        ["scalar", "vector", "mask"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Int,
    Float,
    Pointer,
}

/// What is known of a type.
#[derive(Clone, Default)]
pub(crate) struct Bound {
    pub family: Option<Family>,
    pub types: Option<Types>,
}

impl Bound {
    pub fn of(types: Types) -> Bound {
        Bound { family: None, types: Some(types) }
    }

    fn meet(&self, other: &Bound) -> Result<Bound> {
        let family = self.family.or(other.family);
        let mut types = match (&self.types, &other.types) {
            (Some(one), Some(other)) => Some(one & other),
            (one, other) => one.clone().or_else(|| other.clone()),
        };
        if let (Some(types), Some(family)) = (&mut types, family) {
            types.retain(|ty| ty.family() == family);
        }
        if other.family.is_some() && other.family != family || types == Some(Types::new()) {
            return Err(format!("would have to be both {self} and {other}"));
        }
        Ok(Bound { family, types })
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match (&self.types, self.family) {
            (Some(types), _) => alternatives(types),
            (None, Some(family)) => ["an integer", "a float", "a pointer"][family as usize].into(),
            (None, None) => "any type".into(),
        })
    }
}

/// A type that is being inferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Var(usize);

#[derive(Clone, Default)]
pub(crate) struct Inference {
    /// For each variable, which bound it shares.
    class: Vec<usize>,
    bounds: Vec<Bound>,
}

impl Inference {
    pub fn fresh(&mut self, bound: Bound) -> Var {
        self.class.push(self.bounds.len());
        self.bounds.push(bound);
        Var(self.class.len() - 1)
    }

    pub fn bound(&self, var: Var) -> &Bound {
        &self.bounds[self.class[var.0]]
    }

    pub fn types(&self, var: Var) -> Option<&Types> {
        self.bound(var).types.as_ref()
    }

    /// The type, if only one is possible.
    pub fn single(&self, var: Var) -> Option<Type> {
        self.types(var).filter(|types| types.len() == 1)?.first().copied()
    }

    /// The width, if all possible types agree on it.
    pub fn bits(&self, var: Var) -> Option<u32> {
        let mut widths = self.types(var)?.iter().map(|ty| ty.bits());
        widths.next().filter(|&first| widths.all(|bits| bits == first))
    }

    pub fn narrow(&mut self, var: Var, bound: &Bound) -> Result<()> {
        self.bounds[self.class[var.0]] = self.bound(var).meet(bound)?;
        Ok(())
    }

    pub fn unify(&mut self, one: Var, other: Var) -> Result<()> {
        self.narrow(one, &self.bound(other).clone())?;
        let (kept, dropped) = (self.class[one.0], self.class[other.0]);
        self.class.iter_mut().filter(|class| **class == dropped).for_each(|class| *class = kept);
        Ok(())
    }
}
