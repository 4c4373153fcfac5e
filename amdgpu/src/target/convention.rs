//! Where shaders and callable functions find their arguments and leave their results.

use crate::target::function_info::{FunctionInfo, Os};
use crate::target::registers::{self, sgprs, vgprs};
use crate::target::{Target, attributes};
use gisel::analysis::call_graph::{named_by, references};
use gisel::ir::{Align, Function, Linkage, Operand, ParamFlags, PhysReg, Visibility, op};
use gisel::{Error, Module, Result, Type};
use gisel_amdgpu_isa::{Features, Processor};
use std::iter::Chain;
use std::ops::Range;

/// How many VGPRs any convention has for arguments, and for results.
pub const MOST_VGPRS: u16 = 136;
/// How many SGPRs a shader has for arguments, and for results.
pub const SHADER_SGPRS: u16 = 44;
pub const RETURN_ADDRESS: PhysReg = sgprs(30, 2);
pub const STACK_POINTER: PhysReg = sgprs(32, 1);
/// Where the stack pointer was on entry, in a callable function that moves it.
pub const FRAME_POINTER: PhysReg = sgprs(33, 1);
/// The three work-item ids of a callable function.
pub const PACKED_WORKITEM_IDS: u16 = 31;
pub const STACK_ALIGN: Align = Align::from_log2(4);

/// The SGPRs, VGPRs and AGPRs that a callee leaves as it found them, beside the three pointers above.
pub type CalleeSaved = [&'static [Range<u16>]; 3];

#[rustfmt::skip]
const SAVED_VGPRS: &[Range<u16>] = &[
    40..48, 56..64, 72..80, 88..96, 104..112, 120..128, 136..144,
    152..160, 168..176, 184..192, 200..208, 216..224, 232..240, 248..256,
];
const SAVED_SGPRS: &[Range<u16>] = &[34..40, 48..56, 64..72, 80..88, 96..106];
const SAVED_GRAPHICS_SGPRS: &[Range<u16>] = &[4..30, 64..106];
const SAVED_UNIFIED_AGPRS: Range<u16> = 32..256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Kernel,
    Shader,
    /// `amdgpu_gfx`, which shaders call.
    Graphics,
    Function,
}

impl Kind {
    pub fn of(function: &Function) -> Kind {
        match function.convention {
            convention if convention.is_kernel() => Kind::Kernel,
            convention if convention.is_entry => Kind::Shader,
            convention if convention.name == "amdgpu_gfx" => Kind::Graphics,
            _ => Kind::Function,
        }
    }

    pub fn result_vgprs(self) -> u16 {
        if self == Kind::Function { 32 } else { MOST_VGPRS }
    }

    pub fn callee_saved(self, processor: &Processor) -> CalleeSaved {
        let sgprs = if self == Kind::Graphics { SAVED_GRAPHICS_SGPRS } else { SAVED_SGPRS };
        let is_unified = processor.has(Features::UNIFIED_VGPRS);
        [
            sgprs,
            SAVED_VGPRS,
            if is_unified { std::slice::from_ref(&SAVED_UNIFIED_AGPRS) } else { &[] },
        ]
    }

    /// The operand of a call that stands for [`Kind::callee_saved`].
    pub fn register_mask(self, processor: &Processor) -> PhysReg {
        registers::mask(self == Kind::Graphics, processor.has(Features::UNIFIED_VGPRS))
    }

    /// The kind of callee that a selected call's operands are for.
    pub fn of_call(uses: &[Operand], processor: &Processor) -> Option<Kind> {
        let kinds = [Kind::Function, Kind::Graphics];
        kinds.into_iter().find(|kind| uses.contains(&Operand::Phys(kind.register_mask(processor))))
    }
}

/// Which narrow elements of a vector share a register.
#[derive(Clone, Copy, Debug, Default)]
pub struct Packing {
    bytes: bool,
    /// Without this, a 16-bit float also travels as an `f32`.
    pub halves: bool,
}

impl Packing {
    pub fn of(function: &Function, processor: &Processor) -> Packing {
        let halves = processor.has(Features::INSTS_16BIT);
        Packing { bytes: halves && packs_bytes(function, None), halves }
    }

    /// The type of the parts that a value travels in, each in whole words, and their number.
    pub fn parts(self, ty: Type) -> (Type, u32) {
        let is_whole = match ty.element_bits() {
            8 => self.bytes,
            16 => self.halves,
            bits => bits.is_multiple_of(32),
        };
        if is_whole { (ty, 1) } else { (ty.element(), ty.lanes()) }
    }

    pub fn words(self, ty: Type) -> u32 {
        let (part, count) = self.parts(ty);
        part.bits().div_ceil(32) * count
    }
}

/// Where one word of an argument is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Sgpr(u16),
    Vgpr(u16),
    /// In bytes from the stack pointer on entry.
    Stack(u32),
}

/// Hands out the places of a function's arguments, in order.
pub struct Places {
    kind: Kind,
    sgprs: Chain<Range<u16>, Range<u16>>,
    vgprs: Range<u16>,
    pub stack_bytes: u32,
}

impl Places {
    /// A shader's SGPRs start after those that are `reserved`.
    pub fn new(kind: Kind, reserved: u16, processor: &Processor) -> Places {
        let has_descriptor = !processor.has(Features::ARCHITECTED_FLAT_SCRATCH);
        let (low, high, vgprs) = match kind {
            Kind::Kernel | Kind::Shader => (reserved..SHADER_SGPRS, 0..0, 0..MOST_VGPRS),
            Kind::Graphics => (4..30, 0..0, 0..32),
            // s4 to s15, and v31, hold the inputs of the kernel that the call comes from.
            Kind::Function => (0..if has_descriptor { 0 } else { 4 }, 16..30, 0..31),
        };
        Places { kind, sgprs: low.chain(high), vgprs, stack_bytes: 0 }
    }

    /// `None` once a shader has no more registers.
    pub fn word(&mut self, flags: ParamFlags) -> Option<Place> {
        let sgpr = flags.contains(ParamFlags::IN_REG).then(|| self.sgprs.next().map(Place::Sgpr));
        if self.kind == Kind::Shader {
            return sgpr.unwrap_or_else(|| self.vgprs.next().map(Place::Vgpr));
        }
        let register = sgpr.flatten().or_else(|| self.vgprs.next().map(Place::Vgpr));
        register.or_else(|| Some(Place::Stack(self.stack(4, 4))))
    }

    /// The offset of an object on the stack.
    pub fn stack(&mut self, bytes: u32, align: u32) -> u32 {
        let offset = self.stack_bytes.next_multiple_of(align.max(4));
        self.stack_bytes = offset + bytes.next_multiple_of(4);
        offset
    }
}

/// Whether `llc` starts the function with code that makes the descriptor of its private memory.
pub fn builds_scratch_resource(function: &Function) -> bool {
    match Kind::of(function) {
        Kind::Kernel => FunctionInfo::of(function).os == Os::Pal,
        kind => kind == Kind::Shader,
    }
}

/// How many SGPRs come before a shader's arguments. Mesa has the address of a buffer there.
pub fn reserved_sgprs(function: &Function) -> u16 {
    if Kind::of(function) == Kind::Shader && FunctionInfo::of(function).os == Os::Mesa {
        2
    } else {
        0
    }
}

/// How many SGPRs and VGPRs a shader's arguments take, with any that come before them.
pub fn shader_registers(function: &Function, processor: &Processor) -> [u16; 2] {
    let packing = Packing::of(function, processor);
    [true, false].map(|in_sgprs| {
        let params = function.params.iter();
        let params = params.filter(|it| it.flags.contains(ParamFlags::IN_REG) == in_sgprs);
        let words: u64 = params.map(|param| u64::from(packing.words(param.ty))).sum();
        let words = words + u64::from(if in_sgprs { reserved_sgprs(function) } else { 0 });
        words.min(if in_sgprs { SHADER_SGPRS } else { MOST_VGPRS }.into()) as u16
    })
}

/// The register of each word of a shader's results, for as long as there are registers.
pub fn shader_results(function: &Function, processor: &Processor) -> Vec<PhysReg> {
    let packing = Packing::of(function, processor);
    let (mut scalars, mut vectors) = (0..SHADER_SGPRS, 0..MOST_VGPRS);
    let words = function.results.iter().flat_map(|&ty| (0..packing.words(ty)).map(move |_| ty));
    // LLVM splits an `f64` into integers before it looks at the type.
    let place = |ty: Type| match ty.is_float() && ty.element_bits() <= 32 {
        true => vectors.next().map(|number| vgprs(number, 1)),
        false => scalars.next().map(|number| sgprs(number, 1)),
    };
    words.map_while(place).collect()
}

/// Whether it matters to `function` how byte vectors are passed.
pub fn passes_byte_vectors(function: &Function) -> bool {
    !function.is_declaration() && !function.is_discardable() && has_byte_vectors(function)
}

fn has_byte_vectors(function: &Function) -> bool {
    let mut types = function.params.iter().map(|it| it.ty).chain(function.results.iter().copied());
    !function.convention.is_kernel() && types.any(|ty| ty.is_vector() && ty.element_bits() == 8)
}

/// Whether `function` packs byte vectors. By default only a shader does, since it has no caller that
/// LLVM may have compiled.
pub fn packs_bytes(function: &Function, by_target: Option<bool>) -> bool {
    FunctionInfo::of(function)
        .packs_bytes
        .or(by_target)
        .unwrap_or(Kind::of(function) == Kind::Shader)
}

/// Decides how each function passes values, and refuses the conventions that cannot be followed.
pub fn decide(module: &mut Module, target: &Target) -> Result<()> {
    attributes::check_code_object_version(module)?;
    attributes::apply_module_flags(module)?;
    for index in 0..module.function_ids().len() {
        let id = module.function_ids()[index];
        let function = &mut module.functions[id];
        if function.is_declaration() || function.is_discardable() {
            // An indirect call may reach a function of either kind, so all follow the target.
            if target.packs_bytes.is_some() && has_byte_vectors(function) {
                FunctionInfo::update(function, |info| {
                    info.packs_bytes = info.packs_bytes.or(target.packs_bytes)
                });
            }
            continue;
        }
        if let Some(cause) = refusal(function) {
            return Err(Error::unsupported(function.loc, cause));
        }
        if passes_byte_vectors(function) {
            let packs = packs_bytes(function, target.packs_bytes);
            FunctionInfo::update(function, |info| info.packs_bytes = Some(packs));
            tracing::debug!(function = &*function.name, packs, "decided how bytes are passed");
        }
    }
    Ok(())
}

/// Tells each function that the module names what follows from its callers.
pub fn bind_callees(module: &mut Module) {
    if module
        .functions
        .values()
        .all(|it| it.convention.is_entry && !it.body.may_have(op::G_FUNCTION_ADDRESS))
    {
        return;
    }
    // Each function that is named, and whether by its address.
    let mut named: Vec<_> = module.functions_in_data().map(|id| (id, true)).collect();
    let mut largest_group = 1;
    for function in module.functions.values() {
        let (body, before) = (&function.body, named.len());
        named
            .extend(references(body).map(|it| (named_by(body, it), body.opcode(it) != op::G_CALL)));
        if named.len() != before && !function.is_discardable() {
            largest_group = largest_group.max(FunctionInfo::of(function).max_group_size);
        }
    }
    let is_closed = named.iter().all(|it| !it.1);
    for (id, _) in named {
        let function = &mut module.functions[id];
        if function.is_declaration() {
            continue;
        }
        // Code reaches it PC-relatively, so the loader must not preempt it.
        if function.symbol.visibility == Visibility::Default
            && function.linkage != Linkage::Internal
        {
            function.symbol.visibility = Visibility::Protected;
        }
        // Its registers must leave room for its callers' work-groups. It need fit no others if
        // all of its callers are known.
        if !function.convention.is_entry {
            let is_private =
                is_closed && function.linkage == Linkage::Internal && !function.symbol.is_used;
            FunctionInfo::update(function, |info| {
                info.max_group_size =
                    largest_group.max(if is_private { 1 } else { info.max_group_size });
            });
            tracing::debug!(function = &*function.name, is_private, "bound a callee");
        }
    }
}

fn refusal(function: &Function) -> Option<&'static str> {
    let info = FunctionInfo::of(function);
    match Kind::of(function) {
        Kind::Shader if info.os == Os::Hsa => Some("a shader needs the triple amdgcn-amd-amdpal"),
        Kind::Graphics if function.result_flags.contains(ParamFlags::IN_REG) => {
            Some("an `inreg` result of an amdgpu_gfx function is not supported")
        }
        _ => None,
    }
}

/// Fails for a function whose callers would pass it the stack in another way.
pub fn check_flat_scratch(function: &Function, processor: &Processor) -> Result<()> {
    if FunctionInfo::of(function).wants_flat_scratch
        && !function.convention.is_entry
        && !function.is_discardable()
        && !processor.has(Features::ARCHITECTED_FLAT_SCRATCH)
    {
        let message = "the calling convention of +enable-flat-scratch is not supported";
        return Err(Error::unsupported(function.loc, message));
    }
    Ok(())
}

/// Fails for a function that only `llc` can finish.
pub fn check_for_code_object(function: &Function) -> Result<()> {
    let info = FunctionInfo::of(function);
    let what = match (Kind::of(function), info.os) {
        (Kind::Shader, _) | (Kind::Graphics, Os::Pal) => function.convention.name,
        (Kind::Kernel, Os::Pal) => "amdpal",
        (_, Os::Mesa) if info.hidden.is_some() => "the hidden arguments of mesa3d",
        _ => return Ok(()),
    };
    let message = format!("code objects for {what} are not supported; have llc finish the MIR");
    Err(Error::unsupported(function.loc, message))
}
