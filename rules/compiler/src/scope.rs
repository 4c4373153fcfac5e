//! The names that rules can use: the target's, and those that the files declare.

use crate::error::{Errors, Result, Site};
use crate::opcodes::{self, Opcode};
use crate::syntax::{Clause, Fragment, Hook, Role, Statement};
use crate::types::{Type, Types};
use crate::{Instruction, Target};
use std::collections::{BTreeMap, BTreeSet};

const DEFAULT_PRIORITY: &str = "default";
/// The length of `gisel::select::Outputs`.
pub(crate) const MAX_OUTPUTS: usize = 4;

type Lists<'a> = BTreeMap<&'a str, &'a [String]>;

pub(crate) struct Scope<'a> {
    pub target: &'a Target,
    /// If not, every value is in the scalar bank, and rules need not say so.
    pub has_lanes: bool,
    pub opcodes: BTreeMap<String, Opcode>,
    pub instructions: BTreeMap<&'a str, &'a Instruction>,
    /// A hook's number is its place here.
    pub hooks: Vec<&'a Hook>,
    classes: Lists<'a>,
    space_lists: Lists<'a>,
    fragments: BTreeMap<&'a str, &'a Fragment>,
    /// For each priority, all that are below it.
    priorities: BTreeMap<&'a str, BTreeSet<&'a str>>,
}

/// What a fragment asks of a memory access. `None` is a check that it does not name.
#[derive(Default)]
pub(crate) struct Access {
    pub types: Option<Types>,
    pub atomic: Option<Option<bool>>,
    pub align: Option<u64>,
    pub spaces: Option<BTreeSet<u8>>,
}

impl<'a> Scope<'a> {
    pub fn new(
        target: &'a Target,
        has_lanes: bool,
        statements: &'a [(&Site, Statement)],
    ) -> std::result::Result<Self, Errors> {
        let mut scope = Scope {
            target,
            has_lanes,
            opcodes: opcodes::read(&target.opcodes, &target.spaces),
            instructions: target.instructions.iter().map(|i| (i.name.as_str(), i)).collect(),
            hooks: Vec::new(),
            classes: BTreeMap::new(),
            space_lists: BTreeMap::new(),
            fragments: BTreeMap::new(),
            priorities: BTreeMap::from([(DEFAULT_PRIORITY, BTreeSet::new())]),
        };
        let all = || statements.iter();
        Errors::gather(all().map(|(site, s)| scope.declare(s).map_err(|why| site.error(why))))?;
        Errors::gather(all().map(|(site, s)| scope.resolve(s).map_err(|why| site.error(why))))?;
        Ok(scope)
    }

    fn declare(&mut self, statement: &'a Statement) -> Result<()> {
        let (name, is_taken) = match statement {
            Statement::Types(name, members) => {
                (name, self.ty(name).is_some() || self.classes.insert(name, members).is_some())
            }
            Statement::Spaces(name, members) => {
                let is_space = self.space(name).is_some();
                (name, is_space || self.space_lists.insert(name, members).is_some())
            }
            Statement::Fragment(name, fragment) => {
                let is_taken = self.is_callable(name);
                self.fragments.insert(name, fragment);
                (name, is_taken)
            }
            Statement::Hook(hook) => {
                if hook.results.len() > MAX_OUTPUTS {
                    return Err(format!("a matcher binds at most {MAX_OUTPUTS} values"));
                }
                let is_taken = self.is_callable(&hook.name);
                self.hooks.push(hook);
                (&hook.name, is_taken)
            }
            Statement::Priorities(names) => {
                return names.windows(2).try_for_each(|pair| self.rank(&pair[0], &pair[1]));
            }
            Statement::Rule(_) | Statement::Example(_) => return Ok(()),
        };
        if is_taken { Err(format!("the name `{name}` is already taken")) } else { Ok(()) }
    }

    fn is_callable(&self, name: &str) -> bool {
        // All but `const` are the words that Rust does not allow even as raw identifiers.
        ["const", "_", "self", "Self", "super", "crate"].contains(&name)
            || self.opcodes.contains_key(name)
            || self.instructions.contains_key(name)
            || self.fragments.contains_key(name)
            || self.hook(name).is_some()
    }

    fn rank(&mut self, high: &'a str, low: &'a str) -> Result<()> {
        let mut lower = self.priorities.entry(low).or_default().clone();
        lower.insert(low);
        if lower.contains(high) {
            return Err(format!("the priority `{high}` would be above itself"));
        }
        self.priorities.entry(high).or_default();
        for (&name, below) in &mut self.priorities {
            if name == high || below.contains(high) {
                below.extend(&lower);
            }
        }
        Ok(())
    }

    /// Finds a declaration's faults at its own line, whether or not anything uses it.
    fn resolve(&self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Types(_, members) => self.types(members).map(drop),
            Statement::Spaces(_, members) => self.spaces(members).map(drop),
            Statement::Fragment(name, _) => self.root(name).map(drop),
            _ => Ok(()),
        }
    }

    pub fn ty(&self, name: &str) -> Option<Type> {
        Type::parse(name, &self.target.spaces)
    }

    pub fn space(&self, name: &str) -> Option<u8> {
        self.target.spaces.iter().position(|(own, _)| own == name)?.try_into().ok()
    }

    pub fn types(&self, names: &[String]) -> Result<Types> {
        flatten(names, &self.classes, "type", |name| self.ty(name))
    }

    fn spaces(&self, names: &[String]) -> Result<BTreeSet<u8>> {
        flatten(names, &self.space_lists, "address space", |name| self.space(name))
    }

    pub fn hook(&self, name: &str) -> Option<(usize, &'a Hook)> {
        self.hooks.iter().copied().enumerate().find(|(_, hook)| hook.name == name)
    }

    pub fn matcher(&self, name: &str) -> Option<(usize, &'a Hook)> {
        self.hook(name).filter(|(_, hook)| matches!(hook.role, Role::Matcher { .. }))
    }

    pub fn is_fragment(&self, name: &str) -> bool {
        self.fragments.contains_key(name)
    }

    pub fn opcode(&self, name: &str) -> Result<&Opcode> {
        self.opcodes.get(name).ok_or_else(|| format!("`{name}` is not a generic opcode"))
    }

    /// The opcodes and checks that the name at a pattern's root stands for.
    pub fn root(&self, name: &str) -> Result<(Vec<&Opcode>, Access)> {
        let mut access = Access::default();
        let Some(mut fragment) = self.fragments.get(name) else {
            return Ok((vec![self.opcode(name)?], access));
        };
        for _ in 0..self.fragments.len() {
            fragment.clauses.iter().try_for_each(|clause| self.refine(&mut access, clause))?;
            if let [base] = &fragment.bases[..]
                && let Some(base) = self.fragments.get(base.as_str())
            {
                fragment = base;
                continue;
            }
            let opcodes = fragment.bases.iter().map(|base| match self.opcode(base)? {
                opcode if opcode.accesses_memory() => Ok(opcode),
                _ => Err(format!("a fragment needs a memory opcode, which {base} is not")),
            });
            return Ok((opcodes.collect::<Result<_>>()?, access));
        }
        Err(format!("the fragment `{name}` is defined by itself"))
    }

    fn refine(&self, access: &mut Access, clause: &Clause) -> Result<()> {
        let is_possible = match clause {
            Clause::Memory(names) => intersect(&mut access.types, self.types(names)?),
            Clause::In(names) => intersect(&mut access.spaces, self.spaces(names)?),
            Clause::Align(bytes) => {
                access.align = access.align.max(Some(*bytes));
                true
            }
            Clause::Atomic(atomic) => {
                access.atomic = Some(access.atomic.flatten().or(*atomic));
                true
            }
        };
        if is_possible { Ok(()) } else { Err("the fragment's checks exclude each other".into()) }
    }

    pub fn priority(&self, name: Option<&str>) -> Result<&'a str> {
        let name = name.unwrap_or(DEFAULT_PRIORITY);
        let known = self.priorities.get_key_value(name).map(|(&name, _)| name);
        known.ok_or_else(|| format!("there is no priority `{name}`"))
    }

    /// The priorities below one that [`Scope::priority`] has accepted.
    pub fn below(&self, priority: &str) -> &BTreeSet<&'a str> {
        &self.priorities[priority]
    }
}

/// Whether anything is left.
fn intersect<T: Ord + Clone>(known: &mut Option<BTreeSet<T>>, new: BTreeSet<T>) -> bool {
    let both = known.as_ref().map(|known| known & &new).unwrap_or(new);
    !known.insert(both).is_empty()
}

/// The members that `names` stand for, directly or through `lists`.
fn flatten<T: Ord>(
    names: &[String],
    lists: &Lists,
    what: &str,
    member: impl Fn(&str) -> Option<T>,
) -> Result<BTreeSet<T>> {
    let (mut members, mut seen) = (BTreeSet::new(), BTreeSet::new());
    let mut pending: Vec<&String> = names.iter().collect();
    while let Some(name) = pending.pop() {
        match lists.get(name.as_str()) {
            Some(list) if seen.insert(name) => pending.extend(*list),
            Some(_) => {}
            None => {
                members.insert(member(name).ok_or_else(|| format!("there is no {what} `{name}`"))?);
            }
        }
    }
    if members.is_empty() { Err(format!("the list holds no {what}")) } else { Ok(members) }
}
