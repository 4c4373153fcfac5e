//! Values, with the bits that are left open and the elements that are poison.

use crate::logic::float::Float;
use crate::logic::{Assignment, Term};
use gisel::Type;

/// One element.
#[derive(Clone, Copy, PartialEq)]
pub struct Lane {
    /// One of the results that are allowed.
    pub bits: Term,
    /// The bits that may as well be others.
    pub free: Term,
    pub poison: Term,
}

impl From<Term> for Lane {
    fn from(bits: Term) -> Lane {
        Lane { bits, free: bits.number(0), poison: Term::truth(false) }
    }
}

impl Lane {
    pub fn undefined(width: u32) -> Lane {
        Lane::from(Term::constant(width, 0)).freed_if(Term::truth(true))
    }

    pub fn freed_if(self, condition: Term) -> Lane {
        Lane { free: self.free | condition.extend(self.bits.width(), true), ..self }
    }

    pub fn poisoned_if(self, condition: Term) -> Lane {
        Lane { poison: self.poison | condition, ..self }
    }

    /// For a function that only moves bits, and brings in zeros.
    pub fn moved(self, function: impl Fn(Term) -> Term) -> Lane {
        Lane { bits: function(self.bits), free: function(self.free), ..self }
    }

    /// Any one of the results that are allowed.
    pub fn settled(self) -> Lane {
        if self.free.value() == Some(0) {
            return self;
        }
        let bits = self.bits & !self.free | Term::fresh(self.bits.width()) & self.free;
        Lane::from(bits).poisoned_if(self.poison)
    }
}

#[derive(Clone, PartialEq)]
pub struct Value {
    pub ty: Type,
    pub lanes: Vec<Lane>,
}

impl Value {
    /// From all its bits, end to end.
    pub fn new(ty: Type, whole: impl Into<Lane>) -> Value {
        let (whole, width): (Lane, _) = (whole.into(), ty.element_bits());
        let lane = |index| whole.moved(|bits| bits.field(index * width, width));
        Value { ty, lanes: (0..ty.lanes()).map(lane).collect() }
    }

    pub fn splat(ty: Type, element: Term) -> Value {
        Value { ty, lanes: vec![element.into(); ty.lanes() as usize] }
    }

    pub fn whole(&self) -> Lane {
        let (bits, free) =
            (self.lanes.iter().map(|it| it.bits), self.lanes.iter().map(|it| it.free));
        let poison = Term::any(self.lanes.iter().map(|it| it.poison));
        Lane { bits: Term::join(bits), free: Term::join(free), poison }
    }

    pub fn bits(&self) -> Term {
        Term::join(self.lanes.iter().map(|it| it.bits))
    }

    pub fn reinterpreted(&self, ty: Type) -> Value {
        match ty.lanes() == self.ty.lanes() {
            true => Value { ty, lanes: self.lanes.clone() },
            false => Value::new(ty, self.whole()),
        }
    }

    pub fn map(&self, function: impl FnMut(Lane) -> Lane) -> Value {
        Value { ty: self.ty, lanes: self.lanes.iter().copied().map(function).collect() }
    }

    /// Whether `other` may stand for this. A NaN whose payload is free must still be a NaN.
    pub fn allows(&self, other: &Value) -> Term {
        let ty = self.ty.element();
        Term::all(self.lanes.iter().zip(&other.lanes).map(|(own, other)| {
            let mut agrees = (own.bits & !own.free).equals(other.bits & !own.free);
            if ty.is_float() {
                let [is_nan, stays_nan] = [own, other].map(|it| Float::new(ty, it.bits).is_nan());
                agrees = agrees & (!is_nan | stays_nan);
            }
            own.poison | !other.poison & (own.bits.equals(other.bits) | agrees)
        }))
    }

    pub fn show(&self, assignment: &mut Assignment) -> String {
        let lane = |lane: &Lane| match (assignment.of(lane.bits), assignment.of(lane.free)) {
            _ if assignment.holds(lane.poison) => "poison".into(),
            (bits, 0) => format!("{bits:#x}"),
            (bits, free) => format!("{bits:#x} (but for {free:#x})"),
        };
        format!("{} {}", self.ty, self.lanes.iter().map(lane).collect::<Vec<_>>().join(", "))
    }
}
