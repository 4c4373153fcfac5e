//! The synchronization scopes, and what each means.

use gisel::ir::Scope;

/// The threads that an access synchronizes with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Wave,
    Group,
    Agent,
    System,
}

/// What a scope means.
#[derive(Clone, Copy)]
pub struct ScopeInfo {
    pub reach: Reach,
    /// It orders every address space, not only that of the access.
    pub orders_all: bool,
}

const fn all_spaces(reach: Reach) -> ScopeInfo {
    ScopeInfo { reach, orders_all: true }
}

const fn one_space(reach: Reach) -> ScopeInfo {
    ScopeInfo { reach, orders_all: false }
}

/// A [`Scope`] is an index into this.
const SCOPES: [(&str, ScopeInfo); 12] = [
    ("singlethread", all_spaces(Reach::Wave)),
    ("", all_spaces(Reach::System)),
    ("agent", all_spaces(Reach::Agent)),
    ("workgroup", all_spaces(Reach::Group)),
    ("wavefront", all_spaces(Reach::Wave)),
    ("one-as", one_space(Reach::System)),
    ("agent-one-as", one_space(Reach::Agent)),
    ("workgroup-one-as", one_space(Reach::Group)),
    ("wavefront-one-as", one_space(Reach::Wave)),
    ("singlethread-one-as", one_space(Reach::Wave)),
    // No processor here has clusters of work-groups.
    ("cluster", all_spaces(Reach::Agent)),
    ("cluster-one-as", one_space(Reach::Agent)),
];

pub const NAMES: [&str; SCOPES.len()] = {
    let (mut names, mut index) = ([""; SCOPES.len()], 0);
    while index < SCOPES.len() {
        names[index] = SCOPES[index].0;
        index += 1;
    }
    names
};

/// Those that reach no further than a work-group.
pub const WITHIN_GROUP: [Scope; 6] = {
    let (mut scopes, mut count, mut index) = ([Scope::SYSTEM; 6], 0, 0);
    while index < SCOPES.len() {
        if matches!(SCOPES[index].1.reach, Reach::Wave | Reach::Group) {
            scopes[count] = Scope(index as u8);
            count += 1;
        }
        index += 1;
    }
    assert!(count == scopes.len());
    scopes
};

impl ScopeInfo {
    /// A fence in selected MIR may have any number, and an unknown one orders everything.
    pub fn of(scope: Scope) -> ScopeInfo {
        SCOPES.get(usize::from(scope.0)).map_or(all_spaces(Reach::System), |row| row.1)
    }
}
