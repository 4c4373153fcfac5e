//! LLVM's types, and where their parts lie in memory.

use gisel::Type;
use gisel::ir::{Align, Dialect};
use hashbrown::HashMap;
use std::ops::Range;

/// An LLVM type. Equal types are equal values; a named struct is its body.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ty {
    /// One that fits a register.
    Value(Type),
    Aggregate(u32),
    Void,
    Metadata,
    Opaque,
}

impl Ty {
    #[inline]
    pub fn is_sized(self) -> bool {
        matches!(self, Ty::Value(_) | Ty::Aggregate(_))
    }
}

/// What an aggregate is made of. All of its members are sized.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Members {
    Array { element: Ty, len: u64 },
    Struct { fields: Vec<Ty>, packed: bool },
}

/// Where one member of an aggregate is.
#[derive(Clone, Copy)]
pub struct Member {
    pub ty: Ty,
    pub offset: u64,
    /// How many registers the members before it take.
    pub first_part: u64,
}

/// One register of a flattened value.
#[derive(Clone, Copy)]
pub struct Part {
    pub ty: Type,
    pub offset: u64,
}

/// Sizes saturate; whatever uses one checks it against a limit.
#[derive(Clone, Copy)]
pub struct Size {
    /// With the padding that an array has between elements.
    pub bytes: u64,
    pub align: Align,
    pub parts: u64,
    pub depth: usize,
}

struct Aggregate {
    members: Members,
    size: Size,
    fields: Vec<Member>,
    /// Its place in the pool of parts, once a value has had this type.
    parts: Option<Range<usize>>,
}

pub struct Layouts {
    dialect: &'static Dialect,
    aggregates: Vec<Aggregate>,
    known: HashMap<Members, u32>,
    pub parts: Vec<Part>,
}

impl Layouts {
    pub fn new(dialect: &'static Dialect) -> Layouts {
        Layouts { dialect, aggregates: Vec::new(), known: HashMap::new(), parts: Vec::new() }
    }

    #[inline]
    pub fn size(&self, ty: Ty) -> Size {
        match ty {
            Ty::Value(ty) => {
                let align = self.dialect.abi_align(ty);
                Size { bytes: align_up(ty.bytes().into(), align), align, parts: 1, depth: 0 }
            }
            Ty::Aggregate(id) => self.aggregates[id as usize].size,
            _ => Size { bytes: 0, align: Align::ONE, parts: 0, depth: 0 },
        }
    }

    pub fn aggregate(&mut self, members: Members) -> Ty {
        if let Some(&id) = self.known.get(&members) {
            return Ty::Aggregate(id);
        }
        let mut size = self.size(Ty::Void);
        let mut placed = Vec::new();
        match &members {
            Members::Array { element, len } => {
                size = self.size(*element);
                size.bytes = size.bytes.saturating_mul(*len);
                size.parts = size.parts.saturating_mul(*len);
            }
            Members::Struct { fields, packed } => {
                for &ty in fields {
                    let field = self.size(ty);
                    let align = if *packed { Align::ONE } else { field.align };
                    let offset = align_up(size.bytes, align);
                    placed.push(Member { ty, offset, first_part: size.parts });
                    size = Size {
                        bytes: offset.saturating_add(field.bytes),
                        align: size.align.max(align),
                        parts: size.parts.saturating_add(field.parts),
                        depth: size.depth.max(field.depth),
                    };
                }
                size.bytes = align_up(size.bytes, size.align);
            }
        }
        size.depth += 1;
        let id = self.aggregates.len() as u32;
        self.known.insert(members.clone(), id);
        self.aggregates.push(Aggregate { members, size, fields: placed, parts: None });
        Ty::Aggregate(id)
    }

    pub fn members(&self, id: u32) -> &Members {
        &self.aggregates[id as usize].members
    }

    /// The member at `index`, if `ty` is an aggregate that has one.
    pub fn member(&self, ty: Ty, index: u64) -> Option<Member> {
        let Ty::Aggregate(id) = ty else { return None };
        let aggregate = &self.aggregates[id as usize];
        match aggregate.members {
            Members::Array { element, len } => {
                let size = self.size(element);
                (index < len).then(|| Member {
                    ty: element,
                    offset: size.bytes.saturating_mul(index),
                    first_part: size.parts.saturating_mul(index),
                })
            }
            Members::Struct { .. } => aggregate.fields.get(usize::try_from(index).ok()?).copied(),
        }
    }

    /// The place in `parts` of an aggregate's registers, whose number has been checked.
    pub fn flatten(&mut self, id: u32) -> Range<usize> {
        let mut work = Vec::new();
        loop {
            let top = work.last().copied().unwrap_or(id);
            if let Some(parts) = &self.aggregates[top as usize].parts {
                if work.pop().is_none() {
                    return parts.clone();
                }
                continue;
            }
            let waiting = work.len();
            work.extend(self.filled_members(top).filter_map(|member| match member.ty {
                Ty::Aggregate(inner) if self.aggregates[inner as usize].parts.is_none() => {
                    Some(inner)
                }
                _ => None,
            }));
            if work.len() == waiting {
                self.join_members(top);
            }
        }
    }

    /// The members that take registers.
    fn filled_members(&self, id: u32) -> impl Iterator<Item = Member> {
        let (whole, parts) = (Ty::Aggregate(id), self.aggregates[id as usize].size.parts);
        let members = (0..).map_while(move |index| self.member(whole, index));
        members.take_while(move |it| it.first_part < parts).filter(|it| self.size(it.ty).parts != 0)
    }

    /// Flattens an aggregate whose members are flattened.
    fn join_members(&mut self, id: u32) {
        let mut parts = Vec::new();
        for Member { ty, offset, .. } in self.filled_members(id) {
            match ty {
                Ty::Value(ty) => parts.push(Part { ty, offset }),
                Ty::Aggregate(inner) => {
                    let inner = self.aggregates[inner as usize].parts.clone().unwrap_or_default();
                    let moved = |part: &Part| Part { offset: part.offset + offset, ..*part };
                    parts.extend(self.parts[inner].iter().map(moved));
                }
                _ => {}
            }
        }
        self.aggregates[id as usize].parts = Some(self.parts.len()..self.parts.len() + parts.len());
        self.parts.extend(parts);
    }

    /// The type as LLVM spells it, for messages.
    pub fn describe(&self, ty: Ty) -> String {
        match ty {
            Ty::Value(ty) => describe_value(ty),
            Ty::Void => "void".into(),
            Ty::Metadata => "metadata".into(),
            Ty::Opaque => "opaque".into(),
            Ty::Aggregate(id) => match self.members(id) {
                Members::Array { len, .. } if self.size(ty).depth > 4 => format!("[{len} x ...]"),
                Members::Array { element, len } => format!("[{len} x {}]", self.describe(*element)),
                Members::Struct { fields, .. } if fields.len() > 6 || self.size(ty).depth > 3 => {
                    "{ ... }".into()
                }
                Members::Struct { fields, .. } => {
                    let fields: Vec<_> = fields.iter().map(|&ty| self.describe(ty)).collect();
                    format!("{{ {} }}", fields.join(", "))
                }
            },
        }
    }
}

fn describe_value(ty: Type) -> String {
    match ty {
        _ if ty.is_vector() => format!("<{} x {}>", ty.lanes(), describe_value(ty.element())),
        Type::F16 => "half".into(),
        Type::BF16 => "bfloat".into(),
        Type::F32 => "float".into(),
        Type::F64 => "double".into(),
        _ if ty.is_int() => ty.to_string(),
        _ if ty.space() == 0 => "ptr".into(),
        _ => format!("ptr addrspace({})", ty.space()),
    }
}

#[inline]
fn align_up(bytes: u64, align: Align) -> u64 {
    bytes.saturating_add(align.bytes() - 1) & !(align.bytes() - 1)
}
