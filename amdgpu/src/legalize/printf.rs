//! OpenCL's `printf`, as LLVM's AMDGPUPrintfRuntimeBinding lowers it.
//!
//! The format goes to the metadata. The call appends the format's number and its arguments to a
//! buffer, which the runtime prints once the kernel has ended. It gives 0, or -1 if the buffer is full.

use super::appender::Appender;
use super::inputs::CONSTANT_POINTER;
use crate::target::dialect::space;
use crate::target::kernarg::{PRINTF_BUFFER, PRINTF_FORMATS};
use crate::target::opcodes::G_AMDGPU_IMPLICITARG_PTR;
use gisel::analysis::call_graph::{named_by, references};
use gisel::ir::op::*;
use gisel::ir::{
    Align, Block, Body, Function, Globals, Initializer, Inlining, Inst, Linkage, MemFlags,
    MemOperand, Metadata, MetadataNode, Operand, Param, Reg, Scope,
};
use gisel::limits::MAX_DATA_BYTES;
use gisel::rewrite::Emit;
use gisel::{Error, FuncId, IntPredicate, Loc, Module, Ordering, Result, Type};
use hashbrown::HashSet;

const GLOBAL_POINTER: Type = Type::pointer(space::GLOBAL, 64);
const WORD_ALIGN: Align = Align::from_log2(2);
/// The device library's function that reserves room in the buffer.
const ALLOCATOR: &str = "__printf_alloc";
/// The buffer starts with two words: the bytes that are in use, and its size.
const HEADER_BYTES: u64 = 8;

/// Replaces each call of a `printf` that the module only declares.
pub fn bind_printf(module: &mut Module) -> Result<()> {
    let printf = module.function_named("printf");
    let Some(printf) = printf.filter(|&id| module.functions[id].is_declaration()) else {
        return Ok(());
    };
    let mut calls = Vec::new();
    for &id in module.function_ids() {
        let body = &module.functions[id].body;
        // The reader makes them indirect, so that each has a signature of its own.
        let is_call = |&inst: &Inst| {
            body.opcode(inst) == G_CALL_INDIRECT
                && is_address(body, body.def(body.uses(inst)[0].reg()), printf)
        };
        calls.extend(references(body).filter(is_call).map(|inst| (id, inst)));
    }
    let Some(&(first, call)) = calls.first() else { return Ok(()) };
    let allocator = find_allocator(module, module.functions[first].body.loc(call))?;
    let (mut number, mut all_bytes) = (module.named_metadata(PRINTF_FORMATS).count() as u32, 0);
    for &(caller, call) in &calls {
        let body = &module.functions[caller].body;
        let (record, loc) = (Record::of(body, call, &module.globals)?, body.loc(call));
        all_bytes += record.format.len() as u64 + record.bytes();
        if all_bytes > MAX_DATA_BYTES {
            let message = format!("calls of `printf` have at most {MAX_DATA_BYTES} bytes in all");
            return Err(Error::limit(loc, message));
        }
        number += 1;
        tracing::debug!(number, bytes = record.bytes(), "bound a call of printf");
        let operands = [Metadata::String(record.describe(number).into())].into();
        module.metadata.push(MetadataNode { kind: PRINTF_FORMATS, loc, operands });
        let writer = record.writer(module, number, allocator, loc);
        let mut uses = vec![Operand::Function(module.add_function(writer))];
        uses.extend(record.values().map(|(value, _)| Operand::Reg(value)));
        let body = &mut module.functions[caller].body;
        body.set_opcode(call, G_CALL);
        body.set_uses(call, &uses);
    }
    calls.dedup_by_key(|&mut (caller, _)| caller);
    for (caller, _) in calls {
        drop_unused_addresses(&mut module.functions[caller].body, printf);
    }
    Ok(())
}

fn is_address(body: &Body, inst: Inst, function: FuncId) -> bool {
    body.opcode(inst) == G_FUNCTION_ADDRESS && named_by(body, inst) == function
}

/// They would leave the module with an undefined symbol.
fn drop_unused_addresses(body: &mut Body, printf: FuncId) {
    let insts = body.blocks().flat_map(|block| body.insts(block));
    let sources = insts.flat_map(|&inst| body.used_regs(inst)).map(|reg| body.def(reg));
    let used: HashSet<Inst> = sources.filter(|&inst| is_address(body, inst, printf)).collect();
    for block in body.blocks() {
        body.retain(block, |body, inst| !is_address(body, inst, printf) || used.contains(&inst));
    }
}

/// The bytes of the constant string that a pointer leads to, without its end.
fn constant_string<'a>(body: &Body, mut pointer: Reg, globals: &'a Globals) -> Option<&'a [u8]> {
    const MOST_STEPS: usize = 8;
    let mut offset = 0u64;
    for _ in 0..MOST_STEPS {
        let def = body.def(pointer);
        let uses = body.uses(def);
        match body.opcode(def) {
            COPY | G_ADDRSPACE_CAST => {}
            G_PTR_ADD => offset = offset.wrapping_add(body.constant(uses[1].reg())?),
            G_GLOBAL_VALUE => {
                let global = Some(&globals[uses[0].global()]).filter(|it| it.is_constant)?;
                return match &global.initializer {
                    Initializer::Zero => Some(&[]),
                    Initializer::Data { bytes, .. } => {
                        bytes.get(usize::try_from(offset).ok()?..)?.split(|&it| it == 0).next()
                    }
                    _ => None,
                };
            }
            _ => return None,
        }
        pointer = uses[0].reg();
    }
    None
}

/// The letter of each conversion in a format.
fn conversions(mut format: &[u8]) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        loop {
            format = &format[format.iter().position(|&it| it == b'%')? + 1..];
            let Some(rest) = format.strip_prefix(b"%") else { break };
            format = rest;
        }
        let end = format.iter().position(|it| b"cdieEfFgGaAosuxXp".contains(it))?;
        format.split_off(..=end)?.last().copied()
    })
}

/// What one call writes after the format's number.
struct Record {
    format: Vec<u8>,
    fields: Vec<Field>,
}

enum Field {
    /// An argument of type `ty`, as a `stored`. Its elements are widened to words if those differ.
    Value { value: Reg, ty: Type, stored: Type, is_unsigned: bool, bytes: u64 },
    /// A string, or a float that is constant.
    Words(Vec<u32>),
}

impl Field {
    fn new(body: &Body, mut value: Reg, letter: u8, globals: &Globals) -> Field {
        if letter == b's' && body.ty(value).is_pointer() {
            let mut bytes = constant_string(body, value, globals).unwrap_or(b"???").to_vec();
            // The runtime takes a word of zero for a null pointer.
            let filler = if bytes.is_empty() { 0xff } else { 0 };
            bytes.push(0);
            bytes.resize(bytes.len().next_multiple_of(4), filler);
            return Field::Words(
                bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect(),
            );
        }
        // C has promoted a `float` to a `double`, which takes twice the room for nothing.
        if letter == b'f' && body.ty(value) == Type::F64 {
            if let Some(bits) = body.constant(value) {
                return Field::Words(vec![(f64::from_bits(bits) as f32).to_bits()]);
            }
            let narrow = body.defined_by(value, G_FPEXT).map(|uses| uses[0].reg());
            value = narrow.filter(|&it| body.ty(it) == Type::F32).unwrap_or(value);
        }
        let size =
            |ty: Type| u64::from(ty.bytes()).next_multiple_of(body.dialect.abi_align(ty).bytes());
        let ty = body.ty(value);
        let stored = if size(ty).is_multiple_of(4) { ty } else { ty.with_element(Type::I32) };
        Field::Value {
            value,
            ty,
            stored,
            is_unsigned: b"ouxX".contains(&letter),
            bytes: size(stored),
        }
    }

    fn bytes(&self) -> u64 {
        match self {
            Field::Value { bytes, .. } => *bytes,
            Field::Words(words) => 4 * words.len() as u64,
        }
    }
}

impl Record {
    fn of(body: &Body, call: Inst, globals: &Globals) -> Result<Record> {
        let refuse = |why: &str| Error::unsupported(body.loc(call), format!("`printf` {why}"));
        if !body.defined_regs(call).map(|it| body.ty(it)).eq([Type::I32]) {
            return Err(refuse("must give an `i32`"));
        }
        let mut arguments = body.used_regs(call).skip(1);
        let format = arguments.next().and_then(|it| constant_string(body, it, globals));
        let format = format.ok_or_else(|| refuse("needs a format that is a constant string"))?;
        let field = |(value, letter)| Field::new(body, value, letter, globals);
        let fields = arguments.zip(conversions(format)).map(field).collect();
        Ok(Record { format: format.to_vec(), fields })
    }

    fn bytes(&self) -> u64 {
        4 + self.fields.iter().map(Field::bytes).sum::<u64>()
    }

    fn values(&self) -> impl Iterator<Item = (Reg, Type)> {
        self.fields.iter().filter_map(|field| match *field {
            Field::Value { value, ty, .. } => Some((value, ty)),
            Field::Words(_) => None,
        })
    }

    /// Its entry in the metadata: `NUMBER:COUNT:SIZE:...:FORMAT`.
    fn describe(&self, number: u32) -> Vec<u8> {
        let numbers = [number.into(), self.fields.len() as u64];
        let numbers = numbers.into_iter().chain(self.fields.iter().map(Field::bytes));
        let mut entry: Vec<u8> = numbers.flat_map(|it| format!("{it}:").into_bytes()).collect();
        for byte in &self.format {
            entry.extend(match byte {
                7 => b"\\a",
                8 => b"\\b",
                b'\n' => b"\\n",
                11 => b"\\v",
                12 => b"\\f",
                b'\r' => b"\\r",
                b':' => &b"\\72"[..],
                _ => std::slice::from_ref(byte),
            });
        }
        entry
    }

    /// The function that takes its values and writes it.
    fn writer(&self, module: &Module, number: u32, allocator: FuncId, loc: Loc) -> Function {
        let params: Vec<Type> = self.values().map(|(_, ty)| ty).collect();
        let name = format!("gisel.printf.{number}");
        define(module, name, &params, Type::I32, loc, |b, arguments| {
            let [write, full] = [(); 2].map(|()| b.body.new_block());
            let uses = [allocator.into(), b.constant(Type::I32, self.bytes()).into()];
            let (start, null) =
                (b.op(G_CALL, GLOBAL_POINTER, &uses), b.constant(GLOBAL_POINTER, 0));
            let has_room = b.icmp(IntPredicate::Ne, start, null);
            b.effect(G_BRCOND, &[has_room.into(), write.into(), full.into()]);

            b.block = write;
            store_words(b, &[number], start, 0);
            let (mut offset, mut arguments) = (4, arguments.iter());
            for field in &self.fields {
                match *field {
                    Field::Words(ref words) => store_words(b, words, start, offset),
                    Field::Value { ty, stored, is_unsigned, .. } => {
                        let Some(&(mut value)) = arguments.next() else { break };
                        if stored != ty {
                            let bits = b.to_int(value);
                            value = b.cast(if is_unsigned { G_ZEXT } else { G_SEXT }, stored, bits);
                        }
                        store(b, value, start, offset);
                    }
                }
                offset += field.bytes();
            }
            for (block, status) in [(write, 0), (full, u32::MAX)] {
                b.block = block;
                let status = b.constant(Type::I32, status.into());
                b.effect(G_RETURN, &[status.into()]);
            }
        })
    }
}

fn store(b: &mut Appender<'_>, value: Reg, start: Reg, offset: u64) {
    let mem = MemOperand::new(MemFlags::STORE, b.ty(value), space::GLOBAL, WORD_ALIGN);
    let uses = [value.into(), b.offset(start, offset).into(), mem.into()];
    b.effect(G_STORE, &uses);
}

fn store_words(b: &mut Appender<'_>, words: &[u32], start: Reg, offset: u64) {
    for (&word, offset) in words.iter().zip((offset..).step_by(4)) {
        let word = b.constant(Type::I32, word.into());
        store(b, word, start, offset);
    }
}

/// An internal function, whose code `build` makes from its arguments.
fn define(
    module: &Module,
    name: String,
    params: &[Type],
    result: Type,
    loc: Loc,
    build: impl FnOnce(&mut Appender<'_>, &[Reg]),
) -> Function {
    let mut function = Function {
        loc,
        linkage: Linkage::Internal,
        inlining: Inlining::Always,
        params: params.iter().copied().map(Param::new).collect(),
        results: vec![result],
        ..Function::new(name, module.dialect)
    };
    let block = function.body.new_block();
    let b = &mut Appender { body: &mut function.body, block, loc };
    let argument = |(index, &ty)| b.op(G_ARGUMENT, ty, &[Operand::Imm(index)]);
    let arguments: Vec<Reg> = (0..).zip(params).map(argument).collect();
    build(b, &arguments);
    function
}

/// The module's own allocator, or else a new one that does what the device library's does.
fn find_allocator(module: &mut Module, loc: Loc) -> Result<FuncId> {
    let own = module.function_named(ALLOCATOR).filter(|&id| !module.functions[id].is_declaration());
    let Some(id) = own else {
        let name = "gisel.printf.alloc".into();
        let allocator = define(module, name, &[Type::I32], GLOBAL_POINTER, loc, allocate);
        return Ok(module.add_function(allocator));
    };
    let Function { params, results, loc, .. } = &module.functions[id];
    if params.iter().map(|it| it.ty).eq([Type::I32]) && *results == [GLOBAL_POINTER] {
        return Ok(id);
    }
    let message = format!("`{ALLOCATOR}` must take an `i32` and give a `ptr addrspace(1)`");
    Err(Error::unsupported(*loc, message))
}

/// The count of bytes in use may never pass the end, so it takes a compare-and-swap loop.
fn allocate(b: &mut Appender<'_>, arguments: &[Reg]) {
    let [check, claim, done, full] = [(); 4].map(|()| b.body.new_block());
    let word = |flags| MemOperand::new(flags, Type::I32, space::GLOBAL, WORD_ALIGN);
    let scope = b.body.dialect.scope("agent").unwrap_or(Scope::SYSTEM);
    let atomic = |flags| MemOperand { ordering: Ordering::Monotonic, scope, ..word(flags) };

    let hidden = b.op(G_AMDGPU_IMPLICITARG_PTR, CONSTANT_POINTER, &[]);
    let slot = b.offset(hidden, PRINTF_BUFFER.into());
    let align = Align::natural(GLOBAL_POINTER);
    let buffer =
        b.load(slot, MemOperand::new(MemFlags::LOAD, GLOBAL_POINTER, space::CONSTANT, align));
    let size = b.offset(buffer, 4);
    let (size, first) =
        (b.load(size, word(MemFlags::LOAD)), b.load(buffer, atomic(MemFlags::LOAD)));
    b.effect(G_BR, &[check.into()]);

    b.block = check;
    let used = b.op(PHI, Type::I32, &[]);
    let wanted = b.binary(G_ADD, used, arguments[0]);
    let end = b.binary_imm(G_ADD, wanted, HEADER_BYTES);
    let fits = b.icmp(IntPredicate::Ule, end, size);
    b.effect(G_BRCOND, &[fits.into(), claim.into(), full.into()]);

    b.block = claim;
    let swap = atomic(MemFlags::LOAD | MemFlags::STORE);
    let swap = MemOperand { failure_ordering: Ordering::Monotonic, ..swap };
    let uses = [buffer.into(), used.into(), wanted.into(), swap.into()];
    let found = b.op(G_ATOMIC_CMPXCHG, Type::I32, &uses);
    let inputs = [first.into(), Block::ENTRY.into(), found.into(), claim.into()];
    b.body.set_uses(b.body.def(used), &inputs);
    let is_claimed = b.icmp(IntPredicate::Eq, found, used);
    b.effect(G_BRCOND, &[is_claimed.into(), done.into(), check.into()]);

    b.block = done;
    let (records, offset) = (b.offset(buffer, HEADER_BYTES), b.cast(G_ZEXT, Type::I64, used));
    let start = b.binary(G_PTR_ADD, records, offset);
    b.effect(G_RETURN, &[start.into()]);

    b.block = full;
    let null = b.constant(GLOBAL_POINTER, 0);
    b.effect(G_RETURN, &[null.into()]);
}
