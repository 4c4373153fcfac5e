//! What the files declare.

use super::syntax::{Define, Hook, Statement};
use super::types::Class;
use crate::error::{Errors, Result, Site};
use crate::opcodes::{self, Opcode};
use std::collections::BTreeMap;

const DEFAULT_PRIORITY: &str = "default";

#[derive(Default)]
pub(super) struct Scope<'a> {
    pub opcodes: BTreeMap<String, Opcode>,
    pub hooks: BTreeMap<&'a str, &'a Hook>,
    pub defines: BTreeMap<&'a str, &'a Define>,
    classes: BTreeMap<&'a str, Class>,
    priorities: &'a [String],
    /// By file.
    sets: BTreeMap<&'a str, &'a str>,
}

impl<'a> Scope<'a> {
    pub fn new(
        dialect: &str,
        statements: &'a [(&'a Site, Statement)],
    ) -> std::result::Result<Scope<'a>, Errors> {
        let mut scope = Scope { opcodes: opcodes::read(dialect, &[]), ..Scope::default() };
        Errors::gather(
            statements
                .iter()
                .map(|(site, it)| scope.declare(site, it).map_err(|why| site.error(why))),
        )?;
        Ok(scope)
    }

    fn declare(&mut self, site: &'a Site, statement: &'a Statement) -> Result<()> {
        if let Statement::Class(name, _) | Statement::Hook(name, _) | Statement::Define(name, _) =
            statement
            && (self.hooks.contains_key(&**name)
                || self.defines.contains_key(&**name)
                || self.class(name).is_some())
        {
            return Err(format!("`{name}` is declared twice"));
        }
        match statement {
            Statement::Set(name) if self.sets.insert(&site.file, name).is_some() => {
                return Err("a file has one `set`".into());
            }
            Statement::Priorities(_) if !self.priorities.is_empty() => {
                return Err("the priorities are declared twice".into());
            }
            Statement::Priorities(names) => self.priorities = names,
            Statement::Class(name, words) => _ = self.classes.insert(name, self.union(words)?),
            Statement::Hook(name, hook) => _ = self.hooks.insert(name, hook),
            Statement::Define(name, define) => _ = self.defines.insert(name, define),
            _ => {}
        }
        Ok(())
    }

    fn union(&self, words: &[(bool, String)]) -> Result<Class> {
        let mut union: Option<Class> = None;
        for (is_removed, word) in words {
            let class = self.class(word).ok_or_else(|| format!("`{word}` is no type"))?;
            union = match (union.take(), is_removed) {
                (None, true) => break,
                (None, false) => Some(class),
                (Some(union), true) => Some(union.without(&class)),
                (Some(union), false) => Some(union.with(&class)),
            };
        }
        union.ok_or_else(|| "a class starts with what it has".into())
    }

    pub fn class(&self, name: &str) -> Option<Class> {
        self.classes.get(name).cloned().or_else(|| Class::built_in(name))
    }

    pub fn set_of(&self, site: &Site) -> Result<&'a str> {
        self.sets.get(&*site.file).copied().ok_or_else(|| "its file names no `set`".into())
    }

    pub fn rank(&self, priority: Option<&str>) -> Result<usize> {
        let name = priority.unwrap_or(DEFAULT_PRIORITY);
        let rank = self.priorities.iter().position(|own| own == name);
        let only = (self.priorities.is_empty() && name == DEFAULT_PRIORITY).then_some(0);
        rank.or(only).ok_or_else(|| format!("there is no priority `{name}`"))
    }
}
