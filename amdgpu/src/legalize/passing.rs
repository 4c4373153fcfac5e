//! The arguments and results of shaders and callable functions, as words.

use crate::target::convention::{self, Kind, Packing, Place, Places, STACK_ALIGN, STACK_POINTER};
use crate::target::dialect::space;
use crate::target::function_info::{FunctionInfo, Os};
use crate::target::opcodes::*;
use crate::target::registers;
use gisel::ir::op::*;
use gisel::ir::{
    Align, Body, Flags, Function, Inlining, MemFlags, MemOperand, Operand, Param, ParamFlags,
    Pointee, Reg, StackSlot,
};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op, Results};
use gisel::{Error, Loc, Result, Type};
use gisel_amdgpu_isa::{Features, Processor};

const MAX_STACK_BYTES: u32 = 1 << 16;
pub const PRIVATE_POINTER: Type = Type::pointer(space::PRIVATE, 32);

#[derive(Clone, Copy)]
pub enum Passed {
    /// The index of its first word's place.
    Words(usize),
    /// The parameter points at a copy that is this far into the stack.
    Copy(u32),
}

/// Where the arguments of one signature are. The caller and the callee each work it out.
#[derive(Default)]
pub struct Assignment {
    pub packing: Packing,
    /// How many SGPRs come before the arguments of a shader.
    reserved_sgprs: u16,
    pub params: Vec<Passed>,
    pub places: Vec<Place>,
    pub stack_bytes: u32,
    /// Where the address of memory for the results is, if they are too many for registers.
    pub result_address: Option<Place>,
}

fn copy_of(param: &Param) -> Option<Pointee> {
    param.pointee.filter(|_| param.flags.contains(ParamFlags::BY_VAL))
}

fn fits_the_stack(param: &Param) -> bool {
    copy_of(param).is_none_or(|copy| param.ty == PRIVATE_POINTER && copy.align <= STACK_ALIGN)
}

/// Whether a call of `function` does all that its inlined body would.
pub fn can_be_called(function: &Function) -> bool {
    let is_conventional = match Kind::of(function) {
        // It would lose the kernel's inputs.
        Kind::Graphics => {
            function.inlining == Inlining::Never
                && !function.result_flags.contains(ParamFlags::IN_REG)
        }
        // Only a kernel knows these.
        _ => ![G_AMDGPU_KERNARG_SEGMENT_PTR, G_AMDGPU_GROUPSTATICSIZE]
            .into_iter()
            .any(|it| function.body.may_have(it)),
    };
    is_conventional
        && FunctionInfo::of(function).os == Os::Hsa
        && function.params.iter().all(fits_the_stack)
}

impl Assignment {
    pub fn assign(
        &mut self,
        (kind, packing): (Kind, Packing),
        (params, results): (&[Param], &[Type]),
        processor: &Processor,
        loc: Loc,
    ) -> Result<()> {
        self.packing = packing;
        self.params.clear();
        self.places.clear();
        let mut places = Places::new(kind, self.reserved_sgprs, processor);
        let in_memory = kind != Kind::Shader && self.words_of(results) > kind.result_vgprs().into();
        self.result_address = in_memory.then(|| places.word(ParamFlags::empty())).flatten();
        let refuse = |cause: &str| Error::unsupported(loc, cause.to_owned());
        for param in params {
            if let Some(copy) = copy_of(param) {
                if kind == Kind::Shader || !fits_the_stack(param) {
                    return Err(refuse(
                        "byval needs a callable function, and the stack's alignment and space",
                    ));
                }
                let bytes = copy.bytes.min(2 * u64::from(MAX_STACK_BYTES)) as u32;
                self.params.push(Passed::Copy(places.stack(bytes, copy.align.bytes() as u32)));
            } else {
                self.params.push(Passed::Words(self.places.len()));
                for _ in 0..packing.words(param.ty) {
                    let full = || refuse("the arguments take more registers than a shader has");
                    self.places.push(places.word(param.flags).ok_or_else(full)?);
                }
            }
            if places.stack_bytes > MAX_STACK_BYTES {
                let message = format!("the arguments take over {MAX_STACK_BYTES} bytes, the limit");
                return Err(Error::limit(loc, message));
            }
        }
        self.stack_bytes = places.stack_bytes;
        Ok(())
    }

    pub fn words_of(&self, types: &[Type]) -> usize {
        types.iter().map(|&ty| self.packing.words(ty) as usize).sum()
    }

    /// Appends the words that `value` travels in. `flags` say how a narrow integer is extended.
    pub fn split(&self, b: &mut Lowering<'_>, value: Reg, flags: ParamFlags, words: &mut Vec<Reg>) {
        let is_whole = self.packing.parts(b.ty(value)).0 == b.ty(value);
        for part in if is_whole { Regs::from_elem(value, 1) } else { b.lanes(value) } {
            let part = self.widened(b, part, flags);
            words.extend(b.words(part));
        }
    }

    fn widened(&self, b: &mut Lowering<'_>, part: Reg, flags: ParamFlags) -> Reg {
        let ty = b.ty(part);
        if matches!(ty, Type::F16 | Type::BF16) && !self.packing.halves {
            return b.cast(G_FPEXT, Type::F32, part);
        }
        let extend = match flags {
            _ if !ty.is_int() || ty.is_vector() => return part,
            flags if flags.contains(ParamFlags::SIGN_EXT) => G_SEXT,
            flags if flags.contains(ParamFlags::ZERO_EXT) => G_ZEXT,
            _ => return part,
        };
        b.resize(extend, Type::int(ty.bits().next_multiple_of(32)), part)
    }

    /// The inverse of [`Assignment::split`]. `word` gives each word by its index.
    pub fn join(
        &self,
        b: &mut Lowering<'_>,
        whole: Type,
        mut word: impl FnMut(&mut Lowering<'_>, usize) -> Reg,
    ) -> Reg {
        let (ty, count) = self.packing.parts(whole);
        let width = ty.bits().div_ceil(32) as usize;
        let part = |part: usize| {
            let mut words: Regs = (0..width).map(|index| word(b, part * width + index)).collect();
            match ty {
                Type::F16 if !self.packing.halves => {
                    let wide = b.value_from(Type::F32, &words);
                    return b.cast(G_FPTRUNC, ty, wide);
                }
                Type::BF16 if !self.packing.halves => words[0] = b.lshr_by(words[0], 16),
                _ => {}
            }
            b.value_from(ty, &words)
        };
        let parts: Regs = (0..count as usize).map(part).collect();
        if ty == whole { parts[0] } else { b.vector_of(whole, &parts) }
    }
}

/// The offset of each result that is returned in memory, as a member of a struct, and then their size.
pub fn result_offsets(body: &Body, types: impl Iterator<Item = Type>) -> Vec<u64> {
    let (mut offsets, mut end) = (Vec::new(), 0u64);
    for ty in types {
        let align = body.dialect.abi_align(ty).bytes();
        offsets.push(end.next_multiple_of(align));
        end = end.next_multiple_of(align) + u64::from(ty.bytes()).next_multiple_of(align);
    }
    offsets.push(end);
    offsets
}

/// An access `offset` bytes past `start`, which is aligned to a word at least.
pub fn stack_access(
    b: &mut Lowering<'_>,
    flags: MemFlags,
    ty: Type,
    (start, offset): (Reg, u64),
) -> (Reg, MemOperand) {
    let align = Align::natural(Type::I32).at_offset(offset);
    (stack_address(b, start, offset), MemOperand::new(flags, ty, space::PRIVATE, align))
}

pub fn store_on_stack(b: &mut Lowering<'_>, value: Reg, place: (Reg, u64)) {
    let (address, mem) = stack_access(b, MemFlags::STORE, b.ty(value), place);
    b.build(&Op::new(G_STORE, Type::I1, &[value.into(), address.into(), mem.into()]));
}

/// The callee's side.
#[derive(Default)]
pub struct Passing {
    assignment: Assignment,
    result_flags: ParamFlags,
}

impl Passing {
    pub fn survey(&mut self, function: &mut Function, processor: &Processor) -> Result<()> {
        let kind = Kind::of(function);
        if function.convention.is_entry && FunctionInfo::of(function).os != Os::Hsa {
            check_stack(function, processor)?;
        }
        if kind == Kind::Kernel {
            return Ok(());
        }
        self.result_flags = function.result_flags;
        self.assignment.reserved_sgprs = convention::reserved_sgprs(function);
        let convention = (kind, Packing::of(function, processor));
        self.assignment.assign(
            convention,
            (&function.params, &function.results),
            processor,
            function.loc,
        )?;
        match kind {
            Kind::Shader => self.check_shader_results(function, processor)?,
            _ => realign_objects(&mut function.body),
        }
        FunctionInfo::update(function, |info| {
            info.stack_argument_bytes = self.assignment.stack_bytes
        });
        Ok(())
    }

    fn check_shader_results(&self, function: &Function, processor: &Processor) -> Result<()> {
        let words = self.assignment.words_of(&function.results);
        let cause = if words > convention::shader_results(function, processor).len() {
            format!("the results take {words} registers, more than their convention has")
        } else if function.results.iter().any(|ty| ty.element() == Type::BF16) {
            "a shader cannot return bfloat".into()
        } else {
            return Ok(());
        };
        Err(Error::unsupported(function.loc, cause))
    }

    pub fn argument(&self, b: &mut Lowering<'_>, op: &Op<'_>) -> Reg {
        let Assignment { params, places, .. } = &self.assignment;
        match params[op.uses[0].imm() as usize] {
            Passed::Copy(offset) => {
                let start = b.op(G_AMDGPU_STACK_ARGUMENTS, PRIVATE_POINTER, &[]);
                stack_address(b, start, offset.into())
            }
            Passed::Words(first) => {
                self.assignment.join(b, op.ty, |b, index| read_word(b, places[first + index]))
            }
        }
    }

    pub fn give_results(&self, b: &mut Lowering<'_>, op: &Op<'_>) -> Option<Results> {
        if op.uses.is_empty() {
            return None;
        }
        let (values, mut words) = (op.uses.iter().map(|operand| operand.reg()), Vec::new());
        if let Some(place) = self.assignment.result_address {
            let word = read_word(b, place);
            let start = b.int_as(PRIVATE_POINTER, word);
            let offsets = result_offsets(&b.code.body, values.clone().map(|value| b.ty(value)));
            values
                .zip(offsets)
                .for_each(|(value, offset)| store_on_stack(b, value, (start, offset)));
        } else {
            values.for_each(|value| self.assignment.split(b, value, self.result_flags, &mut words));
        }
        let words: Vec<Operand> = words.into_iter().map(Operand::Reg).collect();
        Some(b.legal(&Op { uses: &words, ..*op }))
    }
}

/// A caller aligns the stack only to [`STACK_ALIGN`]. An object that needs more gets a larger slot,
/// and starts at the first aligned address in it. The stack pointer then never has to move.
fn realign_objects(body: &mut Body) {
    if body.slots.values().iter().all(|slot| slot.align <= STACK_ALIGN) {
        return;
    }
    for block in body.blocks() {
        for inst in std::mem::take(body.insts_mut(block)) {
            let slot = (body.opcode(inst) == G_FRAME_INDEX).then(|| body.uses(inst)[0].slot());
            let Some(slot) = slot.filter(|&slot| body.slots[slot].align > STACK_ALIGN) else {
                body.append(block, inst);
                continue;
            };
            let (loc, mask) = (body.loc(inst), body.slots[slot].align.bytes() - 1);
            let mut value = |opcode, ty, uses: &[Operand]| {
                let (inst, reg) = body.new_value(opcode, ty, uses, loc);
                body.append(block, inst);
                Operand::Reg(reg)
            };
            let start = value(G_FRAME_INDEX, PRIVATE_POINTER, &[slot.into()]);
            let address = value(G_PTRTOINT, Type::I32, &[start]);
            let [zero, mask] =
                [0, mask].map(|it| value(G_CONSTANT, Type::I32, &[Operand::Imm(it as i64)]));
            let negated = value(G_SUB, Type::I32, &[zero, address]);
            let padding = value(G_AND, Type::I32, &[negated, mask]);
            let object = [body.result(inst).into()];
            let sum = body.new_inst(
                G_PTR_ADD,
                Flags::NUW | Flags::INBOUNDS,
                &object,
                &[start, padding],
                loc,
            );
            body.append(block, sum);
        }
    }
    for slot in body.slots.keys() {
        let StackSlot { bytes, align } = &mut body.slots[slot];
        *bytes += align.bytes().saturating_sub(STACK_ALIGN.bytes());
        *align = STACK_ALIGN.min(*align);
    }
}

fn read_word(b: &mut Lowering<'_>, place: Place) -> Reg {
    let (opcode, number) = match place {
        Place::Sgpr(number) => (G_AMDGPU_ARGUMENT_SGPR, number),
        Place::Vgpr(number) => (G_AMDGPU_ARGUMENT_WORD, number),
        Place::Stack(offset) => {
            let start = b.op(G_AMDGPU_STACK_ARGUMENTS, PRIVATE_POINTER, &[]);
            let flags = MemFlags::LOAD | MemFlags::INVARIANT;
            let (address, mem) = stack_access(b, flags, Type::I32, (start, offset.into()));
            return b.load(address, mem);
        }
    };
    b.op(opcode, Type::I32, &[Operand::Imm(number.into())])
}

fn stack_address(b: &mut Lowering<'_>, start: Reg, offset: u64) -> Reg {
    let uses = [start.into(), b.constant(Type::I32, offset).into()];
    let flags = Flags::NUW | Flags::INBOUNDS;
    b.emit(&Op { opcode: G_PTR_ADD, flags, ty: PRIVATE_POINTER, uses: &uses })
}

/// Refuses the uses of the stack for which nothing sets an entry point up, outside HSA.
fn check_stack(function: &Function, processor: &Processor) -> Result<()> {
    let (body, is_shader) = (&function.body, Kind::of(function) == Kind::Shader);
    let is_architected = processor.has(Features::ARCHITECTED_FLAT_SCRATCH);
    let builds_resource = convention::builds_scratch_resource(function);
    let has_resource = builds_resource || FunctionInfo::of(function).os.passes_scratch_resource();
    let argument_sgprs = u32::from(convention::shader_registers(function, processor)[0]);
    let holds_pointer = is_shader
        && registers::numbers(STACK_POINTER).is_some_and(|it| it.1.start < argument_sgprs);
    let is_private = |reg: Reg| body.ty(reg).element() == PRIVATE_POINTER;
    for &inst in body.blocks().flat_map(|block| body.insts(block)) {
        let mut accesses = body.uses(inst).iter().filter_map(|operand| operand.as_mem());
        let what = match body.opcode(inst) {
            G_CALL | G_CALL_INDIRECT | G_DYN_STACKALLOC if holds_pointer => {
                "a stack pointer in a shader with more than 32 SGPRs of arguments"
            }
            _ if is_architected => continue,
            G_CALL | G_CALL_INDIRECT if !has_resource => "a call under this triple",
            opcode
                if !has_resource
                    && (opcode == G_FRAME_INDEX
                        || accesses.any(|it| it.space == space::PRIVATE)) =>
            {
                "private memory under this triple"
            }
            G_ADDRSPACE_CAST | G_AMDGPU_ADDRSPACECAST_NONNULL
                if builds_resource && body.used_regs(inst).any(is_private) =>
            {
                "a flat pointer to the private memory of a shader, or under amdpal,"
            }
            _ => continue,
        };
        let cause = format!("{what} is not supported on {}", processor.name);
        return Err(Error::unsupported(body.loc(inst), cause));
    }
    Ok(())
}
