//! What AMDGPU's passes know of a function, like LLVM's `SIMachineFunctionInfo`.
//!
//! It is parsed from the string attributes once. Passes read and update it, and MIR text spells it
//! as attributes again: see `attributes.rs`.

use super::kernarg::Hidden;
use gisel::Result;
use gisel::ir::{Function, TargetInfo};
use gisel_amdgpu_isa::WaveSize;
use std::any::Any;
use std::sync::Arc;

/// The operating system in the module's triple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Os {
    Hsa,
    Pal,
    Mesa,
    Unknown,
}

impl Os {
    /// Of a triple in the table of annotations.
    pub fn of(triple: &str) -> Os {
        match triple {
            "amdgcn-amd-amdhsa" => Os::Hsa,
            "amdgcn-amd-amdpal" => Os::Pal,
            "amdgcn-mesa-mesa3d" => Os::Mesa,
            _ => Os::Unknown,
        }
    }

    /// Whether a kernel is given the descriptor of its private memory in SGPRs.
    pub fn passes_scratch_resource(self) -> bool {
        matches!(self, Os::Hsa | Os::Mesa)
    }
}

/// The modes that a target or a function asks for. `None` leaves one open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ModeRequests {
    pub cu_mode: Option<bool>,
    pub tg_split: Option<bool>,
    pub xnack: Option<bool>,
    pub sramecc: Option<bool>,
}

impl ModeRequests {
    /// These, with the open ones taken from `other`.
    pub fn or(self, other: ModeRequests) -> ModeRequests {
        ModeRequests {
            cu_mode: self.cu_mode.or(other.cu_mode),
            tg_split: self.tg_split.or(other.tg_split),
            xnack: self.xnack.or(other.xnack),
            sramecc: self.sramecc.or(other.sramecc),
        }
    }
}

/// What becomes of a denormal. The hardware flushes only for `PreserveSign`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denormal {
    Ieee,
    PreserveSign,
    PositiveZero,
    Dynamic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DenormalMode {
    pub output: Denormal,
    pub input: Denormal,
}

impl DenormalMode {
    pub const IEEE: DenormalMode = DenormalMode { output: Denormal::Ieee, input: Denormal::Ieee };
    pub const FLUSH: DenormalMode =
        DenormalMode { output: Denormal::PreserveSign, input: Denormal::PreserveSign };

    pub fn flushes_inputs(self) -> bool {
        self.input == Denormal::PreserveSign
    }

    pub fn flushes_outputs(self) -> bool {
        self.output == Denormal::PreserveSign
    }
}

/// The floating-point fields of the MODE register.
#[derive(Clone, Copy, Debug)]
pub struct FloatMode {
    pub f32_denormals: DenormalMode,
    pub f64_f16_denormals: DenormalMode,
    pub ieee: bool,
    pub dx10_clamp: bool,
}

/// When the runtime launches a kernel unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Structor {
    Init,
    Fini,
}

/// What only a kernel's metadata says.
#[derive(Clone, Copy, Debug, Default)]
pub struct Launch {
    pub has_uniform_groups: bool,
    pub max_groups: [Option<u32>; 3],
    pub cluster_dims: Option<[u32; 3]>,
    pub structor: Option<Structor>,
}

#[derive(Clone, Debug)]
pub struct FunctionInfo {
    pub os: Os,
    pub modes: ModeRequests,
    /// The wave size that it was written for.
    pub wave: Option<WaveSize>,
    /// It expects the calling convention of `+enable-flat-scratch`.
    pub wants_flat_scratch: bool,
    pub float_mode: FloatMode,
    /// The most work-items that a work-group can have.
    pub max_group_size: u32,
    /// The least and the most waves on a SIMD that it asks for.
    pub waves_per_eu: [Option<u32>; 2],
    pub launch: Launch,
    /// The upper half of the addresses that 32-bit constant pointers stand for.
    pub address_high_bits: u32,
    /// Whether four bytes of a vector argument or result share a register, once that is decided.
    pub packs_bytes: Option<bool>,
    /// The sizes of static local and region memory. The Legalizer adds the variables to them.
    pub lds_bytes: u32,
    pub gds_bytes: Option<u32>,
    /// The local memory that the variables of its callees take. Its own come after that.
    pub callee_lds_bytes: u32,
    /// Once it is selected: whether it has calls that return to it, and whether it has a dynamic
    /// `alloca`. Either moves the stack pointer.
    pub has_calls: bool,
    pub has_dynamic_stack: bool,
    /// Once it is legal, its frame starts this far past the stack pointer.
    pub stack_argument_bytes: u32,
    /// How many words of a kernel's arguments the hardware preloads. It is decided after selection.
    pub preloaded_words: u16,
    /// The optional hidden arguments that it may read, or `None` if it reads no hidden argument.
    pub hidden: Option<Hidden>,
}

impl FunctionInfo {
    /// The facts of a function. The first call parses its attributes, and fails if one is malformed.
    pub fn try_of(function: &Function) -> Result<&FunctionInfo> {
        if function.target_info.get().is_none() {
            let (info, outcome) = FunctionInfo::parse(function);
            outcome?;
            _ = function.target_info.set(Arc::new(info));
        }
        Ok(FunctionInfo::of(function))
    }

    /// [`FunctionInfo::try_of`] for a verified function. It skips what is malformed.
    #[inline]
    pub fn of(function: &Function) -> &FunctionInfo {
        let info = function.target_info.get_or_init(|| Arc::new(FunctionInfo::parse(function).0));
        (&**info as &dyn Any).downcast_ref().expect("a function has one target")
    }

    pub fn update(function: &mut Function, change: impl FnOnce(&mut FunctionInfo)) {
        let unshared = function.target_info.get_mut().and_then(Arc::get_mut);
        if let Some(info) = unshared.and_then(|info| (info as &mut dyn Any).downcast_mut()) {
            return change(info);
        }
        let mut info = FunctionInfo::of(function).clone();
        change(&mut info);
        function.target_info = (Arc::new(info) as Arc<dyn TargetInfo>).into();
    }
}
