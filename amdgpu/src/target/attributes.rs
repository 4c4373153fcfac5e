//! A [`FunctionInfo`] as the string attributes of LLVM IR and MIR text, and what the module adds to it.

use super::annotations::ANNOTATIONS;
use super::function_info::{
    Denormal, DenormalMode, FloatMode, FunctionInfo, Launch, ModeRequests, Os, Structor,
};
use super::kernarg::{HIDDEN_ARGUMENTS, Hidden};
use gisel::ir::{Annotation, Function, Metadata, MetadataNode, TargetInfo};
use gisel::mir::push_attribute;
use gisel::{Error, Module, Result, Stage};
use gisel_amdgpu_isa::WaveSize;

const MAX_GROUP_SIZE: u32 = 1024;

const LDS_SIZE: &str = "amdgpu-lds-size";
const GDS_SIZE: &str = "amdgpu-gds-size";
const NO_HIDDEN_ARGUMENTS: &str = "amdgpu-no-implicitarg-ptr";
const UNIFORM_GROUPS: &str = "uniform-work-group-size";
const PACKED_BYTES: &str = "gisel-packed-bytes";
const UNPACKED_BYTES: &str = "gisel-unpacked-bytes";
const STACK_ARGUMENT_BYTES: &str = "gisel-stack-argument-bytes";
/// Lists the kinds of the hidden arguments that a kernel reads and that LLVM has no attribute for.
const OTHER_HIDDEN_ARGUMENTS: &str = "gisel-hidden-arguments";

/// As in LLVM, a prefix gives the radix.
fn number(text: &str) -> Option<u32> {
    let text = text.trim();
    let (radix, prefix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, 2),
        [b'0', b'b' | b'B', ..] => (2, 2),
        [b'0', b'o', ..] => (8, 2),
        [b'0', _, ..] => (8, 1),
        _ => (10, 0),
    };
    u32::from_str_radix(&text[prefix..], radix).ok()
}

/// From `least` to `N` numbers with commas between them. Those that are left out are zero.
fn numbers<const N: usize>(text: &str, least: usize) -> Option<[u32; N]> {
    let (mut numbers, mut count) = ([0; N], 0);
    for field in text.split_terminator(',') {
        *numbers.get_mut(count)? = number(field)?;
        count += 1;
    }
    (count >= least).then_some(numbers)
}

fn boolean(text: &str) -> Option<bool> {
    match text {
        "" | "true" => Some(true),
        "false" => Some(false),
        _ => None,
    }
}

/// Sets `mode` even if `text` is malformed: a name that is not known promises nothing.
fn set_denormal_mode(mode: &mut DenormalMode, text: &str) -> Option<()> {
    let denormal = |name| match name {
        "" | "ieee" => Some(Denormal::Ieee),
        "preserve-sign" => Some(Denormal::PreserveSign),
        "positive-zero" => Some(Denormal::PositiveZero),
        "dynamic" => Some(Denormal::Dynamic),
        _ => None,
    };
    let (output, input) = text.split_once(',').unwrap_or((text, text));
    let [output, input] = [output, input].map(denormal);
    mode.output = output.unwrap_or(Denormal::Dynamic);
    mode.input = input.unwrap_or(Denormal::Dynamic);
    output.and(input).map(drop)
}

fn declined_by(key: &str) -> Option<Hidden> {
    Hidden::ATTRIBUTES.iter().find(|it| it.1 == key).map(|it| it.0)
}

impl FunctionInfo {
    /// What a function's attributes say, and the first of them that is wrong.
    pub(super) fn parse(function: &Function) -> (FunctionInfo, Result<()>) {
        let mut info = FunctionInfo {
            os: Os::Hsa,
            modes: ModeRequests::default(),
            wave: None,
            wants_flat_scratch: false,
            float_mode: FloatMode {
                f32_denormals: DenormalMode::IEEE,
                f64_f16_denormals: DenormalMode::IEEE,
                ieee: function.convention.is_kernel() || !function.convention.is_entry,
                dx10_clamp: true,
            },
            max_group_size: MAX_GROUP_SIZE,
            waves_per_eu: [None; 2],
            launch: Launch::default(),
            address_high_bits: 0,
            packs_bytes: None,
            lds_bytes: 0,
            gds_bytes: None,
            callee_lds_bytes: 0,
            has_calls: false,
            has_dynamic_stack: false,
            stack_argument_bytes: 0,
            preloaded_words: 0,
            hidden: Some(Hidden::DECLINABLE),
        };
        let (mut f32_denormals, mut outcome) = (None, Ok(()));
        for (key, value) in &function.attributes {
            let wrong = |what| format!("`{key}` cannot be {value:?}{what}");
            outcome = outcome.and(match key.as_str() {
                "target-features" => info.parse_features(value, function),
                "amdgpu-dynamic-vgpr-block-size" if number(value) != Some(0) => Err(
                    Error::unsupported(function.loc, wrong(": dynamic VGPRs are not supported")),
                ),
                key => info
                    .parse_attribute(key, value, &mut f32_denormals)
                    .ok_or_else(|| Error::invalid(function.loc, wrong(""))),
            });
        }
        info.float_mode.f32_denormals = f32_denormals.unwrap_or(info.float_mode.f64_f16_denormals);
        if let Some(sizes) = function.required_group_size {
            let size = sizes.into_iter().fold(1, u32::saturating_mul);
            info.max_group_size = if size == 0 { MAX_GROUP_SIZE } else { size.min(MAX_GROUP_SIZE) };
        }
        (info, outcome)
    }

    /// `None` if the value is malformed.
    fn parse_attribute(
        &mut self,
        key: &str,
        value: &str,
        f32_denormals: &mut Option<DenormalMode>,
    ) -> Option<()> {
        let positive = |number: u32| Some(number).filter(|&it| it != 0);
        match key {
            "denormal-fp-math" => set_denormal_mode(&mut self.float_mode.f64_f16_denormals, value)?,
            "denormal-fp-math-f32" => {
                set_denormal_mode(f32_denormals.insert(DenormalMode::IEEE), value)?
            }
            "amdgpu-ieee" => self.float_mode.ieee = boolean(value)?,
            "amdgpu-dx10-clamp" => self.float_mode.dx10_clamp = boolean(value)?,
            "amdgpu-flat-work-group-size" => {
                // As in LLVM, a range that is empty or too large counts for nothing.
                let [least, most] = numbers(value, 2)?;
                if (1..=most).contains(&least) && most <= MAX_GROUP_SIZE {
                    self.max_group_size = most;
                }
            }
            "amdgpu-waves-per-eu" => self.waves_per_eu = numbers(value, 1)?.map(positive),
            "amdgpu-32bit-address-high-bits" => self.address_high_bits = number(value)?,
            "amdgpu-max-num-workgroups" => {
                self.launch.max_groups =
                    numbers(value, 3)?.map(|it| positive(it).filter(|&it| it != u32::MAX));
            }
            "amdgpu-cluster-dims" => {
                // These stand for no clusters, and for clusters of any size.
                let is_fixed = |dims: &[u32; 3]| !matches!(dims, [0, 0, 0] | [1024, 1024, 1024]);
                self.launch.cluster_dims = Some(numbers(value, 3)?).filter(is_fixed);
            }
            "device-init" => self.launch.structor = Some(Structor::Init),
            "device-fini" => _ = self.launch.structor.get_or_insert(Structor::Fini),
            UNIFORM_GROUPS => self.launch.has_uniform_groups = boolean(value)?,
            LDS_SIZE => self.lds_bytes = numbers::<2>(value, 1)?[0],
            GDS_SIZE => self.gds_bytes = Some(number(value)?),
            PACKED_BYTES | UNPACKED_BYTES => self.packs_bytes = Some(key == PACKED_BYTES),
            STACK_ARGUMENT_BYTES => self.stack_argument_bytes = number(value)?,
            NO_HIDDEN_ARGUMENTS => self.hidden = None,
            OTHER_HIDDEN_ARGUMENTS => {
                for kind in value.split(',') {
                    let row = HIDDEN_ARGUMENTS.iter().find(|row| row.kind == kind)?;
                    self.hidden = self.hidden.map(|hidden| hidden | row.demand);
                }
            }
            _ => {
                self.hidden =
                    self.hidden.map(|it| declined_by(key).map_or(it, |declined| it - declined))
            }
        }
        Some(())
    }

    fn parse_features(&mut self, features: &str, function: &Function) -> Result<()> {
        let mut outcome = Ok(());
        for feature in features.as_bytes().split(|&byte| byte == b',') {
            let (is_on, name) = match feature.trim_ascii() {
                [sign @ (b'+' | b'-'), name @ ..] => (*sign == b'+', name),
                name => (true, name),
            };
            match name {
                b"cumode" => self.modes.cu_mode = Some(is_on),
                b"tgsplit" => self.modes.tg_split = Some(is_on),
                b"xnack" => self.modes.xnack = Some(is_on),
                b"sramecc" => self.modes.sramecc = Some(is_on),
                b"enable-flat-scratch" => self.wants_flat_scratch = is_on,
                b"wavefrontsize32" if is_on => self.wave = Some(WaveSize::Wave32),
                b"wavefrontsize64" if is_on => self.wave = Some(WaveSize::Wave64),
                b"wavefrontsize32" => _ = self.wave.take_if(|it| *it == WaveSize::Wave32),
                b"wavefrontsize64" => _ = self.wave.take_if(|it| *it == WaveSize::Wave64),
                _ if is_on && outcome.is_ok() => {
                    outcome = Annotation::check(ANNOTATIONS.features, name, function.loc);
                }
                _ => {}
            }
        }
        outcome
    }

    /// Writes the input's attributes, then those that passes have decided, except any that `skips`.
    pub fn push_attributes_except(
        &self,
        function: &Function,
        skips: impl Fn(&str) -> bool,
        out: &mut String,
    ) {
        let mut push = |key: &str, value: &str| {
            if !skips(key) {
                push_attribute(out, key, value);
            }
        };
        for (key, value) in &function.attributes {
            match key.as_str() {
                LDS_SIZE
                | GDS_SIZE
                | NO_HIDDEN_ARGUMENTS
                | PACKED_BYTES
                | UNPACKED_BYTES
                | STACK_ARGUMENT_BYTES
                | OTHER_HIDDEN_ARGUMENTS => {}
                // LLVM 22 needs the value that later releases leave out.
                UNIFORM_GROUPS if value.is_empty() => push(key, "true"),
                // Either would let LLVM move the stack pointer, from which the arguments are found.
                "frame-pointer" | "stackrealign" if self.stack_argument_bytes != 0 => {}
                _ if declined_by(key).is_some() => {}
                _ => push(key, value),
            }
        }
        if let Some(packs) = self.packs_bytes {
            push(if packs { PACKED_BYTES } else { UNPACKED_BYTES }, "");
        }
        let sizes = [
            (STACK_ARGUMENT_BYTES, Some(self.stack_argument_bytes).filter(|&it| it != 0)),
            (LDS_SIZE, Some(self.lds_bytes).filter(|&it| it != 0)),
            (GDS_SIZE, self.gds_bytes),
        ];
        for (key, bytes) in sizes {
            bytes.into_iter().for_each(|bytes| push(key, itoa::Buffer::new().format(bytes)));
        }
        let Some(hidden) = self.hidden else { return push(NO_HIDDEN_ARGUMENTS, "") };
        Hidden::ATTRIBUTES.iter().filter(|it| !hidden.contains(it.0)).for_each(|it| push(it.1, ""));
        if hidden.intersects(Hidden::IMPLIED) {
            let rows =
                HIDDEN_ARGUMENTS.iter().filter(|it| it.demand.intersects(hidden & Hidden::IMPLIED));
            push(OTHER_HIDDEN_ARGUMENTS, &rows.map(|row| row.kind).collect::<Vec<_>>().join(","));
        }
    }
}

impl TargetInfo for FunctionInfo {
    fn push_attributes(&self, function: &Function, out: &mut String) {
        self.push_attributes_except(function, |_| false, out);
    }
}

/// Gives attributes the meaning that they have in MIR text. The format allows any, so one that would
/// be an error in LLVM IR counts for nothing.
pub fn interpret_for_mir(module: &mut Module) {
    for function in module.functions.values_mut().filter(|it| !it.is_declaration()) {
        FunctionInfo::update(function, |info| info.wants_flat_scratch = false);
    }
    // Selected code may already rely on a setting.
    if module.stage == Stage::Selected {
        return;
    }
    let is_disputed = |setting: fn(ModeRequests) -> Option<bool>| {
        let settings = || module.functions.values().map(|it| setting(FunctionInfo::of(it).modes));
        [false, true].into_iter().all(|value| settings().any(|it| it == Some(value)))
    };
    let (xnack, sramecc) = (is_disputed(|it| it.xnack), is_disputed(|it| it.sramecc));
    for function in module.functions.values_mut().filter(|_| xnack || sramecc) {
        FunctionInfo::update(function, |info| {
            info.modes.xnack.take_if(|_| xnack);
            info.modes.sramecc.take_if(|_| sramecc);
        });
    }
}

/// Tells each function what the module's triple and flags say.
pub fn apply_module_flags(module: &mut Module) -> Result<()> {
    let os = Os::of(module.triple());
    let mode = |name| module.flag(name).map(|(value, _)| value != 0);
    let modes = ModeRequests {
        xnack: mode("amdgpu.xnack"),
        sramecc: mode("amdgpu.sramecc"),
        ..Default::default()
    };
    for index in 0..module.function_ids().len() {
        let id = module.function_ids()[index];
        let function = &mut module.functions[id];
        if !function.is_declaration() {
            FunctionInfo::try_of(function)?;
            FunctionInfo::update(function, |info| {
                (info.os, info.modes) = (os, modes.or(info.modes))
            });
        }
    }
    Ok(())
}

/// Hidden arguments lay elsewhere before code object version 5, so code that reads them is refused.
/// Other code suits version 5, and loses the flag so that `llc` does not go back to the old layout.
pub fn check_code_object_version(module: &mut Module) -> Result<()> {
    let is_old = |node: &MetadataNode| {
        node.kind == MetadataNode::MODULE_FLAG
            && matches!(&*node.operands, [_, Metadata::String(key), Metadata::Int(_, ..500)] if key.ends_with(b"_code_object_version"))
    };
    let Some(flag) = module.metadata.iter().find(|node| is_old(node)) else { return Ok(()) };
    let reads_hidden = |function: &Function| {
        let body = &function.body;
        let mut insts = body.blocks().flat_map(|block| body.insts(block));
        insts.any(|&inst| body.opcode(inst) == super::opcodes::G_AMDGPU_IMPLICITARG_PTR)
    };
    if module.functions.values().any(reads_hidden) {
        let message = "the module reads the hidden arguments of a code object version before 5; \
                       compile it with -mcode-object-version=5";
        return Err(Error::unsupported(flag.loc, message));
    }
    module.metadata.retain(|node| !is_old(node));
    Ok(())
}
