//! The [`InstructionSet`] of a machine that `gisel-rulegen` has a description of, and the defaults
//! of [`Target`].

mod convention;
mod legalize;
mod select;
pub(crate) mod table;

pub(super) use legalize::DefaultInfo;

use super::{Compiler, InstructionSet, Target, Unit};
use crate::ir::{Dialect, Function};
use crate::mir::Machine;
use crate::notes::Notes;
use crate::select::Selector;
use crate::select::example::Example;
use crate::{Error, Loc, Result, Stage, code};
use convention::Passing;

/// A type for which `gisel-rulegen` has compiled a description and rules, which makes it an
/// [`InstructionSet`]. The generated code implements it; nothing else can be relied on to.
pub trait Generated: crate::select::Rules + 'static {
    #[doc(hidden)]
    const TABLE: &'static table::Table;
    #[doc(hidden)]
    const DIALECT: fn() -> &'static Dialect;
    #[doc(hidden)]
    fn examples() -> &'static [Example];
}

impl<T: Generated> InstructionSet for T {
    fn dialect() -> &'static Dialect {
        T::DIALECT()
    }

    fn syntax(&self) -> impl Machine {
        T::TABLE
    }

    fn verify(&self, function: &Function, stage: Stage) -> Result<()> {
        match stage {
            Stage::Input | Stage::Translated => Ok(()),
            Stage::Legalized | Stage::BanksSelected => table::check_registers(&function.body),
            Stage::Selected => T::TABLE.check(&function.body),
        }
    }

    fn select(&mut self, selector: &mut Selector, unit: Unit<'_>) -> Result<()>
    where
        Self: Target,
    {
        let passing = Passing::of(self, code::Function::new(unit.module, unit.id))?;
        let (_, function, notes) = unit.split();
        selector.run(self, &mut function.body, notes)?;
        passing.connect(function, T::TABLE.return_opcode)
    }
}

impl<T: Target + Generated> Compiler<T> {
    /// Checks that each rule is chosen for its `example` lines and for none of its `miss` lines, and
    /// that what it gives fits the instructions' descriptions. Returns how many lines there are.
    pub fn check_examples(&mut self) -> Result<usize> {
        for example in T::examples() {
            let (rule, mut built) =
                (&T::table().rules[usize::from(example.rule)], example.build(T::dialect()));
            super::passes::assign_banks_by_type(&mut built.module.functions[built.function].body);
            let fail = |why: String| {
                Error::invalid(Loc::UNKNOWN, format!("rule {rule}, on `{}`: {why}", example.text))
            };
            let chosen = built.choice(&self.target)?.map(|rule| rule.name);
            if (chosen == Some(rule.name)) == example.is_miss {
                return Err(fail(format!("{} is chosen", chosen.unwrap_or("no rule"))));
            }
            if !example.is_miss {
                let body = built.select(&mut self.target, &mut Notes::default());
                body.and_then(|body| T::TABLE.check(&body)).map_err(|why| fail(why.to_string()))?;
            }
        }
        Ok(T::examples().len())
    }
}
