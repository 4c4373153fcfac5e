//! Where a function finds what the hardware, or its caller, gives it.
//!
//! The hardware packs the inputs that a kernel's descriptor enables into the first SGPRs and VGPRs.
//! LLVM writes that descriptor from the function's attributes and counts its user SGPRs from
//! `argumentInfo`, so the code, the attributes and `argumentInfo` all come from one [`Abi`].

use crate::target::convention::{self, Kind};
use crate::target::function_info::FunctionInfo;
use crate::target::isa_facts::IsaFacts;
use crate::target::kernarg::Hidden;
use crate::target::opcodes::*;
use crate::target::registers::{TTMP7, TTMP9, numbers, sgprs, vgprs, write_name};
use gisel::ir::{Function, Opcode, PhysReg};
use gisel::{Error, Loc, Result};
use gisel_amdgpu_isa::{Features, Processor, WaveSize};

/// A value that is in a register on entry. Those in SGPRs are in the hardware's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    ScratchResource,
    DispatchPtr,
    QueuePtr,
    KernargPtr,
    DispatchId,
    FlatScratchInit,
    WorkgroupIdX,
    WorkgroupIdY,
    WorkgroupIdZ,
    ScratchWaveOffset,
    ImplicitArgPtr,
    WorkitemIdX,
    WorkitemIdY,
    WorkitemIdZ,
    ImplicitBufferPtr,
}

struct Row {
    input: Input,
    /// Its key in `argumentInfo`.
    key: &'static str,
    words: u8,
    /// Where a callable function finds it.
    in_callee: Option<PhysReg>,
    /// The attributes that together tell LLVM that a function does without it.
    declined_by: &'static [&'static str],
}

const fn row(
    input: Input,
    key: &'static str,
    words: u8,
    in_callee: Option<PhysReg>,
    declined_by: &'static [&'static str],
) -> Row {
    Row { input, key, words, in_callee, declined_by }
}

#[rustfmt::skip]
const ROWS: [Row; Input::COUNT] = {
    use Input::*;
    [
        row(ScratchResource, "privateSegmentBuffer", 4, Some(SCRATCH_RESOURCE), &[]),
        row(DispatchPtr, "dispatchPtr", 2, Some(sgprs(4, 2)), &["amdgpu-no-dispatch-ptr"]),
        row(QueuePtr, "queuePtr", 2, Some(sgprs(6, 2)), &["amdgpu-no-queue-ptr"]),
        row(KernargPtr, "kernargSegmentPtr", 2, None, &[]),
        row(DispatchId, "dispatchID", 2, Some(sgprs(10, 2)), &["amdgpu-no-dispatch-id"]),
        row(FlatScratchInit, "flatScratchInit", 2, None, &["amdgpu-no-flat-scratch-init"]),
        row(WorkgroupIdX, "workGroupIDX", 1, Some(sgprs(12, 1)), &["amdgpu-no-workgroup-id-x", "amdgpu-no-cluster-id-x"]),
        row(WorkgroupIdY, "workGroupIDY", 1, Some(sgprs(13, 1)), &["amdgpu-no-workgroup-id-y", "amdgpu-no-cluster-id-y"]),
        row(WorkgroupIdZ, "workGroupIDZ", 1, Some(sgprs(14, 1)), &["amdgpu-no-workgroup-id-z", "amdgpu-no-cluster-id-z"]),
        row(ScratchWaveOffset, "privateSegmentWaveByteOffset", 1, None, &[]),
        row(ImplicitArgPtr, "implicitArgPtr", 2, Some(sgprs(8, 2)), &[]),
        row(WorkitemIdX, "workItemIDX", 1, Some(vgprs(31, 1)), &["amdgpu-no-workitem-id-x"]),
        row(WorkitemIdY, "workItemIDY", 1, Some(vgprs(31, 1)), &["amdgpu-no-workitem-id-y"]),
        row(WorkitemIdZ, "workItemIDZ", 1, Some(vgprs(31, 1)), &["amdgpu-no-workitem-id-z"]),
        row(ImplicitBufferPtr, "implicitBufferPtr", 2, None, &[]),
    ]
};

/// The inputs that code can ask for, each with the opcode that does.
pub const INPUT_OPCODES: [(Input, Opcode); 12] = [
    (Input::DispatchPtr, G_AMDGPU_DISPATCH_PTR),
    (Input::QueuePtr, G_AMDGPU_QUEUE_PTR),
    (Input::KernargPtr, G_AMDGPU_KERNARG_SEGMENT_PTR),
    (Input::ImplicitArgPtr, G_AMDGPU_IMPLICITARG_PTR),
    (Input::ImplicitBufferPtr, G_AMDGPU_IMPLICIT_BUFFER_PTR),
    (Input::DispatchId, G_AMDGPU_DISPATCH_ID),
    (Input::WorkgroupIdX, G_AMDGPU_WORKGROUP_ID_X),
    (Input::WorkgroupIdY, G_AMDGPU_WORKGROUP_ID_Y),
    (Input::WorkgroupIdZ, G_AMDGPU_WORKGROUP_ID_Z),
    (Input::WorkitemIdX, G_AMDGPU_WORKITEM_ID_X),
    (Input::WorkitemIdY, G_AMDGPU_WORKITEM_ID_Y),
    (Input::WorkitemIdZ, G_AMDGPU_WORKITEM_ID_Z),
];

/// The descriptor that buffer instructions name to reach private memory, in every function.
pub const SCRATCH_RESOURCE: PhysReg = sgprs(0, 4);
/// No code reads this input: LDS variables have fixed addresses by now.
const NO_LDS_KERNEL_ID: &str = "amdgpu-no-lds-kernel-id";
pub const WORKITEM_IDS: [Input; 3] = [Input::WorkitemIdX, Input::WorkitemIdY, Input::WorkitemIdZ];
/// The width of each work-item id where they share a register.
pub const WORKITEM_ID_BITS: u32 = 10;
/// The width of the work-group ids Y and Z where they share `ttmp7`.
pub const WORKGROUP_ID_BITS: u32 = 16;
/// Where the work-group ids are, in every function, with [`Features::ARCHITECTED_SGPRS`].
const ARCHITECTED_IDS: [(Input, Place); 3] = [
    (Input::WorkgroupIdX, Place { reg: TTMP9, field: None }),
    (Input::WorkgroupIdY, Place { reg: TTMP7, field: Some(0) }),
    (Input::WorkgroupIdZ, Place { reg: TTMP7, field: Some(WORKGROUP_ID_BITS) }),
];
/// How many SGPRs the hardware must initialise where it has [`Features::USER_SGPR_INIT16_BUG`].
const LEAST_INITIALISED_SGPRS: u16 = 16;

impl Input {
    pub const COUNT: usize = Input::ImplicitBufferPtr as usize + 1;

    /// Its bit in `Function::inputs`.
    pub const fn bit(self) -> u32 {
        1 << self as u32
    }

    pub const fn words(self) -> u8 {
        ROWS[self as usize].words
    }

    /// Where a callable function finds it.
    pub const fn in_callee(self) -> Option<PhysReg> {
        ROWS[self as usize].in_callee
    }
}

/// Whether selection decides this attribute, so that what the input said of it counts for nothing.
pub fn decides_attribute(key: &str) -> bool {
    key.starts_with("amdgpu-no-")
        && (key == NO_LDS_KERNEL_ID || ROWS.iter().any(|row| row.declined_by.contains(&key)))
}

/// `Function::inputs` for selected code that was read back with the attributes of
/// [`Abi::attributes`].
pub fn inputs_from_attributes(function: &Function) -> u32 {
    let is_declined =
        |row: &Row| row.declined_by.iter().all(|&key| function.attribute(key).is_some());
    ROWS.iter().filter(|row| !is_declined(row)).fold(0, |bits, row| bits | row.input.bit())
}

/// Whether the input can only be zero in `function`, which then does not receive it.
pub fn is_always_zero(input: Input, function: &Function) -> bool {
    if matches!(Kind::of(function), Kind::Shader | Kind::Graphics) {
        return false;
    }
    if let Some(axis) = WORKITEM_IDS.iter().position(|&id| id == input) {
        return match function.required_group_size {
            Some(size) => size[axis] == 1,
            None => FunctionInfo::of(function).max_group_size == 1,
        };
    }
    input == Input::KernargPtr && !has_kernarg_segment(function)
}

fn uses_hidden_arguments(function: &Function) -> bool {
    FunctionInfo::of(function).hidden.is_some()
}

fn has_kernarg_segment(function: &Function) -> bool {
    function.convention.is_kernel()
        && (!function.params.is_empty() || uses_hidden_arguments(function))
}

/// Where one input is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub reg: PhysReg,
    /// Where its bits start, if it shares the register.
    pub field: Option<u32>,
}

impl Place {
    fn is_architected(&self) -> bool {
        matches!(self.reg, TTMP7 | TTMP9)
    }
}

/// The SGPRs into which the hardware loads the first words of a kernel's arguments.
#[derive(Clone, Copy)]
pub struct Preload {
    /// The first SGPR of the pointer to the arguments.
    pub pointer: u8,
    pub first: u8,
    pub words: u8,
}

impl Preload {
    pub fn of(function: &Function, processor: &Processor, wave: WaveSize) -> Option<Preload> {
        let words @ 1.. = FunctionInfo::of(function).preloaded_words else { return None };
        let abi = Abi::new(function, processor, wave);
        let pointer = numbers(abi.place(Input::KernargPtr)?.reg)?.1.start as u8;
        Some(Preload { pointer, first: (abi.user_sgprs - words) as u8, words: words as u8 })
    }
}

/// The places of one function's inputs.
#[derive(Clone, Debug)]
pub struct Abi {
    places: [Option<Place>; Input::COUNT],
    is_kernel: bool,
    moves_stack_pointer: bool,
    /// The user SGPRs that hold nothing, and follow those that do.
    pub padding_sgprs: u16,
    /// The count in the kernel descriptor, with the padding and the preloaded arguments.
    pub user_sgprs: u16,
}

impl Abi {
    /// For a function whose code reads the inputs in `Function::inputs`.
    pub fn new(function: &Function, processor: &Processor, wave: WaveSize) -> Abi {
        let is_kernel = function.convention.is_entry;
        let info = FunctionInfo::of(function);
        let moves_stack_pointer = info.has_calls || info.has_dynamic_stack;
        let mut abi = Abi {
            places: [None; Input::COUNT],
            is_kernel,
            moves_stack_pointer,
            padding_sgprs: 0,
            user_sgprs: 0,
        };
        let mut inputs = function.inputs;
        if processor.has(Features::ARCHITECTED_FLAT_SCRATCH) {
            inputs &= !Input::FlatScratchInit.bit();
        } else {
            inputs |= Input::ScratchResource.bit() | Input::ScratchWaveOffset.bit();
        }
        let kind = Kind::of(function);
        if kind == Kind::Shader {
            abi.place_in_shader(inputs, function, processor);
        } else if kind == Kind::Graphics {
            abi.place_in_callee(inputs & Input::ScratchResource.bit());
        } else if is_kernel {
            // LLVM lists the queue among the hidden arguments only if it is in SGPRs too.
            if info.hidden.is_some_and(|hidden| hidden.contains(Hidden::QUEUE)) {
                inputs |= Input::QueuePtr.bit();
            }
            if !info.os.passes_scratch_resource() {
                inputs &= !(Input::ScratchResource.bit() | Input::FlatScratchInit.bit());
            }
            if has_kernarg_segment(function) {
                inputs |= Input::KernargPtr.bit();
            }
            abi.place_in_kernel(inputs, info.preloaded_words, processor, wave);
        } else {
            if uses_hidden_arguments(function) {
                inputs |= Input::ImplicitArgPtr.bit();
            }
            abi.place_in_callee(inputs);
        }
        if processor.has(Features::ARCHITECTED_SGPRS) {
            for (input, place) in ARCHITECTED_IDS {
                let is_read = function.convention.name == "amdgpu_cs" && inputs & input.bit() != 0;
                abi.places[input as usize] =
                    (is_read || abi.place(input).is_some()).then_some(place);
            }
        }
        abi
    }

    /// All that a shader gets beside its arguments is what reaches its private memory.
    fn place_in_shader(&mut self, inputs: u32, function: &Function, processor: &Processor) {
        if convention::reserved_sgprs(function) != 0 {
            self.place_sgprs([&ROWS[Input::ImplicitBufferPtr as usize]].into_iter(), 0);
        }
        let is_merged = IsaFacts::of(processor).merges_shaders
            && matches!(function.convention.name, "amdgpu_hs" | "amdgpu_gs");
        let number =
            if is_merged { 5 } else { convention::shader_registers(function, processor)[0] };
        if inputs & Input::ScratchWaveOffset.bit() != 0 {
            self.place_sgprs([&ROWS[Input::ScratchWaveOffset as usize]].into_iter(), number);
        }
    }

    fn place_in_callee(&mut self, inputs: u32) {
        for row in ROWS.iter().filter(|row| inputs & row.input.bit() != 0) {
            let axis = WORKITEM_IDS.iter().position(|&id| id == row.input);
            let field = axis.map(|axis| axis as u32 * WORKITEM_ID_BITS);
            self.places[row.input as usize] = row.in_callee.map(|reg| Place { reg, field });
        }
    }

    fn place_in_kernel(
        &mut self,
        inputs: u32,
        preloaded: u16,
        processor: &Processor,
        wave: WaveSize,
    ) {
        let inputs = inputs | Input::WorkgroupIdX.bit();
        let enabled =
            |rows: &'static [Row]| rows.iter().filter(|row| inputs & row.input.bit() != 0);
        let user = &ROWS[..Input::WorkgroupIdX as usize];
        let system = &ROWS[Input::WorkgroupIdX as usize..=Input::ScratchWaveOffset as usize];

        self.user_sgprs = self.place_sgprs(enabled(user), 0) + preloaded;
        if processor.has(Features::USER_SGPR_INIT16_BUG) && wave == WaveSize::Wave32 {
            let initialised = self.user_sgprs + enabled(system).count() as u16;
            self.padding_sgprs = LEAST_INITIALISED_SGPRS.saturating_sub(initialised);
            self.user_sgprs += self.padding_sgprs;
        }
        self.place_sgprs(enabled(system), self.user_sgprs);

        // The hardware gives X, X and Y, or all three.
        let last_axis = WORKITEM_IDS.iter().rposition(|id| inputs & id.bit() != 0).unwrap_or(0);
        let is_packed = processor.has(Features::PACKED_WORKITEM_IDS) && last_axis > 0;
        for (axis, &id) in (0..).zip(&WORKITEM_IDS[..=last_axis]) {
            self.places[id as usize] = Some(match is_packed {
                true => Place { reg: vgprs(0, 1), field: Some(u32::from(axis) * WORKITEM_ID_BITS) },
                false => Place { reg: vgprs(axis, 1), field: None },
            });
        }
    }

    /// Returns the next free SGPR.
    fn place_sgprs(&mut self, rows: impl Iterator<Item = &'static Row>, mut next: u16) -> u16 {
        for row in rows {
            self.places[row.input as usize] =
                Some(Place { reg: sgprs(next, row.words), field: None });
            next += u16::from(row.words);
        }
        next
    }

    pub fn place(&self, input: Input) -> Option<Place> {
        self.places[input as usize]
    }

    /// Fails for a kernel that needs a descriptor of its private memory, and is not given one.
    pub fn check_private_memory(&self, loc: Loc) -> Result<()> {
        if self.place(Input::ScratchWaveOffset).is_some()
            && self.place(Input::ScratchResource).is_none()
        {
            let cause = "the kernel spills, which needs the triple amdgcn-amd-amdhsa";
            return Err(Error::unsupported(loc, cause));
        }
        Ok(())
    }

    /// The SGPRs and VGPRs that hold inputs.
    pub fn registers(&self) -> impl Iterator<Item = PhysReg> {
        self.places.iter().flatten().filter(|place| !place.is_architected()).map(|place| place.reg)
    }

    /// The keys of the attributes that make LLVM enable these inputs and no others. They replace
    /// those that [`decides_attribute`] accepts.
    pub fn attributes(&self) -> impl Iterator<Item = &'static str> {
        let declined = ROWS.iter().filter(|row| self.place(row.input).is_none());
        declined.flat_map(|row| row.declined_by).copied().chain([NO_LDS_KERNEL_ID])
    }

    /// Appends the lines of `machineFunctionInfo` that say where registers are.
    pub fn write_function_info(&self, out: &mut String) {
        let mut number = itoa::Buffer::new();
        if self.is_kernel {
            out.push_str("  isEntryFunction: true\n");
            if self.moves_stack_pointer {
                out.push_str("  frameOffsetReg: '$sgpr33'\n  stackPtrOffsetReg: '$sgpr32'\n");
            }
        } else {
            out.push_str("  frameOffsetReg: '$sgpr33'\n  stackPtrOffsetReg: '$sgpr32'\n");
        }
        if self.place(Input::ScratchResource).is_some() {
            out.push_str("  scratchRSrcReg: '$sgpr0_sgpr1_sgpr2_sgpr3'\n");
        }
        // LLVM has no field for padding. It counts SGPRs that are set aside for preloading arguments
        // as user SGPRs, and preloads nothing into them unless a parameter asks for it.
        if self.padding_sgprs != 0 {
            out.push_str("  numKernargPreloadSGPRs: ");
            out.push_str(number.format(self.padding_sgprs));
            out.push('\n');
        }
        if self.registers().next().is_some() {
            out.push_str("  argumentInfo:\n");
        }
        if self.padding_sgprs != 0 {
            out.push_str("    firstKernArgPreloadReg: { reg: '$");
            write_name(sgprs(self.user_sgprs - self.padding_sgprs, 1), out);
            out.push_str("' }\n");
        }
        for row in &ROWS {
            let Some(place) = self.place(row.input).filter(|it| !it.is_architected()) else {
                continue;
            };
            out.push_str("    ");
            out.push_str(row.key);
            out.push_str(": { reg: '$");
            write_name(place.reg, out);
            out.push('\'');
            if let Some(shift) = place.field {
                out.push_str(", mask: ");
                out.push_str(number.format(((1u32 << WORKITEM_ID_BITS) - 1) << shift));
            }
            out.push_str(" }\n");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::dialect::DIALECT;
    use gisel::Type;
    use gisel::ir::Param;
    use gisel_amdgpu_isa::{GFX900, GFX1100};

    fn kernel(inputs: &[Input]) -> Function {
        let mut function = Function::new("k".into(), &DIALECT);
        function.convention = DIALECT.convention("amdgpu_kernel").unwrap();
        function.params.push(Param::new(Type::I32));
        FunctionInfo::update(&mut function, |info| info.hidden = None);
        function.inputs = inputs.iter().map(|input| input.bit()).sum();
        function
    }

    #[test]
    fn gfx900_kernel_inputs_follow_the_scratch_descriptor() {
        let function = kernel(&[Input::DispatchPtr, Input::WorkgroupIdZ, Input::WorkitemIdZ]);
        let abi = Abi::new(&function, GFX900, WaveSize::Wave64);
        let reg = |input| abi.place(input).map(|place| place.reg);
        assert_eq!(reg(Input::DispatchPtr), Some(sgprs(4, 2)));
        assert_eq!(reg(Input::KernargPtr), Some(sgprs(6, 2)));
        assert_eq!(reg(Input::WorkgroupIdY), None);
        assert_eq!(reg(Input::WorkgroupIdZ), Some(sgprs(9, 1)));
        assert_eq!(reg(Input::WorkitemIdY), Some(vgprs(1, 1)));
        assert_eq!((abi.user_sgprs, abi.padding_sgprs), (8, 0));
    }

    #[test]
    fn gfx1100_initialises_sixteen_sgprs() {
        let function = kernel(&[Input::WorkgroupIdY, Input::WorkitemIdY]);
        let abi = Abi::new(&function, GFX1100, WaveSize::Wave32);
        assert_eq!((abi.user_sgprs, abi.padding_sgprs), (14, 12));
        assert_eq!(abi.place(Input::WorkgroupIdY).unwrap().reg, sgprs(15, 1));
        assert_eq!(
            abi.place(Input::WorkitemIdY),
            Some(Place { reg: vgprs(0, 1), field: Some(10) })
        );
    }

    #[test]
    fn attributes_give_the_same_places_back() {
        for processor in [GFX900, GFX1100] {
            let mut function =
                kernel(&[Input::QueuePtr, Input::FlatScratchInit, Input::WorkitemIdZ]);
            let abi = Abi::new(&function, processor, processor.default_wave);
            function.attributes = abi.attributes().map(|key| (key.into(), String::new())).collect();
            function.inputs = inputs_from_attributes(&function);
            assert_eq!(Abi::new(&function, processor, processor.default_wave).places, abi.places);
        }
    }
}
