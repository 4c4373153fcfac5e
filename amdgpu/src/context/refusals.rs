//! Finds every refusal in a module, where a compile stops at the first.
//!
//! It compiles, cuts out what was refused, and compiles again. So no pass has to go on after an error,
//! and the list has just what compiles would say one after another.

use super::Context;
use crate::target::dialect::space;
use gisel::ir::{
    Align, Body, Flags, Function, Global, Inlining, Inst, MemFlags, MemOperand, Operand, Props,
    Symbol, op,
};
use gisel::link::Refusal;
use gisel::mir::is_mir;
use gisel::{Error, ErrorKind, FuncId, Loc, Module, Result, Stage};
use gisel_llvm::{describe_place, is_bitcode, text_of};
use hashbrown::HashSet;

/// It bounds the compiles too.
const MOST_ERRORS: usize = 100;

impl Context {
    /// All that keeps `input` from compiling to a code object, in its order. It is empty if nothing does.
    ///
    /// A callee is reported once, and so is a function that cannot be read. The list ends at an error
    /// of another kind than [`ErrorKind::Unsupported`], or after 100. Each entry costs a compile.
    pub fn check(&mut self, input: impl AsRef<[u8]>) -> Vec<Error> {
        let input = input.as_ref();
        let text = match text_of(input) {
            Ok(text) => text,
            Err(error) => return vec![error],
        };
        let mut refusals = Vec::new();
        let module = match is_mir(&text) {
            true => self.read_text(&text),
            false => self.read_kept(&text, &mut refusals),
        };
        let module = module.map(|module| without_refused(module, &refusals));
        let mut errors: Vec<_> =
            refusals.into_iter().take(MOST_ERRORS).map(|it| it.error).collect();
        if let Err(last) = module.and_then(|module| self.add_refusals(module, &mut errors)) {
            errors.push(last);
        }
        errors.sort_by_key(Error::loc);
        errors.dedup();
        if is_bitcode(input) {
            errors = errors.into_iter().map(|error| describe_place(&text, error)).collect();
        }
        errors
    }

    /// Fails with an error that it cannot get past.
    fn add_refusals(&mut self, mut module: Module, errors: &mut Vec<Error>) -> Result<()> {
        while errors.len() < MOST_ERRORS {
            let Err(error) = self.emit_object(module.clone()) else { break };
            if error.kind() != ErrorKind::Unsupported
                || errors.contains(&error)
                || !cut_out(&mut module, error.loc())
            {
                return Err(error);
            }
            errors.push(error);
        }
        Ok(())
    }
}

/// Defines what the reader refused, so that its users are not refused for that too.
fn without_refused(mut module: Module, refusals: &[Refusal]) -> Module {
    let names: HashSet<&str> = refusals.iter().filter_map(|it| it.symbol.as_deref()).collect();
    for function in module.functions.values_mut() {
        if function.is_declaration()
            && names.contains(&*function.name)
            && !function.name.starts_with("llvm.")
        {
            make_stub(function);
        }
    }
    module
}

/// Leaves a function nothing but what its callers need.
fn make_stub(function: &mut Function) {
    let Function { name, loc, convention, params, results, body, .. } = function.clone();
    let mut stub = Function { loc, inlining: Inlining::Never, ..Function::new(name, body.dialect) };
    if convention.is_entry {
        let kernel = body.dialect.conventions.iter().find(|it| it.is_kernel());
        stub.convention = kernel.unwrap_or(convention);
    } else {
        (stub.convention, stub.params, stub.results) = (convention, params, results);
    }
    let entry = stub.body.new_block();
    let end = stub.body.new_inst(op::G_UNREACHABLE, Flags::empty(), &[], &[], loc);
    stub.body.insts_mut(entry).push(end);
    *function = stub;
}

/// Removes the statement, function or variable that starts last up to `loc`. Says whether there is one.
fn cut_out(module: &mut Module, loc: Loc) -> bool {
    if module.stage > Stage::Translated || loc == Loc::UNKNOWN {
        return false;
    }
    let variables =
        module.global_ids().iter().map(|&id| (module.globals[id].loc, Symbol::Variable(id)));
    let statements = module.function_ids().iter().flat_map(|&id| {
        let Function { loc, body, .. } = &module.functions[id];
        // A callee that is not declared has the place of its first call.
        let start = Some(*loc).filter(|_| body.block_count() > 0);
        let insts = body.blocks().flat_map(|block| body.insts(block));
        insts.map(|&inst| body.loc(inst)).chain(start).map(move |it| (it, Symbol::Function(id)))
    });
    let nearest = variables.chain(statements).filter(|it| it.0 <= loc).max_by_key(|it| it.0);
    match nearest {
        Some((start, Symbol::Function(id))) => cut_statement(module, id, start),
        Some((_, Symbol::Variable(id))) => {
            let Global { name, loc, space, .. } = module.globals[id].clone();
            module.globals[id] = Global { loc, ..Global::new(name, space) };
            module.aliases.retain(|alias| alias.target != Symbol::Variable(id));
        }
        None => return false,
    }
    true
}

/// If the statement is a call, every call of that function goes. If it is not one that can go, the
/// whole function does.
fn cut_statement(module: &mut Module, id: FuncId, loc: Loc) {
    let callee_of =
        |body: &Body, inst| (body.opcode(inst) == op::G_CALL).then(|| body.uses(inst)[0]);
    let is_culprit = |body: &Body, inst| body.loc(inst) == loc && is_replaceable(body, inst);
    let Function { loc: start, body, .. } = &module.functions[id];
    let insts = body.blocks().flat_map(|block| body.insts(block)).copied();
    let culprits: Vec<Inst> = insts.filter(|&inst| is_culprit(body, inst)).collect();
    if *start == loc || culprits.is_empty() {
        return make_stub(&mut module.functions[id]);
    }
    let callee = culprits.iter().find_map(|&inst| callee_of(body, inst));
    for body in module.functions.values_mut().map(|function| &mut function.body) {
        for block in body.blocks() {
            let mut list = Vec::new();
            for inst in std::mem::take(body.insts_mut(block)) {
                if is_culprit(body, inst) || callee.is_some() && callee_of(body, inst) == callee {
                    replace_by_accesses(body, inst, &mut list);
                } else {
                    list.push(inst);
                }
            }
            *body.insts_mut(block) = list;
        }
    }
}

/// Constants have the place of their first user, and others may need them to be constant.
fn is_replaceable(body: &Body, inst: Inst) -> bool {
    use op::*;
    let stays = [PHI, G_ARGUMENT, G_CONSTANT, G_FCONSTANT, G_IMPLICIT_DEF, G_BUILD_VECTOR];
    !body.props(inst).contains(Props::TERMINATOR) && !stays.contains(&body.opcode(inst))
}

/// Volatile stores of the operands and loads of the results, so that nothing around folds away.
fn replace_by_accesses(body: &mut Body, inst: Inst, list: &mut Vec<Inst>) {
    let Some(pointer) = body.dialect.pointer(space::GLOBAL) else { return };
    let (constant, address) =
        body.new_value(op::G_CONSTANT, pointer, &[Operand::Imm(0)], Loc::UNKNOWN);
    list.push(constant);
    let access = |flags, ty| {
        Operand::Mem(MemOperand::new(
            flags | MemFlags::VOLATILE,
            ty,
            space::GLOBAL,
            Align::natural(ty),
        ))
    };
    for reg in body.used_regs(inst).collect::<Vec<_>>() {
        let uses = [reg.into(), address.into(), access(MemFlags::STORE, body.ty(reg))];
        list.push(body.new_inst(op::G_STORE, Flags::empty(), &[], &uses, Loc::UNKNOWN));
    }
    for reg in body.defined_regs(inst).collect::<Vec<_>>() {
        let uses = [address.into(), access(MemFlags::LOAD, body.ty(reg))];
        list.push(body.new_inst(op::G_LOAD, Flags::empty(), &[reg.into()], &uses, Loc::UNKNOWN));
    }
}
