//! The arguments and results of shaders and callable functions, as words.

use crate::target::convention::{self, Kind, Packing, Place, Places};
use crate::target::dialect::space;
use crate::target::function_info::{FunctionInfo, Os};
use crate::target::opcodes::*;
use gisel::ir::op::*;
use gisel::ir::{
    Align, Body, Flags, Function, MemFlags, MemOperand, Operand, ParamFlags, Reg, StackSlot,
};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op, Results};
use gisel::{Error, Result, Type};
use gisel_amdgpu_isa::{Features, Processor};

const MAX_STACK_BYTES: u32 = 1 << 16;
const STACK_ALIGN: Align = Align::from_log2(4);
const PRIVATE_POINTER: Type = Type::pointer(space::PRIVATE, 32);

#[derive(Clone, Copy)]
enum Passed {
    /// The index of its first word's place.
    Words(usize),
    /// The parameter points at a copy that is this far into the stack.
    Copy(u32),
}

#[derive(Default)]
pub struct Passing {
    packing: Packing,
    params: Vec<Passed>,
    places: Vec<Place>,
    result_flags: ParamFlags,
}

impl Passing {
    pub fn survey(&mut self, function: &mut Function, processor: &Processor) -> Result<()> {
        let kind = Kind::of(function);
        let os = FunctionInfo::of(function).os;
        if kind == Kind::Shader || kind == Kind::Kernel && !os.passes_scratch_resource() {
            refuse_private_memory(function, processor, os)?;
        }
        if kind == Kind::Kernel {
            return Ok(());
        }
        self.packing = Packing::of(function, processor);
        self.result_flags = function.result_flags;
        self.check_results(function, kind, processor)?;
        let stack_bytes = self.place_arguments(function, kind, processor)?;
        if kind != Kind::Shader {
            realign_objects(&mut function.body);
        }
        FunctionInfo::update(function, |info| info.stack_argument_bytes = stack_bytes);
        Ok(())
    }

    fn check_results(&self, function: &Function, kind: Kind, processor: &Processor) -> Result<()> {
        let words: usize = function.results.iter().map(|&ty| self.packing.words(ty) as usize).sum();
        let room = match kind {
            Kind::Shader => convention::shader_results(function, processor).len(),
            _ => kind.result_vgprs().into(),
        };
        let cause = if words > room {
            format!("the results take {words} registers, more than their convention has")
        } else if kind == Kind::Shader
            && function.results.iter().any(|ty| ty.element() == Type::BF16)
        {
            "a shader cannot return bfloat".into()
        } else {
            return Ok(());
        };
        Err(Error::unsupported(function.loc, cause))
    }

    /// Returns the size of those on the stack.
    fn place_arguments(
        &mut self,
        function: &Function,
        kind: Kind,
        processor: &Processor,
    ) -> Result<u32> {
        self.params.clear();
        self.places.clear();
        let mut places = Places::new(kind, processor);
        let refuse = |cause: &str| Error::unsupported(function.loc, cause.to_owned());
        for param in &function.params {
            if let Some(copy) = param.pointee.filter(|_| param.flags.contains(ParamFlags::BY_VAL)) {
                if kind == Kind::Shader || param.ty != PRIVATE_POINTER || copy.align > STACK_ALIGN {
                    return Err(refuse(
                        "byval needs a callable function, and the stack's alignment and space",
                    ));
                }
                let bytes = copy.bytes.min(2 * u64::from(MAX_STACK_BYTES)) as u32;
                self.params.push(Passed::Copy(places.stack(bytes, copy.align.bytes() as u32)));
            } else {
                self.params.push(Passed::Words(self.places.len()));
                for _ in 0..self.packing.words(param.ty) {
                    let full = || refuse("the arguments take more registers than a shader has");
                    self.places.push(places.word(param.flags).ok_or_else(full)?);
                }
            }
            if places.stack_bytes > MAX_STACK_BYTES {
                let message = format!("the arguments take over {MAX_STACK_BYTES} bytes, the limit");
                return Err(Error::limit(function.loc, message));
            }
        }
        Ok(places.stack_bytes)
    }

    pub fn argument(&self, b: &mut Lowering<'_>, op: &Op<'_>) -> Reg {
        let first = match self.params[op.uses[0].imm() as usize] {
            Passed::Copy(offset) => return stack_address(b, offset),
            Passed::Words(first) => first,
        };
        let (ty, count) = self.packing.parts(op.ty);
        let places = self.places[first..].chunks(ty.bits().div_ceil(32) as usize);
        let part = |places: &[Place]| {
            let mut words: Regs = places.iter().map(|&place| read_word(b, place)).collect();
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
        let parts: Regs = places.take(count as usize).map(part).collect();
        if ty == op.ty { parts[0] } else { b.vector_of(op.ty, &parts) }
    }

    pub fn give_results(&self, b: &mut Lowering<'_>, op: &Op<'_>) -> Option<Results> {
        if op.uses.is_empty() {
            return None;
        }
        let mut words = Vec::new();
        for value in op.uses.iter().map(|operand| operand.reg()) {
            let is_whole = self.packing.parts(b.ty(value)).0 == b.ty(value);
            for part in if is_whole { Regs::from_elem(value, 1) } else { b.lanes(value) } {
                let part = self.widened(b, part);
                words.extend(b.words(part).into_iter().map(Operand::Reg));
            }
        }
        Some(b.legal(&Op { uses: &words, ..*op }))
    }

    fn widened(&self, b: &mut Lowering<'_>, part: Reg) -> Reg {
        let ty = b.ty(part);
        if matches!(ty, Type::F16 | Type::BF16) && !self.packing.halves {
            return b.cast(G_FPEXT, Type::F32, part);
        }
        let extend = match self.result_flags {
            _ if !ty.is_int() || ty.is_vector() => return part,
            flags if flags.contains(ParamFlags::SIGN_EXT) => G_SEXT,
            flags if flags.contains(ParamFlags::ZERO_EXT) => G_ZEXT,
            _ => return part,
        };
        b.resize(extend, Type::int(ty.bits().next_multiple_of(32)), part)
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
            let (address, align) = (stack_address(b, offset), Align::natural(Type::I32));
            let flags = MemFlags::LOAD | MemFlags::INVARIANT;
            return b.load(address, MemOperand::new(flags, Type::I32, space::PRIVATE, align));
        }
    };
    b.op(opcode, Type::I32, &[Operand::Imm(number.into())])
}

fn stack_address(b: &mut Lowering<'_>, offset: u32) -> Reg {
    let start = b.op(G_AMDGPU_STACK_ARGUMENTS, PRIVATE_POINTER, &[]);
    let uses = [start.into(), b.constant(Type::I32, offset.into()).into()];
    let flags = Flags::NUW | Flags::INBOUNDS;
    b.emit(&Op { opcode: G_PTR_ADD, flags, ty: PRIVATE_POINTER, uses: &uses })
}

/// For an entry point that is not given a descriptor of its private memory.
fn refuse_private_memory(function: &Function, processor: &Processor, os: Os) -> Result<()> {
    let body = &function.body;
    let is_private = |&&inst: &&_| {
        let mut accesses = body.uses(inst).iter().filter_map(|operand| operand.as_mem());
        body.opcode(inst) == G_FRAME_INDEX || accesses.any(|mem| mem.space == space::PRIVATE)
    };
    match body.blocks().flat_map(|block| body.insts(block)).find(is_private) {
        Some(&inst) if !processor.has(Features::ARCHITECTED_FLAT_SCRATCH) => {
            let os = if os == Os::Pal { "amdpal" } else { "this triple" };
            let cause = format!("private memory under {os} is not supported on {}", processor.name);
            Err(Error::unsupported(body.loc(inst), cause))
        }
        _ => Ok(()),
    }
}
