//! Parses a file's documents.

use super::cursor::Cursor;
use super::parse_body::{Opcodes, parse_blocks};
use super::parse_stub::{Stub, Symbols, not_ours, parse_stub};
use super::{Machine, NoMachine};
use crate::ir::{
    Block, Dialect, Function, Module, Operand, Param, StackSlot, Stage, Symbol, Type, op,
};
use crate::limits::MAX_INPUT_BYTES;
use crate::{Error, Loc, Result};

/// Whether `text` starts as MIR does, and so as LLVM IR cannot.
pub fn is_mir(text: &[u8]) -> bool {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_start);
    let first = lines.find(|line| !matches!(line, [] | [b'#' | b';', ..]));
    // LLVM lets the first document start without its mark, or be empty.
    first.is_some_and(|line| {
        ["---", "...", "name:"].iter().any(|it| line.starts_with(it.as_bytes()))
    })
}

/// Parses a whole file for one processor.
pub fn parse_for(text: &str, dialect: &'static Dialect, machine: &impl Machine) -> Result<Module> {
    if text.len() > MAX_INPUT_BYTES {
        let message = format!("the input is longer than the limit of {MAX_INPUT_BYTES} bytes");
        return Err(Error::limit(Loc::at(0), message));
    }
    let mut cursor = Cursor::new(text);
    cursor.skip_blank_lines();
    let start = cursor.loc();
    // LLVM's files need no module, and then start with a function's document.
    if cursor.expect("--- |").is_err() {
        return Err(not_ours(start));
    }
    cursor.end_line().map_err(|_| not_ours(start))?;
    let mut stub = parse_stub(cursor.indented_lines(), dialect, machine)?;
    let opcodes = Opcodes::new(dialect, stub.module.stage);
    while cursor.skip_blank_lines() {
        if cursor.eat("...") {
            cursor.end_line()?;
        } else {
            cursor.expect("---")?;
            cursor.end_line()?;
            parse_document(&mut cursor, &mut stub, &opcodes, machine)?;
        }
    }
    let Stub { module, definitions, .. } = stub;
    let mut is_defined = slotmap::SecondaryMap::new();
    is_defined.extend(definitions.into_iter().map(|id| (id, ())));
    for &id in module.function_ids() {
        let function = &module.functions[id];
        let message = match (is_defined.contains_key(id), function.is_declaration()) {
            (true, true) => "no document has this function's body",
            (false, false) => "this function is only declared, but a document has its body",
            _ => continue,
        };
        return Err(Error::invalid(function.loc, message));
    }
    Ok(module)
}

fn parse_document(
    cursor: &mut Cursor,
    stub: &mut Stub,
    opcodes: &Opcodes,
    machine: &impl Machine,
) -> Result<()> {
    cursor.skip_blank_lines();
    cursor.expect("name :")?;
    let loc = cursor.loc();
    let Some(Symbol::Function(id)) = stub.symbols.get(&cursor.yaml_name()?) else {
        return Err(Error::invalid(loc, "the first document has no function of this name"));
    };
    cursor.end_line()?;
    let function = &mut stub.module.functions[id];
    if !function.is_declaration() {
        return Err(Error::invalid(loc, "this function already has a body"));
    }
    loop {
        cursor.skip_blank_lines();
        let loc = cursor.loc();
        match (cursor.word(), cursor.eat(":")) {
            ("body", true) => break,
            ("stack", true) => {
                cursor.end_line()?;
                while cursor.skip_blank_lines() && cursor.eat("- ") {
                    parse_slot(cursor, function)?;
                }
            }
            // These follow from the rest, and are there for LLVM.
            (
                "legalized"
                | "regBankSelected"
                | "selected"
                | "tracksRegLiveness"
                | "noVRegs"
                | "liveins"
                | "frameInfo"
                | "fixedStack"
                | "machineFunctionInfo",
                true,
            ) => {
                cursor.skip_line();
                cursor.indented_lines();
            }
            _ => return Err(Error::invalid(loc, "expected `stack:` or `body:`")),
        }
    }
    cursor.expect("|")?;
    cursor.end_line()?;
    parse_blocks(cursor.indented_lines(), function, &stub.symbols, opcodes, machine)
}

/// Takes `{ id: 0, size: 16, alignment: 4 }`.
fn parse_slot(cursor: &mut Cursor, function: &mut Function) -> Result<()> {
    let slots = &mut function.body.slots;
    cursor.expect("{ id :")?;
    let loc = cursor.loc();
    if cursor.number::<usize>()? != slots.len() {
        return Err(Error::invalid(loc, format!("expected the next id, {}", slots.len())));
    }
    // This follows from the code, and is there for LLVM.
    if cursor.eat(", type: variable-sized }") {
        return cursor.end_line();
    }
    cursor.expect(", size :")?;
    let bytes = cursor.number()?;
    cursor.expect(", alignment :")?;
    slots.push(StackSlot { bytes, align: cursor.align()? });
    cursor.expect("}")?;
    cursor.end_line()
}

/// Parses blocks alone, as a module of one function called `f`. Lines such as
/// `- { id: 0, size: 16, alignment: 4 }` may come first, and the label `bb.0:` may be left out.
///
/// The signature is what `G_ARGUMENT` and `G_RETURN` imply. A function that returns nothing is an
/// entry point.
pub fn parse_body(text: &str, dialect: &'static Dialect, stage: Stage) -> Result<Module> {
    parse_body_for(text, dialect, stage, &NoMachine)
}

/// [`parse_body`], with a machine's names for classes and registers.
pub fn parse_body_for(
    text: &str,
    dialect: &'static Dialect,
    stage: Stage,
    machine: &impl Machine,
) -> Result<Module> {
    let mut function = Function::new("f".into(), dialect);
    let mut cursor = Cursor::new(text);
    while cursor.skip_blank_lines() && cursor.eat("- ") {
        parse_slot(&mut cursor, &mut function)?;
    }
    let opcodes = Opcodes::new(dialect, stage);
    parse_blocks(cursor, &mut function, &Symbols::default(), &opcodes, machine)?;
    infer_signature(&mut function);
    let mut module = Module::new(dialect);
    module.stage = stage;
    module.add_function(function);
    Ok(module)
}

fn infer_signature(function: &mut Function) {
    let body = &function.body;
    for &inst in body.insts(Block::ENTRY) {
        if let (op::G_ARGUMENT, &[Operand::Reg(reg)], &[Operand::Imm(index @ 0..1024)]) =
            (body.opcode(inst), body.defs(inst), body.uses(inst))
        {
            let count = function.params.len().max(index as usize + 1);
            function.params.resize(count, Param::new(Type::I32));
            function.params[index as usize].ty = body.ty(reg);
        }
    }
    let mut insts = body.blocks().flat_map(|block| body.insts(block));
    if let Some(&inst) = insts.find(|&&inst| body.opcode(inst) == op::G_RETURN) {
        function.results = body.used_regs(inst).map(|reg| body.ty(reg)).collect();
    }
    let entry = body.dialect.conventions.iter().find(|convention| convention.is_entry);
    if let Some(convention) = entry.filter(|_| function.results.is_empty()) {
        function.convention = convention;
    }
}
