//! Selected code as LLVM 22's MIR: its names, and what `llc` needs to know of a function.

mod check;
mod control;
mod scalars;
#[cfg(test)]
mod tests;

pub use check::{check_instructions, check_selected};

use crate::target::Modes;
use crate::target::abi::{self, Abi};
use crate::target::convention::{self, Kind};
use crate::target::dialect::DIALECT;
use crate::target::registers::{self, relocation};
use gisel::ir::{Bank, Body, Function, Inst, Opcode, ParamFlags, PhysReg, RegClass};
use gisel::mir::{Machine, Spelling, push_attribute, push_number};
use gisel::{Module, Result, Stage, Type};
use gisel_amdgpu_isa::{
    Features, Generation, ImplicitReg, Processor, Pseudo, PseudoFlags, PseudoInfo, WaveSize,
};

/// Ends the name of a class whose tuples start at even registers.
const ALIGNED_SUFFIX: &str = "_align2";

/// The MIR of one processor.
#[derive(Clone, Copy, Debug)]
pub struct Syntax {
    processor: &'static Processor,
    wave: WaveSize,
    modes: Modes,
}

impl Syntax {
    pub fn new(processor: &'static Processor, wave: WaveSize) -> Syntax {
        Syntax { processor, wave, modes: Modes::default() }
    }

    pub fn with_modes(self, modes: Modes) -> Syntax {
        Syntax { modes, ..self }
    }

    /// The features that the code relies on, so that `llc` needs no `-mattr`.
    fn push_features(&self, out: &mut String) {
        let features = [
            // We keep 16-bit values in whole registers.
            ("-real-true16", self.processor.generation >= Generation::Gfx11),
            ("+wavefrontsize64", self.wave != self.processor.default_wave),
            ("+cumode", self.modes.cu_mode),
            ("+tgsplit", self.modes.tg_split),
            ("+sramecc", self.modes.sramecc == Some(true)),
            ("-sramecc", self.modes.sramecc == Some(false)),
            ("+xnack", self.modes.xnack == Some(true)),
            ("-xnack", self.modes.xnack == Some(false)),
        ];
        let mut separator = " \"target-features\"=\"";
        for (feature, _) in features.into_iter().filter(|&(_, is_set)| is_set) {
            out.extend([std::mem::replace(&mut separator, ","), feature]);
        }
        if separator == "," {
            out.push('"');
        }
    }

    /// Parses a file of any stage. It is not verified yet.
    pub fn parse(&self, text: &str) -> Result<Module> {
        let mut module = gisel::mir::parse_for(text, &DIALECT, self)?;
        if module.stage == Stage::Selected {
            for function in module.functions.values_mut() {
                function.inputs = abi::inputs_from_attributes(function);
            }
        }
        Ok(module)
    }
}

#[inline]
fn pseudo_info(opcode: Opcode) -> Option<&'static PseudoInfo> {
    opcode.machine_index().and_then(Pseudo::from_index).map(Pseudo::info)
}

/// Whether SCC is read in the rest of a block before it is written. It is never live out of one.
fn reads_scc(body: &Body, rest: &[Inst]) -> bool {
    let mut pseudos = rest.iter().filter_map(|&inst| pseudo_info(body.opcode(inst)));
    let reads = |info: &PseudoInfo| info.implicit_uses.contains(&ImplicitReg::Scc);
    let next = pseudos.find(|info| reads(info) || info.implicit_defs.contains(&ImplicitReg::Scc));
    next.is_some_and(reads)
}

/// A register as an implicit result and as an implicit operand. LLVM's parser wants all of VCC and
/// EXEC in wave32 too.
fn implicit_names(register: ImplicitReg) -> [&'static str; 2] {
    match register {
        ImplicitReg::Exec => ["implicit-def $exec", "implicit $exec"],
        ImplicitReg::Mode => ["implicit-def $mode", "implicit $mode"],
        ImplicitReg::Scc => ["implicit-def $scc", "implicit $scc"],
        ImplicitReg::Vcc => ["implicit-def $vcc", "implicit $vcc"],
        ImplicitReg::M0 => ["implicit-def $m0", "implicit $m0"],
        ImplicitReg::FlatScr => ["implicit-def $flat_scr", "implicit $flat_scr"],
    }
}

impl Machine for Syntax {
    fn processor(&self) -> &str {
        self.processor.name
    }

    #[inline]
    fn spelling(&self, opcode: Opcode) -> Spelling {
        let info = pseudo_info(opcode);
        Spelling {
            is_float: info.is_some_and(|it| it.flags.contains(PseudoFlags::MAY_RAISE_FP_EXCEPTION)),
            explicit_uses: info.map_or(0, |info| info.operands.len() - usize::from(info.defs)),
        }
    }

    #[inline]
    fn implicit_operands(
        &self,
        opcode: Opcode,
        body: &Body,
        rest: &[Inst],
    ) -> impl Iterator<Item = &'static str> {
        let (defs, uses) = pseudo_info(opcode)
            .map_or((&[][..], &[][..]), |info| (&*info.implicit_defs, &*info.implicit_uses));
        let defs = defs.iter().map(|&register| match register {
            // LLVM moves and merges only instructions whose other results are dead.
            ImplicitReg::Scc if !reads_scc(body, rest) => "implicit-def dead $scc",
            _ => implicit_names(register)[0],
        });
        defs.chain(uses.iter().map(|&register| implicit_names(register)[1]))
    }

    #[inline]
    fn push_class(&self, class: RegClass, out: &mut String) {
        let info = registers::class_info(class);
        out.push_str(info.name);
        if info.bank == Bank::Vector
            && info.words > 1
            && self.processor.has(Features::ALIGNED_VGPRS)
        {
            out.push_str(ALIGNED_SUFFIX);
        }
    }

    fn class_named(&self, name: &str) -> Option<(RegClass, Type, Bank)> {
        let class = registers::class_named(name.strip_suffix(ALIGNED_SUFFIX).unwrap_or(name))?;
        let info = registers::class_info(class);
        let is_mask = info.bank == Bank::Mask;
        Some((class, Type::int(if is_mask { 1 } else { 32 * u32::from(info.words) }), info.bank))
    }

    fn push_register(&self, register: PhysReg, out: &mut String) {
        out.push('$');
        registers::write_name(register, out);
    }

    fn register_named(&self, name: &str) -> Option<PhysReg> {
        registers::from_name(name)
    }

    fn relocations(&self) -> &[&str] {
        &relocation::NAMES
    }

    fn unclobbered_flag(&self) -> &str {
        "\"amdgpu-noclobber\""
    }

    fn numbers_scopes(&self, function: &Function) -> bool {
        let body = &function.body;
        let fence = Opcode::machine(Pseudo::ATOMIC_FENCE.index());
        body.blocks().flat_map(|block| body.insts(block)).any(|&inst| body.opcode(inst) == fence)
    }

    fn push_attributes(&self, function: &Function, out: &mut String) {
        for (key, value) in &function.attributes {
            // The input's own processor and features would override those that the code is for.
            if !matches!(&**key, "target-cpu" | "target-features") && !abi::decides_attribute(key) {
                push_attribute(out, key, value);
            }
        }
        for key in Abi::new(function, self.processor, self.wave).attributes() {
            out.push_str(" \"");
            out.push_str(key);
            out.push('"');
        }
        self.push_features(out);
    }

    fn push_function_info(&self, function: &Function, out: &mut String) {
        if let bytes @ 1.. = convention::stack_argument_bytes(function) {
            out.push_str("fixedStack:\n  - { id: 0, offset: 0, alignment: 16, size: ");
            push_number(out, bytes.into());
            out.push_str(" }\n");
        }
        out.push_str("machineFunctionInfo:\n");
        if Kind::of(function) == Kind::Shader {
            push_shader_inputs(function, self.processor, out);
        }
        // Reading MIR, LLVM takes these from here and not from the attributes.
        for (key, field) in [("amdgpu-lds-size", "  ldsSize: "), ("amdgpu-gds-size", "  gdsSize: ")]
        {
            if let Some(bytes @ 1..) = function.attribute(key).and_then(|size| size.parse().ok()) {
                out.push_str(field);
                push_number(out, bytes);
                out.push('\n');
            }
        }
        push_float_mode(function, out);
        Abi::new(function, self.processor, self.wave).write_function_info(out);
    }
}

/// Every argument has its registers, whether or not it is used.
fn push_shader_inputs(function: &Function, processor: &Processor, out: &mut String) {
    let [sgprs, vgprs] = convention::shader_registers(function, processor);
    let mut fields = vec![("numWaveDispatchSGPRs", sgprs), ("numWaveDispatchVGPRs", vgprs)];
    if function.convention.name == "amdgpu_ps" {
        let per_lane = function.params.iter().filter(|it| !it.flags.contains(ParamFlags::IN_REG));
        // The hardware hangs unless it interpolates something.
        let enabled = u16::MAX >> (16 - per_lane.count().clamp(1, 16));
        fields.extend([("psInputAddr", enabled), ("psInputEnable", enabled)]);
    }
    for (key, value) in fields {
        out.extend(["  ", key, ": "]);
        push_number(out, value.into());
        out.push('\n');
    }
}

fn push_float_mode(function: &Function, out: &mut String) {
    let any_type = function.attribute("denormal-fp-math");
    let modes = [
        ("fp32", function.attribute("denormal-fp-math-f32").or(any_type)),
        ("fp64-fp16", any_type),
    ];
    let mut heading = "  mode:\n";
    if Kind::of(function) == Kind::Shader {
        out.extend([std::mem::take(&mut heading), "    ieee: false\n"]);
    }
    for (types, mode) in modes {
        let Some(mode) = mode else { continue };
        let (results, operands) = mode.split_once(',').unwrap_or((mode, mode));
        for (side, treatment) in [("-input", operands), ("-output", results)] {
            if treatment == "preserve-sign" {
                out.extend([std::mem::take(&mut heading), "    ", types, side]);
                out.push_str("-denormals: false\n");
            }
        }
    }
}
