//! Checks variables and signatures, and the instructions that refer to them.

use super::memory::check_mem;
use super::operation::types_of;
use super::{Check, Place, require};
use crate::ir::{
    Block, Dialect, Function, Global, Initializer, Inst, Module, Operand, ParamFlags, Props, Stage,
    Symbol, Type, op,
};
use crate::limits::{MAX_INT_BITS, MAX_LANES, MAX_OBJECT_BYTES};
use crate::{Error, Loc, Result};
use hashbrown::HashSet;

#[inline]
pub(super) fn is_type_of(dialect: &Dialect, ty: Type) -> bool {
    let has_element = if ty.is_pointer() {
        dialect.pointer(ty.space()) == Some(ty.element())
    } else {
        (1..=MAX_INT_BITS).contains(&ty.element_bits())
    };
    has_element && ty.lanes() <= MAX_LANES
}

pub(super) fn check_symbols(module: &Module) -> Result<()> {
    let mut names = HashSet::with_capacity(module.globals.len() + module.functions.len());
    let mut param_names = HashSet::new();
    let blame = |name: &str, loc, fault| Error::invalid(loc, format!("{name:?} {fault}"));
    for global in module.global_ids().iter().map(|&id| &module.globals[id]) {
        check_size(global.bytes, global.loc)?;
        let checked = check_name(&global.name, &mut names).and(check_global(module, global));
        checked.map_err(|fault| blame(&global.name, global.loc, fault))?;
    }
    for function in module.function_ids().iter().map(|&id| &module.functions[id]) {
        let slots = function.body.slots.values().iter().map(|slot| slot.bytes);
        let pointees = function.params.iter().filter_map(|param| Some(param.pointee?.bytes));
        slots.chain(pointees).try_for_each(|bytes| check_size(bytes, function.loc))?;
        let checked = check_name(&function.name, &mut names).and(check_signature(
            module.dialect,
            function,
            &mut param_names,
        ));
        checked.map_err(|fault| blame(&function.name, function.loc, fault))?;
    }
    for alias in &module.aliases {
        let checked = check_name(&alias.name, &mut names).and(check_alias(module, alias.target));
        checked.map_err(|fault| blame(&alias.name, alias.loc, fault))?;
    }
    Ok(())
}

fn check_size(bytes: u64, loc: Loc) -> Result<()> {
    if bytes > MAX_OBJECT_BYTES {
        let message = format!("an object of {bytes} bytes is past the limit of {MAX_OBJECT_BYTES}");
        return Err(Error::limit(loc, message));
    }
    Ok(())
}

fn check_name<'a>(name: &'a str, taken: &mut HashSet<&'a str>) -> Check {
    require!(!name.is_empty() && !name.contains('\0'), "cannot be the name of a symbol");
    require!(taken.insert(name), "is the name of another symbol");
    Ok(())
}

fn check_global(module: &Module, global: &Global) -> Check {
    let space = global.space;
    require!(module.dialect.pointer(space).is_some(), "is in the unknown address space {space}");
    let Initializer::Data { bytes, relocations } = &global.initializer else { return Ok(()) };
    require!(bytes.len() as u64 == global.bytes, "has a value of another size");
    let mut free = 0;
    for relocation in relocations {
        let ty = relocation.ty;
        let is_address = is_type_of(module.dialect, ty) && !ty.is_vector() && !ty.is_float();
        require!(is_address, "holds an address as {ty}");
        require!(module.name_of(relocation.target).is_some(), "points into another module");
        require!(relocation.offset >= free, "holds addresses that overlap");
        free = relocation.offset.saturating_add(ty.bytes().into());
        require!(free <= global.bytes, "holds an address past its end");
    }
    Ok(())
}

fn check_alias(module: &Module, target: Symbol) -> Check {
    let is_defined = match target {
        Symbol::Function(id) => module.functions.get(id).is_some_and(|it| !it.is_declaration()),
        Symbol::Variable(id) => {
            module.globals.get(id).is_some_and(|it| it.initializer != Initializer::External)
        }
    };
    require!(is_defined, "is an alias of something that the module does not define");
    Ok(())
}

fn check_signature<'a>(
    dialect: &Dialect,
    function: &'a Function,
    names: &mut HashSet<&'a str>,
) -> Check {
    let mut types = function.params.iter().map(|it| it.ty).chain(function.results.iter().copied());
    require!(types.all(|ty| is_type_of(dialect, ty)), "has a type that the target lacks");
    let is_kernel = function.convention.is_kernel();
    require!(!is_kernel || function.results.is_empty(), "is an entry point, so it has no result");
    let is_possible = function.required_group_size.is_none_or(|size| !size.contains(&0));
    require!(is_possible, "requires an empty work-group");
    names.clear();
    for param in &function.params {
        let is_indirect = param.flags.intersects(ParamFlags::BY_VAL | ParamFlags::BY_REF);
        let is_pointer = param.ty.is_pointer() && !param.ty.is_vector();
        require!(
            !is_indirect || is_pointer && param.pointee.is_some(),
            "passes a parameter in memory, which needs a pointer and a size"
        );
        let name = param.name.as_str();
        require!(name.is_empty() || names.insert(name), "has two parameters called {name:?}");
    }
    Ok(())
}

impl Place<'_> {
    /// Checks what a generic instruction of the right shape says of its function and its module.
    #[inline]
    pub(super) fn check_references(&self, block: Block, inst: Inst) -> Check {
        let body = &self.function.body;
        let uses = body.uses(inst);
        let result = || body.ty(body.result(inst));
        match body.opcode(inst) {
            op::G_ARGUMENT => {
                require!(block == Block::ENTRY, "must be in the entry block");
                let index = uses[0].imm();
                let param = usize::try_from(index).ok().and_then(|it| self.function.params.get(it));
                let is_param = param.is_some_and(|param| param.ty == result());
                require!(is_param, "needs a parameter {index} of type {}", result());
            }
            op::G_FRAME_INDEX => {
                self.check_exists(uses[0])?;
                let space = body.dialect.stack_space;
                require!(result().space() == space, "gives a pointer into address space {space}");
            }
            op::G_GLOBAL_VALUE => {
                self.check_exists(uses[0])?;
                let space = self.module.globals[uses[0].global()].space;
                require!(result().space() == space, "gives a pointer into address space {space}");
            }
            op::G_FUNCTION_ADDRESS => {
                self.check_exists(uses[0])?;
                require!(result().space() == 0, "gives a pointer into address space 0");
            }
            op::G_CALL_FRAME | op::G_DYN_STACKALLOC | op::G_STACKSAVE | op::G_STACKRESTORE => {
                let space = body.dialect.stack_space;
                let pointer = body.ty(body.operands(inst)[0].reg());
                require!(pointer.space() == space, "needs a pointer into address space {space}");
            }
            op::G_CALL => self.check_call(inst, uses)?,
            op::G_CALL_INDIRECT => self.check_call(inst, &uses[1..])?,
            op::G_RETURN if self.stage < Stage::Legalized => {
                let results = &self.function.results;
                let agrees = types_of(body, uses).eq(results.iter().copied().map(Some));
                require!(agrees, "needs the function's result types, {results:?}");
            }
            // The target's convention decides the types from here on.
            op::G_RETURN => {
                require!(types_of(body, uses).all(|ty| ty.is_some()), "needs registers");
                let has_results = !self.function.results.is_empty();
                require!(has_results || uses.is_empty(), "is in a function with no result");
            }
            _ => {}
        }
        Ok(())
    }

    /// `uses` start with the function.
    fn check_call(&self, inst: Inst, uses: &[Operand]) -> Check {
        let body = &self.function.body;
        self.check_exists(uses[0])?;
        let callee = &self.module.functions[uses[0].function()];
        let (name, results) = (&callee.name, &callee.results);
        require!(!callee.convention.is_entry, "cannot call the entry point {name:?}");
        if self.stage >= Stage::Legalized {
            let is_passed = |pair: &[Operand]| matches!(pair, [Operand::Phys(_), Operand::Reg(_)]);
            require!(uses[1..].chunks(2).all(is_passed), "needs pairs of a register and a value");
            let is_word = |ty| ty == Some(body.dialect.word);
            require!(types_of(body, body.defs(inst)).all(is_word), "gives words");
            return Ok(());
        }
        let params = || callee.params.iter().map(|param| param.ty);
        require!(
            types_of(body, &uses[1..]).eq(params().map(Some)),
            "needs the parameter types of {name:?}, {:?}",
            params().collect::<Vec<_>>()
        );
        let agrees = types_of(body, body.defs(inst)).eq(results.iter().copied().map(Some));
        require!(agrees, "needs the result types of {name:?}, {results:?}");
        Ok(())
    }

    fn check_exists(&self, operand: Operand) -> Check {
        let exists = match operand {
            Operand::Slot(slot) => self.function.body.slots.get(slot).is_some(),
            Operand::Global(global) | Operand::Relocated { global, .. } => {
                self.module.globals.contains_key(global)
            }
            Operand::Function(function) | Operand::RelocatedFunction { function, .. } => {
                self.module.functions.contains_key(function)
            }
            _ => true,
        };
        require!(exists, "names a stack slot or a symbol that does not exist");
        Ok(())
    }

    /// Checks what a selected instruction refers to, and the four opcodes that all targets share.
    pub(super) fn check_selected(&self, inst: Inst) -> Check {
        let body = &self.function.body;
        let (defs, uses) = (body.defs(inst), body.uses(inst));
        for &operand in uses {
            match operand {
                Operand::Mem(mem) => check_mem(body.dialect, mem)?,
                Operand::Block(_) => require!(
                    body.opcode(inst) == op::PHI || body.props(inst).contains(Props::TERMINATOR),
                    "cannot name a block"
                ),
                _ => self.check_exists(operand)?,
            }
        }
        let is_register = |it: &Operand| it.as_reg().is_some() || matches!(it, Operand::Phys(_));
        let is_piece =
            |pair: &[Operand]| matches!(pair, [value, Operand::SubReg(_)] if is_register(value));
        let has_operands = match body.opcode(inst) {
            op::COPY => !uses.is_empty() && uses.iter().all(is_register),
            op::REG_SEQUENCE => !uses.is_empty() && uses.chunks(2).all(is_piece),
            op::IMPLICIT_DEF => uses.is_empty(),
            op::PHI => true,
            op::INLINEASM | op::INLINEASM_PURE => return super::assembly::check(body, inst, true),
            _ => return Ok(()),
        };
        require!(has_operands, "has operands of the wrong kinds");
        let is_copy = body.opcode(inst) == op::COPY;
        let has_result =
            matches!((defs, is_copy), ([Operand::Reg(_)], _) | ([Operand::Phys(_)], true));
        require!(has_result, "needs one result");
        Ok(())
    }
}
